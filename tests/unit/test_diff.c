#include "diff/match.h"
#include "scan.h"
#include "tree.h"
#include "unit.h"

static struct diff_side before, after;
static struct comparison *comparison;

static int prepare(void **state __attribute__((unused)))
{
    before = (struct diff_side){.path = "old"};
    after = (struct diff_side){.path = "new"};
    scan_prepare(&before.record, 4, 2, 2);
    scan_prepare(&after.record, 4, 2, 2);
    return 0;
}

static int release(void **state __attribute__((unused)))
{
    diff_free(comparison);
    diagnosis_free(&before.diagnosis);
    diagnosis_free(&after.diagnosis);
    record_free(&before.record);
    record_free(&after.record);
    return 0;
}

static void compare_fabrics(bool against_plan)
{
    before.record.settings.tests = after.record.settings.tests = 0;
    roster_free(&after.record.roster);
    roster_from_fabric(&after.record.roster, &after.record.fabric);
    comparison = diff_compare(&before, &after, against_plan);
}

static void compare_scans(struct scan_faults earlier, struct scan_faults later)
{
    scan_all(&before.record, earlier, NULL);
    scan_all(&after.record, later, NULL);
    comparison = diff_compare(&before, &after, false);
}

/* Leaves out the balance, which moving a cable under fixed tables upsets. */
static void assert_changes(const char *expected)
{
    char text[1024] = "", *at = text;
    ARRAY_EACH (change, comparison->changes.all)
        if (strcmp(change->kind, "balance") != 0)
            at += snprintf(at, 200, "%s%s: %s\n", change->severity == SEVERITY_FAULT ? "!" : "",
                           change->kind, change->message);
    assert_string_equal(text, expected);
}

static uint32_t later(const char *name, unsigned number)
{
    return tree_port(&after.record.fabric, name, number);
}

static void unplug(struct fabric *fabric, uint32_t port)
{
    struct fabric_port *ends[] = {&fabric->ports.items[port],
                                  &fabric->ports.items[fabric->ports.items[port].peer]};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        ends[i]->peer = NONE;
        ends[i]->state = PORT_DOWN;
    }
}

static void swap_cables(uint32_t a, uint32_t b)
{
    struct fabric *fabric = &after.record.fabric;
    uint32_t peer_of_a = fabric->ports.items[a].peer;
    fabric_connect(fabric, a, fabric->ports.items[b].peer);
    fabric_connect(fabric, b, peer_of_a);
}

TEST(lids_that_moved_are_no_difference)
{
    struct fabric *fabric = &after.record.fabric;
    fabric->ports.items[later("node0 mlx5_0", 1)].lid = 8;
    fabric->ports.items[later("node7 mlx5_0", 1)].lid = 1;
    ARRAY_EACH (node, fabric->nodes) {
        if (node->routes) {
            uint8_t first = node->routes[1];
            node->routes[1] = node->routes[8];
            node->routes[8] = first;
        }
    }
    compare_fabrics(false);
    assert_int_equal(comparison->routes.compared, 6 * 8);
    assert_int_equal(comparison->difference_count, 0);
}

TEST(cables_and_hosts_that_came_and_went_are_named)
{
    unplug(&before.record.fabric, later("leaf3", 4));
    unplug(&before.record.fabric, later("leaf3", 2));
    unplug(&after.record.fabric, later("leaf0", 1));
    unplug(&after.record.fabric, later("leaf1", 3));
    after.record.fabric.ports.items[later("leaf2", 3)].lanes = 1;
    compare_fabrics(false);
    assert_changes("!link-slower: leaf2[3] <-> spine0[3] went from 4x EDR to 1x EDR\n"
                   "!host-lost: node0 mlx5_0[1] is missing from leaf0[1]\n"
                   "!cable-lost: the cable leaf1[3] <-> spine0[2] is missing\n"
                   "host-added: node7 mlx5_0[1] is new on leaf3[2]\n"
                   "cable-added: the cable leaf3[4] <-> spine1[4] is new\n");
    assert_int_equal(comparison->verdict, VERDICT_FAIL);
}

