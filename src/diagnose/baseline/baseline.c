#include "baseline.h"

#include "../tuning.h"

double diagnose_expected_gbps(const struct record *record, struct pair pair)
{
    const struct roster_port *src = &record->roster.ports.items[pair.src];
    const struct roster_port *dst = &record->roster.ports.items[pair.dst];
    struct fabric_path path;
    bool no_link_is_slower = src->link_gbps > 0 && src->link_gbps <= record->hops.least_gbps;
    double gbps = no_link_is_slower ? 0 : record_trace(record, pair, 0, &path);
    return path_expected_gbps(&record->roster, &record->settings, pair, gbps,
                              lesser_known(src->pcie_gbps, dst->pcie_gbps));
}

static const struct peers *peers_of(const struct baseline *baseline,
                                    const struct measurement *measurement)
{
    return &baseline->peers[measurement->test][measurement->size_index];
}

bool baseline_is_plainly_good(const struct baseline *baseline,
                              const struct measurement *measurement)
{
    if (measurement->test == TEST_LATENCY)
        return measurement->value <= peers_of(baseline, measurement)->least_limit;
    double most =
        measurement->test == TEST_BANDWIDTH && !peers_of(baseline, measurement)->norms.count
            ? rates_of_ports(&baseline->rates, measurement_pair(measurement))
            : 0;
    return most > 0 && measurement->value >= most * baseline->rates.threshold;
}

struct norm baseline_norm(const struct baseline *baseline, const struct measurement *measurement,
                          const struct path *path)
{
    const struct series *series = baseline_series(baseline, measurement);
    if (series->test == TEST_LOAD) {
        struct measurement_span span = baseline->load.span;
        bool inside =
            span.count && measurement >= span.items && measurement < span.items + span.count;
        return inside ? baseline->load.norms[measurement - span.items] : (struct norm){0};
    }
    double gbps = series->link_bound ? rates_of_path(&baseline->rates, path) : 0;
    if (gbps > 0)
        return (struct norm){(float)gbps, (float)(gbps * baseline->rates.threshold)};
    return peers_norm(&baseline->rates, series, peers_of(baseline, measurement), path);
}

bool baseline_verbs_passed(const struct baseline *baseline, struct pair pair)
{
    for (enum test test = TEST_LATENCY; test <= TEST_BANDWIDTH; test++) {
        struct measurement_span span = {0};
        if (baseline->largest[test])
            span = results_of_pair(baseline->largest[test]->span, pair);
        if (span.count && span.items[span.count - 1].status == STATUS_OK)
            return true;
    }
    return false;
}

bool measurement_is_poor(const struct measurement *measurement, struct norm norm)
{
    if (measurement->test == TEST_PING)
        return measurement->ping.answered < measurement->ping.sent;
    if (measurement->test == TEST_LATENCY)
        return norm.limit > 0 && measurement->value > norm.limit &&
               measurement_figure(measurement) > norm.limit;
    /* Other tools' results may give a status and no rate. */
    return measurement->value > 0 && measurement->value < norm.limit;
}

static void find_series(struct baseline *baseline, enum test test, unsigned size_index)
{
    const struct results *results = &baseline->record->results;
    struct series *series = &baseline->series[test][size_index];
    series->test = test;
    series->size_bytes = results->sizes[size_index];
    series->span = results_of_test(results, test, series->size_bytes);
    /* Other tools' results may give no size. */
    series->link_bound = test_kinds[test].is_stream &&
                         (!series->size_bytes || series->size_bytes >= streaming_bytes);
    ARRAY_EACH (one, series->span)
        if (!measurement_is_sprayed(results, one))
            *(one->retest ? &baseline->any_retests : &series->planned) = true;
    const struct series **largest = &baseline->largest[test];
    if (series->planned && (!*largest || series->size_bytes > (*largest)->size_bytes))
        *largest = series;
}

static void learn_from_peers(struct baseline *baseline, enum test test, unsigned size_index)
{
    struct series *series = &baseline->series[test][size_index];
    struct peers *peers = &baseline->peers[test][size_index];
    if (test == TEST_BANDWIDTH && series == baseline->largest[test] && !series->link_bound)
        series->link_bound = rates_usual_share(&baseline->rates, series) >= link_bound_share;
    peers_learn(&baseline->rates, series, peers);
    baseline->by_peers |=
        series->link_bound && peers->norms.count && !(baseline->record->settings.expect_gbps > 0);
}

struct baseline *baseline_new(const struct record *record)
{
    struct baseline *baseline = memory_new(1, sizeof *baseline);
    baseline->record = record;
    counters_build(record, &baseline->counters);
    bool tables_hold;
    baseline->routing = counters_routing(&baseline->counters, &tables_hold);
    paths_build(&record->fabric, &record->roster, &record->settings, tables_hold, &baseline->paths);
    for (enum test test = 0; test < TEST_COUNT; test++)
        for (unsigned i = 0; i < record->results.size_count; i++)
            find_series(baseline, test, i);
    rates_build(&baseline->paths, &record->results, baseline->largest[TEST_BANDWIDTH],
                &baseline->rates);
    for (unsigned i = 0; i < record->results.size_count; i++) {
        learn_from_peers(baseline, TEST_LATENCY, i);
        learn_from_peers(baseline, TEST_BANDWIDTH, i);
    }
    if (baseline->largest[TEST_LOAD])
        load_shares_predict(&baseline->rates, baseline->largest[TEST_LOAD], &baseline->load);
    return baseline;
}

void baseline_free(struct baseline *baseline)
{
    for (enum test test = 0; test < TEST_COUNT; test++)
        for (unsigned i = 0; i < SIZES_MAX; i++)
            peers_free(&baseline->peers[test][i]);
    load_shares_free(&baseline->load);
    rates_free(&baseline->rates);
    paths_free(&baseline->paths);
    counters_free(&baseline->counters);
    free(baseline);
}
