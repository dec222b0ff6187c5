/* Verdicts, expected rates, counters and changes. Leaves have 4 hosts, then their spines. */
#include "scene.h"
#include "tree.h"
#include "unit.h"

static const double edr_gbps = 100 * 4096.0 / 4122;

static void add(struct scene *scene, struct sample sample)
{
    assert_true(record_add_sample(&scene->record, &sample));
}

static struct measurement *measurement_of(struct scene *scene, enum test test, struct pair pair)
{
    ARRAY_EACH (one, scene->record.results.all)
        if (one->test == test && one->src == pair.src && one->dst == pair.dst)
            return one;
    abort();
}

/* Readings a second apart, as if each link had carried just what the run routed over it. */
static void read_counters(struct scene *scene)
{
    struct record *record = &scene->record;
    for (uint32_t port = 0; port < record->fabric.ports.count; port++) {
        for (unsigned phase = COUNTERS_BEFORE; phase <= COUNTERS_IDLE; phase++) {
            struct counter_reading *reading = ARRAY_ADD(record->counters);
            *reading = (struct counter_reading){
                .fabric_port = port, .phase = phase, .valid = ~0U, .seconds = phase};
            reading->values[COUNTER_XMIT_BYTES] = phase ? record->routed_bytes[port] : 0;
        }
    }
}

static uint64_t *counter(struct scene *scene, const char *node, unsigned port,
                         enum counter_phase phase, enum counter which)
{
    return &scene->record.counters.items[3 * tree_port(&scene->wiring, node, port) + phase]
                .values[which];
}

TEST(only_a_finished_run_of_every_test_passes)
{
    struct scene *scene = scene_new(2, 2, 4);
    scene_diagnose(scene);
    assert_int_equal(scene->diagnosis.verdict, VERDICT_INCOMPLETE);
    scene_run(scene);
    assert_int_equal(scene->diagnosis.verdict, VERDICT_PASS);
    scene->record.settings.tests |= 1U << TEST_LOAD;
    scene_diagnose(scene);
    assert_int_equal(scene->diagnosis.verdict, VERDICT_INCOMPLETE);
    scene->record.settings = settings_default();
    scene->record.finished = false;
    scene_diagnose(scene);
    assert_int_equal(scene->diagnosis.verdict, VERDICT_INCOMPLETE);
    scene_free(scene);
}

TEST(skipped_pairs_never_pass_and_blame_no_cable)
{
    struct scene *scene = scene_new(2, 2, 4);
    scene_scan(scene);
    for (uint16_t peer = 1; peer < 8; peer++) {
        struct measurement *one = measurement_of(scene, TEST_BANDWIDTH, (struct pair){peer, 0});
        one->status = STATUS_SKIPPED;
        one->failure = FAILURE_SETUP;
    }
    scene_diagnose(scene);
    scene_assert_places(&scene_only_fault(scene, "host-setup")->where, "node0:mlx5_0:1");
    ARRAY_EACH (one, scene->record.results.all)
        one->failure = one->failure ? FAILURE_DEAD_PORT : FAILURE_NONE;
    scene_diagnose(scene);
    assert_int_equal(scene->diagnosis.verdict, VERDICT_INCOMPLETE);
    scene_finding(scene, "not-measured");
    scene_free(scene);
}

TEST(a_slow_result_counts_only_if_it_recurs)
{
    struct scene *scene = scene_new(2, 2, 4);
    scene_scan(scene);
    measurement_of(scene, TEST_BANDWIDTH, (struct pair){0, 5})->value = 50;
    scene->record.finished = false;
    scene_diagnose(scene);
    assert_int_equal(scene->diagnosis.verdict, VERDICT_INCOMPLETE);
    scene_finding(scene, "unconfirmed");
    scene->record.finished = true;
    simulation_follow_up(&scene->simulation);
    scene_diagnose(scene);
    assert_int_equal(scene->diagnosis.verdict, VERDICT_PASS);
    assert_in_range(scene->simulation.probes, 1, 5);
    scene_finding(scene, "transient");
    scene_free(scene);
}

TEST(a_starved_host_does_not_excuse_results_that_a_trunk_held_to_one_rate)
{
    struct scene *scene = scene_new(3, 2, 2);
    scene_scan(scene);
    for (uint16_t src = 2; src < 5; src++)
        measurement_of(scene, TEST_BANDWIDTH, (struct pair){src, 0})->value = 20;
    measurement_of(scene, TEST_BANDWIDTH, (struct pair){0, 4})->unfair = UNFAIR_OFF_CPU;
    simulation_follow_up(&scene->simulation);
    scene_diagnose(scene);
    assert_int_not_equal(scene->diagnosis.verdict, VERDICT_PASS);
    scene_free(scene);
}

