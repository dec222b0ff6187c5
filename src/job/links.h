/* The connections for a batch of rounds. One link serves a pair of ports in both directions. */
#ifndef IBMATRIX_JOB_LINKS_H
#define IBMATRIX_JOB_LINKS_H

#include "leader.h"

struct link {
    struct pair ends;
    uint8_t failure; /* while set, the link is not measured and its pairs get this failure */
    bool is_spoiled; /* a measurement failed on it, so it must be reconnected before the next */
    char detail[sizeof((struct sample *)0)->detail];
};

struct batch {
    struct job *job;
    const struct pair *pairs;
    size_t pair_count, first_round, end_round;
    uint32_t number, pass;
    uint8_t slot;
    uint32_t *link_of_pair;
    ARRAY(struct link) links;
    pthread_t thread;
    bool has_thread;
};

unsigned links_queue_pairs(const struct job *job);
/* How many links each port can hold at once. */
size_t links_capacity(const struct job *job);

/* Starts connecting in the background, given the batch's job, pairs, pass and slot. */
void links_prepare(struct batch *batch);
/* Waits for that. Call it once the batch before has been released. */
bool links_await(struct batch *batch);
/* Reconnects the spoiled links among those of these pairs. */
bool links_repair(struct batch *batch, size_t first_pair, size_t count);
void links_release(struct batch *batch);

static inline struct link *links_of(const struct batch *batch, size_t pair)
{
    return &batch->links.items[batch->link_of_pair[pair]];
}

#endif
