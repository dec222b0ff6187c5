/* Saves a fabric as ibnetdiscover and ibroute would print it. */
#include "ibmatrix/formats.h"
#include "remarks.h"

/* A Slurm outline has no GUIDs, and a faulty fabric may repeat one. */
static bool guid_identifies(const struct fabric *fabric, uint32_t node)
{
    return fabric_find_node(fabric, fabric->nodes.items[node].guid) == node;
}

static void write_identity(FILE *stream, const struct fabric *fabric, uint32_t index)
{
    const struct fabric_node *node = &fabric->nodes.items[index];
    fprintf(stream, "\"%c-%016" PRIx64, "?HSR"[node->type], node -> guid);
    if (!guid_identifies(fabric, index))
        fprintf(stream, "-%" PRIu32, index + 1);
    fputc('"', stream);
}

static void write_rate(FILE *stream, const struct fabric_port *port)
{
    /* PortInfo's codes. From QDR up, LinkSpeedActive stays at QDR's. */
    static const uint8_t width_codes[16] = {[1] = 1, [4] = 2, [8] = 4, [12] = 8, [2] = 16};
    if (port->lanes)
        fprintf(stream, "%ux", port->lanes);
    else
        fputs("??", stream);
    fputs(port->speed ? link_speed_name(port->speed) : "???", stream);
    if (port->speed && width_codes[port->lanes % 16])
        fprintf(stream, " s=%u w=%u", 1U << (LESSER(port->speed, SPEED_QDR) - SPEED_SDR),
                width_codes[port->lanes % 16]);
    fputc('\n', stream);
}

static void write_cable(FILE *stream, const struct fabric *fabric, const struct fabric_port *port)
{
    const struct fabric_port *peer = &fabric->ports.items[port->peer];
    const struct fabric_node *far = &fabric->nodes.items[peer->node];
    bool on_switch = fabric->nodes.items[port->node].type == NODE_SWITCH;
    fprintf(stream, "[%u]", port->number);
    if (!on_switch)
        fprintf(stream, "(%" PRIx64 ") ", port->guid);
    fputc('\t', stream);
    write_identity(stream, fabric, peer->node);
    fprintf(stream, "[%u]", peer->number);
    if (far->type != NODE_SWITCH)
        fprintf(stream, "(%" PRIx64 ") ", peer->guid);
    fputs("\t\t# ", stream);
    if (!on_switch)
        fprintf(stream, "lid %u lmc %u ", port->lid, port->lmc);
    fprintf(stream, "\"%s\" lid %u ", far->name,
            far->type == NODE_SWITCH ? fabric->ports.items[far->first_port].lid : peer->lid);
    write_rate(stream, port);
}

static void write_port_remarks(FILE *stream, const struct fabric_node *node,
                               const struct fabric_port *ports)
{
    static const struct fabric_port blank;
    for (unsigned first = 0, last; first <= node->port_count; first = last + 1) {
        for (last = first; last < node->port_count; last++)
            if (!remark_same(remark_port_fields, &ports[first], &ports[last + 1]))
                break;
        if (remark_same(remark_port_fields, &ports[first], &blank) &&
            (first || node->type != NODE_SWITCH))
            continue;
        fprintf(stream, REMARK "ports %u-%u", first, last);
        remark_write(stream, remark_port_fields, &ports[first]);
    }
}

static void write_node(FILE *stream, const struct fabric *fabric, uint32_t index)
{
    const struct fabric_node *node = &fabric->nodes.items[index];
    const struct fabric_port *ports = &fabric->ports.items[node->first_port];
    fprintf(stream, "\nvendid=0x%" PRIx32 "\ndevid=0x%" PRIx32 "\n", node->vendor_id,
            node->device_id);
    if (node->system_guid)
        fprintf(stream, "sysimgguid=0x%" PRIx64 "\n", node->system_guid);
    if (node->type == NODE_SWITCH)
        fprintf(stream, "switchguid=0x%" PRIx64 "(%" PRIx64 ")\nSwitch", node->guid, ports->guid);
    else if (node->type == NODE_ROUTER)
        fprintf(stream, "rtguid=0x%" PRIx64 "\nRt", node->guid);
    else
        fprintf(stream, "caguid=0x%" PRIx64 "\nCa", node->guid);
    fprintf(stream, "\t%u ", node->port_count);
    write_identity(stream, fabric, index);
    fprintf(stream, "\t\t# \"%s\"", node->name);
    if (node->type == NODE_SWITCH)
        fprintf(stream, " base port 0 lid %u lmc %u", ports->lid, ports->lmc);
    fputc('\n', stream);
    for (unsigned number = 1; number <= node->port_count; number++)
        if (ports[number].peer != NONE)
            write_cable(stream, fabric, &ports[number]);
    if (*node->firmware)
        fprintf(stream, REMARK "firmware %s\n", node->firmware);
    write_port_remarks(stream, node, ports);
}

