/* Follows each cable of one fabric into another. */
#include "ibmatrix/fabric.h"

struct cable_comparison {
    const struct fabric *before, *after;
    const uint32_t *node_after;
    bool *explained; /* by later port: its cable is known from before, or has been listed */
    cable_change_list *changes;
};

static uint32_t peer_of(const struct fabric *fabric, uint32_t port)
{
    return port == NONE ? NONE : fabric->ports.items[port].peer;
}

uint32_t fabric_same_port(const struct fabric *from, const struct fabric *to,
                          const uint32_t *partner, uint32_t port)
{
    if (port == NONE || !partner)
        return port;
    const struct fabric_port *own = &from->ports.items[port];
    uint32_t node = partner[own->node], other;
    if (!fabric_is_traced(from, port) || from->nodes.items[own->node].type != NODE_SWITCH)
        return fabric_port_of(to, node, own->number);
    for (unsigned number = 1; (other = fabric_port_of(to, node, number)) != NONE; number++)
        if (ip_is_known(own->address) &&
            !memcmp(own->address, to->ports.items[other].address, sizeof own->address))
            break;
    return other;
}

static uint32_t port_after(const struct cable_comparison *comparison, uint32_t port)
{
    return fabric_same_port(comparison->before, comparison->after, comparison->node_after, port);
}

bool fabric_starts_cable(const struct fabric *fabric, uint32_t port)
{
    uint32_t peer = peer_of(fabric, port);
    if (peer == NONE)
        return false;
    if (fabric_is_host_port(fabric, port))
        return !fabric_is_host_port(fabric, peer) || port < peer;
    const struct fabric_node *near = fabric_node_of(fabric, port),
                             *far = fabric_node_of(fabric, peer);
    int order = strverscmp(near->name, far->name);
    return near->type != NODE_ADAPTER && far->type != NODE_ADAPTER &&
           (order ? order < 0 : port < peer);
}

bool fabric_shows_absence(const struct fabric *fabric, uint32_t port)
{
    bool whole = fabric->nodes.count;
    ARRAY_EACH (subnet, fabric->subnets)
        whole &= subnet->extent == EXTENT_WHOLE;
    return whole || (port != NONE && (peer_of(fabric, port) != NONE ||
                                      fabric->ports.items[port].state == PORT_DOWN));
}

static void add_change(struct cable_comparison *comparison, enum cable_change_kind kind,
                       uint32_t before, uint32_t after)
{
    *ARRAY_ADD(*comparison->changes) = (struct cable_change){kind, before, after};
    if (after != NONE)
        comparison->explained[after] = comparison->explained[peer_of(comparison->after, after)] =
            true;
}

static bool is_unchanged(const struct cable_comparison *comparison, uint32_t port)
{
    uint32_t peer = peer_of(comparison->after, port_after(comparison, port));
    return peer != NONE && peer == port_after(comparison, peer_of(comparison->before, port));
}

/* Whether a later port has a cable that could be the one that an earlier port had. */
static bool has_other_cable(const struct cable_comparison *comparison, uint32_t port)
{
    uint32_t peer = peer_of(comparison->after, port);
    return peer != NONE && !comparison->explained[port] &&
           !fabric_is_host_port(comparison->after, peer);
}

static void trace_changed_cable(struct cable_comparison *comparison, uint32_t port)
{
    uint32_t peer = peer_of(comparison->before, port);
    uint32_t near = port_after(comparison, port), far = port_after(comparison, peer);
    bool is_host = fabric_is_host_port(comparison->before, port);
    /* A trace that missed a cable does not show that it is gone. */
    if (fabric_is_traced(comparison->before, port) || fabric_is_traced(comparison->after, near)) {
        add_change(comparison, CABLE_UNSEEN, port, NONE);
        return;
    }
    if (is_host ? peer_of(comparison->after, near) != NONE : has_other_cable(comparison, near))
        add_change(comparison, CABLE_MOVED, port, near);
    else if (!is_host && has_other_cable(comparison, far))
        add_change(comparison, CABLE_MOVED, peer, far);
    else if (fabric_shows_absence(comparison->after, near) ||
             fabric_shows_absence(comparison->after, far))
        add_change(comparison, CABLE_LOST, port, NONE);
    else
        add_change(comparison, CABLE_UNSEEN, port, NONE);
}

void fabric_compare_cables(const struct fabric *before, const struct fabric *after,
                           const uint32_t *node_after, const uint32_t *node_before,
                           cable_change_list *changes)
{
    struct cable_comparison comparison = {before, after, node_after,
                                          memory_new(after->ports.count, sizeof(bool)), changes};
    for (uint32_t port = 0; port < before->ports.count; port++)
        if (fabric_starts_cable(before, port) && is_unchanged(&comparison, port))
            add_change(&comparison, CABLE_KEPT, port, port_after(&comparison, port));
    for (uint32_t port = 0; port < before->ports.count; port++)
        if (fabric_starts_cable(before, port) && !is_unchanged(&comparison, port))
            trace_changed_cable(&comparison, port);
    for (uint32_t port = 0; port < after->ports.count; port++)
        if (fabric_starts_cable(after, port) && !comparison.explained[port] &&
            !fabric_is_traced(after, port) &&
            (fabric_shows_absence(before, fabric_same_port(after, before, node_before, port)) ||
             fabric_shows_absence(
                 before, fabric_same_port(after, before, node_before, peer_of(after, port)))))
            add_change(&comparison, CABLE_ADDED, NONE, port);
    free(comparison.explained);
}
