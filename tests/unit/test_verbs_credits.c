/* Writes with immediate data, on an HCA whose second QP falls behind its first. The port streams to
 * itself, so the probe is both the sender and the receiver. */
#include "probe/verbs.h"
#include "unit.h"

#include <errno.h>

enum {
    QPS = 2,
    CREDITS = 64,
    SIZE = 64,
    POLLS_FOR_A_SLOW_WRITE = 16
};

static struct {
    struct fake_qp {
        ARRAY(struct ibv_send_wr) sends;
        ARRAY(uint64_t) receives;
        size_t sent, received;
    } qps[QPS];
    size_t receive_depth;
    unsigned polls, refused_receives, rnr_naks;
} hca;

static int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *request, struct ibv_recv_wr **refused)
{
    struct fake_qp *fake = &hca.qps[qp->qp_num];
    for (; request; request = request->next) {
        if (fake->receives.count - fake->received == hca.receive_depth) {
            *refused = request;
            hca.refused_receives++;
            return ENOMEM;
        }
        *ARRAY_ADD(fake->receives) = request->wr_id;
    }
    return 0;
}

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *request,
                     struct ibv_send_wr **refused __attribute__((unused)))
{
    for (; request; request = request->next)
        *ARRAY_ADD(hca.qps[qp->qp_num].sends) = *request;
    return 0;
}

static int poll_cq(struct ibv_cq *cq __attribute__((unused)), int room, struct ibv_wc *completions)
{
    struct fake_qp *fake = &hca.qps[++hca.polls % POLLS_FOR_A_SLOW_WRITE == 0];
    assert_true(room >= 2);
    if (fake->sent == fake->sends.count)
        return 0;
    if (fake->received == fake->receives.count) {
        hca.rnr_naks++;
        return 0;
    }
    const struct ibv_send_wr *request = &fake->sends.items[fake->sent++];
    completions[0] = (struct ibv_wc){.wr_id = fake->receives.items[fake->received++],
                                     .imm_data = request->imm_data};
    completions[1] = (struct ibv_wc){.wr_id = request->wr_id};
    return request->send_flags & IBV_SEND_SIGNALED ? 2 : 1;
}

static void no_other_duties(void *context __attribute__((unused)))
{
}

/* No data is moved, so a check of the payload fails. */
static struct sample measure(struct probe_step step, size_t receive_depth)
{
    static struct ibv_context context = {
        .ops = {.post_recv = post_recv, .post_send = post_send, .poll_cq = poll_cq}};
    static char memory[2 * SIZE];
    memset(&hca, 0, sizeof hca);
    hca.receive_depth = receive_depth;
    struct ibv_qp qps[QPS] = {{&context, .qp_num = 0}, {&context, .qp_num = 1}};
    struct peer *peer = memory_new(1, sizeof *peer + QPS * sizeof *peer->qps);
    *peer = (struct peer){.qp_count = QPS,
                          .depth = SEND_DEPTH,
                          .remote = {.most_credits = CREDITS, .check_bytes = SIZE}};
    struct verbs_probe verbs = {
        .probe = {.ops = &probe_verbs,
                  .setup = {.tick = no_other_duties, .watch = &(struct cpu_watch){0}}},
        .cq = &(struct ibv_cq){&context, .cqe = 4095},
        .buffers = {{.ops = &buffer_in_host, .pointer = memory, .mr = &(struct ibv_mr){0}}},
        .outgoing = memory,
        .incoming = memory + SIZE,
        .check = &(struct check_request){0},
        .peers = {&peer}};
    for (unsigned qp = 0; qp < QPS; qp++)
        peer->qps[qp].qp = &qps[qp];
    verbs_post_receives(&verbs, peer, 0, RECEIVE_DEPTH);
    struct sample sample = {0};
    step.immediate = true;
    verbs_measure(&verbs.probe, &step, &(struct probe_task){0}, 1, &sample);
    for (unsigned qp = 0; qp < QPS; qp++) {
        ARRAY_FREE(hca.qps[qp].sends);
        ARRAY_FREE(hca.qps[qp].receives);
    }
    free(peer);
    return sample;
}

int ibv_modify_qp(struct ibv_qp *qp __attribute__((unused)),
                  struct ibv_qp_attr *attr __attribute__((unused)),
                  int attr_mask __attribute__((unused)))
{
    return 0;
}

static const struct probe_step stream = {
    .test = TEST_BANDWIDTH, .size_bytes = SIZE, .only_messages = 2000};

TEST(a_request_that_overtakes_writes_does_not_overfill_a_receive_queue)
{
    struct sample sample = measure(stream, RECEIVE_DEPTH + CREDITS);
    assert_int_equal(hca.refused_receives + hca.rnr_naks, 0);
    assert_int_equal(sample.bytes, stream.only_messages * SIZE);
}

TEST(receives_that_cannot_be_posted_fail_the_setup_and_not_the_path)
{
    assert_int_equal(measure(stream, CREDITS / 2).failure, FAILURE_SETUP);
    assert_int_equal(hca.rnr_naks, 0);
}

TEST(no_more_pings_are_sent_than_the_peer_has_receives_for)
{
    struct sample sample =
        measure((struct probe_step){.test = TEST_PING, .ping_count = 20}, RECEIVE_DEPTH);
    assert_int_equal(sample.sent, RECEIVE_DEPTH);
    assert_int_equal(sample.answered, RECEIVE_DEPTH);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_request_that_overtakes_writes_does_not_overfill_a_receive_queue),
        cmocka_unit_test(receives_that_cannot_be_posted_fail_the_setup_and_not_the_path),
        cmocka_unit_test(no_more_pings_are_sent_than_the_peer_has_receives_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
