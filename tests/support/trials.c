/* Sets up the trials of one fabric, and begins each. */
#include "trials.h"

static void note_crossing(struct trials *trials, struct pair pair)
{
    struct way way = simulation_way(&trials->simulation, pair);
    for (unsigned i = 0; i < way.count; i++) {
        struct crossings *seen = &trials->crossings[way.links[i]];
        if (!seen->count)
            *ARRAY_ADD(trials->used_links) = way.links[i];
        uint64_t slot = seen->count++;
        if (slot >= CROSSINGS_KEPT)
            slot = random_below(&trials->simulation.random, seen->count);
        if (slot < CROSSINGS_KEPT)
            seen->pairs[slot] = pair;
    }
}

void trials_prepare(struct trials *trials, struct record *record)
{
    enum {
        PAIRS_MAX = 1 << 20
    };
    *trials = (struct trials){
        .record = record,
        .simulation = {.record = record, .wiring = &record->fabric, .placed = &record->roster},
        .crossings = memory_new(record->fabric.ports.count, sizeof *trials->crossings)};
    plan_scan(&(struct plan_input){&record->fabric, &record->roster, &record->settings, {0}},
              &trials->plan);
    trials_find_own_faults(trials);
    size_t ports = record->roster.ports.count;
    for (size_t i = 0; i < LESSER(ports * ports, PAIRS_MAX); i++) {
        size_t index = ports * ports <= PAIRS_MAX
                           ? i
                           : random_below(&trials->simulation.random, ports * ports);
        if (roster_pair_is_tested(&record->roster, index / ports, index % ports))
            note_crossing(trials, (struct pair){index / ports, index % ports});
    }
}

void trials_free(struct trials *trials)
{
    plan_free(&trials->plan);
    for (size_t i = 0; i < COUNT_OF(trials->blind); i++) {
        record_free(&trials->blind[i].record);
        plan_free(&trials->blind[i].plan);
    }
    free(trials->crossings);
    ARRAY_FREE(trials->used_links);
    simulation_free(&trials->simulation);
    map_free(&trials->footprint_by_site);
    map_free(&trials->own_faults);
}

/* The record and plan of a job that sees no tables, or no switches at all. */
static struct blind_job *blind_job(struct trials *trials, bool sees_topology)
{
    struct blind_job *job = &trials->blind[sees_topology];
    struct record *record = &job->record;
    if (record->roster.ports.count)
        return job;
    record->settings = trials->record->settings;
    roster_from_fabric(&record->roster, &trials->record->fabric);
    if (sees_topology) {
        size_t size;
        void *packed = fabric_pack(&trials->record->fabric, &size);
        fabric_unpack(&record->fabric, packed);
        free(packed);
    }
    ARRAY_EACH (node, record->fabric.nodes) {
        free(node->routes);
        node->routes = NULL;
        node->route_count = 0;
    }
    roster_place(&record->roster, &record->fabric);
    plan_scan(&(struct plan_input){&record->fabric, &record->roster, &record->settings, {0}},
              &job->plan);
    return job;
}

/* Leaves a tidy, sound fabric. Returns the plan to run. */
static const struct plan *begin_trial(struct trials *trials, uint64_t seed, unsigned conditions)
{
    struct simulation *simulation = &trials->simulation, last = *simulation;
    struct blind_job *blind = conditions & (NO_TABLES | NO_TOPOLOGY)
                                  ? blind_job(trials, !(conditions & NO_TOPOLOGY))
                                  : NULL;
    ARRAY_FREE(last.faults);
    ARRAY_FREE(last.quirks);
    ARRAY_FREE(last.starved);
    free(last.counted);
    *simulation = (struct simulation){.record = blind ? &blind->record : trials->record,
                                      .wiring = last.wiring,
                                      .placed = last.placed,
                                      .noise = 0.03,
                                      .outlier_rate = 1.0 / 200,
                                      .counts_arrivals = true,
                                      .random = seed,
                                      .distances = last.distances,
                                      .distance_count = last.distance_count};
    simulation->record->counters.count = 0;
    simulation->record->pinning = (struct pinning){0};
    return blind ? &blind->plan : &trials->plan;
}

void trials_run(struct trials *trials, uint64_t seed, unsigned fault_count,
                struct trial_score *score)
{
    const struct plan *plan = begin_trial(trials, seed, 0);
    trials_plant(trials, plan, fault_count);
    trials_finish(trials, plan, seed, 0, score);
}

void trials_run_untidy(struct trials *trials, uint64_t seed, const struct trial_menu *menu,
                       struct trial_score *score)
{
    /* Otherwise a seed would draw the same conditions on every fabric and in both scans. */
    uint64_t setting = trials->record->fabric.ports.count * 2 + trials->record->settings.quick;
    uint64_t random = seed ^ text_hash(menu->name) ^ setting << 40;
    unsigned conditions = trials_draw_conditions(menu, &random);
    const struct plan *plan = begin_trial(trials, random, conditions);
    struct settings *settings = &trials->simulation.record->settings;
    unsigned routing = settings->routing;
    trials_plant_untidy(trials, plan, menu, conditions);
    trials_finish(trials, plan, seed, conditions, score);
    settings->routing = routing;
}
