/* Has the ports of a routed RoCE fabric trace their paths. */
#ifndef IBMATRIX_JOB_TRACES_H
#define IBMATRIX_JOB_TRACES_H

#include "leader.h"

/* Once the rails are known: adds what the traces show to the record's fabric, and a remark. */
bool traces_survey(struct job *job);
/* Traces these pairs' paths again. If any has moved, none is trusted any more. */
bool traces_recheck(struct job *job, const pair_list *pairs);
/* A port's part in ACTION_TRACE. */
void traces_carry_out(struct worker *worker, const struct message *order, struct message **reply);

#endif
