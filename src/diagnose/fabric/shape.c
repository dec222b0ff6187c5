/* OpenSM's rules for a fat tree, from its doc/current-routing.txt and osm_ucast_ftree.c. */
#include "ftree_files.h"
#include "uplinks.h"

/* Beyond this many, a list of departures is of no use to anyone. */
enum {
    DEPARTURES_SHOWN = 500,
    GAPS_SHOWN = 4
};

struct shape_check {
    struct fabric_check *check;
    const struct graph *graph;
    struct histogram usual;
    bool *explained; /* by vertex: a finding about its neighbour covers it */
    size_t departures;
    struct findings unshown;
};

static struct finding *add_departure(struct shape_check *shape, const char *rule, char *message)
{
    struct fabric_check *check = shape->check;
    bool strict = check->record->settings.must_be_fat_tree;
    struct finding *finding =
        findings_add(shape->departures++ < DEPARTURES_SHOWN ? check->findings : &shape->unshown,
                     "not-fat-tree", strict ? SEVERITY_FAULT : SEVERITY_NOTE, "%s", message);
    finding_text(finding, "rule", "%s", rule);
    free(message);
    return finding;
}

static struct label name_of(const struct shape_check *shape, uint32_t vertex)
{
    return check_name(shape->check, shape->graph->vertices.items[vertex].node);
}

static void add_switch(const struct shape_check *shape, struct finding *finding,
                       const struct vertex *vertex)
{
    places_add(&finding->where, place_of_node(shape->check->fabric, vertex->node));
}

static void describe_profiles(const struct shape_check *shape, struct finding *finding,
                              const struct vertex *vertex, enum direction direction)
{
    struct profile own = profile_of(shape->graph, vertex, direction);
    struct profile usual = profile_usual(&shape->usual, vertex->depth, direction);
    finding_detail(finding, "It has %s %s to %s; others on its level have %s to %s.",
                   words_counted(own.cables, "cable", "cables").text,
                   direction == DIRECTION_UP ? "up" : "down",
                   words_counted(own.neighbours, "switch", "switches").text,
                   words_counted(usual.cables, "cable", "cables").text,
                   words_counted(usual.neighbours, "switch", "switches").text);
}

static const char *group_rule(const struct shape_check *shape, const struct vertex *vertex,
                              enum direction direction)
{
    static const char *const rules[2][2] = {{"up-group-count", "up-group-size"},
                                            {"down-group-count", "down-group-size"}};
    return rules[direction][profile_of(shape->graph, vertex, direction).neighbours ==
                            profile_usual(&shape->usual, vertex->depth, direction).neighbours];
}

static char *describe_uplinks(const struct shape_check *shape, const struct vertex *vertex,
                              const struct uplinks *uplinks)
{
    const struct fabric_check *check = shape->check;
    char *gaps = NULL, *text = NULL;
    for (size_t i = 0; i < LESSER(uplinks->missing.count, GAPS_SHOWN); i++) {
        const struct cable_gap *gap = &uplinks->missing.items[i];
        check_append(&gaps, ", ", "%s to %s", words_counted(gap->cables, "cable", "cables").text,
                     name_of(shape, gap->to).text);
        if (gap->port != NONE)
            check_append(&gaps, " ", "(port %u is empty)",
                         check->fabric->ports.items[gap->port].number);
    }
    if (uplinks->missing.count > GAPS_SHOWN)
        check_append(&gaps, " ", "and those to %zu more", uplinks->missing.count - GAPS_SHOWN);
    if (gaps)
        check_append(&text, "", "%s lacks %s", check_name(check, vertex->node).text, gaps);
    for (size_t i = 0; i < LESSER(uplinks->surplus.count, GAPS_SHOWN); i++) {
        const struct cable_gap *gap = &uplinks->surplus.items[i];
        bool sideways = shape->graph->vertices.items[gap->to].depth == vertex->depth;
        check_append(&text, "; ", "%s <-> %s %s", check_label(check, gap->port).text,
                     check_label(check, check->fabric->ports.items[gap->port].peer).text,
                     sideways ? "joins two switches of one level"
                     : gaps   ? "is misplaced"
                              : "is a cable more than its siblings have");
    }
    free(gaps);
    return text ? text
                : text_format("%s is cabled upwards unlike the rest of its level",
                              check_name(check, vertex->node).text);
}