void formats_write_topology(FILE *stream, const struct fabric *fabric)
{
    fputs("#\n# Topology file: written by ibmatrix\n#\n" REMARK "fabric\n", stream);
    for (size_t subnet = 0; subnet < fabric->subnets.count; subnet++) {
        fprintf(stream, REMARK "subnet %zu", subnet);
        remark_write(stream, remark_subnet_fields, &fabric->subnets.items[subnet]);
    }
    size_t subnet = fabric->subnets.count - 1;
    for (uint32_t node = 0; node < fabric->nodes.count; node++) {
        if (fabric->nodes.items[node].subnet != subnet) {
            subnet = fabric->nodes.items[node].subnet;
            fprintf(stream, "\n" REMARK "subnet %zu\n", subnet);
        }
        write_node(stream, fabric, node);
    }
    fputs("\n" REMARK "end\n", stream);
}

/* "0x0012 003 \n", as `ibroute -n` prints it: naming each destination would make the file six
 * times as large. Formatted by hand, since a large fabric has tens of millions. */
enum {
    ENTRY_BYTES = 12
};

static void format_entry(char *entry, unsigned lid, unsigned port)
{
    static const char hex[] = "0123456789abcdef";
    const char text[ENTRY_BYTES] = {
        '0',           'x', hex[lid >> 12 & 15], hex[lid >> 8 & 15],  hex[lid >> 4 & 15],
        hex[lid & 15], ' ', hex[port / 100],     hex[port / 10 % 10], hex[port % 10],
        ' ',           '\n'};
    memcpy(entry, text, sizeof text);
}

static void write_table(FILE *stream, const struct fabric *fabric, uint32_t index, char *entries)
{
    const struct fabric_node *node = &fabric->nodes.items[index];
    uint32_t lids = LESSER(node->route_count, LID_UNICAST_MAX + 1), listed = 0;
    uint8_t unlisted = memchr(node->routes, ROUTE_UNKNOWN, lids) ? ROUTE_UNKNOWN : ROUTE_NONE;
    if (!guid_identifies(fabric, index))
        fprintf(stream, REMARK "node %" PRIu32 "\n", index);
    fprintf(stream,
            "Unicast lids [0x0-0x%" PRIx32 "] of switch Lid %u guid " GUID_FORMAT " (%s):\n",
            lids ? lids - 1 : 0, fabric->ports.items[node->first_port].lid, node->guid, node->name);
    fputs("  Lid  Out   Destination\n       Port     Info \n", stream);
    if (unlisted == ROUTE_UNKNOWN)
        fputs(REMARK "unlisted LIDs were not read\n", stream);
    for (uint32_t lid = 0; lid < lids; lid++)
        if (node->routes[lid] != unlisted)
            format_entry(entries + (size_t)ENTRY_BYTES * listed++, lid, node->routes[lid]);
    fwrite(entries, ENTRY_BYTES, listed, stream);
    fprintf(stream, "%" PRIu32 " valid lids dumped \n", listed);
}

void formats_write_routes(FILE *stream, const struct fabric *fabric)
{
    char *entries = memory_resize(NULL, LID_UNICAST_MAX + 1, ENTRY_BYTES);
    fputs(REMARK "routes\n", stream);
    for (uint32_t node = 0; node < fabric->nodes.count; node++)
        if (fabric->nodes.items[node].routes)
            write_table(stream, fabric, node, entries);
    fputs(REMARK "end\n", stream);
    free(entries);
}
