/* Routing holes and loops, one finding for each cause. */
#include "vote.h"
#include "walker.h"

/* Past this many causes the tables are wrong as a whole. */
enum {
    BREAKAGES_SHOWN = 32,
    BREAKAGES_KEPT = 4096
};

struct sighting {
    enum fate fate;
    uint32_t ports[PLACES_SHOWN];
    size_t port_count;
    uint64_t key; /* the same for the same ports in any order */
    uint32_t flow, own_flow;
};

static void add_port(struct sighting *sighting, const struct step *step)
{
    uint32_t port = step->first_port + step->number;
    if (sighting->port_count < COUNT_OF(sighting->ports))
        sighting->ports[sighting->port_count] = port;
    sighting->port_count++;
    sighting->key += vote_group(port, sighting->fate);
}

static void file_sighting(struct walker *walker, const struct sighting *sighting)
{
    struct walk *walk = walker->walk;
    uint32_t index = map_get(&walker->breakage_by_key, sighting->key);
    if (index == NONE) {
        /* Random tables have as many causes as entries. Own ones are never dropped before these. */
        if (walk->breakages.count >= (size_t)BREAKAGES_KEPT * (sighting->own_flow ? 2 : 1))
            return;
        index = (uint32_t)walk->breakages.count;
        map_put(&walker->breakage_by_key, sighting->key, index);
        struct breakage *added = ARRAY_ADD(walk->breakages);
        *added = (struct breakage){
            .fate = sighting->fate, .port_count = sighting->port_count, .last_target = NONE};
        size_t listed = LESSER(sighting->port_count, COUNT_OF(sighting->ports));
        memcpy(ARRAY_EXTEND(added->ports, listed), sighting->ports, listed * sizeof(uint32_t));
    }
    struct breakage *breakage = &walk->breakages.items[index];
    if (breakage->lids < COUNT_OF(breakage->targets))
        breakage->targets[breakage->lids] = walker->target;
    breakage->lids++;
    uint32_t counted = breakage->last_target == walker->target.port ? breakage->last_pairs : 0;
    breakage->last_target = walker->target.port;
    breakage->last_pairs = GREATER(counted, sighting->flow);
    breakage->pairs += breakage->last_pairs - counted;
    breakage->own_pairs += sighting->own_flow;
}

void walker_note_breakages(struct walker *walker)
{
    /* A LID that many switches lack is one cause, and so is a switch that lacks many. */
    struct sighting unlisted = {.fate = FATE_NO_ENTRY};
    for (size_t i = 0; i < walker->visited; i++) {
        const struct step *step = &walker->steps[walker->order[i]];
        if (step->next != NONE || !step->flow || step->fate <= FATE_UNKNOWN)
            continue;
        struct sighting single = {.fate = step->fate};
        struct sighting *sighting = step->fate == FATE_NO_ENTRY ? &unlisted : &single;
        sighting->flow += step->flow;
        sighting->own_flow += step->own_flow;
        const struct step *member = step;
        do {
            if (step->fate == FATE_LOOP)
                member = &walker->steps[walker->leads_to[member->first_channel + member->number]];
            add_port(sighting, member);
        } while (member != step);
        if (sighting == &single)
            file_sighting(walker, sighting);
    }
    if (unlisted.port_count)
        file_sighting(walker, &unlisted);
}

/* "LID 7 (node02[1])", or "LIDs 7, 8, 9, 12 and 30 more". */
static char *describe_targets(const struct exam *exam, const struct breakage *breakage)
{
    if (breakage->lids == 1)
        return text_format("LID %u (%s)", breakage->targets->lid,
                           exam_label(exam, breakage->targets->port).text);
    char *text = NULL;
    for (size_t i = 0; i < LESSER(breakage->lids, COUNT_OF(breakage->targets)); i++)
        exam_append(&text, ", ", "%s%u", i ? "" : "LIDs ", breakage->targets[i].lid);
    if (breakage->lids > COUNT_OF(breakage->targets))
        exam_append(&text, " ", "and %zu more", breakage->lids - COUNT_OF(breakage->targets));
    return text;
}

