/* Routed RoCE: the fabric that traces show, the plans over it, and what is then named. */
#include "clos_network.h"
#include "ibmatrix/flow_control.h"
#include "ibmatrix/formats.h"
#include "scratch.h"
#include "unit.h"

static const struct clos two_levels = {
    .pods = 1, .leaves = 4, .hosts = 2, .spines = 4, .parallel = 1};
static const struct clos three_levels = {
    .pods = 3, .leaves = 3, .hosts = 4, .spines = 2, .cores = 2, .parallel = 2};

static size_t switch_count(const struct fabric *fabric)
{
    size_t count = 0;
    ARRAY_EACH (node, fabric->nodes)
        count += node->type == NODE_SWITCH;
    return count;
}

static void assert_passes_with_every_link(struct clos clos, bool quick, size_t switches)
{
    clos_run(&clos, quick);
    assert_int_equal(clos.traced.outcome, TRACE_DONE);
    assert_true(clos.traced.is_complete);
    assert_int_equal(switch_count(&clos.record.fabric), switches);
    assert_int_equal(clos.links_uncrossed, 0);
    assert_int_equal(clos.links_shared, 0);
    assert_int_equal(clos.diagnosis.coverage.directions[LINK_RATE_TESTED],
                     clos_link_count(&clos) + 2 * clos.record.roster.ports.count);
    assert_int_equal(clos.diagnosis.verdict, VERDICT_PASS);
    /* One of each port's is the check that paths hold still. */
    assert_int_equal(clos.repeated_traces, clos.record.roster.ports.count);
    clos_free(&clos);
}

TEST(a_sound_network_passes_with_every_link_tested_and_no_flows_meeting)
{
    assert_passes_with_every_link(two_levels, true, 8);
    assert_passes_with_every_link(two_levels, false, 8);
    assert_passes_with_every_link(three_levels, true, 9 + 6 + 4);
}

TEST(routers_are_told_apart_however_they_are_addressed)
{
    struct clos clos = three_levels;
    clos.shares_gateway = clos.is_ipv6 = true;
    assert_passes_with_every_link(clos, true, 9 + 6 + 4);
    clos = three_levels;
    clos.parallel = 1;
    clos.answers_from_loopback = true;
    assert_passes_with_every_link(clos, true, 9 + 6 + 4);
}

TEST(two_hosts_cover_many_spines_by_their_flow_labels)
{
    assert_passes_with_every_link(
        (struct clos){.pods = 1, .leaves = 2, .hosts = 1, .spines = 8, .parallel = 1}, true, 10);
}

static void assert_names_each(struct clos clos, enum clos_harm last_harm)
{
    for (clos.harm = CLOS_SLOW; clos.harm <= last_harm; clos.harm++) {
        for (unsigned trial = 0; trial < 6; trial++) {
            clos.bad_link = (uint32_t)random_below(&clos.seed, clos_link_count(&clos));
            clos_run(&clos, true);
            if (!clos_is_named(&clos))
                clos_print_findings(&clos);
            assert_true(clos_is_named(&clos));
            clos_free(&clos);
        }
    }
}

TEST(a_bad_link_is_named_by_its_addresses)
{
    assert_names_each(two_levels, CLOS_DEAD_CABLE);
    assert_names_each(three_levels, CLOS_DEAD_CABLE);
}

/* Half of the leaf's answers through that spine are lost, so some sound paths look dead too. */
TEST(a_dead_cable_of_a_leaf_is_told_from_its_twin)
{
    struct clos clos = three_levels;
    clos.harm = CLOS_DEAD_CABLE;
    for (clos.seed = 1; clos.seed <= 12; clos.seed++) {
        clos.bad_link = 5 * (uint32_t)clos.seed;
        clos_run(&clos, true);
        assert_true(clos_is_named(&clos));
        assert_non_null(strstr(clos.diagnosis.findings.all.items->message, "passes no traffic"));
        clos_free(&clos);
    }
}

TEST(flows_that_meet_on_a_partly_traced_path_blame_no_uplinks)
{
    struct clos clos = {.pods = 4,
                        .leaves = 4,
                        .hosts = 8,
                        .spines = 4,
                        .cores = 2,
                        .parallel = 2,
                        .harm = CLOS_DEAD_CABLE,
                        .seed = 10214,
                        .bad_link = 324};
    clos_run(&clos, true);
    assert_true(clos_is_named(&clos));
    clos_free(&clos);
}

