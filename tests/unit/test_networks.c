/* Telling rails from broken fabrics by trial alone. */
#include "job/networks.h"
#include "unit.h"

#include <stdio.h>

enum {
    PORTS_MAX = 128
};

struct outcome {
    uint32_t network[PORTS_MAX];
    uint32_t rail[PORTS_MAX]; /* as --rails same has it */
    enum rail_grounds grounds;
};

/* Port 2N is host N's mlx5_0. Ports with the same letter in `wired` reach each other; '-' is dead.
 */
static struct outcome sort_out(const char *wired, void (*address)(struct roster_port *, unsigned))
{
    struct roster roster = {0};
    for (unsigned i = 0; wired[i]; i++) {
        struct roster_port *port = ARRAY_ADD(roster.ports);
        *port = (struct roster_port){.number = 1, .has_verbs = true, .network = NONE};
        snprintf(port->host, sizeof port->host, "node%u", i / 2);
        snprintf(port->device, sizeof port->device, "mlx5_%u", i % 2);
        address(port, i);
    }
    struct networks networks;
    pair_list trials = {0};
    networks_begin(&networks, &roster, &trials);
    for (int stage = 0; stage < 2; stage++) {
        ARRAY_EACH (pair, trials)
            if (wired[pair->src] == wired[pair->dst] && wired[pair->src] != '-')
                networks_join(&networks, *pair);
        networks_list_last_trials(&networks, &trials);
    }
    struct outcome outcome = {.grounds = networks_finish(&networks, 1)};
    ARRAY_EACH (port, roster.ports)
        port->rail = port->network;
    roster_split_rails_by_device(&roster);
    for (unsigned i = 0; wired[i]; i++) {
        outcome.network[i] = roster.ports.items[i].network;
        outcome.rail[i] = roster.ports.items[i].rail;
    }
    ARRAY_FREE(trials);
    roster_free(&roster);
    return outcome;
}

static void assert_groups(const uint32_t *groups, const char *expected)
{
    for (unsigned i = 0; expected[i]; i++)
        for (unsigned j = 0; expected[j]; j++)
            assert_int_equal(groups[i] == groups[j], expected[i] == expected[j]);
}

static void assert_networks(struct outcome outcome, const char *expected)
{
    assert_groups(outcome.network, expected);
}

static void assert_rails(struct outcome outcome, const char *expected)
{
    assert_groups(outcome.rail, expected);
}

static void unique_lids(struct roster_port *port, unsigned index)
{
    port->lid = (uint16_t)(index + 2);
}

static void lids_by_host(struct roster_port *port, unsigned index)
{
    port->lid = (uint16_t)(index / 2 + 2);
}

static void one_ip_network(struct roster_port *port, unsigned index)
{
    port->layer = LAYER_ETHERNET;
    memcpy(port->gid, (uint8_t[16]){[10] = 0xff, 0xff, 10, 0, 0, index + 1}, sizeof port->gid);
    port->gid_network_bits = 120;
}

static void ip_network_by_device(struct roster_port *port, unsigned index)
{
    one_ip_network(port, index);
    port->gid[14] = index % 2;
}

TEST(repeated_lids_prove_two_rails)
{
    struct outcome outcome = sort_out("abababababababab", lids_by_host);
    assert_networks(outcome, "abababababababab");
    assert_int_equal(outcome.grounds, RAILS_PROVEN);
}

TEST(rails_that_nothing_proves_are_marked_as_assumed)
{
    struct outcome outcome = sort_out("abababababababab", unique_lids);
    assert_networks(outcome, "abababababababab");
    assert_int_equal(outcome.grounds, RAILS_DOUBTFUL);
}

TEST(a_host_with_swapped_cables_follows_its_cables)
{
    assert_networks(sort_out("ababbaababababab", unique_lids), "ababbaababababab");
}

TEST(a_dead_port_stays_on_its_rail_so_that_it_fails)
{
    assert_networks(sort_out("ababa-ababababab", lids_by_host), "abababababababab");
    assert_networks(sort_out("aaaaa-aaaaaaaaaa", unique_lids), "aaaaaaaaaaaaaaaa");
}

TEST(a_cut_off_leaf_is_no_rail)
{
    assert_networks(sort_out("aaaaaaaabbbbbbbb", unique_lids), "aaaaaaaaaaaaaaaa");
    assert_networks(sort_out("aaaaaaaaabababab", unique_lids), "aaaaaaaaaaaaaaaa");
    assert_networks(sort_out("ababababacacacac", lids_by_host), "abababababababab");
}

TEST(a_cut_off_part_waits_for_its_own_rail)
{
    assert_networks(sort_out("abababa-cdcd-dcd", lids_by_host), "abababababababab");
}

static void first_rail_discovered(struct roster_port *port, unsigned index)
{
    port->lid = (uint16_t)(index % 2 * 100 + index / 2 + 2);
    port->network = index % 2 || !index ? NONE : 0;
}

