/* The model. A measurement's outcome is the worst of what chance and each faulty component on its
 * path do to it, and a faulty component acts on a share of the measurements that cross it: its
 * presence. A hard fault is one whose presence is 1. */
#ifndef DIAGNOSE_LIKELIHOOD_H
#define DIAGNOSE_LIKELIHOOD_H

#include "incidence.h"

/* What a component does about one symptom. With no gain, it does nothing. */
struct term {
    struct reach reach;
    float presence; /* within that reach */
    float gbps;     /* the rate to which it holds streams; 0 for any */
    float gain;     /* in log-likelihood, less its cost */
    bool permanent; /* its presence was not fitted, but taken as 1 */
};

struct hypothesis {
    uint32_t candidate;
    struct term terms[SYMPTOM_COUNT][2]; /* on data, then on acknowledgements */
    double score;                        /* the gains and direct support, less the prior cost */
};

struct likelihood {
    const struct incidence *incidence;
    double noise[SYMPTOM_COUNT];             /* the chance of a bad result on a sound path */
    struct outcome *outcomes[SYMPTOM_COUNT]; /* by bad observation */
    ARRAY(struct weighted_gain) scratch;
};

/* Starts with no hypothesis. */
void likelihood_start(const struct incidence *incidence, struct likelihood *likelihood);
void likelihood_free(struct likelihood *likelihood);
/* Fits the noise to what the hypotheses leave unexplained, and removes them all. */
void likelihood_refit_noise(struct likelihood *likelihood);

/* The best hypothesis about a candidate, beside those that have been added. */
struct hypothesis likelihood_fit(struct likelihood *likelihood, uint32_t candidate);
void likelihood_add(struct likelihood *likelihood, const struct hypothesis *hypothesis);
void likelihood_remove(struct likelihood *likelihood, const struct hypothesis *hypothesis);

/* How many times likelier it is that a hypothesis caused a bad observation than that noise did. */
double likelihood_beside_noise(const struct likelihood *likelihood,
                               const struct hypothesis *hypothesis, enum symptom symptom,
                               struct crossing crossing);

static inline double hypothesis_gain(const struct hypothesis *hypothesis, enum symptom symptom)
{
    return hypothesis->terms[symptom][0].gain;
}

#endif
