/* Tables that still use ports without a link. When a cable or a switch fails and nothing reroutes,
 * several ports show it at once, and the tables still tell what was between them. */
#include "walk.h"

#define NOT_REROUTED " Then see why the subnet manager has not rerouted."

/* Pairing them off takes time in the square of their number. */
enum {
    DEAD_PORTS_MAX = 512
};

typedef ARRAY(struct broken_route *) dead_port_list;

static uint32_t switch_of(const struct walk *walk, const struct broken_route *dead)
{
    return walk->check->fabric->ports.items[*dead->ports.items].node;
}

/* Whether the tables lead from a switch to the target, without passing another. */
static bool delivers(const struct fabric *fabric, uint32_t node, struct target target,
                     uint32_t avoided)
{
    for (unsigned hop = 0; hop < PATH_HOPS_MAX && node != avoided; hop++) {
        uint32_t out = fabric_port_of(fabric, node, fabric_route(fabric, node, target.lid));
        uint32_t in = out == NONE ? NONE : fabric->ports.items[out].peer;
        if (in == NONE || in == target.port)
            return in == target.port;
        node = fabric->ports.items[in].node;
    }
    return false;
}

static bool would_deliver(const struct walk *walk, const struct broken_route *from,
                          const struct broken_route *to)
{
    for (size_t i = 0; i < LESSER(from->lids, COUNT_OF(from->targets)); i++)
        if (!delivers(walk->check->fabric, switch_of(walk, to), from->targets[i],
                      switch_of(walk, from)))
            return false;
    return true;
}

/* The only dead port that would mend this one's routes if they were joined, and the reverse. */
static struct broken_route *other_end(const struct walk *walk, const dead_port_list *dead,
                                      const struct broken_route *end)
{
    const uint8_t *levels = walk->check->summary->node_level;
    struct broken_route *found = NULL;
    ARRAY_EACH (other, *dead) {
        int step = abs(levels[switch_of(walk, end)] - levels[switch_of(walk, *other)]);
        if ((walk->graph->leaf_depth ? step != 1 : *other == end) ||
            !would_deliver(walk, end, *other) || !would_deliver(walk, *other, end))
            continue;
        if (found)
            return NULL;
        found = *other;
    }
    return found;
}

static void report_cable(struct fabric_check *check, struct broken_route *a, struct broken_route *b)
{
    struct finding *finding = check_report(
        check, "dead-link", SEVERITY_FAULT, a->own_pairs || b->own_pairs, "%s <-> %s is down",
        check_label(check, *a->ports.items).text, check_label(check, *b->ports.items).text);
    finding_detail(
        finding,
        "Neither port has a link, but the tables still route %s pairs of host ports between them.",
        words_count(a->pairs + b->pairs).text);
    finding_advise(finding, "Reseat or replace that cable." NOT_REROUTED);
    finding_number(finding, "pairs", (double)(a->pairs + b->pairs));
    places_add(&finding->where, check_place(check, *a->ports.items));
    places_add(&finding->where, check_place(check, *b->ports.items));
    a->reported = b->reported = true;
}

static bool routes_into(const struct walk *walk, const struct broken_route *dead, unsigned lid)
{
    const struct fabric *fabric = walk->check->fabric;
    return !dead->reported && fabric_route(fabric, switch_of(walk, dead), (uint16_t)lid) ==
                                  fabric->ports.items[*dead->ports.items].number;
}

/* The LID that nothing has any more and that the most switches route into dead ports, or 0. */
static unsigned vanished_lid(const struct walk *walk, const dead_port_list *dead, const bool *taken)
{
    const struct fabric *fabric = walk->check->fabric;
    unsigned best = 0, most = 1, end = 0;
    ARRAY_EACH (port, *dead)
        end = GREATER(end, fabric->nodes.items[switch_of(walk, *port)].route_count);
    for (unsigned lid = 1; lid < LESSER(end, LID_UNICAST_MAX + 1); lid++) {
        unsigned count = 0;
        for (size_t i = 0; !taken[lid] && i < dead->count; i++)
            count += routes_into(walk, dead->items[i], lid);
        if (count > most) {
            most = count;
            best = lid;
        }
    }
    return best;
}

static void report_switch(struct walk *walk, const dead_port_list *dead, unsigned lid)
{
    struct map neighbours = {0};
    ARRAY_EACH (port, *dead)
        if (routes_into(walk, *port, lid))
            map_put(&neighbours, switch_of(walk, *port), 0);
    place_list places = {0};
    uint64_t pairs = 0, own_pairs = 0;
    ARRAY_EACH (port, *dead) {
        if ((*port)->reported || map_get(&neighbours, switch_of(walk, *port)) == NONE)
            continue;
        (*port)->reported = true;
        pairs += (*port)->pairs;
        own_pairs += (*port)->own_pairs;
        places_add(&places, check_place(walk->check, *(*port)->ports.items));
    }
    struct finding *finding =
        check_report(walk->check, "dead-switch", SEVERITY_FAULT, own_pairs,
                     "A switch is gone, but the tables still route %s pairs through it",
                     words_count(pairs).text);
    finding->where = places;
    check_detail_places(finding, "These ports led to it and have no link: ", places.count);
    finding_advise(finding, "Check the power of the switch behind those ports." NOT_REROUTED);
    finding_number(finding, "pairs", (double)pairs);
    map_free(&neighbours);
}

static void report_switches(struct walk *walk, const dead_port_list *dead)
{
    const struct fabric *fabric = walk->check->fabric;
    bool *taken = memory_new(UINT16_MAX + 1 + (1U << 7), sizeof *taken);
    ARRAY_EACH (port, fabric->ports)
        if (fabric->nodes.items[port->node].subnet == walk->graph->subnet)
            memset(taken + port->lid, true, 1U << LESSER(port->lmc, 7));
    for (unsigned lid; (lid = vanished_lid(walk, dead, taken));)
        report_switch(walk, dead, lid);
    free(taken);
}

void report_dead_ports(struct walk *walk)
{
    const uint8_t *levels = walk->check->summary->node_level;
    dead_port_list dead = {0};
    ARRAY_EACH (broken_route, walk->broken_routes) {
        if (broken_route->end != ENDS_DEAD_PORT)
            continue;
        broken_route->reported = walk->check->marks[*broken_route->ports.items] & MARK_OFF_PLAN;
        if (!broken_route->reported)
            *ARRAY_ADD(dead) = broken_route;
    }
    if (dead.count > 1 && dead.count <= DEAD_PORTS_MAX) {
        ARRAY_EACH (end, dead) {
            struct broken_route *other = other_end(walk, &dead, *end);
            if (other && !other->reported &&
                levels[switch_of(walk, *end)] <= levels[switch_of(walk, other)] &&
                other_end(walk, &dead, other) == *end)
                report_cable(walk->check, *end, other);
        }
        /* Where only paths were read, a LID that nothing known has is no sign of anything. */
        if (walk->graph->extent != EXTENT_PATHS)
            report_switches(walk, &dead);
    }
    ARRAY_FREE(dead);
}
