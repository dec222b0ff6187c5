#include "page.h"

enum {
    /* Tables that do not compress to this are left out, and the page shows no paths. */
    ROUTE_DIGITS_MAX = 6000000,
    /* How many earlier tables a table is compared with, to find the one most like it. */
    MODELS_MAX = 40,
    MODEL_SAMPLES = 128
};

static void add_nodes(cJSON *data, const struct fabric *fabric, const uint8_t *levels)
{
    cJSON *nodes = cJSON_AddArrayToObject(data, "nodes");
    for (size_t i = 0; i < fabric->nodes.count; i++) {
        const struct fabric_node *node = &fabric->nodes.items[i];
        cJSON *object = json_append(nodes, cJSON_CreateObject());
        cJSON_AddStringToObject(object, "name", node->name);
        json_add(object, "guid", json_guid(node->guid));
        unsigned level = levels ? GREATER(levels[i], 1) : 1;
        cJSON_AddNumberToObject(object, "level", node->type == NODE_SWITCH ? level : 0);
    }
}

static bool is_drawn(const struct fabric *fabric, uint32_t port)
{
    return fabric_node_of(fabric, port)->type != NODE_ADAPTER || fabric_is_host_port(fabric, port);
}

static void add_cables(cJSON *data, const struct fabric *fabric, const struct coverage *coverage)
{
    html_digits digits = {0};
    for (uint32_t port = 0; port < fabric->ports.count; port++) {
        uint32_t ends[] = {port, fabric->ports.items[port].peer};
        if (ends[1] == NONE || ends[1] < port || !is_drawn(fabric, port) ||
            !is_drawn(fabric, ends[1]))
            continue;
        for (size_t i = 0; i < COUNT_OF(ends); i++) {
            const struct fabric_port *end = &fabric->ports.items[ends[i]];
            html_put_count(&digits, end->node);
            html_put_count(&digits, end->number);
            html_put_count(&digits, end->lanes);
            html_put_count(&digits, end->speed);
            html_put_count(&digits, coverage->link ? coverage->link[ends[i]] : LINK_NOT_A_LINK);
            html_put_value(&digits, coverage->link_gbps ? coverage->link_gbps[ends[i]] : 0);
        }
    }
    html_add_digits(data, "cables", &digits);
    cJSON *speeds = cJSON_AddArrayToObject(data, "speedNames");
    for (enum link_speed speed = 0; speed < SPEED_COUNT; speed++)
        cJSON_AddItemToArray(speeds, cJSON_CreateString(link_speed_name(speed)));
}

/* How many tables back the one most like this lies. The first of all is a blank. */
static size_t find_model(const uint8_t *table, size_t tables_before, size_t width)
{
    size_t best = 1, best_matches = 0;
    for (size_t back = 1; back <= LESSER(tables_before, MODELS_MAX); back++) {
        size_t matches = 0;
        for (size_t at = 0; at < width; at += width / MODEL_SAMPLES | 1)
            matches += table[at] == (table - back * width)[at];
        if (matches > best_matches) {
            best = back;
            best_matches = matches;
        }
    }
    return best;
}

/* By turns: how many entries are the model's, then how many repeat one port, and that port. */
static void put_table(html_digits *digits, const uint8_t *table, const uint8_t *model, size_t width)
{
    for (size_t at = 0; at < width;) {
        size_t copied = 0, repeated = 0;
        while (at + copied < width && table[at + copied] == model[at + copied])
            copied++;
        at += copied;
        while (at + repeated < width && table[at + repeated] == table[at])
            repeated++;
        html_put_count(digits, copied);
        html_put_count(digits, repeated);
        html_put_count(digits, repeated ? table[at] : 0);
        at += repeated;
    }
}

/* Each switch's out port for each position of the axis. */
static void add_routes(cJSON *data, const struct fabric *fabric, const struct html_axis *axis)
{
    size_t width = axis->count;
    uint16_t *lids = memory_new(width, sizeof *lids);
    for (size_t at = 0; at < width; at++) {
        uint32_t port = axis->roster->ports.items[axis->port_at[at]].fabric_port;
        lids[at] = port == NONE ? 0 : fabric->ports.items[port].lid;
    }
    html_digits digits = {0};
    ARRAY(uint8_t) tables = {0};
    ARRAY_EXTEND(tables, width);
    for (uint32_t node = 0; node < fabric->nodes.count && digits.count <= ROUTE_DIGITS_MAX;
         node++) {
        if (!fabric->nodes.items[node].routes)
            continue;
        uint8_t *table = ARRAY_EXTEND(tables, width);
        for (size_t at = 0; at < width; at++)
            table[at] = lids[at] ? fabric_route(fabric, node, lids[at]) : ROUTE_UNKNOWN;
        size_t back = find_model(table, tables.count / width - 1, width);
        html_put_count(&digits, node);
        html_put_count(&digits, back);
        put_table(&digits, table, table - back * width, width);
    }
    if (digits.count <= ROUTE_DIGITS_MAX)
        html_add_digits(data, "routes", &digits);
    ARRAY_FREE(digits);
    ARRAY_FREE(tables);
    free(lids);
}

void html_add_fabric(cJSON *data, const struct fabric *fabric, const struct diagnosis *diagnosis,
                     const struct html_axis *axis)
{
    add_nodes(data, fabric, diagnosis->fabric.node_level);
    add_cables(data, fabric, &diagnosis->coverage);
    if (axis->count && fabric_has_routes(fabric))
        add_routes(data, fabric, axis);
}
