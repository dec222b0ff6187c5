/* Posts work requests, counts their completions and answers peers' messages. */
#include "verbs.h"

#include <endian.h>
#include <errno.h>

/* An error completion defines little but its ID, so the ID says everything. */
union request_id {
    uint64_t number;
    struct {
        uint32_t sequence;
        uint16_t peer;
        uint8_t epoch;
        uint8_t slot : 2, queue : 4, is_receive : 1;
    } is;
};

static uint64_t request_id(const struct peer *peer, unsigned queue, uint32_t sequence,
                           bool is_receive)
{
    union request_id id = {0};
    id.is.sequence = sequence;
    id.is.peer = peer->index;
    id.is.epoch = peer->epoch;
    id.is.slot = peer->slot;
    id.is.queue = queue;
    id.is.is_receive = is_receive;
    return id.number;
}

int verbs_post_receives(struct verbs_probe *verbs, struct peer *peer, unsigned qp, unsigned count)
{
    struct ibv_sge piece = {(uintptr_t)verbs->incoming, (uint32_t)verbs->buffer_bytes,
                            verbs->buffers[MEMORY_HOST].mr->lkey};
    struct ibv_recv_wr chain[CHAIN_MAX], *refused;
    int cause = 0;
    for (unsigned length; count && !cause; count -= length) {
        length = LESSER(count, CHAIN_MAX);
        for (unsigned i = 0; i < length; i++)
            chain[i] = (struct ibv_recv_wr){request_id(peer, qp, 0, true),
                                            i + 1 < length ? &chain[i + 1] : NULL, &piece, 1};
        cause = ibv_post_recv(peer->qps[qp].qp, chain, &refused);
    }
    return cause;
}

static unsigned inline_flag(const struct peer *peer, uint32_t size)
{
    return size && size <= peer->inline_bytes ? IBV_SEND_INLINE : 0;
}

int verbs_post_send(struct verbs_probe *verbs, struct peer *peer, uint32_t message,
                    const void *bytes, uint32_t size)
{
    struct qp_state *queue = &peer->qps[0];
    if (queue->posted - queue->completed == peer->depth)
        return ENOMEM;
    /* A stream waits for room in the queue, which only a completion makes. */
    bool signal = ++queue->posted - queue->signalled >= peer->depth / 4 || message >= MESSAGE_CHECK;
    if (signal)
        queue->signalled = queue->posted;
    struct ibv_sge piece = {(uintptr_t)bytes, size, verbs->buffers[MEMORY_HOST].mr->lkey};
    struct ibv_send_wr *refused,
        request = {
            .wr_id = request_id(peer, 0, queue->posted, false),
            .sg_list = &piece,
            /* A piece of length 0 means 2 GiB to some HCAs. */
            .num_sge = size ? 1 : 0,
            .opcode = IBV_WR_SEND_WITH_IMM,
            .send_flags = inline_flag(peer, size) | (signal ? IBV_SEND_SIGNALED : 0),
            .imm_data = htobe32(message),
        };
    return ibv_post_send(queue->qp, &request, &refused);
}

int verbs_post_writes(struct verbs_probe *verbs, struct peer *peer, struct writes writes)
{
    struct qp_state *queue = &peer->qps[writes.qp];
    uint32_t size = writes.size_bytes;
    const struct buffer *source = &verbs->buffers[writes.memory];
    const struct probe_target *target = &peer->remote.targets[writes.memory];
    struct ibv_sge piece = {source->address, size, source->mr->lkey};
    /* The CPU copies what is sent inline, and cannot read a GPU's memory. */
    unsigned flags = source->pointer ? inline_flag(peer, size) : 0;
    struct ibv_send_wr chain[CHAIN_MAX], *refused;
    for (unsigned i = 0; i < writes.count; i++) {
        bool last = i + 1 == writes.count;
        uint64_t place = target->check_area + (writes.first_checked + i) * check_stride(size);
        chain[i] = (struct ibv_send_wr){
            .wr_id = request_id(peer, writes.qp, ++queue->posted, false),
            .next = last ? NULL : &chain[i + 1],
            .sg_list = &piece,
            .num_sge = size ? 1 : 0,
            .opcode = writes.immediate ? IBV_WR_RDMA_WRITE_WITH_IMM : IBV_WR_RDMA_WRITE,
            .send_flags = flags | (last ? IBV_SEND_SIGNALED : 0),
            .imm_data = htobe32(writes.immediate),
            .wr.rdma = {i < writes.checked ? place : target->buffer, target->key},
        };
    }
    queue->signalled = queue->posted;
    return ibv_post_send(queue->qp, chain, &refused);
}

/* The request was sent after its writes had completed, and its own completion is strictly ordered,
 * so those writes are in memory even with relaxed ordering. A GPU orders them before any copy that
 * is submitted after this. */
static void start_check(struct verbs_probe *verbs, const struct peer *peer)
{
    struct checking *checking = &verbs->checking;
    *checking = (struct checking){
        .peer = peer->index, .slot = peer->slot, .epoch = peer->epoch, .is_active = true};
    memcpy(&checking->request, verbs->incoming, sizeof checking->request);
    /* The request crossed the same path as the payload, and may have been changed too. */
    const struct check_request *request = &checking->request;
    bool is_valid = request->size_bytes && request->messages &&
                    request->messages <= verbs->check_bytes / check_stride(request->size_bytes) &&
                    request->memory < MEMORY_KINDS && verbs->buffers[request->memory].mr;
    checking->answer = is_valid ? MESSAGE_INTACT : MESSAGE_CORRUPT;
}

