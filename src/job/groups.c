#include "groups.h"
#include "resends.h"
#include "silent_paths.h"
#include "turns.h"

enum {
    /* A port that small messages reach, yet that times out this often in a row, is skipped. */
    MOST_TIMEOUTS_IN_A_ROW = 8,
    /* A sender that stays unfair even alone, this often in a row, is too slow for its link. Its
     * results are not taken again until one is fair. */
    MOST_FUTILE_RETAKES = 3
};
/* At a loss of 0.1%, a stream at 8 Gb/s needs this long to be fairly sure of a resend. */
static const int64_t least_ns_for_resends = 16 * NS_PER_MS;

struct group group_new(const struct rounds *rounds, size_t series, uint32_t round)
{
    const struct run *run = rounds->run;
    struct group group = {series, .shared = run_sample(run, 0, &run->series.items[series])};
    group.shared.round = round;
    return group;
}

void group_add(const struct rounds *rounds, struct group *group, uint32_t pair)
{
    *ARRAY_ADD(group->pairs) = pair;
    sample_start(ARRAY_ADD(group->samples), &group->shared, rounds->batch->pairs[pair]);
}

struct group group_again(const struct rounds *rounds, const struct group *group, const bool *chosen)
{
    const struct probe_step *settings = &rounds->run->series.items[group->series];
    struct map by_sender = {0};
    for (uint32_t i = 0; i < group->samples.count; i++)
        if (chosen[i])
            map_put(&by_sender, group->samples.items[i].src, i);
    uint32_t round = by_sender.count ? ++rounds->run->job->rounds_used : 0;
    struct group again = group_new(rounds, group->series, round);
    for (uint32_t i = 0; round && i < group->samples.count; i++)
        if (chosen[i] || turns_partner(settings, &group->samples, &by_sender, i) != NONE)
            group_add(rounds, &again, group->pairs.items[i]);
    map_free(&by_sender);
    return again;
}

void group_free(struct group *group)
{
    ARRAY_FREE(group->pairs);
    ARRAY_FREE(group->samples);
}

static uint8_t *timeouts_of(const struct rounds *rounds, size_t series, uint16_t port, bool sending)
{
    size_t port_count = rounds->run->job->record->roster.ports.count;
    return &rounds->timeouts_in_a_row[(series * port_count + port) * 2 + sending];
}

static void add_unless_failed(struct rounds *rounds, size_t series, struct step *step, size_t pair,
                              struct sample *sample, uint32_t tag)
{
    const struct connection *connection = connections_of(rounds->batch, pair);
    if (connection->failure)
        reach_copy_failure(connection, sample);
    else if (*timeouts_of(rounds, series, sample->src, true) == MOST_TIMEOUTS_IN_A_ROW ||
             *timeouts_of(rounds, series, sample->dst, false) == MOST_TIMEOUTS_IN_A_ROW)
        sample_fail(sample, FAILURE_DEAD_PORT, "");
    else
        step_add(step, tag, rounds->batch->pairs[pair], rounds->batch->slot);
}

static void note_measured(struct rounds *rounds, size_t series, size_t pair,
                          const struct sample *sample)
{
    struct connection *connection = connections_of(rounds->batch, pair);
    if (connection->failure || sample->failure == FAILURE_DEAD_PORT)
        return;
    connection->needs_reset |= sample->failure && sample->failure != FAILURE_CORRUPT;
    bool timed_out = sample->failure == FAILURE_NO_ANSWER && !sample->unfair;
    rounds->has_timed_out |= timed_out;
    for (int sending = 0; sending < 2 && !rounds->run->is_retest; sending++) {
        uint8_t *count = timeouts_of(rounds, series, sending ? sample->src : sample->dst, sending);
        *count = timed_out ? *count + 1 : 0;
    }
}

/* A link that dies during the rounds has had its timeout here, and need not have another when the
 * batch is tried again. The step's other pairs clear no link, since they may have ended before. */
static void note_silent_paths(const struct run *run, const struct group *group,
                              const index_list *turn)
{
    ARRAY(struct pair_outcome) outcomes = {0};
    ARRAY_EACH (index, *turn) {
        const struct sample *sample = &group->samples.items[*index];
        if (sample->failure == FAILURE_NO_ANSWER && !sample->unfair)
            ARRAY_ADD(outcomes)->pair = (struct pair){sample->src, sample->dst};
    }
    silent_paths_learn(run->job->silent_paths, outcomes.items, outcomes.count,
                       run->plan->variant.lid_offset);
    ARRAY_FREE(outcomes);
}

