/* The roots stand at the least height at which every two leaves have a switch above them both.
 * Whatever seems higher still, such as a leaf whose hosts are switched off, hangs from them. */
#include "roots.h"
#include "profile.h"

/* For each vertex, a set of the members of a search. */
struct sets {
    uint64_t *bits;
    size_t words;
};

struct search {
    const struct graph *graph;
    const uint32_t *heights;
    uint32_t *order; /* the vertices that have a height, lowest first */
    size_t reached;
    ARRAY(uint32_t) members;
    struct sets below, met; /* met: below it, or below a vertex above it */
};

static uint64_t *set_of(struct sets sets, uint32_t vertex)
{
    return sets.bits + vertex * sets.words;
}

static uint64_t size_of(struct sets sets, uint32_t vertex)
{
    uint64_t size = 0;
    for (size_t word = 0; word < sets.words; word++)
        size += (unsigned)__builtin_popcountll(set_of(sets, vertex)[word]);
    return size;
}

static void gather(const struct search *search, struct sets sets, uint32_t vertex, uint32_t height)
{
    ARRAY_EACH (bundle, search->graph->vertices.items[vertex].bundles)
        if (search->heights[bundle->to] == height)
            for (size_t word = 0; word < sets.words; word++)
                set_of(sets, vertex)[word] |= set_of(sets, bundle->to)[word];
}

/* Numbers the members, and finds which of them lie below each vertex. */
static void start_search(struct search *search)
{
    size_t words = search->members.count / 64 + 1, count = search->graph->vertices.count;
    search->below = (struct sets){memory_new(count * words, sizeof(uint64_t)), words};
    search->met = (struct sets){memory_new(count * words, sizeof(uint64_t)), words};
    for (size_t i = 0; i < search->members.count; i++)
        set_of(search->below, search->members.items[i])[i / 64] = UINT64_C(1) << i % 64;
    for (size_t i = 0; i < search->reached; i++)
        if (search->heights[search->order[i]])
            gather(search, search->below, search->order[i], search->heights[search->order[i]] - 1);
}

static void end_search(struct search *search)
{
    free(search->below.bits);
    free(search->met.bits);
    free(search->order);
    ARRAY_FREE(search->members);
}

/* Fills met, and returns how many ordered pairs of members meet at this height or lower. */
static uint64_t pairs_joined(const struct search *search, uint32_t top)
{
    uint64_t pairs = 0;
    memcpy(search->met.bits, search->below.bits,
           search->graph->vertices.count * search->met.words * sizeof(uint64_t));
    for (size_t i = search->reached; i--;)
        if (search->heights[search->order[i]] < top)
            gather(search, search->met, search->order[i], search->heights[search->order[i]] + 1);
    ARRAY_EACH (member, search->members)
        pairs += size_of(search->met, *member);
    return pairs;
}

/* A leaf without hosts is as far from the other leaves as a core switch is, but joins no more of
 * them than one of its spines does. A core that is down to one neighbour joins none either. */
static bool is_idle_leaf(const struct search *search, uint32_t vertex)
{
    size_t children = 0;
    bool joins = true;
    ARRAY_EACH (bundle, search->graph->vertices.items[vertex].bundles) {
        if (search->heights[bundle->to] + 1 != search->heights[vertex])
            continue;
        children++;
        joins &= size_of(search->below, bundle->to) < size_of(search->below, vertex);
    }
    return search->heights[vertex] > 1 && !joins &&
           (children > 1 || search->graph->vertices.items[vertex].hosts);
}

uint32_t roots_find(const struct graph *graph, uint32_t *heights, uint32_t root_height,
                    bool *is_root)
{
    size_t count = graph->vertices.count;
    struct search search = {graph, heights, .order = memory_new(count, sizeof *search.order)};
    search.reached = graph_distances(graph, heights, search.order);
    for (size_t i = 0; i < search.reached && !heights[search.order[i]]; i++)
        *ARRAY_ADD(search.members) = search.order[i];
    start_search(&search);
    uint32_t top = root_height;
    uint64_t leaves = search.members.count, most = leaves;
    for (uint32_t height = 1;
         !root_height && height <= FAT_TREE_LEVELS_MAX && most < leaves * leaves; height++) {
        /* A few leaves that lack uplinks also meet further up, by way of empty leaves. */
        if (height > 2 && 10 * most >= 9 * leaves * leaves && graph->extent <= EXTENT_PARTIAL)
            break;
        uint64_t pairs = pairs_joined(&search, height);
        if (pairs > most) {
            most = pairs;
            top = height;
        }
    }
    for (uint32_t vertex = 0; vertex < count; vertex++)
        is_root[vertex] = top && heights[vertex] == top && !is_idle_leaf(&search, vertex);
    end_search(&search);
    return top;
}

/* Starts a search by the vertices' depths, for the leaves or for all switches with hosts. */
static struct search search_from_roots(const struct graph *graph, uint32_t *heights, bool of_leaves)
{
    size_t count = graph->vertices.count;
    struct search search = {graph, heights, .order = memory_new(count, sizeof *search.order)};
    for (size_t vertex = 0; vertex < count; vertex++)
        heights[vertex] = graph->vertices.items[vertex].depth ? NONE : 0;
    uint32_t *from_roots = memory_new(count, sizeof *from_roots);
    search.reached = graph_distances(graph, heights, from_roots);
    for (size_t i = 0; i < search.reached; i++) {
        uint32_t vertex = search.order[i] = from_roots[search.reached - 1 - i];
        const struct vertex *member = &graph->vertices.items[vertex];
        heights[vertex] = (uint32_t)count - heights[vertex];
        if (of_leaves ? member->depth == graph->leaf_depth : member->hosts > 0)
            *ARRAY_ADD(search.members) = vertex;
    }
    free(from_roots);
    start_search(&search);
    return search;
}

double roots_shortfall(const struct graph *graph)
{
    uint32_t *heights = memory_new(graph->vertices.count, sizeof *heights);
    struct search search = search_from_roots(graph, heights, true);
    double shortfall = 0, leaves = (double)GREATER(search.members.count, 1);
    for (uint32_t vertex = 0; vertex < graph->vertices.count; vertex++) {
        double share = (double)size_of(search.below, vertex) / leaves;
        if (!graph->vertices.items[vertex].depth)
            shortfall += 1 - share + (share < 0.25);
    }
    end_search(&search);
    free(heights);
    return shortfall;
}

struct unjoined roots_find_unjoined(const struct graph *graph)
{
    size_t count = graph->vertices.count;
    uint32_t *heights = memory_new(count, sizeof *heights);
    struct search search = search_from_roots(graph, heights, false);
    pairs_joined(&search, (uint32_t)count);
    struct unjoined unjoined = {0};
    const uint32_t *members = search.members.items;
    for (size_t a = 0; a < search.members.count; a++) {
        for (size_t b = 0; b < a; b++) {
            if (set_of(search.met, members[a])[b / 64] >> b % 64 & 1)
                continue;
            unjoined.host_pairs += UINT64_C(2) * graph->vertices.items[members[a]].hosts *
                                   graph->vertices.items[members[b]].hosts;
            if (unjoined.count < COUNT_OF(unjoined.examples))
                memcpy(unjoined.examples[unjoined.count], (uint32_t[]){members[a], members[b]},
                       sizeof *unjoined.examples);
            unjoined.count++;
        }
    }
    end_search(&search);
    free(heights);
    return unjoined;
}
