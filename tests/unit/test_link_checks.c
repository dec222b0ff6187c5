/* The checks of links and of the subnet. */
#include "fabric_case.h"

static uint16_t up_to(enum link_speed speed)
{
    return (uint16_t)((2U << speed) - 2);
}

static void set_end(struct fabric_port *port, enum link_speed speed, enum link_speed most)
{
    port->speed = speed;
    port->speeds_supported = port->speeds_enabled = up_to(most);
    port->lanes_supported = port->lanes_enabled = most ? 1 << 1 | 1 << 2 | 1 << 4 : 0;
}

/* most is SPEED_UNKNOWN for a fabric read from the stock tools' files. */
static struct fabric *tree_at(enum link_speed speed, enum link_speed most)
{
    struct fabric *fabric = case_tree(4, 2, 8);
    ARRAY_EACH (port, fabric->ports)
        set_end(port, speed, most);
    return fabric;
}

static void set_rate(const char *name, unsigned number, enum link_speed speed, unsigned lanes)
{
    struct fabric_port *near = case_port(name, number);
    struct fabric_port *far = &case_record.fabric.ports.items[near->peer];
    near->speed = far->speed = speed;
    near->lanes = far->lanes = lanes;
}

TEST(one_link_below_what_its_ends_support_is_a_fault_and_an_older_port_is_right)
{
    tree_at(SPEED_DDR, SPEED_DDR);
    set_end(case_port("spine1", 1), SPEED_DDR, SPEED_QDR);
    case_expect("");
    set_rate("leaf1", 9, SPEED_SDR, 4);
    case_expect("fault:reduced-link");
    const struct finding *finding =
        case_finding("reduced-link", "leaf1[9] <-> spine0[2] runs at 4x SDR");
    assert_int_equal(finding->where.count, 2);
    assert_non_null(strstr(finding->advice, "cable"));

    tree_at(SPEED_QDR, SPEED_QDR);
    set_end(case_port("node3 mlx5_0", 1), SPEED_DDR, SPEED_DDR);
    set_rate("node3 mlx5_0", 1, SPEED_DDR, 4);
    case_expect("");
}

TEST(a_speed_forced_everywhere_is_one_warning_that_names_the_setting)
{
    struct fabric *fabric = tree_at(SPEED_SDR, SPEED_DDR);
    ARRAY_EACH (port, fabric->ports)
        if (fabric->nodes.items[port->node].type == NODE_SWITCH)
            port->speeds_enabled = up_to(SPEED_SDR);
    case_expect("warning:reduced-link");
    case_finding("reduced-link", "40 links run at 4x SDR");
    case_finding("reduced-link", "force_link_speed)");
}

TEST(every_step_down_from_xdr_is_found_and_its_cause_told)
{
    for (enum link_speed speed = SPEED_DDR; speed <= SPEED_XDR; speed++) {
        tree_at(speed, speed);
        set_rate("leaf0", 10, speed - 1, 4);
        set_rate("leaf3", 1, speed, 2);
        case_port("leaf3", 1)->lanes_enabled = 1 << 1 | 1 << 2;
        case_expect("fault:reduced-link fault:reduced-link");
        case_finding("reduced-link", "no setting holds them back");
        case_finding("reduced-link", "a setting on leaf3[1] caps it: LinkWidthEnabled");
    }
}

TEST(split_cables_to_all_hosts_are_one_warning_and_hide_no_fault)
{
    struct fabric *fabric = tree_at(SPEED_HDR, SPEED_HDR);
    for (uint32_t host = 0; host < 32; host++)
        set_rate(fabric->nodes.items[host].name, 1, SPEED_HDR, 2);
    case_expect("warning:reduced-link");
    set_rate("leaf2", 2, SPEED_HDR, 1);
    set_rate("leaf2", 9, SPEED_HDR, 2);
    case_expect("fault:reduced-link fault:reduced-link warning:reduced-link");
}

TEST(without_capabilities_a_slower_link_is_a_warning)
{
    tree_at(SPEED_HDR, SPEED_UNKNOWN);
    for (unsigned port = 1; port <= 8; port++)
        set_rate("leaf3", port, SPEED_EDR, 4);
    set_rate("leaf0", 9, SPEED_HDR, 1);
    case_expect("fault:reduced-link warning:reduced-link");
    case_finding("reduced-link", "leaf0[9] <-> spine0[1] runs at 1x HDR");
    case_finding("reduced-link", "8 links run at 4x EDR where most run at 4x HDR");
}

