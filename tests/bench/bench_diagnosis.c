/* How well and how fast a scan with follow-ups names planted faults. Exits 1 if a target is missed.
 */
#include "tree.h"
#include "trials.h"

#include "ibmatrix/formats.h"

#include <stdio.h>
#include <unistd.h>

static const char usage[] =
    "usage: bench_diagnosis [-m MENU]... [-n TRIALS] [-s FIRST_SEED] [-q | -f] [-v]... "
    "[FABRIC]...\n"
    "  FABRIC  ordinary (the default), held-out, one of their fabrics, huge, or a folder from\n"
    "          make-fabrics. Tune nothing on held-out, which also has seeds of its own.\n"
    "  -m      tidy (sound, one and five), untidy (all the rest), or a row's name\n"
    "  -n      trials of each menu on each fabric, in quick and in full scans (20)\n"
    "  -q, -f  only quick scans; only full ones. By default, tidy menus and large fabrics\n"
    "          get only quick ones.\n"
    "  -v      print trials with wrong blame or a wrong verdict; twice, also those that are\n"
    "          not exact; three times, all\n";

enum {
    FULL_SCAN_PORTS_MAX = 64,
    TIDY_TARGET_PORTS_LEAST = 100,
    HELD_OUT_FIRST_SEED = 1000000,
    ROWS_MAX = 32
};

static const struct named_shape {
    const char *set, *name;
    struct tree_shape shape;
} shapes[] = {
    {"ordinary", "two-16", {.leaves = 4, .spines = 4, .ports_per_leaf = 4}},
    {"ordinary", "over-36", {.leaves = 6, .spines = 3, .ports_per_leaf = 6}},
    {"ordinary", "rails-32", {.leaves = 8, .spines = 2, .ports_per_leaf = 4, .adapters = 2}},
    {"ordinary",
     "three-27",
     {.leaves = 3, .spines = 3, .ports_per_leaf = 3, .pods = 3, .cores = 3}},
    {"ordinary", "two-128", {.leaves = 16, .spines = 8, .ports_per_leaf = 8}},
    {"ordinary",
     "three-128",
     {.leaves = 4, .spines = 4, .ports_per_leaf = 4, .pods = 8, .cores = 4}},
    {"held-out",
     "gaps-31",
     {.leaves = 7, .spines = 5, .ports_per_leaf = 5, .gaps = 2, .by_load = true}},
    {"held-out", "parallel-30", {.leaves = 5, .spines = 3, .ports_per_leaf = 6, .parallel = 2}},
    {"held-out",
     "rails-40",
     {.leaves = 8, .spines = 4, .ports_per_leaf = 5, .adapters = 4, .by_load = true}},
    {"held-out",
     "three-40",
     {.leaves = 2, .spines = 3, .ports_per_leaf = 4, .pods = 5, .cores = 2}},
    {"held-out",
     "rails-120",
     {.leaves = 12,
      .spines = 5,
      .ports_per_leaf = 10,
      .adapters = 2,
      .parallel = 2,
      .by_load = true}},
    {"held-out",
     "gaps-144",
     {.leaves = 5, .spines = 5, .ports_per_leaf = 5, .pods = 6, .cores = 4, .gaps = 3}},
    {"", "huge", {.leaves = 18, .spines = 18, .ports_per_leaf = 18, .pods = 36, .cores = 18}},
};

struct row {
    const char *name;
    const struct trial_menu *menu; /* NULL for a tidy one */
    unsigned fault_count;
    bool is_chosen;
    struct trial_score scores[2]; /* of full and of quick scans */
    struct trial_score large;     /* of quick scans on fabrics that the tidy targets are for */
};

struct bench {
    struct row rows[ROWS_MAX];
    size_t row_count;
    unsigned trials, verbosity;
    uint64_t first_seed;
    bool only_quick, only_full;
    double most_seconds; /* of a quick plan, its follow-ups and the diagnosis */
    size_t most_ports;
};

