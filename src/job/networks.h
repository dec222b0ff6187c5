/* Tells rails from broken fabrics where no subnet could be read. Touches nothing. */
#ifndef IBMATRIX_JOB_NETWORKS_H
#define IBMATRIX_JOB_NETWORKS_H

#include "ibmatrix/roster.h"

/* Sets of ports that are known to belong together. */
struct networks {
    struct roster *roster;
    uint32_t *leader; /* by port; a union-find forest */
};

/* Joins what addresses and discovery show, and lists the pairs whose trial would show more. */
void networks_begin(struct networks *networks, struct roster *roster, pair_list *trials);
void networks_join(struct networks *networks, struct pair pair);
/* Sets the network of each usable port that has none, counting from first_free. Returns whether
 * any two were kept apart only because they cannot reach each other. */
bool networks_finish(struct networks *networks, uint32_t first_free);

#endif
