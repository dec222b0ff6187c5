/* Which links the traced paths cross. Unlike routed ones, they differ between a leaf's ports. */
#ifndef IBMATRIX_PLAN_TRACED_USAGE_H
#define IBMATRIX_PLAN_TRACED_USAGE_H

#include "usage.h"

/* Replaces what usage_build found for the links of a traced subnet. */
void usage_take_from_traces(const struct network *network, struct link_usage *usage);

#endif
