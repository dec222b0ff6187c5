/* Finds the fewest causes that explain the bad measurements. Each symptom of each series gets a
 * hearing, most decisive first, and the causes found so far explain away later clues. */
#ifndef DIAGNOSE_INQUIRY_H
#define DIAGNOSE_INQUIRY_H

#include "judge.h"

enum {
    ROUND_BITS = 22,
    LOST_PINGS_BELIEVED = 3,
    WITNESSES_MAX = 4,
    ALTERNATIVES_MAX = 16
};

/* What a measurement shows. */
enum symptom {
    SYMPTOM_FAILED,
    SYMPTOM_LOSS,
    SYMPTOM_CORRUPT,
    SYMPTOM_SLOW,
    SYMPTOM_LATE,
    SYMPTOM_COUNT
};

/* What a part does to traffic. */
enum effect {
    EFFECT_DEAD,
    EFFECT_SIZE,
    EFFECT_LOSSY,
    EFFECT_CORRUPTING,
    EFFECT_SLOW,
    EFFECT_LATE,
    EFFECT_NO_PINGS,   /* loses every ping, though verbs traffic passes */
    EFFECT_DISCARDING, /* under load */
    EFFECT_BUSY,
    EFFECT_REROUTED, /* flows may have met there that the plan kept apart */
    EFFECT_CHANGED,
    EFFECT_COUNT
};

/* The trips of a measurement, as a mask. */
enum {
    LEG_OUT = 1,
    LEG_BACK = 2,
    LEG_BOTH = 3
};

/* What a good measurement proves of a part, for every symptom but SYMPTOM_SLOW, where it is a rate.
 */
enum {
    PROVED_ACKS = 1,
    PROVED_DATA = 2
};

/* One pair's bad result. */
struct clue {
    const struct measurement *measurement;
    float weight;    /* the pairs, or lost pings, that it stands for */
    float expected;  /* in the measurement's unit */
    float needs[2];  /* by leg: a part that has proved this much is not the cause */
    uint32_t time;   /* of its first bad result */
    uint8_t symptom; /* enum symptom */
    uint8_t legs;    /* on which the cause may lie */
    uint8_t retests, bad_retests;
    bool small_passed; /* a failure, though smaller messages got through */
    bool was_good;     /* before it turned bad */
    bool recovered;    /* good when retested */
};
typedef ARRAY(struct clue) clue_list;
typedef ARRAY(uint32_t) index_list;

struct cause {
    enum effect effect;
    uint32_t part;
    index_list alternatives;
    const struct series *series; /* NULL when it was seen directly, rather than inferred */
    enum symptom symptom;
    bool confirmed;      /* by enough retests */
    bool both_ways;      /* of a cable: each direction has clues of its own */
    bool withdrawn;      /* a cause that was found later explains it */
    bool is_silent_host; /* stands for a rank, and says nothing of the cable */
    bool opposite_is_good;
    bool began_midway;
    uint32_t only_target; /* the roster port to which all its clues were heading, or NONE */
    double bad, good;     /* pairs that cross it; pings for EFFECT_LOSSY */
    double worst_value;
    double value, expected; /* of its median clue */
    unsigned bad_retests;
    struct pair witnesses[WITNESSES_MAX];
    unsigned witness_count;
    double explained[SYMPTOM_COUNT]; /* clues of later hearings */
    bool explains_confirmed;         /* one of those failed again when retested */
};

struct entry {
    uint32_t node;
    uint16_t target; /* a roster port */
};

/* For a basic part: the symptoms that a cause there explains, and that cause. */
struct blame {
    uint32_t cause;
    uint8_t on_data, on_acks; /* masks of 1 << enum symptom */
};

struct inquiry {
    struct judge *judge;
    const struct parts *parts;
    ARRAY(struct cause) causes;
    struct blame *blame;         /* by basic part */
    ARRAY(struct entry) entries; /* by index of PART_ENTRY */
    struct map entry_by_key, cause_by_entry;
    clue_list leftovers;     /* what no cause explains, recovered pairs included */
    bool unrouted;           /* some pairs failed where the tables do not deliver */
    struct probing *probing; /* NULL unless follow-ups are wanted */
};

/* What the good measurements of a hearing say of a part. */
struct tally {
    float proved; /* the best that crossed it, on the scale of a clue's needs */
    float good;
    uint32_t last_good_time;
    bool cleared_alone; /* of the load test: one flow was as fast as all should be */
};

/* A part that a hearing blames. */
struct suspect {
    uint32_t part;
    index_list clues; /* those that no other suspect explains */
    index_list alternatives;
    double bad;           /* the weight of all the clues that cross it */
    uint32_t only_target; /* the roster port to which all its clues were heading there, or NONE */
    bool both_ways;       /* of a cable: each direction has clues of its own */
    bool weak;            /* worth probing, but chance would explain it too */
    bool strict;          /* nothing good crossed it */
    bool began_midway;
};

struct hearing {
    struct inquiry *inquiry;
    const struct parts *parts;
    struct series *series;
    enum symptom symptom;
    double discount; /* lowers the limit, to find what is slower still within a slow whole */
    bool clear_only; /* it takes only undisputed links, and leaves the rest for a later one */
    clue_list clues;
    clue_list shadowed; /* some that earlier causes explain: their other links may be untested */
    clue_list recovered;
    uint32_t one_in;       /* of the clues that were not retested, one in this many is kept */
    struct tally *tallies; /* by part */
    bool entries_counted;
    double good, good_share_sum;
    uint32_t *covers; /* by clue: how many suspects explain it */
    ARRAY(struct suspect) suspects;
};

