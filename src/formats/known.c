/* Accepted oddities: kind, GUID, port and reason. */
#include "ibmatrix/formats.h"
#include "lines.h"

#include <strings.h>

#define SEPARATORS " \t,;\""
#define EXAMPLE "as in: reduced-link 0x0002c903007b78b0 12 old cable to the archive"

enum {
    ODDITIES_MAX = 100000
};

static bool read_oddity(struct lines *lines, known_list *known)
{
    char *at = lines->text;
    char *kind = scan_field(&at, SEPARATORS), *guid = scan_field(&at, SEPARATORS);
    char *port = scan_field(&at, SEPARATORS), *rest = guid;
    unsigned number = 0;
    /* A spreadsheet's empty row, or its heading. */
    if (!kind || (guid && !strcasecmp(kind, "kind") && !strcasecmp(guid, "guid")))
        return true;
    struct known_oddity *oddity = ARRAY_ADD(*known);
    if (!guid || !port)
        return lines_fail(lines, "expected a kind, a GUID, a port and a reason, " EXAMPLE);
    if (strlen(kind) >= sizeof oddity->kind || kind[strspn(kind, "abcdefghijklmnopqrstuvwxyz-")])
        return lines_fail(lines, "'%.60s' is not a kind of finding, " EXAMPLE, kind);
    if (!scan_hex(&rest, &oddity->guid) || *rest)
        return lines_fail(lines, "'%.60s' is not a GUID, " EXAMPLE, guid);
    bool any = !strcmp(port, "-") || !strcmp(port, "*");
    rest = port;
    if (!any && (!scan_decimal(&rest, UINT8_MAX, &number) || *rest))
        return lines_fail(lines, "'%.60s' is not a port number, or - for any port", port);
    at += strspn(at, SEPARATORS);
    while (*at && strchr(",;", at[strlen(at) - 1]))
        at[strlen(at) - 1] = '\0';
    if (*at && at[strlen(at) - 1] == '"' && strchr(at, '"') == at + strlen(at) - 1)
        at[strlen(at) - 1] = '\0';
    oddity->port = any ? -1 : (int)number;
    TEXT_COPY(oddity->kind, kind);
    TEXT_COPY(oddity->reason, at);
    text_make_printable(oddity->reason);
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
        else if (*lines.text != '#')
            read_oddity(&lines, known);
    }
    return lines_close(&lines);
}
