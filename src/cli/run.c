/* `ibmatrix run`: the order of events on rank 0. */
#include "run.h"
#include "ibmatrix/formats.h"
#include "schedule.h"
#include "sources.h"

static bool save(void *context, const struct sample *samples, size_t count)
{
    struct run *run = context;
    return run_folder_append(run->folder, &run->record, samples, count, run->error);
}

static void show_progress(void *context, size_t rounds_done)
{
    struct run *run = context;
    progress_update(&run->progress, rounds_done);
}

static void show_load_progress(void *context, size_t rounds_done)
{
    (void)rounds_done;
    struct run *run = context;
    size_t milliseconds = (size_t)((clock_now_ns() - run->progress.started_ns) / NS_PER_MS);
    progress_update(&run->progress, LESSER(milliseconds, run->progress.total));
}

static bool make_plans(struct run *run)
{
    struct record *record = &run->record;
    struct plan_input input = {&record->fabric, &record->roster, &record->settings, {0}};
    if (record->settings.tests & ~(1U << TEST_LOAD) &&
        !schedule_scan(run->options, record, &run->scan, run->error))
        return false;
    if (settings_has_test(&record->settings, TEST_LOAD))
        plan_load(&input, &run->load);
    record->pairs_planned = run->scan.pairs.count;
    record->rounds_planned = run->scan.round_ends.count;
    return true;
}

static bool prepare(struct run *run)
{
    const struct options *options = run->options;
    struct record *record = &run->record;
    if (!job_survey(run->job) ||
        (!options->topology && !sources_name_nodes(options, &record->fabric, run->error)) ||
        !job_find_rails(run->job))
        return false;
    record_time_phase(record, PHASE_DISCOVERY, &run->phase_ns);
    bool planned = make_plans(run);
    record_time_phase(record, PHASE_PLAN, &run->phase_ns);
    return planned;
}

static void announce(const struct run *run)
{
    size_t pairs = run->scan.pairs.count, rounds = run->scan.round_ends.count;
    double seconds = job_estimate_seconds(&run->record, &run->scan);
    if (run->options->report.quiet || !pairs)
        return;
    fprintf(stderr, "Testing %zu pair%s in %zu round%s, which will take about %.0f %s.\n", pairs,
            pairs == 1 ? "" : "s", rounds, rounds == 1 ? "" : "s",
            seconds < 120 ? GREATER(seconds, 1) : seconds / 60, seconds < 120 ? "s" : "min");
}

static bool measure(struct run *run)
{
    const struct report_options *report = &run->options->report;
    bool done = true;
    announce(run);
    if (run->scan.pairs.count) {
        progress_start(&run->progress, report, "rounds", run->scan.round_ends.count);
        done = job_scan(run->job, &run->scan, &(struct job_listener){save, show_progress, run});
        progress_finish(&run->progress);
    }
    if (done && run->load.pairs.count) {
        progress_start(&run->progress, report, "load",
                       (size_t)(run->record.settings.load_seconds * 1000));
        done =
            job_load(run->job, &run->load, &(struct job_listener){save, show_load_progress, run});
        progress_finish(&run->progress);
    }
    run->phase_ns = clock_now_ns();
    struct job_listener listener = {save, NULL, run};
    done = done && job_tip_the_balance(run->job, &run->scan, &listener) &&
           run_follow_ups(run, &listener);
    record_time_phase(&run->record, PHASE_FOLLOW_UPS, &run->phase_ns);
    return done;
}

static void look_again(struct run *run)
{
    run->phase_ns = clock_now_ns();
    if (!job_count_after(run->job) || !job_recheck_ports(run->job))
        return;
    pair_list suspects = {0};
    results_sort(&run->record.results);
    diagnose_suspect_pairs(&run->record, &suspects);
    job_recheck_paths(run->job, &suspects);
    ARRAY_FREE(suspects);
    record_time_phase(&run->record, PHASE_COUNTERS, &run->phase_ns);
}

static void conduct(struct run *run)
{
    if (!job_count_before(run->job, run->scan.pairs.count ? &run->scan : &run->load))
        return;
    record_time_phase(&run->record, PHASE_COUNTERS, &run->phase_ns);
    bool measured = measure(run);
    if (!*run->error->text && !job_is_broken(run->job))
        look_again(run);
    run->record.finished = measured && !job_is_broken(run->job);
}

static int report(struct run *run)
{
    struct record *record = &run->record;
    record->seconds = (double)(clock_now_ns() - run->started_ns) / NS_PER_S;
    /* mpiexec allows about a second after a signal, which a large report may not fit in. */
    if (job_is_broken(run->job)) {
        if (!run_folder_update(run->folder, record, run->error))
            return EXIT_USAGE;
        fprintf(stderr, "Stopped early. Every finished round is saved: ibmatrix analyze '%s'\n",
                run_folder_path(run->folder));
    }
    struct diagnosis diagnosis;
    results_sort(&record->results);
    diagnose(record, &diagnosis);
    run_folder_finish(run->folder, record, &diagnosis, run->error);
    int status = (int)diagnosis.verdict;
    diagnosis_free(&diagnosis);
    return status;
}

/* All that can be refused is refused before the folder is made, and the folder before traffic. */
static bool begin(struct run *run)
{
    const struct options *options = run->options;
    struct record *record = &run->record;
    bool enrolled = job_gather_roster(run->job, record, run->error);
    if (*run->error->text || !sources_read_files(options, record, run->error) ||
        (enrolled && options->hosts &&
         !formats_read_hosts(options->hosts, &record->roster, run->error)))
        return false;
    run->folder = run_folder_create(options->out, &options->report, run->error);
    record_time_phase(record, PHASE_START, &run->phase_ns);
    if (run->folder && enrolled)
        prepare(run);
    if (run->folder && *run->error->text)
        run_folder_discard(run->folder);
    return !*run->error->text && run_folder_begin(run->folder, record, run->error);
}

static int lead(struct job *job, void *context)
{
    struct run *run = context;
    run->job = job;
    bool has_begun = begin(run);
    if (has_begun && !job_is_broken(job))
        conduct(run);
    job_release_ports(job);
    int status = has_begun && !*run->error->text ? report(run) : EXIT_USAGE;
    /* Said here, since a broken job is aborted and never returns to main. */
    if (*run->error->text) {
        fprintf(stderr, "ibmatrix: %s\n", run->error->text);
        status = EXIT_USAGE;
    }
    return status;
}

static int run_job(const struct options *options, struct error *error)
{
    struct run run = {.options = options, .error = &(struct error){""}};
    run.started_ns = run.phase_ns = clock_now_ns();
    record_start(&run.record, &options->settings);
    run.record.settings.chosen_pairs = options->pairs;
    struct job_config config = {run.record.settings,
                                options->devices,
                                options->m_key,
                                options->rank_timeout_seconds,
                                options->time_limit_seconds,
                                lead,
                                &run};
    int status = job_main(&config, error);
    if (run.folder)
        run_folder_close(run.folder);
    plan_free(&run.scan);
    plan_free(&run.load);
    record_free(&run.record);
    return status;
}

const struct command run_command = {
    .name = "run",
    .summary = "Measure every pair of ports and name what to fix.",
    .examples = "  mpiexec -machinefile hosts ibmatrix\n"
                "  mpiexec -machinefile hosts ibmatrix --quick --out tonight\n"
                "  mpiexec -machinefile hosts ibmatrix --tests load --duration 10m",
    .bit = FOR_RUN,
    .run = run_job,
};
