#include "diagnose/checks.h"
#include "tree.h"
#include "unit.h"

#include <stdio.h>

static struct record record;
static struct diagnosis diagnosis;

static struct roster_port healthy_port(unsigned host, unsigned rail)
{
    struct roster_port port = {.number = 1,
                               .node_guid = 0x1000 + host * 16 + rail,
                               .state = PORT_ACTIVE,
                               .speed = SPEED_EDR,
                               .lanes = 4,
                               .link_gbps = 100,
                               .lid = (uint16_t)(host + 1),
                               .mtu_bytes = 4096,
                               .pkey_count = 1,
                               .pkeys = {0xffff},
                               .vendor_id = 0x2c9,
                               .device_id = 4119,
                               .firmware = "16.35.1012",
                               .has_verbs = true,
                               .has_mad = true,
                               .pcie_hop_count = 4,
                               .pcie = {{"0000:05:00.0", 16, 16, 16, 16},
                                        {"0000:04:00.0", 16, 16, 16, 16},
                                        {"0000:03:00.0", 16, 16, 16, 16},
                                        {"0000:00:01.0", 16, 16, 16, 16}},
                               .pcie_gbps = 226,
                               .interface = "ib0",
                               .interface_up = true,
                               .network = rail,
                               .rail = rail,
                               .fabric_port = NONE};
    port.guid = port.node_guid;
    snprintf(port.host, sizeof port.host, "node%u", host);
    snprintf(port.device, sizeof port.device, "mlx5_%u", rail);
    snprintf(port.interface_address, sizeof port.interface_address, "10.%u.0.%u", rail, host);
    return port;
}

static int clean_up(void **state __attribute__((unused)))
{
    findings_free(&diagnosis.findings);
    record_free(&record);
    return 0;
}

/* Host H's port on rail R is at index H * rails + R. */
static struct roster_port *cluster(unsigned hosts, unsigned rails)
{
    clean_up(NULL);
    record = (struct record){.settings = settings_default()};
    for (unsigned host = 0; host < hosts; host++) {
        snprintf(ARRAY_ADD(record.roster.hosts)->name, HOST_NAME_SIZE, "node%u", host);
        for (unsigned rail = 0; rail < rails; rail++)
            *ARRAY_ADD(record.roster.ports) = healthy_port(host, rail);
    }
    roster_sort_and_name(&record.roster);
    return record.roster.ports.items;
}

static size_t finding_count(void)
{
    findings_free(&diagnosis.findings);
    diagnose_hosts(&record, &diagnosis);
    return diagnosis.findings.all.count;
}

static void assert_contains(const char *text, const char *part)
{
    if (!text || !strstr(text, part))
        fail_msg("\"%s\" is not in \"%s\"", part, text ? text : "");
}

static const struct finding *only_finding(const char *kind, enum severity severity,
                                          const char *message_part)
{
    assert_int_equal(finding_count(), 1);
    const struct finding *finding = diagnosis.findings.all.items;
    assert_string_equal(finding->kind, kind);
    assert_int_equal(finding->severity, severity);
    assert_contains(finding->message, message_part);
    assert_true(severity == SEVERITY_NOTE || finding->advice);
    return finding;
}

static void take_down(struct roster_port *port)
{
    port->trouble = TROUBLE_DOWN;
    port->state = PORT_DOWN;
    port->lid = 0;
}

static void measure(uint16_t src, uint16_t dst, float gbps)
{
    struct sample sample = {
        .round = 1, .src = src, .dst = dst, .test = TEST_BANDWIDTH, .gbps = gbps};
    assert_true(results_add(&record.results, &sample));
    record.finished = true;
}

TEST(healthy_rails_give_no_finding)
{
    cluster(8, 4);
    assert_int_equal(finding_count(), 0);
}

