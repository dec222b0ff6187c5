/* Plans for each fabric named, and checks the plans with an audit that shares no code with them.
 *
 *   build/tests/bench_plan $(tests/bench/make-fabrics)/[a-z]* torus-8 dragonfly-4
 *
 * A fabric is a folder that make-fabrics wrote, torus-SIDE or dragonfly-HOSTS_A_SWITCH. Times are
 * CPU time. Exits 1 if a plan is unsound or has too many rounds. */
#include "ibmatrix/formats.h"
#include "plan_audit.h"
#include "tree.h"

#include <time.h>

enum {
    FULL_SCAN_PORTS_MAX = 7000,
    TORUS_HOSTS_A_SWITCH = 4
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

static bool bench_quick(const struct plan_input *input)
{
    struct plan plan = {0};
    double seconds = timed_scan(input, &plan);
    struct plan_audit audit = plan_audit(input, &plan, true);
    size_t rounds = plan.round_ends.count, bound = plan_audit_quick_bound(input).rounds;
    printf(" | %6zu %5zu %7zu %7.2f %5.1f%% %7.1f%% %5.2f", rounds, bound, plan.pairs.count,
           (double)audit.queue_pairs / (double)plan.pairs.count,
           100.0 * (double)audit.links_thrice / (double)audit.links_in_use,
           100.0 * (double)audit.links_distinct / (double)audit.links_in_use, seconds);
    plan_free(&plan);
    return is_sound(&audit) && rounds <= GREATER(12, bound + 4);
}

/* Where nothing pins a flow, the plan does not follow the tables. */
static bool bench_unpinned(const struct plan_input *input)
{
    struct plan plan = {0};
    plan_scan(input, &plan);
    struct plan_audit audit = plan_audit(input, &plan, false);
    printf(" | %8zu", plan.round_ends.count);
    plan_free(&plan);
    return !audit.port_clashes && !audit.wrong_pairs && !audit.untouched_ports;
}

static bool bench_full(const struct plan_input *input, double most_ratio)
{
    struct plan plan = {0};
    double seconds = timed_scan(input, &plan);
    struct plan_audit audit = plan_audit(input, &plan, true);
    double rounds = (double)plan.round_ends.count, bound = (double)audit.bound;
    printf(" | %6.0f %6.0f %5.3f %5zu %6.2f %7.1f", rounds, bound, rounds / bound,
           audit.rounds_to_cover, seconds, 1e9 * seconds / (double)audit.crossings);
    plan_free(&plan);
    return is_sound(&audit) && !audit.missing_pairs && rounds <= most_ratio * bound + 4;
}

static unsigned size_in(const char *name, const char *shape)
{
    size_t length = strlen(shape);
    return strncmp(name, shape, length) ? 0 : (unsigned)strtoul(name + length, NULL, 10);
}

static bool load(const char *name, struct fabric *fabric)
{
    if (size_in(name, "torus-"))
        tree_build_torus(fabric, size_in(name, "torus-"), TORUS_HOSTS_A_SWITCH);
    if (size_in(name, "dragonfly-"))
        tree_build_dragonfly(fabric, size_in(name, "dragonfly-"));
    if (fabric->nodes.count)
        return true;
    struct error error;
    char *topology = text_format("%s/topology", name), *routes = text_format("%s/routes", name);
    bool done = formats_read_topology(topology, fabric, &error) &&
                formats_read_routes(routes, fabric, &error);
    if (!done)
        fputs(error.text, stdout);
    free(topology);
    free(routes);
    return done;
}

static bool bench(const char *name)
{
    struct fabric fabric = {0};
    struct roster roster = {0};
    struct settings settings = settings_default();
    struct plan_input input = {&fabric, &roster, &settings, {0}};
    bool is_good = load(name, &fabric);
    if (is_good) {
        roster_from_fabric(&roster, &fabric);
        printf("%-22s %5zu", basename(name), roster.ports.count);
        settings.quick = true;
        is_good = bench_quick(&input);
        settings.routing = ROUTING_ADAPTIVE;
        is_good &= bench_unpinned(&input);
        settings = settings_default();
        /* Long paths over evenly loaded links leave gaps that first fit cannot fill. */
        double most_ratio = size_in(name, "torus-") ? 1.15 : 1.06;
        if (roster.ports.count <= FULL_SCAN_PORTS_MAX)
            is_good &= bench_full(&input, most_ratio);
    }
    puts(is_good ? "" : "  FAILED");
    fflush(stdout);
    roster_free(&roster);
    fabric_free(&fabric);
    return is_good;
}

int main(int argc, char **argv)
{
    printf("%28s | %-50s | --quick, | full scan\n", "", "--quick");
    printf("%-22s %5s | rounds bound   pairs QP/pair thrice distinct     s | unpinned | rounds  "
           "bound ratio cover      s ns/link\n",
           "fabric", "ports");
    bool is_good = true;
    for (int i = 1; i < argc; i++)
        is_good &= bench(argv[i]);
    return !is_good;
}
