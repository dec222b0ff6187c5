/* Chooses the pairs that test the cables of --link. */
#include "ibmatrix/named_links.h"

#include <math.h>

enum {
    /* With a second pair, one bad host port does not leave the cable untested. */
    PAIRS_OF_A_LINK = 2,
    /* A search settles for the best pair towards this many destinations. */
    DESTINATIONS_TRIED = 8,
    /* Fills a link with hosts down to an eighth of its rate. */
    FLOWS_MAX = 8,
    /* A port that is used twice costs a round, which is worse than any detour. */
    COST_OF_REUSE = 2 * PATH_HOPS_MAX
};

struct search {
    const struct paths *paths;
    uint32_t link;
    unsigned lid_offset;
    uint32_t *sends, *receives; /* by roster port: in how many of the pairs */
    struct map taken;
};

static uint32_t key_of(struct pair pair)
{
    return (uint32_t)pair.src << 16 | pair.dst;
}

/* Returns the number of links on the way out, or 0 if the link is not one of them. */
static unsigned hops_across(const struct paths *paths, struct pair pair, unsigned lid_offset,
                            uint32_t link)
{
    struct path path;
    paths_trace(paths, pair, lid_offset, &path);
    for (unsigned i = 0; i < path.certain && !path_is_broken(&path); i++)
        if (path.links[i] == link)
            return path.count;
    return 0;
}

static bool may_lead_to(const struct search *search, uint32_t dst)
{
    const struct paths *paths = search->paths;
    uint32_t link = search->link, owner = paths->owner[link];
    if (!link_is_trunk(paths, link))
        return owner != NONE &&
               (paths->ports[dst].receive == link || paths->ports[owner].send == link);
    const struct fabric_port *ports = paths->fabric->ports.items;
    struct pair_choice_span traced = paths_traced_across(paths, link);
    ARRAY_EACH (path, traced)
        if (path->pair.dst == dst && path->choice == search->lid_offset)
            return true;
    if (paths->ports[dst].leaf == NONE || fabric_is_traced(paths->fabric, link))
        return false;
    uint8_t exit = fabric_route(paths->fabric, ports[link].node,
                                (uint16_t)(ports[paths->ports[dst].send].lid + search->lid_offset));
    return exit == ports[link].number || exit == ROUTE_UNKNOWN;
}

static bool find_pair(const struct search *search, struct pair *best)
{
    const struct roster *roster = search->paths->roster;
    double least = INFINITY;
    unsigned tried = 0;
    for (uint32_t dst = 0; dst < roster->ports.count && tried < DESTINATIONS_TRIED; dst++) {
        bool is_reached = false;
        for (uint32_t src = 0; src < roster->ports.count && (src || may_lead_to(search, dst));
             src++) {
            struct pair pair = {(uint16_t)src, (uint16_t)dst};
            unsigned hops = roster_pair_is_tested(roster, src, dst)
                                ? hops_across(search->paths, pair, search->lid_offset, search->link)
                                : 0;
            if (!hops || map_get(&search->taken, key_of(pair)) != NONE)
                continue;
            is_reached = true;
            /* A slower pair would hide a slow link, so the rate counts before all else. */
            double gbps =
                LESSER(roster->ports.items[src].link_gbps, roster->ports.items[dst].link_gbps);
            double cost =
                hops + COST_OF_REUSE * (search->sends[src] + search->receives[dst] - gbps);
            *best = cost < least ? pair : *best;
            least = LESSER(least, cost);
        }
        tried += is_reached && !search->receives[dst];
    }
    return least < INFINITY;
}

static void count_use(struct search *search, struct pair pair)
{
    search->sends[pair.src]++;
    search->receives[pair.dst]++;
    map_put(&search->taken, key_of(pair), 0);
}

unsigned plan_path_choices(const struct fabric *fabric, const struct roster *roster)
{
    unsigned choices = roster_lids_each(roster);
    ARRAY_EACH (path, fabric->traced.all)
        choices = GREATER(choices, path->choice + 1U);
    return choices;
}

unsigned plan_pairs_across(const struct paths *paths, uint32_t link, unsigned lid_offset,
                           unsigned wanted, pair_list *pairs)
{
    size_t ports = paths->roster->ports.count;
    struct search search = {paths, link, lid_offset, memory_new(ports, sizeof(uint32_t)),
                            .receives = memory_new(ports, sizeof(uint32_t))};
    ARRAY_EACH (pair, *pairs)
        count_use(&search, *pair);
    unsigned added = 0;
    for (struct pair pair = {0}; added < wanted && find_pair(&search, &pair); added++)
        count_use(&search, *ARRAY_ADD(*pairs) = pair);
    free(search.sends);
    free(search.receives);
    map_free(&search.taken);
    return added;
}

/* One flow cannot show a link that is degraded but still faster than a host. */
static unsigned flows_to_fill(const struct paths *paths, uint32_t link)
{
    double fastest = 0;
    ARRAY_EACH (port, paths->roster->ports)
        if (port->rail != NONE)
            fastest = GREATER(fastest, port->link_gbps);
    if (!link_is_trunk(paths, link) || !(fastest > 0))
        return 1;
    return (unsigned)fmin(fmax(1, round(fabric_link_gbps(paths->fabric, link) / fastest)),
                          FLOWS_MAX);
}

/* Plans for the directions that are not marked as crossed, and marks those that it reaches. */
static void plan_uncrossed(const struct plan_input *input, unsigned least_pairs,
                           struct map *crossed, struct plan *plan)
{
    struct paths paths;
    unsigned offset = input->variant.lid_offset;
    paths_build(input->fabric, input->roster, input->settings, true, &paths);
    named_link_list named = named_links_find(input->settings->links, input->fabric, input->roster);
    pair_list pairs = {0};
    ARRAY_EACH (cable, named) {
        uint32_t link = named_link_of(&paths, cable);
        for (unsigned way = 0; link != NONE && way < 2; way++, link = link_opposite(&paths, link)) {
            if (map_get(crossed, link) != NONE)
                continue;
            unsigned wanted = GREATER(least_pairs, flows_to_fill(&paths, link)), have = 0;
            ARRAY_EACH (pair, pairs)
                have += hops_across(&paths, *pair, offset, link) > 0;
            if (have +
                plan_pairs_across(&paths, link, offset, wanted - LESSER(have, wanted), &pairs))
                map_put(crossed, link, 0);
        }
    }
    if (pairs.count)
        plan_pairs(input, &pairs, plan);
    ARRAY_FREE(pairs);
    ARRAY_FREE(named);
    paths_free(&paths);
}

void plan_links(const struct plan_input *input, struct plan *plan)
{
    struct map crossed = {0};
    plan_uncrossed(input, PAIRS_OF_A_LINK, &crossed, plan);
    map_free(&crossed);
}

void plan_links_after_scan(const struct plan_input *input, plan_list *further_lids,
                           struct plan *load)
{
    struct map crossed = {0};
    plan_uncrossed(input, 1, &crossed, load);
    if (!settings_has_test(input->settings, TEST_LOAD))
        plan_free(load);
    struct plan_input shifted = *input;
    unsigned choices = plan_path_choices(input->fabric, input->roster);
    for (unsigned offset = 1; offset < choices; offset++) {
        struct plan plan = {0};
        shifted.variant.lid_offset = (uint8_t)offset;
        plan_uncrossed(&shifted, PAIRS_OF_A_LINK, &crossed, &plan);
        if (plan.pairs.count)
            *ARRAY_ADD(*further_lids) = plan;
    }
    map_free(&crossed);
}