TEST(without_capabilities_what_no_older_or_split_cable_explains_is_a_fault)
{
    static const struct {
        unsigned ports[2], lanes;
        enum link_speed speed;
        const char *findings;
    } cases[] = {
        {{1, 1}, 1, SPEED_HDR, "fault:reduced-link"},
        {{9, 10}, 1, SPEED_HDR, "fault:reduced-link fault:reduced-link"},
        {{1, 1}, 2, SPEED_HDR, "fault:reduced-link"},
        {{1, 2}, 2, SPEED_HDR, "warning:reduced-link warning:reduced-link"},
        {{9, 9}, 4, SPEED_EDR, "fault:reduced-link"},
        {{1, 1}, 4, SPEED_EDR, "warning:reduced-link"},
        {{1, 1}, 4, SPEED_SDR, "fault:reduced-link"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct fabric *fabric = tree_at(SPEED_HDR, SPEED_UNKNOWN);
        ARRAY_EACH (node, fabric->nodes)
            node->device_id = node->type;
        for (size_t end = 0; end < 2; end++)
            set_rate("leaf0", cases[i].ports[end], cases[i].speed, cases[i].lanes);
        case_expect(cases[i].findings);
    }
}

TEST(many_links_at_one_lane_are_faults_unless_a_setting_caps_them)
{
    struct fabric *fabric = tree_at(SPEED_HDR, SPEED_HDR);
    for (unsigned leaf = 1; leaf <= 4; leaf++) {
        set_rate("spine0", leaf, SPEED_HDR, 1);
        set_rate("spine1", leaf, SPEED_HDR, 1);
    }
    case_expect(NULL);
    assert_int_equal(findings_count(&case_diagnosis.findings, SEVERITY_FAULT), 8);
    ARRAY_EACH (port, fabric->ports)
        port->lanes_enabled = 1U << port->lanes;
    case_expect("warning:reduced-link");
}

TEST(a_cable_whose_link_does_not_train_is_a_fault)
{
    case_tree(2, 2, 2);
    case_unplug("leaf0", 1);
    case_port("leaf0", 1)->physical_state = PHYSICAL_POLLING;
    case_expect("");
    case_port("leaf0", 1)->physical_state = PHYSICAL_TRAINING;
    case_expect("fault:inactive-link");
}

TEST(a_spine_that_cannot_be_read_leaves_a_run_untested_if_its_paths_may_cross_it)
{
    struct fabric *fabric = case_tree(3, 2, 2);
    fabric->subnets.items->extent = EXTENT_PARTIAL;
    for (unsigned leaf = 1; leaf <= 3; leaf++) {
        struct fabric_port *uplink = &fabric->ports.items[case_port("spine0", leaf)->peer];
        case_unplug("spine0", leaf);
        uplink->state = PORT_ACTIVE;
        uplink->peer_silent = true;
    }
    case_run_on((unsigned[]){0, 2}, 2);
    case_expect("warning:partial-discovery");
    assert_true(finding_leaves_untested(case_finding("partial-discovery", "3 ports")));
    case_run_on((unsigned[]){1, 3}, 2);
    case_expect("");
    case_record.settings.routing = ROUTING_ADAPTIVE;
    case_expect("warning:partial-discovery");
    case_record.settings.routing = ROUTING_AUTO;
    case_node("spine1")->routes[4] = ROUTE_UNKNOWN;
    case_expect("warning:partial-discovery");
}

TEST(a_link_in_init_is_one_fault_and_unused_ports_are_only_counted)
{
    struct fabric *fabric = case_tree(2, 2, 4);
    case_unplug("leaf0", 1);
    case_unplug("leaf0", 2);
    case_port("leaf0", 2)->physical_state = PHYSICAL_DISABLED;
    case_expect("");
    assert_int_equal(case_diagnosis.fabric.uncabled_ports, 1);
    assert_int_equal(case_diagnosis.fabric.disabled_ports, 1);
    assert_int_equal(case_diagnosis.fabric.cables_by_speed[SPEED_EDR], 10);
    case_port("node5 mlx5_0", 1)->state = PORT_INIT;
    case_port("node5 mlx5_0", 1)->lid = 0;
    case_expect("fault:inactive-link");
    assert_int_equal(case_diagnosis.fabric.unrouted_pairs, 10);
    ARRAY_EACH (port, fabric->ports) {
        port->state = port->peer == NONE ? port->state : PORT_INIT;
        port->lid = 0;
    }
    case_expect("fault:inactive-link");
    case_finding("inactive-link", "10 of 10 links");
}

TEST(addresses_must_be_assigned_and_unique)
{
    case_tree(2, 2, 2);
    case_port("node3 mlx5_0", 1)->lid = 1;
    case_expect("fault:duplicate-lid");
    case_finding("duplicate-lid", "node0 mlx5_0[1] and node3 mlx5_0[1] both have LID 1");
    case_port("node3 mlx5_0", 1)->lid = 65535;
    case_expect("fault:unassigned-lid");

    struct fabric_subnet *subnet = case_tree(2, 2, 2)->subnets.items;
    case_port("node2 mlx5_0", 1)->lmc = 1;
    case_expect("fault:duplicate-lid");
    case_port("node2 mlx5_0", 1)->lmc = 0;
    case_port("node2 mlx5_0", 1)->guid = case_port("node1 mlx5_0", 1)->guid;
    subnet->duplicate_guids[0] = case_port("node1 mlx5_0", 1)->guid;
    subnet->duplicate_guids[1] = case_node("spine1")->guid;
    subnet->duplicate_guid_count = 2;
    case_expect("fault:duplicate-guid fault:duplicate-guid");
    case_finding("duplicate-guid", "One is spine1");
}

TEST(there_must_be_one_master_whose_engine_held)
{
    struct fabric_subnet *subnet = case_tree(2, 2, 2)->subnets.items;
    subnet->sm_asked = true;
    case_expect("warning:silent-sm");
    subnet->master_sms = 2;
    subnet->master_sm_guids[1] = case_port("node1 mlx5_0", 1)->guid;
    case_expect("fault:several-masters");
    case_finding("several-masters", "on node1");
    subnet->master_sms = 1;
    TEXT_COPY(case_record.sm_engine_wanted, "ftree");
    TEXT_COPY(case_record.sm_engine_used, "ftree");
    case_expect("");
    TEXT_COPY(case_record.sm_engine_used, "minhop");
    case_expect("fault:routing-fallback");
}

TEST(an_odd_mtu_or_firmware_is_a_warning)
{
    struct fabric *fabric = case_tree(3, 2, 2);
    ARRAY_EACH (node, fabric->nodes)
        TEXT_COPY(node->firmware, node->type == NODE_SWITCH ? "27.1" : "20.4");
    case_node("node1 mlx5_0")->device_id = 0x1013;
    TEXT_COPY(case_node("node1 mlx5_0")->firmware, "12.9");
    case_expect("");
    TEXT_COPY(case_node("leaf0")->firmware, "27.0");
    case_port("leaf2", 3)->mtu_bytes = 2048;
    case_expect("warning:mixed-mtu warning:mixed-firmware");
    case_finding("mixed-mtu", "leaf2[3]");
    case_finding("mixed-firmware", "leaf0 runs firmware 27.0 where most of its model run 27.1");
}

TEST(in_a_run_a_bad_link_elsewhere_is_a_note)
{
    struct fabric *fabric = tree_at(SPEED_EDR, SPEED_EDR);
    set_rate("leaf1", 10, SPEED_EDR, 1);
    set_rate("leaf0", 5, SPEED_EDR, 1);
    case_run_on((unsigned[]){0, 8}, 2);
    case_expect("");
    case_finding("reduced-link", "leaf1[10] <-> spine1[2] runs at 1x EDR");
    case_run_on((unsigned[]){0, 9}, 2);
    case_expect("fault:reduced-link");
    case_run_on((unsigned[]){0, 8}, 2);
    case_record.settings.routing = ROUTING_ADAPTIVE;
    case_expect("fault:reduced-link");
    ARRAY_EACH (node, fabric->nodes) {
        free(node->routes);
        node->routes = NULL;
        node->route_count = 0;
    }
    case_record.settings.routing = ROUTING_AUTO;
    case_expect("fault:reduced-link");
    case_run_on((unsigned[]){0, 16}, 2);
    case_expect("");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FABRIC_TEST(one_link_below_what_its_ends_support_is_a_fault_and_an_older_port_is_right),
        FABRIC_TEST(a_speed_forced_everywhere_is_one_warning_that_names_the_setting),
        FABRIC_TEST(every_step_down_from_xdr_is_found_and_its_cause_told),
        FABRIC_TEST(split_cables_to_all_hosts_are_one_warning_and_hide_no_fault),
        FABRIC_TEST(without_capabilities_a_slower_link_is_a_warning),
        FABRIC_TEST(without_capabilities_what_no_older_or_split_cable_explains_is_a_fault),
        FABRIC_TEST(many_links_at_one_lane_are_faults_unless_a_setting_caps_them),
        FABRIC_TEST(a_cable_whose_link_does_not_train_is_a_fault),
        FABRIC_TEST(a_spine_that_cannot_be_read_leaves_a_run_untested_if_its_paths_may_cross_it),
        FABRIC_TEST(a_link_in_init_is_one_fault_and_unused_ports_are_only_counted),
        FABRIC_TEST(addresses_must_be_assigned_and_unique),
        FABRIC_TEST(there_must_be_one_master_whose_engine_held),
        FABRIC_TEST(an_odd_mtu_or_firmware_is_a_warning),
        FABRIC_TEST(in_a_run_a_bad_link_elsewhere_is_a_note),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
