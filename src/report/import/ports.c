/* Tells which port a name means. */
#include "import.h"

#include <ctype.h>
#include <stdio.h>

enum {
    AMBIGUOUS = NONE - 1
};

/* With or without 0x, or in groups as in 0002:c903:0001:0a2b. */
static bool parse_guid(const char *text, uint64_t *guid)
{
    bool prefixed = text[0] == '0' && tolower((unsigned char)text[1]) == 'x';
    char digits[17] = "";
    size_t count = 0;
    for (text += prefixed ? 2 : 0; *text; text++) {
        if (*text == ':' && count && count % 2 == 0)
            continue;
        if (count == 16 || !isxdigit((unsigned char)*text))
            return false;
        digits[count++] = *text;
    }
    *guid = strtoull(digits, NULL, 16);
    return *guid && (prefixed || count == 16);
}

/* "Node01 mlx5_0", node01/mlx5_0 and node01:mlx5_0 have one key. */
static uint64_t name_key(const char *name, bool without_domain)
{
    char key[256], *at = key;
    for (bool in_host = true; *name && at + 1 < key + sizeof key; name++) {
        if (in_host && without_domain && *name == '.') {
            name += strcspn(name, " :/") - 1;
        } else if (!strchr(" :/", *name)) {
            *at++ = (char)tolower((unsigned char)*name);
        } else if (in_host || at[-1] != ':') {
            *at++ = ':';
            in_host = false;
        }
    }
    *at = '\0';
    return text_hash(key);
}

static void add_key(struct map *keys, uint64_t key, uint32_t port)
{
    uint32_t holder = map_get(keys, key);
    map_put(keys, key, holder == NONE || holder == port ? port : AMBIGUOUS);
}

static void add_names(struct import_ports *ports, uint32_t index)
{
    const struct roster_port *port = &ports->of_fabric.ports.items[index];
    const char *description = fabric_node_of(&ports->record->fabric, port->fabric_port)->name;
    char *numbered = text_format("%s:%u", description, port->number);
    char *host_numbered = text_format("%s:%u", port->host, port->number);
    const char *names[] = {port->name, description, numbered, port->host, host_numbered};
    for (size_t i = 0; i < 2 * COUNT_OF(names); i++)
        add_key(&ports->fabric_keys, name_key(names[i / 2], i % 2), index);
    free(numbered);
    free(host_numbered);
    add_key(&ports->fabric_keys, port->guid, index);
    /* A port's own GUID comes first where an adapter shares it. */
    if (fabric_find_port(&ports->record->fabric, port->node_guid) == NONE)
        add_key(&ports->fabric_keys, port->node_guid, index);
}

void import_ports_begin(struct import_ports *ports, struct record *record)
{
    *ports = (struct import_ports){.record = record};
    if (record->fabric.subnets.count && record->fabric.subnets.items[0].extent != EXTENT_OUTLINE)
        roster_from_fabric(&ports->of_fabric, &record->fabric);
    for (uint32_t index = 0; index < ports->of_fabric.ports.count; index++)
        add_names(ports, index);
}

/* host, host:device, host:device:number, or a description such as "host device". */
static struct roster_port port_from_name(const char *name, uint64_t guid)
{
    struct roster_port port = {.guid = guid, .numa_node = -1, .fabric_port = NONE};
    size_t length = strcspn(name, ": ");
    const char *device = name + length + !!name[length];
    size_t device_length = strcspn(device, ": ");
    uint64_t number = 0;
    if (!length || (device[device_length] &&
                    !csv_integer(device + device_length + 1, NODE_PORTS_MAX, &number))) {
        TEXT_COPY(port.host, name);
    } else {
        text_copy(port.host, LESSER(length + 1, sizeof port.host), name);
        text_copy(port.device, LESSER(device_length + 1, sizeof port.device), device);
        port.number = (uint8_t)number;
    }
    if (!*name)
        snprintf(port.host, sizeof port.host, GUID_FORMAT, guid);
    text_make_printable(port.host);
    text_make_printable(port.device);
    return port;
}

static uint32_t find_in_fabric(struct import_ports *ports, const char *name, uint64_t guid)
{
    uint32_t index = map_get(&ports->fabric_keys, guid ? guid : name_key(name, false));
    if (guid || index != NONE)
        return index;
    struct roster_port named = port_from_name(name, 0);
    index = map_get(&ports->fabric_keys, name_key(name, true));
    bool by_host = index == NONE;
    if (by_host)
        index = map_get(&ports->fabric_keys, name_key(named.host, true));
    if (index >= AMBIGUOUS)
        return by_host ? NONE : index;
    struct roster_port *port = &ports->of_fabric.ports.items[index];
    if (!text_same_host(port->host, named.host))
        return NONE;
    /* A description may give the host alone. The first device named for it is then its own. */
    if (by_host && !*port->device)
        TEXT_COPY(port->device, named.device);
    bool same =
        strcmp(port->device, named.device) == 0 && (!named.number || named.number == port->number);
    return !by_host || same ? index : NONE;
}

