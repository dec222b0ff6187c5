/* Reads the RoCE ports' counters of flow control around the run's traffic. */
#ifndef IBMATRIX_JOB_FLOW_CONTROL_H
#define IBMATRIX_JOB_FLOW_CONTROL_H

#include "ibmatrix/flow_control.h"
#include "leader.h"

/* By roster port; NULL once the job is broken. */
struct flow_control *flow_control_begin(struct job *job);
/* Reads them again, adds the remark, and frees the first readings. */
void flow_control_end(struct job *job, struct flow_control *before);
/* A port's part in ACTION_FLOW_CONTROL. */
void flow_control_carry_out(const struct worker *worker, const struct message *order,
                            struct message **reply);

#endif
