#include "page.h"

enum {
    /* The switch-pair matrix grows with the square of this. Beyond it, switches share a group. */
    GROUPS_MAX = 400,
    /* Where there are many ports on unknown switches, blocks of them stand in for switches. */
    UNSPLIT_PORTS_MAX = 700,
    BLOCK_PORTS = 16
};

struct sort_entry {
    uint32_t rail, leaf, leaf_port, port;
    const char *leaf_name;
};

static int compare_entries(const void *left, const void *right)
{
    const struct sort_entry *a = left, *b = right;
    if (a->rail != b->rail)
        return COMPARE(a->rail, b->rail);
    if (a->rail != NONE && a->leaf != b->leaf) {
        int by_name = a->leaf_name && b->leaf_name ? strverscmp(a->leaf_name, b->leaf_name) : 0;
        return by_name ? by_name : COMPARE(a->leaf, b->leaf);
    }
    return a->rail != NONE && a->leaf_port != b->leaf_port ? COMPARE(a->leaf_port, b->leaf_port)
                                                           : COMPARE(a->port, b->port);
}

static void add_port(cJSON *ports, const struct roster_port *port, const struct fabric *fabric)
{
    cJSON *object = json_append(ports, cJSON_CreateObject());
    cJSON_AddStringToObject(object, "name", port->name);
    cJSON_AddStringToObject(object, "host", port->host);
    json_add(object, "guid", json_guid(port->guid));
    json_add(object, "nodeGuid", json_guid(port->node_guid));
    cJSON_AddNumberToObject(object, "rail", port->rail);
    cJSON_AddNumberToObject(object, "lid", port->lid);
    cJSON_AddStringToObject(object, "state", port->state ? port_state_name(port->state) : "");
    char link[32] = "";
    if (port->speed && port->lanes)
        snprintf(link, sizeof link, "%ux %s", port->lanes, link_speed_name(port->speed));
    cJSON_AddStringToObject(object, "link", link);
    cJSON_AddNumberToObject(object, "gbps", port->link_gbps);
    cJSON_AddNumberToObject(object, "mtu", port->mtu_bytes);
    cJSON_AddStringToObject(object, "firmware", port->firmware);
    if (port->fabric_port == NONE)
        return;
    cJSON_AddNumberToObject(object, "node", fabric->ports.items[port->fabric_port].node);
    cJSON_AddNumberToObject(object, "number", fabric->ports.items[port->fabric_port].number);
}

static void add_groups(cJSON *data, const struct sort_entry *entries, struct html_axis *axis)
{
    ARRAY(uint32_t) starts = {0};
    for (uint32_t at = 0; at < axis->count; at++) {
        bool split = entries[at].leaf == NONE && axis->count > UNSPLIT_PORTS_MAX;
        if (!at || entries[at].rail != entries[at - 1].rail ||
            entries[at].leaf != entries[at - 1].leaf ||
            (split && at - starts.items[starts.count - 1] == BLOCK_PORTS))
            *ARRAY_ADD(starts) = at;
    }
    cJSON *groups = cJSON_AddArrayToObject(data, "groups");
    size_t merged = (starts.count + GROUPS_MAX - 1) / GROUPS_MAX;
    for (size_t i = 0; i < starts.count; i += merged) {
        uint32_t start = starts.items[i];
        uint32_t end = i + merged < starts.count ? starts.items[i + merged] : axis->count;
        for (uint32_t at = start; at < end; at++)
            axis->group[at] = axis->group_count;
        axis->group_count++;
        cJSON *group = json_append(groups, cJSON_CreateObject());
        cJSON_AddNumberToObject(group, "start", start);
        cJSON_AddNumberToObject(group, "end", end);
    }
    ARRAY_FREE(starts);
}

void html_add_axis(cJSON *data, const struct fabric *fabric, const struct roster *roster,
                   struct html_axis *axis)
{
    size_t count = roster->ports.count;
    *axis = (struct html_axis){.roster = roster,
                               .port_at = memory_new(count, sizeof *axis->port_at),
                               .position = memory_new(count, sizeof *axis->position),
                               .group = memory_new(count, sizeof *axis->group)};
    struct sort_entry *entries = memory_new(count, sizeof *entries);
    for (uint32_t i = 0; i < count; i++) {
        const struct roster_port *port = &roster->ports.items[i];
        entries[i] = (struct sort_entry){
            .rail = port->rail, .leaf = fabric_switch_of(fabric, port->fabric_port), .port = i};
        if (entries[i].leaf != NONE) {
            entries[i].leaf_name = fabric->nodes.items[entries[i].leaf].name;
            entries[i].leaf_port = fabric->ports.items[port->fabric_port].peer;
        }
        axis->count += port->rail != NONE;
    }
    qsort(entries, count, sizeof *entries, compare_entries);
    cJSON *ports = cJSON_AddArrayToObject(data, "ports");
    for (uint32_t at = 0; at < count; at++) {
        axis->port_at[at] = entries[at].port;
        axis->position[entries[at].port] = at;
        add_port(ports, &roster->ports.items[entries[at].port], fabric);
    }
    cJSON_AddNumberToObject(data, "testedPorts", axis->count);
    add_groups(data, entries, axis);
    free(entries);
}

void html_axis_free(struct html_axis *axis)
{
    free(axis->port_at);
    free(axis->position);
    free(axis->group);
}
