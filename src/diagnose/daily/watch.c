/* The diagnosis of a watch: of a few probes while it runs, and of its record at the end. */
#include "../checks.h"
#include "daily.h"
#include "ibmatrix/events.h"

void diagnose_window(const struct record *window, struct findings *findings)
{
    struct diagnosis diagnosis = {0};
    diagnose_traffic(window, &diagnosis);
    ARRAY_EACH (finding, diagnosis.findings.all) {
        bool has_errors = finding->severity == SEVERITY_WARNING &&
                          finding_kind_named(finding->kind)->source == FROM_COUNTER_RISE;
        if (finding->severity == SEVERITY_FAULT || has_errors)
            findings_append_copies(findings, &(struct findings){{finding, 1, 1}});
    }
    diagnosis_free(&diagnosis);
}

static bool names_all_of(const struct finding *event, const struct finding *other)
{
    ARRAY_EACH (place, other->where) {
        bool is_named = false;
        ARRAY_EACH (named, event->where)
            is_named |= strcmp(place_label(*named).text, place_label(*place).text) == 0;
        if (!is_named)
            return false;
    }
    return other->where.count;
}

static struct finding *event_behind(const struct record *record, struct findings *findings,
                                    const struct finding *other)
{
    for (size_t i = 0; i < record->remarks.all.count; i++) {
        struct finding *event = &findings->all.items[i];
        if (finding_evidence_number(event, "events") > 0 && event->severity <= other->severity &&
            (event->severity == SEVERITY_FAULT || !finding_leaves_untested(other)) &&
            names_all_of(event, other))
            return event;
    }
    return NULL;
}

void diagnose_merge_events(const struct record *record, struct findings *findings)
{
    if (!(record->settings.watch_seconds > 0))
        return;
    struct findings merged = {0};
    size_t kept = record->remarks.all.count;
    for (size_t i = kept; i < findings->all.count; i++) {
        struct finding *other = &findings->all.items[i];
        enum finding_source source = finding_kind_named(other->kind)->source;
        bool may_repeat = source <= FROM_COUNTER_RISE || source == FROM_RUN ||
                          strcmp(other->kind, "port-changed") == 0;
        struct finding *event = may_repeat ? event_behind(record, findings, other) : NULL;
        if (event && source != FROM_RUN && other->detail)
            finding_append(event, "Over the whole watch: %s", other->detail);
        *(event ? ARRAY_ADD(merged.all) : &findings->all.items[kept++]) = *other;
    }
    findings->all.count = kept;
    findings_free(&merged);
}
