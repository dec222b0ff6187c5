/* The connections for a batch of rounds. One serves a pair of ports in both directions. */
#ifndef IBMATRIX_JOB_CONNECTIONS_H
#define IBMATRIX_JOB_CONNECTIONS_H

#include "leader.h"

/* When some connections were tried together. */
struct trial {
    uint32_t pass, round; /* round: the number under which its failures are saved, or 0 */
    float seconds;
};

struct connection {
    struct pair ends;
    uint8_t failure;    /* while set, it is not measured and its pairs get this failure */
    bool needs_reset;   /* a measurement failed on it, so its QPs must be connected afresh */
    struct trial trial; /* the one that failed */
    char detail[sizeof((struct sample *)0)->detail];
};

struct batch {
    struct job *job;
    const struct pair *pairs;
    size_t pair_count, first_round, end_round;
    uint32_t number;
    uint8_t slot;
    struct variant variant;
    int64_t ping_timeout_ns; /* for trying its paths; 0 for the usual */
    int64_t brief_wait_ns;   /* for those that are expected to be silent; 0 for none */
    uint32_t *connection_of_pair;
    ARRAY(struct connection) connections;
    pthread_t thread;
    bool has_thread;
};

/* How many connections of this variant each port can make for a batch: SIZE_MAX where it can keep
 * one to every peer. Kept connections are dropped if another variant needs their QPs. */
size_t connections_make_room(struct job *job, struct variant variant);

/* For when the way of pinning flows changes, which their QPs depend on. */
void connections_drop_kept(struct job *job);

/* Starts connecting in the background, given the batch's job, pairs, variant and slot. */
void connections_prepare(struct batch *batch);
/* Waits for that. Call it once the batch before has been released. */
bool connections_await(struct batch *batch);
/* Reconnects those of these pairs' connections that need it. */
bool connections_repair(struct batch *batch, size_t first_pair, size_t count);
/* Gives the connections that have failed since the last call one trial, which began at seconds. */
void connections_date_failures(struct batch *batch, double seconds);
void connections_release(struct batch *batch);
size_t connections_count_failed(const struct batch *batch);

static inline struct connection *connections_of(const struct batch *batch, size_t pair)
{
    return &batch->connections.items[batch->connection_of_pair[pair]];
}

#endif