TEST(ports_that_were_never_inspected_give_no_finding)
{
    cluster(0, 0);
    tree_build(&record.fabric, 2, 2, 4);
    record.fabric.ports.items[tree_port(&record.fabric, "node3 mlx5_0", 1)].mtu_bytes = 1024;
    roster_from_fabric(&record.roster, &record.fabric);
    assert_int_equal(finding_count(), 0);
    struct roster_port *ports = cluster(4, 1);
    for (unsigned i = 0; i < 4; i++)
        ports[i] = (struct roster_port){.layer = LAYER_MPI, .network = i % 2};
    ARRAY_FREE(record.roster.hosts);
    assert_int_equal(finding_count(), 0);
}

TEST(every_trouble_is_a_fault_of_its_host_with_a_remedy)
{
    for (unsigned trouble = TROUBLE_NO_DEVICE_NODE; trouble <= TROUBLE_VERBS; trouble++) {
        cluster(4, 1)[2].trouble = (uint8_t)trouble;
        const struct finding *finding = only_finding(
            trouble == TROUBLE_DOWN ? "port-down" : "host-setup", SEVERITY_FAULT, "node2:mlx5_0:1");
        assert_int_equal(finding->where.count, 1);
        assert_string_equal(finding->where.items->host, "node2");
    }
}

TEST(five_hundred_hosts_with_low_memlock_are_one_finding)
{
    struct roster_port *ports = cluster(600, 1);
    for (unsigned i = 0; i < 500; i++) {
        ports[i].trouble = TROUBLE_MEMLOCK;
        ports[i].memlock_limit_bytes = 65536;
        ports[i].memlock_needed_bytes = 2 << 20;
    }
    const struct finding *finding =
        only_finding("host-setup", SEVERITY_FAULT,
                     "and 497 more: memlock is 64 KiB inside the job, and 2048 KiB");
    assert_int_equal(finding->where.count, 500);
}

TEST(a_known_port_does_not_excuse_others_with_its_trouble)
{
    struct roster_port *ports = cluster(8, 1);
    take_down(&ports[1]);
    take_down(&ports[2]);
    *ARRAY_ADD(record.known) =
        (struct known_oddity){.kind = "port-down", .guid = ports[1].node_guid, .port = 1};
    assert_int_equal(finding_count(), 2);
}

TEST(absent_hosts_and_hosts_without_a_device_are_faults)
{
    cluster(2, 1);
    *ARRAY_ADD(record.roster.hosts) = (struct roster_host){.name = "node9"};
    only_finding("host-setup", SEVERITY_FAULT, "node9: no RDMA device");
    record.roster.hosts.items[2].absent = true;
    only_finding("absent-host", SEVERITY_FAULT, "node9");
}

TEST(a_host_that_lacks_an_adapter_is_named)
{
    struct roster_port *ports = cluster(4, 4);
    record.roster.ports.count--;
    const struct finding *finding =
        only_finding("host-setup", SEVERITY_FAULT, "node3: 3 ports, where like hosts have 4");
    assert_contains(finding->detail, "mlx5_3:1");
    record.roster.hosts.items[3].gpu_count = 1;
    only_finding("left-out", SEVERITY_NOTE, "GPU");
    record.roster.hosts.items[3].gpu_count = 0;
    for (unsigned host = 0; host < 3; host++)
        take_down(&ports[host * 4 + 3]);
    only_finding("spare-port", SEVERITY_NOTE, "spare");
    cluster(4, 4);
    record.roster.ports.count -= 3;
    assert_true(
        finding_leaves_untested(only_finding("untested", SEVERITY_WARNING, "node3: 1 port,")));
    /* A PCIe switch has taken a GPU and an adapter with it. */
    cluster(4, 4);
    record.roster.ports.count--;
    ARRAY_EACH (host, record.roster.hosts)
        host->gpu_count = 8;
    record.roster.hosts.items[3].gpu_count = 7;
    assert_int_equal(finding_count(), 2);
    assert_contains(diagnosis.findings.all.items->message, "node3: 3 ports");
}

