/* What the checks of the cabling against --cabling share. */
#ifndef DIAGNOSE_FABRIC_PLAN_H
#define DIAGNOSE_FABRIC_PLAN_H

#include "check.h"
#include "plan_names.h"

struct plan_check {
    struct fabric_check *check;
    const struct planned_cable *cables;
    struct matched_cable *matched; /* by cable */
    bool *named;                   /* by node: the plan has its name */
    size_t unseen;                 /* cables that lie where the subnet did not answer */
};

/* "leaf0 Port 5 <-> spine0 Port 1 (cable C002, rack A1)". The caller frees it. */
char *plan_describe(const struct planned_cable *cable);
/* Adds the labels and racks of cables, by index, to a finding's evidence. */
void plan_add_evidence(const struct plan_check *plan, struct finding *finding,
                       const uint32_t *cables, size_t count);
/* Reports the cables that have an end without a port, once for each name. */
void plan_report_unmatched(struct plan_check *plan);

#endif
