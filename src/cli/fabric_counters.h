/* `ibmatrix fabric` reads every port's counters as they stand, and the physical layer. */
#ifndef IBMATRIX_CLI_FABRIC_COUNTERS_H
#define IBMATRIX_CLI_FABRIC_COUNTERS_H

#include "sources.h"

/* The record must have its roster. */
void fabric_counters_read(const struct live_subnets *live, struct record *record);

#endif
