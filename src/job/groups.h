/* Measures the pairs of a round at one test and size, and takes again what came out unfair. */
#ifndef IBMATRIX_JOB_GROUPS_H
#define IBMATRIX_JOB_GROUPS_H

#include "steps.h"

/* Samples of one test and size whose pairs may run together. */
struct group {
    size_t series;
    struct sample shared; /* what each sample starts as */
    index_list pairs;     /* by sample: its index in the batch */
    sample_list samples;
    int64_t ended_ns;
    bool awaits_resends; /* no reading of the HCAs' counters has covered it yet */
};

/* The state of one run through its batches. */
struct rounds {
    const struct run *run;
    struct batch *batch;
    ARRAY(struct group) unsaved;
    size_t finished; /* how many of those belong to finished rounds */
    int64_t resends_read_ns;
    uint8_t *timeouts_in_a_row; /* by series, port and side */
    uint8_t *futile_retakes;    /* by series and sender: in a row */
    struct map copied_failures; /* by trial and pair, in a retest, which has one series */

    unsigned timeouts_unexplained, timeouts_tolerated; /* see ready_connections */
    bool has_timed_out;
};

/* An empty group, whose samples get this round number. */
struct group group_new(const struct rounds *rounds, size_t series, uint32_t round);
/* Adds a sample of one of the batch's pairs, yet to be measured. */
void group_add(const struct rounds *rounds, struct group *group, uint32_t pair);
/* The chosen samples' pairs under a new round number. chosen is by sample. */
struct group group_again(const struct rounds *rounds, const struct group *group,
                         const bool *chosen);
/* Measures the group and its retakes, and hands them all to rounds->unsaved. */
bool group_measure(struct rounds *rounds, struct group group);
void group_free(struct group *group);

#endif
