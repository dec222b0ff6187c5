/* All that is inferred from a record. Each member is made from those before it. */
#ifndef DIAGNOSE_INFERENCE_H
#define DIAGNOSE_INFERENCE_H

#include "leftovers.h"

struct inference {
    struct baseline *baseline;
    struct direct_evidence evidence;
    struct link_tests tests;
    struct incidence incidence;
    struct localization localization;
    cause_list causes;
    leftover_list leftovers;
};

struct inference *inference_new(const struct record *record);
void inference_free(struct inference *inference);
/* The cause that blames this candidate, which may be NONE, for a fault; or NULL. */
const struct cause *inference_fault_of(const struct inference *inference, uint32_t candidate);
/* One that blames a link, or its cable, a switch or a host at its ends; or NULL. */
const struct cause *inference_fault_at(const struct inference *inference, uint32_t link);

/* One that blames anything on a path; or NULL. */
const struct cause *inference_fault_on(const struct inference *inference, const struct path *path);

#endif
