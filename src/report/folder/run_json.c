/* run.json: all of a record but its fabric, measurements and counters. */
#include "record_fields.h"
#include "saved.h"

// clang-format off
#define FIELD_OWNER struct folder_contents
static const struct field contents_fields[] = {
    {FIELD(has_topology)}, {FIELD(has_routes)}, {FIELD(has_cabling)}, {FIELD(has_physical)},
    {FIELD(has_traces)}, {FIELD(measurements)}, {FIELD(counter_readings)},
    {0},
};
#undef FIELD_OWNER

#define FIELD_OWNER struct port_address
static const struct field address_fields[] = {
    {FIELD_AS(node_guid, FIELD_GUID)}, {FIELD(subnet)}, {FIELD(number)},
    {0},
};
// clang-format on

struct port_address port_address_of(const struct fabric *fabric, uint32_t port)
{
    const struct fabric_node *node = fabric_node_of(fabric, port);
    return (struct port_address){node->guid, node->subnet, fabric->ports.items[port].number};
}

uint32_t port_address_find(const struct fabric *fabric, struct port_address address)
{
    /* The look-up gives the last node of a GUID, and an adapter is a node in each subnet. */
    uint32_t last = fabric_find_node(fabric, address.node_guid);
    for (uint32_t node = last; node != NONE; node--)
        if (fabric->nodes.items[node].guid == address.node_guid &&
            fabric->nodes.items[node].subnet == address.subnet)
            return fabric_port_of(fabric, node, address.number);
    return fabric_port_of(fabric, last, address.number);
}

static bool concerns_roster(const struct change *change)
{
    return change->kind == CHANGE_HOST_STATE || change->kind == CHANGE_HOST_LID;
}

static cJSON *change_to_json(const struct fabric *fabric, const struct change *change)
{
    cJSON *object = fields_to_json(change_fields, change, false);
    if (concerns_roster(change))
        return object;
    uint32_t port = change->kind == CHANGE_LINK_STATE ? change->index
                                                      : fabric_port_of(fabric, change->index, 0);
    struct port_address address = port_address_of(fabric, port);
    cJSON_DeleteItemFromObject(object, "index");
    json_add(object, "at", fields_to_json(address_fields, &address, false));
    return object;
}

#define ADD_LIST(object, key, array, fields, sparse)                                               \
    do {                                                                                           \
        cJSON *list = json_add(object, key, cJSON_CreateArray());                                  \
        ARRAY_EACH (item, array)                                                                   \
            json_append(list, json_line(fields_to_json(fields, item, sparse)));                    \
    } while (0)

void run_json_write(FILE *stream, const struct record *record, struct folder_contents contents)
{
    cJSON *run = fields_to_json(record_fields, record, false);
    json_add(run, "format", json_integer(FOLDER_FORMAT));
    json_add(run, "contents", fields_to_json(contents_fields, &contents, false));
    ADD_LIST(run, "hosts", record->roster.hosts, host_fields, true);
    ADD_LIST(run, "ports", record->roster.ports, port_fields, true);
    ADD_LIST(run, "known", record->known, known_fields, false);
    cJSON *changes = json_add(run, "changes", cJSON_CreateArray());
    ARRAY_EACH (change, record->changes)
        json_append(changes, json_line(change_to_json(&record->fabric, change)));
    json_add(run, "remarks", json_findings(&record->remarks));
    json_write(stream, run);
}

bool run_json_read_contents(const cJSON *run, struct folder_contents *contents, struct error *error)
{
    const cJSON *format = json_member(run, "format");
    if (cJSON_IsNumber(format) && format->valueint > FOLDER_FORMAT)
        return error_set(
            error,
            "a later ibmatrix wrote it, in format %d. This one (%s) reads up to format %d: "
            "upgrade it",
            format->valueint, ibmatrix_version, FOLDER_FORMAT);
    if (!cJSON_IsNumber(format) || format->valueint < 1 || !json_member(run, "settings") ||
        !json_member(run, "ports"))
        return error_set(error, "ibmatrix did not write it");
    return fields_from_json(contents_fields, json_member(run, "contents"), contents, error);
}

static bool read_change(const cJSON *object, struct record *record, struct error *error)
{
    struct change change = {0};
    struct port_address address = {0};
    if (!fields_from_json(change_fields, object, &change, error))
        return false;
    if (concerns_roster(&change)) {
        if (change.index >= record->roster.ports.count)
            return error_set(error, "a change names a port that the roster lacks");
    } else {
        if (!fields_from_json(address_fields, json_member(object, "at"), &address, error))
            return false;
        uint32_t port = port_address_find(&record->fabric, address);
        /* The fabric may have been replaced by one that lacks the place. */
        if (port == NONE)
            return true;
        change.index =
            change.kind == CHANGE_LINK_STATE ? port : record->fabric.ports.items[port].node;
    }
    *ARRAY_ADD(record->changes) = change;
    return true;
}

#define READ_LIST(object, key, array, fields)                                                      \
    for (const cJSON *item = cJSON_GetArrayItem(json_member(object, key), 0); item && read;        \
         item = item->next)                                                                        \
    read = fields_from_json(fields, item, ARRAY_ADD(array), error)

bool run_json_read(const cJSON *run, struct record *record, struct error *error)
{
    record->settings = settings_default();
    bool read = fields_from_json(record_fields, run, record, error);
    READ_LIST(run, "hosts", record->roster.hosts, host_fields);
    READ_LIST(run, "ports", record->roster.ports, port_fields);
    READ_LIST(run, "known", record->known, known_fields);
    if (!read)
        return false;
    if (record->roster.ports.count > ROSTER_PORTS_MAX)
        return error_set(error, "it lists more than %d ports", ROSTER_PORTS_MAX);
    roster_place(&record->roster, &record->fabric);
    const cJSON *change;
    cJSON_ArrayForEach (change, json_member(run, "changes")) {
        if (!read_change(change, record, error))
            return false;
    }
    return json_read_findings(json_member(run, "remarks"), &record->remarks, error);
}
