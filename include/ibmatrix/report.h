/* The run folder and the terminal. A failed or short write is an error. */
#ifndef IBMATRIX_REPORT_H
#define IBMATRIX_REPORT_H

#include "ibmatrix/diff.h"

#include <stdio.h>

enum {
    FOLDER_FORMAT = 2, /* of run.json and the files that a record is restored from */
    REPORT_FORMAT = 1, /* of report.json, matrix.json and a comparison, which only gain members */
    MATRIX_PORTS_BY_DEFAULT = 4096
};

struct report_options {
    bool json, quiet, color;
    bool silent;         /* the command prints its own line instead of the summary */
    bool large_matrices; /* write them above MATRIX_PORTS_BY_DEFAULT too */
    const char *metrics_path;
};

struct run_folder;

/* Makes the folder (a new dated one for NULL) with a report.json that says incomplete. Refuses
 * one that cannot be written or already holds a run, and a metrics file that cannot be written. */
struct run_folder *run_folder_create(const char *path, const struct report_options *options,
                                     struct error *error);
const char *run_folder_path(const struct run_folder *folder);
/* Before round 1: run.json, ports.csv, the fabric and the head of pairs.csv. */
bool run_folder_begin(struct run_folder *folder, const struct record *record, struct error *error);
/* Appends to pairs.csv and hands it to the kernel, so that it survives kill -9. */
bool run_folder_append(struct run_folder *folder, const struct record *record,
                       const struct sample *samples, size_t count, struct error *error);
/* Replaces run.json and counters.csv with what the record now holds. Quick, since after a signal
 * there is about a second. */
bool run_folder_update(struct run_folder *folder, const struct record *record, struct error *error);
/* Updates, writes every other file with report.json last, then prints the summary, or the JSON,
 * or only the findings. */
bool run_folder_finish(struct run_folder *folder, const struct record *record,
                       const struct diagnosis *diagnosis, struct error *error);
/* Removes what run_folder_create made, for a run that is refused before it begins. */
void run_folder_discard(const struct run_folder *folder);
void run_folder_close(struct run_folder *folder);

/* Reads a folder back into an empty record, sorted, even if its run was killed. A fabric that the
 * record already has stands in for the saved one. */
bool run_folder_load(const char *path, struct record *record, struct error *error);
/* Reads pair results from any tool into a record that has its settings and perhaps a fabric. */
bool report_import_csv(const char *path, struct record *record, struct error *error);
/* Instead of run_folder_append, for a record that was read: the rows of the folder that it was
 * loaded from, or with a NULL source, rows made from its results. */
bool run_folder_adopt(struct run_folder *folder, const struct record *record, const char *source,
                      struct error *error);

/* Prints text, or JSON with options->json. */
void report_comparison(FILE *stream, const struct comparison *comparison,
                       const struct report_options *options);

/* The whole of report.html. report_json is the text of report.json. */
void report_write_html(FILE *stream, const struct record *record, const struct diagnosis *diagnosis,
                       const char *report_json);

/* Progress on standard error: a bar with options->color, else a plain line now and then. */
struct progress {
    const struct report_options *options;
    const char *activity;
    size_t total;
    int64_t started_ns, shown_ns;
};
void progress_start(struct progress *progress, const struct report_options *options,
                    const char *activity, size_t total);
void progress_update(struct progress *progress, size_t done);
void progress_finish(struct progress *progress);

#endif
