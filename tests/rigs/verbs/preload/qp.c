// Makes, changes and destroys RC queue pairs, with the specification's rules for each change.
#include "adapter.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    QUEUE_ENTRY_BYTES = 64,
    NUMBERS_PER_SLOT = 511
};

static void count_command(const struct node *node)
{
    host_process()->qp_commands++;
    struct timespec delay = {node->qp_command_ns / 1000000000, node->qp_command_ns % 1000000000};
    if (node->qp_command_ns)
        nanosleep(&delay, NULL);
}

static size_t pinned_bytes(const struct ibv_qp_cap *cap)
{
    return (size_t)(cap->max_send_wr + cap->max_recv_wr) * QUEUE_ENTRY_BYTES;
}

static struct endpoint *claim_endpoint(void)
{
    for (uint32_t slot = 1; slot < MAX_QPS; slot++) {
        struct endpoint *endpoint = &world->endpoints[slot];
        if (slot_claim(&endpoint->pid)) {
            // A slot's next user gets another number, so that stale packets find nobody.
            endpoint->number = endpoint->uses++ % NUMBERS_PER_SLOT * MAX_QPS + MAX_QPS + slot;
            return endpoint;
        }
    }
    return NULL;
}

static void reset(struct queue_pair *qp)
{
    struct endpoint *shared = qp->shared;
    shared->state = qp->verbs.state = IBV_QPS_RESET;
    flow_cancel(shared);
    qp->receives_reaped = qp->receives_polled = shared->receives_posted;
    shared->receives_taken = qp->receives_reaped;
    qp->transmitted = qp->retired = qp->polled = qp->posted;
    qp->timeouts = qp->rnr_naks = qp->retry_ns = qp->wire_free_ns = 0;
    qp->halted = false;
    cq_forget(qp->verbs.send_cq, qp);
    cq_forget(qp->verbs.recv_cq, qp);
}

static void count_user(struct queue_pair *qp, int change)
{
    ((struct domain *)qp->verbs.pd)->users += change;
    ((struct completion_queue *)qp->verbs.send_cq)->users += change;
    ((struct completion_queue *)qp->verbs.recv_cq)->users += change;
    context_of(qp->verbs.context)->node->qps += change;
}

OVERRIDE struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *init)
{
    struct context *context = context_of(pd->context);
    const struct node *node = context->node;
    struct ibv_qp_cap cap = init->cap;
    count_command(node);
    if (init->qp_type != IBV_QPT_RC || init->srq)
        return refuse(EOPNOTSUPP);
    if (!init->send_cq || !init->recv_cq || init->send_cq->context != pd->context ||
        init->recv_cq->context != pd->context || cap.max_send_wr > node->max_qp_wr ||
        cap.max_recv_wr > node->max_qp_wr || cap.max_send_sge > 1 || cap.max_recv_sge > 1 ||
        cap.max_inline_data > lesser(node->max_inline, MAX_INLINE_BYTES))
        return refuse(EINVAL);
    int error = node->qps >= node->max_qp ? ENOMEM : host_pin(pinned_bytes(&cap));
    if (error)
        return refuse(error);
    struct queue_pair *qp = calloc(1, sizeof *qp + cap.max_send_wr * sizeof *qp->sends);
    if (!qp || !(qp->shared = claim_endpoint())) {
        free(qp);
        host_unpin(pinned_bytes(&cap));
        return refuse(ENOMEM);
    }
    qp->cap = cap;
    qp->signal_all = init->sq_sig_all;
    qp->shared->domain = pd->handle;
    qp->shared->receive_depth = cap.max_recv_wr;
    qp->verbs = (struct ibv_qp){.context = pd->context,
                                .qp_context = init->qp_context,
                                .pd = pd,
                                .send_cq = init->send_cq,
                                .recv_cq = init->recv_cq,
                                .qp_num = qp->shared->number,
                                .qp_type = IBV_QPT_RC};
    host_process()->qps_made++;
    pthread_mutex_lock(&pd->context->mutex);
    reset(qp);
    count_user(qp, 1);
    LIST_INSERT_HEAD(&context->queue_pairs, qp, link);
    pthread_mutex_unlock(&pd->context->mutex);
    return &qp->verbs;
}

