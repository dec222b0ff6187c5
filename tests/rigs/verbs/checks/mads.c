// Checks that the rig's umad devices behave as the kernel's. Runs on a host with two adapters, the
// second with `mad-delay` 4000.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <errno.h>
#include <infiniband/mad.h>
#include <infiniband/umad.h>
#include <string.h>

#define CHECK(name) static void name(__attribute__((unused)) void **state)

enum {
    LONG_MS = 30000,
    SHORT_MS = 20,
    RECEIVE_SLOTS = 512
};

struct side {
    int fd, agent, lid;
};

// The client is on the second adapter.
static struct side server, client;
static uint64_t message[64];

static int register_agent(int fd, long methods)
{
    long mask[16 / sizeof(long)] = {methods};
    return umad_register_oui(fd, IB_VENDOR_OPENIB_PING_CLASS, 0, (uint8_t[]){0, 0x14, 5}, mask);
}

static struct side open_side(const char *device, long methods)
{
    umad_port_t port;
    assert_int_equal(umad_get_port(device, 1, &port), 0);
    struct side side = {.fd = umad_open_port(device, 1), .lid = (int)port.base_lid};
    side.agent = register_agent(side.fd, methods);
    assert_true(side.agent >= 0);
    umad_release_port(&port);
    return side;
}

static int open_sides(__attribute__((unused)) void **state)
{
    server = open_side("mlx5_0", 1 << IB_MAD_METHOD_GET);
    client = open_side("mlx5_1", 0);
    return 0;
}

static int close_sides(__attribute__((unused)) void **state)
{
    return umad_close_port(server.fd) || umad_close_port(client.fd);
}

static uint32_t field(enum MAD_FIELDS which)
{
    return mad_get_field(umad_get_mad(message), 0, which);
}

static void prepare_ping(const struct side *to, uint64_t tid)
{
    memset(message, 0, sizeof message);
    ib_rpc_t rpc = {.mgtclass = IB_VENDOR_OPENIB_PING_CLASS,
                    .method = IB_MAD_METHOD_GET,
                    .oui = IB_OPENIB_OUI,
                    .trid = tid};
    mad_encode(umad_get_mad(message), &rpc, NULL, NULL);
    umad_set_addr(message, to->lid, 1, 0, IB_DEFAULT_QP1_QKEY);
}

static int send_from(const struct side *side, int timeout_ms, int retries)
{
    return umad_send(side->fd, side->agent, message, IB_MAD_SIZE, timeout_ms, retries);
}

// Returns the length received, or -1.
static int receive_at(const struct side *side, int wait_ms)
{
    int length = IB_MAD_SIZE;
    return umad_recv(side->fd, message, &length, wait_ms) < 0 ? -1 : length;
}

static void answer(void)
{
    mad_set_field(umad_get_mad(message), 0, IB_MAD_RESPONSE_F, 1);
    umad_set_addr(message, client.lid, 1, 0, IB_DEFAULT_QP1_QKEY);
    assert_int_equal(send_from(&server, 0, 0), 0);
}

CHECK(an_answer_keeps_only_the_lower_half_of_the_tid)
{
    prepare_ping(&server, UINT64_C(0x7777777700000042));
    assert_int_equal(send_from(&client, LONG_MS, 0), 0);
    assert_int_equal(send_from(&client, LONG_MS, 0), -EIO);
    assert_int_equal(errno, EINVAL);
    assert_int_equal(receive_at(&server, LONG_MS), IB_MAD_SIZE);
    answer();
    assert_int_equal(receive_at(&client, LONG_MS), IB_MAD_SIZE);
    uint64_t tid = mad_get_field64(umad_get_mad(message), 0, IB_MAD_TRID_F);
    assert_true((uint32_t)tid == 0x42 && tid >> 32 != 0x77777777);
    assert_int_equal(be16toh(umad_get_mad_addr(message)->lid), server.lid);
}

CHECK(a_timeout_returns_the_header_and_drops_the_late_answer)
{
    prepare_ping(&server, 1);
    assert_int_equal(send_from(&client, SHORT_MS, 2), 0);
    assert_int_equal(receive_at(&client, LONG_MS), 24);
    assert_int_equal(umad_status(message), ETIMEDOUT);
    for (int copies = 0; copies < 3; copies++)
        assert_int_equal(receive_at(&server, LONG_MS), IB_MAD_SIZE);
    answer();
    assert_int_equal(receive_at(&client, 100), -1);
}

CHECK(a_port_has_one_server)
{
    int fd = umad_open_port("mlx5_0", 1);
    assert_int_equal(register_agent(fd, -1), -EPERM);
    assert_true(register_agent(fd, 0) >= 0);
    umad_close_port(fd);
}

CHECK(a_host_without_a_server_says_so)
{
    prepare_ping(&client, 1);
    assert_int_equal(send_from(&server, LONG_MS, 0), 0);
    assert_int_equal(receive_at(&server, LONG_MS), IB_MAD_SIZE);
    assert_int_equal(field(IB_MAD_STATUS_F), 0x000c);
}

CHECK(an_empty_pkey_slot_or_a_wrong_qkey_loses_the_request)
{
    for (int mistake = 0; mistake < 2; mistake++) {
        prepare_ping(&server, 1);
        umad_set_pkey(message, mistake == 0);
        umad_set_addr(message, server.lid, 1, 0, mistake == 1 ? 0 : IB_DEFAULT_QP1_QKEY);
        assert_int_equal(send_from(&client, SHORT_MS, 0), 0);
        assert_int_equal(receive_at(&client, LONG_MS), 24);
        assert_int_equal(receive_at(&server, 1), -1);
    }
}

CHECK(a_burst_overflows_the_receive_slots)
{
    int answers = 0;
    for (int tid = 1; tid <= 2 * RECEIVE_SLOTS; tid++) {
        prepare_ping(&client, tid);
        assert_int_equal(send_from(&server, 4000, 0), 0);
    }
    for (int i = 0; i < 2 * RECEIVE_SLOTS; i++)
        answers += receive_at(&server, LONG_MS) == IB_MAD_SIZE;
    assert_in_range(answers, RECEIVE_SLOTS - 10, RECEIVE_SLOTS + 200);
}

int main(void)
{
#define ON_SIDES(name) cmocka_unit_test_setup_teardown(name, open_sides, close_sides)
    const struct CMUnitTest checks[] = {
        ON_SIDES(an_answer_keeps_only_the_lower_half_of_the_tid),
        ON_SIDES(a_timeout_returns_the_header_and_drops_the_late_answer),
        ON_SIDES(a_port_has_one_server),
        ON_SIDES(a_host_without_a_server_says_so),
        ON_SIDES(an_empty_pkey_slot_or_a_wrong_qkey_loses_the_request),
        ON_SIDES(a_burst_overflows_the_receive_slots),
    };
    return cmocka_run_group_tests(checks, NULL, NULL);
}
