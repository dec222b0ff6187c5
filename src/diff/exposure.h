/* How much traffic of a run could have shown a fault, on each link and host port. */
#ifndef IBMATRIX_DIFF_EXPOSURE_H
#define IBMATRIX_DIFF_EXPOSURE_H

#include "ibmatrix/diff.h"

/* The measurements that can show a fault. */
struct probe_class {
    unsigned tests; /* a mask of 1 << enum test */
    uint32_t least_bytes;
};
bool probe_class_has(struct probe_class class, const struct results *results,
                     const struct measurement *measurement);

struct crossings {
    double planned;   /* judged measurements, without the retests */
    double good;      /* retests included */
    double best_gbps; /* of the good ones */
    double bar_gbps;  /* the highest rate that one of those had to reach */
};

struct exposure {
    struct probe_class class;
    struct crossings *link;            /* by fabric port */
    struct crossings *sent, *received; /* by roster port */
    struct crossings across;           /* all but those known to stay on one switch */
    struct crossings all;
};

void exposure_count(const struct diff_side *side, struct probe_class class,
                    struct exposure *exposure);
void exposure_free(struct exposure *exposure);
void crossings_add(struct crossings *sum, struct crossings more);

#endif
