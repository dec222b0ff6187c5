/* Which links the job's pairs are routed over. Takes time in proportion to the tables, since the
 * ports of one leaf share their paths. */
#ifndef IBMATRIX_PLAN_USAGE_H
#define IBMATRIX_PLAN_USAGE_H

#include "layout.h"
#include "network.h"

struct link_usage {
    float gbps;                   /* of the fastest pair that crosses it; 0 when none does */
    uint32_t fast_pairs;          /* about how many are that fast */
    ARRAY(uint16_t) destinations; /* theirs; empty for the link out of a host, which serves all */
};

/* By fabric port. */
struct link_usage *usage_build(struct network *network, const struct layout *layout);
void usage_free(struct link_usage *usage, size_t link_count);

#endif
