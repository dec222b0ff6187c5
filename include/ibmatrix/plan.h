/* Which pairs run in which round. Touches nothing. */
#ifndef IBMATRIX_PLAN_H
#define IBMATRIX_PLAN_H

#include "ibmatrix/results.h"

/* In a round, a port sends to at most one port and receives from at most one. With
 * settings.bidirectional, (a, b) and (b, a) always share a round. Empty when zeroed. */
struct plan {
    pair_list pairs;          /* in order of round */
    ARRAY(size_t) round_ends; /* one past each round's last pair */
    struct variant variant;   /* of every round */
};
typedef ARRAY(struct plan) plan_list;

struct plan_round {
    const struct pair *items;
    size_t count;
};

static inline size_t plan_round_start(const struct plan *plan, size_t index)
{
    return index ? plan->round_ends.items[index - 1] : 0;
}

static inline struct plan_round plan_round(const struct plan *plan, size_t index)
{
    size_t start = plan_round_start(plan, index);
    return (struct plan_round){plan->pairs.items + start, plan->round_ends.items[index] - start};
}

enum {
    /* Where a routed RoCE fabric could not be traced, each port tries at least so many paths. */
    PLAN_UNTRACED_FLOWS_A_PORT = 16
};

/* The fabric may be empty, an outline, or lack tables; ports may be unplaced. */
struct plan_input {
    const struct fabric *fabric;
    const struct roster *roster;
    const struct settings *settings;
    struct variant variant; /* the plan gets it, and follows the paths that it chooses */
};

/* Every pair that roster_pair_is_tested, or with settings.quick enough of them to cover every
 * link. No link, PCIe links included, is asked for more than it can carry. */
void plan_scan(const struct plan_input *input, struct plan *plan);
/* One quick plan for each further LID or flow label that crosses links which the first and the
 * earlier plans do not, or that may. Each runs after the scan, and like it. */
void plan_further_lids(const struct plan_input *input, plan_list *plans);
/* The same as plan_scan for the given pairs, each once. settings.bidirectional adds any missing way
 * back. */
void plan_pairs(const struct plan_input *input, const pair_list *pairs, struct plan *plan);
/* For follow-ups: pairs of one round share no host, and no link that they might cross. */
void plan_alone(const struct plan_input *input, const pair_list *pairs, struct plan *plan);
/* At most 8 rounds in which all ports send at once, whatever the links and PCIe can carry. The
 * first sets one half of each rail against the other; the rest join each leaf to the others. */
void plan_load(const struct plan_input *input, struct plan *plan);
void plan_free(struct plan *plan);

#endif
