/* The probes of one pass of retests, as they are asked for. */
#ifndef DIAGNOSE_PROBES_H
#define DIAGNOSE_PROBES_H

#include "pair_search.h"

struct retests {
    const struct inference *inference;
    const struct baseline *baseline;
    struct pair_search search;
    follow_up_list *list;
    size_t room;
    unsigned pass;
    bool needs_more_qps; /* the usual number is known to fall short */
    /* Symptoms for which groups of ports will be named. More proof of single pairs adds nothing. */
    unsigned of_groups;
};

void probe_ask(struct retests *retests, struct follow_up probe, unsigned times);
struct follow_up probe_with_more_qps(const struct retests *retests, struct follow_up probe);
struct follow_up probe_like(const struct retests *retests, const struct measurement *one);
struct measurement_span probe_results(const struct retests *retests, struct follow_up probe);
/* Pings with counted arrivals tell a failure's direction; otherwise typical results serve. */
const struct measurement *cause_witness(const struct incidence *incidence,
                                        const struct cause *cause, size_t turn);

#endif
