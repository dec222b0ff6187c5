// The sending side of RC: the way there and back, losses and retries, and time on the wire.
#include "adapter.h"

#include <signal.h>
#include <string.h>

// Around each payload are LRH, BTH and ICRC, which the data counters count, and then the VCRC and
// two delimiters, which they do not. RoCE v2 has Ethernet, IPv4, UDP, BTH, ICRC and FCS, and then
// the preamble and the gap between frames.
enum {
    IB_HEADER_BYTES = 8 + 12 + 4,
    IB_FRAMING_BYTES = 2 + 2,
    ROCE_HEADER_BYTES = 14 + 20 + 8 + 12 + 4 + 4,
    ROCE_FRAMING_BYTES = 8 + 12,
    GRH_BYTES = 40,
    RETH_BYTES = 16,
    IMMEDIATE_BYTES = 4,
    AETH_BYTES = 4
};
// After a loss the sender goes back and repeats all that was in flight.
enum {
    PACKETS_REPEATED = 32
};
// A congested switch marks one packet in so many, and the receiver reports one mark in so many.
enum {
    PACKETS_PER_MARK = 10,
    MARKS_PER_CNP = 4
};
enum {
    RETRY_FOR_EVER = 7
};

// A run of sends that take the same way: what is found out about it, and what is sent.
struct attempt {
    struct queue_pair *qp;
    struct endpoint *responder; // NULL if it would take no packet from this queue pair
    struct route out, back;
    struct flow_path path;
    uint32_t header_bytes, framing_bytes;
    double corruption, ack_loss;
    uint64_t lost_packets, acks, payload_bytes;
    struct burst burst;
};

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

static void survey(struct attempt *attempt, const struct send *first)
{
    struct queue_pair *qp = attempt->qp;
    const struct endpoint *own = qp->shared;
    struct endpoint *responder = &world->endpoints[own->peer_number % MAX_QPS];
    attempt->responder = is_listening(responder, own) ? responder : NULL;
    attempt->path.is_sprayed = path_is_sprayed(qp, first);
    if (!attempt->path.is_sprayed) {
        path_find(&attempt->out, own, responder, false);
    } else {
        if (path_needs_steering(qp, attempt->burst.start_ns)) {
            path_find(&qp->sprayed, own, responder, true);
            qp->steered_ns = attempt->burst.start_ns;
        }
        attempt->out = qp->sprayed;
    }
    path_find(&attempt->back, attempt->responder ? responder : own, own, false);
    attempt->out.own_flows = own->flow.active;
    attempt->ack_loss = route_loss(&attempt->back, 0);
    bool is_roce = port_at(own->port)->is_ethernet;
    attempt->header_bytes =
        is_roce ? ROCE_HEADER_BYTES : IB_HEADER_BYTES + (own->is_global ? GRH_BYTES : 0);
    attempt->framing_bytes = is_roce ? ROCE_FRAMING_BYTES : IB_FRAMING_BYTES;
    attempt->corruption = 0;
    for (uint32_t i = 0; i < attempt->out.hop_count; i++)
        attempt->corruption +=
            attempt->out.hops[i].weight * FAULT(port_at(attempt->out.hops[i].port), corruption);
    uint32_t packet_bytes = own->mtu + attempt->header_bytes + attempt->framing_bytes;
    path_list_links(&attempt->path, qp, first, &attempt->out,
                    (float)own->mtu / (float)packet_bytes);
    qp->lone_bytes_per_ns = attempt->path.lone_bytes_per_ns;
    qp->round_trip_ns = attempt->out.delay_ns + attempt->back.delay_ns;
}

// When the bytes so far will have left, at the earliest.
static uint64_t departure_ns(const struct attempt *attempt)
{
    const struct queue_pair *qp = attempt->qp;
    const struct burst *burst = &attempt->burst;
    uint64_t start_ns = burst->start_ns > qp->wire_free_ns ? burst->start_ns : qp->wire_free_ns;
    return start_ns + (uint64_t)(burst->wire_bytes / qp->lone_bytes_per_ns);
}

