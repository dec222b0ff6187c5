/* The MPI job: gathering the roster, running rounds and keeping deadlines.
 *
 * Every rank calls job_main. On rank 0 it starts a thread that leads the job through the other
 * functions here. Those that return false have been stopped, and have put why into the record's
 * remarks; or, where they set the error, have met bad input or a failed write. */
#ifndef IBMATRIX_JOB_H
#define IBMATRIX_JOB_H

#include "ibmatrix/keys.h"
#include "ibmatrix/plan.h"
#include "ibmatrix/record.h"

struct job;

struct job_config {
    struct settings settings;

    const struct management_keys *keys; /* read on rank 0 only, which hands them out */
    double rank_timeout_seconds;
    double time_limit_seconds; /* 0 for none */
    /* Runs on rank 0 and returns the exit status. */
    int (*lead)(struct job *job, void *context);
    void *context;
};

/* Returns lead's status on rank 0 and 0 elsewhere, unless the job has to be aborted. */
int job_main(const struct job_config *config, struct error *error);

/* Comes first. Fills the roster, and opens each port on the rank that will drive it. The other
 * functions work on the same record. */
bool job_gather_roster(struct job *job, struct record *record, struct error *error);
/* Discovers each subnet unless the record has a fabric already, and places the ports. */
bool job_survey(struct job *job);
/* Works out which ports are tested against which. */
bool job_find_rails(struct job *job);

/* Works out whether routing is adaptive, and what keeps a flow on the LFTs' path if so. */
bool job_find_pinning(struct job *job);

enum job_stage {
    STAGE_SCAN,         /* progress counts rounds */
    STAGE_FURTHER_LIDS, /* likewise, for each plan */
    STAGE_LOAD,
    STAGE_RETESTS,
    STAGE_NONE /* between the others */
};

struct job_listener {
    /* Gets samples that the record has already, perhaps on another thread while progress is
     * called. False stops the job. */
    bool (*save)(void *context, const struct sample *samples, size_t count);
    void (*stage)(void *context, enum job_stage stage, size_t rounds);
    void (*progress)(void *context, size_t rounds_done);
    /* An event of a watch, which the record has already. False stops the job. */
    bool (*event)(void *context, const char *line);
    void *context;
};

/* Runs the scan and all that follows it: further LIDs, the load test, counters and retests. Sets
 * the record's finished flag. The scan may be empty. */
void job_run(struct job *job, const struct plan *scan, const struct job_listener *listener);

/* A rough forecast of the scan and the load test. */
double job_estimate_seconds(const struct record *record, const struct plan *scan);

/* Starts releasing the ports, so that this overlaps with the report. */
void job_release_ports(struct job *job);

/* Whether a signal or a silent rank stopped the job, so that no rank can be asked anything more.
 * A time limit does not count. */
bool job_is_broken(const struct job *job);

#endif
