/* Says which of a switch's uplinks are missing or misplaced, by comparing it with its siblings:
 * the switches of its depth that share its upper neighbours. */
#ifndef DIAGNOSE_FABRIC_UPLINKS_H
#define DIAGNOSE_FABRIC_UPLINKS_H

#include "profile.h"

struct cable_gap {
    uint32_t to; /* a vertex */
    uint32_t cables;
    uint32_t port; /* where the siblings have such a cable, if that port is free here; or NONE */
};

struct uplinks {
    ARRAY(struct cable_gap) missing;
    ARRAY(struct cable_gap) surplus; /* port is one of the cables */
};

/* levels is profile_histogram's. Only a suspect switch is worth comparing. */
bool uplinks_is_suspect(const struct graph *graph, const struct vertex *vertex,
                        const struct histogram *levels);
struct uplinks uplinks_compare(const struct fabric_check *check, const struct graph *graph,
                               const struct vertex *vertex, const struct histogram *levels);
void uplinks_free(struct uplinks *uplinks);

#endif
