/* The ping phase: the pairs of many rounds at once, in the plan's order, which staggers them. */
#include "saver.h"
#include "steps.h"

/* Ascending indices of samples, which are also their pings' tags. */
struct span {
    uint32_t *items;
    size_t count;
};

static struct message *address_mad_ports(struct job *job, enum action action)
{
    struct message *order = leader_order(job, action, sizeof(struct port_item));
    order->step.serial = job->serial;
    for (uint32_t port = 0; port < job->record->roster.ports.count; port++)
        if (leader_port(job, port)->has_mad && leader_port(job, port)->rail != NONE)
            leader_add_port(job, &order, port, 0);
    return order;
}

/* A request that was answered has arrived, so the ports are asked only when some were not. */
static bool count_arrivals(struct job *job, struct sample *samples, struct span chosen)
{
    bool any_lost = false;
    for (size_t i = 0; i < chosen.count; i++) {
        struct sample *sample = &samples[chosen.items[i]];
        sample->arrivals_known = sample->sent && job->workers[sample->dst].serves_pings;
        any_lost |= sample->answered < sample->sent;
    }
    struct message *tags = any_lost
                               ? leader_exchange(job, address_mad_ports(job, ACTION_MAD_ARRIVALS))
                               : message_like(&(struct message){0});
    if (!tags)
        return false;
    MESSAGE_EACH (const uint32_t, tag, tags)
        if (*tag <= chosen.items[chosen.count - 1] && samples[*tag].arrived < samples[*tag].sent)
            samples[*tag].arrived++;
    for (size_t i = 0; i < chosen.count; i++) {
        struct sample *sample = &samples[chosen.items[i]];
        sample->arrived = GREATER(sample->arrived, sample->answered);
    }
    free(tags);
    return true;
}

/* Keeps those of the pings that were cut short which deserve the whole timeout after all. Every
 * port has answered what reached it by now, so a sender that was too quick to give up knows it. */
static bool keep_doubtful(struct job *job, const struct probe_step *settings,
                          const struct sample *samples, index_list *cut_short)
{
    struct message *order = leader_order(job, ACTION_LATE_ANSWERS, sizeof(struct port_item));
    struct map was_early = {0}; /* by sender */
    ARRAY_EACH (tag, *cut_short) {
        if (map_get(&was_early, samples[*tag].src) == NONE)
            leader_add_port(job, &order, samples[*tag].src, 0);
        map_put(&was_early, samples[*tag].src, false);
    }
    struct message *senders = leader_exchange(job, order);
    size_t kept = 0;
    if (senders) {
        MESSAGE_EACH (const uint32_t, sender, senders)
            map_put(&was_early, *sender, true);
        ARRAY_EACH (tag, *cut_short) {
            struct pair pair = {samples[*tag].src, samples[*tag].dst};
            if (map_get(&was_early, pair.src) || !job->workers[pair.dst].serves_pings ||
                !step_expects_silence(job, settings, pair))
                cut_short->items[kept++] = *tag;
        }
    }
    cut_short->count = kept;
    bool done = senders;
    free(senders);
    map_free(&was_early);
    return done;
}

