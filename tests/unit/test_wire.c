/* The packed form of orders and replies. */
#include "ibmatrix/delta.h"
#include "job/hello.h"
#include "job/orders.h"
#include "job/wire.h"
#include "unit.h"

static struct message *order_of(enum action action, size_t item_size)
{
    return message_like(&(struct message){
        .kind = MESSAGE_ORDER, .action = action, .item_size = (uint32_t)item_size});
}

/* Returns the packed size, and frees the message. */
static size_t pass(struct wire ends[2], uint32_t rank, struct message *sent)
{
    size_t size;
    void *packed = wire_pack(&ends[0], rank, sent, &size);
    /* Cut to size, so that a sanitizer sees any read beyond it. */
    packed = memory_resize(packed, size, 1);
    assert_true(wire_is_packed(packed));
    struct message *come = wire_unpack(&ends[1], rank, packed);
    assert_int_equal(come->kind, sent->kind);
    assert_int_equal(come->role, sent->role);
    assert_int_equal(come->action, sent->action);
    assert_int_equal(come->limit_ns, sent->limit_ns);
    assert_int_equal(come->step.serial, sent->step.serial);
    assert_int_equal(come->step.test, sent->step.test);
    assert_int_equal(come->step.hold_ns, sent->step.hold_ns);
    assert_int_equal(come->item_size, sent->item_size);
    assert_int_equal(come->size, sent->size);
    assert_memory_equal(come->items, sent->items, sent->size);
    free(come);
    free(packed);
    free(sent);
    return size;
}

TEST(any_run_of_messages_comes_out_as_it_went_in)
{
    struct wire ends[2] = {0};
    uint64_t seed = 1;
    for (int i = 0; i < 3000; i++) {
        struct message *message =
            order_of((enum action)random_below(&seed, ACTION_COUNT), 1 + random_below(&seed, 700));
        message->kind = random_below(&seed, 2) ? MESSAGE_ORDER : MESSAGE_REPLY;
        message->role = (uint32_t)random_below(&seed, ROLE_COUNT);
        message->limit_ns = (int64_t)random_next(&seed);
        message->step = (struct probe_step){.serial = (uint32_t)i,
                                            .test = (uint8_t)random_below(&seed, TEST_COUNT),
                                            .hold_ns = (int64_t)random_next(&seed)};
        size_t size = random_below(&seed, 8) ? random_below(&seed, 2000) : 0;
        uint8_t *bytes = message_grow(&message, size);
        uint64_t sparseness = 1 + random_below(&seed, 40);
        for (size_t at = 0; at < size; at++)
            bytes[at] = random_below(&seed, sparseness) ? 0 : (uint8_t)random_next(&seed);
        pass(ends, (uint32_t)random_below(&seed, 3), message);
    }
    wire_free(&ends[0]);
    wire_free(&ends[1]);
}

TEST(the_widest_differences_stay_within_the_bound)
{
    uint32_t record[131], previous[COUNT_OF(record)] = {0};
    for (size_t i = 0; i < COUNT_OF(record); i++)
        record[i] = UINT32_C(1) << 31;
    uint8_t packed[8 * sizeof record];
    size_t size = (size_t)(delta_pack(packed, record, sizeof record, previous) - packed);
    assert_in_range(size, sizeof record, delta_bound(sizeof record));
    memset(previous, 0, sizeof previous);
    assert_ptr_equal(delta_unpack(packed, sizeof record, previous), packed + size);
    assert_memory_equal(previous, record, sizeof record);
}

TEST(a_step_like_the_last_costs_a_few_bytes)
{
    struct wire ends[2] = {0};
    for (uint16_t round = 0; round < 4; round++) {
        struct message *order = order_of(ACTION_MEASURE, sizeof(struct task_item));
        order->step = (struct probe_step){.serial = round, .test = TEST_BANDWIDTH};
        order->limit_ns = 120 * NS_PER_S;
        struct task_item *item = MESSAGE_ADD(order, struct task_item);
        item->address.member = 7;
        item->task.peer = 900 + round;
        item->task.goal_gbps = 395;
        size_t size = pass(ends, 7, order);
        assert_true(!round || size <= 8);
    }
    wire_free(&ends[0]);
    wire_free(&ends[1]);
}

TEST(other_kinds_of_message_are_not_taken_for_packed)
{
    for (uint32_t kind = MESSAGE_HELLO; kind <= MESSAGE_ALARM; kind++)
        assert_false(wire_is_packed(&kind));
}

TEST(a_hello_keeps_its_start_plain_and_loses_nothing)
{
    size_t whole = sizeof(struct hello) + 2 * sizeof(struct host_port_id), size;
    struct hello *sent = memory_new(1, whole);
    TEXT_COPY(sent->version, "1.2.3");
    TEXT_COPY(sent->host.devices, "^mlx5_2");
    sent->rank = 70000;
    sent->port_count = 2;
    for (uint32_t i = 0; i < sent->port_count; i++) {
        TEXT_COPY(sent->ports[i].device, i ? "mlx5_1" : "mlx5_0");
        sent->ports[i].node_guid = UINT64_C(0xb83fd20300a1b2c3) + i;
    }
    char *packed = hello_pack(sent, &size);
    assert_true(size < whole / 4);
    sent->size = (uint32_t)size;
    assert_memory_equal(packed, sent, offsetof(struct hello, rank));
    struct hello *come = hello_unpack(packed);
    assert_memory_equal(come, sent, whole);
    free(come);
    free(packed);
    free(sent);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_run_of_messages_comes_out_as_it_went_in),
        cmocka_unit_test(the_widest_differences_stay_within_the_bound),
        cmocka_unit_test(a_step_like_the_last_costs_a_few_bytes),
        cmocka_unit_test(other_kinds_of_message_are_not_taken_for_packed),
        cmocka_unit_test(a_hello_keeps_its_start_plain_and_loses_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
