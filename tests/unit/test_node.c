#include "ibmatrix/diagnose.h"
#include "ibmatrix/node.h"
#include "unit.h"

struct check {
    double expect_gbps;
    struct roster_port port;
    struct node_port seen;
};

static struct check sound_host(void)
{
    uint32_t valid = (1U << COUNTER_COUNT) - 1;
    return (struct check){
        .port = {"n1", "mlx5_0", 1, .state = PORT_ACTIVE, .speed = SPEED_NDR, .lanes = 4,
                 .mtu_bytes = 4096, .link_gbps = 400, .has_verbs = true, .has_mad = true,
                 .pcie_gbps = 440, .rail = NONE, .fabric_port = NONE},
        .seen = {
            .has_streamed = true, .stream.gbps = 380, .before.valid = valid, .after.valid = valid}};
}

/* kind is that of the only fault, or NULL for a pass. */
static void assert_outcome(struct check check, const char *kind)
{
    struct record record = {.settings = settings_default(), .finished = true};
    record.settings.tests = 0;
    record.settings.expect_gbps = check.expect_gbps;
    TEXT_COPY(ARRAY_ADD(record.roster.hosts)->name, "n1");
    *ARRAY_ADD(record.roster.ports) = check.port;
    node_judge(&record, &check.seen);
    struct diagnosis diagnosis;
    diagnose(&record, &diagnosis);
    assert_int_equal(diagnosis.verdict, kind ? VERDICT_FAIL : VERDICT_PASS);
    assert_int_equal(findings_count(&diagnosis.findings, SEVERITY_FAULT), kind != NULL);
    if (kind)
        assert_string_equal(diagnosis.findings.all.items->kind, kind);
    diagnosis_free(&diagnosis);
    record_free(&record);
}

TEST(a_slow_stream_fails_a_host_only_if_nothing_else_explains_it)
{
    struct check check = sound_host();
    assert_outcome(check, NULL);
    check.seen.stream.gbps = 100;
    assert_outcome(check, "slow-host");
    check.seen.others_were_active = true;
    assert_outcome(check, NULL);
    check.seen.others_were_active = false;
    check.seen.stream.unfair = UNFAIR_QUEUE_DRY;
    assert_outcome(check, NULL);
}

TEST(a_link_of_one_lane_fails_unless_its_rate_is_expected)
{
    struct check check = sound_host();
    check.port.lanes = 1;
    check.port.link_gbps = 100;
    assert_outcome(check, "reduced-link");
    check.expect_gbps = 100;
    assert_outcome(check, NULL);
}

TEST(a_slot_that_cannot_carry_the_expected_rate_fails_if_the_stream_agrees)
{
    struct check check = sound_host();
    check.port.pcie_gbps = 220;
    check.expect_gbps = 400;
    assert_outcome(check, NULL);
    check.seen.stream.gbps = 210;
    assert_outcome(check, "slow-host");
    check.expect_gbps = 0;
    assert_outcome(check, NULL);
}

TEST(errors_fail_a_host_when_they_rise_and_not_when_they_are_old)
{
    struct check check = sound_host();
    check.seen.before.values[COUNTER_RCV_ERRORS] = check.seen.after.values[COUNTER_RCV_ERRORS] =
        4000;
    assert_outcome(check, NULL);
    check.seen.after.values[COUNTER_RCV_ERRORS] += 20;
    assert_outcome(check, "lossy-link");
    check.seen.after.values[COUNTER_LINK_DOWNED]++;
    assert_outcome(check, "flapping-link");
}

TEST(an_adapter_that_fails_hangs_or_corrupts_fails_its_host)
{
    struct check check = sound_host();
    sample_fail(&check.seen.stream, FAILURE_CORRUPT, "");
    assert_outcome(check, "corrupting-host");
    sample_fail(&check.seen.stream, FAILURE_NO_ANSWER, "deadline passed");
    assert_outcome(check, "dead-host");
    check.seen = (struct node_port){.is_stuck = true};
    assert_outcome(check, "dead-host");
}

TEST(one_qp_need_not_fill_a_port_of_800_gbps)
{
    struct check check = sound_host();
    check.port.speed = SPEED_XDR;
    check.port.link_gbps = 800;
    check.port.pcie_gbps = 900;
    check.seen.stream.gbps = 350;
    assert_outcome(check, NULL);
    check.seen.stream.gbps = 150;
    assert_outcome(check, "slow-host");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slow_stream_fails_a_host_only_if_nothing_else_explains_it),
        cmocka_unit_test(a_link_of_one_lane_fails_unless_its_rate_is_expected),
        cmocka_unit_test(a_slot_that_cannot_carry_the_expected_rate_fails_if_the_stream_agrees),
        cmocka_unit_test(errors_fail_a_host_when_they_rise_and_not_when_they_are_old),
        cmocka_unit_test(an_adapter_that_fails_hangs_or_corrupts_fails_its_host),
        cmocka_unit_test(one_qp_need_not_fill_a_port_of_800_gbps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
