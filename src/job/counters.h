#ifndef IBMATRIX_JOB_COUNTERS_H
#define IBMATRIX_JOB_COUNTERS_H

#include "leader.h"

/* Adds a reading of each of these fabric ports to the record, if it answers. */
bool counters_read(struct job *job, const index_list *ports, enum counter_phase phase);
/* Marks both ends of each cable on a pair's paths there and back. marks is by fabric port. */
void counters_mark_path(const struct job *job, struct pair pair, bool *marks);
index_list counters_marked_ports(const struct job *job, const bool *marks);

#endif