/* After a timeout the rest of the batch is tried again, since a path that has just died would
 * otherwise cost a timeout in every round. While that finds nothing, it is done ever less often. */
static bool ready_connections(struct rounds *rounds, const struct group *group)
{
    /* A group's pairs are in the order of the batch. */
    size_t first_pair = group->pairs.items[0];
    size_t count = group->pairs.items[group->pairs.count - 1] + 1 - first_pair;
    bool is_due =
        rounds->has_timed_out && ++rounds->timeouts_unexplained > rounds->timeouts_tolerated;
    rounds->has_timed_out = false;
    if (!is_due)
        return connections_repair(rounds->batch, first_pair, count);
    size_t failed = connections_count_failed(rounds->batch);
    bool done = reach_again(rounds->batch, first_pair);
    rounds->timeouts_tolerated =
        connections_count_failed(rounds->batch) > failed ? 0 : 2 * rounds->timeouts_tolerated + 1;
    rounds->timeouts_unexplained = 0;
    return done;
}

static bool measure_turn(struct rounds *rounds, struct group *group, const index_list *turn,
                         unsigned try)
{
    const struct run *run = rounds->run;
    struct job *job = run->job;
    struct probe_step settings = run->series.items[group->series];
    bool counts = test_kinds[settings.test].is_stream && resends_are_counted(job);
    bool is_rising = counts && resends_are_rising(job);
    bool reads_around = is_rising || (counts && (run->is_retest || settings.test == TEST_LOAD));
    /* A stream of a set length cannot go on until it is fair, so its retakes are longer. */
    settings.hold_ns <<= LESSER(try, 3);
    settings.least_ns = is_rising ? least_ns_for_resends : 0;
    if (!ready_connections(rounds, group) ||
        (reads_around && !resends_before_step(job, &group->samples, turn)))
        return false;
    struct step step = step_begin(job, ACTION_MEASURE, settings);
    ARRAY_EACH (index, *turn)
        add_unless_failed(rounds, group->series, &step, group->pairs.items[*index],
                          &group->samples.items[*index], *index);
    if (!step_run(&step, group->samples.items) ||
        (reads_around && !resends_after_step(job, &group->samples, turn)))
        return false;
    ARRAY_EACH (index, *turn)
        note_measured(rounds, group->series, group->pairs.items[*index],
                      &group->samples.items[*index]);
    if (rounds->has_timed_out && !run->is_retest && rounds->batch->brief_wait_ns)
        note_silent_paths(run, group, turn);
    group->awaits_resends |= counts && !reads_around;
    return true;
}

static bool measure_in_turns(struct rounds *rounds, struct group *group, unsigned try)
{
    struct job *job = rounds->run->job;
    const struct probe_step *settings = &rounds->run->series.items[group->series];
    index_list waiting = {0}, turn = {0};
    for (uint32_t i = 0; i < group->samples.count; i++)
        *ARRAY_ADD(waiting) = i;
    bool done = true;
    while (done && waiting.count) {
        turns_take(job, settings, &group->samples, try, &waiting, &turn);
        done = measure_turn(rounds, group, &turn, try);
        if (done && !try && !step_is_whole(settings))
            turns_learn(job, settings, &group->samples, &turn);
    }
    group->ended_ns = clock_now_ns();
    ARRAY_FREE(waiting);
    ARRAY_FREE(turn);
    return done;
}

static struct group choose_retakes(struct rounds *rounds, const struct group *group, unsigned try)
{
    size_t port_count = rounds->run->job->record->roster.ports.count;
    bool *chosen = memory_new(group->samples.count, sizeof *chosen);
    ARRAY_EACH (sample, group->samples) {
        uint8_t *futile = &rounds->futile_retakes[group->series * port_count + sample->src];
        if (!sample->unfair)
            *futile = 0;
        else if (*futile < MOST_FUTILE_RETAKES && try + 1 == MOST_TRIES)
            ++*futile;
        else if (*futile < MOST_FUTILE_RETAKES)
            chosen[sample - group->samples.items] =
                !step_is_whole(&rounds->run->series.items[group->series]);
    }
    struct group again = group_again(rounds, group, chosen);
    free(chosen);
    return again;
}

bool group_measure(struct rounds *rounds, struct group group)
{
    for (unsigned try = 0; group.samples.count; try++) {
        if (!measure_in_turns(rounds, &group, try)) {
            group_free(&group);
            return false;
        }
        *ARRAY_ADD(rounds->unsaved) = group;
        group = choose_retakes(rounds, &group, try);
    }
    return true;
}
