#include "fake_umad.h"
#include "ibmatrix/discover.h"
#include "tree.h"

static struct survey *survey;
static struct fabric found;
static struct error error;

static int clean_up(void **state __attribute__((unused)))
{
    survey_close(survey);
    survey = NULL;
    fabric_free(&found);
    fabric_free(&fake.truth);
    ARRAY_FREE(fake.coming);
    memset(&fake, 0, sizeof fake);
    return 0;
}

static struct fabric_port *true_port(const char *name, unsigned number)
{
    return &fake.truth.ports.items[tree_port(&fake.truth, name, number)];
}

static struct fake_node *behaviour(const char *name)
{
    return &fake.nodes[true_port(name, 0)->node];
}

/* Routes the switches' own LIDs too, by the shortest way. */
static void build(unsigned leaves, unsigned spines, unsigned hosts_per_leaf)
{
    clean_up(NULL);
    tree_build(&fake.truth, leaves, spines, hosts_per_leaf);
    fake.home = tree_port(&fake.truth, "node0 mlx5_0", 1);
    unsigned first_leaf = leaves * hosts_per_leaf, first_spine = first_leaf + leaves;
    for (uint32_t from = first_leaf; from < fake.truth.nodes.count; from++) {
        fabric_size_routes(&fake.truth, from, (uint32_t)fake.truth.nodes.count + 1, ROUTE_NONE);
        for (uint32_t to = first_leaf; to < fake.truth.nodes.count; to++) {
            unsigned up = hosts_per_leaf + 1 + (to < first_spine ? to % spines : to - first_spine);
            unsigned down = to < first_spine ? to - first_leaf + 1 : 1;
            fake.truth.nodes.items[from].routes[to + 1] = (uint8_t)(from == to           ? 0
                                                                    : from < first_spine ? up
                                                                                         : down);
        }
    }
    survey = survey_open("mlx5_0", 1, &error);
}

static enum subnet_extent sweep(const struct survey_target *targets, size_t count)
{
    fabric_free(&found);
    assert_true(survey_subnet(survey, targets, count, &found, &error));
    return found.subnets.items->extent;
}

static struct fabric_port *found_port(const char *name, unsigned number)
{
    uint32_t port = tree_port(&found, name, number);
    assert_int_not_equal(port, NONE);
    return &found.ports.items[port];
}

static uint32_t counterpart(uint32_t port)
{
    uint32_t node = fabric_find_node(&fake.truth, fabric_node_of(&found, port)->guid);
    return fabric_port_of(&fake.truth, node, found.ports.items[port].number);
}

static void assert_no_false_cable(void)
{
    for (uint32_t port = 0; port < found.ports.count; port++)
        if (found.ports.items[port].peer != NONE)
            assert_int_equal(counterpart(found.ports.items[port].peer),
                             fake.truth.ports.items[counterpart(port)].peer);
}

static void assert_found_the_truth(void)
{
    assert_int_equal(found.ports.count, fake.truth.ports.count);
    assert_no_false_cable();
    for (uint32_t index = 0; index < found.ports.count; index++) {
        const struct fabric_port *port = &found.ports.items[index];
        const struct fabric_port *truth = &fake.truth.ports.items[counterpart(index)];
        assert_int_equal(port->peer == NONE, truth->peer == NONE);
        assert_true(port->guid == truth->guid && port->lid == truth->lid);
        assert_true(port->speed == truth->speed && port->lanes == truth->lanes);
    }
    ARRAY_EACH (node, found.nodes) {
        const struct fabric_node *truth =
            &fake.truth.nodes.items[fabric_find_node(&fake.truth, node->guid)];
        assert_string_equal(node->name, truth->name);
        assert_int_equal(node->route_count, truth->route_count);
        assert_memory_equal(node->routes, truth->routes, node->route_count);
    }
}

static struct survey_target target(unsigned host)
{
    const struct fabric_node *node = &fake.truth.nodes.items[host];
    struct survey_target made = {node->guid + 1, (uint16_t)(host + 1), 1, node->guid, ""};
    TEXT_COPY(made.name, node->name);
    return made;
}

static enum path_end trace(struct survey_target from, struct survey_target to)
{
    return fabric_trace(&found, fabric_find_port(&found, from.guid),
                        fabric_find_port(&found, to.guid), 0, &(struct fabric_path){.count = 0});
}

TEST(a_sweep_finds_everything_with_few_requests_in_flight)
{
    build(12, 4, 8);
    fake.sends_strays = true;
    assert_int_equal(sweep(NULL, 0), EXTENT_WHOLE);
    assert_found_the_truth();
    assert_in_range(fake.most_on_wire, 2, 4);
}

