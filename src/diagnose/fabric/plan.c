/* Holds the cabling against the plan. The user named these cables, so one that is wrong is a fault
 * even where a run's paths do not cross it. */
#include "plan.h"

char *plan_describe(const struct planned_cable *cable)
{
    const struct planned_end *ends = cable->ends;
    char *text = NULL, *notes = NULL;
    for (size_t side = 0; side < 2; side++) {
        check_append(&text, " <-> ", "%s", ends[side].device);
        if (*ends[side].port)
            check_append(&text, "", "[%s]", ends[side].port);
    }
    if (*cable->label)
        check_append(&notes, "", "cable %s", cable->label);
    for (size_t side = 0; side < 2; side++)
        if (*ends[side].rack && (!side || strcmp(ends[0].rack, ends[1].rack) != 0))
            check_append(&notes, side && *ends[0].rack ? " to " : ", ", "rack %s", ends[side].rack);
    if (notes)
        check_append(&text, " ", "(%s)", notes);
    free(notes);
    return text;
}

void plan_add_evidence(const struct plan_check *plan, struct finding *finding,
                       const uint32_t *cables, size_t count)
{
    char *labels = NULL, *racks = NULL;
    for (size_t i = 0; i < LESSER(count, PLACES_SHOWN); i++) {
        const struct planned_cable *cable = &plan->cables[cables[i]];
        if (*cable->label)
            check_append(&labels, ", ", "%s", cable->label);
        for (size_t side = 0; side < 2; side++)
            if (*cable->ends[side].rack)
                check_append(&racks, ", ", "%s", cable->ends[side].rack);
    }
    if (labels)
        finding_text(finding, "labels", "%s", labels);
    if (racks)
        finding_text(finding, "racks", "%s", racks);
    free(labels);
    free(racks);
}

/* The fabric's nodes, cabled as planned. */
struct planned_fabric {
    struct plan_check *plan;
    struct fabric fabric;
    uint32_t *cable_at; /* by port: the index of its planned cable */
    size_t unknown_rates;
};

static uint32_t peer_of(const struct fabric *fabric, uint32_t port)
{
    return port == NONE ? NONE : fabric->ports.items[port].peer;
}

/* A cable may be listed from both its ends. Of two that claim one port, the one that is really
 * there is laid first. */
static void lay_cables(struct planned_fabric *planned)
{
    struct plan_check *plan = planned->plan;
    const struct fabric *actual = plan->check->fabric;
    ARRAY(uint32_t) conflicts = {0};
    for (int as_planned = 1; as_planned >= 0; as_planned--) {
        for (uint32_t cable = 0; cable < plan->check->record->cabling.count; cable++) {
            uint32_t a = plan->matched[cable].ends[0].port, b = plan->matched[cable].ends[1].port;
            if (a == NONE || b == NONE || as_planned != (peer_of(actual, a) == b) ||
                peer_of(&planned->fabric, a) == b)
                continue;
            if (a == b || peer_of(&planned->fabric, a) != NONE ||
                peer_of(&planned->fabric, b) != NONE) {
                *ARRAY_ADD(conflicts) = cable;
                continue;
            }
            fabric_connect(&planned->fabric, a, b);
            planned->cable_at[a] = planned->cable_at[b] = cable;
            plan->check->marks[a] |= MARK_PLANNED;
            plan->check->marks[b] |= MARK_PLANNED;
        }
    }
    if (conflicts.items) {
        char *first = plan_describe(&plan->cables[*conflicts.items]);
        struct finding *finding = findings_add(
            plan->check->findings, "unmatched-name", SEVERITY_WARNING,
            "%s not checked, because the plan gives one port to two cables",
            words_counted(conflicts.count, "planned cable was", "planned cables were").text);
        finding_detail(finding, "The first is %s.", first);
        finding_advise(finding, "Correct the plan: a row was probably copied and not changed.");
        plan_add_evidence(plan, finding, conflicts.items, conflicts.count);
        free(first);
    }
    ARRAY_FREE(conflicts);
}