OVERRIDE int ibv_destroy_qp(struct ibv_qp *verbs)
{
    struct queue_pair *qp = (struct queue_pair *)verbs;
    count_command(context_of(verbs->context)->node);
    pthread_mutex_lock(&verbs->context->mutex);
    reset(qp);
    count_user(qp, -1);
    LIST_REMOVE(qp, link);
    pthread_mutex_unlock(&verbs->context->mutex);
    qp->shared->pid = 0;
    host_unpin(pinned_bytes(&qp->cap));
    free(qp);
    return 0;
}

static bool is_allowed(enum ibv_qp_state from, enum ibv_qp_state to, int mask)
{
    enum {
        PLACE = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
        RESPONDER = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                    IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
        REQUESTER = IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN |
                    IBV_QP_MAX_QP_RD_ATOMIC,
        LIVE = IBV_QP_CUR_STATE | IBV_QP_ACCESS_FLAGS | IBV_QP_MIN_RNR_TIMER,
    };
    static const struct {
        enum ibv_qp_state from, to;
        int required, optional;
    } changes[] = {
        {IBV_QPS_RESET, IBV_QPS_INIT, PLACE, 0},
        {IBV_QPS_INIT, IBV_QPS_INIT, 0, PLACE},
        {IBV_QPS_INIT, IBV_QPS_RTR, RESPONDER, IBV_QP_ACCESS_FLAGS | IBV_QP_PKEY_INDEX},
        {IBV_QPS_RTR, IBV_QPS_RTS, REQUESTER, LIVE},
        {IBV_QPS_RTS, IBV_QPS_RTS, 0, LIVE},
    };
    mask &= ~IBV_QP_STATE;
    if (to == IBV_QPS_RESET || to == IBV_QPS_ERR)
        return !mask && (to == IBV_QPS_RESET || from != IBV_QPS_RESET);
    for (size_t i = 0; i < sizeof changes / sizeof *changes; i++)
        if (changes[i].from == from && changes[i].to == to)
            return (mask & ~changes[i].optional) == changes[i].required;
    return false;
}

static void merge(struct ibv_qp_attr *into, const struct ibv_qp_attr *given, int mask)
{
#define TAKE(bit, field) (into->field = mask & (bit) ? given->field : into->field)
    TAKE(IBV_QP_STATE, qp_state);
    TAKE(IBV_QP_ACCESS_FLAGS, qp_access_flags);
    TAKE(IBV_QP_PKEY_INDEX, pkey_index);
    TAKE(IBV_QP_PORT, port_num);
    TAKE(IBV_QP_AV, ah_attr);
    TAKE(IBV_QP_PATH_MTU, path_mtu);
    TAKE(IBV_QP_TIMEOUT, timeout);
    TAKE(IBV_QP_RETRY_CNT, retry_cnt);
    TAKE(IBV_QP_RNR_RETRY, rnr_retry);
    TAKE(IBV_QP_RQ_PSN, rq_psn);
    TAKE(IBV_QP_MAX_QP_RD_ATOMIC, max_rd_atomic);
    TAKE(IBV_QP_MIN_RNR_TIMER, min_rnr_timer);
    TAKE(IBV_QP_SQ_PSN, sq_psn);
    TAKE(IBV_QP_MAX_DEST_RD_ATOMIC, max_dest_rd_atomic);
    TAKE(IBV_QP_DEST_QPN, dest_qp_num);
#undef TAKE
}

