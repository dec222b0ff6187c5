/* A cable that is dead both ways is in no answer. It shows as traces that end at the same router.
 * It also swallows answers on their way back, so that some other traces end early by chance. */
#include "graph.h"

enum {
    /* A dead link takes as many traces as each of its siblings, give or take this factor. */
    SHARE_FACTOR = 3
};

static bool goes_up(const struct trace *trace, unsigned hop)
{
    return 2 * hop < trace->routers;
}

/* The traces that leave a router upwards, or those that leave it downwards. */
struct exits {
    uint32_t passed, links, ended;
    int level;     /* of the lower router, negative on the way down */
    uint32_t link; /* the dead one that the ended traces are taken to have met */
};

static uint32_t exits_index(uint32_t router, bool up)
{
    return 2 * router + up;
}

/* Where a trace ends two routers early or more, by no link that is known; else NONE. */
static uint32_t end_of(const struct graph *graph, size_t index)
{
    const struct trace *trace = &graph->traces->items[index];
    unsigned hop = trace_silent_from(trace);
    if (hop + 1 >= trace->routers || graph->link_to[index][hop] != NONE)
        return NONE;
    uint32_t router = routers_identified_at(&graph->routers, trace, hop - 1);
    return router == NONE ? NONE : exits_index(router, goes_up(trace, hop));
}

static void count_exits(const struct graph *graph, struct exits *exits)
{
    bool *counted = memory_new(graph->links.count, sizeof *counted);
    for (size_t i = 0; i < graph->traces->count; i++) {
        const struct trace *trace = &graph->traces->items[i];
        int silent_from = (int)trace_silent_from(trace);
        for (int hop = 1; hop < silent_from; hop++) {
            uint32_t link = graph->link_to[i][hop];
            if (link == NONE || !trace_has_hop(trace, hop))
                continue;
            struct exits *passed =
                &exits[exits_index(graph->links.items[link].from, goes_up(trace, hop))];
            passed->passed++;
            passed->links += !counted[link];
            counted[link] = true;
        }
        uint32_t end = end_of(graph, i);
        if (end == NONE)
            continue;
        exits[end].ended++;
        exits[end].level = goes_up(trace, silent_from) ? silent_from : silent_from - trace->routers;
    }
    free(counted);
}

/* Where most traces end, the routers beyond are only silent. */
static bool is_dead_end(const struct exits *exits)
{
    return exits->ended >= DEAD_END_TRACES && exits->ended <= 2 * exits->passed;
}

static bool has_a_links_share(const struct exits *exits)
{
    return is_dead_end(exits) && SHARE_FACTOR * exits->ended * exits->links >= exits->passed;
}

/* The router beyond cannot be told, unless there are just two dead ends and they face each other.
 * Beside a dead end with a link's share of the traces, lesser ones are its lost answers. */
static void add_dead_ends(struct graph *graph)
{
    size_t count = 2 * graph->routers.parent.count;
    struct exits *exits = memory_new(count, sizeof *exits);
    count_exits(graph, exits);
    bool any_has_share = false;
    for (size_t i = 0; i < count; i++)
        any_has_share |= has_a_links_share(&exits[i]);
    ARRAY(uint32_t) ends = {0};
    for (uint32_t i = 0; i < count; i++) {
        exits[i].link = NONE;
        if (any_has_share ? has_a_links_share(&exits[i]) : is_dead_end(&exits[i]))
            *ARRAY_ADD(ends) = i;
    }
    bool are_facing = ends.count == 2 && exits[ends.items[0]].level == -exits[ends.items[1]].level;
    for (size_t i = 0; i < ends.count - are_facing; i++) {
        uint32_t link =
            graph_add_link(graph, ends.items[i] / 2, are_facing ? ends.items[1] / 2 : NONE);
        graph_add_opposite(graph, link);
        exits[ends.items[i]].link = link;
        if (are_facing)
            exits[ends.items[1]].link = graph->links.items[link].opposite;
    }
    for (size_t i = 0; i < graph->traces->count; i++) {
        uint32_t end = end_of(graph, i);
        if (end != NONE)
            graph->link_to[i][trace_silent_from(&graph->traces->items[i])] = exits[end].link;
    }
    ARRAY_FREE(ends);
    free(exits);
}

/* The traces between two routers that lack only their last answer, and so their last link. */
struct last_hops {
    uint32_t spine, leaf, count;
};
typedef ARRAY(struct last_hops) last_hops_list;