TEST(swapped_cables_depart_from_a_plan)
{
    swap_cables(later("leaf0", 1), later("leaf1", 1));
    swap_cables(later("leaf2", 3), later("leaf2", 4));
    compare_fabrics(true);
    assert_changes("!host-moved: node0 mlx5_0[1] is cabled to leaf1[1] instead of leaf0[1]\n"
                   "!host-moved: node2 mlx5_0[1] is cabled to leaf0[1] instead of leaf1[1]\n"
                   "!cable-moved: leaf2[3] is cabled to spine1[3] instead of spine0[3]\n"
                   "!cable-moved: leaf2[4] is cabled to spine0[3] instead of spine1[3]\n");
}

TEST(traced_links_are_matched_by_address)
{
    struct fabric *fabrics[] = {&before.record.fabric, &after.record.fabric};
    for (size_t i = 0; i < COUNT_OF(fabrics); i++) {
        fabrics[i]->subnets.items->extent = EXTENT_TRACED;
        assert_true(ip_parse("10.0.1.1", fabrics[i]->ports.items[later("spine0", 2)].address));
    }
    swap_cables(later("leaf1", 3), later("leaf1", 4));
    struct match match;
    match_make(&before.record, &after.record, &match);
    assert_int_equal(match_port_after(&match, later("leaf1", 3)), later("leaf1", 4));
    assert_int_equal(match_port_after(&match, later("leaf2", 3)), NONE);
    match_free(&match);
    compare_fabrics(false);
    assert_int_equal(comparison->changes.all.count, 0);
}

TEST(a_replaced_switch_is_one_line)
{
    uint32_t port = later("spine1", 0);
    fabric_node_of(&after.record.fabric, port)->guid = after.record.fabric.ports.items[port].guid =
        0xabc;
    compare_fabrics(false);
    assert_changes(
        "node-replaced: spine1 was replaced: 0x00000000001000e0 is now 0x0000000000000abc\n");
    assert_int_equal(comparison->verdict, VERDICT_PASS);
}

TEST(what_a_job_did_not_read_is_not_lost)
{
    uint32_t port = later("leaf1", 3), peer = after.record.fabric.ports.items[port].peer;
    after.record.fabric.subnets.items[0].extent = EXTENT_PATHS;
    unplug(&after.record.fabric, port);
    after.record.fabric.ports.items[port].state = after.record.fabric.ports.items[peer].state =
        PORT_UNKNOWN;
    compare_fabrics(false);
    assert_changes("");
}

TEST(noise_is_no_difference)
{
    compare_scans((struct scan_faults){.noise = 0.08, .seed = 1},
                  (struct scan_faults){.noise = 0.08, .seed = 2});
    assert_int_equal(comparison->pairs_compared[TEST_BANDWIDTH], 56);
    assert_int_equal(comparison->difference_count, 0);
}

TEST(wide_noise_under_a_lenient_threshold_is_no_difference)
{
    before.record.settings.threshold_percent = after.record.settings.threshold_percent = 40;
    compare_scans((struct scan_faults){.noise = 0.3, .seed = 1},
                  (struct scan_faults){.noise = 0.3, .seed = 2});
    assert_int_equal(comparison->difference_count, 0);
}

TEST(a_fabric_wide_slowdown_shows_even_where_both_runs_pass)
{
    before.record.settings.threshold_percent = after.record.settings.threshold_percent = 40;
    compare_scans((struct scan_faults){.noise = 0.03},
                  (struct scan_faults){.noise = 0.03, .rate_scale = -0.2});
    assert_int_equal(after.diagnosis.verdict, VERDICT_PASS);
    assert_int_equal(comparison->pairs[TEST_BANDWIDTH][PAIRS_SLOWER].count, 56);
    assert_int_equal(comparison->verdict, VERDICT_FAIL);
}

TEST(a_mended_link_is_no_regression)
{
    compare_scans((struct scan_faults){.slow_link = later("leaf1", 3)}, (struct scan_faults){0});
    assert_int_equal(comparison->pairs[TEST_BANDWIDTH][PAIRS_MENDED].count, 6);
    assert_int_equal(comparison->gone.all.count, 1);
    assert_int_equal(comparison->verdict, VERDICT_PASS);
}

static void assert_not_retested(void)
{
    assert_int_equal(comparison->gone.all.count, 0);
    assert_int_equal(findings_count(&comparison->not_retested, SEVERITY_FAULT), 1);
    assert_int_equal(comparison->verdict, VERDICT_INCOMPLETE);
}

static void compare_with_slow_link(struct scan_faults later_faults)
{
    compare_scans((struct scan_faults){.slow_link = later("leaf1", 3)}, later_faults);
}

