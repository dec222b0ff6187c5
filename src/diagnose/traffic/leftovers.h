/* The bad results that no reported cause explains, by pair. */
#ifndef DIAGNOSE_LEFTOVERS_H
#define DIAGNOSE_LEFTOVERS_H

#include "causes.h"
#include "link_tests.h"

enum fate {
    FATE_PERSISTENT,   /* bad, beyond doubt */
    FATE_ODD,          /* the same, in a measure that hosts disturb easily */
    FATE_UNDER_LOAD,   /* lost packets under load, and suffered for it */
    FATE_INTERMITTENT, /* lost pings, but not again */
    FATE_UNSETTLED,    /* retests have not settled it */
    FATE_RECOVERED,    /* good when retested */
    FATE_PRESUMED,     /* not retested, but other pairs cleared its links */
    FATE_COUNT
};

struct leftover {
    const struct observation *last; /* of its bad ones */
    enum symptom symptom;
    enum fate fate;
    float bad;
    unsigned retests, bad_retests;
    unsigned fewest_good; /* results of that test on any link of its path; 0 if that is unknown */
    bool has_suspect;     /* a weak or unplaced cause explains it */
};
typedef ARRAY(struct leftover) leftover_list;

void leftovers_find(const struct incidence *incidence, const struct localization *localization,
                    const cause_list *causes, const struct link_tests *tests,
                    leftover_list *leftovers);

#endif
