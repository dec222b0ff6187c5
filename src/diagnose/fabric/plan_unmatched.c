/* Names of the cabling plan that match nothing, or several nodes. What the planned cable's other
 * end leads to shows the likely cause. */
#include "histogram.h"
#include "plan.h"

/* Past this many, the plan is wrong as a whole. */
enum {
    NAMES_SHOWN = 24
};

enum cause {
    CAUSE_NO_LINK,      /* the other end's port is empty */
    CAUSE_OTHER_NAME,   /* it leads to a node that the plan does not name */
    CAUSE_ADAPTER_NAME, /* it leads to the right host, whose adapters are named otherwise */
    CAUSE_NO_SUCH_PORT, /* of a switch */
    CAUSE_ELSEWHERE,    /* the plan gives no ports, and no cable joins the two devices */
    CAUSE_SEVERAL,
    CAUSE_UNKNOWN,
    CAUSE_UNSEEN
};

struct unmatched {
    enum cause cause;
    size_t side; /* in the first of the cables */
    ARRAY(uint32_t) cables;
    place_list places;
};

static enum cause cause_of(const struct plan_check *plan, const struct matched_cable *cable,
                           size_t side)
{
    const struct fabric *fabric = plan->check->fabric;
    const struct matched_end *end = &cable->ends[side];
    uint32_t port = cable->ends[!side].port,
             peer = port == NONE ? NONE : fabric->ports.items[port].peer;
    if (end->match == MATCH_SEVERAL)
        return CAUSE_SEVERAL;
    if (end->match == MATCH_NO_PORT && fabric->nodes.items[end->node].type == NODE_SWITCH)
        return CAUSE_NO_SUCH_PORT;
    if (end->match == MATCH_NO_PORT && end->leads_to_device &&
        !(plan->check->marks[peer] & MARK_PLANNED))
        return CAUSE_ADAPTER_NAME;
    if (!fabric_shows_absence(fabric, port))
        return CAUSE_UNSEEN;
    if (end->match == MATCH_DEVICE)
        return CAUSE_ELSEWHERE;
    if (end->match == MATCH_NO_PORT || (port != NONE && peer == NONE))
        return CAUSE_NO_LINK;
    return peer != NONE && !plan->named[fabric->ports.items[peer].node] ? CAUSE_OTHER_NAME
                                                                        : CAUSE_UNKNOWN;
}

static struct finding *describe(const struct plan_check *plan, const struct unmatched *name)
{
    struct fabric_check *check = plan->check;
    const struct planned_end *ends = plan->cables[*name->cables.items].ends,
                             *end = &ends[name->side];
    const struct matched_end *matched = plan->matched[*name->cables.items].ends;
    uint32_t port = matched[!name->side].port,
             peer = port == NONE ? NONE : check->fabric->ports.items[port].peer;
    struct findings *findings = check->findings;
    struct finding *finding;
    switch (name->cause) {
    case CAUSE_NO_LINK:
        finding = matched[name->side].match == MATCH_NO_PORT
                      ? findings_add(findings, "missing-cable", SEVERITY_FAULT,
                                     "%s has no link on %s", end->device, end->port)
                      : findings_add(findings, "missing-cable", SEVERITY_FAULT,
                                     "%s is not on the fabric: its planned ports have no link",
                                     end->device);
        finding_advise(finding,
                       "Check that it has power, then plug in, reseat or replace the cable.");
        return finding;
    case CAUSE_OTHER_NAME:
        finding = findings_add(findings, "unmatched-name", SEVERITY_FAULT,
                               "Nothing is called %s; in its place is %s", end->device,
                               check_name(check, check->fabric->ports.items[peer].node).text);
        finding_advise(finding, "If that is the same device, correct the plan or the node's "
                                "description, or give --node-name-map.");
        return finding;
    case CAUSE_ADAPTER_NAME:
        finding =
            findings_add(findings, "unmatched-name", SEVERITY_WARNING,
                         "%s reached the right host, but the adapter was not checked: the plan has "
                         "'%s' where the fabric has %s",
                         words_counted(name->cables.count, "planned cable", "planned cables").text,
                         end->port, check_label(check, peer).text);
        finding_advise(finding,
                       "Name the adapters in the plan as their descriptions do, or check in a run, "
                       "where hosts also give their device and interface names.");
        return finding;
    case CAUSE_NO_SUCH_PORT:
        finding = findings_add(findings, "unmatched-name", SEVERITY_FAULT, "%s has no port '%s'",
                               end->device, end->port);
        finding_advise(finding, "Check the switch's model and split mode against the plan. A "
                                "spreadsheet may also have turned a label into a date.");
        return finding;
    case CAUSE_ELSEWHERE:
        finding = findings_add(findings, "miscabled", SEVERITY_FAULT, "%s is not cabled to %s",
                               ends[0].device, ends[1].device);
        finding_advise(finding, "Move the cable, or correct the plan.");
        return finding;
    case CAUSE_SEVERAL:
        finding =
            findings_add(findings, "unmatched-name", SEVERITY_WARNING,
                         "Several nodes match %s, so its cables were not checked", end->device);
        finding_advise(finding,
                       "One is %s. Give each its own name with --node-name-map, or name the "
                       "adapter or board with the port.",
                       check_name(check, matched[name->side].node).text);
        return finding;
    default:
        finding = findings_add(findings, "unmatched-name", SEVERITY_FAULT,
                               "Nothing on the fabric is called %s", end->device);
        finding_advise(
            finding, "It is off, or has another name. Correct the plan, or give --node-name-map.");
        return finding;
    }
}

