/* Runs a plan's rounds in batches: while one batch is measured, the next is connected. */
#include "groups.h"
#include "resends.h"
#include "saver.h"

/* Each batch costs a few steps of its own, so batches grow; but the first is small, since nothing
 * can be measured until it is connected. */
enum {
    FIRST_BATCH_ROUNDS = 16,
    MOST_BATCH_ROUNDS = 256
};
/* Streams wait for a reading of the HCAs' counters, and so for being saved, about this long. */
static const int64_t resends_interval_ns = 100 * NS_PER_MS;
/* Well under the queue pairs' acknowledgement timeout. */
static const int64_t first_retry_ns = 100 * NS_PER_MS;

/* Saves the groups of finished rounds, up to the first whose resends are not known yet. */
static void save_finished(struct rounds *rounds)
{
    struct group *groups = rounds->unsaved.items;
    size_t saved = 0;
    for (; saved < rounds->finished && !groups[saved].awaits_resends; saved++) {
        saver_add(rounds->run->job, &groups[saved].samples);
        group_free(&groups[saved]);
    }
    if (!saved)
        return;
    rounds->finished -= saved;
    rounds->unsaved.count -= saved;
    memmove(groups, groups + saved, rounds->unsaved.count * sizeof *groups);
}

/* Streams that a rise may belong to are taken again, this time with readings of their own. */
static bool read_resends(struct rounds *rounds, bool must_cover_all)
{
    struct job *job = rounds->run->job;
    int64_t covered_ns;
    if (!resends_read_all(job, must_cover_all, &covered_ns))
        return false;
    rounds->resends_read_ns = clock_now_ns();
    ARRAY(struct group) retakes = {0};
    ARRAY_EACH (group, rounds->unsaved) {
        if (!group->awaits_resends || group->ended_ns > covered_ns)
            continue;
        bool *chosen = memory_new(group->samples.count, sizeof *chosen);
        ARRAY_EACH (sample, group->samples)
            chosen[sample - group->samples.items] =
                !sample->resends_known && !resends_clear(job, sample) && !sample->unfair;
        *ARRAY_ADD(retakes) = group_again(rounds, group, chosen);
        group->awaits_resends = false;
        free(chosen);
    }
    bool done = true;
    ARRAY_EACH (group, retakes) {
        if (done && (!group->samples.count || leader_may_go_on(job)))
            done = group_measure(rounds, *group);
        else
            group_free(group);
    }
    ARRAY_FREE(retakes);
    if (done)
        rounds->finished = rounds->unsaved.count;
    return done;
}

static bool awaits_resends(const struct rounds *rounds)
{
    ARRAY_EACH (group, rounds->unsaved)
        if (group->awaits_resends)
            return true;
    return false;
}

/* A pair may be listed for several retests. If its trial failed, they would all be copies of that
 * one failure, and would pass for several. */
static bool repeats_a_failure(struct rounds *rounds, uint32_t pair)
{
    const struct connection *connection = connections_of(rounds->batch, pair);
    if (!rounds->run->is_retest || !connection->failure || !connection->trial.round)
        return false;
    struct pair ends = rounds->batch->pairs[pair];
    uint64_t key = (uint64_t)connection->trial.round << 32 | (uint32_t)ends.src << 16 | ends.dst;
    bool repeats = map_get(&rounds->copied_failures, key) != NONE;
    map_put(&rounds->copied_failures, key, 0);
    return repeats;
}

static bool run_round(struct rounds *rounds, size_t round)
{
    const struct run *run = rounds->run;
    struct job *job = run->job;
    struct plan_round pairs = plan_round(run->plan, round);
    uint32_t first_pair = (uint32_t)(pairs.items - rounds->batch->pairs);
    bool done = leader_may_go_on(job);
    for (size_t series = 0; done && series < run->series.count; series++) {
        struct group group = group_new(rounds, series, run->first_round + (uint32_t)round);
        for (uint32_t i = 0; i < pairs.count; i++)
            if (!repeats_a_failure(rounds, first_pair + i))
                group_add(rounds, &group, first_pair + i);
        done = group_measure(rounds, group);
    }
    if (!done)
        return false;
    rounds->finished = rounds->unsaved.count;
    /* After a long round, waiting out the cache costs little, and lets the round be saved. */
    int64_t unread_ns = clock_now_ns() - rounds->resends_read_ns;
    if (unread_ns > resends_interval_ns && awaits_resends(rounds))
        done = read_resends(rounds, unread_ns > 16 * resends_lag_ns(job));
    save_finished(rounds);
    job->listener->progress(job->listener->context, round + 1);
    return done;
}

static bool has_streams(const struct run *run)
{
    ARRAY_EACH (step, run->series)
        if (test_kinds[step->test].is_stream)
            return true;
    return false;
}

static bool run_batch(struct rounds *rounds)
{
    const struct run *run = rounds->run;
    struct batch *batch = rounds->batch;
    struct job *job = batch->job;
    bool done = !has_streams(run) || resends_start(job, false);
    int64_t tried_ns = clock_now_ns();
    done = done && reach_batch(run, batch);
    /* The retries on dead paths are counted as resends too, and belong to no stream. A brief wait
     * ends before the first of them. */
    bool has_retried =
        connections_count_failed(batch) && clock_now_ns() - tried_ns > first_retry_ns;
    done = done && (!has_streams(run) || resends_start(job, has_retried));
    rounds->resends_read_ns = clock_now_ns();
    for (size_t round = batch->first_round; done && round < batch->end_round; round++)
        done = run_round(rounds, round);
    while (!job->is_broken && awaits_resends(rounds))
        done = read_resends(rounds, true) && done;
    ARRAY_EACH (group, rounds->unsaved)
        group->awaits_resends = false;
    save_finished(rounds);
    ARRAY_EACH (group, rounds->unsaved)
        group_free(group);
    ARRAY_FREE(rounds->unsaved);
    return done && !job->cannot_save;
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
                            .brief_wait_ns = run_brief_wait_ns(run),
                            .slot = keeps ? PROBE_SLOT_KEPT : PROBE_SLOT_EVEN + index % 2};
    connections_prepare(batch);
}

bool run_rounds(const struct run *run)
{
    size_t port_count = run->job->record->roster.ports.count;
    struct rounds rounds = {
        .run = run,
        .timeouts_in_a_row = memory_new(run->series.count * port_count, 2),
        .futile_retakes = memory_new(run->series.count * port_count, 1),
    };
    size_t capacity = connections_make_room(run->job, run->plan->variant);
    struct batch batches[2] = {0};
    bool done = leader_may_go_on(run->job);
    if (done && run->plan->round_ends.count)
        prepare(run, capacity, 0, 0, &batches[0]);
    for (size_t index = 0; batches[index % 2].job; index++) {
        rounds.batch = &batches[index % 2];
        done = connections_await(rounds.batch) && done;
        if (done && rounds.batch->end_round < run->plan->round_ends.count)
            prepare(run, capacity, rounds.batch->end_round, index + 1, &batches[(index + 1) % 2]);
        done = done && run_batch(&rounds);
        connections_release(rounds.batch);
    }
    free(rounds.timeouts_in_a_row);
    free(rounds.futile_retakes);
    map_free(&rounds.copied_failures);
    return done;
}
