#include "match.h"

static uint64_t places_key(const place_list *places)
{
    uint64_t key = 0;
    ARRAY_EACH (place, *places) {
        uint64_t seed =
            key + (place->guid ? place->guid : text_hash(place->name) + text_hash(place->device));
        seed = random_next(&seed) + (uint64_t)place->port;
        key = random_next(&seed);
    }
    return key;
}

/* The same trouble in the same place, whatever its figures, and whichever of a tie comes first. */
static uint64_t finding_key(const struct finding *finding)
{
    uint64_t key = text_hash(finding->kind) + finding->severity + places_key(&finding->where);
    ARRAY_EACH (alternative, finding->alternatives)
        key += places_key(alternative);
    return key;
}

static void copy_unmatched(const struct findings *own, const struct findings *other,
                           enum severity mildest, struct findings *unmatched)
{
    struct map others = {0};
    ARRAY_EACH (finding, other->all)
        map_put(&others, finding_key(finding), 0);
    ARRAY_EACH (finding, own->all)
        if (finding->severity <= mildest && map_get(&others, finding_key(finding)) == NONE)
            findings_append_copies(unmatched, &(struct findings){.all = {finding, 1, 1}});
    map_free(&others);
}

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

static void conclude(struct comparison *comparison)
{
    const struct diff_side *before = comparison->before, *after = comparison->after;
    size_t appeared = comparison->appeared.all.count;
    bool compared_any = before->record.fabric.nodes.count && after->record.fabric.nodes.count;
    comparison->difference_count =
        comparison->changes.all.count + appeared + comparison->gone.all.count;
    comparison->regression_count = findings_count(&comparison->changes, SEVERITY_FAULT) + appeared;
    for (unsigned test = 0; test < TEST_COUNT; test++) {
        compared_any |= comparison->pairs_compared[test] > 0;
        for (unsigned change = 0; change < PAIR_CHANGE_COUNT; change++) {
            bool any = comparison->pairs[test][change].count;
            comparison->difference_count += any;
            comparison->regression_count += any && change != PAIRS_MENDED;
        }
    }
    comparison->verdict = comparison->regression_count            ? VERDICT_FAIL
                          : is_incomplete(after) || !compared_any ? VERDICT_INCOMPLETE
                                                                  : VERDICT_PASS;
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
    if (before->cabling_only && !against_plan)
        drop_measurements(&before->record);
    if (!against_plan)
        diagnose(&before->record, &before->diagnosis);
    diagnose(&after->record, &after->diagnosis);
    /* A plan says nothing of firmware, MTU and the other matters of warnings. */
    enum severity mildest = against_plan ? SEVERITY_FAULT : SEVERITY_WARNING;
    copy_unmatched(&after->diagnosis.findings, &before->diagnosis.findings, mildest,
                   &comparison->appeared);
    copy_unmatched(&before->diagnosis.findings, &after->diagnosis.findings, mildest,
                   &comparison->gone);

    struct match match;
    match_make(&before->record, &after->record, &match);
    const struct fabric *earlier = &before->record.fabric, *later = &after->record.fabric;
    if (earlier->nodes.count && later->nodes.count) {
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
    ARRAY_FREE(comparison->not_compared);
    free(comparison);
}