TEST(a_down_port_is_judged_by_its_siblings)
{
    struct roster_port *ports = cluster(8, 2);
    take_down(&ports[1]);
    only_finding("port-down", SEVERITY_FAULT, "node0:mlx5_1:1: down");
    for (unsigned host = 0; host < 6; host++)
        take_down(&ports[host * 2 + 1]);
    only_finding("port-down", SEVERITY_FAULT, "and 3 more");
    take_down(&ports[13]);
    take_down(&ports[15]);
    assert_int_equal(only_finding("spare-port", SEVERITY_NOTE, "spare")->where.count, 8);
    take_down(&ports[0]);
    assert_int_equal(finding_count(), 2);
    assert_int_equal(diagnosis.findings.all.items->severity, SEVERITY_FAULT);
    assert_int_equal(diagnosis.findings.all.items->where.count, 1);
}

TEST(a_few_hosts_with_an_extra_link_fail_no_others)
{
    struct roster_port *ports = cluster(16, 2);
    for (unsigned host = 2; host < 16; host++)
        take_down(&ports[host * 2 + 1]);
    only_finding("port-down", SEVERITY_WARNING, "a few other hosts");
}

TEST(a_cable_in_the_other_socket_is_no_fault)
{
    struct roster_port *ports = cluster(4, 2);
    for (unsigned host = 0; host < 4; host++) {
        take_down(&ports[host * 2 + (host != 3)]);
        ports[host * 2 + 1].network = ports[host * 2 + 1].rail = 0;
    }
    only_finding("spare-port", SEVERITY_NOTE, "spare");
}

TEST(hosts_with_no_link_at_all_are_a_fault)
{
    struct roster_port *ports = cluster(2, 1);
    take_down(&ports[0]);
    take_down(&ports[1]);
    only_finding("port-down", SEVERITY_FAULT, "no other link");
}

TEST(the_odd_mtu_firmware_and_rate_are_named)
{
    cluster(4, 1)[1].mtu_bytes = 1024;
    only_finding("host-setup", SEVERITY_WARNING, "node1:mlx5_0:1: the MTU is 1024");
    cluster(2, 1)[0].mtu_bytes = 1024;
    only_finding("host-setup", SEVERITY_WARNING, "node0:mlx5_0:1: the MTU is 1024");
    struct roster_port *odd = &cluster(4, 1)[3];
    TEXT_COPY(odd->firmware, "16.20.1010");
    only_finding("mixed-firmware", SEVERITY_WARNING, "node3:mlx5_0:1: firmware 16.20.1010");
    odd->device_id++;
    odd->speed = SPEED_QDR;
    odd->link_gbps = 32;
    assert_int_equal(finding_count(), 0);
    odd = &cluster(4, 1)[3];
    odd->speed = SPEED_QDR;
    odd->link_gbps = 32;
    only_finding("reduced-link", SEVERITY_FAULT, "4x QDR, where like adapters have 4x EDR");
    odd[-1].speed = SPEED_QDR;
    odd[-1].link_gbps = 32;
    only_finding("reduced-link", SEVERITY_WARNING, "4x QDR, where like adapters have 4x EDR");
    odd[-1].lanes = odd->lanes = 1;
    odd[-1].link_gbps = odd->link_gbps = 8;
    only_finding("reduced-link", SEVERITY_FAULT, "1x QDR");
}

TEST(p_keys_are_shown_when_none_is_common)
{
    struct roster_port *ports = cluster(4, 1);
    for (unsigned i = 0; i < 4; i++) {
        ports[i].pkey_count = 2;
        ports[i].pkeys[i % 2] = 0x7fff;
        ports[i].pkeys[1 - i % 2] = 0x8001;
    }
    assert_int_equal(finding_count(), 0);
    ports[0].pkeys[1] = 0x8002;
    const struct finding *finding =
        only_finding("host-setup", SEVERITY_FAULT, "node0:mlx5_0:1: no partition in common");
    assert_contains(finding->detail, "0x8002");
    assert_contains(finding->detail, "0x8001");
    ports = cluster(2, 1);
    ports[0].pkeys[0] = ports[1].pkeys[0] = 0x7fff;
    only_finding("host-setup", SEVERITY_FAULT, "limited members");
}