static bool is_valid(struct ibv_context *context, const struct ibv_qp_attr *attr, int mask)
{
    if (attr->qp_state == IBV_QPS_RESET || attr->qp_state == IBV_QPS_ERR)
        return true;
    const struct port *port = context_port(context, attr->port_num);
    if (!port || attr->pkey_index >= PKEY_SLOTS || attr->timeout > 31 || attr->retry_cnt > 7 ||
        attr->rnr_retry > 7 || attr->min_rnr_timer > 31 || attr->max_rd_atomic > 16 ||
        attr->max_dest_rd_atomic > 16)
        return false;
    const struct ibv_ah_attr *path = &attr->ah_attr;
    return !(mask & IBV_QP_AV) ||
           (path->port_num == attr->port_num && path->sl < 16 && attr->path_mtu >= IBV_MTU_256 &&
            attr->path_mtu <= IBV_MTU_4096 && attr->dest_qp_num <= PSN_MASK &&
            (path->is_global ? port_gid(port, path->grh.sgid_index) != NULL
                             : !port->is_ethernet && !port->is_virtual));
}

static void publish(struct queue_pair *qp, int mask)
{
    const struct ibv_qp_attr *attr = &qp->attr;
    struct endpoint *shared = qp->shared;
    const struct port *port = context_port(qp->verbs.context, attr->port_num);
    if (port) {
        shared->port = port - world->ports;
        shared->pkey = port->pkeys[attr->pkey_index];
    }
    shared->access = attr->qp_access_flags;
    shared->rnr_timer = attr->min_rnr_timer;
    if (mask & IBV_QP_AV) {
        shared->mtu = 128 << attr->path_mtu;
        shared->peer_number = attr->dest_qp_num;
        shared->peer_lid = attr->ah_attr.dlid;
        shared->path_bits = attr->ah_attr.src_path_bits;
        shared->is_global = attr->ah_attr.is_global;
        shared->gid_index = attr->ah_attr.grh.sgid_index;
        memcpy(shared->peer_gid, &attr->ah_attr.grh.dgid, sizeof shared->peer_gid);
        shared->expected_psn = attr->rq_psn & PSN_MASK;
    }
    if (mask & IBV_QP_SQ_PSN)
        qp->next_psn = attr->sq_psn & PSN_MASK;
    shared->state = qp->verbs.state = attr->qp_state;
}

OVERRIDE int ibv_modify_qp(struct ibv_qp *verbs, struct ibv_qp_attr *given, int mask)
{
    struct queue_pair *qp = (struct queue_pair *)verbs;
    struct node *node = context_of(verbs->context)->node;
    count_command(node);
    pthread_mutex_lock(&verbs->context->mutex);
    // What fell due before the change has happened, though nobody has polled it.
    queue_progress(qp, clock_ns(), &(struct wakeup){0});
    struct ibv_qp_attr attr = qp->attr;
    enum ibv_qp_state from = attr.qp_state = qp->shared->state;
    merge(&attr, given, mask);
    bool accepted = is_allowed(from, attr.qp_state, mask) && is_valid(verbs->context, &attr, mask);
    if (accepted) {
        qp->attr = attr;
        publish(qp, mask);
        if (attr.qp_state == IBV_QPS_RESET)
            reset(qp);
    }
    pthread_mutex_unlock(&verbs->context->mutex);
    if (attr.qp_state == IBV_QPS_ERR)
        cq_wake(node);
    return accepted ? 0 : (errno = EINVAL);
}

OVERRIDE int ibv_query_qp(struct ibv_qp *verbs, struct ibv_qp_attr *attr, int mask,
                          struct ibv_qp_init_attr *init)
{
    const struct queue_pair *qp = (struct queue_pair *)verbs;
    (void)mask;
    count_command(context_of(verbs->context)->node);
    *attr = qp->attr;
    attr->qp_state = attr->cur_qp_state = verbs->state = qp->shared->state;
    attr->cap = qp->cap;
    *init = (struct ibv_qp_init_attr){.qp_context = verbs->qp_context,
                                      .send_cq = verbs->send_cq,
                                      .recv_cq = verbs->recv_cq,
                                      .cap = qp->cap,
                                      .qp_type = IBV_QPT_RC,
                                      .sq_sig_all = qp->signal_all};
    return 0;
}
