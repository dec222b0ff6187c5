/* Chooses what to trace. In each turn every port meets one other, at random, and the two trace
 * each other. When a rail has run out of partners, it starts again with the next flow label. */
#include "graph.h"

#include <math.h>

enum {
    TURNS_A_BATCH = 8,
    TURNS_MAX = 512,
    /* The most ports of a rail for which all pairs are traced. */
    ALL_PAIRS_PORTS_MAX = 64,
    /* Its firmware chooses a QP's source port, whatever the flow label. */
    VENDOR_BROADCOM = 0x14e4
};
/* The chance that is accepted of a link going unseen, anywhere in the fabric. */
static const double risk_of_unseen_link = 0.01;

typedef ARRAY(uint16_t) rail;

struct survey {
    const struct trace_sender *sender;
    const struct roster *roster;
    bool wants_all_pairs;
    ARRAY(rail) rails;
    trace_list traces;
    struct map routers_between; /* by pair_key */
    bool *wants_more;           /* by roster port */
    uint32_t *traces_sent;      /* by roster port */
};

bool *trace_mark_routed_ports(const struct roster *roster)
{
    const struct roster_port *ports = roster->ports.items;
    bool *routed = memory_new(roster->ports.count, sizeof *routed);
    struct map first_of_rail = {0};
    for (uint32_t i = 0; i < roster->ports.count; i++) {
        if (ports[i].rail == NONE || !roster_ip_network(&ports[i]))
            continue;
        if (map_get(&first_of_rail, ports[i].rail) == NONE)
            map_put(&first_of_rail, ports[i].rail, i);
        uint32_t first = map_get(&first_of_rail, ports[i].rail);
        routed[first] |= roster_ip_network(&ports[i]) != roster_ip_network(&ports[first]);
    }
    for (uint32_t i = 0; i < roster->ports.count; i++)
        if (ports[i].rail != NONE && roster_ip_network(&ports[i]))
            routed[i] = routed[map_get(&first_of_rail, ports[i].rail)];
    map_free(&first_of_rail);
    return routed;
}

/* Ports are placed by address, so those that share one cannot take part. */
static void list_rails(struct survey *survey)
{
    struct map by_number = {0}, is_shared = {0};
    ARRAY_EACH (port, survey->roster->ports)
        map_put(&is_shared, ip_key(port->gid), map_get(&is_shared, ip_key(port->gid)) != NONE);
    uint64_t random = 1;
    for (uint32_t i = 0; i < survey->roster->ports.count; i++) {
        const struct roster_port *port = &survey->roster->ports.items[i];
        if (!survey->wants_more[i] || port->vendor_id == VENDOR_BROADCOM ||
            map_get(&is_shared, ip_key(port->gid)))
            continue;
        uint32_t index = map_get(&by_number, port->rail);
        rail *ports =
            index < survey->rails.count ? &survey->rails.items[index] : ARRAY_ADD(survey->rails);
        map_put(&by_number, port->rail, (uint32_t)(ports - survey->rails.items));
        uint16_t *last = ARRAY_ADD(*ports);
        uint16_t *place = &ports->items[random_below(&random, ports->count)];
        *last = *place;
        *place = (uint16_t)i;
    }
    map_free(&by_number);
    map_free(&is_shared);
}

static void list_turn(const struct survey *survey, const rail *ports, size_t turn,
                      trace_list *batch)
{
    size_t count = ports->count, choice = turn / count;
    bool is_owed = survey->wants_all_pairs && !choice && count <= ALL_PAIRS_PORTS_MAX;
    for (size_t i = 0; i < count && choice <= UINT8_MAX; i++) {
        struct pair pair = {ports->items[i], ports->items[(turn + count - i) % count]};
        if (pair.src != pair.dst &&
            (is_owed || survey->wants_more[pair.src] || survey->wants_more[pair.dst]))
            *ARRAY_ADD(*batch) = (struct trace){.pair = pair, .choice = (uint8_t)choice};
    }
}

/* A trace must stop at the last router, as the peer's adapter would take its packet for RoCE. A
 * pair whose paths differ in length is left untraced. */
