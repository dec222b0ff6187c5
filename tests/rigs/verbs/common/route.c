#include "route.h"

#include <stddef.h>

// Half a round trip is then 1.1 us on one switch and 1.4 us across three, as on EDR hardware.
enum {
    ADAPTERS_NS = 800,
    LINK_NS = 150
};
enum {
    MAX_SWITCHES_CROSSED = 32
};

static bool owns_lid(const struct port *port, uint32_t lid)
{
    return port->lid && lid >> port->lmc == port->lid >> port->lmc;
}

static bool passes(const struct port *port, enum traffic traffic)
{
    if (!port->peer || port->phys_state != PHYS_LINK_UP)
        return false;
    return traffic == TRAFFIC_SMP ||
           (port->state == PORT_ACTIVE && port_at(port->peer)->state == PORT_ACTIVE);
}

static uint32_t cross(struct route *route, uint32_t index, float weight, enum traffic traffic)
{
    struct port *port = port_at(index);
    if (!passes(port, traffic)) {
        route->drop_counter = &port->xmit_discards;
        return 0;
    }
    if (port->dead == DEAD_TO_ALL || (port->dead && traffic != TRAFFIC_SMP))
        return 0;
    uint32_t i = 0;
    while (i < route->hop_count && route->hops[i].port != index)
        i++;
    if (i == route->hop_count) {
        // Two places stay free for the PCIe links.
        if (i == MAX_HOPS - 2)
            return 0;
        route->hops[route->hop_count++] = (struct hop){.port = index};
    }
    route->hops[i].weight += weight;
    route->delay_ns += (uint64_t)(weight * (float)(LINK_NS + port->delay_ns));
    return port->peer;
}

uint32_t route_add_link(struct route *route, uint32_t port, enum traffic traffic)
{
    return cross(route, port, 1, traffic);
}

static uint32_t table_port(const struct node *node, uint32_t lid)
{
    uint32_t number = world->tables[node->table][lid];
    return number && number <= node->port_count ? node->first_port + number : 0;
}

// Links that the tables cross from leaving by this port until the LID is reached; 0 if never.
static uint32_t distance(uint32_t index, uint32_t lid)
{
    for (uint32_t links = 1; index && links <= MAX_SWITCHES_CROSSED; links++) {
        if (!passes(port_at(index), TRAFFIC_DATA))
            break;
        const struct port *next = port_at(port_at(index)->peer);
        if (!node_of(next)->table)
            return owns_lid(next, lid) ? links : 0;
        index = table_port(node_of(next), lid);
    }
    return 0;
}

struct journey {
    struct route *route;
    uint32_t lid;
    enum traffic traffic;
};

static uint32_t forward(const struct journey *journey, uint32_t arrival, float weight, int depth);

// Adaptive routing: every port that is as near to the LID as the table's takes an equal share.
static uint32_t spray(const struct journey *journey, uint32_t nominal, float weight, int depth)
{
    const struct node *node = node_of(port_at(nominal));
    uint32_t links = distance(nominal, journey->lid);
    uint32_t exits[NO_ROUTE] = {nominal}, count = 1, end = 0;
    for (uint32_t i = node->first_port + 1; links && i <= node->first_port + node->port_count; i++)
        if (i != nominal && distance(i, journey->lid) == links)
            exits[count++] = i;
    weight /= (float)count;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t next = cross(journey->route, exits[i], weight, journey->traffic);
        end = forward(journey, next, weight, depth + 1);
        if (!end)
            break;
    }
    return end;
}

static uint32_t forward(const struct journey *journey, uint32_t arrival, float weight, int depth)
{
    if (!arrival || depth > MAX_SWITCHES_CROSSED)
        return 0;
    struct port *port = port_at(arrival);
    const struct node *node = node_of(port);
    if (!node->table)
        return owns_lid(port, journey->lid) ? arrival : 0;
    if (owns_lid(port_at(node->first_port), journey->lid))
        return arrival;
    uint32_t out = table_port(node, journey->lid);
    if (!out) {
        journey->route->drop_counter = &port->relay_errors;
        return 0;
    }
    if (world->spray && journey->traffic == TRAFFIC_DATA)
        return spray(journey, out, weight, depth);
    uint32_t next = cross(journey->route, out, weight, journey->traffic);
    return forward(journey, next, weight, depth + 1);
}

void route_to_lid(struct route *route, uint32_t from, uint32_t lid, enum traffic traffic)
{
    route->end = route->hop_count = route->own_flows = 0;
    route->drop_counter = NULL;
    route->delay_ns = ADAPTERS_NS;
    if (!lid || lid >= UNICAST_LIDS)
        return;
    const struct port *port = port_at(from);
    bool from_adapter = !node_of(port)->table;
    if (from_adapter && traffic != TRAFFIC_SMP && port->state != PORT_ACTIVE)
        return;
    if (from_adapter && !owns_lid(port, lid))
        from = cross(route, from, 1, traffic);
    route->end = forward(&(struct journey){route, lid, traffic}, from, 1, 0);
}

static double link_loss(const struct route *route, const struct port *port)
{
    bool overloaded =
        port->overload_flows && port->flows >= port->overload_flows + route->own_flows;
    return overloaded ? port->overload_loss : port->loss;
}

double route_loss(const struct route *route, uint32_t payload_bytes)
{
    double arrives = route->end ? 1 : 0;
    for (uint32_t i = 0; i < route->hop_count; i++) {
        const struct port *port = port_at(route->hops[i].port);
        if (payload_bytes > port_mtu(port) ||
            (port->max_payload && payload_bytes > port->max_payload))
            return 1;
        arrives *= 1 - route->hops[i].weight * link_loss(route, port);
    }
    return 1 - arrives;
}

void route_count(const struct route *route, uint64_t packets, uint64_t wire_bytes)
{
    for (uint32_t i = 0; i < route->hop_count; i++) {
        struct port *sender = port_at(route->hops[i].port), *receiver = port_at(sender->peer);
        double weight = route->hops[i].weight;
        uint64_t bytes = (uint64_t)(weight * (double)wire_bytes);
        uint64_t count = round_randomly(weight * (double)packets);
        sender->xmit_bytes += bytes;
        sender->xmit_packets += count;
        receiver->rcv_bytes += bytes;
        receiver->rcv_packets += count;
        uint64_t damaged = round_randomly((double)count * sender->loss);
        receiver->rcv_errors += damaged;
        receiver->symbol_errors += damaged + round_randomly((double)count * sender->noise);
        double discarded = link_loss(route, sender) - sender->loss;
        sender->xmit_discards += discarded > 0 ? round_randomly((double)count * discarded) : 0;
        if (sender->flows > route->own_flows || sender->busy > 0)
            sender->xmit_wait += count;
    }
    if (route->drop_counter)
        *route->drop_counter += packets;
}
