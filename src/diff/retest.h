/* Whether the later run would have seen a finding of the earlier one, had it still been there. */
#ifndef IBMATRIX_DIFF_RETEST_H
#define IBMATRIX_DIFF_RETEST_H

#include "exposure.h"
#include "match.h"

struct exposures {
    struct exposure before, after;
};

struct retest_check {
    const struct match *match;
    const struct diff_side *before, *after;
    bool has_every_port; /* the later run tested each port that the earlier one did */
    const struct counter_reading **first_readings, **last_readings; /* of the later run */
    struct bit_errors *earlier_bits, *later_bits;
    ARRAY(struct exposures) exposures; /* counted when needed */
};

void retest_check_begin(struct retest_check *check, const struct match *match,
                        const struct comparison *comparison);
bool retest_check_finding(struct retest_check *check, const struct finding *finding);
void retest_check_end(struct retest_check *check);

/* For the findings that come from measurements. */
bool retest_check_traffic(struct retest_check *check, const struct finding *finding,
                          enum finding_source source);

/* Where a place of the earlier run lies in it, or NONE. A whole node gives its port 0. */
uint32_t retest_fabric_port(const struct retest_check *check, const struct place *place);
/* Whether a place is that port, or its HCA or host. */
bool retest_place_has(const struct place *place, const struct roster_port *port);

#endif
