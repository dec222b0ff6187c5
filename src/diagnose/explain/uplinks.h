#ifndef DIAGNOSE_EXPLAIN_UPLINKS_H
#define DIAGNOSE_EXPLAIN_UPLINKS_H

#include "explain.h"

/* Call it after explain_causes, and before explain_coverage. */
void explain_uplinks(struct explanation *explanation);
/* Sprayed flows that failed or lost packets, unless a fault of the traffic accounts for them. */
void explain_sprayed_losses(struct explanation *explanation);

#endif
