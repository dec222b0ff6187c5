#include "job_shares.h"

/* The record keeps a stream's bytes only to within this factor. */
static const double bytes_precision = 1.1;

uint32_t *node_sets_new(const struct fabric *fabric)
{
    uint32_t *parents = memory_new(fabric->nodes.count, sizeof *parents);
    for (uint32_t node = 0; node < fabric->nodes.count; node++)
        parents[node] = node;
    return parents;
}

uint32_t node_set_of(uint32_t *parents, uint32_t node)
{
    while (parents[node] != node)
        node = parents[node] = parents[parents[node]];
    return node;
}

/* Joins the switches of this level to all that lies below them, and makes a group of each set.
 * leaders is by set. */
static void form_groups(const struct fabric *fabric, const uint8_t *node_level, unsigned level,
                        uint32_t *parents, struct map *leaders, struct job_shares *shares)
{
    for (uint32_t port = 0; port < fabric->ports.count; port++) {
        uint32_t near = fabric->ports.items[port].node, far = fabric_switch_of(fabric, port);
        if (far != NONE && node_level[near] && node_level[near] < level &&
            node_level[far] == level) {
            uint32_t set = node_set_of(parents, far);
            parents[node_set_of(parents, near)] = set;
        }
    }
    for (uint32_t port = 0; port < fabric->ports.count; port++) {
        uint32_t near = fabric->ports.items[port].node, far = fabric_switch_of(fabric, port);
        if (node_level[near] != level || far == NONE || node_level[far] <= level)
            continue;
        uint32_t set = node_set_of(parents, near);
        if (map_get(leaders, set) == NONE)
            map_put(leaders, set, near);
        shares->group_of[near] = map_get(leaders, set);
        shares->groups[shares->group_of[near]].links++;
    }
}

static void add_flow(const struct record *record, const struct measurement *flow, unsigned round,
                     uint32_t *parents, const struct map *leaders, struct job_shares *shares)
{
    uint32_t sets[2];
    for (unsigned way = 0; way < 2; way++) {
        uint32_t port = record->roster.ports.items[way ? flow->dst : flow->src].fabric_port;
        uint32_t leaf = port == NONE ? NONE : fabric_switch_of(&record->fabric, port);
        if (leaf == NONE)
            return;
        sets[way] = node_set_of(parents, leaf);
    }
    /* The rate is that of the stream's middle. A sender that started late sent less than it
     * suggests, and one that ended late sent more. */
    double by_bytes = 8e-6 * measurement_bytes(flow) / SPRAYED_ROUND_MS;
    for (unsigned way = 0; way < 2 && sets[0] != sets[1]; way++) {
        uint32_t leader = map_get(leaders, sets[way]);
        if (leader == NONE)
            continue;
        shares->groups[leader].least_gbps[round][way] +=
            LESSER(flow->value, by_bytes * bytes_precision);
        if (flow->unfair)
            shares->groups[leader].unsent_gbps[round][way] +=
                GREATER(record->roster.ports.items[flow->src].link_gbps - by_bytes, 0);
        shares->groups[leader].most_gbps[round][way] += GREATER(flow->value, by_bytes);
    }
}

void job_shares_build(const struct record *record, const uint8_t *node_level,
                      struct job_shares *shares)
{
    const struct fabric *fabric = &record->fabric;
    const struct results *results = &record->results;
    *shares = (struct job_shares){node_sets_new(fabric),
                                  memory_new(fabric->nodes.count, sizeof *shares->groups)};
    struct map place_of_round = {0};
    for (uint32_t round = 0;
         round < results->rounds.count && place_of_round.count < SPRAYED_TRIES_MAX; round++)
        if (results->rounds.items[round].variant.sprayed)
            map_put(&place_of_round, round, (uint32_t)place_of_round.count);
    ARRAY(const struct measurement *) flows = {0};
    ARRAY_EACH (one, results->all)
        if (one->test == TEST_LOAD && map_get(&place_of_round, one->round) != NONE)
            *ARRAY_ADD(flows) = one;
    unsigned top = 0;
    for (uint32_t node = 0; node < fabric->nodes.count; node++)
        top = GREATER(top, node_level[node]);
    uint32_t *parents = node_sets_new(fabric);
    for (unsigned level = 1; level < top; level++) {
        struct map leaders = {0};
        form_groups(fabric, node_level, level, parents, &leaders, shares);
        ARRAY_EACH (flow, flows)
            add_flow(record, *flow, map_get(&place_of_round, (*flow)->round), parents, &leaders,
                     shares);
        map_free(&leaders);
    }
    free(parents);
    ARRAY_FREE(flows);
    map_free(&place_of_round);
}

void job_shares_free(struct job_shares *shares)
{
    free(shares->group_of);
    free(shares->groups);
}
