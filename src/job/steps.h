/* One step: some pairs measure one test at one size, all at the same time. */
#ifndef IBMATRIX_JOB_STEPS_H
#define IBMATRIX_JOB_STEPS_H

#include "connections.h"

/* One execution of a plan. */
struct run {
    struct job *job;
    const struct plan *plan;

    uint32_t first_round; /* the number of the plan's first round in pairs.csv */
    bool is_retest, pings;

    ARRAY(struct probe_step) series; /* the steps of each round, but for their serials */
};

struct step {
    struct job *job;
    struct message *order;
    uint8_t *parts; /* by roster port: what it does in the step */
    /* Pings with a brief_wait_ns only, and then the caller frees it: the tags of those that met
     * silence in that wait. Such a failure stands only if step_expects_silence afterwards too. */
    index_list cut_short;
};

/* Such streams mean nothing without each other, so they never take turns or go again. */
static inline bool step_is_whole(const struct probe_step *settings)
{
    return settings->test == TEST_LOAD || settings->variant.with_siblings;
}

struct step step_begin(struct job *job, enum action action, struct probe_step settings);
/* The tag is the sample's index in the array that step_run is given. */
void step_add(struct step *step, uint32_t tag, struct pair pair, uint8_t slot);
/* Fills in the figures of the samples, whose round, test, size, variant and ports it keeps. */
bool step_run(struct step *step, struct sample *samples);

/* Whether a ping with these settings would get the brief wait. */
bool step_expects_silence(const struct job *job, const struct probe_step *settings,
                          struct pair pair);
/* The healthy rate of a stream, or 0. */
double step_goal_gbps(const struct job *job, const struct probe_step *settings, struct pair pair);

struct finished_step {
    struct probe_step settings;
    bool by_mads;
    double sent_seconds;
    const struct message *replies;
    struct sample *samples; /* by the replies' tags */
};
/* Marks as unfair the samples that a lack of processors at either end could explain. */
bool fairness_judge(struct job *job, const struct finished_step *step);

/* What the samples of one of the plan's rounds share before they are measured. */
struct sample run_sample(const struct run *run, size_t round, const struct probe_step *step);
static inline void sample_start(struct sample *sample, const struct sample *shared,
                                struct pair pair)
{
    *sample = *shared;
    sample->src = pair.src;
    sample->dst = pair.dst;
}

/* For the run's pings; 0 where each must get the whole timeout. */
int64_t run_brief_wait_ns(const struct run *run);

/* Where a batch ends that has up to this many rounds. Its pairs are limited too, since rank 0
 * holds them all at once. */
size_t run_batch_end(const struct run *run, size_t first_round, size_t most_rounds);

static inline bool pair_has_mads(const struct job *job, struct pair pair)
{
    const struct roster_port *src = leader_port(job, pair.src), *dst = leader_port(job, pair.dst);
    if (!src->has_mad || !dst->has_mad)
        return false;
    /* A stock server answers in the port's first partition, whichever one it was asked in. */
    struct probe_path back;
    return job->workers[pair.dst].serves_pings || !src->has_verbs || !dst->has_verbs ||
           !leader_path(job, pair_reversed(pair), 0, &back) || !back.pkey_index;
}

/* One step of pings with arrivals counted, and nothing saved. Every pair has MADs. */
bool ping_once_by_mads(struct job *job, struct probe_step settings, struct sample *samples,
                       size_t count);
/* Pings each of the plan's pairs that pair_has_mads. */
bool run_ping_by_mads(const struct run *run);
/* Runs each round's series, and pings the other pairs. */
bool run_rounds(const struct run *run);

/* These try one small message on many connections at once, and mark those that fail, so that dead
 * paths cost one timeout between them. reach_batch also saves the pings that it stands in for. */
bool reach_batch(const struct run *run, struct batch *batch);
bool reach_again(struct batch *batch, size_t first_pair);
/* Fails a sample of a connection that has failed, as of the trial in which it did. */
void reach_copy_failure(const struct connection *connection, struct sample *sample);
/* As reach_again, for any pairs, on connections that are dropped again. */
bool reach_pairs(struct job *job, const pair_list *pairs, bool *reached);

#endif
