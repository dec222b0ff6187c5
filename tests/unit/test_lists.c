/* Slurm topologies, OpenSM's log, and the small lists that users write. */
#include "ibmatrix/formats.h"
#include "ibmatrix/known.h"
#include "ibmatrix/lists.h"
#include "scratch.h"
#include "tree.h"
#include "unit.h"

#include <netdb.h>

static struct error error;

/* Stands in for /etc/hosts. */
static unsigned entries_listed;

struct hostent *gethostent(void)
{
    static char name[] = "fabric-side", address[] = {10, 0, 0, 7};
    static char *addresses[] = {address, NULL}, *aliases[] = {NULL};
    static struct hostent entry = {name, aliases, AF_INET, sizeof address, addresses};
    return entries_listed++ ? NULL : &entry;
}

void endhostent(void)
{
    entries_listed = 0;
}

static void assert_refused(bool accepted, const char *message)
{
    assert_false(accepted);
    if (!strstr(error.text, message))
        fail_msg("'%s' does not say '%s'", error.text, message);
}

static const char *switch_above(const struct fabric *fabric, uint32_t port)
{
    assert_int_not_equal(fabric_switch_of(fabric, port), NONE);
    return fabric->nodes.items[fabric_switch_of(fabric, port)].name;
}

TEST(slurm_ranges_expand)
{
    struct fabric fabric = {0};
    assert_true(formats_read_topology(SOURCE_DIR "/tests/samples/topology.conf", &fabric, &error));
    assert_int_equal(fabric.subnets.items->extent, EXTENT_OUTLINE);
    assert_int_equal(fabric.nodes.count, 3 + 9);
    assert_string_equal(switch_above(&fabric, tree_port(&fabric, "node009", 1)), "leaf0");
    assert_string_equal(switch_above(&fabric, tree_port(&fabric, "login1", 1)), "leaf0");
    assert_string_equal(switch_above(&fabric, tree_port(&fabric, "rack2-gpu3", 1)), "leaf1");
    assert_string_equal(switch_above(&fabric, tree_port(&fabric, "top", 2)), "leaf1");
    fabric_free(&fabric);
}

TEST(a_slurm_switch_takes_any_number_of_hosts_and_ports)
{
    struct record record = {0};
    struct fabric *fabric = &record.fabric, loaded = {0};
    assert_true(formats_read_topology(scratch_text("SwitchName=island \\\n Nodes=n[1-600] # all"),
                                      fabric, &error));
    for (unsigned i = 0; i < 600 * 4; i++) {
        struct roster_port *port = ARRAY_ADD(record.roster.ports);
        snprintf(port->host, sizeof port->host, "N%u.cluster", i / 4 + 1);
    }
    roster_place(&record.roster, fabric);
    struct map taken = {0};
    ARRAY_EACH (port, record.roster.ports) {
        assert_string_equal(switch_above(fabric, port->fabric_port), "island");
        assert_true(text_same_host(fabric_node_of(fabric, port->fabric_port)->name, port->host));
        map_put(&taken, port->fabric_port, 0);
    }
    assert_int_equal(taken.count, 600 * 4);
    assert_true(scratch_save_and_load(fabric, &loaded, &error));
    assert_null(fabrics_differ(fabric, &loaded));
    map_free(&taken);
    fabric_free(&loaded);
    record_free(&record);
}

