/* Pings follow the tables, but without counters streams are only assumed to. Streams that spread
 * over one bad link make the links beside it look bad too. */
#ifndef DIAGNOSE_UNPROVED_PATHS_H
#define DIAGNOSE_UNPROVED_PATHS_H

#include "effects.h"

/* Puts down what only streams show to a trunk that drops pings, if they may have crossed that. */
void unproved_shadow_spread_streams(const struct context *context, cause_list *causes);
/* Several trunks that only streams show to be bad alike name no cable. */
void unproved_group_alike_trunks(const struct context *context, cause_list *causes);

#endif
