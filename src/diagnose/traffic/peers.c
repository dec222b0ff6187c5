/* Norms for what physics does not predict: latency, small messages, and links of unknown rate. */
#include "judge.h"

#include <math.h>

enum {
    SAMPLES_MAX = 1 << 14,
    PEERS_MIN = 2
};

/* Small messages are bound by the hosts' processors, which differ more than links do. */
static const double small_message_share = 0.5;
/* Shared memory is at the mercy of caches and the scheduler. */
static const double same_host_share = 0.2;
/* A late pair takes this many times as long as its peers, and this much longer. */
static const double late_factor = 3, late_margin_usec = 3;

struct peer_class {
    unsigned hops;
    value_list values;
};

static int compare_values(const void *a, const void *b)
{
    return COMPARE(*(const float *)a, *(const float *)b);
}

void values_sort(value_list *values)
{
    ARRAY_SORT(*values, compare_values);
}

double values_quantile(const value_list *values, double fraction)
{
    return values->items[(size_t)(fraction * (double)(values->count - 1) + 0.5)];
}

/* A stream's rate does not depend on its hops, so a slow trunk cannot hide among its like. */
static uint64_t class_of(const struct judge *judge, const struct series *series,
                         const struct route *route)
{
    const struct parts_port *ports = judge->parts.ports;
    uint64_t hops = series_streams(series) ? route->hops > 0 : route->hops;
    uint64_t same_host = ports[route->pair.src].host == ports[route->pair.dst].host;
    int doublings;
    frexp(judge_physical_gbps(judge, route), &doublings);
    return (uint64_t)ports[route->pair.src].network << 32 | (uint64_t)(uint16_t)doublings << 16 |
           same_host << 8 | hops;
}

static struct norm rate_norm(const struct judge *judge, const struct series *series,
                             const struct peer_class *peers)
{
    double typical = values_quantile(&peers->values, 0.8), share = small_message_share;
    if (series_streams(series)) {
        /* The fastest pairs are the healthy ones, so their spread is the noise. */
        double noise = values_quantile(&peers->values, 0.95) / typical - 1;
        share = fmax(judge->threshold - 4 * noise, small_message_share);
    }
    if (!peers->hops)
        share = same_host_share;
    return (struct norm){(float)typical, (float)(typical * fmin(share, judge->threshold))};
}

static struct norm latency_norm(const struct peer_class *peers, const struct peer_class *nearer)
{
    double typical = values_quantile(&peers->values, 0.35);
    /* One late trunk may delay every pair that goes this far, but not those that stay nearer. */
    if (nearer)
        typical =
            fmin(typical, 2 * values_quantile(&nearer->values, 0.5) * peers->hops / nearer->hops);
    double noise = typical - fmin(typical, values_quantile(&peers->values, 0.05));
    double limit = fmax(typical * late_factor, typical + late_margin_usec) + 4 * noise;
    return (struct norm){(float)typical, (float)limit};
}

void peers_learn(struct judge *judge, struct series *series)
{
    ARRAY(struct peer_class) classes = {0};
    ARRAY(uint64_t) keys = {0};
    uint64_t random = 1, gap = 2 * (series->span.count / SAMPLES_MAX) + 1;
    for (size_t i = 0; i < series->span.count;
         i += 1 + (gap > 1 ? random_below(&random, gap) : 0)) {
        const struct measurement *measurement = &series->span.items[i];
        if (measurement->status != STATUS_OK || measurement->retest || !(measurement->value > 0))
            continue;
        if (series_streams(series) && judge_hosts_gbps(judge, pair_of(measurement)) > 0 &&
            judge->record->settings.transport == TRANSPORT_VERBS)
            continue;
        struct route route;
        parts_route(&judge->parts, pair_of(measurement), &route);
        if (series_streams(series) && judge_physical_gbps(judge, &route) > 0)
            continue;
        uint64_t key = class_of(judge, series, &route);
        if (map_get(&series->norm_of_class, key) == NONE) {
            map_put(&series->norm_of_class, key, (uint32_t)classes.count);
            ARRAY_ADD(classes)->hops = route.hops;
            *ARRAY_ADD(keys) = key;
        }
        struct peer_class *peers = &classes.items[map_get(&series->norm_of_class, key)];
        *ARRAY_ADD(peers->values) = (float)judge_value(measurement);
    }
    ARRAY_EACH (peers, classes)
        values_sort(&peers->values);
    for (size_t i = 0; i < classes.count; i++) {
        const struct peer_class *peers = &classes.items[i];
        uint32_t nearer = NONE;
        for (unsigned less = 1; less < (uint8_t)keys.items[i] && nearer == NONE; less++)
            nearer = map_get(&series->norm_of_class, keys.items[i] - less);
        struct norm *norm = ARRAY_ADD(series->norms);
        if (peers->values.count < PEERS_MIN)
            continue;
        *norm = series->test == TEST_LATENCY
                    ? latency_norm(peers, nearer == NONE ? NULL : &classes.items[nearer])
                    : rate_norm(judge, series, peers);
        series->least_late_usec = (float)lesser_known(series->least_late_usec, norm->limit);
    }
    judge->by_peers |=
        series_streams(series) && classes.count && !(judge->record->settings.expect_gbps > 0);
    ARRAY_EACH (peers, classes)
        ARRAY_FREE(peers->values);
    ARRAY_FREE(classes);
    ARRAY_FREE(keys);
}

struct norm peers_norm(const struct judge *judge, const struct series *series,
                       const struct route *route)
{
    if (!series->norms.count)
        return (struct norm){0};
    uint32_t index = map_get(&series->norm_of_class, class_of(judge, series, route));
    return index == NONE ? (struct norm){0} : series->norms.items[index];
}
