/* A few rounds that touch every port and cross every link in use. */
#ifndef IBMATRIX_PLAN_QUICK_H
#define IBMATRIX_PLAN_QUICK_H

#include "layout.h"
#include "timetable.h"

struct quick {
    struct network *network;
    const struct layout *layout;
    struct timetable table;
    struct map chosen;         /* the pairs booked, by pair_key */
    uint32_t *sent, *received; /* by roster port */
    uint64_t random;
};

void quick_plan(struct network *network, const struct layout *layout, struct plan *plan);
/* Only for the links in use that crossed, which is by link, does not mark. */
void quick_plan_links(struct network *network, const struct layout *layout, const bool *crossed,
                      struct plan *plan);

static inline bool quick_has(const struct quick *quick, struct pair pair)
{
    return map_get(&quick->chosen, pair_key(pair)) != NONE;
}

void quick_book(struct quick *quick, const struct flow *flow, uint32_t round);
/* With tables: crosses every link in use once, in as many rounds as that takes, then up to three
 * times where there is room before round_limit. crossed is NULL, or marks links to leave out. */
void quick_cover_links(struct quick *quick, uint32_t round_limit, const bool *crossed);
/* Comes last. Adds rounds for the traced paths on which some router did not answer. */
void quick_add_paths_with_gaps(struct quick *quick);

#endif
