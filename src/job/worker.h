/* One port's threads: one owns its handles and measures, one prepares QPs ahead. */
#ifndef IBMATRIX_JOB_WORKER_H
#define IBMATRIX_JOB_WORKER_H

#include "ibmatrix/job.h"
#include "orders.h"

enum {
    PROBE_FOR_DATA,
    PROBE_FOR_MADS,
    PROBES_PER_PORT
};

struct worker_thread {
    struct worker *worker;
    struct mailbox orders;
    pthread_t id;
    bool is_started;
    _Atomic int64_t due_ns; /* for the order in hand; 0 without one */
};

struct worker {
    const struct job_config *config;
    struct mailbox *replies;
    struct worker_thread by_role[ROLE_COUNT];
    struct roster_port port;
    struct probe *probes[PROBES_PER_PORT];
    struct key_table vendor_keys; /* the survey's */
    struct survey *survey;
    struct tracer *tracer; /* see traces.c */
    struct cpu_watch watch;
    int64_t step_began_ns, waited_before_step_ns;
    unsigned eager_probe; /* the one whose peers are waiting for answers */
    bool awaits_data;     /* a late wake-up would show in a peer's figure */
    int64_t eager_ns, active_ns, others_served_ns;
    /* Set for the MPI probe, which has no thread but runs between the main thread's duties. */
    void (*main_thread_duties)(void *context);
    void *main_thread_context;
};

void worker_give(struct worker *worker, struct message *order);
/* Carries out an order or answers peers. Returns how long the thread may then sleep. */
int64_t worker_turn(struct worker *worker, int64_t wait_ns);
void worker_tick(void *worker);
void worker_stop(struct worker *worker);

/* Appends the port's answer to the reply. */
void worker_carry_out(struct worker *worker, const struct message *order, struct message **reply);

#endif