TEST(a_pcie_hop_at_half_speed_is_a_fault_but_an_older_slot_is_not)
{
    struct roster_port *ports = cluster(4, 1);
    ports[1].pcie[2].gigatransfers = ports[1].pcie[3].gigatransfers = 8;
    only_finding("host-setup", SEVERITY_FAULT, "above 0000:03:00.0 runs at 8 GT/s x16");
    for (unsigned i = 0; i < 4; i++)
        ports[i].pcie[2].gigatransfers = ports[i].pcie[3].gigatransfers = 8;
    only_finding("host-setup", SEVERITY_WARNING, "8 GT/s");
    ports = cluster(4, 1);
    ports[1].pcie[0].gigatransfers_max = 32;
    assert_int_equal(finding_count(), 0);
    ports[1].pcie_gbps = 56;
    only_finding("pcie-limit", SEVERITY_NOTE, "56 of the link's 100 Gb/s");
}

TEST(numa_and_ipoib_are_warnings)
{
    cluster(4, 1)[0].bound_far = true;
    only_finding("host-setup", SEVERITY_WARNING, "NUMA");
    cluster(4, 1)[1].interface_up = false;
    only_finding("host-setup", SEVERITY_WARNING, "node1:mlx5_0:1: the IPoIB interface is down");
    struct roster_port *ports = cluster(4, 1);
    TEXT_COPY(ports[2].interface_address, ports[0].interface_address);
    only_finding("host-setup", SEVERITY_WARNING, "the same IPoIB address, 10.0.0.0");
    for (unsigned i = 0; i < 4; i++)
        *ports[i].interface_address = '\0';
    only_finding("host-setup", SEVERITY_NOTE, "has no address");
}

TEST(what_was_left_out_is_said)
{
    struct roster_port *ports = cluster(4, 1);
    for (unsigned i = 0; i < 4; i++) {
        ports[i].has_mad = false;
        TEXT_COPY(ports[i].mad_detail, "the port is a virtual function");
    }
    only_finding("left-out", SEVERITY_NOTE, "counters were left out, as the port is a virtual");
    ports[0].has_mad = true;
    only_finding("left-out", SEVERITY_NOTE, "MAD pings were left out");
    cluster(4, 1)[0].has_verbs = false;
    only_finding("host-setup", SEVERITY_FAULT, "only pinged");
    record.settings.tests = 1U << TEST_PING;
    record.roster.hosts.items[1].gpu_count = 8;
    only_finding("left-out", SEVERITY_NOTE, "node1: only host memory");
}

static struct roster_port *gpu_cluster(unsigned hosts, unsigned rails)
{
    struct roster_port *ports = cluster(hosts, rails);
    record.settings.memory = MEMORY_GPU;
    ARRAY_EACH (host, record.roster.hosts)
        host->gpu_count = (uint16_t)rails;
    ARRAY_EACH (port, record.roster.ports) {
        snprintf(port->gpu, sizeof port->gpu, "0000:1%c:00.0", '0' + port->rail % 10);
        port->gpu_path = GPU_PATH_SWITCH;
    }
    return ports;
}