TEST(one_failure_that_never_recurs_names_no_cable_and_is_no_pass)
{
    struct scene *scene = scene_new(4, 4, 4);
    scene_scan(scene);
    for (enum test test = TEST_LATENCY; test <= TEST_BANDWIDTH; test++) {
        for (int back = 0; back < 2; back++) {
            struct pair pair = {back ? 9 : 0, back ? 0 : 9};
            measurement_of(scene, test, pair)->status = STATUS_FAILED;
            measurement_of(scene, test, pair)->failure = FAILURE_NO_ANSWER;
        }
    }
    simulation_follow_up(&scene->simulation);
    scene_diagnose(scene);
    assert_int_equal(scene->diagnosis.verdict, VERDICT_INCOMPLETE);
    scene_finding(scene, "unconfirmed");
    scene_free(scene);
}

TEST(one_pair_that_never_answers_is_a_fault)
{
    for (uint8_t sent = 0; sent <= 3; sent += 3) {
        struct scene *scene = scene_new(2, 2, 4);
        scene->record.settings.tests = 1U << TEST_PING;
        scene_scan(scene);
        struct measurement *ping = measurement_of(scene, TEST_PING, (struct pair){0, 5});
        ping->status = STATUS_FAILED;
        ping->ping.sent = sent;
        ping->ping.arrived = ping->ping.answered = 0;
        scene_diagnose(scene);
        scene_assert_places(&scene_only_fault(scene, "unexplained")->where,
                            "node0:mlx5_0:1 node5:mlx5_0:1");
        scene_free(scene);
    }
}

TEST(other_tools_results_need_only_a_rate_or_a_status)
{
    for (int rates = 0; rates < 2; rates++) {
        struct scene *scene = scene_new(4, 4, 4);
        scene_plant(scene, rates ? HARM_SLOW : HARM_DEAD, "leaf1", 6, 20);
        scene->record.finished = true;
        for (uint16_t i = 0; i < 16 * 16; i++) {
            struct pair pair = {i / 16, i % 16};
            struct sample full =
                simulation_measure(&scene->simulation, pair, TEST_BANDWIDTH, 65536);
            if (pair.src != pair.dst)
                add(scene, (struct sample){.src = pair.src,
                                           .dst = pair.dst,
                                           .test = TEST_BANDWIDTH,
                                           .status = full.status,
                                           .gbps = rates ? full.gbps : 0});
        }
        scene_diagnose(scene);
        const struct finding *fault = scene_only_fault(scene, rates ? "slow-link" : "dead-link");
        scene_assert_places(&fault->where, "leaf1[6] spine1[2]");
        assert_int_equal(scene->diagnosis.routing, ROUTING_ASSUMED);
        assert_non_null(strstr(fault->detail, "assumes static routing"));
        scene_free(scene);
    }
}

TEST(a_known_oddity_becomes_a_note)
{
    struct scene *scene = scene_new(4, 4, 4);
    uint32_t link = scene_plant(scene, HARM_SLOW, "leaf1", 6, 20)->at;
    *ARRAY_ADD(scene->record.known) =
        (struct known_oddity){.kind = "slow-link",
                              .guid = fabric_node_of(&scene->wiring, link)->guid,
                              .port = 5,
                              .reason = "on order"};
    scene_run(scene);
    assert_int_equal(scene->diagnosis.verdict, VERDICT_FAIL);
    scene->record.known.items[0].port = 6;
    scene_diagnose(scene);
    assert_int_equal(scene->diagnosis.verdict, VERDICT_PASS);
    assert_non_null(strstr(scene_finding(scene, "slow-link")->message, "on order"));
    scene_free(scene);
}

TEST(a_pcie_shortfall_that_all_share_is_a_warning_down_to_three_quarters)
{
    struct scene *scene = scene_new(2, 2, 4);
    ARRAY_EACH (port, scene->record.roster.ports)
        port->pcie_gbps = 60;
    assert_float_equal(diagnose_expected_gbps(&scene->record, (struct pair){0, 5}), 60, 0.01);
    struct fault *planted = scene_plant(scene, HARM_SLOW, "leaf0", 0, 0.8 * 60);
    planted->site = SITE_EVERYWHERE;
    scene_run(scene);
    assert_int_equal(scene->diagnosis.verdict, VERDICT_PASS);
    assert_int_equal(scene_finding(scene, "pcie-shortfall")->severity, SEVERITY_WARNING);
    planted->amount = 0.7 * 60;
    scene_run(scene);
    scene_only_fault(scene, "slow-fabric");
    scene_free(scene);
}

