/* What diagnose() adds for --link and --watch, and to every fault's advice. */
#ifndef DIAGNOSE_DAILY_H
#define DIAGNOSE_DAILY_H

#include "ibmatrix/diagnose.h"

/* After the traffic's diagnosis: a finding for each cable of --link that has none yet. */
void diagnose_named_links(const struct record *record, struct diagnosis *diagnosis);
/* The findings begin with the remarks. Folds those that repeat an event of a watch into it. */
void diagnose_merge_events(const struct record *record, struct findings *findings);
/* Last of all: ends each fault's advice with the command that proves its repair. */
void diagnose_add_proofs(const struct record *record, struct findings *findings);

#endif
