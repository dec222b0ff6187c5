/* Decides which ports are tested against which. */
#include "networks.h"
#include "steps.h"
#include "traces.h"

static void remark_on_assumed_rails(struct record *record, enum rail_grounds grounds)
{
    bool is_doubtful = grounds == RAILS_DOUBTFUL;
    struct finding *finding = findings_add(
        &record->remarks, "assumed-rails", is_doubtful ? SEVERITY_WARNING : SEVERITY_NOTE,
        "Some adapters cannot reach others of the same hosts, and were tested as "
        "separate rails");
    finding_detail(finding, "%s ports.csv shows each port's rail.",
                   is_doubtful ? "The links that should join the rails may be down."
                               : "Their addresses or cables suggest that this is the design.");
    finding_advise(finding, "If the rails are separate by design, say so with --rails same.");
}

/* Joins the pairs that reach each other, or all of them if the job was stopped. */
static bool run_trials(struct job *job, struct networks *networks, pair_list *trials)
{
    bool *reached = memory_new(trials->count, sizeof *reached);
    bool done = !trials->count || reach_pairs(job, trials, reached);
    for (size_t i = 0; i < trials->count; i++)
        if (reached[i] || !done)
            networks_join(networks, trials->items[i]);
    free(reached);
    ARRAY_FREE(*trials);
    return done;
}

bool job_find_rails(struct job *job)
{
    struct record *record = job->record;
    struct networks networks;
    pair_list trials = {0};
    roster_find_missing_addresses(&record->roster);
    networks_begin(&networks, &record->roster, &trials);
    bool done = run_trials(job, &networks, &trials);
    if (done) {
        networks_list_last_trials(&networks, &trials);
        done = run_trials(job, &networks, &trials);
    }
    enum rail_grounds grounds = networks_finish(&networks, (uint32_t)record->fabric.subnets.count);
    if (grounds != RAILS_PROVEN && !record->settings.same_rail_only)
        remark_on_assumed_rails(record, grounds);

    ARRAY_EACH (port, record->roster.ports)
        port->rail = port_is_usable(port) ? port->network : NONE;
    if (record->settings.same_rail_only)
        roster_split_rails_by_device(&record->roster);
    return done && traces_survey(job);
}
