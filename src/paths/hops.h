/* The few facts that following the tables needs, side by side. The fabric's own ports and nodes
 * outgrow the processor's cache, and each hop of a long path would wait for several of them. */
#ifndef PATHS_HOPS_H
#define PATHS_HOPS_H

#include "ibmatrix/paths.h"

struct hops {
    struct hop_link *links;      /* by fabric port */
    struct hop_switch *switches; /* the first has no table, and stands for all that is no switch */
};

/* The fabric's tables must not change while this is in use. */
void hops_build(const struct fabric *fabric, struct hops *hops);
void hops_free(struct hops *hops);
/* Writes the links between switches from one host's link to another's, and the slowest of their
 * known rates. Returns how many there are, or NONE unless the tables plainly lead there. */
uint32_t hops_follow(const struct hops *hops, uint32_t first, uint32_t last, uint16_t lid,
                     uint32_t *links, float *gbps);

#endif
