/* Which observations cross which components. Bad ones are listed, and good ones only counted. A
 * candidate is a component that a bad one crosses, or that direct evidence supports. */
#ifndef DIAGNOSE_INCIDENCE_H
#define DIAGNOSE_INCIDENCE_H

#include "observations.h"

/* Table entries and single paths are too many to number in advance, so they are no components. */
enum candidate_kind {
    CANDIDATE_COMPONENT,
    CANDIDATE_ENTRY, /* a switch's table entry for one port */
    CANDIDATE_PATH   /* the way from one port to another */
};
enum {
    PATH_CANDIDATES_MAX = PATH_COMPONENTS_MAX + PATH_HOPS_MAX + 32
};

struct crossing {
    uint32_t observation : 22, kind : 4, period : 6;
};
struct crossing_span {
    const struct crossing *items;
    size_t count;
};

struct candidate {
    enum candidate_kind kind;
    uint32_t component;   /* of an entry: its switch; of a path: NONE */
    struct pair pair;     /* a path's ends; dst is an entry's port */
    uint32_t next_spread; /* see incidence.spread */
    uint32_t seen_in;     /* the last observation that listed it */
};

struct symptom_incidence {
    ARRAY(struct observation) bad;
    ARRAY(struct observation) excused;
    uint32_t one_in; /* of the pairs of the scan, one in this many is looked at */
    double scan_results;
    struct crossing *crossings; /* by candidate, from starts[candidate] */
    uint32_t *starts;
    uint32_t *good_row; /* by candidate; NONE for one that no bad observation crosses */
    float (*good)[PERIOD_COUNT][TRAFFIC_KINDS];
};

struct incidence {
    struct observer observer;
    ARRAY(struct candidate) candidates;
    uint32_t *of_component; /* its candidate, or NONE */
    struct map of_key;      /* the same for entries and paths */
    bool *has_keys;         /* by roster port: an entry or path towards it is a candidate */
    /* By a set of links: the first of those that direct evidence singles out. Unknown paths through
     * the set count as crossing them, and their fitted presence is the share that does. */
    struct map spread;
    uint32_t serial;
    struct symptom_incidence symptoms[SYMPTOM_COUNT];
};

void incidence_build(const struct direct_evidence *evidence, struct incidence *incidence);
void incidence_free(struct incidence *incidence);

/* The candidates on a path, some perhaps twice. Returns how many. */
unsigned incidence_on_path(const struct incidence *incidence, const struct path *path,
                           uint32_t *candidates);
struct crossing_span incidence_crossings(const struct incidence *incidence, uint32_t candidate,
                                         enum symptom symptom);
unsigned incidence_bad(const struct incidence *incidence, uint32_t candidate, enum symptom symptom,
                       struct reach reach);
/* The good results within a reach; 0 for a candidate that has no bad one. */
double incidence_good(const struct incidence *incidence, uint32_t candidate, enum symptom symptom,
                      struct reach reach);

static inline bool reach_has(struct reach reach, struct crossing crossing)
{
    return reach.kinds >> crossing.kind & 1 && crossing.period >= reach.first &&
           crossing.period <= reach.last;
}

#endif