/* A cable within a level is reported once: by the end that lacks an uplink, where one does. */
static void add_sideways(const struct shape_check *shape, const struct vertex *vertex,
                         struct uplinks *uplinks)
{
    const struct graph *graph = shape->graph;
    bool usual = profile_is_usual(graph, &shape->usual, vertex, DIRECTION_UP);
    ARRAY_EACH (bundle, vertex->bundles) {
        const struct vertex *other = &graph->vertices.items[bundle->to];
        if (other->depth != vertex->depth)
            continue;
        bool other_usual = profile_is_usual(graph, &shape->usual, other, DIRECTION_UP);
        if (usual == other_usual ? vertex < other : other_usual)
            *ARRAY_ADD(uplinks->surplus) =
                (struct cable_gap){bundle->to, bundle->cables, bundle->port};
    }
}

static void check_uplinks(struct shape_check *shape, const struct vertex *vertex)
{
    const struct fabric_check *check = shape->check;
    const struct graph *graph = shape->graph;
    bool usual = profile_is_usual(graph, &shape->usual, vertex, DIRECTION_UP);
    struct uplinks uplinks = {0};
    if (uplinks_is_suspect(graph, vertex, &shape->usual))
        uplinks = uplinks_compare(check, graph, vertex, &shape->usual);
    add_sideways(shape, vertex, &uplinks);
    if (usual && !uplinks.surplus.count)
        return;
    const char *rule = !usual                  ? group_rule(shape, vertex, DIRECTION_UP)
                       : uplinks.missing.count ? "down-group-count"
                                               : "same-level-cable";
    struct finding *finding = add_departure(shape, rule, describe_uplinks(shape, vertex, &uplinks));
    if (!usual)
        describe_profiles(shape, finding, vertex, DIRECTION_UP);
    finding_advise(finding, "Correct the cabling.%s", usual ? "" : " Until then, " WITH_FILES);
    ARRAY_EACH (gap, uplinks.surplus) {
        shape->explained[gap->to] = true;
        check_add_cable(check, finding, gap->port);
    }
    ARRAY_EACH (gap, uplinks.missing) {
        shape->explained[gap->to] = true;
        if (gap->port != NONE)
            places_add(&finding->where, check_place(check, gap->port));
        else if (!finding->where.count)
            add_switch(shape, finding, vertex);
        add_switch(shape, finding, &graph->vertices.items[gap->to]);
    }
    char *counts = NULL; /* for each of the last switches that `where` names without a port */
    ARRAY_EACH (gap, uplinks.missing)
        check_append(&counts, " ", "%u", gap->cables);
    if (counts)
        finding_text(finding, "cables_missing", "%s", counts);
    free(counts);
    if (!finding->where.count)
        add_switch(shape, finding, vertex);
    uplinks_free(&uplinks);
}

static void check_downlinks(struct shape_check *shape, const struct vertex *vertex)
{
    const struct graph *graph = shape->graph;
    if (vertex->depth >= graph->leaf_depth || shape->explained[vertex - graph->vertices.items] ||
        profile_is_usual(graph, &shape->usual, vertex, DIRECTION_DOWN))
        return;
    struct finding *finding =
        add_departure(shape, group_rule(shape, vertex, DIRECTION_DOWN),
                      text_format("%s is cabled downwards unlike the rest of its level",
                                  check_name(shape->check, vertex->node).text));
    describe_profiles(shape, finding, vertex, DIRECTION_DOWN);
    finding_advise(finding, WITH_FILES);
    add_switch(shape, finding, vertex);
}

static void check_hosts(struct shape_check *shape, const struct vertex *vertex)
{
    const struct fabric_check *check = shape->check;
    struct label name = check_name(check, vertex->node);
    uint32_t leaf_depth = shape->graph->leaf_depth;
    if (vertex->depth == leaf_depth || (vertex->depth < leaf_depth && !vertex->hosts))
        return;
    const char *side = vertex->depth == NONE        ? "has no cable to the rest of the tree"
                       : vertex->depth < leaf_depth ? "is above the leaves"
                                                    : "hangs below the leaves";
    struct finding *finding =
        add_departure(shape, "hosts-on-one-level",
                      text_format("%s %s, and has %s", name.text, side,
                                  words_counted(vertex->hosts, "host port", "host ports").text));
    add_switch(shape, finding, vertex);
    EACH_PORT_OF (port, check->fabric, vertex->node) {
        uint32_t peer = check->fabric->ports.items[port].peer;
        if (peer != NONE && fabric_is_host_port(check->fabric, peer))
            check_append(&finding->detail, ", ", "%s", check_label(check, peer).text);
    }
    if (finding->detail)
        check_append(&finding->detail, " ", "%s left out of cn-guids.txt.",
                     vertex->hosts == 1 ? "is" : "are");
    finding_advise(finding, WITH_FILES);
}

