#include "steps.h"
#include "ibmatrix/diagnose.h"
#include "silent_paths.h"

enum part {
    PART_NONE,
    PART_ANSWERS,
    PART_SENDS
};

struct step step_begin(struct job *job, enum action action, struct probe_step settings)
{
    struct message *order = leader_order(job, action, sizeof(struct task_item));
    order->step = settings;
    order->step.serial = ++job->serial;
    order->step.immediate = leader_uses_immediates(job, settings.variant);
    order->limit_ns += settings.hold_ns + settings.least_ns + 16 * NS_PER_US * settings.size_bytes +
                       (int64_t)settings.least_bytes;
    return (struct step){
        .job = job, .order = order, .parts = memory_new(job->record->roster.ports.count, 1)};
}

double step_goal_gbps(const struct job *job, const struct probe_step *settings, struct pair pair)
{
    bool has_goal =
        test_kinds[settings->test].is_stream && settings->size_bytes >= LINK_BOUND_BYTES;
    return has_goal ? diagnose_expected_gbps(job->record, pair) : 0;
}

bool step_expects_silence(const struct job *job, const struct probe_step *settings,
                          struct pair pair)
{
    return settings->brief_wait_ns &&
           silent_paths_include(job->silent_paths, pair, settings->variant.lid_offset);
}

void step_add(struct step *step, uint32_t tag, struct pair pair, uint8_t slot)
{
    const struct job *job = step->job;
    struct task_item *item = MESSAGE_ADD(step->order, struct task_item);
    *item = (struct task_item){.address = job->workers[pair.src].address,
                               .task = {.tag = tag, .peer = pair.dst, .slot = slot}};
    /* A queue pair knows its path already. */
    if (step->order->action == ACTION_PING_MAD || job->record->settings.transport == TRANSPORT_MPI)
        leader_path(job, pair, step->order->step.variant.lid_offset, &item->task.path);
    item->task.goal_gbps = (float)step_goal_gbps(job, &step->order->step, pair);
    item->task.expects_silence = step_expects_silence(job, &step->order->step, pair);
    if (item->task.expects_silence)
        *ARRAY_ADD(step->cut_short) = tag;
    step->parts[pair.src] = PART_SENDS;
    step->parts[pair.dst] = GREATER(step->parts[pair.dst], PART_ANSWERS);
}

static void add_ports_that_only_answer(struct step *step)
{
    for (size_t port = 0; port < step->job->record->roster.ports.count; port++)
        if (step->parts[port] == PART_ANSWERS)
            *MESSAGE_ADD(step->order, struct task_item) = (struct task_item){
                .address = step->job->workers[port].address, .only_answers = true};
    free(step->parts);
}

/* Until now, step->cut_short holds all the pings that expected silence. */
static void learn_silences(struct step *step, const struct finished_step *finished)
{
    struct map expected = {0};
    ARRAY_EACH (tag, step->cut_short)
        map_put(&expected, *tag, 0);
    step->cut_short.count = 0;
    ARRAY(struct pair_outcome) outcomes = {0};
    MESSAGE_EACH (const struct sample_reply, reply, finished->replies) {
        struct sample *sample = &finished->samples[reply->tag];
        bool was_expected = map_get(&expected, reply->tag) != NONE;
        bool is_silent = sample->failure == FAILURE_NO_ANSWER && !sample->answered;
        if (sample->answered || (is_silent && !sample->unfair))
            *ARRAY_ADD(outcomes) =
                (struct pair_outcome){{sample->src, sample->dst}, was_expected, !is_silent};
        if (is_silent && was_expected) {
            *ARRAY_ADD(step->cut_short) = reply->tag;
            TEXT_COPY(sample->detail, "brief wait, after an earlier timeout");
        }
    }
    silent_paths_learn(step->job->silent_paths, outcomes.items, outcomes.count,
                       finished->settings.variant.lid_offset);
    ARRAY_FREE(outcomes);
    map_free(&expected);
}

bool step_run(struct step *step, struct sample *samples)
{
    add_ports_that_only_answer(step);
    float seconds = (float)leader_seconds(step->job);
    struct probe_step settings = step->order->step;
    bool by_mads = step->order->action == ACTION_PING_MAD;
    struct message *replies = leader_exchange(step->job, step->order);
    if (!replies)
        return false;
    MESSAGE_EACH (const struct sample_reply, reply, replies) {
        struct sample *sample = &samples[reply->tag], asked = *sample;
        *sample = reply->sample;
        sample->round = asked.round;
        sample->test = asked.test;
        sample->size_bytes = asked.size_bytes;
        sample->src = asked.src;
        sample->dst = asked.dst;
        sample->retest = asked.retest;
        sample->variant = asked.variant;
        sample->seconds = seconds;
    }
    if (replies->size && !by_mads)
        step->job->traffic_ended_ns = clock_now_ns();
    struct finished_step finished = {settings, by_mads, seconds, replies, samples};
    bool done = fairness_judge(step->job, &finished);
    if (done && settings.brief_wait_ns)
        learn_silences(step, &finished);
    free(replies);
    return done;
}

struct sample run_sample(const struct run *run, size_t round, const struct probe_step *step)
{
    return (struct sample){.round = run->first_round + (uint32_t)round,
                           .size_bytes = step->size_bytes,
                           .test = step->test,
                           .retest = run->is_retest,
                           .variant = run->plan->variant,
                           .seconds = (float)leader_seconds(run->job)};
}

int64_t run_brief_wait_ns(const struct run *run)
{
    /* A sprayed packet has no one path, and MPI's answers wait for the peer's thread. */
    if (run->plan->variant.sprayed || run->job->record->settings.transport != TRANSPORT_VERBS)
        return 0;
    /* A round trip takes microseconds. Retests are few and settle the blame, so they allow more. */
    return (run->is_retest ? 30 : 5) * NS_PER_MS;
}

size_t run_batch_end(const struct run *run, size_t first_round, size_t most_rounds)
{
    enum {
        MOST_PAIRS = 1 << 19
    };
    const struct plan *plan = run->plan;
    size_t end = first_round + 1, first_pair = plan_round_start(plan, first_round);
    while (end < plan->round_ends.count && end - first_round < most_rounds &&
           plan->round_ends.items[end] - first_pair <= MOST_PAIRS)
        end++;
    return end;
}
