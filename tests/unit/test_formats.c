/* The readers of topologies and tables. tests/samples holds what the stock tools printed of
 * `fat-tree 2 2 2 --speed EDR` on the routed-fabric rig. */
#include "ibmatrix/formats.h"
#include "scratch.h"
#include "tree.h"
#include "unit.h"

static const char *const topologies[] = {"ibnetdiscover-full", "ibnetdiscover-grouped",
                                         "ibnetdiscover-ports", "opensm-subnet.lst"};
static const char *const tables[] = {"dump_fts", "dump_fts-all", "opensm-lfts.dump", "opensm.fdbs"};
static struct error error;

static char *sample(const char *name)
{
    char *path = text_format(SOURCE_DIR "/tests/samples/%s", name), *text = NULL;
    FILE *stream = fopen(path, "r");
    assert_non_null(stream);
    assert_true(getdelim(&text, &(size_t){0}, '\0', stream) > 0);
    fclose(stream);
    free(path);
    return text;
}

/* Frees the text. Replaces every occurrence. */
static char *replaced(char *text, const char *old, const char *new)
{
    char *result;
    size_t size;
    FILE *stream = open_memstream(&result, &size);
    const char *at = text;
    for (const char *found; (found = strstr(at, old)); at = found + strlen(old))
        fprintf(stream, "%.*s%s", (int)(found - at), at, new);
    fputs(at, stream);
    fclose(stream);
    free(text);
    return result;
}

static bool load(const char *topology, const char *routes, struct fabric *fabric)
{
    *fabric = (struct fabric){0};
    return formats_read_topology(scratch_text(topology), fabric, &error) &&
           (!routes || formats_read_routes(scratch_text(routes), fabric, &error));
}

/* Frees the texts. */
static void assert_refused(char *topology, char *routes, const char *message)
{
    struct fabric fabric;
    assert_false(load(topology, routes, &fabric));
    if (!strstr(error.text, message))
        fail_msg("'%s' does not say '%s'", error.text, message);
    fabric_free(&fabric);
    free(topology);
    free(routes);
}

static void assert_same(const struct fabric *a, const struct fabric *b)
{
    if (fabrics_differ(a, b))
        fail_msg("the fabrics differ in %s", fabrics_differ(a, b));
}

static void assert_names_line(void)
{
    const char *colon = strchr(error.text, ':');
    if (strncmp(error.text, "/dev/fd/", 8) != 0 || !colon || colon[1] < '1' || colon[1] > '9')
        fail_msg("'%s' names no file and line", error.text);
}

TEST(every_format_gives_the_same_path)
{
    for (size_t i = 0; i < COUNT_OF(topologies) * COUNT_OF(tables); i++) {
        char *topology = sample(topologies[i / 4]), *routes = sample(tables[i % 4]);
        struct fabric fabric;
        struct fabric_path path;
        assert_true(load(topology, routes, &fabric));
        assert_int_equal(fabric.nodes.count, 8);
        uint32_t from = fabric_find_port(&fabric, 0x100001),
                 to = fabric_find_port(&fabric, 0x100007);
        assert_int_equal(fabric_trace(&fabric, from, to, 0, &path), PATH_ARRIVES);
        assert_int_equal(path.count, 4);
        assert_int_equal(path.links[1], tree_port(&fabric, "leaf0", 4));
        assert_int_equal(path.links[2], tree_port(&fabric, "spine1", 2));
        assert_true(fabric_link_gbps(&fabric, path.links[1]) == 100);
        fabric_free(&fabric);
        free(topology);
        free(routes);
    }
}