TEST(no_round_consists_only_of_paths_into_a_dead_link)
{
    struct clos clos = {.pods = 4, .leaves = 4, .hosts = 4, .spines = 2, .cores = 2, .parallel = 1};
    clos.harm = CLOS_DEAD;
    clos.bad_link = clos_link_count(&clos) - 2;
    clos_run(&clos, true);
    assert_true(clos_is_named(&clos));
    bool *has_passed = memory_new(clos.rounds + 1, sizeof *has_passed);
    ARRAY_EACH (one, clos.record.results.all)
        if (!one->retest && one->status == STATUS_OK)
            has_passed[one->round] = true;
    for (size_t round = 1; round <= clos.rounds; round++)
        assert_true(has_passed[round]);
    free(has_passed);
    clos_free(&clos);
}

TEST(a_port_that_reaches_no_other_is_named_and_the_rest_are_traced)
{
    struct clos clos = two_levels;
    clos.cuts_first_host = true;
    clos_run(&clos, true);
    assert_int_equal(clos.links_uncrossed, 0);
    assert_int_equal(findings_count(&clos.diagnosis.findings, SEVERITY_FAULT), 1);
    assert_int_equal(clos.diagnosis.findings.all.items->where.count, 1);
    assert_string_equal(clos.diagnosis.findings.all.items->where.items->host, "node00000");
    clos_free(&clos);
}

TEST(a_link_out_of_a_silent_spine_is_named_by_where_it_arrives)
{
    struct clos clos = two_levels;
    clos.silent_levels = 1 << CLOS_SPINE;
    clos.harm = CLOS_SLOW;
    clos.bad_link = 11;
    clos_run(&clos, true);
    uint8_t address[16];
    clos_arrival_address(&clos, clos.bad_link, address);
    assert_int_equal(findings_count(&clos.diagnosis.findings, SEVERITY_FAULT), 1);
    assert_string_equal(clos.diagnosis.findings.all.items->where.items[1].address,
                        ip_text(address).text);
    clos_free(&clos);
}

static void assert_fails_without_traces(struct clos clos, enum trace_outcome outcome)
{
    clos.harm = CLOS_SLOW;
    for (unsigned trial = 0; trial < 6; trial++) {
        clos.bad_link = (uint32_t)random_below(&clos.seed, clos_link_count(&clos));
        clos_run(&clos, true);
        assert_int_equal(clos.traced.outcome, outcome);
        assert_int_equal(clos.record.fabric.nodes.count, 0);
        assert_int_equal(clos.links_uncrossed, 0);
        assert_int_equal(clos.diagnosis.verdict, VERDICT_FAIL);
        clos_free(&clos);
    }
}

TEST(labels_are_varied_where_nothing_can_be_traced)
{
    struct clos clos = two_levels;
    clos.silent_levels = 1 << CLOS_LEAF | 1 << CLOS_SPINE;
    assert_fails_without_traces(clos, TRACE_SILENT);
    clos.blocks_udp = true;
    assert_fails_without_traces(clos, TRACE_BLOCKED);
}

TEST(paths_that_do_not_hold_still_give_no_fabric)
{
    struct clos clos = two_levels;
    clos.sprays = true;
    clos_run(&clos, true);
    assert_int_equal(clos.traced.outcome, TRACE_UNSTEADY);
    assert_int_equal(clos.record.fabric.nodes.count, 0);
    clos_free(&clos);
}

TEST(a_path_that_has_moved_is_noticed)
{
    struct clos clos = two_levels;
    clos_run(&clos, true);
    const struct fabric *fabric = &clos.record.fabric;
    const struct traced_path *path = fabric->traced.all.items;
    struct trace again = {.routers = path->routers};
    assert_false(trace_leaves_path(&again, fabric, path));
    memcpy(again.hops[1], fabric->ports.items[fabric->ports.items[path->links[0]].peer].address,
           16);
    assert_false(trace_leaves_path(&again, fabric, path));
    again.hops[1][15] ^= 2;
    assert_true(trace_leaves_path(&again, fabric, path));
    clos_free(&clos);
}

static char *traces_text(const struct fabric *fabric)
{
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    formats_write_traces(stream, fabric);
    fclose(stream);
    char *copy = text_format("%s", text);
    free(text);
    return copy;
}

TEST(the_fabric_and_its_paths_read_back_the_same)
{
    struct clos clos = three_levels;
    clos.harm = CLOS_DEAD_CABLE;
    clos_run(&clos, true);
    struct fabric loaded = {0};
    struct error error = {""};
    char *saved = traces_text(&clos.record.fabric);
    assert_true(scratch_save_and_load(&clos.record.fabric, &loaded, &error));
    assert_true(formats_read_traces(scratch_text(saved), &loaded, &error));
    char *again = traces_text(&loaded);
    assert_string_equal(again, saved);
    size_t guessed = 0;
    ARRAY_EACH (path, loaded.traced.all)
        guessed += path->guessed;
    assert_true(guessed > 0);

    *strrchr(saved, '[') = '(';
    assert_false(formats_read_traces(scratch_text(saved), &loaded, &error));
    assert_non_null(strstr(error.text, "no path of fabric.topo"));
    assert_false(formats_read_traces(scratch_text("src,dst\n"), &loaded, &error));
    assert_non_null(strstr(error.text, "no column 'flow_label'"));
    free(saved);
    free(again);
    fabric_free(&loaded);
    clos_free(&clos);
}

