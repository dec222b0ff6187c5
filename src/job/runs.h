/* The kinds of run that make up a job. Each returns false once the job has to stop. */
#ifndef IBMATRIX_JOB_RUNS_H
#define IBMATRIX_JOB_RUNS_H

#include "leader.h"

/* Pings the plan's pairs, and then measures latency and bandwidth, as the settings ask. */
bool run_scan(struct job *job, const struct plan *plan);
bool run_load(struct job *job, const struct plan *plan);
/* Runs one test at one size. A pair that was unreachable earlier in the same pass fails at once. */
bool run_retest(struct job *job, const struct plan *plan, enum test test, uint32_t size_bytes);

/* Gives one inter-switch link far more than its share of bytes, so that the counters show whether
 * flows follow the LFTs. After an even scan, adaptive routing would leave the same counts as
 * static. */
bool detect_adaptive_routing(struct job *job, const struct plan *scan);

/* Runs what the diagnosis asks for, pass after pass, until it asks for nothing more. */
bool run_follow_ups(struct job *job, bool *has_retested);

#endif
