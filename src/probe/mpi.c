/* Measures over MPI's own transport. Only the main thread may use it. */
#include "ibmatrix/messaging.h"
#include "method.h"
#include "pings.h"

#include <mpi.h>

enum {
    WINDOW_MAX = 32,
    WINDOW_BYTES = 8 << 20,
    DATA_TAGS = 30000
};
enum control_kind {
    CONTROL_PING,
    CONTROL_PONG,
    CONTROL_ECHO,
    CONTROL_RECEIVE,
    CONTROL_CHECK,
    CONTROL_RECEIPT
};

/* Tells the peer what to do with the data that follows. */
struct control {
    enum control_kind kind;
    uint32_t serial, size_bytes;
    uint64_t number; /* of the ping, or of messages */
    uint64_t seed;
    bool intact;
};

/* Requests that finish in the order started. */
struct window {
    MPI_Request requests[WINDOW_MAX];
    uint64_t started, finished;
};

struct mpi_probe {
    struct probe probe;
    struct messaging messaging;
    size_t buffer_bytes, width;
    char *outgoing, *echoed, *incoming; /* incoming has a buffer for each place in the window */
    struct window sends, receives, echoes;
    struct control served; /* a port receives from one peer at a time */
    int served_rank;
    const struct probe_step *step;
    struct pings *pings;
    struct control receipt;
    uint64_t unchecked; /* messages of the last burst that the receiver still holds */
    int64_t checked_ns;
    bool abandoned;
};

static int data_tag(uint32_t serial)
{
    return MESSAGING_TAG_FIRST_FREE + (int)(serial % DATA_TAGS);
}

static MPI_Request *window_add(struct window *window)
{
    MPI_Request *request = &window->requests[window->started++ % WINDOW_MAX];
    *request = MPI_REQUEST_NULL;
    return request;
}

static bool window_finish_one(struct window *window)
{
    int done = 0;
    if (window->finished < window->started)
        MPI_Test(&window->requests[window->finished % WINDOW_MAX], &done, MPI_STATUS_IGNORE);
    window->finished += done != 0;
    return done;
}

static void window_release(struct window *window)
{
    for (; window->finished < window->started; window->finished++)
        if (window->requests[window->finished % WINDOW_MAX] != MPI_REQUEST_NULL)
            MPI_Request_free(&window->requests[window->finished % WINDOW_MAX]);
    window->started = window->finished = 0;
}

/* For receives only: sends cannot be cancelled. */
static void window_cancel(struct window *window)
{
    for (uint64_t i = window->finished; i < window->started; i++)
        if (window->requests[i % WINDOW_MAX] != MPI_REQUEST_NULL)
            MPI_Cancel(&window->requests[i % WINDOW_MAX]);
    window_release(window);
}

static void send_control(struct mpi_probe *mpi, int rank, struct control control)
{
    messaging_send_copy(&mpi->messaging, rank, &control, sizeof control);
}

static void take_control(struct mpi_probe *mpi, int rank, struct control control)
{
    bool is_current = mpi->step && control.serial == mpi->step->serial;
    if (control.kind == CONTROL_PING) {
        control.kind = CONTROL_PONG;
        send_control(mpi, rank, control);
    } else if (control.kind == CONTROL_PONG && is_current && mpi->pings) {
        pings_answered(mpi->pings, control.number);
    } else if (control.kind == CONTROL_RECEIPT && is_current) {
        mpi->receipt = control;
    } else if (control.kind == CONTROL_CHECK) {
        control.kind = CONTROL_RECEIPT;
        control.intact = true;
        for (uint64_t i = 0; i < control.number; i++)
            control.intact &= payload_matches(mpi->incoming + i * mpi->buffer_bytes, 0,
                                              control.size_bytes, control.seed);
        send_control(mpi, rank, control);
    } else if ((control.kind == CONTROL_ECHO || control.kind == CONTROL_RECEIVE) &&
               control.serial >= mpi->served.serial) {
        window_cancel(&mpi->receives);
        window_release(&mpi->echoes);
        mpi->served = control;
        mpi->served_rank = rank;
    }
}

