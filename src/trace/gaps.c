/* Works out what it can of the hops that did not answer. A dead link shows only in that way. */
#include "graph.h"

struct choices {
    uint32_t count[2], link[2]; /* by is_alive */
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
            found.count[facts->is_alive]++;
            found.link[facts->is_alive] = link;
        }
    }
    return found;
}

/* Two routers that follow each other have a cable, even if neither end ever answered. */
static void add_implied_cables(struct graph *graph, const struct trace *trace)
{
    for (unsigned hop = 1; hop < trace->routers; hop++) {
        uint32_t from = routers_identified_at(&graph->routers, trace, hop - 1),
                 to = routers_identified_at(&graph->routers, trace, hop);
        if (trace_has_hop(trace, hop) || from == NONE || to == NONE)
            continue;
        struct choices choices = links_between(graph, from, to);
        if (!choices.count[false] && !choices.count[true])
            graph_add_opposite(graph, graph_add_link(graph, from, to));
    }
}

/* A packet that went on took the only link there is, even if that link's answers all get lost. */
static void fill_passed_hops(struct graph *graph, const struct trace *trace, uint32_t *link_to)
{
    for (unsigned hop = 1; hop < trace_silent_from(trace); hop++) {
        uint32_t from = routers_identified_at(&graph->routers, trace, hop - 1),
                 to = routers_identified_at(&graph->routers, trace, hop);
        if (trace_has_hop(trace, hop) || from == NONE || to == NONE)
            continue;
        struct choices choices = links_between(graph, from, to);
        if (choices.count[false] + choices.count[true] > 1)
            continue;
        link_to[hop] = choices.link[choices.count[true]];
        graph->links.items[link_to[hop]].is_alive = true;
    }
}

/* A packet that drew no more answers took the one link that nothing is known to have passed. If
 * there is none, only its answers were lost, unless a link may have a dead twin. */
static void fill_last_hops(const struct graph *graph, const struct trace *trace, uint32_t *link_to)
{
    unsigned hop = trace_silent_from(trace);
    for (uint32_t from = routers_identified_at(&graph->routers, trace, hop - 1);
         from != NONE && hop < trace->routers; hop++) {
        uint32_t to = routers_identified_at(&graph->routers, trace, hop);
        struct choices choices = links_between(graph, from, to);
        if (choices.count[false] == 1)
            link_to[hop] = choices.link[false];
        else if (to != NONE && choices.count[true] == 1 && !choices.count[false] &&
                 !graph->has_parallel_cables)
            link_to[hop] = choices.link[true];
        from = link_to[hop] == NONE ? NONE : graph->links.items[link_to[hop]].to;
    }
}

void graph_fill_gaps(struct graph *graph)
{
    const trace_list *traces = graph->traces;
    ARRAY_EACH (trace, *traces)
        add_implied_cables(graph, trace);
    for (size_t i = 0; i < traces->count; i++)
        fill_passed_hops(graph, &traces->items[i], graph->link_to[i]);
    ARRAY_EACH (link, graph->links)
        graph->has_parallel_cables |= links_between(graph, link->from, link->to).count[true] > 1;
    for (size_t i = 0; i < traces->count; i++)
        if (traces->items[i].routers > 1)
            fill_last_hops(graph, &traces->items[i], graph->link_to[i]);
}
