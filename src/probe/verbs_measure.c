/* Pings by RDMA write, and pingpongs by send and receive. */
#include "pings.h"
#include "verbs.h"

#include <stdio.h>

enum {
    PING_BYTES = 8
};

bool verbs_fail_to_post(struct sample *sample, int cause)
{
    char detail[sizeof sample->detail];
    snprintf(detail, sizeof detail, "ibv_post_send: %s", strerror(cause));
    return sample_fail(sample, FAILURE_SETUP, detail);
}

static bool fail_by_completion(struct sample *sample, enum ibv_wc_status status)
{
    enum failure failure = FAILURE_COMPLETION;
    if (status == IBV_WC_RETRY_EXC_ERR)
        failure = FAILURE_NO_ANSWER;
    /* The packet arrived, but the peer's thread had not run to post a receive. */
    else if (status == IBV_WC_RNR_RETRY_EXC_ERR || status == IBV_WC_LOC_PROT_ERR)
        failure = FAILURE_SETUP;
    return sample_fail(sample, failure, ibv_wc_status_str(status));
}

bool verbs_poll_for(struct flow *flow, uint64_t bytes, int64_t *since_ns, int64_t now_ns,
                    enum polled *polled)
{
    const struct peer *peer = flow->peer;
    *since_ns = *since_ns ? *since_ns : now_ns;
    cpu_watch_note_poll(flow->probe->setup.watch, now_ns);
    *polled = verbs_poll((struct verbs_probe *)flow->probe);
    if (peer->error)
        return fail_by_completion(flow->sample, peer->error);
    if (*polled)
        return true;
    /* The clock was read before the poll, so an answer that was already there is never late. */
    if (now_ns - *since_ns > method_timeout_ns(bytes))
        return sample_fail(flow->sample, FAILURE_NO_ANSWER, "deadline passed");
    method_back_off(flow->probe, now_ns - *since_ns);
    return true;
}

static bool round_trip(struct flow *flow)
{
    struct verbs_probe *verbs = (struct verbs_probe *)flow->probe;
    struct peer *peer = flow->peer;
    uint32_t size = flow->step->size_bytes;
    int64_t since_ns = 0;
    enum polled polled;
    while (!qp_has_room(peer, 0, 1))
        if (!verbs_poll_for(flow, size, &since_ns, clock_now_ns(), &polled))
            return false;
    peer->replied = false;
    int cause = verbs_post_send(verbs, peer, MESSAGE_PING, verbs->outgoing, size);
    if (cause)
        return verbs_fail_to_post(flow->sample, cause);
    /* Reading the clock costs as much as a poll, so a quick answer is waited for without it. */
    for (unsigned polls = 0; polls < 32 && !peer->replied; polls++)
        verbs_poll(verbs);
    while (!peer->replied)
        if (!verbs_poll_for(flow, 2 * (uint64_t)size, &since_ns, clock_now_ns(), &polled))
            return false;
    return true;
}

static bool check_echo(struct flow *flow)
{
    const struct verbs_probe *verbs = (struct verbs_probe *)flow->probe;
    method_check_echo(flow, verbs->outgoing, verbs->incoming);
    return true;
}

static void measure_peer(struct verbs_probe *verbs, const struct probe_step *step,
                         const struct probe_task *task, struct sample *sample)
{
    struct peer *peer = verbs->peers[task->slot][task->peer];
    struct flow flow = {&verbs->probe, peer, step, sample, .now_ns = clock_now_ns};
    payload_fill(verbs->outgoing, step->size_bytes, payload_seed(&verbs->probe, step));
    if (test_kinds[step->test].is_stream) {
        verbs_stream(flow, task->goal_gbps);
    } else {
        flow.round_trip = round_trip;
        flow.check = check_echo;
        method_latency(&flow);
        method_finish(&flow);
    }
    if (sample->failure && sample->failure != FAILURE_CORRUPT)
        verbs_stop_qps(peer);
}

static struct peer *pinged_peer(const struct pings *pings, size_t task)
{
    const struct verbs_probe *verbs = (struct verbs_probe *)pings->probe;
    return verbs->peers[pings->tasks[task].slot][pings->tasks[task].peer];
}

/* Writes need no help from the peer's thread, and complete in the order posted. */
static bool send_ping(struct pings *pings, size_t number)
{
    struct peer *peer = pinged_peer(pings, number % pings->task_count);
    struct sample *sample = &pings->samples[number % pings->task_count];
    const struct qp_state *queue = &peer->qps[0];
    if (peer->error)
        return fail_by_completion(sample, peer->error);
    /* Further pings would only queue behind those that are stuck. */
    if (queue->posted - queue->completed == peer->depth)
        return sample_fail(sample, FAILURE_NO_ANSWER, "send queue stuck");
    int cause = verbs_post_writes(
        (struct verbs_probe *)pings->probe, peer,
        (struct writes){.count = 1,
                        .size_bytes = PING_BYTES,
                        .immediate = pings->step->immediate ? MESSAGE_PING_WRITE : 0});
    return !cause || verbs_fail_to_post(sample, cause);
}

void verbs_note_ping(struct verbs_probe *verbs, struct peer *peer)
{
    struct pings *pings = verbs->pings;
    if (!peer->ping_task)
        return;
    size_t task = peer->ping_task - 1;
    int32_t done = (int32_t)(peer->qps[0].completed - peer->posted_before_pings);
    for (; (int32_t)peer->pings_done < done; peer->pings_done++)
        pings_answered(pings, task + peer->pings_done * pings->task_count);
    if (peer->error) {
        fail_by_completion(&pings->samples[task], peer->error);
        for (; peer->pings_done < pings->step->ping_count; peer->pings_done++)
            pings_lost(pings, task + peer->pings_done * pings->task_count);
    }
}

static bool poll_pings(struct pings *pings)
{
    return verbs_poll((struct verbs_probe *)pings->probe) != POLLED_NOTHING;
}

static void ping_peers(struct verbs_probe *verbs, struct pings *pings)
{
    for (size_t task = 0; task < pings->task_count; task++) {
        struct peer *peer = pinged_peer(pings, task);
        peer->ping_task = task + 1;
        peer->posted_before_pings = peer->qps[0].posted;
        peer->pings_done = 0;
    }
    /* Each that fails flushes its peer's receives into the CQ too. */
    pings->most_unanswered = GREATER((size_t)verbs->cq->cqe / (RECEIVE_DEPTH + 2), 1);
    verbs->pings = pings;
    pings_run(pings);
    verbs->pings = NULL;
    for (size_t task = 0; task < pings->task_count; task++) {
        struct peer *peer = pinged_peer(pings, task);
        peer->ping_task = 0;
        if (pings->samples[task].failure) {
            verbs_stop_qps(peer);
            while (verbs_poll(verbs))
                continue;
        }
    }
}

void verbs_measure(struct probe *probe, const struct probe_step *step,
                   const struct probe_task *tasks, size_t count, struct sample *samples)
{
    struct verbs_probe *verbs = (struct verbs_probe *)probe;
    if (step->test == TEST_PING) {
        /* A ping with immediate data uses up a receive, and completes whether or not the peer has
         * posted it again. Any more would time the RNR timer and not the path. */
        struct probe_step capped = *step;
        if (step->immediate)
            capped.ping_count = LESSER(step->ping_count, RECEIVE_DEPTH);
        ping_peers(verbs, &(struct pings){probe, &capped, tasks, count, samples, .send = send_ping,
                                          .poll = poll_pings});
        return;
    }
    for (size_t i = 0; i < count; i++)
        measure_peer(verbs, step, &tasks[i], &samples[i]);
}
