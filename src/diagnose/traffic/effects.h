/* Reads a suspect's effect off its terms, its results and its counters. */
#ifndef DIAGNOSE_EFFECTS_H
#define DIAGNOSE_EFFECTS_H

#include "cause.h"

struct context {
    const struct incidence *incidence;
    const struct localization *localization;
    const struct baseline *baseline;
    const struct direct_evidence *evidence;
    const struct paths *paths;
    bool *flows_may_have_met; /* by round */
};

/* Marks the rounds in which several streams were slow, one of them on an unknown path. Flows that
 * meet on a link slow each other. The caller frees it. */
bool *rounds_where_flows_may_have_met(const struct incidence *incidence);
/* Fills in the effect, symptom and results of the cause for the suspect of this index. */
void effect_find(const struct context *context, uint32_t index, struct cause *cause);
/* A failure of one pair that never came again fits every part on its paths alike. */
bool cause_failed_only_once(const struct cause *cause);
/* Whether it is slow by so little that a sound component may be. */
bool cause_is_marginal(const struct cause *cause);
/* What may have slowed a cause's results; NULL where none was seen. */
const struct others_traffic *cause_others_traffic(const struct direct_evidence *evidence,
                                                  const struct cause *cause);

#endif
