/* Pings by RDMA write, pingpongs by send and receive, and write streams. */
#include "pings.h"
#include "verbs.h"

#include <stdio.h>

/* A chain of writes holds about this much, so that completions keep pace with any rate. */
enum {
    CHAIN_BYTES = 512 * 1024,
    PING_BYTES = 8
};

static bool fail_to_post(struct sample *sample, int cause)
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

static uint32_t completed_in_all(const struct peer *peer)
{
    uint32_t completed = 0;
    for (unsigned i = 0; i < peer->qp_count; i++)
        completed += peer->qps[i].completed;
    return completed;
}

/* Polls until the peer has replied or, with for_reply false, until any request has completed. */
static bool await(struct flow *flow, bool for_reply, uint64_t bytes)
{
    struct verbs_probe *verbs = (struct verbs_probe *)flow->probe;
    struct peer *peer = flow->peer;
    uint32_t completed = completed_in_all(peer);
    /* Reading the clock costs as much as a poll, so a quick answer is waited for without it. */
    int64_t start = 0, idle_ns = 0;
    for (unsigned polls = 1;; polls++) {
        enum polled polled = verbs_poll(verbs);
        if (peer->error)
            return fail_by_completion(flow->sample, peer->error);
        if (for_reply ? peer->replied : completed_in_all(peer) != completed)
            return true;
        if (polled || (!start && polls < 32))
            continue;
        if (idle_ns > method_timeout_ns(bytes))
            return sample_fail(flow->sample, FAILURE_NO_ANSWER, "deadline passed");
        int64_t now = clock_now_ns();
        start = start ? start : now;
        idle_ns = now - start;
        method_back_off(flow->probe, idle_ns);
    }
}

static bool ask(struct flow *flow, enum message message, const void *bytes, uint32_t size)
{
    struct peer *peer = flow->peer;
    while (peer->qps[0].posted - peer->qps[0].completed == peer->depth)
        if (!await(flow, false, size))
            return false;
    /* The answer to a check may queue behind the peer's own stream. */
    uint64_t behind = message == MESSAGE_CHECK ? 16 : 2;
    peer->replied = false;
    int cause = verbs_post_send((struct verbs_probe *)flow->probe, peer, message, bytes, size);
    return cause ? fail_to_post(flow->sample, cause)
                 : await(flow, true, behind * flow->step->size_bytes);
}

static bool round_trip(struct flow *flow)
{
    const struct verbs_probe *verbs = (struct verbs_probe *)flow->probe;
    return ask(flow, MESSAGE_PING, verbs->outgoing, flow->step->size_bytes);
}

static bool burst(struct flow *flow, uint64_t messages)
{
    struct peer *peer = flow->peer;
    uint32_t size = flow->step->size_bytes;
    uint64_t chain = GREATER(LESSER(CHAIN_BYTES / size, LESSER(CHAIN_MAX, peer->depth / 4)), 1);
    chain = LESSER(chain, (messages + peer->qp_count - 1) / peer->qp_count);
    for (;;) {
        bool posted = false, pending = false;
        for (unsigned i = 0; i < peer->qp_count; i++) {
            const struct qp_state *queue = &peer->qps[i];
            unsigned count = (unsigned)LESSER(chain, messages);
            /* One place stays free for the answer that the peer's own stream will ask for. */
            if (count && queue->posted - queue->completed + count < peer->depth) {
                int cause =
                    verbs_post_writes((struct verbs_probe *)flow->probe, peer, i, size, count);
                if (cause)
                    return fail_to_post(flow->sample, cause);
                messages -= count;
                posted = true;
            }
            pending |= queue->completed != queue->signalled;
        }
        if (!messages && !pending)
            return true;
        if (!posted && !await(flow, false, chain * size * peer->qp_count))
            return false;
    }
}

static void measure_peer(struct verbs_probe *verbs, const struct probe_step *step,
                         const struct probe_task *task, struct sample *sample)
{
    struct peer *peer = verbs->peers[task->slot][task->peer];
    struct flow flow = {&verbs->probe, peer, step, sample, clock_now_ns, round_trip, burst};
    uint64_t seed = payload_seed(&verbs->probe, step);
    payload_fill(verbs->outgoing, step->size_bytes, seed);
    bool intact;
    if (step->test == TEST_LATENCY) {
        method_latency(&flow);
        intact = payload_matches(verbs->incoming, step->size_bytes, seed);
    } else {
        method_bandwidth(&flow, task->goal_gbps);
        *verbs->check = (struct check_request){seed, step->size_bytes};
        intact = !sample->failure &&
                 ask(&flow, MESSAGE_CHECK, verbs->check, sizeof *verbs->check) &&
                 peer->reply == MESSAGE_INTACT;
    }
    if (sample->failure)
        verbs_stop_qps(peer);
    else if (!intact)
        sample_fail(sample, FAILURE_CORRUPT, "");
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
    int cause = verbs_post_writes((struct verbs_probe *)pings->probe, peer, 0, PING_BYTES, 1);
    return !cause || fail_to_post(sample, cause);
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
        ping_peers(verbs, &(struct pings){probe, step, tasks, count, samples, .send = send_ping,
                                          .poll = poll_pings});
        return;
    }
    for (size_t i = 0; i < count; i++)
        measure_peer(verbs, step, &tasks[i], &samples[i]);
}
