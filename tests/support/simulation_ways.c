/* The links that a simulated packet crosses. */
#include "simulation_parts.h"

/* Any cable of a leaf to another switch; in a two-level tree all lead there. */
static unsigned random_uplink(struct simulation *simulation, const struct fabric_node *leaf)
{
    const struct fabric *fabric = simulation_wiring(simulation);
    for (;;) {
        unsigned number = 1 + (unsigned)random_below(&simulation->random, leaf->port_count);
        if (fabric_switch_of(fabric, leaf->first_port + number) != NONE)
            return number;
    }
}

struct way simulation_way_to_lid(struct simulation *simulation, struct pair pair,
                                 unsigned lid_offset)
{
    const struct fabric *fabric = simulation_wiring(simulation);
    const struct roster *roster = simulation_roster(simulation);
    uint32_t out = roster->ports.items[pair.src].fabric_port;
    uint32_t goal = roster->ports.items[pair.dst].fabric_port;
    struct way way = {.lid = (uint16_t)(fabric->ports.items[goal].lid + lid_offset)};
    while (way.count < PATH_HOPS_MAX && fabric->ports.items[out].peer != NONE) {
        way.links[way.count++] = out;
        uint32_t in = fabric->ports.items[out].peer;
        if (in == goal)
            return way;
        const struct fabric_node *node = fabric_node_of(fabric, in);
        if (way.lid >= node->route_count || node->routes[way.lid] > node->port_count)
            break;
        out = node->first_port + node->routes[way.lid];
        if (simulation->sprays && way.count == 1 && fabric->ports.items[out].peer != goal)
            out = node->first_port + random_uplink(simulation, node);
    }
    way.count = 0;
    return way;
}

struct way simulation_way(struct simulation *simulation, struct pair pair)
{
    return simulation_way_to_lid(simulation, pair, 0);
}

bool fault_is_at(const struct fabric *fabric, const struct fault *fault, uint32_t link,
                 uint16_t lid)
{
    const struct fabric_port *port = &fabric->ports.items[link];
    switch (fault->site) {
    case SITE_LINK:
        return link == fault->at;
    case SITE_CABLE:
        return link == fault->at || port->peer == fault->at;
    case SITE_SWITCH:
        return port->node == fault->at;
    case SITE_ENTRY:
        return port->node == fault->at && lid == fault->lid;
    default:
        return true;
    }
}

bool fault_is_on(const struct fabric *fabric, const struct fault *fault, const struct way *way)
{
    for (unsigned i = 0; i < way->count; i++)
        if (fault_is_at(fabric, fault, way->links[i], way->lid))
            return true;
    return false;
}

static uint32_t node_behind(const struct fabric *fabric, uint32_t port)
{
    uint32_t peer = fabric->ports.items[port].peer;
    return peer == NONE ? NONE : fabric->ports.items[peer].node;
}

const uint8_t *simulation_distances(struct simulation *simulation, uint32_t node)
{
    const struct fabric *fabric = simulation_wiring(simulation);
    if (!simulation->distances) {
        simulation->distance_count = fabric->nodes.count;
        simulation->distances = memory_new(fabric->nodes.count, sizeof(uint8_t *));
    }
    if (simulation->distances[node])
        return simulation->distances[node];
    uint8_t *distances = simulation->distances[node] = memory_new(fabric->nodes.count, 1);
    memset(distances, UINT8_MAX, fabric->nodes.count);
    uint32_t *queue = memory_new(fabric->nodes.count, sizeof *queue);
    queue[0] = node;
    distances[node] = 0;
    for (size_t head = 0, tail = 1; head < tail; head++) {
        const struct fabric_node *here = &fabric->nodes.items[queue[head]];
        for (unsigned number = 1; number <= here->port_count; number++) {
            uint32_t next = node_behind(fabric, here->first_port + number);
            if (next == NONE || distances[next] != UINT8_MAX)
                continue;
            distances[next] = distances[queue[head]] + 1;
            if (fabric->nodes.items[next].type == NODE_SWITCH)
                queue[tail++] = next;
        }
    }
    free(queue);
    return distances;
}

bool simulation_spreads(const struct simulation *simulation, struct variant variant)
{
    return simulation->spreads && (variant.sprayed || !simulation->pins);
}

struct descent {
    const struct fabric *fabric;
    const uint8_t *distances; /* to the last switch */
    uint32_t last_link;
    struct way way;
    way_visitor *visit;
    void *context;
};

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the path is long. */
static void descend(struct descent *descent, uint32_t link, double share)
{
    const struct fabric *fabric = descent->fabric;
    descent->way.links[descent->way.count++] = link;
    uint32_t node = node_behind(fabric, link);
    if (link == descent->last_link) {
        descent->visit(descent->context, &descent->way, share);
    } else if (!descent->distances[node]) {
        descend(descent, descent->last_link, share);
    } else {
        const struct fabric_node *here = &fabric->nodes.items[node];
        uint32_t onward[NODE_PORTS_MAX], count = 0;
        for (uint32_t port = here->first_port + 1; port <= here->first_port + here->port_count;
             port++) {
            uint32_t next = node_behind(fabric, port);
            if (next != NONE && descent->distances[next] + 1 == descent->distances[node] &&
                fabric->nodes.items[next].type == NODE_SWITCH)
                onward[count++] = port;
        }
        for (uint32_t i = 0; i < count; i++)
            descend(descent, onward[i], share / count);
    }
    descent->way.count--;
}

void simulation_each_shortest_way(struct simulation *simulation, struct pair pair, uint16_t lid,
                                  way_visitor *visit, void *context)
{
    const struct fabric *fabric = simulation_wiring(simulation);
    const struct roster_port *ports = simulation_roster(simulation)->ports.items;
    uint32_t last_link = fabric->ports.items[ports[pair.dst].fabric_port].peer;
    struct descent descent = {
        .fabric = fabric,
        .distances = simulation_distances(simulation, fabric->ports.items[last_link].node),
        .last_link = last_link,
        .way.lid = lid,
        .visit = visit,
        .context = context};
    descend(&descent, ports[pair.src].fabric_port, 1);
}
