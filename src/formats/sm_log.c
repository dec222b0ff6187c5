/* OpenSM's log: which routing engine its latest routing used, and which it tried first. */
#include "ibmatrix/formats.h"
#include "lines.h"

struct engine {
    char name[32];
};

/* The word that ends where the phrase begins. */
static bool engine_before(const char *line, const char *phrase, struct engine *engine)
{
    const char *end = strstr(line, phrase), *start = end;
    if (!end)
        return false;
    while (start > line && start[-1] != ' ')
        start--;
    text_copy(engine->name, LESSER(sizeof engine->name, (size_t)(end - start) + 1), start);
    text_make_printable(engine->name);
    return start < end;
}

bool formats_read_sm_log(const char *path, struct record *record, struct error *error)
{
    struct lines lines;
    if (!lines_open(&lines, path, error))
        return false;
    struct engine unknown = {""}, failed = {""}, named, used;
    bool routed = false;
    while (lines_next(&lines)) {
        char *at = lines.text;
        if (strstr(at, "-> OpenSM ")) {
            /* A new start, perhaps with other options. */
            unknown = failed = (struct engine){""};
        } else if (scan_past(&at, "cannot find or setup routing engine '")) {
            if (!*unknown.name)
                engine_before(at, "'", &unknown);
        } else if (engine_before(at, ": cannot build lid matrices", &named) ||
                   engine_before(at, ": cannot build fwd tables", &named)) {
            failed = *failed.name ? failed : named;
        } else if (engine_before(at, " tables configured on all switches", &used) ||
                   strstr(at, "No routing engine able")) {
            if (strstr(at, "No routing engine able"))
                used = (struct engine){"none"};
            named = *unknown.name ? unknown : *failed.name ? failed : used;
            TEXT_COPY(record->sm_engine_wanted, named.name);
            TEXT_COPY(record->sm_engine_used, used.name);
            failed = (struct engine){""};
            routed = true;
        }
    }
    if (!routed)
        lines_fail(&lines, "the log ends without a line \"... tables configured on all switches\". "
                           "Give OpenSM's log from its latest routing, at log level 0x03 or more");
    return lines_close(&lines);
}
