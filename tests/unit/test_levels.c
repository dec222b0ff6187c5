/* A half-built or half-powered fabric gets the levels that it has when full. */
#include "fabric_case.h"
#include "ibmatrix/formats.h"

#include <unistd.h>

static struct fabric *const fabric = &case_record.fabric;

static uint32_t add_switches(unsigned count)
{
    uint32_t first = (uint32_t)fabric->nodes.count;
    while (count--)
        fabric_add_node(fabric, 0, NODE_SWITCH, 1 + fabric->nodes.count, 64, "switch");
    return first;
}

static uint32_t free_port(uint32_t node)
{
    uint32_t port = fabric_port_of(fabric, node, 1);
    while (fabric->ports.items[port].peer != NONE)
        port++;
    return port;
}

static void join(uint32_t a, uint32_t b)
{
    fabric_connect(fabric, free_port(a), free_port(b));
}

static void add_hosts(uint32_t node, unsigned count)
{
    while (count--)
        join(fabric_add_node(fabric, 0, NODE_ADAPTER, 1 + fabric->nodes.count, 1, "host"), node);
}

/* Each builder adds the roots first, and returns their number. */
static unsigned build_pods(unsigned pods, unsigned leaves, unsigned spines, unsigned cores_each)
{
    add_switches(spines * cores_each);
    for (unsigned pod = 0; pod < pods; pod++) {
        uint32_t spine = add_switches(spines), leaf = add_switches(leaves);
        for (unsigned i = 0; i < spines * cores_each; i++)
            join(spine + i / cores_each, i);
        for (unsigned i = 0; i < leaves * spines; i++)
            join(leaf + i / spines, spine + i % spines);
        for (unsigned i = 0; i < leaves; i++)
            add_hosts(leaf + i, 3);
    }
    return cores_each ? spines * cores_each : spines;
}

/* Leaves on neighbouring line cards of one director. */
static unsigned build_director(unsigned roots, unsigned cards, unsigned uplinks,
                               unsigned leaves_each)
{
    add_switches(roots);
    uint32_t card = add_switches(cards), leaf = add_switches(cards * leaves_each);
    for (unsigned i = 0; i < roots * cards; i++)
        join(card + i / roots, i % roots);
    for (unsigned i = 0; i < cards * leaves_each; i++) {
        for (unsigned uplink = 0; uplink < uplinks; uplink++)
            join(leaf + i, card + (i + uplink) % cards);
        add_hosts(leaf + i, 3);
    }
    return roots;
}

static unsigned between(uint64_t *seed, unsigned least, unsigned most)
{
    return least + (unsigned)random_below(seed, most - least + 1);
}

static void remove_hosts(uint64_t *seed, double share, bool whole_leaves)
{
    uint64_t salt = random_next(seed);
    for (uint32_t port = 0; port < fabric->ports.count; port++) {
        if (!fabric_is_host_port(fabric, port))
            continue;
        uint64_t of_leaf = salt + fabric_switch_of(fabric, port);
        if (random_fraction(whole_leaves ? &of_leaf : seed) < share) {
            fabric->ports.items[fabric->ports.items[port].peer].peer = NONE;
            fabric->ports.items[port].peer = NONE;
        }
    }
}

/* The roots must be these, or be reported as unknown. Returns whether they were decided. */
static bool has_roots(const uint64_t *guids, size_t count, const char *name, unsigned trial)
{
    case_expect(NULL);
    const struct fabric_summary *summary = &case_diagnosis.fabric;
    if (!summary->root_guids.count) {
        case_finding("unknown-roots", "do not decide");
        return false;
    }
    if (summary->root_guids.count != count ||
        memcmp(summary->root_guids.items, guids, count * sizeof *guids) != 0)
        fail_msg("%s, trial %u: %zu roots for %zu", name, trial, summary->root_guids.count, count);
    return true;
}

TEST(generated_trees_keep_their_roots_without_most_hosts)
{
    uint64_t seed = 1, guids[64];
    for (size_t i = 0; i < COUNT_OF(guids); i++)
        guids[i] = i + 1;
    unsigned decided = 0, trials = 1500;
    for (unsigned trial = 0; trial < trials; trial++) {
        case_teardown(NULL);
        unsigned a = between(&seed, 2, 6), b = between(&seed, 2, 6), c = between(&seed, 2, 6);
        unsigned roots = trial % 3 == 0   ? build_pods(1, a * b, c, 0)
                         : trial % 3 == 1 ? build_pods(between(&seed, 1, 6), a, b, c)
                                          : build_director(a, 2 * b + c - 2, b, 1 + trial % 4 / 2);
        remove_hosts(&seed, between(&seed, 0, 9) / 10.0, trial % 2);
        if (has_roots(guids, roots, "generated", trial))
            decided++;
        else
            assert_int_equal(case_diagnosis.fabric.host_ports, 0);
    }
    print_message("%u of %u decided; the rest had no host left\n", decided, trials);
}

