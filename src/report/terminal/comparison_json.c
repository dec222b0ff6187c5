/* A comparison as JSON. docs/diff.schema.json describes it. */
#include "../json.h"
#include "../writers.h"

static cJSON *side_json(const struct diff_side *side)
{
    cJSON *object = cJSON_CreateObject();
    json_add(object, "path", json_text(side->path));
    json_add(object, "started", json_text(*side->record.started ? side->record.started : NULL));
    json_add(object, "verdict",
             json_text(side->cabling_only ? NULL : verdict_names[side->diagnosis.verdict]));
    return object;
}

static cJSON *changes_json(const struct findings *changes)
{
    cJSON *list = cJSON_CreateArray();
    ARRAY_EACH (change, changes->all) {
        static const char *const only_of_findings[] = {"severity", "detail", "advice",
                                                       "alternatives"};
        cJSON *object = json_append(list, json_finding(change));
        for (size_t i = 0; i < COUNT_OF(only_of_findings); i++)
            cJSON_DeleteItemFromObject(object, only_of_findings[i]);
        json_add(object, "regression", cJSON_CreateBool(change->severity == SEVERITY_FAULT));
    }
    return list;
}

static cJSON *result_json(const struct measurement *m)
{
    return m->status == STATUS_OK ? json_figure(m->value) : json_text("failed");
}

static cJSON *pairs_json(const struct record *after, const struct pair_changes *changes)
{
    cJSON *object = cJSON_CreateObject();
    json_add(object, "count", json_integer(changes->count));
    cJSON *list = json_add(object, "examples", cJSON_CreateArray());
    for (size_t i = 0; i < LESSER(changes->count, PAIR_EXAMPLES_MAX); i++) {
        const struct measurement *m = changes->examples[i].after;
        cJSON *example = cJSON_CreateObject();
        json_add(example, "src", json_text(after->roster.ports.items[m->src].name));
        json_add(example, "dst", json_text(after->roster.ports.items[m->dst].name));
        json_add(example, "size", json_integer(after->results.sizes[m->size_index]));
        json_add(example, "old", result_json(changes->examples[i].before));
        json_add(example, "new", result_json(m));
        json_append(list, json_line(example));
    }
    return object;
}

void comparison_write_json(FILE *stream, const struct comparison *comparison)
{
    static const char *const change_keys[] = {"failing", "slower", "mended"};
    cJSON *root = cJSON_CreateObject();
    json_add(root, "format", json_integer(REPORT_FORMAT));
    json_add(root, "verdict", json_text(verdict_names[comparison->verdict]));
    json_add(root, "differences", json_integer(comparison->difference_count));
    json_add(root, "regressions", json_integer(comparison->regression_count));
    json_add(root, "old", side_json(comparison->before));
    json_add(root, "new", side_json(comparison->after));
    json_add(root, "changes", changes_json(&comparison->changes));
    cJSON *routes = json_add(root, "routes", cJSON_CreateObject());
    json_add(routes, "compared", json_integer(comparison->routes.compared));
    json_add(routes, "changed", json_integer(comparison->routes.changed));
    json_add(routes, "switches_changed", json_integer(comparison->routes.switches_changed));
    cJSON *tests = json_add(root, "pairs", cJSON_CreateObject());
    for (unsigned test = 0; test < TEST_COUNT; test++) {
        if (!comparison->pairs_compared[test])
            continue;
        cJSON *object = json_add(tests, test_names[test], cJSON_CreateObject());
        json_add(object, "compared", json_integer(comparison->pairs_compared[test]));
        json_add(object, "unit", json_text(test_kinds[test].unit));
        for (unsigned change = 0; change < PAIR_CHANGE_COUNT; change++)
            json_add(object, change_keys[change],
                     pairs_json(&comparison->after->record, &comparison->pairs[test][change]));
    }
    cJSON *findings = json_add(root, "findings", cJSON_CreateObject());
    json_add(findings, "new", json_findings(&comparison->appeared));
    json_add(findings, "gone", json_findings(&comparison->gone));
    json_add(findings, "not_retested", json_findings(&comparison->not_retested));
    cJSON *gaps = json_add(root, "not_compared", cJSON_CreateArray());
    ARRAY_EACH (gap, comparison->not_compared)
        json_append(gaps, json_text(*gap));
    json_write(stream, root);
}
