/* Reads places as the reports print them, and finds them in the fabric and the roster. */
#include "ibmatrix/named_links.h"

#include <strings.h>

/* NAME[PORT], where the port may be a front panel's label or a router's address, or
 * HOST:DEVICE:PORT. */
struct end {
    struct label name, device, port;
};

static struct label trimmed(const char *start, const char *stop)
{
    while (start < stop && *start == ' ')
        start++;
    while (start < stop && stop[-1] == ' ')
        stop--;
    struct label label;
    text_copy(label.text, LESSER(sizeof label.text, (size_t)(stop - start) + 1), start);
    return label;
}

static bool consists_of(const char *text, const char *characters)
{
    return *text && !text[strspn(text, characters)];
}

static bool read_end(const char *start, const char *stop, struct end *end)
{
    struct label whole = trimmed(start, stop);
    char *text = whole.text, *after = text + strlen(text), *bracket = strrchr(text, '[');
    *end = (struct end){0};
    if (bracket && after[-1] == ']') {
        end->name = trimmed(text, bracket);
        end->port = trimmed(bracket + 1, after - 1);
        return *end->name.text && (consists_of(end->port.text, "0123456789/") ||
                                   ip_parse(end->port.text, (uint8_t[16]){0}));
    }
    const char *first = strchr(text, ':'), *last = strrchr(text, ':');
    if (first == last)
        return false;
    *end = (struct end){trimmed(text, first), trimmed(first + 1, last), trimmed(last + 1, after)};
    return *end->name.text && *end->device.text && consists_of(end->port.text, "0123456789") &&
           !strchr(text, ',');
}

/* Returns how many ends the text has: 0 if it is no item. */
static unsigned read_item(const char *start, const char *stop, struct end ends[2])
{
    const char *arrow = memmem(start, (size_t)(stop - start), "->", 2);
    if (arrow && arrow > start && read_end(start, arrow - (arrow[-1] == '<'), &ends[0]) &&
        read_end(arrow + 2, stop, &ends[1]))
        return 2;
    return read_end(start, stop, &ends[0]);
}

/* A node's description may hold a comma, so an item ends only at one that follows a port. */
static unsigned next_item(const char **cursor, struct words *text, struct end ends[2])
{
    const char *start = *cursor + strspn(*cursor, " "), *stop = strchrnul(start, ',');
    unsigned count;
    while (!(count = read_item(start, stop, ends)) && *stop && stop > start && stop[-1] != ']')
        stop = strchrnul(stop + 1, ',');
    *text = words_format("%.*s", (int)(stop - start), start);
    *cursor = stop + !!*stop;
    return count;
}

bool named_links_check(const char *list, struct error *error)
{
    struct words text;
    struct end ends[2];
    do {
        if (!next_item(&list, &text, ends))
            return error_set(error,
                             "'%.100s' names no port. Give places as in leaf1[3], leaf1[1/19/1], "
                             "'leaf1[3] <-> spine0[2]' or node01:mlx5_0:1",
                             text.text);
    } while (*list);
    return true;
}

/* A GUID stands alone, or follows a name that repeats. */
static uint64_t guid_in(const char *name)
{
    const char *bracket = strrchr(name, '('), *digits = bracket ? bracket + 1 : name;
    if (strncasecmp(digits, "0x", 2) != 0)
        return 0;
    char *rest;
    uint64_t guid = strtoull(digits, &rest, 16);
    return strcmp(rest, bracket ? ")" : "") == 0 ? guid : 0;
}

static unsigned port_number(const struct end *end)
{
    return (unsigned)LESSER(strtoul(end->port.text, NULL, 10), NODE_PORTS_MAX + 1UL);
}

