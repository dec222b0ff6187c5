#include "check.h"

static void add_bundles(const struct fabric_check *check, struct graph *graph,
                        struct vertex *vertex)
{
    const struct fabric *fabric = check->fabric;
    size_t first = graph->bundles.count;
    EACH_PORT_OF (port, fabric, vertex->node) {
        uint32_t peer = fabric->ports.items[port].peer;
        vertex->hosts += peer != NONE && fabric_is_host_port(fabric, peer);
        if (!check_is_inter_switch(check, port) || fabric->ports.items[peer].node == vertex->node)
            continue;
        uint32_t to = check->vertex_of[fabric->ports.items[peer].node];
        size_t index = first;
        while (index < graph->bundles.count && graph->bundles.items[index].to != to)
            index++;
        if (index == graph->bundles.count)
            *ARRAY_ADD(graph->bundles) = (struct bundle){.to = to, .port = port};
        graph->bundles.items[index].cables++;
    }
    vertex->bundles.count = graph->bundles.count - first;
    graph->hosts += vertex->hosts;
}

struct graph *graphs_build(struct fabric_check *check)
{
    const struct fabric *fabric = check->fabric;
    struct graph *graphs = memory_new(fabric->subnets.count, sizeof *graphs);
    for (uint32_t node = 0; node < fabric->nodes.count; node++) {
        struct graph *graph = &graphs[fabric->nodes.items[node].subnet];
        *ARRAY_ADD(graph->nodes) = node;
        check->vertex_of[node] = NONE;
        if (fabric->nodes.items[node].type != NODE_SWITCH)
            continue;
        check->vertex_of[node] = (uint32_t)graph->vertices.count;
        ARRAY_ADD(graph->vertices)->node = node;
    }
    for (size_t subnet = 0; subnet < fabric->subnets.count; subnet++) {
        struct graph *graph = &graphs[subnet];
        graph->subnet = (uint16_t)subnet;
        graph->extent = fabric->subnets.items[subnet].extent;
        ARRAY_EACH (vertex, graph->vertices)
            add_bundles(check, graph, vertex);
        size_t first = 0;
        ARRAY_EACH (vertex, graph->vertices) {
            if (vertex->bundles.count)
                vertex->bundles.items = graph->bundles.items + first;
            first += vertex->bundles.count;
        }
    }
    return graphs;
}

void graphs_free(struct graph *graphs, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        ARRAY_FREE(graphs[i].nodes);
        ARRAY_FREE(graphs[i].vertices);
        ARRAY_FREE(graphs[i].bundles);
    }
    free(graphs);
}

size_t graph_distances(const struct graph *graph, uint32_t *distances, uint32_t *order)
{
    uint32_t *queue = order ? order : memory_new(graph->vertices.count, sizeof *queue);
    size_t count = 0;
    for (uint32_t vertex = 0; vertex < graph->vertices.count; vertex++)
        if (!distances[vertex])
            queue[count++] = vertex;
    for (size_t next = 0; next < count; next++) {
        ARRAY_EACH (bundle, graph->vertices.items[queue[next]].bundles) {
            if (distances[bundle->to] != NONE)
                continue;
            distances[bundle->to] = distances[queue[next]] + 1;
            queue[count++] = bundle->to;
        }
    }
    if (!order)
        free(queue);
    return count;
}
