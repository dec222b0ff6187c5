/* Turns the settings into the steps of a scan, a load test or a retest. */
#include "runs.h"
#include "counters.h"
#include "ibmatrix/diagnose.h"
#include "saver.h"
#include "steps.h"

#include <malloc.h>
#include <math.h>

static struct run begin(struct job *job, const struct plan *plan, bool is_retest)
{
    struct run run = {job, plan, .first_round = job->rounds_used + 1, .is_retest = is_retest};
    job->rounds_used += plan->round_ends.count;
    job->pass += !is_retest;
    return run;
}

static double message_seconds(const struct record *record, const struct plan *plan, uint32_t bytes)
{
    double gbps = plan->pairs.count ? diagnose_expected_gbps(record, plan->pairs.items[0]) : 0;
    return 8e-9 * bytes / (gbps ? gbps : 1);
}

/* Pings come before the rounds, and the load test has a plan of its own. */
static bool is_in_scan_rounds(const struct settings *settings, enum test test)
{
    return settings_has_test(settings, test) && test_kinds[test].default_bytes && test != TEST_LOAD;
}

static void add_series(struct run *run, enum test test, uint32_t size_bytes)
{
    const struct record *record = run->job->record;
    struct probe_step *step = ARRAY_ADD(run->series);
    *step = (struct probe_step){.size_bytes = size_bytes,
                                .test = test,
                                .thorough = run->is_retest,
                                .variant = run->plan->variant};
    /* Streams that stop when steady would not be sure to overlap. */
    if (test_kinds[test].is_stream &&
        (record->settings.bidirectional || step->variant.with_siblings)) {
        double seconds = fmax(0.02, 32 * message_seconds(record, run->plan, size_bytes));
        step->hold_ns = (int64_t)((run->is_retest ? 2 : 1) * seconds * NS_PER_S);
    }
}

static bool execute(struct run *run)
{
    bool needs_data = run->series.count, needs_mads = false;
    for (size_t i = 0; run->pings && i < run->plan->pairs.count; i++) {
        bool has_mads = pair_has_mads(run->job, run->plan->pairs.items[i]);
        needs_mads |= has_mads;
        needs_data |= !has_mads;
    }
    struct record *record = run->job->record;
    int64_t started_ns = clock_now_ns();
    bool done = !needs_mads || run_ping_by_mads(run);
    if (!run->is_retest)
        record_time_phase(record, PHASE_PING, &started_ns);
    done = done && (!needs_data || run_rounds(run));
    done = saver_finish(run->job) && done;
    if (!run->is_retest)
        record_time_phase(record, PHASE_ROUNDS, &started_ns);
    ARRAY_FREE(run->series);
    return done;
}

bool run_scan(struct job *job, const struct plan *plan)
{
    const struct settings *settings = &job->record->settings;
    /* Each step of a large job takes and frees megabytes. Handing them back to the kernel, only to
     * fault them in again, would be a quarter of rank 0's work. */
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 256 << 20);
    struct run run = begin(job, plan, false);
    run.pings = settings_has_test(settings, TEST_PING);
    for (enum test test = 0; test < TEST_COUNT; test++) {
        struct size_list sizes = settings_sizes(settings, test);
        for (unsigned i = 0; is_in_scan_rounds(settings, test) && i < sizes.count; i++)
            add_series(&run, test, sizes.bytes[i]);
    }
    return execute(&run);
}

bool run_retest(struct job *job, const struct plan *plan, enum test test, uint32_t size_bytes)
{
    struct run run = begin(job, plan, true);
    run.pings = test == TEST_PING;
    if (!run.pings)
        add_series(&run, test, size_bytes);
    return execute(&run);
}

static bool is_adaptive(const struct record *record)
{
    struct pinning pinning = record->pinning;
    return record->settings.routing == ROUTING_ADAPTIVE || pinning.method == PIN_NONE ||
           (pinning.proved && pinning.method != PIN_NOT_NEEDED);
}

/* Marks the ends of the inter-switch links. Returns whether the pinned scan missed any. */
static bool mark_trunks(const struct record *record, bool *marks)
{
    const struct fabric *fabric = &record->fabric;
    bool any_missed = false;
    for (uint32_t port = 0; port < fabric->ports.count; port++) {
        marks[port] = fabric_node_of(fabric, port)->type == NODE_SWITCH &&
                      fabric_switch_of(fabric, port) != NONE;
        any_missed |= marks[port] && (!record_follows_tables(record) || !record->routed_bytes ||
                                      !record->routed_bytes[port]);
    }
    return any_missed;
}

