/* Steps through the results pair by pair, across all series. Following a large fabric's tables
 * costs more than all else that is done with a result, and this way a pair's tests share that. */
#ifndef DIAGNOSE_PAIR_WALK_H
#define DIAGNOSE_PAIR_WALK_H

#include "baseline.h"

struct pair_walk {
    const struct baseline *baseline;
    struct measurement_span rest[TEST_COUNT * SIZES_MAX];
    unsigned series_count, next_series;
    uint64_t pair_key, next_pair_key;
    uint64_t traced_key; /* the pair and choice that paths belong to */
    struct path paths[2];
};

void pair_walk_start(const struct baseline *baseline, struct pair_walk *walk);
/* The results of one pair in one series. Empty at the end. */
struct measurement_span pair_walk_next(struct pair_walk *walk);
/* The way out and the way back, until the next call. */
const struct path *pair_walk_paths(struct pair_walk *walk, const struct measurement *measurement);

#endif
