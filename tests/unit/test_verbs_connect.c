/* Connecting where the rigs differ from hardware. There, RoCE looks the peer up as a QP
 * becomes ready, and HCAs use the same QP numbers. */
#include "probe/verbs.h"
#include "unit.h"

#include <errno.h>

enum {
    PEERS = 200,
    HEALTHY_LID = 1
};

static int lookup_errno;
static unsigned failed_lookups;
static struct ibv_qp_attr last_attributes;

static int accept_receive(struct ibv_qp *qp __attribute__((unused)), struct ibv_recv_wr *request,
                          struct ibv_recv_wr **refused)
{
    *refused = request->next;
    return 0;
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd __attribute__((unused)),
                             struct ibv_qp_init_attr *qp_init_attr __attribute__((unused)))
{
    static struct ibv_context context = {.ops.post_recv = accept_receive};
    static struct ibv_qp pair = {.context = &context};
    return &pair;
}

int ibv_destroy_qp(struct ibv_qp *qp __attribute__((unused)))
{
    return 0;
}

int ibv_modify_qp(struct ibv_qp *qp __attribute__((unused)), struct ibv_qp_attr *attr,
                  int attr_mask)
{
    last_attributes = *attr;
    if (!(attr_mask & IBV_QP_AV) || attr->ah_attr.dlid == HEALTHY_LID)
        return 0;
    failed_lookups++;
    return lookup_errno;
}

static struct probe_connection to_peer(unsigned peer, uint32_t batch)
{
    return (struct probe_connection){
        .peer = peer,
        .count = 1,
        .batch = batch,
        .path = {.lid = peer == PEERS - 1 ? HEALTHY_LID : 0, .mtu_bytes = 1024}};
}

/* Connects and then reconnects. Only the last peer can be found. Returns its last failure. */
static enum failure connect_twice(int cause)
{
    lookup_errno = cause;
    failed_lookups = 0;
    struct peer *peers[PEERS] = {0};
    struct verbs_probe verbs = {.probe.setup.port_count = PEERS,
                                .cq = &(struct ibv_cq){.cqe = 4095},
                                .buffers = {{.mr = &(struct ibv_mr){0}}},
                                .peers = {peers}};
    struct probe_connection connection;
    for (unsigned peer = 0; peer < PEERS; peer++) {
        connection = to_peer(peer, 1);
        verbs_offer(&verbs.probe, &connection);
        verbs_connect(&verbs.probe, &connection);
    }
    for (unsigned peer = 0; peer < PEERS; peer++) {
        connection = to_peer(peer, 2);
        verbs_reconnect(&verbs.probe, &connection);
    }
    verbs_drop_slot(&verbs.probe, PROBE_SLOT_KEPT);
    return connection.failure;
}

/* Each takes a second, and a port that takes two minutes over an order is reported as stuck. */
TEST(a_dead_port_waits_for_few_lookups)
{
    assert_int_equal(connect_twice(ETIMEDOUT), FAILURE_DEAD_PORT);
    assert_in_range(failed_lookups, 2, 20);
}

TEST(missing_routes_do_not_keep_a_port_from_its_other_peers)
{
    assert_int_equal(connect_twice(ENETUNREACH), FAILURE_NONE);
    assert_int_equal(failed_lookups, 2 * (PEERS - 1));
}

static struct ibv_qp_attr attributes_between(uint64_t own_guid, uint64_t peer_guid)
{
    struct peer *peers[1] = {0};
    struct verbs_probe verbs = {.probe = {.setup.port_count = 1, .port.guid = own_guid},
                                .cq = &(struct ibv_cq){.cqe = 4095},
                                .buffers = {{.mr = &(struct ibv_mr){0}}},
                                .peers = {peers}};
    struct probe_connection connection = {
        .count = 1, .path = {.guid = peer_guid, .lid = HEALTHY_LID, .mtu_bytes = 1024}};
    verbs_offer(&verbs.probe, &connection);
    verbs_connect(&verbs.probe, &connection);
    verbs_drop_slot(&verbs.probe, PROBE_SLOT_KEPT);
    return last_attributes;
}

TEST(a_packet_that_strays_to_another_port_is_out_of_sequence)
{
    uint32_t expected = attributes_between(2, 1).rq_psn;
    assert_int_equal(attributes_between(1, 2).sq_psn, expected);
    assert_int_not_equal(attributes_between(1, 3).sq_psn, expected);
    assert_int_not_equal(attributes_between(3, 2).sq_psn, expected);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_dead_port_waits_for_few_lookups),
        cmocka_unit_test(missing_routes_do_not_keep_a_port_from_its_other_peers),
        cmocka_unit_test(a_packet_that_strays_to_another_port_is_out_of_sequence),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