static char *as_saved_by_hand(char *text, uint64_t *seed)
{
    static const char *const habits[][2] = {
        {"\t", ""},        {"\t", "        "},
        {"\n", "  \n"},    {"\n", "\n\n"},
        {" ", "\xc2\xa0"}, {"\n", "\033[0m\n\033[1;32m"},
        {"\n", "\n   "},   {"\n", "\nibwarn: [811] mad_rpc: _do_madrpc failed; dport (Lid 9)\n"},
        {"\n", "\r\n"},    {"\n", "\r"},
    };
    for (size_t i = 0; i < COUNT_OF(habits); i++)
        if (!random_below(seed, 3))
            text = replaced(text, habits[i][0], habits[i][1]);
    char *whole =
        text_format("%s%s%s%s", random_below(seed, 2) ? "\xef\xbb\xbf" : "",
                    random_below(seed, 2) ? "=~=~= PuTTY log =~=~=\n[root@a ~]# cat\n" : "", text,
                    random_below(seed, 2) ? "[1]+  Done\n[root@a ~]# " : "");
    free(text);
    return whole;
}

TEST(files_as_people_save_them_read_as_clean_ones)
{
    for (uint64_t trial = 0, seed = 1; trial < 320; trial++) {
        char *topology = sample(topologies[trial % 4]), *routes = sample(tables[trial / 4 % 4]);
        struct fabric clean, saved;
        assert_true(load(topology, routes, &clean));
        topology = as_saved_by_hand(topology, &seed);
        routes = as_saved_by_hand(routes, &seed);
        if (!load(topology, routes, &saved))
            fail_msg("%s", error.text);
        assert_same(&clean, &saved);
        fabric_free(&clean);
        fabric_free(&saved);
        free(topology);
        free(routes);
    }
}

TEST(a_file_cut_anywhere_is_refused_or_lacks_nothing)
{
    for (size_t i = 0; i < 2 * COUNT_OF(topologies); i++) {
        char *texts[] = {sample(topologies[i / 2]), sample(tables[i / 2])}, *victim = texts[i % 2];
        struct fabric whole, cut;
        assert_true(load(texts[0], i % 2 ? texts[1] : NULL, &whole));
        for (size_t length = strlen(victim); length--;) {
            victim[length] = '\0';
            if (load(texts[0], i % 2 ? texts[1] : NULL, &cut))
                assert_same(&whole, &cut);
            else
                assert_names_line();
            fabric_free(&cut);
        }
        fabric_free(&whole);
        free(texts[0]);
        free(texts[1]);
    }
}

TEST(changed_bytes_give_a_message_or_a_sound_fabric)
{
    size_t accepted = 0;
    for (uint64_t trial = 0, seed = 2; trial < 3000; trial++) {
        char *texts[] = {sample(topologies[trial % 4]), sample(tables[trial / 4 % 4])};
        char *victim = texts[random_below(&seed, 2)];
        for (uint64_t edits = 1 + random_below(&seed, 3); edits--;)
            victim[random_below(&seed, strlen(victim))] =
                "0129f\"'[]{}()#\n \xff\033"[random_below(&seed, 18)];
        struct fabric fabric, again = {0};
        if (load(texts[0], texts[1], &fabric)) {
            accepted++;
            for (uint32_t port = 0; port < fabric.ports.count; port++)
                if (fabric.ports.items[port].peer != NONE)
                    assert_int_equal(fabric.ports.items[fabric.ports.items[port].peer].peer, port);
            ARRAY_EACH (node, fabric.nodes)
                assert_null(strpbrk(node->name, "\033\xff"));
            assert_true(scratch_save_and_load(&fabric, &again, &error));
            assert_same(&fabric, &again);
        } else {
            assert_names_line();
        }
        fabric_free(&fabric);
        fabric_free(&again);
        free(texts[0]);
        free(texts[1]);
    }
    assert_in_range(accepted, 100, 2900);
}

