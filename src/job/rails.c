/* Decides which ports are tested against which. */
#include "networks.h"
#include "steps.h"

static void remark_on_assumed_rails(struct record *record)
{
    struct finding *finding =
        findings_add(&record->remarks, "assumed-rails", SEVERITY_WARNING,
                     "Some adapters cannot reach others of the same hosts, and were tested as "
                     "separate rails");
    finding_detail(finding, "Nothing could be read that says whether they should. ports.csv shows "
                            "each port's rail.");
    finding_advise(finding, "If the rails are separate by design, say so with --rails same.");
}

bool job_find_rails(struct job *job)
{
    struct record *record = job->record;
    struct networks networks;
    pair_list trials = {0};
    networks_begin(&networks, &record->roster, &trials);
    bool *reached = memory_new(trials.count, sizeof *reached);
    bool done = !trials.count || reach_pairs(job, &trials, reached);
    for (size_t i = 0; i < trials.count; i++)
        if (reached[i] || !done)
            networks_join(&networks, trials.items[i]);
    free(reached);
    ARRAY_FREE(trials);
    if (networks_finish(&networks, (uint32_t)record->fabric.subnets.count) &&
        !record->settings.same_rail_only)
        remark_on_assumed_rails(record);

    ARRAY_EACH (port, record->roster.ports)
        port->rail = port_is_usable(port) ? port->network : NONE;
    if (record->settings.same_rail_only)
        roster_split_rails_by_device(&record->roster);
    return done;
}
