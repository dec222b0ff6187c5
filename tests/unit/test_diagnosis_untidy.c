/* Faults that come and go, others' traffic, wrong counters and busy hosts. Leaves have 4 hosts on
 * ports 1 to 4, then their spines. */
#include "scene.h"
#include "tree.h"
#include "unit.h"

static const char *const uplink = "leaf1[6] spine1[2]";

static struct scene *counted_scene(uint64_t seed)
{
    struct scene *scene = scene_new(4, 4, 4);
    scene->simulation.reads_counters = scene->simulation.counts_resends = true;
    scene->simulation.seed = scene->simulation.random = seed;
    return scene;
}

static void add_quirk(struct scene *scene, enum quirk quirk, const char *node, unsigned port,
                      enum counter counter, double amount)
{
    *ARRAY_ADD(scene->simulation.quirks) =
        (struct counter_quirk){quirk, tree_port(&scene->wiring, node, port), counter, amount};
}

/* A scan can name only what it met, so those that met it must all name it. */
static unsigned count_named(double presence, bool quick)
{
    unsigned named = 0;
    for (uint64_t seed = 0; seed < 40; seed++) {
        struct scene *scene = counted_scene(seed);
        scene->record.settings.quick = quick;
        struct fault *planted = scene_plant(scene, HARM_SLOW, "leaf1", 6, 20);
        planted->presence = presence;
        scene_run(scene);
        if (scene->diagnosis.verdict != VERDICT_PASS) {
            const struct finding *fault = scene_only_fault(scene, "slow-link");
            scene_assert_places(&fault->where, uplink);
            assert_non_null(strstr(fault->message, "intermittently"));
            named++;
        }
        scene_free(scene);
    }
    return named;
}

TEST(a_trunk_that_is_slow_part_of_the_time_is_named)
{
    assert_in_range(count_named(0.25, false), 36, 40);
    assert_in_range(count_named(0.5, true), 32, 40);
}

TEST(a_cable_that_was_dead_for_a_span_is_named_though_retests_pass)
{
    struct scene *scene = counted_scene(1);
    struct fault *planted = scene_plant(scene, HARM_DEAD, "leaf1", 6, 0);
    planted->site = SITE_CABLE;
    planted->from_round = 4;
    planted->until_round = 11;
    scene_run(scene);
    const struct finding *fault = scene_only_fault(scene, "dead-link");
    scene_assert_places(&fault->where, uplink);
    assert_non_null(strstr(fault->detail, "none of the retests"));
    assert_non_null(strstr(fault->detail, "into the run"));
    scene_free(scene);
}

TEST(a_little_other_traffic_does_not_excuse_a_slow_link)
{
    struct scene *scene = counted_scene(1);
    scene_plant(scene, HARM_SLOW, "leaf1", 6, 10);
    scene_plant(scene, HARM_BUSY, "leaf1", 6, 6);
    scene_run(scene);
    scene_assert_places(&scene_only_fault(scene, "slow-link")->where, uplink);
    scene_free(scene);
}

TEST(one_stray_error_does_not_turn_a_busy_link_into_a_fault)
{
    /* The first lies on the busy link's paths, and the second does not. */
    for (unsigned port = 1; port <= 5; port += 4) {
        struct scene *scene = counted_scene(1);
        scene_plant(scene, HARM_BUSY, "leaf1", 6, 60);
        add_quirk(scene, QUIRK_STRAY, "leaf1", port, COUNTER_RCV_ERRORS, 1);
        scene_run(scene);
        assert_int_equal(scene->diagnosis.verdict, VERDICT_INCOMPLETE);
        scene_assert_places(&scene_finding(scene, "busy-link")->where, uplink);
        assert_int_equal(scene_finding(scene, "link-errors")->severity, SEVERITY_NOTE);
        scene_free(scene);
    }
}

TEST(a_short_byte_counter_does_not_make_the_routing_adaptive)
{
    for (int both_ends = 0; both_ends < 2; both_ends++) {
        struct scene *scene = counted_scene(1);
        scene_plant(scene, HARM_SLOW, "leaf1", 6, 20);
        add_quirk(scene, QUIRK_SHORT, "leaf2", 5, COUNTER_XMIT_BYTES, 0.15);
        add_quirk(scene, QUIRK_SHORT, "spine0", 3, COUNTER_RCV_BYTES, 0.15 * both_ends);
        scene_run(scene);
        assert_int_equal(scene->diagnosis.routing, ROUTING_STATIC);
        scene_assert_places(&scene_only_fault(scene, "slow-link")->where, uplink);
        scene_free(scene);
    }
}

TEST(hosts_short_of_processors_blame_nothing_and_hide_nothing)
{
    for (uint64_t seed = 0; seed < 10; seed++) {
        struct scene *scene = counted_scene(seed);
        *ARRAY_ADD(scene->simulation.starved) = (struct starved_host){NULL, 0.6};
        scene->simulation.unflagged_share = 0.03;
        scene_run(scene);
        assert_int_equal(scene->diagnosis.verdict, VERDICT_PASS);
        assert_int_equal(scene_finding(scene, "unfair")->severity, SEVERITY_NOTE);
        scene_plant(scene, HARM_SLOW, "leaf1", 6, 50);
        scene_run(scene);
        scene_assert_places(&scene_only_fault(scene, "slow-link")->where, uplink);
        scene_free(scene);
    }
}

