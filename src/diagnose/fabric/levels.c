/* Works out the tree's levels from its cabling. Hosts alone do not show the leaves: service hosts
 * sit on spines, and a leaf's hosts may be off. So several sets of roots are tried, and the one
 * that gives the most regular tree is taken, if no other comes close. */
#include "leaves.h"
#include "profile.h"
#include "roots.h"

#include <math.h>

enum {
    /* Each of this many groups of switches with hosts is tried as the only known leaves. */
    START_GROUPS = 4,
    /* Taller trees are still found from the leaves that have hosts. */
    COMPLETED_HEIGHT_MAX = 3
};
/* Less than one switch out of place, so that one is enough to decide. */
static const double DECISIVE_MARGIN = 0.75;

struct level_search {
    struct graph *graph;
    uint32_t *order; /* the vertices, the likeliest leaves first */
    uint32_t *heights;
    bool *is_root, *best_is_root;
    uint32_t best_height;
    double best_cost, second_cost;
    struct map tried;
};

static int compare_leaf_likeness(const void *left, const void *right, void *vertices)
{
    const struct vertex *a = (struct vertex *)vertices + *(const uint32_t *)left;
    const struct vertex *b = (struct vertex *)vertices + *(const uint32_t *)right;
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

/* Gives height 0 to the switches with that many hosts, or to just one unless `only` is NONE. */
static void choose_leaves(struct level_search *search, uint32_t least_hosts, uint32_t only)
{
    const struct graph *graph = search->graph;
    memset(search->heights, 0xff, graph->vertices.count * sizeof *search->heights);
    for (const uint32_t *at = search->order; at < search->order + graph->vertices.count; at++)
        if (graph->vertices.items[*at].hosts >= least_hosts && (only == NONE || *at == only) &&
            !stands_above_leaves(&graph->vertices.items[*at], search->heights))
            search->heights[*at] = 0;
}

/* As OpenSM does with a root file. Where nothing is a root, all depths are 0. */
static void set_depths(struct graph *graph, const bool *is_root, uint32_t root_height)
{
    size_t count = graph->vertices.count;
    uint32_t *depths = memory_new(count, sizeof *depths);
    for (size_t vertex = 0; root_height && vertex < count; vertex++)
        depths[vertex] = is_root[vertex] ? 0 : NONE;
    graph_distances(graph, depths, NULL);
    for (size_t vertex = 0; vertex < count; vertex++)
        graph->vertices.items[vertex].depth = depths[vertex];
    graph->leaf_depth = root_height;
    free(depths);
}

/* How far the present depths are from a fat tree's, in about one unit for each odd switch. */
static double irregularity(const struct graph *graph)
{
    struct histogram usual = profile_histogram(graph);
    double cost = roots_shortfall(graph);
    ARRAY_EACH (vertex, graph->vertices) {
        if (vertex->depth != graph->leaf_depth && vertex->hosts)
            cost += 2 + (double)vertex->hosts / graph->hosts;
        if (vertex->depth > graph->leaf_depth)
            cost += 1 + (double)vertex->bundles.count;
        cost += (profile_of(graph, vertex, DIRECTION_SIDEWAYS).cables > 0) +
                !profile_is_usual(graph, &usual, vertex, DIRECTION_UP) +
                !profile_is_usual(graph, &usual, vertex, DIRECTION_DOWN);
    }
    histogram_free(&usual);
    return cost;
}

static void weigh_roots(struct level_search *search, uint32_t root_height)
{
    size_t count = search->graph->vertices.count;
    uint64_t key = 0;
    for (size_t vertex = 0; vertex < count; vertex++)
        key = search->is_root[vertex] ? histogram_group(key, vertex) : key;
    if (!key || map_get(&search->tried, histogram_group(key, root_height)) != NONE)
        return;
    map_put(&search->tried, histogram_group(key, root_height), 0);
    set_depths(search->graph, search->is_root, root_height);
    double cost = irregularity(search->graph);
    if (memcmp(search->is_root, search->best_is_root, count) != 0)
        search->second_cost = LESSER(search->second_cost, GREATER(cost, search->best_cost));
    if (cost < search->best_cost) {
        search->best_cost = cost;
        search->best_height = root_height;
        memcpy(search->best_is_root, search->is_root, count);
    }
}

/* Under a director, an empty leaf can be as high above the other leaves as a root is. So the
 * switches at the roots' height are also tried without those that have no more neighbours than a
 * leaf. Where none of them joins any leaves, as when one pod is built so far, all are tried. */
static void try_leaves(struct level_search *search, uint32_t root_height)
{
    const struct graph *graph = search->graph;
    root_height = roots_find(graph, search->heights, root_height, search->is_root);
    weigh_roots(search, root_height);
    if (root_height < 2 || graph->extent > EXTENT_PARTIAL)
        return;
    bool has_root = memchr(search->is_root, true, graph->vertices.count);
    struct histogram neighbours = {0};
    for (size_t vertex = 0; vertex < graph->vertices.count; vertex++) {
        search->is_root[vertex] = search->heights[vertex] == root_height;
        if (!search->heights[vertex])
            histogram_add(&neighbours, 0, (uint32_t)graph->vertices.items[vertex].bundles.count);
    }
    if (!has_root)
        weigh_roots(search, root_height);
    for (size_t vertex = 0; vertex < graph->vertices.count; vertex++)
        search->is_root[vertex] &=
            graph->vertices.items[vertex].bundles.count > histogram_majority(&neighbours, 0);
    histogram_free(&neighbours);
    weigh_roots(search, root_height);
}

static void try_heights(struct level_search *search, const uint32_t *groups, uint32_t least_hosts,
                        uint32_t only)
{
    for (uint32_t height = 0; height <= (groups ? COMPLETED_HEIGHT_MAX : 0); height++) {
        choose_leaves(search, least_hosts, only);
        if (groups)
            leaves_complete(search->graph, groups, height, search->heights);
        try_leaves(search, height);
    }
}

/* groups is NULL where the empty leaves are not known at all. */
static void try_starts(struct level_search *search, const uint32_t *groups)
{
    const struct graph *graph = search->graph;
    const struct vertex *vertices = graph->vertices.items;
    const uint32_t *typical = search->order;
    for (size_t hosts = vertices[*typical].hosts; 2 * hosts < graph->hosts;)
        hosts += vertices[*++typical].hosts;
    try_heights(search, groups, vertices[*typical].hosts / 2 + 1, NONE);
    try_heights(search, groups, 1, NONE);
    for (size_t i = 0, tried = 0; groups && i < graph->vertices.count && tried < START_GROUPS;
         i++) {
        uint32_t vertex = search->order[i];
        if (groups[vertex] == vertex && vertices[vertex].hosts) {
            try_heights(search, groups, 1, vertex);
            tried++;
        }
    }
}

/* The share of their ports with which the switches at a depth are cabled to other switches. */
static double inter_switch_share(const struct fabric *fabric, const struct graph *graph,
                                 uint32_t depth)
{
    double cables = 0, ports = 0;
    ARRAY_EACH (vertex, graph->vertices) {
        if (vertex->depth != depth)
            continue;
        ports += fabric->nodes.items[vertex->node].port_count;
        ARRAY_EACH (bundle, vertex->bundles)
            cables += bundle->cables;
    }
    return cables / ports;
}

/* A leaf keeps half its ports for hosts. Where only the roots have that many left, the hosts that
 * are up may all be service hosts on the spines. */
static bool may_be_upside_down(const struct fabric *fabric, const struct graph *graph)
{
    return graph->extent == EXTENT_WHOLE && graph->leaf_depth &&
           inter_switch_share(fabric, graph, graph->leaf_depth) > 0.6 &&
           inter_switch_share(fabric, graph, 0) <= 0.5;
}

/* A torus or a dragonfly can be given depths too, but then its hosts are on every level, its
 * cables run within levels, or its roots stand above few of its leaves. */
static enum shape shape_of(const struct graph *graph, bool is_doubtful)
{
    size_t leaf_hosts = 0, cables = 0, sideways = 0, roots = 0, below = 0, with_hosts = 0;
    ARRAY_EACH (vertex, graph->vertices) {
        leaf_hosts += vertex->depth == graph->leaf_depth ? vertex->hosts : 0;
        with_hosts += vertex->hosts > 0;
        roots += !vertex->depth;
        below += vertex->depth > graph->leaf_depth;
        sideways += profile_of(graph, vertex, DIRECTION_SIDEWAYS).cables;
        ARRAY_EACH (bundle, vertex->bundles)
            cables += bundle->cables;
    }
    if (graph->vertices.count <= 2)
        return SHAPE_OTHER;
    if (!graph->hosts)
        return SHAPE_UNDECIDED;
    if (!graph->leaf_depth || 3 * sideways >= cables || 4 * below > graph->vertices.count ||
        2 * roots_shortfall(graph) >= (double)roots)
        return SHAPE_OTHER;
    if (3 * leaf_hosts < 2 * (size_t)graph->hosts)
        return 2 * with_hosts <= graph->vertices.count ? SHAPE_UNDECIDED : SHAPE_OTHER;
    return is_doubtful ? SHAPE_UNDECIDED : SHAPE_TREE;
}

static void publish_levels(struct fabric_check *check, const struct graph *graph)
{
    struct fabric_summary *summary = check->summary;
    bool has_levels = graph->leaf_depth || graph->vertices.count == 1;
    ARRAY_EACH (vertex, graph->vertices) {
        uint32_t above = vertex->depth < graph->leaf_depth ? graph->leaf_depth - vertex->depth : 0;
        if (!graph->leaf_depth && !vertex->hosts && graph->hosts)
            above = 1;
        summary->node_level[vertex->node] = (uint8_t)LESSER(above + 1, UINT8_MAX);
        if (!has_levels)
            continue;
        summary->levels = GREATER(summary->levels, above + 1);
        summary->leaves += !above;
        summary->roots += graph->leaf_depth && !vertex->depth;
    }
}

void assign_levels(struct fabric_check *check, struct graph *graph)
{
    size_t count = graph->vertices.count;
    if (!count)
        return;
    struct level_search search = {graph,
                                  .order = memory_new(count, sizeof(uint32_t)),
                                  .heights = memory_new(count, sizeof(uint32_t)),
                                  .is_root = memory_new(count, sizeof(bool)),
                                  .best_is_root = memory_new(count, sizeof(bool)),
                                  .best_cost = INFINITY,
                                  .second_cost = INFINITY};
    for (uint32_t vertex = 0; vertex < count; vertex++)
        search.order[vertex] = vertex;
    qsort_r(search.order, count, sizeof *search.order, compare_leaf_likeness,
            graph->vertices.items);
    bool has_all_switches = graph->extent <= EXTENT_PARTIAL;
    uint32_t *groups = has_all_switches ? leaves_group_switches(graph, search.order) : NULL;
    try_starts(&search, groups);
    free(groups);
    set_depths(graph, search.best_is_root, search.best_height);
    graph->shape = shape_of(graph, search.second_cost < search.best_cost + DECISIVE_MARGIN ||
                                       may_be_upside_down(check->fabric, graph));
    if (has_all_switches && graph->shape != SHAPE_TREE)
        set_depths(graph, NULL, 0);
    publish_levels(check, graph);
    free(search.order);
    free(search.heights);
    free(search.is_root);
    free(search.best_is_root);
    map_free(&search.tried);
}
