#include "pair_walk.h"

void pair_walk_start(const struct baseline *baseline, struct pair_walk *walk)
{
    *walk = (struct pair_walk){baseline, .next_pair_key = UINT64_MAX, .traced_key = UINT64_MAX};
    for (enum test test = 0; test < TEST_COUNT; test++)
        for (unsigned i = 0; i < baseline->record->results.size_count; i++)
            if (baseline->series[test][i].span.count)
                walk->rest[walk->series_count++] = baseline->series[test][i].span;
}

struct measurement_span pair_walk_next(struct pair_walk *walk)
{
    struct measurement_span taken = {0};
    while (!taken.count && walk->pair_key != UINT64_MAX) {
        if (walk->next_series == walk->series_count) {
            walk->pair_key = walk->next_pair_key;
            walk->next_pair_key = UINT64_MAX;
            walk->next_series = 0;
            continue;
        }
        struct measurement_span *rest = &walk->rest[walk->next_series++];
        if (rest->count && measurement_pair_key(rest->items) == walk->pair_key)
            taken = results_next_pair(rest);
        if (rest->count)
            walk->next_pair_key = LESSER(walk->next_pair_key, measurement_pair_key(rest->items));
    }
    return taken;
}

const struct path *pair_walk_paths(struct pair_walk *walk, const struct measurement *measurement)
{
    const struct round *round = results_round(&walk->baseline->record->results, measurement);
    uint64_t key = (uint64_t)measurement_pair_key(measurement) << 8 | round->variant.lid_offset;
    for (unsigned way = 0; key != walk->traced_key && way < 2; way++)
        baseline_trace(walk->baseline, measurement, way, &walk->paths[way]);
    walk->traced_key = key;
    return walk->paths;
}
