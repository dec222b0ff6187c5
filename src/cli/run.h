/* What rank 0 holds during `ibmatrix run`. */
#ifndef IBMATRIX_CLI_RUN_H
#define IBMATRIX_CLI_RUN_H

#include "ibmatrix/job.h"
#include "options.h"

struct run {
    const struct options *options;
    struct error *error;
    struct job *job;
    struct record record;
    struct run_folder *folder;
    struct plan scan, load;
    struct progress progress;
    int64_t started_ns, phase_ns;
};

/* Runs what the diagnosis asks for, until it asks for nothing more. */
bool run_follow_ups(struct run *run, const struct job_listener *listener);

#endif
