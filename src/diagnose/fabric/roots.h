#ifndef DIAGNOSE_FABRIC_ROOTS_H
#define DIAGNOSE_FABRIC_ROOTS_H

#include "check.h"

/* Given 0 in heights for some leaves and NONE elsewhere, fills in each vertex's height above them.
 * Marks the roots, which stand at root_height, and returns that. Given 0 it takes the least height
 * that joins the most leaves, which is 0 where no switch joins two. */
uint32_t roots_find(const struct graph *graph, uint32_t *heights, uint32_t root_height,
                    bool *is_root);
/* By the vertices' depths: the share of the leaves that a root is not above, summed over roots. One
 * that is above few counts 1 more, as it is more likely an empty leaf. */
double roots_shortfall(const struct graph *graph);

/* Pairs of switches with hosts that have no switch above them both, so that no path between them
 * goes up and then down. */
struct unjoined {
    uint32_t examples[4][2]; /* vertices */
    size_t count;
    uint64_t host_pairs;
};
struct unjoined roots_find_unjoined(const struct graph *graph);

#endif
