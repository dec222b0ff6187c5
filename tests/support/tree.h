/* Small routed fabrics for tests that need no subnet manager. */
#ifndef TESTS_TREE_H
#define TESTS_TREE_H

#include "ibmatrix/fabric.h"

/* Adds leaf0.., spine0.. and "node0 mlx5_0".. on 4x EDR, all Active. Host N has LID N + 1 and is
 * reached through spine N % spines. A leaf has its hosts on the first ports, then its spines. */
void tree_build(struct fabric *fabric, unsigned leaves, unsigned spines, unsigned hosts_per_leaf);

/* A larger or less regular tree, with names as above and numbered throughout. */
struct tree_shape {
    unsigned leaves, spines; /* of each pod */
    unsigned ports_per_leaf; /* for adapters */
    unsigned pods, cores;    /* for three levels; each spine of a pod has its own set of cores */
    unsigned adapters;       /* of each host, on that many leaves in a row; 0 for 1 */
    unsigned parallel;       /* cables between a leaf and a spine; 0 for 1 */
    unsigned gaps;           /* leaves that lack one uplink and some hosts */
    unsigned lmc;
    bool by_load; /* each LID takes the least used shortest port, as with minhop, not d-mod-k */
    bool by_first_port; /* each takes the lowest shortest port, as with dor */
};
void tree_build_shape(struct fabric *fabric, const struct tree_shape *shape);

/* Fabrics without spines, with so many hosts on each switch. The torus has three dimensions, and is
 * routed in their order. The dragonfly has groups of 2 * hosts switches, a cable between any two
 * switches of a group and one between any two groups, and is routed by load. */
void tree_build_torus(struct fabric *fabric, unsigned side, unsigned hosts);
void tree_build_dragonfly(struct fabric *fabric, unsigned hosts);

/* The port of the node with this name. */
uint32_t tree_port(const struct fabric *fabric, const char *node_name, unsigned number);

#endif
