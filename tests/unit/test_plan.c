#include "ibmatrix/record.h"
#include "plan_audit.h"
#include "tree.h"
#include "unit.h"

#include <stdio.h>

struct scene {
    struct fabric fabric;
    struct roster roster;
    struct settings settings;
    struct plan plan;
};

#define INPUT(scene)                                                                               \
    (&(struct plan_input){&(scene)->fabric, &(scene)->roster, &(scene)->settings, {0}})

static struct scene tree(unsigned leaves, unsigned spines, unsigned hosts_per_leaf)
{
    struct scene scene = {.settings = settings_default()};
    tree_build(&scene.fabric, leaves, spines, hosts_per_leaf);
    roster_from_fabric(&scene.roster, &scene.fabric);
    return scene;
}

static struct scene unplaced(unsigned ports)
{
    struct scene scene = {.settings = settings_default()};
    for (unsigned i = 0; i < ports; i++)
        ARRAY_ADD(scene.roster.ports)->fabric_port = NONE;
    return scene;
}

static void finish(struct scene *scene)
{
    plan_free(&scene->plan);
    roster_free(&scene->roster);
    fabric_free(&scene->fabric);
}

static void set_speed(struct scene *scene, uint32_t port, enum link_speed speed)
{
    struct fabric_port *ports = scene->fabric.ports.items;
    if (ports[port].peer != NONE)
        ports[port].speed = ports[ports[port].peer].speed = speed;
    ARRAY_EACH (member, scene->roster.ports)
        member->link_gbps = (float)fabric_link_gbps(&scene->fabric, member->fabric_port);
}

static size_t round_of(const struct plan *plan, uint16_t src, uint16_t dst)
{
    for (size_t index = 0; index < plan->round_ends.count; index++) {
        struct plan_round round = plan_round(plan, index);
        for (size_t i = 0; i < round.count; i++)
            if (round.items[i].src == src && round.items[i].dst == dst)
                return index;
    }
    return NONE;
}

/* What holds for every plan, even of the load test. */
static struct plan_audit audit_ports(struct scene *scene)
{
    struct plan_audit audit = plan_audit(INPUT(scene), &scene->plan, true);
    assert_int_equal(audit.port_clashes, 0);
    for (size_t index = 0; index < scene->plan.round_ends.count; index++) {
        struct plan_round round = plan_round(&scene->plan, index);
        assert_true(round.count > 0);
        for (size_t i = 0; i < round.count && scene->settings.bidirectional; i++) {
            size_t back = 0;
            while (back < round.count && round.items[back].src != round.items[i].dst)
                back++;
            assert_true(back < round.count && round.items[back].dst == round.items[i].src);
        }
    }
    return audit;
}

static struct plan_audit scan(struct scene *scene)
{
    plan_free(&scene->plan);
    plan_scan(INPUT(scene), &scene->plan);
    struct plan_audit audit = audit_ports(scene);
    assert_int_equal(audit.overloads + audit.wrong_pairs + audit.untouched_ports, 0);
    assert_true(scene->settings.quick || !audit.missing_pairs);
    return audit;
}

TEST(with_nothing_known_a_scan_takes_the_fewest_rounds)
{
    for (unsigned ports = 2; ports <= 33; ports++) {
        struct scene scene = unplaced(ports);
        scan(&scene);
        assert_int_equal(scene.plan.round_ends.count, ports - 1);
        scene.settings.bidirectional = true;
        scan(&scene);
        assert_int_equal(scene.plan.round_ends.count, ports - 1 + ports % 2);
        scene.settings.quick = true;
        scan(&scene);
        assert_in_range(scene.plan.round_ends.count, 1, 5);
        scene.settings.bidirectional = false;
        assert_true(scan(&scene).queue_pairs <= 2 * ports);
        assert_in_range(scene.plan.round_ends.count, 1, 5);
        finish(&scene);
    }
}

TEST(fewer_than_two_ports_make_an_empty_plan)
{
    for (unsigned ports = 0; ports < 2; ports++) {
        struct scene scene = unplaced(ports);
        plan_scan(INPUT(&scene), &scene.plan);
        plan_load(INPUT(&scene), &scene.plan);
        plan_alone(INPUT(&scene), &(pair_list){0}, &scene.plan);
        scene.settings.quick = true;
        plan_scan(INPUT(&scene), &scene.plan);
        assert_int_equal(scene.plan.round_ends.count, 0);
        finish(&scene);
    }
}

TEST(rails_run_in_the_same_rounds)
{
    struct scene scene = unplaced(25);
    for (unsigned i = 0; i < 25; i++)
        scene.roster.ports.items[i].rail = i == 24 ? NONE : i % 3;
    scan(&scene);
    assert_int_equal(scene.plan.round_ends.count, 7);
    finish(&scene);
}

