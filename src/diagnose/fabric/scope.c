/* What a run's verdict covers: its own ports, and the paths between them. The walk through the
 * tables marks the paths that they give. */
#include "check.h"

void mark_own_ports(struct fabric_check *check)
{
    if (!check->is_run) {
        for (uint32_t port = 0; port < check->fabric->ports.count; port++)
            check->marks[port] =
                MARK_IN_SCOPE | (fabric_is_host_port(check->fabric, port) ? MARK_OWN : 0);
        return;
    }
    ARRAY_EACH (port, check->record->roster.ports) {
        if (port->fabric_port >= check->fabric->ports.count)
            continue;
        check->marks[port->fabric_port] |= MARK_OWN;
        check_mark_cable(check, port->fabric_port, MARK_IN_SCOPE | MARK_IN_ROSTER);
    }
}

static bool has_own_port(const struct fabric_check *check, uint32_t node)
{
    EACH_PORT_OF (port, check->fabric, node)
        if (check->marks[port] & MARK_IN_ROSTER)
            return true;
    return false;
}

/* Marks the cables by which the vertices in wanted come nearer to the one at distance 0. */
static void mark_descents(struct fabric_check *check, const struct graph *graph,
                          const uint32_t *distances, const uint32_t *order, size_t count,
                          bool *wanted)
{
    while (count--) {
        uint32_t vertex = order[count];
        if (!wanted[vertex])
            continue;
        EACH_PORT_OF (port, check->fabric, graph->vertices.items[vertex].node) {
            const struct fabric_port *ports = check->fabric->ports.items;
            /* What did not answer may be a switch on another shortest path. */
            if (ports[port].peer_silent && ports[port].peer == NONE && distances[vertex])
                check->marks[port] |= MARK_IN_SCOPE;
            if (!check_is_inter_switch(check, port))
                continue;
            uint32_t next = check->vertex_of[ports[ports[port].peer].node];
            if (distances[next] + 1 == distances[vertex]) {
                wanted[next] = true;
                check_mark_cable(check, port, MARK_IN_SCOPE);
            }
        }
    }
}

/* Without tables, or with adaptive routing, packets may take any shortest path. */
void mark_possible_paths(struct fabric_check *check, const struct graph *graph)
{
    size_t count = graph->vertices.count;
    if (!check->is_run || !count || graph->extent == EXTENT_OUTLINE ||
        (check->fabric->nodes.items[graph->vertices.items[0].node].routes &&
         check->record->settings.routing != ROUTING_ADAPTIVE))
        return;
    bool *own = memory_new(count, sizeof *own), *wanted = memory_new(count, sizeof *wanted);
    uint32_t *distances = memory_new(count, sizeof *distances);
    uint32_t *order = memory_new(count, sizeof *order);
    for (size_t vertex = 0; vertex < count; vertex++)
        own[vertex] = has_own_port(check, graph->vertices.items[vertex].node);
    for (size_t vertex = 0; vertex < count; vertex++) {
        if (!own[vertex])
            continue;
        memset(distances, 0xff, count * sizeof *distances);
        distances[vertex] = 0;
        memcpy(wanted, own, count * sizeof *wanted);
        mark_descents(check, graph, distances, order, graph_distances(graph, distances, order),
                      wanted);
    }
    free(own);
    free(wanted);
    free(distances);
    free(order);
}
