#ifndef DIAGNOSE_EXPLAIN_UPLINKS_H
#define DIAGNOSE_EXPLAIN_UPLINKS_H

#include "explain.h"

/* Call it after explain_causes, and before explain_coverage. */
void explain_uplinks(struct explanation *explanation);

#endif
