/* Measures over MPI's own transport. Only the main thread may use it. */
#include "ibmatrix/post.h"
#include "method.h"
#include "pings.h"

#include <mpi.h>

enum {
    WINDOW_MAX = 32,
    WINDOW_BYTES = 8 << 20,
    DATA_TAGS = 30000
};
enum note_kind {
    NOTE_PING,
    NOTE_PONG,
    NOTE_ECHO,
    NOTE_RECEIVE,
    NOTE_CHECK,
    NOTE_RECEIPT
};

/* Tells the peer what to do with the data that follows. */
struct note {
    enum note_kind kind;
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
    struct post post;
    size_t buffer_bytes, width;
    char *outgoing, *echoed, *incoming; /* incoming has a buffer for each place in the window */
    struct window sends, receives, echoes;
    struct note served; /* a port receives from one peer at a time */
    int served_rank;
    const struct probe_step *step;
    struct pings *pings;
    struct note receipt;
    bool abandoned;
};

static int data_tag(uint32_t serial)
{
    return POST_TAG_FIRST_FREE + (int)(serial % DATA_TAGS);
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

static void window_let_go(struct window *window)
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
    window_let_go(window);
}

static void send_note(struct mpi_probe *mpi, int rank, struct note note)
{
    post_send_copy(&mpi->post, rank, &note, sizeof note);
}

static void take_note(struct mpi_probe *mpi, int rank, struct note note)
{
    bool is_current = mpi->step && note.serial == mpi->step->serial;
    if (note.kind == NOTE_PING) {
        note.kind = NOTE_PONG;
        send_note(mpi, rank, note);
    } else if (note.kind == NOTE_PONG && is_current && mpi->pings) {
        pings_answered(mpi->pings, note.number);
    } else if (note.kind == NOTE_RECEIPT && is_current) {
        mpi->receipt = note;
    } else if (note.kind == NOTE_CHECK) {
        note.kind = NOTE_RECEIPT;
        note.intact = payload_matches(mpi->incoming, note.size_bytes, note.seed);
        send_note(mpi, rank, note);
    } else if ((note.kind == NOTE_ECHO || note.kind == NOTE_RECEIVE) &&
               note.serial >= mpi->served.serial) {
        window_cancel(&mpi->receives);
        window_let_go(&mpi->echoes);
        mpi->served = note;
        mpi->served_rank = rank;
    }
}

static bool serve_data(struct mpi_probe *mpi)
{
    struct note *served = &mpi->served;
    struct window *receives = &mpi->receives;
    bool echoing = served->kind == NOTE_ECHO;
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
        send_note(mpi, mpi->served_rank, (struct note){NOTE_RECEIPT, .serial = served->serial});
    return true;
}

static bool serve(struct probe *probe)
{
    struct mpi_probe *mpi = (struct mpi_probe *)probe;
    struct letter letter;
    if (serve_data(mpi))
        return true;
    if (!post_receive(&mpi->post, &letter))
        return false;
    take_note(mpi, letter.rank, *(struct note *)letter.bytes);
    free(letter.bytes);
    return true;
}

/* Waits for the window's oldest request or, without a window, for a receipt. */
static bool await(struct wire *wire, struct window *window)
{
    struct mpi_probe *mpi = (struct mpi_probe *)wire->probe;
    /* A finished send may only have been buffered, so a whole window can be ahead of this. */
    int64_t patience_ns = method_patience_ns(mpi->width * wire->step->size_bytes);
    for (int64_t start = clock_now_ns(), active = start;;) {
        if (window ? window_finish_one(window) : mpi->receipt.kind == NOTE_RECEIPT)
            return true;
        int64_t now = clock_now_ns();
        if (now - start > patience_ns) {
            mpi->abandoned = true;
            return sample_fail(wire->sample, FAILURE_NO_ANSWER, "deadline passed");
        }
        if (wire->step->test == TEST_LATENCY && now - start < 20 * NS_PER_US)
            continue;
        if (serve(wire->probe))
            active = now;
        method_rest(wire->probe, LESSER(now - active, 4 * NS_PER_MS));
        wire->probe->setup.tick(wire->probe->setup.tick_context);
    }
}

