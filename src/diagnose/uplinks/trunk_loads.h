/* Judges inter-switch links by what they carried in the rounds of sprayed flows. Adaptive routing
 * shares a switch's traffic equally among its uplinks until one is full, so a slow link carries
 * less than its siblings. Touches nothing. */
#ifndef DIAGNOSE_TRUNK_LOADS_H
#define DIAGNOSE_TRUNK_LOADS_H

#include "ibmatrix/record.h"

enum trunk_verdict {
    TRUNK_UNJUDGED, /* not counted, not used, or shared with others' traffic */
    TRUNK_FINE,     /* up to gbps */
    TRUNK_SLOW,
    TRUNK_MAY_BE_SLOW, /* the evidence against the slow link of its plane fits this one as well */
    TRUNK_DEAD         /* it was sent packets, and none arrived */
};

struct trunk_load {
    uint8_t verdict;
    uint32_t plane;           /* shared by the links that are joined above the leaves */
    float gbps, sibling_gbps; /* the most in any round */
};

/* By fabric port, or NULL if no such rounds were counted. node_level is 1 for leaves, and more
 * above. The caller frees the result. */
struct trunk_load *trunk_loads_judge(const struct record *record, const uint8_t *node_level);

#endif
