/* Looks for a pair that crosses one link and keeps off the other doubtful ones. It varies one end
 * of a known pair at a time, so that it never enumerates all pairs. */
#include "probing.h"

enum {
    SWEEPS = 4,
    /* Tables also hold many entries that no route uses. */
    SWEPT_LEAVES_MAX = 4096
};

static unsigned route_cost(const struct search *search, const struct route *route)
{
    const struct parts *parts = search->hearing->parts;
    unsigned cost = 0;
    for (unsigned i = 0; i < route->count; i++) {
        uint32_t link = route->parts[i];
        if (link == search->link || link >= parts_link_count(parts) || !search->doubts[link])
            continue;
        bool rules_out =
            search->doubts[link] == DOUBT_BLAMED && !parts_contains(parts, search->suspect, link);
        cost += rules_out ? SEARCH_USELESS : SEARCH_UNCLEARED_COST;
    }
    return cost;
}

unsigned search_cost(const struct search *search, struct pair pair)
{
    const struct hearing *hearing = search->hearing;
    const struct inquiry *inquiry = hearing->inquiry;
    struct route route;
    parts_route(hearing->parts, pair, &route);
    if (!route_crosses(&route, search->link))
        return UINT32_MAX;
    unsigned cost = route_cost(search, &route);
    if (search->least_gbps > 0 && series_streams(hearing->series)) {
        double gbps = judge_physical_gbps(inquiry->judge, &route);
        cost += gbps > 0 && gbps < search->least_gbps ? SEARCH_USELESS : 0;
    }
    cost += route.broken || pair.dst == search->not_to ? SEARCH_USELESS : 0;
    parts_route(hearing->parts, pair_reversed(pair), &route);
    cost += route.broken ? SEARCH_USELESS : 0;
    if (search->legs & LEG_BACK)
        cost += route_cost(search, &route);
    enum test test = hearing->series->test;
    if (blame_find(inquiry, SYMPTOM_FAILED, test, pair, LEG_BOTH) ||
        blame_find(inquiry, hearing->symptom, test, pair, LEG_BOTH))
        cost += SEARCH_USELESS;
    return cost;
}

static bool is_fresh(const struct hearing *hearing, struct pair pair)
{
    const struct series *series = hearing->series;
    return !results_of_pair(series->span, pair).count &&
           !probing_has_asked(hearing->inquiry->probing, pair, series->test, series->size_bytes);
}

struct climb {
    const struct search *search;
    struct pair here, *found;
    unsigned here_cost, best;
};

/* A cheap test that spares most traces: the link's own switch must send that way. */
static bool may_lead_to(const struct search *search, uint16_t dst)
{
    const struct parts *parts = search->hearing->parts;
    const struct fabric_port *ports = parts->fabric->ports.items;
    if (!parts_is_cabled(parts, search->link) || parts->ports[dst].leaf == NONE ||
        !fabric_node_of(parts->fabric, search->link)->routes)
        return true;
    return fabric_route(parts->fabric, ports[search->link].node,
                        ports[parts->ports[dst].send].lid) == ports[search->link].number;
}

static void sweep(struct climb *climb, bool varies_src)
{
    const struct search *search = climb->search;
    const struct parts *parts = search->hearing->parts;
    const struct roster *roster = &parts->record->roster;
    struct probing *probing = search->hearing->inquiry->probing;
    struct pair pair = climb->here;
    if (probing->effort <= 0 ||
        search->link == (varies_src ? parts->ports[pair.src].send : parts->ports[pair.dst].receive))
        return;
    size_t ports = roster->ports.count, offset = random_below(&probing->random, ports);
    /* The ports of a leaf share their trunks, so one that is free of doubt speaks for the rest. */
    bool *leaf_done = memory_new(parts->leaves.count, sizeof *leaf_done);
    for (size_t i = 0; i < ports && climb->best; i++) {
        *(varies_src ? &pair.src : &pair.dst) = (uint16_t)((offset + i) % ports);
        const struct parts_port *src = &parts->ports[pair.src];
        if (varies_src ? src->leaf != NONE && leaf_done[src->leaf] : !may_lead_to(search, pair.dst))
            continue;
        if (!roster_pair_is_tested(roster, pair.src, pair.dst))
            continue;
        probing->effort--;
        unsigned cost = search_cost(search, pair);
        bool own_doubt = search->doubts[src->send] || search->doubts[src->receive] ||
                         search->hearing->inquiry->blame[src->send].on_data ||
                         search->hearing->inquiry->blame[src->receive].on_data;
        if (src->leaf != NONE &&
            (cost == UINT32_MAX || (cost >= climb->best && !own_doubt && !search->least_gbps)))
            leaf_done[src->leaf] = true;
        if (cost < climb->here_cost) {
            climb->here = pair;
            climb->here_cost = cost;
        }
        if (cost < climb->best && is_fresh(search->hearing, pair)) {
            *climb->found = pair;
            climb->best = cost;
        }
    }
    free(leaf_done);
}

/* On uneven tables, a link may serve its other destinations only from other leaves. */
static void try_other_destinations(struct climb *climb, unsigned allowed, uint16_t tried)
{
    const struct parts *parts = climb->search->hearing->parts;
    uint32_t link = climb->search->link;
    if (!parts_is_cabled(parts, link) || parts->owner[link] != NONE)
        return;
    size_t left = SWEPT_LEAVES_MAX / GREATER(parts->leaves.count, 1);
    for (size_t dst = 0; dst < parts->record->roster.ports.count && left && climb->best == allowed;
         dst++) {
        if (dst == tried || !may_lead_to(climb->search, (uint16_t)dst))
            continue;

        climb->here.dst = (uint16_t)dst;
        climb->here_cost = UINT32_MAX;
        sweep(climb, true);
        left--;
    }
}

bool search_pair(const struct search *search, struct pair start, unsigned limit, struct pair *found)
{
    const struct hearing *hearing = search->hearing;
    if (hearing->parts->record->settings.chosen_pairs || !hearing->inquiry->probing->room)
        return false;
    unsigned allowed = LESSER(limit, SEARCH_USELESS);
    struct climb climb = {search, start, found, UINT32_MAX, allowed};
    for (unsigned i = 0; i < SWEEPS && climb.best; i++) {
        unsigned before = climb.here_cost;
        sweep(&climb, i % 2);
        if (i && climb.here_cost == before)
            break;
    }
    if (limit >= SEARCH_USELESS)
        try_other_destinations(&climb, allowed, start.dst);
    return climb.best < allowed;
}
