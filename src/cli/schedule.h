#ifndef IBMATRIX_CLI_SCHEDULE_H
#define IBMATRIX_CLI_SCHEDULE_H

#include "ibmatrix/plan.h"
#include "options.h"

/* Plans the pairs that the options ask for: all, or those of --quick, --pairs or --link. */
bool schedule_scan(const struct options *options, struct record *record, struct plan *plan,
                   struct error *error);

#endif