TEST(a_regular_tree_meets_its_bound_and_covers_its_links_first)
{
    struct scene scene = tree(8, 4, 4);
    struct plan_audit audit = scan(&scene);
    assert_int_equal(scene.plan.round_ends.count, audit.bound);
    assert_int_equal(audit.rounds_to_cover, 1);
    scene.settings.quick = true;
    audit = scan(&scene);
    assert_in_range(scene.plan.round_ends.count, 3, 8);
    assert_int_equal(audit.links_missed, 0);
    assert_int_equal(audit.links_distinct, audit.links_in_use);
    assert_true(audit.queue_pairs < 0.7 * scene.plan.pairs.count);
    finish(&scene);
}

/* Pinned flows follow the tables, and others do not. Up to three sprayed rounds follow either. */
TEST(a_quick_scan_of_a_complete_tree_takes_ten_rounds_at_most_under_adaptive_routing)
{
    static const struct tree_shape shapes[] = {
        {.leaves = 4, .spines = 2, .ports_per_leaf = 2},
        {.leaves = 16, .spines = 8, .ports_per_leaf = 8},
        {.pods = 8, .leaves = 4, .spines = 4, .cores = 4, .ports_per_leaf = 4},
        {.pods = 12, .leaves = 6, .spines = 6, .cores = 6, .ports_per_leaf = 6},
    };
    for (size_t i = 0; i < 2 * COUNT_OF(shapes); i++) {
        struct scene scene = {.settings = settings_default()};
        tree_build_shape(&scene.fabric, &shapes[i / 2]);
        roster_from_fabric(&scene.roster, &scene.fabric);
        bool is_pinned = i % 2;
        scene.settings.quick = true;
        scene.settings.routing = is_pinned ? ROUTING_STATIC : ROUTING_ADAPTIVE;
        plan_scan(INPUT(&scene), &scene.plan);
        struct plan_audit audit = plan_audit(INPUT(&scene), &scene.plan, is_pinned);
        assert_int_equal(audit.untouched_ports + audit.links_missed, 0);
        assert_in_range(scene.plan.round_ends.count + SPRAYED_ROUNDS_MAX, 1, 10);
        finish(&scene);
    }
}

/* Only leaf0 sends over spine1, and by one uplink, so each of that spine's links down to the other
 * leaves takes a round of its own. */
TEST(a_quick_scan_is_long_only_where_one_link_alone_leads_to_many)
{
    struct scene scene = tree(20, 2, 2);
    for (unsigned leaf = 1; leaf < 20; leaf++)
        for (unsigned host = 0; host < 40; host++)
            if (host / 2 != leaf)
                scene.fabric.nodes.items[40 + leaf].routes[host + 1] = 3;
    struct quick_bound bound = plan_audit_quick_bound(INPUT(&scene));
    assert_int_equal(bound.rounds, 19);
    assert_int_equal(bound.link, tree_port(&scene.fabric, "leaf0", 4));
    scene.settings.quick = true;
    assert_int_equal(scan(&scene).links_missed, 0);
    assert_in_range(scene.plan.round_ends.count, bound.rounds, bound.rounds + 2);
    finish(&scene);
}

TEST(a_torus_and_a_dragonfly_get_sound_plans_near_their_bounds)
{
    for (unsigned is_torus = 0; is_torus < 2; is_torus++) {
        struct scene scene = {.settings = settings_default()};
        if (is_torus)
            tree_build_torus(&scene.fabric, 4, 2);
        else
            tree_build_dragonfly(&scene.fabric, 2);
        roster_from_fabric(&scene.roster, &scene.fabric);
        struct plan_audit audit = scan(&scene);
        assert_in_range(scene.plan.round_ends.count, audit.bound, audit.bound * 6 / 5);
        scene.settings.quick = true;
        assert_int_equal(scan(&scene).links_missed, 0);
        assert_in_range(scene.plan.round_ends.count, 1, 8);
        finish(&scene);
    }
}

TEST(a_fast_trunk_carries_two_slow_hosts)
{
    struct scene scene = tree(2, 1, 4);
    scan(&scene);
    assert_int_equal(scene.plan.round_ends.count, 16);
    set_speed(&scene, tree_port(&scene.fabric, "spine0", 1), SPEED_HDR);
    set_speed(&scene, tree_port(&scene.fabric, "spine0", 2), SPEED_HDR);
    scan(&scene);
    assert_in_range(scene.plan.round_ends.count, 8, 9);
    finish(&scene);
}

