/* Runs the job of a trial whose faults are planted, and scores its diagnosis. */
#include "trials.h"

#include <stdio.h>

/* Fewer spoiled measurements than this could be outliers, so passing them is no false pass. */
enum {
    HITS_TO_BE_VISIBLE = 3
};

static uint64_t key_of(const struct finding *finding)
{
    return text_hash(finding->kind) ^ (finding->where.count ? finding->where.items[0].guid : 0);
}

/* Only the measurements are on trial, and a real fabric may have faults of its own. */
void trials_find_own_faults(struct trials *trials)
{
    struct record idle = *trials->record;
    idle.settings.tests = 0;
    struct diagnosis diagnosis;
    diagnose(&idle, &diagnosis);
    ARRAY_EACH (finding, diagnosis.findings.all)
        if (finding->severity == SEVERITY_FAULT)
            map_put(&trials->own_faults, key_of(finding), 0);
    diagnosis_free(&diagnosis);
}

/* Others' traffic that no counter shows cannot be told from a slow link, so it may be called one.
 */
static bool may_be_blamed(const struct simulation *simulation, const struct fault *fault,
                          const struct finding *finding)
{
    if (fault->harm != HARM_BUSY)
        return true;
    bool is_hidden = !simulation->record->counters.count;
    ARRAY_EACH (quirk, simulation->quirks)
        is_hidden |= quirk->quirk == QUIRK_STUCK && quirk->port == fault->at &&
                     quirk->counter == COUNTER_XMIT_BYTES;
    return is_hidden && (strncmp(finding->kind, "slow-", strlen("slow-")) == 0 ||
                         strcmp(finding->kind, "unexplained") == 0);
}

struct outcome {
    enum verdict verdict;
    enum mark of_fault[FAULTS_MAX];
    enum mark *of_finding;
    struct trial_score score;
};

static bool is_on_trial(const struct trials *trials, const struct finding *finding)
{
    return finding->severity == SEVERITY_FAULT &&
           map_get(&trials->own_faults, key_of(finding)) == NONE;
}

/* A finding names at most one fault, and a fault is named at most once. */
static enum mark mark_finding(struct trials *trials, const struct finding *finding,
                              struct outcome *outcome)
{
    enum mark best = MARK_UNRELATED;
    for (size_t i = 0; i < trials->simulation.faults.count && best != MARK_NAMED; i++) {
        const struct fault *fault = &trials->simulation.faults.items[i];
        if (!may_be_blamed(&trials->simulation, fault, finding))
            continue;
        enum mark mark = trials_mark(trials, finding, fault);
        if (mark == MARK_NAMED && (outcome->of_fault[i] == MARK_NAMED || fault->harm == HARM_BUSY))
            mark = MARK_LOCATED;
        outcome->of_fault[i] = GREATER(outcome->of_fault[i], mark);
        best = GREATER(best, mark);
    }
    return best;
}

static void mark_trial(struct trials *trials, const struct diagnosis *diagnosis,
                       struct outcome *outcome)
{
    struct trial_score *score = &outcome->score;
    bool untested = false, is_visible = false;
    ARRAY_EACH (finding, diagnosis->findings.all) {
        untested |= finding_leaves_untested(finding);
        if (!is_on_trial(trials, finding))
            continue;
        enum mark mark = mark_finding(trials, finding, outcome);
        outcome->of_finding[finding - diagnosis->findings.all.items] = mark;
        score->findings++;
        score->wrong_blame |= mark == MARK_UNRELATED;
    }
    outcome->verdict = diagnosis->verdict;
    if (trials->own_faults.count && !score->findings)
        outcome->verdict = untested ? VERDICT_INCOMPLETE : VERDICT_PASS;
    ARRAY_EACH (fault, trials->simulation.faults) {
        enum mark mark = outcome->of_fault[fault - trials->simulation.faults.items];
        if (fault->harm == HARM_BUSY)
            continue;
        score->planted++;
        score->met += fault->hits > 0;
        score->named += mark == MARK_NAMED;
        score->located += mark >= MARK_LOCATED;
        score->noticed += mark >= MARK_COARSE;
        is_visible |= fault->hits >= HITS_TO_BE_VISIBLE;
    }
    score->exact = score->named == score->planted && score->named == score->findings;
    score->false_passes = is_visible && outcome->verdict == VERDICT_PASS;
    /* Others' traffic rightly makes a run incomplete, so such a trial is not counted as sound. */
    score->sound = !trials->simulation.faults.count;
    score->not_passed = score->sound && outcome->verdict != VERDICT_PASS;
}

