/* The order in which the simulated job measures and reads counters, which is the real job's. */
#include "simulation_parts.h"

#include <time.h>

enum {
    SPRAYED_ROUNDS = 3,
    RETAKES_MAX = 2,
    RETEST_HALVINGS = 2
};

/* A probe that waits for a round. Those of one group share it. */
struct queued {
    struct probe probe;
    uint32_t group, order;
};
typedef ARRAY(struct queued) probe_queue;

double simulation_cpu_seconds(void)
{
    return (double)clock() / CLOCKS_PER_SEC;
}

static void enqueue(probe_queue *queue, struct probe probe, uint32_t group)
{
    struct queued queued = {probe, group, (uint32_t)queue->count};
    *ARRAY_ADD(*queue) = queued;
}

/* An unfair result goes into retakes, unless that is NULL. */
static void take(struct simulation *simulation, struct probe probe, probe_queue *retakes)
{
    struct sample sample = simulation_probe(simulation, &probe);
    record_add_sample(simulation->record, &sample);
    if (sample.unfair && retakes && probe.halvings++ < RETAKES_MAX)
        enqueue(retakes, probe, sample.round);
}

static int compare_queued(const void *left, const void *right)
{
    const struct queued *a = left, *b = right;
    return a->group != b->group ? COMPARE(a->group, b->group) : COMPARE(a->order, b->order);
}

/* Gives each group a new round, and frees the queue. */
static void take_queue(struct simulation *simulation, probe_queue queue, probe_queue *retakes)
{
    ARRAY_SORT(queue, compare_queued);
    for (size_t i = 0; i < queue.count; i++) {
        simulation->round += !i || queue.items[i].group != queue.items[i - 1].group;
        take(simulation, queue.items[i].probe, retakes);
        if (i + 1 == queue.count || queue.items[i].group != queue.items[i + 1].group)
            simulation_tick(simulation);
    }
    ARRAY_FREE(queue);
}

static void take_retakes(struct simulation *simulation, probe_queue retakes)
{
    while (retakes.count) {
        probe_queue queue = retakes;
        retakes = (probe_queue){0};
        take_queue(simulation, queue, &retakes);
    }
}

static uint16_t *count_streams(struct simulation *simulation, struct plan_round round,
                               struct variant variant)
{
    uint16_t *streams = memory_new(simulation_wiring(simulation)->ports.count, sizeof *streams);
    ARRAY_EACH (pair, round) {
        struct way way = simulation_way_to_lid(simulation, *pair, variant.lid_offset);
        for (unsigned i = 0; i < way.count; i++)
            streams[way.links[i]]++;
    }
    return streams;
}

static void take_round(struct simulation *simulation, const struct plan *plan, size_t index,
                       enum test test, probe_queue *retakes)
{
    struct size_list sizes = settings_sizes(&simulation->record->settings, test);
    struct plan_round round = plan_round(plan, index);
    if (simulation->shares_links && !simulation_spreads(simulation, plan->variant) &&
        test == TEST_BANDWIDTH)
        simulation->streams = count_streams(simulation, round, plan->variant);
    ARRAY_EACH (pair, round)
        for (unsigned size = 0; size < sizes.count; size++)
            take(simulation,
                 (struct probe){.what = {*pair, test, sizes.bytes[size], .variant = plan->variant}},
                 retakes);
    free(simulation->streams);
    simulation->streams = NULL;
}

