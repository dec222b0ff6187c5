#include "leaves.h"

/* The leaves of this many groups stand for all, which bounds the number of searches. */
enum {
    GROUPS_SEARCHED_MAX = 128
};

uint32_t *leaves_group_switches(const struct graph *graph, const uint32_t *order)
{
    size_t count = graph->vertices.count;
    const struct vertex *vertices = graph->vertices.items;
    uint32_t *groups = memset(memory_new(count, sizeof *groups), 0xff, count * sizeof *groups);
    uint32_t *shared = memory_new(count, sizeof *shared);
    for (const uint32_t *first = order; first < order + count; first++) {
        if (groups[*first] != NONE)
            continue;
        groups[*first] = *first;
        ARRAY_EACH (out, vertices[*first].bundles)
            ARRAY_EACH (on, vertices[out->to].bundles)
                shared[on->to]++;
        ARRAY_EACH (out, vertices[*first].bundles) {
            ARRAY_EACH (on, vertices[out->to].bundles) {
                size_t most =
                    GREATER(vertices[*first].bundles.count, vertices[on->to].bundles.count);
                if (groups[on->to] == NONE && (size_t)3 * shared[on->to] >= 2 * most)
                    groups[on->to] = *first;
                shared[on->to] = 0;
            }
        }
    }
    free(shared);
    return groups;
}

enum group_state {
    GROUP_OTHER,
    GROUP_NEW_LEAVES,
    GROUP_SEARCHED_LEAVES
};

/* All but `distances` are by a group's first member. */
struct completion {
    const struct graph *graph;
    const uint32_t *groups;
    uint8_t *states;
    uint32_t *far_from; /* how many of the searched groups are as far from it as a leaf can be */
    uint32_t *distances, *nearest, searched;
};

/* Groups are measured between their nearest members, so that a missing cable changes nothing. */
static void search_from(struct completion *completion, uint32_t group, uint32_t farthest)
{
    size_t count = completion->graph->vertices.count;
    for (size_t vertex = 0; vertex < count; vertex++) {
        completion->distances[vertex] = completion->groups[vertex] == group ? 0 : NONE;
        completion->nearest[vertex] = NONE;
    }
    graph_distances(completion->graph, completion->distances, NULL);
    for (size_t vertex = 0; vertex < count; vertex++) {
        uint32_t *nearest = &completion->nearest[completion->groups[vertex]];
        *nearest = LESSER(*nearest, completion->distances[vertex]);
    }
    for (size_t other = 0; other < count; other++)
        completion->far_from[other] += completion->nearest[other] == farthest;
    completion->states[group] = GROUP_SEARCHED_LEAVES;
    completion->searched++;
}

/* Only another leaf is as far from a leaf as the way up to a root and down again. A switch that is
 * so far from just a few leaves is more likely a root that lacks a cable. */
static bool add_far_groups(struct completion *completion, uint32_t root_height)
{
    size_t count = completion->graph->vertices.count;
    for (uint32_t group = 0; group < count && completion->searched < GROUPS_SEARCHED_MAX; group++)
        if (completion->states[group] == GROUP_NEW_LEAVES)
            search_from(completion, group, 2 * root_height);
    bool added = false;
    for (uint32_t group = 0; group < count; group++) {
        if (completion->states[group] == GROUP_OTHER &&
            2 * completion->far_from[group] > completion->searched) {
            completion->states[group] = GROUP_NEW_LEAVES;
            added = true;
        }
    }
    return added;
}

void leaves_complete(const struct graph *graph, const uint32_t *groups, uint32_t root_height,
                     uint32_t *heights)
{
    size_t count = graph->vertices.count;
    struct completion completion = {graph,
                                    groups,
                                    memory_new(count, sizeof(uint8_t)),
                                    .far_from = memory_new(count, sizeof(uint32_t)),
                                    .distances = memory_new(count, sizeof(uint32_t)),
                                    .nearest = memory_new(count, sizeof(uint32_t))};
    for (size_t vertex = 0; vertex < count; vertex++)
        if (!heights[vertex])
            completion.states[groups[vertex]] = GROUP_NEW_LEAVES;
    for (bool added = root_height; added;)
        added = add_far_groups(&completion, root_height);
    for (size_t vertex = 0; vertex < count; vertex++)
        heights[vertex] = completion.states[groups[vertex]] ? 0 : NONE;
    free(completion.states);
    free(completion.far_from);
    free(completion.distances);
    free(completion.nearest);
}