static bool count_routers(struct survey *survey, trace_list *batch)
{
    const uint32_t unequal = ROUTERS_UNKNOWN - 1;
    struct map *between = &survey->routers_between, listed = {0};
    trace_list unknown = {0};
    ARRAY_EACH (trace, *batch) {
        uint64_t key = (uint64_t)trace->pair.src << 16 | trace->pair.dst;
        if (map_get(between, pair_connection_key(trace->pair)) == NONE &&
            map_get(&listed, key) == NONE)
            *ARRAY_ADD(unknown) = *trace;
        map_put(&listed, key, true);
    }
    bool done =
        survey->sender->count_routers(survey->sender->context, unknown.items, unknown.count);
    ARRAY_EACH (trace, unknown) {
        uint32_t earlier = map_get(between, pair_connection_key(trace->pair));
        if (trace->routers != ROUTERS_UNKNOWN)
            map_put(between, pair_connection_key(trace->pair),
                    earlier == NONE || earlier == trace->routers ? trace->routers : unequal);
    }
    size_t kept = 0;
    ARRAY_EACH (trace, *batch) {
        uint32_t routers = map_get(between, pair_connection_key(trace->pair));
        trace->routers = (uint8_t)routers;
        if (routers <= TRACED_ROUTERS_MAX)
            batch->items[kept++] = *trace;
    }
    batch->count = kept;
    ARRAY_FREE(unknown);
    map_free(&listed);
    return done;
}

static bool trace_batch(struct survey *survey, trace_list *batch)
{
    if (!count_routers(survey, batch))
        return false;
    ARRAY_EACH (trace, *batch)
        trace->asks_gateway = trace->routers > 1 && !survey->traces_sent[trace->pair.src]++;
    bool done = survey->sender->find_hops(survey->sender->context, batch->items, batch->count);
    ARRAY_EACH (trace, *batch)
        *ARRAY_ADD(survey->traces) = *trace;
    return done;
}

/* Traces one path of each port again. Switches that spray packets fail this. */
static bool check_steadiness(struct survey *survey, enum trace_outcome *outcome)
{
    uint32_t *first = indices_new(survey->roster->ports.count);
    trace_list again = {0};
    ARRAY_EACH (trace, survey->traces) {
        if (trace->routers < 2 || first[trace->pair.src] != NONE)
            continue;
        first[trace->pair.src] = (uint32_t)(trace - survey->traces.items);
        survey->traces_sent[trace->pair.src]++;
        *ARRAY_ADD(again) =
            (struct trace){.pair = trace->pair, .choice = trace->choice, .routers = trace->routers};
    }
    bool done = survey->sender->find_hops(survey->sender->context, again.items, again.count);
    ARRAY_EACH (trace, again) {
        const struct trace *earlier = &survey->traces.items[first[trace->pair.src]];
        for (unsigned hop = 1; hop < trace->routers; hop++)
            if (trace_has_hop(trace, hop) && trace_has_hop(earlier, hop) &&
                memcmp(trace->hops[hop], earlier->hops[hop], 16) != 0)
                *outcome = TRACE_UNSTEADY;
    }
    free(first);
    ARRAY_FREE(again);
    return done;
}

static enum trace_outcome first_outcome(const trace_list *traces)
{
    enum trace_outcome outcome = traces->count ? TRACE_NOT_ROUTED : TRACE_BLOCKED;
    ARRAY_EACH (trace, *traces) {
        for (unsigned hop = 1; hop < trace->routers; hop++) {
            if (trace_has_hop(trace, hop))
                return TRACE_DONE;
            outcome = TRACE_SILENT;
        }
    }
    return outcome;
}

/* The links by which a router sends up, or by which it receives from above. They share traffic
 * evenly. */
struct bundle {
    uint32_t links, traces;
};

static struct bundle *bundle_at(const struct graph *graph, struct bundle *bundles,
                                const struct trace *trace, unsigned hop)
{
    uint32_t link = graph->link_to[trace - graph->traces->items][hop];
    if (link == NONE || !trace_has_hop(trace, hop))
        return NULL;
    const struct graph_link *facts = &graph->links.items[link];
    return 2 * hop < trace->routers ? &bundles[2 * (size_t)facts->from]
                                    : &bundles[2 * (size_t)facts->to + 1];
}

/* Marks the ports whose traces cross a bundle that could have one more link than was seen. Returns
 * whether there are any. */
