#include "profile.h"

enum direction profile_direction(const struct graph *graph, const struct vertex *from,
                                 const struct bundle *bundle)
{
    uint32_t rank = graph->vertices.items[bundle->to].rank;
    return rank < from->rank   ? DIRECTION_UP
           : rank > from->rank ? DIRECTION_DOWN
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

static uint64_t group_of(uint32_t rank, enum direction direction, bool of_cables)
{
    return (uint64_t)rank << 3 | direction << 1 | of_cables;
}

static void survey_levels(const struct graph *graph, struct vote *vote,
                          void (*count)(struct vote *, uint64_t, uint32_t))
{
    ARRAY_EACH (vertex, graph->vertices) {
        for (enum direction direction = DIRECTION_UP; direction <= DIRECTION_DOWN; direction++)
            count(vote, group_of(vertex->rank, direction, false),
                  profile_of(graph, vertex, direction).neighbours);
        ARRAY_EACH (bundle, vertex->bundles)
            count(vote, group_of(vertex->rank, profile_direction(graph, vertex, bundle), true),
                  bundle->cables);
    }
}

struct vote profile_vote(const struct graph *graph)
{
    struct vote vote = {0};
    survey_levels(graph, &vote, vote_cast);
    /* Cables go missing far more often than they are added, and most switches may lack one. */
    survey_levels(graph, &vote, vote_favour_larger);
    return vote;
}

struct profile profile_usual(const struct vote *usual, uint32_t rank, enum direction direction)
{
    uint32_t neighbours = vote_winner(usual, group_of(rank, direction, false));
    uint32_t each = neighbours ? vote_winner(usual, group_of(rank, direction, true)) : 0;
    return (struct profile){neighbours, neighbours * each, each};
}

bool profile_is_usual(const struct graph *graph, const struct vote *usual,
                      const struct vertex *vertex, enum direction direction)
{
    struct profile own = profile_of(graph, vertex, direction);
    struct profile others = profile_usual(usual, vertex->rank, direction);
    return own.neighbours == others.neighbours && own.bundle_cables == others.bundle_cables;
}
