// A queue pair's two queues: taking work requests in, and completing them when they are due.
#include "adapter.h"

#include <string.h>

// A sleeping receiver collects a stream's completions in batches this far apart.
enum {
    STREAM_BATCH_NS = 500000
};

static int enqueue_send(struct queue_pair *qp, const struct ibv_send_wr *wr)
{
    struct ibv_sge data = wr->num_sge > 0 ? *wr->sg_list : (struct ibv_sge){0};
    bool is_inline = wr->send_flags & IBV_SEND_INLINE;
    if ((qp->shared->state != IBV_QPS_RTS && qp->shared->state != IBV_QPS_ERR) ||
        wr->opcode > IBV_WR_SEND_WITH_IMM)
        return EINVAL;
    if (qp->posted - qp->polled >= qp->cap.max_send_wr ||
        (uint32_t)wr->num_sge > qp->cap.max_send_sge ||
        (is_inline && data.length > qp->cap.max_inline_data))
        return ENOMEM;
    struct send *send = send_at(qp, qp->posted++);
    memset(send, 0, offsetof(struct send, inline_data));
    send->wr_id = wr->wr_id;
    send->opcode = wr->opcode;
    send->address = data.addr;
    send->length = data.length;
    send->lkey = data.lkey;
    send->remote_address = wr->wr.rdma.remote_addr;
    send->rkey = wr->wr.rdma.rkey;
    send->immediate = wr->imm_data;
    send->signalled = qp->signal_all || (wr->send_flags & IBV_SEND_SIGNALED);
    send->is_inline = is_inline;
    if (is_inline && data.length)
        memcpy(send->inline_data, (void *)(uintptr_t)data.addr, data.length);
    return 0;
}

int queue_post_send(struct ibv_qp *verbs, struct ibv_send_wr *wr, struct ibv_send_wr **bad)
{
    struct queue_pair *qp = (struct queue_pair *)verbs;
    uint64_t now_ns = clock_ns();
    int error = 0;
    pthread_mutex_lock(&verbs->context->mutex);
    while (wr && !(error = enqueue_send(qp, wr)))
        wr = wr->next;
    requester_transmit(qp, now_ns);
    pthread_mutex_unlock(&verbs->context->mutex);
    if (error)
        *bad = wr;
    return error;
}

static int enqueue_receive(struct queue_pair *qp, const struct ibv_recv_wr *wr)
{
    struct endpoint *shared = qp->shared;
    if (shared->state == IBV_QPS_RESET || (uint32_t)wr->num_sge > qp->cap.max_recv_sge)
        return EINVAL;
    if (shared->receives_posted - qp->receives_polled >= qp->cap.max_recv_wr)
        return ENOMEM;
    struct ibv_sge data = wr->num_sge ? *wr->sg_list : (struct ibv_sge){0};
    struct receive *receive = receive_at(shared, shared->receives_posted);
    receive->wr_id = wr->wr_id;
    receive->address = data.addr;
    receive->length = data.length;
    receive->lkey = data.lkey;
    shared->receives_posted++;
    return 0;
}

int queue_post_recv(struct ibv_qp *verbs, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
    int error = 0;
    pthread_mutex_lock(&verbs->context->mutex);
    while (wr && !(error = enqueue_receive((struct queue_pair *)verbs, wr)))
        wr = wr->next;
    pthread_mutex_unlock(&verbs->context->mutex);
    if (error)
        *bad = wr;
    return error;
}

bool queue_take_receive(struct endpoint *endpoint, uint64_t *place)
{
    *place = endpoint->receives_taken;
    while (*place < endpoint->receives_posted)
        if (atomic_compare_exchange_weak(&endpoint->receives_taken, place, *place + 1))
            return true;
    return false;
}

static void wake_by(struct wakeup *wakeup, uint64_t at_ns, bool is_timed)
{
    if (at_ns < wakeup->at_ns)
        *wakeup = (struct wakeup){at_ns, is_timed};
}

// An error defines only these fields, so the others are made useless.
static struct ibv_wc start_completion(const struct queue_pair *qp, uint64_t wr_id, uint32_t status)
{
    struct ibv_wc wc;
    memset(&wc, status ? 0x5a : 0, sizeof wc);
    wc.wr_id = wr_id;
    wc.status = status;
    wc.qp_num = qp->verbs.qp_num;
    wc.vendor_err = 0;
    return wc;
}