static struct finding *add_fault(struct planned_fabric *planned, const char *kind, char *message,
                                 const uint32_t *ports, size_t count)
{
    struct fabric_check *check = planned->plan->check;
    struct finding *finding = findings_add(check->findings, kind, SEVERITY_FAULT, "%s", message);
    uint32_t cables[2];
    for (size_t i = 0; i < count; i++) {
        cables[i] = planned->cable_at[ports[i]];
        char *text = plan_describe(&planned->plan->cables[cables[i]]);
        check_append(&finding->detail, " ", "%s %s%s", i ? "and" : "The plan has", text,
                     i + 1 == count ? "." : "");
        free(text);
        check->marks[ports[i]] |= MARK_OFF_PLAN;
        check->marks[peer_of(&planned->fabric, ports[i])] |= MARK_OFF_PLAN;
    }
    plan_add_evidence(planned->plan, finding, cables, count);
    free(message);
    return finding;
}

static void check_rate(struct planned_fabric *planned, uint32_t port)
{
    struct fabric_check *check = planned->plan->check;
    const struct fabric_port *ports = check->fabric->ports.items;
    uint32_t peer = ports[port].peer;
    uint32_t slower =
        fabric_link_gbps(check->fabric, peer) < fabric_link_gbps(check->fabric, port) ? peer : port;
    double wanted = planned->plan->cables[planned->cable_at[port]].gbps,
           gbps = fabric_link_gbps(check->fabric, slower);
    planned->unknown_rates += wanted > 0 && !(gbps > 0);
    /* Plans round rates, and the next rate down is at least a fifth lower. */
    if (!(gbps > 0) || gbps >= 0.9 * wanted)
        return;
    struct words rate = words_link(ports[slower].speed, ports[slower].lanes);
    struct finding *finding =
        add_fault(planned, "reduced-link",
                  text_format("%s <-> %s runs at %s, which is %s of the %s planned",
                              check_label(check, port).text, check_label(check, peer).text,
                              rate.text, words_rate(gbps).text, words_rate(wanted).text),
                  &port, 1);
    finding_advise(finding,
                   "Check the cable's type and both ports' settings, then reseat or replace it.");
    finding_text(finding, "rate", "%s", rate.text);
    finding_number(finding, "planned_gbps", wanted);
    check_add_cable(check, finding, port);
}

/* Two cables that have changed places are one mistake. */
static void report_moved(struct planned_fabric *planned, uint32_t port)
{
    struct fabric_check *check = planned->plan->check;
    uint32_t wanted = peer_of(&planned->fabric, port), found = peer_of(check->fabric, port);
    uint32_t ends[] = {port, peer_of(&planned->fabric, found)};
    bool swapped = ends[1] != NONE && peer_of(check->fabric, ends[1]) == wanted;
    /* The plan's order does not depend on where discovery began. */
    if (swapped && planned->cable_at[ends[1]] < planned->cable_at[port]) {
        report_moved(planned, ends[1]);
        return;
    }
    struct finding *finding = add_fault(
        planned, "miscabled",
        swapped ? text_format("The cables of %s and %s are swapped", check_label(check, port).text,
                              check_label(check, ends[1]).text)
                : text_format("%s is cabled to %s instead of %s", check_label(check, port).text,
                              check_label(check, found).text, check_label(check, wanted).text),
        ends, swapped ? 2 : 1);
    check_add_cable(check, finding, port);
    if (swapped) {
        check_add_cable(check, finding, ends[1]);
        finding_advise(finding, "Swap the two cables, either at those ports or at %s and %s.",
                       check_label(check, found).text, check_label(check, wanted).text);
    } else {
        finding_advise(finding, "Move that cable's end from %s to %s.",
                       check_label(check, found).text, check_label(check, wanted).text);
    }
}

