/* Looks for a pair that crosses one link and keeps off the other doubtful ones. It varies one end
 * of a known pair at a time, so that it never enumerates all pairs. */
#include "probing.h"

enum {
    SWEEPS = 4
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

static bool crosses(const struct route *route, uint32_t link)
{
    for (unsigned i = 0; i < route->count; i++)
        if (route->parts[i] == link)
            return true;
    return false;
}

unsigned search_cost(const struct search *search, struct pair pair)
{
    const struct hearing *hearing = search->hearing;
    const struct inquiry *inquiry = hearing->inquiry;
    struct route route;
    parts_route(hearing->parts, pair, &route);
    if (!crosses(&route, search->link))
        return UINT32_MAX;
    unsigned cost = route_cost(search, &route);
    if (search->least_gbps > 0 && series_streams(hearing->series)) {
        double gbps = judge_physical_gbps(inquiry->judge, &route);
        cost += gbps > 0 && gbps < search->least_gbps ? SEARCH_USELESS : 0;
    }
    cost += route.broken ? SEARCH_USELESS : 0;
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

bool search_pair(const struct search *search, struct pair start, unsigned limit, struct pair *found)
{
    const struct hearing *hearing = search->hearing;
    const struct parts *parts = hearing->parts;
    const struct roster *roster = &parts->record->roster;
    struct probing *probing = hearing->inquiry->probing;
    if (parts->record->settings.chosen_pairs || !probing->room)
        return false;
    unsigned best = LESSER(limit, SEARCH_USELESS), allowed = best, here_cost = UINT32_MAX;
    struct pair here = start;
    for (unsigned sweep = 0; sweep < SWEEPS && best && probing->effort > 0; sweep++) {
        bool varies_src = sweep % 2;
        if (search->link ==
            (varies_src ? parts->ports[here.src].send : parts->ports[here.dst].receive))
            continue;
        struct pair pair = here;
        size_t ports = roster->ports.count, offset = random_below(&probing->random, ports);
        for (size_t i = 0; i < ports && best; i++, probing->effort--) {
            *(varies_src ? &pair.src : &pair.dst) = (uint16_t)((offset + i) % ports);
            if (!roster_pair_is_tested(roster, pair.src, pair.dst))
                continue;
            unsigned cost = search_cost(search, pair);
            if (cost < here_cost) {
                here = pair;
                here_cost = cost;
            }
            if (cost < best && is_fresh(hearing, pair)) {
                *found = pair;
                best = cost;
            }
        }
    }
    return best < allowed;
}
