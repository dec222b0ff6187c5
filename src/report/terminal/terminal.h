/* Wording and layout that the summary, the progress line and a comparison share. */
#ifndef IBMATRIX_REPORT_TERMINAL_H
#define IBMATRIX_REPORT_TERMINAL_H

#include "ibmatrix/diagnose.h"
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

/* Ends a line with text made printable, after any label in a column of its own. */
void terminal_row(FILE *stream, const char *label, const char *format, ...) PRINTF_LIKE(3, 4);
/* As many of the findings down to that severity as fit a screen, and a count of the rest.
 * Returns whether there were any. */
bool terminal_print_findings(FILE *stream, const struct findings *findings, enum severity mildest,
                             bool color);
/* The first word of the last line. */
void terminal_print_verdict(FILE *stream, enum verdict verdict, bool color);

struct kind_count {
    const struct finding *first;
    size_t total, to_show, shown;
};
struct selection {
    ARRAY(const struct finding *) shown; /* in their own order */
    ARRAY(struct kind_count) kinds;
};
/* Notes share the room with the rest when they have none of their own. */
struct selection selection_make(const struct findings *findings, enum severity mildest, size_t room,
                                size_t note_room);
/* Prints a count of what was left out, and frees the selection. */
void selection_finish(FILE *stream, struct selection *selection, const char *where_the_rest_is);

#endif
