/* How a switch is cabled, and how the others of its depth are: what OpenSM's ftree compares. */
#ifndef DIAGNOSE_FABRIC_PROFILE_H
#define DIAGNOSE_FABRIC_PROFILE_H

#include "check.h"
#include "histogram.h"

enum {
    FAT_TREE_LEVELS_MAX = 8
};
enum direction {
    DIRECTION_UP,
    DIRECTION_DOWN,
    DIRECTION_SIDEWAYS
};

struct profile {
    uint32_t neighbours, cables;
    uint32_t bundle_cables; /* to each neighbour; 0 where they differ */
};

enum direction profile_direction(const struct graph *graph, const struct vertex *from,
                                 const struct bundle *bundle);
struct profile profile_of(const struct graph *graph, const struct vertex *vertex,
                          enum direction direction);
/* The caller frees the histogram. */
struct histogram profile_histogram(const struct graph *graph);
struct profile profile_usual(const struct histogram *usual, uint32_t depth,
                             enum direction direction);
bool profile_is_usual(const struct graph *graph, const struct histogram *usual,
                      const struct vertex *vertex, enum direction direction);

#endif
