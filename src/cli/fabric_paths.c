/* `ibmatrix fabric --from PORT --to PORT`. */
#include "fabric_paths.h"

#include "ibmatrix/words.h"

#include <cjson/cJSON.h>

struct end {
    const struct roster_port *port;
    unsigned lid_offset;
};

static bool has_name(const struct record *record, const struct roster_port *port, const char *text)
{
    size_t length = strlen(text);
    const struct fabric *fabric = &record->fabric;
    return (!strncmp(port->name, text, length) && strchr(":@", port->name[length])) ||
           text_same_host(port->host, text) ||
           !strcmp(fabric_node_of(fabric, port->fabric_port)->name, text) ||
           !strcmp(place_label(place_of_port(fabric, NULL, port->fabric_port)).text, text);
}

/* A port's own GUID or LID beats its node's GUID, which beats a name. */
static int closeness(const struct record *record, const struct roster_port *port, const char *text,
                     unsigned *lid_offset)
{
    char *end;
    uint64_t number = strtoull(text, &end, strlen(text) == 16 || strpbrk(text, "xX") ? 16 : 10);
    *lid_offset = 0;
    if (*end || !number ||
        (number != port->guid && number != port->node_guid &&
         (!port->lid || number - port->lid >= 1U << port->lmc)))
        return has_name(record, port, text);
    if (number != port->guid && number != port->node_guid)
        *lid_offset = (unsigned)(number - port->lid);
    return number == port->node_guid && number != port->guid ? 2 : 3;
}

static bool find_end(const struct record *record, const char *text, struct end *end,
                     struct error *error)
{
    const struct roster_port *rival = NULL;
    int best = 0;
    ARRAY_EACH (port, record->roster.ports) {
        unsigned lid_offset;
        int score = closeness(record, port, text, &lid_offset);
        if (score > best) {
            *end = (struct end){port, lid_offset};
            best = score;
            rival = NULL;
        } else if (score && score == best && !rival) {
            rival = port;
        }
    }
    if (!best)
        error_set(error, "no host port has the name, GUID or LID '%s'", text);
    else if (rival)
        error_set(error, "'%s' could be %s or %s: say which", text, end->port->name, rival->name);
    return best && !rival;
}

static char *describe_end(const struct fabric *fabric, const struct fabric_path *path, unsigned lid)
{
    const char *name = fabric->nodes.items[path->last_node].name;
    unsigned number = fabric_route(fabric, path->last_node, (uint16_t)lid);
    switch (path->end) {
    case PATH_ARRIVES:
        return text_format("arrives after %s", words_counted(path->count, "link", "links").text);
    case PATH_HOLE:
        if (number == ROUTE_NONE)
            return text_format("%s has no route to LID %u", name, lid);
        return text_format("%s routes LID %u to port %u, which has no link", name, lid, number);
    case PATH_LOOP:
        return text_format("circles back to %s", name);
    case PATH_WRONG_PORT:
        return text_format("ends at %s, which does not have LID %u there", name, lid);
    default:
        return text_format("is not known beyond %s", name);
    }
}

static void add_place(cJSON *hop, const char *key, struct place place)
{
    cJSON *object = cJSON_AddObjectToObject(hop, key);
    char *guid = text_format(GUID_FORMAT, place.guid);
    cJSON_AddStringToObject(object, "guid", guid);
    cJSON_AddStringToObject(object, "name", place.name);
    cJSON_AddNumberToObject(object, "port", place.port);
    free(guid);
}

/* Adds to json, or prints where that is NULL. */
static enum path_end show_path(const struct record *record, struct end from, struct end to,
                               cJSON *json)
{
    static const char *const end_names[] = {"arrives", "hole", "loop", "wrong-port", "unknown"};
    const struct fabric *fabric = &record->fabric;
    struct fabric_path path;
    unsigned lid = to.port->lid + to.lid_offset;
    fabric_trace(fabric, from.port->fabric_port, to.port->fabric_port, to.lid_offset, &path);
    cJSON *hops = NULL;
    if (json) {
        cJSON *object = cJSON_CreateObject();
        cJSON_AddItemToArray(json, object);
        cJSON_AddStringToObject(object, "src", from.port->name);
        cJSON_AddStringToObject(object, "dst", to.port->name);
        cJSON_AddNumberToObject(object, "lid", lid);
        cJSON_AddStringToObject(object, "end", end_names[path.end]);
        hops = cJSON_AddArrayToObject(object, "hops");
    } else {
        char *ending = describe_end(fabric, &path, lid);
        printf("%s to %s (LID %u): %s\n", from.port->name, to.port->name, lid, ending);
        free(ending);
    }
    for (unsigned i = 0; i < path.count; i++) {
        const struct fabric_port *port = &fabric->ports.items[path.links[i]];
        struct place near = place_of_port(fabric, NULL, path.links[i]);
        struct place far = place_of_port(fabric, NULL, port->peer);
        struct words rate = words_link(port->speed, port->lanes);
        if (!json) {
            printf("  %s -> %s  %s\n", place_label(near).text, place_label(far).text, rate.text);
            continue;
        }
        cJSON *hop = cJSON_CreateObject();
        cJSON_AddItemToArray(hops, hop);
        add_place(hop, "from", near);
        add_place(hop, "to", far);
        cJSON_AddStringToObject(hop, "link", rate.text);
    }
    return path.end;
}

static bool check_ends(const struct end *from, const struct end *to, struct error *error)
{
    if (from->port == to->port)
        return error_set(error, "--from and --to are both %s", from->port->name);
    return from->port->network == to->port->network ||
           error_set(error, "%s and %s are on different subnets", from->port->name, to->port->name);
}

int fabric_paths_print(const struct options *options, const struct record *record,
                       struct error *error)
{
    struct end from = {0}, to = {0};
    if (options->topology && !fabric_has_routes(&record->fabric)) {
        error_set(error, "a path comes from the forwarding tables: give --routes too");
        return EXIT_USAGE;
    }
    if (!find_end(record, options->from, &from, error) ||
        !find_end(record, options->to, &to, error) || !check_ends(&from, &to, error))
        return EXIT_USAGE;
    cJSON *json = options->report.json ? cJSON_CreateObject() : NULL;
    cJSON *paths = cJSON_AddArrayToObject(json, "paths");
    enum path_end there = show_path(record, from, to, paths);
    enum path_end back = show_path(record, to, from, paths);
    if (json) {
        char *text = cJSON_Print(json);
        puts(text);
        cJSON_free(text);
        cJSON_Delete(json);
    }
    if (there == PATH_ARRIVES && back == PATH_ARRIVES)
        return VERDICT_PASS;
    bool broken = (there != PATH_ARRIVES && there != PATH_UNKNOWN) ||
                  (back != PATH_ARRIVES && back != PATH_UNKNOWN);
    return broken ? VERDICT_FAIL : VERDICT_INCOMPLETE;
}
