/* Chooses which of the job's ports asks for each node's counters.
 *
 * The route from any one reader may cross a dead link. So several are tried briefly, only the last
 * attempt waits for the whole timeout, and the reader that got through goes first from then on. */
#ifndef IBMATRIX_JOB_COUNTER_READERS_H
#define IBMATRIX_JOB_COUNTER_READERS_H

#include "leader.h"

enum {
    READER_ATTEMPTS = 5
};

/* An order of counters_items, unsent, for these fabric ports. Attempts count from 0. The last one
 * leaves out the nodes that have timed out and not answered since. */
struct message *readers_order(struct job *job, const index_list *ports, unsigned attempt);
/* The same, with the reader that last reached each node, and the whole timeout. */
struct message *readers_usual_order(struct job *job, const index_list *ports);
/* Takes note of who answered in the reply to readers_order. */
void readers_learn(struct job *job, const struct message *reply);
/* Whether no reader reached this port's node at the last try. */
bool readers_have_timed_out(const struct job *job, uint32_t port);

#endif
