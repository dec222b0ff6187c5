/* Finds the links between the routers, pairs them into cables, and works out what it can of the
 * hops that did not answer. A dead link shows only in that way. */
#include "graph.h"

enum {
    /* Fewer traces that end at one router may have met its limit on ICMP. */
    DEAD_END_TRACES = 3
};

#define LINKS_OUT_OF(link, graph, router)                                                          \
    for (uint32_t link = (graph)->first_link[router]; (link) != NONE;                              \
         (link) = (graph)->links.items[link].next)

static uint32_t add_link(struct graph *graph, uint32_t from, uint32_t to)
{
    uint32_t link = (uint32_t)graph->links.count;
    *ARRAY_ADD(graph->links) =
        (struct graph_link){.from = from,
                            .to = to,
                            .opposite = NONE,
                            .next = from == NONE ? NONE : graph->first_link[from]};
    if (from != NONE)
        graph->first_link[from] = link;
    return link;
}

static void add_opposite(struct graph *graph, uint32_t link)
{
    uint32_t added = add_link(graph, graph->links.items[link].to, graph->links.items[link].from);
    graph->links.items[link].opposite = added;
    graph->links.items[added].opposite = link;
}

static void add_seen_links(struct graph *graph)
{
    struct map by_arrival = {0};
    ARRAY_EACH (trace, *graph->traces) {
        for (unsigned hop = 1; hop < trace->routers; hop++) {
            uint32_t from = routers_at(&graph->routers, trace, hop - 1);
            if (!trace_has_hop(trace, hop) || from == NONE)
                continue;
            uint64_t key = (uint64_t)from << 32 |
                           map_get(&graph->routers.by_address, ip_key(trace->hops[hop]));
            if (map_get(&by_arrival, key) == NONE) {
                uint32_t link = add_link(graph, from, routers_at(&graph->routers, trace, hop));
                memcpy(graph->links.items[link].address, trace->hops[hop], 16);
                graph->links.items[link].was_seen = true;
                map_put(&by_arrival, key, link);
            }
            graph->link_to[trace - graph->traces->items][hop] = map_get(&by_arrival, key);
        }
    }
    map_free(&by_arrival);
}

static uint64_t address_gap(const struct graph *graph, uint32_t a, uint32_t b)
{
    return ip_key(graph->links.items[a].address) ^ ip_key(graph->links.items[b].address);
}

/* The two ends of a cable share a small IP network, which tells parallel cables apart. */
static uint32_t nearest_opposite(const struct graph *graph, uint32_t link)
{
    uint32_t nearest = NONE;
    LINKS_OUT_OF(other, graph, graph->links.items[link].to)
    if (graph->links.items[other].to == graph->links.items[link].from &&
        graph->links.items[other].was_seen &&
        (nearest == NONE || address_gap(graph, link, other) < address_gap(graph, link, nearest)))
        nearest = other;
    return nearest;
}

/* Where every cable is a /31, or every one a /30, one end's address gives the other's. */
static void pair_into_cables(struct graph *graph)
{
    uint32_t seen = (uint32_t)graph->links.count;
    uint64_t usual_gap = 0;
    for (uint32_t link = 0; link < seen; link++) {
        uint32_t other = nearest_opposite(graph, link);
        if (other == NONE || nearest_opposite(graph, other) != link)
            continue;
        graph->links.items[link].opposite = other;
        uint64_t gap = address_gap(graph, link, other);
        usual_gap = !usual_gap || usual_gap == gap ? gap : UINT64_MAX;
    }
    for (uint32_t link = 0; link < seen; link++) {
        if (graph->links.items[link].opposite != NONE)
            continue;
        add_opposite(graph, link);
        if (graph->routers.by_interface && (usual_gap == 1 || usual_gap == 3)) {
            uint8_t *address = graph->links.items[graph->links.count - 1].address;
            memcpy(address, graph->links.items[link].address, 16);
            address[15] ^= (uint8_t)usual_gap;
        }
    }
}

static uint32_t identified_at(const struct graph *graph, const struct trace *trace, unsigned hop)
{
    uint32_t router = routers_at(&graph->routers, trace, hop);
    return router != NONE && graph->routers.is_identified[router] ? router : NONE;
}

static bool ends_before(const struct trace *trace, unsigned hop)
{
    while (hop < trace->routers && !trace_has_hop(trace, hop))
        hop++;
    return hop == trace->routers;
}

struct choices {
    uint32_t count[2], link[2]; /* by was_seen */
};