TEST(a_check_of_the_fabric_does_not_retest_a_slow_link)
{
    after.record.settings.tests = 0;
    compare_with_slow_link((struct scan_faults){0});
    assert_int_equal(comparison->difference_count, 0);
    assert_not_retested();
}

TEST(pings_do_not_retest_a_slow_link)
{
    after.record.settings.tests = 1 << TEST_PING;
    compare_with_slow_link((struct scan_faults){0});
    assert_not_retested();
}

TEST(pings_retest_a_link_that_lost_pings)
{
    before.record.settings.tests = after.record.settings.tests = 1 << TEST_PING;
    compare_scans((struct scan_faults){.dead_link = later("leaf1", 3)}, (struct scan_faults){0});
    assert_int_equal(findings_count(&comparison->gone, SEVERITY_FAULT), 1);
    assert_int_equal(comparison->verdict, VERDICT_PASS);
}

TEST(small_messages_do_not_retest_a_slow_link)
{
    after.record.settings.sizes = (struct size_list){{256}, 1};
    compare_with_slow_link((struct scan_faults){0});
    assert_not_retested();
}

TEST(a_lower_threshold_does_not_mend_a_slow_link)
{
    after.record.settings.threshold_percent = 10;
    compare_with_slow_link((struct scan_faults){.slow_link = later("leaf1", 3)});
    assert_not_retested();
}

TEST(unfair_results_do_not_retest_a_slow_link)
{
    scan_all(&before.record, (struct scan_faults){.slow_link = later("leaf1", 3)}, NULL);
    scan_all(&after.record, (struct scan_faults){0}, NULL);
    ARRAY_EACH (m, after.record.results.all) {
        m->unfair = m->test == TEST_BANDWIDTH && m->src / 2 == 1;
        m->value /= m->unfair ? 3 : 1;
    }
    comparison = diff_compare(&before, &after, false);
    assert_int_equal(comparison->gone.all.count, 0);
    assert_int_equal(comparison->not_retested.all.count, 1);
}

TEST(an_accepted_fault_is_not_gone)
{
    *ARRAY_ADD(after.record.known) =
        (struct known_oddity){.kind = "slow-link",
                              .guid = fabric_node_of(&after.record.fabric, later("leaf1", 3))->guid,
                              .port = 3};
    compare_with_slow_link((struct scan_faults){.slow_link = later("leaf1", 3)});
    assert_int_equal(after.diagnosis.verdict, VERDICT_PASS);
    assert_int_equal(comparison->difference_count, 0);
}

static struct finding *remark(struct diff_side *side, const char *kind, enum severity severity)
{
    return findings_add(&side->record.remarks, kind, severity, "%s", kind);
}

static void compare_intermittent(unsigned later_rounds)
{
    struct finding *fault = remark(&before, "dead-link", SEVERITY_FAULT);
    places_add_link(&fault->where, &before.record.fabric, NULL, later("leaf1", 3));
    finding_number(fault, "intermittent", 0.1);
    finding_text(fault, "test", "bandwidth");
    scan_all(&before.record, (struct scan_faults){0}, NULL);
    struct sample samples[8 * TEST_COUNT];
    for (unsigned round = 1; round <= later_rounds; round++) {
        size_t count = scan_round(&after.record, round, &(struct scan_faults){0}, samples);
        for (size_t i = 0; i < count; i++)
            record_add_sample(&after.record, &samples[i]);
    }
    results_sort(&after.record.results);
    comparison = diff_compare(&before, &after, false);
}

TEST(a_short_run_does_not_retest_an_intermittent_fault)
{
    compare_intermittent(3);
    assert_int_equal(after.diagnosis.coverage.link[later("leaf1", 3)], LINK_RATE_TESTED);
    assert_int_equal(comparison->gone.all.count, 0);
    assert_int_equal(comparison->not_retested.all.count, 1);
}

TEST(an_equal_run_retests_an_intermittent_fault)
{
    compare_intermittent(7);
    assert_int_equal(comparison->gone.all.count, 1);
}