/* Compares the check area's bytes from start to end, which are multiples of a cache line. A GPU's
 * are copied to the host's check area first, in one call however small the messages are. */
static enum message compare_slice(struct verbs_probe *verbs, size_t start, size_t end)
{
    const struct check_request *request = &verbs->checking.request;
    struct buffer *buffer = &verbs->buffers[request->memory];
    size_t offset = (size_t)(verbs->check_area - verbs->outgoing) + start;
    const char *slice = buffer->ops->read_back(buffer, offset, end - start, verbs->check_area);
    if (!slice)
        return MESSAGE_UNREADABLE;
    size_t stride = check_stride(request->size_bytes);
    for (size_t at = start; at < end; at += stride - at % stride) {
        size_t size = LESSER(request->size_bytes - at % stride, end - at);
        if (!payload_matches(slice + (at - start), at % stride, size, request->seed))
            return MESSAGE_CORRUPT;
    }
    return MESSAGE_INTACT;
}

/* A slice takes about a tenth of the time for which a full send queue lasts. */
static size_t slice_bytes(const struct verbs_probe *verbs)
{
    double bytes_at_400_gbps =
        verbs->checking.request.memory == MEMORY_GPU ? 64 * 1024 : 256 * 1024;
    return check_stride(
        (uint32_t)(bytes_at_400_gbps * 400 / GREATER(verbs->probe.port.link_gbps, 1)));
}

/* Compares a slice at a time, since this thread may have a stream of its own to keep going. */
static void continue_check(struct verbs_probe *verbs)
{
    struct checking *checking = &verbs->checking;
    size_t total = checking->request.messages * check_stride(checking->request.size_bytes);
    size_t start = checking->compared_bytes;
    if (checking->answer == MESSAGE_INTACT && start < total) {
        checking->compared_bytes = LESSER(total, start + slice_bytes(verbs));
        checking->answer = compare_slice(verbs, start, checking->compared_bytes);
        if (checking->compared_bytes < total)
            return;
    }
    struct peer *peer = verbs->peers[checking->slot][checking->peer];
    bool is_awaited = peer && peer->epoch == checking->epoch && !peer->error;
    if (is_awaited && !qp_has_room(peer, 0, 1))
        return;
    if (is_awaited)
        verbs_post_send(verbs, peer, checking->answer, NULL, 0);
    checking->is_active = false;
}

/* An answer that cannot be posted is left unsent: the asker's deadline reports it. */
static enum polled take_message(struct verbs_probe *verbs, struct peer *peer,
                                const struct ibv_wc *completion)
{
    uint32_t immediate = be32toh(completion->imm_data);
    enum message message = immediate & ((1U << MESSAGE_KIND_BITS) - 1);
    if (message == MESSAGE_STREAM_WRITE)
        return POLLED_SOMETHING;
    if (message == MESSAGE_PING) {
        verbs_post_send(verbs, peer, MESSAGE_ECHO, verbs->incoming, completion->byte_len);
    } else if (message == MESSAGE_CHECK) {
        start_check(verbs, peer);
    } else if (message == MESSAGE_WANT_CREDITS) {
        int cause = 0;
        for (unsigned qp = 0; qp < peer->qp_count && !cause; qp++)
            cause = verbs_post_receives(verbs, peer, qp, immediate >> MESSAGE_KIND_BITS);
        verbs->granting = peer;
        verbs->granting_answer = cause ? MESSAGE_REFUSED : MESSAGE_GRANTED;
    } else if (message == MESSAGE_GRANTED || message == MESSAGE_REFUSED) {
        peer->credit_answer = message;
    } else if (message != MESSAGE_PING_WRITE) {
        peer->reply = message;
        peer->replied = true;
    }
    verbs_post_receives(verbs, peer, 0, 1);
    return message == MESSAGE_PING ? POLLED_MORE_TO_COME : POLLED_SOMETHING;
}

static enum polled handle_completion(struct verbs_probe *verbs, const struct ibv_wc *completion)
{
    union request_id id = {completion->wr_id};
    struct peer *peer = verbs->peers[id.is.slot][id.is.peer];
    if (!peer || peer->epoch != id.is.epoch)
        return POLLED_SOMETHING;
    if (completion->status != IBV_WC_SUCCESS)
        peer->error = peer->error ? peer->error : completion->status;
    else if (id.is.is_receive)
        return take_message(verbs, peer, completion);
    else
        peer->qps[id.is.queue].completed = id.is.sequence;
    if (verbs->pings)
        verbs_note_ping(verbs, peer);
    return POLLED_SOMETHING;
}

enum polled verbs_poll(struct verbs_probe *verbs)
{
    struct ibv_wc completions[16];
    int count = ibv_poll_cq(verbs->cq, COUNT_OF(completions), completions);
    enum polled polled = count == COUNT_OF(completions) ? POLLED_MORE_TO_COME : POLLED_NOTHING;
    for (int i = 0; i < count; i++) {
        enum polled handled = handle_completion(verbs, &completions[i]);
        polled = GREATER(polled, handled);
    }
    if (verbs->granting && qp_has_room(verbs->granting, 0, 1)) {
        verbs_post_send(verbs, verbs->granting, verbs->granting_answer, NULL, 0);
        verbs->granting = NULL;
    }
    if (verbs->checking.is_active)
        continue_check(verbs);
    return verbs->checking.is_active ? POLLED_MORE_TO_COME : polled;
}
