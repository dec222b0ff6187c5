/* One cause, one finding: gathers the places that have the same thing wrong. */
#include "host_checks.h"

struct complaint_group {
    struct complaint complaint;
    place_list places;
};

/* A --known line accepts a whole finding, so the places that it names must have their own. */
static size_t known_line(const struct record *record, const char *kind, struct place place)
{
    ARRAY_EACH (oddity, record->known)
        if (oddity->guid == place.guid && (oddity->port < 0 || oddity->port == place.port) &&
            strcmp(oddity->kind, kind) == 0)
            return (size_t)(oddity - record->known.items) + 1;
    return 0;
}

void complaints_add(struct complaints *complaints, const struct complaint *complaint,
                    struct place place)
{
    uint64_t cause = vote_group(text_hash(complaint->text), text_hash(complaint->detail));
    cause = vote_group(cause, known_line(complaints->record, complaint->kind, place));
    cause = vote_group(cause, complaint->severity);
    if (map_get(&complaints->by_cause, cause) == NONE) {
        map_put(&complaints->by_cause, cause, (uint32_t)complaints->groups.count);
        ARRAY_ADD(complaints->groups)->complaint = *complaint;
    }
    places_add(&complaints->groups.items[map_get(&complaints->by_cause, cause)].places, place);
}

char *places_in_brief(const place_list *places)
{
    enum {
        NAMED_MAX = 3
    };
    char *text = text_format("%s", "");
    for (size_t i = 0; i < places->count && i <= NAMED_MAX; i++) {
        const char *joint = !i ? "" : i + 1 == places->count ? " and " : ", ";
        char *longer = i == NAMED_MAX
                           ? text_format("%s and %zu more", text, places->count - i)
                           : text_format("%s%s%s", text, joint, place_label(places->items[i]).text);
        free(text);
        text = longer;
    }
    return text;
}

void complaints_report(struct complaints *complaints, struct findings *findings)
{
    ARRAY_EACH (group, complaints->groups) {
        const struct complaint *complaint = &group->complaint;
        char *names = places_in_brief(&group->places);
        struct finding *finding = findings_add(findings, complaint->kind, complaint->severity,
                                               "%s: %s", names, complaint->text);
        free(names);
        if (*complaint->detail)
            finding_detail(finding, "%s", complaint->detail);
        if (complaint->advice)
            finding_advise(finding, "%s", complaint->advice);
        if (complaint->check)
            finding_text(finding, "check", "%s", complaint->check);
        finding->where = group->places;
    }
    ARRAY_FREE(complaints->groups);
    map_free(&complaints->by_cause);
}

void complaints_about_ports(const struct record *record, port_judge *judge, const void *context,
                            struct findings *findings)
{
    struct complaints complaints = {.record = record};
    ARRAY_EACH (port, record->roster.ports) {
        struct complaint complaint = {0};
        if (port_was_inspected(port) && judge(port, context, &complaint))
            complaints_add(&complaints, &complaint, place_of_roster_port(port));
    }
    complaints_report(&complaints, findings);
}
