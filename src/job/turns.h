/* Splits the pairs of a round into turns, so that no more ports work at once than their hosts have
 * processors for. The limits are learnt from unfair results. */
#ifndef IBMATRIX_JOB_TURNS_H
#define IBMATRIX_JOB_TURNS_H

#include "steps.h"

/* The first try and the retakes. The last three are made alone. */
enum {
    MOST_TRIES = 6
};

/* Moves the next turn's indices from waiting to turn. Both index the samples, whose ports are set.
 * try counts from 0. */
void turns_take(struct job *job, const struct probe_step *settings, const sample_list *samples,
                unsigned try, index_list *waiting, index_list *turn);
/* Lowers the limits after a turn with many unfair results, and raises them after many without. */
void turns_learn(struct job *job, const struct probe_step *settings, const sample_list *samples,
                 const index_list *turn);
void turns_free(struct job *job);

/* With --bidirectional, the index of the stream that has to run with this one; else NONE. by_sender
 * maps ports to indices. */
uint32_t turns_partner(const struct probe_step *settings, const sample_list *samples,
                       const struct map *by_sender, uint32_t index);

#endif
