/* A cause's results in words and figures. Both add to the finding's detail and evidence. */
#ifndef DIAGNOSE_DESCRIBE_H
#define DIAGNOSE_DESCRIBE_H

#include "explain.h"

/* Returns what the component does, such as "passes no traffic". */
struct words describe_problem(const struct baseline *baseline, const struct cause *cause,
                              struct finding *finding);
void describe_results(const struct explanation *explanation, const struct cause *cause,
                      struct finding *finding);

#endif
