/* Decides whether a poor result may be the hosts' doing. A verbs stream of large messages knows
 * that by itself. All else depends on a thread at the far end, or on the sender's speed, so the
 * ports are asked how long their threads waited for a processor. That costs an exchange only after
 * a step with poor results. */
#include "steps.h"

#include <math.h>

/* A latency is good up to this far above the best seen, which is less than the diagnosis allows. */
static const double latency_factor = 2.5, latency_margin_usec = 2.5;
/* In case the whole job is short of processors, no latency counts as the best seen that exceeds
 * this, plus the message's time at 1 Gb/s. */
static const double highest_best_usec = 10;

enum {
    MOST_FOR_A_MEDIAN = 256
};

union figure {
    uint32_t bits;
    float value;
};

static int compare_floats(const void *a, const void *b)
{
    return COMPARE(*(const float *)a, *(const float *)b);
}

/* The best median of any step so far at this test and size. It stands in for a goal. */
static double update_best_figure(struct job *job, const struct finished_step *step)
{
    bool is_stream = test_kinds[step->settings.test].is_stream;
    ARRAY(float) values = {0};
    const struct sample_reply *replies = (const void *)step->replies->items;
    size_t count = step->replies->size / sizeof *replies;
    for (size_t i = 0; i < count; i += count / MOST_FOR_A_MEDIAN + 1)
        if (!replies[i].sample.failure)
            *ARRAY_ADD(values) = is_stream ? replies[i].sample.gbps : replies[i].sample.usec_min;
    ARRAY_SORT(values, compare_floats);
    uint64_t key = (uint64_t)step->settings.test << 32 | step->settings.size_bytes;
    union figure best = {map_get(&job->best_figures, key)};
    if (best.bits == NONE)
        best.value = is_stream ? 0 : (float)(highest_best_usec + 8e-3 * step->settings.size_bytes);
    if (values.count)
        best.value = (is_stream ? fmaxf : fminf)(best.value, values.items[values.count / 2]);
    map_put(&job->best_figures, key, best.bits);
    ARRAY_FREE(values);
    return best.value;
}

static bool uses_mpi(const struct job *job)
{
    return job->record->settings.transport == TRANSPORT_MPI;
}

static double pass_mark_gbps(const struct job *job, const struct finished_step *step,
                             const struct sample *sample, double best)
{
    double goal = step_goal_gbps(job, &step->settings, (struct pair){sample->src, sample->dst});
    return job->record->settings.threshold_percent / 100 * (goal ? goal : best);
}

static bool is_doubtful(const struct job *job, const struct finished_step *step,
                        const struct sample *sample, double best)
{
    /* An RDMA write needs no thread at the far end, and its sender polls before giving up. */
    if (sample->test == TEST_PING)
        return (step->by_mads || uses_mpi(job)) && sample->answered < sample->sent &&
               (!sample->failure || sample->failure == FAILURE_NO_ANSWER);
    if (sample->failure)
        return sample->failure == FAILURE_NO_ANSWER;
    if (!test_kinds[sample->test].is_stream)
        return sample->usec_min > fmax(latency_factor * best, best + latency_margin_usec);
    return (uses_mpi(job) || sample->size_bytes < LINK_BOUND_BYTES) &&
           sample->gbps < pass_mark_gbps(job, step, sample, best);
}

static double waited_share(struct cpu_wait wait)
{
    return (double)wait.waited_ns / (double)GREATER(wait.elapsed_ns, 1);
}

static bool hosts_explain(const struct job *job, const struct finished_step *step,
                          const struct sample_reply *reply, const struct cpu_reply *ends[2],
                          double best)
{
    const struct sample *sample = &step->samples[reply->tag];
    if (sample->failure || sample->test == TEST_PING)
        return ends[0]->has_stalled || ends[1]->has_stalled;
    if (test_kinds[sample->test].is_stream) {
        /* With immediate data, the receiver's thread grants the credits. */
        bool needs_receiver = uses_mpi(job) || step->settings.immediate;
        double share =
            waited_share(reply->wait) + (needs_receiver ? waited_share(ends[1]->wait) : 0);
        return sample->gbps >= (1 - share) * pass_mark_gbps(job, step, sample, best);
    }
    /* The fastest trip is slow only if every trip was held up, by at least the excess. */
    double trips = (double)sample->bytes / GREATER(sample->size_bytes, 1);
    double excess_ns = 2 * trips * (sample->usec_min - best) * NS_PER_US;
    return (double)(reply->wait.waited_ns + ends[1]->wait.waited_ns) >= excess_ns / 2;
}

static struct message *ask_ends(struct job *job, const struct finished_step *step, double best)
{
    struct message *order = leader_order(job, ACTION_CPU_WAIT, sizeof(struct port_item));
    uint32_t age_ms = (uint32_t)ceil((leader_seconds(job) - step->sent_seconds) * 1e3);
    struct map asked = {0};
    MESSAGE_EACH (const struct sample_reply, reply, step->replies) {
        const struct sample *sample = &step->samples[reply->tag];
        if (!is_doubtful(job, step, sample, best))
            continue;
        for (int end = 0; end < 2; end++) {
            uint16_t port = end ? sample->dst : sample->src;
            if (map_get(&asked, port) == NONE)
                leader_add_port(job, &order, port, age_ms);
            map_put(&asked, port, 0);
        }
    }
    map_free(&asked);
    return leader_exchange(job, order);
}

bool fairness_judge(struct job *job, const struct finished_step *step)
{
    double best = step->settings.test == TEST_PING || step->settings.only_messages
                      ? 0
                      : update_best_figure(job, step);
    struct message *answers = ask_ends(job, step, best);
    if (!answers)
        return false;
    const struct cpu_reply *first = (const void *)answers->items;
    struct map answer_of_port = {0};
    MESSAGE_EACH (const struct cpu_reply, answer, answers)
        map_put(&answer_of_port, answer->index, (uint32_t)(answer - first));
    MESSAGE_EACH (const struct sample_reply, reply, step->replies) {
        struct sample *sample = &step->samples[reply->tag];
        if (sample->unfair && waited_share(reply->wait) > 0.02)
            sample->unfair = UNFAIR_OFF_CPU;
        if (!answers->size || !is_doubtful(job, step, sample, best))
            continue;
        const struct cpu_reply *ends[] = {&first[map_get(&answer_of_port, sample->src)],
                                          &first[map_get(&answer_of_port, sample->dst)]};
        if (hosts_explain(job, step, reply, ends, best))
            sample->unfair = UNFAIR_OFF_CPU;
    }
    map_free(&answer_of_port);
    free(answers);
    return true;
}
