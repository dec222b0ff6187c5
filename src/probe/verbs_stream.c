/* Streams of RDMA writes. Some of the messages go to the receiver's check area, where it compares
 * them while the stream goes on. The area is written again only after the receiver has answered.
 *
 * A write with immediate data uses up a receive, so it is sent only against a credit. A receiver
 * that is behind then lets the send queue run empty, which shows as unfair, where its RNR NAKs
 * would have looked like a slow link. */
#include "verbs.h"

enum {
    /* A chain of writes holds about this much, so that completions keep pace with any rate. */
    CHAIN_BYTES = 512 * 1024,
    MOST_CHECKED_MESSAGES = 64
};
/* A processor cannot compare all that a fast link carries. A full check area this often takes about
 * 1% of the receiver's time. A retest has its hosts to itself, and does not pause. */
static const int64_t check_pause_ns = 10 * NS_PER_MS;

struct chain {
    uint32_t last_request;
    bool is_checked;
    int64_t posted_ns;
};

/* The chains of one QP that have not completed, oldest first. */
struct chains {
    struct chain items[SEND_DEPTH];
    unsigned added, completed;
};

struct stream {
    struct flow flow;
    struct verbs_probe *verbs;
    struct peer *peer;
    struct chains chains[QUEUE_PAIRS_MAX];
    unsigned chains_outstanding;
    int64_t busy_until_ns;

    unsigned check_capacity, check_filled; /* messages */
    unsigned checked_chains_outstanding;
    bool awaits_answer;
    int64_t next_check_ns;

    unsigned credits[QUEUE_PAIRS_MAX], credits_asked; /* for each QP */
};

static bool post_chain(struct stream *stream, unsigned qp, unsigned count, uint32_t size_bytes,
                       int64_t *now_ns)
{
    bool may_check = size_bytes && !stream->awaits_answer && *now_ns >= stream->next_check_ns;
    unsigned checked = may_check ? LESSER(count, stream->check_capacity - stream->check_filled) : 0;
    int cause =
        verbs_post_writes(stream->verbs, stream->peer,
                          (struct writes){qp, count, size_bytes, checked, stream->check_filled,
                                          stream->flow.step->immediate ? MESSAGE_STREAM_WRITE : 0,
                                          stream_memory(&stream->flow)});
    if (cause)
        return verbs_fail_to_post(stream->flow.sample, cause);
    *now_ns = clock_now_ns();
    struct chains *chains = &stream->chains[qp];
    chains->items[chains->added++ % SEND_DEPTH] =
        (struct chain){stream->peer->qps[qp].posted, checked > 0, *now_ns};
    stream->chains_outstanding++;
    stream->credits[qp] -= stream->flow.step->immediate ? count : 0;
    stream->check_filled += checked;
    stream->checked_chains_outstanding += checked > 0;
    return true;
}

/* Returns when the oldest chain that is still outstanding was posted, or INT64_MAX. */
static int64_t retire_chains(struct stream *stream)
{
    int64_t oldest_ns = INT64_MAX;
    for (unsigned qp = 0; qp < stream->peer->qp_count; qp++) {
        struct chains *chains = &stream->chains[qp];
        for (; chains->completed != chains->added; chains->completed++) {
            const struct chain *chain = &chains->items[chains->completed % SEND_DEPTH];
            if ((int32_t)(stream->peer->qps[qp].completed - chain->last_request) < 0) {
                oldest_ns = LESSER(oldest_ns, chain->posted_ns);
                break;
            }
            stream->chains_outstanding--;
            stream->checked_chains_outstanding -= chain->is_checked;
        }
    }
    return oldest_ns;
}

