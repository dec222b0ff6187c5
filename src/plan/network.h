/* What a pair's traffic needs: a share of each of some resources. The first resources are the
 * links, numbered as in paths.h. Then come shared PCIe links, hosts, whole networks and cuts. */
#ifndef IBMATRIX_PLAN_NETWORK_H
#define IBMATRIX_PLAN_NETWORK_H

#include "cuts.h"
#include "ibmatrix/paths.h"

enum {
    SHARE_WHOLE = UINT16_MAX,
    FLOW_NEEDS_MAX = 2 * (PATH_HOPS_MAX + 2 * CUT_LEVELS + 8)
};

/* How much is known of where a flow goes, best first. */
enum knowledge {
    KNOWN_PATH,
    KNOWN_SWITCHES,
    KNOWN_NOTHING
};

struct flow {
    struct pair pair;
    float gbps; /* what its slowest part allows; 0 unless the tables show that it arrives */
    enum knowledge knowledge;
    unsigned count;
    uint32_t resources[FLOW_NEEDS_MAX];
    uint16_t shares[FLOW_NEEDS_MAX];
    float proven_gbps[FLOW_NEEDS_MAX]; /* gbps, or that of the way back if that uses the resource */
};

/* Resources besides its links. One that exists in both directions has two numbers: out, then in. */
struct network_port {
    uint32_t pcie;          /* NONE unless another port shares it */
    uint32_t host, network; /* each stands for all of it */
    float gbps;
};

struct network {
    const struct plan_input *input;
    struct paths paths;
    struct network_port *ports; /* by roster port */
    ARRAY(float) gbps;          /* by resource; 0 for one that takes one flow at a time */
    bool follows_tables;
    struct cuts cuts;
    uint32_t first_cut;
    /* For flows that must meet no other: nothing is shared, and all claim what the least known
     * of them would. */
    bool alone;
    enum knowledge least_known;
};

void network_build(const struct plan_input *input, struct network *network);
/* With settings.bidirectional, the flow stands for both directions. */
void network_flow(struct network *network, struct pair pair, struct flow *flow);
void network_free(struct network *network);

static inline uint64_t pair_key(struct pair pair)
{
    return (uint64_t)pair.src << 16 | pair.dst;
}

#endif
