#include "siblings.h"

#include "../tuning.h"

static bool has_siblings(const struct paths *paths, uint16_t port)
{
    return paths->ports[port].host_has_others || paths->ports[port].adapter_has_others;
}

static uint64_t end_key(const struct paths *paths, const struct measurement *one, bool sending)
{
    return (uint64_t)paths->ports[sending ? one->src : one->dst].host << 32 | one->round << 1 |
           sending;
}

/* Of the slow streams that ran beside another from or to the same host, the first from the median
 * on. NULL unless half did. The sibling need not be slow: the one of two that ends last has the bus
 * to itself for a while. */
static const struct measurement *find_witness(const struct baseline *baseline,
                                              const struct cause *cause)
{
    const struct paths *paths = &baseline->paths;
    struct map streams = {0}; /* by host, round and direction: how many */
    ARRAY_EACH (bad, cause->results)
        for (int sending = 0; sending < 2; sending++)
            if (has_siblings(paths, sending ? (*bad)->measurement->src : (*bad)->measurement->dst))
                map_put(&streams, end_key(paths, (*bad)->measurement, sending), 0);
    if (!streams.count)
        return NULL;
    ARRAY_EACH (one, baseline_series(baseline, cause_median(cause)->measurement)->span) {
        for (int sending = 0; sending < 2; sending++) {
            uint32_t count = map_get(&streams, end_key(paths, one, sending));
            if (count != NONE)
                map_put(&streams, end_key(paths, one, sending), count + 1);
        }
    }
    const struct measurement *witness = NULL;
    size_t beside = 0, count = cause->results.count;
    for (size_t i = 0; i < count; i++) {
        const struct measurement *one = cause->results.items[(count / 2 + i) % count]->measurement;
        uint32_t out = map_get(&streams, end_key(paths, one, true));
        uint32_t in = map_get(&streams, end_key(paths, one, false));
        if ((out > 1 && out != NONE) || (in > 1 && in != NONE))
            witness = beside++ ? witness : one;
    }
    map_free(&streams);
    return 2 * beside >= count ? witness : NULL;
}

/* The worst of a round's streams counts. */
enum together {
    TOGETHER_FAST = 1,
    TOGETHER_UNFAIR,
    TOGETHER_SLOW
};

static enum together together_of(const struct baseline *baseline, const struct measurement *one)
{
    struct path path;
    baseline_trace(baseline, one, false, &path);
    if (one->status != STATUS_OK || one->unfair)
        return TOGETHER_UNFAIR;
    return measurement_is_poor(one, baseline_norm(baseline, one, &path)) ? TOGETHER_SLOW
                                                                         : TOGETHER_FAST;
}

enum sibling_test siblings_test(const struct baseline *baseline, const struct cause *cause)
{
    const struct measurement *witness = find_witness(baseline, cause);
    if (!witness)
        return SIBLINGS_UNRELATED;
    const struct results *results = &baseline->record->results;
    struct map pairs = {0};
    ARRAY_EACH (bad, cause->results)
        map_put(&pairs, measurement_pair_key((*bad)->measurement), 0);
    uint8_t *of_round = memory_new(results->rounds.count, 1);
    bool *bears_on_it = memory_new(results->rounds.count, sizeof *bears_on_it);
    ARRAY_EACH (one, baseline->series[TEST_BANDWIDTH][witness->size_index].span) {
        if (!one->retest || !results_round(results, one)->variant.with_siblings)
            continue;
        of_round[one->round] = GREATER(of_round[one->round], together_of(baseline, one));
        bears_on_it[one->round] |= map_get(&pairs, measurement_pair_key(one)) != NONE;
    }
    unsigned rounds[TOGETHER_SLOW + 1] = {0};
    for (size_t round = 0; round < results->rounds.count; round++)
        rounds[of_round[round]] += bears_on_it[round];
    free(of_round);
    free(bears_on_it);
    map_free(&pairs);
    if (rounds[TOGETHER_FAST])
        return SIBLINGS_FAST;
    return rounds[TOGETHER_SLOW] >= SLOW_RETESTS_OF_SIBLINGS       ? SIBLINGS_SLOW
           : rounds[TOGETHER_UNFAIR] >= UNFAIR_RETESTS_OF_SIBLINGS ? SIBLINGS_UNFAIR
                                                                   : SIBLINGS_DUE;
}

void siblings_add_group(const struct baseline *baseline, const struct cause *cause,
                        follow_up_list *list)
{
    const struct path_port *ports = baseline->paths.ports;
    const struct measurement *witness = find_witness(baseline, cause);
    const struct series *series = baseline_series(baseline, witness);
    struct follow_up probe = {.test = TEST_BANDWIDTH,
                              .size_bytes = series->size_bytes,
                              .variant =
                                  results_round(&baseline->record->results, witness)->variant,
                              .group = (uint32_t)list->count};
    probe.variant.with_siblings = true;
    uint32_t from = ports[witness->src].host, to = ports[witness->dst].host;
    ARRAY_EACH (one, series->span) {
        uint32_t src = ports[one->src].host, dst = ports[one->dst].host;
        probe.pair = measurement_pair(one);
        if (one->round == witness->round && one->status == STATUS_OK &&
            (src == from || src == to || dst == from || dst == to))
            *ARRAY_ADD(*list) = probe;
    }
}
