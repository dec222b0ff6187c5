#include "explain.h"
#include "../checks.h"
#include "uplinks.h"

double diagnosis_expected(const struct diagnosis *diagnosis, const struct measurement *measurement)
{
    if (measurement->test == TEST_PING)
        return 0;
    struct path path;
    baseline_trace(diagnosis->inference->baseline, measurement, false, &path);
    return baseline_norm(diagnosis->inference->baseline, measurement, &path).expected;
}

static int compare_leftovers(const void *left, const void *right)
{
    const struct measurement *a = ((const struct leftover *)left)->last->measurement;
    const struct measurement *b = ((const struct leftover *)right)->last->measurement;
    int order = COMPARE(a->test << 5 | a->size_index, b->test << 5 | b->size_index);
    return order ? order : COMPARE(measurement_pair_key(a), measurement_pair_key(b));
}

/* A bad result counts against its pair unless it was unfair, or is put down to noise, to others'
 * traffic or to a host's limits. */
enum grade diagnosis_grade(const struct diagnosis *diagnosis, const struct measurement *measurement)
{
    const struct inference *inference = diagnosis->inference;
    const struct baseline *baseline = inference->baseline;
    bool ok = measurement->status == STATUS_OK;
    if (ok && baseline_is_plainly_good(baseline, measurement))
        return GRADE_GOOD;
    struct path path;
    baseline_trace(baseline, measurement, false, &path);
    if (ok && !measurement_is_poor(measurement, baseline_norm(baseline, measurement, &path)))
        return GRADE_GOOD;
    if (measurement->status == STATUS_SKIPPED || measurement->unfair)
        return GRADE_UNJUDGED;
    struct leftover key = {.last = &(struct observation){.measurement = measurement}};
    const struct leftover *leftover =
        inference->leftovers.count
            ? bsearch(&key, inference->leftovers.items, inference->leftovers.count, sizeof key,
                      compare_leftovers)
            : NULL;
    bool blamed = causes_on_paths(&inference->incidence, &inference->localization,
                                  &inference->causes, measurement, 0);
    if (!blamed &&
        (leftover ? leftover->fate > FATE_UNSETTLED || leftover->fate == FATE_INTERMITTENT : ok))
        return GRADE_UNJUDGED;
    return ok ? GRADE_POOR : GRADE_FAILED;
}

void diagnose_traffic(const struct record *record, struct diagnosis *diagnosis)
{
    struct inference *inference = diagnosis->inference = inference_new(record);
    const struct baseline *baseline = inference->baseline;
    diagnosis->routing = baseline->routing;
    if (!record->settings.tests)
        return;
    diagnosis->load = baseline->load.summary;
    diagnosis->judged_by_peers = baseline->by_peers;
    struct explanation explanation = {.diagnosis = diagnosis,
                                      .findings = &diagnosis->findings,
                                      .record = record,
                                      .inference = inference,
                                      .baseline = baseline,
                                      .paths = &baseline->paths,
                                      .earlier_findings = diagnosis->findings.all.count,
                                      .link_reported =
                                          memory_new(baseline->paths.link_count, sizeof(bool))};
    coverage_measure(&explanation);
    explain_changes(&explanation);
    explain_causes(&explanation);
    explain_uplinks(&explanation);
    explain_conditions(&explanation);
    explain_leftovers(&explanation);
    explain_skipped(&explanation);
    explain_counters(&explanation);
    explain_sprayed_losses(&explanation);
    explain_silent_switches(&explanation);
    explain_coverage(&explanation);
    free(explanation.link_reported);
    ARRAY_SORT(inference->leftovers, compare_leftovers);
}

void diagnose_traffic_free(struct diagnosis *diagnosis)
{
    if (diagnosis->inference)
        inference_free(diagnosis->inference);
    free(diagnosis->coverage.link);
    free(diagnosis->coverage.link_gbps);
}
