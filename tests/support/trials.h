/* Seeded trials of the diagnosis: plants faults at random, runs a simulated job, and marks what
 * it found. */
#ifndef TESTS_TRIALS_H
#define TESTS_TRIALS_H

#include "simulation.h"

enum {
    CROSSINGS_KEPT = 24
};

struct crossings {
    struct pair pairs[CROSSINGS_KEPT]; /* a random sample */
    uint32_t count;                    /* of all that were seen */
};

struct trials {
    struct simulation simulation;
    struct plan plan;
    struct crossings *crossings; /* by fabric port */
    ARRAY(uint32_t) used_links;
    struct map footprint_by_site;
    bool verbose; /* print the faults and findings of each trial that goes wrong */
};

struct trial_score {
    size_t trials, exact; /* exact: every fault was named, and nothing else */
    size_t planted, named, findings;
    size_t probes, most_probes, passes;
    size_t not_passed;  /* trials without faults whose verdict was not a pass */
    double cpu_seconds; /* in follow-ups and diagnosis */
};

/* The record has its fabric, roster and settings. Noise is 3%, and 1 measurement in 200 is an
 * outlier. */
void trials_prepare(struct trials *trials, struct record *record);
void trials_run(struct trials *trials, uint64_t seed, unsigned fault_count,
                struct trial_score *score);
void trials_free(struct trials *trials);

/* Whether a finding names this fault. A tie does only if its members affect the very same pairs. */
bool trials_finding_names(struct trials *trials, const struct finding *finding,
                          const struct fault *fault);
double trials_cpu_seconds(void);

#endif
