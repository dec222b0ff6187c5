/* OpenSM's rules for a fat tree, from its doc/current-routing.txt and osm_ucast_ftree.c. */
#include "cabling.h"
#include "ftree_files.h"

/* Beyond this many, a list of departures is of no use to anyone. */
enum {
    DEPARTURES_SHOWN = 500,
    GAPS_SHOWN = 4
};

struct inspection {
    struct exam *exam;
    const struct graph *graph;
    struct vote usual;
    bool *explained; /* by vertex: a finding about its neighbour covers it */
    size_t departures;
    struct findings unshown;
};

static struct finding *depart(struct inspection *inspection, const char *rule, char *message)
{
    struct exam *exam = inspection->exam;
    bool strict = exam->record->settings.must_be_fat_tree;
    struct finding *finding = findings_add(
        inspection->departures++ < DEPARTURES_SHOWN ? exam->findings : &inspection->unshown,
        "not-fat-tree", strict ? SEVERITY_FAULT : SEVERITY_NOTE, "%s", message);
    finding_text(finding, "rule", "%s", rule);
    free(message);
    return finding;
}

static const char *name_of(const struct inspection *inspection, uint32_t vertex)
{
    return exam_name(inspection->exam, inspection->graph->vertices.items[vertex].node);
}

static void add_switch(const struct inspection *inspection, struct finding *finding,
                       const struct vertex *vertex)
{
    places_add(&finding->where, place_of_node(inspection->exam->fabric, vertex->node));
}

static void describe_profiles(const struct inspection *inspection, struct finding *finding,
                              const struct vertex *vertex, enum direction direction)
{
    struct profile own = profile_of(inspection->graph, vertex, direction);
    struct profile usual = profile_usual(&inspection->usual, vertex->rank, direction);
    finding_detail(finding, "It has %s %s to %s; others on its level have %u to %u.",
                   words_counted(own.cables, "cable", "cables").text,
                   direction == DIRECTION_UP ? "up" : "down",
                   words_counted(own.neighbours, "switch", "switches").text, usual.cables,
                   usual.neighbours);
}

static const char *group_rule(const struct inspection *inspection, const struct vertex *vertex,
                              enum direction direction)
{
    static const char *const rules[2][2] = {{"up-group-count", "up-group-size"},
                                            {"down-group-count", "down-group-size"}};
    return rules[direction][profile_of(inspection->graph, vertex, direction).neighbours ==
                            profile_usual(&inspection->usual, vertex->rank, direction).neighbours];
}

static char *describe_cabling(const struct inspection *inspection, const struct vertex *vertex,
                              const struct cabling *cabling)
{
    const struct exam *exam = inspection->exam;
    char *gaps = NULL, *text = NULL;
    for (size_t i = 0; i < LESSER(cabling->missing.count, GAPS_SHOWN); i++) {
        const struct cable_gap *gap = &cabling->missing.items[i];
        exam_append(&gaps, ", ", "%s to %s", words_counted(gap->cables, "cable", "cables").text,
                    name_of(inspection, gap->to));
        if (gap->port != NONE)
            exam_append(&gaps, " ", "(port %u is empty)",
                        exam->fabric->ports.items[gap->port].number);
    }
    if (cabling->missing.count > GAPS_SHOWN)
        exam_append(&gaps, " ", "and those to %zu more", cabling->missing.count - GAPS_SHOWN);
    if (gaps)
        exam_append(&text, "", "%s lacks %s", exam_name(exam, vertex->node), gaps);
    for (size_t i = 0; i < LESSER(cabling->surplus.count, GAPS_SHOWN); i++) {
        const struct cable_gap *gap = &cabling->surplus.items[i];
        bool sideways = inspection->graph->vertices.items[gap->to].rank == vertex->rank;
        exam_append(&text, "; ", "%s <-> %s %s", exam_label(exam, gap->port).text,
                    exam_label(exam, exam->fabric->ports.items[gap->port].peer).text,
                    sideways ? "joins two switches of one level"
                    : gaps   ? "is misplaced"
                             : "is a cable more than its siblings have");
    }
    free(gaps);
    return text ? text
                : text_format("%s is cabled upwards unlike the rest of its level",
                              exam_name(exam, vertex->node));
}

