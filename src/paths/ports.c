/* Gives each port of the job its links, its leaf, and the ports that it shares hardware with. */
#include "internal.h"

struct first_ports {
    struct map hosts, adapters, networks, pcie_links;
};

static uint32_t first_with_key(struct map *map, uint64_t key, uint32_t port)
{
    if (map_get(map, key) == NONE)
        map_put(map, key, port);
    return map_get(map, key);
}

static void group_port(struct paths *paths, uint32_t index, struct first_ports *first)
{
    const struct roster_port *source = &paths->roster->ports.items[index];
    struct path_port *port = &paths->ports[index];
    uint64_t host = text_hash(source->host);
    /* Where only a factory description names the host, equal names are not one machine. */
    if (strchr(source->name, '@'))
        host += source->node_guid;
    port->network = first_with_key(&first->networks, source->network, index);
    port->host = port->adapter = port->pcie = index;
    if (source->rail == NONE)
        return;
    port->host = first_with_key(&first->hosts, host, index);
    port->adapter = first_with_key(&first->adapters, host * 3 + text_hash(source->device), index);
    if (*source->pcie_bottleneck && source->pcie_gbps > 0)
        port->pcie = first_with_key(&first->pcie_links,
                                    host * 3 + text_hash(source->pcie_bottleneck), index);
    paths->ports[port->adapter].adapter_has_others |= port->adapter != index;
    paths->ports[port->host].host_has_others |= port->adapter != port->host;
    paths->ports[port->pcie].pcie_has_others |= port->pcie != index;
}

static uint32_t add_leaf(struct paths *paths, uint32_t node)
{
    if (node == NONE || paths->leaf_of[node] != NONE)
        return node == NONE ? NONE : paths->leaf_of[node];
    struct path_leaf leaf = {.node = node};
    for (unsigned number = 1; number <= paths->fabric->nodes.items[node].port_count; number++) {
        uint32_t link = fabric_port_of(paths->fabric, node, number);
        if (link_is_trunk(paths, link))
            leaf.uplink_gbps = GREATER(leaf.uplink_gbps, fabric_link_gbps(paths->fabric, link));
    }
    *ARRAY_ADD(paths->leaves) = leaf;
    return paths->leaf_of[node] = (uint32_t)paths->leaves.count - 1;
}

static void place_port(struct paths *paths, uint32_t index)
{
    struct path_port *port = &paths->ports[index];
    uint32_t placed = paths->roster->ports.items[index].fabric_port;
    bool cabled = link_is_cabled(paths, placed);
    port->send = cabled ? placed : (uint32_t)paths->fabric->ports.count + 2 * index;
    port->lid = cabled ? paths->fabric->ports.items[placed].lid : 0;
    port->receive = link_opposite(paths, port->send);
    port->leaf = add_leaf(paths, cabled ? fabric_switch_of(paths->fabric, placed) : NONE);
    if (port->leaf != NONE && paths->roster->ports.items[index].rail != NONE)
        paths->leaves.items[port->leaf].port_count++;
    paths->owner[port->send] = index;
    if (paths->owner[port->receive] == NONE)
        paths->owner[port->receive] = index;
    port->adapter_has_others = paths->ports[port->adapter].adapter_has_others;
    port->host_has_others = paths->ports[port->host].host_has_others;
    port->pcie_has_others = paths->ports[port->pcie].pcie_has_others;
}

void paths_build(const struct fabric *fabric, const struct roster *roster,
                 const struct settings *settings, bool tables_hold, struct paths *paths)
{
    uint32_t ports = (uint32_t)roster->ports.count;
    uint32_t links = (uint32_t)fabric->ports.count + 2 * ports;
    *paths = (struct paths){.fabric = fabric,
                            .roster = roster,
                            .settings = settings,
                            .tables_hold = tables_hold,
                            .link_count = links,
                            .ports = memory_new(ports, sizeof *paths->ports),
                            .owner = indices_new(links),
                            .leaf_of = indices_new(fabric->nodes.count)};
    struct first_ports first = {0};
    for (uint32_t i = 0; i < ports; i++)
        group_port(paths, i, &first);
    for (uint32_t i = 0; i < ports; i++)
        place_port(paths, i);
    map_free(&first.hosts);
    map_free(&first.adapters);
    map_free(&first.networks);
    map_free(&first.pcie_links);
    components_number(paths);
    paths->tracer = path_tracer_new(paths);
    traced_index_build(paths);
}

void paths_free(struct paths *paths)
{
    free(paths->ports);
    free(paths->owner);
    free(paths->leaf_of);
    free(paths->link_ends);
    free(paths->traced);
    free(paths->traced_starts);
    path_tracer_free(paths->tracer);
    ARRAY_FREE(paths->leaves);
}