static void report_missing(struct planned_fabric *planned, uint32_t port)
{
    struct fabric_check *check = planned->plan->check;
    uint32_t ends[] = {port, peer_of(&planned->fabric, port)};
    struct finding *finding =
        add_fault(planned, "missing-cable",
                  text_format("The cable %s <-> %s is missing or has no link",
                              check_label(check, ends[0]).text, check_label(check, ends[1]).text),
                  ends, 1);
    finding_advise(finding, "Plug it in, or reseat or replace it.");
    for (size_t side = 0; side < 2; side++)
        places_add(&finding->where, check_place(check, ends[side]));
}

static void report_unplanned(struct fabric_check *check, const cable_change_list *changes)
{
    place_list places = {0};
    size_t count = 0;
    ARRAY_EACH (change, *changes)
        if (change->kind == CABLE_ADDED &&
            !((check->marks[change->after] | check->marks[peer_of(check->fabric, change->after)]) &
              MARK_PLANNED) &&
            count++ < PLACES_SHOWN)
            places_add(&places, check_place(check, change->after));
    if (!count)
        return;
    struct finding *finding =
        findings_add(check->findings, "unplanned-cable", SEVERITY_NOTE, "%s not in the plan",
                     words_counted(count, "cable is", "cables are").text);
    finding->where = places;
    check_detail_places(finding, "At ", count);
    finding_number(finding, "cables", (double)count);
}

static void report_unchecked(struct fabric_check *check, size_t count, const char *what)
{
    if (count)
        finding_advise(
            findings_add(
                check->findings, "not-checked", SEVERITY_WARNING, "%s not checked, because %s",
                words_counted(count, "planned cable was", "planned cables were").text, what),
            "Check the live subnet as root, or give ibnetdiscover's output with --topology.");
}

static void compare_with_plan(struct planned_fabric *planned)
{
    struct fabric_check *check = planned->plan->check;
    cable_change_list changes = {0};
    fabric_compare_cables(&planned->fabric, check->fabric, NULL, NULL, &changes);
    ARRAY_EACH (change, changes) {
        if (change->kind == CABLE_ADDED || check->marks[change->before] & MARK_OFF_PLAN)
            continue;
        const struct fabric_port *ports = check->fabric->ports.items;
        uint32_t peer = peer_of(&planned->fabric, change->before);
        if (change->kind == CABLE_KEPT)
            check_rate(planned, change->before);
        else if (change->kind == CABLE_MOVED)
            report_moved(planned, change->before);
        else if (change->kind == CABLE_LOST &&
                 !(ports[change->before].peer_silent && ports[peer].peer_silent))
            report_missing(planned, change->before);
        else
            planned->plan->unseen++;
    }
    report_unplanned(check, &changes);
    ARRAY_FREE(changes);
}

void check_cabling_plan(struct fabric_check *check)
{
    const struct fabric *fabric = check->fabric;
    const cabling_plan *cables = &check->record->cabling;
    if (!cables->count)
        return;
    if (!fabric->nodes.count || fabric->subnets.items->extent >= EXTENT_OUTLINE) {
        report_unchecked(check, cables->count, "the fabric's cabling is not known");
        return;
    }
    struct plan_check plan = {check, cables->items,
                              .named = memory_new(fabric->nodes.count, sizeof(bool))};
    plan.matched = plan_names_match(check->record, plan.named);
    struct planned_fabric planned = {&plan, *fabric,
                                     .cable_at = memory_new(fabric->ports.count, sizeof(uint32_t))};
    planned.fabric.ports.items = memory_new(fabric->ports.count, sizeof *fabric->ports.items);
    for (size_t port = 0; port < fabric->ports.count; port++) {
        planned.fabric.ports.items[port] = fabric->ports.items[port];
        planned.fabric.ports.items[port].peer = NONE;
    }
    lay_cables(&planned);
    plan_report_unmatched(&plan);
    compare_with_plan(&planned);
    report_unchecked(check, plan.unseen, "that part of the fabric was not read");
    report_unchecked(check, planned.unknown_rates,
                     "the topology has no rate to hold against the plan's");
    free(planned.fabric.ports.items);
    free(planned.cable_at);
    free(plan.matched);
    free(plan.named);
}