/* Takes the receiver's answer, or asks for one once this many messages have arrived. */
static bool advance_check(struct stream *stream, unsigned least_messages, int64_t now_ns)
{
    struct flow *flow = &stream->flow;
    struct peer *peer = stream->peer;
    if (stream->awaits_answer && peer->replied) {
        if (peer->reply == MESSAGE_UNREADABLE)
            return sample_fail(flow->sample, FAILURE_SETUP,
                               "the receiver's copy from its GPU failed");
        flow->is_corrupt |= peer->reply != MESSAGE_INTACT;
        flow->sample->checked_bytes += (uint64_t)stream->check_filled * flow->step->size_bytes;
        stream->check_filled = 0;
        stream->awaits_answer = false;
        stream->next_check_ns = flow->step->thorough ? 0 : now_ns + check_pause_ns;
    }
    if (stream->awaits_answer || stream->check_filled < least_messages ||
        stream->checked_chains_outstanding || !qp_has_room(peer, 0, 1))
        return true;
    struct check_request *request = stream->verbs->check;
    *request = (struct check_request){payload_seed(flow->probe, flow->step), flow->step->size_bytes,
                                      (uint16_t)stream->check_filled, stream_memory(flow)};
    stream->awaits_answer = true;
    peer->replied = false;
    int cause = verbs_post_send(stream->verbs, peer, MESSAGE_CHECK, request, sizeof *request);
    return !cause || verbs_fail_to_post(flow->sample, cause);
}

/* Takes the credits that were granted, and asks for more if they do not cover this many messages.
 */
static bool advance_credits(struct stream *stream, uint64_t messages)
{
    struct peer *peer = stream->peer;
    if (!stream->flow.step->immediate ||
        (stream->credits_asked && peer->credit_answer == MESSAGE_WANT_CREDITS))
        return true;
    if (stream->credits_asked && peer->credit_answer == MESSAGE_REFUSED)
        return sample_fail(stream->flow.sample, FAILURE_SETUP,
                           "the receiver's ibv_post_recv failed");
    uint64_t total = 0;
    unsigned most = 0, window = peer->remote.most_credits;
    for (unsigned qp = 0; qp < peer->qp_count; qp++) {
        total += stream->credits[qp] += stream->credits_asked;
        /* The request goes on the first QP, and may overtake the writes that wait on another.
         * Their receives are then still posted when it arrives. */
        unsigned overtaken = qp ? peer->qps[qp].posted - peer->qps[qp].completed : 0;
        most = GREATER(most, stream->credits[qp] + overtaken);
    }
    stream->credits_asked = 0;
    if (!peer->qp_count || total >= messages || most > window / 2 || !qp_has_room(peer, 0, 1))
        return true;
    stream->credits_asked =
        (unsigned)LESSER(window - most, (messages - total + peer->qp_count - 1) / peer->qp_count);
    peer->credit_answer = MESSAGE_WANT_CREDITS;
    int cause =
        verbs_post_send(stream->verbs, peer,
                        MESSAGE_WANT_CREDITS | stream->credits_asked << MESSAGE_KIND_BITS, NULL, 0);
    return !cause || verbs_fail_to_post(stream->flow.sample, cause);
}

/* The answer to a request may queue behind the peer's own stream. */
static uint64_t bytes_before_answer(const struct stream *stream)
{
    return 16 * (uint64_t)stream->flow.step->size_bytes;
}

/* A timed stream keeps credits in hand, since a pause for them would lighten the load. */
static uint64_t spare_credits(const struct stream *stream)
{
    return stream->flow.step->hold_ns
               ? (uint64_t)stream->peer->remote.most_credits * stream->peer->qp_count
               : 0;
}

/* Gets credits for this many messages, or as many as the receiver gives, before the clock starts.
 */
static bool await_credits(struct flow *flow, uint64_t messages)
{
    struct stream *stream = (struct stream *)flow;
    enum polled polled;
    for (int64_t since_ns = 0;
         advance_credits(stream, messages ? messages + spare_credits(stream) : 0);) {
        if (!stream->credits_asked || (messages && stream->credits[0] >= messages))
            return true;
        if (!verbs_poll_for(flow, bytes_before_answer(stream), &since_ns, clock_now_ns(), &polled))
            return false;
    }
    return false;
}

/* A chain that a poll leaves outstanding kept the HCA busy from its post until that poll began.
 * Nothing is known of the rest of the time, in which the queue may have run empty. */
