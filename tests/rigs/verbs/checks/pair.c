#include "pair.h"

#include <string.h>
#include <time.h>

struct end near, far;

static void open_end(struct end *end, struct ibv_device *device)
{
    memset(end, 0, sizeof *end);
    assert_non_null(end->context = ibv_open_device(device));
    assert_non_null(end->pd = ibv_alloc_pd(end->context));
    int access = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_RELAXED_ORDERING;
    assert_non_null(end->mr = ibv_reg_mr(end->pd, end->buffer, BUFFER_BYTES, access));
    assert_non_null(end->cq = ibv_create_cq(end->context, DEPTH, NULL, NULL, 0));
    struct ibv_qp_init_attr init = {.send_cq = end->cq,
                                    .recv_cq = end->cq,
                                    .cap = {DEPTH, DEPTH, 1, 1, INLINE_BYTES},
                                    .qp_type = IBV_QPT_RC};
    assert_non_null(end->qp = ibv_create_qp(end->pd, &init));
}

static void aim(struct end *end, const struct end *other)
{
    struct ibv_port_attr port;
    assert_int_equal(ibv_query_port(other->context, 1, &port), 0);
    end->attr = (struct ibv_qp_attr){.port_num = 1,
                                     .qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
                                     .path_mtu = IBV_MTU_4096,
                                     .dest_qp_num = other->qp->qp_num,
                                     .ah_attr = {.dlid = port.lid, .port_num = 1},
                                     .min_rnr_timer = 12,
                                     .timeout = 8,
                                     .retry_cnt = 2,
                                     .rnr_retry = 2};
}

int pair_open(void **state)
{
    (void)state;
    int count;
    struct ibv_device **devices = ibv_get_device_list(&count);
    assert_true(count >= 2);
    open_end(&near, devices[0]);
    open_end(&far, devices[1]);
    ibv_free_device_list(devices);
    aim(&near, &far);
    aim(&far, &near);
    return 0;
}

static int close_end(struct end *end)
{
    return ibv_destroy_qp(end->qp) || ibv_destroy_cq(end->cq) || ibv_dereg_mr(end->mr) ||
           ibv_dealloc_pd(end->pd) || ibv_close_device(end->context);
}

int pair_close(void **state)
{
    (void)state;
    return close_end(&near) || close_end(&far);
}

int move_to(struct end *end, enum ibv_qp_state state, int mask)
{
    end->attr.qp_state = state;
    return ibv_modify_qp(end->qp, &end->attr, mask);
}

void pair_connect(void)
{
    struct end *ends[] = {&near, &far};
    for (size_t i = 0; i < 2; i++) {
        assert_int_equal(move_to(ends[i], IBV_QPS_RESET, IBV_QP_STATE), 0);
        assert_int_equal(move_to(ends[i], IBV_QPS_INIT, TO_INIT), 0);
        assert_int_equal(move_to(ends[i], IBV_QPS_RTR, TO_RTR), 0);
        assert_int_equal(move_to(ends[i], IBV_QPS_RTS, TO_RTS), 0);
    }
}

int post(enum ibv_wr_opcode opcode, uint32_t length, int flags)
{
    struct ibv_sge data = {(uintptr_t)near.buffer, length, near.mr->lkey};
    struct ibv_send_wr *bad, wr = {.sg_list = &data,
                                   .num_sge = length > 0,
                                   .opcode = opcode,
                                   .send_flags = flags,
                                   .imm_data = length,
                                   .wr.rdma = {(uintptr_t)far.buffer, far.mr->rkey}};
    return ibv_post_send(near.qp, &wr, &bad);
}

int post_receive(struct end *end, uint32_t length)
{
    struct ibv_sge data = {(uintptr_t)end->buffer, length, end->mr->lkey};
    struct ibv_recv_wr *bad, wr = {.sg_list = &data, .num_sge = 1};
    return ibv_post_recv(end->qp, &wr, &bad);
}

struct ibv_wc await(struct end *end)
{
    struct ibv_wc wc;
    int count;
    for (time_t deadline = time(NULL) + 30; !(count = ibv_poll_cq(end->cq, 1, &wc));)
        assert_true(time(NULL) < deadline);
    assert_int_equal(count, 1);
    return wc;
}
