/* Joins the roster's ports to the fabric's. */
#include "ibmatrix/roster.h"

/* An outline names a host once, so each further port gets a cable of its own beside the first. */
static uint32_t add_sibling(struct fabric *fabric, uint32_t first)
{
    uint32_t leaf = fabric_switch_of(fabric, first);
    if (leaf == NONE)
        return NONE;
    struct fabric_node host = *fabric_node_of(fabric, first);
    return fabric_outline_add_host(fabric, leaf, host.name);
}

static void place_by_name(struct roster *roster, struct fabric *fabric)
{
    /* Chains of the outline's ports by host: a saved outline already has its siblings. */
    struct map first_of_host = {0}, next_of_host = {0};
    for (uint32_t port = (uint32_t)fabric->ports.count; port--;) {
        const struct fabric_node *node = fabric_node_of(fabric, port);
        if (fabric->subnets.items[node->subnet].extent != EXTENT_OUTLINE ||
            !fabric_is_host_port(fabric, port))
            continue;
        uint64_t host = text_host_hash(node->name);
        if (map_get(&first_of_host, host) != NONE)
            map_put(&next_of_host, port, map_get(&first_of_host, host));
        map_put(&first_of_host, host, port);
    }
    struct map last_taken = {0};
    ARRAY_EACH (port, roster->ports) {
        uint64_t host = text_host_hash(port->host);
        uint32_t first = map_get(&first_of_host, host), last = map_get(&last_taken, host);
        if (port->fabric_port != NONE || first == NONE || port->trouble)
            continue;
        port->fabric_port = last == NONE ? first : map_get(&next_of_host, last);
        if (port->fabric_port == NONE)
            port->fabric_port = add_sibling(fabric, first);
        if (port->fabric_port != NONE)
            map_put(&last_taken, host, port->fabric_port);
    }
    map_free(&first_of_host);
    map_free(&next_of_host);
    map_free(&last_taken);
}

void roster_place(struct roster *roster, struct fabric *fabric)
{
    struct map by_address = {0};
    for (uint32_t port = 0; port < fabric->ports.count; port++)
        if (fabric_is_traced(fabric, port) && fabric_is_host_port(fabric, port))
            map_put(&by_address, ip_key(fabric->ports.items[port].address), port);
    /* A port keeps its GUID when it is switched to Ethernet, so an older topology may list it. */
    ARRAY_EACH (port, roster->ports)
        port->fabric_port = port->layer == LAYER_INFINIBAND
                                ? fabric_find_port(fabric, port->guid)
                                : map_get(&by_address, ip_key(port->gid));
    map_free(&by_address);
    place_by_name(roster, fabric);
}

/* By convention an adapter's description is "host device". */
static void name_from_description(struct roster_port *port, const char *description)
{
    size_t length = strcspn(description, " ");
    const char *device = description + length + strspn(description + length, " ");
    size_t device_length = strcspn(device, " ");
    if (device[device_length + strspn(device + device_length, " ")]) {
        TEXT_COPY(port->host, description);
        return;
    }
    text_copy(port->host, LESSER(length + 1, sizeof port->host), description);
    text_copy(port->device, LESSER(device_length + 1, sizeof port->device), device);
}

void roster_from_fabric(struct roster *roster, const struct fabric *fabric)
{
    struct map hosts = {0};
    for (uint32_t index = 0; index < fabric->ports.count; index++) {
        if (!fabric_is_host_port(fabric, index))
            continue;
        const struct fabric_port *source = &fabric->ports.items[index];
        const struct fabric_node *node = fabric_node_of(fabric, index);
        struct roster_port *port = ARRAY_ADD(roster->ports);
        *port = (struct roster_port){
            .number = node->guid ? source->number : 0,
            .guid = source->guid,
            .node_guid = node->guid,
            .state = source->state,
            .physical_state = source->physical_state,
            .speed = source->speed,
            .lanes = source->lanes,
            .lmc = source->lmc,
            .lid = source->lid,
            .sm_lid = source->sm_lid,
            .mtu_bytes = source->mtu_bytes,
            .link_gbps = (float)fabric_link_gbps(fabric, index),
            .vendor_id = node->vendor_id,
            .device_id = node->device_id,
            .numa_node = -1,
            .network = node->subnet,
            .rail = node->subnet,
            .fabric_port = index,
        };
        name_from_description(port, node->name);
        if (map_get(&hosts, text_hash(port->host)) == NONE) {
            map_put(&hosts, text_hash(port->host), 0);
            struct roster_host *host = ARRAY_ADD(roster->hosts);
            TEXT_COPY(host->name, port->host);
        }
    }
    map_free(&hosts);
    roster_sort_and_name(roster);
}
