// Carries MADs over the same tables and faults as data, and finds who answers them.
#include "common/route.h"
#include "daemon.h"

#include <infiniband/mad.h>
#include <stdlib.h>

enum {
    COUNTED_BYTES = 288,
    RECEIVE_SLOTS = 512,
    PERMISSIVE_LID = 0xffff
};
enum {
    INITIAL_PATH = 128,
    RETURN_PATH = 192,
    MAX_DIRECTED_HOPS = 63,
    RETURNING = 0x8000
};
// A shorter flight is over before the daemon could wake for it.
enum {
    SHORTEST_WAIT_NS = 20000
};

static struct packets in_flight = TAILQ_HEAD_INITIALIZER(in_flight);

static bool is_directed(const struct packet *packet)
{
    return packet->mad[1] == IB_SMI_DIRECT_CLASS;
}

// Returns the port reached by leaving the node of `at` through its port `number`, or 0.
static uint32_t step(struct route *route, uint32_t at, uint32_t number, bool first)
{
    const struct port *port = port_at(at);
    const struct node *node = node_of(port);
    bool allowed = node->table ? number <= node->port_count : first && number == port->number;
    return at && number && allowed ? route_add_link(route, node->first_port + number, TRAFFIC_SMP)
                                   : 0;
}

static void route_directed(struct route *route, struct packet *packet)
{
    struct mad_header *mad = header_of(packet);
    bool returning = be16toh(mad->status) & RETURNING;
    uint32_t lid = be16toh(packet->address.lid);
    // The path may start at a switch that is reached by LID. Its answer comes back the same way.
    uint32_t home = mad_get_field(packet->mad, 0, IB_DRSMP_DRSLID_F);
    *route = (struct route){.end = mad->hop_count <= MAX_DIRECTED_HOPS ? packet->port : 0};
    if (!returning && home != PERMISSIVE_LID && route->end)
        route_to_lid(route, packet->port, lid, TRAFFIC_SMP);
    for (uint32_t i = 1; route->end && i <= mad->hop_count; i++) {
        uint32_t place = returning ? RETURN_PATH + mad->hop_count + 1 - i : INITIAL_PATH + i;
        route->end = step(route, route->end, packet->mad[place], i == 1);
        if (!returning)
            packet->mad[RETURN_PATH + i] = port_at(route->end)->number;
    }
    mad->hop_pointer = returning ? 0 : mad->hop_count + 1;
    if (returning && home != PERMISSIVE_LID && route->end)
        route_to_lid(route, route->end, home, TRAFFIC_SMP);
}

static bool is_well_addressed(const struct packet *packet)
{
    uint32_t qp = be32toh(packet->address.qpn);
    if (port_at(packet->port)->is_ethernet && !packet->from_manager &&
        !mad_is_response((const void *)packet->mad))
        return false;
    // With its top bit set, a Q_Key stands for the queue pair's own.
    return is_smp(packet) ? qp == 0 : qp == 1 && be32toh(packet->address.qkey) >> 31;
}

void wire_send(struct packet *packet)
{
    struct route route;
    packet->lid = be16toh(packet->address.lid);
    if (is_directed(packet))
        route_directed(&route, packet);
    else
        route_to_lid(&route, packet->port, packet->lid, is_smp(packet) ? TRAFFIC_SMP : TRAFFIC_MAD);
    hops_count(route.hops, route.hop_count, 1, COUNTED_BYTES);
    route_count_errors(&route, 1);
    // The subnet manager is spared, so that a lossy link does not make its tables a matter of luck.
    if (!route.end || !is_well_addressed(packet) ||
        (!packet->from_manager && chance(route_loss(&route, MAD_BYTES)))) {
        free(packet);
        return;
    }
    const struct port *source = port_at(addressed_port(packet->port));
    uint32_t source_lid = source->lid | (packet->address.path_bits & ((1 << source->lmc) - 1));
    packet->address = (struct ib_user_mad_hdr){
        .qpn = packet->address.qpn,
        .lid = htobe16(is_directed(packet) ? PERMISSIVE_LID : source_lid),
        .sl = packet->address.sl,
        .path_bits = packet->lid & ((1 << port_at(route.end)->lmc) - 1),
    };
    packet->port = route.end;
    packet->holds_slot = false;
    packet->due_ns = route.delay_ns < SHORTEST_WAIT_NS ? 0 : clock_ns() + route.delay_ns;
    TAILQ_INSERT_TAIL(&in_flight, packet, link);
}

