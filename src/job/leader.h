/* The state of the thread that leads the job on rank 0. */
#ifndef IBMATRIX_JOB_LEADER_H
#define IBMATRIX_JOB_LEADER_H

#include "rank.h"

/* The main threads notice a silent rank, so this only has to outlast the slowest order. */
#define ORDER_TIMEOUT_NS (120 * NS_PER_S)

typedef ARRAY(uint32_t) index_list;
typedef ARRAY(struct sample) sample_list;

struct port_worker {
    struct address address;
    bool serves_pings;
};

struct job {
    struct rank *rank;
    struct record *record;
    struct settings plan_settings;
    uint64_t id;
    int64_t started_ns;
    bool is_broken, is_out_of_time, is_releasing;
    atomic_bool cannot_save;
    ARRAY(char *) host_of_rank;
    struct port_worker *workers;      /* by roster index */
    index_list surveyors;             /* by subnet: the roster port that discovered it */
    index_list lid_offsets;           /* those that the scans use */
    uint8_t *counter_source;          /* by fabric port; see counters.c */
    struct node_reader *node_readers; /* by fabric port; see counter_readers.c */
    const struct job_listener *listener;
    struct saver *saver; /* see saver.c */
    uint32_t serial, rounds_used, batches_used;
    uint32_t pass; /* counts scans, laps of the load test and passes of retests */
    struct map failure_of_connection; /* indices into failures; see connections.c */
    ARRAY(struct connection) failures;
    int64_t traffic_ended_ns;
    struct map best_figures;           /* by test and size; see fairness.c */
    struct pacing *pacing;             /* two: for round trips and for streams; see turns.c */
    struct resends *resends;           /* see resends.c */
    struct silent_paths *silent_paths; /* see silent_paths.c */
};

struct message *leader_order(struct job *job, enum action action, size_t item_size);
/* Adds a port_item. */
void leader_add_port(const struct job *job, struct message **order, uint32_t port,
                     uint32_t argument);
/* Sends the order and waits for the joined reply, which the caller frees. NULL once the job is
 * broken. The connecting role may be used from a second thread. */
struct message *leader_exchange(struct job *job, struct message *order);
/* The same, for an order whose reply says nothing. */
bool leader_command(struct job *job, struct message *order);
/* NULL after an alarm. */
struct message *leader_await(struct job *job, enum role role, int64_t limit_ns);
/* Records why, when the job is broken. */
bool leader_is_broken(struct job *job);
/* Whether another round may start. */
bool leader_may_go_on(struct job *job);
void leader_finish(struct job *job);

bool leader_shares_partition(const struct job *job, struct pair pair);
/* False when the two have no partition in common. */
bool leader_path(const struct job *job, struct pair pair, unsigned lid_offset,
                 struct probe_path *path);

/* The clock of samples and counter readings. */
static inline double leader_seconds(const struct job *job)
{
    return (double)(clock_now_ns() - job->started_ns) / NS_PER_S;
}

static inline struct plan_input leader_plan_input(const struct job *job, struct variant variant)
{
    const struct record *record = job->record;
    return (struct plan_input){&record->fabric, &record->roster, &job->plan_settings, variant};
}

static inline bool leader_uses_immediates(const struct job *job, struct variant variant)
{
    return job->record->pinning.method == PIN_IMMEDIATE && !variant.sprayed;
}

static inline uint8_t leader_service_level(const struct job *job, struct variant variant)
{
    const struct record *record = job->record;
    bool pins = record->pinning.method == PIN_SERVICE_LEVEL && !variant.sprayed;
    return pins ? record->pinning.service_level : (uint8_t)record->settings.service_level;
}

static inline const struct roster_port *leader_port(const struct job *job, uint32_t index)
{
    return &job->record->roster.ports.items[index];
}

static inline bool port_is_usable(const struct roster_port *port)
{
    return !port->trouble && (port->has_verbs || port->has_mad || port->layer == LAYER_MPI);
}

#endif
