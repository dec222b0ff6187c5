/* What is certain without tables: a flow that leaves a group of switches takes one of the cables
 * out of it. The groups are each switch by itself, then ever larger subtrees. */
#ifndef IBMATRIX_PLAN_CUTS_H
#define IBMATRIX_PLAN_CUTS_H

#include "ibmatrix/plan.h"

enum {
    CUT_LEVELS = 8
};

struct cuts {
    uint32_t (*around)[CUT_LEVELS]; /* by node: the cut around its group at each level, or NONE */
    ARRAY(float) gbps;              /* by cut: what its cables carry together, each way */
};

/* link_gbps is by fabric port. */
void cuts_build(const struct plan_input *input, const float *link_gbps, struct cuts *cuts);
void cuts_free(struct cuts *cuts);

#endif
