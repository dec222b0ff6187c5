/* Switches, hosts and cables that came, went, moved or changed speed. */
#include "match.h"

struct cabling {
    const struct match *match;
    struct comparison *comparison;
    const struct fabric *before, *after;
};

static struct label label_of(const struct fabric *fabric, uint32_t port)
{
    return place_label(place_of_port(fabric, NULL, port));
}

static uint32_t peer_of(const struct fabric *fabric, uint32_t port)
{
    return port == NONE ? NONE : fabric->ports.items[port].peer;
}

static void compare_speed(struct cabling *cabling, uint32_t before, uint32_t after)
{
    const struct fabric_port *was = &cabling->before->ports.items[before];
    const struct fabric_port *is = &cabling->after->ports.items[after];
    double old_gbps = fabric_link_gbps(cabling->before, before),
           new_gbps = fabric_link_gbps(cabling->after, after);
    if (!(old_gbps > 0 && new_gbps > 0) || (was->speed == is->speed && was->lanes == is->lanes))
        return;
    const char *kind = new_gbps < old_gbps   ? "link-slower"
                       : new_gbps > old_gbps ? "link-faster"
                                             : "link-changed";
    struct finding *change = DIFF_ADD(
        cabling->comparison, kind, new_gbps < old_gbps, "%s <-> %s went from %ux %s to %ux %s",
        label_of(cabling->after, after).text, label_of(cabling->after, is->peer).text, was->lanes,
        link_speed_name(was->speed), is->lanes, link_speed_name(is->speed));
    finding_number(change, "old_gbps", old_gbps);
    finding_number(change, "new_gbps", new_gbps);
    places_add_link(&change->where, cabling->after, NULL, after);
}

static void report_moved(struct cabling *cabling, uint32_t before, uint32_t after)
{
    struct label was = label_of(cabling->before, peer_of(cabling->before, before));
    struct finding *change =
        DIFF_ADD(cabling->comparison,
                 fabric_is_host_port(cabling->before, before) ? "host-moved" : "cable-moved",
                 cabling->comparison->against_plan, "%s is cabled to %s instead of %s",
                 label_of(cabling->after, after).text,
                 label_of(cabling->after, peer_of(cabling->after, after)).text, was.text);
    finding_text(change, "old_peer", "%s", was.text);
    places_add_link(&change->where, cabling->after, NULL, after);

    compare_speed(cabling, before, after);
}

/* A cable that only one side has. partner is that side's map of nodes. */
static void report_one_sided(struct cabling *cabling, const struct fabric *fabric,
                             const uint32_t *partner, uint32_t port)
{
    bool lost = fabric == cabling->before, is_host = fabric_is_host_port(fabric, port);
    uint32_t peer = peer_of(fabric, port);
    /* A switch that came or went speaks for its cables to other switches. */
    if (!is_host && (partner[fabric->ports.items[port].node] == NONE ||
                     partner[fabric->ports.items[peer].node] == NONE))
        return;
    struct label near = label_of(fabric, port), far = label_of(fabric, peer);
    struct finding *change =
        is_host
            ? DIFF_ADD(cabling->comparison, lost ? "host-lost" : "host-added", lost, "%s is %s %s",
                       near.text, lost ? "missing from" : "new on", far.text)
            : DIFF_ADD(cabling->comparison, lost ? "cable-lost" : "cable-added", lost,
                       "the cable %s <-> %s is %s", near.text, far.text, lost ? "missing" : "new");
    places_add_link(&change->where, fabric, NULL, port);
}

static void compare_nodes(struct cabling *cabling)
{
    const struct match *match = cabling->match;
    for (uint32_t node = 0; node < cabling->before->nodes.count; node++) {
        struct place was = place_of_node(cabling->before, node);
        if (match->node_after[node] != NONE) {
            struct place is = place_of_node(cabling->after, match->node_after[node]);
            /* The GUIDs of a planned fabric are often made up. */
            if (is.guid == was.guid || cabling->comparison->against_plan)
                continue;
            places_add(&DIFF_ADD(cabling->comparison, "node-replaced", false,
                                 "%s was replaced: " GUID_FORMAT " is now " GUID_FORMAT, is.name,
                                 was.guid, is.guid)
                            ->where,
                       is);
        } else if (cabling->before->nodes.items[node].type == NODE_SWITCH &&
                   fabric_shows_absence(cabling->after, NONE)) {
            places_add(&DIFF_ADD(cabling->comparison, "switch-lost", true,
                                 "the switch %s (" GUID_FORMAT ") is missing, with its cables",
                                 was.name, was.guid)
                            ->where,
                       was);
        }
    }
    for (uint32_t node = 0; node < cabling->after->nodes.count; node++) {
        struct place is = place_of_node(cabling->after, node);
        if (match->node_before[node] == NONE &&
            cabling->after->nodes.items[node].type == NODE_SWITCH &&
            fabric_shows_absence(cabling->before, NONE))
            places_add(&DIFF_ADD(cabling->comparison, "switch-added", false,
                                 "the switch %s (" GUID_FORMAT ") is new, with its cables", is.name,
                                 is.guid)
                            ->where,
                       is);
    }
}

void diff_cabling(const struct match *match, struct comparison *comparison)
{
    const struct fabric *before = &match->before->fabric, *after = &match->after->fabric;
    struct cabling cabling = {match, comparison, before, after};
    cable_change_list changes = {0};
    compare_nodes(&cabling);
    fabric_compare_cables(before, after, match->node_after, match->node_before, &changes);
    ARRAY_EACH (change, changes) {
        if (change->kind == CABLE_KEPT)
            compare_speed(&cabling, change->before, change->after);
        else if (change->kind == CABLE_MOVED)
            report_moved(&cabling, change->before, change->after);
        else if (change->kind == CABLE_LOST)
            report_one_sided(&cabling, before, match->node_after, change->before);
        else if (change->kind == CABLE_ADDED)
            report_one_sided(&cabling, after, match->node_before, change->after);
    }
    ARRAY_FREE(changes);
}