// A write that repeats one still on the wire changes nothing that anyone could see.
static bool repeats_earlier(const struct attempt *attempt, const struct send *send)
{
    struct queue_pair *qp = attempt->qp;
    if (send->is_inline || send->opcode >= IBV_WR_SEND || send->is_corrupted)
        return false;
    for (uint64_t place = qp->transmitted; place > qp->retired; place--) {
        const struct send *earlier = send_at(qp, place - 1);
        if (earlier->opcode < IBV_WR_SEND &&
            earlier->remote_address < send->remote_address + send->length &&
            send->remote_address < earlier->remote_address + earlier->length)
            return earlier->due_ns > attempt->burst.start_ns && !earlier->is_inline &&
                   !earlier->is_corrupted && earlier->address == send->address &&
                   earlier->length == send->length && earlier->rkey == send->rkey &&
                   earlier->remote_address == send->remote_address;
    }
    return false;
}

static void count_at(const struct endpoint *endpoint, enum hw_counter counter, uint64_t count)
{
    if (count)
        port_at(endpoint->port)->hw_counters[counter] += count;
}

// Puts a message on the wire, with what its lost packets make the sender repeat.
static void add_to_burst(struct attempt *attempt, const struct send *send, uint32_t packets,
                         double loss)
{
    uint64_t lost = round_randomly(packets * loss);
    count_at(attempt->responder, HW_OUT_OF_SEQUENCE, lost);
    count_at(attempt->qp->shared, HW_SEQUENCE_NAK, lost);
    double copies = 1 + (double)(lost * lesser(packets * 2, PACKETS_REPEATED)) / packets;
    bool has_immediate = send->opcode != IBV_WR_RDMA_WRITE && send->opcode != IBV_WR_SEND;
    double bytes = (double)((send->length + 3) & ~3U) + packets * attempt->header_bytes +
                   (send->opcode < IBV_WR_SEND ? RETH_BYTES : 0) +
                   (has_immediate ? IMMEDIATE_BYTES : 0);
    attempt->burst.packets += copies * packets;
    attempt->burst.counted_bytes += copies * bytes;
    attempt->burst.wire_bytes += copies * (bytes + packets * attempt->framing_bytes);
}

static enum response exchange(struct attempt *attempt, struct send *send, uint64_t source)
{
    struct queue_pair *qp = attempt->qp;
    struct endpoint *responder = attempt->responder;
    uint32_t mtu = qp->shared->mtu, packets = send->length ? (send->length - 1) / mtu + 1 : 1;
    double loss = route_loss(&attempt->out, lesser(send->length, mtu));
    // A lost packet is noticed at once if another follows. Otherwise only the timer tells. A long
    // message that is sprayed over a dead link never arrives whole.
    bool is_last = qp->transmitted + 1 == qp->posted;
    if (!responder || loss >= 1 || (packets > 1 && attempt->out.lost > 0) ||
        (is_last && chance(loss))) {
        attempt->lost_packets++;
        return RESPONSE_NONE;
    }
    add_to_burst(attempt, send, packets, loss);
    count_at(responder, HW_DUPLICATE_REQUEST, send->delivered);
    if (!send->delivered) {
        if (responder->expected_psn != qp->next_psn)
            return RESPONSE_NONE;
        if (responder->mtu != mtu && send->length > lesser(responder->mtu, mtu))
            send->status = IBV_WC_REM_INV_REQ_ERR;
        send->is_corrupted = chance(attempt->corruption);
        enum response response =
            responder_accept(responder, send, source, departure_ns(attempt) + attempt->out.delay_ns,
                             !repeats_earlier(attempt, send));
        count_at(responder, HW_OUT_OF_BUFFER, response == RESPONSE_NOT_READY);
        if (response != RESPONSE_DONE)
            return attempt->ack_loss >= 1 ? RESPONSE_NONE : response;
        send->delivered = true;
        responder->expected_psn = qp->next_psn = (qp->next_psn + packets) & PSN_MASK;
        attempt->payload_bytes += send->length;
        count_at(responder, HW_WRITES_RECEIVED, send->opcode < IBV_WR_SEND);
    }
    attempt->acks++;
    // A later acknowledgement covers a lost one, so only the last is missed.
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
        send->flow_end = qp->shared->flow.queued + attempt->burst.wire_bytes;
        qp->timeouts = qp->rnr_naks = 0;
        return true;
    }
    if (response == RESPONSE_NOT_READY) {
        count_at(qp->shared, HW_RNR_NAK, 1);
        qp->retry_ns = send->due_ns + rnr_delay_ns(attempt->responder->rnr_timer);
        if (qp->attr.rnr_retry == RETRY_FOR_EVER || qp->rnr_naks++ < qp->attr.rnr_retry)
            return false;
        send->status = IBV_WC_RNR_RETRY_EXC_ERR;
        return true;
    }
    count_at(qp->shared, HW_ACK_TIMEOUT, 1);
    count_at(qp->shared, HW_ADAPTIVE_RESEND, port_at(qp->shared->port)->is_ethernet);
    qp->retry_ns = send->due_ns += ack_timeout_ns(qp);
    if (qp->timeouts++ < qp->attr.retry_cnt)
        return false;
    send->status = IBV_WC_RETRY_EXC_ERR;
    return true;
}