static void add_random_node(struct fabric *fabric, uint64_t *seed)
{
    static const char *const names[] = {"", " a \"b\" # lid 3 ", "x' - 'y) é", "#ibmatrix end",
                                        "Unicast lids [ guid 0x1 ("};
    enum node_type type = NODE_ADAPTER + random_below(seed, 3);
    uint32_t index = fabric_add_node(fabric, random_below(seed, 3), type, random_below(seed, 20),
                                     random_below(seed, 6), names[random_below(seed, 5)]);
    struct fabric_node *node = &fabric->nodes.items[index];
    node->system_guid = random_next(seed);
    node->vendor_id = random_below(seed, 1 << 24);
    node->device_id = random_below(seed, 1 << 16);
    TEXT_COPY(node->firmware, random_below(seed, 2) ? "20.31 b" : "");
    for (uint32_t i = node->first_port; i < fabric->ports.count; i++) {
        struct fabric_port *port = &fabric->ports.items[i];
        uint64_t bits = random_below(seed, 3) ? random_next(seed) : 0;
        *port = (struct fabric_port){.guid = bits,
                                     .node = index,
                                     .peer = NONE,
                                     .number = port->number,
                                     .lid = bits,
                                     .sm_lid = bits >> 3,
                                     .mtu_bytes = bits & 4096,
                                     .speeds_supported = bits >> 7,
                                     .speeds_enabled = bits >> 11,
                                     .lanes_supported = bits >> 13,
                                     .lanes_enabled = bits >> 17,
                                     .lmc = bits % 7,
                                     .lanes = bits % 13,
                                     .speed = bits % SPEED_COUNT,
                                     .state = bits % 5,
                                     .physical_state = bits % 6,
                                     .data_lanes = bits % 9,
                                     .is_sm = bits & 64,
                                     .peer_silent = bits & 128};
    }
    if (type != NODE_SWITCH || !random_below(seed, 4))
        return;
    fabric_size_routes(fabric, index, 1 + 32 * random_below(seed, 4), ROUTE_NONE);
    for (uint32_t lid = 0, choices = 1 + random_below(seed, 5); lid < node->route_count; lid++)
        node->routes[lid] =
            (uint8_t[]){ROUTE_NONE, 0, 3, 200, ROUTE_UNKNOWN}[random_below(seed, choices)];
}

TEST(any_saved_fabric_reads_back_the_same)
{
    for (uint64_t trial = 0, seed = 3; trial < 500; trial++) {
        struct fabric fabric = {0}, loaded = {0};
        for (uint64_t nodes = random_below(&seed, 16); nodes--;)
            add_random_node(&fabric, &seed);
        for (size_t tries = 2 * fabric.ports.count; tries--;) {
            uint32_t a = random_below(&seed, fabric.ports.count),
                     b = random_below(&seed, fabric.ports.count);
            const struct fabric_port *ports = fabric.ports.items;
            if (a != b && ports[a].number && ports[b].number &&
                (ports[a].peer & ports[b].peer) == NONE &&
                fabric_node_of(&fabric, a)->subnet == fabric_node_of(&fabric, b)->subnet)
                fabric_connect(&fabric, a, b);
        }
        ARRAY_EACH (subnet, fabric.subnets)
            *subnet = (struct fabric_subnet){random_next(&seed),         random_below(&seed, 4),
                                             random_below(&seed, 5),     trial % 2,
                                             {[3] = random_next(&seed)}, {[7] = random_next(&seed)},
                                             random_below(&seed, 9)};
        if (!scratch_save_and_load(&fabric, &loaded, &error))
            fail_msg("trial %" PRIu64 ": %s", trial, error.text);
        assert_same(&fabric, &loaded);
        fabric_free(&fabric);
        fabric_free(&loaded);
    }
}

