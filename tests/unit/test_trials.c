/* The trials themselves, since the diagnosis's scores mean nothing if they simulate or mark
 * wrongly. Leaves have 4 hosts on ports 1 to 4, then their spines. */
#include "scene.h"
#include "tree.h"
#include "trials.h"
#include "unit.h"

/* From leaf1 to leaf0, by leaf1[5] and spine0. */
static const struct pair across = {4, 0};

static struct sample stream(struct scene *scene)
{
    return simulation_measure(&scene->simulation, across, TEST_BANDWIDTH, 65536);
}

static const struct counter_reading *last_reading(const struct scene *scene, const char *node,
                                                  unsigned port, enum counter_phase phase)
{
    const struct counter_reading *last = NULL;
    ARRAY_EACH (reading, scene->record.counters)
        if (reading->fabric_port == tree_port(&scene->wiring, node, port) &&
            reading->phase == phase)
            last = reading;
    assert_non_null(last);
    return last;
}

TEST(a_fault_is_on_for_its_share_of_measurements_and_within_its_span)
{
    struct scene *scene = scene_new(4, 4, 4);
    struct fault *fault = scene_plant(scene, HARM_DEAD, "leaf1", 5, 0);
    fault->presence = 0.25;
    fault->from_round = 2;
    fault->until_round = 3;
    for (scene->simulation.round = 1; scene->simulation.round <= 4; scene->simulation.round++) {
        unsigned failed = 0;
        for (int i = 0; i < 1000; i++)
            failed += stream(scene).status == STATUS_FAILED;
        bool is_within = scene->simulation.round == 2 || scene->simulation.round == 3;
        assert_in_range(failed, is_within ? 200 : 0, is_within ? 300 : 0);
    }
    scene_free(scene);
}

TEST(light_loss_shows_alike_in_resends_and_in_the_receivers_errors)
{
    struct scene *scene = scene_new(4, 4, 4);
    scene->simulation.counts_resends = true;
    scene_plant(scene, HARM_LOSSY, "leaf1", 5, 0.001);
    simulation_read_counters(&scene->simulation, COUNTERS_BEFORE);
    unsigned resends = 0;
    for (int i = 0; i < 100; i++)
        resends += stream(scene).resends;
    simulation_read_counters(&scene->simulation, COUNTERS_AFTER);
    assert_in_range(resends, 350, 470);
    assert_int_equal(last_reading(scene, "spine0", 2, COUNTERS_AFTER)->values[COUNTER_RCV_ERRORS],
                     resends);
    scene_free(scene);
}

TEST(others_traffic_takes_its_rate_and_is_counted_while_idle)
{
    struct scene *scene = scene_new(4, 4, 4);
    scene_plant(scene, HARM_BUSY, "leaf1", 5, 60);
    assert_in_range(stream(scene).gbps, 38, 40);
    simulation_read_counters(&scene->simulation, COUNTERS_AFTER);
    simulation_read_counters(&scene->simulation, COUNTERS_IDLE);
    const struct counter_reading *after = last_reading(scene, "leaf1", 5, COUNTERS_AFTER);
    const struct counter_reading *idle = last_reading(scene, "leaf1", 5, COUNTERS_IDLE);
    double bytes = (double)(idle->values[COUNTER_XMIT_BYTES] - after->values[COUNTER_XMIT_BYTES]);
    assert_in_range(8e-9 * bytes / (idle->seconds - after->seconds), 60, 60);
    scene_free(scene);
}

TEST(a_spread_stream_gets_the_mean_of_its_paths_unless_pinned)
{
    struct scene *scene = scene_new(4, 4, 4);
    scene->simulation.spreads = true;
    scene_plant(scene, HARM_SLOW, "leaf1", 7, 20);
    assert_in_range(stream(scene).gbps, 77, 82);
    scene->simulation.pins = true;
    assert_in_range(stream(scene).gbps, 96, 103);
    scene_free(scene);
}

TEST(an_unfair_result_is_taken_again)
{
    struct scene *scene = scene_new(2, 2, 4);
    *ARRAY_ADD(scene->simulation.starved) = (struct starved_host){"node4", 1};
    scene_scan(scene);
    struct measurement_span taken =
        results_of_pair(results_of_test(&scene->record.results, TEST_BANDWIDTH, 65536), across);
    assert_in_range(taken.count, 2, 3);
    assert_true(taken.items[0].unfair && taken.items[0].value < 90);
    assert_false(taken.items[1].retest);
    scene_free(scene);
}

/* Marks a finding about a node, or about the link from one of its ports, against a slow link from
 * leaf1[5]. tie is another port of that node, or 0. */
static enum mark mark_of(const char *kind, const char *node, unsigned port, unsigned tie)
{
    struct record record = {.settings = settings_default()};
    tree_build(&record.fabric, 4, 4, 4);
    roster_from_fabric(&record.roster, &record.fabric);
    struct trials trials;
    trials_prepare(&trials, &record);
    struct findings findings = {0};
    struct finding *finding = findings_add(&findings, kind, SEVERITY_FAULT, "%s", kind);
    finding_text(finding, "direction", "one");
    uint32_t link = tree_port(&record.fabric, node, port);
    if (port)
        places_add_link(&finding->where, &record.fabric, &record.roster, link);
    else
        places_add(&finding->where,
                   place_of_node(&record.fabric, record.fabric.ports.items[link].node));
    if (tie)
        places_add_link(ARRAY_ADD(finding->alternatives), &record.fabric, &record.roster,
                        tree_port(&record.fabric, node, tie));
    struct fault fault = {
        .harm = HARM_SLOW, .site = SITE_LINK, .at = tree_port(&record.fabric, "leaf1", 5)};
    enum mark mark = trials_mark(&trials, finding, &fault);
    findings_free(&findings);
    trials_free(&trials);
    record_free(&record);
    return mark;
}

TEST(only_the_planted_part_may_be_blamed)
{
    assert_int_equal(mark_of("slow-link", "leaf1", 5, 0), MARK_NAMED);
    assert_int_equal(mark_of("lossy-link", "leaf1", 5, 0), MARK_LOCATED);
    assert_int_equal(mark_of("slow-link", "spine0", 2, 0), MARK_LOCATED);
    assert_int_equal(mark_of("slow-link", "leaf1", 6, 5), MARK_COARSE);
    assert_int_equal(mark_of("slow-path", "leaf1", 0, 0), MARK_COARSE);
    assert_int_equal(mark_of("slow-link", "leaf1", 6, 0), MARK_UNRELATED);
    assert_int_equal(mark_of("slow-link", "leaf1", 6, 7), MARK_UNRELATED);
    assert_int_equal(mark_of("slow-switch", "leaf1", 0, 0), MARK_UNRELATED);
    assert_int_equal(mark_of("slow-path", "leaf2", 0, 0), MARK_UNRELATED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fault_is_on_for_its_share_of_measurements_and_within_its_span),
        cmocka_unit_test(light_loss_shows_alike_in_resends_and_in_the_receivers_errors),
        cmocka_unit_test(others_traffic_takes_its_rate_and_is_counted_while_idle),
        cmocka_unit_test(a_spread_stream_gets_the_mean_of_its_paths_unless_pinned),
        cmocka_unit_test(an_unfair_result_is_taken_again),
        cmocka_unit_test(only_the_planted_part_may_be_blamed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
