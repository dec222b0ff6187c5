#include "ibmatrix/fabric.h"

struct packed_head {
    size_t subnets, nodes;
};

typedef ARRAY(char) byte_list;

static void put(byte_list *bytes, const void *source, size_t size)
{
    if (size)
        memcpy(ARRAY_EXTEND(*bytes, size), source, size);
}

static void take(const char **bytes, void *target, size_t size)
{
    memcpy(target, *bytes, size);
    *bytes += size;
}

void *fabric_pack(const struct fabric *fabric, size_t *size)
{
    byte_list bytes = {0};
    struct packed_head head = {fabric->subnets.count, fabric->nodes.count};
    put(&bytes, &head, sizeof head);
    put(&bytes, fabric->subnets.items, head.subnets * sizeof *fabric->subnets.items);
    ARRAY_EACH (node, fabric->nodes) {
        put(&bytes, node, sizeof *node);
        put(&bytes, &fabric->ports.items[node->first_port],
            (node->port_count + 1U) * sizeof *fabric->ports.items);
        put(&bytes, node->routes, node->route_count);
    }
    *size = bytes.count;
    return bytes.items;
}

void fabric_unpack(struct fabric *fabric, const void *bytes)
{
    const char *next = bytes;
    struct packed_head head;
    take(&next, &head, sizeof head);
    size_t subnet_offset = fabric->subnets.count, port_offset = fabric->ports.count;
    take(&next, ARRAY_EXTEND(fabric->subnets, head.subnets),
         head.subnets * sizeof *fabric->subnets.items);
    for (size_t i = 0; i < head.nodes; i++) {
        struct fabric_node node;
        take(&next, &node, sizeof node);
        node.subnet += subnet_offset;
        node.first_port += port_offset;
        uint32_t index =
            fabric_add_node(fabric, node.subnet, node.type, node.guid, node.port_count, "");
        for (uint32_t at = node.first_port; at <= node.first_port + node.port_count; at++) {
            struct fabric_port *port = &fabric->ports.items[at];
            take(&next, port, sizeof *port);
            port->node = index;
            if (port->peer != NONE)
                port->peer += port_offset;
            fabric_set_port_guid(fabric, at, port->guid);
        }
        if (node.routes) {
            node.routes = memory_new(node.route_count, 1);
            take(&next, node.routes, node.route_count);
        }
        fabric->nodes.items[index] = node;
    }
    fabric_mark_repeated_names(fabric);
}
