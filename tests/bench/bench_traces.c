/* Seeded trials of --quick on routed RoCE: a traced three-level Clos of 4,096 ports with one fault,
 * and smaller networks that are harder to trace.
 *
 * usage: bench_traces [TRIALS [NETWORK [FIRST_TRIAL]]] */
#include "clos.h"

static const struct {
    const char *name;
    struct clos clos;
} networks[] = {
    {"4096", {.pods = 16, .leaves = 16, .hosts = 16, .spines = 16, .cores = 16, .parallel = 1}},
    {"8", {.pods = 1, .leaves = 4, .hosts = 2, .spines = 4, .parallel = 1}},
    {"small-parallel",
     {.pods = 3, .leaves = 3, .hosts = 4, .spines = 2, .cores = 2, .parallel = 2}},
    {"parallel", {.pods = 4, .leaves = 4, .hosts = 8, .spines = 4, .cores = 2, .parallel = 2}},
    {"loopback",
     {.pods = 4,
      .leaves = 4,
      .hosts = 4,
      .spines = 4,
      .cores = 4,
      .parallel = 1,
      .answers_from_loopback = true}},
    {"silent-spines",
     {.pods = 1,
      .leaves = 8,
      .hosts = 4,
      .spines = 4,
      .parallel = 1,
      .silent_levels = 1 << CLOS_SPINE}},
    {"silent-8",
     {.pods = 1, .leaves = 4, .hosts = 2, .spines = 4, .parallel = 1, .silent_levels = 7}},
    {"silent-128",
     {.pods = 4,
      .leaves = 4,
      .hosts = 8,
      .spines = 8,
      .cores = 4,
      .parallel = 1,
      .silent_levels = 7}},
};

struct score {
    size_t trials, named, passed, covered, most_rounds, most_traces, traces, ports;
};

static void run_trial(struct clos *clos, struct score *score, bool shows)
{
    clos_run(clos, true);
    bool named = clos_is_named(clos), passed = clos->diagnosis.verdict == VERDICT_PASS;
    score->trials++;
    score->named += named;
    score->passed += passed;
    score->covered += !clos->links_uncrossed;
    score->most_rounds = GREATER(score->most_rounds, clos->rounds);
    score->most_traces = GREATER(score->most_traces, clos->traced.most_of_a_port);
    score->traces += clos->traced.traces;
    score->ports += clos->record.roster.ports.count;
    if (shows && (clos->harm ? !named : !passed))
        clos_print_findings(clos);
    clos_free(clos);
}

int main(int argc, char **argv)
{
    static const char *const harms[] = {"sound", "slow", "lossy", "dead", "dead cable"};
    unsigned long trials = argc > 1 ? strtoul(argv[1], NULL, 10) : 20;
    unsigned long first = argc > 3 ? strtoul(argv[3], NULL, 10) : 0;
    puts("network        fault       trials  named  passed  every link  most rounds  traces a port "
         "(most)");
    for (size_t i = 0; i < COUNT_OF(networks); i++) {
        for (enum clos_harm harm = 0; harm < CLOS_HARM_COUNT && trials; harm++) {
            if (argc > 2 && strcmp(argv[2], networks[i].name) != 0)
                continue;
            struct score score = {0};
            for (uint64_t trial = first; trial < first + trials; trial++) {
                struct clos clos = networks[i].clos;
                uint64_t random = clos.seed = trial * CLOS_HARM_COUNT + harm;
                clos.harm = harm;
                clos.bad_link = (uint32_t)random_below(&random, clos_link_count(&clos));
                run_trial(&clos, &score, argc > 2);
            }
            printf("%-14s %-11s %6zu %6zu %7zu %11zu %12zu %9.1f (%zu)\n", networks[i].name,
                   harms[harm], score.trials, score.named, score.passed, score.covered,
                   score.most_rounds, (double)score.traces / (double)score.ports,
                   score.most_traces);
            fflush(stdout);
        }
    }
    return 0;
}
