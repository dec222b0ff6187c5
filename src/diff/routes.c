/* Forwarding entries that changed, and what that did to the balance. */
#include "ibmatrix/words.h"
#include "match.h"

#include <stdio.h>

/* Engines differ by a few routes on a link without anyone's job noticing. */
static const double balance_tolerance = 1.1;

struct lid_pair {
    uint16_t before, after;
};
typedef ARRAY(struct lid_pair) lid_list;

static void match_lids(const struct match *match, uint16_t subnet, lid_list *lids)
{
    const struct fabric *before = &match->before->fabric, *after = &match->after->fabric;
    for (uint32_t port = 0; port < before->ports.count; port++) {
        uint32_t later = match_port_after(match, port);
        if (later == NONE || fabric_node_of(before, port)->subnet != subnet ||
            !fabric_is_host_port(before, port) || !fabric_is_host_port(after, later))
            continue;
        const struct fabric_port *was = &before->ports.items[port],
                                 *is = &after->ports.items[later];
        for (unsigned offset = 0; was->lid && is->lid && offset < 1U << LESSER(was->lmc, is->lmc);
             offset++)
            *ARRAY_ADD(*lids) = (struct lid_pair){was->lid + offset, is->lid + offset};
    }
}

static void compare_table(const struct match *match, uint32_t node, const lid_list *lids,
                          struct route_changes *routes)
{
    uint64_t changed = 0;
    ARRAY_EACH (lid, *lids) {
        uint8_t was = fabric_route(&match->before->fabric, node, lid->before);
        uint8_t is = fabric_route(&match->after->fabric, match->node_after[node], lid->after);
        bool known = was != ROUTE_UNKNOWN && is != ROUTE_UNKNOWN;
        routes->compared += known;
        changed += known && was != is;
    }
    routes->changed += changed;
    routes->switches_changed += changed > 0;
}

static void compare_tables(const struct match *match, struct comparison *comparison)
{
    const struct fabric *before = &match->before->fabric;
    struct route_changes *routes = &comparison->routes;
    for (size_t subnet = 0; subnet < before->subnets.count; subnet++) {
        lid_list lids = {0};
        match_lids(match, (uint16_t)subnet, &lids);
        for (uint32_t node = 0; node < before->nodes.count; node++)
            if (before->nodes.items[node].routes && before->nodes.items[node].subnet == subnet &&
                match->node_after[node] != NONE)
                compare_table(match, node, &lids, routes);
        ARRAY_FREE(lids);
    }
    if (routes->changed)
        DIFF_ADD(comparison, "routes-changed", false, "%s of %s table entries changed, on %s",
                 words_count(routes->changed).text, words_count(routes->compared).text,
                 words_counted(routes->switches_changed, "switch", "switches").text);
}

static struct words range_of(struct trunk_loads loads)
{
    struct words words = words_count(loads.most);
    if (loads.least != loads.most)
        snprintf(words.text, sizeof words.text, "%.28s to %.28s", words_count(loads.least).text,
                 words_count(loads.most).text);
    return words;
}

static void compare_balance(struct comparison *comparison)
{
    const struct diff_side *before = comparison->before, *after = comparison->after;
    const struct fabric_summary *earlier = &before->diagnosis.fabric,
                                *later = &after->diagnosis.fabric;
    struct trunk_loads was = fabric_trunk_loads(&before->record.fabric, earlier->link_load);
    struct trunk_loads is = fabric_trunk_loads(&after->record.fabric, later->link_load);
    if (!was.directions || !is.directions ||
        (was.least == is.least && was.most == is.most && !comparison->routes.changed))
        return;
    /* More hosts make more pairs, whatever the routing. */
    double growth = (double)later->host_ports / (double)GREATER(earlier->host_ports, 1);
    bool worse =
        (double)is.most > (double)was.most * balance_tolerance * GREATER(growth * growth, 1);
    struct finding *change = DIFF_ADD(comparison, "balance", worse,
                                      "a link between switches carries %s pairs; it was %s",
                                      range_of(is).text, range_of(was).text);
    finding_number(change, "old_min", (double)was.least);
    finding_number(change, "old_max", (double)was.most);
    finding_number(change, "new_min", (double)is.least);
    finding_number(change, "new_max", (double)is.most);
}

void diff_routes(const struct match *match, struct comparison *comparison)
{
    const char *was = match->before->sm_engine_used, *is = match->after->sm_engine_used;
    if (*was && *is && strcmp(was, is) != 0)
        DIFF_ADD(comparison, "engine-changed", false, "the routing engine went from %s to %s", was,
                 is);
    compare_tables(match, comparison);
    if (diff_fabric_is(&match->before->fabric, EXTENT_WHOLE) &&
        diff_fabric_is(&match->after->fabric, EXTENT_WHOLE))
        compare_balance(comparison);
}