/* The audit follows the tables, which the plan is made without. */
TEST(without_tables_no_uplink_is_shared)
{
    for (unsigned variant = 0; variant < 8; variant++) {
        struct scene truth = tree(2 + variant / 4, 1, 4), blind = tree(2 + variant / 4, 1, 4);
        ARRAY_EACH (node, blind.fabric.nodes) {
            free(node->routes);
            node->routes = NULL;
            node->route_count = 0;
        }
        truth.settings.quick = blind.settings.quick = variant & 1;
        truth.settings.bidirectional = blind.settings.bidirectional = variant & 2;
        plan_scan(INPUT(&blind), &truth.plan);
        struct plan_audit audit = audit_ports(&truth);
        assert_int_equal(audit.overloads + audit.links_missed + audit.untouched_ports, 0);
        assert_true(truth.plan.round_ends.count <= (variant & 1 ? 6 : audit.bound * 3 / 2));
        finish(&truth);
        finish(&blind);
    }
}

TEST(adaptive_routing_fills_a_leafs_uplinks_together)
{
    struct scene scene = tree(4, 2, 4);
    scene.settings.routing = ROUTING_ADAPTIVE;
    plan_scan(INPUT(&scene), &scene.plan);
    assert_int_equal(audit_ports(&scene).missing_pairs, 0);
    assert_in_range(scene.plan.round_ends.count, 24, 26);
    for (size_t index = 0; index < scene.plan.round_ends.count; index++) {
        unsigned up[4] = {0}, down[4] = {0};
        struct plan_round round = plan_round(&scene.plan, index);
        for (const struct pair *pair = round.items; pair < round.items + round.count; pair++)
            assert_true(pair->src / 4 == pair->dst / 4 ||
                        (++up[pair->src / 4] <= 2 && ++down[pair->dst / 4] <= 2));
    }
    finish(&scene);
}

TEST(ports_on_one_pcie_link_share_it_only_where_it_has_room)
{
    for (unsigned pcie_gbps = 113; pcie_gbps <= 226; pcie_gbps += 113) {
        struct scene scene = unplaced(6);
        for (unsigned i = 0; i < 6; i++) {
            struct roster_port *port = &scene.roster.ports.items[i];
            snprintf(port->host, sizeof port->host, "node%u", i / 2);
            TEXT_COPY(port->pcie_bottleneck, "0000:3b:00.0");
            port->pcie_gbps = (float)pcie_gbps;
            port->link_gbps = 100;
        }
        scan(&scene);
        assert_in_range(scene.plan.round_ends.count, pcie_gbps == 113 ? 10 : 5,
                        pcie_gbps == 113 ? 12 : 5);
        for (size_t index = 0; index < scene.plan.round_ends.count && pcie_gbps == 113; index++) {
            unsigned out[3] = {0}, in[3] = {0};
            struct plan_round round = plan_round(&scene.plan, index);
            for (size_t i = 0; i < round.count; i++)
                assert_true(!out[round.items[i].src / 2]++ && !in[round.items[i].dst / 2]++);
        }
        finish(&scene);
    }
}

static void plan_given(struct scene *scene, bool alone, struct pair *items, size_t count)
{
    plan_free(&scene->plan);
    (alone ? plan_alone : plan_pairs)(INPUT(scene), &(pair_list){items, count, count},
                                      &scene->plan);
}

TEST(given_pairs_run_once_each)
{
    struct scene scene = tree(2, 1, 4);
    struct pair pairs[] = {{0, 4}, {1, 5}, {0, 4}, {4, 0}, {2, 2}};
    plan_given(&scene, false, pairs, COUNT_OF(pairs));
    assert_int_equal(scene.plan.pairs.count, 3);
    assert_int_not_equal(round_of(&scene.plan, 0, 4), round_of(&scene.plan, 1, 5));
    scene.settings.bidirectional = true;
    plan_given(&scene, false, pairs, COUNT_OF(pairs));
    assert_int_equal(audit_ports(&scene).wrong_pairs, 0);
    assert_int_equal(scene.plan.pairs.count, 4);
    finish(&scene);
}

TEST(follow_ups_share_nothing_that_they_might_cross)
{
    struct scene scene = tree(4, 2, 4);
    struct pair pairs[] = {{0, 4}, {1, 5}, {8, 12}, {4, 0}};
    plan_given(&scene, true, pairs, COUNT_OF(pairs));
    assert_int_equal(round_of(&scene.plan, 0, 4), round_of(&scene.plan, 1, 5));
    assert_int_not_equal(round_of(&scene.plan, 0, 4), round_of(&scene.plan, 4, 0));
    scene.settings.routing = ROUTING_ADAPTIVE;
    plan_given(&scene, true, pairs, 3);
    assert_int_not_equal(round_of(&scene.plan, 0, 4), round_of(&scene.plan, 1, 5));
    assert_int_equal(scene.plan.round_ends.count, 2);
    scene.roster.ports.items[12].fabric_port = NONE;
    plan_given(&scene, true, pairs, 3);
    assert_int_equal(scene.plan.round_ends.count, 3);
    finish(&scene);
}

