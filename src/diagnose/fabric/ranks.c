/* Works out the tree's levels from its cabling. Having hosts does not make a switch a leaf, since
 * service hosts sit on spines, so two guesses at the leaves are tried and the tidier tree wins. */
#include "profile.h"
#include "roots.h"

static int compare_leaf_likeness(const void *left, const void *right)
{
    const struct vertex *a = *(struct vertex *const *)left, *b = *(struct vertex *const *)right;
    if (a->hosts != b->hosts)
        return COMPARE(b->hosts, a->hosts);
    if (a->bundles.count != b->bundles.count)
        return COMPARE(a->bundles.count, b->bundles.count);
    return COMPARE(a->node, b->node);
}

/* One cable to another leaf may be a mistake; several leaves make a spine. */
static bool stands_above_leaves(const struct vertex *vertex, const uint32_t *heights)
{
    size_t leaves = 0;
    ARRAY_EACH (bundle, vertex->bundles)
        leaves += !heights[bundle->to];
    return leaves > 1 && 3 * leaves >= vertex->bundles.count;
}

/* by_likeness lists the vertices, the likeliest leaves first. */
static void choose_leaves(const struct graph *graph, struct vertex *const *by_likeness,
                          uint32_t least_hosts, uint32_t *heights)
{
    memset(heights, 0xff, graph->vertices.count * sizeof *heights);
    for (size_t i = 0; i < graph->vertices.count && by_likeness[i]->hosts >= least_hosts; i++)
        if (!stands_above_leaves(by_likeness[i], heights))
            heights[by_likeness[i] - graph->vertices.items] = 0;
}

static uint32_t rank_with_most_hosts(const struct graph *graph)
{
    uint32_t *hosts = memory_new(graph->vertices.count, sizeof *hosts), best = 0;
    ARRAY_EACH (vertex, graph->vertices)
        if (vertex->rank != NONE)
            hosts[vertex->rank] += vertex->hosts;
    for (uint32_t rank = 0; rank < graph->vertices.count; rank++)
        if (hosts[rank] && hosts[rank] >= hosts[best])
            best = rank;
    free(hosts);
    return best;
}

/* As OpenSM does with a root file. Where nothing is a root, all ranks are 0. */
static void rank_from_leaves(struct graph *graph, uint32_t *heights)
{
    size_t count = graph->vertices.count;
    bool *is_root = memory_new(count, sizeof *is_root);
    uint32_t *ranks = memory_new(count, sizeof *ranks);
    if (roots_find(graph, heights, is_root)) {
        for (size_t vertex = 0; vertex < count; vertex++)
            ranks[vertex] = is_root[vertex] ? 0 : NONE;
        graph_spread(graph, ranks, NULL);
    }
    for (size_t vertex = 0; vertex < count; vertex++)
        graph->vertices.items[vertex].rank = ranks[vertex];
    graph->leaf_rank = rank_with_most_hosts(graph);
    free(is_root);
    free(ranks);
}

static size_t count_departures(const struct graph *graph)
{
    if (!graph->leaf_rank)
        return SIZE_MAX;
    struct vote usual = profile_vote(graph);
    size_t departures = 0;
    ARRAY_EACH (vertex, graph->vertices)
        departures += (vertex->rank == graph->leaf_rank ? 0 : vertex->hosts > 0) +
                      (vertex->rank > graph->leaf_rank) +
                      (profile_of(graph, vertex, DIRECTION_SIDEWAYS).cables > 0) +
                      !profile_is_usual(graph, &usual, vertex, DIRECTION_UP) +
                      !profile_is_usual(graph, &usual, vertex, DIRECTION_DOWN);
    vote_free(&usual);
    return departures;
}

/* A ring or a torus can be ranked too, but then its hosts are on every level. */
static bool resembles_tree(const struct graph *graph)
{
    size_t leaf_hosts = 0, cables = 0, sideways = 0;
    ARRAY_EACH (vertex, graph->vertices) {
        leaf_hosts += vertex->rank == graph->leaf_rank ? vertex->hosts : 0;
        sideways += profile_of(graph, vertex, DIRECTION_SIDEWAYS).cables;
        ARRAY_EACH (bundle, vertex->bundles)
            cables += bundle->cables;
    }
    return graph->leaf_rank && 3 * leaf_hosts >= 2 * (size_t)graph->hosts && 3 * sideways < cables;
}

static void publish_levels(struct exam *exam, const struct graph *graph)
{
    struct fabric_summary *summary = exam->summary;
    ARRAY_EACH (vertex, graph->vertices) {
        uint32_t above = vertex->rank < graph->leaf_rank ? graph->leaf_rank - vertex->rank : 0;
        if (!graph->leaf_rank && !vertex->hosts && graph->hosts)
            above = 1;
        summary->node_level[vertex->node] = (uint8_t)LESSER(above + 1, UINT8_MAX);
        summary->levels = GREATER(summary->levels, above + 1);
        summary->leaves += !above;
        summary->roots += graph->leaf_rank && !vertex->rank;
    }
}

void rank_switches(struct exam *exam, struct graph *graph)
{
    size_t count = graph->vertices.count;
    if (!count)
        return;
    struct vertex **by_likeness = memory_new(count, sizeof *by_likeness);
    uint32_t *heights = memory_new(count, sizeof *heights);
    for (size_t i = 0; i < count; i++)
        by_likeness[i] = &graph->vertices.items[i];
    qsort(by_likeness, count, sizeof *by_likeness, compare_leaf_likeness);
    size_t typical = 0;
    for (size_t hosts = by_likeness[0]->hosts; 2 * hosts < graph->hosts && typical + 1 < count;)
        hosts += by_likeness[++typical]->hosts;

    /* The well-filled switches, then all that have a host, then the first again if it was best. */
    uint32_t well_filled = by_likeness[typical]->hosts / 2 + 1;
    choose_leaves(graph, by_likeness, well_filled, heights);
    rank_from_leaves(graph, heights);
    size_t departures = count_departures(graph);
    if (departures && well_filled > 1) {
        choose_leaves(graph, by_likeness, 1, heights);
        rank_from_leaves(graph, heights);
        if (departures < count_departures(graph)) {
            choose_leaves(graph, by_likeness, well_filled, heights);
            rank_from_leaves(graph, heights);
        }
    }
    graph->is_tree = resembles_tree(graph);
    publish_levels(exam, graph);
    free(by_likeness);
    free(heights);
}
