/* Keeps many pings in flight and tallies their answers, whatever carries them. */
#ifndef IBMATRIX_PROBE_PINGS_H
#define IBMATRIX_PROBE_PINGS_H

#include "ibmatrix/probe.h"

/* Ping number N goes to task N % task_count. */
struct pings {
    struct probe *probe;
    const struct probe_step *step;
    const struct probe_task *tasks;
    size_t task_count;
    struct sample *samples;
    size_t most_unanswered;
    /* False once it has put its failure into the task's sample. */
    bool (*send)(struct pings *pings, size_t number);
    /* Calls pings_answered or pings_lost for what has come. True when anything had. */
    bool (*poll)(struct pings *pings);

    struct ping_state *states;
    size_t sent, unanswered, in_window, first_in_window;
    int64_t slowest_ns;
};

void pings_run(struct pings *pings);
/* Both ignore a number that is not waiting for an answer. */
void pings_answered(struct pings *pings, size_t number);
void pings_lost(struct pings *pings, size_t number);

#endif
