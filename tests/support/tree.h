/* Small routed fabrics for tests that need no subnet manager. */
#ifndef TESTS_TREE_H
#define TESTS_TREE_H

#include "ibmatrix/fabric.h"

/* Adds leaf0.., spine0.. and "node0 mlx5_0".. on 4x EDR, all Active. Host N has LID N + 1 and is
 * reached through spine N % spines. A leaf has its hosts on the first ports, then its spines. */
void tree_build(struct fabric *fabric, unsigned leaves, unsigned spines, unsigned hosts_per_leaf);
/* The port of the node with this name. */
uint32_t tree_port(const struct fabric *fabric, const char *node_name, unsigned number);

#endif
