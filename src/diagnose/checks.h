/* The groups of checks that diagnose() runs, in this order. Each appends to diagnosis->findings.
 * diagnose() itself applies --known, sorts the findings and gives the verdict. */
#ifndef DIAGNOSE_CHECKS_H
#define DIAGNOSE_CHECKS_H

#include "ibmatrix/diagnose.h"

/* Links, subnet, shape and routes. Fills diagnosis->fabric, which diagnosis_free frees. */
void diagnose_fabric(const struct record *record, struct diagnosis *diagnosis);
/* Set-up, a split fabric, and host ports that changed during the run. */
void diagnose_hosts(const struct record *record, struct diagnosis *diagnosis);
/* The measurements, the counters and what they left untested. It leaves out pairs whose path the
 * tables break, and pairs of a port that an earlier fault names in `where`, so that one cause stays
 * one finding. */
void diagnose_traffic(const struct record *record, struct diagnosis *diagnosis);
/* Where RoCE interfaces that answer ARP for each other account for all failures, says that instead.
 */
void diagnose_addressing(const struct record *record, struct diagnosis *diagnosis);
/* Bit errors, the history in the counters, and the details of each cable that a finding names. */
void diagnose_counters(const struct record *record, struct diagnosis *diagnosis);
void diagnose_traffic_free(struct diagnosis *diagnosis);

#endif
