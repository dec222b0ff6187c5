/* Finds what is usual: the commonest value in each of many groups. */
#ifndef DIAGNOSE_FABRIC_VOTE_H
#define DIAGNOSE_FABRIC_VOTE_H

#include "ibmatrix/base.h"

/* Empty when zeroed. */
struct vote {
    struct map counts, totals, winners;
};

/* One key for a group that two values define. */
uint64_t vote_group(uint64_t a, uint64_t b);
void vote_cast(struct vote *vote, uint64_t group, uint32_t value);
/* The larger value wins a tie; 0 in a group without votes. */
uint32_t vote_winner(const struct vote *vote, uint64_t group);
uint32_t vote_count(const struct vote *vote, uint64_t group, uint32_t value);
uint32_t vote_total(const struct vote *vote, uint64_t group);
/* After the votes are cast: a value above the winner takes its place if two or more votes, and a
 * quarter of all, are for it. */
void vote_favour_larger(struct vote *vote, uint64_t group, uint32_t value);
void vote_free(struct vote *vote);

#endif
