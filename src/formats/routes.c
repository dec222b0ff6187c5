/* Reads a file or a folder of tables, and makes sure that none is missing. */
#include "ibmatrix/formats.h"
#include "tables.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

static void index_lids(struct tables *tables)
{
    const struct fabric *fabric = tables->fabric;
    tables->highest_lid = memory_new(fabric->subnets.count, sizeof *tables->highest_lid);
    for (uint32_t port = 0; port < fabric->ports.count; port++) {
        uint16_t lid = fabric->ports.items[port].lid, subnet = fabric_node_of(fabric, port)->subnet;
        if (!lid || lid > LID_UNICAST_MAX)
            continue;
        map_put(&tables->owners, (uint64_t)subnet << 16 | lid, port);
        tables->highest_lid[subnet] = GREATER(tables->highest_lid[subnet], lid);
    }
}

static bool read_file(struct tables *tables, const char *path, size_t *last_line,
                      struct error *error)
{
    struct lines lines;
    if (!lines_open(&lines, path, error))
        return false;
    tables_read(tables, &lines);
    *last_line = lines.number;
    return lines_close(&lines);
}

static bool has_type(const char *path, mode_t type)
{
    struct stat status;
    return stat(path, &status) == 0 && (status.st_mode & S_IFMT) == type;
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static bool read_folder(struct tables *tables, const char *path, struct error *error)
{
    struct dirent **entries;
    int count = scandir(path, &entries, is_visible, versionsort);
    if (count < 0)
        return error_set(error, "cannot read %s: %s", path, strerror(errno));
    bool ok = true;
    for (int i = 0; i < count; i++) {
        size_t last_line;
        char *file = text_format("%s%s%s", path, path[strlen(path) - 1] == '/' ? "" : "/",
                                 entries[i]->d_name);
        ok = ok && (!has_type(file, S_IFREG) || read_file(tables, file, &last_line, error));
        free(file);
        free(entries[i]);
    }
    free(entries);
    return ok;
}

/* A subnet may come without tables, but not with only some. */
static bool check_none_missing(const struct tables *tables, const char *where, struct error *error)
{
    const struct fabric *fabric = tables->fabric;
    if (!tables->count)
        return error_set(error,
                         "%s: found no forwarding table. Expected the output of ibroute or "
                         "dump_fts, or OpenSM's opensm-lfts.dump or opensm.fdbs",
                         where);
    bool *routed = memory_new(fabric->subnets.count, sizeof *routed);
    ARRAY_EACH (node, fabric->nodes)
        routed[node->subnet] |= node->routes != NULL;
    const struct fabric_node *first = NULL;
    size_t missing = 0;
    ARRAY_EACH (node, fabric->nodes)
        if (node->type == NODE_SWITCH && !node->routes && routed[node->subnet] && !missing++)
            first = node;
    free(routed);
    return !first ||
           error_set(error,
                     "%s: the tables end without one for %s (" GUID_FORMAT
                     "), so they are cut off or incomplete. Switches without a table: %zu",
                     where, first->name, first->guid, missing);
}

/* How many of the LIDs that follow a port's own its switch delivers to it too, as an LMC. */
static unsigned lmc_in_table(const struct tables *tables, uint32_t index)
{
    const struct fabric *fabric = tables->fabric;
    const struct fabric_port *port = &fabric->ports.items[index];
    uint64_t subnet = fabric_node_of(fabric, index)->subnet;
    unsigned count = 1;
    while (port->lid && count < 1U << LMC_MAX &&
           map_get(&tables->owners, subnet << 16 | (port->lid + count)) == NONE &&
           fabric_route(fabric, fabric_switch_of(fabric, index), port->lid + count) ==
               fabric->ports.items[port->peer].number)
        count++;
    return 31 - (unsigned)__builtin_clz(count);
}

static bool is_end_port(const struct fabric *fabric, uint32_t port)
{
    return fabric_node_of(fabric, port)->type != NODE_SWITCH &&
           fabric_switch_of(fabric, port) != NONE;
}

/* Some topologies do not state the LMC. It is the same throughout a subnet, so it is taken from
 * most ports rather than from each, whose entries may be the broken ones. */
static void infer_lmc(const struct tables *tables)
{
    struct fabric *fabric = tables->fabric;
    size_t(*at_least)[LMC_MAX + 1] = memory_new(fabric->subnets.count, sizeof *at_least);
    for (uint32_t port = 0; port < fabric->ports.count; port++)
        for (int lmc = is_end_port(fabric, port) ? (int)lmc_in_table(tables, port) : -1; lmc >= 0;
             lmc--)
            at_least[fabric_node_of(fabric, port)->subnet][lmc]++;
    for (uint32_t index = 0; index < fabric->ports.count; index++) {
        struct fabric_port *port = &fabric->ports.items[index];
        const size_t *counts = at_least[fabric_node_of(fabric, index)->subnet];
        for (unsigned lmc = LMC_MAX; lmc && !port->lmc && is_end_port(fabric, index); lmc--)
            if (2 * counts[lmc] > counts[0] && port->lid % (1U << lmc) == 0)
                port->lmc = (uint8_t)lmc;
    }
    free(at_least);
}

bool formats_read_routes(const char *path, struct fabric *fabric, struct error *error)
{
    struct tables *tables = memory_new(1, sizeof *tables);
    tables->fabric = fabric;
    index_lids(tables);
    size_t last_line = 0;
    bool ok = has_type(path, S_IFDIR) ? read_folder(tables, path, error)
                                      : read_file(tables, path, &last_line, error);
    char *where = last_line ? text_format("%s:%zu", path, last_line) : text_format("%s", path);
    ok = ok && (tables->saved || check_none_missing(tables, where, error));
    if (ok && !tables->saved)
        infer_lmc(tables);
    free(where);
    free(tables->highest_lid);
    map_free(&tables->owners);
    free(tables);
    return ok;
}