static char *describe(const struct exam *exam, const struct breakage *breakage, const char *targets)
{
    const struct fabric_port *port = &exam->fabric->ports.items[*breakage->ports.items];
    const char *name = exam_name(exam, port->node);
    char *text = NULL;
    switch (breakage->fate) {
    case FATE_NO_ENTRY:
        if (breakage->port_count == 1)
            return text_format("%s has no route to %s", name, targets);
        return text_format(
            "%s and %s have no route to %s", name,
            words_counted(breakage->port_count - 1, "more switch", "more switches").text, targets);
    case FATE_DEAD_PORT:
        return text_format("%s routes %s to port %u, which has no link", name, targets,
                           port->number);
    case FATE_WRONG_PORT:
        if (!port->number)
            return text_format("%s routes %s to itself", name, targets);
        return text_format("%s routes %s to port %u, which leads to %s", name, targets,
                           port->number, exam_label(exam, port->peer).text);
    default:
        exam_append(&text, "", "Packets for %s circle:", targets);
        ARRAY_EACH (member, breakage->ports)
            exam_append(&text, " ", "%s ->", exam_label(exam, *member).text);
        exam_append(&text, " ", "%s", breakage->ports.count < breakage->port_count ? "..." : name);
        return text;
    }
}

static const char *advice_for(const struct breakage *breakage)
{
    if (breakage->fate == FATE_DEAD_PORT)
        return "If a cable belongs in that port, reseat or replace it. Then see why the subnet "
               "manager has not rerouted.";
    return "Have the subnet manager route again (kill -HUP). If this stays, read its log, and look "
           "for a no-up-down-path finding.";
}

static void report(struct walk *walk, const struct breakage *breakage)
{
    struct exam *exam = walk->exam;
    char *targets = describe_targets(exam, breakage), *message = describe(exam, breakage, targets);
    struct finding *finding =
        exam_report(exam, breakage->fate == FATE_LOOP ? "routing-loop" : "routing-hole",
                    SEVERITY_FAULT, breakage->own_pairs, "%s", message);
    finding_detail(finding, "The tables leave %s of host ports without a path.",
                   words_counted(breakage->pairs, "pair", "pairs").text);
    finding_advise(finding, "%s", advice_for(breakage));
    finding_number(finding, "lid", breakage->targets->lid);
    finding_number(finding, "lids", (double)breakage->lids);
    finding_number(finding, "pairs", (double)breakage->pairs);
    finding_text(finding, "destination", "%s", exam_label(exam, breakage->targets->port).text);
    ARRAY_EACH (port, breakage->ports)
        places_add(&finding->where, exam_place(exam, *port));
    free(targets);
    free(message);
}

static int compare_harm(const void *left, const void *right)
{
    const struct breakage *a = left, *b = right;
    if (a->own_pairs != b->own_pairs)
        return COMPARE(b->own_pairs, a->own_pairs);
    if (a->pairs != b->pairs)
        return COMPARE(b->pairs, a->pairs);
    if (a->targets->lid != b->targets->lid)
        return COMPARE(a->targets->lid, b->targets->lid);
    return COMPARE(*a->ports.items, *b->ports.items);
}

void report_breakages(struct walk *walk)
{
    size_t shown = 0, rest = 0;
    bool in_scope = false;
    ARRAY_SORT(walk->breakages, compare_harm);
    ARRAY_EACH (breakage, walk->breakages) {
        if (breakage->reported)
            continue;
        if (shown++ < BREAKAGES_SHOWN) {
            report(walk, breakage);
        } else {
            rest++;
            in_scope |= breakage->own_pairs > 0;
        }
    }
    if (rest)
        finding_advise(exam_report(walk->exam, "routing-hole", SEVERITY_FAULT, in_scope,
                                   "Routes break in at least %zu more places", rest),
                       "Have the subnet manager route again, and check once more.");
}
