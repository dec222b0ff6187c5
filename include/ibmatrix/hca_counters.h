/* An HCA's own counters in sysfs, which need no root and no MADs. Thread-safe. */
#ifndef IBMATRIX_HCA_COUNTERS_H
#define IBMATRIX_HCA_COUNTERS_H

#include "ibmatrix/record.h"

/* Fills in the values and masks from `counters`. What the HCA lacks is in neither mask. */
void hca_read_port_counters(const struct roster_port *port, struct counter_reading *reading);

struct hca_resends {
    bool known;
    uint64_t total; /* for all of the port's traffic, other programs' too */
    int64_t lag_ns; /* the kernel caches the counters, so the total may be this old */
};
/* Adds up the counters in `hw_counters` that rise when the port has to send again. */
struct hca_resends hca_read_resends(const struct roster_port *port);

#endif
