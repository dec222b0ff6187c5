/* A run's measurements in a few figures, worked out once for every output. */
#ifndef IBMATRIX_REPORT_TALLY_H
#define IBMATRIX_REPORT_TALLY_H

#include "ibmatrix/standing.h"

/* All 0 when there were no values. The median is a measured value within 0.05% of the true one. */
struct range {
    double least, median, most;
};

/* A pair counts once, by its worst grade over the sizes. Figures are for size_bytes. */
struct test_tally {
    bool ran;
    uint32_t size_bytes;
    uint64_t pairs, by_grade[GRADE_UNJUDGED + 1], not_measured;
    struct range values, one_switch, across, expected;
};

struct switch_pair {
    uint32_t src, dst; /* nodes; NONE for ports that are on no known switch */
    uint32_t pairs, failed, slow, skipped, rated, load_rounds;
    float least_gbps, most_gbps;
    double total_gbps;
    double load_gbps, load_expected_gbps; /* all its flows together, as the mean of its rounds */
};

struct tally {
    struct test_tally tests[TEST_COUNT];
    struct test_tally sprayed;              /* each flow counts as a pair */
    ARRAY(struct switch_pair) switch_pairs; /* by name */
    /* By roster port: in each test and direction that it took part in, some pair of it was good. */
    bool *port_is_good;
    uint64_t unfair_results;
};

void tally_make(const struct record *record, const struct diagnosis *diagnosis,
                struct tally *tally);
void tally_free(struct tally *tally);

/* The sizes at which a test ran for more than follow-ups, ascending. */
struct size_list tally_sizes(const struct results *results, enum test test);
/* Of those, the smallest for latency and else the largest. */
uint32_t tally_main_size(const struct results *results, enum test test);
/* Empty for NONE. */
const char *tally_switch_name(const struct fabric *fabric, uint32_t node);

/* Everything that an output may draw on. */
struct report {
    const struct record *record;
    const struct diagnosis *diagnosis;
    struct tally tally;
    const char *folder;
};

#endif
