#include "peers.h"

#include "../tuning.h"

#include <math.h>

struct peer_class {
    uint64_t key;
    unsigned hops;
    value_list values;
};

/* A stream's rate does not depend on its hops, so a slow trunk cannot hide among its like. The
 * hops are the key's lowest byte. */
static uint64_t class_of(const struct rates *rates, const struct series *series,
                         const struct path *path)
{
    const struct path_port *ports = rates->paths->ports;
    uint64_t hops = series->link_bound ? path->hops > 0 : path->hops;
    uint64_t same_host = ports[path->pair.src].host == ports[path->pair.dst].host;
    int doublings;
    frexp(rates_of_path(rates, path), &doublings);
    return (uint64_t)ports[path->pair.src].network << 32 | (uint64_t)(uint16_t)doublings << 16 |
           same_host << 8 | hops;
}

static struct norm rate_norm(const struct rates *rates, const struct series *series,
                             const struct peer_class *class)
{
    value_list sound = class->values;
    double share = small_message_share;
    /* A few pairs that agree prove what is possible, however many are slower. */
    double best = sound.items[sound.count - LESSER(sound.count, AGREEING_PAIRS + sound.count / 50)];
    for (; series->link_bound && sound.items[0] < sound_peer_share * best; sound.count--)
        sound.items++;
    double typical = values_quantile(&sound, 0.8);
    if (series->link_bound) {
        /* The fastest pairs are the healthy ones, so their spread is the noise. */
        double noise = values_quantile(&sound, 0.95) / typical - 1;
        share = fmax(rates->threshold - 4 * noise, small_message_share);
    }
    if (!class->hops)
        share = same_host_share;
    return (struct norm){(float)typical, (float)(typical * fmin(share, rates->threshold))};
}

static struct norm latency_norm(const struct peer_class *class, const struct peer_class *nearer)
{
    double typical = values_quantile(&class->values, 0.35);
    /* One trunk may delay every pair that goes this far, but not those that stay nearer. */
    if (nearer)
        typical =
            fmin(typical, 2 * values_quantile(&nearer->values, 0.5) * class->hops / nearer->hops);
    double noise = typical - fmin(typical, values_quantile(&class->values, 0.05));
    double limit = fmax(typical * late_factor, typical + late_margin_usec) + 4 * noise;
    return (struct norm){(float)typical, (float)limit};
}

void peers_learn(const struct rates *rates, const struct series *series, struct peers *peers)
{
    ARRAY(struct peer_class) classes = {0};
    struct series_cursor cursor = {0};
    for (const struct measurement *one; (one = series_sample(series, &cursor));) {
        struct path path;
        measurement_trace(rates->paths, rates->results, one, false, &path);
        if (series->link_bound && rates_of_path(rates, &path) > 0)
            continue;
        uint64_t key = class_of(rates, series, &path);
        if (!classes.count || map_get(&peers->norm_of_class, key) == NONE) {
            map_put(&peers->norm_of_class, key, (uint32_t)classes.count);
            *ARRAY_ADD(classes) = (struct peer_class){.key = key, .hops = path.hops};
        }
        struct peer_class *class = &classes.items[map_get(&peers->norm_of_class, key)];
        *ARRAY_ADD(class->values) = (float)measurement_figure(one);
    }
    ARRAY_EACH (class, classes)
        values_sort(&class->values);
    ARRAY_EACH (class, classes) {
        uint32_t nearer = NONE;
        for (unsigned less = 1; less < (uint8_t) class->key && nearer == NONE; less++)
            nearer = map_get(&peers->norm_of_class, class->key - less);
        struct norm *norm = ARRAY_ADD(peers->norms);
        if (class->values.count < 2)
            continue;
        *norm = test_kinds[series->test].is_stream
                    ? rate_norm(rates, series, class)
                    : latency_norm(class, nearer == NONE ? NULL : &classes.items[nearer]);
        peers->least_limit = (float)lesser_known(peers->least_limit, norm->limit);
    }
    ARRAY_EACH (class, classes)
        ARRAY_FREE(class->values);
    ARRAY_FREE(classes);
}

struct norm peers_norm(const struct rates *rates, const struct series *series,
                       const struct peers *peers, const struct path *path)
{
    uint32_t index =
        peers->norms.count ? map_get(&peers->norm_of_class, class_of(rates, series, path)) : NONE;
    return index == NONE ? (struct norm){0} : peers->norms.items[index];
}

void peers_free(struct peers *peers)
{
    map_free(&peers->norm_of_class);
    ARRAY_FREE(peers->norms);
}
