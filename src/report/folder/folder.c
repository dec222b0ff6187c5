/* Which files a run folder has, and when each is written. */
#include "../output.h"
#include "../writers.h"
#include "ibmatrix/formats.h"
#include "ibmatrix/trace.h"
#include "physical.h"
#include "saved.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

struct run_folder {
    char *path, *pairs_path;
    struct report_options options;
    bool begun;
    int pairs_descriptor;
    struct pairs_writer *pairs_writer;
    uint64_t measurements;
    struct error pairs_error; /* once rows are lost, the folder never gets a verdict */
};

/* What must hold for a file to be written. The low bits are 1 << enum test. */
enum need {
    NEEDS_TESTS = 1 << TEST_COUNT,
    NEEDS_MATRICES = NEEDS_TESTS << 1,
    NEEDS_FABRIC = NEEDS_TESTS << 2,
    NEEDS_ROUTES = NEEDS_TESTS << 3,
    NEEDS_GUIDS = NEEDS_TESTS << 4,
    NEEDS_COUNTERS = NEEDS_TESTS << 5,
    NEEDS_CABLING = NEEDS_TESTS << 6,
    NEEDS_TRACES = NEEDS_TESTS << 7,
    NEEDS_PHYSICAL = NEEDS_TESTS << 8
};
enum stage {
    AT_BEGIN,
    AT_UPDATE,
    AT_FINISH,
    BY_ITSELF
};

static void write_topology(FILE *stream, const struct report *report)
{
    formats_write_topology(stream, &report->record->fabric);
}

static void write_traces(FILE *stream, const struct report *report)
{
    formats_write_traces(stream, &report->record->fabric);
}

static void write_routes(FILE *stream, const struct report *report)
{
    formats_write_routes(stream, &report->record->fabric);
}

static void write_cabling(FILE *stream, const struct report *report)
{
    formats_write_cabling(stream, &report->record->cabling);
}

static void write_counters(FILE *stream, const struct report *report)
{
    counters_csv_write(stream, report->record);
}

static const struct {
    const char *name;
    enum stage stage;
    unsigned needs;
    report_writer *write;
} files[] = {
    {"fabric.topo", AT_BEGIN, NEEDS_FABRIC, write_topology},
    {"traces.csv", AT_UPDATE, NEEDS_TRACES, write_traces},
    {"fabric.routes", AT_BEGIN, NEEDS_ROUTES, write_routes},
    {"cabling.csv", AT_BEGIN, NEEDS_CABLING, write_cabling},
    {"ports.csv", AT_BEGIN, 0, write_ports_csv},
    {"counters.csv", AT_UPDATE, NEEDS_COUNTERS, write_counters},
    {"phy.csv", AT_UPDATE, NEEDS_PHYSICAL, write_phy_csv},
    {"modules.csv", AT_UPDATE, NEEDS_PHYSICAL, write_modules_csv},
    {"cables.csv", AT_FINISH, NEEDS_FABRIC, write_cables_csv},
    {"links.csv", AT_FINISH, NEEDS_FABRIC, write_links_csv},
    {"root-guids.txt", AT_FINISH, NEEDS_GUIDS, write_root_guids},
    {"cn-guids.txt", AT_FINISH, NEEDS_GUIDS, write_compute_guids},
    {"bad-hosts.txt", AT_FINISH, 0, write_bad_hosts},
    {"good-hosts.txt", AT_FINISH, NEEDS_TESTS, write_good_hosts},
    {"switch-pairs.csv", AT_FINISH, NEEDS_TESTS, write_switch_pairs_csv},
    {"ping.csv", AT_FINISH, NEEDS_MATRICES | 1 << TEST_PING, write_ping_csv},
    {"latency.csv", AT_FINISH, NEEDS_MATRICES | 1 << TEST_LATENCY, write_latency_csv},
    {"bandwidth.csv", AT_FINISH, NEEDS_MATRICES | 1 << TEST_BANDWIDTH, write_bandwidth_csv},
    {"matrix.json", AT_FINISH, NEEDS_MATRICES | NEEDS_TESTS, write_matrix_json},
    {"run.json", BY_ITSELF, 0, NULL},
    {"pairs.csv", BY_ITSELF, 0, NULL},
    {"report.html", BY_ITSELF, 0, NULL},
    {"report.json", BY_ITSELF, 0, NULL},
};

