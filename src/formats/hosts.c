/* Machinefiles of Open MPI ("node1 slots=4"), MPICH ("node1:4") and Slurm ("node[1-4]"). */
#include "host_index.h"
#include "hostlist.h"
#include "ibmatrix/formats.h"

#include <ctype.h>

static bool is_host_name(const char *name)
{
    uint8_t address[16];
    if (host_address_parse(name, address))
        return true;
    for (; *name; name++)
        if (!isalnum((unsigned char)*name) && !strchr("-_.", *name))
            return false;
    return true;
}

static bool read_line(struct lines *lines, host_name_list *names)
{
    char *at = lines->text;
    at[strcspn(at, "#")] = '\0';
    for (char *word; (word = scan_field(&at, " \t\""));) {
        if (strchr(word, '=') || scan_text(&at, "=")) {
            /* The rest of the line is options. */
            break;
        }
        if (strchr(word, '@'))
            word = strchr(word, '@') + 1;
        if (!is_host_name(word))
            word[strcspn(word, ":")] = '\0';
        size_t first = names->count;
        if (!hostlist_expand(lines, word, names))
            return false;
        for (size_t i = first; i < names->count; i++) {
            const char *name = names->items[i].text;
            if (!is_host_name(name))
                return lines_fail(lines, "'%s' is not a host name", name);
        }
        /* A machinefile may repeat a host for each of its cores. */
        if (first && names->count == first + 1 &&
            !strcmp(names->items[first - 1].text, names->items[first].text))
            names->count--;
    }
    return true;
}

static void add_absent(struct roster *roster, const host_name_list *names)
{
    struct host_index index;
    host_index_build(&index, roster);
    host_index_add(&index, "localhost", 0);
    ARRAY_EACH (name, *names) {
        if (host_index_find(&index, name->text) != NONE)
            continue;
        host_index_add(&index, name->text, (uint32_t)roster->hosts.count);
        struct roster_host *host = ARRAY_ADD(roster->hosts);
        TEXT_COPY(host->name, name->text);
        host->absent = true;
    }
    host_index_free(&index);
}

bool formats_read_hosts(const char *path, struct roster *roster, struct error *error)
{
    struct lines lines;
    if (!lines_open(&lines, path, error))
        return false;
    host_name_list names = {0};
    while (lines_next(&lines))
        read_line(&lines, &names);
    if (!names.count)
        lines_fail(&lines, "the file names no host");
    if (!lines.failed)
        add_absent(roster, &names);
    ARRAY_FREE(names);
    return lines_close(&lines);
}