TEST(a_gpu_that_is_far_shared_or_hidden_is_said_to_be)
{
    struct roster_port *ports = gpu_cluster(4, 2);
    assert_int_equal(finding_count(), 0);
    ports[3].gpu_path = GPU_PATH_SOCKETS;
    const struct finding *finding = only_finding(
        "host-setup", SEVERITY_WARNING, "node1:mlx5_1:1: the nearest GPU is reached through two");
    assert_contains(finding->detail, "0000:11:00.0");
    ARRAY_EACH (port, record.roster.ports)
        port->gpu_path = GPU_PATH_CPU;
    ports[0].gpu_path = GPU_PATH_SWITCH;
    assert_contains(only_finding("host-setup", SEVERITY_NOTE, "the CPU")->advice, "NCCL_TOPO_FILE");

    ports = gpu_cluster(4, 2);
    TEXT_COPY(ports[3].gpu, ports[2].gpu);
    only_finding("host-setup", SEVERITY_NOTE, "node1:mlx5_0:1 and node1:mlx5_1:1: the GPU serves");

    ports = gpu_cluster(4, 2);
    roster_port_fail(&ports[3], TROUBLE_NO_GPU, "cuInit: CUDA_ERROR_NO_DEVICE");
    finding = only_finding("host-setup", SEVERITY_FAULT, "0000:11:00.0, is on the PCI bus");
    assert_contains(finding->advice, "CUDA_VISIBLE_DEVICES");
}

TEST(ports_that_changed_are_faults)
{
    cluster(4, 1);
    *ARRAY_ADD(record.changes) = (struct change){CHANGE_HOST_LID, 0, 2, 3, 9};
    assert_contains(only_finding("port-changed", SEVERITY_FAULT, "node2")->detail, "now 9");
    *ARRAY_ADD(record.changes) = (struct change){CHANGE_HOST_STATE, 0, 2, PORT_ACTIVE, PORT_DOWN};
    only_finding("port-changed", SEVERITY_FAULT, "from Active to Down");
}

TEST(hosts_that_share_no_network_are_a_split)
{
    struct roster_port *ports = cluster(6, 2);
    for (unsigned i = 8; i < 12; i++)
        ports[i].network += 2;
    assert_int_equal(only_finding("split-fabric", SEVERITY_FAULT, "node4")->where.count, 4);
}

TEST(one_rail_in_two_is_a_split)
{
    struct roster_port *ports = cluster(4, 2);
    ports[5].network = ports[7].network = 2;
    only_finding("split-fabric", SEVERITY_FAULT,
                 "node2:mlx5_1:1 and node3:mlx5_1:1: cut off from the rail of node0:mlx5_1:1");
    cluster(4, 2)[1].network = 2;
    only_finding("split-fabric", SEVERITY_FAULT, "node0:mlx5_1:1: cut off");
    cluster(2, 2)[1].network = 2;
    only_finding("split-fabric", SEVERITY_FAULT, "cut off");
}

TEST(rails_under_swapped_names_are_no_split)
{
    struct roster_port *ports = cluster(4, 2);
    ports[0].network = 1;
    ports[1].network = 0;
    only_finding("miscabled", SEVERITY_WARNING, "node0:mlx5_0:1 and node0:mlx5_1:1: the rails are");
}

TEST(a_port_with_nobody_to_talk_to_is_named)
{
    cluster(4, 1);
    *ARRAY_ADD(record.roster.ports) = healthy_port(3, 1);
    only_finding("lone-port", SEVERITY_WARNING, "node3:mlx5_1:1: not tested");
    cluster(4, 1)[2].rail = 1;
    only_finding("lone-port", SEVERITY_WARNING, "node2:mlx5_0:1: not tested");
    cluster(3, 1);
    measure(0, 1, 97);
    only_finding("lone-port", SEVERITY_WARNING, "node2:mlx5_0:1: not tested, as it was in no pair");
    record.settings.chosen_pairs = true;
    assert_int_equal(finding_count(), 0);
}

static struct roster_port *cluster_with_a_rail_down(void)
{
    struct roster_port *ports = cluster(4, 2);
    for (unsigned host = 0; host < 4; host++)
        take_down(&ports[2 * host + 1]);
    return ports;
}