static unsigned needs_met(const struct run_folder *folder, const struct report *report)
{
    const struct record *record = report->record;
    bool small = record->roster.ports.count <= MATRIX_PORTS_BY_DEFAULT;
    return record->settings.tests | (record->settings.tests ? NEEDS_TESTS : 0) |
           (record->fabric.traced.all.count ? NEEDS_TRACES : 0) |
           (small || folder->options.large_matrices ? NEEDS_MATRICES : 0) |
           (record->settings.tests || record->counters.count ? NEEDS_COUNTERS : 0) |
           (record->cabling.count ? NEEDS_CABLING : 0) |
           (record->physical.readings.count ? NEEDS_PHYSICAL : 0) |
           (record->fabric.nodes.count ? NEEDS_FABRIC : 0) |
           (fabric_has_routes(&record->fabric) ? NEEDS_ROUTES : 0) |
           (report->diagnosis && report->diagnosis->fabric.root_guids.count ? NEEDS_GUIDS : 0);
}

static bool write_file(const char *folder, const char *name, report_writer *write,
                       const struct report *report, struct error *error)
{
    struct output output;
    if (!output_open(&output, folder, name, error))
        return false;
    write(output.stream, report);
    return output_commit(&output, error);
}

static bool write_stage(const struct run_folder *folder, enum stage stage,
                        const struct report *report, struct error *error)
{
    unsigned met = needs_met(folder, report);
    for (size_t i = 0; i < COUNT_OF(files); i++)
        if (files[i].stage == stage && !(files[i].needs & ~met) &&
            !write_file(folder->path, files[i].name, files[i].write, report, error))
            return false;
    return true;
}

static bool write_report_json(const char *folder, const char *text, struct error *error)
{
    struct output output;
    if (!output_open(&output, folder, "report.json", error))
        return false;
    fprintf(output.stream, "%s\n", text);
    return output_commit(&output, error);
}

/* report.json comes last in the table. Making it settles a race between two runs. */
static bool claim(const char *path, struct error *error)
{
    bool free_so_far = true;
    for (size_t i = 0; free_so_far && i < COUNT_OF(files); i++) {
        char *file = text_format("%s/%s", path, files[i].name);
        bool is_last = i + 1 == COUNT_OF(files);
        int made = is_last ? open(file, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666) : -1;
        if (made >= 0)
            close(made);
        else if (is_last && errno != EEXIST)
            free_so_far = output_failed(file, error);
        else if (is_last || access(file, F_OK) == 0)
            free_so_far = error_set(error,
                                    "%s already holds %s, and an earlier run is never "
                                    "overwritten. Choose another folder with --out",
                                    path, files[i].name);
        free(file);
    }
    return free_so_far;
}

struct run_folder *run_folder_create(const char *path, const struct report_options *options,
                                     struct error *error)
{
    struct run_folder *folder = memory_new(1, sizeof *folder);
    *folder = (struct run_folder){.options = *options, .pairs_descriptor = -1};
    folder->path = output_make_folder(path, error);
    char *unfinished = report_json_text(NULL);
    bool made = folder->path &&
                (!options->metrics_path || output_check_file(options->metrics_path, error)) &&
                claim(folder->path, error) && write_report_json(folder->path, unfinished, error);
    free(unfinished);
    if (made)
        return folder;
    if (!path && folder->path)
        rmdir(folder->path);
    run_folder_close(folder);
    return NULL;
}

const char *run_folder_path(const struct run_folder *folder)
{
    return folder->path;
}

static bool check_pairs(struct run_folder *folder, bool written, struct error *error)
{
    if (!written)
        output_failed(folder->pairs_path, &folder->pairs_error);
    return !*folder->pairs_error.text || error_set(error, "%s", folder->pairs_error.text);
}

