#include "ibmatrix/results.h"
#include "unit.h"

#include <stdio.h>

TEST(sorting_in_steps_finds_every_pair_in_round_order)
{
    enum {
        PORTS = 300
    };
    static unsigned expected[PORTS][PORTS];
    struct results results = {0};
    uint64_t seed = 1;
    const unsigned batches[] = {20000, 3, 500, 9000};
    for (uint32_t batch = 0, round = 0; batch < COUNT_OF(batches); batch++) {
        for (unsigned i = 0; i < batches[batch]; i++) {
            struct sample sample = {.round = ++round,
                                    .test = random_below(&seed, TEST_COUNT),
                                    .size_bytes = 8U << random_below(&seed, 3),
                                    .src = random_below(&seed, PORTS),
                                    .dst = random_below(&seed, PORTS)};
            assert_true(results_add(&results, &sample));
            expected[sample.src][sample.dst] +=
                sample.test == TEST_LATENCY && sample.size_bytes == 16;
        }
        results_sort(&results);
    }
    struct measurement_span series = results_of_test(&results, TEST_LATENCY, 16);
    for (unsigned src = 0; src < PORTS; src++) {
        for (unsigned dst = 0; dst < PORTS; dst++) {
            struct measurement_span pair = results_of_pair(series, (struct pair){src, dst});
            assert_int_equal(pair.count, expected[src][dst]);
            for (size_t i = 1; i < pair.count; i++)
                assert_true(pair.items[i - 1].round < pair.items[i].round);
        }
    }
    assert_int_equal(results_sizes(&results, TEST_LOAD).count, 3);
    results_free(&results);
}

TEST(rounded_figures_survive_printing)
{
    uint64_t seed = 2;
    for (int i = 0; i < 20000; i++) {
        struct sample sample = {.gbps = (float)(random_fraction(&seed) * (1 << i % 20) / 1000)};
        sample_round(&sample);
        char text[32];
        snprintf(text, sizeof text, "%.6g", sample.gbps);
        assert_true(strtof(text, NULL) == sample.gbps);
    }
}

TEST(minimum_latency_is_kept_beside_a_far_larger_median)
{
    struct results results = {0};
    results_add(&results, &(struct sample){.test = TEST_LATENCY, .usec = 4000, .usec_min = 1.25F});
    assert_float_equal(measurement_min_usec(results.all.items), 1.25, 0.001);
    results_free(&results);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sorting_in_steps_finds_every_pair_in_round_order),
        cmocka_unit_test(rounded_figures_survive_printing),
        cmocka_unit_test(minimum_latency_is_kept_beside_a_far_larger_median),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
