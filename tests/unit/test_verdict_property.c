/* No record passes while a port, or a known link between the ports, is untested. Each case takes
 * results away from a sound simulated run. What is then untested is decided here, by a walk of the
 * true tables that shares nothing with the diagnosis. */
#include "simulation.h"
#include "tree.h"
#include "unit.h"

enum {
    SEEDS = 400
};

static const struct tree_shape shapes[] = {
    {.leaves = 3, .spines = 2, .ports_per_leaf = 2},
    {.leaves = 4, .spines = 3, .ports_per_leaf = 3, .gaps = 1, .by_load = true},
    {.leaves = 2, .spines = 2, .ports_per_leaf = 4, .parallel = 2, .adapters = 2},
    {.leaves = 2, .spines = 2, .ports_per_leaf = 2, .pods = 3, .cores = 2},
    {.leaves = 2, .spines = 4, .ports_per_leaf = 2, .lmc = 1},
};

/* Whose results are lost, and how. */
enum target {
    TARGET_PORT,
    TARGET_SENDER,
    TARGET_LINK,
    TARGET_TEST,
    TARGET_FURTHER_LIDS,
    TARGET_LATE_ROUNDS,
    TARGET_SCATTER,
    TARGET_COUNT
};
enum loss {
    LOSS_DROPPED,
    LOSS_SKIPPED,
    LOSS_UNFAIR,
    LOSS_COUNT
};
/* What the record lacks of the switches. */
enum view {
    VIEW_WHOLE,
    VIEW_ONE_TABLE_UNREAD,
    VIEW_NO_TOPOLOGY,
    VIEW_COUNT
};

struct trial {
    struct record record;
    struct fabric wiring;
    struct roster placed;
    struct simulation simulation;
    enum target target;
    enum loss loss;
    enum view view;
    uint32_t port, link, round;
    unsigned tests; /* a mask of those that the loss applies to */
};

static uint32_t below(struct trial *trial, size_t limit)
{
    return (uint32_t)random_below(&trial->simulation.random, limit);
}

static void narrow_view(struct trial *trial)
{
    struct record *record = &trial->record;
    if (trial->view == VIEW_NO_TOPOLOGY) {
        fabric_free(&record->fabric);
        roster_place(&record->roster, &record->fabric);
    } else if (trial->view == VIEW_ONE_TABLE_UNREAD) {
        struct fabric_node *node;
        do
            node = &record->fabric.nodes.items[below(trial, record->fabric.nodes.count)];
        while (!node->routes);
        free(node->routes);
        node->routes = NULL;
        node->route_count = 0;
    }
}

static void run_sound(struct trial *trial, uint64_t seed, enum view view)
{
    *trial = (struct trial){.record.settings = settings_default(),
                            .simulation = {.record = &trial->record,
                                           .wiring = &trial->wiring,
                                           .placed = &trial->placed,
                                           .noise = 0.01,
                                           .counts_arrivals = true,
                                           .random = seed},
                            .view = view};
    struct record *record = &trial->record;
    const struct tree_shape *shape = &shapes[below(trial, COUNT_OF(shapes))];
    tree_build_shape(&trial->wiring, shape);
    tree_build_shape(&record->fabric, shape);
    roster_from_fabric(&trial->placed, &trial->wiring);
    roster_from_fabric(&record->roster, &record->fabric);
    record->settings.quick = below(trial, 2);
    trial->simulation.reads_counters = below(trial, 2);
    narrow_view(trial);
    struct plan plan = {0};
    plan_scan(&(struct plan_input){&record->fabric, &record->roster, &record->settings, {0}},
              &plan);
    simulation_scan(&trial->simulation, &plan);
    plan_free(&plan);
}

static void trial_free(struct trial *trial)
{
    simulation_free(&trial->simulation);
    record_free(&trial->record);
    fabric_free(&trial->wiring);
    roster_free(&trial->placed);
}

static struct way way_of(struct trial *trial, const struct measurement *one)
{
    return simulation_way_to_lid(&trial->simulation, measurement_pair(one),
                                 results_round(&trial->record.results, one)->variant.lid_offset);
}

static bool is_lost(struct trial *trial, const struct measurement *one)
{
    if (!(trial->tests >> one->test & 1))
        return false;
    struct way way = way_of(trial, one);
    switch (trial->target) {
    case TARGET_PORT:
        return one->src == trial->port || one->dst == trial->port;
    case TARGET_SENDER:
        return one->src == trial->port;
    case TARGET_LINK:
        return fault_is_on(&trial->wiring, &(struct fault){.site = SITE_LINK, .at = trial->link},
                           &way);
    case TARGET_FURTHER_LIDS:
        return results_round(&trial->record.results, one)->variant.lid_offset;
    case TARGET_LATE_ROUNDS:
        return one->round >= trial->round;
    case TARGET_SCATTER:
        return below(trial, 3);
    default:
        return true;
    }
}

