/* The measuring methods, on a path whose time is made up. */
#include "probe/method.h"
#include "unit.h"

static int64_t now;
static uint64_t seed;
static struct {
    double gbps;
    int64_t trip_ns, most_lateness_ns;
    double credit_bytes, most_credit_bytes; /* a token bucket's */
    unsigned calls, failing_call;
    int64_t least_lateness_ns;
} line;

static int64_t made_up_now(void)
{
    return now;
}

static bool carry(struct flow *flow, double bytes)
{
    double paid = GREATER(bytes - line.credit_bytes, 0);
    int64_t lateness_ns =
        line.least_lateness_ns + (int64_t)random_below(&seed, (uint64_t)line.most_lateness_ns);
    now += (int64_t)(8 * paid / line.gbps) + line.trip_ns + lateness_ns;
    line.credit_bytes = LESSER((double)lateness_ns * line.gbps / 8, line.most_credit_bytes);
    return ++line.calls != line.failing_call || sample_fail(flow->sample, FAILURE_NO_ANSWER, "");
}

static bool round_trip(struct flow *flow)
{
    return carry(flow, 2.0 * flow->step->size_bytes);
}

static bool burst(struct flow *flow, uint64_t messages)
{
    /* The last poll that finds work outstanding comes anywhere up to the lateness before the end.
     */
    int64_t unseen_ns = (int64_t)random_below(&seed, (uint64_t)line.most_lateness_ns);
    double bytes = (double)messages * flow->step->size_bytes;
    flow->busy_ns = GREATER((int64_t)(8 * bytes / line.gbps) - unseen_ns, 0);
    return carry(flow, bytes);
}

static void ignore_tick(void *context)
{
    (void)context;
}

static struct sample measure(struct probe_step step, double goal_gbps)
{
    struct sample sample = {0};
    struct probe probe = {.setup = {.settings = settings_default(), .tick = ignore_tick}};
    struct flow flow = {&probe, NULL, &step, &sample, made_up_now, round_trip, .burst = burst};
    now = line.calls = 0;
    if (step.test == TEST_LATENCY)
        method_latency(&flow);
    else
        method_bandwidth(&flow, goal_gbps);
    return sample;
}

static const struct probe_step stream = {.test = TEST_BANDWIDTH, .size_bytes = 65536};

static int reset_line(void **state)
{
    (void)state;
    memset(&line, 0, sizeof line);
    line.trip_ns = 3000;
    seed = 1;
    return 0;
}

TEST(a_healthy_fast_link_reads_right_within_a_few_milliseconds)
{
    for (line.gbps = 8; line.gbps < 1000; line.gbps *= 2) {
        struct sample sample = measure(stream, line.gbps);
        assert_in_range(1000 * sample.gbps / line.gbps, 990, 1000);
        assert_true(now < 3 * NS_PER_MS);
    }
}

TEST(a_slow_link_is_given_up_on_quickly)
{
    line.gbps = 25;
    assert_in_range(10 * measure(stream, 100).gbps, 247, 250);
    assert_true(now < 10 * NS_PER_MS);
}

TEST(a_late_poller_never_raises_a_rate_and_seldom_lowers_it_much)
{
    line.gbps = 100;
    line.most_lateness_ns = 2 * NS_PER_MS;
    unsigned low = 0;
    for (int trial = 0; trial < 500; trial++) {
        struct sample sample = measure(stream, 100);
        assert_true(sample.gbps <= 100);
        low += sample.gbps < 90;
    }
    assert_true(low <= 10);
}

TEST(a_shapers_saved_up_credit_stays_within_five_percent)
{
    line.gbps = 0.2;
    line.most_credit_bytes = 32768;
    line.most_lateness_ns = 2 * NS_PER_MS;
    for (int trial = 0; trial < 500; trial++)
        assert_in_range(1000 * measure(stream, 0.2).gbps, 190, 210);
}

TEST(a_sound_link_never_gives_a_fair_result_below_the_pass_mark)
{
    line.gbps = 94;
    unsigned unfair = 0;
    for (int trial = 0; trial < 2000; trial++) {
        uint64_t most_ns = (8 * NS_PER_MS) >> random_below(&seed, 8);
        line.least_lateness_ns = (int64_t)random_below(&seed, most_ns);
        line.most_lateness_ns = (int64_t)random_below(&seed, most_ns);
        struct probe_step step = stream;
        step.hold_ns = trial % 2 ? 20 * NS_PER_MS : 0;
        struct sample sample = measure(step, 100);
        assert_int_equal(sample.unfair != UNFAIR_NOT, sample.gbps < 90);
        unfair += sample.unfair != UNFAIR_NOT;
    }
    assert_in_range(unfair, 200, 1900);
}