static bool is_rounded_number(const char *name)
{
    char *end;
    (void)strtod(name, &end);
    return !*end && (strstr(name, "E+") || strstr(name, "e+"));
}

static uint32_t take_port(struct import_ports *ports, struct csv *csv, const char *name,
                          const char *guid_text)
{
    struct roster *roster = &ports->record->roster;
    const char *shown = *name ? name : guid_text;
    uint64_t guid = 0;
    if (parse_guid(name, &guid))
        name = "";
    else if (!parse_guid(guid_text, &guid))
        guid = 0;
    uint32_t found = find_in_fabric(ports, name, guid);
    uint64_t identity = found < AMBIGUOUS ? found : guid ? guid : name_key(name, false);
    if (is_rounded_number(shown))
        csv_fail(csv, "a spreadsheet has made a number, '%.40s', of a GUID: write GUIDs with 0x",
                 shown);
    else if (found == NONE && strcspn(name, ":") >= HOST_NAME_SIZE)
        csv_fail(csv, "the name '%.40s...' is longer than %d bytes", name, HOST_NAME_SIZE - 1);
    else if (!guid && !*name)
        csv_fail(csv, "the row does not name both of its ports");
    else if (found == AMBIGUOUS)
        csv_fail(csv,
                 "the topology has several ports that '%.100s' could mean: write host:device:port "
                 "or the port's GUID",
                 shown);
    else if (map_get(&ports->taken, identity) != NONE)
        return map_get(&ports->taken, identity);
    else if (roster->ports.count == ROSTER_PORTS_MAX)
        csv_fail(csv, "there are more than %d ports", ROSTER_PORTS_MAX);
    if (csv->failed)
        return NONE;
    map_put(&ports->taken, identity, (uint32_t)roster->ports.count);
    *ARRAY_ADD(roster->ports) =
        found == NONE ? port_from_name(name, guid) : ports->of_fabric.ports.items[found];
    return (uint32_t)roster->ports.count - 1;
}

uint32_t import_port(struct import_ports *ports, struct csv *csv, const char *name,
                     const char *guid, bool reached)
{
    uint64_t cells = csv_hash(name) + 3 * csv_hash(guid) + reached;
    uint32_t index = map_get(&ports->by_cells, cells);
    if (index != NONE || (index = take_port(ports, csv, name, guid)) == NONE)
        return index;
    /* A host that is down is missing from a topology too. One that answered cannot be. */
    if (reached && ports->of_fabric.ports.count &&
        ports->record->roster.ports.items[index].fabric_port == NONE) {
        csv_fail(csv, "the topology has no host port '%.100s'. Its ports have names like '%s'",
                 *name ? name : guid, ports->of_fabric.ports.items[0].name);
        return NONE;
    }
    map_put(&ports->by_cells, cells, index);
    return index;
}

void import_ports_finish(struct import_ports *ports)
{
    struct record *record = ports->record;
    struct roster *roster = &record->roster;
    struct map hosts = {0};
    ARRAY_EACH (port, roster->ports) {
        port->rank = (uint32_t)(port - roster->ports.items); /* remembers the order of first use */
        if (map_get(&hosts, text_hash(port->host)) == NONE) {
            map_put(&hosts, text_hash(port->host), 0);
            struct roster_host *host = ARRAY_ADD(roster->hosts);
            TEXT_COPY(host->name, port->host);
        }
    }
    roster_sort_and_name(roster);
    roster_place(roster, &record->fabric);
    uint16_t *sorted_index = memory_new(roster->ports.count, sizeof *sorted_index);
    ARRAY_EACH (port, roster->ports) {
        sorted_index[port->rank] = (uint16_t)(port - roster->ports.items);
        port->rank = 0;
    }
    ARRAY_EACH (measurement, record->results.all) {
        measurement->src = sorted_index[measurement->src];
        measurement->dst = sorted_index[measurement->dst];
    }
    free(sorted_index);
    map_free(&hosts);
    roster_free(&ports->of_fabric);
    map_free(&ports->fabric_keys);
    map_free(&ports->taken);
    map_free(&ports->by_cells);
}
