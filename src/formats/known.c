/* Accepted oddities: kind, place, port and reason. */
#include "ibmatrix/formats.h"
#include "lines.h"

#include <strings.h>

#define BLANKS " \t"
#define EXAMPLE "as in: reduced-link leaf1[12] old cable to the archive"

enum {
    ODDITIES_MAX = 100000
};

/* Cuts off the next field, which ends at one of the separators unless it is in quotes. */
static char *next_field(char **cursor, const char *separators)
{
    char *start = *cursor + strspn(*cursor, BLANKS ",;");
    bool is_quoted = *start == '"';
    start += is_quoted;
    char *end = start + strcspn(start, is_quoted ? "\"" : separators);
    *cursor = end + !!*end;
    *end = '\0';
    return start;
}

static bool read_port(char *text, const char *ending, int *port)
{
    unsigned number;
    if (!scan_decimal(&text, UINT8_MAX, &number) || strcmp(text, ending) != 0)
        return false;
    *port = (int)number;
    return true;
}

/* A GUID or a name, which may end in its port as in leaf1[3] and node01:mlx5_0:1. */
static void read_place(char *text, struct known_oddity *oddity)
{
    char *bracket = strrchr(text, '['), *colon = strrchr(text, ':'), *rest = text;
    if (bracket && read_port(bracket + 1, "]", &oddity->port))
        *bracket = '\0';
    else if (colon && read_port(colon + 1, "", &oddity->port))
        *colon = '\0';
    bool is_number = scan_hex(&rest, &oddity->guid) && !*rest;
    /* Host names such as c12 are hexadecimal numbers too. */
    if (is_number &&
        (!strncasecmp(text, "0x", 2) || (*text >= '0' && *text <= '9') || strlen(text) == 16))
        return;
    /* A name that repeats is printed with its GUID. */
    rest = strstr(text, "@0x");
    if (rest && scan_text(&rest, "@") && scan_hex(&rest, &oddity->guid) && !*rest)
        return;
    oddity->guid = 0;
    TEXT_COPY(oddity->name, text);
    text_make_printable(oddity->name);
}

/* Takes the port column if the line has one: a number, or - or * for any. */
static bool read_port_column(struct lines *lines, char **cursor, struct known_oddity *oddity)
{
    char *start = *cursor + strspn(*cursor, BLANKS ",;\""), word[8];
    size_t length = strcspn(start, BLANKS ",;\"");
    text_copy(word, LESSER(sizeof word, length + 1), start);
    bool is_number = length && strspn(start, "0123456789") == length;
    if (oddity->port >= 0 || (!is_number && strcmp(word, "-") != 0 && strcmp(word, "*") != 0))
        return true;
    *cursor = start + length;
    return !is_number || read_port(word, "", &oddity->port) ||
           lines_fail(lines, "'%s' is not a port number, or - for any port", word);
}

static void read_reason(char *at, struct known_oddity *oddity)
{
    at += strspn(at, BLANKS ",;\"");
    while (*at && strchr(",;", at[strlen(at) - 1]))
        at[strlen(at) - 1] = '\0';
    if (*at && at[strlen(at) - 1] == '"' && strchr(at, '"') == at + strlen(at) - 1)
        at[strlen(at) - 1] = '\0';
    TEXT_COPY(oddity->reason, at);
    text_make_printable(oddity->reason);
}

static bool read_oddity(struct lines *lines, known_list *known)
{
    char *at = lines->text;
    /* A switch's description may hold a semicolon, so that separates only in a line of them. */
    bool has_semicolons = at[strcspn(at, BLANKS ",;")] == ';';
    char *kind = next_field(&at, BLANKS ",;");
    char *place = next_field(&at, has_semicolons ? BLANKS ",;" : BLANKS ",");
    /* A spreadsheet's empty row, heading or separator line, or a comment. */
    if ((!*kind && !*place) || *kind == '#' || !strcasecmp(kind, "kind") ||
        !strncmp(kind, "sep=", 4))
        return true;
    if (!finding_kind_named(kind))
        return lines_fail(lines,
                          "'%.60s' is not a kind of finding. report.json gives each "
                          "finding's kind, and findings.md lists them all",
                          kind);
    if (!*place)
        return lines_fail(lines, "expected a kind, a name or GUID, and a reason, " EXAMPLE);
    struct known_oddity oddity = {.port = -1};
    TEXT_COPY(oddity.kind, kind);
    read_place(place, &oddity);
    if (!read_port_column(lines, &at, &oddity))
        return false;
    read_reason(at, &oddity);
    *ARRAY_ADD(*known) = oddity;
    return true;
}

bool formats_read_known(const char *path, known_list *known, struct error *error)
{
    struct lines lines;
    if (!lines_open(&lines, path, error))
        return false;
    while (lines_next(&lines)) {
        if (known->count == ODDITIES_MAX)
            lines_fail(&lines, "there are more than %d oddities", ODDITIES_MAX);
        else
            read_oddity(&lines, known);
    }
    return lines_close(&lines);
}