static void find_by_name(const struct fabric *fabric, const struct end *end,
                         struct named_link *found)
{
    uint64_t guid = guid_in(end->name.text), matched = 0;
    for (uint32_t index = 0; index < fabric->nodes.count; index++) {
        const struct fabric_node *node = &fabric->nodes.items[index];
        if (!node->guid || (guid ? node->guid != guid : strcmp(node->name, end->name.text) != 0))
            continue;
        if (matched && matched != node->guid) {
            *found = (struct named_link){
                .outcome = NAMED_AMBIGUOUS, .fabric_port = NONE, .roster_port = NONE};
            return;
        }
        matched = node->guid;
        unsigned number = strchr(end->port.text, '/') ? fabric_panel_port(node, end->port.text)
                                                      : port_number(end);
        uint32_t port = number ? fabric_port_of(fabric, index, number) : NONE;
        /* An adapter on two subnets is a node in each, and has its cable in one. */
        if (found->fabric_port == NONE || (port != NONE && fabric->ports.items[port].peer != NONE))
            found->fabric_port = port;
        found->outcome = found->fabric_port == NONE ? NAMED_NO_PORT : NAMED_FOUND;
    }
}

static uint32_t find_host_port(const struct roster *roster, const struct end *end)
{
    ARRAY_EACH (port, roster->ports)
        if (text_same_host(port->host, end->name.text) && port->number == port_number(end) &&
            strcmp(port->device, end->device.text) == 0)
            return (uint32_t)(port - roster->ports.items);
    return NONE;
}

static void find_by_host(const struct fabric *fabric, const struct roster *roster,
                         const struct end *end, struct named_link *found)
{
    found->roster_port = find_host_port(roster, end);
    if (found->roster_port != NONE) {
        found->fabric_port = roster->ports.items[found->roster_port].fabric_port;
        found->outcome = NAMED_FOUND;
        return;
    }
    /* A host outside the job is known by its adapters' descriptions. */
    struct roster everyone = {0};
    roster_from_fabric(&everyone, fabric);
    uint32_t port = find_host_port(&everyone, end);
    if (port != NONE) {
        found->fabric_port = everyone.ports.items[port].fabric_port;
        found->outcome = NAMED_FOUND;
    }
    roster_free(&everyone);
    ARRAY_EACH (host, roster->hosts)
        if (port == NONE && text_same_host(host->name, end->name.text))
            found->outcome = NAMED_NO_PORT;
}

/* A traced router's name is made up, and may differ from run to run. */
static void find_by_address(const struct fabric *fabric, const uint8_t address[16],
                            struct named_link *found)
{
    ARRAY_EACH (port, fabric->ports) {
        if (memcmp(port->address, address, sizeof port->address) != 0)
            continue;
        bool is_first = found->outcome == NAMED_NO_NODE;
        found->outcome = is_first ? NAMED_FOUND : NAMED_AMBIGUOUS;
        found->fabric_port = is_first ? (uint32_t)(port - fabric->ports.items) : NONE;
    }
}

static struct named_link find_end(const struct fabric *fabric, const struct roster *roster,
                                  const struct end *end)
{
    struct named_link found = {.outcome = NAMED_NO_NODE, .fabric_port = NONE, .roster_port = NONE};
    uint8_t address[16];
    if (*end->device.text)
        find_by_host(fabric, roster, end, &found);
    else if (ip_parse(end->port.text, address) && ip_is_known(address))
        find_by_address(fabric, address, &found);
    else
        find_by_name(fabric, end, &found);
    return found;
}

named_link_list named_links_find(const char *list, const struct fabric *fabric,
                                 const struct roster *roster)
{
    named_link_list all = {0};
    struct words text;
    struct end ends[2];
    for (unsigned count; *list && (count = next_item(&list, &text, ends));) {
        struct named_link *named = ARRAY_ADD(all);
        *named = find_end(fabric, roster, &ends[0]);
        named->text = text;
        uint32_t peer =
            named->fabric_port == NONE ? NONE : fabric->ports.items[named->fabric_port].peer;
        if (count == 2 && peer != NONE && find_end(fabric, roster, &ends[1]).fabric_port != peer)
            named->outcome = NAMED_MISCABLED;
    }
    return all;
}

uint32_t named_link_of(const struct paths *paths, const struct named_link *named)
{
    if (named->roster_port != NONE)
        return paths->ports[named->roster_port].send;
    return link_is_cabled(paths, named->fabric_port) ? named->fabric_port : NONE;
}
