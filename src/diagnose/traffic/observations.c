#include "observations.h"

#include "../tuning.h"

#include <math.h>

/* The observations of one measurement, as they are made. */
struct observing {
    struct observer *observer;
    const struct measurement *measurement;
    const struct series *series;
    const struct path *paths;
    struct observation *observations;
    unsigned count;
};

bool series_can_show(const struct baseline *baseline, const struct series *series,
                     enum symptom symptom)
{
    /* Where nothing ran alone, a flow that failed under load has to count as a plain failure. */
    bool only_load = !baseline->largest[TEST_BANDWIDTH] && !baseline->any_retests;
    switch (symptom) {
    case SYMPTOM_CORRUPT:
        return series->test != TEST_PING;
    case SYMPTOM_FAILED:
        return series->test != TEST_PING && (series->test != TEST_LOAD || only_load);
    case SYMPTOM_RESENDS:
        return series->test == TEST_BANDWIDTH;
    case SYMPTOM_NO_PONG:
    case SYMPTOM_LOST_PINGS:
        return series->test == TEST_PING;
    case SYMPTOM_LATE:
        return series->test == TEST_LATENCY;
    case SYMPTOM_SLOW:
    case SYMPTOM_SLOW_WHEN_SMALL:
        return series->test == TEST_BANDWIDTH && series->link_bound == (symptom == SYMPTOM_SLOW);
    default:
        return series->test == TEST_LOAD;
    }
}

bool measurement_may_show(const struct baseline *baseline, const struct measurement *measurement,
                          enum symptom symptom)
{
    switch (symptom) {
    case SYMPTOM_CORRUPT:
        return measurement->failure == FAILURE_CORRUPT;
    case SYMPTOM_FAILED:
    case SYMPTOM_NO_PONG:
        return measurement_went_unanswered(measurement);
    case SYMPTOM_RESENDS:
        return measurement_resends(measurement);
    case SYMPTOM_LOST_PINGS:
        return measurement->ping.answered < measurement->ping.sent;
    case SYMPTOM_LOSS_UNDER_LOAD:
        return true;
    default:
        return measurement->status == STATUS_OK && !baseline_is_plainly_good(baseline, measurement);
    }
}

static int by_time(const void *left, const void *right, void *rounds)
{
    uint32_t numbers[] = {*(const uint32_t *)left, *(const uint32_t *)right};
    float seconds[2] = {0};
    for (size_t i = 0; i < 2; i++)
        for (enum test test = TEST_LATENCY; test < TEST_COUNT; test++)
            seconds[i] = GREATER(seconds[i], ((struct round *)rounds)[numbers[i]].seconds[test]);
    return seconds[0] != seconds[1] ? COMPARE(seconds[0], seconds[1])
                                    : COMPARE(numbers[0], numbers[1]);
}

void observer_start(const struct direct_evidence *evidence, struct observer *observer)
{
    const struct record *record = evidence->baseline->record;
    const struct results *results = &record->results;
    *observer = (struct observer){evidence->baseline, evidence,
                                  .periods = memory_new(results->rounds.count, 1),
                                  .rerouted = record_tables_changed(record)};
    ARRAY(uint32_t) rounds = {0};
    ARRAY_EACH (one, results->all)
        if (!one->retest && one->test != TEST_PING && !observer->periods[one->round])
            observer->periods[*ARRAY_ADD(rounds) = one->round] = 1;
    if (rounds.count)
        qsort_r(rounds.items, rounds.count, sizeof *rounds.items, by_time, results->rounds.items);
    for (size_t i = 0; i < rounds.count; i++)
        observer->periods[rounds.items[i]] = (uint8_t)(1 + i * (PERIOD_RETESTS - 1) / rounds.count);
    ARRAY_FREE(rounds);
    ARRAY_EACH (one, results->all)
        if (one->retest)
            observer->periods[one->round] = PERIOD_RETESTS;
    /* The first retests are the likeliest to see a fault end, so their periods are the shortest. */
    for (size_t round = 0, retests = 0; round < results->rounds.count; round++)
        if (observer->periods[round] == PERIOD_RETESTS)
            observer->periods[round] = (uint8_t)fmin(
                PERIOD_RETESTS + 2 * log2(1 + (double)retests++ / 2), PERIOD_LAST_RETESTS);
}

void observer_free(struct observer *observer)
{
    free(observer->periods);
}

static uint8_t period_of(const struct observer *observer, const struct measurement *one)
{
    if (!one->retest)
        return one->test == TEST_PING ? PERIOD_PINGS : observer->periods[one->round];
    struct variant variant = results_round(&observer->baseline->record->results, one)->variant;
    return variant.host_memory   ? PERIOD_HOST_MEMORY
           : variant.queue_pairs ? PERIOD_WIDE_RETESTS
                                 : observer->periods[one->round];
}

