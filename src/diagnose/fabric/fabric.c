/* Runs the checks of links, subnet, shape and routes. */
#include "../checks.h"
#include "check.h"

static void count_parts(struct fabric_check *check)
{
    const struct fabric *fabric = check->fabric;
    struct fabric_summary *summary = check->summary;
    for (uint32_t index = 0; index < fabric->ports.count; index++) {
        const struct fabric_port *port = &fabric->ports.items[index];
        const struct fabric_node *node = fabric_node_of(fabric, index);
        enum subnet_extent extent = fabric->subnets.items[node->subnet].extent;
        summary->host_ports += fabric_is_host_port(fabric, index);
        if (check_is_first_end(check, index)) {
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

/* Routes are checked first, because they show which links a run's verdict covers. Their findings
 * are listed later, since a broken link or a missing LID is more likely to be the cause. */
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
    struct fabric_check check = {
        .record = record,
        .fabric = fabric,
        .findings = &diagnosis->findings,
        .summary = summary,
        .is_run = record->settings.tests && record->roster.ports.count,
        .marks = memory_new(fabric->ports.count, sizeof *check.marks),
        .vertex_of = memory_new(fabric->nodes.count, sizeof *check.vertex_of),
    };
    summary->node_level = memory_new(fabric->nodes.count, sizeof *summary->node_level);
    if (fabric_has_routes(fabric))
        summary->link_load = memory_new(fabric->ports.count, sizeof *summary->link_load);
    struct graph *graphs = graphs_build(&check), *end = graphs + fabric->subnets.count;
    mark_own_ports(&check);
    mark_inactive_ports(&check);
    check_cabling_plan(&check);

    size_t first_of_routes = check.findings->all.count;
    for (struct graph *graph = graphs; graph < end; graph++) {
        assign_levels(&check, graph);
        mark_duplicate_lids(&check, graph);
        mark_possible_paths(&check, graph);
        check_routes(&check, graph);
    }
    size_t end_of_routes = check.findings->all.count;
    count_parts(&check);
    for (const struct graph *graph = graphs; graph < end; graph++) {
        if (graph->extent == EXTENT_TRACED)
            continue;
        check_manager(&check, graph);
        check_link_states(&check, graph);
        check_addresses(&check, graph);
    }
    check_link_rates(&check);
    check_routing_engine(&check);
    move_to_end(check.findings, first_of_routes, end_of_routes);
    check_rails(&check);
    check_uniformity(&check);
    summary->is_fat_tree = graphs < end;
    for (const struct graph *graph = graphs; graph < end; graph++) {
        summary->is_fat_tree &= check_shape(&check, graph);
        check_oversubscription(&check, graph);
    }
    graphs_free(graphs, fabric->subnets.count);
    free(check.marks);
    free(check.vertex_of);
}
