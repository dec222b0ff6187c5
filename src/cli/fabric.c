#include "fabric_counters.h"
#include "fabric_paths.h"
#include "sources.h"

static int check(const struct options *options, const struct live_subnets *live,
                 struct record *record, int64_t started_ns, struct error *error)
{
    struct run_folder *folder = run_folder_create(options->out, &options->report, error);
    if (!folder)
        return EXIT_USAGE;
    struct diagnosis diagnosis;
    record->finished = true;
    if (live->surveys.count)
        fabric_counters_read(live, record);
    diagnose(record, &diagnosis);
    record->seconds = (double)(clock_now_ns() - started_ns) / NS_PER_S;
    bool written = run_folder_begin(folder, record, error) &&
                   run_folder_finish(folder, record, &diagnosis, error);
    int status = written ? (int)diagnosis.verdict : EXIT_USAGE;
    diagnosis_free(&diagnosis);
    run_folder_close(folder);
    return status;
}

static int run(const struct options *options, struct error *error)
{
    int64_t started_ns = clock_now_ns();
    struct record record;
    record_start(&record, &options->settings);
    record.settings.tests = 0;
    struct live_subnets live = {0};
    int status = EXIT_USAGE;
    if (options->from && options->out) {
        error_set(error, "--from and --to only print a path, and write nothing to --out");
    } else if (sources_read_files(options, &record, error) &&
               sources_discover(options, &record, &live, error) &&
               (!options->from || sources_require_named_ports(&record, error))) {
        record_time_phase(&record, PHASE_DISCOVERY, &(int64_t){started_ns});
        roster_from_fabric(&record.roster, &record.fabric);
        status = options->from ? fabric_paths_print(options, &record, error)
                               : check(options, &live, &record, started_ns, error);
    }
    live_subnets_close(&live);
    record_free(&record);
    return status;
}

const struct command fabric_command = {
    .name = "fabric",
    .summary = "Validate the topology, links, routes and error counters. Sends no test traffic.",
    .examples = "  ibmatrix fabric --fat-tree --sm-log /var/log/opensm.log\n"
                "  ibmatrix fabric --topology ibnetdiscover.out --routes dump_fts.out\n"
                "  ibmatrix fabric --from node01 --to node17:mlx5_1",
    .bit = FOR_FABRIC,
    .run = run,
};
