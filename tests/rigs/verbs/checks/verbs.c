// Checks that the rig refuses what hardware refuses. Runs on a host with two adapters.
#include "pair.h"

#include <string.h>
#include <unistd.h>

#define CHECK(name) static void name(__attribute__((unused)) void **state)

static enum ibv_wc_status outcome(enum ibv_wr_opcode opcode, uint32_t length)
{
    assert_int_equal(post(opcode, length, IBV_SEND_SIGNALED), 0);
    return await(&near).status;
}

static enum ibv_wc_status connect_and_write(void)
{
    pair_connect();
    return outcome(IBV_WR_RDMA_WRITE, BUFFER_BYTES);
}

CHECK(data_moves_without_a_call_by_the_responder)
{
    memset(near.buffer, 7, BUFFER_BYTES);
    assert_int_equal(connect_and_write(), IBV_WC_SUCCESS);
    assert_memory_equal(near.buffer, far.buffer, BUFFER_BYTES);
    memset(near.buffer, 8, BUFFER_BYTES);
    assert_int_equal(outcome(IBV_WR_RDMA_WRITE, BUFFER_BYTES), IBV_WC_SUCCESS);
    assert_memory_equal(near.buffer, far.buffer, BUFFER_BYTES);
    assert_int_equal(outcome(IBV_WR_RDMA_WRITE, 0), IBV_WC_SUCCESS);
}

CHECK(inline_data_is_taken_at_the_post)
{
    near.attr.rnr_retry = 7;
    pair_connect();
    near.buffer[0] = 1;
    assert_int_equal(post(IBV_WR_SEND_WITH_IMM, 5, IBV_SEND_INLINE | IBV_SEND_SIGNALED), 0);
    near.buffer[0] = 2;
    assert_int_equal(post_receive(&far, 100), 0);
    assert_int_equal(await(&near).status, IBV_WC_SUCCESS);
    struct ibv_wc wc = await(&far);
    assert_true(wc.opcode == IBV_WC_RECV && wc.byte_len == 5 && wc.imm_data == 5);
    assert_int_equal(far.buffer[0], 1);
    assert_int_equal(post(IBV_WR_SEND, INLINE_BYTES + 1, IBV_SEND_INLINE), ENOMEM);
}

CHECK(a_write_with_immediate_data_takes_a_receive)
{
    memset(near.buffer, 9, BUFFER_BYTES);
    pair_connect();
    assert_int_equal(post_receive(&far, 0), 0);
    assert_int_equal(outcome(IBV_WR_RDMA_WRITE_WITH_IMM, BUFFER_BYTES), IBV_WC_SUCCESS);
    struct ibv_wc wc = await(&far);
    assert_true(wc.opcode == IBV_WC_RECV_RDMA_WITH_IMM && wc.imm_data == BUFFER_BYTES);
    assert_memory_equal(near.buffer, far.buffer, BUFFER_BYTES);
    assert_int_equal(outcome(IBV_WR_RDMA_WRITE_WITH_IMM, 8), IBV_WC_RNR_RETRY_EXC_ERR);
}

CHECK(each_change_of_state_needs_exactly_its_attributes)
{
    const int masks[] = {[IBV_QPS_INIT] = TO_INIT, TO_RTR, TO_RTS};
    assert_int_equal(move_to(&near, IBV_QPS_RTR, TO_RTR), EINVAL);
    assert_int_equal(post_receive(&near, 1), EINVAL);
    for (int to = IBV_QPS_INIT; to <= IBV_QPS_RTS; to++) {
        assert_int_equal(post(IBV_WR_SEND, 1, 0), EINVAL);
        for (int bit = 1; bit < masks[to]; bit *= 2)
            if (masks[to] & bit)
                assert_int_equal(move_to(&near, to, masks[to] & ~bit), EINVAL);
        assert_int_equal(move_to(&near, to, masks[to] | IBV_QP_QKEY), EINVAL);
        assert_int_equal(move_to(&near, to, masks[to]), 0);
    }
}

CHECK(wrong_addresses_exhaust_the_retries)
{
    const struct ibv_qp_attr right[] = {near.attr, far.attr};
    for (int mistake = 0; mistake < 6; mistake++) {
        near.attr.ah_attr.dlid += mistake == 0;
        far.attr.ah_attr.dlid += mistake == 1;
        near.attr.dest_qp_num += mistake == 2;
        near.attr.sq_psn += mistake == 3;
        near.attr.pkey_index += mistake == 4;
        near.attr.ah_attr.is_global = mistake == 5;
        assert_int_equal(connect_and_write(), IBV_WC_RETRY_EXC_ERR);
        near.attr = right[0];
        far.attr = right[1];
    }
    assert_int_equal(connect_and_write(), IBV_WC_SUCCESS);
}