static void take_plan(struct simulation *simulation, const struct plan *plan)
{
    uint32_t first_round = simulation->round + 1, first_tick = simulation->tick;
    uint32_t rounds = (uint32_t)plan->round_ends.count;
    probe_queue retakes = {0};
    for (enum test test = TEST_PING; test <= TEST_BANDWIDTH; test++) {
        for (uint32_t i = 0; settings_has_test(&simulation->record->settings, test) && i < rounds;
             i++) {
            /* Pings all go before the first round. */
            simulation->round = first_round + (test == TEST_PING ? 0 : i);
            simulation->tick = first_tick + (test == TEST_PING ? 0 : i + 1);
            take_round(simulation, plan, i, test, &retakes);
        }
    }
    /* The tests were taken out of order, so others' traffic is counted afterwards. */
    simulation->tick = first_tick;
    for (uint32_t i = 0; rounds && i <= rounds; i++) {
        simulation->round = first_round + (i ? i - 1 : 0);
        simulation_tick(simulation);
    }
    take_retakes(simulation, retakes);
}

/* A scan loads all trunks alike, whether or not flows follow the tables. So the job sends half as
 * much again over one trunk, on a pair that was healthy, and the byte counters show where it went.
 */
static void load_one_trunk(struct simulation *simulation)
{
    struct record *record = simulation->record;
    const struct roster_port *ports = record->roster.ports.items;
    uint32_t size_bytes = settings_sizes(&record->settings, TEST_LOAD).bytes[0];
    results_sort(&record->results);
    struct measurement_span streams = results_of_test(&record->results, TEST_BANDWIDTH, size_bytes);
    ARRAY_EACH (stream, streams) {
        struct fabric_path path;
        if (stream->value < 0.5 * ports[stream->src].link_gbps ||
            fabric_trace(&record->fabric, ports[stream->src].fabric_port,
                         ports[stream->dst].fabric_port, 0, &path) != PATH_ARRIVES ||
            path.count < 4)
            continue;
        struct probe probe = {
            .what = {measurement_pair(stream), TEST_BANDWIDTH, .size_bytes = size_bytes},
            .retest = true,
            .halvings = RETEST_HALVINGS,
            .bytes = record->routed_bytes[path.links[1]] / 2};
        probe_queue queue = {0};
        enqueue(&queue, probe, 0);
        take_queue(simulation, queue, NULL);
        return;
    }
}

static bool reads_counters(const struct simulation *simulation)
{
    return simulation->reads_counters && simulation->record->fabric.ports.count;
}

/* Byte counters prove what pins a flow, which takes the tables too. Without either, the job can
 * only assume that writes with immediate data do. */
static struct pinning find_pin(const struct simulation *simulation)
{
    if (!reads_counters(simulation) || !fabric_has_routes(&simulation->record->fabric))
        return (struct pinning){.method = PIN_IMMEDIATE};
    enum pin_method method = simulation->pins ? PIN_IMMEDIATE : PIN_NONE;
    return (struct pinning){.method = simulation->spreads ? method : PIN_NOT_NEEDED,
                            .proved = true};
}

/* Applications send plain writes, so some rounds of the plan run again as those. */
static void take_sprayed_rounds(struct simulation *simulation, const struct plan *plan)
{
    struct plan sprayed = *plan;
    sprayed.variant.sprayed = true;
    size_t rounds = plan->round_ends.count, count = LESSER(rounds, SPRAYED_ROUNDS);
    probe_queue retakes = {0};
    if (reads_counters(simulation))
        simulation_read_counters(simulation, COUNTERS_AFTER);
    for (size_t i = 0; i < count; i++) {
        simulation->round++;
        take_round(simulation, &sprayed, i * rounds / count, TEST_BANDWIDTH, &retakes);
        simulation_tick(simulation);
        if (reads_counters(simulation))
            simulation_read_counters(simulation, COUNTERS_SPRAYED);
    }
    ARRAY_FREE(retakes);
}

