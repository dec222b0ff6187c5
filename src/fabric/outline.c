/* Builds an outline. Slurm often calls a whole island one switch, and a host may bring eight ports,
 * so a switch that runs out of ports continues in another of the same name, below the same parents.
 */
#include "ibmatrix/fabric.h"

enum {
    FIRST_UPLINK = NODE_PORTS_MAX + 1 - OUTLINE_PARENTS_MAX
};

uint32_t fabric_outline_add_switch(struct fabric *fabric, uint16_t subnet, const char *name)
{
    return fabric_add_node(fabric, subnet, NODE_SWITCH, 0, NODE_PORTS_MAX, name);
}

static uint32_t free_port(const struct fabric *fabric, uint32_t node, unsigned first, unsigned last)
{
    last = LESSER(last, fabric->nodes.items[node].port_count);
    for (unsigned number = first; number <= last; number++)
        if (fabric->ports.items[fabric_port_of(fabric, node, number)].peer == NONE)
            return fabric_port_of(fabric, node, number);
    return NONE;
}

static uint32_t add_continuation(struct fabric *fabric, uint32_t full)
{
    const struct fabric_node original = fabric->nodes.items[full];
    uint32_t uplink = fabric_port_of(fabric, full, FIRST_UPLINK);
    if (uplink != NONE && fabric->ports.items[uplink].peer == NONE) {
        char *name = text_format("above %s", original.name);
        fabric_outline_hang_switch(fabric, fabric_outline_add_switch(fabric, original.subnet, name),
                                   full);
        free(name);
    }
    uint32_t added = fabric_outline_add_switch(fabric, original.subnet, original.name);
    for (unsigned number = FIRST_UPLINK; number <= original.port_count; number++) {
        uint32_t peer = fabric->ports.items[original.first_port + number].peer;
        if (peer != NONE)
            fabric_outline_hang_switch(fabric, fabric->ports.items[peer].node, added);
    }
    return added;
}

static uint32_t take_downlink(struct fabric *fabric, uint32_t node)
{
    uint32_t port = free_port(fabric, node, 1, FIRST_UPLINK - 1);
    if (port != NONE)
        return port;
    const struct fabric_node *nodes = fabric->nodes.items;
    uint32_t latest = (uint32_t)fabric->nodes.count - 1;
    while (nodes[latest].type != NODE_SWITCH || strcmp(nodes[latest].name, nodes[node].name) != 0)
        latest--;
    port = free_port(fabric, latest, 1, FIRST_UPLINK - 1);
    return port != NONE ? port : fabric_port_of(fabric, add_continuation(fabric, node), 1);
}

void fabric_outline_hang_switch(struct fabric *fabric, uint32_t parent, uint32_t child)
{
    uint32_t downlink = take_downlink(fabric, parent);
    fabric_connect(fabric, downlink, free_port(fabric, child, FIRST_UPLINK, NODE_PORTS_MAX));
}

uint32_t fabric_outline_add_host(struct fabric *fabric, uint32_t leaf, const char *name)
{
    uint32_t downlink = take_downlink(fabric, leaf);
    uint32_t host =
        fabric_add_node(fabric, fabric->nodes.items[leaf].subnet, NODE_ADAPTER, 0, 1, name);
    uint32_t port = fabric_port_of(fabric, host, 1);
    fabric_connect(fabric, port, downlink);
    return port;
}
