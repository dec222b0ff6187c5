#include "profile.h"

enum direction profile_direction(const struct graph *graph, const struct vertex *from,
                                 const struct bundle *bundle)
{
    uint32_t depth = graph->vertices.items[bundle->to].depth;
    return depth < from->depth   ? DIRECTION_UP
           : depth > from->depth ? DIRECTION_DOWN
                                 : DIRECTION_SIDEWAYS;
}

struct profile profile_of(const struct graph *graph, const struct vertex *vertex,
                          enum direction direction)
{
    struct profile profile = {0};
    ARRAY_EACH (bundle, vertex->bundles) {
        if (profile_direction(graph, vertex, bundle) != direction)
            continue;
        bool even = !profile.neighbours++ || profile.bundle_cables == bundle->cables;
        profile.bundle_cables = even ? bundle->cables : 0;
        profile.cables += bundle->cables;
    }
    return profile;
}

static uint64_t group_of(uint32_t depth, enum direction direction, bool of_cables)
{
    return (uint64_t)depth << 3 | direction << 1 | of_cables;
}

static void count_levels(const struct graph *graph, struct histogram *histogram,
                         void (*count)(struct histogram *, uint64_t, uint32_t))
{
    ARRAY_EACH (vertex, graph->vertices) {
        for (enum direction direction = DIRECTION_UP; direction <= DIRECTION_DOWN; direction++)
            count(histogram, group_of(vertex->depth, direction, false),
                  profile_of(graph, vertex, direction).neighbours);
        ARRAY_EACH (bundle, vertex->bundles)
            count(histogram,
                  group_of(vertex->depth, profile_direction(graph, vertex, bundle), true),
                  bundle->cables);
    }
}

struct histogram profile_histogram(const struct graph *graph)
{
    struct histogram histogram = {0};
    count_levels(graph, &histogram, histogram_add);
    /* Cables go missing far more often than they are added, and most switches may lack one. */
    count_levels(graph, &histogram, histogram_prefer_larger);
    return histogram;
}

struct profile profile_usual(const struct histogram *usual, uint32_t depth,
                             enum direction direction)
{
    uint32_t neighbours = histogram_majority(usual, group_of(depth, direction, false));
    uint32_t each = neighbours ? histogram_majority(usual, group_of(depth, direction, true)) : 0;
    return (struct profile){neighbours, neighbours * each, each};
}

bool profile_is_usual(const struct graph *graph, const struct histogram *usual,
                      const struct vertex *vertex, enum direction direction)
{
    struct profile own = profile_of(graph, vertex, direction);
    struct profile others = profile_usual(usual, vertex->depth, direction);
    return own.neighbours == others.neighbours && own.bundle_cables == others.bundle_cables;
}
