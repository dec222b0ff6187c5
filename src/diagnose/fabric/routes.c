/* The routes between host ports. Those to switches are left alone: up/down routing rightly has
 * none between its roots. */
#include "walk.h"

struct oddity_wording {
    const char *kind, *what, *advice;
};

static void report_oddities(const struct walk *walk, const struct oddity *oddities,
                            enum severity severity, const struct oddity_wording *wording)
{
    struct exam *exam = walk->exam;
    const struct vertex *vertices = walk->graph->vertices.items;
    struct oddity total = {0};
    size_t worst = 0, switches = 0;
    for (size_t vertex = 0; vertex < walk->graph->vertices.count; vertex++) {
        total.paths += oddities[vertex].paths;
        total.own_paths += oddities[vertex].own_paths;
        switches += oddities[vertex].paths > 0;
        if (oddities[vertex].paths > oddities[worst].paths)
            worst = vertex;
    }
    if (!total.paths)
        return;
    struct target example = oddities[worst].example;
    struct finding *finding =
        exam_report(exam, wording->kind, severity, total.own_paths, "%s: %s between hosts",
                    wording->what, words_counted(total.paths, "path", "paths").text);
    finding_detail(finding, "This happens at %s, most of all at %s, as for LID %u (%s).",
                   words_counted(switches, "switch", "switches").text,
                   exam_name(exam, vertices[worst].node), example.lid,
                   exam_label(exam, example.port).text);
    finding_advise(finding, "%s", wording->advice);
    finding_number(finding, "paths", (double)total.paths);
    finding_number(finding, "lid", example.lid);
    places_add(&finding->where, place_of_node(exam->fabric, vertices[worst].node));
    for (size_t vertex = 0; vertex < walk->graph->vertices.count; vertex++)
        if (vertex != worst && oddities[vertex].paths && finding->where.count < PLACES_SHOWN)
            places_add(&finding->where, place_of_node(exam->fabric, vertices[vertex].node));
}

static void check_unused_cables(struct exam *exam, const struct graph *graph)
{
    place_list places = {0};
    size_t unused = 0, trunks = 0;
    ARRAY_EACH (vertex, graph->vertices) {
        EACH_PORT_OF (port, exam->fabric, vertex->node) {
            if (!exam_is_trunk(exam, port) || !exam_is_first_end(exam, port))
                continue;
            uint8_t marks = exam->marks[port] | exam->marks[exam->fabric->ports.items[port].peer];
            trunks++;
            if (!(marks & (MARK_ROUTED | MARK_EXPLAINED)) && unused++ < PLACES_SHOWN)
                places_add(&places, exam_place(exam, port));
        }
    }
    if (!unused)
        return;
    struct finding *finding =
        findings_add(exam->findings, "unused-cable", SEVERITY_NOTE,
                     "No route between hosts uses %s of the %s cables between switches",
                     words_count(unused).text, words_count(trunks).text);
    finding->where = places;
    exam_detail_places(finding, "At ", unused);
    finding_number(finding, "cables", (double)unused);
}

static bool has_tables(const struct exam *exam, const struct graph *graph)
{
    ARRAY_EACH (vertex, graph->vertices)
        if (exam->fabric->nodes.items[vertex->node].routes)
            return true;
    return false;
}

void check_routes(struct exam *exam, const struct graph *graph)
{
    static const struct oddity_wording detours = {
        "detour", "Routes are longer than the cabling requires",
        "Unless the engine avoids a credit loop that way, have the subnet manager route again."};
    static const struct oddity_wording turns = {
        "down-up-turn", "Routes go down the tree and then up again",
        "Such turns make credit loops possible. Route with ftree or updn and a root file."};
    if (!has_tables(exam, graph)) {
        if (graph->extent == EXTENT_OUTLINE && !exam->is_run)
            findings_add(exam->findings, "not-checked", SEVERITY_NOTE,
                         "A Slurm topology has no links, addresses or routes to check");
        else if (graph->vertices.count && !exam->is_run)
            finding_advise(findings_add(exam->findings, "not-checked", SEVERITY_NOTE,
                                        "Routes were not checked, because no tables were read"),
                           "Give --routes with the output of dump_fts.");
        return;
    }
    struct walk walk = {.exam = exam, .graph = graph};
    walk_tables(&walk);
    report_dead_ports(&walk);
    report_breakages(&walk);
    check_credit_loops(&walk);
    if (graph->extent == EXTENT_WHOLE) {
        report_oddities(&walk, walk.detours, graph->is_tree ? SEVERITY_WARNING : SEVERITY_NOTE,
                        &detours);
        if (graph->is_tree)
            report_oddities(&walk, walk.turns, SEVERITY_WARNING, &turns);
        if (walk.unknown_pairs)
            finding_advise(exam_report(exam, "not-checked", SEVERITY_WARNING, !exam->is_run,
                                       "The routes of %" PRIu64 " pairs were not checked, because "
                                       "the tables lack their entries",
                                       walk.unknown_pairs),
                           "ibroute and dump_fts leave out the highest LID when it is a multiple "
                           "of 64. Check the live subnet, or OpenSM's own dump.");
        else if (!walk.breakages.count && !exam->is_run)
            check_unused_cables(exam, graph);
    }
    walk_free(&walk);
}
