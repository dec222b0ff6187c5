/* The pairs that a user chose: two ports or hosts a line. */
#include "ibmatrix/formats.h"
#include "lines.h"

#include <strings.h>

#define SEPARATORS " \t,;\""

enum {
    PAIRS_MAX = 1 << 25
};

typedef ARRAY(uint16_t) port_list;

struct reader {
    struct lines lines;
    const struct roster *roster;
    struct map last_of_host;
    uint32_t *earlier_of_host; /* by port */
    struct map by_key;         /* GUIDs, and hashes of whole names */
    uint8_t *chosen;           /* a bit for each pair */
    port_list ends[2];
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

static bool find_ports(struct reader *reader, char *name, port_list *ports)
{
    char *at = name;
    uint64_t guid;
    uint32_t index = map_get(&reader->by_key, text_hash(name));
    if (index == NONE && (strlen(name) >= 16 || !strncasecmp(name, "0x", 2)) &&
        scan_hex(&at, &guid) && !*at && guid)
        index = map_get(&reader->by_key, guid);
    ports->count = 0;
    if (index != NONE) {
        *ARRAY_ADD(*ports) = (uint16_t)index;
        return true;
    }
    char host[HOST_NAME_SIZE];
    size_t length = strcspn(name, ":");
    text_copy(host, LESSER(sizeof host, length + 1), name);
    for (index = map_get(&reader->last_of_host, text_host_hash(host)); index != NONE;
         index = reader->earlier_of_host[index]) {
        const struct roster_port *port = &reader->roster->ports.items[index];
        if (text_same_host(port->host, host) && port_matches(port, name + length + !!name[length]))
            *ARRAY_ADD(*ports) = (uint16_t)index;
    }
    return ports->count ||
           lines_fail(&reader->lines, "there is no port or host '%.100s' in this job", name);
}

static bool is_heading(const char *first, const char *second)
{
    return (!strncasecmp(first, "src", 3) && !strncasecmp(second, "dst", 3) &&
            !strcasecmp(first + 3, second + 3) && (!first[3] || first[3] == '_')) ||
           (!strcasecmp(first, "source") && !strcasecmp(second, "destination"));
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
    char *first = scan_field(&at, SEPARATORS), *second = scan_field(&at, SEPARATORS);
    if (!first || (second && is_heading(first, second)))
        return true;
    if (!second || scan_field(&at, SEPARATORS))
        return lines_fail(&reader->lines,
                          "expected two ports or hosts, as in: node01:mlx5_0:1 node02");
    if (!find_ports(reader, first, &reader->ends[0]) ||
        !find_ports(reader, second, &reader->ends[1]))
        return false;
    const struct roster_port *ports = reader->roster->ports.items;
    bool any = false;
    for (size_t i = reader->ends[0].count; i--;) {
        for (size_t j = reader->ends[1].count; j--;) {
            struct pair pair = {reader->ends[0].items[i], reader->ends[1].items[j]};
            /* A port in trouble gets a finding of its own. */
            any |= ports[pair.src].rail == NONE || ports[pair.dst].rail == NONE;
            if (!roster_pair_is_tested(reader->roster, pair.src, pair.dst))
                continue;
            any = true;
            if (!add_pair(reader, pair, pairs))
                return false;
        }
    }
    return any || lines_fail(&reader->lines,
                             "%.100s and %.100s are not two ports on one rail, so they cannot be "
                             "tested against each other",
                             first, second);
}

bool formats_read_pairs(const char *path, const struct roster *roster, pair_list *pairs,
                        struct error *error)
{
    struct reader reader = {.roster = roster};
    if (!lines_open(&reader.lines, path, error))
        return false;
    reader.earlier_of_host = memory_new(roster->ports.count, sizeof *reader.earlier_of_host);
    for (uint32_t index = 0; index < roster->ports.count; index++) {
        const struct roster_port *port = &roster->ports.items[index];
        reader.earlier_of_host[index] = map_get(&reader.last_of_host, text_host_hash(port->host));
        map_put(&reader.last_of_host, text_host_hash(port->host), index);
        map_put(&reader.by_key, port->guid, index);
        if (strchr(port->name, ':') || strchr(port->name, '@'))
            map_put(&reader.by_key, text_hash(port->name), index);
    }
    reader.chosen = memory_new(roster->ports.count * roster->ports.count / 8 + 1, 1);
    while (lines_next(&reader.lines))
        read_line(&reader, pairs);
    if (!pairs->count)
        lines_fail(&reader.lines, "the file names no pair that can be tested");
    map_free(&reader.last_of_host);
    free(reader.earlier_of_host);
    map_free(&reader.by_key);
    free(reader.chosen);
    ARRAY_FREE(reader.ends[0]);
    ARRAY_FREE(reader.ends[1]);
    return lines_close(&reader.lines);
}
