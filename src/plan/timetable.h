/* How much of each resource is booked in each round. */
#ifndef IBMATRIX_PLAN_TIMETABLE_H
#define IBMATRIX_PLAN_TIMETABLE_H

#include "network.h"

struct timetable_row {
    uint64_t *taken;     /* a bit for each round in which any flow uses the resource */
    uint64_t *full;      /* the same where it has no room left; NULL until it is first shared */
    uint16_t *shares;    /* by round; NULL until then too */
    uint32_t first_free; /* the words of taken before this one are all ones */
    uint32_t first_open; /* the same of full */
    uint32_t last_fit;   /* the word where a flow last fitted that had this as its busiest */
    uint64_t booked;     /* the sum of all its shares */
};

struct booking {
    struct pair pair;
    uint32_t round;
};

/* Empty when zeroed. */
struct timetable {
    ARRAY(struct timetable_row) rows; /* by resource */
    ARRAY(struct booking) bookings;
    uint32_t rounds, words;
};

bool timetable_fits(const struct timetable *table, const struct flow *flow, uint32_t round);
bool timetable_is_full(const struct timetable *table, uint32_t resource, uint32_t round);
/* The earliest round with room, which may be a new one. Gaps in a busy resource that many flows
 * have passed over are given up, so that the time for a search does not grow with the rounds. */
uint32_t timetable_first_fit(struct timetable *table, const struct flow *flow);
void timetable_book(struct timetable *table, const struct flow *flow, uint32_t round);
/* The rounds that the busiest resource needs, which no packing can beat. */
uint32_t timetable_bound(const struct timetable *table);
/* Writes the rounds that are not empty. order lists them all, or is NULL for their own order. */
void timetable_write(const struct timetable *table, const uint32_t *order, bool both_ways,
                     struct plan *plan);
void timetable_free(struct timetable *table);

static inline bool timetable_bit(const uint64_t *bits, uint32_t round)
{
    return (bits[round / 64] >> round % 64) & 1;
}

#endif
