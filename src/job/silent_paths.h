/* Remembers where pairs have timed out, so that a dead link costs one timeout in a whole job.
 *
 * A link is silent if it lies on the way there or back of a pair that got no answer in a whole
 * timeout, or if no SMP crossed it in discovery, and no answered pair has crossed it since. Pairs
 * that cross it are still tried, and get a brief wait. This only ever sets how long to wait: no
 * result is filled in from it. */
#ifndef IBMATRIX_JOB_SILENT_PATHS_H
#define IBMATRIX_JOB_SILENT_PATHS_H

#include "ibmatrix/record.h"

struct silent_paths *silent_paths_new(const struct fabric *fabric, const struct roster *roster);
void silent_paths_free(struct silent_paths *paths);

/* Whether the pair crosses a silent link. Where its paths are not known, its own timeout stands in
 * for the link, as does a port that has timed out with several peers, until such a pair answers. */
bool silent_paths_include(const struct silent_paths *paths, struct pair pair, unsigned lid_offset);

struct pair_outcome {
    struct pair pair;
    bool was_included; /* by silent_paths_include, and so got the brief wait */
    bool was_answered;
};
/* Takes what became of the pairs of one step. */
void silent_paths_learn(struct silent_paths *paths, const struct pair_outcome *outcomes,
                        size_t count, unsigned lid_offset);

#endif
