/* How each link and port has been tested so far. */
#ifndef DIAGNOSE_LINK_TESTS_H
#define DIAGNOSE_LINK_TESTS_H

#include "../baseline/baseline.h"

/* The masks are of 1 << enum test, each at its largest size. */
struct link_test {
    uint8_t tried;  /* some measurement was meant to cross it */
    uint8_t fair;   /* and gave a fair result, or was skipped for a reason that is reported */
    uint8_t passed; /* and that was good */
    bool reached, rated;
    const struct measurement *example; /* one whose way out crosses it */
    uint32_t good_results[TEST_COUNT], retests[TEST_COUNT];
    float best_gbps;
    float packets; /* those whose loss would have shown without switches' counters */
};

struct link_tests {
    struct link_test *links; /* by link */
    uint8_t *port_fair;      /* by roster port, as link_test.fair */
    size_t unknown_paths;    /* measurements that may have crossed links that are not known */
    size_t unfair, unfair_on_unknown_paths; /* the latter: pairs that have no other result */
};

void link_tests_tally(const struct baseline *baseline, struct link_tests *tests);
void link_tests_free(struct link_tests *tests);

#endif
