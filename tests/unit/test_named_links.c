#include "ibmatrix/named_links.h"
#include "scene.h"
#include "tree.h"
#include "unit.h"

static struct fabric_node *node_named(struct scene *scene, const char *name)
{
    return fabric_node_of(&scene->record.fabric, tree_port(&scene->record.fabric, name, 1));
}

static struct named_link find_one(const struct scene *scene, const char *text)
{
    assert_true(named_links_check(text, &(struct error){""}));
    named_link_list all = named_links_find(text, &scene->record.fabric, &scene->record.roster);
    assert_int_equal(all.count, 1);
    struct named_link found = all.items[0];
    ARRAY_FREE(all);
    return found;
}

/* Returns the number of rounds. */
static size_t test_links(struct scene *scene, const char *links)
{
    struct record *record = &scene->record;
    TEXT_COPY(record->settings.links, links);
    record->settings.chosen_pairs = true;
    scene->simulation.reads_counters = true;

    struct plan plan = {0};
    plan_links(&(struct plan_input){&record->fabric, &record->roster, &record->settings, {0}},
               &plan);
    simulation_scan(&scene->simulation, &plan);
    simulation_follow_up(&scene->simulation);
    scene_diagnose(scene);
    size_t rounds = plan.round_ends.count;
    plan_free(&plan);
    return rounds;
}

TEST(places_are_taken_as_the_reports_print_them)
{
    struct scene *scene = scene_new(3, 2, 2);
    struct fabric *fabric = &scene->record.fabric;
    uint32_t uplink = tree_port(fabric, "leaf1", 3), host = tree_port(fabric, "node2 mlx5_0", 1);
    static const char *const uplinks[] = {"leaf1[3]", " leaf1[3] ,", "leaf1[3] -> spine0[2]",
                                          "leaf1[3]<->spine0[2]", "leaf1[1/2/1]"};
    node_named(scene, "leaf1")->device_id = 0xd2f2;
    for (size_t i = 0; i < COUNT_OF(uplinks); i++) {
        assert_int_equal(find_one(scene, uplinks[i]).outcome, NAMED_FOUND);
        assert_int_equal(find_one(scene, uplinks[i]).fabric_port, uplink);
    }
    assert_int_equal(find_one(scene, "node2:mlx5_0:1").fabric_port, host);
    assert_int_equal(find_one(scene, "node2.example:mlx5_0:1 <-> leaf1[1]").outcome, NAMED_FOUND);
    assert_int_equal(find_one(scene, "node2 mlx5_0[1]").fabric_port, host);
    assert_int_equal(find_one(scene, "leaf1[3] -> spine1[2]").outcome, NAMED_MISCABLED);
    assert_int_equal(find_one(scene, "leaf1[99999999999]").outcome, NAMED_NO_PORT);
    assert_int_equal(find_one(scene, "leaf1[0]").outcome, NAMED_NO_PORT);
    assert_int_equal(find_one(scene, "leaf7[1]").outcome, NAMED_NO_NODE);

    TEXT_COPY(node_named(scene, "leaf0")->name, "MF0;a,b:MQM8700/U1");
    TEXT_COPY(node_named(scene, "leaf1")->name, "MF0;a,b:MQM8700/U1");
    fabric_mark_repeated_names(fabric);
    assert_int_equal(find_one(scene, "MF0;a,b:MQM8700/U1[3]").outcome, NAMED_AMBIGUOUS);
    struct label printed = place_label(place_of_port(fabric, NULL, uplink));
    assert_int_equal(find_one(scene, printed.text).fabric_port, uplink);
    struct words by_guid = words_format(GUID_FORMAT "[3]", fabric_node_of(fabric, uplink)->guid);
    assert_int_equal(find_one(scene, by_guid.text).fabric_port, uplink);
    scene_free(scene);
}

TEST(a_traced_link_is_named_by_address_and_crossed_on_the_flow_label_that_takes_it)
{
    struct scene *scene = scene_new(2, 2, 1);
    struct record *record = &scene->record;
    struct fabric *fabric = &record->fabric;
    scene_hide_tables(scene);
    fabric->subnets.items->extent = EXTENT_TRACED;
    for (unsigned i = 0; i < 4; i++) {
        unsigned from = i % 2, spine = i / 2;
        traced_paths_add(
            &fabric->traced,
            (struct traced_path){record->roster.ports.items[from].fabric_port,
                                 record->roster.ports.items[!from].fabric_port,
                                 spine,
                                 3,
                                 2,
                                 0,
                                 {tree_port(fabric, from ? "leaf1" : "leaf0", 2 + spine),
                                  tree_port(fabric, spine ? "spine1" : "spine0", 2 - from)}});
    }
    uint32_t port = tree_port(fabric, "spine1", 1);
    ip_parse("10.0.1.1", fabric->ports.items[port].address);
    TEXT_COPY(record->settings.links, place_label(place_of_port(fabric, NULL, port)).text);
    assert_int_equal(find_one(scene, record->settings.links).fabric_port, port);
    plan_list further = {0};
    plan_links_after_scan(&(struct plan_input){fabric, &record->roster, &record->settings, {0}},
                          &further, &(struct plan){0});
    assert_int_equal(further.count, 1);
    assert_int_equal(further.items->variant.lid_offset, 1);
    assert_int_equal(further.items->pairs.count, 2);
    plan_free(further.items);
    ARRAY_FREE(further);
    scene_free(scene);
}

