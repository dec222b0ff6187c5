#include "../checks.h"
#include "telling.h"

static struct norm norm_of(const struct judge *judge, const struct measurement *measurement)
{
    if (measurement->test == TEST_PING)
        return (struct norm){0};
    struct route route;
    parts_route(&judge->parts, pair_of(measurement), &route);
    return judge_norm(judge, measurement, &route);
}

double diagnosis_expected(const struct diagnosis *diagnosis, const struct measurement *measurement)
{
    return norm_of(diagnosis->judge, measurement).expected;
}

enum grade diagnosis_grade(const struct diagnosis *diagnosis, const struct measurement *measurement)
{
    const struct judge *judge = diagnosis->judge;
    if (measurement->status != STATUS_OK)
        return measurement->status == STATUS_FAILED ? GRADE_FAILED : GRADE_UNJUDGED;
    if (!judge_is_poor(measurement, norm_of(judge, measurement)))
        return GRADE_GOOD;
    if (measurement->test == TEST_PING)
        return GRADE_POOR;
    enum symptom symptom = measurement->test == TEST_LATENCY ? SYMPTOM_LATE : SYMPTOM_SLOW;
    const struct cause *cause =
        blame_find(judge->inquiry, symptom, measurement->test, pair_of(measurement), LEG_BOTH);
    if (cause)
        return cause->effect >= EFFECT_BUSY ? GRADE_UNJUDGED : GRADE_POOR;
    bool presumed_passing =
        judge_series_of(judge, measurement)->poor_ones_passed && !measurement->retest;
    return presumed_passing ? GRADE_UNJUDGED : GRADE_POOR;
}

static void note_passing_series(struct judge *judge)
{
    ARRAY_EACH (clue, judge->inquiry->leftovers)
        if (clue->recovered && clue->symptom >= SYMPTOM_SLOW)
            judge->series[clue->measurement->test][clue->measurement->size_index].poor_ones_passed =
                true;
    ARRAY_EACH (clue, judge->inquiry->leftovers)
        if (clue_is_confirmed(clue))
            judge->series[clue->measurement->test][clue->measurement->size_index].poor_ones_passed =
                false;
}

/* Other tools' results have no plan, so any result will do for them. */
static bool every_test_ran(struct telling *telling)
{
    const struct record *record = telling->record;
    bool any_measured = false, all_ran = true;
    for (size_t i = 0; i < record->results.sorted_count && !any_measured; i++)
        any_measured = record->results.all.items[i].status != STATUS_SKIPPED;
    for (enum test test = 0; test < TEST_COUNT && record->rounds_planned; test++)
        all_ran &= !settings_has_test(&record->settings, test) ||
                   results_sizes(&record->results, test).count;
    return any_measured && all_ran;
}

static void tell_judging(struct telling *telling)
{
    if (!telling->judge->by_peers)
        return;
    struct finding *finding =
        findings_add(telling->findings, "judged-by-peers", SEVERITY_NOTE,
                     "no link rate is known, so pairs were judged against each other");
    finding_detail(finding, "A network that is slow everywhere would pass.");
    finding_advise(finding, "Give the healthy rate with --expect.");
}

bool diagnose_traffic(const struct record *record, struct diagnosis *diagnosis)
{
    struct judge *judge = diagnosis->judge = judge_new(record);
    judge->inquiry = inquiry_hold(judge, NULL);
    diagnosis->routing = judge->routing;
    if (!record->settings.tests)
        return true;
    diagnosis->load = judge->load;
    diagnosis->judged_by_peers = judge->by_peers;
    note_passing_series(judge);
    struct telling telling = {.diagnosis = diagnosis,
                              .findings = &diagnosis->findings,
                              .record = record,
                              .judge = judge,
                              .inquiry = judge->inquiry,
                              .parts = &judge->parts,
                              .earlier_findings = diagnosis->findings.all.count,
                              .link_told =
                                  memory_new(parts_link_count(&judge->parts), sizeof(bool)),
                              .switch_told = memory_new(record->fabric.nodes.count, sizeof(bool))};
    tell_coverage(&telling);
    tell_changes(&telling);
    tell_causes(&telling);
    tell_busy_links(&telling);
    tell_leftovers(&telling);
    tell_load_failures(&telling);
    tell_unmeasured(&telling);
    tell_counters(&telling);
    tell_silent_switches(&telling);
    tell_judging(&telling);
    free(telling.link_told);
    free(telling.switch_told);
    return record->finished && every_test_ran(&telling) && !telling.inconclusive;
}

void diagnose_traffic_free(struct diagnosis *diagnosis)
{
    if (diagnosis->judge) {
        inquiry_free(diagnosis->judge->inquiry);
        judge_free(diagnosis->judge);
    }
    free(diagnosis->coverage.link);
    free(diagnosis->coverage.link_gbps);
}
