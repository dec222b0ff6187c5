#include "trials.h"

#include "diagnose/checks.h"

#include <stdio.h>
#include <time.h>

static const struct {
    enum harm harm;
    enum site site;
    unsigned percent;
    double least, most;
} menu[] = {
    {HARM_SLOW, SITE_LINK, 30, 0.1, 0.8},  {HARM_SLOW, SITE_CABLE, 8, 0.1, 0.8},
    {HARM_DEAD, SITE_LINK, 12, 0, 0},      {HARM_DEAD, SITE_CABLE, 14, 0, 0},
    {HARM_LOSSY, SITE_LINK, 10, 0.1, 0.5}, {HARM_CORRUPTING, SITE_LINK, 5, 0, 0},
    {HARM_LATE, SITE_LINK, 6, 20, 200},    {HARM_SIZE, SITE_LINK, 5, 256, 2048},
    {HARM_DEAD, SITE_SWITCH, 4, 0, 0},     {HARM_SLOW, SITE_SWITCH, 2, 0.1, 0.8},
    {HARM_DEAD, SITE_ENTRY, 4, 0, 0},
};

double trials_cpu_seconds(void)
{
    return (double)clock() / CLOCKS_PER_SEC;
}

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
        .simulation = {.record = record,
                       .noise = 0.03,
                       .outlier_rate = 1.0 / 200,
                       .counts_arrivals = true},
        .crossings = memory_new(record->fabric.ports.count, sizeof *trials->crossings)};
    plan_scan(&(struct plan_input){&record->fabric, &record->roster, &record->settings, {0}},
              &trials->plan);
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
    free(trials->crossings);
    ARRAY_FREE(trials->used_links);
    ARRAY_FREE(trials->simulation.faults);
    map_free(&trials->footprint_by_site);
}

/* Returns the link by which it was chosen, and a pair that crosses it. */
static uint32_t plant(struct trials *trials, struct pair *witness)
{
    struct simulation *simulation = &trials->simulation;
    const struct fabric *fabric = &simulation->record->fabric;
    size_t choice = 0;
    for (uint64_t roll = random_below(&simulation->random, 100); roll >= menu[choice].percent;
         choice++)
        roll -= menu[choice].percent;
    struct fault fault = {.harm = menu[choice].harm, .site = menu[choice].site};
    uint32_t link;
    do
        link =
            trials->used_links.items[random_below(&simulation->random, trials->used_links.count)];
    while (fault.site >= SITE_SWITCH && (fabric_node_of(fabric, link)->type != NODE_SWITCH ||
                                         fabric_switch_of(fabric, link) == NONE));

    *witness = trials->crossings[link].pairs[0];
    fault.at = fault.site >= SITE_SWITCH ? fabric->ports.items[link].node : link;
    /* A quick scan covers links, not table entries, so the entry is one that the plan uses. */
    while (fault.site == SITE_ENTRY && !fault.lid) {
        const pair_list *planned = &trials->plan.pairs;
        struct pair pair = planned->items[random_below(&simulation->random, planned->count)];
        struct way way = simulation_way(simulation, pair);
        if (way.count < 3)
            continue;
        link = way.links[1 + random_below(&simulation->random, way.count - 2)];
        *witness = pair;
        fault.at = fabric->ports.items[link].node;
        fault.lid = way.lid;
    }
    fault.amount = menu[choice].least +
                   (menu[choice].most - menu[choice].least) * random_fraction(&simulation->random);
    if (fault.harm == HARM_SLOW)
        fault.amount *= fabric_link_gbps(fabric, link);
    *ARRAY_ADD(simulation->faults) = fault;
    return link;
}

static bool differs(struct sample with, struct sample without)
{
    return with.failure != without.failure || with.gbps < 0.81 * without.gbps ||
           with.usec > 4 * without.usec;
}

/* Whether some pair, measured without noise, fares worse for this fault given the others. */
static bool can_be_seen(const struct trials *trials, size_t index, uint32_t link,
                        struct pair witness)
{
    struct simulation with = trials->simulation;
    with.noise = with.outlier_rate = 0;
    struct simulation without = with;
    without.faults.items = NULL;
    without.faults.count = without.faults.capacity = 0;
    for (size_t i = 0; i < with.faults.count; i++)
        if (i != index)
            *ARRAY_ADD(without.faults) = with.faults.items[i];
    const struct crossings *seen = &trials->crossings[link];
    bool visible = false;
    for (size_t i = 0; i < LESSER(seen->count, CROSSINGS_KEPT) && !visible; i++)
        for (enum test test = TEST_LATENCY; test <= TEST_BANDWIDTH; test++) {
            uint32_t bytes = test == TEST_LATENCY ? 8 : 65536;
            struct pair pair =
                with.faults.items[index].site == SITE_ENTRY ? witness : seen->pairs[i];
            visible |= differs(simulation_measure(&with, pair, test, bytes),
                               simulation_measure(&without, pair, test, bytes));
        }
    ARRAY_FREE(without.faults);
    return visible;
}

