/* One cause, one finding: gathers the places that have the same thing wrong. */
#include "host_checks.h"
#include "ibmatrix/known.h"

struct problem_group {
    struct problem problem;
    place_list places;
};

void problem_write(char *field, size_t size, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(field, size, format, arguments);
    va_end(arguments);
}

/* A --known line accepts a whole finding, so the places that it names must have their own. */
static size_t known_line(const struct record *record, const char *kind, struct place place)
{
    ARRAY_EACH (oddity, record->known)
        if (strcmp(oddity->kind, kind) == 0 && known_names_place(oddity, &place))
            return (size_t)(oddity - record->known.items) + 1;
    return 0;
}

void problems_add(struct problems *problems, const struct problem *problem, struct place place)
{
    uint64_t cause = histogram_group(text_hash(problem->text), text_hash(problem->detail));
    cause = histogram_group(cause, known_line(problems->record, problem->kind, place));
    cause = histogram_group(cause, text_hash(problem->kind) + problem->severity);
    if (map_get(&problems->by_cause, cause) == NONE) {
        map_put(&problems->by_cause, cause, (uint32_t)problems->groups.count);
        ARRAY_ADD(problems->groups)->problem = *problem;
    }
    places_add(&problems->groups.items[map_get(&problems->by_cause, cause)].places, place);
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

void problems_report(struct problems *problems, struct findings *findings)
{
    ARRAY_EACH (group, problems->groups) {
        const struct problem *problem = &group->problem;
        char *names = places_in_brief(&group->places);
        struct finding *finding = findings_add(findings, problem->kind, problem->severity, "%s: %s",
                                               names, problem->text);
        free(names);
        if (*problem->detail)
            finding_detail(finding, "%s", problem->detail);
        if (problem->advice)
            finding_advise(finding, "%s", problem->advice);
        if (problem->check)
            finding_text(finding, "check", "%s", problem->check);
        finding->where = group->places;
    }
    ARRAY_FREE(problems->groups);
    map_free(&problems->by_cause);
}

void problems_of_ports(const struct record *record, port_check *check, const void *context,
                       struct findings *findings)
{
    struct problems problems = {.record = record};
    ARRAY_EACH (port, record->roster.ports) {
        struct problem problem = {0};
        if (port_was_inspected(port) && check(port, context, &problem))
            problems_add(&problems, &problem, place_of_roster_port(port));
    }
    problems_report(&problems, findings);
}

struct map hosts_in_findings(const struct findings *findings, const char *kind)
{
    struct map hosts = {0};
    ARRAY_EACH (finding, findings->all)
        if (strcmp(finding->kind, kind) == 0)
            ARRAY_EACH (place, finding->where)
                tally_add(&hosts, text_hash(place->host));
    return hosts;
}