/* Its count is 0 for any other trace. */
static struct last_hops last_hop_of(const struct graph *graph, size_t index)
{
    const struct trace *trace = &graph->traces->items[index];
    unsigned hop = trace->routers - 1U;
    if (trace->routers < 2 || graph->link_to[index][hop] != NONE || trace_has_hop(trace, hop))
        return (struct last_hops){0};
    uint32_t spine = routers_identified_at(&graph->routers, trace, hop - 1);
    uint32_t leaf = routers_identified_at(&graph->routers, trace, hop);
    return (struct last_hops){spine, leaf, spine != NONE && leaf != NONE};
}

static int commonest_first(const void *left, const void *right)
{
    const struct last_hops *a = left, *b = right;
    if (a->count != b->count)
        return COMPARE(b->count, a->count);
    return a->leaf != b->leaf ? COMPARE(a->leaf, b->leaf) : COMPARE(a->spine, b->spine);
}

static last_hops_list list_last_hops(const struct graph *graph)
{
    last_hops_list list = {0};
    struct map places = {0};
    for (size_t i = 0; i < graph->traces->count; i++) {
        struct last_hops one = last_hop_of(graph, i);
        uint64_t key = (uint64_t)one.spine << 32 | one.leaf;
        if (!one.count)
            continue;
        uint32_t place = map_get(&places, key);
        if (place < list.count) {
            list.items[place].count++;
        } else {
            map_put(&places, key, (uint32_t)list.count);
            *ARRAY_ADD(list) = one;
        }
    }
    map_free(&places);
    ARRAY_SORT(list, commonest_first);
    return list;
}

/* One that some trace is taken to have met. from may be NONE for any router. */
static uint32_t find_dead_link(const struct graph *graph, uint32_t from)
{
    for (size_t i = 0; i < graph->traces->count; i++) {
        for (unsigned hop = 1; hop < graph->traces->items[i].routers; hop++) {
            uint32_t link = graph->link_to[i][hop];
            if (link != NONE && !graph->links.items[link].is_alive &&
                (from == NONE || graph->links.items[link].from == from))
                return link;
        }
    }
    return NONE;
}

static unsigned cables_between(const struct graph *graph, uint32_t a, uint32_t b)
{
    unsigned count = 0;
    LINKS_OUT_OF(link, graph, a)
    count += graph->links.items[link].to == b;
    return count;
}

static bool lacks_a_cable(const struct graph *graph, struct last_hops ends)
{
    unsigned own = cables_between(graph, ends.leaf, ends.spine);
    LINKS_OUT_OF(link, graph, ends.leaf)
    if (cables_between(graph, ends.leaf, graph->links.items[link].to) > own)
        return true;
    return false;
}

/* Returns the link from the spine to the leaf, or NONE if the lost answers have another cause. A
 * dead uplink loses its leaf's answers whichever spine the trace came by. If they gather at one
 * spine all the same, that is the uplink's far end. */
static uint32_t find_dead_twin(struct graph *graph, struct last_hops ends, bool stands_out)
{
    uint32_t uplink = find_dead_link(graph, ends.leaf);
    if (uplink == NONE) {
        if (!stands_out && find_dead_link(graph, NONE) != NONE)
            return NONE;
        uint32_t twin = graph_add_link(graph, ends.spine, ends.leaf);
        graph_add_opposite(graph, twin);
        return twin;
    }
    if (graph->links.items[uplink].to != NONE || !(stands_out || lacks_a_cable(graph, ends)))
        return NONE;
    uint32_t twin = graph->links.items[uplink].opposite;
    graph->links.items[uplink].to = graph->links.items[twin].from = ends.spine;
    graph->links.items[twin].next = graph->first_link[ends.spine];
    return graph->first_link[ends.spine] = twin;
}

/* Traces that lack only their last answer may have met the dead twin of a sound link. A dead link
 * elsewhere loses answers too, but those do not gather between two routers. */
static void add_dead_twin(struct graph *graph)
{
    last_hops_list list = list_last_hops(graph);
    struct last_hops worst = list.count ? list.items[0] : (struct last_hops){0};
    bool stands_out = list.count < 2 || worst.count >= 2 * list.items[1].count;
    uint32_t twin =
        worst.count >= DEAD_END_TRACES ? find_dead_twin(graph, worst, stands_out) : NONE;
    for (size_t i = 0; twin != NONE && i < graph->traces->count; i++) {
        struct last_hops one = last_hop_of(graph, i);
        if (one.count && one.spine == worst.spine && one.leaf == worst.leaf)
            graph->link_to[i][graph->traces->items[i].routers - 1] = twin;
    }
    ARRAY_FREE(list);
}

void graph_add_dead_cables(struct graph *graph)
{
    add_dead_ends(graph);
    add_dead_twin(graph);
}
