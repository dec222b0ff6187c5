/* Reading the fabric again while a job runs: counters, port states and LFT entries. */
#ifndef IBMATRIX_JOB_COUNTERS_H
#define IBMATRIX_JOB_COUNTERS_H

#include "leader.h"

/* Marks, which are by fabric port, for the Before reading. Adaptive routing may use any link, so
 * every cabled port is marked already unless the job is a small part of the fabric. */
bool *counters_new_marks(const struct job *job);
/* Both mark the two ends of each cable on the paths there and back. */
void counters_mark_path(const struct job *job, struct pair pair, unsigned lid_offset, bool *marks);
void counters_mark_plan(const struct job *job, const struct plan *plan, bool *marks);
/* Adds a reading of each marked port to the record. Later phases read only ports that gave a Before
 * reading, and leave out those that have since failed to answer. NULL marks means every port that
 * gave a Before reading, answering or not. */
bool counters_read(struct job *job, const bool *marks, enum counter_phase phase);
/* Whether any switch's counters can be read. */
bool counters_include_switches(const struct job *job);

/* Records the job's ports whose state or LID has changed. */
bool recheck_ports(struct job *job);
/* Records what has changed on these pairs' paths, and takes an After and an Idle reading there. */
bool recheck_paths(struct job *job, const pair_list *pairs);

#endif
