/* What a suspect means to an admin: its effect, and whether it is a finding of its own. */
#ifndef DIAGNOSE_CAUSE_H
#define DIAGNOSE_CAUSE_H

#include "localize.h"

enum effect {
    EFFECT_DEAD,
    EFFECT_SIZE,
    EFFECT_LOSSY,
    EFFECT_CORRUPTING,
    EFFECT_SLOW,
    EFFECT_LATE,
    EFFECT_SLOW_GPU, /* slow from GPU memory, and fast from host memory */
    EFFECT_CHANGED,  /* it went down, or its rank fell silent */
    EFFECT_NO_PINGS,
    EFFECT_SLOW_WHEN_SMALL,
    EFFECT_LOSS_UNDER_LOAD,
    EFFECT_BUSY,
    EFFECT_SHARED_LIMIT, /* a host's adapters are slow only together */
    EFFECT_FEW_QPS,      /* slow only on the usual number of queue pairs */
    EFFECT_NONE          /* a sound component's variation, or flows that met during the scan */
};

enum cause_role {
    CAUSE_WEAK,     /* chance could explain it too */
    CAUSE_REPORTED, /* it is a finding */
    CAUSE_MERGED,   /* it is the other side of a reported one */
    CAUSE_SHADOWED, /* a stronger fault lies on the paths of all its results */
    CAUSE_SPREAD,   /* its streams may have left the tables, and crossed a stronger fault */
    CAUSE_UNPLACED  /* the evidence holds, but names pairs and no component */
};

struct cause {
    const struct suspect *suspect;
    const struct candidate *candidate;
    enum cause_role role;
    enum effect effect;
    uint32_t component;  /* its candidate's, unless a tie or a merge widened it */
    bool both_ways;      /* of a cable: each direction has evidence of its own */
    bool when_shared;    /* slow only where several flows may have crossed it at once */
    bool needs_siblings; /* a retest beside its hosts' other ports is due */
    double score;
    /* All that follows is about the symptom that tells most. */
    enum symptom symptom;
    const struct term *term;
    ARRAY(const struct observation *) results; /* the bad ones that it explains; by rate, if any */
    double bad, good, bad_retests, good_retests;
};
typedef ARRAY(struct cause) cause_list;

static inline bool cause_is_fault(const struct cause *cause)
{
    return cause->effect <= EFFECT_CHANGED &&
           (cause->role == CAUSE_REPORTED || cause->role == CAUSE_MERGED);
}

/* Whether its term ends before the retests do. */
static inline bool cause_has_ended(const struct cause *cause)
{
    return cause->term->reach.last < PERIOD_LAST_RETESTS;
}

/* Whether no retest has met it either. */
static inline bool cause_has_gone(const struct cause *cause)
{
    return cause_has_ended(cause) && !(cause->bad_retests > 0);
}

static inline const struct observation *cause_median(const struct cause *cause)
{
    return cause->results.items[cause->results.count / 2];
}

#endif
