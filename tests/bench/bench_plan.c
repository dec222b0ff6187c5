/* Plans for each fabric folder named, and checks the plans against their targets.
 *
 *   build/tests/bench_plan $(tests/bench/make-fabrics)/[a-z]*
 *
 * Times are CPU seconds. Exits 1 if a target is missed. */
#include "ibmatrix/formats.h"
#include "plan_audit.h"

#include <time.h>

enum {
    FULL_SCAN_PORTS_MAX = 4000,
    TIMED_FULL_SCAN_PORTS = 3456,
    SECONDS_MAX = 5
};

static double timed_scan(const struct plan_input *input, struct plan *plan)
{
    clock_t start = clock();
    plan_scan(input, plan);
    return (double)(clock() - start) / CLOCKS_PER_SEC;
}

static bool is_sound(const struct plan_audit *audit)
{
    return !audit->overloads && !audit->port_clashes && !audit->wrong_pairs &&
           !audit->untouched_ports && !audit->links_missed;
}

static bool bench_quick(const struct plan_input *input, const char *name)
{
    struct plan plan = {0};
    double seconds = timed_scan(input, &plan);
    struct plan_audit audit = plan_audit(input, &plan, true);
    size_t rounds = plan.round_ends.count, rounds_max = strstr(name, "selene") ? 26 : 8;
    /* With cables missing, tables may send a single host's traffic over dozens of links. */
    if (strstr(name, "gaps"))
        rounds_max = SIZE_MAX;
    printf(" | %6zu %7zu %6.2f %5.1f%% %7.1f%% %6.2f", rounds, plan.pairs.count,
           (double)audit.queue_pairs / (double)plan.pairs.count,
           100.0 * (double)audit.links_thrice / (double)audit.links_in_use,
           100.0 * (double)audit.links_distinct / (double)audit.links_in_use, seconds);
    plan_free(&plan);
    return is_sound(&audit) && rounds <= rounds_max && seconds < SECONDS_MAX;
}

static bool bench_full(const struct plan_input *input)
{
    struct plan plan = {0};
    double seconds = timed_scan(input, &plan);
    struct plan_audit audit = plan_audit(input, &plan, true);
    double rounds = (double)plan.round_ends.count, bound = (double)audit.bound;
    printf(" | %6.0f %6.0f %5.3f %5zu %6.2f", rounds, bound, rounds / bound, audit.rounds_to_cover,
           seconds);
    plan_free(&plan);
    return is_sound(&audit) && !audit.missing_pairs && rounds <= 1.06 * bound + 4 &&
           (seconds < SECONDS_MAX || input->roster->ports.count > TIMED_FULL_SCAN_PORTS);
}

static bool bench(const char *folder)
{
    struct fabric fabric = {0};
    struct roster roster = {0};
    struct settings settings = settings_default();
    struct plan_input input = {&fabric, &roster, &settings, {0}};
    struct error error;
    char *topology = text_format("%s/topology", folder), *routes = text_format("%s/routes", folder);
    bool met = formats_read_topology(topology, &fabric, &error) &&
               formats_read_routes(routes, &fabric, &error);
    if (met) {
        roster_from_fabric(&roster, &fabric);
        printf("%-22s %5zu", basename(folder), roster.ports.count);
        settings.quick = true;
        met = bench_quick(&input, basename(folder));
        settings.quick = false;
        if (roster.ports.count <= FULL_SCAN_PORTS_MAX)
            met &= bench_full(&input);
    }
    puts(met ? "" : roster.ports.count ? "  MISSED" : error.text);
    fflush(stdout);
    free(topology);
    free(routes);
    roster_free(&roster);
    fabric_free(&fabric);
    return met;
}

int main(int argc, char **argv)
{
    printf("%28s | %-45s | full scan\n", "", "--quick");
    printf("%-22s %5s | rounds   pairs QP/pair thrice distinct     s | rounds  bound ratio cover "
           "     s\n",
           "fabric", "ports");
    bool met = true;
    for (int i = 1; i < argc; i++)
        met &= bench(argv[i]);
    return !met;
}
