/* Expected outputs. The findings here are made by hand, so that only their layout is tested. */
#include "report/writers.h"
#include "scan.h"
#include "tree.h"
#include "unit.h"
#include "workdir.h"

#include <cjson/cJSON.h>

static struct record record;
static struct diagnosis diagnosis;
static struct report report;
static char *text;

static void conclude(void)
{
    diagnose(&record, &diagnosis);
    findings_free(&diagnosis.findings);
    report = (struct report){.record = &record, .diagnosis = &diagnosis, .folder = "run"};
    tally_make(&record, &diagnosis, &report.tally);
}

static int release(void **state __attribute__((unused)))
{
    tally_free(&report.tally);
    diagnosis_free(&diagnosis);
    record_free(&record);
    free(text);
    text = NULL;
    return 0;
}

static const char *written_by(report_writer *write)
{
    size_t size;
    free(text);
    FILE *stream = open_memstream(&text, &size);
    write(stream, &report);
    fclose(stream);
    return text;
}

static void print_plainly(FILE *stream, const struct report *shown)
{
    summary_print(stream, shown, &(struct report_options){0});
}

static void print_quietly(FILE *stream, const struct report *shown)
{
    summary_print(stream, shown, &(struct report_options){.quiet = true});
}

static struct finding *blame_link(const char *kind, const char *node, unsigned number)
{
    struct finding *fault =
        findings_add(&diagnosis.findings, kind, SEVERITY_FAULT, "%s[%u] is bad", node, number);
    places_add_link(&fault->where, &record.fabric, &record.roster,
                    tree_port(&record.fabric, node, number));
    return fault;
}

static void scan_with_slow_trunk(void)
{
    scan_prepare(&record, 4, 2, 2);
    scan_all(&record, (struct scan_faults){.slow_link = tree_port(&record.fabric, "leaf1", 3)},
             NULL);
    conclude();
    diagnosis.coverage.least_loss_rate = 0.01;
    struct finding *fault = blame_link("slow-link", "leaf1", 3);
    finding_detail(fault, "All 6 pairs routed over it are slow, also alone. The other direction is "
                          "fine, and this sentence is long enough to wrap.");
    finding_advise(fault, "Reseat or replace that cable.");
    finding_number(fault, "gbps", 24.75);
    findings_add(&diagnosis.findings, "oversubscribed", SEVERITY_NOTE, "a \033[31m note");
}

TEST(the_summary_of_a_run)
{
    scan_with_slow_trunk();
    assert_string_equal(
        written_by(print_plainly),
        "8 ports on 8 hosts, 4 leaves, 2 spines, 4x EDR\n"
        "ping       56 of 56 pairs   20 us round trip\n"
        "latency    56 of 56 pairs   1.1 us on one switch, 1.4 us across\n"
        "bandwidth  50 of 56 pairs   median 99 Gb/s, expected 99.4 Gb/s on 4x EDR (100 Gb/s)   (6 "
        "slow)\n"
        "routing    assumed static\n"
        "coverage   this run was too short to show packet loss below 1%\n"
        "switches   leaf1 -> leaf0: 2 of 4 pairs slow\n"
        "           leaf1 -> leaf2: 2 of 4 pairs slow\n"
        "           leaf1 -> leaf3: 2 of 4 pairs slow\n"
        "\n"
        "FAULT  leaf1[3] is bad\n"
        "       All 6 pairs routed over it are slow, also alone. The other direction is fine, and "
        "this\n"
        "       sentence is long enough to wrap.\n"
        "       Reseat or replace that cable.\n"
        "NOTE   a ?[31m note\n"
        "\n"
        "FAIL: 1 fault. 32 of 32 link directions tested. Report: run/report.html\n");
    assert_null(strstr(written_by(print_quietly), "NOTE"));
    assert_ptr_equal(strstr(text, "FAULT"), text);
}

TEST(the_json_of_a_run)
{
    scan_with_slow_trunk();
    text = report_json_text(&report);
    char *expected = workdir_read(SOURCE_DIR "/tests/data/expected-report.json");
    cJSON *values[] = {cJSON_Parse(text), cJSON_Parse(expected)};
    cJSON_DeleteItemFromObject(values[0], "version");
    if (!cJSON_Compare(values[0], values[1], true)) {
        puts(text);
        fail();
    }
    cJSON_Delete(values[0]);
    cJSON_Delete(values[1]);
    free(expected);
}

TEST(the_summary_of_a_fabric)
{
    scan_prepare(&record, 4, 2, 4);
    record.settings.tests = 0;
    TEXT_COPY(record.sm_engine_wanted, "ftree");
    TEXT_COPY(record.sm_engine_used, "ftree");
    conclude();
    assert_string_equal(
        written_by(print_plainly),
        "16 host ports, 6 switches\n"
        "shape      fat tree, 2 levels: 4 leaves, 2 roots, oversubscribed up to 2:1\n"
        "links      24 cables: 24 EDR\n"
        "routes     no pair of host ports is unrouted\n"
        "load       24 pairs on every link between switches\n"
        "engine     ftree\n"
        "\n"
        "PASS: no faults. Report: run/report.html\n");
    assert_string_equal(written_by(print_quietly), "");
}

