// The receiving side of RC. The requester's process does this work, so the responder's may sleep.
#include "adapter.h"

#include <sys/uio.h>

static bool copy_to(int32_t pid, uint64_t target, const void *source, size_t length)
{
    struct iovec from = {(void *)source, length}, to = {(void *)(uintptr_t)target, length};
    return process_vm_writev(pid, &from, 1, &to, 1, 0) == (ssize_t)length;
}

static bool place_payload(int32_t pid, uint64_t target, uint64_t source, uint32_t length,
                          bool is_corrupted)
{
    const uint8_t *bytes = (const void *)(uintptr_t)source;
    if (!copy_to(pid, target, bytes, length))
        return false;
    if (!is_corrupted)
        return true;
    uint64_t bit = (uint64_t)(hashed(clock_ns()) * 8 * length);
    uint8_t flipped = bytes[bit / 8] ^ 1 << bit % 8;
    return copy_to(pid, target + bit / 8, &flipped, 1);
}

static uint64_t find_write_target(const struct endpoint *responder, struct send *send)
{
    uint64_t target = region_resolve(responder, send->rkey, send->remote_address, send->length,
                                     IBV_ACCESS_REMOTE_WRITE);
    if (!(responder->access & IBV_ACCESS_REMOTE_WRITE))
        send->status = IBV_WC_REM_INV_REQ_ERR;
    else if (!target && send->length)
        send->status = IBV_WC_REM_ACCESS_ERR;
    return target;
}

static uint64_t find_send_target(const struct endpoint *responder, struct send *send,
                                 struct receive *receive)
{
    uint64_t target = region_resolve(responder, receive->lkey, receive->address, send->length,
                                     IBV_ACCESS_LOCAL_WRITE);
    if (send->length > receive->length) {
        send->status = IBV_WC_REM_INV_REQ_ERR;
        receive->status = IBV_WC_LOC_LEN_ERR;
    } else if (!target && send->length) {
        send->status = IBV_WC_REM_OP_ERR;
        receive->status = IBV_WC_LOC_PROT_ERR;
    }
    return target;
}

enum response responder_accept(struct endpoint *responder, struct send *send, uint64_t source,
                               uint64_t arrival_ns, bool needs_copy)
{
    bool is_write = send->opcode < IBV_WR_SEND;
    uint64_t target = is_write && !send->status ? find_write_target(responder, send) : 0;
    uint64_t place = 0;
    struct receive *receive = NULL;
    if (send->opcode != IBV_WR_RDMA_WRITE && !send->status) {
        if (!queue_take_receive(responder, &place))
            return RESPONSE_NOT_READY;
        receive = receive_at(responder, place);
        receive->status = IBV_WC_SUCCESS;
        if (!is_write)
            target = find_send_target(responder, send, receive);
    }
    if (!send->status && send->length && needs_copy &&
        !place_payload(responder->pid, target, source, send->length, send->is_corrupted))
        return RESPONSE_NONE;

    if (receive) {
        receive->opcode = is_write ? IBV_WC_RECV_RDMA_WITH_IMM : IBV_WC_RECV;
        receive->flags = send->opcode == IBV_WR_SEND ? 0 : IBV_WC_WITH_IMM;
        receive->immediate = send->immediate;
        receive->length = send->length;
        receive->due_ns = arrival_ns;
        receive->filled = place + 1;
    }
    if (send->status)
        responder->state = IBV_QPS_ERR;
    // A stream's receiver is left to wake by itself, which costs far less.
    if ((receive && !(is_write && send->length >= SMALLEST_FLOW_BYTES)) || send->status)
        cq_wake(node_of(port_at(responder->port)));
    return RESPONSE_DONE;
}
