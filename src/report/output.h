/* Files that appear whole or not at all, and the cells that go into them. */
#ifndef IBMATRIX_REPORT_OUTPUT_H
#define IBMATRIX_REPORT_OUTPUT_H

#include "ibmatrix/base.h"

#include <stdio.h>

/* Makes the folder and its parents, or a new dated one for NULL. The caller frees its path. */
char *output_make_folder(const char *wanted, struct error *error);
/* Whether a file could be written there. Leaves nothing behind. */
bool output_check_file(const char *path, struct error *error);

struct output {
    FILE *stream;
    char *path, *temporary_path;
};

/* folder may be NULL. The stream writes to a temporary file that output_commit renames. */
bool output_open(struct output *output, const char *folder, const char *name, struct error *error);
bool output_commit(struct output *output, struct error *error);
void output_discard(struct output *output);
/* Sets errno when it fails. */
bool output_write_all(int descriptor, const char *bytes, size_t size);
/* Always false. Quotes errno. */
bool output_failed(const char *path, struct error *error);

enum {
    CELL_NUMBER_SIZE = 24,
    CELL_TEXT_SIZE = 2 * 176 + 4
};

/* Each writes at `at`, without a terminator, and returns the end. printf would take most of the
 * time of writing a large run. */
char *cell_integer(char *at, uint64_t value);
/* Five significant digits, or nothing for 0, which stands for unknown. */
char *cell_figure(char *at, double value);
/* Quoted where CSV needs it, and behind an apostrophe where a spreadsheet would see a formula. */
char *cell_text(char *at, const char *text);

/* The same to a stream, each followed by `after`. Text is never cut. A GUID of 0 gives an empty
 * cell. */
void put_figure(FILE *stream, double value, char after);
void put_text(FILE *stream, const char *text, char after);
void put_guid(FILE *stream, uint64_t guid, char after);

#endif
