/* The verbs probe's own state: one port, and reliable connections to its peers. */
#ifndef IBMATRIX_PROBE_VERBS_H
#define IBMATRIX_PROBE_VERBS_H

#include "ibmatrix/buffer.h"
#include "method.h"

enum {
    PAGE_BYTES = 4096,
    RECEIVE_DEPTH = 4,
    MOST_CREDITS = 1024 - RECEIVE_DEPTH,
    SEND_DEPTH = 128,
    CHAIN_MAX = 32
};

/* What a send means, carried as its immediate data. */
enum message {
    MESSAGE_PING,
    MESSAGE_ECHO,
    MESSAGE_CHECK,
    MESSAGE_INTACT,
    MESSAGE_CORRUPT,
    MESSAGE_UNREADABLE, /* the receiver could not copy from its GPU */
    /* Asks for further receives on each QP, whose number is in the bits above the kind. */
    MESSAGE_WANT_CREDITS,
    MESSAGE_GRANTED,
    MESSAGE_REFUSED, /* the receiver could not post those receives */
    /* Writes. A stream's uses up a receive that was granted, and a ping's is posted again. */
    MESSAGE_STREAM_WRITE,
    MESSAGE_PING_WRITE
};
enum {
    MESSAGE_KIND_BITS = 8
};

/* Asks the receiver to compare the first messages in its check area with the seed's payload. */
struct check_request {
    uint64_t seed;
    uint32_t size_bytes;
    uint16_t messages, memory;
};

/* The receiver's progress through a request. */
struct checking {
    struct check_request request;
    size_t compared_bytes;
    uint16_t peer;
    uint8_t slot, epoch;
    bool is_active;
    enum message answer; /* so far */
};

/* Messages lie in the check area at multiples of a cache line. */
static inline size_t check_stride(uint32_t size_bytes)
{
    return ((size_t)size_bytes + 63) & ~(size_t)63;
}

struct qp_state {
    struct ibv_qp *qp;
    uint32_t remote_number;
    uint32_t posted, signalled, completed; /* running counts of work requests */
};

struct peer {
    uint16_t index;
    uint8_t slot, qp_count;
    uint8_t epoch; /* tells completions from before a reconnection */
    bool connected;
    enum message credit_answer; /* MESSAGE_WANT_CREDITS while it is awaited */
    uint32_t depth, inline_bytes, most_credits;
    struct probe_path path;
    struct probe_address remote;
    enum ibv_wc_status error; /* the first; the rest are its aftermath */
    bool replied;
    enum message reply;
    size_t ping_task; /* plus one; 0 when it is not being pinged */
    uint32_t posted_before_pings, pings_done;
    struct qp_state qps[]; /* the first also carries the sends */
};

/* How many connections of a batch have timed out in a row. */
struct timeouts {
    uint32_t batch;
    unsigned count;
};

struct verbs_probe {
    struct probe probe;
    struct ibv_context *context;
    struct ibv_pd *pd;
    struct ibv_cq *cq;
    /* The host's holds the parts below. A GPU's has the same layout, and serves only streams. */
    struct buffer buffers[MEMORY_KINDS];
    size_t buffer_bytes, check_bytes;
    char *outgoing, *incoming, *check_area;
    struct check_request *check;
    struct checking checking;
    struct peer *granting; /* the peer whose answer is waiting for room in the send queue */
    enum message granting_answer;
    uint32_t most_depth, most_credits, inline_bytes;
    struct peer **peers[PROBE_SLOTS];         /* by roster index */
    struct timeouts connecting, reconnecting; /* each has its own thread */
    struct pings *pings;                      /* while a ping step runs */
};

/* Where a part of the host's buffer lies in the buffer of this memory. */
static inline uint64_t verbs_address(const struct verbs_probe *verbs, enum memory memory,
                                     const char *part)
{
    return verbs->buffers[memory].address + ((uintptr_t)part - verbs->buffers[MEMORY_HOST].address);
}

static inline enum memory stream_memory(const struct flow *flow)
{
    return flow->step->variant.host_memory ? MEMORY_HOST : flow->probe->setup.settings.memory;
}

void verbs_offer(struct probe *probe, struct probe_connection *connection);
void verbs_connect(struct probe *probe, struct probe_connection *connection);
void verbs_reconnect(struct probe *probe, struct probe_connection *connection);
/* Stops a failed peer's retries, which would disturb later steps. */
void verbs_stop_qps(struct peer *peer);
void verbs_drop_slot(struct probe *probe, unsigned slot);

/* These return 0 or an errno. */
int verbs_post_receives(struct verbs_probe *verbs, struct peer *peer, unsigned qp, unsigned count);
int verbs_post_send(struct verbs_probe *verbs, struct peer *peer, uint32_t message,
                    const void *bytes, uint32_t size);
/* One chain of up to CHAIN_MAX writes, of which the last is signalled. */
struct writes {
    unsigned qp, count;
    uint32_t size_bytes;
    unsigned checked,
        first_checked;      /* the first so many go to the peer's check area, from there on */
    enum message immediate; /* or 0 for plain writes */
    enum memory memory;     /* at both ends */
};
int verbs_post_writes(struct verbs_probe *verbs, struct peer *peer, struct writes writes);

enum polled {
    POLLED_NOTHING,
    POLLED_SOMETHING,
    POLLED_MORE_TO_COME /* a ping was echoed, a check is unfinished, or the CQ holds more */
};
/* Counts what has completed, and answers peers. */
enum polled verbs_poll(struct verbs_probe *verbs);

/* Each puts its failure into the flow's sample. verbs_poll_for fails once the flow has waited too
 * long for this many bytes since *since_ns, which it sets when 0. */
bool verbs_fail_to_post(struct sample *sample, int cause);
bool verbs_poll_for(struct flow *flow, uint64_t bytes, int64_t *since_ns, int64_t now_ns,
                    enum polled *polled);
void verbs_stream(struct flow flow, double goal_gbps);

static inline bool qp_has_room(const struct peer *peer, unsigned index, unsigned requests)
{
    return peer->qps[index].posted - peer->qps[index].completed + requests <= peer->depth;
}

void verbs_measure(struct probe *probe, const struct probe_step *step,
                   const struct probe_task *tasks, size_t count, struct sample *samples);
/* Tells the running ping step of a peer's completion. */
void verbs_note_ping(struct verbs_probe *verbs, struct peer *peer);

#endif
