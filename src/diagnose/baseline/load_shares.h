/* What the load test should give each flow: its max-min fair share of the links on its path. */
#ifndef DIAGNOSE_LOAD_SHARES_H
#define DIAGNOSE_LOAD_SHARES_H

#include "ibmatrix/diagnose.h"
#include "rates.h"

/* The most that a link carried in a round, and the most that it should have. */
struct link_load {
    double carried_gbps, predicted_gbps;
};

/* Empty when zeroed. */
struct load_shares {
    struct measurement_span span;
    struct norm *norms;      /* in the order of span */
    struct link_load *links; /* by link */
    struct load_summary summary;
};

void load_shares_predict(const struct rates *rates, const struct series *series,
                         struct load_shares *shares);
void load_shares_free(struct load_shares *shares);

#endif