TEST(mistakes_in_a_slurm_topology_are_named)
{
    static const char *const cases[][2] = {
        {"SwitchName=a Nodes=n[1-2000000000]", ":1: there are more than 65535 names"},
        {"SwitchName=a Nodes=n[1-999][1-999][1-999]", ":1: there are more than 65535 names"},
        {"SwitchName=a Nodes=n[4-1]", ":1: 'n[4-1]' is not a host list"},
        {"SwitchName=a Nodes=n[1-", ":1: 'n[1-' is not a host list"},
        {"SwitchName=a Nodes=n1\nSwitchName=t Switches=a,b", ":2: switch b is not defined"},
        {"SwitchName=a Nodes=n1\nSwitchName=a Nodes=n2", ":2: switch a is defined twice"},
        {"SwitchName=a Switches=b\nSwitchName=b Switches=a", "lies below itself"},
        {"SwitchName=a Nodse=n1", ":1: expected SwitchName, Nodes"},
        {"SwitchName=a Nodes=n1\nSwitchNme=b Nodes=n2", ":2: expected a line that begins"},
        {"SwitchName=a Nodes=n1\nSwitchName=b", ":2: switch b has neither"},
        {"BlockName=b1 Nodes=n[1-4]\nBlockName=b1 Nodes=n5", ":2: switch b1 is defined twice"},
        {"BlockName=b1 Nodes=n[1-4]\nBlokName=b2 Nodes=n5", ":2: expected a line that begins"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct fabric fabric = {0};
        assert_refused(formats_read_topology(scratch_text(cases[i][0]), &fabric, &error),
                       cases[i][1]);
        fabric_free(&fabric);
    }
}

#define LOGGED(text) "Jan 02 06:17:23 419044 [370F26C0] 0x02 -> " text "\n"
#define ROUTED(engine) LOGGED("osm_ucast_mgr_process: " engine " tables configured on all switches")
#define REFUSED(engine) LOGGED("ucast_mgr_route: " engine ": cannot build lid matrices")
#define MISSPELT LOGGED("setup_routing_engine: cannot find or setup routing engine 'ftee'")

TEST(the_latest_routing_in_the_log_counts)
{
    static const char *const cases[][3] = {
        {ROUTED("ftree"), "ftree", "ftree"},
        {ROUTED("ftree") REFUSED("ftree") REFUSED("updn") ROUTED("minhop"), "ftree", "minhop"},
        {REFUSED("ftree") ROUTED("minhop") ROUTED("ftree"), "ftree", "ftree"},
        {MISSPELT ROUTED("minhop") ROUTED("minhop"), "ftee", "minhop"},
        {MISSPELT ROUTED("minhop") LOGGED("OpenSM 3.3.23") ROUTED("updn"), "updn", "updn"},
        {REFUSED("ftree") LOGGED("No routing engine able to successfully configure"), "ftree",
         "none"},
    };
    struct record record = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_true(formats_read_sm_log(scratch_text(cases[i][0]), &record, &error));
        assert_string_equal(record.sm_engine_wanted, cases[i][1]);
        assert_string_equal(record.sm_engine_used, cases[i][2]);
    }
    assert_refused(formats_read_sm_log(scratch_text(LOGGED("SUBNET UP")), &record, &error),
                   ":1: the log ends without");
}

TEST(a_node_name_map_renames_by_guid)
{
    struct fabric fabric = {0};
    tree_build(&fabric, 1, 1, 1);
    const char *map =
        "# names\n0x100020 \"rack 1 #top\033\" # leaf\r\n100030\tcore A \n0x9 \"gone\"";
    assert_true(formats_apply_node_names(scratch_text(map), &fabric, &error));
    assert_string_equal(fabric.nodes.items[0].name, "node0 mlx5_0");
    assert_string_equal(fabric.nodes.items[1].name, "rack 1 #top?");
    assert_string_equal(fabric.nodes.items[2].name, "core A");
    assert_refused(formats_apply_node_names(scratch_text("\n\nleaf1 0x100020"), &fabric, &error),
                   ":3: expected a GUID and a name");
    fabric_free(&fabric);
}

TEST(known_oddities_are_read_however_they_are_separated)
{
    static const char *const lines[] = {
        "reduced-link 0x00000000002000ab 3 old, short cable",
        "kind,guid,port,reason\nreduced-link,0x2000AB,3,\"old, short cable\"\r\n",
        "# accepted\n\treduced-link;\t2000ab; 3;old, short cable\n;;;\n",
    };
    known_list known = {0};
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        assert_true(formats_read_known(scratch_text(lines[i]), &known, &error));
        assert_int_equal(known.count, i + 1);
        assert_string_equal(known.items[i].kind, "reduced-link");
        assert_int_equal(known.items[i].guid, 0x2000ab);
        assert_int_equal(known.items[i].port, 3);
        assert_string_equal(known.items[i].reason, "old, short cable");
    }
    assert_true(formats_read_known(scratch_text("silent-sm 0 -"), &known, &error));
    assert_int_equal(known.items[3].port, -1);
    assert_refused(formats_read_known(scratch_text("\nreduced-lnik 0x1 3 x"), &known, &error),
                   ":2: 'reduced-lnik' is not a kind");
    assert_refused(formats_read_known(scratch_text("reduced-link 0x1 300 x"), &known, &error),
                   ":1: '300' is not a port");
    assert_refused(formats_read_known(scratch_text("reduced-link"), &known, &error),
                   ":1: expected a kind, a name");
    ARRAY_FREE(known);
}

