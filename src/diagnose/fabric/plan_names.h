/* Finds the fabric's ports that the ends of a cabling plan name. */
#ifndef DIAGNOSE_FABRIC_PLAN_NAMES_H
#define DIAGNOSE_FABRIC_PLAN_NAMES_H

#include "ibmatrix/record.h"

enum end_match {
    MATCH_PORT,
    MATCH_DEVICE,    /* the plan gives no port, and none of the device's leads where it should */
    MATCH_NO_PORT,   /* the device is there, but has no such port or adapter */
    MATCH_NO_DEVICE, /* nothing has that name */
    MATCH_SEVERAL
};

struct matched_end {
    enum end_match match;
    uint32_t port;        /* NONE unless MATCH_PORT */
    uint32_t node;        /* one that has the name, or NONE */
    bool leads_to_device; /* the cable at the other end's port leads to this end's device */
};

struct matched_cable {
    struct matched_end ends[2];
};

/* One for each cable of the record's plan. named, by node, is set for those that the plan names.
 * The caller frees the result. */
struct matched_cable *plan_names_match(const struct record *record, bool *named);

#endif