static void count_congestion(const struct attempt *attempt)
{
    const struct endpoint *own = attempt->qp->shared;
    if (!attempt->responder || !port_at(own->port)->is_ethernet ||
        !route_is_overloaded(&attempt->out))
        return;
    uint64_t marks = round_randomly(attempt->burst.packets / PACKETS_PER_MARK);
    uint64_t notices = round_randomly((double)marks / MARKS_PER_CNP);
    count_at(attempt->responder, HW_ECN_MARKED, marks);
    count_at(attempt->responder, HW_CNP_SENT, notices);
    count_at(own, HW_CNP_HANDLED, notices);
}

static void book_links(struct attempt *attempt, uint64_t first)
{
    struct queue_pair *qp = attempt->qp;
    const struct burst *burst = &attempt->burst;
    const struct route *out = &attempt->out, *back = &attempt->back;
    double acks = (double)attempt->acks;
    route_count_errors(out, attempt->lost_packets + (uint64_t)burst->packets);
    route_count_errors(back, attempt->acks);
    hops_count(back->hops, back->hop_count, acks, acks * (attempt->header_bytes + AETH_BYTES));
    count_congestion(attempt);
    bool is_flow = burst->wire_bytes >= SMALLEST_FLOW_BYTES;
    if (!flow_add(qp->shared, is_flow ? &attempt->path : NULL, burst)) {
        hops_count(out->hops, out->hop_count, burst->packets + (double)attempt->lost_packets,
                   burst->counted_bytes);
        for (uint64_t place = first; place < qp->transmitted; place++)
            send_at(qp, place)->flow_end = 0;
    }
    qp->wire_free_ns = departure_ns(attempt);
    host_process()->bytes_sent += attempt->payload_bytes;
    world->bytes_sent += attempt->payload_bytes;
}

static void begin(struct attempt *attempt, struct queue_pair *qp, const struct send *first,
                  uint64_t now_ns)
{
    attempt->qp = qp;
    attempt->burst = (struct burst){.start_ns = now_ns};
    attempt->lost_packets = attempt->acks = attempt->payload_bytes = 0;
    survey(attempt, first);
}

// Spreads anew the bytes of a sprayed flow that are still waiting.
static void steer(struct queue_pair *qp, uint64_t now_ns)
{
    const struct flow *flow = &qp->shared->flow;
    if (!flow->active || !flow->is_sprayed || !path_needs_steering(qp, now_ns))
        return;
    const struct send *oldest = send_at(qp, qp->retired);
    if (qp->retired == qp->transmitted || !path_is_sprayed(qp, oldest))
        return;
    struct attempt attempt;
    begin(&attempt, qp, oldest, now_ns);
    if (attempt.out.end && attempt.out.lost == 0)
        flow_add(qp->shared, &attempt.path, &attempt.burst);
}

void requester_transmit(struct queue_pair *qp, uint64_t now_ns)
{
    while (qp->transmitted < qp->posted && !qp->halted && qp->retry_ns <= now_ns &&
           qp->shared->state == IBV_QPS_RTS) {
        uint64_t first = qp->transmitted;
        struct attempt attempt;
        begin(&attempt, qp, send_at(qp, first), now_ns);
        while (qp->transmitted < qp->posted && !qp->halted &&
               path_is_sprayed(qp, send_at(qp, qp->transmitted)) == attempt.path.is_sprayed &&
               try_send(&attempt, send_at(qp, qp->transmitted)))
            qp->halted = send_at(qp, qp->transmitted++)->status;
        book_links(&attempt, first);
    }
    steer(qp, now_ns);
}
