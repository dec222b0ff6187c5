#include "ibmatrix/fabric.h"

uint32_t fabric_add_node(struct fabric *fabric, uint16_t subnet, enum node_type type, uint64_t guid,
                         unsigned port_count, const char *name)
{
    while (fabric->subnets.count <= subnet)
        ARRAY_ADD(fabric->subnets);
    uint32_t index = (uint32_t)fabric->nodes.count;
    struct fabric_node added = {.guid = guid,
                                .first_port = (uint32_t)fabric->ports.count,
                                .subnet = subnet,
                                .type = type,
                                .port_count = (uint8_t)port_count};
    TEXT_COPY(added.name, name);
    text_make_printable(added.name);
    *ARRAY_ADD(fabric->nodes) = added;
    for (unsigned number = 0; number <= port_count; number++)
        *ARRAY_ADD(fabric->ports) =
            (struct fabric_port){.node = index, .peer = NONE, .number = (uint8_t)number};
    if (guid)
        map_put(&fabric->node_by_guid, guid, index);
    return index;
}

void fabric_set_port_guid(struct fabric *fabric, uint32_t port, uint64_t guid)
{
    fabric->ports.items[port].guid = guid;
    if (guid && map_get(&fabric->port_by_guid, guid) == NONE)
        map_put(&fabric->port_by_guid, guid, port);
}

void fabric_connect(struct fabric *fabric, uint32_t port, uint32_t peer)
{
    fabric->ports.items[port].peer = peer;
    fabric->ports.items[peer].peer = port;
}

void fabric_size_routes(struct fabric *fabric, uint32_t node, uint32_t count, uint8_t fill)
{
    struct fabric_node *owner = &fabric->nodes.items[node];
    if (owner->routes && count <= owner->route_count)
        return;
    owner->routes = memory_resize(owner->routes, count, 1);
    memset(owner->routes + owner->route_count, fill, count - owner->route_count);
    owner->route_count = count;
}

void fabric_mark_repeated_names(struct fabric *fabric)
{
    struct fabric_node *nodes = fabric->nodes.items;
    struct map first_by_name = {0};
    for (uint32_t node = 0; node < fabric->nodes.count; node++) {
        uint32_t first = map_get(&first_by_name, text_hash(nodes[node].name));
        nodes[node].name_repeats = first != NONE && nodes[first].guid != nodes[node].guid;
        if (first == NONE)
            map_put(&first_by_name, text_hash(nodes[node].name), node);
        else
            nodes[first].name_repeats |= nodes[node].name_repeats;
    }
    map_free(&first_by_name);
}

void fabric_free(struct fabric *fabric)
{
    ARRAY_EACH (node, fabric->nodes)
        free(node->routes);
    ARRAY_FREE(fabric->subnets);
    ARRAY_FREE(fabric->nodes);
    ARRAY_FREE(fabric->ports);
    map_free(&fabric->node_by_guid);
    map_free(&fabric->port_by_guid);
    traced_paths_free(&fabric->traced);
}

uint32_t fabric_find_node(const struct fabric *fabric, uint64_t guid)
{
    return map_get(&fabric->node_by_guid, guid);
}

uint32_t fabric_find_port(const struct fabric *fabric, uint64_t port_guid)
{
    return map_get(&fabric->port_by_guid, port_guid);
}

static bool is_aggregation_node(const struct fabric_node *node)
{
    /* The device IDs of SHARP nodes in Mellanox switches; a node name map may hide the name. */
    return (node->vendor_id == 0x2c9 && (node->device_id & 0xfff0) == 0xcf00) ||
           strstr(node->name, "Aggregation Node");
}

bool fabric_is_host_port(const struct fabric *fabric, uint32_t port)
{
    const struct fabric_node *node = fabric_node_of(fabric, port);
    return node->type == NODE_ADAPTER && fabric->ports.items[port].peer != NONE &&
           !is_aggregation_node(node);
}

uint32_t fabric_addressed_port(const struct fabric *fabric, uint32_t port)
{
    const struct fabric_node *node = fabric_node_of(fabric, port);
    return node->type == NODE_SWITCH ? node->first_port : port;
}

static bool is_outer_end(const struct fabric *fabric, uint32_t port)
{
    return fabric_node_of(fabric, port)->type != NODE_ADAPTER || fabric_is_host_port(fabric, port);
}

bool fabric_has_cable(const struct fabric *fabric, uint32_t port)
{
    uint32_t peer = fabric->ports.items[port].peer;
    return peer != NONE && is_outer_end(fabric, port) && is_outer_end(fabric, peer);
}

bool fabric_is_down_switch_port(const struct fabric *fabric, uint32_t port)
{
    const struct fabric_port *facts = &fabric->ports.items[port];
    return fabric_node_of(fabric, port)->type == NODE_SWITCH && facts->number &&
           facts->state == PORT_DOWN && facts->physical_state != PHYSICAL_DISABLED;
}

bool fabric_has_routes(const struct fabric *fabric)
{
    ARRAY_EACH (node, fabric->nodes)
        if (node->routes)
            return true;
    return false;
}
