/* What a run's verdict covers: its own ports, and the paths between them. The walk through the
 * tables marks the paths that they give. */
#include "exam.h"

void mark_own_ports(struct exam *exam)
{
    if (!exam->is_run) {
        for (uint32_t port = 0; port < exam->fabric->ports.count; port++)
            exam->marks[port] =
                MARK_IN_SCOPE | (fabric_is_host_port(exam->fabric, port) ? MARK_OWN : 0);
        return;
    }
    ARRAY_EACH (port, exam->record->roster.ports) {
        if (port->fabric_port >= exam->fabric->ports.count)
            continue;
        exam->marks[port->fabric_port] |= MARK_OWN;
        exam_mark_cable(exam, port->fabric_port, MARK_IN_SCOPE | MARK_IN_ROSTER);
    }
}

static bool has_own_port(const struct exam *exam, uint32_t node)
{
    EACH_PORT_OF (port, exam->fabric, node)
        if (exam->marks[port] & MARK_IN_ROSTER)
            return true;
    return false;
}

/* Marks the cables by which the vertices in wanted come nearer to the one at distance 0. */
static void mark_descents(struct exam *exam, const struct graph *graph, const uint32_t *distances,
                          const uint32_t *order, size_t count, bool *wanted)
{
    while (count--) {
        uint32_t vertex = order[count];
        if (!wanted[vertex])
            continue;
        EACH_PORT_OF (port, exam->fabric, graph->vertices.items[vertex].node) {
            if (!exam_is_trunk(exam, port))
                continue;
            const struct fabric_port *ports = exam->fabric->ports.items;
            uint32_t next = exam->vertex_of[ports[ports[port].peer].node];
            if (distances[next] + 1 == distances[vertex]) {
                wanted[next] = true;
                exam_mark_cable(exam, port, MARK_IN_SCOPE);
            }
        }
    }
}

/* Without tables, or with adaptive routing, packets may take any shortest path. */
void mark_possible_paths(struct exam *exam, const struct graph *graph)
{
    size_t count = graph->vertices.count;
    if (!exam->is_run || !count || graph->extent == EXTENT_OUTLINE ||
        (exam->fabric->nodes.items[graph->vertices.items[0].node].routes &&
         exam->record->settings.routing != ROUTING_ADAPTIVE))
        return;
    bool *own = memory_new(count, sizeof *own), *wanted = memory_new(count, sizeof *wanted);
    uint32_t *distances = memory_new(count, sizeof *distances);
    uint32_t *order = memory_new(count, sizeof *order);
    for (size_t vertex = 0; vertex < count; vertex++)
        own[vertex] = has_own_port(exam, graph->vertices.items[vertex].node);
    for (size_t vertex = 0; vertex < count; vertex++) {
        if (!own[vertex])
            continue;
        memset(distances, 0xff, count * sizeof *distances);
        distances[vertex] = 0;
        memcpy(wanted, own, count * sizeof *wanted);
        mark_descents(exam, graph, distances, order, graph_spread(graph, distances, order), wanted);
    }
    free(own);
    free(wanted);
    free(distances);
    free(order);
}