TEST(a_follow_up_has_its_way_back_to_itself)
{
    struct scene scene = tree(2, 1, 4);
    struct pair pairs[] = {{0, 4}, {5, 1}};
    plan_given(&scene, true, pairs, COUNT_OF(pairs));
    assert_int_equal(scene.plan.round_ends.count, 2);
    finish(&scene);
}

TEST(load_has_every_port_send_and_joins_every_pair_of_leaves)
{
    struct scene scene = tree(12, 2, 4);
    plan_load(INPUT(&scene), &scene.plan);
    audit_ports(&scene);
    assert_in_range(scene.plan.round_ends.count, 2, 8);
    assert_int_equal(scene.plan.pairs.count, 48 * scene.plan.round_ends.count);
    bool joined[12][12] = {0};
    for (size_t i = 0; i < scene.plan.pairs.count; i++) {
        struct pair pair = scene.plan.pairs.items[i];
        assert_true(i >= 48 || pair.src / 24 != pair.dst / 24);
        joined[pair.src / 4][pair.dst / 4] = true;
    }
    for (unsigned i = 0; i < 12 * 12; i++)
        assert_int_equal(joined[i / 12][i % 12], i / 12 != i % 12);
    finish(&scene);
}

/* Mixed rates, a part of the hosts, two rails, and tables with detours, holes, loops and gaps. */
static struct scene random_scene(uint64_t *random)
{
    unsigned leaves = 1 + random_below(random, 6), spines = 1 + random_below(random, 4);
    struct scene scene = tree(leaves, spines, 1 + random_below(random, 6));
    size_t hosts = scene.roster.ports.count;
    scene.settings.bidirectional = random_below(random, 3) == 0;
    for (uint64_t left = random_below(random, 8); left; left--)
        set_speed(&scene, random_below(random, scene.fabric.ports.count),
                  SPEED_QDR + random_below(random, 6));
    for (uint64_t left = random_below(random, 12); left; left--) {
        struct fabric_node *node =
            &scene.fabric.nodes.items[hosts + random_below(random, leaves + spines)];
        uint8_t entries[] = {ROUTE_NONE, ROUTE_UNKNOWN, node->port_count};
        /* A wrong turn can put both directions of a pair on one link, which no plan can help. */
        size_t kinds = COUNT_OF(entries) - scene.settings.bidirectional;
        node->routes[1 + random_below(random, hosts)] = entries[random_below(random, kinds)];
    }
    unsigned rails = 1 + random_below(random, 2);
    ARRAY_EACH (port, scene.roster.ports)
        port->rail = random_below(random, 5) ? random_below(random, rails) : NONE;
    return scene;
}

TEST(random_fabrics_get_sound_plans)
{
    for (uint64_t seed = 1; seed <= 600; seed++) {
        uint64_t random = seed;
        struct scene scene = random_scene(&random);
        scan(&scene);
        scene.settings.quick = true;
        assert_int_equal(scan(&scene).links_missed, 0);
        size_t senders = plan_audit(INPUT(&scene), &(struct plan){0}, false).untouched_ports;
        plan_free(&scene.plan);
        plan_load(INPUT(&scene), &scene.plan);
        audit_ports(&scene);
        ARRAY_EACH (pair, scene.plan.pairs)
            assert_true(roster_pair_is_tested(&scene.roster, pair->src, pair->dst));
        if (!scene.settings.bidirectional)
            assert_int_equal(scene.plan.pairs.count, senders * scene.plan.round_ends.count);
        finish(&scene);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(with_nothing_known_a_scan_takes_the_fewest_rounds),
        cmocka_unit_test(fewer_than_two_ports_make_an_empty_plan),
        cmocka_unit_test(rails_run_in_the_same_rounds),
        cmocka_unit_test(a_regular_tree_meets_its_bound_and_covers_its_links_first),
        cmocka_unit_test(
            a_quick_scan_of_a_complete_tree_takes_ten_rounds_at_most_under_adaptive_routing),
        cmocka_unit_test(a_quick_scan_is_long_only_where_one_link_alone_leads_to_many),
        cmocka_unit_test(a_torus_and_a_dragonfly_get_sound_plans_near_their_bounds),
        cmocka_unit_test(a_fast_trunk_carries_two_slow_hosts),
        cmocka_unit_test(without_tables_no_uplink_is_shared),
        cmocka_unit_test(adaptive_routing_fills_a_leafs_uplinks_together),
        cmocka_unit_test(ports_on_one_pcie_link_share_it_only_where_it_has_room),
        cmocka_unit_test(given_pairs_run_once_each),
        cmocka_unit_test(follow_ups_share_nothing_that_they_might_cross),
        cmocka_unit_test(a_follow_up_has_its_way_back_to_itself),
        cmocka_unit_test(load_has_every_port_send_and_joins_every_pair_of_leaves),
        cmocka_unit_test(random_fabrics_get_sound_plans),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