/* The rules that no root file lifts. */
static void check_whole(struct shape_check *shape)
{
    const struct graph *graph = shape->graph;
    const struct fabric *fabric = shape->check->fabric;
    if (graph->leaf_depth >= FAT_TREE_LEVELS_MAX)
        add_departure(shape, "levels",
                      text_format("The tree has %u levels, and OpenSM's ftree takes at most %d",
                                  graph->leaf_depth + 1, FAT_TREE_LEVELS_MAX));
    unsigned lmc = 0;
    ARRAY_EACH (node, graph->nodes)
        EACH_PORT_OF (port, fabric, *node)
            lmc = GREATER(lmc, fabric->ports.items[port].lmc);
    if (lmc)
        finding_advise(add_departure(shape, "lmc",
                                     text_format("The LMC is %u, and OpenSM's ftree needs 0", lmc)),
                       "Set `lmc 0` in opensm.conf, or route with updn.");
}

static void report_other_shape(struct shape_check *shape)
{
    const struct graph *graph = shape->graph;
    size_t count = graph->vertices.count;
    const char *why = !count       ? "its ports are cabled to each other"
                      : count == 1 ? "it has one switch"
                                   : "its switches form no levels with the hosts on the lowest";
    struct finding *finding =
        add_departure(shape, "levels", text_format("The subnet is not a fat tree: %s", why));
    if (finding->severity == SEVERITY_NOTE)
        finding_detail(finding, "Other shapes are legitimate, and all other checks apply to them.");
    else
        finding_advise(finding, "Check the cabling between the switches, or leave out --fat-tree.");
}

static void report_undecided(struct shape_check *shape)
{
    struct finding *finding = findings_add(
        shape->check->findings, "unknown-roots",
        shape->check->record->settings.must_be_fat_tree ? SEVERITY_WARNING : SEVERITY_NOTE,
        "The shape was not checked, because the cabling and the hosts that are up do not decide "
        "which switches are the roots");
    finding_detail(finding, "root-guids.txt has none for the subnet of %s.",
                   name_of(shape, 0).text);
    finding_advise(finding, "Check again when more leaves have a host up.");
    shape->departures++;
}

bool check_shape(struct fabric_check *check, const struct graph *graph)
{
    if (graph->extent != EXTENT_WHOLE) {
        if (check->record->settings.must_be_fat_tree)
            findings_add(check->findings, "not-checked", SEVERITY_WARNING,
                         "The shape was not checked, because only part of the cabling is known");
        return false;
    }
    struct shape_check shape = {check, graph, profile_histogram(graph),
                                .explained = memory_new(graph->vertices.count, sizeof(bool))};
    if (graph->shape == SHAPE_TREE) {
        check_whole(&shape);
        ARRAY_EACH (vertex, graph->vertices)
            if (vertex->depth <= graph->leaf_depth)
                check_uplinks(&shape, vertex);
        ARRAY_EACH (vertex, graph->vertices)
            check_hosts(&shape, vertex);
        ARRAY_EACH (vertex, graph->vertices)
            check_downlinks(&shape, vertex);
        shape.departures += !check_ftree_files(check, graph);
    } else if (graph->shape == SHAPE_UNDECIDED) {
        report_undecided(&shape);
    } else {
        report_other_shape(&shape);
    }
    if (shape.unshown.all.count) {
        struct finding *rest =
            findings_add(check->findings, "not-fat-tree", shape.unshown.all.items->severity,
                         "There are %zu more departures from a fat tree", shape.unshown.all.count);
        ARRAY_EACH (finding, shape.unshown.all)
            if (finding->where.count)
                places_add(&rest->where, *finding->where.items);
        check_detail_places(rest, "They are at ", rest->where.count);
    }
    findings_free(&shape.unshown);
    histogram_free(&shape.usual);
    free(shape.explained);
    return !shape.departures;
}
