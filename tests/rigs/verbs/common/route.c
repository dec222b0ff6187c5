#include "route.h"

#include <math.h>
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
    uint32_t dead = FAULT(port, dead);
    if (dead == DEAD_TO_ALL || (dead && traffic != TRAFFIC_SMP)) {
        // The sender cannot know that nothing arrives.
        route->drop_counter = &port->xmit_packets;
        return 0;
    }
    uint32_t i = 0;
    while (i < route->hop_count && route->hops[i].port != index)
        i++;
    if (i == route->hop_count) {
        if (i == MAX_HOPS - HOST_HOPS)
            return 0;
        route->hops[route->hop_count++] = (struct hop){.port = index};
    }
    route->hops[i].weight += weight;
    route->delay_ns += (uint64_t)(weight * (float)(LINK_NS + FAULT(port, delay_ns)));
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

// Lists the ports that are as near to the LID as the table's, that one first.
static uint32_t list_exits(uint32_t nominal, uint32_t lid, uint32_t exits[NO_ROUTE])
{
    const struct node *node = node_of(port_at(nominal));
    uint32_t links = distance(nominal, lid), count = 1;
    exits[0] = nominal;
    for (uint32_t i = node->first_port + 1; links > 1 && i <= node->first_port + node->port_count;
         i++)
        if (i != nominal && distance(i, lid) == links)
            exits[count++] = i;
    return count;
}

struct journey {
    struct route *route;
    uint32_t lid;
    enum traffic traffic;
    const struct flow *flow; // the sprayed flow itself, which its links may count already
};

static bool flow_crosses(const struct flow *flow, uint32_t port)
{
    for (uint32_t i = 0; flow->active && flow->is_sprayed && i < flow->hop_count; i++)
        if (flow->hops[i].port == port)
            return true;
    return false;
}

// The rate that one sprayed flow can send through this exit before a queue builds up behind it.
// A switch sees only queues, so a link that loses packets in silence looks as good as any.
static double room(const struct journey *journey, uint32_t exit)
{
    const struct port *port = port_at(exit);
    double capacity = port_capacity(port);
    double own = fmax(capacity - port->load.pinned_bytes_per_ns, capacity / 50) /
                 (port->load.sprayed_flows + !flow_crosses(journey->flow, exit));
    const struct node *next = node_of(port_at(port->peer));
    if (!next->table || FAULT(port, dead))
        return next->table ? own : INFINITY;
    uint32_t exits[NO_ROUTE];
    uint32_t count = list_exits(table_port(next, journey->lid), journey->lid, exits);
    double onward = 0;
    for (uint32_t i = 0; i < count && onward < own; i++)
        onward += room(journey, exits[i]);
    return fmin(own, onward);
}

// The exits take equal shares until one is full. Returns the rate of those that are not.
static double common_rate(const double *rooms, uint32_t count, double demand)
{
    double level = 0;
    for (uint32_t pass = 0; pass < count; pass++) {
        double left = demand;
        uint32_t open = count;
        for (uint32_t i = 0; i < count; i++)
            if (rooms[i] <= level)
                left -= rooms[i], open--;
        if (!open || left / open <= level)
            break;
        level = left / open;
    }
    return level;
}

static uint32_t forward(const struct journey *journey, uint32_t arrival, float weight, int depth);

static uint32_t spray(const struct journey *journey, uint32_t nominal, float weight, int depth)
{
    struct route *route = journey->route;
    uint32_t exits[NO_ROUTE], count = list_exits(nominal, journey->lid, exits), end = 0;
    double rooms[NO_ROUTE], total = 0;
    for (uint32_t i = 0; i < count; i++)
        rooms[i] = count > 1 ? room(journey, exits[i]) : 1;
    double level = common_rate(rooms, count, weight * port_capacity(port_at(route->hops->port)));
    for (uint32_t i = 0; i < count; i++)
        total += rooms[i] = fmax(fmin(rooms[i], level), 1e-9);
    for (uint32_t i = 0; i < count; i++) {
        float share = weight * (float)(rooms[i] / total), lost = route->lost;
        uint32_t next = cross(route, exits[i], share, journey->traffic);
        uint32_t reached = forward(journey, next, share, depth + 1);
        if (reached)
            end = reached;
        else
            route->lost = lost + share;
    }
    return end;
}

