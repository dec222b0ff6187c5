/* No SMP crosses a cable that is up but drops everything, so the walk sees only its ends. The
 * tables were computed while it worked, and often leave one way to join them. Both ends of a
 * cable that is joined here keep peer_silent. */
#include "survey.h"

enum {
    /* Beyond this there is a wider outage, and comparing every two ends would be slow. */
    LOOSE_ENDS_MAX = 256
};

struct puzzle {
    struct fabric *fabric;
    ARRAY(uint32_t) ends;
    bool *lid_is_owned;
};

static bool is_loose_end(const struct fabric *fabric, uint32_t port)
{
    return port != NONE && fabric->ports.items[port].peer_silent &&
           fabric->ports.items[port].peer == NONE;
}

static uint32_t exit_for(const struct fabric *fabric, uint32_t node, uint32_t lid)
{
    return fabric_port_of(fabric, node, fabric_route(fabric, node, (uint16_t)lid));
}

/* Whether the tables or a parallel cable suggest that the port leads straight to a switch. */
static bool points_at(const struct fabric *fabric, uint32_t port, uint32_t other)
{
    uint32_t node = fabric->ports.items[port].node;
    for (unsigned number = 1; number <= fabric->nodes.items[node].port_count; number++) {
        uint32_t parallel = fabric_port_of(fabric, node, number);
        if (!fabric->ports.items[parallel].peer_silent &&
            fabric_switch_of(fabric, parallel) == other)
            return true;
    }
    uint16_t lid = fabric->ports.items[fabric_port_of(fabric, other, 0)].lid;
    return lid && exit_for(fabric, node, lid) == port;
}

static bool could_be_one_cable(const struct fabric *fabric, uint32_t a, uint32_t b)
{
    const struct fabric_port *end_a = &fabric->ports.items[a], *end_b = &fabric->ports.items[b];
    if (end_a->node == end_b->node || end_a->speed != end_b->speed ||
        end_a->lanes != end_b->lanes || !points_at(fabric, a, end_b->node) ||
        !points_at(fabric, b, end_a->node))
        return false;
    for (uint32_t lid = 1; lid < fabric_node_of(fabric, a)->route_count; lid++)
        if (exit_for(fabric, end_a->node, lid) == a && exit_for(fabric, end_b->node, lid) == b)
            return false;
    return true;
}

/* A LID that nobody owns, and that two switches both route to silent ports, may be that of a dead
 * switch between them. */
static bool may_hide_a_switch(const struct puzzle *puzzle, uint32_t node_a, uint32_t node_b)
{
    const struct fabric *fabric = puzzle->fabric;
    for (uint32_t lid = 1; lid < fabric->nodes.items[node_a].route_count; lid++)
        if (!puzzle->lid_is_owned[lid] && is_loose_end(fabric, exit_for(fabric, node_a, lid)) &&
            is_loose_end(fabric, exit_for(fabric, node_b, lid)))
            return true;
    return false;
}

static uint32_t only_match(const struct puzzle *puzzle, uint32_t port)
{
    const struct fabric_port *ports = puzzle->fabric->ports.items;
    uint32_t match = NONE;
    ARRAY_EACH (other, puzzle->ends) {
        if (!could_be_one_cable(puzzle->fabric, port, *other))
            continue;
        if (match != NONE)
            return NONE;
        match = *other;
    }
    if (match != NONE && may_hide_a_switch(puzzle, ports[port].node, ports[match].node))
        return NONE;
    return match;
}

static void join_switches(const struct puzzle *puzzle)
{
    uint32_t matches[LOOSE_ENDS_MAX];
    for (size_t i = 0; i < puzzle->ends.count; i++)
        matches[i] = only_match(puzzle, puzzle->ends.items[i]);
    for (size_t i = 0; i < puzzle->ends.count; i++)
        for (size_t j = 0; j < i; j++)
            if (matches[i] == puzzle->ends.items[j] && matches[j] == puzzle->ends.items[i])
                fabric_connect(puzzle->fabric, matches[i], matches[j]);
}