static void report(const struct plan_check *plan, struct unmatched *name)
{
    struct finding *finding = describe(plan, name);
    for (size_t i = 0; i < LESSER(name->cables.count, 4); i++) {
        char *text = plan_describe(&plan->cables[name->cables.items[i]]);
        check_append(&finding->detail, ", ", "%s%s", i ? "" : "The plan has ", text);
        free(text);
    }
    if (name->cables.count > 4)
        check_append(&finding->detail, " ", "and %zu more", name->cables.count - 4);
    check_append(&finding->detail, "", ".");
    finding_number(finding, "cables", (double)name->cables.count);
    plan_add_evidence(plan, finding, name->cables.items, name->cables.count);
    ARRAY_EACH (place, name->places)
        places_add(&finding->where, *place);
}

struct unmatched_names {
    ARRAY(struct unmatched) all;
    struct map by_key;
};

static void add_end(struct plan_check *plan, struct unmatched_names *names, uint32_t cable,
                    size_t side)
{
    const struct matched_end *end = &plan->matched[cable].ends[side];
    const struct planned_end *planned = &plan->cables[cable].ends[side];
    enum cause cause = cause_of(plan, &plan->matched[cable], side);
    /* A name is reported once. Each missing or misplaced cable of a device that is there is its own
     * mistake, while adapters that are named otherwise are one mistake for the whole plan. */
    bool is_own =
        end->match != MATCH_NO_DEVICE && (cause == CAUSE_NO_LINK || cause == CAUSE_ELSEWHERE);
    uint64_t key = cause == CAUSE_ADAPTER_NAME
                       ? 1
                       : histogram_group(text_hash(planned->device),
                                         is_own ? text_hash(planned->port) : end->match);
    if (cause == CAUSE_UNSEEN) {
        plan->unseen++;
        return;
    }
    uint32_t index = map_get(&names->by_key, key);
    struct unmatched *name =
        index < names->all.count ? &names->all.items[index] : ARRAY_ADD(names->all);
    if (index == NONE) {
        map_put(&names->by_key, key, (uint32_t)names->all.count - 1);
        name->cause = CAUSE_UNKNOWN;
    }
    *ARRAY_ADD(name->cables) = cable;
    /* The first cable that shows a cause speaks for the name. */
    if (name->cause == CAUSE_UNKNOWN) {
        name->cables.items[name->cables.count - 1] = *name->cables.items;
        *name->cables.items = cable;
        name->cause = cause;
        name->side = side;
    }
    uint32_t port = plan->matched[cable].ends[!side].port;
    if (port == NONE)
        return;
    plan->check->marks[port] |= cause == CAUSE_NO_LINK ? MARK_OFF_PLAN : 0;
    if (name->places.count < PLACES_SHOWN)
        places_add(&name->places, check_place(plan->check, port));
}

void plan_report_unmatched(struct plan_check *plan)
{
    struct unmatched_names names = {0};
    size_t count = plan->check->record->cabling.count;
    for (uint32_t cable = 0; cable < count; cable++) {
        const struct matched_end *ends = plan->matched[cable].ends;
        /* Of two ends without a port, one that matches nothing explains the other. */
        size_t side = ends[1].match > ends[0].match;
        if (ends[side].match != MATCH_PORT)
            add_end(plan, &names, cable, side);
        if (ends[!side].match >= MATCH_NO_DEVICE && fabric_shows_absence(plan->check->fabric, NONE))
            add_end(plan, &names, cable, !side);
    }
    for (uint32_t cable = 0; cable < count; cable++)
        for (size_t side = 0; side < 2; side++)
            if (plan->matched[cable].ends[side].port != NONE)
                plan->check->marks[plan->matched[cable].ends[side].port] |= MARK_PLANNED;
    size_t unknown = 0, first_hidden = 0;
    ARRAY_EACH (name, names.all) {
        if ((name->cause != CAUSE_UNKNOWN && name->cause != CAUSE_OTHER_NAME) ||
            unknown++ < NAMES_SHOWN)
            report(plan, name);
        else if (!first_hidden)
            first_hidden = (size_t)(name - names.all.items);
    }
    if (unknown > NAMES_SHOWN) {
        const struct unmatched *name = &names.all.items[first_hidden];
        finding_advise(findings_add(plan->check->findings, "unmatched-name", SEVERITY_FAULT,
                                    "%zu more names of the plan match nothing, such as %s",
                                    unknown - NAMES_SHOWN,
                                    plan->cables[*name->cables.items].ends[name->side].device),
                       "See that the plan is this fabric's. If the nodes have other names, give "
                       "--node-name-map.");
    }
    ARRAY_EACH (name, names.all) {
        ARRAY_FREE(name->cables);
        ARRAY_FREE(name->places);
    }
    ARRAY_FREE(names.all);
    map_free(&names.by_key);
}
