#include "ibmatrix/words.h"
#include "schedule.h"
#include "sources.h"

#include <errno.h>

/* A port of a Slurm topology has no GUID, so its name stands in. */
static char *column_text(const struct roster_port *port)
{
    return port->guid ? text_format(GUID_FORMAT, port->guid) : text_format("%s", port->name);
}

static bool print_plan(const struct roster *roster, const struct plan *plan, struct error *error)
{
    char **texts = memory_new(roster->ports.count, sizeof *texts);
    for (size_t i = 0; i < roster->ports.count; i++)
        texts[i] = column_text(&roster->ports.items[i]);
    puts("round,src_guid,dst_guid");
    for (size_t index = 0; index < plan->round_ends.count && !ferror(stdout); index++) {
        struct plan_round round = plan_round(plan, index);
        for (const struct pair *pair = round.items; pair < round.items + round.count; pair++)
            printf("%zu,%s,%s\n", index + 1, texts[pair->src], texts[pair->dst]);
    }
    for (size_t i = 0; i < roster->ports.count; i++)
        free(texts[i]);
    free(texts);
    if (fflush(stdout) != 0 || ferror(stdout))
        return error_set(error, "cannot write the schedule: %s", strerror(errno));
    return true;
}

static bool make_plan(const struct options *options, struct record *record, struct plan *plan,
                      struct error *error)
{
    struct live_subnets live = {0};
    bool read = sources_read_files(options, record, error) &&
                sources_discover(options, record, &live, error);
    live_subnets_close(&live);
    if (!read || !sources_require_named_ports(record, error))
        return false;
    roster_from_fabric(&record->roster, &record->fabric);
    if (record->roster.ports.count > ROSTER_PORTS_MAX)
        return error_set(error, "the fabric has more than %d host ports", ROSTER_PORTS_MAX);
    if (options->settings.same_rail_only)
        roster_split_rails_by_device(&record->roster);
    if (!schedule_scan(options, record, plan, error))
        return false;
    if (!sources_require_named_ports(record, error))
        return false;
    return plan->pairs.count || error_set(error, "no two host ports can be paired");
}

/* The schedule is printed all the same, but a script must not take it for one of every port. */
static bool is_complete(const struct options *options, const struct record *record,
                        const struct plan *plan, struct error *error)
{
    ARRAY_EACH (subnet, record->fabric.subnets)
        if (subnet->extent == EXTENT_PARTIAL)
            return error_set(error, "the schedule is incomplete: part of the subnet did not "
                                    "answer. `ibmatrix fabric` shows where");
    if (options->pairs)
        return true;
    size_t count = record->roster.ports.count, left_out = 0, first = 0;
    bool *paired = memory_new(count, sizeof *paired);
    ARRAY_EACH (pair, plan->pairs)
        paired[pair->src] = paired[pair->dst] = true;
    for (size_t port = 0; port < count; port++)
        if (!paired[port] && !left_out++)
            first = port;
    free(paired);
    return !left_out || error_set(error, "the schedule is incomplete: %s in no pair, such as %s",
                                  words_counted(left_out, "host port is", "host ports are").text,
                                  record->roster.ports.items[first].name);
}

static int run(const struct options *options, struct error *error)
{
    struct record record = {.settings = options->settings};
    struct plan plan = {0};
    bool done = make_plan(options, &record, &plan, error) &&
                print_plan(&record.roster, &plan, error) &&
                is_complete(options, &record, &plan, error);
    plan_free(&plan);
    record_free(&record);
    return done ? EXIT_SUCCESS : EXIT_USAGE;
}

const struct command plan_command = {
    .name = "plan",
    .summary = "Print the schedule for every host port as CSV. Sends no test traffic.",
    .examples = "  ibmatrix plan --quick\n"
                "  ibmatrix plan --topology fabric.topo --routes fabric.routes > schedule.csv",
    .bit = FOR_PLAN,
    .run = run,
};
