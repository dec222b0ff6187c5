/* Causes, from simulated jobs. Leaves have 4 hosts on ports 1 to 4, then their spines. */
#include "scene.h"
#include "tree.h"
#include "trials.h"
#include "unit.h"

TEST(seeded_faults_are_named_by_a_quick_scan)
{
    struct record record = {.settings = settings_default()};
    record.settings.quick = true;
    tree_build(&record.fabric, 14, 8, 8);
    roster_from_fabric(&record.roster, &record.fabric);
    struct trials trials;
    trials_prepare(&trials, &record);
    struct trial_score healthy = {0}, one = {0}, five = {0};
    for (uint64_t seed = 0; seed < 40; seed++) {
        trials_run(&trials, 3 * seed, 0, &healthy);
        trials_run(&trials, 3 * seed + 1, 1, &one);
        trials_run(&trials, 3 * seed + 2, 5, &five);
    }
    assert_int_equal(healthy.not_passed, 0);
    assert_in_range(one.exact, 39, 40);
    assert_in_range(five.named, 196, 200);
    assert_in_range(five.findings - five.named, 0, 2);
    trials_free(&trials);
    record_free(&record);
}

TEST(a_dead_spine_costs_a_few_probes)
{
    struct scene *scene = scene_new(12, 4, 4);
    scene_plant(scene, HARM_DEAD, "spine2", 0, 0);
    scene_run(scene);
    scene_assert_places(&scene_only_fault(scene, "dead-switch")->where, "spine2");
    assert_in_range(scene->simulation.probes, 1, 4);
    scene_free(scene);
}

TEST(a_dead_direction_is_found_without_pings_or_arrivals)
{
    for (int pings = 0; pings < 2; pings++) {
        struct scene *scene = scene_new(4, 4, 4);
        scene->simulation.counts_arrivals = false;
        scene->record.settings.tests = 1U << TEST_BANDWIDTH | (unsigned)pings << TEST_PING;
        scene_plant(scene, HARM_DEAD, "leaf1", 6, 0);
        scene_run(scene);
        scene_assert_places(&scene_only_fault(scene, "dead-link")->where, "leaf1[6] spine1[2]");
        scene_free(scene);
    }
}

TEST(links_that_carry_the_same_pairs_are_a_tie)
{
    struct scene *scene = scene_new(2, 1, 4);
    scene_plant(scene, HARM_SLOW, "spine0", 2, 30);
    scene_run(scene);
    const struct finding *fault = scene_only_fault(scene, "slow-link");
    scene_assert_places(&fault->where, "leaf0[5] spine0[1]");
    assert_int_equal(fault->alternatives.count, 1);
    scene_assert_places(fault->alternatives.items, "spine0[2] leaf1[5]");
    scene_free(scene);
}

TEST(a_link_that_dies_in_mid_run_is_not_cleared_by_earlier_rounds)
{
    struct scene *scene = scene_new(4, 4, 4);
    scene_plant(scene, HARM_DEAD, "leaf1", 6, 0)->from_round = 8;
    scene_run(scene);
    const struct finding *fault = scene_only_fault(scene, "dead-link");
    scene_assert_places(&fault->where, "leaf1[6] spine1[2]");
    assert_non_null(strstr(fault->message, "during the run"));
    scene_free(scene);
}

TEST(an_entry_that_differs_from_its_table_is_no_cable)
{
    struct scene *scene = scene_new(4, 2, 4);
    struct fault *planted = scene_plant(scene, HARM_DEAD, "spine1", 0, 0);
    planted->site = SITE_ENTRY;
    planted->lid = 6;
    scene_run(scene);
    const struct finding *fault = scene_only_fault(scene, "bad-route");
    scene_assert_places(&fault->where, "spine1");
    assert_non_null(strstr(fault->message, "node5:mlx5_0:1"));
    scene_free(scene);
}

