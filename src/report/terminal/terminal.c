#include "terminal.h"

enum {
    LINE_WIDTH = 100,
    INDENT = 7,
    /* Faults and warnings take several lines each, notes one. */
    IN_FULL_MAX = 8,
    NOTES_MAX = 4
};

void terminal_paint(FILE *stream, bool color, enum ink ink, const char *text)
{
    if (color && ink)
        fprintf(stream, "\033[1;%dm%s\033[0m", ink, text);
    else
        fputs(text, stream);
}

void terminal_row(FILE *stream, const char *label, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = text_vformat(format, arguments);
    va_end(arguments);
    text_make_printable(text);
    if (label)
        fprintf(stream, "%-10s ", label);
    fprintf(stream, "%s\n", text);
    free(text);
}

static void print_wrapped(FILE *stream, const char *sentences)
{
    char *text = text_format("%s", sentences ? sentences : "");
    text_make_printable(text);
    for (const char *rest = text; *rest; rest += strspn(rest, " ")) {
        size_t length = strlen(rest);
        if (length > LINE_WIDTH - INDENT) {
            const char *space = memrchr(rest, ' ', LINE_WIDTH - INDENT + 1);
            length = space ? (size_t)(space - rest) : strcspn(rest, " ");
        }
        fprintf(stream, "%*s%.*s\n", INDENT, "", (int)length, rest);
        rest += length;
    }
    free(text);
}

/* A command that ends the advice gets one line of its own, so that it can be copied. */
static void print_advice(FILE *stream, const struct finding *finding)
{
    char *advice = text_format("%s", finding->advice ? finding->advice : "");
    const char *proof = finding_evidence_text(finding, "proof");
    char *command = *proof ? strstr(advice, proof) : NULL;
    if (command && command > advice)
        command[-1] = '\0';
    if (command != advice)
        print_wrapped(stream, advice);
    if (command)
        terminal_row(stream, NULL, "%*s%s", INDENT + 2, "", command);
    free(advice);
}

static void print_finding(FILE *stream, const struct finding *finding, bool color)
{
    static const char *const tags[] = {"FAULT", "WARN ", "NOTE "};
    static const enum ink inks[] = {INK_RED, INK_YELLOW, INK_CYAN};
    terminal_paint(stream, color, inks[finding->severity], tags[finding->severity]);
    terminal_row(stream, NULL, "  %s", finding->message);
    if (finding->severity != SEVERITY_NOTE) {
        print_wrapped(stream, finding->detail);
        print_advice(stream, finding);
    }
}

bool terminal_print_findings(FILE *stream, const struct findings *findings, enum severity mildest,
                             bool color)
{
    struct selection selection = selection_make(findings, mildest, IN_FULL_MAX, NOTES_MAX);
    bool any = selection.shown.count;
    ARRAY_EACH (shown, selection.shown)
        print_finding(stream, *shown, color);
    selection_finish(stream, &selection, "in report.json");
    return any;
}

void terminal_print_verdict(FILE *stream, enum verdict verdict, bool color)
{
    static const char *const tags[] = {"PASS", "FAIL", "INCOMPLETE"};
    static const enum ink inks[] = {INK_GREEN, INK_RED, INK_YELLOW};
    terminal_paint(stream, color, inks[verdict], tags[verdict]);
    fputs(": ", stream);
}
