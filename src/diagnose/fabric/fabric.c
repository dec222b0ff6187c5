/* Runs the checks of links, subnet, shape and routes. */
#include "../checks.h"
#include "exam.h"

static void count_parts(struct exam *exam)
{
    const struct fabric *fabric = exam->fabric;
    struct fabric_summary *summary = exam->summary;
    for (uint32_t index = 0; index < fabric->ports.count; index++) {
        const struct fabric_port *port = &fabric->ports.items[index];
        const struct fabric_node *node = fabric_node_of(fabric, index);
        enum subnet_extent extent = fabric->subnets.items[node->subnet].extent;
        summary->host_ports += fabric_is_host_port(fabric, index);
        if (exam_is_first_end(exam, index)) {
            summary->cables++;
            summary->cables_by_speed[port->speed < SPEED_COUNT ? port->speed : SPEED_UNKNOWN]++;
        }
        if (node->type != NODE_SWITCH)
            continue;
        if (!port->number)
            summary->switches++;
        else if (port->peer != NONE || port->state > PORT_DOWN)
            continue;
        else if (port->physical_state == PHYSICAL_DISABLED)
            summary->disabled_ports++;
        else if (extent == EXTENT_WHOLE || port->state == PORT_DOWN)
            summary->uncabled_ports++;
    }
}

/* The routes come first because they show which links a run's verdict covers, but a broken link or
 * a missing LID is the better thing to read first. */
static void move_to_end(struct findings *findings, size_t first, size_t end)
{
    if (first == end)
        return;
    ARRAY_EXTEND(findings->all, end - first);
    struct finding *all = findings->all.items;
    findings->all.count -= end - first;
    memcpy(all + findings->all.count, all + first, (end - first) * sizeof *all);
    memmove(all + first, all + end, (findings->all.count - first) * sizeof *all);
}

void diagnose_fabric(const struct record *record, struct diagnosis *diagnosis)
{
    const struct fabric *fabric = &record->fabric;
    struct fabric_summary *summary = &diagnosis->fabric;
    struct exam exam = {
        .record = record,
        .fabric = fabric,
        .findings = &diagnosis->findings,
        .summary = summary,
        .is_run = record->settings.tests && record->roster.ports.count,
        .marks = memory_new(fabric->ports.count, sizeof *exam.marks),
        .vertex_of = memory_new(fabric->nodes.count, sizeof *exam.vertex_of),
    };
    summary->node_level = memory_new(fabric->nodes.count, sizeof *summary->node_level);
    if (fabric_has_routes(fabric))
        summary->link_load = memory_new(fabric->ports.count, sizeof *summary->link_load);
    struct graph *graphs = graphs_build(&exam), *end = graphs + fabric->subnets.count;
    mark_own_ports(&exam);
    mark_inactive_ports(&exam);

    size_t first_of_routes = exam.findings->all.count;
    for (struct graph *graph = graphs; graph < end; graph++) {
        rank_switches(&exam, graph);
        mark_duplicate_lids(&exam, graph);
        mark_possible_paths(&exam, graph);
        check_routes(&exam, graph);
    }
    size_t end_of_routes = exam.findings->all.count;
    count_parts(&exam);
    for (const struct graph *graph = graphs; graph < end; graph++) {
        check_manager(&exam, graph);
        check_link_states(&exam, graph);
        check_addresses(&exam, graph);
    }
    check_link_rates(&exam);
    check_routing_engine(&exam);
    move_to_end(exam.findings, first_of_routes, end_of_routes);
    check_uniformity(&exam);
    summary->is_fat_tree = graphs < end;
    for (const struct graph *graph = graphs; graph < end; graph++) {
        summary->is_fat_tree &= check_shape(&exam, graph);
        check_oversubscription(&exam, graph);
    }
    graphs_free(graphs, fabric->subnets.count);
    free(exam.marks);
    free(exam.vertex_of);
}
