/* The MPI job: gathering the roster, running rounds and keeping deadlines.
 *
 * Every rank calls job_main. On rank 0 it starts a thread that leads the job through the other
 * functions here. Those that return false have been stopped, and have put why into the record's
 * remarks; or, where they set the error, have met bad input or a failed write. */
#ifndef IBMATRIX_JOB_H
#define IBMATRIX_JOB_H

#include "ibmatrix/plan.h"
#include "ibmatrix/record.h"

struct job;

struct job_config {
    struct settings settings;
    const char *devices; /* --device's list, or NULL */
    uint64_t m_key;
    double rank_timeout_seconds;
    double time_limit_seconds; /* 0 for none */
    /* Runs on rank 0 and returns the exit status. */
    int (*lead)(struct job *job, void *context);
    void *context;
};

/* Returns lead's status on rank 0 and 0 elsewhere, unless the job has to be aborted. */
int job_main(const struct job_config *config, struct error *error);

/* Comes first. Fills the roster, and opens each port on the rank that will drive it. The other
 * functions work on the same record. */
bool job_gather_roster(struct job *job, struct record *record, struct error *error);
/* Discovers each subnet unless the record has a fabric already, and places the ports. */
bool job_survey(struct job *job);
/* Works out which ports are tested against which. */
bool job_find_rails(struct job *job);

struct job_listener {
    /* Gets each round's samples, which the record has already. False stops the job. */
    bool (*save)(void *context, const struct sample *samples, size_t count);
    void (*progress)(void *context, size_t rounds_done);
    void *context;
};

/* Each runs the tests of the settings that suit it. job_scan pings, then runs the rounds. */
bool job_scan(struct job *job, const struct plan *plan, const struct job_listener *listener);
bool job_load(struct job *job, const struct plan *plan, const struct job_listener *listener);
/* Runs one test at one size as a retest. Pairs found unreachable are not tried again until
 * pass changes. */
bool job_retest(struct job *job, const struct plan *plan, enum test test, uint32_t size_bytes,
                unsigned pass, const struct job_listener *listener);

/* Gives one trunk far more than its share of bytes, so that the counters show whether flows follow
 * the tables. After an even scan, adaptive routing would leave the same counts as static. */
bool job_tip_the_balance(struct job *job, const struct plan *scan,
                         const struct job_listener *listener);

/* Both read the counters of the links that the plan's pairs may cross. */
bool job_count_before(struct job *job, const struct plan *plan);
bool job_count_after(struct job *job);
/* Records the ports whose state or LID has changed. */
bool job_recheck_ports(struct job *job);
/* Records what has changed on these pairs' paths, and reads their idle counters. */
bool job_recheck_paths(struct job *job, const pair_list *pairs);

/* A rough forecast of job_scan and job_load. */
double job_estimate_seconds(const struct record *record, const struct plan *plan);

/* Starts releasing the ports, so that this overlaps with the report. */
void job_release_ports(struct job *job);

/* Whether a signal or a silent rank stopped the job, so that no rank can be asked anything more.
 * A time limit does not count. */
bool job_is_broken(const struct job *job);

#endif