/* to may be NONE for any router that is identified. */
static struct choices links_between(const struct graph *graph, uint32_t from, uint32_t to)
{
    struct choices found = {0};
    LINKS_OUT_OF(link, graph, from)
    {
        const struct graph_link *facts = &graph->links.items[link];
        if (to == NONE ? facts->to != NONE && graph->routers.is_identified[facts->to]
                       : facts->to == to) {
            found.count[facts->was_seen]++;
            found.link[facts->was_seen] = link;
        }
    }
    return found;
}

/* Two routers that follow each other have a cable, even if neither end ever answered. */
static void add_implied_cables(struct graph *graph, const struct trace *trace)
{
    for (unsigned hop = 1; hop < trace->routers; hop++) {
        uint32_t from = identified_at(graph, trace, hop - 1), to = identified_at(graph, trace, hop);
        if (trace_has_hop(trace, hop) || from == NONE || to == NONE)
            continue;
        struct choices choices = links_between(graph, from, to);
        if (!choices.count[false] && !choices.count[true])
            add_opposite(graph, add_link(graph, from, to));
    }
}

/* A packet that drew no answer took the one link that never gives any. A link that does is
 * assumed only if the packet went on, since it may have a dead twin. */
static void fill_silent_hops(struct graph *graph, const struct trace *trace, uint32_t *link_to)
{
    for (unsigned hop = 1; hop < trace->routers; hop++) {
        uint32_t from = identified_at(graph, trace, hop - 1), to = identified_at(graph, trace, hop);
        bool ends = ends_before(trace, hop);
        if (trace_has_hop(trace, hop) || from == NONE || (to == NONE && !ends))
            continue;
        struct choices choices = links_between(graph, from, to);
        if (choices.count[false] == 1)
            link_to[hop] = choices.link[false];
        else if (!choices.count[false] && choices.count[true] == 1 && !ends)
            link_to[hop] = choices.link[true];
    }
}

/* The first hop of a trace that ends two routers early or more, by no link that is known. */
static unsigned dead_end_of(const struct graph *graph, size_t index)
{
    const struct trace *trace = &graph->traces->items[index];
    for (unsigned hop = 1; hop + 1 < trace->routers; hop++)
        if (ends_before(trace, hop))
            return graph->link_to[index][hop] == NONE &&
                           identified_at(graph, trace, hop - 1) != NONE
                       ? hop
                       : 0;
    return 0;
}

/* A cable that is dead both ways leads to a router that cannot be told. Where most traces end,
 * the routers beyond are merely silent. */
static void add_dead_ends(struct graph *graph)
{
    struct exit {
        uint32_t passed, ended, link_plus_one;
    } *exits = memory_new(graph->routers.parent.count, sizeof *exits);
    for (size_t i = 0; i < graph->traces->count; i++) {
        const struct trace *trace = &graph->traces->items[i];
        for (unsigned hop = 1; hop < trace->routers; hop++)
            if (trace_has_hop(trace, hop) && graph->link_to[i][hop] != NONE)
                exits[graph->links.items[graph->link_to[i][hop]].from].passed++;
        unsigned hop = dead_end_of(graph, i);
        if (hop)
            exits[identified_at(graph, trace, hop - 1)].ended++;
    }
    for (size_t i = 0; i < graph->traces->count; i++) {
        unsigned hop = dead_end_of(graph, i);
        if (!hop)
            continue;
        uint32_t router = identified_at(graph, &graph->traces->items[i], hop - 1);
        struct exit *exit = &exits[router];
        if (exit->ended < DEAD_END_TRACES || exit->ended > 2 * exit->passed)
            continue;
        if (!exit->link_plus_one) {
            exit->link_plus_one = add_link(graph, router, NONE) + 1;
            add_opposite(graph, exit->link_plus_one - 1);
        }
        graph->link_to[i][hop] = exit->link_plus_one - 1;
    }
    free(exits);
}

bool graph_build(const trace_list *traces, size_t port_count, struct graph *graph)
{
    *graph = (struct graph){.traces = traces};
    if (!routers_identify(traces, port_count, &graph->routers))
        return false;
    graph->first_link = indices_new(graph->routers.parent.count);
    graph->link_to = (void *)indices_new(traces->count * TRACED_ROUTERS_MAX);
    add_seen_links(graph);
    pair_into_cables(graph);
    ARRAY_EACH (trace, *traces)
        add_implied_cables(graph, trace);
    for (size_t i = 0; i < traces->count; i++)
        fill_silent_hops(graph, &traces->items[i], graph->link_to[i]);
    add_dead_ends(graph);
    return true;
}

void graph_free(struct graph *graph)
{
    routers_free(&graph->routers);
    ARRAY_FREE(graph->links);
    free(graph->first_link);
    free(graph->link_to);
}
