/* Searches for the set of hypotheses that makes the observations likeliest. */
#ifndef DIAGNOSE_LOCALIZE_H
#define DIAGNOSE_LOCALIZE_H

#include "likelihood.h"

/* A candidate that could take a suspect's place, and by how much it falls short. */
struct rival {
    uint32_t candidate;
    double behind;
};

struct suspect {
    struct hypothesis hypothesis; /* its score is what the set would lose without it */
    ARRAY(struct rival) rivals;   /* the nearest first */
};

struct localization {
    ARRAY(struct suspect) suspects;
    uint32_t *suspect_of;            /* by candidate, or NONE */
    uint32_t *blamed[SYMPTOM_COUNT]; /* by bad observation: its likeliest suspect, or NONE */
};

void localize(const struct incidence *incidence, struct localization *localization);
void localization_free(struct localization *localization);

#endif
