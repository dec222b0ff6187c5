/* What changed between two records. Matches by GUID, since LIDs move. Touches nothing. */
#ifndef IBMATRIX_DIFF_H
#define IBMATRIX_DIFF_H

#include "ibmatrix/diagnose.h"

struct diff_side {
    const char *path;
    struct record record;
    struct diagnosis diagnosis;
    bool cabling_only; /* set by diff_compare: a plan, or a run whose measurements were dropped */
};

enum pair_change {
    PAIRS_FAILING,
    PAIRS_SLOWER, /* for ping: losing some */
    PAIRS_MENDED,
    PAIR_CHANGE_COUNT
};
enum {
    PAIR_EXAMPLES_MAX = 100
};

/* The pairs of one test that changed in one way. */
struct pair_changes {
    uint64_t count;
    /* The greatest changes first, as measured before and after. Both point into the records. */
    struct pair_example {
        const struct measurement *before, *after;
        double weight;
    } examples[PAIR_EXAMPLES_MAX];
};

/* Over the table entries, for host ports, that both sides have. */
struct route_changes {
    uint64_t compared, changed;
    size_t switches_changed;
};

struct comparison {
    const struct diff_side *before, *after;
    bool against_plan; /* before is the intended cabling, so any departure is a regression */
    /* Of hosts, switches, cables, speeds and routes. A fault is a regression, a note is not. */
    struct findings changes;
    struct route_changes routes;
    uint64_t pairs_compared[TEST_COUNT];
    struct pair_changes pairs[TEST_COUNT][PAIR_CHANGE_COUNT];
    /* Faults and warnings only. One is gone only if the later run would have seen it. */
    struct findings appeared, gone, not_retested;
    size_t remaining_faults;          /* that both sides have */
    ARRAY(const char *) not_compared; /* what only one side knows */
    size_t difference_count, regression_count;
    const char *missed; /* why it cannot pass, besides faults that were not retested; or NULL */
    enum verdict verdict;
};

/* Diagnoses both sides, which must outlive the comparison. Where the later one sent no traffic,
 * the earlier one's measurements are dropped. */
struct comparison *diff_compare(struct diff_side *before, struct diff_side *after,
                                bool against_plan);
void diff_free(struct comparison *comparison);

#endif