static int rank_of(const struct wire *wire)
{
    return (int)((const struct probe_path *)wire->peer)->rank;
}

static void announce(struct wire *wire, enum note_kind kind, uint64_t messages)
{
    struct mpi_probe *mpi = (struct mpi_probe *)wire->probe;
    mpi->receipt = (struct note){0};
    send_note(mpi, rank_of(wire),
              (struct note){kind, wire->step->serial, wire->step->size_bytes, messages,
                            .seed = payload_seed(wire->probe, wire->step)});
}

static void send_data(struct wire *wire)
{
    struct mpi_probe *mpi = (struct mpi_probe *)wire->probe;
    MPI_Isend(mpi->outgoing, (int)wire->step->size_bytes, MPI_BYTE, rank_of(wire),
              data_tag(wire->step->serial), MPI_COMM_WORLD, window_add(&mpi->sends));
}

static bool round_trip(struct wire *wire)
{
    struct mpi_probe *mpi = (struct mpi_probe *)wire->probe;
    struct window echo = {0};
    MPI_Irecv(mpi->echoed, (int)wire->step->size_bytes, MPI_BYTE, rank_of(wire),
              data_tag(wire->step->serial), MPI_COMM_WORLD, window_add(&echo));
    send_data(wire);
    bool echoed = await(wire, &echo) && await(wire, &mpi->sends);
    window_cancel(&echo);
    return echoed;
}

static bool burst(struct wire *wire, uint64_t messages)
{
    struct mpi_probe *mpi = (struct mpi_probe *)wire->probe;
    struct window *sends = &mpi->sends;
    announce(wire, NOTE_RECEIVE, messages);
    while (messages || sends->finished < sends->started) {
        for (; messages && sends->started - sends->finished < mpi->width; messages--)
            send_data(wire);
        if (!await(wire, sends))
            return false;
    }
    return await(wire, NULL);
}

static void measure_peer(struct mpi_probe *mpi, struct probe_task task, struct sample *sample)
{
    const struct probe_step *step = mpi->step;
    struct wire wire = {&mpi->probe, &task.path, step, sample, clock_now_ns, round_trip, burst};
    uint64_t seed = payload_seed(&mpi->probe, step);
    payload_fill(mpi->outgoing, step->size_bytes, seed);
    bool intact;
    if (step->test == TEST_LATENCY) {
        announce(&wire, NOTE_ECHO, UINT64_MAX);
        method_latency(&wire);
        announce(&wire, NOTE_ECHO, 0);
        intact = payload_matches(mpi->echoed, step->size_bytes, seed);
    } else {
        method_bandwidth(&wire, task.goal_gbps);
        announce(&wire, NOTE_CHECK, 0);
        intact = !sample->failure && await(&wire, NULL) && mpi->receipt.intact;
    }
    window_let_go(&mpi->sends);
    if (!sample->failure && !intact)
        sample_fail(sample, FAILURE_CORRUPT, "");
}

static bool send_ping(struct pings *pings, size_t number)
{
    send_note((struct mpi_probe *)pings->probe,
              (int)pings->tasks[number % pings->task_count].path.rank,
              (struct note){NOTE_PING, pings->step->serial, .number = number});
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
    mpi->post.tag = POST_TAG_PROBE;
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
    if (mpi->abandoned || post_is_busy(&mpi->post))
        return;
    post_free(&mpi->post);
    free(mpi->outgoing);
    free(mpi);
}

const struct probe_ops probe_mpi = {.open = open_port,
                                    .close = close_port,
                                    .measure = measure,
                                    .serve = serve,
                                    .rest = method_rest};