TEST(what_is_no_port_is_refused)
{
    static const char *const lists[] = {
        "",          "leaf1",          "leaf1[]",        "[3]",          "leaf1[3,4]",
        "leaf1[-1]", "leaf1[3],,a[1]", "leaf1[3],leaf2", "node1:mlx5_0", "leaf1[3] ->",
        "]"};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        if (named_links_check(lists[i], &(struct error){""}))
            fail_msg("'%s' was accepted", lists[i]);
}

TEST(any_cable_of_32_ports_passes_in_two_rounds)
{
    for (unsigned port = 1; port <= 12; port++) {
        struct scene *scene = scene_new(4, 4, 8);
        assert_int_equal(test_links(scene, words_format("leaf2[%u]", port).text), 2);
        assert_int_equal(scene->diagnosis.verdict, VERDICT_PASS);
        scene_finding(scene, "sound-link");
        scene_free(scene);
    }
    struct scene *scene = scene_new(4, 4, 8);
    assert_in_range(test_links(scene, "leaf0[9],leaf0[10],leaf0[11],leaf0[12],leaf3[1]"), 2, 4);
    assert_int_equal(scene->diagnosis.verdict, VERDICT_PASS);
    scene_free(scene);
}

TEST(either_direction_of_a_named_cable_can_fail_it)
{
    for (unsigned way = 0; way < 2; way++) {
        struct scene *scene = scene_new(4, 2, 4);
        scene_plant(scene, HARM_SLOW, way ? "spine0" : "leaf1", way ? 2 : 5, 0.3);
        test_links(scene, "leaf1[5]");
        scene_assert_places(&scene_only_fault(scene, "slow-link")->where,
                            way ? "spine0[2] leaf1[5]" : "leaf1[5] spine0[2]");
        ARRAY_EACH (finding, scene->diagnosis.findings.all)
            assert_string_not_equal(finding->kind, "sound-link");
        scene_free(scene);
    }
}

TEST(a_cable_that_cannot_be_tested_cannot_pass)
{
    struct scene *scene = scene_new(3, 2, 2);
    test_links(scene, "leaf1[3],leaf9[1]");
    scene_only_fault(scene, "unknown-link");
    scene_free(scene);

    scene = scene_new(3, 2, 2);
    test_links(scene, "leaf1[3] <-> spine1[2]");
    scene_assert_places(&scene_only_fault(scene, "miscabled")->where, "leaf1[3] spine0[2]");
    scene_free(scene);

    scene = scene_new(3, 2, 2);
    scene_hide_tables(scene);
    test_links(scene, "leaf1[3]");
    assert_int_equal(scene->diagnosis.verdict, VERDICT_INCOMPLETE);
    scene_free(scene);

    scene = scene_new(3, 2, 2);
    scene_hide_fabric(scene);
    test_links(scene, "leaf1[3]");
    assert_int_equal(scene->diagnosis.verdict, VERDICT_INCOMPLETE);
    scene_free(scene);
}

static void assert_proof(struct scene *scene, const char *kind, const char *options)
{
    scene_run(scene);
    const struct finding *fault = scene_only_fault(scene, kind);
    struct words command = words_format("mpiexec -machinefile hosts ibmatrix %s", options);
    assert_string_equal(finding_evidence_text(fault, "proof"), command.text);
    assert_string_equal(fault->advice + strlen(fault->advice) - strlen(command.text), command.text);
    scene_free(scene);
}

TEST(a_faults_advice_ends_with_the_command_that_proves_its_repair)
{
    struct scene *scene = scene_new(4, 2, 2);
    scene_plant(scene, HARM_SLOW, "leaf1", 3, 0.3);
    TEXT_COPY(node_named(scene, "leaf1")->name, "it's $(here)");
    scene->record.settings.service_level = 2;
    assert_proof(scene, "slow-link", "--link 'it'\\''s $(here)[3]' --sl 2");

    scene = scene_new(4, 2, 2);
    scene_plant(scene, HARM_SLOW, "node3 mlx5_0", 1, 0.3);
    assert_proof(scene, "slow-link", "--link node3:mlx5_0:1");

    scene = scene_new(4, 2, 2);
    scene_plant(scene, HARM_DEAD, "spine1", 0, 1);
    assert_proof(scene, "dead-switch", "--quick");

    scene = scene_new(4, 2, 2);
    node_named(scene, "spine0")->routes[1] = ROUTE_NONE;
    scene->record.settings.tests = 0;
    scene_diagnose(scene);
    assert_string_equal(finding_evidence_text(scene_finding(scene, "routing-hole"), "proof"),
                        "ibmatrix fabric");
    scene_free(scene);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(places_are_taken_as_the_reports_print_them),
        cmocka_unit_test(
            a_traced_link_is_named_by_address_and_crossed_on_the_flow_label_that_takes_it),
        cmocka_unit_test(what_is_no_port_is_refused),
        cmocka_unit_test(any_cable_of_32_ports_passes_in_two_rounds),
        cmocka_unit_test(either_direction_of_a_named_cable_can_fail_it),
        cmocka_unit_test(a_cable_that_cannot_be_tested_cannot_pass),
        cmocka_unit_test(a_faults_advice_ends_with_the_command_that_proves_its_repair),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