static void print_planted(const struct trials *trials, const struct outcome *outcome)
{
    static const char *const harms[] = {"dead", "slow", "lossy", "corrupting",
                                        "late", "size", "busy"};
    static const char *const sites[] = {"link", "cable", "switch", "entry"};
    static const char *const marks[] = {"MISSED", "coarse", "located", "named"};
    static const char *const quirks[] = {"stray", "short", "stuck"};
    const struct simulation *simulation = &trials->simulation;
    const struct fabric *fabric = simulation->wiring;
    ARRAY_EACH (fault, simulation->faults) {
        struct place place = fault->site >= SITE_SWITCH ? place_of_node(fabric, fault->at)
                                                        : place_of_port(fabric, NULL, fault->at);
        printf("  %s %s %s %s (%.3g), %u hits",
               fault->harm == HARM_BUSY
                   ? "with"
                   : marks[outcome->of_fault[fault - simulation->faults.items]],
               harms[fault->harm], sites[fault->site], place_label(place).text, fault->amount,
               fault->hits);
        if (fault->presence)
            printf(", %.0f%% of the time in spells of %u rounds", 100 * fault->presence,
                   fault->spell_rounds);
        if (fault->from_round)
            printf(", from round %u until %u", fault->from_round, fault->until_round);
        putchar('\n');
    }
    ARRAY_EACH (quirk, simulation->quirks)
        printf("  with %s %s at %s (%.3g)\n", quirks[quirk->quirk], counter_names[quirk->counter],
               place_label(place_of_port(fabric, NULL, quirk->port)).text, quirk->amount);
    ARRAY_EACH (host, simulation->starved)
        printf("  with %s starved %.0f%% of the time\n", host->name ? host->name : "every host",
               100 * host->chance);
}

static void print_trial(const struct trials *trials, uint64_t seed, unsigned conditions,
                        const struct diagnosis *diagnosis, const struct outcome *outcome)
{
    printf("seed %" PRIu64 ": %s%s%s after %u passes, %zu probes; routing %s; noise %.1f%%", seed,
           outcome->score.wrong_blame ? "WRONG BLAME, " : "",
           outcome->score.false_passes ? "FALSE " : "", verdict_names[outcome->verdict],
           trials->simulation.passes, trials->simulation.probes, routing_names[diagnosis->routing],
           100 * trials->simulation.noise);
    for (unsigned bit = 0; bit < CONDITION_COUNT; bit++)
        if (conditions >> bit & 1)
            printf(" %s", trial_menus[bit].name);
    putchar('\n');
    print_planted(trials, outcome);
    ARRAY_EACH (finding, diagnosis->findings.all) {
        enum mark mark = outcome->of_finding[finding - diagnosis->findings.all.items];
        if (trials->verbosity == SHOW_ALL ||
            (finding->severity != SEVERITY_NOTE && mark != MARK_NAMED))
            printf("  %s%s %s: %s. %s\n", is_on_trial(trials, finding) && !mark ? "WRONG " : "",
                   severity_names[finding->severity], finding->kind, finding->message,
                   finding->detail ? finding->detail : "");
    }
}

void trial_score_add(struct trial_score *sum, const struct trial_score *score)
{
    sum->trials += score->trials;
    sum->exact += score->exact;
    sum->wrong_blame += score->wrong_blame;
    sum->false_passes += score->false_passes;
    sum->sound += score->sound;
    sum->not_passed += score->not_passed;
    sum->planted += score->planted;
    sum->met += score->met;
    sum->named += score->named;
    sum->located += score->located;
    sum->noticed += score->noticed;
    sum->findings += score->findings;
    sum->probes += score->probes;
    sum->most_probes = GREATER(sum->most_probes, score->most_probes);
    sum->passes += score->passes;
    sum->cpu_seconds += score->cpu_seconds;
}

void trials_finish(struct trials *trials, const struct plan *plan, uint64_t seed,
                   unsigned conditions, struct trial_score *sum)
{
    struct simulation *simulation = &trials->simulation;
    simulation_scan(simulation, plan);
    simulation_follow_up(simulation);
    double started = simulation_cpu_seconds();
    struct diagnosis diagnosis;
    diagnose(simulation->record, &diagnosis);
    struct outcome outcome = {.of_finding =
                                  memory_new(diagnosis.findings.all.count, sizeof(enum mark)),
                              .score = {.trials = 1,
                                        .probes = simulation->probes,
                                        .most_probes = simulation->probes,
                                        .passes = simulation->passes,
                                        .cpu_seconds = simulation->diagnosis_cpu_seconds +
                                                       simulation_cpu_seconds() - started}};
    mark_trial(trials, &diagnosis, &outcome);
    const struct trial_score *score = &outcome.score;
    enum verbosity needed = score->wrong_blame || score->false_passes || score->not_passed
                                ? SHOW_WRONG
                            : score->exact ? SHOW_ALL
                                           : SHOW_INEXACT;
    if (trials->verbosity >= needed)
        print_trial(trials, seed, conditions, &diagnosis, &outcome);
    trial_score_add(sum, score);
    free(outcome.of_finding);
    diagnosis_free(&diagnosis);
}
