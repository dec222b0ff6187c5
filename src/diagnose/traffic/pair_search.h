/* Finds a pair whose path crosses one thing and keeps off others. */
#ifndef DIAGNOSE_PAIR_SEARCH_H
#define DIAGNOSE_PAIR_SEARCH_H

#include "inference.h"

struct pair_search {
    const struct inference *inference;
    uint64_t random;
    size_t effort; /* the paths that it may still trace */
};

struct pair_wish {
    struct follow_up like; /* its pair is where the search starts */
    uint32_t link;         /* to cross, or NONE */
    uint32_t cross, avoid; /* candidates, or NONE */
    bool way_back_counts;  /* what lies on it can spoil the result as well */
};

/* The pair also keeps off other faults that would spoil it. */
bool pair_search(struct pair_search *search, const struct pair_wish *wish, struct follow_up *found);

#endif
