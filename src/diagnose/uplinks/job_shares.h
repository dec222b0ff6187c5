/* What the job itself sent through each group of uplinks in the rounds of sprayed flows. A group is
 * a leaf's uplinks, or higher up those of a pod: every flow that leaves it takes one of them. */
#ifndef DIAGNOSE_JOB_SHARES_H
#define DIAGNOSE_JOB_SHARES_H

#include "ibmatrix/record.h"

/* Each pair of figures is for the way up, then the way down. */
struct uplink_group {
    unsigned links;
    double least_gbps[SPRAYED_TRIES_MAX][2], most_gbps[SPRAYED_TRIES_MAX][2];
    double unsent_gbps[SPRAYED_TRIES_MAX][2]; /* what unfair flows might have added */
};

struct job_shares {
    uint32_t *group_of;          /* by node: the node that stands for the group of its uplinks */
    struct uplink_group *groups; /* by node */
};

void job_shares_build(const struct record *record, const uint8_t *node_level,
                      struct job_shares *shares);
void job_shares_free(struct job_shares *shares);

/* Sets of nodes that can be joined. The caller frees the parents. */
uint32_t *node_sets_new(const struct fabric *fabric);
uint32_t node_set_of(uint32_t *parents, uint32_t node);

#endif
