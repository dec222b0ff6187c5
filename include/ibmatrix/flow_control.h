/* What a RoCE port's counters say of priorities, pauses and congestion marks. */
#ifndef IBMATRIX_FLOW_CONTROL_H
#define IBMATRIX_FLOW_CONTROL_H

#include "ibmatrix/findings.h"

enum {
    PRIORITIES = 8
};

/* Plain data, since it travels between ranks. Zeroed, it shows nothing. */
struct flow_control {
    uint64_t sent_bytes[PRIORITIES];
    uint64_t pauses_received[PRIORITIES], pauses_sent[PRIORITIES];
    uint8_t has_pfc; /* a mask of priorities: a port has pause counters only for those */
    uint64_t ecn_marks, cnps_handled, cnps_ignored;
};

void flow_control_read(const struct roster_port *port, struct flow_control *reading);
/* Takes one of the interface's ethtool statistics into the reading, if it belongs there. */
void flow_control_take_statistic(struct flow_control *reading, const char *name, uint64_t value);
/* The readings are by roster port, from before and after the traffic. Adds nothing where the
 * counters show nothing. */
void flow_control_remark(const struct roster *roster, const struct flow_control *before,
                         const struct flow_control *after, struct findings *remarks);

#endif