static bool accepts(const char *line, struct place place)
{
    known_list known = {0};
    assert_true(formats_read_known(scratch_text(line), &known, &error));
    assert_string_equal(known.items->reason, "old one");
    struct finding finding = {.kind = "slow-link", .where = {&place, 1, 1}};
    bool accepted = known_accepts(known.items, &finding);
    ARRAY_FREE(known);
    return accepted;
}

TEST(known_places_are_named_as_the_reports_print_them)
{
    struct place leaf = {.guid = 0x20, .name = "MF0;leaf1:MQM8700/U1", .port = 3};
    assert_true(accepts("slow-link MF0;leaf1:MQM8700/U1[3] old one", leaf));
    assert_true(accepts("slow-link;\"MF0;leaf1:MQM8700/U1\";3;old one", leaf));
    assert_false(accepts("slow-link MF0;leaf1:MQM8700/U1[4] old one", leaf));
    assert_false(accepts("dead-link MF0;leaf1:MQM8700/U1[3] old one", leaf));
    struct place port = {
        .guid = 0x30, .name = "c12 mlx5_0", .port = 1, .host = "c12.example", .device = "mlx5_0"};
    assert_true(accepts("slow-link c12:mlx5_0:1 old one", port));
    assert_true(accepts("slow-link c12:mlx5_0 old one", port));
    assert_true(accepts("slow-link c12 old one", port));
    assert_true(accepts("slow-link \"c12 mlx5_0[1]\" old one", port));
    assert_false(accepts("slow-link c12:mlx5_1:1 old one", port));
    assert_false(accepts("slow-link c12:mlx5_0:2 old one", port));
    assert_false(accepts("slow-link c1 old one", port));
    assert_false(accepts("slow-link 0x0 * old one", place_of_host("c12")));
}

static void build_roster(struct record *record)
{
    tree_build(&record->fabric, 2, 1, 2);
    TEXT_COPY(record->fabric.nodes.items[1].name, "node0 mlx5_1");
    roster_from_fabric(&record->roster, &record->fabric);
}

TEST(hosts_that_a_machinefile_adds_are_absent)
{
    struct record record = {0};
    build_roster(&record);
    const char *file = "NODE0.example slots=4 max_slots=8\nme@node2:8\nnode[3-4] # rack\nnode4\n"
                       "node5 slots = 2\nlocalhost\n";
    assert_true(formats_read_hosts(scratch_text(file), &record.roster, &error));
    assert_int_equal(record.roster.hosts.count, 5);
    for (size_t i = 0; i < 5; i++)
        assert_int_equal(record.roster.hosts.items[i].absent, i >= 3);
    assert_string_equal(record.roster.hosts.items[4].name, "node5");
    assert_true(
        formats_read_hosts(scratch_text("n.rack[1-30000] N N.RACK7"), &record.roster, &error));
    assert_int_equal(record.roster.hosts.count, 5 + 30000);
    assert_refused(formats_read_hosts(scratch_text("# none\n"), &record.roster, &error), "no host");
    record_free(&record);
}

TEST(hosts_are_known_by_their_addresses_and_interfaces)
{
    struct record record = {0};
    build_roster(&record);
    struct roster_host *host = record.roster.hosts.items;
    host->address_count = 2;
    memcpy(host->addresses[0], (uint8_t[16]){[10] = 0xff, 0xff, 10, 0, 0, 7}, 16);
    memcpy(host->addresses[1], (uint8_t[16]){0xfd, [15] = 7}, 16);
    const char *file = "10.0.0.7:4\nfd00::7\nfabric-side\nnode[2-3]-ib0\nib-node2.example\n"
                       "node2-b\n10.0.0.[7-9]\nnode9-ib0\n";
    assert_true(formats_read_hosts(scratch_text(file), &record.roster, &error));
    static const char *const absent[] = {"node2-b", "10.0.0.8", "10.0.0.9", "node9-ib0"};
    assert_int_equal(record.roster.hosts.count, 3 + COUNT_OF(absent));
    for (size_t i = 0; i < COUNT_OF(absent); i++)
        assert_string_equal(record.roster.hosts.items[3 + i].name, absent[i]);
    record_free(&record);
}