TEST(other_faults_are_gone_only_where_the_later_run_looked)
{
    places_add(&remark(&before, "host-setup", SEVERITY_FAULT)->where, place_of_host("node1"));
    places_add(&remark(&before, "absent-host", SEVERITY_FAULT)->where, place_of_host("node9"));
    remark(&before, "routing-fallback", SEVERITY_FAULT);
    places_add_link(&remark(&before, "flapping-link", SEVERITY_FAULT)->where, &before.record.fabric,
                    NULL, later("leaf1", 3));
    places_add_link(&remark(&before, "reduced-link", SEVERITY_FAULT)->where, &before.record.fabric,
                    NULL, later("leaf2", 3));
    compare_scans((struct scan_faults){0}, (struct scan_faults){0});
    assert_int_equal(comparison->gone.all.count, 1);
    assert_string_equal(comparison->gone.all.items->kind, "host-setup");
    assert_int_equal(comparison->not_retested.all.count, 4);
}

TEST(a_high_ber_is_not_gone_where_no_bit_errors_were_read)
{
    for (uint64_t second = 0; second < 2; second++)
        *ARRAY_ADD(before.record.physical.readings) = (struct phy_reading){
            .fabric_port = later("leaf1", 3),
            .source = PHY_PPCNT,
            .valid = (1 << PHY_COUNT) - 1,
            .seconds = (double)second,
            .counts = {[PHY_SYMBOL_ERRORS] = 1000 * second, [PHY_BITS] = second << 36}};
    compare_scans((struct scan_faults){0}, (struct scan_faults){0});
    assert_not_retested();
    assert_string_equal(comparison->not_retested.all.items->kind, "high-ber");
}

TEST(an_old_fault_does_not_hide_that_the_later_run_is_incomplete)
{
    remark(&before, "untested", SEVERITY_WARNING);
    remark(&after, "untested", SEVERITY_WARNING);
    compare_with_slow_link((struct scan_faults){.slow_link = later("leaf1", 3)});
    assert_int_equal(comparison->remaining_faults, 1);
    assert_int_equal(comparison->verdict, VERDICT_INCOMPLETE);
}

static void add_reading(struct diff_side *side, const char *node, unsigned number, uint64_t downs,
                        uint64_t symbols)
{
    *ARRAY_ADD(side->record.counters) = (struct counter_reading){
        .fabric_port = later(node, number),
        .valid = 1 << COUNTER_LINK_DOWNED | 1 << COUNTER_SYMBOL_ERRORS,
        .values = {[COUNTER_LINK_DOWNED] = downs, [COUNTER_SYMBOL_ERRORS] = symbols}};
}

TEST(errors_between_two_runs_are_a_regression)
{
    static const struct {
        const char *node;
        unsigned number;
        uint64_t before[2], after[2];
    } ports[] = {
        {"leaf0", 1, {1, 0}, {4, 900}},       /* its host rebooted */
        {"leaf0", 2, {0, 0}, {40, 0}},        /* more than reboots explain */
        {"leaf0", 3, {200, 900}, {201, 920}}, /* old errors, and a reseated cable */
        {"leaf1", 3, {2, 5}, {42, 30005}},
        {"leaf2", 3, {9, 60000}, {0, 500}}, /* cleared, and rising again */
        {"leaf3", 3, {9, 60000}, {0, 0}},
    };
    for (size_t i = 0; i < COUNT_OF(ports); i++) {
        add_reading(&before, ports[i].node, ports[i].number, ports[i].before[0],
                    ports[i].before[1]);
        add_reading(&after, ports[i].node, ports[i].number, ports[i].after[0], ports[i].after[1]);
    }
    compare_fabrics(false);
    assert_changes(
        "errors-rose: node0:mlx5_0:1 <-> leaf0[1] counted 900 symbol_errors, 3 link_downed between "
        "the runs, as when its host reboots\n"
        "!errors-rose: node1:mlx5_0:1 <-> leaf0[2] counted 40 link_downed between the runs\n"
        "!errors-rose: leaf1[3] <-> spine0[2] counted 30,000 symbol_errors, 40 link_downed between "
        "the runs\n"
        "!errors-rose: leaf2[3] <-> spine0[3] counted 500 symbol_errors since its counters were "
        "cleared\n");
    assert_int_equal(comparison->verdict, VERDICT_FAIL);
}

TEST(an_unfinished_run_cannot_pass)
{
    after.record.finished = false;
    compare_scans((struct scan_faults){0}, (struct scan_faults){0});
    assert_int_equal(comparison->verdict, VERDICT_INCOMPLETE);
}