TEST(a_slow_fabric_does_not_hide_a_slower_link)
{
    struct scene *scene = scene_new(4, 4, 4);
    scene_plant(scene, HARM_SLOW, "leaf0", 0, 80)->site = SITE_EVERYWHERE;
    scene_plant(scene, HARM_SLOW, "leaf1", 6, 20);
    scene_run(scene);
    assert_int_equal(findings_count(&scene->diagnosis.findings, SEVERITY_FAULT), 2);
    scene_assert_places(&scene_finding(scene, "slow-fabric")->where, "");
    scene_assert_places(&scene_finding(scene, "slow-link")->where, "leaf1[6] spine1[2]");
    scene_free(scene);
}

TEST(nor_does_a_slow_switch)
{
    struct scene *scene = scene_new(4, 4, 4);
    scene_plant(scene, HARM_SLOW, "spine1", 0, 70);
    scene_plant(scene, HARM_SLOW, "spine1", 3, 20);
    scene_run(scene);
    assert_int_equal(findings_count(&scene->diagnosis.findings, SEVERITY_FAULT), 2);
    scene_assert_places(&scene_finding(scene, "slow-switch")->where, "spine1");
    scene_assert_places(&scene_finding(scene, "slow-link")->where, "spine1[3] leaf2[6]");
    scene_free(scene);
}

TEST(a_fabric_just_below_the_threshold_is_one_finding)
{
    struct scene *scene = scene_new(4, 4, 4);
    scene->simulation.noise = 0.03;
    scene_plant(scene, HARM_SLOW, "leaf0", 0, 87)->site = SITE_EVERYWHERE;
    scene_run(scene);
    scene_only_fault(scene, "slow-fabric");
    scene_free(scene);
}

TEST(all_adapters_of_a_host_are_one_finding)
{
    struct scene *scene = scene_new(4, 4, 4);
    struct roster_port *ports = scene->record.roster.ports.items;
    TEXT_COPY(ports[4].host, ports[0].host);
    scene->record.roster.hosts.count = 4;
    TEXT_COPY(ports[4].device, "mlx5_1");
    scene_plant(scene, HARM_SLOW, "leaf0", 1, 40)->site = SITE_CABLE;
    scene_plant(scene, HARM_SLOW, "leaf1", 1, 40)->site = SITE_CABLE;
    scene_run(scene);
    scene_assert_places(&scene_only_fault(scene, "slow-host")->where, "node0");
    scene_free(scene);
}

TEST(flows_on_random_spines_blame_no_cable)
{
    for (uint64_t seed = 0; seed < 40; seed++) {
        struct scene *scene = scene_new(4, 2, 4);
        scene->simulation.sprays = true;
        scene->simulation.random = seed;
        scene->record.settings.routing = seed % 2 ? ROUTING_ADAPTIVE : ROUTING_AUTO;
        scene_plant(scene, HARM_SLOW, "leaf1", 6, 20);
        scene_run(scene);
        assert_int_not_equal(scene->diagnosis.verdict, VERDICT_PASS);
        ARRAY_EACH (finding, scene->diagnosis.findings.all)
            assert_string_not_equal(finding->kind, "slow-link");
        scene_free(scene);
    }
}

TEST(without_tables_findings_stop_at_the_switch)
{
    struct scene *scene = scene_new(4, 4, 4);
    scene_hide_tables(scene);
    scene_plant(scene, HARM_SLOW, "leaf1", 6, 20);
    scene_run(scene);
    assert_int_equal(scene->diagnosis.routing, ROUTING_UNKNOWN);
    scene_assert_places(&scene_only_fault(scene, "slow-path")->where, "leaf1");
    assert_int_equal(scene->diagnosis.coverage.directions[LINK_PATH_UNKNOWN], 32);
    assert_int_equal(scene->diagnosis.coverage.directions[LINK_RATE_TESTED], 32);
    scene_free(scene);
}

TEST(a_plain_tree_needs_no_tables)
{
    struct scene *scene = scene_new(3, 1, 4);
    scene_hide_tables(scene);
    scene_plant(scene, HARM_SLOW, "leaf1", 5, 20);
    scene_run(scene);
    scene_assert_places(&scene_only_fault(scene, "slow-link")->where, "leaf1[5] spine0[2]");
    scene_free(scene);
}

