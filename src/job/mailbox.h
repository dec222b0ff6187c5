/* The messages of a job, and a queue that carries them between threads. */
#ifndef IBMATRIX_JOB_MAILBOX_H
#define IBMATRIX_JOB_MAILBOX_H

#include "ibmatrix/probe.h"

#include <pthread.h>
#include <stdatomic.h>

/* The first three travel without a message head, and keep their numbers in every version. */
enum message_kind {
    MESSAGE_HELLO,
    MESSAGE_END,
    MESSAGE_HEARTBEAT,
    MESSAGE_MEMBERS,
    MESSAGE_ALARM,
    MESSAGE_ORDER,
    MESSAGE_REPLY
};

/* Each port has a thread for each role, and each role has one order under way at a time. */
enum role {
    ROLE_MEASURE,
    ROLE_CONNECT,
    ROLE_COUNT
};

/* What follows the head is an array of items. */
struct message {
    uint32_t kind, item_size;
    uint64_t size, capacity;
    uint32_t role, action;
    int64_t limit_ns; /* a port that takes longer over this order is stuck */
    struct probe_step step;
    struct message *next;
    _Alignas(8) char items[];
};

/* Every item of an order starts with the port that it is for. */
struct address {
    uint32_t member; /* the rank's place in the tree of ranks that have ports */
    uint32_t worker;
};

/* An empty message with the same head. */
struct message *message_like(const struct message *model);
/* An empty reply to an order. It repeats only enough of the head to tell what it is about. */
struct message *message_reply_to(const struct message *order);
/* Appends bytes for the caller to fill, and may move the message. */
void *message_grow(struct message **message, size_t size);
void message_append(struct message **message, const void *bytes, size_t size);
/* Appends zeroed bytes, and sets the message's item size. */
void *message_add_item(struct message **message, size_t size);

#define MESSAGE_ADD(message, type) ((type *)message_add_item(&(message), sizeof(type)))
#define MESSAGE_EACH(type, item, message)                                                          \
    for (__typeof__(type) *(item) = (void *)(message)->items;                                      \
         (char *)(item) < (message)->items + (message)->size; (item)++)

struct mailbox {
    pthread_mutex_t lock;
    pthread_cond_t arrival;
    struct message *first, *last;
    atomic_bool has_message;
};

void mailbox_init(struct mailbox *mailbox);
void mailbox_put(struct mailbox *mailbox, struct message *message);
/* Waits up to wait_ns for a message; NULL when none came. */
struct message *mailbox_take(struct mailbox *mailbox, int64_t wait_ns);

#endif
