/* The tidy menu: permanent faults, each of which some pair can plainly see. */
#include "trials.h"

static const struct {
    enum harm harm;
    enum site site;
    unsigned percent;
    double least, most;
} menu[] = {
    {HARM_SLOW, SITE_LINK, 30, 0.1, 0.8},  {HARM_SLOW, SITE_CABLE, 8, 0.1, 0.8},
    {HARM_DEAD, SITE_LINK, 12, 0, 0},      {HARM_DEAD, SITE_CABLE, 14, 0, 0},
    {HARM_LOSSY, SITE_LINK, 10, 0.1, 0.5}, {HARM_CORRUPTING, SITE_LINK, 5, 0, 0},
    {HARM_LATE, SITE_LINK, 6, 20, 200},    {HARM_SIZE, SITE_LINK, 5, 256, 2048},
    {HARM_DEAD, SITE_SWITCH, 4, 0, 0},     {HARM_SLOW, SITE_SWITCH, 2, 0.1, 0.8},
    {HARM_DEAD, SITE_ENTRY, 4, 0, 0},
};

/* Returns the link by which it was chosen, and a pair that crosses it. */
static uint32_t plant(struct trials *trials, const struct plan *plan, struct pair *witness)
{
    struct simulation *simulation = &trials->simulation;
    const struct fabric *fabric = simulation->wiring;
    size_t choice = 0;
    for (uint64_t roll = random_below(&simulation->random, 100); roll >= menu[choice].percent;
         choice++)
        roll -= menu[choice].percent;
    struct fault fault = {.harm = menu[choice].harm, .site = menu[choice].site};
    uint32_t link;
    do
        link =
            trials->used_links.items[random_below(&simulation->random, trials->used_links.count)];
    while (fault.site >= SITE_SWITCH && (fabric_node_of(fabric, link)->type != NODE_SWITCH ||
                                         fabric_switch_of(fabric, link) == NONE));

    *witness = trials->crossings[link].pairs[0];
    fault.at = fault.site >= SITE_SWITCH ? fabric->ports.items[link].node : link;
    /* A quick scan covers links, not table entries, so the entry is one that the plan uses. */
    while (fault.site == SITE_ENTRY && !fault.lid) {
        const pair_list *planned = &plan->pairs;
        struct pair pair = planned->items[random_below(&simulation->random, planned->count)];
        struct way way = simulation_way(simulation, pair);
        if (way.count < 3)
            continue;
        link = way.links[1 + random_below(&simulation->random, way.count - 2)];
        *witness = pair;
        fault.at = fabric->ports.items[link].node;
        fault.lid = way.lid;
    }
    fault.amount = menu[choice].least +
                   (menu[choice].most - menu[choice].least) * random_fraction(&simulation->random);
    if (fault.harm == HARM_SLOW)
        fault.amount *= fabric_link_gbps(fabric, link);
    *ARRAY_ADD(simulation->faults) = fault;
    return link;
}

static bool differs(struct sample with, struct sample without)
{
    return with.failure != without.failure || with.gbps < 0.81 * without.gbps ||
           with.usec > 4 * without.usec;
}

/* Whether some pair, measured without noise, fares worse for this fault given the others. */
static bool can_be_seen(const struct trials *trials, size_t index, uint32_t link,
                        struct pair witness)
{
    struct simulation with = trials->simulation;
    with.noise = with.outlier_rate = 0;
    struct simulation without = with;
    without.faults.items = NULL;
    without.faults.count = without.faults.capacity = 0;
    for (size_t i = 0; i < with.faults.count; i++)
        if (i != index)
            *ARRAY_ADD(without.faults) = with.faults.items[i];
    const struct crossings *seen = &trials->crossings[link];
    bool visible = false;
    for (size_t i = 0; i < LESSER(seen->count, CROSSINGS_KEPT) && !visible; i++)
        for (enum test test = TEST_LATENCY; test <= TEST_BANDWIDTH; test++) {
            uint32_t bytes = test == TEST_LATENCY ? 8 : 65536;
            struct pair pair =
                with.faults.items[index].site == SITE_ENTRY ? witness : seen->pairs[i];
            visible |= differs(simulation_measure(&with, pair, test, bytes),
                               simulation_measure(&without, pair, test, bytes));
        }
    ARRAY_FREE(without.faults);
    return visible;
}

void trials_plant(struct trials *trials, const struct plan *plan, unsigned count)
{
    const struct fabric_port *ports = trials->simulation.wiring->ports.items;
    uint32_t *links = memory_new(count, sizeof *links);
    struct pair *witnesses = memory_new(count, sizeof *witnesses);
    for (bool good = false; !good;) {
        trials->simulation.faults.count = 0;
        for (unsigned i = 0; i < count; i++)
            links[i] = plant(trials, plan, &witnesses[i]);
        good = true;
        for (unsigned i = 0; i < count && good; i++) {
            good = can_be_seen(trials, i, links[i], witnesses[i]);
            for (unsigned j = 0; j < i; j++)
                good &= links[i] != links[j] && links[i] != ports[links[j]].peer;
        }
    }
    free(links);
    free(witnesses);
}
