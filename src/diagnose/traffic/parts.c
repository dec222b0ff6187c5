#include "parts.h"

enum {
    /* Beyond this, a tally for each pair of leaves would take more memory than it is worth. */
    PAIRED_LEAVES_MAX = 1024,
    HEADS_ADAPTER = 1,
    HEADS_HOST = 2
};

static uint32_t first_with_key(struct map *map, uint64_t key, uint32_t index)
{
    if (map_get(map, key) == NONE)
        map_put(map, key, index);
    return map_get(map, key);
}

static uint32_t add_leaf(struct parts *parts, uint32_t node, uint32_t network)
{
    if (node == NONE || parts->leaf_of[node] != NONE)
        return node == NONE ? NONE : parts->leaf_of[node];
    struct parts_leaf leaf = {.node = node, .network = network};
    for (unsigned number = 1; number <= parts->fabric->nodes.items[node].port_count; number++) {
        uint32_t port = fabric_port_of(parts->fabric, node, number);
        if (fabric_switch_of(parts->fabric, port) != NONE)
            leaf.trunk_gbps = GREATER(leaf.trunk_gbps, fabric_link_gbps(parts->fabric, port));
    }
    *ARRAY_ADD(parts->leaves) = leaf;
    return parts->leaf_of[node] = (uint32_t)parts->leaves.count - 1;
}

static void place_ports(struct parts *parts)
{
    const struct roster *roster = &parts->record->roster;
    struct map hosts = {0}, adapters = {0}, networks = {0};
    for (uint32_t i = 0; i < roster->ports.count; i++) {
        const struct roster_port *source = &roster->ports.items[i];
        struct parts_port *port = &parts->ports[i];
        uint64_t host = text_hash(source->host);
        /* Where only a factory description names the host, equal names are not one machine. */
        if (strchr(source->name, '@'))
            host += source->node_guid;
        port->host = first_with_key(&hosts, host, i);
        port->adapter = first_with_key(&adapters, host * 3 + text_hash(source->device), i);
        port->network = first_with_key(&networks, source->network, i);
        if (source->rail != NONE && port->adapter != i)
            parts->members[port->adapter] |= HEADS_ADAPTER;
        if (source->rail != NONE && port->adapter != port->host)
            parts->members[port->host] |= HEADS_HOST;

        bool cabled = parts_is_cabled(parts, source->fabric_port);
        port->send = cabled ? source->fabric_port : (uint32_t)parts->fabric->ports.count + 2 * i;
        port->receive = parts_opposite(parts, port->send);
        port->leaf = add_leaf(parts, cabled ? fabric_switch_of(parts->fabric, port->send) : NONE,
                              port->network);
        parts->owner[port->send] = i;
        if (parts->owner[port->receive] == NONE)
            parts->owner[port->receive] = i;
    }
    map_free(&hosts);
    map_free(&adapters);
    map_free(&networks);
}

static uint32_t *new_filled_with_none(size_t count)
{
    return memset(memory_new(count, sizeof(uint32_t)), 0xff, count * sizeof(uint32_t));
}

void parts_build(const struct record *record, bool tables_hold, struct parts *parts)
{
    uint32_t ports = (uint32_t)record->roster.ports.count;
    uint32_t links = (uint32_t)record->fabric.ports.count + 2 * ports;
    *parts = (struct parts){.record = record,
                            .fabric = &record->fabric,
                            .has_tables = fabric_has_routes(&record->fabric),
                            .tables_hold = tables_hold,
                            .first[PART_LINK + 1] = links,
                            .ports = memory_new(ports, sizeof *parts->ports),
                            .members = memory_new(ports, 1),
                            .owner = new_filled_with_none(links),
                            .leaf_of = new_filled_with_none(record->fabric.nodes.count)};
    place_ports(parts);
    uint32_t leaves = (uint32_t)parts->leaves.count;

    uint32_t leaf_pairs =
        parts_paths_known(parts) || leaves > PAIRED_LEAVES_MAX ? 0 : leaves * leaves;
    const uint32_t counts[PART_ENTRY] = {
        [PART_LINK] = links,
        [PART_LEAF_OUT] = leaves,
        [PART_LEAF_IN] = leaves,
        [PART_LEAF_PAIR] = leaf_pairs,
        [PART_CABLE] = links,
        [PART_LEAF_TRUNKS] = leaves,
        [PART_LEAF_PAIR_BOTH] = leaf_pairs,
        [PART_SWITCH] = (uint32_t)record->fabric.nodes.count,
        [PART_ADAPTER] = ports,
        [PART_HOST] = ports,
        [PART_TRUNKS] = ports,
        [PART_NETWORK] = ports,
    };
    for (unsigned kind = 0; kind < PART_ENTRY; kind++)
        parts->first[kind + 1] = parts->first[kind] + counts[kind];
    routes_prepare(parts);
}