TEST(hosts_that_may_share_a_dead_switch_are_one_group)
{
    struct scene *scene = scene_new(4, 4, 4);
    scene_hide_fabric(scene);
    scene_plant(scene, HARM_DEAD, "leaf1", 0, 0);
    scene_run(scene);
    const struct finding *fault = scene_only_fault(scene, "dead-path");
    assert_non_null(
        strstr(fault->message, "{node4:mlx5_0:1, node5:mlx5_0:1, node6:mlx5_0:1, node7:mlx5_0:1}"));
    scene_free(scene);
}

TEST(a_pcie_ceiling_that_streams_exceed_is_dropped)
{
    struct scene *scene = scene_new(4, 4, 4);
    ARRAY_EACH (port, scene->record.roster.ports)
        port->pcie_gbps = 1.79F;
    scene_plant(scene, HARM_SLOW, "leaf1", 6, 30);
    scene_run(scene);
    scene_assert_places(&scene_only_fault(scene, "slow-link")->where, uplink);
    scene_free(scene);
}

TEST(a_rate_far_above_the_expected_one_is_no_pass_in_itself)
{
    struct scene *scene = scene_new(4, 4, 4);
    scene->record.settings.expect_gbps = 20;
    scene_run(scene);
    assert_int_equal(scene_finding(scene, "low-expectation")->severity, SEVERITY_WARNING);
    scene->record.settings.expect_gbps = 0;
    ARRAY_EACH (port, scene->record.roster.ports)
        port->link_gbps = 20;
    scene_plant(scene, HARM_SLOW, "leaf1", 6, 25);
    scene_run(scene);
    scene_assert_places(&scene_only_fault(scene, "slow-link")->where, uplink);
    scene_finding(scene, "judged-by-peers");
    scene_free(scene);
}

static bool at_first_host(const struct measurement *one)
{
    return one->src < 2 || one->dst < 2;
}

static bool one_of_each_two(const struct measurement *one)
{
    return (one->src + one->round) % 2;
}

static bool at_first_leaf(const struct measurement *one)
{
    return one->src < 4 || one->dst < 4;
}

/* Hosts have two adapters, and some streams of the scan run at half their rate. */
static struct scene *slow_in_the_scan(bool (*is_slow)(const struct measurement *),
                                      bool shares_a_limit)
{
    struct scene *scene = scene_new(3, 4, 4);
    struct roster_port *ports = scene->record.roster.ports.items;
    for (size_t i = 1; i < scene->record.roster.ports.count; i += 2) {
        TEXT_COPY(ports[i].host, ports[i - 1].host);
        TEXT_COPY(ports[i].device, "mlx5_1");
    }
    scene->record.roster.hosts.count = 1;
    scene->simulation.siblings_share_a_limit = shares_a_limit;
    scene_scan(scene);
    ARRAY_EACH (one, scene->record.results.all)
        if (one->test == TEST_BANDWIDTH && is_slow(one))
            one->value /= 2;
    simulation_follow_up(&scene->simulation);
    scene_diagnose(scene);
    return scene;
}

TEST(adapters_that_are_slow_only_together_share_a_limit)
{
    bool (*const patterns[])(const struct measurement *) = {at_first_host, one_of_each_two,
                                                            at_first_leaf};
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        struct scene *scene = slow_in_the_scan(patterns[i], true);
        assert_int_equal(scene->diagnosis.verdict, VERDICT_PASS);
        assert_int_equal(scene_finding(scene, "shared-limit")->severity, SEVERITY_NOTE);
        scene_free(scene);
    }
}

TEST(a_host_that_was_slow_only_during_the_scan_is_no_shared_limit)
{
    struct scene *scene = slow_in_the_scan(at_first_host, false);
    scene_only_fault(scene, "slow-host");
    scene_free(scene);
}

TEST(nor_is_a_switch)
{
    struct scene *scene = slow_in_the_scan(at_first_leaf, false);
    scene_only_fault(scene, "slow-switch");
    scene_free(scene);
}

static bool names_port(const place_list *places, const char *label)
{
    ARRAY_EACH (place, *places)
        if (strcmp(place_label(*place).text, label) == 0)
            return true;
    return false;
}

TEST(a_fault_that_ends_during_the_retests_clears_no_suspect)
{
    unsigned faults = 0, wrong = 0;
    for (uint32_t seed = 0; seed < 24; seed++) {
        struct scene *scene = counted_scene(seed);
        struct fault *planted =
            scene_plant(scene, seed % 2 ? HARM_DEAD : HARM_SLOW, "leaf3", 4, 20);
        planted->from_round = 14 + seed / 2 % 2;
        planted->until_round = 17 + seed / 4;
        scene_run(scene);
        ARRAY_EACH (fault, scene->diagnosis.findings.all) {
            bool named = names_port(&fault->where, "leaf3[4]");
            ARRAY_EACH (other, fault->alternatives)
                named |= names_port(other, "leaf3[4]");
            wrong += !named && fault->severity == SEVERITY_FAULT;
            faults += named;
        }
        scene_free(scene);
    }
    assert_in_range(faults, 18, 24);
    /* A period holds several rounds, and the fault may end within one. */
    assert_in_range(wrong, 0, 1);
}

