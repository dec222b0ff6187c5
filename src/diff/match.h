/* Which node and port of the later record is which of the earlier one. */
#ifndef IBMATRIX_DIFF_MATCH_H
#define IBMATRIX_DIFF_MATCH_H

#include "ibmatrix/diff.h"

enum {
    STEADY_BYTES = 64 * 1024 /* a stream of messages this large fills a link */
};

/* Each array gives an index of the other side, or NONE. */
struct match {
    const struct record *before, *after;
    uint32_t *node_after, *node_before;
    uint32_t *roster_after, *roster_before;
    struct map earlier_by_address, later_by_address; /* ports of traced fabrics */
};

/* By GUID. What is left is matched by name, where only one node on each side has that name. */
void match_make(const struct record *before, const struct record *after, struct match *match);
void match_free(struct match *match);
uint32_t match_port_after(const struct match *match, uint32_t port_before);
uint32_t match_port_before(const struct match *match, uint32_t port_after);

/* Whether a fabric has nodes, and all of its subnets have that extent. */
bool diff_fabric_is(const struct fabric *fabric, enum subnet_extent extent);
/* A fault when it is a regression, else a note. */
#define DIFF_ADD(comparison, kind, is_regression, ...)                                             \
    findings_add(&(comparison)->changes, kind, (is_regression) ? SEVERITY_FAULT : SEVERITY_NOTE,   \
                 __VA_ARGS__)

void diff_new_findings(struct comparison *comparison);
void diff_old_findings(const struct match *match, struct comparison *comparison);
void diff_counters(const struct match *match, struct comparison *comparison);
void diff_cabling(const struct match *match, struct comparison *comparison);
void diff_outline(const struct match *match, struct comparison *comparison);
void diff_rosters(const struct match *match, struct comparison *comparison);
void diff_routes(const struct match *match, struct comparison *comparison);
void diff_pairs(const struct match *match, struct comparison *comparison);

#endif
