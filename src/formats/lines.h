/* A text file a line at a time, and the pieces of a line. Works on pipes and on files of any
 * size. */
#ifndef IBMATRIX_FORMATS_LINES_H
#define IBMATRIX_FORMATS_LINES_H

#include "ibmatrix/base.h"

#include <stdio.h>

/* Banners, prompts and progress lines may come before the data, but not without end. */
enum {
    PREAMBLE_LINES_MAX = 1000000
};

struct lines {
    const char *path;
    struct error *error;
    char *text; /* the current line, without blanks at either end; valid until the next call */
    size_t number;
    bool unterminated; /* the file ends inside this line */
    bool failed;

    FILE *stream;
    char *buffer, *next, *end;
    bool after_newline, newline_pending;
};

bool lines_open(struct lines *lines, const char *path, struct error *error);
/* Skips empty lines. False at the end, and after any failure. */
bool lines_next(struct lines *lines);
/* False if anything failed. */
bool lines_close(struct lines *lines);

/* These put the file and line before the message, keep the first failure, and return false. */
bool lines_fail(struct lines *lines, const char *format, ...) PRINTF_LIKE(2, 3);
bool lines_fail_at(struct lines *lines, size_t number, const char *format, ...) PRINTF_LIKE(3, 4);
bool lines_fail_damaged(struct lines *lines);

/* Each skips blanks first, and moves the cursor only when it succeeds. */
bool scan_text(char **cursor, const char *text);
bool scan_decimal(char **cursor, unsigned most, unsigned *value);
/* With or without 0x. */
bool scan_hex(char **cursor, uint64_t *value);
/* Moves past the first occurrence, wherever it is. */
bool scan_past(char **cursor, const char *text);
/* Cuts off and returns the next field; NULL when none is left. */
char *scan_field(char **cursor, const char *separators);

#endif
