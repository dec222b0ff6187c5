/* The kinds of run that make up a job. Each returns false once the job has to stop. */
#ifndef IBMATRIX_JOB_RUNS_H
#define IBMATRIX_JOB_RUNS_H

#include "leader.h"

/* Pings the plan's pairs, and then measures latency and bandwidth, as the settings ask. */
bool run_scan(struct job *job, const struct plan *plan);
bool run_load(struct job *job, const struct plan *plan);
/* Runs one test at one size. A pair that was unreachable earlier in the same pass fails at once. */
bool run_retest(struct job *job, const struct plan *plan, enum test test, uint32_t size_bytes);

/* Under adaptive routing, runs flows as applications get them. Where the scan could not aim at
 * every inter-switch link, their byte counters are read after each round. */
bool run_sprayed_flows(struct job *job);

/* Runs what the diagnosis asks for, pass after pass, until it asks for nothing more. */
bool run_follow_ups(struct job *job, bool *has_retested);

#endif
