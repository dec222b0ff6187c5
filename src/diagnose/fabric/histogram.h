/* Counts values in each of many groups, to find which is in the majority. */
#ifndef DIAGNOSE_FABRIC_HISTOGRAM_H
#define DIAGNOSE_FABRIC_HISTOGRAM_H

#include "ibmatrix/base.h"

/* Empty when zeroed. */
struct histogram {
    struct map counts, totals, commonest;
};

/* One key for a group that two values define. */
uint64_t histogram_group(uint64_t a, uint64_t b);
void histogram_add(struct histogram *histogram, uint64_t group, uint32_t value);
/* The larger value wins a tie; 0 in an empty group. */
uint32_t histogram_majority(const struct histogram *histogram, uint64_t group);
uint32_t histogram_count(const struct histogram *histogram, uint64_t group, uint32_t value);
uint32_t histogram_total(const struct histogram *histogram, uint64_t group);
/* Call after all values are added. A larger value replaces the commonest if it occurs at least
 * twice, and makes up a quarter of the group. */
void histogram_prefer_larger(struct histogram *histogram, uint64_t group, uint32_t value);
void histogram_free(struct histogram *histogram);

#endif
