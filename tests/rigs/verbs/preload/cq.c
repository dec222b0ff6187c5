// Completion queues. Every simulated host shares a few cores, so a thread that keeps polling in
// vain is put to sleep until something is due, where on hardware it would spin on its own core.
#include "adapter.h"

#include <linux/futex.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    ENTRY_BYTES = 64,
    FREE_POLLS = 2
};
// A sleeper wakes about this late, so it spins for the rest where the time matters.
enum {
    WAKING_NS = 30000,
    SHORTEST_SLEEP_NS = 3000
};
// The caller has more to watch than its queue, most of all when it has nothing outstanding.
enum {
    IDLE_NAP_NS = 200000,
    BUSY_NAP_NS = 2000000
};

static _Thread_local struct {
    const struct context *context;
    uint32_t empty_polls;
    bool is_prompt;
} poller;

static struct completion *entry_at(struct completion_queue *cq, uint64_t place)
{
    return &cq->entries[place % cq->verbs.cqe];
}

OVERRIDE struct ibv_cq *ibv_create_cq(struct ibv_context *context, int size, void *cq_context,
                                      struct ibv_comp_channel *channel, int vector)
{
    if (size < 1 || (uint32_t)size > context_of(context)->node->max_cqe || channel || vector)
        return refuse(EINVAL);
    int error = host_pin((size_t)size * ENTRY_BYTES);
    struct completion_queue *cq =
        error ? refuse(error) : calloc(1, sizeof *cq + size * sizeof *cq->entries);
    if (!cq)
        return NULL;
    cq->verbs = (struct ibv_cq){.context = context, .cq_context = cq_context, .cqe = size};
    return &cq->verbs;
}

OVERRIDE int ibv_destroy_cq(struct ibv_cq *verbs)
{
    if (((struct completion_queue *)verbs)->users)
        return errno = EBUSY;
    host_unpin((size_t)verbs->cqe * ENTRY_BYTES);
    free(verbs);
    return 0;
}

void cq_add(struct ibv_cq *verbs, const struct completion *completion)
{
    struct completion_queue *cq = (struct completion_queue *)verbs;
    poller.empty_polls = 0;
    if (cq->added - cq->polled < (uint64_t)verbs->cqe) {
        *entry_at(cq, cq->added++) = *completion;
    } else if (!cq->overrun) {
        fprintf(stderr, "verbs-fabric: a completion queue of %d entries overran\n", verbs->cqe);
        cq->overrun = true;
    }
}

void cq_forget(struct ibv_cq *verbs, const struct queue_pair *qp)
{
    struct completion_queue *cq = (struct completion_queue *)verbs;
    uint64_t kept = cq->polled;
    for (uint64_t place = cq->polled; place < cq->added; place++)
        if (entry_at(cq, place)->owner != qp)
            *entry_at(cq, kept++) = *entry_at(cq, place);
    cq->added = kept;
}

void cq_wake(struct node *node)
{
    node->doorbell++;
    if (node->sleepers)
        syscall(SYS_futex, &node->doorbell, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

static void sleep_until(struct node *node, uint32_t doorbell, uint64_t until_ns)
{
    struct timespec until = {(time_t)(until_ns / 1000000000), (long)(until_ns % 1000000000)};
    node->sleepers++;
    syscall(SYS_futex, &node->doorbell, FUTEX_WAIT_BITSET, doorbell, &until, NULL,
            FUTEX_BITSET_MATCH_ANY);
    node->sleepers--;
}

static void doze(struct node *node, uint32_t doorbell, uint64_t now_ns, struct wakeup wakeup)
{
    uint64_t latest_ns = now_ns + (wakeup.at_ns == UINT64_MAX ? IDLE_NAP_NS : BUSY_NAP_NS);
    if (wakeup.at_ns > latest_ns)
        wakeup = (struct wakeup){latest_ns, false};
    uint64_t until_ns = wakeup.at_ns - (wakeup.is_timed ? WAKING_NS : 0);
    if (until_ns > now_ns + SHORTEST_SLEEP_NS)
        sleep_until(node, doorbell, until_ns);
    while (node->doorbell == doorbell && clock_ns() < wakeup.at_ns)
        continue;
}

static int collect(struct completion_queue *cq, int wanted, struct ibv_wc *wc, uint64_t now_ns,
                   struct wakeup *wakeup)
{
    struct ibv_context *context = cq->verbs.context;
    int count = 0;
    *wakeup = (struct wakeup){UINT64_MAX, false};
    pthread_mutex_lock(&context->mutex);
    struct queue_pair *qp;
    LIST_FOREACH(qp, &context_of(context)->queue_pairs, link)
    queue_progress(qp, now_ns, wakeup);
    while (count < wanted && cq->polled < cq->added) {
        const struct completion *entry = entry_at(cq, cq->polled++);
        *(entry->is_receive ? &entry->owner->receives_polled : &entry->owner->polled) =
            entry->place;
        wc[count++] = entry->wc;
    }
    pthread_mutex_unlock(&context->mutex);
    return cq->overrun ? -EIO : count;
}

int cq_poll(struct ibv_cq *verbs, int wanted, struct ibv_wc *wc)
{
    struct completion_queue *cq = (struct completion_queue *)verbs;
    const struct context *context = context_of(verbs->context);
    uint32_t doorbell = context->node->doorbell;
    uint64_t now_ns = clock_ns();
    struct wakeup wakeup;
    int count = collect(cq, wanted, wc, now_ns, &wakeup);
    if (count || poller.context != context)
        poller.empty_polls = 0;
    poller.context = context;
    if (count || ++poller.empty_polls <= FREE_POLLS)
        return count;
    int saved = errno;
    if (!poller.is_prompt)
        wake_promptly();
    poller.is_prompt = true;
    // A message rings the doorbell as it leaves, and is due a little later.
    for (int naps = 0; !count && naps < 2 && (!naps || wakeup.at_ns < now_ns + WAKING_NS); naps++) {
        doze(context->node, doorbell, now_ns, wakeup);
        doorbell = context->node->doorbell;
        now_ns = clock_ns();
        count = collect(cq, wanted, wc, now_ns, &wakeup);
    }
    errno = saved;
    return count;
}
