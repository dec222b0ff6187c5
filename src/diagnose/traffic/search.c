/* Looks for a pair that crosses one link and keeps off the other doubtful ones. It varies one end
 * of a known pair at a time, so that it never enumerates all pairs. */
#include "probing.h"

enum {
    SWEEPS = 4,
    OTHER_DESTINATIONS_MAX = 4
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
    for (size_t i = 0; i < ports && climb->best; i++, probing->effort--) {
        *(varies_src ? &pair.src : &pair.dst) = (uint16_t)((offset + i) % ports);
        if (!roster_pair_is_tested(roster, pair.src, pair.dst))
            continue;
        unsigned cost = search_cost(search, pair);
        if (cost < climb->here_cost) {
            climb->here = pair;
            climb->here_cost = cost;
        }
        if (cost < climb->best && is_fresh(search->hearing, pair)) {
            *climb->found = pair;
            climb->best = cost;
        }
    }
}

/* On uneven tables, a link may serve its other destinations only from other leaves. */
static void try_other_destinations(struct climb *climb, unsigned allowed, uint16_t tried)
{
    const struct parts *parts = climb->search->hearing->parts;
    uint32_t link = climb->search->link;
    if (!parts_is_cabled(parts, link) || parts->owner[link] != NONE)
        return;
    const struct fabric_port *ports = parts->fabric->ports.items;
    unsigned left = OTHER_DESTINATIONS_MAX;
    for (size_t dst = 0; dst < parts->record->roster.ports.count && left && climb->best == allowed;
         dst++) {
        if (dst == tried || parts->ports[dst].leaf == NONE ||
            fabric_route(parts->fabric, ports[link].node, ports[parts->ports[dst].send].lid) !=
                ports[link].number)
            continue;
        /* Tables also hold entries that no route uses; those do not count. */
        climb->here.dst = (uint16_t)dst;
        climb->here_cost = UINT32_MAX;
        sweep(climb, true);
        left -= climb->here_cost != UINT32_MAX;
    }
}

bool search_pair(const struct search *search, struct pair start, unsigned limit, struct pair *found)
{
    const struct hearing *hearing = search->hearing;
    if (hearing->parts->record->settings.chosen_pairs || !hearing->inquiry->probing->room)
        return false;
    unsigned allowed = LESSER(limit, SEARCH_USELESS);
    struct climb climb = {search, start, found, UINT32_MAX, allowed};
    for (unsigned i = 0; i < SWEEPS; i++)
        sweep(&climb, i % 2);
    if (limit >= SEARCH_USELESS)
        try_other_destinations(&climb, allowed, start.dst);
    return climb.best < allowed;
}