/* The loose end that carries the target's LIDs and no other, as only its own cable does. */
static uint32_t cable_of(const struct puzzle *puzzle, const struct survey_target *target,
                         unsigned lmc)
{
    const struct fabric *fabric = puzzle->fabric;
    uint32_t cable = NONE;
    ARRAY_EACH (end, puzzle->ends) {
        uint32_t node = fabric->ports.items[*end].node, carried = 0;
        if (!is_loose_end(fabric, *end) || exit_for(fabric, node, target->lid) != *end)
            continue;
        for (uint32_t lid = 1; lid < fabric->nodes.items[node].route_count; lid++)
            carried += exit_for(fabric, node, lid) == *end;
        if (carried != 1U << lmc || cable != NONE)
            return NONE;
        cable = *end;
    }
    return cable;
}

static void add_target(struct fabric *fabric, const struct survey_target *target, uint32_t cable,
                       unsigned lmc)
{
    uint32_t node = fabric_find_node(fabric, target->node_guid);
    if (node == NONE)
        node = fabric_add_node(fabric, 0, NODE_ADAPTER, target->node_guid, target->number,
                               target->name);
    uint32_t index = fabric_port_of(fabric, node, target->number);
    if (index == NONE || fabric->ports.items[index].peer != NONE)
        return;
    struct fabric_port *port = &fabric->ports.items[index];
    const struct fabric_port *far_end = &fabric->ports.items[cable];
    port->lid = target->lid;
    port->lmc = (uint8_t)lmc;
    port->state = far_end->state;
    port->physical_state = far_end->physical_state;
    port->speed = far_end->speed;
    port->lanes = far_end->lanes;
    port->peer_silent = true;
    fabric_set_port_guid(fabric, index, target->guid);
    fabric_connect(fabric, index, cable);
}

/* A missing target that no loose end explains lies on another subnet. Then so might the others,
 * whose LIDs would fit here by chance. */
static void join_targets(const struct puzzle *puzzle, const struct survey_target *targets,
                         size_t count, unsigned lmc)
{
    uint32_t *cables = memory_new(count, sizeof *cables);
    struct map taken = {0};
    bool all_explained = true;
    for (size_t i = 0; i < count && all_explained; i++) {
        cables[i] = NONE;
        if (fabric_find_port(puzzle->fabric, targets[i].guid) != NONE)
            continue;
        cables[i] = cable_of(puzzle, &targets[i], lmc);
        all_explained = cables[i] != NONE && targets[i].node_guid && targets[i].number &&
                        map_get(&taken, cables[i]) == NONE;
        map_put(&taken, cables[i], 0);
    }
    for (size_t i = 0; i < count && all_explained; i++)
        if (cables[i] != NONE)
            add_target(puzzle->fabric, &targets[i], cables[i], lmc);
    map_free(&taken);
    free(cables);
}

void silent_cables_join(struct fabric *fabric, const struct survey_target *targets,
                        size_t target_count, unsigned lmc)
{
    struct puzzle puzzle = {fabric, .lid_is_owned = memory_new(UINT16_MAX + 1, sizeof(bool))};
    for (uint32_t index = 0; index < fabric->ports.count; index++) {
        const struct fabric_port *port = &fabric->ports.items[index];
        if (port->lid)
            memset(puzzle.lid_is_owned + port->lid, true, (size_t)1 << port->lmc);
        if (is_loose_end(fabric, index) && fabric_node_of(fabric, index)->routes)
            *ARRAY_ADD(puzzle.ends) = index;
    }
    if (puzzle.ends.count && puzzle.ends.count <= LOOSE_ENDS_MAX) {
        join_switches(&puzzle);
        join_targets(&puzzle, targets, target_count, lmc);
    }
    ARRAY_FREE(puzzle.ends);
    free(puzzle.lid_is_owned);
}