TEST(every_speed_and_width_is_decoded)
{
    build(1, 1, SPEED_XDR);
    static const uint8_t widths[] = {1, 2, 4, 8, 12};
    ARRAY_EACH (node, fake.truth.nodes)
        node->device_id = 0xc738;
    for (unsigned speed = SPEED_SDR; speed <= SPEED_XDR; speed++) {
        struct fabric_port *port = true_port("leaf0", speed);
        port->speed = fake.truth.ports.items[port->peer].speed = (uint8_t)speed;
        port->lanes = fake.truth.ports.items[port->peer].lanes = widths[speed % 5];
    }
    sweep(NULL, 0);
    assert_found_the_truth();
    assert_int_equal(found_port("leaf0", SPEED_XDR)->speeds_supported, 0x3fe & ~(1 << SPEED_FDR10));
    assert_int_equal(found_port("leaf0", 1)->lanes_supported, 1 << 1 | 1 << 2 | 1 << 4);
}

TEST(busy_slow_and_lossy_nodes_are_waited_for)
{
    build(4, 2, 2);
    behaviour("leaf1")->busy_answers = 6;
    behaviour("leaf2")->delay_ns = 600 * NS_PER_MS;
    behaviour("leaf3")->lost_tries = 3;
    assert_int_equal(sweep(NULL, 0), EXTENT_WHOLE);
    assert_found_the_truth();
}

TEST(a_switch_that_is_dead_late_or_ever_busy_makes_the_sweep_partial)
{
    for (unsigned way = 0; way < 4; way++) {
        build(36, 2, 2);
        *behaviour("spine1") = (struct fake_node){.dead = way < 2,
                                                  .delay_ns = way == 2 ? 5 * NS_PER_S : 0,
                                                  .busy_answers = way == 3 ? UINT32_MAX : 0};
        fake.swallows_errors = way == 1;
        assert_int_equal(sweep(NULL, 0), EXTENT_PARTIAL);
        assert_int_equal(found.nodes.count, fake.truth.nodes.count - 1);
        assert_true(found_port("leaf7", 4)->peer_silent);
        assert_no_false_cable();
        assert_true(fake.now_ns < 5 * NS_PER_S);
    }
}

TEST(refusals_are_quick_and_say_what_to_do)
{
    build(2, 1, 2);
    assert_null(survey_open("mlx5_1", 1, &error));
    assert_non_null(strstr(error.text, "Permission denied"));
    fake.m_key = 0x1234;
    assert_false(survey_subnet(survey, NULL, 0, &found, &error));
    assert_true(strstr(error.text, "--m-key") && strstr(error.text, "--topology"));
    assert_true(fake.now_ns < 2 * NS_PER_S);
    survey_close(survey);
    survey = survey_open("mlx5_0", 1, &error);
    survey_add_m_key(survey, (struct key_entry){.key = 0x1234});
    assert_int_equal(sweep(NULL, 0), EXTENT_WHOLE);
    build(2, 1, 2);
    fake.refuses_smp_agents = true;
    assert_false(survey_subnet(survey, NULL, 0, &found, &error));
    assert_non_null(strstr(error.text, "virtual functions"));
}

TEST(duplicate_guids_are_noticed)
{
    static const char *const twins[][2] = {
        {"node3 mlx5_0", "node5 mlx5_0"}, {"leaf1", "leaf2"}, {"spine0", "spine1"}};
    for (size_t i = 0; i < COUNT_OF(twins); i++) {
        build(4, 2, 2);
        uint64_t guid = fake.truth.nodes.items[true_port(twins[i][0], 0)->node].guid;
        behaviour(twins[i][1])->claimed_guid = guid;
        assert_int_equal(sweep(NULL, 0), i ? EXTENT_PARTIAL : EXTENT_WHOLE);
        assert_int_equal(found.subnets.items->duplicate_guid_count, 1);
        assert_int_equal(found.subnets.items->duplicate_guids[0], guid);
    }
}

TEST(masters_and_firmware_are_read)
{
    build(2, 2, 2);
    true_port("node1 mlx5_0", 1)->is_sm = true_port("node2 mlx5_0", 1)->is_sm = true;
    true_port("spine0", 0)->is_sm = true;
    behaviour("node1 mlx5_0")->is_master = behaviour("spine0")->is_master = true;
    ARRAY_EACH (node, fake.truth.nodes)
        node->vendor_id = 0x2c9;
    sweep(NULL, 0);
    assert_int_equal(found.subnets.items->master_sms, 2);
    assert_string_equal(found.nodes.items[found_port("leaf1", 0)->node].firmware, "27.2010.6062");
}

