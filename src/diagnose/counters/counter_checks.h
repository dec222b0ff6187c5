/* The checks that need only counters, and so serve `fabric` and a run alike. */
#ifndef DIAGNOSE_COUNTERS_COUNTER_CHECKS_H
#define DIAGNOSE_COUNTERS_COUNTER_CHECKS_H

#include "ibmatrix/diagnose.h"

struct counter_check {
    const struct record *record;
    struct diagnosis *diagnosis;
    uint32_t *finding_at; /* by fabric port: the fault or warning that names its cable, or NONE */
};

struct label counter_check_label(const struct counter_check *check, uint32_t port);
void check_bit_errors(struct counter_check *check);
void check_error_history(struct counter_check *check);
void check_ports_once_used(struct counter_check *check);
/* Adds front-panel labels, and what the modules say, to each finding about a cable. */
void work_order_describe(const struct counter_check *check);

#endif