TEST(streams_that_spread_unseen_over_a_bad_trunk_do_not_blame_its_sibling)
{
    for (uint64_t seed = 0; seed < 8; seed++) {
        struct scene *scene = scene_new(4, 2, 4);
        scene->simulation.seed = scene->simulation.random = seed;
        scene->simulation.spreads = scene->simulation.counts_resends = true;
        scene->record.settings.quick = seed % 4 < 2;
        scene_plant(scene, seed % 2 ? HARM_DEAD : HARM_LOSSY, "leaf1", 6, 0.42)->site = SITE_CABLE;
        scene_run(scene);
        assert_int_equal(scene->diagnosis.verdict, VERDICT_FAIL);
        ARRAY_EACH (finding, scene->diagnosis.findings.all)
            assert_false(names_port(&finding->where, "leaf1[5]"));
        scene_free(scene);
    }
}

TEST(tables_that_are_older_than_a_lid_name_no_trunk)
{
    struct scene *scene = scene_new(4, 4, 4);
    scene_plant(scene, HARM_DEAD, "leaf1", 6, 0);
    scene_run(scene);
    scene_only_fault(scene, "dead-link");
    scene->record.roster.ports.items[0].lid += 100;
    scene_diagnose(scene);
    assert_int_equal(scene->diagnosis.verdict, VERDICT_FAIL);
    ARRAY_EACH (finding, scene->diagnosis.findings.all)
        assert_string_not_equal(finding->kind, "dead-link");
    assert_non_null(strstr(scene_finding(scene, "untested")->message, "saved before node0"));
    scene_free(scene);
}

TEST(one_timeout_does_not_hide_a_link_that_keeps_resending)
{
    struct scene *scene = scene_new(4, 4, 4);
    scene->record.settings.tests = 1U << TEST_BANDWIDTH;
    scene->simulation.counts_resends = true;
    scene_plant(scene, HARM_LOSSY, "leaf1", 6, 0.01);
    scene_scan(scene);
    struct measurement *first = scene->record.results.all.items;
    ARRAY_EACH (one, scene->record.results.all)
        if (measurement_resends(one) && (!measurement_resends(first) || one->round < first->round))
            first = one;
    assert_true(measurement_resends(first));
    first->status = STATUS_FAILED;
    first->failure = FAILURE_NO_ANSWER;
    simulation_follow_up(&scene->simulation);
    scene_diagnose(scene);
    scene_assert_places(&scene_only_fault(scene, "lossy-link")->where, uplink);
    scene_free(scene);
}

TEST(streams_that_were_slow_alone_in_their_rounds_did_not_meet_on_unknown_paths)
{
    struct scene *scene = scene_new(2, 2, 3);
    scene_hide_fabric(scene);
    scene_scan(scene);
    ARRAY_EACH (one, scene->record.results.all)
        if (one->test == TEST_BANDWIDTH && one->src == 0 && one->dst >= 3)
            one->value /= 5;
    simulation_follow_up(&scene->simulation);
    scene_diagnose(scene);
    assert_int_equal(scene->diagnosis.verdict, VERDICT_INCOMPLETE);
    scene_finding(scene, "unconfirmed");
    scene_free(scene);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_trunk_that_is_slow_part_of_the_time_is_named),
        cmocka_unit_test(a_cable_that_was_dead_for_a_span_is_named_though_retests_pass),
        cmocka_unit_test(a_little_other_traffic_does_not_excuse_a_slow_link),
        cmocka_unit_test(one_stray_error_does_not_turn_a_busy_link_into_a_fault),
        cmocka_unit_test(a_short_byte_counter_does_not_make_the_routing_adaptive),
        cmocka_unit_test(hosts_short_of_processors_blame_nothing_and_hide_nothing),
        cmocka_unit_test(hosts_that_may_share_a_dead_switch_are_one_group),
        cmocka_unit_test(a_pcie_ceiling_that_streams_exceed_is_dropped),
        cmocka_unit_test(a_rate_far_above_the_expected_one_is_no_pass_in_itself),
        cmocka_unit_test(adapters_that_are_slow_only_together_share_a_limit),
        cmocka_unit_test(a_host_that_was_slow_only_during_the_scan_is_no_shared_limit),
        cmocka_unit_test(nor_is_a_switch),
        cmocka_unit_test(a_fault_that_ends_during_the_retests_clears_no_suspect),
        cmocka_unit_test(streams_that_spread_unseen_over_a_bad_trunk_do_not_blame_its_sibling),
        cmocka_unit_test(tables_that_are_older_than_a_lid_name_no_trunk),
        cmocka_unit_test(one_timeout_does_not_hide_a_link_that_keeps_resending),
        cmocka_unit_test(
            streams_that_were_slow_alone_in_their_rounds_did_not_meet_on_unknown_paths),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