/* inquiry.c */
struct inquiry *inquiry_hold(struct judge *judge, struct probing *probing);
void inquiry_free(struct inquiry *inquiry);

/* blame.c */
struct cause *blame_add(struct inquiry *inquiry, enum effect effect, uint32_t part);
/* Makes the causes from this index on explain other clues. */
void blame_spread(struct inquiry *inquiry, size_t first_cause, bool wholes_too);
/* The cause that explains a symptom on these legs of a measurement, or NULL. */
struct cause *blame_find(const struct inquiry *inquiry, enum symptom symptom, enum test test,
                         struct pair pair, unsigned legs);
void blame_explain(struct cause *cause, const struct clue *clue);
/* Whether the tables themselves lose one of these legs, which the fabric's checks report. */
bool blame_is_unrouted(const struct inquiry *inquiry, struct pair pair, unsigned legs);
/* The part for a switch's entry, numbered on first use. */
uint32_t blame_entry(struct inquiry *inquiry, uint32_t node, uint16_t target);
void blame_number_entries(struct inquiry *inquiry, const struct route *route);
/* The numbered entries that a route uses. Returns how many. */
unsigned blame_entries(const struct inquiry *inquiry, const struct route *route, uint32_t *entries);

/* clues.c and tallies.c */
void clues_gather(struct hearing *hearing);
struct norm clues_norm(const struct hearing *hearing, const struct measurement *measurement,
                       const struct route *route);
/* Those lost on exactly these legs: LEG_BOTH stands for losses that cannot be placed. */
unsigned clues_lost_pings(const struct measurement *ping, unsigned legs);
/* Whether a pair passed a test at any size. */
bool clues_pair_passed(const struct judge *judge, enum test test, struct pair pair);
bool clues_verbs_passed(const struct judge *judge, struct pair pair);
void tallies_count(struct hearing *hearing);
/* Numbers the table entries that these clues use, and counts the good measurements of each. */
void tallies_count_entries(struct hearing *hearing, const bool *included);
/* Appends the parts that a clue crosses, each once; with strict, only those not cleared. */
void clue_parts(const struct hearing *hearing, const struct clue *clue, bool strict,
                index_list *parts);
unsigned suspect_bad_retests(const struct hearing *hearing, const struct suspect *suspect);
/* Sets only_target and both_ways. */
void suspect_trace(const struct hearing *hearing, struct suspect *suspect);
/* How many bad retests it takes to believe a symptom. */
unsigned symptom_retests_needed(enum symptom symptom);

/* docket.c: which clues each part could explain, and the reverse. */
struct docket {
    index_list parts;   /* those with any clue; the others here go by place in this list */
    index_list of_clue; /* places, from clue_starts[clue] to clue_starts[clue + 1] */
    uint32_t *clue_starts;
    uint32_t *of_part; /* clues, from part_starts[place] to part_starts[place + 1] */
    uint32_t *part_starts;
};
/* included is by clue, or NULL for all. */
void docket_build(const struct hearing *hearing, bool strict, const bool *included,
                  struct docket *docket);
struct index_span {
    const uint32_t *items;
    size_t count;
};
struct index_span docket_places(const struct docket *docket, uint32_t clue);
struct index_span docket_clues(const struct docket *docket, uint32_t place);
/* NONE unless the part could explain that clue. */
uint32_t docket_place_of(const struct docket *docket, uint32_t clue, uint32_t part);
void docket_free(struct docket *docket);

/* ties.c: sets a suspect's part and alternatives from parts that explain its clues equally. */
void ties_settle(const struct hearing *hearing, const index_list *tied, struct suspect *suspect);
/* Whether counters or a silent switch point at a part. */
bool ties_have_hint(const struct hearing *hearing, uint32_t part);

/* cover.c and odds.c: first the parts that nothing good crossed, then those that stand out. */
void cover_strict(struct hearing *hearing);
void odds_weigh(struct hearing *hearing);
/* loss.c */
void loss_recognise(struct inquiry *inquiry);
struct ping_count {
    unsigned lost, sent;
};
struct ping_count loss_among_witnesses(const struct inquiry *inquiry, const struct cause *cause);
/* Uncovers the clues of links that fail for one and the same port, so that odds_weigh can hold
 * them against a table entry. */
void cover_reopen_for_entries(struct hearing *hearing);
/* spray.c */
void spray_widen(struct hearing *hearing);

/* sightings.c: causes that counters, changes and port states show directly. */
void sightings_before(struct inquiry *inquiry);
void sightings_of_load(struct inquiry *inquiry);
void sightings_after(struct inquiry *inquiry);
/* Whether a place is this port, its adapter or its host. */
bool place_names_port(const struct place *place, const struct roster_port *port);

/* probes.c */
void probes_for_hearing(struct hearing *hearing);

static inline bool test_echoes(enum test test)
{
    return test == TEST_PING || test == TEST_LATENCY;
}

static inline struct pair pair_of_leg(struct pair pair, unsigned leg)
{
    return leg == LEG_OUT ? pair : pair_reversed(pair);
}

/* Retests come after every planned round, however they are numbered. */
static inline uint32_t measurement_time(const struct measurement *measurement)
{
    return (uint32_t)measurement->retest << ROUND_BITS | measurement->round;
}

static inline bool clue_is_confirmed(const struct clue *clue)
{
    return !clue->recovered && clue->bad_retests >= symptom_retests_needed(clue->symptom) &&
           2 * clue->bad_retests > clue->retests;
}

static inline bool indices_have(const index_list *list, uint32_t index)
{
    ARRAY_EACH (item, *list)
        if (*item == index)
            return true;
    return false;
}

#endif
