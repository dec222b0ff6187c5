/* An order of pairs that packs well on tables which shifts do not suit. */
#ifndef IBMATRIX_PLAN_BUSIEST_FIRST_H
#define IBMATRIX_PLAN_BUSIEST_FIRST_H

#include "network.h"

/* Puts first the pairs whose busiest resource has most to carry. Those under equal pressure are
 * shuffled, or else keep their order. */
void put_busiest_first(struct network *network, bool shuffles, pair_list *pairs);

#endif
