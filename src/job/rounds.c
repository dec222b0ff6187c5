/* Runs a plan's rounds in batches: while one batch is measured, the next is connected. */
#include "steps.h"

/* A batch costs one timeout when any of its paths is dead, so batches grow; but the first is
 * small, since nothing can be measured until it is connected. */
enum {
    FIRST_BATCH_ROUNDS = 16,
    MOST_BATCH_ROUNDS = 256
};
/* A port that small messages reach, yet that times out this often in a row, is left alone. */
enum {
    MOST_TIMEOUTS_IN_A_ROW = 8
};

struct running {
    const struct run *run;
    struct batch *batch;
    uint8_t *timeouts_in_a_row;              /* by series, port and side */
    uint8_t *turns_taken;                    /* by port: a mask, during one step */
    sample_list finished;                    /* the last round's, until they are saved */
    unsigned timeouts_unexplained, patience; /* see ready_connections */
    bool has_timed_out, cannot_save;
};

/* In some steps a port must not send and answer at once: its pingpong would wait for the other's,
 * and MPI's acknowledgements would queue behind its own data. The pairs then take up to three
 * turns. */
static uint8_t *take_turns(struct running *running, const struct probe_step *settings,
                           struct plan_round pairs)
{
    uint8_t *turns = memory_new(pairs.count, 1), *taken = running->turns_taken;
    bool is_mpi = running->run->job->record->settings.transport == TRANSPORT_MPI;
    if (settings->test != TEST_LATENCY && (!is_mpi || settings->hold_ns))
        return turns;
    for (size_t i = 0; i < pairs.count; i++) {
        struct pair pair = pairs.items[i];
        turns[i] = (uint8_t)__builtin_ctz(~(unsigned)(taken[pair.src] | taken[pair.dst]));
        taken[pair.src] |= 1U << turns[i];
        taken[pair.dst] |= 1U << turns[i];
    }
    for (size_t i = 0; i < pairs.count; i++)
        taken[pairs.items[i].src] = taken[pairs.items[i].dst] = 0;
    return turns;
}

static uint8_t *timeouts_of(const struct running *running, size_t series, uint16_t port,
                            bool sending)
{
    size_t port_count = running->run->job->record->roster.ports.count;
    return &running->timeouts_in_a_row[(series * port_count + port) * 2 + sending];
}

static void add_unless_hopeless(struct running *running, size_t series, struct step *step,
                                size_t pair, struct sample *sample, uint32_t tag)
{
    const struct connection *connection = connections_of(running->batch, pair);
    if (connection->failure)
        reach_copy_failure(connection, sample);
    else if (*timeouts_of(running, series, sample->src, true) == MOST_TIMEOUTS_IN_A_ROW ||
             *timeouts_of(running, series, sample->dst, false) == MOST_TIMEOUTS_IN_A_ROW)
        sample_fail(sample, FAILURE_DEAD_PORT, "");
    else
        step_add(step, tag, running->batch->pairs[pair], running->batch->slot);
}

static void note_measured(struct running *running, size_t series, size_t pair,
                          const struct sample *sample)
{
    struct connection *connection = connections_of(running->batch, pair);
    if (connection->failure || sample->failure == FAILURE_DEAD_PORT)
        return;
    connection->needs_reset |= sample->failure && sample->failure != FAILURE_CORRUPT;
    bool timed_out = sample->failure == FAILURE_NO_ANSWER;
    running->has_timed_out |= timed_out;
    for (int sending = 0; sending < 2 && !running->run->is_retest; sending++) {
        uint8_t *count = timeouts_of(running, series, sending ? sample->src : sample->dst, sending);
        *count = timed_out ? *count + 1 : 0;
    }
}

static size_t count_failed_connections(const struct batch *batch)
{
    size_t count = 0;
    ARRAY_EACH (connection, batch->connections)
        count += connection->failure != FAILURE_NONE;
    return count;
}

/* After a timeout the rest of the batch is tried again, since a path that has just died would
 * otherwise cost a timeout in every round. While that finds nothing, it is done ever less often. */
static bool ready_connections(struct running *running, size_t first_pair, size_t count)
{
    bool is_due = running->has_timed_out && ++running->timeouts_unexplained > running->patience;
    running->has_timed_out = false;
    if (!is_due)
        return connections_repair(running->batch, first_pair, count);
    size_t failed = count_failed_connections(running->batch);
    bool done = reach_again(running->batch, first_pair);
    running->patience =
        count_failed_connections(running->batch) > failed ? 0 : 2 * running->patience + 1;
    running->timeouts_unexplained = 0;
    return done;
}

