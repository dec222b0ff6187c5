#ifndef DIAGNOSE_FABRIC_ROOTS_H
#define DIAGNOSE_FABRIC_ROOTS_H

#include "exam.h"

/* Given 0 in heights for some leaves and NONE elsewhere, fills in each vertex's height above them.
 * Marks the roots and returns their height, which is 0 where no switch joins two leaves. */
uint32_t roots_find(const struct graph *graph, uint32_t *heights, bool *is_root);

/* Pairs of switches with hosts that have no switch above them both, so that no path between them
 * goes up and then down. */
struct unjoined {
    uint32_t examples[4][2]; /* vertices */
    size_t count;
    uint64_t host_pairs;
};
struct unjoined roots_find_unjoined(const struct graph *graph);

#endif