TEST(a_slow_link_is_fair_although_its_sender_is_often_late)
{
    line.most_lateness_ns = NS_PER_MS;
    for (int trial = 0; trial < 400; trial++) {
        line.gbps = trial % 2 ? 10 : 80;
        struct sample sample = measure(stream, 100);
        assert_int_equal(sample.unfair, UNFAIR_NOT);
        assert_in_range(100 * sample.gbps / line.gbps, 90, 100);
    }
}

TEST(a_goal_that_the_rate_disproves_makes_no_result_fair)
{
    line.gbps = 100;
    line.least_lateness_ns = 10 * NS_PER_MS;
    struct sample sample = measure(stream, 2);
    assert_in_range(sample.gbps, 3, 89);
    assert_int_equal(sample.unfair, UNFAIR_QUEUE_DRY);
}

TEST(a_flow_under_load_is_unfair_only_for_its_own_gaps)
{
    struct probe_step step = {.test = TEST_LOAD, .size_bytes = 65536, .hold_ns = NS_PER_S};
    line.gbps = 25;
    assert_int_equal(measure(step, 100).unfair, UNFAIR_NOT);
    line.least_lateness_ns = 10 * NS_PER_MS;
    assert_int_equal(measure(step, 100).unfair, UNFAIR_QUEUE_DRY);
}

TEST(a_timed_stream_lasts_its_time)
{
    line.gbps = 50;
    struct probe_step step = stream;
    step.hold_ns = NS_PER_S;
    assert_in_range(10 * measure(step, 0).gbps, 498, 500);
    assert_in_range(now, NS_PER_S, NS_PER_S + NS_PER_S / 10);
}

TEST(a_failure_at_any_point_leaves_no_figure)
{
    line.gbps = 100;
    for (line.failing_call = 1; line.failing_call < 5; line.failing_call++) {
        struct sample sample = measure(stream, 100);
        assert_int_equal(sample.status, STATUS_FAILED);
        assert_true(sample.gbps == 0);
    }
}

TEST(latency_is_half_the_round_trip_and_stops_when_steady)
{
    line.gbps = 100;
    line.most_lateness_ns = 100;
    struct sample sample = measure((struct probe_step){.test = TEST_LATENCY, .size_bytes = 8}, 0);
    assert_float_equal(sample.usec_min, 1.5, 0.01);
    assert_float_equal(sample.usec, 1.525, 0.01);
    assert_float_equal(sample.usec_max, 1.55, 0.01);
    assert_true(line.calls < 250);
}

TEST(any_changed_byte_of_a_payload_is_noticed)
{
    char bytes[29];
    payload_fill(bytes, sizeof bytes, 7);
    assert_true(payload_matches(bytes, 0, sizeof bytes, 7));
    assert_false(payload_matches(bytes, 0, sizeof bytes, 8));
    assert_true(payload_matches(bytes + 16, 16, sizeof bytes - 16, 7));
    for (size_t i = 0; i < sizeof bytes; i++) {
        bytes[i] ^= 4;
        assert_false(payload_matches(bytes, 0, sizeof bytes, 7));
        bytes[i] ^= 4;
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_healthy_fast_link_reads_right_within_a_few_milliseconds,
                               reset_line),
        cmocka_unit_test_setup(a_slow_link_is_given_up_on_quickly, reset_line),
        cmocka_unit_test_setup(a_late_poller_never_raises_a_rate_and_seldom_lowers_it_much,
                               reset_line),
        cmocka_unit_test_setup(a_shapers_saved_up_credit_stays_within_five_percent, reset_line),
        cmocka_unit_test_setup(a_timed_stream_lasts_its_time, reset_line),
        cmocka_unit_test_setup(a_failure_at_any_point_leaves_no_figure, reset_line),
        cmocka_unit_test_setup(latency_is_half_the_round_trip_and_stops_when_steady, reset_line),
        cmocka_unit_test_setup(a_sound_link_never_gives_a_fair_result_below_the_pass_mark,
                               reset_line),
        cmocka_unit_test_setup(a_slow_link_is_fair_although_its_sender_is_often_late, reset_line),
        cmocka_unit_test_setup(a_goal_that_the_rate_disproves_makes_no_result_fair, reset_line),
        cmocka_unit_test_setup(a_flow_under_load_is_unfair_only_for_its_own_gaps, reset_line),
        cmocka_unit_test(any_changed_byte_of_a_payload_is_noticed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
