/* Finds the links between the routers, and pairs them into cables. */
#include "graph.h"

uint32_t graph_add_link(struct graph *graph, uint32_t from, uint32_t to)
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

void graph_add_opposite(struct graph *graph, uint32_t link)
{
    uint32_t added =
        graph_add_link(graph, graph->links.items[link].to, graph->links.items[link].from);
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
                uint32_t link =
                    graph_add_link(graph, from, routers_at(&graph->routers, trace, hop));
                memcpy(graph->links.items[link].address, trace->hops[hop], 16);
                graph->links.items[link].was_seen = graph->links.items[link].is_alive = true;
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
        graph_add_opposite(graph, link);
        if (graph->routers.by_interface &&
            (usual_gap == GAP_IN_SLASH_31 || usual_gap == GAP_IN_SLASH_30)) {
            uint8_t *address = graph->links.items[graph->links.count - 1].address;
            memcpy(address, graph->links.items[link].address, 16);
            address[15] ^= (uint8_t)usual_gap;
        }
    }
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
    graph_fill_gaps(graph);
    graph_add_dead_cables(graph);
    return true;
}

void graph_free(struct graph *graph)
{
    routers_free(&graph->routers);
    ARRAY_FREE(graph->links);
    free(graph->first_link);
    free(graph->link_to);
}
