/* Made-up full scans of tree_build's fabrics, for tests of what is done with a record. */
#ifndef TESTS_SCAN_H
#define TESTS_SCAN_H

#include "ibmatrix/report.h"

/* A finished run with default settings and no measurements yet. */
void scan_prepare(struct record *record, unsigned leaves, unsigned spines, unsigned hosts_per_leaf);

struct scan_faults {
    uint32_t slow_link, dead_link; /* sending ports; 0 for none */
    double rate_scale, noise;      /* every rate is scaled by 1 + rate_scale, and varies by noise */
    uint64_t seed;
};
/* Fills in round `shift`, from 1 to the number of ports less one, in which each port sends to the
 * one that many after it. There is a sample for each port and test. Returns their number. */
size_t scan_round(const struct record *record, unsigned shift, struct scan_faults *faults,
                  struct sample *samples);
/* Adds every round to the record, and to the folder unless that is NULL. */
bool scan_all(struct record *record, struct scan_faults faults, struct run_folder *folder);

#endif
