/* What OpenSM's ftree needs to be told about a real tree, and what it cannot route even then. */
#include "ftree_files.h"
#include "roots.h"

/* Returns whether a switch off the leaves' level has an aggregation node. */
static bool list_guids(struct fabric_check *check, const struct graph *graph)
{
    const struct fabric *fabric = check->fabric;
    bool aggregates_above = false;
    ARRAY_EACH (vertex, graph->vertices) {
        if (!vertex->depth)
            *ARRAY_ADD(check->summary->root_guids) = fabric->nodes.items[vertex->node].guid;
        EACH_PORT_OF (port, fabric, vertex->node) {
            uint32_t peer = fabric->ports.items[port].peer;
            if (peer != NONE && vertex->depth != graph->leaf_depth)
                aggregates_above |= !fabric_has_cable(check->fabric, port);
            else if (peer != NONE && fabric_is_host_port(fabric, peer))
                *ARRAY_ADD(check->summary->compute_guids) = fabric->ports.items[peer].guid;
        }
    }
    return aggregates_above;
}

static void report_unjoined(struct fabric_check *check, const struct graph *graph,
                            const struct unjoined *unjoined)
{
    const struct vertex *vertices = graph->vertices.items;
    enum severity severity = check->record->settings.must_be_fat_tree ? SEVERITY_FAULT
                             : check->is_run                          ? SEVERITY_NOTE
                                                                      : SEVERITY_WARNING;
    struct finding *finding =
        findings_add(check->findings, "no-up-down-path", severity,
                     "ftree and updn cannot route %s of host ports: no switch stands above both",
                     words_counted(unjoined->host_pairs, "pair", "pairs").text);
    for (size_t i = 0; i < LESSER(unjoined->count, COUNT_OF(unjoined->examples)); i++) {
        uint32_t a = vertices[unjoined->examples[i][0]].node,
                 b = vertices[unjoined->examples[i][1]].node;
        check_append(&finding->detail, "; ", "%s%s and %s", i ? "" : "They are the hosts on ",
                     check_name(check, a).text, check_name(check, b).text);
        places_add(&finding->where, place_of_node(check->fabric, a));
        places_add(&finding->where, place_of_node(check->fabric, b));
    }
    if (unjoined->count > COUNT_OF(unjoined->examples))
        check_append(&finding->detail, "; ", "and %zu more",
                     unjoined->count - COUNT_OF(unjoined->examples));
    check_append(&finding->detail, "", ".");
    finding_number(finding, "pairs", (double)unjoined->host_pairs);
    finding_advise(finding, "Move those hosts to fully cabled leaves, or add the missing uplinks. "
                            "Any route between them goes down and up again, which can deadlock.");
}

bool check_ftree_files(struct fabric_check *check, const struct graph *graph)
{
    if (list_guids(check, graph) && !check->is_run &&
        strcmp(check->record->sm_engine_used, "ftree") != 0)
        finding_advise(findings_add(check->findings, "needs-root-file", SEVERITY_NOTE,
                                    "OpenSM's ftree needs root-guids.txt and cn-guids.txt here: "
                                    "it takes the spines' aggregation nodes for hosts"),
                       WITH_FILES);
    struct unjoined unjoined = roots_find_unjoined(graph);
    if (unjoined.count)
        report_unjoined(check, graph, &unjoined);
    return !unjoined.count;
}
