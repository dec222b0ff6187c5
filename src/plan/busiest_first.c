/* A large fabric's tables outgrow the processor's cache. So pairs are taken by the destination's
 * LID wherever their order is free, which keeps the entries that they need together. */
#include "busiest_first.h"

enum {
    PRESSURE_STEPS = 1024,
    /* Shuffling deals pairs into lots, each still in order of LID, with this many for each port. A
     * lot then spans fewer rounds than first fit looks back over. */
    PAIRS_A_PORT_IN_A_LOT = 24,
    /* Fewer lots than this mix too little. */
    LEAST_LOTS = 64
};

/* Keeps the order of pairs that have the same key. keys is by pair, and is freed. */
static void sort_by(uint32_t *keys, size_t key_count, pair_list *pairs)
{
    size_t *next = memory_new(key_count + 1, sizeof *next);
    for (size_t i = 0; i < pairs->count; i++)
        next[keys[i] + 1]++;
    for (size_t key = 0; key < key_count; key++)
        next[key + 1] += next[key];
    struct pair *sorted = memory_new(pairs->count, sizeof *sorted);
    for (size_t i = 0; i < pairs->count; i++)
        sorted[next[keys[i]]++] = pairs->items[i];
    free(pairs->items);
    *pairs = (pair_list){sorted, pairs->count, pairs->count};
    free(next);
    free(keys);
}

static void sort_by_lid(const struct network *network, pair_list *pairs)
{
    uint32_t *keys = memory_new(pairs->count, sizeof *keys);
    for (size_t i = 0; i < pairs->count; i++)
        keys[i] = network->paths.ports[pairs->items[i].dst].lid;
    sort_by(keys, UINT16_MAX + 1, pairs);
}

/* By resource: 0 for the busiest, and PRESSURE_STEPS for one that is unused. */
static uint16_t *rank_resources(struct network *network, const pair_list *pairs)
{
    ARRAY(uint64_t) loads = {0};
    uint64_t most = 1;
    ARRAY_EXTEND(loads, network->gbps.count);
    ARRAY_EACH (pair, *pairs) {
        struct flow flow;
        network_flow(network, *pair, &flow);
        /* Cuts become resources when a flow first needs them. */
        if (loads.count < network->gbps.count)
            ARRAY_EXTEND(loads, network->gbps.count - loads.count);
        for (unsigned i = 0; i < flow.count; i++)
            loads.items[flow.resources[i]] += flow.shares[i];
    }
    ARRAY_EACH (load, loads)
        most = GREATER(most, *load);
    uint16_t *steps = memory_new(loads.count, sizeof *steps);
    for (size_t i = 0; i < loads.count; i++)
        steps[i] = (uint16_t)((most - loads.items[i]) * PRESSURE_STEPS / most);
    ARRAY_FREE(loads);
    return steps;
}

void put_busiest_first(struct network *network, bool shuffles, pair_list *pairs)
{
    size_t lots = 1;
    if (shuffles) {
        size_t ports = network->input->roster->ports.count;
        lots = GREATER(pairs->count / ports / PAIRS_A_PORT_IN_A_LOT, LEAST_LOTS);
        sort_by_lid(network, pairs);
    }
    uint16_t *steps = rank_resources(network, pairs);
    uint32_t *keys = memory_new(pairs->count, sizeof *keys);
    uint64_t random = 1;
    for (size_t at = 0; at < pairs->count; at++) {
        struct flow flow;
        network_flow(network, pairs->items[at], &flow);
        uint16_t step = PRESSURE_STEPS;
        for (unsigned i = 0; i < flow.count; i++)
            step = LESSER(step, steps[flow.resources[i]]);
        keys[at] = (uint32_t)(step * lots + random_below(&random, lots));
    }
    sort_by(keys, (PRESSURE_STEPS + 1) * lots, pairs);
    free(steps);
}
