/* Turns the settings into the steps of a scan, a load test or a retest. */
#include "ibmatrix/diagnose.h"
#include "steps.h"

#include <math.h>

static struct course begin(struct job *job, const struct plan *plan, unsigned pass,
                           const struct job_listener *listener)
{
    struct course course = {job, plan, listener, .first_round = job->rounds_used + 1, .pass = pass};
    job->rounds_used += plan->round_ends.count;
    return course;
}

static double message_seconds(const struct record *record, const struct plan *plan, uint32_t bytes)
{
    double gbps = plan->pairs.count ? diagnose_expected_gbps(record, plan->pairs.items[0]) : 0;
    return 8e-9 * bytes / (gbps ? gbps : 1);
}

static void add_series(struct course *course, enum test test, uint32_t size_bytes)
{
    const struct record *record = course->job->record;
    struct probe_step *step = ARRAY_ADD(course->series);
    *step = (struct probe_step){.size_bytes = size_bytes, .test = test, .thorough = course->pass};
    /* Streams that stop when steady would not be sure to overlap. */
    if (test == TEST_BANDWIDTH && record->settings.bidirectional) {
        double seconds = fmax(0.02, 32 * message_seconds(record, course->plan, size_bytes));
        step->hold_ns = (int64_t)((course->pass ? 4 : 1) * seconds * NS_PER_S);
    }
}

static bool run(struct course *course)
{
    bool needs_data = course->series.count, needs_mads = false;
    for (size_t i = 0; course->pings && i < course->plan->pairs.count; i++) {
        bool has_mads = pair_has_mads(course->job, course->plan->pairs.items[i]);
        needs_mads |= has_mads;
        needs_data |= !has_mads;
    }
    struct record *record = course->job->record;
    int64_t started_ns = clock_now_ns();
    bool done = !needs_mads || course_ping_by_mads(course);
    if (!course->pass)
        record_time_phase(record, PHASE_PING, &started_ns);
    done = done && (!needs_data || course_run_rounds(course));
    if (!course->pass)
        record_time_phase(record, PHASE_ROUNDS, &started_ns);
    ARRAY_FREE(course->series);
    return done;
}

bool job_scan(struct job *job, const struct plan *plan, const struct job_listener *listener)
{
    const struct settings *settings = &job->record->settings;
    struct course course = begin(job, plan, 0, listener);
    course.pings = settings_has_test(settings, TEST_PING);
    for (enum test test = TEST_LATENCY; test <= TEST_BANDWIDTH; test++) {
        struct size_list sizes = settings_sizes(settings, test);
        for (unsigned i = 0; settings_has_test(settings, test) && i < sizes.count; i++)
            add_series(&course, test, sizes.bytes[i]);
    }
    return run(&course);
}

bool job_retest(struct job *job, const struct plan *plan, enum test test, uint32_t size_bytes,
                unsigned pass, const struct job_listener *listener)
{
    struct course course = begin(job, plan, pass + 1, listener);
    course.pings = test == TEST_PING;
    if (!course.pings)
        add_series(&course, test, size_bytes);
    return run(&course);
}

/* Finds a pair of the scan that goes between leaves and was healthy, and the bytes that the scan
 * routed over its first trunk. */
static uint64_t find_witness(const struct record *record, const struct plan *scan,
                             uint32_t size_bytes, struct pair *witness)
{
    struct measurement_span series = results_of_test(&record->results, TEST_BANDWIDTH, size_bytes);
    const struct roster_port *ports = record->roster.ports.items;
    ARRAY_EACH (pair, scan->pairs) {
        struct measurement_span taken = results_of_pair(series, *pair);
        struct fabric_path path;
        fabric_trace(&record->fabric, ports[pair->src].fabric_port, ports[pair->dst].fabric_port, 0,
                     &path);
        if (path.end == PATH_ARRIVES && path.count >= 4 && taken.count &&
            taken.items->value >= 0.5 * diagnose_expected_gbps(record, *pair) &&
            taken.items->value > 0) {
            *witness = *pair;
            double most_bytes = 10 * taken.items->value * 1e9 / 8; /* ten seconds' worth */
            return (uint64_t)fmin((double)record->routed_bytes[path.links[1]], 2 * most_bytes);
        }
    }
    return 0;
}

bool job_tip_the_balance(struct job *job, const struct plan *scan,
                         const struct job_listener *listener)
{
    struct record *record = job->record;
    if (record->settings.routing != ROUTING_AUTO || !record->counters.count ||
        !settings_has_test(&record->settings, TEST_BANDWIDTH))
        return true;
    uint32_t size_bytes = settings_sizes(&record->settings, TEST_LOAD).bytes[0];
    struct pair witness;
    results_sort(&record->results);
    uint64_t routed_bytes = find_witness(record, scan, size_bytes, &witness);
    if (!routed_bytes)
        return true;
    struct plan plan = {{&witness, 1, 1}, {&(size_t){1}, 1, 1}, {0}};
    struct course course = begin(job, &plan, 1, listener);
    /* With two spines, half as much again leaves the trunk a sixth short. */
    *ARRAY_ADD(course.series) = (struct probe_step){
        .size_bytes = size_bytes, .test = TEST_BANDWIDTH, .least_bytes = routed_bytes / 2};
    return run(&course);
}

bool job_load(struct job *job, const struct plan *plan, const struct job_listener *listener)
{
    /* A long soak goes through the plan many times, so that it saves results as it goes. */
    const double longest_round_seconds = 10;
    const struct settings *settings = &job->record->settings;
    size_t rounds = plan->round_ends.count;
    size_t laps =
        rounds ? (size_t)ceil(settings->load_seconds / longest_round_seconds / rounds) : 0;
    bool done = true;
    for (size_t lap = 0; done && lap < laps; lap++) {
        struct course course = begin(job, plan, 0, listener);
        *ARRAY_ADD(course.series) = (struct probe_step){
            .size_bytes = settings_sizes(settings, TEST_LOAD).bytes[0],
            .test = TEST_LOAD,
            .hold_ns = (int64_t)(settings->load_seconds * NS_PER_S / (double)(laps * rounds)),
        };
        done = run(&course);
    }
    return done;
}

double job_estimate_seconds(const struct record *record, const struct plan *plan)
{
    /* A step's messages, and the four commands that connect a queue pair. */
    const double step_seconds = 0.001, connect_seconds = 0.004;
    const struct settings *settings = &record->settings;
    double round_seconds = 0;
    for (enum test test = TEST_LATENCY; test <= TEST_BANDWIDTH; test++) {
        struct size_list sizes = settings_sizes(settings, test);
        for (unsigned i = 0; settings_has_test(settings, test) && i < sizes.count; i++) {
            double message = message_seconds(record, plan, sizes.bytes[i]);
            round_seconds +=
                test == TEST_LATENCY
                    ? 2 * (step_seconds + fmax(20 * message, fmin(400 * message, 0.005)))
                    : step_seconds + message +
                          2 * fmax(0.0015,
                                   fmin(8 * message, fmin(0.025 + 4 * message, 0.1 + message)));
        }
    }
    return fmax(round_seconds, connect_seconds) * (double)plan->round_ends.count +
           (settings_has_test(settings, TEST_LOAD) ? settings->load_seconds : 0);
}
