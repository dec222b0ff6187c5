/* Ports that could take part, but were in no pair. */
#include "host_checks.h"

struct participation {
    const struct roster *roster;
    struct map ports_on_rail;
    bool *was_paired; /* by port; NULL unless the run measured all that it planned */
};

static bool check_port(const struct roster_port *port, const void *context, struct problem *problem)
{
    const struct participation *all = context;
    if (!port_is_usable(port) || port->rail == NONE)
        return false;
    *problem = (struct problem){
        .kind = "lone-port",
        .severity = SEVERITY_WARNING,
        .text = "not tested, as no other port of the job is on the same rail",
        .advice = "Add a host on that rail, or leave the port out with --device ^NAME."};
    if (tally_of(&all->ports_on_rail, port->rail) == 1)
        return true;
    TEXT_COPY(problem->text, "not tested, as it was in no pair");
    problem->advice = "Run the default tests, which pair every port.";
    return all->was_paired && !all->was_paired[port - all->roster->ports.items];
}

void host_check_lone_ports(const struct record *record, struct findings *findings)
{
    /* A split fabric leaves ports alone, and is reported as such. */
    struct map split = hosts_in_findings(findings, "split-fabric");
    bool is_split = split.count;
    map_free(&split);
    if (is_split || record->settings.chosen_pairs)
        return;
    struct participation all = {.roster = &record->roster};
    ARRAY_EACH (port, record->roster.ports)
        if (port_is_usable(port))
            tally_add(&all.ports_on_rail, port->rail);
    if (record->finished && record->results.all.count) {
        all.was_paired = memory_new(record->roster.ports.count, sizeof *all.was_paired);
        ARRAY_EACH (measurement, record->results.all)
            all.was_paired[measurement->src] = all.was_paired[measurement->dst] = true;
    }
    problems_of_ports(record, check_port, &all, findings);
    map_free(&all.ports_on_rail);
    free(all.was_paired);
}
