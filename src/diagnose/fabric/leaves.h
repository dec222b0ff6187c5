/* Finds the leaves that have no host up, from those that have. */
#ifndef DIAGNOSE_FABRIC_LEAVES_H
#define DIAGNOSE_FABRIC_LEAVES_H

#include "check.h"

/* Groups the switches that share two thirds of their neighbours, which allows for missing cables.
 * Gives each vertex the first member of its group in `order`. The caller frees the result. */
uint32_t *leaves_group_switches(const struct graph *graph, const uint32_t *order);

/* heights holds 0 for some leaves and NONE elsewhere. Sets 0 for the rest of their groups, and
 * unless root_height is 0, for the other leaves that a tree of that height would have. */
void leaves_complete(const struct graph *graph, const uint32_t *groups, uint32_t root_height,
                     uint32_t *heights);

#endif