static void plant_visible(struct trials *trials, unsigned count)
{
    const struct fabric_port *ports = trials->simulation.record->fabric.ports.items;
    uint32_t *links = memory_new(count, sizeof *links);
    struct pair *witnesses = memory_new(count, sizeof *witnesses);
    for (bool good = false; !good;) {
        trials->simulation.faults.count = 0;
        for (unsigned i = 0; i < count; i++)
            links[i] = plant(trials, &witnesses[i]);
        good = true;
        for (unsigned i = 0; i < count && good; i++) {
            good = can_be_seen(trials, i, links[i], witnesses[i]);
            for (unsigned j = 0; j < i; j++)
                good &= links[i] != links[j] && links[i] != ports[links[j]].peer;
        }
    }
    free(links);
    free(witnesses);
}

static void print_trial(const struct trials *trials, uint64_t seed,
                        const struct diagnosis *diagnosis, const bool *is_named,
                        const bool *is_right)
{
    static const char *const harms[] = {"dead", "slow", "lossy", "corrupting", "late", "size"};
    static const char *const sites[] = {"link", "cable", "switch", "entry"};
    const struct fabric *fabric = &trials->simulation.record->fabric;
    printf("seed %" PRIu64 ": %s after %u passes\n", seed, verdict_names[diagnosis->verdict],
           trials->simulation.passes);
    ARRAY_EACH (fault, trials->simulation.faults) {
        struct place place = fault->site >= SITE_SWITCH ? place_of_node(fabric, fault->at)
                                                        : place_of_port(fabric, NULL, fault->at);
        printf("  %s %s %s %s (%.3g)\n",
               is_named[fault - trials->simulation.faults.items] ? "named" : "MISSED",
               harms[fault->harm], sites[fault->site], place_label(place).text, fault->amount);
    }
    ARRAY_EACH (finding, diagnosis->findings.all)
        if (finding->severity != SEVERITY_NOTE &&
            !is_right[finding - diagnosis->findings.all.items] &&
            strcmp(finding->kind, "intermittent") != 0)
            printf("  %s %s: %s. %s\n", severity_names[finding->severity], finding->kind,
                   finding->message, finding->detail ? finding->detail : "");
}

void trials_run(struct trials *trials, uint64_t seed, unsigned fault_count,
                struct trial_score *score)
{
    struct simulation *simulation = &trials->simulation;
    simulation->random = seed;
    plant_visible(trials, fault_count);
    simulation_scan(simulation, &trials->plan);
    double started = trials_cpu_seconds();
    simulation_follow_up(simulation);
    /* Only the measurements are on trial: a real fabric may have faults of its own. */
    struct diagnosis diagnosis = {0};
    bool complete = diagnose_traffic(simulation->record, &diagnosis);
    score->cpu_seconds += trials_cpu_seconds() - started;
    size_t findings = findings_count(&diagnosis.findings, SEVERITY_FAULT), named = 0;
    diagnosis.verdict = findings ? VERDICT_FAIL : complete ? VERDICT_PASS : VERDICT_INCOMPLETE;
    bool *is_named = memory_new(fault_count, sizeof *is_named);
    bool *is_right = memory_new(diagnosis.findings.all.count, sizeof *is_right);
    ARRAY_EACH (finding, diagnosis.findings.all) {
        for (size_t i = 0; i < fault_count && finding->severity == SEVERITY_FAULT; i++) {
            if (is_named[i] || !trials_finding_names(trials, finding, &simulation->faults.items[i]))
                continue;
            is_named[i] = is_right[finding - diagnosis.findings.all.items] = true;
            named++;
            break;
        }
    }
    bool exact = named == fault_count && named == findings;
    if (trials->verbose && (!exact || diagnosis.verdict == VERDICT_INCOMPLETE))
        print_trial(trials, seed, &diagnosis, is_named, is_right);
    score->trials++;
    score->exact += exact;
    score->planted += fault_count;
    score->named += named;
    score->findings += findings;
    score->probes += simulation->probes;
    score->most_probes = GREATER(score->most_probes, simulation->probes);
    score->passes += simulation->passes;
    score->not_passed += !fault_count && diagnosis.verdict != VERDICT_PASS;
    free(is_named);
    free(is_right);
    diagnosis_free(&diagnosis);
}