static struct observation *add(struct observing *observing, uint8_t out, uint8_t back, double bad,
                               double good)
{
    struct observation *added = &observing->observations[observing->count];
    *added = (struct observation){.measurement = observing->measurement,
                                  .bad = (float)bad,
                                  .good = (float)good,
                                  .kinds = {out, back},
                                  .period = period_of(observing->observer, observing->measurement)};
    observing->count += bad > 0 ? !observing->measurement->unfair : good > 0;
    return added;
}

static enum traffic_kind kind_of_size(uint32_t size_bytes)
{
    enum traffic_kind kind = TRAFFIC_SMALL;
    /* Other tools' results may give no size. */
    while (kind < TRAFFIC_LARGE && (!size_bytes || size_bytes > 256U << kind))
        kind++;
    return kind;
}

/* Where the responder counted arrivals, requests and replies are separate observations. A path on
 * which none got through has failed; one on which some did has lost the others. */
static void observe_pings(struct observing *observing, enum symptom symptom)
{
    const struct measurement *ping = observing->measurement;

    /* Other tools' results may give a status and no counts. */
    unsigned sent = GREATER(ping->ping.sent, 1);
    unsigned answered =
        ping->ping.sent ? LESSER(ping->ping.answered, sent) : ping->status == STATUS_OK;
    unsigned arrived = LESSER(GREATER(ping->ping.arrived, answered), sent);
    const struct {
        unsigned sent, passed;
        uint8_t out, back;
    } trips[] = {{sent, answered, 0, 0},
                 {sent, arrived, 0, TRAFFIC_NONE},
                 {arrived, answered, TRAFFIC_NONE, 0}};
    for (unsigned i = ping->arrivals_known; i < (ping->arrivals_known ? 3 : 1); i++) {
        if (trips[i].sent && symptom == SYMPTOM_NO_PONG)
            add(observing, trips[i].out, trips[i].back, !trips[i].passed, trips[i].passed > 0);
        else if (trips[i].passed)
            add(observing, trips[i].out, trips[i].back, trips[i].sent - trips[i].passed,
                trips[i].passed);
    }
}

/* How many of a pair's planned transfers went unanswered in one round. */
static unsigned failures_in_round(const struct baseline *baseline, struct pair pair, unsigned round)
{
    unsigned count = 0;
    for (enum test test = TEST_LATENCY; test <= TEST_BANDWIDTH; test++) {
        for (unsigned i = 0; i < baseline->record->results.size_count; i++) {
            struct measurement_span span = results_of_pair(baseline->series[test][i].span, pair);
            ARRAY_EACH (one, span)
                count += one->round == round && !one->retest && measurement_went_unanswered(one);
        }
    }
    return count;
}

static void observe_delivery(struct observing *observing)
{
    const struct measurement *one = observing->measurement;
    const struct baseline *baseline = observing->observer->baseline;
    uint8_t small = TRAFFIC_SMALL;
    uint8_t data = kind_of_size(observing->series->size_bytes);
    uint8_t back = test_kinds[one->test].is_stream ? small : data;
    if (!measurement_went_unanswered(one)) {
        add(observing, data, back, 0, 1);
        return;
    }
    /* One timeout can fail all tests of a round, which is then one result and not several. */
    struct pair pair = measurement_pair(one);
    double weight = 1.0 / GREATER(failures_in_round(baseline, pair, one->round), 1);
    /* Both directions share a queue pair, so in one round either can take the other down. */
    if (!one->retest && failures_in_round(baseline, pair_reversed(pair), one->round))
        back = data;
    if (one->failure == FAILURE_UNREACHABLE)
        data = back = small;
    add(observing, data, back, weight, 0);
    /* The job tries the smallest message first, and calls a pair that fails it unreachable. */
    if (one->failure == FAILURE_NO_ANSWER && data != small && one->retest &&
        baseline->record->settings.transport == TRANSPORT_VERBS)
        add(observing, small, small, 0, 1);
}

static unsigned rate_kind(struct observer *observer, float limit)
{
    unsigned nearest = 0;
    double least = INFINITY;
    for (unsigned kind = 0; kind < TRAFFIC_ACKS && least > same_rate_width; kind++) {
        float *known = &observer->rate_limits[kind];
        *known = *known > 0 ? *known : limit;
        double distance = GREATER(*known, limit) / LESSER(*known, limit) - 1;
        nearest = distance < least ? kind : nearest;
        least = LESSER(least, distance);
    }
    return nearest;
}