static void retire_send(struct queue_pair *qp, enum ibv_wc_status status)
{
    const struct send *send = send_at(qp, qp->retired++);
    if (!status && !send->signalled)
        return;
    struct completion done = {start_completion(qp, send->wr_id, status), qp, qp->retired, false};
    port_at(qp->shared->port)->hw_counters[HW_REQUEST_ERROR] += status != IBV_WC_SUCCESS;
    port_at(qp->shared->port)->hw_counters[HW_REQUEST_FLUSH] += status == IBV_WC_WR_FLUSH_ERR;
    if (status)
        qp->shared->state = IBV_QPS_ERR;
    else
        done.wc.opcode = send->opcode >= IBV_WR_SEND ? IBV_WC_SEND : IBV_WC_RDMA_WRITE;
    cq_add(qp->verbs.send_cq, &done);
}

static bool is_due(struct queue_pair *qp, struct send *send, uint64_t now_ns)
{
    if (send->flow_end > 0 && send->due_ns <= now_ns + qp->round_trip_ns) {
        bool is_final;
        send->due_ns = qp->round_trip_ns + flow_reaches_ns(qp->shared, send->flow_end,
                                                           qp->lone_bytes_per_ns, &is_final);
        if (is_final)
            send->flow_end = 0;
    }
    return send->flow_end == 0 && send->due_ns <= now_ns;
}

static void progress_sends(struct queue_pair *qp, uint64_t now_ns, struct wakeup *wakeup)
{
    requester_transmit(qp, now_ns);
    if (qp->transmitted < qp->posted && !qp->halted)
        wake_by(wakeup, qp->retry_ns, false);
    // Only sends that make a completion need a time.
    for (uint64_t place = qp->retired; place < qp->transmitted; place++) {
        struct send *send = send_at(qp, place);
        if (!send->signalled && !send->status)
            continue;
        if (!is_due(qp, send, now_ns)) {
            wake_by(wakeup, send->due_ns, place + 1 == qp->posted);
            break;
        }
        while (qp->retired <= place)
            retire_send(qp, send_at(qp, qp->retired)->status);
    }
}

static void flush(struct queue_pair *qp)
{
    if (qp->retired < qp->posted)
        flow_cancel(qp->shared);
    while (qp->retired < qp->posted)
        retire_send(qp, IBV_WC_WR_FLUSH_ERR);
    qp->transmitted = qp->posted;
    for (uint64_t place; queue_take_receive(qp->shared, &place);) {
        struct receive *receive = receive_at(qp->shared, place);
        receive->status = IBV_WC_WR_FLUSH_ERR;
        receive->due_ns = 0;
        receive->filled = place + 1;
    }
}

static void progress_receives(struct queue_pair *qp, uint64_t now_ns, struct wakeup *wakeup)
{
    while (qp->receives_reaped < qp->shared->receives_taken) {
        const struct receive *receive = receive_at(qp->shared, qp->receives_reaped);
        if (receive->filled != qp->receives_reaped + 1)
            break;
        if (receive->due_ns > now_ns) {
            bool is_stream = receive->opcode == IBV_WC_RECV_RDMA_WITH_IMM &&
                             receive->length >= SMALLEST_FLOW_BYTES;
            wake_by(wakeup, receive->due_ns + (is_stream ? STREAM_BATCH_NS : 0), !is_stream);
            break;
        }
        struct completion done = {start_completion(qp, receive->wr_id, receive->status), qp,
                                  ++qp->receives_reaped, true};
        if (!receive->status) {
            done.wc.opcode = receive->opcode;
            done.wc.byte_len = receive->length;
            done.wc.wc_flags = receive->flags;
            done.wc.imm_data = receive->immediate;
        }
        cq_add(qp->verbs.recv_cq, &done);
    }
}

void queue_progress(struct queue_pair *qp, uint64_t now_ns, struct wakeup *wakeup)
{
    if (qp->retired < qp->posted)
        progress_sends(qp, now_ns, wakeup);
    if (qp->shared->state == IBV_QPS_ERR)
        flush(qp);
    progress_receives(qp, now_ns, wakeup);
}
