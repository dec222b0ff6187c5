/* A plan names systems, and a fabric has nodes: a host has one for each adapter, and a director one
 * for each chip. So a node is indexed under its description, and under its system and part. */
#include "plan_names.h"
#include "histogram.h"
#include "plan_ports.h"

#include <stdio.h>
#include <strings.h>

struct alias {
    char system[HOST_NAME_SIZE], part[HOST_NAME_SIZE];
    uint32_t node, next;
    bool is_whole_name;
};

struct name_index {
    const struct fabric *fabric;
    ARRAY(struct alias) aliases;
    struct map first_by_system;
    struct histogram ends_by_device; /* of the plan */
};

static void add_alias(struct name_index *index, uint32_t node, const char *system, size_t length,
                      const char *part)
{
    struct alias *alias = ARRAY_ADD(index->aliases);
    text_copy(alias->system, LESSER(length + 1, sizeof alias->system), system);
    TEXT_COPY(alias->part, part);
    alias->is_whole_name = !strcmp(alias->system, index->fabric->nodes.items[node].name);
    alias->node = node;
    alias->next = map_get(&index->first_by_system, text_host_hash(alias->system));
    map_put(&index->first_by_system, text_host_hash(alias->system),
            (uint32_t)index->aliases.count - 1);
}

/* "node01 mlx5_0", "MF0;leaf1:MQM9700/U1", "MF0;core:MCS8500/L16/U2" or ibdiagnet's "core/L2/U1".
 */
static void index_node(struct name_index *index, uint32_t node)
{
    const struct fabric_node *facts = &index->fabric->nodes.items[node];
    const char *name = facts->name, *managed = strncmp(name, "MF", 2) ? NULL : strchr(name, ';');
    add_alias(index, node, name, strlen(name), "");
    const char *system = managed ? managed + 1 : name;
    size_t length = strcspn(system, managed ? ":/" : facts->type == NODE_SWITCH ? "/" : " /");
    const char *part = managed ? strchr(system, '/') : system[length] ? system + length : NULL;
    if (managed || part)
        add_alias(index, node, system, length, part ? part + strspn(part, " /") : "");
}

static void index_names(struct name_index *index, const struct record *record)
{
    for (uint32_t node = 0; node < record->fabric.nodes.count; node++)
        index_node(index, node);
    /* A job's hosts know their own names, even where the descriptions are the factory's. */
    ARRAY_EACH (port, record->roster.ports) {
        if (!record->settings.tests || port->fabric_port >= record->fabric.ports.count)
            continue;
        uint32_t node = record->fabric.ports.items[port->fabric_port].node;
        add_alias(index, node, port->host, strlen(port->host), port->device);
        if (*port->interface)
            add_alias(index, node, port->host, strlen(port->host), port->interface);
    }
    ARRAY_EACH (cable, record->cabling)
        for (size_t end = 0; end < 2; end++)
            histogram_add(&index->ends_by_device, text_hash(cable->ends[end].device), 0);
}

/* The next alias with that name, after `alias` or, given NULL, from the start. */
static const struct alias *next_alias(const struct name_index *index, const char *device,
                                      const struct alias *alias)
{
    uint32_t at = alias ? alias->next : map_get(&index->first_by_system, text_host_hash(device));
    for (; at < index->aliases.count; at = alias->next) {
        alias = &index->aliases.items[at];
        /* In "node01.site mlx5_0", what follows the dot is more than a domain. */
        if (strchr(alias->system, ' ') || strchr(device, ' ')
                ? !strcasecmp(alias->system, device)
                : text_same_host(alias->system, device))
            return alias;
    }
    return NULL;
}
#define EACH_ALIAS(alias, index, device)                                                           \
    for (const struct alias *(alias) = NULL; ((alias) = next_alias(index, device, alias));)

/* Some files make a node of each adapter port, which then has no cable on its other numbers. */
static uint32_t port_on(const struct fabric *fabric, uint32_t node, const char *number)
{
    const struct fabric_node *facts = &fabric->nodes.items[node];
    unsigned wanted = strchr(number, '/') ? fabric_panel_port(facts, number)
                                          : (unsigned)strtoul(number, NULL, 10);
    for (unsigned first = facts->port_count; !*number && facts->type != NODE_SWITCH && first;
         first--)
        wanted = fabric->ports.items[facts->first_port + first].peer != NONE ? first : wanted;
    uint32_t port = wanted ? fabric_port_of(fabric, node, wanted) : NONE;
    return port != NONE && (facts->type == NODE_SWITCH || fabric->ports.items[port].peer != NONE)
               ? port
               : NONE;
}

/* part is NULL for any. A node without a part, such as one called just "node01", has any. */
static struct matched_end find_port(const struct name_index *index, const char *device,
                                    const char *part, const char *number)
{
    struct matched_end found = {MATCH_NO_DEVICE, NONE, NONE, false};
    bool has_parts = false;
    EACH_ALIAS(alias, index, device)
    {
        found = (struct matched_end){MATCH_NO_PORT, NONE, alias->node, false};
        has_parts |= *alias->part != '\0';
    }
    EACH_ALIAS(alias, index, device)
    {
        uint32_t port = port_on(index->fabric, alias->node, number);
        if (port == NONE || port == found.port ||
            (part && has_parts && !plan_part_matches(part, alias->part)))
            continue;
        if (found.match == MATCH_PORT)
            return (struct matched_end){MATCH_SEVERAL, NONE, alias->node, false};
        found = (struct matched_end){MATCH_PORT, port, alias->node, false};
    }
    return found;
}

