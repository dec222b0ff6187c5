/* The cabling against a plan, and against its own rails. */
#include "fabric_case.h"
#include "ibmatrix/formats.h"
#include "scratch.h"

#include <unistd.h>

#define HEADING "Device A,Port A,Device B,Port B,Label,Speed,Rack A\n"

static struct fabric *const fabric = &case_record.fabric;
static struct error error;

static void plan(const char *text)
{
    if (!formats_read_cabling(scratch_text(text), &case_record.cabling, &error))
        fail_msg("%s", error.text);
}

static void rename_node(const char *name, const char *new_name)
{
    struct fabric_node *node = case_node(name);
    TEXT_COPY(node->name, new_name);
}

/* Each of the two ports gets the cable that the other had. */
static void swap(uint32_t a, uint32_t b)
{
    uint32_t peer_a = fabric->ports.items[a].peer, peer_b = fabric->ports.items[b].peer;
    fabric_connect(fabric, a, peer_b);
    fabric_connect(fabric, b, peer_a);
}

static void drop_tables(void)
{
    ARRAY_EACH (node, fabric->nodes) {
        free(node->routes);
        node->routes = NULL;
        node->route_count = 0;
    }
}

/* Four hosts with four adapters each: one rail on each leaf, or else one host. */
static void pod(bool by_rail)
{
    case_tree(4, 2, 4);
    drop_tables();
    for (unsigned node = 0; node < 16; node++)
        snprintf(fabric->nodes.items[node].name, sizeof fabric->nodes.items->name, "gpu%u mlx5_%u",
                 by_rail ? node % 4 : node / 4, by_rail ? node / 4 : node % 4);
}

TEST(adapters_on_another_rails_leaf_are_named_without_a_plan)
{
    pod(true);
    case_expect("");
    swap(case_index("gpu3 mlx5_1", 1), case_index("gpu3 mlx5_2", 1));
    case_expect("warning:miscabled");
    case_finding("miscabled", "gpu3 mlx5_1[1] and gpu3 mlx5_2[1] are swapped");
    swap(case_index("gpu3 mlx5_1", 1), case_index("gpu3 mlx5_0", 1));
    case_expect("warning:miscabled");
    case_finding("miscabled", "and 2 more of its host's adapters");
    pod(true);
    swap(case_index("gpu0 mlx5_0", 1), case_index("gpu2 mlx5_3", 1));
    case_expect("warning:miscabled");
    pod(false);
    swap(case_index("gpu0 mlx5_0", 1), case_index("gpu2 mlx5_3", 1));
    case_expect("");
}

TEST(a_storage_host_may_be_on_any_leaf)
{
    pod(true);
    rename_node("gpu3 mlx5_2", "store mlx5_0");
    rename_node("gpu3 mlx5_3", "store mlx5_1");
    case_expect("");
}

TEST(a_plan_reads_the_same_however_it_was_saved)
{
    static const char *const plans[] = {
        HEADING "gpu1,mlx5_2,leaf2,Port 2\nleaf0,5,spine0,1\n",
        "\xef\xbb\xbfPod 7;;\r\n\r\n;#Fields:StartDevice;StartPort;EndDevice;EndPort;;Rack\r\n"
        ";LEAF2;Port 2; GPU1.site ;GPU1.site "
        "mlx5_2;;A\r\n;;;;;;B\r\n;spine0;P1;leaf0;1/5\r\n;leaf0;7;;\r\n",
        "side_a_device,side_a_name,side_b_device,side_b_name,comments\n"
        "gpu1,mlx5_2:1,leaf2,2,\"two\nlines\"\nleaf0,5.0,spine0,01,\n",
        "Rack\tU\tName\tPort\tRack\tU\tName\tPort\nA\t1\tgpu1\t3\tB\t2\tleaf2\t1/1/"
        "2\n\t\tleaf0\t5\t\t\tspine0\tsw1p1\n",
        "A-Node Name|A-Port|Z-Port|Z-Node Name\nleaf2|2|mlx5_2|gpu1\n|5|3|spine0\n",
        "# pod\nMQM leaf2 CFG: main=4x\n  P2 -4x-25G-> DGX gpu1 mlx5_2/P1\n\nMQM leaf0\n P5->MQM "
        "spine0 P1\nMQM spine0\n P1 -> MQM leaf0 P5\n",
        "Source,Source Port,Destination,Destination Port\ngpu1,,leaf2,\nleaf0,,spine0,\n",
    };
    for (size_t i = 0; i < COUNT_OF(plans); i++) {
        pod(true);
        plan(plans[i]);
        case_expect("");
        case_finding("unplanned-cable", "22 cables");
        swap(case_index("gpu1 mlx5_2", 1), case_index("gpu2 mlx5_2", 1));
        case_unplug("spine0", i == 4 ? 3 : 1);
        case_expect(NULL);
        assert_int_equal(findings_count(&case_diagnosis.findings, SEVERITY_FAULT), i == 6 ? 1 : 2);
    }
}

