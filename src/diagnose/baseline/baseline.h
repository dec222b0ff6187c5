/* What a record would look like on a sound fabric: the paths, and each measurement's norm. */
#ifndef DIAGNOSE_BASELINE_H
#define DIAGNOSE_BASELINE_H

#include "counters.h"
#include "load_shares.h"
#include "peers.h"

struct baseline {
    const struct record *record;
    struct counters counters;
    enum routing routing;
    struct paths paths;
    struct series series[TEST_COUNT][SIZES_MAX]; /* by size_index */
    const struct series *largest[TEST_COUNT];    /* of those planned; NULL where none is */
    struct rates rates;
    struct peers peers[TEST_COUNT][SIZES_MAX];
    struct load_shares load;
    bool by_peers; /* streams are held against each other, as no rate is known */
    bool any_retests;
};

struct baseline *baseline_new(const struct record *record);
void baseline_free(struct baseline *baseline);

/* path is that of the measurement's data. */
struct norm baseline_norm(const struct baseline *baseline, const struct measurement *measurement,
                          const struct path *path);
/* Whether it passes on any path, which spares tracing nearly every measurement. */
bool baseline_is_plainly_good(const struct baseline *baseline,
                              const struct measurement *measurement);
/* Whether a pair's last latency or bandwidth test got through. */
bool baseline_verbs_passed(const struct baseline *baseline, struct pair pair);
bool measurement_is_poor(const struct measurement *measurement, struct norm norm);

static inline const struct series *baseline_series(const struct baseline *baseline,
                                                   const struct measurement *measurement)
{
    return &baseline->series[measurement->test][measurement->size_index];
}

static inline void baseline_trace(const struct baseline *baseline,
                                  const struct measurement *measurement, bool back,
                                  struct path *path)
{
    measurement_trace(&baseline->paths, &baseline->record->results, measurement, back, path);
}

/* Whether another tool made the results, so that there was no plan and can be no retest. */
static inline bool baseline_is_imported(const struct baseline *baseline)
{
    const struct record *record = baseline->record;
    return record->finished && !record->rounds_planned && !baseline->any_retests;
}

#endif