static void lose_results(struct trial *trial)
{
    struct results *results = &trial->record.results;
    trial->target = below(trial, TARGET_COUNT);
    trial->loss = below(trial, LOSS_COUNT);
    trial->port = below(trial, trial->placed.ports.count);
    trial->round = 1 + below(trial, trial->simulation.round);
    struct way way = way_of(trial, &results->all.items[below(trial, results->all.count)]);
    trial->link = way.links[below(trial, way.count)];
    trial->tests = trial->target == TARGET_TEST ? 1U << below(trial, TEST_LOAD)
                   : below(trial, 2)            ? 1U << TEST_BANDWIDTH
                                                : ~0U;
    /* A ping is never unfair. */
    if (trial->loss == LOSS_UNFAIR)
        trial->tests &= ~(1U << TEST_PING);
    size_t kept = 0;
    ARRAY_EACH (one, results->all) {
        bool lost = is_lost(trial, one);
        if (lost && trial->loss == LOSS_DROPPED)
            continue;
        if (lost && trial->loss == LOSS_SKIPPED) {
            one->status = STATUS_SKIPPED;
            one->failure = FAILURE_SETUP;
            one->value = 0;
        } else if (lost) {
            one->unfair = true;
            one->value *= one->test == TEST_LATENCY ? 20 : 0.3F;
        }
        results->all.items[kept++] = *one;
    }
    results->all.count = results->sorted_count = kept;
}

/* The links that the tables use between the ports, and that the record knows of. */
static bool *links_to_test(struct trial *trial)
{
    bool *wanted = memory_new(trial->wiring.ports.count, sizeof *wanted);
    size_t ports = trial->placed.ports.count;
    for (size_t i = 0; i < ports * ports << trial->placed.ports.items[0].lmc; i++) {
        struct pair pair = {i % ports, i / ports % ports};
        struct way way = simulation_way_to_lid(&trial->simulation, pair, i / ports / ports);
        for (unsigned hop = 0; hop < way.count && pair.src != pair.dst; hop++)
            wanted[way.links[hop]] |=
                trial->view != VIEW_NO_TOPOLOGY || !hop || hop == way.count - 1;
    }
    return wanted;
}

/* Each test must have a result, and a fair stream must have crossed each link. */
static bool leaves_untested(struct trial *trial)
{
    bool *wanted = links_to_test(trial), untested = false;
    unsigned tests = trial->record.settings.tests;
    ARRAY_EACH (one, trial->record.results.all) {
        if (one->status != STATUS_OK || one->unfair)
            continue;
        tests &= ~(1U << one->test);
        struct way way = way_of(trial, one);
        for (unsigned hop = 0; hop < way.count && one->test == TEST_BANDWIDTH; hop++)
            wanted[way.links[hop]] = false;
    }
    for (size_t link = 0; link < trial->wiring.ports.count; link++)
        untested |= wanted[link];
    free(wanted);
    return untested || tests;
}

static enum verdict verdict_of(const struct record *record)
{
    struct diagnosis diagnosis;
    diagnose(record, &diagnosis);
    enum verdict verdict = diagnosis.verdict;
    diagnosis_free(&diagnosis);
    return verdict;
}

TEST(a_sound_run_that_lost_nothing_tests_all_and_passes)
{
    for (uint64_t seed = 0; seed < 40; seed++) {
        struct trial trial;
        run_sound(&trial, seed, seed % 2 ? VIEW_NO_TOPOLOGY : VIEW_WHOLE);
        if (leaves_untested(&trial) || verdict_of(&trial.record) != VERDICT_PASS)
            fail_msg("seed %" PRIu64 ": %s, and %s is untested", seed,
                     verdict_names[verdict_of(&trial.record)],
                     leaves_untested(&trial) ? "something" : "nothing");
        trial_free(&trial);
    }
}

TEST(no_run_passes_with_something_untested)
{
    size_t untested = 0, wrong = 0;
    for (uint64_t seed = 0; seed < (uint64_t)SEEDS * VIEW_COUNT; seed++) {
        struct trial trial;
        run_sound(&trial, seed, seed % VIEW_COUNT);
        lose_results(&trial);
        if (leaves_untested(&trial)) {
            untested++;
            enum verdict verdict = verdict_of(&trial.record);
            /* A host whose own calls fail may be at fault. Nothing else here is. */
            bool may_fail = trial.loss == LOSS_SKIPPED;
            if ((verdict == VERDICT_PASS || (verdict == VERDICT_FAIL && !may_fail)) && wrong++ < 20)
                print_error("seed %" PRIu64 ": %s with view %d, target %d, loss %d, tests %#x\n",
                            seed, verdict_names[verdict], trial.view, trial.target, trial.loss,
                            trial.tests);
        }
        trial_free(&trial);
    }
    assert_int_equal(wrong, 0);
    assert_true(untested > SEEDS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sound_run_that_lost_nothing_tests_all_and_passes),
        cmocka_unit_test(no_run_passes_with_something_untested),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
