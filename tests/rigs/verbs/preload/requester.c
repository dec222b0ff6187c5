// The sending side of RC: the way there and back, losses and retries, and time on the wire.
#include "adapter.h"
#include "common/route.h"

#include <signal.h>
#include <string.h>

enum {
    LID_HEADER_BYTES = 26,
    GRH_BYTES = 40,
    ROCE_HEADER_BYTES = 82,
    ACK_BYTES = 4
};
// After a loss the sender goes back and repeats all that was in flight.
enum {
    PACKETS_REPEATED = 32
};
// Less than this is gone before it could meet another flow.
enum {
    SMALLEST_FLOW_BYTES = 8192
};
enum {
    RETRY_FOR_EVER = 7
};

// What one call of requester_transmit finds out and sends.
struct attempt {
    struct queue_pair *qp;
    struct endpoint *responder; // NULL if it would take no packet from this queue pair
    struct route out, back;
    uint32_t header_bytes;
    double corruption, ack_loss;
    uint64_t start_ns, packets, acks, payload_bytes;
    double wire_bytes;
};

static bool has_gid(const struct port *port, const uint8_t *gid, int type)
{
    for (uint32_t i = 0; i < GID_SLOTS; i++)
        if (port_gid(port, i) && !memcmp(port_gid(port, i), gid, 16) && port->gid_types[i] == type)
            return true;
    return false;
}

// Ethernet ports hide their LIDs, which stand in for the switches' MAC tables.
static void find_route(struct route *route, const struct endpoint *from, const struct endpoint *to)
{
    const struct port *own = port_at(from->port), *far = port_at(to->port);
    route_to_lid(route, from->port, own->is_ethernet ? far->lid : from->peer_lid, TRAFFIC_DATA);
    uint8_t type = own->gid_types[from->gid_index];
    bool gid_fits = !from->is_global ||
                    (has_gid(far, from->peer_gid, type) && far->gid_types[to->gid_index] == type);
    if (route->end != to->port || own->is_ethernet != far->is_ethernet || !gid_fits)
        route->end = 0;
}

static bool is_listening(const struct endpoint *responder, const struct endpoint *own)
{
    const struct port *port = port_at(own->port);
    uint32_t source_lid = port->lid | (own->path_bits & ((1U << port->lmc) - 1));
    uint32_t state = responder->state;
    int32_t pid = responder->pid;
    return (state == IBV_QPS_RTR || state == IBV_QPS_RTS) &&
           responder->number == own->peer_number && responder->peer_number == own->number &&
           pkeys_match(responder->pkey, own->pkey) &&
           (port->is_ethernet || responder->peer_lid == source_lid) && pid && !kill(pid, 0);
}

static void survey(struct attempt *attempt)
{
    const struct endpoint *own = attempt->qp->shared;
    struct endpoint *responder = &world->endpoints[own->peer_number % MAX_QPS];
    attempt->responder = is_listening(responder, own) ? responder : NULL;
    find_route(&attempt->out, own, responder);
    find_route(&attempt->back, attempt->responder ? responder : own, own);
    attempt->out.own_flows = own->flow.active;
    attempt->ack_loss = route_loss(&attempt->back, 0);
    attempt->header_bytes = port_at(own->port)->is_ethernet
                                ? ROCE_HEADER_BYTES
                                : LID_HEADER_BYTES + (own->is_global ? GRH_BYTES : 0);
    attempt->corruption = 0;
    for (uint32_t i = 0; i < attempt->out.hop_count; i++)
        attempt->corruption +=
            attempt->out.hops[i].weight * port_at(attempt->out.hops[i].port)->corruption;
}

// Lists the links that the flow needs, PCIe's too, and works out its rate when alone on them.
static uint32_t list_links(const struct attempt *attempt, struct hop *hops)
{
    struct queue_pair *qp = attempt->qp;
    uint32_t count = attempt->out.hop_count;
    memcpy(hops, attempt->out.hops, count * sizeof *hops);
    float payload_share = (float)qp->shared->mtu / (float)(qp->shared->mtu + attempt->header_bytes);
    hops[count++] = (struct hop){node_of(port_at(qp->shared->port))->pcie_out, payload_share};
    if (attempt->out.end)
        hops[count++] = (struct hop){node_of(port_at(attempt->out.end))->pcie_in, payload_share};
    qp->lone_bytes_per_ns = 1e9;
    for (uint32_t i = 0; i < count; i++) {
        double rate = port_capacity(port_at(hops[i].port)) / hops[i].weight;
        if (rate < qp->lone_bytes_per_ns)
            qp->lone_bytes_per_ns = rate;
    }
    return count;
}

// When the bytes so far will have left, at the earliest.
static uint64_t departure_ns(const struct attempt *attempt)
{
    const struct queue_pair *qp = attempt->qp;
    uint64_t start_ns = attempt->start_ns > qp->wire_free_ns ? attempt->start_ns : qp->wire_free_ns;
    return start_ns + (uint64_t)(attempt->wire_bytes / qp->lone_bytes_per_ns);
}

// A write that repeats one still on the wire changes nothing that anyone could see.
static bool repeats_previous(const struct attempt *attempt, const struct send *send)
{
    struct queue_pair *qp = attempt->qp;
    if (qp->transmitted == qp->retired || send->is_inline || send->opcode != IBV_WR_RDMA_WRITE)
        return false;
    const struct send *previous = send_at(qp, qp->transmitted - 1);
    return previous->due_ns > attempt->start_ns && previous->opcode == send->opcode &&
           !previous->is_inline && previous->address == send->address &&
           previous->length == send->length && previous->rkey == send->rkey &&
           previous->remote_address == send->remote_address;
}