CHECK(unequal_mtus_fail_only_long_messages)
{
    far.attr.path_mtu = IBV_MTU_1024;
    pair_connect();
    assert_int_equal(outcome(IBV_WR_RDMA_WRITE, 1024), IBV_WC_SUCCESS);
    assert_int_equal(outcome(IBV_WR_RDMA_WRITE, 1025), IBV_WC_REM_INV_REQ_ERR);
}

CHECK(keys_ranges_and_rights_are_enforced)
{
    far.mr->rkey ^= 1 << 20;
    assert_int_equal(connect_and_write(), IBV_WC_REM_ACCESS_ERR);
    far.mr->rkey ^= 1 << 20;
    pair_connect();
    assert_int_equal(outcome(IBV_WR_RDMA_WRITE, BUFFER_BYTES + 1), IBV_WC_LOC_PROT_ERR);
    far.attr.qp_access_flags = 0;
    assert_int_equal(connect_and_write(), IBV_WC_REM_INV_REQ_ERR);
    assert_null(ibv_reg_mr(near.pd, near.buffer, 1, IBV_ACCESS_REMOTE_WRITE));
    assert_int_equal(ibv_dealloc_pd(near.pd), EBUSY);
    assert_int_equal(ibv_destroy_cq(near.cq), EBUSY);
}

CHECK(a_send_needs_a_receive_that_is_large_enough)
{
    pair_connect();
    assert_int_equal(outcome(IBV_WR_SEND, 8), IBV_WC_RNR_RETRY_EXC_ERR);
    pair_connect();
    assert_int_equal(post_receive(&far, 7), 0);
    assert_int_equal(outcome(IBV_WR_SEND, 8), IBV_WC_REM_INV_REQ_ERR);
    assert_int_equal(await(&far).status, IBV_WC_LOC_LEN_ERR);
}

CHECK(slots_are_free_only_after_a_polled_completion)
{
    pair_connect();
    for (int i = 1; i <= DEPTH; i++) {
        assert_int_equal(post(IBV_WR_RDMA_WRITE, 8, i == DEPTH ? IBV_SEND_SIGNALED : 0), 0);
        assert_int_equal(post_receive(&far, 8), 0);
    }
    usleep(1000);
    assert_int_equal(post(IBV_WR_RDMA_WRITE, 8, 0), ENOMEM);
    assert_int_equal(post_receive(&far, 8), ENOMEM);
    assert_int_equal(await(&near).status, IBV_WC_SUCCESS);
    assert_int_equal(post(IBV_WR_RDMA_WRITE, 8, 0), 0);
}

CHECK(an_error_flushes_both_queues)
{
    pair_connect();
    assert_int_equal(move_to(&far, IBV_QPS_ERR, IBV_QP_STATE), 0);
    assert_int_equal(post_receive(&near, 8), 0);
    assert_int_equal(post(IBV_WR_RDMA_WRITE, 8, 0) || post(IBV_WR_RDMA_WRITE, 8, 0), 0);
    assert_int_equal(await(&near).status, IBV_WC_RETRY_EXC_ERR);
    assert_int_equal(await(&near).status, IBV_WC_WR_FLUSH_ERR);
    assert_int_equal(await(&near).status, IBV_WC_WR_FLUSH_ERR);
    assert_int_equal(move_to(&near, IBV_QPS_RTS, IBV_QP_STATE), EINVAL);
}

CHECK(an_overrun_is_fatal)
{
    pair_connect();
    assert_int_equal(move_to(&near, IBV_QPS_ERR, IBV_QP_STATE), 0);
    for (int i = 0; i < DEPTH; i++)
        assert_int_equal(post(IBV_WR_SEND, 8, 0) || post_receive(&near, 8), 0);
    assert_true(ibv_poll_cq(near.cq, 1, &(struct ibv_wc){0}) < 0);
}

int main(void)
{
#define ON_PAIR(name) cmocka_unit_test_setup_teardown(name, pair_open, pair_close)
    const struct CMUnitTest checks[] = {
        ON_PAIR(data_moves_without_a_call_by_the_responder),
        ON_PAIR(inline_data_is_taken_at_the_post),
        ON_PAIR(a_write_with_immediate_data_takes_a_receive),
        ON_PAIR(each_change_of_state_needs_exactly_its_attributes),
        ON_PAIR(wrong_addresses_exhaust_the_retries),
        ON_PAIR(unequal_mtus_fail_only_long_messages),
        ON_PAIR(keys_ranges_and_rights_are_enforced),
        ON_PAIR(a_send_needs_a_receive_that_is_large_enough),
        ON_PAIR(slots_are_free_only_after_a_polled_completion),
        ON_PAIR(an_error_flushes_both_queues),
        ON_PAIR(an_overrun_is_fatal),
    };
    return cmocka_run_group_tests(checks, NULL, NULL);
}
