/* traces.csv: one row for each traced path. `links` gives the sending ports that are known, from
 * the source's own to the last router's, as fabric.topo names them. */
#include "ibmatrix/csv.h"
#include "ibmatrix/trace.h"

enum column {
    FLOW_LABEL,
    ROUTERS,
    GUESSED,
    LINKS,
    COLUMN_COUNT
};
static const char *const column_names[] = {"flow_label", "routers", "guessed", "links", NULL};

static void write_link(FILE *stream, const struct fabric *fabric, uint32_t port, char end)
{
    fprintf(stream, GUID_FORMAT "[%u]%c", fabric_node_of(fabric, port)->guid,
            fabric->ports.items[port].number, end);
}

void formats_write_traces(FILE *stream, const struct fabric *fabric)
{
    const struct fabric_port *ports = fabric->ports.items;
    fputs("src,dst,flow_label,routers,guessed,arrivals,links\n", stream);
    ARRAY_EACH (path, fabric->traced.all) {
        fprintf(stream, "%s,%s,%" PRIu32 ",%u,%u,", ip_text(ports[path->from].address).text,
                ip_text(ports[path->to].address).text, flow_label_of(path->choice), path->routers,
                path->guessed);
        for (unsigned i = 0; i < path->count; i++) {
            struct address_text arrival = ip_text(ports[ports[path->links[i]].peer].address);
            fprintf(stream, "%s%s", i ? " " : "", *arrival.text ? arrival.text : "*");
        }
        fputc(',', stream);
        write_link(stream, fabric, path->from, ' ');
        for (unsigned i = 0; i < path->count; i++)
            write_link(stream, fabric, path->links[i], ' ');
        write_link(stream, fabric, ports[path->to].peer, '\n');
    }
}

/* NONE unless the text goes on with a cabled port of a traced subnet. */
static uint32_t read_link(const struct fabric *fabric, char **at)
{
    uint64_t guid = strtoull(*at, at, 16);
    if (**at != '[')
        return NONE;
    unsigned long number = strtoul(*at + 1, at, 10);
    if (**at != ']' || number > NODE_PORTS_MAX)
        return NONE;
    ++*at;
    uint32_t port = fabric_port_of(fabric, fabric_find_node(fabric, guid), (unsigned)number);
    return fabric_is_traced(fabric, port) && fabric->ports.items[port].peer != NONE ? port : NONE;
}

static bool read_path(char *at, const struct fabric *fabric, struct traced_path *path)
{
    path->from = read_link(fabric, &at);
    uint32_t link = path->from == NONE ? NONE : read_link(fabric, &at);
    for (; link != NONE && *at; link = read_link(fabric, &at)) {
        if (path->count + 1 == path->routers || fabric_switch_of(fabric, link) == NONE ||
            fabric_node_of(fabric, link)->type != NODE_SWITCH)
            return false;
        path->links[path->count++] = link;
    }
    if (link == NONE)
        return false;
    path->to = fabric->ports.items[link].peer;
    return fabric_is_host_port(fabric, path->from) && fabric_is_host_port(fabric, path->to);
}

static bool read_row(struct csv *csv, const uint32_t *at, size_t width, struct fabric *fabric)
{
    csv_split(csv, ',');
    uint64_t label, routers, guessed;
    if (csv->count != width || !csv_integer(csv->cells[at[FLOW_LABEL]], UINT8_MAX + 1, &label) ||
        !csv_integer(csv->cells[at[ROUTERS]], TRACED_ROUTERS_MAX, &routers) ||
        !csv_integer(csv->cells[at[GUESSED]], TRACED_ROUTERS_MAX, &guessed) || !label || !routers)
        return csv_fail(csv, "the row is damaged");
    struct traced_path path = {
        .choice = (uint8_t)(label - 1), .routers = (uint8_t)routers, .guessed = (uint8_t)guessed};
    if (!read_path(csv->cells[at[LINKS]], fabric, &path) || path.guessed > path.count)
        return csv_fail(csv, "the row's links are no path of fabric.topo");
    traced_paths_add(&fabric->traced, path);
    return true;
}

bool formats_read_traces(const char *path, struct fabric *fabric, struct error *error)
{
    struct csv csv;
    if (!csv_open(&csv, path, error))
        return false;
    uint32_t at[COLUMN_COUNT] = {NONE, NONE, NONE, NONE};
    if (csv_next_row(&csv)) {
        csv_split(&csv, ',');
        csv_find_columns(&csv, column_names, at);
    }
    size_t width = csv.count;
    for (unsigned column = 0; column < COLUMN_COUNT && !csv.failed; column++)
        if (at[column] == NONE)
            csv_fail(&csv, "there is no column '%s'", column_names[column]);
    while (!csv.failed && csv_next_row(&csv))
        read_row(&csv, at, width, fabric);
    return csv_close(&csv);
}
