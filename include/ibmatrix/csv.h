/* Reading CSV a row at a time. */
#ifndef IBMATRIX_CSV_H
#define IBMATRIX_CSV_H

#include "ibmatrix/base.h"

enum {
    CSV_CELLS_MAX = 256,
    CSV_ROW_BYTES_MAX = 1 << 18
};

struct csv {
    const char *path;
    size_t line;    /* where the present row starts */
    char *row;      /* without its line end; csv_split cuts it up */
    bool row_ended; /* false for a last line with no line end */
    char *cells[CSV_CELLS_MAX];
    size_t count;
    struct error *error;
    bool failed;

    int descriptor;
    char *buffer, *next, *end;
    size_t next_line;
};

bool csv_open(struct csv *csv, const char *path, struct error *error);
/* False at the end, and after a failure. */
bool csv_next_row(struct csv *csv);
/* Fills cells, with their quotes and any apostrophe that guards a formula taken off. */
void csv_split(struct csv *csv, char separator);
/* Of a heading that is split: the first cell with each name, or NONE. names ends with NULL. */
void csv_find_columns(const struct csv *csv, const char *const *names, uint32_t *at);
/* Names the file and line. Always false. */
bool csv_fail(struct csv *csv, const char *format, ...) PRINTF_LIKE(2, 3);
/* Whether all went well. */
bool csv_close(struct csv *csv);

/* An empty cell gives 0. Neither takes a sign. */
bool csv_integer(const char *cell, uint64_t most, uint64_t *value);
bool csv_figure(const char *cell, double *value);
/* Several times quicker than text_hash, which counts at two names a row. */
uint64_t csv_hash(const char *cell);

#endif