TEST(a_rail_that_could_not_be_read_is_not_added_to_one_that_could)
{
    struct outcome outcome = sort_out("abababababababab", first_rail_discovered);
    assert_networks(outcome, "abababababababab");
    assert_int_equal(outcome.network[0], 0);
    assert_networks(sort_out("aaaaaaaaaaaaaaaa", first_rail_discovered), "aaaaaaaaaaaaaaaa");
}

TEST(many_lids_that_interleave_show_one_broken_subnet)
{
    char wired[PORTS_MAX + 1] = "", as_one[PORTS_MAX + 1] = "";
    for (unsigned i = 0; i < PORTS_MAX; i++) {
        wired[i] = "ab"[i % 2];
        as_one[i] = 'a';
    }
    assert_networks(sort_out(wired, unique_lids), as_one);
    assert_networks(sort_out(wired, first_rail_discovered), wired);
}

TEST(one_ip_network_in_two_parts_is_broken)
{
    assert_networks(sort_out("abababababababab", one_ip_network), "aaaaaaaaaaaaaaaa");
}

TEST(each_cable_of_a_switchless_ring_is_a_network)
{
    /* The last ring visits the hosts in the order 0, 4, 1, 5, 2, 6, 3, 7. */
    static const char *const rings[] = {"abab", "acbacb", "adbacbdc", "hadebcfgabcdefgh"};
    for (size_t i = 0; i < COUNT_OF(rings); i++) {
        struct outcome outcome = sort_out(rings[i], one_ip_network);
        assert_networks(outcome, rings[i]);
        assert_rails(outcome, rings[i]);
        assert_int_equal(outcome.grounds, RAILS_PLAUSIBLE);
    }
}

TEST(a_dead_cable_in_a_ring_is_still_tested)
{
    assert_networks(sort_out("a-ba-b", one_ip_network), "acbacb");
}

static void arbitrary_names(struct roster_port *port, unsigned index)
{
    unique_lids(port, index);
    snprintf(port->device, sizeof port->device, "mlx5_%u", index / 2 + index % 2);
}

TEST(device_names_decide_nothing)
{
    assert_networks(sort_out("abababababababab", arbitrary_names), "abababababababab");
    assert_networks(sort_out("aaaaaaaaabababab", arbitrary_names), "aaaaaaaaaaaaaaaa");
    assert_networks(sort_out("aaaaaaaabbbbbbbb", arbitrary_names), "aaaaaaaaaaaaaaaa");
    assert_rails(sort_out("aaaaaaaaaaaaaaaa", arbitrary_names), "abababababababab");
}

static void third_host_addressed_the_other_way(struct roster_port *port, unsigned index)
{
    ip_network_by_device(port, index);
    port->gid[14] ^= index / 2 == 2;
}

TEST(the_same_rail_follows_cables_then_addresses_then_names)
{
    assert_rails(sort_out("ababbaab", unique_lids), "ababbaab");
    assert_rails(sort_out("aaaaaaaa", third_host_addressed_the_other_way), "ababbaab");
    assert_rails(sort_out("aaaaaaaa", one_ip_network), "abababab");
}

static void three_ports_a_host(struct roster_port *port, unsigned index)
{
    one_ip_network(port, index);
    snprintf(port->host, sizeof port->host, "node%u", index / 3);
    snprintf(port->device, sizeof port->device, "mlx5_%u", index % 3);
    port->gid[14] = index % 3;
}

TEST(one_rail_cut_off_from_routed_ones_is_doubtful)
{
    assert_int_equal(sort_out("abcabcabc", three_ports_a_host).grounds, RAILS_PLAUSIBLE);
    assert_int_equal(sort_out("aabaabaab", three_ports_a_host).grounds, RAILS_DOUBTFUL);
}

TEST(ip_networks_are_one_when_routed_and_else_rails)
{
    assert_networks(sort_out("aaaaaaaaaaaaaaaa", ip_network_by_device), "aaaaaaaaaaaaaaaa");
    assert_networks(sort_out("abababababababab", ip_network_by_device), "abababababababab");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(repeated_lids_prove_two_rails),
        cmocka_unit_test(rails_that_nothing_proves_are_marked_as_assumed),
        cmocka_unit_test(a_host_with_swapped_cables_follows_its_cables),
        cmocka_unit_test(a_dead_port_stays_on_its_rail_so_that_it_fails),
        cmocka_unit_test(a_cut_off_leaf_is_no_rail),
        cmocka_unit_test(a_cut_off_part_waits_for_its_own_rail),
        cmocka_unit_test(a_rail_that_could_not_be_read_is_not_added_to_one_that_could),
        cmocka_unit_test(many_lids_that_interleave_show_one_broken_subnet),
        cmocka_unit_test(one_ip_network_in_two_parts_is_broken),
        cmocka_unit_test(each_cable_of_a_switchless_ring_is_a_network),
        cmocka_unit_test(a_dead_cable_in_a_ring_is_still_tested),
        cmocka_unit_test(device_names_decide_nothing),
        cmocka_unit_test(the_same_rail_follows_cables_then_addresses_then_names),
        cmocka_unit_test(one_rail_cut_off_from_routed_ones_is_doubtful),
        cmocka_unit_test(ip_networks_are_one_when_routed_and_else_rails),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
