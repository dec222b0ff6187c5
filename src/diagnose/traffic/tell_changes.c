/* Findings for what was different when the suspect paths were read again. */
#include "telling.h"

static bool went_down(const struct parts *parts, const struct change *change)
{
    return change->kind == CHANGE_LINK_STATE && change->after != PORT_ACTIVE &&
           parts_is_cabled(parts, change->index);
}

static void mark_told(struct telling *telling, uint32_t link)
{
    telling->link_told[link] = telling->link_told[parts_opposite(telling->parts, link)] = true;
}

/* One dead cable can cut a switch off from the surveyor, so silence alone convicts nothing. */
static bool tell_dead_switch(struct telling *telling, uint32_t node)
{
    const struct parts *parts = telling->parts;
    unsigned down = 0;
    ARRAY_EACH (change, telling->record->changes)
        down += went_down(parts, change) && fabric_switch_of(parts->fabric, change->index) == node;
    if (down < 2)
        return false;
    struct place place = place_of_node(parts->fabric, node);
    struct finding *finding = findings_add(telling->findings, "dead-switch", SEVERITY_FAULT,
                                           "switch %s went down during the run", place.name);
    finding_detail(finding, "It no longer answers, and %u links to it are down.", down);
    finding_advise(finding, "Check that switch's power, temperature and log.");
    finding_number(finding, "links_down", down);
    places_add(&finding->where, place);
    for (unsigned number = 1; number <= parts->fabric->nodes.items[node].port_count; number++)
        mark_told(telling, fabric_port_of(parts->fabric, node, number));
    telling->switch_told[node] = true;
    return true;
}

static void tell_link_down(struct telling *telling, const struct change *change)
{
    uint32_t groups[PART_GROUPS_MAX];
    parts_groups(telling->parts, change->index, groups);
    struct finding *finding = findings_add(
        telling->findings, "dead-link", SEVERITY_FAULT, "%s went from %s to %s during the run",
        part_name(telling->inquiry, groups[0]).text, port_state_name(change->before),
        port_state_name(change->after));
    finding_detail(finding, "Pairs that were routed over it blame nothing else.");
    finding_advise(finding, "Unless someone unplugged it, reseat or replace that cable.");
    finding_text(finding, "state", "%s", port_state_name(change->after));
    part_places(telling->inquiry, groups[0], &finding->where);
}

static void tell_reroute(struct telling *telling)
{
    const struct change *first = NULL;
    size_t entries = 0;
    ARRAY_EACH (change, telling->record->changes) {
        if (change->kind != CHANGE_ROUTE || change->index >= telling->record->fabric.nodes.count)
            continue;
        first = first ? first : change;
        entries++;
    }
    if (!first)
        return;
    double spanning = 0;
    bool still_bad = false;
    ARRAY_EACH (cause, telling->inquiry->causes) {
        if (cause->effect != EFFECT_REROUTED &&
            (cause->effect != EFFECT_CHANGED ||
             parts_kind(telling->parts, cause->part) != PART_ENTRY))
            continue;
        for (enum symptom symptom = 0; symptom < SYMPTOM_COUNT; symptom++)
            spanning += cause->explained[symptom];
        still_bad |= cause->explains_confirmed;
    }
    struct place place = place_of_node(&telling->record->fabric, first->index);
    struct finding *finding = findings_add(
        telling->findings, "route-change", still_bad ? SEVERITY_FAULT : SEVERITY_WARNING,
        "the routes changed during the run%s", still_bad ? ", and pairs fail on the new ones" : "");
    finding_detail(
        finding,
        "%s of those read again differ%s: %s now sends LID %u to port %u, not %u. No link "
        "between switches is blamed or cleared by this run's rates.",
        words_counted(entries, "entry", "entries").text, entries > 1 ? "" : "s", place.name,
        first->lid, first->after, first->before);
    finding_advise(finding,
                   "Look in the subnet manager's log for why it rerouted, then run again.");
    finding_number(finding, "entries", (double)entries);
    finding_number(finding, "measurements", spanning);
    places_add(&finding->where, place);
    telling->inconclusive |= spanning > 0;
    telling->any_failure_told = true;
}

void tell_changes(struct telling *telling)
{
    const struct record *record = telling->record;
    ARRAY_EACH (change, record->changes) {
        bool of_host =
            change->kind == CHANGE_HOST_STATE && change->index < record->roster.ports.count;
        /* The checks of hosts report those. */
        if (of_host)
            mark_told(telling, telling->parts->ports[change->index].send);
        if (change->kind == CHANGE_SILENT && change->index < record->fabric.nodes.count &&
            !telling->switch_told[change->index])
            telling->any_failure_told |= tell_dead_switch(telling, change->index);
        telling->any_failure_told |= of_host;
    }
    ARRAY_EACH (change, record->changes) {
        if (!went_down(telling->parts, change) || telling->link_told[change->index])
            continue;
        tell_link_down(telling, change);
        mark_told(telling, change->index);
        telling->any_failure_told = true;
    }
    tell_reroute(telling);
    /* However mildly a change is reported, the pairs that it spoiled were not measured. */
    ARRAY_EACH (cause, telling->inquiry->causes)
        telling->inconclusive |=
            cause->effect == EFFECT_CHANGED &&
            cause->explained[SYMPTOM_FAILED] + cause->explained[SYMPTOM_SLOW] > 0;
}

void tell_silent_switches(struct telling *telling)
{
    const struct fabric *fabric = &telling->record->fabric;
    place_list silent = {0};
    ARRAY_EACH (change, telling->record->changes)
        if (change->kind == CHANGE_SILENT && change->index < fabric->nodes.count &&
            !telling->any_failure_told)
            places_add(&silent, place_of_node(fabric, change->index));
    if (!silent.count)
        return;
    struct finding *finding =
        findings_add(telling->findings, "silent-switch", SEVERITY_WARNING,
                     "%s%s no longer answered when read again", silent.items[0].name,
                     silent.count > 1 ? " and others" : "");
    finding_advise(finding, "Run `ibmatrix fabric` to see whether it is back.");
    finding->where = silent;
}