/* A cable within a level is told once: by the end that lacks an uplink, where one does. */
static void add_sideways(const struct inspection *inspection, const struct vertex *vertex,
                         struct cabling *cabling)
{
    const struct graph *graph = inspection->graph;
    bool usual = profile_is_usual(graph, &inspection->usual, vertex, DIRECTION_UP);
    ARRAY_EACH (bundle, vertex->bundles) {
        const struct vertex *other = &graph->vertices.items[bundle->to];
        if (other->rank != vertex->rank)
            continue;
        bool other_usual = profile_is_usual(graph, &inspection->usual, other, DIRECTION_UP);
        if (usual == other_usual ? vertex < other : other_usual)
            *ARRAY_ADD(cabling->surplus) =
                (struct cable_gap){bundle->to, bundle->cables, bundle->port};
    }
}

static void check_uplinks(struct inspection *inspection, const struct vertex *vertex)
{
    const struct exam *exam = inspection->exam;
    const struct graph *graph = inspection->graph;
    bool usual = profile_is_usual(graph, &inspection->usual, vertex, DIRECTION_UP);
    struct cabling cabling = {0};
    if (cabling_is_suspect(graph, vertex, &inspection->usual))
        cabling = cabling_compare(exam, graph, vertex, &inspection->usual);
    add_sideways(inspection, vertex, &cabling);
    if (usual && !cabling.surplus.count)
        return;
    const char *rule = !usual                  ? group_rule(inspection, vertex, DIRECTION_UP)
                       : cabling.missing.count ? "down-group-count"
                                               : "same-level-cable";
    struct finding *finding =
        depart(inspection, rule, describe_cabling(inspection, vertex, &cabling));
    if (!usual)
        describe_profiles(inspection, finding, vertex, DIRECTION_UP);
    finding_advise(finding, "Correct the cabling.%s", usual ? "" : " Until then, " WITH_FILES);
    ARRAY_EACH (gap, cabling.surplus) {
        inspection->explained[gap->to] = true;
        exam_add_cable(exam, finding, gap->port);
    }
    ARRAY_EACH (gap, cabling.missing) {
        inspection->explained[gap->to] = true;
        if (gap->port != NONE)
            places_add(&finding->where, exam_place(exam, gap->port));
        else if (!finding->where.count)
            add_switch(inspection, finding, vertex);
        add_switch(inspection, finding, &graph->vertices.items[gap->to]);
    }
    if (!finding->where.count)
        add_switch(inspection, finding, vertex);
    cabling_free(&cabling);
}

static void check_downlinks(struct inspection *inspection, const struct vertex *vertex)
{
    const struct graph *graph = inspection->graph;
    if (vertex->rank >= graph->leaf_rank || inspection->explained[vertex - graph->vertices.items] ||
        profile_is_usual(graph, &inspection->usual, vertex, DIRECTION_DOWN))
        return;
    struct finding *finding =
        depart(inspection, group_rule(inspection, vertex, DIRECTION_DOWN),
               text_format("%s is cabled downwards unlike the rest of its level",
                           exam_name(inspection->exam, vertex->node)));
    describe_profiles(inspection, finding, vertex, DIRECTION_DOWN);
    finding_advise(finding, WITH_FILES);
    add_switch(inspection, finding, vertex);
}

