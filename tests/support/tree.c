#include "tree.h"

static uint32_t add_node(struct fabric *fabric, enum node_type type, unsigned ports, char *name)
{
    uint16_t lid = (uint16_t)(fabric->nodes.count + 1);
    uint64_t guid = 0x100000 + lid * UINT64_C(0x10);
    uint32_t node = fabric_add_node(fabric, 0, type, guid, ports, name);
    uint32_t addressed = fabric_port_of(fabric, node, type == NODE_ADAPTER);
    fabric_set_port_guid(fabric, addressed, guid + (type == NODE_ADAPTER));
    fabric->ports.items[addressed].lid = lid;
    free(name);
    return node;
}

static void cable(struct fabric *fabric, uint32_t a, unsigned port_a, uint32_t b, unsigned port_b)
{
    uint32_t ends[] = {fabric_port_of(fabric, a, port_a), fabric_port_of(fabric, b, port_b)};
    fabric_connect(fabric, ends[0], ends[1]);
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        struct fabric_port *port = &fabric->ports.items[ends[i]];
        port->speed = SPEED_EDR;
        port->lanes = 4;
        port->mtu_bytes = 4096;
        port->state = PORT_ACTIVE;
        port->physical_state = PHYSICAL_LINK_UP;
    }
}

void tree_build(struct fabric *fabric, unsigned leaves, unsigned spines, unsigned hosts_per_leaf)
{
    unsigned hosts = leaves * hosts_per_leaf, first_spine = hosts + leaves;
    for (unsigned i = 0; i < hosts; i++)
        add_node(fabric, NODE_ADAPTER, 1, text_format("node%u mlx5_0", i));
    for (unsigned i = 0; i < leaves; i++)
        add_node(fabric, NODE_SWITCH, hosts_per_leaf + spines, text_format("leaf%u", i));
    for (unsigned i = 0; i < spines; i++)
        add_node(fabric, NODE_SWITCH, leaves, text_format("spine%u", i));
    for (uint32_t node = hosts; node < fabric->nodes.count; node++)
        fabric_size_routes(fabric, node, hosts + 1, ROUTE_NONE);
    for (unsigned leaf = 0; leaf < leaves; leaf++)
        for (unsigned spine = 0; spine < spines; spine++)
            cable(fabric, hosts + leaf, hosts_per_leaf + spine + 1, first_spine + spine, leaf + 1);
    for (unsigned host = 0; host < hosts; host++) {
        unsigned home = host / hosts_per_leaf, number = host % hosts_per_leaf + 1;
        cable(fabric, host, 1, hosts + home, number);
        for (unsigned leaf = 0; leaf < leaves; leaf++)
            fabric->nodes.items[hosts + leaf].routes[host + 1] =
                leaf == home || !spines ? number : hosts_per_leaf + host % spines + 1;
        for (unsigned spine = 0; spine < spines; spine++)
            fabric->nodes.items[first_spine + spine].routes[host + 1] = home + 1;
    }
}

uint32_t tree_port(const struct fabric *fabric, const char *node_name, unsigned number)
{
    for (uint32_t node = 0; node < fabric->nodes.count; node++)
        if (strcmp(fabric->nodes.items[node].name, node_name) == 0)
            return fabric_port_of(fabric, node, number);
    return NONE;
}
