#include "terminal.h"

enum {
    LINE_WIDTH = 100,
    INDENT = 7,
    /* Faults and warnings take several lines each, notes one. */
    IN_FULL_MAX = 8,
    NOTES_MAX = 4,
    KINDS_LISTED_MAX = 6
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
    fprintf(stream, "%-10s %s\n", label, text);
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

static void print_finding(FILE *stream, const struct finding *finding, bool color)
{
    static const char *const tags[] = {"FAULT", "WARN ", "NOTE "};
    static const enum ink inks[] = {INK_RED, INK_YELLOW, INK_CYAN};
    terminal_paint(stream, color, inks[finding->severity], tags[finding->severity]);
    char *message = text_format("%s", finding->message);
    text_make_printable(message);
    fprintf(stream, "  %s\n", message);
    free(message);
    if (finding->severity != SEVERITY_NOTE) {
        print_wrapped(stream, finding->detail);
        print_wrapped(stream, finding->advice);
    }
}

struct kind_count {
    const struct finding *first;
    size_t total, to_show, shown;
};
typedef ARRAY(struct kind_count) kind_list;

static struct kind_count *count_of(kind_list *kinds, const struct finding *finding)
{
    ARRAY_EACH (kind, *kinds)
        if (kind->first->severity == finding->severity && !strcmp(kind->first->kind, finding->kind))
            return kind;
    struct kind_count *added = ARRAY_ADD(*kinds);
    added->first = finding;
    return added;
}

/* In turns, so that a thousand findings of one kind do not hide the only one of another. */
static size_t share_room(kind_list *kinds, enum severity severity, size_t room)
{
    for (size_t before = 0; room != before;) {
        before = room;
        ARRAY_EACH (kind, *kinds) {
            if (room && kind->first->severity == severity && kind->to_show < kind->total) {
                kind->to_show++;
                room--;
            }
        }
    }
    return room;
}

static void print_left_out(FILE *stream, const kind_list *kinds)
{
    size_t listed = 0;
    ARRAY_EACH (kind, *kinds) {
        if (kind->shown == kind->total || listed++ > KINDS_LISTED_MAX)
            continue;
        fputs(listed == 1 ? "...    and in report.json: " : ", ", stream);
        if (listed > KINDS_LISTED_MAX)
            fputs("others", stream);
        else
            fprintf(stream, "%s more %s", words_count(kind->total - kind->shown).text,
                    kind->first->kind);
    }
    if (listed)
        fputc('\n', stream);
}

bool terminal_print_findings(FILE *stream, const struct findings *findings, enum severity mildest,
                             bool color)
{
    kind_list kinds = {0};
    ARRAY_EACH (finding, findings->all)
        if (finding->severity <= mildest)
            count_of(&kinds, finding)->total++;
    share_room(&kinds, SEVERITY_WARNING, share_room(&kinds, SEVERITY_FAULT, IN_FULL_MAX));
    share_room(&kinds, SEVERITY_NOTE, NOTES_MAX);
    ARRAY_EACH (finding, findings->all) {
        struct kind_count *kind = finding->severity <= mildest ? count_of(&kinds, finding) : NULL;
        if (kind && kind->shown < kind->to_show) {
            kind->shown++;
            print_finding(stream, finding, color);
        }
    }
    print_left_out(stream, &kinds);
    bool any = kinds.count;
    ARRAY_FREE(kinds);
    return any;
}
