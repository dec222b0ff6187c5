/* Packs given pairs into few rounds. */
#ifndef IBMATRIX_PLAN_PACK_H
#define IBMATRIX_PLAN_PACK_H

#include "network.h"

/* The pairs come in a good order to try first, and are left in any. With settings.bidirectional
 * each stands for both directions. Rounds that between them cross every link come first. */
void pack_pairs(struct network *network, pair_list *pairs, struct plan *plan);

#endif
