/* The few facts that following the tables needs, side by side. The fabric's own ports and nodes
 * outgrow the processor's cache, and each hop of a long path would wait for several of them. */
#ifndef IBMATRIX_HOPS_H
#define IBMATRIX_HOPS_H

#include "ibmatrix/fabric.h"

struct hops {
    struct hop_link *links;      /* by fabric port */
    struct hop_end *ends;        /* likewise; zeroed for a port that is no such end */
    struct hop_switch *switches; /* the first has no table, and stands for all that is no switch */
    float least_gbps;            /* of any link whose rate is known; 0 if there is none */
};

/* While this is in use, the tables' entries may change, but nothing else in the fabric. */
void hops_build(const struct fabric *fabric, struct hops *hops);
void hops_free(struct hops *hops);
/* Writes the links between switches from one host's link to another's, and the slowest of their
 * known rates. Returns how many there are, or NONE unless the tables plainly lead there. */
uint32_t hops_follow(const struct hops *hops, uint32_t first, uint32_t last, uint16_t lid,
                     uint32_t *links, float *gbps);
/* As fabric_trace, and returns the slowest known rate on the path. hops may be zeroed. */
double hops_trace(const struct hops *hops, const struct fabric *fabric, uint32_t from, uint32_t to,
                  unsigned lid_offset, struct fabric_path *path);

#endif
