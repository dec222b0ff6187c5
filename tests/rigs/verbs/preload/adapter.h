// The verbs objects of a simulated adapter. There is no thread behind them: a post moves the data
// and books the links at once, and a poll shows the completions that have fallen due.
#pragma once

#include "host.h"

#include <infiniband/verbs.h>
#include <sys/queue.h>

enum {
    MAX_INLINE_BYTES = 256,
    PSN_MASK = 0xffffff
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
    bool signalled, is_inline, delivered;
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

// Sends what is posted, as far as the fabric and the responder allow.
void requester_transmit(struct queue_pair *qp, uint64_t now_ns);

enum response {
    RESPONSE_NONE,
    RESPONSE_NOT_READY,
    RESPONSE_DONE
};
// Does what the responder's adapter would. With RESPONSE_DONE, the send has its status.
enum response responder_accept(struct endpoint *responder, struct send *send, uint64_t source,
                               uint64_t arrival_ns, bool needs_copy, bool is_corrupted);

int cq_poll(struct ibv_cq *verbs, int wanted, struct ibv_wc *wc);
void cq_add(struct ibv_cq *verbs, const struct completion *completion);
void cq_forget(struct ibv_cq *verbs, const struct queue_pair *qp);
void cq_wake(struct node *node);

// Queues bytes that have been on their way since `start_ns`.
void flow_add(struct endpoint *endpoint, const struct hop *hops, uint32_t hop_count, double bytes,
              uint64_t start_ns);
void flow_cancel(struct endpoint *endpoint);
// When the flow had served this much. If it has not yet, the earliest that it can.
uint64_t flow_reaches_ns(struct endpoint *endpoint, double bytes, double lone_bytes_per_ns,
                         bool *is_final);
