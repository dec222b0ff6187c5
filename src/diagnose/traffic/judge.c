#include "judge.h"

static double rate_between(const struct record *record, struct pair pair, double trunk_gbps)
{
    const struct roster_port *src = &record->roster.ports.items[pair.src];
    const struct roster_port *dst = &record->roster.ports.items[pair.dst];
    double gbps = lesser_known(trunk_gbps, lesser_known(src->link_gbps, dst->link_gbps));
    return gbps * roster_payload_share(src, dst, record->settings.mtu_bytes);
}

double diagnose_expected_gbps(const struct record *record, struct pair pair)
{
    if (record->settings.expect_gbps > 0 || record->settings.transport == TRANSPORT_MPI)
        return record->settings.expect_gbps;
    const struct roster_port *src = &record->roster.ports.items[pair.src];
    const struct roster_port *dst = &record->roster.ports.items[pair.dst];
    struct fabric_path path;
    fabric_trace(&record->fabric, src->fabric_port, dst->fabric_port, 0, &path);
    double gbps = 0;
    for (unsigned i = 0; i < path.count; i++)
        gbps = lesser_known(gbps, fabric_link_gbps(&record->fabric, path.links[i]));
    gbps = rate_between(record, pair, gbps);
    return gbps > 0 ? lesser_known(gbps, lesser_known(src->pcie_gbps, dst->pcie_gbps)) : 0;
}

double judge_physical_gbps(const struct judge *judge, const struct route *route)
{
    const struct settings *settings = &judge->record->settings;
    if (settings->transport == TRANSPORT_MPI && !route->hops)
        return 0;
    if (settings->expect_gbps > 0 || settings->transport == TRANSPORT_MPI)
        return settings->expect_gbps;
    double gbps = rate_between(judge->record, route->pair, route->trunk_gbps);
    double pcie =
        lesser_known(judge->pcie_gbps[route->pair.src], judge->pcie_gbps[route->pair.dst]);
    return gbps > 0 ? lesser_known(gbps, pcie) : 0;
}

double judge_hosts_gbps(const struct judge *judge, struct pair pair)
{
    struct route route;
    route.pair = pair;
    route.hops = 2;
    route.trunk_gbps = 0;
    return judge_physical_gbps(judge, &route);
}

bool judge_is_plainly_good(const struct judge *judge, const struct measurement *measurement)
{
    const struct series *series = judge_series_of(judge, measurement);
    if (series->test == TEST_LATENCY)
        return measurement->value <= series->least_late_usec;
    double most = series_streams(series) && !series->norms.count
                      ? judge_hosts_gbps(judge, pair_of(measurement))
                      : 0;
    return most > 0 && measurement->value >= most * judge->threshold;
}

struct norm judge_norm(const struct judge *judge, const struct measurement *measurement,
                       const struct route *route)
{
    const struct series *series = judge_series_of(judge, measurement);
    if (series->test == TEST_LOAD) {
        struct measurement_span span = judge->load_span;
        bool inside =
            span.count && measurement >= span.items && measurement < span.items + span.count;
        return inside ? judge->load_norms[measurement - span.items] : (struct norm){0};
    }
    double gbps = series_streams(series) ? judge_physical_gbps(judge, route) : 0;
    if (gbps > 0)
        return (struct norm){(float)gbps, (float)(gbps * judge->threshold)};
    return peers_norm(judge, series, route);
}

double judge_value(const struct measurement *measurement)
{
    return measurement->test == TEST_LATENCY ? measurement_min_usec(measurement)
                                             : measurement->value;
}

bool judge_is_poor(const struct measurement *measurement, struct norm norm)
{
    if (measurement->test == TEST_PING)
        return measurement->ping.answered < measurement->ping.sent;
    if (measurement->test == TEST_LATENCY)
        return norm.limit > 0 && measurement->value > norm.limit &&
               judge_value(measurement) > norm.limit;
    /* Other tools' results may give a status and no rate. */
    return measurement->value > 0 && measurement->value < norm.limit;
}

const struct series *judge_main_series(const struct judge *judge)
{
    const struct series *largest = NULL;
    for (unsigned i = 0; i < SIZES_MAX; i++) {
        const struct series *series = &judge->series[TEST_BANDWIDTH][i];
        if (series->planned && (!largest || series->size_bytes > largest->size_bytes))
            largest = series;
    }
    return largest;
}

static bool tables_changed(const struct record *record)
{
    ARRAY_EACH (change, record->changes)
        if (change->kind == CHANGE_ROUTE)
            return true;
    return false;
}

static enum routing infer_routing(const struct judge *judge)
{
    const struct record *record = judge->record;
    const struct fabric *fabric = &record->fabric;
    if (record->settings.routing == ROUTING_ADAPTIVE)
        return ROUTING_ADAPTIVE;
    if (!fabric_has_routes(fabric))
        return ROUTING_UNKNOWN;
    if (record->settings.routing == ROUTING_STATIC)
        return ROUTING_STATIC;
    if (!judge->counters || !record->routed_bytes || tables_changed(record))
        return ROUTING_ASSUMED;
    bool any_routed = false, any_counted = false;
    for (uint32_t link = 0; link < fabric->ports.count; link++) {
        if (!record->routed_bytes[link] || fabric_node_of(fabric, link)->type != NODE_SWITCH ||
            fabric_switch_of(fabric, link) == NONE)
            continue;
        if (counters_fall_short(judge, link))
            return ROUTING_ADAPTIVE;
        any_routed = true;
        any_counted |= judge->counters[link].bytes_known;
    }
    return any_counted || !any_routed ? ROUTING_STATIC : ROUTING_ASSUMED;
}

static void find_series(struct judge *judge, enum test test, unsigned size_index)
{
    const struct results *results = &judge->record->results;
    struct series *series = &judge->series[test][size_index];
    series->test = test;
    series->size_bytes = results->sizes[size_index];
    series->span = results_of_test(results, test, series->size_bytes);
    for (size_t i = 0; i < series->span.count && !(series->planned && series->retested); i++)
        *(series->span.items[i].retest ? &series->retested : &series->planned) = true;
}

struct judge *judge_new(const struct record *record)
{
    struct judge *judge = memory_new(1, sizeof *judge);
    judge->record = record;
    judge->threshold = record->settings.threshold_percent / 100;
    counters_tally(judge);
    judge->routing = infer_routing(judge);
    parts_build(record, judge->routing != ROUTING_ADAPTIVE && !tables_changed(record),
                &judge->parts);
    for (enum test test = 0; test < TEST_COUNT; test++)
        for (unsigned i = 0; i < record->results.size_count; i++)
            find_series(judge, test, i);
    pcie_calibrate(judge);
    for (unsigned i = 0; i < record->results.size_count; i++) {
        peers_learn(judge, &judge->series[TEST_LATENCY][i]);
        peers_learn(judge, &judge->series[TEST_BANDWIDTH][i]);
    }
    shares_predict(judge);
    return judge;
}

void judge_free(struct judge *judge)
{
    for (enum test test = 0; test < TEST_COUNT; test++) {
        for (unsigned i = 0; i < SIZES_MAX; i++) {
            map_free(&judge->series[test][i].norm_of_class);
            ARRAY_FREE(judge->series[test][i].norms);
        }
    }
    parts_free(&judge->parts);
    ARRAY_FREE(judge->pcie_shortfalls);
    free(judge->pcie_gbps);
    free(judge->load_norms);
    free(judge->link_loads);
    free(judge->counters);
    free(judge);
}