void simulation_scan(struct simulation *simulation, const struct plan *plan)
{
    struct record *record = simulation->record;
    results_free(&record->results);
    free(record->routed_bytes);
    record->routed_bytes = NULL;
    simulation->round = simulation->tick = 0;
    ARRAY_EACH (fault, simulation->faults)
        fault->hits = 0;
    if (reads_counters(simulation)) {
        record->counters.count = 0;
        simulation_read_counters(simulation, COUNTERS_BEFORE);
    }
    if (simulation->finds_pin)
        record->pinning = find_pin(simulation);
    take_plan(simulation, plan);
    record->pairs_planned = plan->pairs.count;
    record->rounds_planned = plan->round_ends.count;
    plan_list further = {0};
    plan_further_lids(
        &(struct plan_input){&record->fabric, &record->roster, &record->settings, {0}}, &further);
    ARRAY_EACH (one, further) {
        take_plan(simulation, one);
        plan_free(one);
    }
    ARRAY_FREE(further);
    if (simulation->finds_pin && record->pinning.method == PIN_IMMEDIATE)
        take_sprayed_rounds(simulation, plan);
    if (reads_counters(simulation)) {
        if (record->settings.routing == ROUTING_AUTO && !simulation->finds_pin)
            load_one_trunk(simulation);
        simulation_read_counters(simulation, COUNTERS_AFTER);
    }
    record->finished = true;
    results_sort(&record->results);
}

static void read_suspects_idle(struct simulation *simulation)
{
    pair_list suspects = {0};
    double started = simulation_cpu_seconds();
    diagnose_suspect_pairs(simulation->record, &suspects);
    simulation->diagnosis_cpu_seconds += simulation_cpu_seconds() - started;
    follow_up_list paths = {0};
    ARRAY_EACH (pair, suspects)
        ARRAY_ADD(paths)->pair = *pair;
    simulation_read_paths(simulation, &paths, COUNTERS_IDLE);
    ARRAY_FREE(paths);
    ARRAY_FREE(suspects);
}

/* Each variant has rounds of its own, and so has each repeat of a probe. */
static void retest(struct simulation *simulation, const follow_up_list *follow_ups)
{
    probe_queue queue = {0};
    struct map repeats = {0}, groups = {0};
    ARRAY_EACH (what, *follow_ups) {
        uint64_t variant = variant_key(what->variant);
        uint64_t key = (uint64_t)what->size_bytes << 34 | (uint64_t)what->test << 32 |
                       (uint64_t)what->pair.src << 16 | what->pair.dst;
        key = random_next(&key) ^ variant;
        uint32_t repeat = map_get(&repeats, key) == NONE ? 0 : map_get(&repeats, key) + 1;
        map_put(&repeats, key, repeat);
        repeat = what->variant.with_siblings ? what->group : repeat;
        if (map_get(&groups, variant << 32 | repeat) == NONE)
            map_put(&groups, variant << 32 | repeat, (uint32_t)groups.count);
        enqueue(&queue, (struct probe){.what = *what, .retest = true, .halvings = RETEST_HALVINGS},
                map_get(&groups, variant << 32 | repeat));
    }
    map_free(&repeats);
    map_free(&groups);
    take_queue(simulation, queue, NULL);
}

void simulation_follow_up(struct simulation *simulation)
{
    simulation->probes = 0;
    simulation->diagnosis_cpu_seconds = 0;
    if (reads_counters(simulation))
        read_suspects_idle(simulation);
    for (simulation->passes = 0;; simulation->passes++) {
        follow_up_list follow_ups = {0};
        double started = simulation_cpu_seconds();
        diagnose_follow_ups(simulation->record, simulation->passes, &follow_ups);
        simulation->diagnosis_cpu_seconds += simulation_cpu_seconds() - started;
        size_t count = follow_ups.count;
        retest(simulation, &follow_ups);
        if (count && reads_counters(simulation))
            simulation_read_paths(simulation, &follow_ups, COUNTERS_AFTER);
        ARRAY_FREE(follow_ups);
        if (!count)
            break;
        simulation->probes += count;
        results_sort(&simulation->record->results);
    }
    if (reads_counters(simulation)) {
        simulation_read_counters(simulation, COUNTERS_AFTER);
        read_suspects_idle(simulation);
    }
}
