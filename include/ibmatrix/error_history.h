/* The rule for a telling history of errors, for a port that is checked without a fabric. */
#ifndef IBMATRIX_ERROR_HISTORY_H
#define IBMATRIX_ERROR_HISTORY_H

#include "ibmatrix/record.h"

/* "link_downed 200, symbol_errors stuck at its maximum", or NULL. The caller frees it. */
char *error_history_of_adapter(const struct counter_reading *reading);

#endif