static int compare_tags(const void *a, const void *b)
{
    return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

/* Pings that were cut short in doubt go again. Each time their wait is longer, since the hosts are
 * slow to answer, and in the end it is the whole timeout. */
static bool ping_until_sure(struct job *job, struct probe_step settings, struct sample *samples,
                            struct span chosen)
{
    const int64_t longest_brief_wait_ns = 300 * NS_PER_MS;
    if (!chosen.count)
        return true;
    struct step step = step_begin(job, ACTION_PING_MAD, settings);
    for (const uint32_t *tag = chosen.items; tag < chosen.items + chosen.count; tag++)
        step_add(&step, *tag, (struct pair){samples[*tag].src, samples[*tag].dst}, 0);
    bool done = step_run(&step, samples) && count_arrivals(job, samples, chosen) &&
                keep_doubtful(job, &settings, samples, &step.cut_short);
    settings.brief_wait_ns *= settings.brief_wait_ns < longest_brief_wait_ns / 4 ? 4 : 0;
    ARRAY_SORT(step.cut_short, compare_tags);
    done = done && ping_until_sure(job, settings, samples,
                                   (struct span){step.cut_short.items, step.cut_short.count});
    ARRAY_FREE(step.cut_short);
    return done;
}

/* No fabric delays a packet by 0.3 s, so after such an answer, or a stall at either end, the hosts
 * are behind, and what looks lost may only be late. Those pairs go again in halves, which lightens
 * the load. */
static bool ping_pairs(struct job *job, struct probe_step settings, struct sample *samples,
                       struct span chosen, unsigned halvings_left)
{
    const float behind_usec = 300e3F;
    if (!ping_until_sure(job, settings, samples, chosen))
        return false;
    size_t lost = 0;
    bool hosts_are_behind = false;
    for (size_t i = 0; i < chosen.count; i++) {
        const struct sample *sample = &samples[chosen.items[i]];
        hosts_are_behind |= sample->usec_max > behind_usec || sample->unfair;
        if (sample->answered < sample->sent)
            chosen.items[lost++] = chosen.items[i];
    }
    if (!hosts_are_behind || !halvings_left)
        return true;
    struct span first = {chosen.items, lost / 2};
    struct span second = {chosen.items + first.count, lost - first.count};
    return ping_pairs(job, settings, samples, first, halvings_left - 1) &&
           ping_pairs(job, settings, samples, second, halvings_left - 1);
}

static bool ping_batch(const struct run *run, size_t first_round, size_t end_round)
{
    enum {
        MOST_HALVINGS = 5
    };
    struct job *job = run->job;
    unsigned count = job->record->settings.ping_count;
    /* A retest sends more, so that a lossy path is told from a dead one. */
    struct probe_step settings = {.test = TEST_PING,
                                  .ping_count =
                                      (uint8_t)(run->is_retest ? GREATER(count, 30) : count),
                                  .variant = run->plan->variant,
                                  .brief_wait_ns = run_brief_wait_ns(run)};
    sample_list samples = {0};
    index_list chosen = {0};
    for (size_t round = first_round; round < end_round; round++) {
        struct plan_round pairs = plan_round(run->plan, round);
        struct sample shared = run_sample(run, round, &settings);
        for (const struct pair *pair = pairs.items; pair < pairs.items + pairs.count; pair++) {
            if (!pair_has_mads(job, *pair))
                continue;
            struct sample *sample = ARRAY_ADD(samples);
            sample_start(sample, &shared, *pair);
            if (leader_shares_partition(job, *pair))
                *ARRAY_ADD(chosen) = (uint32_t)samples.count - 1;
            else
                sample_fail(sample, FAILURE_NO_PARTITION, "");
        }
    }
    bool done = ping_pairs(job, settings, samples.items, (struct span){chosen.items, chosen.count},
                           MOST_HALVINGS) &&
                saver_add(job, &samples);
    ARRAY_FREE(chosen);
    ARRAY_FREE(samples);
    return done;
}

bool ping_once_by_mads(struct job *job, struct probe_step settings, struct sample *samples,
                       size_t count)
{
    index_list all = {0};
    for (uint32_t i = 0; i < count; i++)
        *ARRAY_ADD(all) = i;
    bool done = leader_command(job, address_mad_ports(job, ACTION_EXPECT_MAD)) &&
                ping_pairs(job, settings, samples, (struct span){all.items, all.count}, 0);
    ARRAY_FREE(all);
    return done;
}

bool run_ping_by_mads(const struct run *run)
{
    struct job *job = run->job;
    /* A port that has been idle sleeps in longer stretches, which would show in round trips. */
    if (!leader_command(job, address_mad_ports(job, ACTION_EXPECT_MAD)))
        return false;
    for (size_t first = 0, end; first < run->plan->round_ends.count; first = end) {
        end = run_batch_end(run, first, 4096);
        if (!leader_may_go_on(job) || !ping_batch(run, first, end))
            return false;
        if (!run->series.count)
            job->listener->progress(job->listener->context, end);
    }
    return true;
}