static bool find_partition(struct packet *packet, const struct port *port)
{
    for (int i = 0; i < PKEY_SLOTS; i++) {
        if (pkeys_match(port->pkeys[i], packet->pkey)) {
            packet->address.pkey_index = i;
            packet->pkey = port->pkeys[i];
            return true;
        }
    }
    return false;
}

// The kernel frees one receive slot every mad_service_ns. A MAD that finds none free is lost.
static bool take_receive_slot(struct packet *packet, struct port *port, uint64_t now_ns)
{
    if (port->mads_served_ns < now_ns)
        port->mads_served_ns = now_ns;
    if (port->mads_served_ns - now_ns > (RECEIVE_SLOTS - 1) * (uint64_t)port->mad_service_ns)
        return false;
    packet->holds_slot = true;
    packet->due_ns = port->mads_served_ns;
    port->mads_served_ns += port->mad_service_ns;
    return true;
}

static bool is_admitted(struct packet *packet, uint64_t now_ns)
{
    struct port *port = port_at(addressed_port(packet->port));
    if (!is_smp(packet))
        return find_partition(packet, port) && take_receive_slot(packet, port, now_ns);
    if (port->node > world->node_count)
        return false;
    uint64_t key = node_of(port)->m_key;
    return !key || packet->from_manager || mad_is_response(header_of(packet)) ||
           key == mad_get_field64(packet->mad, 0, IB_MAD_MKEY_F);
}

static void reply(struct packet *packet, int status)
{
    struct mad_header *mad = header_of(packet);
    if (status == NO_ANSWER) {
        free(packet);
        return;
    }
    mad->method = METHOD_GET | METHOD_RESPONSE;
    mad->status = htobe16(status | (is_directed(packet) ? RETURNING : 0));
    packet->address.qkey = htobe32(IB_DEFAULT_QP1_QKEY);
    wire_send(packet);
}

static void arrive(struct packet *packet, uint64_t now_ns)
{
    const struct mad_header *mad = header_of(packet);
    bool wants_answer = mad->method == METHOD_GET || mad->method == METHOD_SET;
    if (!packet->holds_slot && !is_admitted(packet, now_ns))
        free(packet);
    else if (packet->due_ns > now_ns + SHORTEST_WAIT_NS)
        TAILQ_INSERT_TAIL(&in_flight, packet, link);
    else if (wants_answer && is_smp(packet) && be16toh(mad->attribute) != IB_ATTR_SMINFO)
        reply(packet, sma_answer(packet));
    else if (wants_answer && mad->class == IB_PERFORMANCE_CLASS)
        reply(packet, pma_answer(packet));
    else if (wants_answer && mad->class == VENDOR_CLASS)
        reply(packet, vendor_answer(packet));
    else if (!kernel_deliver(packet))
        wants_answer ? reply(packet, STATUS_UNSUPPORTED) : free(packet);
}

uint64_t wire_advance(uint64_t now_ns)
{
    struct packets later = TAILQ_HEAD_INITIALIZER(later);
    uint64_t next_ns = UINT64_MAX;
    struct packet *packet;
    while ((packet = TAILQ_FIRST(&in_flight))) {
        TAILQ_REMOVE(&in_flight, packet,
                     link); // NOLINT(clang-analyzer-unix.Malloc): unlinked first
        if (packet->due_ns <= now_ns) {
            arrive(packet, now_ns);
        } else {
            next_ns = packet->due_ns < next_ns ? packet->due_ns : next_ns;
            TAILQ_INSERT_TAIL(&later, packet, link);
        }
    }
    TAILQ_CONCAT(&in_flight, &later, link);
    return next_ns;
}