/* Others' traffic lowers a link's expected rate by what it took. */
static void excuse_if_busy(const struct observing *observing, struct observation *slow)
{
    const struct baseline *baseline = observing->observer->baseline;
    const struct path *path = observing->paths;
    uint32_t components[PATH_COMPONENTS_MAX];
    for (unsigned i = path_components(&baseline->paths, path, components); i--;) {
        enum component_kind kind = component_kind(&baseline->paths, components[i]);
        bool may_cross =
            kind == COMPONENT_LINK ||
            (!path->known && (kind == COMPONENT_UPLINKS_OUT || kind == COMPONENT_UPLINKS_IN ||
                              kind == COMPONENT_TRUNKS));
        const struct others_traffic *others =
            may_cross ? direct_evidence_others(observing->observer->evidence, components[i]) : NULL;
        if (!others || !(others->idle_gbps > 0))
            continue;
        double left = fabric_link_gbps(baseline->paths.fabric, others->link) - others->idle_gbps;
        if (left < slow->norm.expected &&
            slow->measurement->value >= baseline->rates.threshold * left) {
            slow->excuse = EXCUSE_BUSY;
            slow->busy_link = others->link;
        }
    }
}

static bool path_discarded(const struct baseline *baseline, const struct path *path)
{
    for (unsigned i = 0; i < path->count; i++)
        if (counters_of(&baseline->counters, path->links[i])->rose[COUNTER_XMIT_DISCARDS])
            return true;
    return false;
}

static void observe_figure(struct observing *observing, enum symptom symptom)
{
    const struct baseline *baseline = observing->observer->baseline;
    const struct measurement *one = observing->measurement;
    struct norm norm = baseline_norm(baseline, one, observing->paths);
    bool poor = measurement_is_poor(one, norm);
    bool lost = one->test == TEST_LOAD &&
                (measurement_resends(one) || (poor && path_discarded(baseline, observing->paths)));
    uint8_t kind = 0;
    if (symptom == SYMPTOM_LOSS_UNDER_LOAD) {
        add(observing, kind, TRAFFIC_ACKS, lost, !lost)->norm = norm;
        return;
    }
    if (!(norm.limit > 0) || !(one->value > 0) || (lost && poor))
        return;
    if (symptom == SYMPTOM_SLOW)
        kind = rate_kind(observing->observer, norm.limit);
    struct observation *added =
        add(observing, kind, symptom == SYMPTOM_LATE ? kind : TRAFFIC_ACKS, poor, !poor);
    added->norm = norm;
    if (poor && symptom != SYMPTOM_LATE && observing->observer->evidence->others.count)
        excuse_if_busy(observing, added);
}

static void observe_transfer(struct observing *observing, enum symptom symptom)
{
    const struct measurement *one = observing->measurement;
    bool corrupt = one->failure == FAILURE_CORRUPT, is_stream = test_kinds[one->test].is_stream;
    if (symptom == SYMPTOM_FAILED) {
        observe_delivery(observing);
    } else if (measurement_went_unanswered(one)) {
        if (symptom == SYMPTOM_LOSS_UNDER_LOAD)
            add(observing, 0, TRAFFIC_ACKS, 1, 0);
    } else if (symptom == SYMPTOM_CORRUPT) {
        uint8_t kind = kind_of_size(observing->series->size_bytes);
        add(observing, kind, is_stream ? TRAFFIC_NONE : kind, corrupt, !corrupt);
    } else if (symptom == SYMPTOM_RESENDS) {
        bool resent = measurement_resends(one);
        add(observing, 0, TRAFFIC_ACKS, resent,
            !resent && one->resends_known && observing->series->link_bound);
    } else if (!corrupt) {
        observe_figure(observing, symptom);
    }
}

unsigned observe(struct observer *observer, const struct measurement *measurement,
                 enum symptom symptom, const struct path paths[2],
                 struct observation observations[OBSERVATIONS_MAX])
{
    /* Streams with siblings are not alone, so only their failures count here. */
    if (symptom > SYMPTOM_FAILED &&
        results_round(&observer->baseline->record->results, measurement)->variant.with_siblings)
        return 0;
    if (measurement->failure != FAILURE_CORRUPT &&
        ((measurement->status != STATUS_OK && !measurement_went_unanswered(measurement)) ||
         measurement_is_sprayed(&observer->baseline->record->results, measurement)))
        return 0;
    struct observing observing = {
        observer, measurement,  baseline_series(observer->baseline, measurement),
        paths,    observations, 0};
    if (measurement->test == TEST_PING)
        observe_pings(&observing, symptom);
    else
        observe_transfer(&observing, symptom);
    for (struct observation *one = observations; one < observations + observing.count; one++) {
        /* Corruption is never dropped, but that of a sprayed flow has no known path. */
        if (measurement_is_sprayed(&observer->baseline->record->results, measurement))
            one->kinds[0] = TRAFFIC_NONE;
        if (symptom == SYMPTOM_CORRUPT)
            continue;
        if (observer->rerouted && !measurement->retest && !paths[0].known) {
            one->excuse = EXCUSE_REROUTED;
            one->good = 0;
        }
        for (unsigned way = 0; way < 2 && measurement->status != STATUS_OK; way++)
            if (one->kinds[way] != TRAFFIC_NONE && path_is_broken(&paths[way]))
                one->excuse = EXCUSE_UNROUTED;
    }
    return observing.count;
}
