/* Findings for what was different when the suspect paths were read again. */
#include "explain.h"

static bool went_down(const struct paths *paths, const struct change *change)
{
    return change->kind == CHANGE_LINK_STATE && change->after != PORT_ACTIVE &&
           link_is_cabled(paths, change->index);
}

static void mark_reported(struct explanation *explanation, uint32_t link)
{
    explanation->link_reported[link] =
        explanation->link_reported[link_opposite(explanation->paths, link)] = true;
}

/* One dead cable can cut a switch off from the port that asks, so silence alone proves nothing. */
static bool explain_dead_switch(struct explanation *explanation, uint32_t node)
{
    const struct paths *paths = explanation->paths;
    unsigned down = 0;
    ARRAY_EACH (change, explanation->record->changes)
        down += went_down(paths, change) && fabric_switch_of(paths->fabric, change->index) == node;
    if (down < 2)
        return false;
    struct place place = place_of_node(paths->fabric, node);
    struct finding *finding = findings_add(explanation->findings, "dead-switch", SEVERITY_FAULT,
                                           "switch %s went down during the run", place.name);
    finding_detail(finding, "It no longer answers, and %u links to it are down.", down);
    finding_advise(finding, "Check that switch's power, temperature and log.");
    finding_number(finding, "links_down", down);
    places_add(&finding->where, place);
    for (unsigned number = 1; number <= paths->fabric->nodes.items[node].port_count; number++)
        mark_reported(explanation, fabric_port_of(paths->fabric, node, number));
    return true;
}

static void explain_link_down(struct explanation *explanation, const struct change *change)
{
    uint32_t cable = link_cable(explanation->paths, change->index);
    struct finding *finding = findings_add(
        explanation->findings, "dead-link", SEVERITY_FAULT, "%s went from %s to %s during the run",
        component_name(explanation->paths, cable).text, port_state_name(change->before),
        port_state_name(change->after));
    finding_detail(finding, "Pairs that were routed over it blame nothing else.");
    finding_advise(finding, "Unless someone unplugged it, reseat or replace that cable.");
    finding_text(finding, "state", "%s", port_state_name(change->after));
    component_places(explanation->paths, cable, &finding->where);
}

static void explain_reroute(struct explanation *explanation)
{
    const struct change *first = NULL;
    size_t entries = 0;
    ARRAY_EACH (change, explanation->record->changes) {
        if (change->kind != CHANGE_ROUTE ||
            change->index >= explanation->record->fabric.nodes.count)
            continue;
        first = first ? first : change;
        entries++;
    }
    if (!first)
        return;
    struct place place = place_of_node(&explanation->record->fabric, first->index);
    struct finding *finding = findings_add(explanation->findings, "route-change", SEVERITY_WARNING,
                                           "the routes changed during the run");
    finding_detail(
        finding,
        "%s of those read again differ%s: %s now sends LID %u to port %u, not %u. No link "
        "between switches is blamed or cleared by this run's rates.",
        words_counted(entries, "entry", "entries").text, entries > 1 ? "" : "s", place.name,
        first->lid, first->after, first->before);
    finding_advise(finding,
                   "Look in the subnet manager's log for why it rerouted, then run again.");
    finding_number(finding, "entries", (double)entries);
    places_add(&finding->where, place);
    explanation->failure_reported = true;
}

void explain_changes(struct explanation *explanation)
{
    const struct record *record = explanation->record;
    ARRAY_EACH (change, record->changes) {
        bool of_host =
            change->kind == CHANGE_HOST_STATE && change->index < record->roster.ports.count;
        /* The checks of hosts report those. */
        if (of_host)
            mark_reported(explanation, explanation->paths->ports[change->index].send);
        if (change->kind == CHANGE_SILENT && change->index < record->fabric.nodes.count)
            explanation->failure_reported |= explain_dead_switch(explanation, change->index);
        explanation->failure_reported |= of_host;
    }
    ARRAY_EACH (change, record->changes) {
        if (!went_down(explanation->paths, change) || explanation->link_reported[change->index])
            continue;
        explain_link_down(explanation, change);
        mark_reported(explanation, change->index);
        explanation->failure_reported = true;
    }
    explain_reroute(explanation);
}

void explain_silent_switches(struct explanation *explanation)
{
    const struct fabric *fabric = &explanation->record->fabric;
    place_list silent = {0};
    ARRAY_EACH (change, explanation->record->changes)
        if (change->kind == CHANGE_SILENT && change->index < fabric->nodes.count &&
            !explanation->failure_reported)
            places_add(&silent, place_of_node(fabric, change->index));
    if (!silent.count)
        return;
    struct finding *finding =
        findings_add(explanation->findings, "silent-switch", SEVERITY_WARNING,
                     "%s%s no longer answered when read again", silent.items[0].name,
                     silent.count > 1 ? " and others" : "");
    finding_advise(finding, "Run `ibmatrix fabric` to see whether it is back.");
    finding->where = silent;
}
