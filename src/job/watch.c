/* Deadlines: finds the rank that is silent, the port that is stuck and the signal that came. */
#include "rank.h"

#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static volatile sig_atomic_t caught_signal;
static volatile sig_atomic_t guard_status;
static const char *volatile guard_words;

static void catch_signal(int number)
{
    caught_signal = number;
}

static void exit_on_alarm(int number)
{
    (void)number;
    if (guard_words && write(STDERR_FILENO, guard_words, strlen(guard_words)) < 0)
        _exit(guard_status);
    _exit(guard_status);
}

void watch_guard(unsigned seconds, int status, const char *words)
{
    guard_status = status;
    guard_words = words;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = exit_on_alarm}, NULL);
    alarm(seconds);
}

static void restart_timeouts(struct rank *rank, int64_t now)
{
    for (size_t i = 0; i < FANOUT; i++)
        rank->heard_from_child_ns[i] = now;
    rank->heard_from_parent_ns = rank->watched_ns = now;
}

void watch_start(struct rank *rank)
{
    /* Ranks outlive a signal, since mpiexec kills all that are left once one has gone. */
    const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        struct sigaction before;
        sigaction(signals[i], NULL, &before);
        if (signals[i] != SIGHUP || before.sa_handler != SIG_IGN)
            sigaction(signals[i],
                      &(struct sigaction){.sa_handler = catch_signal, .sa_flags = SA_RESTART},
                      NULL);
    }
    restart_timeouts(rank, clock_now_ns());
}

void watch_note_message(struct rank *rank, uint32_t from)
{
    if (from && tree_parent(from) == rank->number)
        rank->heard_from_child_ns[from - tree_first_child(rank->number)] = clock_now_ns();
    else if (!from)
        rank->heard_from_parent_ns = clock_now_ns();
}

void watch_raise(struct rank *rank, struct alarm alarm)
{
    if (rank->is_alarmed)
        return;
    rank->alarm = alarm;
    rank->is_alarmed = true;
    if (!rank->number)
        return;
    struct message *message = message_like(&(struct message){.kind = MESSAGE_ALARM});
    *MESSAGE_ADD(message, struct alarm) = alarm;
    rank_send(rank, tree_parent(rank->number), message);
}

static void send_heartbeats(struct rank *rank)
{
    uint32_t kind = MESSAGE_HEARTBEAT;
    if (rank->number)
        messaging_send_copy(&rank->messaging, (int)tree_parent(rank->number), &kind, sizeof kind);
    else
        rank_send_to_children(rank, &kind, sizeof kind);
}

static void check_workers(struct rank *rank, int64_t now, int64_t suspended_ns)
{
    ARRAY_EACH (worker, rank->workers) {
        for (unsigned i = 0; i < ROLE_COUNT; i++) {
            int64_t due_ns = (*worker)->by_role[i].due_ns;
            if (due_ns && suspended_ns) {
                atomic_compare_exchange_strong(&(*worker)->by_role[i].due_ns, &due_ns,
                                               due_ns + suspended_ns);
            } else if (due_ns && now > due_ns) {
                struct alarm alarm = {ALARM_STUCK, rank->number, 0, ""};
                TEXT_COPY(alarm.device, (*worker)->port.device);
                watch_raise(rank, alarm);
            }
        }
    }
}

void watch_check(struct rank *rank)
{
    if (caught_signal)
        watch_raise(rank, (struct alarm){ALARM_SIGNAL, rank->number, caught_signal, ""});
    int64_t now = clock_now_ns(), unwatched_ns = now - rank->watched_ns;
    int64_t timeout_ns = (int64_t)(rank->config->rank_timeout_seconds * NS_PER_S);
    if (unwatched_ns < timeout_ns / 16 || rank->has_ended)
        return;
    rank->watched_ns = now;
    send_heartbeats(rank);
    /* This rank was not running itself, as when a scheduler suspends the whole job. */
    bool was_suspended = unwatched_ns > timeout_ns / 2;
    if (was_suspended)
        restart_timeouts(rank, now);
    check_workers(rank, now, was_suspended ? unwatched_ns : 0);
    for (uint32_t i = 0; i < tree_child_count(rank->number, rank->world_size); i++)
        if (now - rank->heard_from_child_ns[i] > timeout_ns)
            watch_raise(rank,
                        (struct alarm){ALARM_SILENT, tree_first_child(rank->number) + i, 0, ""});
    /* Rank 0 deals with any other silence. If it is this rank that is cut off, rank 0 must get
     * its report written first, hence the longer wait. */
    if (rank->number == 1 && now - rank->heard_from_parent_ns > timeout_ns * 3 / 2) {
        fputs("ibmatrix: rank 0 has stopped answering. Its run folder holds every finished "
              "round; give the folder to `ibmatrix analyze`.\n",
              stderr);
        MPI_Abort(MPI_COMM_WORLD, 2);
    }
}
