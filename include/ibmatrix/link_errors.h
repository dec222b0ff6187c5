/* The error counters of a record as they stand, for what looks beyond one run. */
#ifndef IBMATRIX_LINK_ERRORS_H
#define IBMATRIX_LINK_ERRORS_H

#include "ibmatrix/record.h"

/* By fabric port; NULL for one that was not read. The caller frees the array. */
const struct counter_reading **link_errors_first_readings(const struct record *record);
const struct counter_reading **link_errors_last_readings(const struct record *record);

/* Whether the reading has a value for an error counter, be it stuck or not. */
static inline bool link_errors_has(const struct counter_reading *reading, enum counter counter)
{
    return counter >= COUNTER_SYMBOL_ERRORS && counter != COUNTER_XMIT_WAIT &&
           (reading->valid | reading->stuck) >> counter & 1;
}

#endif
