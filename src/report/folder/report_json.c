/* report.json. docs/report.schema.json describes it. */
#include "../json.h"
#include "../writers.h"

static void add_count(cJSON *object, const char *key, uint64_t count)
{
    json_add(object, key, json_integer(count));
}

static cJSON *fabric_json(const struct record *record, const struct fabric_summary *summary)
{
    cJSON *object = cJSON_CreateObject();
    add_count(object, "switches", summary->switches);
    add_count(object, "host_ports", summary->host_ports);
    add_count(object, "unrouted_pairs", summary->unrouted_pairs);
    add_count(object, "subnets", record->fabric.subnets.count);
    add_count(object, "levels", summary->levels);
    add_count(object, "leaves", summary->leaves);
    add_count(object, "roots", summary->roots);
    add_count(object, "cables", summary->cables);
    add_count(object, "uncabled_ports", summary->uncabled_ports);
    add_count(object, "disabled_ports", summary->disabled_ports);
    json_add(object, "is_fat_tree", cJSON_CreateBool(summary->is_fat_tree));
    json_add(object, "worst_oversubscription", json_figure(summary->worst_oversubscription));
    cJSON *speeds = json_add(object, "cables_by_speed", cJSON_CreateObject());
    for (unsigned speed = 0; speed < SPEED_COUNT; speed++)
        if (summary->cables_by_speed[speed])
            add_count(speeds, link_speed_name(speed), summary->cables_by_speed[speed]);
    json_add(object, "has_routes", cJSON_CreateBool(fabric_has_routes(&record->fabric)));
    json_add(object, "routing_engine",
             json_text(*record->sm_engine_used ? record->sm_engine_used : NULL));
    struct trunk_loads loads = fabric_trunk_loads(&record->fabric, summary->link_load);
    if (loads.directions) {
        cJSON *trunks = json_add(object, "trunk_routes", cJSON_CreateObject());
        add_count(trunks, "min", loads.least);
        add_count(trunks, "max", loads.most);
        add_count(trunks, "directions", loads.directions);
        add_count(trunks, "unused", loads.unused);
    }
    return object;
}

static cJSON *tally_json(const struct test_tally *own, enum test test)
{
    cJSON *object = cJSON_CreateObject();
    add_count(object, "pairs", own->pairs);
    add_count(object, "good", own->by_grade[GRADE_GOOD]);
    add_count(object, "slow", own->by_grade[GRADE_POOR]);
    add_count(object, "failed", own->by_grade[GRADE_FAILED]);
    add_count(object, "unjudged", own->by_grade[GRADE_UNJUDGED]);
    add_count(object, "not_measured", own->not_measured);
    add_count(object, "size", own->size_bytes);
    json_add(object, "unit", json_text(test_kinds[test].unit));
    json_add(object, "min", json_figure(own->values.least));
    json_add(object, "median", json_figure(own->values.median));
    json_add(object, "max", json_figure(own->values.most));
    json_add(object, "expected", json_figure(own->expected.median));
    return object;
}

static cJSON *test_json(const struct report *report, enum test test)
{
    const struct load_summary *load = &report->diagnosis->load;
    cJSON *object = tally_json(&report->tally.tests[test], test);
    if (test == TEST_LOAD) {
        json_add(object, "total_gbps", json_figure(load->total_gbps));
        json_add(object, "total_expected_gbps", json_figure(load->total_expected_gbps));
        json_add(object, "bisection_gbps", json_figure(load->bisection_gbps));
        json_add(object, "bisection_expected_gbps", json_figure(load->bisection_expected_gbps));
    }
    return object;
}

static cJSON *coverage_json(const struct report *report)
{
    const struct coverage *coverage = &report->diagnosis->coverage;
    cJSON *object = cJSON_CreateObject();
    add_count(object, "link_directions", coverage_directions(coverage));
    add_count(object, "tested", coverage_tested(report));
    cJSON *kinds = json_add(object, "by_kind", cJSON_CreateObject());
    for (unsigned kind = LINK_NO_ROUTE; kind < LINK_COVERAGE_COUNT; kind++)
        add_count(kinds, link_coverage_names[kind], coverage->directions[kind]);
    json_add(object, "least_loss_rate", json_figure(coverage->least_loss_rate));
    return object;
}

char *report_json_text(const struct report *report)
{
    cJSON *root = cJSON_CreateObject();
    add_count(root, "format", REPORT_FORMAT);
    json_add(root, "verdict",
             json_text(verdict_names[report ? report->diagnosis->verdict : VERDICT_INCOMPLETE]));
    json_add(root, "version", json_text(ibmatrix_version));
    if (!report) {
        json_add(root, "findings", cJSON_CreateArray());
        return json_to_text(root);
    }
    const struct record *record = report->record;
    const struct diagnosis *diagnosis = report->diagnosis;
    json_add(root, "started", json_text(*record->started ? record->started : NULL));
    json_add(root, "seconds", json_figure(record->seconds));
    json_add(root, "folder", json_text(report->folder));
    add_count(root, "hosts", record->roster.hosts.count);
    add_count(root, "ports", record->roster.ports.count);
    json_add(root, "routing", json_text(routing_names[diagnosis->routing]));
    json_add(root, "fabric", fabric_json(record, &diagnosis->fabric));
    cJSON *tests = json_add(root, "tests", cJSON_CreateObject());
    for (unsigned test = 0; test < TEST_COUNT; test++)
        if (report->tally.tests[test].ran)
            json_add(tests, test_names[test], test_json(report, test));
    if (report->tally.sprayed.ran)
        json_add(root, "sprayed", tally_json(&report->tally.sprayed, TEST_LOAD));
    missed_list missed = coverage_missed(report);
    cJSON *missed_texts = json_add(root, "missed", cJSON_CreateArray());
    ARRAY_EACH (text, missed)
        json_append(missed_texts, json_text(*text));
    ARRAY_FREE(missed);
    json_add(root, "least_ber",
             json_figure(physical_ber_bound(&record->physical, &record->fabric).ber));
    json_add(root, "scope", json_text(coverage_scope(report)));
    if (record->settings.tests) {
        json_add(root, "covers_pairs_only", cJSON_CreateBool(diagnosis->covers_pairs_only));
        json_add(root, "memory", json_text(memory_names[record->settings.memory]));
        add_count(root, "checked_bytes", record->results.checked_bytes);
        add_count(root, "unfair_results", report->tally.unfair_results);
        json_add(root, "judged_by_peers", cJSON_CreateBool(diagnosis->judged_by_peers));
        json_add(root, "coverage", coverage_json(report));
    }
    json_add(root, "findings", json_findings(&diagnosis->findings));
    return json_to_text(root);
}
