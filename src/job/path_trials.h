/* Short streams that show, by the switches' byte counters, whether flows take the LFTs' paths. */
#ifndef IBMATRIX_JOB_PATH_TRIALS_H
#define IBMATRIX_JOB_PATH_TRIALS_H

#include "leader.h"

/* How many paths gave each outcome. */
struct path_outcomes {
    unsigned followed, left;
    unsigned failed; /* a small write got through, but the stream did not */
    unsigned busy;   /* others' traffic hid the stream */
    unsigned unseen; /* the counters could not be read, or the path is dead */
};

/* The pairs for one trial: a few whose paths leave a switch that has a choice of uplinks, no two
 * from or to one leaf. Each index gives other pairs. */
pair_list path_trial_pairs(const struct job *job, unsigned index);
/* Sends as the record's pinning says, for about this long, and adds up the outcomes. */
bool path_trial_run(struct job *job, const pair_list *pairs, int64_t stream_ns,
                    struct path_outcomes *outcomes);

#endif
