/* A rank's life, from MPI_Init to its end. */
#include "leader.h"

#include <mpi.h>
#include <stdio.h>

struct leading {
    struct rank *rank;
    int status;
    bool must_abort;
};

static void *lead(void *context)
{
    struct leading *leading = context;
    struct rank *rank = leading->rank;
    host_allow_every_cpu();
    struct job job = {.rank = rank, .started_ns = clock_now_ns()};
    leading->status = rank->config->lead(&job, rank->config->context);
    leader_finish(&job);
    leading->must_abort = job.is_broken;
    mailbox_put(&rank->inbox, message_like(&(struct message){.kind = MESSAGE_END}));
    return NULL;
}

/* MPI cannot be waited on together with this rank's threads, so it is polled: often just after
 * traffic, when more is likely, and seldom on a rank that has no port. */
static void relay_until_end(struct rank *rank)
{
    int64_t active_ns = clock_now_ns(), wait_ns = 0;
    while (!rank->has_ended) {
        if (rank_relay(rank, wait_ns) || messaging_is_busy(&rank->messaging))
            active_ns = clock_now_ns();
        bool sleeps = rank->members.count && rank->member == NONE;
        wait_ns = LESSER((clock_now_ns() - active_ns) / 16 + 20 * NS_PER_US,
                         (sleeps ? 50 : 5) * NS_PER_MS);
        ARRAY_EACH (worker, rank->workers) {
            if ((*worker)->main_thread_duties) {
                int64_t sleep_ns = worker_turn(*worker, 0);
                wait_ns = LESSER(wait_ns, sleep_ns);
            }
        }
    }
}

static void shut_down(struct rank *rank)
{
    for (struct rank_message received; messaging_is_busy(&rank->messaging);
         clock_sleep_ns(100 * NS_PER_US))
        if (messaging_receive(&rank->messaging, &received))
            free(received.bytes);
    ARRAY_EACH (worker, rank->workers) {
        worker_stop(*worker);
        free(*worker);
    }
    ARRAY_FREE(rank->workers);
    ARRAY_FREE(rank->members);
    wire_free(&rank->wire);
    messaging_free(&rank->messaging);
    MPI_Finalize();
}

static bool start_mpi(const struct job_config *config, struct rank *rank, struct error *error)
{
    /* Wiring up thousands of ranks takes far longer than any later silence should. */
    watch_guard((unsigned)(8 * config->rank_timeout_seconds) + 60, 2,
                "ibmatrix: MPI_Init did not return: some rank did not start, or cannot reach the "
                "launcher. --rank-timeout allows more time.\n");
    int provided, number, size;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    watch_guard(0, 0, NULL);
    if (provided < MPI_THREAD_FUNNELED)
        return error_set(error, "this MPI library does not allow threads (MPI_THREAD_FUNNELED)");
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_rank(MPI_COMM_WORLD, &number);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    *rank = (struct rank){.config = config,
                          .number = (uint32_t)number,
                          .world_size = (uint32_t)size,
                          .messaging.tag = MESSAGING_TAG_JOB,
                          .member = NONE};
    mailbox_init(&rank->inbox);
    for (unsigned role = 0; role < ROLE_COUNT; role++)
        mailbox_init(&rank->leader[role]);
    return true;
}

int job_main(const struct job_config *config, struct error *error)
{
    bool shares_fabric = config->settings.transport == TRANSPORT_VERBS && !mpi_avoid_fabric();
    struct rank rank = {0};
    if (!start_mpi(config, &rank, error))
        return 2;
    watch_start(&rank);
    struct leading leading = {.rank = &rank};
    pthread_t thread = {0};
    bool leads = !rank.number;
    if (leads && pthread_create(&thread, NULL, lead, &leading)) {
        error_set(error, "cannot start a thread");
        return 2;
    }
    rank_send_hello(&rank, shares_fabric);
    relay_until_end(&rank);
    if (leads)
        pthread_join(thread, NULL);
    fflush(stdout);
    /* The report is on disk by now, so a rank that hangs here must not hold up the verdict. */
    watch_guard((unsigned)config->rank_timeout_seconds + 1, leading.status, NULL);
    if (leading.must_abort)
        MPI_Abort(MPI_COMM_WORLD, leading.status);
    shut_down(&rank);
    watch_guard(0, 0, NULL);
    return leading.status;
}
