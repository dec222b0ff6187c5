/* A rank's main thread, which alone calls MPI. It passes orders down a tree of the ranks that
 * have ports and replies up it, and watches its neighbours in a tree of all ranks. */
#ifndef IBMATRIX_JOB_RANK_H
#define IBMATRIX_JOB_RANK_H

#include "hello.h"
#include "ibmatrix/messaging.h"
#include "wire.h"
#include "worker.h"

/* Three levels reach 4,369 ranks, and no rank holds more than 34 sockets. */
enum {
    FANOUT = 16
};

static inline uint32_t tree_parent(uint32_t place)
{
    return (place - 1) / FANOUT;
}

static inline uint32_t tree_first_child(uint32_t place)
{
    return place * FANOUT + 1;
}

static inline uint32_t tree_child_count(uint32_t place, uint32_t size)
{
    return tree_first_child(place) < size ? LESSER(size - tree_first_child(place), FANOUT) : 0;
}

enum alarm_cause {
    ALARM_SILENT,
    ALARM_STUCK,
    ALARM_LOST_ORDER,
    ALARM_SIGNAL
};

struct alarm {
    enum alarm_cause cause;
    uint32_t rank;
    int signal;
    char device[DEVICE_NAME_SIZE];
};

struct pending_reply {
    struct message *reply;
    size_t awaited;
};

struct rank {
    const struct job_config *config;
    uint32_t number, world_size;
    struct messaging messaging;
    struct wire wire;
    struct mailbox inbox;              /* from this rank's other threads */
    struct mailbox leader[ROLE_COUNT]; /* rank 0: to the threads that lead the job */
    struct pending_reply hellos, by_role[ROLE_COUNT];

    ARRAY(uint32_t) members; /* the ranks that have ports, and rank 0 */
    uint32_t member;         /* this rank's place among them, or NONE */
    struct message *early_order;
    ARRAY(struct worker *) workers;

    int64_t heard_from_child_ns[FANOUT], heard_from_parent_ns, watched_ns;
    struct alarm alarm; /* the first to arrive; valid once is_alarmed */
    atomic_bool is_alarmed;
    bool has_ended;
};

/* The version and whatever else must match for ranks to understand each other. */
void rank_version(char version[static 40]);
void rank_send_hello(struct rank *rank, bool mpi_shares_fabric);
/* Handles what has come, waiting up to wait_ns for this rank's threads. True if anything had. */
bool rank_relay(struct rank *rank, int64_t wait_ns);
/* Takes over the message. */
void rank_send(struct rank *rank, uint32_t to, struct message *message);
void rank_send_to_children(struct rank *rank, const void *bytes, size_t size);

void watch_start(struct rank *rank);
void watch_note_message(struct rank *rank, uint32_t from);
void watch_raise(struct rank *rank, struct alarm alarm);
/* Sends heartbeats, and raises the alarm for a silent child, a stuck port or a signal. */
void watch_check(struct rank *rank);
/* Ends the process with this status, and these words unless NULL, if not called again in time.
 * For the calls into MPI that block. 0 seconds calls it off. */
void watch_guard(unsigned seconds, int status, const char *words);

/* Before MPI_Init: keeps MPI's own traffic off the fabric under test, unless the user has said
 * where it should go. False when there is no other network. */
bool mpi_avoid_fabric(void);

#endif
