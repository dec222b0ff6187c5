/* The ping phase: the pairs of many rounds at once, in the plan's order, which staggers them. */
#include "steps.h"

static struct message *address_mad_ports(struct job *job, enum action action)
{
    struct message *order = leader_order(job, action, sizeof(struct port_item));
    order->step.serial = job->serial;
    for (uint32_t port = 0; port < job->record->roster.ports.count; port++)
        if (leader_port(job, port)->has_mad && leader_port(job, port)->rail != NONE)
            leader_address(job, &order, port, 0);
    return order;
}

/* A request that was answered has arrived, so the ports are asked only when some were not. */
static bool count_arrivals(struct job *job, sample_list *samples)
{
    bool any_lost = false;
    ARRAY_EACH (sample, *samples) {
        sample->arrivals_known = sample->sent && job->drivers[sample->dst].serves_pings;
        any_lost |= sample->answered < sample->sent;
    }
    struct message *tags = any_lost ? leader_exchange(job, address_mad_ports(job, ACTION_TALLY_MAD))
                                    : message_like(&(struct message){0});
    if (!tags)
        return false;
    MESSAGE_EACH(const uint32_t, tag, tags)
    if (*tag < samples->count && samples->items[*tag].arrived < samples->items[*tag].sent)
        samples->items[*tag].arrived++;
    ARRAY_EACH (sample, *samples)
        sample->arrived = GREATER(sample->arrived, sample->answered);
    free(tags);
    return true;
}

static bool ping_batch(const struct course *course, size_t first_round, size_t end_round)
{
    struct job *job = course->job;
    unsigned count = job->record->settings.ping_count;
    /* A retest sends more, so that a lossy path is told from a dead one. */
    struct probe_step settings = {
        .test = TEST_PING, .ping_count = (uint8_t)(course->pass ? GREATER(count, 30) : count)};
    struct step step = step_begin(job, ACTION_PING_MAD, settings);
    sample_list samples = {0};
    for (size_t round = first_round; round < end_round; round++) {
        struct plan_round pairs = plan_round(course->plan, round);
        for (const struct pair *pair = pairs.items; pair < pairs.items + pairs.count; pair++) {
            if (!pair_has_mads(job, *pair))
                continue;
            struct sample *sample = ARRAY_ADD(samples);
            *sample = course_sample(course, round, *pair, &settings);
            if (leader_path(job, *pair, &(struct probe_path){0}))
                step_add(&step, (uint32_t)samples.count - 1, *pair, 0);
            else
                sample_fail(sample, FAILURE_NO_PARTITION, "");
        }
    }
    bool done = step_run(&step, samples.items) && count_arrivals(job, &samples) &&
                course_save(course, samples.items, samples.count);
    ARRAY_FREE(samples);
    return done;
}

bool course_ping_by_mads(const struct course *course)
{
    struct job *job = course->job;
    /* A port that has been idle sleeps in longer stretches, which would show in round trips. */
    if (!leader_command(job, address_mad_ports(job, ACTION_EXPECT_MAD)))
        return false;
    for (size_t first = 0, end; first < course->plan->round_ends.count; first = end) {
        end = course_batch_end(course, first, 4096);
        if (!leader_may_go_on(job) || !ping_batch(course, first, end))
            return false;
        if (!course->series.count && course->listener->progress)
            course->listener->progress(course->listener->context, end);
    }
    return true;
}
