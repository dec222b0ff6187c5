#include "match.h"

/* A run lists what lies off its paths as notes. Without its measurements it is judged as `fabric`
 * would judge it. */
static void drop_measurements(struct record *record)
{
    record->settings.tests = 0;
    results_free(&record->results);
    findings_free(&record->remarks);
    ARRAY_FREE(record->counters);
    ARRAY_FREE(record->changes);
    roster_free(&record->roster);
    roster_from_fabric(&record->roster, &record->fabric);
}

static bool is_incomplete(const struct diff_side *side)
{
    /* A fault makes the verdict a failure, which hides that something was not tested. */
    ARRAY_EACH (finding, side->diagnosis.findings.all)
        if (finding_leaves_untested(finding))
            return true;
    return side->diagnosis.verdict == VERDICT_INCOMPLETE ||
           (side->record.settings.tests && !side->record.finished);
}

static void note_gap(struct comparison *comparison, bool applies, const char *what)
{
    if (applies && !comparison->against_plan)
        *ARRAY_ADD(comparison->not_compared) = what;
}

static void note_gaps(struct comparison *comparison, unsigned earlier_tests)
{
    const struct record *before = &comparison->before->record, *after = &comparison->after->record;
    bool one_topology = !before->fabric.nodes.count != !after->fabric.nodes.count, no_pairs = false;
    for (unsigned test = 0; test < TEST_COUNT; test++)
        no_pairs |= (earlier_tests & after->settings.tests) >> test & 1 &&
                    !comparison->pairs_compared[test];
    note_gap(comparison, one_topology, "cables and routes: only one side has a topology");
    note_gap(comparison,
             !one_topology &&
                 fabric_has_routes(&before->fabric) != fabric_has_routes(&after->fabric),
             "routes: only one side has forwarding tables");
    note_gap(comparison, earlier_tests != after->settings.tests, "tests that ran on only one side");
    note_gap(comparison, no_pairs,
             "tests in which the runs have no transport, pair and size in common");
    note_gap(comparison, is_incomplete(comparison->after),
             "what the later run left unmeasured: it is incomplete");
}

static bool has_cabling(const struct fabric *fabric)
{
    return fabric->nodes.count && !diff_fabric_is(fabric, EXTENT_TRACED);
}

static void conclude(struct comparison *comparison)
{
    const struct diff_side *before = comparison->before, *after = comparison->after;
    size_t appeared = comparison->appeared.all.count;
    bool compared_any = has_cabling(&before->record.fabric) && has_cabling(&after->record.fabric);
    comparison->difference_count =
        comparison->changes.all.count + appeared + comparison->gone.all.count;
    comparison->regression_count = findings_count(&comparison->changes, SEVERITY_FAULT);
    /* A run that was cut short or short of processors is incomplete. The fabric is no worse. */
    ARRAY_EACH (finding, comparison->appeared.all)
        comparison->regression_count += !finding_leaves_untested(finding) ||
                                        finding_kind_named(finding->kind)->source != FROM_RUN;
    for (unsigned test = 0; test < TEST_COUNT; test++) {
        compared_any |= comparison->pairs_compared[test] > 0;
        for (unsigned change = 0; change < PAIR_CHANGE_COUNT; change++) {
            bool any = comparison->pairs[test][change].count;
            comparison->difference_count += any;
            comparison->regression_count += any && change != PAIRS_MENDED;
        }
    }
    if (is_incomplete(after))
        comparison->missed = "the later run is incomplete";
    else if (!compared_any)
        comparison->missed = "the runs have nothing in common";
    bool complete =
        !comparison->missed && !findings_count(&comparison->not_retested, SEVERITY_FAULT);
    comparison->verdict = comparison->regression_count ? VERDICT_FAIL
                          : complete                   ? VERDICT_PASS
                                                       : VERDICT_INCOMPLETE;
}

struct comparison *diff_compare(struct diff_side *before, struct diff_side *after,
                                bool against_plan)
{
    struct comparison *comparison = memory_new(1, sizeof *comparison);
    comparison->before = before;
    comparison->after = after;
    comparison->against_plan = against_plan;
    unsigned earlier_tests = before->record.settings.tests;
    before->cabling_only = against_plan || (earlier_tests && !after->record.settings.tests);
    if (!against_plan)
        diagnose(&before->record, &before->diagnosis);
    diagnose(&after->record, &after->diagnosis);
    struct match match;
    match_make(&before->record, &after->record, &match);
    diff_old_findings(&match, comparison);
    diff_counters(&match, comparison);
    if (before->cabling_only && !against_plan) {
        match_free(&match);
        diagnosis_free(&before->diagnosis);
        drop_measurements(&before->record);
        diagnose(&before->record, &before->diagnosis);
        match_make(&before->record, &after->record, &match);
    }
    diff_new_findings(comparison);
    const struct fabric *earlier = &before->record.fabric, *later = &after->record.fabric;
    if (diff_fabric_is(earlier, EXTENT_TRACED) || diff_fabric_is(later, EXTENT_TRACED)) {
        *ARRAY_ADD(comparison->not_compared) = "cables: traces show only those that they crossed";
    } else if (earlier->nodes.count && later->nodes.count) {
        bool outlined =
            diff_fabric_is(earlier, EXTENT_OUTLINE) || diff_fabric_is(later, EXTENT_OUTLINE);
        (outlined ? diff_outline : diff_cabling)(&match, comparison);
    }
    diff_routes(&match, comparison);
    if (before->record.settings.tests && after->record.settings.tests &&
        before->record.settings.transport == after->record.settings.transport) {
        diff_rosters(&match, comparison);
        diff_pairs(&match, comparison);
    }
    match_free(&match);
    note_gaps(comparison, earlier_tests);
    conclude(comparison);
    return comparison;
}

void diff_free(struct comparison *comparison)
{
    findings_free(&comparison->changes);
    findings_free(&comparison->appeared);
    findings_free(&comparison->gone);
    findings_free(&comparison->not_retested);
    ARRAY_FREE(comparison->not_compared);
    free(comparison);
}
