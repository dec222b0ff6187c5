/* Finding a tree's levels and roots, and what departs from a fat tree. */
#include "fabric_case.h"

static uint32_t add(enum node_type type, unsigned ports, char *name)
{
    struct fabric *fabric = &case_record.fabric;
    uint32_t node = fabric_add_node(fabric, 0, type, 0x1000 + fabric->nodes.count, ports, name);
    fabric->ports.items[fabric_port_of(fabric, node, type == NODE_ADAPTER)].lid = node + 1;
    free(name);
    return node;
}

static uint32_t free_port(uint32_t node)
{
    uint32_t port = fabric_port_of(&case_record.fabric, node, 1);
    while (case_record.fabric.ports.items[port].peer != NONE)
        port++;
    return port;
}

static void join(uint32_t a, uint32_t b)
{
    fabric_connect(&case_record.fabric, free_port(a), free_port(b));
}

static uint32_t named(const char *name)
{
    return case_port(name, 0)->node;
}

static void add_hosts(uint32_t node, unsigned count, const char *name)
{
    while (count--)
        join(add(NODE_ADAPTER, 1, text_format("%s", name)), node);
}

/* Pods of 3 leaves and 3 spines under 9 cores. A leaf has its spines on ports 1 to 3. */
static void three_levels(unsigned pods, const unsigned *hosts_by_leaf)
{
    case_teardown(NULL);
    case_record.settings.must_be_fat_tree = true;
    for (unsigned core = 0; core < 9; core++)
        add(NODE_SWITCH, 24, text_format("core%u", core));
    for (unsigned pod = 0; pod < pods; pod++) {
        uint32_t spines[3];
        for (unsigned i = 0; i < 9; i++) {
            if (i % 3 == 0)
                spines[i / 3] = add(NODE_SWITCH, 24, text_format("spine%u-%u", pod, i / 3));
            join(spines[i / 3], i);
        }
        for (unsigned i = 0; i < 3; i++) {
            uint32_t leaf = add(NODE_SWITCH, 24, text_format("leaf%u-%u", pod, i));
            for (unsigned spine = 0; spine < 3; spine++)
                join(leaf, spines[spine]);
            add_hosts(leaf, hosts_by_leaf ? hosts_by_leaf[pod * 3 + i] : 6, "host");
        }
    }
}

static void assert_cores_are_roots(void)
{
    assert_int_equal(case_diagnosis.fabric.levels, 3);
    assert_int_equal(case_diagnosis.fabric.root_guids.count, 9);
    assert_int_equal(case_diagnosis.fabric.root_guids.items[8], case_node("core8")->guid);
}

TEST(idle_and_half_empty_leaves_and_pods_are_still_leaves)
{
    static const unsigned fillings[][9] = {
        {6, 6, 6, 6, 6, 6, 6, 6, 6},    {6, 0, 6, 6, 6, 1, 6, 6, 6}, {6, 6, 6, 6, 6, 6, 0, 0, 0},
        {18, 18, 18, 1, 1, 1, 1, 0, 2}, {1, 1, 1, 1, 1, 1, 1, 1, 1},
    };
    for (size_t i = 0; i < COUNT_OF(fillings); i++) {
        three_levels(3, fillings[i]);
        case_expect("");
        assert_cores_are_roots();
        assert_int_equal(case_diagnosis.fabric.leaves, 9);
    }
}

TEST(service_hosts_and_aggregation_nodes_are_not_compute_nodes)
{
    three_levels(3, NULL);
    for (uint32_t node = case_record.fabric.nodes.count; node--;)
        if (case_record.fabric.nodes.items[node].type == NODE_SWITCH)
            add_hosts(node, 1, "Mellanox Technologies Aggregation Node");
    case_expect("");
    case_finding("needs-root-file", "aggregation nodes");
    add_hosts(named("core4"), 2, "storage");
    add_hosts(named("spine1-1"), 4, "login");
    case_expect("fault:not-fat-tree fault:not-fat-tree");
    case_finding("not-fat-tree", "core4 is above the leaves, and has 2 host ports");
    assert_cores_are_roots();
    assert_int_equal(case_diagnosis.fabric.compute_guids.count, 54);
    add_hosts(named("core0"), 1, "storage");
    case_record.settings.must_be_fat_tree = false;
    case_expect("warning:no-up-down-path");
    case_finding("no-up-down-path", "12 pairs");
}

TEST(a_missing_cable_is_named_on_every_level)
{
    three_levels(3, NULL);
    case_unplug("leaf1-2", 2);
    case_unplug("spine2-0", 3);
    case_expect("fault:not-fat-tree fault:not-fat-tree");
    case_finding("not-fat-tree", "leaf1-2 lacks 1 cable to spine1-1 (port 2 is empty)");
    case_finding("not-fat-tree", "spine2-0 lacks 1 cable to core2 (port 3 is empty)");
    assert_cores_are_roots();
    case_record.settings.must_be_fat_tree = false;
    case_expect("");
    assert_false(case_diagnosis.fabric.is_fat_tree);
}

TEST(a_misplaced_cable_is_named)
{
    static const char *const cases[][2] = {
        {"spine0-0", "lacks 1 cable to spine0-2; leaf0-1[3] <-> spine0-0[7] is misplaced"},
        {"leaf0-2", "lacks 1 cable to spine0-2; leaf0-1[3] <-> leaf0-2[10] joins two switches"},
        {"spine2-2", "lacks 1 cable to spine0-2; leaf0-1[3] <-> spine2-2[7] is misplaced"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        three_levels(3, NULL);
        case_unplug("leaf0-1", 3);
        join(named("leaf0-1"), named(cases[i][0]));
        case_expect("fault:not-fat-tree");
        case_finding("not-fat-tree", cases[i][1]);
        assert_cores_are_roots();
    }
}

TEST(oversubscription_is_told_by_leaf)
{
    three_levels(2, (unsigned[]){3, 3, 9, 3, 6, 1});
    case_expect("");
    const struct finding *finding = case_finding("oversubscribed", "2 of 6 leaves");
    assert_true(case_diagnosis.fabric.worst_oversubscription == 3);
    assert_string_equal(finding->evidence.items[1].key, "2:1");
    assert_string_equal(finding->evidence.items[1].text, "leaf1-1");
}

TEST(other_shapes_are_one_note)
{
    for (unsigned switches = 1; switches <= 9; switches++) {
        case_teardown(NULL);
        for (unsigned i = 0; i < switches; i++)
            add(NODE_SWITCH, 8, text_format("ring%u", i));
        for (unsigned i = 0; i < switches; i++) {
            add_hosts(i, 3, "host");
            if (switches > 1)
                join(i, (i + 1) % switches);
        }
        case_expect("");
        case_finding("not-fat-tree", "The subnet is not a fat tree");
        case_record.settings.must_be_fat_tree = true;
        case_expect("fault:not-fat-tree");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FABRIC_TEST(idle_and_half_empty_leaves_and_pods_are_still_leaves),
        FABRIC_TEST(service_hosts_and_aggregation_nodes_are_not_compute_nodes),
        FABRIC_TEST(a_missing_cable_is_named_on_every_level),
        FABRIC_TEST(a_misplaced_cable_is_named),
        FABRIC_TEST(oversubscription_is_told_by_leaf),
        FABRIC_TEST(other_shapes_are_one_note),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