static double percent(size_t part, size_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

static void run_row(struct bench *bench, struct row *row, struct trials *trials, const char *name,
                    uint64_t first_seed, double plan_seconds)
{
    bool quick = trials->record->settings.quick;
    size_t ports = trials->record->roster.ports.count;
    if (bench->verbosity)
        printf("== %s -m %s %s\n", quick ? "-q" : "-f", row->name, name);
    for (uint64_t seed = first_seed; seed < first_seed + bench->trials; seed++) {
        struct trial_score score = {0};
        if (row->menu)
            trials_run_untidy(trials, seed, row->menu, &score);
        else
            trials_run(trials, seed, row->fault_count, &score);
        trial_score_add(&row->scores[quick], &score);
        if (!quick)
            continue;
        if (ports >= TIDY_TARGET_PORTS_LEAST)
            trial_score_add(&row->large, &score);
        bench->most_seconds = GREATER(bench->most_seconds, plan_seconds + score.cpu_seconds);
        bench->most_ports = GREATER(bench->most_ports, ports);
    }
}

/* Takes over the fabric. */
static void run_fabric(struct bench *bench, struct fabric fabric, const char *name,
                       uint64_t first_seed)
{
    for (int quick = !bench->only_quick ? 0 : 1; quick <= !bench->only_full; quick++) {
        struct record record = {.settings = settings_default(), .fabric = fabric};
        record.settings.quick = quick;
        roster_from_fabric(&record.roster, &fabric);
        bool by_choice = quick || bench->only_full;
        if (by_choice || record.roster.ports.count <= FULL_SCAN_PORTS_MAX) {
            struct plan plan = {0};
            double started = simulation_cpu_seconds();
            plan_scan(&(struct plan_input){&fabric, &record.roster, &record.settings, {0}}, &plan);
            double plan_seconds = simulation_cpu_seconds() - started;
            plan_free(&plan);
            struct trials trials;
            trials_prepare(&trials, &record);
            trials.verbosity = bench->verbosity;
            for (struct row *row = bench->rows; row < bench->rows + bench->row_count; row++)
                if (row->is_chosen && (by_choice || row->menu))
                    run_row(bench, row, &trials, name, first_seed, plan_seconds);
            trials_free(&trials);
        }
        record.fabric = (struct fabric){0};
        record_free(&record);
    }
    fabric_free(&fabric);
}

static bool run_named(struct bench *bench, const char *name)
{
    bool is_built_in = false;
    for (const struct named_shape *one = shapes; one < shapes + COUNT_OF(shapes); one++) {
        if (strcmp(one->set, name) != 0 && strcmp(one->name, name) != 0)
            continue;
        struct fabric fabric = {0};
        tree_build_shape(&fabric, &one->shape);
        bool is_held_out = strcmp(one->set, "held-out") == 0;
        run_fabric(bench, fabric, one->name,
                   bench->first_seed % HELD_OUT_FIRST_SEED +
                       (is_held_out ? HELD_OUT_FIRST_SEED : 0));
        is_built_in = true;
    }
    if (is_built_in)
        return true;
    struct fabric fabric = {0};
    struct error error;
    char *topology = text_format("%s/topology", name), *routes = text_format("%s/routes", name);
    bool loaded = formats_read_topology(topology, &fabric, &error) &&
                  formats_read_routes(routes, &fabric, &error);
    free(topology);
    free(routes);
    if (loaded) {
        run_fabric(bench, fabric, name, bench->first_seed);
    } else {
        fprintf(stderr, "%s\n", error.text);
        fabric_free(&fabric);
    }
    return loaded;
}

static void print_score(const char *name, const char *scan, const struct trial_score *score)
{
    if (score->trials)
        printf("%-13s %-5s %6zu %6zu %6zu %5zu/%-5zu %6.1f %6.1f %7.1f %7.1f %6.1f %6zu %6.1f\n",
               name, scan, score->trials, score->wrong_blame, score->false_passes,
               score->not_passed, score->sound, percent(score->met, score->planted),
               percent(score->named, score->planted), percent(score->located, score->planted),
               percent(score->noticed, score->planted), percent(score->exact, score->trials),
               score->probes / score->trials, 1000 * score->cpu_seconds / (double)score->trials);
}

/* A target that no trial bears on is left out. */
static bool meets(const char *what, size_t part, size_t whole, double least, double most)
{
    double value = percent(part, whole);
    bool met = value >= least && value <= most;
    if (whole)
        printf("%-52s %6.2f%% of %-6zu %s %g%%  %s\n", what, value, whole,
               least ? ">=" : "<=", least ? least : most, met ? "met" : "MISSED");
    return met || !whole;
}

static const struct row *row_named(const struct bench *bench, const char *name)
{
    const struct row *row = bench->rows;
    while (strcmp(row->name, name) != 0)
        row++;
    return row;
}

static bool report(const struct bench *bench)
{
    printf("%-19s %6s %6s %6s %11s %6s %6s %7s %7s %6s %6s %6s\n", "", "", "wrong", "false",
           "sound, not", "met", "named", "located", "noticed", "exact", "", "CPU");
    printf("%-13s %-5s %6s %6s %6s %11s %6s %6s %7s %7s %6s %6s %6s\n", "menu", "scan", "trials",
           "blame", "pass", "passed", "%", "%", "%", "%", "%", "probes", "ms");
    struct trial_score untidy = {0};
    for (const struct row *row = bench->rows; row < bench->rows + bench->row_count; row++) {
        for (int quick = 1; quick >= 0; quick--) {
            print_score(row->name, quick ? "quick" : "full", &row->scores[quick]);
            if (row->menu)
                trial_score_add(&untidy, &row->scores[quick]);
        }
    }
    print_score("all untidy", "", &untidy);
    putchar('\n');
    const struct trial_score *sound = &row_named(bench, "sound")->large;
    const struct trial_score *one = &row_named(bench, "one")->large;
    const struct trial_score *five = &row_named(bench, "five")->large;
    const struct trial_score *quarter = &row_named(bench, "quarter")->scores[false];
    const struct trial_score *half = &row_named(bench, "half")->scores[true];
    bool met = meets("tidy, 100 ports or more: one fault exact", one->exact, one->trials, 99, 100);
    met &= meets("  five faults, precision", five->named, five->findings, 99, 100);
    met &= meets("  five faults, recall", five->named, five->planted, 98, 100);
    met &= meets("  sound, but no pass", sound->not_passed, sound->trials, 0, 0);
    met &= meets("untidy: a sound part blamed", untidy.wrong_blame, untidy.trials, 0, 0.5);
    met &= meets("  bad a quarter of the time, named by a full scan", quarter->named,
                 quarter->planted, 95, 100);
    met &= meets("  bad half the time, named by a quick scan", half->named, half->planted, 80, 100);
    if (bench->most_ports)
        printf("longest quick plan, retests and diagnosis, up to %zu ports: %.3f s <= 5 s  %s\n",
               bench->most_ports, bench->most_seconds, bench->most_seconds <= 5 ? "met" : "MISSED");
    return met && bench->most_seconds <= 5;
}

static bool choose_rows(struct bench *bench, const char *name)
{
    bool found = false;
    for (struct row *row = bench->rows; row < bench->rows + bench->row_count; row++)
        if (strcmp(name, row->name) == 0 || strcmp(name, row->menu ? "untidy" : "tidy") == 0)
            found = row->is_chosen = true;
    return found;
}

int main(int argc, char **argv)
{
    struct bench bench = {.rows = {{.name = "sound"},
                                   {.name = "one", .fault_count = 1},
                                   {.name = "five", .fault_count = 5}},
                          .row_count = 3,
                          .trials = 20};
    for (const struct trial_menu *menu = trial_menus; menu->name; menu++)
        bench.rows[bench.row_count++] = (struct row){.name = menu->name, .menu = menu};
    bool has_menu = false, is_usable = true;
    for (int option; (option = getopt(argc, argv, "m:n:s:qfv")) != -1;) {
        if (option == 'n')
            bench.trials = (unsigned)strtoul(optarg, NULL, 10);
        else if (option == 's')
            bench.first_seed = strtoull(optarg, NULL, 10);
        else if (option == 'm')
            is_usable &= has_menu = choose_rows(&bench, optarg);
        is_usable &= option != '?';
        bench.only_quick |= option == 'q';
        bench.only_full |= option == 'f';
        bench.verbosity += option == 'v' && bench.verbosity < SHOW_ALL;
    }
    if (!is_usable || !bench.trials || (bench.only_quick && bench.only_full)) {
        fputs(usage, stderr);
        return 2;
    }
    if (!has_menu) {
        choose_rows(&bench, "tidy");
        choose_rows(&bench, "untidy");
    }
    for (int i = optind; i < GREATER(argc, optind + 1); i++)
        if (!run_named(&bench, i < argc ? argv[i] : "ordinary"))
            return 2;
    return !report(&bench);
}
