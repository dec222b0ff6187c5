// The verbs objects of a simulated adapter. There is no thread behind them: a post moves the data
// and books the links at once, and a poll shows the completions that have fallen due.
#pragma once

#include "common/route.h"
#include "host.h"

#include <infiniband/verbs.h>
#include <sys/queue.h>

enum {
    MAX_INLINE_BYTES = 256,
    PSN_MASK = 0xffffff,
    SMALLEST_FLOW_BYTES = 8192 // less than this is gone before it could meet another flow
};

struct context {
    struct ibv_context verbs; // its mutex guards every queue of the context
    struct node *node;
    LIST_HEAD(, queue_pair) queue_pairs;
};

struct domain {
    struct ibv_pd verbs;
    _Atomic int users;
};

struct completion {
    struct ibv_wc wc;
    struct queue_pair *owner;
    uint64_t place; // in its queue: slots are free again only once a completion is polled
    bool is_receive;
};

struct completion_queue {
    struct ibv_cq verbs;
    int users;
    bool overrun;
    uint64_t added, polled;
    struct completion entries[];
};

struct send {
    uint64_t wr_id, address, remote_address;
    uint32_t length, lkey, rkey, immediate;
    enum ibv_wr_opcode opcode;
    enum ibv_wc_status status;
    bool signalled, is_inline, delivered, is_corrupted;
    double flow_end; // it is done once the flow has served this much; 0 if due_ns is final
    uint64_t due_ns;
    uint8_t inline_data[MAX_INLINE_BYTES];
};

struct queue_pair {
    struct ibv_qp verbs;
    LIST_ENTRY(queue_pair) link;
    struct endpoint *shared;
    struct ibv_qp_attr attr;
    struct ibv_qp_cap cap;
    bool signal_all, halted;
    uint32_t next_psn, timeouts, rnr_naks;
    uint64_t retry_ns, wire_free_ns, round_trip_ns;
    double lone_bytes_per_ns; // the path's rate with no other flow on it
    struct route sprayed;     // how its packets spread, as found at steered_ns
    uint64_t steered_ns;
    uint64_t receives_reaped, receives_polled;
    uint64_t posted, transmitted, retired, polled;
    struct send sends[];
};

static inline struct context *context_of(struct ibv_context *verbs)
{
    return (struct context *)verbs;
}

static inline struct send *send_at(struct queue_pair *qp, uint64_t place)
{
    return &qp->sends[place % qp->cap.max_send_wr];
}

static inline struct receive *receive_at(const struct endpoint *endpoint, uint64_t place)
{
    return &world->receives[endpoint - world->endpoints][place % endpoint->receive_depth];
}

static inline void *refuse(int error)
{
    errno = error;
    return NULL;
}

// NULL if the adapter has no such port.
struct port *context_port(struct ibv_context *verbs, uint32_t number);
// NULL if the entry is empty.
const uint8_t *port_gid(const struct port *port, uint32_t index);

// Takes a table's slot for this process if it is free or its owner has died.
bool slot_claim(_Atomic int32_t *owner);

// Where the range lies in the endpoint's process, or 0 if the key does not allow the access.
uint64_t region_resolve(const struct endpoint *owner, uint32_t key, uint64_t iova, uint32_t length,
                        uint32_t access);

int queue_post_send(struct ibv_qp *verbs, struct ibv_send_wr *wr, struct ibv_send_wr **bad);
int queue_post_recv(struct ibv_qp *verbs, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad);
// Takes the next posted receive, for a requester to fill or its owner to flush.
bool queue_take_receive(struct endpoint *endpoint, uint64_t *place);

struct wakeup {
    uint64_t at_ns;
    bool is_timed; // the last of a burst or a message: what a benchmark stops its clock on
};

// Completes what is due, and brings `wakeup` forward to when there may be more.
void queue_progress(struct queue_pair *qp, uint64_t now_ns, struct wakeup *wakeup);

// What a flow's next bytes cross.
struct flow_path {
    bool is_sprayed;
    double most_bytes_per_ns, lone_bytes_per_ns;
    uint32_t hop_count;
    struct hop hops[MAX_HOPS];
};

void path_find(struct route *route, const struct endpoint *from, const struct endpoint *to,
               bool is_sprayed);
bool path_is_sprayed(const struct queue_pair *qp, const struct send *send);
bool path_needs_steering(const struct queue_pair *qp, uint64_t now_ns);
// Lists the links that the flow needs, PCIe's too, and works out its rate when alone on them.
void path_list_links(struct flow_path *path, const struct queue_pair *qp, const struct send *send,
                     const struct route *route, float payload_share);

// Sends what is posted, as far as the fabric and the responder allow.
void requester_transmit(struct queue_pair *qp, uint64_t now_ns);

enum response {
    RESPONSE_NONE,
    RESPONSE_NOT_READY,
    RESPONSE_DONE
};
// Does what the responder's adapter would. With RESPONSE_DONE, the send has its status.
enum response responder_accept(struct endpoint *responder, struct send *send, uint64_t source,
                               uint64_t arrival_ns, bool needs_copy);

int cq_poll(struct ibv_cq *verbs, int wanted, struct ibv_wc *wc);
void cq_add(struct ibv_cq *verbs, const struct completion *completion);
void cq_forget(struct ibv_cq *verbs, const struct queue_pair *qp);
void cq_wake(struct node *node);

static inline struct flow *active_flow(uint32_t index)
{
    return &world->endpoints[world->flows[index]].flow;
}

// Call with the flows' lock held.
void flows_share_links(void);

struct burst {
    double wire_bytes, counted_bytes, packets;
    uint64_t start_ns;
};

// Queues a burst. Without a path, it waits behind the bytes of a flow that is still active.
// Returns false if there is none.
bool flow_add(struct endpoint *endpoint, const struct flow_path *path, const struct burst *burst);
void flow_cancel(struct endpoint *endpoint);
// When the flow had served this much. If it has not yet, the earliest that it can.
uint64_t flow_reaches_ns(struct endpoint *endpoint, double bytes, double lone_bytes_per_ns,
                         bool *is_final);
