#include "sources.h"

#include <sys/stat.h>

static void override_settings(const struct options *options, struct settings *settings)
{
    if (options_given(options, "expect"))
        settings->expect_gbps = options->settings.expect_gbps;
    if (options_given(options, "threshold"))
        settings->threshold_percent = options->settings.threshold_percent;
    if (options_given(options, "routing"))
        settings->routing = options->settings.routing;
    settings->must_be_fat_tree |= options->settings.must_be_fat_tree;
}

static bool load_folder(const struct options *options, struct record *record, struct error *error)
{
    if (options_given(options, "size"))
        return error_set(error, "--size is for a CSV file that does not give its message size; a "
                                "run folder has its own");
    /* The roster and the results are laid on the fabric, so another fabric must come first. */
    const struct options before = {.topology = options->topology, .routes = options->routes};
    struct options after = *options;
    after.topology = after.routes = NULL;
    if (!sources_read_files(&before, record, error) ||
        !run_folder_load(options->operands[0], record, error))
        return false;
    if (options->known)
        ARRAY_FREE(record->known);
    if (!sources_read_files(&after, record, error))
        return false;
    if (!record->settings.tests && (options->topology || options->node_name_map)) {
        roster_free(&record->roster);
        roster_from_fabric(&record->roster, &record->fabric);
    }
    override_settings(options, &record->settings);
    return true;
}

static bool load_csv(const struct options *options, struct record *record, struct error *error)
{
    if (options->settings.sizes.count > 1)
        return error_set(error, "--size takes one size here: that of the rows that give none");
    record->settings = options->settings;
    return sources_read_files(options, record, error) &&
           report_import_csv(options->operands[0], record, error);
}

static int report(const struct options *options, const struct record *record, const char *source,
                  struct error *error)
{
    struct run_folder *folder = run_folder_create(options->out, &options->report, error);
    int status = EXIT_USAGE;
    if (folder && run_folder_begin(folder, record, error) &&
        run_folder_adopt(folder, record, source, error)) {
        struct diagnosis diagnosis;
        diagnose(record, &diagnosis);
        if (run_folder_finish(folder, record, &diagnosis, error))
            status = (int)diagnosis.verdict;
        diagnosis_free(&diagnosis);
    }
    run_folder_close(folder);
    return status;
}

static int run(const struct options *options, struct error *error)
{
    struct stat input;
    bool is_folder = stat(options->operands[0], &input) == 0 && S_ISDIR(input.st_mode);
    struct record record = {0};
    int status = EXIT_USAGE;
    if ((is_folder ? load_folder : load_csv)(options, &record, error))
        status = report(options, &record, is_folder ? options->operands[0] : NULL, error);
    record_free(&record);
    return status;
}

const struct command analyze_command = {
    .name = "analyze",
    .operands = "DIR|FILE.csv",
    .summary = "Diagnose a saved run again, or pair results from any tool.",
    .examples = "  ibmatrix analyze ibmatrix-20270102-0515 --threshold 80\n"
                "  ibmatrix analyze pairs.csv --topology fabric.topo --routes fabric.routes",
    .bit = FOR_ANALYZE,
    .operand_count = 1,
    .run = run,
};
