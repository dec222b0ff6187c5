/* The retests that confirm a suspect, tell it from its rivals and find what it depends on. */
#ifndef DIAGNOSE_CAUSE_PROBES_H
#define DIAGNOSE_CAUSE_PROBES_H

#include "probes.h"

void probe_cause(struct retests *retests, const struct cause *cause);

#endif