TEST(each_mistake_is_one_fault_with_its_label_and_rack)
{
    pod(true);
    plan(HEADING "gpu0,mlx5_0,leaf0,1,C1,EDR,A7\ngpu0,mlx5_1,leaf1,1,C2\nleaf0,5,spine0,1,C3,100G\n"
                 "leaf1,5,spine0,2,C4\nleaf2,5,spine0,3,C5\nleaf3,5,spine0,4,C6,100000\n"
                 "gpu1,mlx5_3,leaf3,2,C7\ngpu2,mlx5_0,leaf0,3,C8\n");
    case_expect("");
    swap(case_index("leaf0", 1), case_index("leaf1", 1));
    swap(case_index("spine0", 1), case_index("spine0", 2));
    case_unplug("leaf2", 5);
    case_port("leaf3", 5)->lanes = case_port("spine0", 4)->lanes = 1;
    case_unplug("leaf3", 2);
    case_unplug("leaf0", 3);
    case_unplug("leaf0", 4);
    fabric_connect(fabric, case_index("gpu2 mlx5_0", 1), case_index("leaf0", 4));
    case_run_on((unsigned[]){13, 14}, 2);
    case_expect(NULL);
    assert_int_equal(findings_count(&case_diagnosis.findings, SEVERITY_FAULT), 6);
    assert_int_equal(findings_count(&case_diagnosis.findings, SEVERITY_WARNING), 0);
    case_finding("miscabled", "(cable C1, rack A7) and gpu0[mlx5_1] <-> leaf1[1] (cable C2)");
    case_finding("miscabled", "leaf0[5] and leaf1[5] are swapped");
    case_finding("miscabled", "is cabled to leaf0[4] instead of leaf0[3]");
    case_finding("missing-cable", "C5");
    case_finding("missing-cable", "C7");
    case_finding("reduced-link", "C6");
}

TEST(a_planned_cable_that_the_tables_still_use_is_one_fault)
{
    case_tree(3, 2, 2);
    plan(HEADING "leaf0,3,spine0,1\n");
    case_unplug("leaf0", 3);
    case_expect("fault:missing-cable");
}

