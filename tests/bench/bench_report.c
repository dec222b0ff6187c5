/* bench_report [LEAVES SPINES HOSTS_PER_LEAF ROUNDS]: the processor time of each output, and of
 * reading and comparing run folders. ROUNDS of 0 is a full scan. Without arguments it takes 648
 * and 3,456 ports in full, and 11,664 in 8 rounds. Needs 9 GB in $TMPDIR for 3,456 ports. */
#include "report/writers.h"
#include "scan.h"
#include "tree.h"
#include "workdir.h"

#include <sys/resource.h>
#include <time.h>

static struct error error;

static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void require(bool done)
{
    if (!done) {
        fprintf(stderr, "bench_report: %s\n", error.text);
        exit(EXIT_FAILURE);
    }
}

static void show(const char *step, double seconds, size_t rows)
{
    printf("  %-28s %8.3f s", step, seconds);
    if (rows)
        printf("  %5.0f ns a row", seconds * 1e9 / (double)rows);
    putchar('\n');
    fflush(stdout);
}

#define TIME(step, rows, ...)                                                                      \
    do {                                                                                           \
        double started = cpu_seconds();                                                            \
        __VA_ARGS__;                                                                               \
        show(step, cpu_seconds() - started, rows);                                                 \
    } while (0)

static void time_appends(struct record *record, struct run_folder *folder)
{
    struct scan_faults faults = {.slow_link = tree_port(&record->fabric, "spine1", 2),
                                 .noise = 0.03};
    struct sample *samples = memory_new(record->roster.ports.count * TEST_COUNT, sizeof *samples);
    size_t stride = (record->roster.ports.count - 1) / record->rounds_planned;
    double seconds = 0;
    for (unsigned round = 0; round < record->rounds_planned; round++) {
        size_t count = scan_round(record, 1 + round * stride, &faults, samples);
        for (size_t i = 0; i < count; i++)
            record_add_sample(record, &samples[i]);
        seconds -= cpu_seconds();
        require(run_folder_append(folder, record, samples, count, &error));
        seconds += cpu_seconds();
    }
    show("append to pairs.csv", seconds, record->results.all.count);
    free(samples);
    results_sort(&record->results);
}

static void time_outputs(const struct record *record, const struct diagnosis *diagnosis)
{
    static const struct {
        const char *name;
        report_writer *write;
        bool is_matrix;
    } outputs[] = {
        {"ports.csv", write_ports_csv, false},
        {"links.csv", write_links_csv, false},
        {"switch-pairs.csv", write_switch_pairs_csv, false},
        {"good-hosts.txt", write_good_hosts, false},
        {"metrics", write_metrics, false},
        {"bandwidth.csv", write_bandwidth_csv, true},
        {"matrix.json", write_matrix_json, true},
    };
    FILE *sink = fopen("/dev/null", "we");
    struct report report = {.record = record, .diagnosis = diagnosis, .folder = "run"};
    char *json;
    TIME("count the results", 0, tally_make(record, diagnosis, &report.tally));
    for (size_t i = 0; i < COUNT_OF(outputs); i++)
        if (!outputs[i].is_matrix || record->roster.ports.count <= MATRIX_PORTS_BY_DEFAULT)
            TIME(outputs[i].name, 0, outputs[i].write(sink, &report));
    TIME("report.json", 0, json = report_json_text(&report));
    TIME("report.html", 0, report_write_html(sink, record, diagnosis, json));
    TIME("terminal summary", 0, summary_print(sink, &report, &(struct report_options){0}));
    free(json);
    tally_free(&report.tally);
    fclose(sink);
}

static void analyze(const char *source, const char *target)
{
    struct record record = {0};
    struct diagnosis diagnosis;
    struct run_folder *folder =
        run_folder_create(target, &(struct report_options){.quiet = true}, &error);
    TIME("load the folder", record.results.all.count,
         require(folder && run_folder_load(source, &record, &error)));
    require(run_folder_begin(folder, &record, &error) &&
            run_folder_adopt(folder, &record, source, &error));
    diagnose(&record, &diagnosis);
    /* Keeps the summary out of the table. */
    diagnosis.verdict = VERDICT_PASS;
    findings_free(&diagnosis.findings);
    require(run_folder_finish(folder, &record, &diagnosis, &error));
    run_folder_close(folder);
    diagnosis_free(&diagnosis);
    record_free(&record);
}

static void compare(const char *before, const char *after)
{
    struct diff_side sides[] = {{.path = before}, {.path = after}};
    for (size_t i = 0; i < COUNT_OF(sides); i++)
        require(run_folder_load(sides[i].path, &sides[i].record, &error));
    diff_free(diff_compare(&sides[0], &sides[1], false));
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        diagnosis_free(&sides[i].diagnosis);
        record_free(&sides[i].record);
    }
}

static void bench(unsigned leaves, unsigned spines, unsigned hosts_per_leaf, unsigned rounds)
{
    struct record record;
    struct diagnosis diagnosis;
    scan_prepare(&record, leaves, spines, hosts_per_leaf);
    record.settings.quick = rounds;
    record.rounds_planned = rounds ? rounds : record.rounds_planned;
    record.pairs_planned = record.rounds_planned * record.roster.ports.count;
    printf("%zu ports, %" PRIu64 " pairs, 3 tests\n", record.roster.ports.count,
           record.pairs_planned);
    struct run_folder *folder = run_folder_create("run", &(struct report_options){0}, &error);
    TIME("begin: fabric and ports", 0,
         require(folder && run_folder_begin(folder, &record, &error)));
    time_appends(&record, folder);
    TIME("update run.json", 0, require(run_folder_update(folder, &record, &error)));
    run_folder_close(folder);
    TIME("(diagnosis)", 0, diagnose(&record, &diagnosis));
    time_outputs(&record, &diagnosis);
    diagnosis_free(&diagnosis);
    record_free(&record);
    TIME("analyze, in all", 0, analyze("run", "again"));
    workdir_remove("again");
    record = (struct record){.settings = settings_default()};
    TIME("read as a foreign CSV", record.results.all.count,
         require(report_import_csv("run/pairs.csv", &record, &error)));
    record_free(&record);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    TIME("diff, in all", 0, compare("run", "run"));
    printf("  %-28s %8ld MB\n", "peak memory before diff", usage.ru_maxrss / 1024);
    workdir_remove("run");
}

int main(int argc, char **argv)
{
    error_set(&error, "cannot make a temporary folder");
    require(workdir_enter(NULL) == 0);
    if (argc == 5) {
        unsigned given[4];
        for (size_t i = 0; i < COUNT_OF(given); i++)
            given[i] = (unsigned)strtoul(argv[i + 1], NULL, 10);
        bench(given[0], given[1], given[2], given[3]);
    } else {
        bench(36, 18, 18, 0);
        bench(108, 108, 108, 8);
        bench(72, 48, 48, 0);
    }
    return workdir_leave(NULL);
}
