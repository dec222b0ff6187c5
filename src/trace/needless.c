/* A path with a gap may meet another flow unnoticed, and its failure is hard to place. Where the
 * gap is only an answer that got lost, it is better not to measure that path at all. */
#include "graph.h"

enum {
    PATHS_KEPT_FOR_A_LINK = 3
};

/* False for a path that may hold what no other shows: a dead link, or a silent router. */
static bool has_idle_gap(const struct graph *graph, size_t index)
{
    const struct trace *trace = &graph->traces->items[index];
    bool has_gap = false;
    for (unsigned hop = 1; hop < trace->routers; hop++) {
        uint32_t link = graph->link_to[index][hop];
        has_gap |= link == NONE;
        if (link != NONE && (!graph->links.items[link].is_alive ||
                             !graph->routers.is_identified[graph->links.items[link].from]))
            return false;
    }
    return has_gap &&
           (trace_has_hop(trace, trace->routers - 1) || trace_has_hop(trace, trace->routers - 2));
}

/* Marks the routers that lie one link before a dead link on which several traces ended. */
static bool *mark_routers_before_dead_links(const struct graph *graph, const uint32_t *crossings)
{
    bool *marks = memory_new(graph->routers.parent.count, sizeof *marks);
    for (uint32_t dead = 0; dead < graph->links.count; dead++) {
        if (crossings[dead] < DEAD_END_TRACES || !graph_link_seems_dead(graph, dead))
            continue;
        LINKS_OUT_OF(link, graph, graph->links.items[dead].from)
        if (graph->links.items[link].to != NONE)
            marks[graph->links.items[link].to] = true;
    }
    return marks;
}

/* Such a trace lost an answer, and may then have met the dead link. Its path would fail with no
 * link to show for it. */
static bool ends_near_a_dead_link(const struct graph *graph, size_t index, const bool *is_before)
{
    const struct trace *trace = &graph->traces->items[index];
    unsigned hop = trace_silent_from(trace);
    if (hop + 1 >= trace->routers || graph->link_to[index][hop] != NONE)
        return false;
    uint32_t last = routers_at(&graph->routers, trace, hop - 1);
    return last != NONE && is_before[last];
}

static bool can_be_spared(const struct graph *graph, size_t index, const uint32_t *crossings)
{
    for (unsigned hop = 1; hop < graph->traces->items[index].routers; hop++)
        if (graph->link_to[index][hop] != NONE &&
            crossings[graph->link_to[index][hop]] <= PATHS_KEPT_FOR_A_LINK)
            return false;
    return true;
}

static void count_crossings(const struct graph *graph, size_t index, int change,
                            uint32_t *crossings)
{
    for (unsigned hop = 1; hop < graph->traces->items[index].routers; hop++)
        if (graph->link_to[index][hop] != NONE)
            crossings[graph->link_to[index][hop]] += change;
}

static uint64_t key_of(struct pair pair, unsigned choice)
{
    return (uint64_t)pair.src << 24 | (uint64_t)pair.dst << 8 | choice;
}

bool *graph_mark_needless_traces(const struct graph *graph)
{
    const struct trace *traces = graph->traces->items;
    bool *marks = memory_new(graph->traces->count, sizeof *marks);
    uint32_t *crossings = memory_new(graph->links.count, sizeof *crossings);
    struct map by_key = {0};
    for (uint32_t i = 0; i < graph->traces->count; i++) {
        count_crossings(graph, i, 1, crossings);
        map_put(&by_key, key_of(traces[i].pair, traces[i].choice), i);
    }
    bool *is_before = mark_routers_before_dead_links(graph, crossings);
    for (uint32_t i = 0; i < graph->traces->count; i++) {
        uint32_t back = map_get(&by_key, key_of(pair_reversed(traces[i].pair), traces[i].choice));
        if (marks[i] || back == NONE ||
            !(has_idle_gap(graph, i) || ends_near_a_dead_link(graph, i, is_before)) ||
            !can_be_spared(graph, i, crossings) || !can_be_spared(graph, back, crossings))
            continue;
        marks[i] = marks[back] = true;
        count_crossings(graph, i, -1, crossings);
        count_crossings(graph, back, -1, crossings);
    }
    map_free(&by_key);
    free(crossings);
    free(is_before);
    return marks;
}