TEST(real_trees_keep_their_roots_without_most_hosts)
{
    static const struct {
        const char *name;
        size_t roots;
    } dumps[] = {{"avakas/ports.txt", 9},
                 {"plafrim2/ports.txt", 2},
                 {"loginoff/topo", 2},
                 {"topograph/example.out", 9},
                 {"ufm-director/ibnetdiscover_director.txt", 80},
                 {"selene-compute/selene.compute.txt", 140}};
    const char *shared = SOURCE_DIR "/../shared";
    if (access(shared, F_OK) != 0)
        skip();
    for (size_t i = 0; i < COUNT_OF(dumps); i++) {
        char *path = text_format("%s/fabrics/%s", shared, dumps[i].name);
        uint64_t seed = 1, guids[256];
        size_t count = 0;
        unsigned decided = 0, empty = 0, trials = 20;
        for (unsigned trial = 0; trial < trials; trial++) {
            case_teardown(NULL);
            assert_true(formats_read_topology(path, fabric, &(struct error){""}));
            remove_hosts(&seed, trial ? LESSER(0.3 + trial * 0.05, 0.9) : 0, trial % 2);
            if (!trial) {
                case_expect(NULL);
                count = case_diagnosis.fabric.root_guids.count;
                assert_int_equal(count, dumps[i].roots);
                memcpy(guids, case_diagnosis.fabric.root_guids.items, count * sizeof *guids);
            }
            decided += has_roots(guids, count, dumps[i].name, trial);
            empty += !case_diagnosis.fabric.host_ports;
        }
        print_message("%s: %u of %u decided; %u had no host left\n", dumps[i].name, decided, trials,
                      empty);
        assert_true(4 * decided >= 3 * (trials - empty));
        free(path);
    }
}

TEST(a_tree_that_reads_the_same_upside_down_gets_no_roots)
{
    add_switches(8);
    for (unsigned i = 0; i < 16; i++)
        join(i / 4, 4 + i % 4);
    add_hosts(0, 2);
    add_hosts(4, 1);
    assert_false(has_roots(NULL, 0, "symmetric", 0));
    case_record.settings.must_be_fat_tree = true;
    case_expect("fault:unassigned-lid warning:unknown-roots");
}

static void assert_no_levels(void)
{
    case_expect(NULL);
    const struct fabric_summary *summary = &case_diagnosis.fabric;
    assert_int_equal(summary->leaves + summary->roots + summary->root_guids.count, 0);
}

TEST(a_torus_or_a_dragonfly_has_no_leaves_or_roots)
{
    uint64_t seed = 1;
    for (unsigned side = 3; side <= 8; side++) {
        case_teardown(NULL);
        add_switches(side * side);
        for (unsigned i = 0; i < side * side; i++) {
            join(i, i / side * side + (i + 1) % side);
            join(i, (i + side) % (side * side));
            add_hosts(i, 4);
        }
        assert_no_levels();
        case_finding("not-fat-tree", "The subnet is not a fat tree");
        remove_hosts(&seed, 0.7, false);
        assert_no_levels();

        case_teardown(NULL);
        add_switches(side * (side + 1));
        for (unsigned i = 0; i < side * (side + 1); i++) {
            for (unsigned other = i / side * side; other < i; other++)
                join(i, other);
            if (i % side >= i / side)
                join(i, (i % side + 1) * side + i / side);
            add_hosts(i, 4);
        }
        assert_no_levels();
        remove_hosts(&seed, 0.7, false);
        assert_no_levels();
    }
}

static void load_case(const char *name)
{
    case_teardown(NULL);
    char *path = text_format(SOURCE_DIR "/tests/data/cases/%s", name);
    assert_true(formats_read_topology(path, fabric, &(struct error){""}));
    free(path);
    case_expect(NULL);
}

TEST(an_empty_leaf_under_a_director_is_no_root)
{
    load_case("empty-leaf.topo");
    assert_int_equal(case_diagnosis.fabric.leaves, 4);
    assert_true(
        has_roots((uint64_t[]){case_node("top0")->guid, case_node("top1")->guid}, 2, "", 0));
}

TEST(a_host_on_a_spine_and_a_cable_between_leaves_move_no_level)
{
    load_case("host-on-spine.topo");
    assert_int_equal(case_diagnosis.fabric.leaves, 6);
    assert_int_equal(case_diagnosis.fabric.roots, 3);
    assert_int_equal(case_diagnosis.findings.all.count, 3);
    case_finding("not-checked", "Routes");
    case_finding("not-fat-tree", "joins two switches of one level");
    case_finding("not-fat-tree", "spine0 is above the leaves");
}

TEST(a_name_that_repeats_comes_with_its_guid)
{
    load_case("same-names.topo");
    case_finding("not-fat-tree", ") lacks 1 cable to Factory Switch Name (0x");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FABRIC_TEST(generated_trees_keep_their_roots_without_most_hosts),
        FABRIC_TEST(real_trees_keep_their_roots_without_most_hosts),
        FABRIC_TEST(a_tree_that_reads_the_same_upside_down_gets_no_roots),
        FABRIC_TEST(a_torus_or_a_dragonfly_has_no_leaves_or_roots),
        FABRIC_TEST(an_empty_leaf_under_a_director_is_no_root),
        FABRIC_TEST(a_host_on_a_spine_and_a_cable_between_leaves_move_no_level),
        FABRIC_TEST(a_name_that_repeats_comes_with_its_guid),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
