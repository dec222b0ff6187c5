/* A job on a fabric with planted faults: the plan, its follow-ups and what each would measure.
 * It walks the tables itself and shares no reasoning with the diagnosis. */
#ifndef TESTS_SIMULATION_H
#define TESTS_SIMULATION_H

#include "ibmatrix/diagnose.h"
#include "ibmatrix/plan.h"

enum harm {
    HARM_DEAD,
    HARM_SLOW,  /* amount: the Gb/s of payload that still pass */
    HARM_LOSSY, /* amount: the share of packets lost */
    HARM_CORRUPTING,
    HARM_LATE, /* amount: microseconds */
    HARM_SIZE  /* amount: the largest payload that passes */
};
enum site {
    SITE_LINK,   /* at: the sending port */
    SITE_CABLE,  /* at: either port */
    SITE_SWITCH, /* at: the node */
    SITE_ENTRY,  /* at: the node, for lid */
    SITE_EVERYWHERE
};

struct fault {
    enum harm harm;
    enum site site;
    uint32_t at;
    double amount;
    uint16_t lid;
    uint32_t from_round;
};

struct simulation {
    struct record *record;
    const struct fabric *wiring; /* the truth, where the record's fabric tells less; or NULL */
    const struct roster *placed; /* the roster as placed on that wiring; or NULL */
    ARRAY(struct fault) faults;
    double noise;        /* the standard deviation, as a share */
    double outlier_rate; /* the share of measurements that are bad just once */
    bool counts_arrivals, sprays;
    uint64_t random;
    uint32_t round;
    size_t probes;
    unsigned passes;
};

/* Sending ports, the source's first. Empty where the tables do not deliver. */
struct way {
    uint32_t links[PATH_HOPS_MAX];
    unsigned count;
    uint16_t lid;
};
struct way simulation_way(struct simulation *simulation, struct pair pair);
bool fault_is_on(const struct fabric *fabric, const struct fault *fault, const struct way *way);

/* One measurement, with no other traffic. */
struct sample simulation_measure(struct simulation *simulation, struct pair pair, enum test test,
                                 uint32_t size_bytes);
/* Empties the results, then measures every round of the plan. */
void simulation_scan(struct simulation *simulation, const struct plan *plan);
void simulation_follow_up(struct simulation *simulation);

#endif