static bool mark_ports_that_want_more(struct survey *survey, const struct graph *graph)
{
    struct bundle *bundles = memory_new(2 * graph->routers.parent.count, sizeof *bundles);
    bool *counted = memory_new(graph->links.count, sizeof *counted), any = false;
    size_t bundle_count = 0;
    ARRAY_EACH (trace, survey->traces) {
        for (unsigned hop = 1; hop < trace->routers; hop++) {
            struct bundle *bundle = bundle_at(graph, bundles, trace, hop);
            if (!bundle)
                continue;
            bool *is_counted = &counted[graph->link_to[trace - survey->traces.items][hop]];
            bundle_count += !bundle->traces++;
            bundle->links += !*is_counted;
            *is_counted = true;
        }
    }
    memset(survey->wants_more, 0, survey->roster->ports.count * sizeof *survey->wants_more);
    ARRAY_EACH (trace, survey->traces) {
        for (unsigned hop = 1; hop < trace->routers; hop++) {
            const struct bundle *bundle = bundle_at(graph, bundles, trace, hop);
            double more = bundle ? bundle->links + 1 : 1;
            if (bundle && more * pow(1 - 1 / more, bundle->traces) * (double)bundle_count >
                              risk_of_unseen_link)
                any = survey->wants_more[2 * hop < trace->routers ? trace->pair.src
                                                                  : trace->pair.dst] = true;
        }
    }
    free(bundles);
    free(counted);
    return any;
}

static bool explore(struct survey *survey, struct graph *graph, struct trace_summary *summary)
{
    bool done = true;
    for (size_t first = 0; done && first < TURNS_MAX; first += TURNS_A_BATCH) {
        trace_list batch = {0};
        for (size_t turn = first; turn < first + TURNS_A_BATCH; turn++)
            ARRAY_EACH (ports, survey->rails)
                list_turn(survey, ports, turn, &batch);
        if (first && (!batch.count || !survey->sender->has_time(survey->sender->context))) {
            ARRAY_FREE(batch);
            break;
        }
        done = trace_batch(survey, &batch);
        ARRAY_FREE(batch);
        if (!first)
            summary->outcome = first_outcome(&survey->traces);
        if (!first && done && summary->outcome == TRACE_DONE)
            done = check_steadiness(survey, &summary->outcome);
        graph_free(graph);
        if (!graph_build(&survey->traces, survey->roster->ports.count, graph) &&
            summary->outcome == TRACE_DONE)
            summary->outcome = TRACE_UNCLEAR;
        if (summary->outcome != TRACE_DONE)
            break;
        summary->is_complete = !mark_ports_that_want_more(survey, graph);
    }
    return done;
}

/* What an outline or an earlier run's traces say of these ports is superseded. */
static bool is_superseded(const struct fabric *fabric, const struct roster *roster)
{
    ARRAY_EACH (subnet, fabric->subnets)
        if (subnet->extent != EXTENT_OUTLINE && subnet->extent != EXTENT_TRACED)
            return false;
    ARRAY_EACH (port, roster->ports)
        if (port->rail != NONE && port->layer != LAYER_ETHERNET)
            return false;
    return true;
}

static bool adopt(const struct graph *graph, struct roster *roster, struct fabric *fabric)
{
    struct fabric fresh = {0};
    bool replaces = is_superseded(fabric, roster);
    if (!graph_add_to_fabric(graph, roster, replaces ? &fresh : fabric))
        return false;
    if (replaces) {
        fabric_free(fabric);
        *fabric = fresh;
    }
    roster_place(roster, fabric);
    return true;
}

bool trace_survey(const struct trace_sender *sender, bool wants_all_pairs, struct roster *roster,
                  struct fabric *fabric, struct trace_summary *summary)
{
    struct survey survey = {.sender = sender,
                            .roster = roster,
                            .wants_all_pairs = wants_all_pairs,
                            .wants_more = trace_mark_routed_ports(roster),
                            .traces_sent = memory_new(roster->ports.count, sizeof(uint32_t))};
    struct graph graph = {0};
    *summary = (struct trace_summary){0};
    list_rails(&survey);
    bool done = !survey.rails.count || explore(&survey, &graph, summary);
    if (done && summary->outcome == TRACE_DONE && !adopt(&graph, roster, fabric))
        summary->outcome = TRACE_UNCLEAR;
    for (size_t port = 0; port < roster->ports.count; port++) {
        summary->traces += survey.traces_sent[port];
        summary->ports += survey.traces_sent[port] > 0;
        summary->most_of_a_port = GREATER(summary->most_of_a_port, survey.traces_sent[port]);
    }
    ARRAY_EACH (path, fabric->traced.all)
        summary->partial_traces += !traced_path_is_whole(path);
    ARRAY_EACH (link, graph.links)
        summary->links += link->was_seen;
    graph_free(&graph);
    ARRAY_EACH (ports, survey.rails)
        ARRAY_FREE(*ports);
    ARRAY_FREE(survey.rails);
    ARRAY_FREE(survey.traces);
    map_free(&survey.routers_between);
    free(survey.wants_more);
    free(survey.traces_sent);
    return done;
}
