/* What a healthy measurement looks like: from physics where the rates are known, else from peers.
 */
#ifndef DIAGNOSE_JUDGE_H
#define DIAGNOSE_JUDGE_H

#include "ibmatrix/diagnose.h"
#include "parts.h"

enum {
    /* From this size up, a stream fills its links. */
    STREAMING_BYTES = 64 * 1024
};

/* In the measurement's unit. Both are 0 where nothing is expected. */
struct norm {
    float expected;
    float limit; /* the worst value that still passes */
};

/* The measurements of one test at one size. */
struct series {
    enum test test;
    uint32_t size_bytes;
    struct measurement_span span;
    bool planned;          /* some are not retests */
    bool retested;         /* some are */
    bool poor_ones_passed; /* poor results that nothing explains went away when retested */
    float least_late_usec; /* of latency: the lowest limit of any class */
    struct map norm_of_class;
    ARRAY(struct norm) norms;
};

/* Ports of one adapter model behind the same PCIe ceiling, all of which fall short of it. */
struct pcie_shortfall {
    uint32_t port, port_count;
    float share;
};

/* What the counters say of one link direction, errors at its receiving end included. */
struct link_counters {
    uint64_t rose[COUNTER_COUNT];
    bool bytes_known, errors_known;
    float idle_gbps;   /* while the run sent nothing */
    float excess_gbps; /* beyond what the run routed over it */
};

/* The most that a link carried in a round of the load test, and the most that it should have. */
struct link_load {
    double carried_gbps, predicted_gbps;
};

struct judge {
    const struct record *record;
    enum routing routing;
    struct parts parts;
    double threshold;                            /* as a fraction */
    struct series series[TEST_COUNT][SIZES_MAX]; /* by size_index */
    float *pcie_gbps;                            /* by roster port, after calibration */
    ARRAY(struct pcie_shortfall) pcie_shortfalls;
    struct norm *load_norms;      /* in the order of the load test's measurements */
    struct link_load *link_loads; /* by link */
    struct measurement_span load_span;
    struct load_summary load;
    struct link_counters *counters; /* by fabric port; NULL when none were read */
    bool by_peers;
    struct inquiry *inquiry; /* once the causes are known */
};

struct judge *judge_new(const struct record *record);
void judge_free(struct judge *judge);

/* The planned bandwidth series of the largest size, or NULL. */
const struct series *judge_main_series(const struct judge *judge);
double judge_physical_gbps(const struct judge *judge, const struct route *route);
/* The same as if the trunks were no limit. */
double judge_hosts_gbps(const struct judge *judge, struct pair pair);
/* Whether it passes on any route, which spares tracing nearly every measurement. */
bool judge_is_plainly_good(const struct judge *judge, const struct measurement *measurement);
struct norm judge_norm(const struct judge *judge, const struct measurement *measurement,
                       const struct route *route);
/* The figure that is held against the norm. */
double judge_value(const struct measurement *measurement);
bool judge_is_poor(const struct measurement *measurement, struct norm norm);

/* The steps of judge_new, each in its own file. */
void pcie_calibrate(struct judge *judge);
void peers_learn(struct judge *judge, struct series *series);
struct norm peers_norm(const struct judge *judge, const struct series *series,
                       const struct route *route);
void shares_predict(struct judge *judge);
void counters_tally(struct judge *judge);
/* Whether a link carried clearly fewer bytes than the tables sent over it. */
bool counters_fall_short(const struct judge *judge, uint32_t link);
/* Packets that arrived damaged, and retrainings. */
uint64_t counters_errors(const struct judge *judge, uint32_t link);
uint64_t counters_discards(const struct judge *judge, uint32_t link);
double counters_others_gbps(const struct judge *judge, uint32_t link);
bool counters_show_busy(const struct judge *judge, uint32_t link);

typedef ARRAY(float) value_list;
void values_sort(value_list *values);
/* The values must be sorted, and there must be some. */
double values_quantile(const value_list *values, double fraction);

static inline double lesser_known(double a, double b)
{
    return a > 0 && (b <= 0 || a < b) ? a : b;
}

/* Other tools' results may give no size. */
static inline bool series_streams(const struct series *series)
{
    return series->test == TEST_BANDWIDTH &&
           (!series->size_bytes || series->size_bytes >= STREAMING_BYTES);
}

static inline const struct series *judge_series_of(const struct judge *judge,
                                                   const struct measurement *measurement)
{
    return &judge->series[measurement->test][measurement->size_index];
}

#endif