TEST(matrices_tell_failed_from_unmeasured_and_a_retest_stands)
{
    scan_prepare(&record, 1, 0, 3);
    const struct sample samples[] = {
        {.round = 1, .src = 0, .dst = 1, .gbps = 97},
        {.round = 2, .src = 0, .dst = 1, .gbps = 99.5F, .retest = true},
        {.round = 1, .src = 1, .dst = 2, .status = STATUS_FAILED},
        {.round = 1, .src = 2, .dst = 0, .status = STATUS_SKIPPED},
        {.round = 3, .src = 2, .dst = 1, .gbps = 1, .retest = true, .size_bytes = 1 << 20},
    };
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        struct sample sample = samples[i];
        sample.test = TEST_BANDWIDTH;
        sample.size_bytes += 1 << 16;
        record_add_sample(&record, &sample);
    }
    results_sort(&record.results);
    conclude();
    assert_string_equal(written_by(write_bandwidth_csv),
                        "src,node0:mlx5_0:1,node1:mlx5_0:1,node2:mlx5_0:1\n"
                        "node0:mlx5_0:1,,99.5,\n"
                        "node1:mlx5_0:1,,,failed\n"
                        "node2:mlx5_0:1,,,\n");
    assert_non_null(strstr(written_by(print_plainly), "bandwidth  1 of 6 pairs"));
    assert_non_null(strstr(text, "(1 failed, 1 not judged, 3 not measured)"));
}

TEST(quiet_is_silent_only_for_a_pass)
{
    scan_prepare(&record, 2, 1, 2);
    record.finished = false;
    conclude();
    assert_non_null(strstr(written_by(print_quietly), "INCOMPLETE"));
    assert_non_null(strstr(text, "Missed: the run ended before its last round."));
}

static void scan_sound_fabric(void)
{
    scan_prepare(&record, 2, 1, 2);
    scan_all(&record, (struct scan_faults){0}, NULL);
}

TEST(the_last_line_says_what_was_missed_and_such_a_host_is_not_good)
{
    scan_sound_fabric();
    conclude();
    diagnosis.verdict = VERDICT_INCOMPLETE;
    findings_add(&diagnosis.findings, "mixed-mtu", SEVERITY_WARNING, "odd MTU");
    findings_add(&diagnosis.findings, "unfair", SEVERITY_NOTE, "taken again");
    for (int i = 0; i < 3; i++)
        places_add(
            &findings_add(&diagnosis.findings, "untested", SEVERITY_WARNING, "gap\033%d", i)->where,
            place_of_host("node2"));
    assert_non_null(
        strstr(written_by(print_quietly), ". Missed: gap?0; gap?1; and 1 more. Report: "));
    assert_string_equal(written_by(write_good_hosts), "node0\nnode1\nnode3\n");
    assert_string_equal(written_by(write_bad_hosts), "");
}

TEST(a_pass_says_what_it_covers)
{
    scan_sound_fabric();
    record.results.checked_bytes = 1234567890;
    record.pinning = (struct pinning){.method = PIN_SERVICE_LEVEL, .service_level = 3};
    conclude();
    diagnosis.covers_pairs_only = true;
    assert_non_null(strstr(written_by(print_plainly), "covers only the pairs measured"));
    assert_non_null(strstr(text, "payload    1.23 GB checked"));
    assert_non_null(strstr(text, "SL 3 kept streams on the LFTs' paths (assumed)"));
    diagnosis.judged_by_peers = true;
    assert_non_null(strstr(written_by(print_plainly), "only against each other"));
    assert_string_equal(written_by(print_quietly), "");
}

TEST(unfair_results_prove_a_host_only_at_the_full_rate)
{
    scan_sound_fabric();
    ARRAY_EACH (m, record.results.all) {
        m->unfair = m->test == TEST_BANDWIDTH && m->src >= 1 && m->src <= 2;
        m->value /= m->unfair && m->src == 1 ? 3 : 1;
    }
    conclude();
    assert_string_equal(written_by(write_good_hosts), "node0\nnode2\nnode3\n");
    assert_non_null(strstr(written_by(print_plainly), "unfair     6 results"));
}

TEST(small_messages_reach_the_links_and_the_last_line_says_no_more)
{
    scan_prepare(&record, 2, 1, 2);
    record.settings.sizes = (struct size_list){{8}, 1};
    scan_all(&record, (struct scan_faults){.rate_scale = -0.99}, NULL);
    conclude();
    assert_non_null(
        strstr(written_by(print_plainly),
               "12 of 12 link directions tested. The links were reached; their rates were not"));
}

TEST(sprayed_flows_are_not_the_load_test)
{
    scan_sound_fabric();
    record_add_sample(&record, &(struct sample){.round = 9,
                                                .dst = 2,
                                                .test = TEST_LOAD,
                                                .size_bytes = 1 << 16,
                                                .gbps = 99,
                                                .variant.sprayed = true});
    results_sort(&record.results);
    conclude();
    assert_non_null(
        strstr(written_by(print_plainly), "\nsprayed    1 of 1 flow   median 99 Gb/s\n"));
    assert_null(strstr(text, "\nload"));
}