TEST(damaged_or_foreign_tables_are_not_holes)
{
    static const char *const cases[][4] = {
        {"dump_fts", "0x0005 004", "0x0004 004", ":8: LID 4 is repeated"},
        {"dump_fts", "0x0005 004", "(lost)",
         ":12: the table of leaf1 should have 8 entries but has 7"},
        {"dump_fts", "guid 0x0000000000200003 (", "guid 0x0000000000200009 (",
         ":1: the topology has no switch"},
        {"dump_fts",
         "100003:", "100005:", ":8: LID 5 is port 0x0000000000100005 here but node00001"},
        {"dump_fts", "[0x0-0x8]", "[0x4-0x8]", ":1: this is only part of a table"},
        {"dump_fts", "[0x0-0x8]", "[0x0-0xffffff]", ":1: a table cannot go beyond LID 49151"},
        {"dump_fts", "  Lid  Out", "SubnGet(LFT) failed on switch", ":2: dump_fts could not read"},
        {"opensm-lfts.dump", "switch Lid 1 ", "switch Lid 9 ",
         ":1: leaf0 has LID 9 here but LID 1"},
        {"dump_fts",
         "0x8] of switch DR path slid 0; dlid 0; 0,1,3,2 guid 0x0000000000200003 (leaf1):\n  Lid",
         "0x9] of switch guid 0x200003 (leaf1):\n0x0009 001 portguid 0x100007: a\n",
         ":2: node00003 has LID 9 here but LID 8"},
        {"opensm-lfts.dump", "0x0002 001", "0x0002 0z1", ":3: this line is damaged"},
        {"opensm.fdbs", "0x0002 : 001  : 01   : yes\n", "",
         ":4: the lines before this one are missing"},
        {"opensm.fdbs", "0x0001 : 000  : 00   : yes\n0x0002 : 001", "0x0001 : 001\n0x0002 : 000",
         ":1: leaf0 has LID 2 here but LID 1"},
        {"topology.conf", "#", "#", "found no forwarding table"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(sample("ibnetdiscover-full"),
                       replaced(sample(cases[i][0]), cases[i][1], cases[i][2]), cases[i][3]);
}

TEST(damaged_topologies_are_refused)
{
    static const char *const cases[][3] = {
        {"Switch\t4 ", "Switch\t4000000 ", ":10: a node cannot have 4000000 ports"},
        {"Switch\t4 ", "Switch\t3 ", ":14: leaf1 has only 3 ports"},
        {"Switch\t4 ", "Swotch\t4 ", ":11: this port belongs to no node"},
        {"\"S-0000000000200001\"[2]", "\"S-0000000000200001\"[1]",
         ":13: leaf1[3] leads to spine0[1], but that port leads elsewhere"},
        {"lid 7 4xEDR", "lid 7 4x\nEDR", ":11: this line is damaged"},
        {"lid 7 4xEDR", "lid 99999 4xEDR", ":11: this line is damaged"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(replaced(sample("ibnetdiscover-full"), cases[i][0], cases[i][1]), NULL,
                       cases[i][2]);
    for (size_t i = 0; i < COUNT_OF(topologies); i++) {
        char *once = sample(topologies[i]);
        assert_refused(text_format("%s%s", once, once), NULL, "two dumps");
        free(once);
    }
    assert_refused(sample("dump_fts"), NULL, "found no topology");
    struct fabric fabric = {0};
    assert_false(formats_read_topology("/dev/zero", &fabric, &error));
    assert_non_null(strstr(error.text, ":1: this is not plain text"));
}

TEST(dumps_of_two_rails_in_one_file_are_two_subnets)
{
    char *first = sample("ibnetdiscover-full");
    char *second = replaced(sample("ibnetdiscover-full"), "20000", "30000");
    char *both = text_format("%s%s", first, second);
    struct fabric fabric;
    assert_true(load(both, NULL, &fabric));
    assert_int_equal(fabric.subnets.count, 2);
    assert_int_equal(fabric.nodes.items[fabric_find_node(&fabric, 0x300001)].subnet, 1);
    fabric_free(&fabric);
    free(first);
    free(second);
    free(both);
}

TEST(the_lid_that_ibroute_skips_is_unknown_rather_than_unrouted)
{
    char *topology = sample("ibnetdiscover-full");
    char *routes = replaced(sample("dump_fts"), "-0x8]", "-0x40]");
    struct fabric fabric;
    assert_true(load(topology, routes, &fabric));
    assert_int_equal(fabric_route(&fabric, 0, 63), ROUTE_NONE);
    assert_int_equal(fabric_route(&fabric, 0, 64), ROUTE_UNKNOWN);
    fabric_free(&fabric);
    free(topology);
    free(routes);
}

TEST(iblinkinfo_gives_the_cables_states_and_capabilities)
{
    for (size_t i = 0; i < 2; i++) {
        char *text = sample(i ? "iblinkinfo-lines" : "iblinkinfo");
        struct fabric whole, other;
        assert_true(load(text, NULL, &whole));
        const struct fabric_port *port = &whole.ports.items[tree_port(&whole, "leaf0", 4)];
        assert_int_equal(port->peer, tree_port(&whole, "spine1", 1));
        assert_true(port->state == PORT_ACTIVE && port->speed == SPEED_SDR && port->lanes == 4);
        assert_true(port->speeds_supported >> SPEED_QDR == 1 && port[1].state == PORT_DOWN);
        assert_true(fabric_is_host_port(&whole, fabric_find_port(&whole, 0x100007)));
        for (uint64_t trial = 0, seed = 1; trial < 40; trial++) {
            char *saved = as_saved_by_hand(text_format("%s", text), &seed);
            if (!load(saved, NULL, &other))
                fail_msg("%s", error.text);
            assert_same(&whole, &other);
            fabric_free(&other);
            free(saved);
        }
        for (size_t length = strlen(text); length--;) {
            text[length] = '\0';
            if (load(text, NULL, &other))
                assert_same(&whole, &other);
            fabric_free(&other);
        }
        fabric_free(&whole);
        free(text);
    }
}

TEST(what_a_file_lacks_is_unknown_and_what_cannot_be_is_refused)
{
    struct fabric fabric, saved = {0};
    char *text = sample("../data/cases/no-lids.topo");
    assert_true(load(text, NULL, &fabric) && scratch_save_and_load(&fabric, &saved, &error));
    assert_true(saved.ports.items && saved.ports.items[tree_port(&saved, "sw", 0)].lid_unknown);
    fabric_free(&fabric);
    fabric_free(&saved);
    free(text);
    text = sample("../data/cases/no-speeds.lst");
    assert_true(load(text, NULL, &fabric));
    assert_int_equal(fabric.ports.items[tree_port(&fabric, "sw", 1)].speed, SPEED_UNKNOWN);
    fabric_free(&fabric);
    free(text);
    assert_refused(sample("../data/cases/switch-as-adapter.lst"), NULL, "listed as an adapter");
    assert_refused(text_format("# IBDIAG\nSTART_NODES\n"), NULL, "Give ibdiagnet2.lst");
    assert_refused(text_format("---\n- topology: a\n  tree:\n"), NULL, "topology.yaml");
}

TEST(slurm_blocks_group_hosts_as_leaves_do)
{
    struct fabric fabric;
    assert_true(
        load("BlockName=b1 Nodes=n[1-2]\nBlockName=b2 Nodes=n3\nBlockName=b3\nBlockSizes=2,4\n",
             NULL, &fabric));
    uint32_t first = fabric_switch_of(&fabric, tree_port(&fabric, "n1", 1));
    assert_int_equal(fabric_switch_of(&fabric, tree_port(&fabric, "n2", 1)), first);
    assert_int_not_equal(fabric_switch_of(&fabric, tree_port(&fabric, "n3", 1)), first);
    assert_int_equal(fabric.nodes.count, 6);
    fabric_free(&fabric);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(iblinkinfo_gives_the_cables_states_and_capabilities),
        cmocka_unit_test(what_a_file_lacks_is_unknown_and_what_cannot_be_is_refused),
        cmocka_unit_test(slurm_blocks_group_hosts_as_leaves_do),
        cmocka_unit_test(every_format_gives_the_same_path),
        cmocka_unit_test(files_as_people_save_them_read_as_clean_ones),
        cmocka_unit_test(a_file_cut_anywhere_is_refused_or_lacks_nothing),
        cmocka_unit_test(changed_bytes_give_a_message_or_a_sound_fabric),
        cmocka_unit_test(any_saved_fabric_reads_back_the_same),
        cmocka_unit_test(damaged_or_foreign_tables_are_not_holes),
        cmocka_unit_test(damaged_topologies_are_refused),
        cmocka_unit_test(dumps_of_two_rails_in_one_file_are_two_subnets),
        cmocka_unit_test(the_lid_that_ibroute_skips_is_unknown_rather_than_unrouted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