TEST(a_port_that_the_user_names_must_be_up)
{
    struct roster_port *ports = cluster_with_a_rail_down();
    TEXT_COPY(record.settings.devices, "mlx5_0,mlx5_1");
    only_finding("port-down", SEVERITY_FAULT, "1 more: down, though --device names it");
    for (unsigned host = 0; host < 4; host++) {
        TEXT_COPY(ports[2 * host + 1].device, "mlx5_0");
        ports[2 * host + 1].number = 2;
    }
    TEXT_COPY(record.settings.devices, "mlx5_0");
    only_finding("spare-port", SEVERITY_NOTE, "spare");
    TEXT_COPY(record.settings.devices, "mlx5_0:1,mlx5_0:2");
    only_finding("port-down", SEVERITY_FAULT, "though --device names it");
    cluster_with_a_rail_down()[1].named = true;
    assert_int_equal(finding_count(), 2);
    assert_contains(diagnosis.findings.all.items->message, "node0:mlx5_1:1: down, though --pairs");
}

TEST(a_device_that_the_user_names_must_be_on_every_host)
{
    cluster(4, 2);
    TEXT_COPY(record.settings.devices, "mlx5_0,mlx5_9,mlx5_1,mlx5_1:2");
    only_finding("host-setup", SEVERITY_FAULT, "1 more: no mlx5_9, mlx5_1:2, which --device names");
    TEXT_COPY(record.settings.devices, "^mlx5_9");
    assert_int_equal(finding_count(), 0);
    TEXT_COPY(record.settings.devices, "mlx5_0,mlx5_1");
    record.roster.ports.count--;
    only_finding("host-setup", SEVERITY_FAULT, "node3: no mlx5_1,");
}

TEST(a_port_that_a_topology_file_shows_must_be_there)
{
    struct roster_port *ports = cluster_with_a_rail_down();
    tree_build(&record.fabric, 1, 1, 4);
    ports[1].fabric_port = tree_port(&record.fabric, "node0 mlx5_0", 1);
    assert_int_equal(finding_count(), 2);
    assert_contains(diagnosis.findings.all.items->message, "though the topology shows it cabled");
    cluster(2, 1);
    tree_build(&record.fabric, 1, 1, 4);
    TEXT_COPY(record.fabric.nodes.items[2].name, "node1 HCA-2");
    only_finding("host-setup", SEVERITY_FAULT, "node1: only 1 of the 2 ports");
    record.fabric.subnets.items->sm_asked = true;
    assert_int_equal(finding_count(), 0);
}

TEST(a_whole_rail_that_is_down_does_not_pass_as_spares)
{
    struct roster_port *ports = cluster_with_a_rail_down();
    for (unsigned host = 0; host < 4; host++)
        ports[2 * host + 1].lid = 9;
    assert_true(finding_leaves_untested(only_finding("port-down", SEVERITY_WARNING, "before")));
    ports = cluster_with_a_rail_down();
    for (unsigned host = 0; host < 4; host++)
        TEXT_COPY(ports[2 * host + 1].pcie[0].address, "0000:85:00.0");
    only_finding("port-down", SEVERITY_WARNING, "other cards of this model are in use");
    for (unsigned host = 0; host < 4; host++)
        ports[2 * host + 1].device_id++;
    only_finding("spare-port", SEVERITY_NOTE, "spare");
    for (unsigned host = 0; host < 4; host++)
        ports[2 * host].has_default_route = true;
    only_finding("port-down", SEVERITY_WARNING, "only link is the one with the default route");
}

TEST(a_virtual_function_that_is_down_is_no_cable_and_no_spare)
{
    struct roster_port *ports = cluster_with_a_rail_down();
    for (unsigned host = 0; host < 4; host++)
        ports[2 * host + 1].physical_state = PHYSICAL_LINK_UP;
    only_finding("host-setup", SEVERITY_NOTE, "virtual function");
    for (unsigned host = 0; host < 4; host++)
        TEXT_COPY(ports[2 * host + 1].pcie[0].address, "0000:85:00.0");
    assert_contains(only_finding("host-setup", SEVERITY_FAULT, "virtual function")->advice, "GUID");
}

