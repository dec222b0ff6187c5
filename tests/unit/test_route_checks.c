/* The checks of routes. */
#include "fabric_case.h"

TEST(a_healthy_tree_has_no_finding)
{
    case_tree(3, 2, 2);
    case_record.settings.must_be_fat_tree = true;
    case_expect("");
    const struct fabric_summary *summary = &case_diagnosis.fabric;
    assert_int_equal(case_diagnosis.findings.all.count, 0);
    assert_true(summary->is_fat_tree && summary->levels == 2 && summary->leaves == 3);
    assert_int_equal(summary->root_guids.count, 2);
    assert_int_equal(summary->root_guids.items[1], case_node("spine1")->guid);
    assert_int_equal(summary->compute_guids.count, 6);
    assert_int_equal(summary->link_load[case_index("leaf0", 3)], 4);
}

TEST(a_hole_is_named_by_switch_and_lid)
{
    static const struct {
        uint8_t entry;
        const char *message;
    } cases[] = {
        {ROUTE_NONE, "leaf2 has no route to LID 5 (node4 mlx5_0[1])"},
        {200, "leaf2 has no route to LID 5"},
        {0, "leaf2 routes LID 5 (node4 mlx5_0[1]) to itself"},
        {2, "to port 2, which leads to node5"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        case_tree(3, 2, 2);
        case_node("leaf2")->routes[5] = cases[i].entry;
        case_expect("fault:routing-hole");
        case_finding("routing-hole", cases[i].message);
        assert_int_equal(case_diagnosis.fabric.unrouted_pairs, 5);
    }
}

TEST(an_empty_table_or_a_lid_that_no_switch_has_is_one_finding)
{
    case_tree(4, 2, 4);
    memset(case_node("spine1")->routes, ROUTE_NONE, 17);
    case_expect("fault:routing-hole");
    case_finding("routing-hole", "spine1 has no route to LIDs 2, 4, 6, 8 and 4 more");
    struct fabric *fabric = case_tree(4, 2, 4);
    ARRAY_EACH (node, fabric->nodes)
        if (node->routes)
            node->routes[3] = node->routes[9] = ROUTE_NONE;
    case_expect("fault:routing-hole");
    case_finding("routing-hole", "and 3 more switches have no route to LIDs 3, 9");
}

TEST(a_loop_is_shown)
{
    case_tree(3, 2, 2);
    case_node("spine0")->routes[5] = 2;
    case_expect("fault:routing-loop");
    case_finding("routing-loop", "LID 5 (node4 mlx5_0[1]) circle: spine0[2] -> leaf1[3] -> spine0");
    assert_int_equal(case_diagnosis.fabric.unrouted_pairs, 4);
}

TEST(routes_to_a_switch_may_be_missing_but_may_not_loop_or_go_astray)
{
    struct fabric *fabric = case_tree(2, 2, 2);
    case_port("spine1", 0)->lid = 30;
    for (uint32_t node = 4; node < fabric->nodes.count; node++) {
        fabric_size_routes(fabric, node, 31, ROUTE_NONE);
        fabric->nodes.items[node].routes[30] = 4;
    }
    case_node("spine1")->routes[30] = 0;
    case_node("spine0")->routes[30] = ROUTE_NONE;
    case_expect("");
    case_node("spine0")->routes[30] = 1;
    case_node("leaf0")->routes[30] = 3;
    case_expect("fault:routing-loop");
    case_finding("routing-loop", "LID 30 (spine1)");
    case_run_on((unsigned[]){1, 3}, 2);
    case_expect("fault:routing-loop");
    case_run_on((unsigned[]){2, 3}, 2);
    case_expect("");
    case_record.settings.tests = 0;
    case_node("leaf0")->routes[30] = 1;
    case_expect("fault:routing-hole");
}

TEST(a_run_whose_own_route_is_not_known_is_untested)
{
    case_tree(2, 2, 2);
    case_node("spine1")->routes[4] = ROUTE_UNKNOWN;
    case_run_on((unsigned[]){0, 2}, 2);
    case_expect("");
    case_run_on((unsigned[]){0, 3}, 2);
    case_expect("warning:not-checked");
    assert_true(finding_leaves_untested(case_finding("not-checked", "2 pairs")));
}

TEST(each_lid_of_a_port_is_followed)
{
    struct fabric *fabric = case_tree(2, 2, 2);
    struct fabric_port *host = case_port("node3 mlx5_0", 1);
    host->lid = 20;
    host->lmc = 2;
    for (uint32_t node = 4; node < fabric->nodes.count; node++) {
        fabric_size_routes(fabric, node, 24, ROUTE_NONE);
        memset(fabric->nodes.items[node].routes + 20, fabric->nodes.items[node].routes[4], 4);
    }
    case_expect("");
    case_finding("not-fat-tree", "The LMC is 2");
    case_node("spine1")->routes[22] = case_node("spine1")->routes[23] = ROUTE_NONE;
    case_expect("fault:routing-hole");
    case_finding("routing-hole", "LIDs 22, 23");
    case_finding("routing-hole", "leave 2 pairs");
    assert_int_equal(case_diagnosis.fabric.unrouted_pairs, 2);
}

TEST(pulled_cables_that_the_tables_still_use_are_one_finding_each)
{
    case_tree(4, 2, 4);
    case_unplug("leaf1", 5);
    case_expect("fault:dead-link");
    case_finding("dead-link", "leaf1[5] <-> spine0[2] is down");
    case_unplug("leaf3", 6);
    case_unplug("leaf0", 1);
    case_expect("fault:dead-link fault:dead-link warning:no-up-down-path");
    case_finding("dead-link", "leaf3[6] <-> spine1[4] is down");
}

TEST(a_spine_that_is_gone_is_one_finding)
{
    struct fabric *fabric = case_tree(3, 2, 2);
    uint16_t lid = case_port("spine1", 0)->lid;
    for (unsigned leaf = 0; leaf < 3; leaf++) {
        case_unplug("spine1", leaf + 1);
        fabric_size_routes(fabric, 6 + leaf, lid + 1, 4);
    }
    fabric->ports.count = case_node("spine1")->first_port;
    free(fabric->nodes.items[--fabric->nodes.count].routes);
    case_expect("fault:dead-switch");
    assert_int_equal(case_finding("dead-switch", "leaf2[4]")->where.count, 3);
}

TEST(turns_that_close_a_ring_are_a_credit_loop)
{
    struct fabric *fabric = case_tree(4, 2, 2);
    case_node("spine0")->routes[5] = 1;
    case_node("leaf0")->routes[5] = 4;
    case_expect("warning:detour warning:down-up-turn");
    case_finding("down-up-turn", "at leaf0, as for LID 5");
    case_node("spine1")->routes[8] = 3;
    case_node("leaf2")->routes[8] = 3;
    case_expect("warning:credit-loop warning:not-checked warning:detour warning:down-up-turn");
    assert_int_equal(case_finding("credit-loop", "assumes")->where.count, 4);
    ARRAY_EACH (port, fabric->ports)
        port->data_lanes = 1;
    case_expect("fault:credit-loop warning:detour warning:down-up-turn");
}

TEST(a_run_answers_only_for_its_own_pairs_and_for_what_was_read)
{
    struct fabric *fabric = case_tree(3, 2, 2);
    case_node("leaf0")->routes[5] = ROUTE_NONE;
    case_run_on((unsigned[]){0, 2, 5}, 3);
    case_expect("");
    case_finding("routing-hole", "not on this run's paths");
    case_run_on((unsigned[]){0, 4}, 2);
    case_expect("fault:routing-hole");

    fabric->subnets.items->extent = EXTENT_PATHS;
    case_node("leaf0")->routes[5] = ROUTE_UNKNOWN;
    struct fabric_port *unread = case_port("leaf2", 3);
    case_unplug("leaf2", 3);
    unread->state = case_port("spine0", 3)->state = PORT_UNKNOWN;
    case_expect("");
    assert_int_equal(case_diagnosis.findings.all.count, 0);
    assert_int_equal(case_diagnosis.fabric.unrouted_pairs, 0);
    assert_int_equal(case_diagnosis.fabric.root_guids.count, 0);
}

/* Traces every pair by itself. waits[a * ports + b] is set when a route takes link a, then b. */
static uint64_t trace_all(const struct fabric *fabric, unsigned hosts, uint64_t *loads, bool *waits)
{
    uint64_t unrouted = 0;
    for (unsigned pair = 0; pair < hosts * hosts; pair++) {
        struct fabric_path path;
        if (pair / hosts == pair % hosts)
            continue;
        if (fabric_trace(fabric, fabric_port_of(fabric, pair / hosts, 1),
                         fabric_port_of(fabric, pair % hosts, 1), 0, &path) != PATH_ARRIVES) {
            unrouted++;
            continue;
        }
        for (unsigned i = 0; i < path.count; i++) {
            loads[path.links[i]]++;
            if (i)
                waits[path.links[i - 1] * fabric->ports.count + path.links[i]] = true;
        }
    }
    return unrouted;
}

static bool has_ring(bool *waits, size_t count)
{
    bool ring = false;
    for (size_t via = 0; via < count; via++)
        for (size_t from = 0; from < count; from++)
            for (size_t to = 0; waits[from * count + via] && to < count; to++)
                waits[from * count + to] |= waits[via * count + to];
    for (size_t port = 0; port < count; port++)
        ring |= waits[port * count + port];
    return ring;
}

static size_t count_of_kind(const char *kind)
{
    size_t count = 0;
    ARRAY_EACH (finding, case_diagnosis.findings.all)
        count += !strcmp(finding->kind, kind);
    return count;
}

TEST(the_walk_agrees_with_tracing_each_pair_on_scrambled_tables)
{
    size_t rings = 0, broken = 0;
    for (uint64_t trial = 0, seed = 4; trial < 600; trial++) {
        unsigned leaves = 2 + random_below(&seed, 4), each = 1 + random_below(&seed, 3);
        struct fabric *fabric = case_tree(leaves, 2 + random_below(&seed, 2), each);
        size_t hosts = (size_t)leaves * each, ports = fabric->ports.count;
        for (uint64_t edits = random_below(&seed, 60); edits--;) {
            struct fabric_node *node =
                &fabric->nodes.items[hosts + random_below(&seed, fabric->nodes.count - hosts)];
            node->routes[1 + random_below(&seed, hosts)] =
                random_below(&seed, node->port_count + 2);
        }
        if (trial % 4 == 0)
            case_unplug("spine0", 1);
        uint64_t *loads = memory_new(ports, sizeof *loads);
        bool *waits = memory_new(ports * ports, sizeof *waits);
        uint64_t unrouted = trace_all(fabric, hosts, loads, waits);
        case_expect(NULL);
        assert_int_equal(case_diagnosis.fabric.unrouted_pairs, unrouted);
        assert_memory_equal(case_diagnosis.fabric.link_load, loads, ports * sizeof *loads);
        assert_int_equal(findings_count(&case_diagnosis.findings, SEVERITY_FAULT) > 0,
                         unrouted > 0);
        assert_int_equal(count_of_kind("credit-loop"), has_ring(waits, ports));
        rings += count_of_kind("credit-loop");
        broken += unrouted > 0;
        free(loads);
        free(waits);
    }
    assert_true(rings > 0 && broken > 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FABRIC_TEST(a_healthy_tree_has_no_finding),
        FABRIC_TEST(a_hole_is_named_by_switch_and_lid),
        FABRIC_TEST(an_empty_table_or_a_lid_that_no_switch_has_is_one_finding),
        FABRIC_TEST(a_loop_is_shown),
        FABRIC_TEST(routes_to_a_switch_may_be_missing_but_may_not_loop_or_go_astray),
        FABRIC_TEST(a_run_whose_own_route_is_not_known_is_untested),
        FABRIC_TEST(each_lid_of_a_port_is_followed),
        FABRIC_TEST(pulled_cables_that_the_tables_still_use_are_one_finding_each),
        FABRIC_TEST(a_spine_that_is_gone_is_one_finding),
        FABRIC_TEST(turns_that_close_a_ring_are_a_credit_loop),
        FABRIC_TEST(a_run_answers_only_for_its_own_pairs_and_for_what_was_read),
        FABRIC_TEST(the_walk_agrees_with_tracing_each_pair_on_scrambled_tables),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