bool run_folder_begin(struct run_folder *folder, const struct record *record, struct error *error)
{
    folder->begun = true;
    if (record->settings.tests) {
        folder->pairs_path = text_format("%s/pairs.csv", folder->path);
        folder->pairs_writer = pairs_writer_new(&record->roster);
        folder->pairs_descriptor =
            open(folder->pairs_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (!check_pairs(folder,
                         folder->pairs_descriptor >= 0 &&
                             pairs_csv_write_heading(folder->pairs_descriptor),
                         error))
            return false;
    }
    return write_stage(folder, AT_BEGIN, &(struct report){.record = record}, error) &&
           run_folder_update(folder, record, error);
}

bool run_folder_append(struct run_folder *folder, const struct record *record,
                       const struct sample *samples, size_t count, struct error *error)
{
    (void)record;
    if (!check_pairs(folder, true, error) ||
        !check_pairs(
            folder,
            pairs_writer_append(folder->pairs_writer, folder->pairs_descriptor, samples, count),
            error))
        return false;
    folder->measurements += count;
    return true;
}

bool run_folder_adopt(struct run_folder *folder, const struct record *record, const char *source,
                      struct error *error)
{
    size_t count = record->results.all.count;
    if (source && count) {
        char *path = text_format("%s/pairs.csv", source);
        bool copied =
            pairs_csv_copy(path, count, folder->pairs_descriptor, folder->pairs_path, error);
        free(path);
        folder->measurements += count;
        return copied;
    }
    for (size_t done = 0, batch; done < count; done += batch) {
        struct sample samples[512];
        batch = LESSER(count - done, COUNT_OF(samples));
        for (size_t i = 0; i < batch; i++)
            samples[i] = pairs_sample_of(&record->results, &record->results.all.items[done + i]);
        if (!run_folder_append(folder, record, samples, batch, error))
            return false;
    }
    return true;
}

bool run_folder_update(struct run_folder *folder, const struct record *record, struct error *error)
{
    if (!folder->begun)
        return run_folder_begin(folder, record, error);
    struct output output;
    if (!check_pairs(folder, true, error) ||
        !write_stage(folder, AT_UPDATE, &(struct report){.record = record}, error) ||
        !output_open(&output, folder->path, "run.json", error))
        return false;
    struct folder_contents contents = {.has_topology = record->fabric.nodes.count,
                                       .has_routes = fabric_has_routes(&record->fabric),
                                       .has_traces = record->fabric.traced.all.count,
                                       .has_cabling = record->cabling.count,
                                       .has_physical = record->physical.readings.count,
                                       .measurements = folder->measurements,
                                       .counter_readings = record->counters.count};
    run_json_write(output.stream, record, contents);
    return output_commit(&output, error);
}

static bool write_verdict(const struct run_folder *folder, const struct report *report,
                          const char *json, struct error *error)
{
    const char *metrics_path = folder->options.metrics_path;
    struct output page;
    if (!write_stage(folder, AT_FINISH, report, error) ||
        !output_open(&page, folder->path, "report.html", error))
        return false;
    report_write_html(page.stream, report->record, report->diagnosis, json);
    return output_commit(&page, error) &&
           (!metrics_path || write_file(NULL, metrics_path, write_metrics, report, error)) &&
           write_report_json(folder->path, json, error);
}

bool run_folder_finish(struct run_folder *folder, const struct record *record,
                       const struct diagnosis *diagnosis, struct error *error)
{
    /* A network file system reports a full disk only when a descriptor is closed. */
    bool flushed = folder->pairs_descriptor < 0 || close(dup(folder->pairs_descriptor)) == 0;
    if (!check_pairs(folder, flushed, error) || !run_folder_update(folder, record, error))
        return false;
    struct report report = {.record = record, .diagnosis = diagnosis, .folder = folder->path};
    tally_make(record, diagnosis, &report.tally);
    char *json = report_json_text(&report);
    bool written = write_verdict(folder, &report, json, error);
    if (written && folder->options.json)
        puts(json);
    else if (written && !folder->options.silent)
        summary_print(stdout, &report, &folder->options);
    fflush(stdout);
    free(json);
    tally_free(&report.tally);
    return written;
}

void run_folder_discard(const struct run_folder *folder)
{
    char *report = text_format("%s/report.json", folder->path);
    unlink(report);
    rmdir(folder->path);
    free(report);
}

void run_folder_close(struct run_folder *folder)
{
    if (!folder)
        return;
    if (folder->pairs_descriptor >= 0)
        close(folder->pairs_descriptor);
    pairs_writer_free(folder->pairs_writer);
    free(folder->pairs_path);
    free(folder->path);
    free(folder);
}
