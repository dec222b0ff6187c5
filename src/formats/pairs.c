/* The pairs that a user chose: two ports, hosts or host ranges a line. */
#include "host_index.h"
#include "hostlist.h"
#include "ibmatrix/lists.h"

#include <strings.h>

#define SEPARATORS " \t,;\""

enum {
    PAIRS_MAX = 1 << 25
};

/* The ports that one end of a line stands for. */
struct end {
    ARRAY(uint16_t) ports;
    bool is_incomplete; /* it also names something that is missing, or cannot take part */
};

struct reader {
    struct lines lines;
    struct roster *roster;
    struct host_index hosts;
    struct map first_of_host;
    struct map by_key; /* GUIDs, and hashes of whole names */
    uint8_t *chosen;   /* a bit for each pair */
    struct end ends[2];
    bool destination_first; /* as the heading says */
    struct findings *remarks;
    struct map missing; /* hashes of the names that have a finding */
};

/* rest is what follows the host: nothing, "device", "device:number" or "number". */
static bool port_matches(const struct roster_port *port, char *rest)
{
    unsigned number;
    size_t length = strlen(port->device);
    if (length && !strncmp(rest, port->device, length) && (!rest[length] || rest[length] == ':'))
        rest += length + (rest[length] == ':');
    return !*rest || (scan_decimal(&rest, UINT8_MAX, &number) && !*rest && number == port->number);
}

static uint32_t find_exact(const struct reader *reader, char *name)
{
    char *at = name;
    uint64_t guid;
    uint32_t index = map_get(&reader->by_key, text_hash(name));
    if (index == NONE && (strlen(name) >= 16 || !strncasecmp(name, "0x", 2)) &&
        scan_hex(&at, &guid) && !*at && guid)
        index = map_get(&reader->by_key, guid);
    return index;
}

static void add_port(struct reader *reader, struct end *end, size_t index, bool is_named)
{
    struct roster_port *port = &reader->roster->ports.items[index];
    *ARRAY_ADD(end->ports) = (uint16_t)index;
    port->named |= is_named;
    if (is_named && roster_port_is_left_out(port))
        lines_fail(&reader->lines, "%.100s is left out unless --device names it", port->name);
    /* A port in trouble gets a finding of its own. */
    end->is_incomplete |= port->rail == NONE && !roster_port_is_left_out(port);
}

static void report_missing(struct reader *reader, const char *name, const struct roster_host *host)
{
    struct host_name shown;
    text_copy(shown.text,
              host ? sizeof shown.text : LESSER(sizeof shown.text, strcspn(name, ":") + 1), name);
    text_make_printable(shown.text);
    if ((host && host->absent) || map_get(&reader->missing, text_hash(shown.text)) != NONE)
        return;
    map_put(&reader->missing, text_hash(shown.text), 0);
    struct finding *finding =
        findings_add(reader->remarks, host ? "host-setup" : "absent-host", SEVERITY_FAULT,
                     "%s: named by --pairs, but not in the job", shown.text);
    finding_advise(finding, "Check the name on line %zu, and that %s.", reader->lines.number,
                   host ? "ibv_devices lists the adapter" : "the launcher starts a process there");
    if (host)
        finding_text(finding, "check", "device");
    places_add(&finding->where, place_of_host(host ? host->name : shown.text));
}

static void find_ports(struct reader *reader, char *name, struct end *end)
{
    uint32_t exact = find_exact(reader, name);
    if (exact != NONE) {
        add_port(reader, end, exact, true);
        return;
    }
    const struct roster *roster = reader->roster;
    char host_name[HOST_NAME_SIZE];
    size_t length = strcspn(name, ":"), before = end->ports.count;
    char *rest = name + length + !!name[length];
    text_copy(host_name, LESSER(sizeof host_name, length + 1), name);
    uint32_t index = host_index_find(&reader->hosts, host_name);
    const struct roster_host *host = index == NONE ? NULL : &roster->hosts.items[index];
    size_t first = host ? map_get(&reader->first_of_host, text_hash(host->name)) : NONE;
    size_t last = first == NONE ? first : roster_host_end(roster, first), matches = 0;
    for (size_t i = first; i < last; i++)
        matches += port_matches(&roster->ports.items[i], rest);
    for (size_t i = first; i < last; i++)
        if (port_matches(&roster->ports.items[i], rest))
            add_port(reader, end, i, *rest && matches == 1);
    end->is_incomplete |= end->ports.count == before;
    /* A host without any port has a finding already. */
    if (end->ports.count == before && (!host || first != NONE))
        report_missing(reader, name, host);
}

static bool read_end(struct reader *reader, char *text, struct end *end)
{
    end->ports.count = 0;
    end->is_incomplete = false;
    if (!strchr(text, '[') || find_exact(reader, text) != NONE) {
        find_ports(reader, text, end);
    } else {
        host_name_list names = {0};
        if (hostlist_expand(&reader->lines, text, &names))
            ARRAY_EACH (name, names)
                find_ports(reader, name->text, end);
        ARRAY_FREE(names);
    }
    return !reader->lines.failed;
}