TEST(without_a_topology_findings_go_by_host_or_by_groups)
{
    struct scene *scene = scene_new(4, 4, 4);
    scene_hide_fabric(scene);
    scene_plant(scene, HARM_SLOW, "leaf1", 2, 20);
    scene_run(scene);
    scene_assert_places(&scene_only_fault(scene, "slow-host")->where, "node5:mlx5_0:1");
    scene->simulation.faults.count = 0;
    scene_plant(scene, HARM_SLOW, "leaf1", 6, 20);
    scene_run(scene);
    /* All of leaf1 sends over that uplink, to the second port of each other leaf. */
    scene_assert_places(&scene_only_fault(scene, "slow-path")->where,
                        "node1:mlx5_0:1 node9:mlx5_0:1 node13:mlx5_0:1 node4:mlx5_0:1 "
                        "node5:mlx5_0:1 node6:mlx5_0:1 node7:mlx5_0:1");
    scene_free(scene);
}

TEST(unknown_rates_are_judged_against_each_other)
{
    struct scene *scene = scene_new(4, 4, 4);
    scene->record.settings.transport = TRANSPORT_MPI;
    scene_plant(scene, HARM_SLOW, "leaf0", 0, 10)->site = SITE_EVERYWHERE;
    scene_run(scene);
    assert_int_equal(scene->diagnosis.verdict, VERDICT_PASS);
    assert_int_equal(scene_finding(scene, "judged-by-peers")->severity, SEVERITY_NOTE);
    scene_plant(scene, HARM_SLOW, "leaf1", 6, 7);
    scene_run(scene);
    scene_assert_places(&scene_only_fault(scene, "slow-link")->where, "leaf1[6] spine1[2]");
    scene_free(scene);
}

TEST(a_sweep_reports_a_slow_link_once)
{
    struct scene *scene = scene_new(4, 4, 4);
    scene->record.settings.sizes = (struct size_list){{64, 4096, 65536, 1 << 20}, 4};
    scene_plant(scene, HARM_SLOW, "leaf1", 6, 20);
    scene_run(scene);
    scene_assert_places(&scene_only_fault(scene, "slow-link")->where, "leaf1[6] spine1[2]");
    scene_free(scene);
}

TEST(only_chosen_pairs_are_probed)
{
    struct scene *scene = scene_new(8, 4, 4);
    scene->record.settings.quick = scene->record.settings.chosen_pairs = true;
    scene_plant(scene, HARM_DEAD, "leaf1", 6, 0);
    scene_run(scene);
    struct measurement_span planned = results_of_test(&scene->record.results, TEST_LATENCY, 8);
    assert_true(scene->simulation.probes > 0);
    ARRAY_EACH (one, scene->record.results.all)
        assert_true(results_of_pair(planned, (struct pair){one->src, one->dst}).count > 0);
    scene_free(scene);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(seeded_faults_are_named_by_a_quick_scan),
        cmocka_unit_test(a_dead_spine_costs_a_few_probes),
        cmocka_unit_test(a_dead_direction_is_found_without_pings_or_arrivals),
        cmocka_unit_test(links_that_carry_the_same_pairs_are_a_tie),
        cmocka_unit_test(a_link_that_dies_in_mid_run_is_not_cleared_by_earlier_rounds),
        cmocka_unit_test(an_entry_that_differs_from_its_table_is_no_cable),
        cmocka_unit_test(a_slow_fabric_does_not_hide_a_slower_link),
        cmocka_unit_test(nor_does_a_slow_switch),
        cmocka_unit_test(a_fabric_just_below_the_threshold_is_one_finding),
        cmocka_unit_test(all_adapters_of_a_host_are_one_finding),
        cmocka_unit_test(flows_on_random_spines_blame_no_cable),
        cmocka_unit_test(without_tables_findings_stop_at_the_switch),
        cmocka_unit_test(a_plain_tree_needs_no_tables),
        cmocka_unit_test(without_a_topology_findings_go_by_host_or_by_groups),
        cmocka_unit_test(unknown_rates_are_judged_against_each_other),
        cmocka_unit_test(a_sweep_reports_a_slow_link_once),
        cmocka_unit_test(only_chosen_pairs_are_probed),

    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