TEST(counters_tell_static_routing_from_adaptive)
{
    struct scene *scene = scene_new(4, 4, 4);
    scene_plant(scene, HARM_SLOW, "leaf1", 6, 20);
    scene_run(scene);
    read_counters(scene);
    scene_diagnose(scene);
    assert_int_equal(scene->diagnosis.routing, ROUTING_STATIC);
    scene_only_fault(scene, "slow-link");
    /* Half of what was routed from leaf2 to leaf3 over spine0 went over spine1. */
    uint64_t moved = *counter(scene, "leaf2", 5, COUNTERS_AFTER, COUNTER_XMIT_BYTES) / 2;
    for (enum counter_phase phase = COUNTERS_AFTER; phase <= COUNTERS_IDLE; phase++) {
        *counter(scene, "leaf2", 5, phase, COUNTER_XMIT_BYTES) -= moved;
        *counter(scene, "spine0", 4, phase, COUNTER_XMIT_BYTES) -= moved;
        *counter(scene, "leaf2", 6, phase, COUNTER_XMIT_BYTES) += moved;
        *counter(scene, "spine1", 4, phase, COUNTER_XMIT_BYTES) += moved;
    }
    scene_diagnose(scene);
    assert_int_equal(scene->diagnosis.routing, ROUTING_ADAPTIVE);
    scene_assert_places(&scene_only_fault(scene, "slow-path")->where, "leaf1");
    *counter(scene, "spine1", 2, COUNTERS_AFTER, COUNTER_RCV_ERRORS) = 40;
    scene_diagnose(scene);
    scene_assert_places(&scene_only_fault(scene, "lossy-link")->where, "leaf1[6] spine1[2]");
    scene_free(scene);
}

TEST(errors_count_on_the_jobs_paths_and_are_a_note_elsewhere)
{
    struct scene *scene = scene_new(3, 2, 4);
    scene->record.roster.ports.count = scene->record.roster.hosts.count = 8;
    scene_run(scene);
    read_counters(scene);
    *counter(scene, "leaf2", 5, COUNTERS_AFTER, COUNTER_LINK_DOWNED) = 1;
    *counter(scene, "leaf0", 5, COUNTERS_BEFORE, COUNTER_RCV_ERRORS) = 9; /* reset since */
    scene_diagnose(scene);
    assert_int_equal(scene->diagnosis.verdict, VERDICT_PASS);
    assert_int_equal(scene_finding(scene, "flapping-link")->severity, SEVERITY_NOTE);
    assert_int_equal(scene->diagnosis.coverage.directions[LINK_NO_ROUTE], 12);
    *counter(scene, "leaf1", 5, COUNTERS_AFTER, COUNTER_RCV_ERRORS) = 5;
    scene_diagnose(scene);
    scene_assert_places(&scene_only_fault(scene, "lossy-link")->where, "spine0[2] leaf1[5]");
    scene_free(scene);
}

TEST(a_busy_link_is_inconclusive)
{
    struct scene *scene = scene_new(4, 4, 4);
    uint32_t link = scene_plant(scene, HARM_SLOW, "leaf1", 6, 50)->at;
    scene_run(scene);
    read_counters(scene);
    *counter(scene, "leaf1", 6, COUNTERS_IDLE, COUNTER_XMIT_BYTES) += 6000000000;
    scene_diagnose(scene);
    assert_int_equal(scene->diagnosis.verdict, VERDICT_INCOMPLETE);
    scene_assert_places(&scene_finding(scene, "busy-link")->where, "leaf1[6] spine1[2]");
    assert_int_equal(scene->diagnosis.coverage.link[link], LINK_BUSY);
    const struct measurement *slowed = measurement_of(scene, TEST_BANDWIDTH, (struct pair){4, 1});
    assert_int_equal(diagnosis_grade(&scene->diagnosis, slowed), GRADE_UNJUDGED);
    scene_free(scene);
}