TEST(the_ends_of_a_dead_cable_are_joined)
{
    build(4, 2, 2);
    true_port("leaf1", 3)->peer_silent = true;
    assert_int_equal(sweep(NULL, 0), EXTENT_PARTIAL);
    assert_found_the_truth();
    assert_true(found_port("leaf1", 3)->peer_silent && found_port("spine0", 2)->peer_silent);
}

TEST(no_mix_of_dead_cables_and_switches_makes_up_a_cable)
{
    uint64_t seed = 1;
    for (unsigned trial = 0; trial < 3000; trial++) {
        build(6, 3, 2);
        for (uint64_t faults = 1 + random_below(&seed, 4); faults--;) {
            struct fabric_port *port =
                &fake.truth.ports.items[random_below(&seed, fake.truth.ports.count)];
            if (port->node == 0 || port->node == 12)
                continue;
            if (random_below(&seed, 5))
                port->peer_silent = true;
            else
                fake.nodes[port->node].dead = true;
        }
        struct survey_target targets[] = {target(0), target(3), target(6), target(11)};
        sweep(targets, COUNT_OF(targets));
        assert_no_false_cable();
    }
}

TEST(a_target_is_placed_on_its_dead_cable_unless_it_may_be_elsewhere)
{
    build(4, 2, 2);
    true_port("node5 mlx5_0", 1)->peer_silent = true;
    struct survey_target targets[] = {target(0), target(5), {.guid = 99, .lid = 2}};
    sweep(targets, 2);
    assert_found_the_truth();
    sweep(targets, 3);
    assert_int_equal(fabric_find_port(&found, targets[1].guid), NONE);
}

TEST(a_small_job_reads_only_its_paths)
{
    build(30, 15, 30);
    sweep(NULL, 0);
    size_t whole = fake.sent;
    /* The last lies on another subnet, with a LID that is in use here. */
    struct survey_target targets[] = {
        target(0), target(1), target(400), target(899), {.guid = 99, .lid = 700}};
    assert_int_equal(sweep(targets, COUNT_OF(targets)), EXTENT_PATHS);
    assert_true(fake.sent - whole < whole / 50);
    assert_no_false_cable();
    for (size_t i = 0; i < 16; i++)
        assert_true(i / 4 == i % 4 || trace(targets[i / 4], targets[i % 4]) == PATH_ARRIVES);
}

TEST(a_small_job_reads_the_paths_to_every_lid_of_its_ports)
{
    build(30, 15, 30);
    struct fabric_port *far = true_port("node400 mlx5_0", 1);
    for (uint32_t node = 900; node < fake.truth.nodes.count; node++) {
        fabric_size_routes(&fake.truth, node, 1028, ROUTE_NONE);
        uint8_t *routes = fake.truth.nodes.items[node].routes;
        for (unsigned offset = 0; offset < 4; offset++)
            routes[1024 + offset] = (uint8_t)(node == 900 ? 31 + offset : routes[far->lid]);
    }
    far->lid = 1024;
    far->lmc = 2;
    struct survey_target targets[] = {target(0), target(400)};
    assert_int_equal(sweep(targets, 2), EXTENT_PATHS);
    for (unsigned offset = 0; offset < 4; offset++)
        assert_int_equal(fabric_trace(&found, fabric_find_port(&found, targets[0].guid),
                                      fabric_find_port(&found, targets[1].guid), offset,
                                      &(struct fabric_path){0}),
                         PATH_ARRIVES);
    survey_want_whole(survey);
    assert_int_equal(sweep(targets, 2), EXTENT_WHOLE);
}

TEST(targets_behind_a_hole_or_a_dead_cable_are_still_placed)
{
    build(30, 15, 30);
    struct survey_target targets[] = {target(0), target(400), target(899)};
    uint8_t *home_routes = fake.truth.nodes.items[true_port("leaf0", 0)->node].routes;
    home_routes[targets[1].lid] = ROUTE_NONE;
    assert_int_equal(sweep(targets, 3), EXTENT_PATHS);
    assert_int_equal(trace(targets[0], targets[1]), PATH_HOLE);
    assert_int_equal(trace(targets[1], targets[0]), PATH_ARRIVES);
    assert_int_equal(sweep(targets, 2), EXTENT_WHOLE);
    assert_int_equal(trace(targets[0], targets[1]), PATH_HOLE);
    true_port("leaf0", home_routes[targets[2].lid])->peer_silent = true;
    assert_int_equal(sweep(targets, 3), EXTENT_PARTIAL);
    assert_int_equal(trace(targets[0], targets[2]), PATH_ARRIVES);
}

