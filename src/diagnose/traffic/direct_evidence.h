/* What is known of components without any measurement: their counters, and changes of state. */
#ifndef DIAGNOSE_DIRECT_EVIDENCE_H
#define DIAGNOSE_DIRECT_EVIDENCE_H

#include "../baseline/baseline.h"

enum link_status {
    LINK_STEADY,
    LINK_CHANGED,       /* not Active, or it changed during the run */
    LINK_OF_SILENT_RANK /* what failed there is the rank's fault, not the cable's */
};

/* Others' traffic on the busiest link of a component. */
struct others_traffic {
    uint32_t link;
    float idle_gbps; /* seen while the run sent nothing */
    float gbps;      /* the higher of that and the average over the run */
};

struct direct_evidence {
    const struct baseline *baseline;
    uint8_t *status; /* by link: enum link_status */
    bool *starved;   /* by the first roster port of a host: some of its results were unfair */
    struct map others_by_component;
    ARRAY(struct others_traffic) others;
    uint32_t busiest_trunk; /* an index into others, or NONE */
    bool any_failed;
    ARRAY(uint32_t) supported; /* the links and cables that have support */
};

void direct_evidence_build(const struct baseline *baseline, struct direct_evidence *evidence);
void direct_evidence_free(struct direct_evidence *evidence);

/* How much likelier it makes a fault of the component, as a logarithm. */
double direct_evidence_support(const struct direct_evidence *evidence, uint32_t component);
/* Packets that arrived damaged over a link or cable; 0 for any other component. */
uint64_t direct_evidence_damaged(const struct direct_evidence *evidence, uint32_t component);
/* Whether a link's or cable's error counters were read, and stood still. */
bool direct_evidence_is_clean(const struct direct_evidence *evidence, uint32_t component);
/* NULL where none was seen. */
const struct others_traffic *direct_evidence_others(const struct direct_evidence *evidence,
                                                    uint32_t component);

/* Whether a place is this port, its adapter or its host. */
bool place_names_port(const struct place *place, const struct roster_port *port);

#endif
