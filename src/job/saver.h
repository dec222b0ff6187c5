/* Adds samples to the record and hands them to the listener, on a thread of its own. On a large
 * fabric that takes about as long as measuring them. */
#ifndef IBMATRIX_JOB_SAVER_H
#define IBMATRIX_JOB_SAVER_H

#include "leader.h"

/* Takes over the samples, and empties the list. Waits only while the thread is far behind. False
 * once any samples could not be saved. */
bool saver_add(struct job *job, sample_list *samples);
/* Ends the thread once all is saved. Only then may the leader use the record's results. */
bool saver_finish(struct job *job);
/* Saves without the thread, which must not be running. */
bool saver_save_now(struct job *job, sample_list *samples);

#endif
