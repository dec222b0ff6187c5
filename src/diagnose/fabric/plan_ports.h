/* Splits a port's name in a cabling plan into the part of a system and the port on it. */
#ifndef DIAGNOSE_FABRIC_PLAN_PORTS_H
#define DIAGNOSE_FABRIC_PLAN_PORTS_H

#include "ibmatrix/cabling.h"

/* Either may be empty. */
struct port_name {
    char part[96];   /* an adapter such as mlx5_0, or a board and chip such as L16/U2 */
    char number[80]; /* a number, or a front-panel label such as 1/19/1 */
};

struct port_name plan_port_parse(const struct planned_end *end);
/* Whether a part of the plan names a node's: L2 names L02/U1, and mlx5_1 does not name mlx5_10. */
bool plan_part_matches(const char *planned, const char *actual);

#endif