TEST(pcie_that_limits_every_host_is_a_fault_unless_the_rates_disprove_it)
{
    cluster(2, 1);
    ARRAY_EACH (port, record.roster.ports) {
        port->pcie[0].gigatransfers = 2.5F;
        port->pcie[0].lanes = 1;
        port->pcie_gbps = 1.79F;
    }
    measure(0, 1, 1.85F);
    only_finding("host-setup", SEVERITY_FAULT, "2.5 GT/s x1");
    measure(1, 0, 97);
    assert_int_equal(finding_count(), 0);
}

/* Each host's mlx5_1 has the default route, in another IP network than its mlx5_0. */
static struct roster_port *cluster_with_front_ends(void)
{
    struct roster_port *ports = cluster(4, 2);
    for (uint8_t i = 0; i < 8; i++) {
        ports[i].layer = LAYER_ETHERNET;
        memcpy(ports[i].gid, (uint8_t[16]){[10] = 0xff, 0xff, 10, i % 2, 0, i}, 16);
        ports[i].has_default_route = i % 2;
    }
    return ports;
}

static unsigned front_ends(void)
{
    unsigned mask = 0;
    roster_leave_out_front_ends(&record.roster, &record.settings);
    ARRAY_EACH (port, record.roster.ports)
        mask |= (unsigned)roster_port_is_left_out(port) << (port - record.roster.ports.items);
    return mask;
}

TEST(front_ends_are_left_out_unless_named_or_all_that_there_is)
{
    cluster_with_front_ends()[1].trouble = TROUBLE_NO_GID;
    assert_int_equal(front_ends(), 0xaa);
    only_finding("left-out", SEVERITY_NOTE, "1 more: left out as the front end");
    cluster_with_front_ends();
    TEXT_COPY(record.settings.devices, "mlx5_0,mlx5_1");
    assert_int_equal(front_ends(), 0);
    struct roster_port *ports = cluster_with_front_ends();
    for (unsigned host = 0; host < 4; host++)
        take_down(&ports[2 * host]);
    assert_int_equal(front_ends(), 0);
    cluster_with_front_ends();
    ARRAY_EACH (port, record.roster.ports)
        port->gid[13] = 0;
    assert_int_equal(front_ends(), 0);
    /* The last host has one port, which is on the fabric and has the default route. */
    cluster_with_front_ends()[6].has_default_route = true;
    record.roster.ports.count--;
    assert_int_equal(front_ends(), 0x2a);
}

TEST(a_host_with_only_its_front_end_left_is_a_fault)
{
    take_down(cluster_with_front_ends());
    assert_int_equal(front_ends(), 0xaa);
    assert_int_equal(finding_count(), 2);
    assert_string_equal(diagnosis.findings.all.items->kind, "port-down");
    struct roster_port *ports = cluster_with_front_ends();
    ports[6] = ports[7];
    record.roster.ports.count--;
    assert_int_equal(front_ends(), 0x6a);
    assert_int_equal(finding_count(), 2);
    assert_contains(diagnosis.findings.all.items->message, "node3: no RDMA device on the fabric");
}

TEST(a_roce_port_without_its_siblings_address_is_a_fault)
{
    struct roster_port *ports = cluster_with_front_ends();
    memcpy(ports[2].gid, (uint8_t[16]){0xfe, 0x80, [15] = 2}, 16);
    roster_find_missing_addresses(&record.roster);
    const struct finding *fault = only_finding("host-setup", SEVERITY_FAULT, "node1:mlx5_0:1: no");
    assert_contains(fault->detail, "no IP address");
    cluster_with_front_ends();
    ARRAY_EACH (port, record.roster.ports)
        memcpy(port->gid, (uint8_t[16]){0xfe, 0x80, [15] = 2}, 16);
    roster_find_missing_addresses(&record.roster);
    assert_int_equal(finding_count(), 0);
}

