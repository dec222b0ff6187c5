#include "cuts.h"

#include "layout.h"

struct switch_facts {
    uint32_t node, ports, level;
    uint64_t remoteness; /* the sum of its distances to the job's ports */
};

struct graph {
    const struct fabric *fabric;
    struct switch_facts *facts; /* by node */
    uint32_t *queue, *distance;
    size_t reached;
};

/* Breadth first among switches up to a level. Leaves those reached in the queue. */
static void spread(struct graph *graph, uint32_t start, uint32_t top_level)
{
    while (graph->reached)
        graph->distance[graph->queue[--graph->reached]] = 0;
    graph->queue[graph->reached++] = start;
    graph->distance[start] = 1;
    for (size_t i = 0; i < graph->reached && top_level; i++) {
        uint32_t node = graph->queue[i];
        for (unsigned number = 1; number <= graph->fabric->nodes.items[node].port_count; number++) {
            uint32_t next = layout_neighbour(graph->fabric, node, number);
            if (next == NONE || graph->distance[next] || graph->facts[next].level > top_level)
                continue;
            graph->distance[next] = graph->distance[node] + 1;
            graph->queue[graph->reached++] = next;
        }
    }
}

static int remotest_first(const void *left, const void *right)
{
    const struct switch_facts *a = left, *b = right;
    if (a->remoteness != b->remoteness)
        return COMPARE(b->remoteness, a->remoteness);
    return a->ports != b->ports ? COMPARE(b->ports, a->ports) : COMPARE(a->node, b->node);
}

/* A switch stands above its more remote neighbours. Unlike the distance from a host, this is not
 * upset by service hosts on spines, and it finds every subtree of a plain tree. */
static void assign_levels(struct graph *graph)
{
    size_t count = graph->fabric->nodes.count;
    for (uint32_t leaf = 0; leaf < count; leaf++) {
        if (!graph->facts[leaf].ports)
            continue;
        spread(graph, leaf, NONE);
        for (size_t i = 0; i < graph->reached; i++)
            graph->facts[graph->queue[i]].remoteness +=
                (uint64_t)graph->facts[leaf].ports * graph->distance[graph->queue[i]];
    }
    struct switch_facts *order = memory_new(count, sizeof *order);
    memcpy(order, graph->facts, count * sizeof *order);
    qsort(order, count, sizeof *order, remotest_first);
    for (size_t i = 0; i < count && order[i].remoteness; i++) {
        uint32_t node = order[i].node, below = 0;
        for (unsigned number = 1; number <= graph->fabric->nodes.items[node].port_count; number++) {
            uint32_t next = layout_neighbour(graph->fabric, node, number);
            if (next != NONE)
                below = GREATER(below, graph->facts[next].level);
        }
        /* Switches that no port hangs from, however indirectly, stay at level 0. */
        graph->facts[node].level = below || order[i].ports ? below + 1 : 0;
    }
    free(order);
}

static void add_cut(struct graph *graph, const float *link_gbps, unsigned level, struct cuts *cuts)
{
    float gbps = 0;
    for (size_t i = 0; i < graph->reached; i++) {
        const struct fabric_node *node = &graph->fabric->nodes.items[graph->queue[i]];
        cuts->around[graph->queue[i]][level] = (uint32_t)cuts->gbps.count;
        for (unsigned number = 1; number <= node->port_count; number++) {
            uint32_t next = layout_neighbour(graph->fabric, graph->queue[i], number);
            if (next != NONE && !graph->distance[next])
                gbps += link_gbps[node->first_port + number];
        }
    }
    *ARRAY_ADD(cuts->gbps) = gbps;
}

void cuts_build(const struct plan_input *input, const float *link_gbps, struct cuts *cuts)
{
    size_t count = input->fabric->nodes.count;
    *cuts = (struct cuts){.around = memory_new(count, sizeof *cuts->around)};
    memset(cuts->around, 0xff, count * sizeof *cuts->around);
    struct graph graph = {.fabric = input->fabric,
                          .facts = memory_new(count, sizeof *graph.facts),
                          .queue = memory_new(count, sizeof *graph.queue),
                          .distance = memory_new(count, sizeof *graph.distance)};
    for (uint32_t node = 0; node < count; node++)
        graph.facts[node].node = node;
    ARRAY_EACH (port, input->roster->ports) {
        uint32_t leaf = fabric_switch_of(input->fabric, port->fabric_port);
        if (leaf != NONE)
            graph.facts[leaf].ports++;
    }
    assign_levels(&graph);
    for (unsigned level = 0; level < CUT_LEVELS; level++) {
        for (uint32_t leaf = 0; leaf < count; leaf++) {
            if (!graph.facts[leaf].ports || cuts->around[leaf][level] != NONE ||
                (level && graph.facts[leaf].level > level))
                continue;
            spread(&graph, leaf, level);
            if (!level || graph.reached > 1)
                add_cut(&graph, link_gbps, level, cuts);
        }
    }
    free(graph.facts);
    free(graph.queue);
    free(graph.distance);
}

void cuts_free(struct cuts *cuts)
{
    free(cuts->around);
    ARRAY_FREE(cuts->gbps);
}