/* Cuts off the next name, which may have commas between its brackets and spaces between quotes.
 * Arrows, as the reports print between two ports, are passed over. */
static char *next_name(char **cursor)
{
    char *start = *cursor + strspn(*cursor, " \t,;"), *at = start;
    if (!*start)
        return NULL;
    if (*start == '"') {
        start++;
        at = start + strcspn(start, "\"");
    } else {
        while (*at && !strchr(SEPARATORS, *at))
            at += *at == '[' ? strcspn(at, "]") : 1;
    }
    *cursor = at + !!*at;
    *at = '\0';
    start += strspn(start, " ");
    return start[strspn(start, "<->")] ? start : next_name(cursor);
}

static bool is_heading(const char *src, const char *dst)
{
    return (!strncasecmp(src, "src", 3) && !strncasecmp(dst, "dst", 3) &&
            !strcasecmp(src + 3, dst + 3) && (!src[3] || src[3] == '_')) ||
           (!strcasecmp(src, "source") && !strcasecmp(dst, "destination"));
}

static bool add_pair(struct reader *reader, struct pair pair, pair_list *pairs)
{
    size_t bit = pair.src * reader->roster->ports.count + pair.dst;
    if (reader->chosen[bit / 8] >> bit % 8 & 1)
        return true;
    if (pairs->count == PAIRS_MAX)
        return lines_fail(&reader->lines, "there are more than %d pairs", PAIRS_MAX);
    reader->chosen[bit / 8] |= 1U << bit % 8;
    *ARRAY_ADD(*pairs) = pair;
    return true;
}

static bool read_line(struct reader *reader, pair_list *pairs)
{
    char *at = reader->lines.text;
    at[strcspn(at, "#")] = '\0';
    bool both_ways = strstr(at, "<->");
    char *first = next_name(&at), *second = next_name(&at);
    /* Excel may put a line such as sep=; first. */
    if (!first || !strncmp(first, "sep=", 4))
        return true;
    if (second && (is_heading(first, second) || is_heading(second, first))) {
        reader->destination_first = is_heading(second, first);
        return true;
    }
    if (!second || next_name(&at))
        return lines_fail(&reader->lines,
                          "expected two ports or hosts, as in: node01:mlx5_0:1 node[02-04]");
    struct end *ends = reader->ends;
    if (!read_end(reader, first, &ends[reader->destination_first]) ||
        !read_end(reader, second, &ends[!reader->destination_first]))
        return false;
    bool any = ends[0].is_incomplete || ends[1].is_incomplete;
    ARRAY_EACH (src, ends[0].ports) {
        ARRAY_EACH (dst, ends[1].ports) {
            if (!roster_pair_is_tested(reader->roster, *src, *dst))
                continue;
            any = true;
            if (!add_pair(reader, (struct pair){*src, *dst}, pairs) ||
                (both_ways && !add_pair(reader, (struct pair){*dst, *src}, pairs)))
                return false;
        }
    }
    return any || lines_fail(&reader->lines,
                             "%.100s and %.100s are not two ports on one rail, so they cannot be "
                             "tested against each other",
                             first, second);
}

static void index_ports(struct reader *reader)
{
    const struct roster *roster = reader->roster;
    host_index_build(&reader->hosts, roster);
    for (uint32_t index = (uint32_t)roster->ports.count; index--;) {
        const struct roster_port *port = &roster->ports.items[index];
        map_put(&reader->first_of_host, text_hash(port->host), index);
        map_put(&reader->by_key, port->guid, index);
        if (strchr(port->name, ':') || strchr(port->name, '@'))
            map_put(&reader->by_key, text_hash(port->name), index);
        /* As findings about the fabric name an adapter's port. */
        char *label = text_format("%s%s%s[%u]", port->host, *port->device ? " " : "", port->device,
                                  port->number);
        map_put(&reader->by_key, text_hash(label), index);
        free(label);
    }
}

bool lists_read_pairs(const char *path, struct record *record, pair_list *pairs,
                      struct error *error)
{
    struct roster *roster = &record->roster;
    struct reader reader = {.roster = roster, .remarks = &record->remarks};
    if (!lines_open(&reader.lines, path, error))
        return false;
    index_ports(&reader);
    reader.chosen = memory_new(roster->ports.count * roster->ports.count / 8 + 1, 1);
    bool any_incomplete = false;
    while (lines_next(&reader.lines)) {
        read_line(&reader, pairs);
        any_incomplete |= reader.ends[0].is_incomplete || reader.ends[1].is_incomplete;
    }
    if (!pairs->count && !any_incomplete)
        lines_fail(&reader.lines, "the file names no pair");
    host_index_free(&reader.hosts);
    map_free(&reader.first_of_host);
    map_free(&reader.by_key);
    map_free(&reader.missing);
    free(reader.chosen);
    ARRAY_FREE(reader.ends[0].ports);
    ARRAY_FREE(reader.ends[1].ports);
    return lines_close(&reader.lines);
}
