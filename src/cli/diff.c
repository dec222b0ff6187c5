#include "ibmatrix/formats.h"
#include "options.h"

#include <pthread.h>
#include <sys/stat.h>

static bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

struct loading {
    struct diff_side *side;
    struct error error;
};

static void *load_earlier(void *context)
{
    struct loading *loading = context;
    struct diff_side *side = loading->side;
    if (is_folder(side->path))
        run_folder_load(side->path, &side->record, &loading->error);
    else
        formats_read_topology(side->path, &side->record.fabric, &loading->error);
    return NULL;
}

/* Reading is nearly all of the time, so the two sides are read at once. */
static bool load_sides(struct diff_side *before, struct diff_side *after, struct error *error)
{
    struct loading earlier = {.side = before};
    pthread_t thread;
    int failure = pthread_create(&thread, NULL, load_earlier, &earlier);
    if (failure)
        return error_set(error, "cannot start a thread: %s", strerror(failure));
    bool loaded = run_folder_load(after->path, &after->record, error);
    pthread_join(thread, NULL);
    if (*earlier.error.text)
        return error_set(error, "%s", earlier.error.text);
    if (!loaded)
        return false;
    return after->record.fabric.nodes.count || is_folder(before->path) ||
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
