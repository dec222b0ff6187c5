/* The order of events in a job, from the first counter reading to the last. */
#include "counters.h"
#include "flow_control.h"
#include "ibmatrix/diagnose.h"
#include "ibmatrix/named_links.h"
#include "link_watch.h"
#include "physical.h"
#include "resends.h"
#include "runs.h"
#include "silent_paths.h"
#include "traces.h"
#include "turns.h"

struct plans {
    const struct plan *scan;
    plan_list further_lids;
    struct plan load;
};

static void make_plans(struct job *job, struct plans *plans)
{
    struct plan_input input = leader_plan_input(job, (struct variant){0});
    if (*input.settings->links) {
        plan_links_after_scan(&input, &plans->further_lids, &plans->load);
    } else {
        if (plans->scan->pairs.count)
            plan_further_lids(&input, &plans->further_lids);
        if (settings_has_test(input.settings, TEST_LOAD))
            plan_load(&input, &plans->load);
    }
    *ARRAY_ADD(job->lid_offsets) = 0;
    ARRAY_EACH (plan, plans->further_lids)
        *ARRAY_ADD(job->lid_offsets) = plan->variant.lid_offset;
}

static bool read_first_counters(struct job *job, const struct plans *plans)
{
    bool *marks = counters_new_marks(job);
    if (counters_follow_paths(job)) {
        counters_mark_plan(job, plans->scan, marks);
        counters_mark_plan(job, &plans->load, marks);
        ARRAY_EACH (plan, plans->further_lids)
            counters_mark_plan(job, plan, marks);
    }
    bool done = counters_read(job, marks, COUNTERS_BEFORE) && physical_read_bit_errors(job);
    free(marks);
    return done;
}

static bool run_stage(struct job *job, enum job_stage stage, const struct plan *plan)
{
    const struct job_listener *listener = job->listener;
    if (!plan->pairs.count)
        return true;
    listener->stage(listener->context, stage, plan->round_ends.count);
    bool done = (stage == STAGE_LOAD ? run_load : run_scan)(job, plan);
    listener->stage(listener->context, STAGE_NONE, 0);
    return done;
}

static bool run_plans(struct job *job, const struct plans *plans)
{
    bool done = run_stage(job, STAGE_SCAN, plans->scan);
    ARRAY_EACH (plan, plans->further_lids)
        done = done && run_stage(job, STAGE_FURTHER_LIDS, plan);
    return done && run_stage(job, STAGE_LOAD, &plans->load);
}

/* Reads every counter, every port's state, and the paths that the diagnosis suspects. This is done
 * after a time limit too, since the results so far need it. */
static bool read_fabric_again(struct job *job)
{
    int64_t since_ns = clock_now_ns();
    if (job->cannot_save || job->is_broken || !counters_read(job, NULL, COUNTERS_AFTER) ||
        !recheck_ports(job))
        return false;
    pair_list suspects = {0};
    results_sort(&job->record->results);
    diagnose_suspect_pairs(job->record, &suspects);
    bool done = recheck_paths(job, &suspects) && traces_recheck(job, &suspects);
    ARRAY_FREE(suspects);
    record_time_phase(job->record, PHASE_COUNTERS, &since_ns);
    return done;
}

static bool measure(struct job *job, const struct plans *plans)
{
    bool done = run_plans(job, plans), has_retested = false;
    done = done && run_sprayed_flows(job);
    if (!read_fabric_again(job) || !done)
        return false;
    int64_t since_ns = clock_now_ns();
    done = run_follow_ups(job, &has_retested);
    record_time_phase(job->record, PHASE_FOLLOW_UPS, &since_ns);
    return (!has_retested || read_fabric_again(job)) && done;
}

void job_run(struct job *job, const struct plan *scan, const struct job_listener *listener)
{
    int64_t since_ns = clock_now_ns();
    struct plans plans = {.scan = scan};
    job->listener = listener;
    hops_build(&job->record->fabric, &job->record->hops);
    job->silent_paths = silent_paths_new(&job->record->fabric, &job->record->roster);
    job->plan_settings = record_plan_settings(job->record);
    make_plans(job, &plans);
    record_time_phase(job->record, PHASE_PLAN, &since_ns);
    bool done = read_first_counters(job, &plans);
    record_time_phase(job->record, PHASE_COUNTERS, &since_ns);
    struct flow_control *flow_control = flow_control_begin(job);
    job->record->finished = done && (job->record->settings.watch_seconds > 0
                                         ? link_watch_run(job, scan, &plans.further_lids)
                                         : measure(job, &plans));
    flow_control_end(job, flow_control);
    since_ns = clock_now_ns();
    if (done && !job->is_broken && !job->cannot_save && physical_read_bit_errors(job))
        physical_read_modules(job);
    record_time_phase(job->record, PHASE_COUNTERS, &since_ns);
    job->listener = NULL;
    hops_free(&job->record->hops);
    silent_paths_free(job->silent_paths);
    job->silent_paths = NULL;
    turns_free(job);
    resends_free(job);
    ARRAY_EACH (plan, plans.further_lids)
        plan_free(plan);
    ARRAY_FREE(plans.further_lids);
    plan_free(&plans.load);
}
