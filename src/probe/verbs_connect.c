/* Makes QPs and takes them through their states. */
#include "verbs.h"

#include <errno.h>
#include <stdio.h>

enum {
    /* 0.27 s. ConnectX firmware reportedly allows no less, and slow links need about as much. */
    ACK_TIMEOUT = 16,
    /* Not 7, which means for ever to rnr_retry, and on Soft-RoCE to retry_cnt as well. */
    RETRIES = 6,
    RNR_TIMER = 18, /* 5 ms, so that the retries outlast a peer that is slow to post again */
    /* RoCE waits a second for each neighbour that it cannot resolve. */
    MOST_CONNECT_TIMEOUTS = 8
};

static void fail(struct probe_connection *connection, const char *call, int cause)
{
    bool unreachable = cause == ETIMEDOUT || cause == EHOSTUNREACH || cause == ENETUNREACH;
    connection->failure = unreachable ? FAILURE_UNREACHABLE : FAILURE_SETUP;
    snprintf(connection->detail, sizeof connection->detail, "%s: %s", call, strerror(cause));
}

void verbs_drop_slot(struct probe *probe, unsigned slot)
{
    struct verbs_probe *verbs = (struct verbs_probe *)probe;
    for (uint32_t index = 0; index < probe->setup.port_count; index++) {
        struct peer *peer = verbs->peers[slot][index];
        if (verbs->granting == peer)
            verbs->granting = NULL;
        for (unsigned i = 0; peer && i < peer->qp_count; i++)
            if (peer->qps[i].qp)
                ibv_destroy_qp(peer->qps[i].qp);
        verbs->peers[slot][index] = NULL;
        free(peer);
    }
}

static struct peer *add_peer(struct verbs_probe *verbs, const struct probe_connection *connection)
{
    struct peer *peer = memory_new(1, sizeof *peer + connection->count * sizeof *peer->qps);
    peer->index = connection->peer;
    peer->slot = connection->slot;
    peer->epoch = (uint8_t)connection->batch;
    peer->qp_count = connection->count;
    /* An error flushes every request into the CQ, and an overrun there is fatal. */
    uint32_t share = (uint32_t)verbs->cq->cqe / 2 / connection->count;
    peer->depth = GREATER(LESSER(verbs->most_depth, share), 4);
    /* Receives for writes with immediate data have the other half, less some for messages. */
    if (connection->takes_immediates)
        peer->most_credits = GREATER(LESSER(verbs->most_credits, share - share / 32), 1);
    return verbs->peers[connection->slot][connection->peer] = peer;
}

/* No query tells how much a device can inline, so ask for less until it agrees. */
static struct ibv_qp *create_qp(struct verbs_probe *verbs, struct peer *peer)
{
    for (uint32_t inline_bytes = verbs->inline_bytes;; inline_bytes /= 2) {
        struct ibv_qp_init_attr wanted = {
            .send_cq = verbs->cq,
            .recv_cq = verbs->cq,
            .cap = {peer->depth, RECEIVE_DEPTH + peer->most_credits, 1, 1, inline_bytes},
            .qp_type = IBV_QPT_RC,
        };
        struct ibv_qp *qp = ibv_create_qp(verbs->pd, &wanted);
        if (qp) {
            verbs->inline_bytes = inline_bytes;
            peer->inline_bytes = wanted.cap.max_inline_data;
        }
        if (qp || !inline_bytes)
            return qp;
    }
}

void verbs_offer(struct probe *probe, struct probe_connection *connection)
{
    struct verbs_probe *verbs = (struct verbs_probe *)probe;
    struct peer *peer = verbs->peers[connection->slot][connection->peer];
    if (!peer)
        peer = add_peer(verbs, connection);
    struct qp_state *queue = &peer->qps[connection->index];
    if (!queue->qp)
        queue->qp = create_qp(verbs, peer);
    if (!queue->qp) {
        fail(connection, "ibv_create_qp", errno);
        return;
    }
    connection->connected = peer->connected;
    /* Unchecked writes share the receive buffer, but for its first page, where check requests land.
     */
    for (unsigned memory = 0; memory < MEMORY_KINDS; memory++)
        if (verbs->buffers[memory].mr)
            connection->address.targets[memory] = (struct probe_target){
                verbs_address(verbs, memory, verbs->incoming) + PAGE_BYTES,
                verbs_address(verbs, memory, verbs->check_area), verbs->buffers[memory].mr->rkey};
    connection->address.check_bytes = (uint32_t)verbs->check_bytes;
    connection->address.qp_number = queue->qp->qp_num;
    connection->address.most_credits = peer->most_credits;
}

static struct ibv_ah_attr address_vector(const struct probe *probe, const struct probe_path *path)
{
    struct ibv_ah_attr vector = {.dlid = path->lid,
                                 .sl = path->service_level,
                                 .src_path_bits = path->source_path_bits,
                                 .is_global = path->global,
                                 .port_num = probe->port.number};
    if (path->global) {
        vector.grh.sgid_index = (uint8_t)probe->port.gid_index;
        vector.grh.hop_limit = UINT8_MAX;
        vector.grh.flow_label = path->flow_label;
        vector.grh.traffic_class = (uint8_t)probe->setup.settings.traffic_class;
        memcpy(vector.grh.dgid.raw, path->gid, sizeof path->gid);
    }
    return vector;
}

