/* Credits the resends that each HCA counts to the streams that caused them.
 *
 * The kernel caches the counters, so a reading is sure to include a stream only after a wait, which
 * is several times as long as a sound stream. While nothing is being resent, the counters are read
 * now and then, which clears many streams at once. After a rise they are read around each stream.
 */
#ifndef IBMATRIX_JOB_RESENDS_H
#define IBMATRIX_JOB_RESENDS_H

#include "steps.h"

/* Takes the reading from which rises count: the first time, and again when forced. */
bool resends_start(struct job *job, bool force);
void resends_free(struct job *job);
/* Whether any port has such counters, and how old a reading may be. */
bool resends_are_counted(const struct job *job);
int64_t resends_lag_ns(const struct job *job);
/* Whether a rise was seen lately, so that each stream needs readings of its own. */
bool resends_are_rising(const struct job *job);

/* These go around one step, and fill in the samples that the turn indexes. */
bool resends_before_step(struct job *job, const sample_list *samples, const index_list *turn);
bool resends_after_step(struct job *job, sample_list *samples, const index_list *turn);

/* Reads every port. Streams that ended before *covered_ns are included. That is all of them if
 * must_cover_all, or if a counter has risen. */
bool resends_read_all(struct job *job, bool must_cover_all, int64_t *covered_ns);
/* For a stream that this covered: records that it had no resends, or returns false if some may have
 * been its own. */
bool resends_clear(const struct job *job, struct sample *sample);

#endif
