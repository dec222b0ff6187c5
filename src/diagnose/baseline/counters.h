/* What the port counters say of each link, and of the routing. */
#ifndef DIAGNOSE_COUNTERS_H
#define DIAGNOSE_COUNTERS_H

#include "ibmatrix/record.h"

/* Errors are those counted at the link's receiving end. */
struct link_counters {
    uint64_t rose[COUNTER_COUNT];

    bool bytes_known, errors_known;
    bool loses_most;   /* its far end received under half of the packets that were sent on it */
    float seconds;     /* from the first reading to the last */
    float idle_gbps;   /* carried while the run sent nothing */
    float excess_gbps; /* carried beyond what the tables routed over it, on average */
};

struct counters {
    const struct record *record;
    struct link_counters *links; /* by fabric port; NULL when none were read */
};

void counters_build(const struct record *record, struct counters *counters);
void counters_free(struct counters *counters);

/* All zero for a link that has none. */
const struct link_counters *counters_of(const struct counters *counters, uint32_t link);
uint64_t counters_damaged(const struct counters *counters, uint32_t link);
uint64_t counters_flaps(const struct counters *counters, uint32_t link);
/* Whether a link carried clearly fewer bytes than the tables sent over it. */
bool counters_fall_short(const struct counters *counters, uint32_t link);

bool record_tables_changed(const struct record *record);
/* A port that has gone down or changed its LID since the tables were saved, or NULL. The subnet
 * manager has then routed again. */
const struct roster_port *record_port_newer_than_tables(const struct record *record);
/* Never ROUTING_AUTO. tables_hold tells whether the streams that were not sprayed took the paths
 * in the tables, as far as is known. */
enum routing counters_routing(const struct counters *counters, bool *tables_hold);

#endif
