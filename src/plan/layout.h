/* The tested ports in the order of their cabling, by rail and by leaf. */
#ifndef IBMATRIX_PLAN_LAYOUT_H
#define IBMATRIX_PLAN_LAYOUT_H

#include "ibmatrix/plan.h"

struct layout_leaf {
    const uint16_t *ports;
    uint32_t count;
    uint32_t node; /* NONE for the ports whose switch is unknown */
};

struct layout_rail {
    const uint16_t *ports;
    uint32_t count;
    ARRAY(struct layout_leaf) leaves; /* those that share a spine are neighbours */
    bool is_traced;                   /* though a port that reached no other is not */
};

struct layout {
    ARRAY(struct layout_rail) rails; /* each has two ports or more */
    uint16_t *ports;
    uint32_t *position, *rail_size; /* by roster port: its place in its rail, and of how many */
};

void layout_build(const struct plan_input *input, struct layout *layout);
void layout_free(struct layout *layout);
/* Every port sends a step further along the cabling in each turn. Fat-tree routing keeps such a
 * shift free of collisions. Each is followed by its reverse, which can use the same queue pairs. */
void layout_add_shift(const struct layout_rail *rail, uint32_t turn, pair_list *pairs);

/* The switch at the far end of a node's port, or NONE. */
static inline uint32_t layout_neighbour(const struct fabric *fabric, uint32_t node, unsigned number)
{
    return fabric_switch_of(fabric, fabric->nodes.items[node].first_port + number);
}

#endif
