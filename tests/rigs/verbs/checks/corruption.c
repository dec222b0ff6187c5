// Runs on a host with two adapters, where half of the messages from the first are corrupted.
#include "pair.h"

enum {
    BURSTS = 400,
    PARTS = 4
};

static void the_last_of_a_burst_is_hit_anywhere(__attribute__((unused)) void **state)
{
    int hits[PARTS] = {0};
    pair_connect();
    for (int burst = 0; burst < BURSTS; burst++) {
        for (int i = 1; i <= DEPTH; i++)
            assert_int_equal(
                post(IBV_WR_RDMA_WRITE, BUFFER_BYTES, i == DEPTH ? IBV_SEND_SIGNALED : 0), 0);
        assert_int_equal(await(&near).status, IBV_WC_SUCCESS);
        for (int i = 0; i < BUFFER_BYTES; i++)
            hits[i / (BUFFER_BYTES / PARTS)] += far.buffer[i] != near.buffer[i];
    }
    for (int part = 0; part < PARTS; part++)
        assert_in_range(hits[part], BURSTS / 2 / PARTS / 3, BURSTS / 2 / PARTS * 2);
}

int main(void)
{
    const struct CMUnitTest checks[] = {
        cmocka_unit_test_setup_teardown(the_last_of_a_burst_is_hit_anywhere, pair_open, pair_close),
    };
    return cmocka_run_group_tests(checks, NULL, NULL);
}
