#include "worker.h"

#include <sys/prctl.h>

/* After answering a ping, a worker polls this long for the next before it sleeps. */
static const int64_t eager_for_ns = 2 * NS_PER_MS;

static void take_order(struct worker_thread *thread, struct message *order)
{
    struct message *reply = message_reply_to(order);
    worker_carry_out(thread->worker, order, &reply);
    free(order);
    thread->due_ns = 0;
    mailbox_put(thread->worker->replies, reply);
}

static void serve(struct worker *worker, unsigned which, int64_t now)
{
    struct probe *probe = worker->probes[which];
    if (probe && probe->ops->serve(probe)) {
        worker->eager_probe = which;
        worker->eager_ns = worker->active_ns = now;
    }
}

/* Looking for MADs is a system call, too slow to make between two pingpongs. */
static bool others_are_due(struct worker *worker, int64_t now)
{
    if (now - worker->others_served_ns < NS_PER_MS)
        return false;
    worker->others_served_ns = now;
    return true;
}

void worker_tick(void *context)
{
    struct worker *worker = context;
    int64_t now = clock_now_ns();
    cpu_watch_note_poll(&worker->watch, now);
    if (!others_are_due(worker, now))
        return;
    if (worker->main_thread_duties)
        worker->main_thread_duties(worker->main_thread_context);
    serve(worker, PROBE_FOR_MADS, now);
}

int64_t worker_turn(struct worker *worker, int64_t wait_ns)
{
    struct worker_thread *thread = &worker->by_role[ROLE_MEASURE];
    struct message *order = mailbox_take(&thread->orders, wait_ns);
    if (order && order->kind == MESSAGE_END) {
        free(order);
        return -1;
    }
    cpu_watch_note_poll(&worker->watch, clock_now_ns());
    if (order) {
        worker->awaits_data = order->action == ACTION_MEASURE &&
                              (order->step.test == TEST_LATENCY || worker->main_thread_duties);
        take_order(thread, order);
        /* Discovery and the like take long, while no peer is waiting. */
        worker->active_ns = worker->watch.polled_ns = clock_now_ns();
    }
    int64_t now = clock_now_ns();
    serve(worker, worker->eager_probe, now);
    if (others_are_due(worker, now))
        serve(worker, !worker->eager_probe, now);
    struct probe *eager = worker->probes[worker->eager_probe];
    if (eager && now - worker->eager_ns < eager_for_ns) {
        eager->ops->back_off(eager, now - worker->eager_ns);
        return 0;
    }
    int64_t idle_ns = now - worker->active_ns;
    return LESSER(idle_ns / (worker->awaits_data ? 32 : 8) + 50 * NS_PER_US, 50 * NS_PER_MS);
}

static void *run_measuring_thread(void *context)
{
    struct worker_thread *thread = context;
    /* The default slack of 50 us would show in the rates of slow links. */
    prctl(PR_SET_TIMERSLACK, NS_PER_US);
    for (int64_t wait_ns = 0; wait_ns >= 0;)
        wait_ns = worker_turn(thread->worker, wait_ns);
    return NULL;
}

static void *run_connecting_thread(void *context)
{
    struct worker_thread *thread = context;
    /* QPs take their memory from where this thread runs. */
    host_bind_near(&thread->worker->port);
    for (;;) {
        struct message *order = mailbox_take(&thread->orders, 3600 * NS_PER_S);
        if (order && order->kind == MESSAGE_END) {
            free(order);
            return NULL;
        }
        if (order)
            take_order(thread, order);
    }
}

void worker_give(struct worker *worker, struct message *order)
{
    struct worker_thread *thread = &worker->by_role[order->role];
    if (!thread->worker) {
        thread->worker = worker;
        mailbox_init(&thread->orders);
        /* A thread that cannot be made never replies, and is reported as stuck. */
        thread->is_started = !worker->main_thread_duties &&
                             !pthread_create(&thread->id, NULL,
                                             order->role == ROLE_MEASURE ? run_measuring_thread
                                                                         : run_connecting_thread,
                                             thread);
    }
    thread->due_ns = clock_now_ns() + order->limit_ns;
    mailbox_put(&thread->orders, order);
}

void worker_stop(struct worker *worker)
{
    for (unsigned i = 0; i < ROLE_COUNT; i++) {
        struct worker_thread *thread = &worker->by_role[i];
        if (thread->is_started) {
            mailbox_put(&thread->orders, message_like(&(struct message){.kind = MESSAGE_END}));
            pthread_join(thread->id, NULL);
        }
    }
}
