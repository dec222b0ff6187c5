/* Machinefiles of Open MPI ("node1 slots=4"), MPICH ("node1:4") and Slurm ("node[1-4]"). */
#include "hostlist.h"
#include "ibmatrix/formats.h"

#include <arpa/inet.h>
#include <ctype.h>

static bool is_host_name(const char *name)
{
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
        word[strcspn(word, ":")] = '\0';
        size_t first = names->count;
        if (!hostlist_expand(lines, word, names))
            return false;
        for (size_t i = first; i < names->count; i++) {
            const char *name = names->items[i].text;
            struct in_addr address;
            if (inet_pton(AF_INET, name, &address) == 1)
                return lines_fail(lines,
                                  "%s is an address, but hosts are matched by the name that "
                                  "`hostname` prints on them. List those names",
                                  name);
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

/* Answers as text_same_host would against every name added, without comparing each. */
struct host_set {
    struct map whole_names, first_labels;
};

static uint64_t whole_name_hash(const char *host)
{
    char lower[HOST_NAME_SIZE] = {0};
    for (size_t i = 0; i + 1 < sizeof lower && host[i]; i++)
        lower[i] = (char)tolower((unsigned char)host[i]);
    return text_hash(lower);
}

static void add_host(struct host_set *set, const char *host)
{
    map_put(&set->whole_names, whole_name_hash(host), 0);
    map_put(&set->first_labels, text_host_hash(host), 0);
}

static bool has_host(const struct host_set *set, const char *host)
{
    const struct map *by_label = strchr(host, '.') ? &set->whole_names : &set->first_labels;
    return map_get(&set->whole_names, whole_name_hash(host)) != NONE ||
           map_get(by_label, text_host_hash(host)) != NONE;
}

static void add_absent(struct roster *roster, const host_name_list *names)
{
    struct host_set present = {0};
    add_host(&present, "localhost");
    ARRAY_EACH (host, roster->hosts)
        add_host(&present, host->name);
    ARRAY_EACH (name, *names) {
        if (has_host(&present, name->text))
            continue;
        struct roster_host *host = ARRAY_ADD(roster->hosts);
        TEXT_COPY(host->name, name->text);
        host->absent = true;
        add_host(&present, host->name);
    }
    map_free(&present.whole_names);
    map_free(&present.first_labels);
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