TEST(a_name_that_matches_nothing_or_twice_is_reported_once)
{
    static const char *const cases[][3] = {
        {"lef0,5,spine0,1\nlef0,6,spine1,1\n", "fault:unmatched-name", "in its place is leaf0"},
        {"x,5,y,1\nx,6,y,2\n", "fault:unmatched-name fault:unmatched-name", "is called x"},
        {"leaf0,77,spine0,1\nleaf0,78,spine1,1\n", "fault:unmatched-name", "has no port '77'"},
        {"twice,5,spine0,3\ntwice,6,spine1,3\n", "warning:unmatched-name", "Several nodes"},
        {"gpu0,ib0,leaf0,1\ngpu1,ib0,leaf0,2\n", "warning:unmatched-name", "the plan has 'ib0'"},
        {"leaf1,5,spine0,1\nleaf0,5,spine0,1\n", "warning:unmatched-name", "one port to two"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        pod(true);
        rename_node("leaf2", "twice");
        rename_node("leaf3", "twice");
        char *text = text_format(HEADING "%s", cases[i][0]);
        plan(text);
        free(text);
        case_expect(cases[i][1]);
        case_finding("unmatched-name", cases[i][2]);
    }
}

TEST(a_plan_cannot_pass_where_the_fabric_was_not_read)
{
    pod(true);
    plan(HEADING "leaf0,5,hidden,1\n");
    case_unplug("leaf0", 5);
    case_expect("fault:missing-cable");
    fabric->subnets.items->extent = EXTENT_PARTIAL;
    case_port("leaf0", 5)->state = PORT_ACTIVE;
    case_expect("warning:not-checked warning:partial-discovery");
    fabric_free(fabric);
    case_expect("warning:not-checked");
}

TEST(bad_plans_are_refused_and_a_saved_one_reads_back)
{
    static const char *const cases[][2] = {
        {HEADING, "lists no cable"},
        {"a,b,c,d\n", "found no cabling plan"},
        {HEADING "a,1,b,2,,quick\n", ":2: 'quick' is not a speed"},
        {HEADING "a,1,b,2\na,2,b", ":3: the file is cut off"},
        {"T a\nP1 -> T b\n", ":2: expected a cable"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_false(formats_read_cabling(scratch_text(cases[i][0]), &case_record.cabling, &error));
        assert_non_null(strstr(error.text, cases[i][1]));
    }
    plan(HEADING "\"=a,\"\"b\",1,''c,Port 2,@7,56G,R1\n");
    struct planned_cable first = *case_record.cabling.items;
    char *saved;
    FILE *stream = open_memstream(&saved, &(size_t){0});
    formats_write_cabling(stream, &case_record.cabling);
    fclose(stream);
    assert_non_null(strstr(saved, "\"'=a"));
    plan(saved);
    assert_memory_equal(&first, case_record.cabling.items, sizeof first);
    free(saved);
}

TEST(speeds_are_data_rates)
{
    static const struct {
        const char *text;
        unsigned gbps;
    } cases[] = {
        {"200000", 200},   {"\"200,000\"", 200}, {"400 Gb/s", 400},       {"HDR100", 100},
        {"2.00E+05", 200}, {"ndr", 400},         {"2x NDR", 200},         {"40G", 32},
        {"56", 54},        {"4x-2.5G", 8},       {"200G HDR cable", 200}, {"100000000", 100}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *text = text_format(HEADING "a,1,b,1,,%s\n", cases[i].text);
        plan(text);
        assert_int_equal((unsigned)case_record.cabling.items->gbps, cases[i].gbps);
        free(text);
    }
}

TEST(front_panel_labels_go_both_ways)
{
    static const struct {
        uint32_t device_id;
        uint8_t ports, number;
        const char *label;
    } cases[] = {{0xd2f2, 65, 37, "1/19/1"}, {0xd2f2, 129, 74, "1/19/1/2"},
                 {0xd2f0, 81, 42, "1/21/2"}, {0xd2f0, 41, 21, ""},
                 {0xd2f2, 65, 65, ""},       {0, 64, 37, ""}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct fabric_node node = {
            .type = NODE_SWITCH, .device_id = cases[i].device_id, .port_count = cases[i].ports};
        assert_string_equal(fabric_panel_label(&node, cases[i].number).text, cases[i].label);
        for (unsigned number = 1; *cases[i].label && number < node.port_count; number++)
            assert_int_equal(fabric_panel_port(&node, fabric_panel_label(&node, number).text),
                             number);
    }
    struct fabric_node node = {.type = NODE_SWITCH, .device_id = 0xd2f2, .port_count = 65};
    assert_int_equal(fabric_panel_port(&node, "19/2"), 38);
    assert_int_equal(fabric_panel_port(&node, "1/33/1") + fabric_panel_port(&node, "1/2/3"), 0);
}

static uint32_t node_named(struct map *nodes, enum node_type type, char *name)
{
    uint32_t node = map_get(nodes, text_hash(name));
    if (node == NONE) {
        node = fabric_add_node(fabric, 0, type, 1 + fabric->nodes.count,
                               type == NODE_SWITCH ? 41 : 1, name);
        fabric->ports.items[fabric_port_of(fabric, node, type != NODE_SWITCH)].lid = node + 1;
        map_put(nodes, text_hash(name), node);
    }
    free(name);
    return node;
}

static void read_real_plan(const char *name, size_t cables)
{
    char *path = text_format(SOURCE_DIR "/../shared/fabrics/plans/%s", name);
    assert_true(formats_read_cabling(path, &case_record.cabling, &error));
    assert_int_equal(case_record.cabling.count, cables);
    free(path);
}

TEST(real_plans_are_read_whole_and_five_mistakes_are_five_findings)
{
    if (access(SOURCE_DIR "/../shared/fabrics/plans", F_OK) != 0)
        skip();
    read_real_plan("ndt.csv", 400);
    read_real_plan("gnu-based-32.topo", 64);
    read_real_plan("switch_to_host_topo1.ndt", 2223);
    struct map nodes = {0};
    uint32_t hosts[2223] = {0}, *host = hosts;
    ARRAY_EACH (cable, case_record.cabling) {
        uint32_t adapter = node_named(&nodes, NODE_ADAPTER, text_format("%s", cable->ends[0].port));
        uint32_t leaf = node_named(&nodes, NODE_SWITCH,
                                   text_format("MF0;%s:MQM8700/U1", cable->ends[1].device));
        *host = fabric_port_of(fabric, adapter, 1);
        fabric_connect(
            fabric, *host++,
            fabric_port_of(fabric, leaf, (unsigned)strtoul(cable->ends[1].port + 5, NULL, 10)));
    }
    map_free(&nodes);
    case_expect("");
    swap(hosts[0], hosts[1]);
    swap(hosts[100], hosts[2000]);
    case_unplug(fabric_node_of(fabric, hosts[300])->name, 1);
    uint32_t leaf = fabric_switch_of(fabric, hosts[500]);
    case_unplug(fabric_node_of(fabric, hosts[500])->name, 1);
    fabric_connect(fabric, hosts[500], fabric_port_of(fabric, leaf, 40));
    rename_node(fabric->nodes.items[fabric_switch_of(fabric, hosts[900])].name, "new");
    case_expect(
        "fault:missing-cable fault:unmatched-name fault:miscabled fault:miscabled fault:miscabled");
}

TEST(a_directors_boards_are_named_by_blade_or_path)
{
    pod(true);
    rename_node("spine0", "MF0;core:MCS8500/L02/U1");
    rename_node("spine1", "MF0;core:MCS8500/L02/U2");
    plan(HEADING "leaf0,5,core,Blade 2_Port 1/1\nleaf1,6,core,L2/U2/P2\n");
    case_expect("");
    case_finding("unplanned-cable", "22 cables");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FABRIC_TEST(adapters_on_another_rails_leaf_are_named_without_a_plan),
        FABRIC_TEST(a_storage_host_may_be_on_any_leaf),
        FABRIC_TEST(a_plan_reads_the_same_however_it_was_saved),
        FABRIC_TEST(each_mistake_is_one_fault_with_its_label_and_rack),
        FABRIC_TEST(a_planned_cable_that_the_tables_still_use_is_one_fault),
        FABRIC_TEST(a_name_that_matches_nothing_or_twice_is_reported_once),
        FABRIC_TEST(a_plan_cannot_pass_where_the_fabric_was_not_read),
        FABRIC_TEST(bad_plans_are_refused_and_a_saved_one_reads_back),
        FABRIC_TEST(speeds_are_data_rates),
        FABRIC_TEST(front_panel_labels_go_both_ways),
        FABRIC_TEST(real_plans_are_read_whole_and_five_mistakes_are_five_findings),
        FABRIC_TEST(a_directors_boards_are_named_by_blade_or_path),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
