#include "ibmatrix/fabric.h"

/* Ends a path where it first comes back to a switch. A path that does so goes round for ever, so
 * only one that has reached the greatest length needs the search. */
static void cut_at_loop(const struct fabric *fabric, struct fabric_path *path)
{
    const struct fabric_port *ports = fabric->ports.items;
    for (unsigned count = 2; count < path->count; count++) {
        uint32_t node = ports[path->links[count]].node;
        for (unsigned i = 1; i < count; i++) {
            if (ports[path->links[i]].node == node) {
                path->count = count;
                path->last_node = node;
                return;
            }
        }
    }
}

static enum path_end follow(const struct fabric *fabric, uint32_t out, uint32_t to, uint16_t lid,
                            struct fabric_path *path)
{
    const struct fabric_port *ports = fabric->ports.items;
    for (;;) {
        uint32_t in = ports[out].peer;
        if (in == NONE)
            return ports[out].state > PORT_DOWN || !path->count ? PATH_UNKNOWN : PATH_HOLE;
        path->links[path->count++] = out;
        path->last_node = ports[in].node;
        if (fabric_node_of(fabric, in)->type != NODE_SWITCH)
            return in == to ? PATH_ARRIVES : PATH_WRONG_PORT;
        if (path->count == PATH_HOPS_MAX) {
            cut_at_loop(fabric, path);
            return PATH_LOOP;
        }
        uint8_t number = lid ? fabric_route(fabric, path->last_node, lid) : ROUTE_UNKNOWN;
        if (number == ROUTE_UNKNOWN)
            return PATH_UNKNOWN;
        if (number == 0)
            return PATH_WRONG_PORT;
        out = fabric_port_of(fabric, path->last_node, number);
        if (out == NONE)
            return PATH_HOLE;
    }
}

static enum path_end follow_traced(const struct fabric *fabric, uint32_t from, uint32_t to,
                                   unsigned choice, struct fabric_path *path)
{
    const struct traced_path *traced = traced_paths_find(&fabric->traced, from, to, choice);
    path->links[path->count++] = from;
    if (fabric_switch_of(fabric, from) != fabric_switch_of(fabric, to) &&
        !(traced && traced_path_is_whole(traced)))
        return PATH_UNKNOWN;
    for (unsigned i = 0; traced && i < traced->count; i++)
        path->links[path->count++] = traced->links[i];
    path->links[path->count++] = fabric->ports.items[to].peer;
    path->last_node = fabric->ports.items[to].node;
    return PATH_ARRIVES;
}

enum path_end fabric_trace(const struct fabric *fabric, uint32_t from, uint32_t to,
                           unsigned lid_offset, struct fabric_path *path)
{
    path->count = 0;
    path->last_node = from == NONE ? NONE : fabric->ports.items[from].node;
    if (from == NONE || to == NONE ||
        fabric_node_of(fabric, from)->subnet != fabric_node_of(fabric, to)->subnet)
        return path->end = PATH_UNKNOWN;
    if (fabric_is_traced(fabric, from))
        return path->end = follow_traced(fabric, from, to, lid_offset, path);
    uint16_t base = fabric->ports.items[to].lid;
    uint16_t lid = base && base <= LID_UNICAST_MAX ? (uint16_t)(base + lid_offset) : 0;
    return path->end = follow(fabric, from, to, lid, path);
}
