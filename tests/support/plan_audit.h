/* Measures a plan against the fabric, sharing no code with the planner. */
#ifndef TESTS_PLAN_AUDIT_H
#define TESTS_PLAN_AUDIT_H

#include "ibmatrix/plan.h"

struct plan_audit {
    size_t overloads;       /* rounds times links that are asked for more than their rate */
    size_t port_clashes;    /* a port that sends, or receives, twice in a round */
    size_t wrong_pairs;     /* repeated, or not to be tested */
    size_t untouched_ports; /* tested ports that never send, or never receive */
    size_t queue_pairs;     /* pairs, whichever way round */
    size_t rounds_to_cover; /* until every link that the plan crosses has been crossed */
    size_t crossings;       /* the links on all the pairs' paths */
    /* The rest is filled only with all_pairs, which traces every pair of the roster. */
    size_t missing_pairs;
    size_t bound;          /* the rounds that the busiest link or port needs for all pairs */
    size_t links_in_use;   /* directions */
    size_t links_missed;   /* never crossed by a pair as fast as their fastest */
    size_t links_thrice;   /* crossed three times or more */
    size_t links_distinct; /* no other link is crossed by the very same pairs of the plan */
};

struct plan_audit plan_audit(const struct plan_input *input, const struct plan *plan,
                             bool all_pairs);

/* No plan crosses every link in use at its best rate, and overloads none, in fewer rounds. */
struct quick_bound {
    size_t rounds;
    uint32_t link; /* that is busy in all of them */
};
struct quick_bound plan_audit_quick_bound(const struct plan_input *input);

#endif