TEST(asking_again_goes_round_a_cable_that_has_failed)
{
    build(4, 2, 2);
    sweep(NULL, 0);
    struct fabric_node *leaf = &fake.truth.nodes.items[true_port("leaf1", 0)->node];
    struct survey_question questions[] = {{.node_guid = leaf->guid, .lid = 1},
                                          {.node_guid = leaf->guid, .lid = 2},
                                          {.node_guid = leaf->guid, .number = 3},
                                          {.node_guid = leaf[1].guid, .lid = 1},
                                          {.node_guid = 99, .lid = 1}};
    size_t before = fake.sent;
    survey_ask_again(survey, questions, 2);
    assert_int_equal(fake.sent - before, 1);
    assert_true(questions[0].answer == 3 && questions[1].answer == 4);
    fake.truth.ports.items[true_port("leaf1", 3)->peer].peer = NONE;
    true_port("leaf1", 3)->peer = NONE;
    leaf->routes[1] = 4;
    behaviour("leaf2")->dead = true;
    survey_ask_again(survey, questions, COUNT_OF(questions));
    assert_true(questions[0].answered && questions[0].answer == 4);
    assert_true(questions[2].answered && questions[2].answer == PORT_DOWN);
    assert_false(questions[3].answered || questions[4].answered);
}

static bool is_valid(const struct survey_counters *item, enum counter counter)
{
    return item->reading.valid >> counter & 1;
}

TEST(counters_are_wide_where_they_can_be_and_invalid_when_stuck)
{
    build(3, 1, 2);
    behaviour("leaf1")->lacks_wide_counters = true;
    behaviour("leaf2")->has_wide_errors = true;
    struct survey_counters items[] = {{.lid = true_port("leaf0", 0)->lid, .number = 1},
                                      {.lid = true_port("leaf1", 0)->lid, .number = 2},
                                      {.lid = true_port("leaf2", 0)->lid, .number = 3},
                                      {.lid = true_port("leaf0", 0)->lid, .number = 2}};
    survey_read_counters(survey, items, COUNT_OF(items));
    for (size_t i = 0; i < COUNT_OF(items); i++) {
        assert_int_equal(items[i].reading.values[COUNTER_RCV_ERRORS], items[i].number);
        assert_int_equal(items[i].reading.values[COUNTER_RCV_BYTES], 4000);
        assert_int_equal(is_valid(&items[i], COUNTER_XMIT_BYTES), i != 1);
        assert_int_equal(is_valid(&items[i], COUNTER_XMIT_WAIT), i != 1);
        assert_int_equal(is_valid(&items[i], COUNTER_SYMBOL_ERRORS), i == 2);
    }
    assert_int_equal(items[0].reading.values[COUNTER_XMIT_BYTES], UINT64_C(4) << 40);
    assert_int_equal(items[2].reading.values[COUNTER_SYMBOL_ERRORS], 70000);
}

TEST(a_dead_leaf_costs_the_counters_a_few_seconds)
{
    build(4, 2, 40);
    ARRAY(struct survey_counters) items = {0};
    ARRAY_EACH (port, fake.truth.ports) {
        const struct fabric_port *owner =
            fake.truth.nodes.items[port->node].type == NODE_SWITCH ? port - port->number : port;
        if (port->peer != NONE)
            *ARRAY_ADD(items) = (struct survey_counters){.lid = owner->lid, .number = port->number};
    }
    survey_read_counters(survey, items.items, items.count);
    behaviour("leaf3")->dead = true;
    survey_read_counters(survey, items.items, items.count);
    size_t silent = 0;
    ARRAY_EACH (item, items)
        silent += !item->reading.valid;
    assert_int_equal(silent, 40 + 42);
    assert_true(fake.now_ns < 3 * NS_PER_S);
    ARRAY_FREE(items);
}

TEST(a_brief_reading_soon_gives_up_on_a_dead_switch)
{
    build(2, 1, 2);
    behaviour("leaf1")->dead = true;
    struct survey_counters items[] = {
        {.lid = true_port("leaf0", 0)->lid, .number = 1, .is_brief = true},
        {.lid = true_port("leaf1", 0)->lid, .number = 1, .is_brief = true},
        {.lid = true_port("leaf1", 0)->lid, .number = 2, .is_brief = true}};
    survey_read_counters(survey, items, COUNT_OF(items));
    assert_true(is_valid(&items[0], COUNTER_XMIT_BYTES));
    assert_false(items[1].reading.valid || items[2].reading.valid);
    assert_true(fake.now_ns < 100 * NS_PER_MS);
}

