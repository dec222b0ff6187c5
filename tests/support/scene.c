#include "scene.h"

#include "tree.h"
#include "unit.h"

struct scene *scene_new(unsigned leaves, unsigned spines, unsigned hosts_per_leaf)
{
    struct scene *scene = memory_new(1, sizeof *scene);
    scene->record.settings = settings_default();
    tree_build(&scene->record.fabric, leaves, spines, hosts_per_leaf);
    tree_build(&scene->wiring, leaves, spines, hosts_per_leaf);
    roster_from_fabric(&scene->record.roster, &scene->record.fabric);
    roster_from_fabric(&scene->placed, &scene->wiring);
    scene->simulation = (struct simulation){.record = &scene->record,
                                            .wiring = &scene->wiring,
                                            .placed = &scene->placed,
                                            .noise = 0.01,
                                            .counts_arrivals = true};
    return scene;
}

void scene_free(struct scene *scene)
{
    diagnosis_free(&scene->diagnosis);
    record_free(&scene->record);
    fabric_free(&scene->wiring);
    roster_free(&scene->placed);
    simulation_free(&scene->simulation);
    free(scene);
}

struct fault *scene_plant(struct scene *scene, enum harm harm, const char *node, unsigned port,
                          double amount)
{
    struct fault *fault = ARRAY_ADD(scene->simulation.faults);
    uint32_t link = tree_port(&scene->wiring, node, port);
    *fault = (struct fault){.harm = harm,
                            .site = port ? SITE_LINK : SITE_SWITCH,
                            .at = port ? link : scene->wiring.ports.items[link].node,
                            .amount = amount};
    return fault;
}

void scene_hide_tables(struct scene *scene)
{
    ARRAY_EACH (node, scene->record.fabric.nodes) {
        free(node->routes);
        node->routes = NULL;
        node->route_count = 0;
    }
}

void scene_hide_fabric(struct scene *scene)
{
    fabric_free(&scene->record.fabric);
    roster_place(&scene->record.roster, &scene->record.fabric);
}

void scene_scan(struct scene *scene)
{
    struct record *record = &scene->record;
    struct plan plan = {0};
    plan_scan(&(struct plan_input){&record->fabric, &record->roster, &record->settings, {0}},
              &plan);
    simulation_scan(&scene->simulation, &plan);
    plan_free(&plan);
}

void scene_diagnose(struct scene *scene)
{
    diagnosis_free(&scene->diagnosis);
    results_sort(&scene->record.results);
    diagnose(&scene->record, &scene->diagnosis);
}

void scene_run(struct scene *scene)
{
    scene_scan(scene);
    simulation_follow_up(&scene->simulation);
    scene_diagnose(scene);
}

static void fail_with_findings(const struct scene *scene, const char *wanted)
{
    ARRAY_EACH (finding, scene->diagnosis.findings.all)
        print_error("%s %s: %s. %s\n", severity_names[finding->severity], finding->kind,
                    finding->message, finding->detail ? finding->detail : "");
    fail_msg("wanted one %s", wanted);
}

const struct finding *scene_finding(const struct scene *scene, const char *kind)
{
    const struct finding *found = NULL;
    size_t count = 0;
    ARRAY_EACH (finding, scene->diagnosis.findings.all) {
        if (strcmp(finding->kind, kind) == 0) {
            found = finding;
            count++;
        }
    }
    if (count != 1)
        fail_with_findings(scene, kind);
    return found;
}

const struct finding *scene_only_fault(const struct scene *scene, const char *kind)
{
    if (findings_count(&scene->diagnosis.findings, SEVERITY_FAULT) != 1 ||
        strcmp(scene->diagnosis.findings.all.items[0].kind, kind) != 0)
        fail_with_findings(scene, kind);
    assert_int_equal(scene->diagnosis.verdict, VERDICT_FAIL);
    return scene->diagnosis.findings.all.items;
}

void scene_assert_places(const place_list *places, const char *expected)
{
    char *text = text_format("%s", "");
    ARRAY_EACH (place, *places) {
        char *longer = text_format("%s%s%s", text, *text ? " " : "", place_label(*place).text);
        free(text);
        text = longer;
    }
    assert_string_equal(text, expected);
    free(text);
}
