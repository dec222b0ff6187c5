/* `ibmatrix run`: connects the options, the job, the run folder and the terminal. */
#include "ibmatrix/formats.h"
#include "ibmatrix/job.h"
#include "ibmatrix/words.h"
#include "schedule.h"
#include "sources.h"

struct run {
    const struct options *options;
    struct error *error;
    struct job *job;
    struct record record;
    struct management_keys keys;
    struct run_folder *folder;
    struct plan scan;
    enum job_stage stage;
    struct progress progress;
    int64_t started_ns, phase_ns;
};

static bool save(void *context, const struct sample *samples, size_t count)
{
    struct run *run = context;
    return run_folder_append(run->folder, &run->record, samples, count, run->error);
}

static void show_stage(void *context, enum job_stage stage, size_t rounds)
{
    struct run *run = context;
    const struct report_options *report = &run->options->report;
    if (run->stage < STAGE_RETESTS)
        progress_finish(&run->progress);
    run->stage = stage;
    if (stage == STAGE_LOAD)
        progress_start(&run->progress, report, "load",
                       (size_t)(run->record.settings.load_seconds * 1000));
    else if (stage < STAGE_LOAD)
        progress_start(&run->progress, report, stage == STAGE_SCAN ? "rounds" : "further paths",
                       rounds);
    else if (stage == STAGE_RETESTS && !report->quiet)
        fputs("Retesting suspects without competing traffic.\n", stderr);
}

static void show_progress(void *context, size_t rounds_done)
{
    struct run *run = context;
    size_t milliseconds = (size_t)((clock_now_ns() - run->progress.started_ns) / NS_PER_MS);
    if (run->stage < STAGE_RETESTS)
        progress_update(&run->progress, run->stage == STAGE_LOAD
                                            ? LESSER(milliseconds, run->progress.total)
                                            : rounds_done);
}

static bool show_event(void *context, const char *line)
{
    struct run *run = context;
    FILE *stream = run->options->report.json ? stderr : stdout;
    fprintf(stream, "%s\n", line);
    fflush(stream);
    return run_folder_update(run->folder, &run->record, run->error);
}

static bool plan_the_scan(struct run *run)
{
    struct record *record = &run->record;
    if (record->settings.tests & ~(1U << TEST_LOAD) &&
        !schedule_scan(run->options, record, &run->scan, run->error))
        return false;
    record->pairs_planned = run->scan.pairs.count;
    record->rounds_planned = run->scan.round_ends.count;
    return true;
}

static bool prepare(struct run *run)
{
    const struct options *options = run->options;
    struct record *record = &run->record;
    if (!job_survey(run->job) || !job_find_rails(run->job) ||
        !sources_name_nodes(options, &record->fabric, run->error) || !job_find_pinning(run->job))
        return false;
    record_time_phase(record, PHASE_DISCOVERY, &run->phase_ns);
    bool planned = plan_the_scan(run);
    record_time_phase(record, PHASE_PLAN, &run->phase_ns);
    return planned;
}

static void announce(const struct run *run)
{
    size_t pairs = run->scan.pairs.count, rounds = run->scan.round_ends.count;
    double seconds = job_estimate_seconds(&run->record, &run->scan);
    if (run->options->report.quiet || !pairs)
        return;
    if (run->record.settings.watch_seconds) {
        fprintf(stderr, "Watching for %s, with small probes between %zu pairs each second.\n",
                words_time(1e6 * run->record.settings.watch_seconds).text, pairs);
        return;
    }
    fprintf(stderr, "Testing %zu pair%s in %zu round%s, which will take about %.0f %s.\n", pairs,
            pairs == 1 ? "" : "s", rounds, rounds == 1 ? "" : "s",
            seconds < 120 ? GREATER(seconds, 1) : seconds / 60, seconds < 120 ? "s" : "min");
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

/* Bad input is refused before the folder is made, and a bad folder before any traffic. */
static bool begin(struct run *run)
{
    const struct options *options = run->options;
    struct record *record = &run->record;
    bool has_roster = job_gather_roster(run->job, record, run->error);
    if (*run->error->text || !sources_read_files(options, record, run->error) ||
        !keys_read(options->m_key, options->vs_key, &run->keys, run->error) ||
        (has_roster && options->hosts &&
         !formats_read_hosts(options->hosts, &record->roster, run->error)))
        return false;
    run->folder = run_folder_create(options->out, &options->report, run->error);
    record_time_phase(record, PHASE_START, &run->phase_ns);
    if (run->folder && has_roster)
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
    if (has_begun && !job_is_broken(job)) {
        announce(run);
        job_run(job, &run->scan,
                &(struct job_listener){save, show_stage, show_progress, show_event, run});
    }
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
    struct run run = {.options = options, .error = &(struct error){""}, .stage = STAGE_NONE};
    run.started_ns = run.phase_ns = clock_now_ns();
    record_start(&run.record, &options->settings);
    struct job_config config = {run.record.settings,

                                &run.keys,
                                options->rank_timeout_seconds,
                                options->time_limit_seconds,
                                lead,
                                &run};
    int status = job_main(&config, error);
    if (run.folder)
        run_folder_close(run.folder);
    plan_free(&run.scan);

    keys_free(&run.keys);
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