static enum response exchange(struct attempt *attempt, struct send *send, uint64_t source)
{
    struct queue_pair *qp = attempt->qp;
    struct endpoint *responder = attempt->responder;
    uint32_t mtu = qp->shared->mtu, packets = send->length ? (send->length - 1) / mtu + 1 : 1;
    double loss = route_loss(&attempt->out, lesser(send->length, mtu));
    // A lost packet is noticed at once if another follows. Otherwise only the timer tells.
    bool is_last = qp->transmitted + 1 == qp->posted;
    if (!responder || loss >= 1 || (is_last && chance(loss))) {
        attempt->packets++;
        return RESPONSE_NONE;
    }
    uint64_t repeated = round_randomly(packets * loss) * lesser(packets * 2, PACKETS_REPEATED);
    attempt->packets += packets + repeated;
    attempt->wire_bytes +=
        ((double)send->length + packets * attempt->header_bytes) * (1 + (double)repeated / packets);
    if (!send->delivered) {
        if (responder->expected_psn != qp->next_psn)
            return RESPONSE_NONE;
        if (responder->mtu != mtu && send->length > lesser(responder->mtu, mtu))
            send->status = IBV_WC_REM_INV_REQ_ERR;
        bool needs_copy = !repeats_previous(attempt, send);
        enum response response =
            responder_accept(responder, send, source, departure_ns(attempt) + attempt->out.delay_ns,
                             needs_copy, needs_copy && chance(attempt->corruption));
        if (response != RESPONSE_DONE)
            return attempt->ack_loss >= 1 ? RESPONSE_NONE : response;
        send->delivered = true;
        responder->expected_psn = qp->next_psn = (qp->next_psn + packets) & PSN_MASK;
        attempt->payload_bytes += send->length;
    }
    attempt->acks++;
    bool is_ack_lost = attempt->ack_loss >= 1 || (is_last && chance(attempt->ack_loss));
    return is_ack_lost ? RESPONSE_NONE : RESPONSE_DONE;
}

static uint64_t ack_timeout_ns(const struct queue_pair *qp)
{
    uint32_t floor = context_of(qp->verbs.context)->node->min_ack_timeout;
    if (!qp->attr.timeout)
        return UINT64_MAX / 2;
    return UINT64_C(4096) << (qp->attr.timeout > floor ? qp->attr.timeout : floor);
}

// The codes run 10, 20, 30, 40, 60, 80, 120 us and so on, and 0 comes after 31.
static uint64_t rnr_delay_ns(uint32_t code)
{
    code = code ? code : 32;
    return code == 1 ? 10000 : (code % 2 ? UINT64_C(15000) : UINT64_C(10000)) << code / 2;
}

// Returns whether the send has its outcome. If not, it is tried again at retry_ns.
static bool try_send(struct attempt *attempt, struct send *send)
{
    struct queue_pair *qp = attempt->qp;
    uint64_t source = (uintptr_t)send->inline_data;
    if (!send->is_inline && send->length)
        source = region_resolve(qp->shared, send->lkey, send->address, send->length, 0);
    if (!source) {
        send->status = IBV_WC_LOC_PROT_ERR;
        return true;
    }
    enum response response = exchange(attempt, send, source);
    send->due_ns = departure_ns(attempt) + qp->round_trip_ns;
    if (response == RESPONSE_DONE) {
        send->flow_end = qp->shared->flow.queued + attempt->wire_bytes;
        qp->timeouts = qp->rnr_naks = 0;
        return true;
    }
    if (response == RESPONSE_NOT_READY) {
        qp->retry_ns = send->due_ns + rnr_delay_ns(attempt->responder->rnr_timer);
        if (qp->attr.rnr_retry == RETRY_FOR_EVER || qp->rnr_naks++ < qp->attr.rnr_retry)
            return false;
        send->status = IBV_WC_RNR_RETRY_EXC_ERR;
        return true;
    }
    qp->retry_ns = send->due_ns += ack_timeout_ns(qp);
    if (qp->timeouts++ < qp->attr.retry_cnt)
        return false;
    send->status = IBV_WC_RETRY_EXC_ERR;
    return true;
}

void requester_transmit(struct queue_pair *qp, uint64_t now_ns)
{
    if (qp->halted || qp->retry_ns > now_ns || qp->shared->state != IBV_QPS_RTS)
        return;
    struct attempt attempt;
    attempt.qp = qp;
    attempt.start_ns = now_ns;
    attempt.packets = attempt.acks = attempt.payload_bytes = 0;
    attempt.wire_bytes = 0;
    survey(&attempt);
    struct hop hops[MAX_HOPS];
    uint32_t hop_count = list_links(&attempt, hops);
    qp->round_trip_ns = attempt.out.delay_ns + attempt.back.delay_ns;

    uint64_t first = qp->transmitted;
    while (qp->transmitted < qp->posted && !qp->halted &&
           try_send(&attempt, send_at(qp, qp->transmitted)))
        qp->halted = send_at(qp, qp->transmitted++)->status;

    route_count(&attempt.out, attempt.packets, (uint64_t)attempt.wire_bytes);
    route_count(&attempt.back, attempt.acks, attempt.acks * (attempt.header_bytes + ACK_BYTES));
    if (attempt.wire_bytes >= SMALLEST_FLOW_BYTES)
        flow_add(qp->shared, hops, hop_count, attempt.wire_bytes, now_ns);
    else
        for (uint64_t place = first; place < qp->transmitted; place++)
            send_at(qp, place)->flow_end = 0;
    qp->wire_free_ns = departure_ns(&attempt);
    host_process()->bytes_sent += attempt.payload_bytes;
    world->bytes_sent += attempt.payload_bytes;
}
