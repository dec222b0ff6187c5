/* The measurements of one test at one size, and the figures that they are held against. */
#ifndef DIAGNOSE_SERIES_H
#define DIAGNOSE_SERIES_H

#include "ibmatrix/paths.h"
#include "ibmatrix/results.h"

/* In the measurement's unit. Both are 0 where nothing is expected. */
struct norm {
    float expected;
    float limit; /* the worst value that still passes */
};

struct series {
    enum test test;
    uint32_t size_bytes;
    struct measurement_span span;
    bool planned;    /* some are not retests */
    bool link_bound; /* a stream whose rate the links set, not the hosts' processors */
};

typedef ARRAY(float) value_list;
void values_sort(value_list *values);
/* The values must be sorted, and there must be some. */
double values_quantile(const value_list *values, double fraction);

/* Steps through a bounded random sample of the planned, fair results that have a figure. Starts
 * zeroed, and gives NULL at the end. */
struct series_cursor {
    size_t at;
    uint64_t random;
};
const struct measurement *series_sample(const struct series *series, struct series_cursor *cursor);

/* The figure that is held against the norm: of latency, the fastest round trip. */
static inline double measurement_figure(const struct measurement *measurement)
{
    return measurement->test == TEST_LATENCY ? measurement_min_usec(measurement)
                                             : measurement->value;
}

/* The path of a measurement's data, or with back, that of its replies and acknowledgements. */
static inline void measurement_trace(const struct paths *paths, const struct results *results,
                                     const struct measurement *measurement, bool back,
                                     struct path *path)
{
    struct pair pair = measurement_pair(measurement);
    paths_trace(paths, back ? pair_reversed(pair) : pair,
                results_round(results, measurement)->variant.lid_offset, path);
}

/* Sprayed flows have no one path, so they are judged apart, by what each uplink carried. */
static inline bool measurement_is_sprayed(const struct results *results,
                                          const struct measurement *measurement)
{
    return results_round(results, measurement)->variant.sprayed;
}

#endif
