/* Says which of a switch's uplinks are missing or misplaced, by comparing it with its siblings:
 * the switches of its rank that share its upper neighbours. */
#ifndef DIAGNOSE_FABRIC_CABLING_H
#define DIAGNOSE_FABRIC_CABLING_H

#include "profile.h"

struct cable_gap {
    uint32_t to; /* a vertex */
    uint32_t cables;
    uint32_t port; /* where the siblings have such a cable, if that port is free here; or NONE */
};

struct cabling {
    ARRAY(struct cable_gap) missing;
    ARRAY(struct cable_gap) surplus; /* port is one of the cables */
};

/* levels is profile_vote's. Only a suspect switch is worth comparing. */
bool cabling_is_suspect(const struct graph *graph, const struct vertex *vertex,
                        const struct vote *levels);
struct cabling cabling_compare(const struct exam *exam, const struct graph *graph,
                               const struct vertex *vertex, const struct vote *levels);
void cabling_free(struct cabling *cabling);

#endif
