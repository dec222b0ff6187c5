#include "ibmatrix/formats.h"
#include "options.h"

#include <sys/stat.h>

static bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static bool load_sides(struct diff_side *before, struct diff_side *after, struct error *error)
{
    if (!run_folder_load(after->path, &after->record, error))
        return false;
    if (is_folder(before->path))
        return run_folder_load(before->path, &before->record, error);
    if (!formats_read_topology(before->path, &before->record.fabric, error))
        return false;
    return after->record.fabric.nodes.count ||
           error_set(error, "%s holds no topology to compare with %s", after->path, before->path);
}

static int run(const struct options *options, struct error *error)
{
    struct diff_side sides[] = {{.path = options->operands[0]}, {.path = options->operands[1]}};
    int status = EXIT_USAGE;
    if (load_sides(&sides[0], &sides[1], error)) {
        struct comparison *comparison =
            diff_compare(&sides[0], &sides[1], !is_folder(sides[0].path));
        report_comparison(stdout, comparison, &options->report);
        status = (int)comparison->verdict;
        diff_free(comparison);
    }
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        diagnosis_free(&sides[i].diagnosis);
        record_free(&sides[i].record);
    }
    return status;
}

const struct command diff_command = {
    .name = "diff",
    .operands = "OLD NEW",
    .summary = "Say what changed between two run folders, or since a topology file.",
    .examples = "  ibmatrix diff before-maintenance after-maintenance\n"
                "  ibmatrix diff intended.topo ibmatrix-20270102-0515",
    .bit = FOR_DIFF,
    .operand_count = 2,
    .run = run,
};