// A fixed choice among the shortest paths, which owes nothing to the table's.
static uint32_t hidden_exit(uint32_t nominal, uint32_t lid)
{
    uint32_t exits[NO_ROUTE], count = list_exits(nominal, lid, exits);
    return exits[(uint32_t)(count * hashed((uint64_t)port_at(nominal)->node << 16 | lid))];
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
    if (journey->flow)
        return spray(journey, out, weight, depth);
    if (journey->traffic == TRAFFIC_DATA && world->spray == SPRAY_HIDDEN_PIN)
        out = hidden_exit(out, journey->lid);
    uint32_t next = cross(journey->route, out, weight, journey->traffic);
    return forward(journey, next, weight, depth + 1);
}

static void travel(const struct journey *journey, uint32_t from)
{
    struct route *route = journey->route;
    route->end = route->hop_count = route->own_flows = 0;
    route->lost = 0;
    route->drop_counter = NULL;
    route->delay_ns = ADAPTERS_NS;
    if (!journey->lid || journey->lid >= UNICAST_LIDS)
        return;
    const struct port *port = port_at(from);
    bool from_adapter = !node_of(port)->table;
    if (from_adapter && journey->traffic != TRAFFIC_SMP && port->state != PORT_ACTIVE)
        return;
    if (from_adapter && !owns_lid(port, journey->lid))
        from = cross(route, from, 1, journey->traffic);
    route->end = forward(journey, from, 1, 0);
}

void route_to_lid(struct route *route, uint32_t from, uint32_t lid, enum traffic traffic)
{
    travel(&(struct journey){route, lid, traffic, NULL}, from);
}

void route_sprayed(struct route *route, uint32_t from, uint32_t lid, const struct flow *flow)
{
    travel(&(struct journey){route, lid, TRAFFIC_DATA, flow}, from);
}

static bool is_overloaded(const struct route *route, const struct port *port)
{
    uint32_t flows = FAULT(port, overload_flows);
    return flows && port->load.flows >= flows + route->own_flows;
}

static double damage(const struct port *port)
{
    return fmin(FAULT(port, loss) + port->fec_loss, 1);
}

static double link_loss(const struct route *route, const struct port *port)
{
    return is_overloaded(route, port) ? port->overload_loss : damage(port);
}

bool route_is_overloaded(const struct route *route)
{
    for (uint32_t i = 0; i < route->hop_count; i++)
        if (is_overloaded(route, port_at(route->hops[i].port)))
            return true;
    return false;
}

double route_loss(const struct route *route, uint32_t payload_bytes)
{
    double arrives = route->end ? 1 - route->lost : 0;
    for (uint32_t i = 0; i < route->hop_count; i++) {
        const struct port *port = port_at(route->hops[i].port);
        uint32_t most = FAULT(port, max_payload);
        if (payload_bytes > port_mtu(port) || (most && payload_bytes > most))
            return 1;
        arrives *= 1 - route->hops[i].weight * link_loss(route, port);
    }
    return 1 - arrives;
}

void hops_count(const struct hop *hops, uint32_t hop_count, double packets, double bytes)
{
    for (uint32_t i = 0; i < hop_count; i++) {
        struct port *sender = port_at(hops[i].port), *receiver = port_at(sender->peer);
        uint64_t byte_count = round_randomly(hops[i].weight * bytes);
        uint64_t packet_count = round_randomly(hops[i].weight * packets);
        sender->xmit_bytes += byte_count;
        sender->xmit_packets += packet_count;
        receiver->rcv_bytes += byte_count;
        receiver->rcv_packets += packet_count;
    }
}

void route_count_errors(const struct route *route, uint64_t packets)
{
    for (uint32_t i = 0; i < route->hop_count; i++) {
        struct port *sender = port_at(route->hops[i].port), *receiver = port_at(sender->peer);
        double count = route->hops[i].weight * (double)packets, loss = FAULT(sender, loss);
        uint64_t damaged = round_randomly(count * loss);
        receiver->rcv_errors += damaged + round_randomly(count * sender->fec_loss);
        receiver->symbol_errors += damaged + round_randomly(count * FAULT(sender, noise));
        double discarded = link_loss(route, sender) - damage(sender);
        sender->xmit_discards += discarded > 0 ? round_randomly(count * discarded) : 0;
    }
    if (route->drop_counter)
        *route->drop_counter += packets;
}
