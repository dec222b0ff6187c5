/* Reads off a measurement what it shows of each symptom, and on which of its two paths. */
#ifndef DIAGNOSE_OBSERVATIONS_H
#define DIAGNOSE_OBSERVATIONS_H

#include "direct_evidence.h"

/* The most telling first. */
enum symptom {
    SYMPTOM_CORRUPT,
    SYMPTOM_FAILED,
    SYMPTOM_NO_PONG, /* kept apart from transfers, since all pings go at about the same moment */
    SYMPTOM_RESENDS,
    SYMPTOM_LOST_PINGS,
    SYMPTOM_LATE,
    SYMPTOM_SLOW,
    SYMPTOM_LOSS_UNDER_LOAD,
    SYMPTOM_SLOW_UNDER_LOAD,
    SYMPTOM_SLOW_WHEN_SMALL,
    SYMPTOM_COUNT
};

/* A fault may spare some kinds of traffic, and may last for only part of the run. For failures and
 * corruption the kind of data goes by its packets; for SYMPTOM_SLOW it is an index into
 * observer.rate_limits; otherwise it is 0. */
enum traffic_kind {
    TRAFFIC_SMALL, /* packets of up to 256 bytes; a failure's acknowledgements too */
    TRAFFIC_512,
    TRAFFIC_1024,
    TRAFFIC_2048,
    TRAFFIC_LARGE,
    TRAFFIC_ACKS, /* the way back of a stream that did not fail */
    TRAFFIC_KINDS,
    TRAFFIC_NONE = TRAFFIC_KINDS
};
/* In order of time. The scan's rounds are shared out among the periods after its pings. Retests
 * have several too, or a fault that ends during them would clear whatever was tried last. */
enum period {
    PERIOD_PINGS,
    PERIOD_RETESTS = 16,
    PERIOD_LAST_RETESTS = 27,
    PERIOD_WIDE_RETESTS, /* those with more queue pairs */
    PERIOD_HOST_MEMORY,  /* retests from host memory in a run on GPU memory */
    PERIOD_COUNT
};

/* Some kinds of traffic, from one period to another. */
struct reach {
    uint8_t kinds; /* a mask */
    uint8_t first, last;
};
#define KINDS_FROM(kind) ((1 << TRAFFIC_ACKS) - (1 << (kind)))
#define KINDS_OF_DATA KINDS_FROM(TRAFFIC_SMALL)

static inline struct reach reach_throughout(uint8_t kinds)
{
    return (struct reach){kinds, 0, PERIOD_COUNT - 1};
}

static inline bool reach_is_throughout(struct reach reach)
{
    return !reach.first && reach.last == PERIOD_COUNT - 1;
}

/* Why a bad result says nothing of the components on its path. */
enum excuse {
    EXCUSE_NONE,
    EXCUSE_UNROUTED, /* the tables do not deliver it */
    EXCUSE_REROUTED, /* the tables changed under it */
    EXCUSE_BUSY      /* others' traffic took what it lacks */
};

struct observation {
    const struct measurement *measurement;
    float bad, good;  /* how many results, or pings, it stands for */
    struct norm norm; /* of a rate or latency */
    uint8_t kinds[2]; /* on the way out and the way back; TRAFFIC_NONE for one that is no cause */
    uint8_t period;
    uint8_t excuse;     /* enum excuse */
    uint32_t busy_link; /* for EXCUSE_BUSY */
};
enum {
    OBSERVATIONS_MAX = 2
};

struct observer {
    const struct baseline *baseline;
    const struct direct_evidence *evidence;
    /* The distinct limits that streams are held to. A flow clears its links only up to its own. */
    float rate_limits[TRAFFIC_ACKS];
    uint8_t *periods; /* by round */
    bool rerouted;
};

void observer_start(const struct direct_evidence *evidence, struct observer *observer);
void observer_free(struct observer *observer);

/* Whether a series can show a symptom at all. */
bool series_can_show(const struct baseline *baseline, const struct series *series,
                     enum symptom symptom);
/* False only if no observation of it is bad. Needs no path. */
bool measurement_may_show(const struct baseline *baseline, const struct measurement *measurement,
                          enum symptom symptom);
/* paths are the way out and the way back. Returns how many it wrote. */
unsigned observe(struct observer *observer, const struct measurement *measurement,
                 enum symptom symptom, const struct path paths[2],
                 struct observation observations[OBSERVATIONS_MAX]);

/* Whether nothing came back, as opposed to wrong data or an error of the host's own. */
static inline bool measurement_went_unanswered(const struct measurement *measurement)
{
    return measurement->status == STATUS_FAILED && measurement->failure <= FAILURE_UNREACHABLE;
}

static inline bool symptom_is_failure(enum symptom symptom)
{
    return symptom == SYMPTOM_FAILED || symptom == SYMPTOM_NO_PONG;
}

static inline bool symptom_is_slowness(enum symptom symptom)
{
    return symptom == SYMPTOM_SLOW || symptom >= SYMPTOM_SLOW_UNDER_LOAD;
}

static inline bool symptom_is_under_load(enum symptom symptom)
{
    return symptom == SYMPTOM_LOSS_UNDER_LOAD || symptom == SYMPTOM_SLOW_UNDER_LOAD;
}

#endif
