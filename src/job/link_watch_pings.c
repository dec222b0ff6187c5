/* The probes of a watch: MADs where both ports have them, and else small RDMA writes. */
#include "link_watch.h"

/* No fabric holds a packet this long, and two steps that both time out still fit in a second. */
static const int64_t timeout_ns = 400 * NS_PER_MS;

/* An HCA sends a lost write again after 0.27 s, which hides the loss but for that delay. */
static const float resent_usec = 250e3F;

static bool ping_by_verbs(struct job *job, struct probe_step settings, struct sample *samples,
                          size_t count)
{
    struct pair *pairs = memory_new(count, sizeof *pairs);
    for (size_t i = 0; i < count; i++)
        pairs[i] = (struct pair){samples[i].src, samples[i].dst};
    bool keeps_qps = connections_make_room(job, settings.variant) == SIZE_MAX;
    struct batch batch = {.job = job,
                          .pairs = pairs,
                          .pair_count = count,
                          .slot = keeps_qps ? PROBE_SLOT_KEPT : PROBE_SLOT_EVEN,
                          .variant = settings.variant};
    job->pass++;
    connections_prepare(&batch);
    bool done = connections_await(&batch) && connections_repair(&batch, 0, count);
    struct step step = step_begin(job, ACTION_MEASURE, settings);
    for (size_t i = 0; i < count; i++) {
        const struct connection *connection = connections_of(&batch, i);
        samples[i].seconds = (float)leader_seconds(job);
        if (connection->failure)
            sample_fail(&samples[i], connection->failure, connection->detail);
        else
            step_add(&step, (uint32_t)i, pairs[i], batch.slot);
    }
    done = step_run(&step, samples) && done;
    /* A write that is still outstanding would be counted as the answer to the next one. */
    for (size_t i = 0; i < count; i++)
        connections_of(&batch, i)->needs_reset |=
            samples[i].status == STATUS_FAILED || samples[i].answered < samples[i].sent;
    for (struct sample *sample = samples; sample < samples + count; sample++)
        sample->answered -=
            sample->answered == sample->sent && sample->sent > 1 && sample->usec_max > resent_usec;
    connections_release(&batch);
    free(pairs);
    return done;
}

/* Pings are timed, and MADs answered, by threads that other jobs may keep off their processors. The
 * usual check allows for the usual timeout, which is longer than a watch's. */
static bool excuse_late_hosts(struct job *job, struct sample *samples, size_t count)
{
    struct message *order = leader_order(job, ACTION_CPU_WAIT, sizeof(struct port_item));
    int64_t age_ns = (int64_t)((leader_seconds(job) - samples->seconds) * NS_PER_S);
    struct map is_late = {0};
    for (size_t i = 0; i < 2 * count; i++) {
        const struct sample *sample = &samples[i / 2];
        uint16_t port = i % 2 ? sample->dst : sample->src;
        if (sample->answered == sample->sent || map_get(&is_late, port) != NONE)
            continue;
        map_put(&is_late, port, false);
        leader_add_port(job, &order, port, (uint32_t)(age_ns / NS_PER_MS));
    }
    struct message *replies = leader_exchange(job, order);
    if (replies) {
        MESSAGE_EACH (const struct cpu_reply, reply, replies) {
            int64_t started_late_ns = GREATER(age_ns - reply->wait.elapsed_ns, 0);
            map_put(&is_late, reply->index,
                    started_late_ns + reply->wait.waited_ns > timeout_ns / 2);
        }
    }
    for (struct sample *sample = samples; sample < samples + count; sample++)
        if (sample->answered < sample->sent &&
            (map_get(&is_late, sample->src) == true || map_get(&is_late, sample->dst) == true))
            sample->unfair = UNFAIR_OFF_CPU;
    map_free(&is_late);
    bool done = replies;
    free(replies);
    return done;
}

static uint64_t step_key(const struct job *job, const struct sample *sample)
{
    return (uint64_t)variant_key(sample->variant) << 1 |
           pair_has_mads(job, (struct pair){sample->src, sample->dst});
}

/* Sends those samples, from the first on, that can share a step with it. */
static bool ping_alike(struct link_watch *watch, sample_list *samples, size_t first, bool *is_sent)
{
    struct job *job = watch->job;
    uint64_t key = step_key(job, &samples->items[first]);
    sample_list chosen = {0};
    index_list places = {0};
    for (size_t i = first; i < samples->count; i++) {
        struct sample *sample = &samples->items[i];
        if (is_sent[i] || step_key(job, sample) != key)
            continue;
        is_sent[i] = true;
        if (!leader_path(job, (struct pair){sample->src, sample->dst}, 0,
                         &(struct probe_path){0})) {
            sample_fail(sample, FAILURE_NO_PARTITION, "");
            continue;
        }
        *ARRAY_ADD(chosen) = *sample;
        *ARRAY_ADD(places) = (uint32_t)i;
    }
    struct probe_step settings = {.test = TEST_PING,
                                  .ping_count = (uint8_t)watch->ping_count,
                                  .variant = samples->items[first].variant,
                                  .ping_timeout_ns = timeout_ns};
    bool done =
        !chosen.count ||
        ((key & 1 ? ping_once_by_mads : ping_by_verbs)(job, settings, chosen.items, chosen.count) &&
         excuse_late_hosts(job, chosen.items, chosen.count));
    for (size_t i = 0; i < places.count; i++) {
        const struct sample *sample = &chosen.items[i];
        samples->items[places.items[i]] = *sample;
        watch->pings_sent += sample->sent;
        watch->pings_unfair += sample->unfair ? sample->sent : 0;
    }
    ARRAY_FREE(chosen);
    ARRAY_FREE(places);
    return done;
}

bool link_watch_ping(struct link_watch *watch, sample_list *samples)
{
    bool done = true, *is_sent = memory_new(samples->count, sizeof *is_sent);
    for (size_t i = 0; done && i < samples->count; i++)
        done = is_sent[i] || ping_alike(watch, samples, i, is_sent);
    free(is_sent);
    return done;
}