TEST(results_that_span_a_reroute_blame_no_cable)
{
    struct scene *scene = scene_new(4, 4, 4);
    uint32_t link = scene_plant(scene, HARM_SLOW, "leaf1", 6, 50)->at;
    scene_run(scene);
    pair_list suspects = {0};
    diagnose_suspect_pairs(&scene->record, &suspects);
    assert_in_range(suspects.count, 1, 8);
    uint16_t lid = suspects.items[0].dst + 1;
    *ARRAY_ADD(scene->record.changes) =
        (struct change){CHANGE_ROUTE, lid, scene->wiring.ports.items[link].node, 6, 7};
    scene_diagnose(scene);
    /* Pairs that were slow alone are a fault on any route, but no cable can be named. */
    scene_assert_places(&scene_only_fault(scene, "slow-path")->where, "leaf1");
    scene_scan(scene);
    scene_diagnose(scene);
    assert_int_equal(scene->diagnosis.verdict, VERDICT_INCOMPLETE);
    scene_assert_places(&scene_finding(scene, "route-change")->where, "leaf1");
    ARRAY_FREE(suspects);
    scene_free(scene);
}

TEST(load_is_held_to_max_min_fair_shares)
{
    struct scene *scene = scene_new(3, 1, 4);
    scene->record.settings.tests = 1U << TEST_LOAD;
    scene->record.finished = true;
    /* Three flows share leaf0's uplink. One of them meets a fourth, which gets the rest. */
    const struct pair pairs[] = {{0, 4}, {1, 5}, {2, 8}, {6, 9}};
    const double shares[] = {1 / 3.0, 1 / 3.0, 1 / 3.0, 2 / 3.0};
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        add(scene, (struct sample){.round = 1,
                                   .size_bytes = 65536,
                                   .src = pairs[i].src,
                                   .dst = pairs[i].dst,
                                   .test = TEST_LOAD,
                                   .gbps = (float)(edr_gbps / 3)});
    scene_diagnose(scene);
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        assert_float_equal(
            diagnosis_expected(&scene->diagnosis, measurement_of(scene, TEST_LOAD, pairs[i])),
            shares[i] * edr_gbps, 0.01);
    assert_float_equal(scene->diagnosis.load.bisection_expected_gbps, 5 * edr_gbps / 3, 0.01);
    assert_float_equal(scene->diagnosis.load.bisection_gbps, 4 * edr_gbps / 3, 0.01);
    /* Back pressure may hold the fourth to its neighbour's share. Four ports took no part. */
    assert_int_equal(scene->diagnosis.verdict, VERDICT_INCOMPLETE);
    assert_int_equal(diagnosis_grade(&scene->diagnosis, measurement_of(scene, TEST_LOAD, pairs[3])),
                     GRADE_GOOD);
    scene_free(scene);
}

TEST(pairs_that_fail_only_together_blame_no_cable)
{
    struct scene *scene = scene_new(2, 2, 4);
    scene_run(scene);
    for (uint16_t src = 0; src < 8; src++)
        add(scene, (struct sample){.round = 99,
                                   .size_bytes = 65536,
                                   .src = src,
                                   .dst = (src + 4) % 8,
                                   .test = TEST_LOAD,
                                   .status = STATUS_FAILED,
                                   .failure = FAILURE_NO_ANSWER});
    scene_diagnose(scene);
    scene_assert_places(&scene_only_fault(scene, "fails-under-load")->where, "");
    scene_free(scene);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_finished_run_of_every_test_passes),
        cmocka_unit_test(skipped_pairs_never_pass_and_blame_no_cable),
        cmocka_unit_test(a_slow_result_counts_only_if_it_recurs),
        cmocka_unit_test(a_starved_host_does_not_excuse_results_that_a_trunk_held_to_one_rate),
        cmocka_unit_test(one_failure_that_never_recurs_names_no_cable_and_is_no_pass),
        cmocka_unit_test(one_pair_that_never_answers_is_a_fault),
        cmocka_unit_test(other_tools_results_need_only_a_rate_or_a_status),
        cmocka_unit_test(a_known_oddity_becomes_a_note),
        cmocka_unit_test(a_pcie_shortfall_that_all_share_is_a_warning_down_to_three_quarters),
        cmocka_unit_test(counters_tell_static_routing_from_adaptive),
        cmocka_unit_test(errors_count_on_the_jobs_paths_and_are_a_note_elsewhere),
        cmocka_unit_test(a_busy_link_is_inconclusive),
        cmocka_unit_test(results_that_span_a_reroute_blame_no_cable),
        cmocka_unit_test(load_is_held_to_max_min_fair_shares),
        cmocka_unit_test(pairs_that_fail_only_together_blame_no_cable),

    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
