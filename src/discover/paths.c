/* Reads only what lies on the paths between a job's ports, by following the tables. */
#include "survey.h"

struct search {
    struct survey *survey;
    ARRAY(uint32_t) leaves; /* the switches that the job's paths start from */
    struct map is_leaf;
    bool asked; /* in this pass, for something that a path needs next */
};

static void add_leaf(struct search *search, uint32_t node)
{
    if (node == NONE || map_get(&search->is_leaf, node) != NONE)
        return;
    map_put(&search->is_leaf, node, 0);
    *ARRAY_ADD(search->leaves) = node;
}

/* Follows a LID as far as is known, and asks for the next step. Gives the port that it reached. */
static uint32_t follow(struct search *search, uint32_t node, uint16_t lid)
{
    struct survey *survey = search->survey;
    const struct fabric *fabric = &survey->fabric;
    for (unsigned hop = 0; hop < PATH_HOPS_MAX; hop++) {
        uint8_t number = fabric_route(fabric, node, lid);
        if (number == ROUTE_UNKNOWN)
            search->asked |= tables_ask_block(survey, node, lid);
        uint32_t exit = fabric_port_of(fabric, node, number);
        if (exit == NONE || number == 0)
            return exit;
        uint32_t entry = fabric->ports.items[exit].peer;
        if (entry == NONE) {
            search->asked |= !survey->notes.items[exit].wants_crossing;
            walk_cross(survey, exit);
            return NONE;
        }
        if (fabric_node_of(fabric, entry)->type != NODE_SWITCH)
            return entry;
        node = fabric->ports.items[entry].node;
    }
    return NONE;
}

static bool owns_lid(const struct fabric_port *port, uint16_t lid)
{
    return port->lid && lid >= port->lid && lid < port->lid + (1U << port->lmc);
}

/* Gives whether the target is accounted for: it was found, or its LID is another port's here,
 * and so it lies on another subnet. */
static bool advance(struct search *search, const struct survey_target *target)
{
    const struct fabric *fabric = &search->survey->fabric;
    uint32_t found = fabric_find_port(fabric, target->guid);
    uint16_t lid = found == NONE ? target->lid : fabric->ports.items[found].lid;
    for (size_t i = 0; lid && i < search->leaves.count; i++) {
        bool asked_before = search->asked;
        search->asked = false;
        uint32_t reached = follow(search, search->leaves.items[i], lid);
        bool under_way = search->asked;
        /* Each further LID of an LMC may be routed over other links. */
        unsigned lids = found == NONE ? 1 : 1U << fabric->ports.items[found].lmc;
        for (unsigned other = lid + 1U; other < lid + lids && other <= LID_UNICAST_MAX; other++)
            follow(search, search->leaves.items[i], (uint16_t)other);
        search->asked |= asked_before;
        if (found == NONE && reached != NONE && owns_lid(&fabric->ports.items[reached], lid))
            return true;
        /* One way to an unknown target is tried at a time. */
        if (found == NONE && under_way)
            break;
    }
    return found != NONE;
}

bool paths_read(struct survey *survey, uint32_t first_switch, const struct survey_target *targets,
                size_t target_count)
{
    const struct fabric *fabric = &survey->fabric;
    struct search search = {.survey = survey};
    add_leaf(&search, first_switch);
    size_t accounted_for;
    do {
        search.asked = false;
        accounted_for = 0;
        for (size_t i = 0; i < target_count; i++)
            add_leaf(&search, fabric_switch_of(fabric, fabric_find_port(fabric, targets[i].guid)));
        for (size_t i = 0; i < target_count; i++)
            accounted_for += advance(&search, &targets[i]);
        window_drain(survey->window, survey);
    } while (search.asked);
    ARRAY_FREE(search.leaves);
    map_free(&search.is_leaf);
    return accounted_for == target_count && !survey_is_partial(survey);
}
