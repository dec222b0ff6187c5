/* Wording and layout that the summary, the progress line and a comparison share. */
#ifndef IBMATRIX_REPORT_TERMINAL_H
#define IBMATRIX_REPORT_TERMINAL_H

#include "ibmatrix/findings.h"

#include <stdio.h>

/* Returned by value so that it can stand in an argument list. */
struct words {
    char text[64];
};
/* 11,940,480 */
struct words words_count(uint64_t count);
/* 1 leaf, 2 leaves */
struct words words_counted(uint64_t count, const char *one, const char *several);
/* 99.4 Gb/s, 19.6 Mb/s */
struct words words_rate(double gbps);
/* 1.14 us, 2.5 ms, 3 min */
struct words words_time(double usec);
/* 64 KiB */
struct words words_size(uint32_t bytes);
/* 4x EDR */
struct words words_link(enum link_speed speed, unsigned lanes);

enum ink {
    INK_PLAIN,
    INK_RED = 31,
    INK_GREEN,
    INK_YELLOW,
    INK_CYAN = 36
};
void terminal_paint(FILE *stream, bool color, enum ink ink, const char *text);

/* One line for each row, with the label in a column of its own. */
void terminal_row(FILE *stream, const char *label, const char *format, ...) PRINTF_LIKE(3, 4);
/* As many of the findings down to that severity as fit a screen, and a count of the rest.
 * Returns whether there were any. */
bool terminal_print_findings(FILE *stream, const struct findings *findings, enum severity mildest,
                             bool color);

#endif
