/* Reading the fabric again while a job runs: counters, port states and LFT entries. */
#ifndef IBMATRIX_JOB_COUNTERS_H
#define IBMATRIX_JOB_COUNTERS_H

#include "leader.h"

/* Whether the job is so small a part of the fabric that only the counters on its paths are read. */
bool counters_follow_paths(const struct job *job);
/* Marks, which are by fabric port, for the Before reading: none for such a job, and else every
 * cabled port, since adaptive routing may use any link. */
bool *counters_new_marks(const struct job *job);
/* Both mark the two ends of each cable on the paths there and back. */
void counters_mark_path(const struct job *job, struct pair pair, unsigned lid_offset, bool *marks);
void counters_mark_plan(const struct job *job, const struct plan *plan, bool *marks);
/* Adds a reading of each marked port to the record. Later phases read only ports that gave a Before
 * reading, and leave out those that have since failed to answer. NULL marks means every port that
 * gave a Before reading, answering or not. */
bool counters_read(struct job *job, const bool *marks, enum counter_phase phase);
/* An After reading, a pause, and an Idle reading. */
bool counters_read_idle(struct job *job, const bool *marks);
/* Reads by MADs, for the caller alone. A port that does not answer is not asked again here. */
bool counters_peek(struct job *job, const index_list *ports, reading_list *readings);
/* Whether any switch's counters can be read. */
bool counters_include_switches(const struct job *job);

/* Records the job's ports whose state or LID has changed. */
bool recheck_ports(struct job *job);
/* Records what has changed on these pairs' paths, and takes an After and an Idle reading there. */
bool recheck_paths(struct job *job, const pair_list *pairs);

bool counters_came_by_mads(const struct job *job, uint32_t port);

#endif