TEST(interfaces_that_answer_arp_for_each_other_are_named)
{
    struct roster_port *ports = cluster_with_front_ends();
    ARRAY_EACH (port, record.roster.ports) {
        port->answers_arp_for_others = true;
        TEXT_COPY(port->interface, port->device);
    }
    assert_int_equal(finding_count(), 0);
    ports[3].gid[13] = 0;
    only_finding("host-setup", SEVERITY_WARNING, "node1:mlx5_0:1 and node1:mlx5_1:1: interfaces");
    ports[2].answers_arp_for_others = ports[3].answers_arp_for_others = false;
    assert_int_equal(finding_count(), 0);
}

TEST(the_cables_of_a_ring_are_no_split)
{
    struct roster_port *ports = cluster(5, 2);
    for (unsigned i = 0; i < 10; i++)
        ports[i].network = ports[i].rail = (i + 1) / 2 % 5;
    assert_int_equal(finding_count(), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(healthy_rails_give_no_finding),
        cmocka_unit_test(ports_that_were_never_inspected_give_no_finding),
        cmocka_unit_test(every_trouble_is_a_fault_of_its_host_with_a_remedy),
        cmocka_unit_test(five_hundred_hosts_with_low_memlock_are_one_finding),
        cmocka_unit_test(a_known_port_does_not_excuse_others_with_its_trouble),
        cmocka_unit_test(absent_hosts_and_hosts_without_a_device_are_faults),
        cmocka_unit_test(a_host_that_lacks_an_adapter_is_named),
        cmocka_unit_test(a_down_port_is_judged_by_its_siblings),
        cmocka_unit_test(a_few_hosts_with_an_extra_link_fail_no_others),
        cmocka_unit_test(a_cable_in_the_other_socket_is_no_fault),
        cmocka_unit_test(hosts_with_no_link_at_all_are_a_fault),
        cmocka_unit_test(the_odd_mtu_firmware_and_rate_are_named),
        cmocka_unit_test(p_keys_are_shown_when_none_is_common),
        cmocka_unit_test(a_pcie_hop_at_half_speed_is_a_fault_but_an_older_slot_is_not),
        cmocka_unit_test(numa_and_ipoib_are_warnings),
        cmocka_unit_test(what_was_left_out_is_said),
        cmocka_unit_test(a_gpu_that_is_far_shared_or_hidden_is_said_to_be),
        cmocka_unit_test(ports_that_changed_are_faults),
        cmocka_unit_test(hosts_that_share_no_network_are_a_split),
        cmocka_unit_test(one_rail_in_two_is_a_split),
        cmocka_unit_test(rails_under_swapped_names_are_no_split),
        cmocka_unit_test(a_port_with_nobody_to_talk_to_is_named),
        cmocka_unit_test(a_port_that_the_user_names_must_be_up),
        cmocka_unit_test(a_device_that_the_user_names_must_be_on_every_host),
        cmocka_unit_test(a_port_that_a_topology_file_shows_must_be_there),
        cmocka_unit_test(a_whole_rail_that_is_down_does_not_pass_as_spares),
        cmocka_unit_test(a_virtual_function_that_is_down_is_no_cable_and_no_spare),
        cmocka_unit_test(pcie_that_limits_every_host_is_a_fault_unless_the_rates_disprove_it),
        cmocka_unit_test(front_ends_are_left_out_unless_named_or_all_that_there_is),
        cmocka_unit_test(a_host_with_only_its_front_end_left_is_a_fault),
        cmocka_unit_test(a_roce_port_without_its_siblings_address_is_a_fault),
        cmocka_unit_test(interfaces_that_answer_arp_for_each_other_are_named),
        cmocka_unit_test(the_cables_of_a_ring_are_no_split),
    };
    return cmocka_run_group_tests(tests, NULL, clean_up);
}