static bool serve_data(struct mpi_probe *mpi)
{
    struct control *served = &mpi->served;
    struct window *receives = &mpi->receives;
    bool echoing = served->kind == CONTROL_ECHO;
    int size = (int)served->size_bytes, tag = data_tag(served->serial);
    size_t width = echoing ? 1 : mpi->width;
    window_finish_one(&mpi->echoes);
    while (receives->started < served->number && receives->started - receives->finished < width &&
           mpi->echoes.finished == mpi->echoes.started) {
        char *buffer = mpi->incoming + receives->started % width * mpi->buffer_bytes;
        MPI_Irecv(buffer, size, MPI_BYTE, mpi->served_rank, tag, MPI_COMM_WORLD,
                  window_add(receives));
    }
    if (!window_finish_one(receives))
        return false;
    if (echoing)
        MPI_Isend(mpi->incoming, size, MPI_BYTE, mpi->served_rank, tag, MPI_COMM_WORLD,
                  window_add(&mpi->echoes));
    else if (receives->finished == served->number)
        send_control(mpi, mpi->served_rank,
                     (struct control){CONTROL_RECEIPT, .serial = served->serial});
    return true;
}

static bool serve(struct probe *probe)
{
    struct mpi_probe *mpi = (struct mpi_probe *)probe;
    struct rank_message received;
    if (serve_data(mpi))
        return true;
    if (!messaging_receive(&mpi->messaging, &received))
        return false;
    take_control(mpi, received.rank, *(struct control *)received.bytes);
    free(received.bytes);
    return true;
}

/* Waits for the window's oldest request or, without a window, for a receipt. */
static bool await(struct flow *flow, struct window *window)
{
    struct mpi_probe *mpi = (struct mpi_probe *)flow->probe;
    /* A finished send may only have been buffered, so a whole window can be ahead of this. */
    int64_t timeout_ns = method_timeout_ns(mpi->width * flow->step->size_bytes);
    for (int64_t start = clock_now_ns(), active = start;;) {
        if (window ? window_finish_one(window) : mpi->receipt.kind == CONTROL_RECEIPT)
            return true;
        int64_t now = clock_now_ns();
        if (now - start > timeout_ns) {
            mpi->abandoned = true;
            return sample_fail(flow->sample, FAILURE_NO_ANSWER, "deadline passed");
        }
        if (flow->step->test == TEST_LATENCY && now - start < 20 * NS_PER_US)
            continue;
        if (serve(flow->probe))
            active = now;
        method_back_off(flow->probe, LESSER(now - active, 4 * NS_PER_MS));
        flow->probe->setup.tick(flow->probe->setup.tick_context);
    }
}

static int rank_of(const struct flow *flow)
{
    return (int)((const struct probe_path *)flow->peer)->rank;
}

static void announce(struct flow *flow, enum control_kind kind, uint64_t messages)
{
    struct mpi_probe *mpi = (struct mpi_probe *)flow->probe;
    mpi->receipt = (struct control){0};
    send_control(mpi, rank_of(flow),
                 (struct control){kind, flow->step->serial, flow->step->size_bytes, messages,
                                  .seed = payload_seed(flow->probe, flow->step)});
}

static void send_data(struct flow *flow)
{
    struct mpi_probe *mpi = (struct mpi_probe *)flow->probe;
    MPI_Isend(mpi->outgoing, (int)flow->step->size_bytes, MPI_BYTE, rank_of(flow),
              data_tag(flow->step->serial), MPI_COMM_WORLD, window_add(&mpi->sends));
}

static bool round_trip(struct flow *flow)
{
    struct mpi_probe *mpi = (struct mpi_probe *)flow->probe;
    struct window echo = {0};
    MPI_Irecv(mpi->echoed, (int)flow->step->size_bytes, MPI_BYTE, rank_of(flow),
              data_tag(flow->step->serial), MPI_COMM_WORLD, window_add(&echo));
    send_data(flow);
    bool echoed = await(flow, &echo) && await(flow, &mpi->sends);
    window_cancel(&echo);
    return echoed;
}

static bool burst(struct flow *flow, uint64_t messages)
{
    struct mpi_probe *mpi = (struct mpi_probe *)flow->probe;
    struct window *sends = &mpi->sends;
    announce(flow, CONTROL_RECEIVE, messages);
    mpi->unchecked = LESSER(messages, mpi->width);
    while (messages || sends->finished < sends->started) {
        for (; messages && sends->started - sends->finished < mpi->width; messages--)
            send_data(flow);
        if (!await(flow, sends))
            return false;
    }
    return await(flow, NULL);
}

static bool check_echo(struct flow *flow)
{
    const struct mpi_probe *mpi = (struct mpi_probe *)flow->probe;
    method_check_echo(flow, mpi->outgoing, mpi->echoed);
    return true;
}

