/* Seeded trials of the diagnosis: plants faults at random, runs a simulated job, and marks what
 * it found. */
#ifndef TESTS_TRIALS_H
#define TESTS_TRIALS_H

#include "simulation.h"

enum {
    CROSSINGS_KEPT = 24
};

struct crossings {
    struct pair pairs[CROSSINGS_KEPT]; /* a random sample */
    uint32_t count;                    /* of all that were seen */
};

struct blind_job {
    struct record record;
    struct plan plan;
};

/* Which trials are printed. SHOW_WRONG: wrong blame, false passes, and sound ones that fail. */
enum verbosity {
    SHOW_NONE,
    SHOW_WRONG,
    SHOW_INEXACT,
    SHOW_ALL
};

struct trials {
    struct record *record; /* its fabric is the truth */
    struct simulation simulation;
    struct plan plan;
    struct blind_job blind[2];   /* without a topology, and without tables */
    struct crossings *crossings; /* by fabric port */
    ARRAY(uint32_t) used_links;
    struct map footprint_by_site, own_faults;
    enum verbosity verbosity;
};

struct trial_score {
    /* Counts of trials. */
    size_t trials, exact;     /* exact: every fault was named, and nothing else */
    size_t wrong_blame;       /* a fault was reported where none was planted */
    size_t false_passes;      /* a fault spoiled several measurements, yet the verdict was a pass */
    size_t sound, not_passed; /* nothing was planted; and the verdict was not a pass */
    /* Counts of faults. met: it spoiled a measurement of the scan. named, located and noticed: it
     * got at least MARK_NAMED, MARK_LOCATED and MARK_COARSE. */
    size_t planted, met, named, located, noticed;
    size_t findings, probes, most_probes, passes;
    double cpu_seconds; /* in follow-ups and diagnosis */
};
void trial_score_add(struct trial_score *sum, const struct trial_score *score);

/* The record has its fabric, roster and settings. */
void trials_prepare(struct trials *trials, struct record *record);
void trials_free(struct trials *trials);

/* The tidy menu: permanent faults on an idle, statically routed fabric whose counters are not read.
 * Noise is 3%, and 1 measurement in 200 is an outlier. */
void trials_run(struct trials *trials, uint64_t seed, unsigned fault_count,
                struct trial_score *score);

/* What can make a trial untidy. trials_untidy.c has the ranges. */
enum condition {
    INTERMITTENT = 1 << 0,
    FOR_A_SPAN = 1 << 1,
    LIGHT_LOSS = 1 << 2,
    NO_RESENDS = 1 << 3,
    NO_COUNTERS = 1 << 4,
    BUSY = 1 << 5,
    ODD_COUNTERS = 1 << 6,
    STARVED = 1 << 7,
    UNEVEN = 1 << 8,
    SPREAD = 1 << 9, /* nothing pins a flow, unless PINNED is set too */
    NO_TABLES = 1 << 10,
    NO_TOPOLOGY = 1 << 11,
    PINNED = 1 << 12, /* routing is adaptive as with SPREAD, but the job can pin its flows */
    CONDITION_COUNT = 13
};

struct trial_menu {
    const char *name;
    unsigned always, sometimes; /* masks of enum condition; sometimes is one trial in four */
    double presence; /* if set, the one fault is a link that is bad for this share of the time */
};
/* First one for each condition, in their order. Ended by a NULL name. */
extern const struct trial_menu trial_menus[];
const struct trial_menu *trial_menu_named(const char *name);

/* Up to three faults, or none, under a menu's conditions. Counters and resends are read. */
void trials_run_untidy(struct trials *trials, uint64_t seed, const struct trial_menu *menu,
                       struct trial_score *score);

/* The steps of a trial. */
void trials_find_own_faults(struct trials *trials);
void trials_plant(struct trials *trials, const struct plan *plan, unsigned count);
unsigned trials_draw_conditions(const struct trial_menu *menu, uint64_t *random);
void trials_plant_untidy(struct trials *trials, const struct plan *plan,
                         const struct trial_menu *menu, unsigned conditions);
void trials_finish(struct trials *trials, const struct plan *plan, uint64_t seed,
                   unsigned conditions, struct trial_score *sum);

enum mark {
    MARK_UNRELATED,
    MARK_COARSE,  /* true but vague: a region above or at the fault, a wide tie, or no place */
    MARK_LOCATED, /* the right part alone, but another kind or direction */
    MARK_NAMED    /* a tie counts only if its members affect the very same pairs */
};
enum mark trials_mark(struct trials *trials, const struct finding *finding,
                      const struct fault *fault);

#endif
