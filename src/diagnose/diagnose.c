#include "checks.h"

const char *const verdict_names[] = {"pass", "fail", "incomplete", NULL};

static bool names_oddity(const place_list *places, const struct known_oddity *oddity)
{
    ARRAY_EACH (place, *places)
        if (place->guid == oddity->guid && (oddity->port < 0 || place->port == oddity->port))
            return true;
    return false;
}

/* A finding that names no place, such as one about the whole fabric, is accepted by GUID 0. */
static bool is_accepted(const struct finding *finding, const struct known_oddity *oddity)
{
    return strcmp(finding->kind, oddity->kind) == 0 &&
           (finding->where.count ? names_oddity(&finding->where, oddity) : !oddity->guid);
}

static void accept_known(const known_list *known, struct findings *findings)
{
    ARRAY_EACH (finding, findings->all) {
        ARRAY_EACH (oddity, *known) {
            if (finding->severity == SEVERITY_NOTE || !is_accepted(finding, oddity))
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

static bool fabric_is_whole(const struct fabric *fabric)
{
    ARRAY_EACH (subnet, fabric->subnets)
        if (subnet->extent == EXTENT_PARTIAL)
            return false;
    return fabric->nodes.count > 0;
}

void diagnose(const struct record *record, struct diagnosis *diagnosis)
{
    *diagnosis = (struct diagnosis){0};
    findings_append_copies(&diagnosis->findings, &record->remarks);
    diagnose_fabric(record, diagnosis);
    diagnose_hosts(record, diagnosis);

    bool complete = diagnose_traffic(record, diagnosis);
    if (!record->settings.tests)
        complete = fabric_is_whole(&record->fabric);
    accept_known(&record->known, &diagnosis->findings);
    sort_by_severity(&diagnosis->findings);
    ARRAY_EACH (finding, diagnosis->findings.all)
        complete &= !finding_leaves_untested(finding);
    if (findings_count(&diagnosis->findings, SEVERITY_FAULT))
        diagnosis->verdict = VERDICT_FAIL;
    else
        diagnosis->verdict = complete ? VERDICT_PASS : VERDICT_INCOMPLETE;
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