static void assert_pairs(struct record *record, const char *file, const char *expected)
{
    pair_list pairs = {0};
    char found[100] = "";
    assert_true(lists_read_pairs(scratch_text(file), record, &pairs, &error));
    ARRAY_EACH (pair, pairs)
        snprintf(strchr(found, '\0'), 16, "%u%u ", pair->src, pair->dst);
    assert_string_equal(found, expected);
    ARRAY_FREE(pairs);
}

TEST(pairs_are_named_by_port_guid_host_or_range)
{
    struct record record = {0};
    build_roster(&record);
    assert_pairs(&record, "node[0,2],node[2-3]-ib0", "02 03 12 13 23 ");
    assert_false(record.roster.ports.items[0].named);
    assert_pairs(&record,
                 "src,dst\nnode0 node2\nnode0:mlx5_1,node2:mlx5_0:1 # again\n"
                 "0x100041\tNODE0:mlx5_0\nnode0 node0\n",
                 "02 12 30 01 10 ");
    assert_true(record.roster.ports.items[0].named);
    assert_pairs(&record, "node2:mlx5_0:1 -> node0:mlx5_[0-1]", "20 21 ");
    assert_pairs(&record, "\"node0 mlx5_1[1]\" <-> node3", "13 31 ");
    assert_pairs(&record, "sep=;\ndst;src\nnode2;node3", "32 ");
    assert_int_equal(record.remarks.all.count, 0);
    record.roster.ports.items[3].rail = 1;
    record.roster.ports.items[1].trouble = TROUBLE_FRONT_END;
    static const char *const cases[][2] = {
        {"node0", ":1: expected two ports"},
        {"node[0- node2", ":1: expected two ports"},
        {"node[2-0] node2", ":1: 'node[2-0]' is not a host list"},
        {"# none", "names no pair"},
        {"node0:mlx5_1 node2", ":1: node0:mlx5_1:1 is left out unless --device"},
        {"node2 node3", ":1: node2 and node3 are not two ports on one rail"},
    };
    pair_list pairs = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(lists_read_pairs(scratch_text(cases[i][0]), &record, &pairs, &error),
                       cases[i][1]);
    ARRAY_FREE(pairs);
    record_free(&record);
}

TEST(what_pairs_name_and_the_job_lacks_is_a_fault)
{
    struct record record = {0};
    build_roster(&record);
    assert_pairs(&record, "node2 node[3-4]\nnode4:mlx5_0 node3\nnode0:mlx5_7 node2", "23 ");
    assert_int_equal(findings_count(&record.remarks, SEVERITY_FAULT), 2);
    const struct finding *faults = record.remarks.all.items;
    assert_string_equal(faults[0].kind, "absent-host");
    assert_string_equal(faults[0].where.items->host, "node4");
    assert_string_equal(faults[1].message, "node0:mlx5_7: named by --pairs, but not in the job");
    record_free(&record);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slurm_ranges_expand),
        cmocka_unit_test(a_slurm_switch_takes_any_number_of_hosts_and_ports),
        cmocka_unit_test(mistakes_in_a_slurm_topology_are_named),
        cmocka_unit_test(the_latest_routing_in_the_log_counts),
        cmocka_unit_test(a_node_name_map_renames_by_guid),
        cmocka_unit_test(known_oddities_are_read_however_they_are_separated),
        cmocka_unit_test(known_places_are_named_as_the_reports_print_them),
        cmocka_unit_test(hosts_that_a_machinefile_adds_are_absent),
        cmocka_unit_test(hosts_are_known_by_their_addresses_and_interfaces),
        cmocka_unit_test(pairs_are_named_by_port_guid_host_or_range),
        cmocka_unit_test(what_pairs_name_and_the_job_lacks_is_a_fault),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