TEST(a_dead_local_link_does_not_cost_a_wait_for_every_port)
{
    enum {
        PORTS = 20000
    };
    build(2, 1, 2);
    true_port("leaf0", 1)->peer_silent = true;
    struct survey_counters *items = memory_new(PORTS, sizeof *items);
    for (unsigned i = 0; i < PORTS; i++)
        items[i] = (struct survey_counters){.lid = (uint16_t)(i + 2), .number = 1};
    survey_read_counters(survey, items, PORTS);
    assert_false(items[0].reading.valid || items[PORTS - 1].reading.valid);
    assert_true(fake.now_ns < 12 * NS_PER_S);
    free(items);
}

static size_t sent_with_a_dead_cable(unsigned other_keys, bool names_neighbour)
{
    build(2, 1, 2);
    true_port("leaf0", 2)->peer_silent = true;
    for (uint64_t i = 1; i <= other_keys; i++)
        survey_add_m_key(survey, (struct key_entry){.guid = i << 56, .key = i});
    if (names_neighbour)
        survey_add_m_key(survey,
                         (struct key_entry){.guid = true_port("leaf0", 0)->guid, .beyond = 2});
    sweep(NULL, 0);
    return fake.sent;
}

TEST(other_keys_are_tried_only_where_the_neighbour_is_not_known)
{
    size_t without_keys = sent_with_a_dead_cable(0, false);
    assert_int_equal(sent_with_a_dead_cable(10, false), without_keys + 10);
    assert_int_equal(sent_with_a_dead_cable(10, true), without_keys);
}

/* Asks 40 adapters for their bit errors. */
static size_t vendor_queries(bool has_vendor_key, unsigned dead_adapters)
{
    struct survey_physical items[40];
    build(2, 1, COUNT_OF(items) / 2);
    fake.has_vendor_key = has_vendor_key;
    for (unsigned i = 0; i < COUNT_OF(items); i++) {
        items[i] =
            (struct survey_physical){.lid = (uint16_t)(i + 1), .number = 1, .is_mellanox = true};
        fake.nodes[i].delay_ns = i < dead_adapters ? 10 * NS_PER_S : 0;
    }
    survey_read_physical(survey, items, COUNT_OF(items));
    return fake.vendor_sent;
}

TEST(a_missing_vendor_key_costs_few_queries_and_dead_devices_are_not_taken_for_one)
{
    assert_int_equal(vendor_queries(true, 0), 8);
    assert_int_equal(vendor_queries(false, 8), 40);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sweep_finds_everything_with_few_requests_in_flight),
        cmocka_unit_test(every_speed_and_width_is_decoded),
        cmocka_unit_test(busy_slow_and_lossy_nodes_are_waited_for),
        cmocka_unit_test(a_switch_that_is_dead_late_or_ever_busy_makes_the_sweep_partial),
        cmocka_unit_test(refusals_are_quick_and_say_what_to_do),
        cmocka_unit_test(duplicate_guids_are_noticed),
        cmocka_unit_test(masters_and_firmware_are_read),
        cmocka_unit_test(the_ends_of_a_dead_cable_are_joined),
        cmocka_unit_test(no_mix_of_dead_cables_and_switches_makes_up_a_cable),
        cmocka_unit_test(a_target_is_placed_on_its_dead_cable_unless_it_may_be_elsewhere),
        cmocka_unit_test(a_small_job_reads_only_its_paths),
        cmocka_unit_test(a_small_job_reads_the_paths_to_every_lid_of_its_ports),
        cmocka_unit_test(targets_behind_a_hole_or_a_dead_cable_are_still_placed),
        cmocka_unit_test(asking_again_goes_round_a_cable_that_has_failed),
        cmocka_unit_test(counters_are_wide_where_they_can_be_and_invalid_when_stuck),
        cmocka_unit_test(a_dead_leaf_costs_the_counters_a_few_seconds),
        cmocka_unit_test(a_brief_reading_soon_gives_up_on_a_dead_switch),
        cmocka_unit_test(a_dead_local_link_does_not_cost_a_wait_for_every_port),
        cmocka_unit_test(other_keys_are_tried_only_where_the_neighbour_is_not_known),
        cmocka_unit_test(
            a_missing_vendor_key_costs_few_queries_and_dead_devices_are_not_taken_for_one),
    };
    return cmocka_run_group_tests(tests, NULL, clean_up);
}