static void check_hosts(struct inspection *inspection, const struct vertex *vertex)
{
    const struct exam *exam = inspection->exam;
    const char *name = exam_name(exam, vertex->node);
    uint32_t leaf_rank = inspection->graph->leaf_rank;
    if (vertex->rank == leaf_rank || (vertex->rank < leaf_rank && !vertex->hosts))
        return;
    const char *side = vertex->rank == NONE       ? "has no cable to the rest of the tree"
                       : vertex->rank < leaf_rank ? "is above the leaves"
                                                  : "hangs below the leaves";
    struct finding *finding =
        depart(inspection, "hosts-on-one-level",
               text_format("%s %s, and has %s", name, side,
                           words_counted(vertex->hosts, "host port", "host ports").text));
    add_switch(inspection, finding, vertex);
    EACH_PORT_OF (port, exam->fabric, vertex->node) {
        uint32_t peer = exam->fabric->ports.items[port].peer;
        if (peer != NONE && fabric_is_host_port(exam->fabric, peer))
            exam_append(&finding->detail, ", ", "%s", exam_label(exam, peer).text);
    }
    if (finding->detail)
        exam_append(&finding->detail, " ", "%s left out of cn-guids.txt.",
                    vertex->hosts == 1 ? "is" : "are");
    finding_advise(finding, WITH_FILES);
}

/* The rules that no root file lifts. */
static void check_whole(struct inspection *inspection)
{
    const struct graph *graph = inspection->graph;
    const struct fabric *fabric = inspection->exam->fabric;
    if (graph->leaf_rank >= FAT_TREE_LEVELS_MAX)
        depart(inspection, "levels",
               text_format("The tree has %u levels, and OpenSM's ftree takes at most %d",
                           graph->leaf_rank + 1, FAT_TREE_LEVELS_MAX));
    unsigned lmc = 0;
    ARRAY_EACH (node, graph->nodes)
        EACH_PORT_OF (port, fabric, *node)
            lmc = GREATER(lmc, fabric->ports.items[port].lmc);
    if (lmc)
        finding_advise(depart(inspection, "lmc",
                              text_format("The LMC is %u, and OpenSM's ftree needs 0", lmc)),
                       "Set `lmc 0` in opensm.conf, or route with updn.");
}

static void report_other_shape(struct inspection *inspection)
{
    const struct graph *graph = inspection->graph;
    size_t count = graph->vertices.count;
    const char *why = !count       ? "its ports are cabled to each other"
                      : count == 1 ? "it has one switch"
                      : graph->leaf_rank
                          ? "its switches form no levels with the hosts on the lowest"
                          : "no switch stands above two that have hosts";
    struct finding *finding =
        depart(inspection, "levels", text_format("The subnet is not a fat tree: %s", why));
    if (finding->severity == SEVERITY_NOTE)
        finding_detail(finding, "Other shapes are legitimate, and all other checks apply to them.");
    else
        finding_advise(finding, "Check the cabling between the switches, or leave out --fat-tree.");
}

bool check_shape(struct exam *exam, const struct graph *graph)
{
    if (graph->extent != EXTENT_WHOLE) {
        if (exam->record->settings.must_be_fat_tree)
            findings_add(exam->findings, "not-checked", SEVERITY_WARNING,
                         "The shape was not checked, because only part of the cabling is known");
        return false;
    }
    struct inspection inspection = {exam, graph, profile_vote(graph),
                                    .explained = memory_new(graph->vertices.count, sizeof(bool))};
    if (graph->is_tree) {
        check_whole(&inspection);
        ARRAY_EACH (vertex, graph->vertices)
            if (vertex->rank <= graph->leaf_rank)
                check_uplinks(&inspection, vertex);
        ARRAY_EACH (vertex, graph->vertices)
            check_hosts(&inspection, vertex);
        ARRAY_EACH (vertex, graph->vertices)
            check_downlinks(&inspection, vertex);
        inspection.departures += !check_ftree_files(exam, graph);
    } else {
        report_other_shape(&inspection);
    }
    if (inspection.unshown.all.count) {
        struct finding *rest = findings_add(
            exam->findings, "not-fat-tree", inspection.unshown.all.items->severity,
            "There are %zu more departures from a fat tree", inspection.unshown.all.count);
        ARRAY_EACH (finding, inspection.unshown.all)
            if (finding->where.count)
                places_add(&rest->where, *finding->where.items);
        exam_detail_places(rest, "They are at ", rest->where.count);
    }
    findings_free(&inspection.unshown);
    vote_free(&inspection.usual);
    free(inspection.explained);
    return !inspection.departures;
}
