/* The roots stand at the least height at which every two leaves have a switch above them both.
 * Whatever seems higher still, such as a leaf whose hosts are switched off, hangs from them. */
#include "roots.h"
#include "profile.h"

/* For each vertex, a set of leaves. */
struct sets {
    uint64_t *bits;
    size_t words;
};

struct search {
    const struct graph *graph;
    const uint32_t *heights, *order;
    size_t reached;
    struct sets below;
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

/* How many ordered pairs of leaves meet at this height or lower. */
static uint64_t pairs_joined(const struct search *search, uint32_t top, struct sets met)
{
    uint64_t pairs = 0;
    memcpy(met.bits, search->below.bits,
           search->graph->vertices.count * met.words * sizeof *met.bits);
    for (size_t i = search->reached; i--;) {
        uint32_t vertex = search->order[i], height = search->heights[vertex];
        if (height < top)
            gather(search, met, vertex, height + 1);
        if (!height)
            pairs += size_of(met, vertex);
    }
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

uint32_t roots_find(const struct graph *graph, uint32_t *heights, bool *is_root)
{
    size_t count = graph->vertices.count, leaves = 0;
    uint32_t *order = memory_new(count, sizeof *order);
    struct search search = {graph, heights, order, graph_spread(graph, heights, order), {0}};
    while (leaves < search.reached && !heights[order[leaves]])
        leaves++;
    size_t words = leaves / 64 + 1;
    struct sets met = {memory_new(count * words, sizeof *met.bits), words};
    search.below = (struct sets){memory_new(count * words, sizeof *met.bits), words};
    for (size_t i = 0; i < search.reached; i++) {
        if (i < leaves)
            set_of(search.below, order[i])[i / 64] = UINT64_C(1) << i % 64;
        else
            gather(&search, search.below, order[i], heights[order[i]] - 1);
    }
    uint32_t top = 0;
    uint64_t most = leaves;
    for (uint32_t height = 1; height <= FAT_TREE_LEVELS_MAX && most < leaves * leaves; height++) {
        uint64_t pairs = pairs_joined(&search, height, met);
        if (pairs > most) {
            most = pairs;
            top = height;
        }
    }
    for (uint32_t vertex = 0; vertex < count; vertex++)
        is_root[vertex] = top && heights[vertex] == top && !is_idle_leaf(&search, vertex);
    free(met.bits);
    free(search.below.bits);
    free(order);
    return top;
}
