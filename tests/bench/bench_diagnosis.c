/* How well and how fast --quick with follow-ups names planted faults.
 *
 *   bench_diagnosis [-n TRIALS] [-s FIRST_SEED] [-f] [-v] FABRIC...
 *
 * Each FABRIC is a folder from make-fabrics. -f scans every pair, and -v prints each trial that
 * goes wrong. Exits 1 if a fabric of 100 hosts or more misses a target. */
#include "trials.h"

#include "ibmatrix/formats.h"

#include <unistd.h>

struct choices {
    unsigned trials;
    uint64_t first_seed;
    bool full, verbose;
};

static bool load(const char *folder, struct record *record, struct error *error)
{
    char *topology = text_format("%s/topology", folder), *routes = text_format("%s/routes", folder);
    bool loaded = formats_read_topology(topology, &record->fabric, error) &&
                  formats_read_routes(routes, &record->fabric, error);
    free(topology);
    free(routes);
    if (loaded)
        roster_from_fabric(&record->roster, &record->fabric);
    return loaded;
}

static double percent(size_t part, size_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 100;
}

/* The plan, every pass of follow-ups, and the whole diagnosis of the last trial's faults. */
static double time_one_run(struct trials *trials)
{
    struct record *record = trials->simulation.record;
    struct plan plan = {0};
    double started = trials_cpu_seconds();
    plan_scan(&(struct plan_input){&record->fabric, &record->roster, &record->settings, {0}},
              &plan);
    double seconds = trials_cpu_seconds() - started;
    simulation_scan(&trials->simulation, &plan);
    started = trials_cpu_seconds();
    simulation_follow_up(&trials->simulation);
    pair_list suspects = {0};
    diagnose_suspect_pairs(record, &suspects);
    struct diagnosis diagnosis;
    diagnose(record, &diagnosis);
    seconds += trials_cpu_seconds() - started;
    diagnosis_free(&diagnosis);
    ARRAY_FREE(suspects);
    plan_free(&plan);
    return seconds;
}

static bool bench(const char *folder, const struct choices *choices)
{
    struct record record = {.settings = settings_default()};
    record.settings.quick = !choices->full;
    struct error error;
    if (!load(folder, &record, &error)) {
        fprintf(stderr, "%s\n", error.text);
        record_free(&record);
        return false;
    }
    struct trials trials;
    trials_prepare(&trials, &record);
    trials.verbose = choices->verbose;
    struct trial_score healthy = {0}, one = {0}, five = {0};
    for (uint64_t seed = choices->first_seed; seed < choices->first_seed + choices->trials;
         seed++) {
        trials_run(&trials, 3 * seed, 0, &healthy);
        trials_run(&trials, 3 * seed + 1, 1, &one);
        trials_run(&trials, 3 * seed + 2, 5, &five);
    }
    double exact = percent(one.exact, one.trials), seconds = time_one_run(&trials);
    double precision = percent(five.named, five.findings),
           recall = percent(five.named, five.planted);
    bool met = exact >= 99 && precision >= 99 && recall >= 98 && !healthy.not_passed &&
               (choices->full || seconds < 5);
    bool counts = record.roster.ports.count >= 100;
    const char *name = strrchr(folder, '/') ? strrchr(folder, '/') + 1 : folder;
    printf("%-22s %6zu %6zu %8zu %7.1f %9.1f %6.1f %7zu %6zu %7.3f  %s\n", name,
           record.roster.ports.count, trials.plan.round_ends.count, healthy.not_passed, exact,
           precision, recall, one.probes / one.trials, five.most_probes, seconds,
           !counts ? ""
           : met   ? "met"
                   : "MISSED");
    fflush(stdout);
    trials_free(&trials);
    record_free(&record);
    return met || !counts;
}

int main(int argc, char **argv)
{
    struct choices choices = {.trials = 1000};
    for (int option; (option = getopt(argc, argv, "n:s:fv")) != -1;) {
        if (option == 'n')
            choices.trials = (unsigned)strtoul(optarg, NULL, 10);
        else if (option == 's')
            choices.first_seed = strtoull(optarg, NULL, 10);
        else if (option == '?')
            return 2;
        choices.full |= option == 'f';
        choices.verbose |= option == 'v';
    }
    if (optind == argc || !choices.trials) {
        fputs("usage: bench_diagnosis [-n TRIALS] [-s FIRST_SEED] [-f] [-v] FABRIC...\n", stderr);
        return 2;
    }
    printf("%u trials each with no fault, one and five\n", choices.trials);
    printf("%-22s %6s %6s %8s %7s %9s %6s %7s %6s %7s\n", "", "", "", "healthy", "one", "five",
           "five", "probes", "most", "CPU s");
    printf("%-22s %6s %6s %8s %7s %9s %6s %7s %6s %7s\n", "fabric", "hosts", "rounds", "not pass",
           "exact %", "precise %", "found %", "for one", "probes", "a run");
    bool all_met = true;
    for (int i = optind; i < argc; i++)
        all_met &= bench(argv[i], &choices);
    return !all_met;
}
