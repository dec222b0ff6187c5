/* Turns an inference into findings. */
#ifndef DIAGNOSE_EXPLAIN_H
#define DIAGNOSE_EXPLAIN_H

#include "../traffic/inference.h"

struct explanation {
    struct diagnosis *diagnosis;
    struct findings *findings;
    const struct record *record;
    const struct inference *inference;
    const struct baseline *baseline;
    const struct paths *paths;
    size_t earlier_findings; /* those of the job and the other checks */
    bool *link_reported;     /* by link: a finding already accounts for its errors */
    bool failure_reported;   /* one says why packets might be discarded or switches cut off */
};

/* In this order. */
void coverage_measure(const struct explanation *explanation);
void explain_changes(struct explanation *explanation);
void explain_causes(struct explanation *explanation);
void explain_conditions(struct explanation *explanation);
void explain_leftovers(struct explanation *explanation);
void explain_skipped(struct explanation *explanation);
void explain_counters(struct explanation *explanation);
void explain_silent_switches(struct explanation *explanation);
void explain_coverage(struct explanation *explanation);

/* Adds the error counters that rose on these links to a finding's evidence and detail. */
void explain_rises(const struct counters *counters, const uint32_t *links, unsigned link_count,
                   struct finding *finding);

/* The first word of the kinds of finding, for the effects up to EFFECT_LATE. */
static inline const char *effect_name(enum effect effect)
{
    static const char *const names[] = {"dead",       "size-dependent", "lossy",
                                        "corrupting", "slow",           "late"};
    return names[effect];
}

/* Whether advice may point to --routes, which Ethernet has no use for. */
static inline bool routes_could_help(const struct explanation *explanation)
{
    ARRAY_EACH (port, explanation->record->roster.ports)
        if (port->layer == LAYER_ETHERNET && port->rail != NONE)
            return false;
    return explanation->baseline->routing == ROUTING_UNKNOWN;
}

#endif