TEST(the_command_that_proves_a_repair_is_not_wrapped)
{
    scan_with_slow_trunk();
    struct finding *fault = blame_link("slow-link", "leaf2", 3);
    finding_text(fault, "proof", "mpiexec -machinefile %080d ibmatrix --link 'leaf2[3]'", 0);
    finding_advise(fault, "Prove it with: %s", finding_evidence_text(fault, "proof"));
    assert_non_null(strstr(written_by(print_plainly), "Prove it with:\n"));
    assert_non_null(strstr(text, finding_evidence_text(fault, "proof")));
}

TEST(a_good_retest_does_not_hide_a_fault)
{
    scan_with_slow_trunk();
    struct measurement_span rates = results_of_test(&record.results, TEST_BANDWIDTH,
                                                    report.tally.tests[TEST_BANDWIDTH].size_bytes);
    while (rates.items->value > 50)
        rates.items++;
    struct measurement of_pair[] = {*rates.items, *rates.items, *rates.items};
    of_pair[1].value = 99;
    of_pair[1].retest = of_pair[2].unfair = true;
    assert_ptr_equal(
        standing_of(&diagnosis, &record.results, (struct measurement_span){of_pair, 3}),
        &of_pair[0]);
    assert_ptr_equal(
        standing_of(&diagnosis, &record.results, (struct measurement_span){of_pair + 1, 2}),
        &of_pair[1]);
}

TEST(thousands_of_faults_fit_a_screen_and_hide_no_kind)
{
    scan_prepare(&record, 40, 2, 2);
    scan_all(&record, (struct scan_faults){.rate_scale = -0.5}, NULL);
    conclude();
    for (int i = 0; i < 5000; i++)
        finding_advise(blame_link("slow-link", "leaf1", 3), "Reseat it.");
    blame_link("dead-link", "leaf39", 4);
    size_t lines = 0;
    for (const char *at = written_by(print_plainly); (at = strchr(at, '\n')); at++)
        lines++;
    assert_in_range(lines, 20, 36);
    assert_non_null(strstr(text, "leaf39[4]"));
    assert_non_null(strstr(text, "4,993 more slow-link"));
    assert_non_null(strstr(text, "1,594 more in switch-pairs.csv"));
    assert_non_null(
        strstr(written_by(write_metrics), "kind=\"slow-link\",where=\"leaf1[3]\"} 5000\n"));
}

TEST(only_a_fault_that_is_surely_a_hosts_drains_it)
{
    scan_with_slow_trunk();
    assert_string_equal(written_by(write_bad_hosts), "");
    assert_string_equal(written_by(write_good_hosts),
                        "node0\nnode1\nnode2\nnode3\nnode4\nnode5\nnode6\nnode7\n");
    blame_link("slow-link", "leaf0", 2);
    struct finding *tie = blame_link("slow-link", "leaf1", 1);
    places_add_link(ARRAY_ADD(tie->alternatives), &record.fabric, NULL,
                    tree_port(&record.fabric, "leaf1", 4));
    blame_link("reduced-link", "leaf2", 1)->severity = SEVERITY_WARNING;
    places_add(&findings_add(&diagnosis.findings, "dead-switch", SEVERITY_FAULT, "dead")->where,
               place_of_port(&record.fabric, NULL, tree_port(&record.fabric, "leaf3", 0)));
    assert_string_equal(written_by(write_bad_hosts), "node1\nnode6\nnode7\n");
    assert_string_equal(written_by(write_good_hosts), "node0\nnode3\nnode4\nnode5\n");
    blame_link("slow-link", "leaf0", 1)->spares_hosts = true;
    assert_string_equal(written_by(write_bad_hosts), "node1\nnode6\nnode7\n");
    assert_string_equal(written_by(write_good_hosts), "node3\nnode4\nnode5\n");
}

#define CASE(name) cmocka_unit_test_teardown(name, release)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(the_summary_of_a_run),
        CASE(the_json_of_a_run),
        CASE(the_summary_of_a_fabric),
        CASE(matrices_tell_failed_from_unmeasured_and_a_retest_stands),
        CASE(quiet_is_silent_only_for_a_pass),
        CASE(the_last_line_says_what_was_missed_and_such_a_host_is_not_good),
        CASE(a_pass_says_what_it_covers),
        CASE(unfair_results_prove_a_host_only_at_the_full_rate),
        CASE(small_messages_reach_the_links_and_the_last_line_says_no_more),
        CASE(sprayed_flows_are_not_the_load_test),
        CASE(the_command_that_proves_a_repair_is_not_wrapped),
        CASE(a_good_retest_does_not_hide_a_fault),
        CASE(thousands_of_faults_fit_a_screen_and_hide_no_kind),
        CASE(only_a_fault_that_is_surely_a_hosts_drains_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