static struct matched_end find_by_name(const struct name_index *index,
                                       const struct planned_end *end, const struct port_name *name)
{
    struct matched_end found =
        find_port(index, end->device, *name->part ? name->part : NULL, name->number);
    const struct alias *alias = next_alias(index, end->device, NULL);
    if (!alias || alias->is_whole_name || *name->part ||
        index->fabric->nodes.items[alias->node].type == NODE_SWITCH ||
        (found.match == MATCH_PORT &&
         histogram_total(&index->ends_by_device, text_hash(end->device)) == 1))
        return found;
    /* NVIDIA's workbooks number a host's adapters: port 1 is mlx5_0, which is also called HCA-1. */
    long number = strtol(name->number, NULL, 10);
    char parts[2][32];
    snprintf(parts[0], sizeof *parts, "mlx5_%ld", number - 1);
    snprintf(parts[1], sizeof *parts, "HCA-%ld", number);
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        struct matched_end adapter = find_port(index, end->device, parts[i], "1");
        if (adapter.match == MATCH_PORT)
            return adapter;
    }
    if (found.match != MATCH_PORT || index->fabric->nodes.items[found.node].port_count == 1)
        found = (struct matched_end){MATCH_NO_PORT, NONE, found.node, false};
    return found;
}

static struct matched_end find_by_guid(const struct fabric *fabric, const struct planned_end *end,
                                       const struct port_name *name)
{
    uint64_t guid = end->guid;
    if (!guid && !strncasecmp(end->device, "0x", 2))
        guid = strtoull(end->device, NULL, 16);
    uint32_t port = fabric_find_port(fabric, guid);
    uint32_t node = port == NONE ? fabric_find_node(fabric, guid) : fabric->ports.items[port].node;
    if (node == NONE)
        return (struct matched_end){MATCH_NO_DEVICE, NONE, NONE, false};
    if (port == NONE || !fabric->ports.items[port].number)
        port = port_on(fabric, node, name->number);
    return (struct matched_end){port == NONE ? MATCH_NO_PORT : MATCH_PORT, port, node, false};
}

/* The GUIDs of a planned topology are often made up, so a name that matches once comes first. */
static struct matched_end find_end(const struct name_index *index, const struct planned_end *end,
                                   const bool *named)
{
    struct port_name name = plan_port_parse(end);
    struct matched_end by_name = find_by_name(index, end, &name),
                       by_guid = find_by_guid(index->fabric, end, &name);
    if (by_guid.node == NONE)
        return by_name;
    if (by_name.match == MATCH_NO_DEVICE)
        return named[by_guid.node] && end->guid && *end->device ? by_name : by_guid;
    EACH_ALIAS(alias, index, end->device)
    if (alias->node == by_guid.node)
        return by_guid;
    return by_name;
}

static bool is_of_device(const struct name_index *index, uint32_t port, const char *device)
{
    EACH_ALIAS(alias, index, device)
    if (port != NONE && alias->node == index->fabric->ports.items[port].node)
        return true;
    return false;
}

/* Where the plan gives no port, any cable between the two devices will do, once. */
static void choose_ports(const struct name_index *index, const struct planned_cable *cable,
                         struct matched_cable *matched, bool *taken)
{
    const struct fabric *fabric = index->fabric;
    for (size_t side = 0; side < 2; side++) {
        struct matched_end *end = &matched->ends[side], *other = &matched->ends[!side];
        if (*cable->ends[side].port || end->node == NONE)
            continue;
        *end = (struct matched_end){MATCH_DEVICE, NONE, end->node, false};
        EACH_ALIAS(alias, index, cable->ends[side].device)
        {
            const struct fabric_node *node = &fabric->nodes.items[alias->node];
            for (uint32_t port = node->first_port;
                 port <= node->first_port + node->port_count && end->port == NONE; port++) {
                uint32_t peer = fabric->ports.items[port].peer;
                bool is_fixed = other->match == MATCH_PORT && (side || *cable->ends[!side].port);
                if (!taken[port] &&
                    (is_fixed ? peer == other->port
                              : is_of_device(index, peer, cable->ends[!side].device)))
                    *end = (struct matched_end){MATCH_PORT, port, alias->node, false};
            }
        }
        if (end->port != NONE)
            taken[end->port] = true;
    }
}

struct matched_cable *plan_names_match(const struct record *record, bool *named)
{
    const struct fabric *fabric = &record->fabric;
    struct name_index index = {.fabric = fabric};
    index_names(&index, record);
    ARRAY_EACH (cable, record->cabling)
        for (size_t side = 0; side < 2; side++)
            EACH_ALIAS(alias, &index, cable->ends[side].device)
    named[alias->node] = true;
    struct matched_cable *all = memory_new(record->cabling.count, sizeof *all), *matched = all;
    bool *taken = memory_new(fabric->ports.count, sizeof *taken);
    ARRAY_EACH (cable, record->cabling) {
        for (size_t side = 0; side < 2; side++)
            matched->ends[side] = find_end(&index, &cable->ends[side], named);
        choose_ports(&index, cable, matched, taken);
        for (size_t side = 0; side < 2; side++) {
            uint32_t port = matched->ends[!side].port;
            matched->ends[side].leads_to_device =
                port != NONE &&
                is_of_device(&index, fabric->ports.items[port].peer, cable->ends[side].device);
        }
        matched++;
    }
    free(taken);
    ARRAY_FREE(index.aliases);
    map_free(&index.first_by_system);
    histogram_free(&index.ends_by_device);
    return all;
}