TEST(a_port_whose_address_is_not_this_hosts_cannot_trace)
{
    struct roster_port port = {.interface = "lo"};
    assert_true(ip_parse("198.51.100.7", port.gid));
    assert_null(tracer_open(&port, 0, 1));
}

/* On loopback the peer is reached through no router. */
TEST(a_greeting_shows_how_many_routers_lie_between_two_ports)
{
    struct roster_port port = {.interface = "lo"};
    assert_true(ip_parse("127.0.0.1", port.gid));
    struct tracer *sender = tracer_open(&port, 104, 1), *receiver = tracer_open(&port, 104, 1);
    struct trace_target target = {.udp_port = tracer_udp_port(receiver), .trace.pair = {3, 4}};
    memcpy(target.address, port.gid, sizeof target.address);
    tracer_greet(sender, &target, 1);
    tracer_count_routers(receiver, &target, 1);
    assert_int_equal(target.trace.routers, 0);
    tracer_close(sender);
    tracer_close(receiver);
}

static struct flow_control reading_of(const char *bytes_name, const char *pause_name)
{
    struct flow_control reading = {.ecn_marks = 5};
    flow_control_take_statistic(&reading, "tx_prio0_bytes", 100);
    flow_control_take_statistic(&reading, bytes_name, 1000000);
    flow_control_take_statistic(&reading, pause_name, 7);
    flow_control_take_statistic(&reading, "rx_prio3_pause_duration", 900);
    return reading;
}

TEST(the_priority_that_the_test_used_is_told_with_its_pfc)
{
    struct roster roster = {0};
    ARRAY_EXTEND(roster.ports, 3);
    TEXT_COPY(roster.ports.items[2].name, "c:mlx5_0:1");
    struct flow_control before[3] = {0}, after[3] = {0};
    struct findings remarks = {0};
    flow_control_remark(&roster, before, after, &remarks);
    assert_int_equal(remarks.all.count, 0);

    after[0] = after[1] = after[2] = reading_of("tx_prio3_bytes", "rx_prio3_pause");
    flow_control_remark(&roster, before, after, &remarks);
    assert_string_equal(remarks.all.items[0].message, "The test used priority 3, which has PFC");
    assert_int_equal(remarks.all.items[0].severity, SEVERITY_NOTE);
    assert_int_equal(finding_evidence_number(&remarks.all.items[0], "pauses_received"), 21);
    assert_int_equal(finding_evidence_number(&remarks.all.items[0], "ecn_marks"), 15);

    after[2] = reading_of("tx_prio3_bytes", "rx_prio4_pause");
    flow_control_remark(&roster, before, after, &remarks);
    assert_int_equal(remarks.all.items[1].severity, SEVERITY_WARNING);
    assert_non_null(
        strstr(remarks.all.items[1].detail, "c:mlx5_0:1 used priority 3, which has no PFC"));
    findings_free(&remarks);
    roster_free(&roster);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sound_network_passes_with_every_link_tested_and_no_flows_meeting),
        cmocka_unit_test(routers_are_told_apart_however_they_are_addressed),
        cmocka_unit_test(two_hosts_cover_many_spines_by_their_flow_labels),
        cmocka_unit_test(a_bad_link_is_named_by_its_addresses),
        cmocka_unit_test(a_dead_cable_of_a_leaf_is_told_from_its_twin),
        cmocka_unit_test(flows_that_meet_on_a_partly_traced_path_blame_no_uplinks),
        cmocka_unit_test(no_round_consists_only_of_paths_into_a_dead_link),
        cmocka_unit_test(a_port_that_reaches_no_other_is_named_and_the_rest_are_traced),
        cmocka_unit_test(a_link_out_of_a_silent_spine_is_named_by_where_it_arrives),
        cmocka_unit_test(labels_are_varied_where_nothing_can_be_traced),
        cmocka_unit_test(paths_that_do_not_hold_still_give_no_fabric),
        cmocka_unit_test(a_path_that_has_moved_is_noticed),
        cmocka_unit_test(the_fabric_and_its_paths_read_back_the_same),
        cmocka_unit_test(a_port_whose_address_is_not_this_hosts_cannot_trace),
        cmocka_unit_test(a_greeting_shows_how_many_routers_lie_between_two_ports),
        cmocka_unit_test(the_priority_that_the_test_used_is_told_with_its_pfc),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