void parts_free(struct parts *parts)
{
    free(parts->ports);
    free(parts->members);
    free(parts->owner);
    free(parts->leaf_of);
    free(parts->tree);
    free(parts->cache);
    ARRAY_FREE(parts->leaves);
}

enum part_kind parts_kind(const struct parts *parts, uint32_t part)
{
    unsigned kind = PART_LINK;
    while (kind < PART_ENTRY && part >= parts->first[kind + 1])
        kind++;
    return kind;
}

uint32_t parts_opposite(const struct parts *parts, uint32_t basic)
{
    uint32_t cabled = (uint32_t)parts->fabric->ports.count, index = parts_index(parts, basic);
    uint32_t leaves = (uint32_t)parts->leaves.count;
    switch (parts_kind(parts, basic)) {
    case PART_LINK:
        if (basic >= cabled)
            return cabled + ((basic - cabled) ^ 1);
        return parts_is_cabled(parts, basic) ? parts->fabric->ports.items[basic].peer : basic;
    case PART_LEAF_OUT:
        return parts_id(parts, PART_LEAF_IN, index);
    case PART_LEAF_IN:
        return parts_id(parts, PART_LEAF_OUT, index);
    default:
        return parts_id(parts, PART_LEAF_PAIR, index % leaves * leaves + index / leaves);
    }
}

/* A switch or a network owns only the links that it starts, so that a trip counts once in it. */
static unsigned link_groups(const struct parts *parts, uint32_t link, uint32_t *groups)
{
    unsigned count = 0;
    groups[count++] = parts_id(parts, PART_CABLE, LESSER(link, parts_opposite(parts, link)));
    if (parts_is_cabled(parts, link) && fabric_node_of(parts->fabric, link)->type == NODE_SWITCH)
        groups[count++] = parts_id(parts, PART_SWITCH, parts->fabric->ports.items[link].node);
    if (parts->owner[link] == NONE)
        return count;
    const struct parts_port *port = &parts->ports[parts->owner[link]];
    if (parts->members[port->adapter] & HEADS_ADAPTER)
        groups[count++] = parts_id(parts, PART_ADAPTER, port->adapter);
    if (parts->members[port->host] & HEADS_HOST)
        groups[count++] = parts_id(parts, PART_HOST, port->host);
    if (link == port->send)
        groups[count++] = parts_id(parts, PART_NETWORK, port->network);
    return count;
}

unsigned parts_groups(const struct parts *parts, uint32_t basic, uint32_t *groups)
{
    enum part_kind kind = parts_kind(parts, basic);
    uint32_t index = basic - parts->first[kind];
    if (kind == PART_LINK)
        return link_groups(parts, basic, groups);
    if (kind == PART_LEAF_PAIR) {
        uint32_t opposite = parts_opposite(parts, basic) - parts->first[kind];
        groups[0] = parts_id(parts, PART_LEAF_PAIR_BOTH, LESSER(index, opposite));
        return 1;
    }
    groups[0] = parts_id(parts, PART_LEAF_TRUNKS, index);
    if (kind == PART_LEAF_IN)
        return 1;
    groups[1] = parts_id(parts, PART_SWITCH, parts->leaves.items[index].node);
    groups[2] = parts_id(parts, PART_TRUNKS, parts->leaves.items[index].network);
    return 3;
}

bool parts_contains(const struct parts *parts, uint32_t part, uint32_t basic)
{
    uint32_t groups[PART_GROUPS_MAX];
    for (unsigned i = parts_groups(parts, basic, groups); i--;)
        if (groups[i] == part)
            return true;
    return part == basic;
}

unsigned parts_links(const struct parts *parts, uint32_t part, uint32_t links[2])
{
    enum part_kind kind = parts_kind(parts, part);
    if (kind != PART_LINK && kind != PART_CABLE)
        return 0;
    links[0] = parts_index(parts, part);
    links[1] = parts_opposite(parts, links[0]);
    return kind == PART_LINK ? 1 : 2;
}
