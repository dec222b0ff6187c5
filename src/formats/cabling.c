/* Tells a cabling plan's format by content, and turns a topology into a plan. */
#include "cabling.h"
#include "draft.h"
#include "ibmatrix/formats.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    PLAN_BYTES_MAX = 1 << 28
};

/* Two readers look at the file in turn, which a pipe would not allow. */
static bool copy_file(const char *path, int target, struct error *error)
{
    FILE *stream = fopen(path, "r");
    if (!stream)
        return error_set(error, "cannot read %s: %s", path, strerror(errno));
    char block[1 << 14];
    size_t total = 0;
    bool copied = true;
    for (size_t size;
         copied && total <= PLAN_BYTES_MAX && (size = fread(block, 1, sizeof block, stream));
         total += size)
        copied = write(target, block, size) == (ssize_t)size;
    if (!copied || ferror(stream))
        copied = error_set(error, "cannot read %s: %s", path, strerror(errno));
    else if (total > PLAN_BYTES_MAX)
        copied = error_set(error, "%s is larger than %d MiB", path, PLAN_BYTES_MAX >> 20);
    fclose(stream);
    return copied;
}

static struct planned_end end_at(const struct fabric *fabric, uint32_t port)
{
    const struct fabric_node *node = fabric_node_of(fabric, port);
    uint64_t port_guid = fabric->ports.items[port].guid;
    struct planned_end end = {.guid = port_guid ? port_guid : node->guid};
    TEXT_COPY(end.device, node->name);
    if (fabric->subnets.items[node->subnet].extent != EXTENT_OUTLINE)
        snprintf(end.port, sizeof end.port, "%u", fabric->ports.items[port].number);
    return end;
}

/* The upper levels of a Slurm topology are seldom real switches, so only its hosts count. */
static void add_cables(const struct fabric *fabric, cabling_plan *plan)
{
    for (uint32_t port = 0; port < fabric->ports.count; port++)
        if (fabric_starts_cable(fabric, port) &&
            (fabric_is_host_port(fabric, port) ||
             fabric->subnets.items[fabric_node_of(fabric, port)->subnet].extent != EXTENT_OUTLINE))
            *ARRAY_ADD(*plan) = (struct planned_cable){
                .ends = {end_at(fabric, port), end_at(fabric, fabric->ports.items[port].peer)},
                .gbps = fabric_link_gbps(fabric, port)};
}

static void read_lines(struct lines *lines, cabling_plan *plan)
{
    struct fabric fabric = {0};
    char previous[256] = "";
    bool recognised = false;
    while (!recognised && lines->number < PREAMBLE_LINES_MAX && lines_next(lines)) {
        recognised = ibdm_recognises(lines->text);
        if (recognised)
            ibdm_read(lines, previous, plan);
        else if (*lines->text != '#')
            TEXT_COPY(previous, lines->text);
        recognised = recognised || topology_read_if_recognised(lines, &fabric);
    }
    if (!recognised)
        lines_fail(lines,
                   "found no cabling plan up to here. Expected a CSV file with a heading such as "
                   "'Device A,Port A,Device B,Port B', ibdiagnet's .topo, or a topology");
    if (!lines->failed)
        add_cables(&fabric, plan);
    fabric_free(&fabric);
}

static bool read_copy(const char *copy, const char *path, cabling_plan *plan, struct error *error)
{
    struct csv csv;
    struct error csv_error = {""};
    if (!csv_open(&csv, copy, error))
        return false;
    csv.path = path;
    csv.error = &csv_error;
    bool is_csv = cabling_csv_read(&csv, plan), read = csv_close(&csv);
    if (is_csv)
        return read || error_set(error, "%s", csv_error.text);
    struct lines lines;
    if (!lines_open(&lines, copy, error))
        return false;
    lines.path = path;
    read_lines(&lines, plan);
    return lines_close(&lines);
}

bool formats_read_cabling(const char *path, cabling_plan *plan, struct error *error)
{
    ARRAY_FREE(*plan);
    int descriptor = memfd_create("cabling", MFD_CLOEXEC);
    if (descriptor < 0)
        return error_set(error, "cannot read %s: %s", path, strerror(errno));
    char *copy = text_format("/proc/self/fd/%d", descriptor);
    bool read = copy_file(path, descriptor, error) && read_copy(copy, path, plan, error);
    free(copy);
    close(descriptor);
    return read && (plan->count || error_set(error, "%s lists no cable", path));
}