TEST(runs_with_nothing_in_common_cannot_pass)
{
    after.record.settings.transport = TRANSPORT_MPI;
    scan_all(&before.record, (struct scan_faults){0}, NULL);
    scan_all(&after.record, (struct scan_faults){0}, NULL);
    fabric_free(&after.record.fabric);
    ARRAY_EACH (port, after.record.roster.ports)
        port->fabric_port = NONE;
    comparison = diff_compare(&before, &after, false);
    assert_int_equal(after.diagnosis.verdict, VERDICT_PASS);
    assert_int_equal(comparison->verdict, VERDICT_INCOMPLETE);
}

TEST(text_is_as_expected)
{
    TEXT_COPY(before.record.sm_engine_used, "ftree");
    TEXT_COPY(after.record.sm_engine_used, "updn");
    TEXT_COPY(before.record.sm_engine_wanted, "ftree");
    TEXT_COPY(after.record.sm_engine_wanted, "updn");
    compare_scans((struct scan_faults){.dead_link = later("leaf3", 4)},
                  (struct scan_faults){.slow_link = later("leaf1", 3)});
    /* The findings' own words are the diagnosis's to test. */
    findings_free(&comparison->appeared);
    findings_free(&comparison->gone);
    findings_add(&comparison->appeared, "slow-link", SEVERITY_FAULT,
                 "leaf1[3] -> spine0[2] is slow");
    findings_add(&comparison->gone, "dead-link", SEVERITY_FAULT, "leaf3[4] <-> spine1[4] is dead");
    comparison->regression_count = 2;
    comparison->difference_count = 7;
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    report_comparison(stream, comparison, &(struct report_options){0});
    fclose(stream);
    assert_string_equal(text, "from   old: fail, 2027-01-02T05:15:00Z\n"
                              "to     new: fail, 2027-01-02T05:15:00Z\n"
                              "\n"
                              "OTHER  the routing engine went from ftree to updn\n"
                              "WORSE  bandwidth: 5 of 56 pairs slower, as node2:mlx5_0:1 -> "
                              "node0:mlx5_0:1 (99 Gb/s before, now 24.8 Gb/s)\n"
                              "BETTER ping: 12 of 56 pairs mended, as node1:mlx5_0:1 -> "
                              "node6:mlx5_0:1 (failed before, now 3 answers)\n"
                              "BETTER latency: 12 of 56 pairs mended, as node1:mlx5_0:1 -> "
                              "node6:mlx5_0:1 (failed before, now 1.33 us)\n"
                              "BETTER bandwidth: 12 of 56 pairs mended, as node1:mlx5_0:1 -> "
                              "node6:mlx5_0:1 (failed before, now 99 Gb/s)\n"
                              "NEW    leaf1[3] -> spine0[2] is slow\n"
                              "GONE   leaf3[4] <-> spine1[4] is dead\n"
                              "\n"
                              "FAIL: 2 regressions in 7 differences.\n");
    free(text);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, prepare, release)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(lids_that_moved_are_no_difference),
        CASE(cables_and_hosts_that_came_and_went_are_named),
        CASE(swapped_cables_depart_from_a_plan),
        CASE(traced_links_are_matched_by_address),
        CASE(a_replaced_switch_is_one_line),
        CASE(what_a_job_did_not_read_is_not_lost),
        CASE(noise_is_no_difference),
        CASE(wide_noise_under_a_lenient_threshold_is_no_difference),
        CASE(a_fabric_wide_slowdown_shows_even_where_both_runs_pass),
        CASE(a_mended_link_is_no_regression),
        CASE(a_check_of_the_fabric_does_not_retest_a_slow_link),
        CASE(pings_do_not_retest_a_slow_link),
        CASE(pings_retest_a_link_that_lost_pings),
        CASE(small_messages_do_not_retest_a_slow_link),
        CASE(a_lower_threshold_does_not_mend_a_slow_link),
        CASE(unfair_results_do_not_retest_a_slow_link),
        CASE(an_accepted_fault_is_not_gone),
        CASE(a_short_run_does_not_retest_an_intermittent_fault),
        CASE(an_equal_run_retests_an_intermittent_fault),
        CASE(other_faults_are_gone_only_where_the_later_run_looked),
        CASE(a_high_ber_is_not_gone_where_no_bit_errors_were_read),
        CASE(an_old_fault_does_not_hide_that_the_later_run_is_incomplete),
        CASE(errors_between_two_runs_are_a_regression),
        CASE(an_unfinished_run_cannot_pass),
        CASE(runs_with_nothing_in_common_cannot_pass),
        CASE(text_is_as_expected),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
