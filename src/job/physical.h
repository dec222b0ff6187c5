/* Reads the physical layer through the ports that read the counters, and hands out keys. */
#ifndef IBMATRIX_JOB_PHYSICAL_H
#define IBMATRIX_JOB_PHYSICAL_H

#include "leader.h"

/* Of every cabled port whose counters were read by MADs. False when the job broke. */
bool physical_read_bit_errors(struct job *job);
/* Of the cables that the diagnosis blames so far. */
bool physical_read_modules(struct job *job);
/* Gives a roster port the M_Keys that it needs to discover its subnet. */
bool physical_send_keys(struct job *job, uint32_t port);

#endif