static bool run_series(struct running *running, size_t round, size_t series, struct sample *samples)
{
    const struct run *run = running->run;
    const struct probe_step *settings = &run->series.items[series];
    struct plan_round pairs = plan_round(run->plan, round);
    size_t first_pair = (size_t)(pairs.items - running->batch->pairs);
    uint8_t *turns = take_turns(running, settings, pairs);
    bool done = true;
    for (size_t turn = 0, left = pairs.count; done && left; turn++) {
        done = ready_connections(running, first_pair, pairs.count);
        struct step step = step_begin(run->job, ACTION_MEASURE, *settings);
        for (size_t i = 0; i < pairs.count; i++) {
            if (turns[i] != turn)
                continue;
            samples[i] = run_sample(run, round, pairs.items[i], settings);
            add_unless_hopeless(running, series, &step, first_pair + i, &samples[i], (uint32_t)i);
            left--;
        }
        done = step_run(&step, samples) && done;
        for (size_t i = 0; done && i < pairs.count; i++)
            if (turns[i] == turn)
                note_measured(running, series, first_pair + i, &samples[i]);
    }
    free(turns);
    return done;
}

static void save_finished(void *context)
{
    struct running *running = context;
    running->cannot_save |=
        !run_save(running->run, running->finished.items, running->finished.count);
    ARRAY_FREE(running->finished);
}

static bool run_round(struct running *running, size_t round)
{
    const struct run *run = running->run;
    sample_list samples = {0};
    bool done = leader_may_go_on(run->job);
    for (size_t series = 0; done && series < run->series.count; series++)
        done = run_series(running, round, series,
                          ARRAY_EXTEND(samples, plan_round(run->plan, round).count));
    leader_run_deferred(run->job);
    if (!done || running->cannot_save) {
        ARRAY_FREE(samples);
        return false;
    }
    /* On a large fabric, saving a round takes as long as measuring one. */
    running->finished = samples;
    run->job->deferred = save_finished;
    run->job->deferred_context = running;
    run->job->listener->progress(run->job->listener->context, round + 1);
    return true;
}

static bool run_batch(struct running *running)
{
    const struct batch *batch = running->batch;
    bool done = reach_batch(running->run, running->batch);
    for (size_t round = batch->first_round; done && round < batch->end_round; round++)
        done = run_round(running, round);
    leader_run_deferred(batch->job);
    return done && !running->cannot_save;
}

static void prepare(const struct run *run, size_t capacity, size_t first_round, size_t index,
                    struct batch *batch)
{
    /* A round adds up to two connections to a port, and two batches are held at a time. */
    bool keeps = capacity == SIZE_MAX;
    size_t rounds = LESSER((size_t)FIRST_BATCH_ROUNDS << LESSER(index, 8), MOST_BATCH_ROUNDS);
    size_t end = run_batch_end(run, first_round, keeps ? rounds : LESSER(rounds, capacity / 4));
    size_t first_pair = plan_round_start(run->plan, first_round);
    *batch = (struct batch){.job = run->job,
                            .pairs = run->plan->pairs.items + first_pair,
                            .pair_count = plan_round_start(run->plan, end) - first_pair,
                            .first_round = first_round,
                            .end_round = end,
                            .variant = run->plan->variant,
                            .slot = keeps ? PROBE_SLOT_KEPT : PROBE_SLOT_EVEN + index % 2};
    connections_prepare(batch);
}

bool run_rounds(const struct run *run)
{
    size_t port_count = run->job->record->roster.ports.count;
    struct running running = {
        .run = run,
        .timeouts_in_a_row = memory_new(run->series.count * port_count, 2),
        .turns_taken = memory_new(port_count, 1),
    };
    size_t capacity = connections_make_room(run->job, run->plan->variant);
    struct batch batches[2] = {0};
    bool done = leader_may_go_on(run->job);
    if (done && run->plan->round_ends.count)
        prepare(run, capacity, 0, 0, &batches[0]);
    for (size_t index = 0; batches[index % 2].job; index++) {
        running.batch = &batches[index % 2];
        done = connections_await(running.batch) && done;
        if (done && running.batch->end_round < run->plan->round_ends.count)
            prepare(run, capacity, running.batch->end_round, index + 1, &batches[(index + 1) % 2]);
        done = done && run_batch(&running);
        connections_release(running.batch);
    }
    free(running.timeouts_in_a_row);
    free(running.turns_taken);
    return done;
}