static bool poll_stream(struct stream *stream, uint64_t bytes, int64_t *since_ns, int64_t now_ns)
{
    unsigned outstanding = stream->chains_outstanding;
    enum polled polled;
    if (!verbs_poll_for(&stream->flow, bytes, since_ns, now_ns, &polled))
        return false;
    int64_t from_ns = retire_chains(stream);
    from_ns = GREATER(from_ns, stream->busy_until_ns);
    if (polled != POLLED_MORE_TO_COME && from_ns < now_ns) {
        stream->flow.busy_ns += now_ns - from_ns;
        stream->busy_until_ns = now_ns;
    }
    if (stream->chains_outstanding < outstanding)
        *since_ns = 0;
    return advance_check(stream, stream->check_capacity, now_ns);
}

static bool send_writes(struct stream *stream, uint64_t messages, uint32_t size)
{
    struct flow *flow = &stream->flow;
    const struct peer *peer = stream->peer;
    uint64_t spare = size ? spare_credits(stream) : 0;
    uint64_t chain =
        GREATER(LESSER(CHAIN_BYTES / GREATER(size, 1), LESSER(CHAIN_MAX, peer->depth / 4)), 1);
    chain = LESSER(chain, (messages + peer->qp_count - 1) / peer->qp_count);
    flow->busy_ns = 0;
    for (int64_t since_ns = 0; messages || stream->chains_outstanding;) {
        int64_t now_ns = clock_now_ns();
        bool posted = false;
        if (!advance_credits(stream, messages + spare))
            return false;
        for (unsigned qp = 0; qp < peer->qp_count && messages; qp++) {
            /* The last message is a chain of its own, so that little of the burst's end is unknown.
             * Two places stay free, for requests and for answers to the peer's. */
            unsigned count = (unsigned)LESSER(chain, GREATER(messages - 1, 1));
            if (flow->step->immediate)
                count = LESSER(count, stream->credits[qp]);
            if (!count || !qp_has_room(peer, qp, count + 2))
                continue;
            if (!post_chain(stream, qp, count, size, &now_ns))
                return false;
            messages -= count;
            posted = true;
        }
        if (!posted && !poll_stream(stream, chain * size * peer->qp_count, &since_ns, now_ns))
            return false;
    }
    return true;
}

static bool burst(struct flow *flow, uint64_t messages)
{
    return send_writes((struct stream *)flow, messages, flow->step->size_bytes);
}

/* Receives that stayed posted on many QPs could overrun the CQ if those QPs failed together. */
static bool use_up_credits(struct stream *stream)
{
    if (!await_credits(&stream->flow, 0))
        return false;
    uint64_t left = 0;
    for (unsigned qp = 0; qp < stream->peer->qp_count; qp++)
        left += stream->credits[qp];
    return !left || send_writes(stream, left, 0);
}

static void finish_checks(struct stream *stream)
{
    uint64_t bytes = bytes_before_answer(stream);
    enum polled polled;
    int64_t since_ns = 0;
    while (advance_check(stream, 1, 0) && stream->check_filled &&
           verbs_poll_for(&stream->flow, bytes, &since_ns, clock_now_ns(), &polled))
        continue;
}

void verbs_stream(struct flow flow, double goal_gbps)
{
    struct stream stream = {
        .flow = flow, .verbs = (struct verbs_probe *)flow.probe, .peer = flow.peer};
    struct buffer *source = &stream.verbs->buffers[stream_memory(&flow)];
    if (!source->ops->fill(source, 0, stream.verbs->outgoing, flow.step->size_bytes)) {
        sample_fail(flow.sample, FAILURE_SETUP, "the sender's copy to its GPU failed");
        return;
    }
    stream.flow.burst = burst;
    stream.flow.prepare = await_credits;
    stream.check_capacity =
        (unsigned)LESSER(stream.peer->remote.check_bytes / check_stride(flow.step->size_bytes),
                         MOST_CHECKED_MESSAGES);
    method_bandwidth(&stream.flow, goal_gbps);
    if (!flow.sample->failure && use_up_credits(&stream))
        finish_checks(&stream);
    method_finish(&stream.flow);
}
