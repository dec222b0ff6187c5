/* Works out what it can of the hops that did not answer. A dead link shows only in that way. */
#include "graph.h"

enum {
    /* Fewer traces that end at one router may have met its limit on ICMP. */
    DEAD_END_TRACES = 3
};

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
        uint32_t from = identified_at(graph, trace, hop - 1), to = identified_at(graph, trace, hop);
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
    for (unsigned hop = 1; !ends_before(trace, hop); hop++) {
        uint32_t from = identified_at(graph, trace, hop - 1), to = identified_at(graph, trace, hop);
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
    unsigned hop = 1;
    while (!ends_before(trace, hop))
        hop++;
    for (uint32_t from = identified_at(graph, trace, hop - 1); from != NONE && hop < trace->routers;
         hop++) {
        uint32_t to = identified_at(graph, trace, hop);
        struct choices choices = links_between(graph, from, to);
        if (choices.count[false] == 1)
            link_to[hop] = choices.link[false];
        else if (to != NONE && choices.count[true] == 1 && !choices.count[false] &&
                 !graph->has_parallel_cables)
            link_to[hop] = choices.link[true];
        from = link_to[hop] == NONE ? NONE : graph->links.items[link_to[hop]].to;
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

/* Of the traces that leave a router. */
struct exits {
    uint32_t passed, ended;
    int level; /* of the lower router, negative on the way down */
    uint32_t link;
};

static void count_exits(const struct graph *graph, struct exits *exits)
{
    for (size_t i = 0; i < graph->traces->count; i++) {
        const struct trace *trace = &graph->traces->items[i];
        for (unsigned hop = 1; hop < trace->routers; hop++)
            if (trace_has_hop(trace, hop) && graph->link_to[i][hop] != NONE)
                exits[graph->links.items[graph->link_to[i][hop]].from].passed++;
        int hop = (int)dead_end_of(graph, i);
        if (!hop)
            continue;
        struct exits *last = &exits[identified_at(graph, trace, hop - 1)];
        last->ended++;
        last->level = 2 * hop < trace->routers ? hop : hop - trace->routers;
    }
}

/* A cable that is dead both ways leads to a router that cannot be told, unless there are just two
 * dead ends and they face each other. Where most traces end, the routers beyond are only silent. */
static void add_dead_ends(struct graph *graph)
{
    struct exits *exits = memory_new(graph->routers.parent.count, sizeof *exits);
    count_exits(graph, exits);
    ARRAY(uint32_t) ends = {0};
    for (uint32_t router = 0; router < graph->routers.parent.count; router++) {
        exits[router].link = NONE;
        if (exits[router].ended >= DEAD_END_TRACES &&
            exits[router].ended <= 2 * exits[router].passed)
            *ARRAY_ADD(ends) = router;
    }
    bool are_facing = ends.count == 2 && exits[ends.items[0]].level == -exits[ends.items[1]].level;
    for (size_t i = 0; i < ends.count - are_facing; i++) {
        uint32_t link = graph_add_link(graph, ends.items[i], are_facing ? ends.items[1] : NONE);
        graph_add_opposite(graph, link);
        exits[ends.items[i]].link = link;
        if (are_facing)
            exits[ends.items[1]].link = graph->links.items[link].opposite;
    }
    for (size_t i = 0; i < graph->traces->count; i++) {
        unsigned hop = dead_end_of(graph, i);
        if (hop)
            graph->link_to[i][hop] =
                exits[identified_at(graph, &graph->traces->items[i], hop - 1)].link;
    }
    ARRAY_FREE(ends);
    free(exits);
}

/* The last two routers of a trace whose last link is unknown, as one number; else 0. */
static uint64_t unanswered_last_hop(const struct graph *graph, size_t index)
{
    const struct trace *trace = &graph->traces->items[index];
    unsigned hop = trace->routers - 1U;
    if (trace->routers < 2 || graph->link_to[index][hop] != NONE || trace_has_hop(trace, hop))
        return 0;
    uint32_t from = identified_at(graph, trace, hop - 1), to = identified_at(graph, trace, hop);
    return from == NONE || to == NONE ? 0 : (uint64_t)from << 32 | to;
}

/* from may be NONE for any router. */
static bool has_dead_link(const struct graph *graph, uint32_t from)
{
    for (size_t i = 0; i < graph->traces->count; i++) {
        for (unsigned hop = 1; hop < graph->traces->items[i].routers; hop++) {
            uint32_t link = graph->link_to[i][hop];
            if (link != NONE && !graph->links.items[link].is_alive &&
                (from == NONE || graph->links.items[link].from == from))
                return true;
        }
    }
    return false;
}

/* Traces that lack only their last answer may have met the dead twin of a sound link. A dead link
 * elsewhere loses answers too, but those do not gather between two routers. */
static void add_dead_twin(struct graph *graph)
{
    struct map counts = {0};
    uint64_t worst = 0;
    uint32_t most = 0, second = 0;
    for (size_t i = 0; i < graph->traces->count; i++) {
        uint64_t ends = unanswered_last_hop(graph, i);
        if (!ends)
            continue;
        uint32_t count = map_get(&counts, ends) == NONE ? 1 : map_get(&counts, ends) + 1;
        map_put(&counts, ends, count);
        if (ends != worst)
            second = GREATER(second, LESSER(count, most));
        worst = count > most ? ends : worst;
        most = GREATER(most, count);
    }
    map_free(&counts);
    if (most < DEAD_END_TRACES || has_dead_link(graph, most >= 2 * second ? (uint32_t)worst : NONE))
        return;
    uint32_t twin = graph_add_link(graph, (uint32_t)(worst >> 32), (uint32_t)worst);
    graph_add_opposite(graph, twin);
    for (size_t i = 0; i < graph->traces->count; i++)
        if (unanswered_last_hop(graph, i) == worst)
            graph->link_to[i][graph->traces->items[i].routers - 1] = twin;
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
    add_dead_ends(graph);
    add_dead_twin(graph);
}