static bool run_sprayed_round(struct job *job, struct plan_round pairs)
{
    struct plan plan = {.variant.sprayed = true};
    memcpy(ARRAY_EXTEND(plan.pairs, pairs.count), pairs.items, pairs.count * sizeof *pairs.items);
    *ARRAY_ADD(plan.round_ends) = pairs.count;
    struct run run = begin(job, &plan, false);
    *ARRAY_ADD(run.series) = (struct probe_step){
        .size_bytes = settings_sizes(&job->record->settings, TEST_LOAD).bytes[0],
        .test = TEST_LOAD,
        .variant = plan.variant,
        .hold_ns = SPRAYED_ROUND_MS * NS_PER_MS};
    bool done = execute(&run);
    plan_free(&plan);
    return done;
}

/* A round with an unfair flow is made up for. A dead link shows in one round, and would cost its
 * timeouts again in each. */
static bool run_counted_rounds(struct job *job, const struct plan *plan, const bool *marks)
{
    const struct results *results = &job->record->results;
    bool done = counters_read_idle(job, marks), has_timed_out = false;
    for (size_t round = 0, fair = 0;
         done && !has_timed_out && fair < SPRAYED_ROUNDS_MAX && round < SPRAYED_TRIES_MAX;
         round++) {
        size_t first = results->all.count;
        done = run_sprayed_round(job, plan_round(plan, round % plan->round_ends.count)) &&
               counters_read(job, marks, COUNTERS_SPRAYED);
        bool is_fair = true;
        for (size_t i = first; i < results->all.count; i++) {
            const struct measurement *flow = &results->all.items[i];
            has_timed_out |=
                flow->failure == FAILURE_NO_ANSWER || flow->failure == FAILURE_UNREACHABLE;
            is_fair &= !flow->unfair;
        }
        fair += is_fair;
    }
    return done;
}

bool run_sprayed_flows(struct job *job)
{
    const struct record *record = job->record;
    const struct settings *settings = &record->settings;
    bool may_be_adaptive = record->pinning.method == PIN_IMMEDIATE;
    if (!(is_adaptive(record) || may_be_adaptive) || settings->chosen_pairs || *settings->links ||
        settings->transport != TRANSPORT_VERBS ||
        !(settings_has_test(settings, TEST_BANDWIDTH) || settings_has_test(settings, TEST_LOAD)))
        return true;
    bool *marks = memory_new(record->fabric.ports.count, sizeof *marks);
    bool any_missed = mark_trunks(record, marks);
    bool counts = any_missed && counters_include_switches(job);
    struct plan plan = {0};
    struct plan_input input = leader_plan_input(job, (struct variant){.sprayed = true});
    if (is_adaptive(record) || any_missed)
        plan_load(&input, &plan);
    bool done = !plan.round_ends.count || (counts ? run_counted_rounds(job, &plan, marks)
                                                  : run_sprayed_round(job, plan_round(&plan, 0)));
    free(marks);
    plan_free(&plan);
    return done;
}

bool run_load(struct job *job, const struct plan *plan)
{
    /* A long soak goes through the plan many times, so that it saves results as it goes. */
    const double longest_round_seconds = 10;
    const struct settings *settings = &job->record->settings;
    size_t rounds = plan->round_ends.count;
    size_t laps =
        rounds ? (size_t)ceil(settings->load_seconds / longest_round_seconds / rounds) : 0;
    bool done = true;
    for (size_t lap = 0; done && lap < laps; lap++) {
        struct run run = begin(job, plan, false);
        *ARRAY_ADD(run.series) = (struct probe_step){
            .size_bytes = settings_sizes(settings, TEST_LOAD).bytes[0],
            .test = TEST_LOAD,
            .hold_ns = (int64_t)(settings->load_seconds * NS_PER_S / (double)(laps * rounds)),
        };
        done = execute(&run);
    }
    return done;
}

double job_estimate_seconds(const struct record *record, const struct plan *scan)
{
    /* A step's messages, and the four commands that connect a QP. */
    const double step_seconds = 0.001, connect_seconds = 0.004;
    /* What passing a pair's orders and results takes rank 0; see docs/performance.md. */
    const double pair_seconds = 2e-6;
    const struct settings *settings = &record->settings;
    double round_seconds = 0;
    for (enum test test = 0; test < TEST_COUNT; test++) {
        struct size_list sizes = settings_sizes(settings, test);
        for (unsigned i = 0; is_in_scan_rounds(settings, test) && i < sizes.count; i++) {
            double message = message_seconds(record, scan, sizes.bytes[i]);
            round_seconds +=
                !test_kinds[test].is_stream
                    ? 2 * (step_seconds + fmax(20 * message, fmin(400 * message, 0.005)))
                    : step_seconds + message +
                          2 * fmax(0.0015,
                                   fmin(8 * message, fmin(0.025 + 4 * message, 0.1 + message)));
        }
    }
    return fmax(round_seconds, connect_seconds) * (double)scan->round_ends.count +
           pair_seconds * (double)scan->pairs.count +
           (settings_has_test(settings, TEST_LOAD) ? settings->load_seconds : 0);
}
