/* The state of the thread that leads the job on rank 0. */
#ifndef IBMATRIX_JOB_LEADER_H
#define IBMATRIX_JOB_LEADER_H

#include "rank.h"

/* The main threads notice silence; this only has to outlast the slowest honest order. */
#define LEADER_PATIENCE_NS (120 * NS_PER_S)

typedef ARRAY(uint32_t) index_list;

struct driver {
    struct seat seat;
    bool serves_pings;
};

struct job {
    struct rank *rank;
    struct record *record;
    uint64_t id;
    int64_t started_ns;
    bool is_broken, is_out_of_time, is_releasing;
    ARRAY(char *) host_of_rank;
    struct driver *drivers;    /* by roster index */
    index_list surveyors;      /* by subnet: the roster port that discovered it */
    index_list counted_ports;  /* the fabric ports whose counters are read */
    struct map counter_reader; /* by fabric port that has answered: which of its two readers */
    int64_t counted_ns;
    /* Done once, while the next measuring order is under way. */
    void (*meanwhile)(void *context);
    void *meanwhile_context;
    uint32_t serial, rounds_used, batches_used;
    struct map troubled_links; /* see links.c */
};

struct message *leader_order(struct job *job, enum action action, size_t item_size);
/* Adds a port_item. */
void leader_address(const struct job *job, struct message **order, uint32_t port,
                    uint32_t argument);
/* Sends the order and waits for the joined reply, which the caller frees. NULL once the job is
 * broken. The connecting lane may be used from a second thread. */
struct message *leader_exchange(struct job *job, struct message *order);
/* The same, for an order whose reply says nothing. */
bool leader_command(struct job *job, struct message *order);
/* Does now what was left for meanwhile. */
void leader_catch_up(struct job *job);
/* NULL after an alarm. */
struct message *leader_await(struct job *job, enum lane lane, int64_t patience_ns);
/* Records why, when the job is broken. */
bool leader_is_broken(struct job *job);
/* Whether another round may start. */
bool leader_may_go_on(struct job *job);
void leader_finish(struct job *job);

/* False when the two have no partition in common. */
bool leader_path(const struct job *job, struct pair pair, struct probe_path *path);

static inline const struct roster_port *leader_port(const struct job *job, uint32_t index)
{
    return &job->record->roster.ports.items[index];
}

static inline bool port_is_usable(const struct roster_port *port)
{
    return !port->trouble && (port->has_verbs || port->has_mad || port->layer == LAYER_MPI);
}

#endif
