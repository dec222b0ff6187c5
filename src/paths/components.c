/* Numbers the components, and says which of them a path or a link belongs to. */
#include "internal.h"

enum {
    /* Pairs of leaves take memory by the square. Beyond this, each leaf's uplinks must serve. */
    PAIRED_LEAVES_MAX = 1024
};

/* Kept side by side, since every measurement looks up those of all its links. */
struct link_ends {
    uint32_t cable, from_switch;
};

void components_number(struct paths *paths)
{
    uint32_t ports = (uint32_t)paths->roster->ports.count, leaves = (uint32_t)paths->leaves.count;
    const uint32_t counts[COMPONENT_KIND_COUNT] = {
        [COMPONENT_LINK] = paths->link_count,
        [COMPONENT_CABLE] = paths->link_count,
        [COMPONENT_SWITCH] = (uint32_t)paths->fabric->nodes.count,
        [COMPONENT_ADAPTER] = ports,
        [COMPONENT_HOST] = ports,
        [COMPONENT_UPLINKS_OUT] = leaves,
        [COMPONENT_UPLINKS_IN] = leaves,
        [COMPONENT_UPLINKS] = leaves,
        [COMPONENT_ROUTES_TO_PORT] = ports,
        [COMPONENT_LEAF_PAIR] = leaves > PAIRED_LEAVES_MAX ? 0 : leaves * leaves,
        [COMPONENT_TRUNKS] = ports,
        [COMPONENT_NETWORK] = ports,
    };
    for (unsigned kind = 0; kind < COMPONENT_KIND_COUNT; kind++)
        paths->first[kind + 1] = paths->first[kind] + counts[kind];
    paths->link_ends = memory_new(paths->link_count, sizeof *paths->link_ends);
    for (uint32_t link = 0; link < paths->link_count; link++) {
        bool from_switch =
            link_is_cabled(paths, link) && fabric_node_of(paths->fabric, link)->type == NODE_SWITCH;
        paths->link_ends[link] =
            (struct link_ends){link_cable(paths, link),
                               from_switch ? component_id(paths, COMPONENT_SWITCH,
                                                          paths->fabric->ports.items[link].node)
                                           : NONE};
    }
}

enum component_kind component_kind(const struct paths *paths, uint32_t component)
{
    unsigned kind = COMPONENT_LINK;
    while (kind < COMPONENT_KIND_COUNT && component >= paths->first[kind + 1])
        kind++;
    return kind;
}

static uint32_t *add_link(const struct paths *paths, uint32_t link, uint32_t *at)
{
    *at++ = link;
    *at++ = paths->link_ends[link].cable;
    if (paths->link_ends[link].from_switch != NONE)
        *at++ = paths->link_ends[link].from_switch;
    return at;
}

static uint32_t *add_host(const struct paths *paths, const struct path_port *port, uint32_t *at)
{
    if (port->adapter_has_others)
        *at++ = component_id(paths, COMPONENT_ADAPTER, port->adapter);
    if (port->host_has_others)
        *at++ = component_id(paths, COMPONENT_HOST, port->host);
    return at;
}

unsigned path_components(const struct paths *paths, const struct path *path, uint32_t *components)
{
    if (!path->count)
        return 0;
    const struct path_port *src = &paths->ports[path->pair.src];
    const struct path_port *dst = &paths->ports[path->pair.dst];
    uint32_t *at = components, leaves = (uint32_t)paths->leaves.count;
    for (unsigned i = 0; i < path->certain; i++)
        at = add_link(paths, path->links[i], at);
    at = add_host(paths, dst, add_host(paths, src, at));
    *at++ = component_id(paths, COMPONENT_NETWORK, src->network);
    if (src->leaf == dst->leaf || src->leaf == NONE || dst->leaf == NONE)
        return (unsigned)(at - components);
    *at++ = component_id(paths, COMPONENT_UPLINKS_OUT, src->leaf);
    *at++ = component_id(paths, COMPONENT_UPLINKS_IN, dst->leaf);
    *at++ = component_id(paths, COMPONENT_UPLINKS, src->leaf);
    *at++ = component_id(paths, COMPONENT_UPLINKS, dst->leaf);
    *at++ = component_id(paths, COMPONENT_TRUNKS, src->network);
    if (path->known)
        return (unsigned)(at - components);
    *at++ = component_id(paths, COMPONENT_SWITCH, paths->leaves.items[src->leaf].node);
    *at++ = component_id(paths, COMPONENT_ROUTES_TO_PORT, path->pair.dst);
    if (leaves <= PAIRED_LEAVES_MAX)
        *at++ = component_id(paths, COMPONENT_LEAF_PAIR,
                             LESSER(src->leaf, dst->leaf) * leaves + GREATER(src->leaf, dst->leaf));
    return (unsigned)(at - components);
}

unsigned link_components(const struct paths *paths, uint32_t link, uint32_t *components)
{
    uint32_t *at = add_link(paths, link, components);
    uint32_t to_switch = paths->link_ends[link_opposite(paths, link)].from_switch;
    if (to_switch != NONE)
        *at++ = to_switch;
    if (paths->owner[link] != NONE)
        at = add_host(paths, &paths->ports[paths->owner[link]], at);
    return (unsigned)(at - components);
}

unsigned component_links(const struct paths *paths, uint32_t component, uint32_t links[2])
{
    enum component_kind kind = component_kind(paths, component);
    if (kind > COMPONENT_CABLE)
        return 0;
    links[0] = component - paths->first[kind];
    links[1] = link_opposite(paths, links[0]);
    return kind == COMPONENT_LINK ? 1 : 2;
}

uint32_t component_port(const struct paths *paths, uint32_t component)
{
    enum component_kind kind = component_kind(paths, component);
    if (kind <= COMPONENT_CABLE)
        return paths->owner[component_index(paths, component)];
    return kind == COMPONENT_ADAPTER || kind == COMPONENT_HOST ? component_index(paths, component)
                                                               : NONE;
}

uint32_t component_spread_over(const struct paths *paths, uint32_t component)
{
    uint32_t links[2];
    unsigned count = component_links(paths, component, links);
    if (!count || !link_is_trunk(paths, links[0]))
        return NONE;
    uint32_t from = paths->leaf_of[fabric_switch_of(paths->fabric, links[1])];
    uint32_t to = paths->leaf_of[fabric_switch_of(paths->fabric, links[0])];
    if (from != NONE)
        return component_id(paths, count == 1 ? COMPONENT_UPLINKS_OUT : COMPONENT_UPLINKS, from);
    if (to != NONE)
        return component_id(paths, count == 1 ? COMPONENT_UPLINKS_IN : COMPONENT_UPLINKS, to);
    uint16_t subnet = fabric_node_of(paths->fabric, links[0])->subnet;
    for (size_t i = 0; i < paths->roster->ports.count; i++)
        if (paths->ports[i].leaf != NONE &&
            fabric_node_of(paths->fabric, paths->ports[i].send)->subnet == subnet)
            return component_id(paths, COMPONENT_TRUNKS, paths->ports[i].network);
    return NONE;
}
