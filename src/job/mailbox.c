#include "mailbox.h"

struct message *message_like(const struct message *model)
{
    struct message *message = memory_new(1, sizeof *message);
    *message = *model;
    message->size = message->capacity = 0;
    return message;
}

struct message *message_reply_to(const struct message *order)
{
    return message_like(&(struct message){.kind = MESSAGE_REPLY,
                                          .item_size = order->item_size,
                                          .role = order->role,
                                          .action = order->action,
                                          .step.test = order->step.test});
}

void *message_grow(struct message **message, size_t size)
{
    size_t needed = (*message)->size + size;
    if (needed > (*message)->capacity) {
        size_t capacity = GREATER(needed, 2 * (*message)->capacity);
        *message = memory_resize(*message, sizeof **message + capacity, 1);
        (*message)->capacity = capacity;
    }
    (*message)->size = needed;
    return (*message)->items + needed - size;
}

void *message_add_item(struct message **message, size_t size)
{
    (*message)->item_size = (uint32_t)size;
    return memset(message_grow(message, size), 0, size);
}

void message_append(struct message **message, const void *bytes, size_t size)
{
    if (size)
        memcpy(message_grow(message, size), bytes, size);
}

void mailbox_init(struct mailbox *mailbox)
{
    *mailbox = (struct mailbox){.lock = PTHREAD_MUTEX_INITIALIZER};
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&mailbox->arrival, &attributes);
    pthread_condattr_destroy(&attributes);
}

void mailbox_put(struct mailbox *mailbox, struct message *message)
{
    message->next = NULL;
    pthread_mutex_lock(&mailbox->lock);
    *(mailbox->first ? &mailbox->last->next : &mailbox->first) = message;
    mailbox->last = message;
    mailbox->has_message = true;
    pthread_mutex_unlock(&mailbox->lock);
    pthread_cond_signal(&mailbox->arrival);
}

struct message *mailbox_take(struct mailbox *mailbox, int64_t wait_ns)
{
    if (!wait_ns && !mailbox->has_message)
        return NULL;
    int64_t until_ns = clock_now_ns() + wait_ns;
    struct timespec until = {until_ns / NS_PER_S, until_ns % NS_PER_S};
    pthread_mutex_lock(&mailbox->lock);
    while (!mailbox->first && !pthread_cond_timedwait(&mailbox->arrival, &mailbox->lock, &until))
        continue;
    struct message *message = mailbox->first;
    if (message)
        mailbox->first = message->next;
    mailbox->has_message = mailbox->first != NULL;
    pthread_mutex_unlock(&mailbox->lock);
    return message;
}