/* Both ends work it out alike. A packet for a port of another subnet strays to the port of that
 * LID on this one, which may have a QP of that number for the same sender. It would
 * break that connection if it came in sequence, so the number depends on both ends. */
static uint32_t first_psn(const struct probe *probe, uint64_t sender_guid, uint64_t receiver_guid,
                          uint32_t batch)
{
    uint64_t seed = probe->setup.job_id ^ sender_guid ^ (uint64_t)batch << 40;
    seed = random_next(&seed) ^ receiver_guid;
    return random_next(&seed) & 0xffffff;
}

/* Returns 0 or an errno. */
static int bring_up(struct verbs_probe *verbs, struct peer *peer, unsigned index,
                    struct probe_connection *connection)
{
    const struct probe *probe = &verbs->probe;
    struct qp_state *queue = &peer->qps[index];
    /* No reads or atomics are used, but some providers refuse a depth of 0 for them. */
    struct ibv_qp_attr attributes = {
        .qp_state = IBV_QPS_INIT,
        .pkey_index = peer->path.pkey_index,
        .port_num = probe->port.number,
        .qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
        .ah_attr = address_vector(probe, &peer->path),
        .path_mtu = (enum ibv_mtu)(__builtin_ctz(peer->path.mtu_bytes / 256U) + IBV_MTU_256),
        .dest_qp_num = queue->remote_number,
        .rq_psn = first_psn(probe, peer->path.guid, probe->port.guid, connection->batch),
        .sq_psn = first_psn(probe, probe->port.guid, peer->path.guid, connection->batch),
        .max_dest_rd_atomic = 1,
        .max_rd_atomic = 1,
        .min_rnr_timer = RNR_TIMER,
        .timeout = ACK_TIMEOUT,
        .retry_cnt = RETRIES,
        .rnr_retry = RETRIES,
    };
    int cause = ibv_modify_qp(queue->qp, &attributes,
                              IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
    for (int i = 0; !cause && !index && i < RECEIVE_DEPTH; i++)
        cause = verbs_post_receives(verbs, peer, 0, 1);
    if (cause) {
        fail(connection, "INIT", cause);
        return cause;
    }
    attributes.qp_state = IBV_QPS_RTR;
    cause = ibv_modify_qp(queue->qp, &attributes,
                          IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
                              IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
    if (cause) {
        fail(connection, "RTR", cause);
        return cause;
    }
    attributes.qp_state = IBV_QPS_RTS;
    cause = ibv_modify_qp(queue->qp, &attributes,
                          IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                              IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC);
    if (cause)
        fail(connection, "RTS", cause);
    return cause;
}

static void bring_up_unless_port_is_dead(struct verbs_probe *verbs, struct peer *peer,
                                         unsigned index, struct probe_connection *connection,
                                         struct timeouts *timeouts)
{
    if (timeouts->batch != connection->batch)
        *timeouts = (struct timeouts){connection->batch, 0};
    if (timeouts->count == MOST_CONNECT_TIMEOUTS) {
        connection->failure = FAILURE_DEAD_PORT;
        return;
    }
    /* A missing route is refused at once, so it is no reason to give up on other peers. */
    int cause = bring_up(verbs, peer, index, connection);
    timeouts->count = cause ? timeouts->count + (cause == ETIMEDOUT) : 0;
}

void verbs_connect(struct probe *probe, struct probe_connection *connection)
{
    struct verbs_probe *verbs = (struct verbs_probe *)probe;
    struct peer *peer = verbs->peers[connection->slot][connection->peer];
    peer->connected = true;
    peer->path = connection->path;
    peer->remote = connection->address;
    peer->qps[connection->index].remote_number = connection->address.qp_number;
    bring_up_unless_port_is_dead(verbs, peer, connection->index, connection, &verbs->connecting);
}

static int move_to(struct qp_state *queue, enum ibv_qp_state state)
{
    return ibv_modify_qp(queue->qp, &(struct ibv_qp_attr){.qp_state = state}, IBV_QP_STATE);
}

void verbs_reconnect(struct probe *probe, struct probe_connection *connection)
{
    struct verbs_probe *verbs = (struct verbs_probe *)probe;
    struct peer *peer = verbs->peers[connection->slot][connection->peer];
    peer->epoch++;
    verbs->granting = NULL;
    peer->error = IBV_WC_SUCCESS;
    for (unsigned index = 0; index < peer->qp_count && !connection->failure; index++) {
        struct qp_state *queue = &peer->qps[index];
        queue->posted = queue->signalled = queue->completed = 0;
        int cause = move_to(queue, IBV_QPS_RESET);
        if (cause)
            fail(connection, "RESET", cause);
        else
            bring_up_unless_port_is_dead(verbs, peer, index, connection, &verbs->reconnecting);
    }
}

void verbs_stop_qps(struct peer *peer)
{
    for (unsigned index = 0; index < peer->qp_count; index++)
        move_to(&peer->qps[index], IBV_QPS_ERR);
    if (!peer->error)
        peer->error = IBV_WC_WR_FLUSH_ERR;
}
