/* Finds the dead paths of a batch before its rounds start. */
#include "saver.h"
#include "steps.h"

void reach_copy_failure(const struct connection *connection, struct sample *sample)
{
    sample_fail(sample, connection->failure, connection->detail);
    if (sample->status != STATUS_FAILED)
        return;
    sample->seconds = connection->trial.seconds;
    /* A round has one time, so the sample moves to the trial's. A load test's rounds stay whole,
     * since its flows are judged by who else was in the round. */
    if (sample->test != TEST_LOAD && connection->trial.round)
        sample->round = connection->trial.round;
}

/* A pair that got the brief wait goes again, with the whole timeout, if the same step has shown all
 * its links to be alive. */
static bool ping_all(struct batch *batch, size_t first_pair, struct probe_step settings,
                     index_list *pairs, struct sample *samples)
{
    struct step step = step_begin(batch->job, ACTION_MEASURE, settings);
    ARRAY_EACH (pair, *pairs) {
        samples[*pair].src = batch->pairs[*pair].src;
        samples[*pair].dst = batch->pairs[*pair].dst;
        if (connections_of(batch, *pair)->failure)
            reach_copy_failure(connections_of(batch, *pair), &samples[*pair]);
        else
            step_add(&step, *pair, batch->pairs[*pair], batch->slot);
    }
    bool done = step_run(&step, samples);
    pairs->count = 0;
    ARRAY_EACH (pair, step.cut_short) {
        if (!done || step_expects_silence(batch->job, &settings, batch->pairs[*pair]))
            continue;
        connections_of(batch, *pair)->needs_reset = true;
        *ARRAY_ADD(*pairs) = *pair;
    }
    ARRAY_FREE(step.cut_short);
    if (!pairs->count)
        return done;
    return connections_repair(batch, first_pair, batch->pair_count - first_pair) &&
           ping_all(batch, first_pair, settings, pairs, samples);
}

/* samples has one for each of the batch's pairs. */
static bool reach(struct batch *batch, size_t first_pair, unsigned ping_count,
                  struct sample *samples)
{
    if (!connections_repair(batch, first_pair, batch->pair_count - first_pair))
        return false;
    struct probe_step settings = {.test = TEST_PING,
                                  .ping_count = (uint8_t)ping_count,
                                  .variant = batch->variant,
                                  .ping_timeout_ns = batch->ping_timeout_ns,
                                  .brief_wait_ns = batch->brief_wait_ns};
    /* The load test repeats pairs from round to round, and a step can hold each only once. */
    bool(*added)[2] = memory_new(batch->connections.count, sizeof *added);
    index_list pairs = {0};
    for (size_t i = first_pair; i < batch->pair_count; i++) {
        const struct connection *connection = connections_of(batch, i);
        bool *is_added =
            &added[batch->connection_of_pair[i]][batch->pairs[i].src == connection->ends.src];
        if (connection->failure || !*is_added)
            *ARRAY_ADD(pairs) = (uint32_t)i;
        *is_added = true;
    }
    free(added);
    double seconds = leader_seconds(batch->job);
    bool done = ping_all(batch, first_pair, settings, &pairs, samples);
    ARRAY_FREE(pairs);
    if (!done)
        return false;
    for (size_t i = first_pair; i < batch->pair_count; i++) {
        struct connection *connection = connections_of(batch, i);
        enum failure failure = samples[i].failure;
        if (connection->failure || !failure || samples[i].unfair)
            continue;
        connection->failure = failure == FAILURE_NO_ANSWER ? FAILURE_UNREACHABLE : failure;
        connection->needs_reset = true;
        TEXT_COPY(connection->detail, samples[i].detail);
    }
    connections_date_failures(batch, seconds);
    return true;
}

bool reach_again(struct batch *batch, size_t first_pair)
{
    struct sample *samples = memory_new(batch->pair_count, sizeof *samples);
    bool done = reach(batch, first_pair, 1, samples);
    free(samples);
    return done;
}

bool reach_batch(const struct run *run, struct batch *batch)
{
    bool stands_in = false;
    for (size_t i = 0; run->pings && i < batch->pair_count; i++)
        stands_in |= !pair_has_mads(run->job, batch->pairs[i]);
    if (!stands_in)
        return reach_again(batch, 0);

    struct sample *samples = memory_new(batch->pair_count, sizeof *samples);
    size_t offset = plan_round_start(run->plan, batch->first_round), kept = 0;
    for (size_t round = batch->first_round, i = 0; round < batch->end_round; round++) {
        struct sample shared = run_sample(run, round, &(struct probe_step){.test = TEST_PING});
        for (; offset + i < run->plan->round_ends.items[round]; i++)
            sample_start(&samples[i], &shared, batch->pairs[i]);
    }
    bool done = reach(batch, 0, run->job->record->settings.ping_count, samples);
    for (size_t i = 0; i < batch->pair_count; i++)
        if (!pair_has_mads(run->job, batch->pairs[i]))
            samples[kept++] = samples[i];
    sample_list pings = {samples, kept, batch->pair_count};
    done = done && saver_add(run->job, &pings);
    ARRAY_FREE(pings);
    return done;
}

bool reach_pairs(struct job *job, const pair_list *pairs, bool *reached)
{
    struct batch batch = {.job = job,
                          .pairs = pairs->items,
                          .pair_count = pairs->count,

                          .slot = PROBE_SLOT_EVEN};
    job->pass++;
    connections_prepare(&batch);
    bool done = connections_await(&batch) && reach_again(&batch, 0);
    for (size_t i = 0; i < pairs->count; i++)
        reached[i] = !connections_of(&batch, i)->failure;
    connections_release(&batch);
    return done;
}
