/* Measurements: in full as they are saved, and in 16 bytes each as they are kept. */
#ifndef IBMATRIX_RESULTS_H
#define IBMATRIX_RESULTS_H

#include "ibmatrix/roster.h"
#include "ibmatrix/settings.h"

enum status {
    STATUS_OK,
    STATUS_FAILED,
    STATUS_SKIPPED
};

/* Why a measurement failed or was skipped. */
enum failure {
    FAILURE_NONE,
    FAILURE_NO_ANSWER,    /* failed: retries ran out or the deadline passed */
    FAILURE_UNREACHABLE,  /* failed: not even the smallest verbs message got through */
    FAILURE_CORRUPT,      /* failed: the payload arrived changed */
    FAILURE_WRONG_PORT,   /* failed: another port answered the ping */
    FAILURE_COMPLETION,   /* failed: some other completion error */
    FAILURE_SETUP,        /* skipped: a host's own call failed, which says nothing of the fabric */
    FAILURE_NO_PARTITION, /* skipped: no P_Key in common */
    FAILURE_DEAD_PORT,    /* skipped: one end had already failed with many peers, and none else */
    FAILURE_COUNT
};

/* Why a result describes the host rather than the fabric. Such a result blames nothing. */
enum unfairness {
    UNFAIR_NOT,
    UNFAIR_OFF_CPU,  /* a thread that it depends on was kept off its processor */
    UNFAIR_QUEUE_DRY /* the send queue ran empty */
};

/* Indexed by the enumerations, and ended by NULL. */
extern const char *const status_names[], *const failure_names[], *const unfairness_names[];

/* How a round departs from the run's settings. Zeroed, it does not. */
struct variant {
    uint8_t lid_offset;  /* added to the base LID of both ends, within their LMC */
    uint8_t queue_pairs; /* for each pair; 0 for the run's usual number */
    bool sprayed;        /* plain writes, which adaptive routing may spread over any path */
    bool host_memory;    /* in a run that otherwise streams from GPU memory */
    bool with_siblings;  /* a retest in which its hosts' other ports stream too, as in the scan */
};

static inline uint32_t variant_key(struct variant variant)
{
    return (uint32_t)variant.with_siblings << 18 | (uint32_t)variant.host_memory << 17 |
           (uint32_t)variant.sprayed << 16 | (uint32_t)variant.lid_offset << 8 |
           variant.queue_pairs;
}

/* One row of pairs.csv. Plain data, since it travels between ranks. */
struct sample {
    uint32_t round; /* from 1; samples of one round and test were taken at the same time */
    uint32_t size_bytes;
    uint16_t src, dst;
    uint8_t test, status, failure;
    bool retest;            /* asked for by the diagnosis, and run without competing traffic */
    uint8_t unfair;         /* enum unfairness */
    struct variant variant; /* the same for all samples of a round */
    float seconds;          /* from the start of the run; 0 when unknown */
    /* Pings only. With some answered, status is ok. arrived is as dst counted them. */
    uint8_t sent, arrived, answered;
    bool arrivals_known; /* false when another server answered, or verbs stood in for MADs */
    float gbps;
    float usec;               /* the median */
    float usec_min, usec_max; /* the maximum for ping, the 99th percentile for latency */
    float spread;             /* of bandwidth: (best - worst burst) / best */
    uint64_t bytes;           /* payload that src sent, warm-up included */
    uint64_t checked_bytes;   /* of those, what the receiver compared with what was sent */
    bool resends_known;       /* streams only: src's adapter has counters for them */
    uint32_t resends;         /* how often src had to send again during this stream */
    char detail[40];          /* the call or completion status that failed */
};

/* Sets the status that goes with the failure, clears the figures, and returns false. */
bool sample_fail(struct sample *sample, enum failure failure, const char *detail);
/* Rounds the figures to the digits that %.6g keeps, so that a saved run reads back the same. */
void sample_round(struct sample *sample);

struct measurement {
    uint16_t src, dst;
    float value; /* gbps for bandwidth and load; the median usec for ping and latency */
    uint32_t round : 22, test : 2, size_index : 5, status : 2, retest : 1;
    uint8_t failure : 4, arrivals_known : 1, resends_known : 1, unfair : 1;
    union {
        struct {
            uint8_t sent, arrived, answered;
        } ping;
        uint8_t latency_floor[2]; /* see measurement_min_usec */
        struct {
            uint8_t resends[2], volume; /* see measurement_resends and measurement_bytes */
        } stream;
    };
};
_Static_assert(sizeof(struct measurement) == 16, "rank 0 keeps one for every measurement");

/* The fastest round of a latency test, which noise on the hosts cannot inflate. */
double measurement_min_usec(const struct measurement *measurement);

/* Of a stream. Resends stop at 65,535, and bytes are kept to within 10%. */
unsigned measurement_resends(const struct measurement *measurement);
double measurement_bytes(const struct measurement *measurement);

static inline struct pair measurement_pair(const struct measurement *measurement)
{
    return (struct pair){measurement->src, measurement->dst};
}

/* Orders the measurements of one test and size. */
static inline uint32_t measurement_pair_key(const struct measurement *measurement)
{
    return (uint32_t)measurement->src << 16 | measurement->dst;
}

struct measurement_span {
    const struct measurement *items;
    size_t count;
};

/* What the measurements of one round share. */
struct round {
    struct variant variant;
    float seconds[TEST_COUNT]; /* of its first sample of each test */
};

/* Empty when zeroed. */
struct results {
    ARRAY(struct measurement) all;
    size_t sorted_count;
    uint32_t sizes[SIZES_MAX]; /* by size_index, in order of first use */
    unsigned size_count;
    ARRAY(struct round) rounds; /* by number */
    uint64_t checked_bytes;     /* of all samples */
};

static inline const struct round *results_round(const struct results *results,
                                                const struct measurement *measurement)
{
    return &results->rounds.items[measurement->round];
}

/* False when the sample would be one distinct size more than SIZES_MAX. */
bool results_add(struct results *results, const struct sample *sample);
/* Orders by test, size_index, src, dst and round. The look-ups below need it after any add. */
void results_sort(struct results *results);
/* The sizes at which a test has measurements, ascending. */
struct size_list results_sizes(const struct results *results, enum test test);
struct measurement_span results_of_test(const struct results *results, enum test test,
                                        uint32_t size_bytes);
struct measurement_span results_of_pair(struct measurement_span of_test, struct pair pair);
/* Takes the next pair's measurements off the front of a span. The last of them is the one that
 * stands, since a retest supersedes. Empty at the end. */
struct measurement_span results_next_pair(struct measurement_span *rest);
void results_free(struct results *results);

#endif
