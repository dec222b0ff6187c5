/* Checks the routes between host ports, and those to switches where the tables have them. */
#include "walk.h"

struct anomaly_wording {
    const char *kind, *what, *advice;
};

static void report_anomalies(const struct walk *walk, const struct anomaly *anomalies,
                             enum severity severity, const struct anomaly_wording *wording)
{
    struct fabric_check *check = walk->check;
    const struct vertex *vertices = walk->graph->vertices.items;
    struct anomaly total = {0};
    size_t worst = 0, switches = 0;
    for (size_t vertex = 0; vertex < walk->graph->vertices.count; vertex++) {
        total.paths += anomalies[vertex].paths;
        total.own_paths += anomalies[vertex].own_paths;
        switches += anomalies[vertex].paths > 0;
        if (anomalies[vertex].paths > anomalies[worst].paths)
            worst = vertex;
    }
    if (!total.paths)
        return;
    struct target example = anomalies[worst].example;
    struct finding *finding =
        check_report(check, wording->kind, severity, total.own_paths, "%s: %s between hosts",
                     wording->what, words_counted(total.paths, "path", "paths").text);
    finding_detail(finding, "This happens at %s, most of all at %s, as for LID %u (%s).",
                   words_counted(switches, "switch", "switches").text,
                   check_name(check, vertices[worst].node).text, example.lid,
                   check_label(check, example.port).text);
    finding_advise(finding, "%s", wording->advice);
    finding_number(finding, "paths", (double)total.paths);
    finding_number(finding, "lid", example.lid);
    places_add(&finding->where, place_of_node(check->fabric, vertices[worst].node));
    for (size_t vertex = 0; vertex < walk->graph->vertices.count; vertex++)
        if (vertex != worst && anomalies[vertex].paths && finding->where.count < PLACES_SHOWN)
            places_add(&finding->where, place_of_node(check->fabric, vertices[vertex].node));
}

static void check_unused_cables(struct fabric_check *check, const struct graph *graph)
{
    place_list places = {0};
    size_t unused = 0, cables = 0;
    ARRAY_EACH (vertex, graph->vertices) {
        EACH_PORT_OF (port, check->fabric, vertex->node) {
            if (!check_is_inter_switch(check, port) || !check_is_first_end(check, port))
                continue;
            uint8_t marks =
                check->marks[port] | check->marks[check->fabric->ports.items[port].peer];
            cables++;
            if (!(marks & (MARK_ROUTED | MARK_EXPLAINED)) && unused++ < PLACES_SHOWN)
                places_add(&places, check_place(check, port));
        }
    }
    if (!unused)
        return;
    struct finding *finding =
        findings_add(check->findings, "unused-cable", SEVERITY_NOTE,
                     "No route between hosts uses %s of the %s cables between switches",
                     words_count(unused).text, words_count(cables).text);
    finding->where = places;
    check_detail_places(finding, "At ", unused);
    finding_number(finding, "cables", (double)unused);
}

static bool has_tables(const struct fabric_check *check, const struct graph *graph)
{
    ARRAY_EACH (vertex, graph->vertices)
        if (check->fabric->nodes.items[vertex->node].routes)
            return true;
    return false;
}

void check_routes(struct fabric_check *check, const struct graph *graph)
{
    static const struct anomaly_wording detours = {
        "detour", "Routes are longer than the cabling requires",
        "Unless the engine avoids a credit loop that way, have the subnet manager route again."};
    static const struct anomaly_wording turns = {
        "down-up-turn", "Routes go down the tree and then up again",
        "Such turns make credit loops possible. Route with ftree or updn and a root file."};
    if (!has_tables(check, graph)) {
        if (graph->extent == EXTENT_OUTLINE && !check->is_run)
            findings_add(check->findings, "not-checked", SEVERITY_NOTE,
                         "A Slurm topology has no links, addresses or routes to check");
        else if (graph->vertices.count && graph->extent != EXTENT_TRACED && !check->is_run)
            finding_advise(findings_add(check->findings, "not-checked", SEVERITY_NOTE,
                                        "Routes were not checked, because no tables were read"),
                           "Give --routes with the output of dump_fts.");
        return;
    }
    struct walk walk = {.check = check, .graph = graph};
    walk_tables(&walk);
    check->own_routes_unknown |= walk.own_unknown_pairs > 0;
    report_dead_ports(&walk);
    report_broken_routes(&walk);
    check_credit_loops(&walk);
    if (graph->extent == EXTENT_WHOLE) {
        report_anomalies(&walk, walk.detours,
                         graph->shape == SHAPE_TREE ? SEVERITY_WARNING : SEVERITY_NOTE, &detours);
        if (graph->shape == SHAPE_TREE)
            report_anomalies(&walk, walk.turns, SEVERITY_WARNING, &turns);
        if (walk.unknown_pairs)
            finding_advise(check_report(check, "not-checked", SEVERITY_WARNING,
                                        walk.own_unknown_pairs,
                                        "The routes of %" PRIu64 " pairs were not checked, because "
                                        "the tables lack their entries",
                                        walk.unknown_pairs),
                           "ibroute and dump_fts leave out the highest LID when it is a multiple "
                           "of 64. Check the live subnet, or OpenSM's own dump.");
        else if (!walk.broken_routes.count && !check->is_run)
            check_unused_cables(check, graph);
    }
    walk_free(&walk);
}
