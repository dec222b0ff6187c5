#include "pings.h"
#include "method.h"

/* Far below a port's 128 send and 512 receive slots, and few enough to keep round trips honest.
 * A ping that is overdue leaves the window, so that dead peers do not hold up the others. */
enum {
    WINDOW = 8
};

struct ping_state {
    int64_t sent_ns;
    float usec; /* 0 until answered */
    bool waiting;
};

static bool settle(struct pings *pings, size_t number)
{
    if (number >= pings->sent || !pings->states[number].waiting)
        return false;
    pings->states[number].waiting = false;
    pings->unanswered--;
    pings->in_window -= number >= pings->first_in_window;
    return true;
}

void pings_answered(struct pings *pings, size_t number)
{
    if (!settle(pings, number))
        return;
    int64_t trip_ns = GREATER(clock_now_ns() - pings->states[number].sent_ns, 1);
    pings->states[number].usec = (float)trip_ns / NS_PER_US;
    pings->slowest_ns = GREATER(trip_ns, pings->slowest_ns - pings->slowest_ns / 16);
}

void pings_lost(struct pings *pings, size_t number)
{
    if (settle(pings, number))
        pings->slowest_ns /= 2;
}

static void send_next(struct pings *pings)
{
    size_t number = pings->sent++;
    struct sample *sample = &pings->samples[number % pings->task_count];
    if (sample->failure)
        return;
    pings->states[number] = (struct ping_state){.sent_ns = clock_now_ns(), .waiting = true};
    pings->unanswered++;
    pings->in_window++;
    if (pings->send(pings, number))
        sample->sent++;
    else
        settle(pings, number);
}

static bool is_settled_or_older(const struct pings *pings, size_t number, int64_t sent_by_ns)
{
    const struct ping_state *state = &pings->states[number];
    return number < pings->sent && (!state->waiting || state->sent_ns < sent_by_ns);
}

static bool expects_silence(const struct pings *pings, size_t number)
{
    return pings->tasks[number % pings->task_count].expects_silence;
}

/* One answer shows that the path is alive, and the task's other pings then get the usual time. */
static void give_up_if_silent(struct pings *pings, size_t task)
{
    for (size_t number = task; number < pings->sent; number += pings->task_count)
        if (pings->states[number].usec > 0)
            return;
    for (size_t number = task; number < pings->sent; number += pings->task_count)
        settle(pings, number);
}

/* Goes through each task's last ping from *next on, as far as those have had their brief wait. */
static void end_brief_waits(struct pings *pings, size_t *next, int64_t now_ns)
{
    for (; *next < pings->sent; ++*next) {
        if (!expects_silence(pings, *next))
            continue;
        if (!is_settled_or_older(pings, *next, now_ns - pings->step->brief_wait_ns))
            return;
        give_up_if_silent(pings, *next % pings->task_count);
    }
}

static void drop_overdue_from_window(struct pings *pings, int64_t now_ns)
{
    int64_t allowance_ns = LESSER(2 * pings->slowest_ns, 200 * NS_PER_MS);
    for (; pings->first_in_window < pings->sent; pings->first_in_window++) {
        size_t number = pings->first_in_window;
        int64_t overdue_ns = NS_PER_MS + (expects_silence(pings, number) ? 0 : allowance_ns);
        if (!is_settled_or_older(pings, number, now_ns - overdue_ns))
            return;
        pings->in_window -= pings->states[number].waiting;
    }
}

static void summarize(struct pings *pings, size_t task)
{
    struct sample *sample = &pings->samples[task];
    float usec[UINT8_MAX];
    for (size_t number = task; number < pings->sent; number += pings->task_count)
        if (pings->states[number].usec > 0)
            usec[sample->answered++] = pings->states[number].usec;
    if (!sample->failure && !sample->answered)
        sample_fail(sample, FAILURE_NO_ANSWER, "");
    if (!sample->failure)
        method_summarize(usec, sample->answered, 1, sample);
}

void pings_run(struct pings *pings)
{
    size_t total = pings->task_count * pings->step->ping_count, oldest = 0;
    size_t next_brief = total - pings->task_count;
    pings->states = memory_new(total + 1, sizeof *pings->states);
    pings->slowest_ns = 10 * NS_PER_MS;
    int64_t timeout_ns =
        pings->step->ping_timeout_ns ? pings->step->ping_timeout_ns : method_timeout_ns(0);
    int64_t active_ns = clock_now_ns();
    while (pings->sent < total || pings->unanswered) {
        /* Read before polling: an answer that is already there must not count as overdue. */
        int64_t now = clock_now_ns();
        cpu_watch_note_poll(pings->probe->setup.watch, now);
        if (pings->poll(pings)) {
            active_ns = now;
            continue;
        }
        drop_overdue_from_window(pings, now);
        end_brief_waits(pings, &next_brief, now);
        for (; is_settled_or_older(pings, oldest, now - timeout_ns); oldest++)
            pings_lost(pings, oldest);
        if (pings->sent < total && pings->in_window < WINDOW &&
            pings->unanswered < pings->most_unanswered) {
            send_next(pings);
            active_ns = now;
        } else if (pings->unanswered) {
            pings->probe->ops->back_off(pings->probe, now - active_ns);
        }
    }
    for (size_t task = 0; task < pings->task_count; task++)
        summarize(pings, task);
    free(pings->states);
}
