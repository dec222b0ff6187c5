#include "checks.h"
#include "daily/daily.h"
#include "ibmatrix/known.h"

const char *const verdict_names[] = {"pass", "fail", "incomplete", NULL};

/* An `untested` or `unfair` finding lists unrelated places, and each has to be accepted. */
static bool names_every_place(const known_list *known, const struct finding *finding)
{
    if (strcmp(finding->kind, "untested") != 0 && strcmp(finding->kind, "unfair") != 0)
        return true;
    ARRAY_EACH (place, finding->where) {
        bool named = false;
        ARRAY_EACH (oddity, *known)
            named |= strcmp(oddity->kind, finding->kind) == 0 && known_names_place(oddity, place);
        if (!named)
            return false;
    }
    return true;
}

static void accept_known(const known_list *known, struct findings *findings)
{
    ARRAY_EACH (finding, findings->all) {
        ARRAY_EACH (oddity, *known) {
            if (finding->severity == SEVERITY_NOTE || !known_accepts(oddity, finding) ||
                !names_every_place(known, finding))
                continue;
            finding->severity = SEVERITY_NOTE;
            finding_text(finding, "known", "%s", oddity->reason);
            char *message = text_format("%s (known%s%s)", finding->message,
                                        *oddity->reason ? ": " : "", oddity->reason);
            free(finding->message);
            finding->message = message;
        }
    }
}

/* Stable, so that findings of one severity keep the order of the checks. */
static void sort_by_severity(struct findings *findings)
{
    struct findings sorted = {0};
    for (enum severity severity = SEVERITY_FAULT; severity <= SEVERITY_NOTE; severity++)
        ARRAY_EACH (finding, findings->all)
            if (finding->severity == severity)
                *ARRAY_ADD(sorted.all) = *finding;
    ARRAY_FREE(findings->all);
    *findings = sorted;
}

/* The one place where a verdict is decided. Whatever was not tested has a finding that says so. */
static enum verdict verdict_of(const struct findings *findings)
{
    if (findings_count(findings, SEVERITY_FAULT))
        return VERDICT_FAIL;
    ARRAY_EACH (finding, findings->all)
        if (finding_leaves_untested(finding))
            return VERDICT_INCOMPLETE;
    return VERDICT_PASS;
}

void diagnose(const struct record *record, struct diagnosis *diagnosis)
{
    *diagnosis = (struct diagnosis){0};
    findings_append_copies(&diagnosis->findings, &record->remarks);
    diagnose_fabric(record, diagnosis);
    diagnose_hosts(record, diagnosis);
    diagnose_traffic(record, diagnosis);
    diagnose_addressing(record, diagnosis);
    diagnose_merge_events(record, &diagnosis->findings);
    diagnose_named_links(record, diagnosis);
    diagnose_counters(record, diagnosis);
    accept_known(&record->known, &diagnosis->findings);
    diagnose_add_proofs(record, &diagnosis->findings);
    sort_by_severity(&diagnosis->findings);
    diagnosis->verdict = verdict_of(&diagnosis->findings);
}

void diagnosis_free(struct diagnosis *diagnosis)
{
    findings_free(&diagnosis->findings);
    free(diagnosis->fabric.node_level);
    free(diagnosis->fabric.link_load);
    ARRAY_FREE(diagnosis->fabric.root_guids);
    ARRAY_FREE(diagnosis->fabric.compute_guids);
    diagnose_traffic_free(diagnosis);
    *diagnosis = (struct diagnosis){0};
}