static bool check_last_burst(struct flow *flow)
{
    struct mpi_probe *mpi = (struct mpi_probe *)flow->probe;
    announce(flow, CONTROL_CHECK, mpi->unchecked);
    if (!await(flow, NULL))
        return false;
    flow->is_corrupt |= !mpi->receipt.intact;
    flow->sample->checked_bytes += mpi->unchecked * flow->step->size_bytes;
    mpi->unchecked = 0;
    mpi->checked_ns = clock_now_ns();
    return true;
}

/* The stream stops for a check, so checks are spaced out. */
static bool check_now_and_then(struct flow *flow)
{
    const struct mpi_probe *mpi = (struct mpi_probe *)flow->probe;
    return clock_now_ns() - mpi->checked_ns < 100 * NS_PER_MS || check_last_burst(flow);
}

static void measure_peer(struct mpi_probe *mpi, struct probe_task task, struct sample *sample)
{
    const struct probe_step *step = mpi->step;
    struct flow flow = {&mpi->probe,  &task.path, step,          sample,
                        clock_now_ns, round_trip, .burst = burst};
    payload_fill(mpi->outgoing, step->size_bytes, payload_seed(&mpi->probe, step));
    if (test_kinds[step->test].is_stream) {
        flow.check = check_now_and_then;
        mpi->checked_ns = clock_now_ns();
        method_bandwidth(&flow, task.goal_gbps);
        if (!sample->failure && mpi->unchecked)
            check_last_burst(&flow);
    } else {
        flow.check = check_echo;
        announce(&flow, CONTROL_ECHO, UINT64_MAX);
        method_latency(&flow);
        announce(&flow, CONTROL_ECHO, 0);
    }
    window_release(&mpi->sends);
    method_finish(&flow);
}

static bool send_ping(struct pings *pings, size_t number)
{
    send_control((struct mpi_probe *)pings->probe,
                 (int)pings->tasks[number % pings->task_count].path.rank,
                 (struct control){CONTROL_PING, pings->step->serial, .number = number});
    return true;
}

static bool poll_pings(struct pings *pings)
{
    pings->probe->setup.tick(pings->probe->setup.tick_context);
    return serve(pings->probe);
}

static void measure(struct probe *probe, const struct probe_step *step,
                    const struct probe_task *tasks, size_t count, struct sample *samples)
{
    struct mpi_probe *mpi = (struct mpi_probe *)probe;
    struct pings pings = {probe,
                          step,
                          tasks,
                          count,
                          samples,
                          .most_unanswered = 256,
                          .send = send_ping,
                          .poll = poll_pings};
    mpi->step = step;
    mpi->pings = step->test == TEST_PING ? &pings : NULL;
    if (mpi->pings)
        pings_run(&pings);
    for (size_t i = 0; !mpi->pings && i < count; i++)
        measure_peer(mpi, tasks[i], &samples[i]);
    mpi->step = NULL;
    mpi->pings = NULL;
}

static struct probe *open_port(const struct probe_setup *setup, struct roster_port *port)
{
    struct mpi_probe *mpi = memory_new(1, sizeof *mpi);
    mpi->probe = (struct probe){&probe_mpi, *setup, *port};
    mpi->messaging.tag = MESSAGING_TAG_PROBE;
    mpi->buffer_bytes = setup->largest_bytes;
    mpi->width = GREATER(LESSER(WINDOW_BYTES / mpi->buffer_bytes, WINDOW_MAX), 2);
    mpi->outgoing = memory_new(mpi->width + 2, mpi->buffer_bytes);
    mpi->echoed = mpi->outgoing + mpi->buffer_bytes;
    mpi->incoming = mpi->echoed + mpi->buffer_bytes;
    return &mpi->probe;
}

static void close_port(struct probe *probe)
{
    struct mpi_probe *mpi = (struct mpi_probe *)probe;
    window_cancel(&mpi->receives);
    /* MPI may yet touch the buffers of requests that were let go. */
    if (mpi->abandoned || messaging_is_busy(&mpi->messaging))
        return;
    messaging_free(&mpi->messaging);
    free(mpi->outgoing);
    free(mpi);
}

const struct probe_ops probe_mpi = {.open = open_port,
                                    .close = close_port,
                                    .measure = measure,
                                    .serve = serve,
                                    .back_off = method_back_off};
