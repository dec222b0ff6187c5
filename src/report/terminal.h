/* Wording and layout that the summary, the progress line and a comparison share. */
#ifndef IBMATRIX_REPORT_TERMINAL_H
#define IBMATRIX_REPORT_TERMINAL_H

#include "ibmatrix/findings.h"
#include "ibmatrix/words.h"

#include <stdio.h>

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
