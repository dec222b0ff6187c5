/* A job on a fabric with planted faults: the plan, its follow-ups and what each would measure.
 * It walks the tables itself and shares no reasoning with the diagnosis. Every field that is left
 * zero makes the fabric tidier. */
#ifndef TESTS_SIMULATION_H
#define TESTS_SIMULATION_H

#include "ibmatrix/diagnose.h"
#include "ibmatrix/plan.h"

enum {
    FAULTS_MAX = 64
};

enum harm {
    HARM_DEAD,
    HARM_SLOW,  /* amount: the Gb/s of payload that still pass */
    HARM_LOSSY, /* amount: the share of packets lost */
    HARM_CORRUPTING,
    HARM_LATE, /* amount: microseconds */
    HARM_SIZE, /* amount: the largest payload that passes */
    HARM_BUSY  /* amount: the Gb/s of others' traffic on a link or cable, which is itself sound */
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
    uint32_t from_round, until_round; /* the first and the last; until_round 0 for no end */
    double presence;                  /* the share of the time that it is on; 0 for always */
    uint32_t spell_rounds; /* it stays on or off for this many; 0 draws for each measurement */
    unsigned hits;         /* set by a scan: the fair measurements that it plainly spoiled */
};

enum quirk {
    QUIRK_STRAY, /* the counter rises by amount during the scan, for no reason */
    QUIRK_SHORT, /* it misses this share of what it should count */
    QUIRK_STUCK  /* it stands at its maximum */
};
struct counter_quirk {
    enum quirk quirk;
    uint32_t port;
    enum counter counter;
    double amount;
};

/* A host that is short of processors. The chance that it spoils a result halves each time that the
 * job takes the result again with fewer ports, and is a quarter in a retest. */
struct starved_host {
    const char *name; /* NULL for every host */
    double chance;
};

struct simulation {
    struct record *record;
    const struct fabric *wiring; /* the truth, where the record's fabric tells less; or NULL */
    const struct roster *placed; /* the roster as placed on that wiring; or NULL */
    ARRAY(struct fault) faults;
    ARRAY(struct counter_quirk) quirks;
    ARRAY(struct starved_host) starved;
    double noise;             /* the standard deviation, as a share */
    double outlier_rate;      /* the share of measurements that are bad just once */
    double stray_resend_rate; /* the share of streams that resend once or twice for no reason */
    double unflagged_share;   /* of the results that a starved host spoils */
    double most_shortfall;    /* each link and host falls short of theory by up to this share */
    bool counts_arrivals, counts_resends;
    bool reads_counters; /* the scan and the follow-ups read the ports' counters */
    bool sprays;         /* each measurement leaves its leaf by a random uplink */
    bool spreads;        /* streams use all shortest paths at once; the rest follows the tables */
    bool pins;           /* with spreads: only streams whose variant is sprayed do that */
    bool finds_pin;      /* the scan sets the record's pinning, and then sprays a few rounds */
    bool shares_links;   /* streams of one round of the scan divide a link between them */
    bool siblings_share_a_limit; /* in retests; a test slows the scan's streams itself */
    uint64_t seed;               /* of what is fixed for a run: shortfalls and spells */
    uint64_t random;

    /* Kept by the simulation. */
    uint32_t round;
    uint32_t tick; /* the clock, in the time that a round takes */
    size_t probes;
    unsigned passes;
    double diagnosis_cpu_seconds; /* in choosing the last run's follow-ups and suspect pairs */
    uint64_t (*counted)[COUNTER_COUNT]; /* by port: what a true counter would show */
    uint16_t *streams;                  /* by port: those of this round, with shares_links */
    uint8_t **distances;                /* by node; see simulation_distances */
    size_t distance_count;
};

/* Frees what the simulation holds, but not the record, the wiring or the roster. */
void simulation_free(struct simulation *simulation);

static inline const struct fabric *simulation_wiring(const struct simulation *simulation)
{
    return simulation->wiring ? simulation->wiring : &simulation->record->fabric;
}

static inline const struct roster *simulation_roster(const struct simulation *simulation)
{
    return simulation->placed ? simulation->placed : &simulation->record->roster;
}

/* Sending ports, the source's first. Empty where the tables do not deliver. */
struct way {
    uint32_t links[PATH_HOPS_MAX];
    unsigned count;
    uint16_t lid;
};
struct way simulation_way(struct simulation *simulation, struct pair pair);
struct way simulation_way_to_lid(struct simulation *simulation, struct pair pair,
                                 unsigned lid_offset);
bool fault_is_on(const struct fabric *fabric, const struct fault *fault, const struct way *way);
/* By node: the cables between it and this one, or UINT8_MAX. */
const uint8_t *simulation_distances(struct simulation *simulation, uint32_t node);

/* One measurement, with none of the job's other traffic. */
struct sample simulation_measure(struct simulation *simulation, struct pair pair, enum test test,
                                 uint32_t size_bytes);
/* Empties the results, then measures every round of the plan and of the plans for further LIDs.
 * Unfair results are taken again. With reads_counters, it reads them before and after. */
void simulation_scan(struct simulation *simulation, const struct plan *plan);
/* Every pass of retests. With reads_counters, it reads the suspect paths while idle before and
 * after, and the retested paths after each pass. */
void simulation_follow_up(struct simulation *simulation);
/* Adds a reading of every cabled port to the record. An Idle one comes after a pause. Only traffic
 * since the Before reading is counted. */
void simulation_read_counters(struct simulation *simulation, enum counter_phase phase);

double simulation_cpu_seconds(void);

#endif
