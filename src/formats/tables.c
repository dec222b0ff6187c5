#include "tables.h"
#include "remarks.h"

#define OTHER_FABRIC "so these tables are from another fabric, or from before its LIDs changed"

enum style {
    STYLE_IBROUTE, /* closes with a count of its entries */
    STYLE_LFTS,    /* closes with the highest LID */
    STYLE_FDBS     /* lists every LID, and does not close */
};

struct reader {
    struct tables *tables;
    struct lines *lines;
    uint32_t node;       /* whose table is open, or NONE */
    uint32_t named_node; /* a saved file's word on whose table comes next, or NONE */
    enum style style;
    unsigned top, next_lid, listed;
    uint8_t unlisted;
    size_t heading_line, last_line;
    bool expects_heading; /* so an entry now has lost its heading */
    bool saved, ended;
};

static const struct fabric_node *owner_of(const struct reader *reader)
{
    return &reader->tables->fabric->nodes.items[reader->node];
}

static unsigned own_lid(const struct reader *reader)
{
    return reader->tables->fabric->ports.items[owner_of(reader)->first_port].lid;
}

static bool is_assigned(unsigned lid)
{
    return lid && lid <= LID_UNICAST_MAX;
}

/* OpenSM's dump folder holds each table in two formats. */
static bool store_table(struct reader *reader)
{
    struct tables *tables = reader->tables;
    const struct fabric_node *node = owner_of(reader);
    for (unsigned lid = 1; lid <= reader->top && lid < node->route_count; lid++) {
        uint8_t before = node->routes[lid], now = tables->entries[lid];
        if (now == ROUTE_NONE || now == ROUTE_UNKNOWN)
            tables->entries[lid] = before;
        else if (before != now && before != ROUTE_NONE && before != ROUTE_UNKNOWN)
            return lines_fail_at(reader->lines, reader->heading_line,
                                 "%s has another table already, and the two differ at LID %u",
                                 node->name, lid);
    }
    fabric_size_routes(tables->fabric, reader->node, reader->top + 1, ROUTE_NONE);
    memcpy(node->routes, tables->entries, reader->top + 1);
    tables->count++;
    return true;
}

/* Without destinations to compare, port 0 still shows which LID the switch had. */
static bool check_own_lid(struct reader *reader)
{
    const uint8_t *entries = reader->tables->entries, *own = memchr(entries + 1, 0, reader->top);
    unsigned lid = own_lid(reader);
    if (reader->saved || !own || !is_assigned(lid) || (lid <= reader->top && !entries[lid]))
        return true;
    return lines_fail_at(reader->lines, reader->heading_line,
                         "%s has LID %td here but LID %u in the topology, " OTHER_FABRIC,
                         owner_of(reader)->name, own - entries, lid);
}

static bool close_table(struct reader *reader, bool has_closing_line)
{
    if (reader->node == NONE)
        return true;
    const struct fabric_node *node = owner_of(reader);
    uint8_t *entries = reader->tables->entries;
    if (reader->style == STYLE_FDBS)
        reader->top = GREATER(reader->tables->highest_lid[node->subnet] + 1U, reader->next_lid) - 1;
    if (!has_closing_line && reader->next_lid <= reader->top)
        return lines_fail_at(reader->lines, reader->last_line,
                             "the table of %s is cut off here, before LID %u", node->name,
                             reader->top);
    if (reader->next_lid <= reader->top) {
        memset(entries + reader->next_lid, reader->unlisted, reader->top + 1 - reader->next_lid);
        /* ibroute and dump_fts never read a last block of 64 that holds only the highest LID. */
        if (reader->style == STYLE_IBROUTE && !reader->saved && reader->top % 64 == 0)
            entries[reader->top] = ROUTE_UNKNOWN;
    }
    bool stored = check_own_lid(reader) && store_table(reader);
    reader->node = NONE;
    return stored;
}

static bool open_table(struct reader *reader, uint64_t guid, unsigned lid, enum style style)
{
    const struct fabric *fabric = reader->tables->fabric;
    uint32_t node = reader->named_node;
    if (node >= fabric->nodes.count || fabric->nodes.items[node].guid != guid)
        node = fabric_find_node(fabric, guid);
    /* `ibnetdiscover -p` knows a switch by its port GUID only. */
    if (node == NONE && fabric_find_port(fabric, guid) != NONE)
        node = fabric->ports.items[fabric_find_port(fabric, guid)].node;
    if (node == NONE || fabric->nodes.items[node].type != NODE_SWITCH)
        return lines_fail(reader->lines,
                          "the topology has no switch " GUID_FORMAT
                          ", so these tables are from another fabric",
                          guid);
    reader->node = node;
    reader->named_node = NONE;
    reader->style = style;
    reader->next_lid = reader->listed = 0;
    reader->unlisted = ROUTE_NONE;
    reader->heading_line = reader->last_line = reader->lines->number;
    reader->expects_heading = true;
    if (is_assigned(lid) && lid != own_lid(reader))
        return lines_fail(reader->lines,
                          "%s has LID %u here but LID %u in the topology, " OTHER_FABRIC,
                          owner_of(reader)->name, lid, own_lid(reader));
    return true;
}

/* What follows "Unicast lids [". ibroute gives the range in hexadecimal, OpenSM in decimal. */
static bool read_heading(struct reader *reader, char *at)
{
    uint64_t first = 0, top = 0, guid;
    unsigned decimal_top = 0, lid = 0;
    enum style style = scan_text(&at, "0-") ? STYLE_LFTS : STYLE_IBROUTE;
    if (style == STYLE_LFTS
            ? !scan_decimal(&at, UINT32_MAX, &decimal_top)
            : !scan_hex(&at, &first) || !scan_text(&at, "-") || !scan_hex(&at, &top))
        return lines_fail_damaged(reader->lines);
    top |= decimal_top;
    if (!scan_text(&at, "] of switch") ||
        (scan_text(&at, "Lid") && !scan_decimal(&at, UINT16_MAX, &lid)) ||
        !scan_past(&at, "guid") || !scan_hex(&at, &guid) || !scan_text(&at, "("))
        return lines_fail_damaged(reader->lines);
    if (top > LID_UNICAST_MAX)
        return lines_fail(reader->lines, "a table cannot go beyond LID %d", LID_UNICAST_MAX);
    if (first > 1)
        return lines_fail(reader->lines, "this is only part of a table: dump it without a range");
    reader->top = (unsigned)top;
    return open_table(reader, guid, lid, style);
}

/* A host that has left or joined since the topology was taken is no contradiction. */
static bool check_destination(struct reader *reader, unsigned lid, uint64_t guid)
{
    struct tables *tables = reader->tables;
    const struct fabric *fabric = tables->fabric;
    uint32_t named = fabric_find_port(fabric, guid);
    uint32_t owner = map_get(&tables->owners, (uint64_t)owner_of(reader)->subnet << 16 | lid);
    tables->vouched[lid] = guid;
    if (named != NONE && fabric->ports.items[named].lid == lid)
        return true;
    if (owner != NONE && fabric->ports.items[owner].guid == guid)
        return true;
    if (owner != NONE)
        return lines_fail(reader->lines,
                          "LID %u is port " GUID_FORMAT
                          " here but %s in the topology, " OTHER_FABRIC,
                          lid, guid, fabric_node_of(fabric, owner)->name);
    if (named == NONE || !is_assigned(fabric->ports.items[named].lid))
        return true;
    /* With an LMC, the port's base LID has come just before. */
    unsigned base = fabric->ports.items[named].lid;
    return (lid > base && lid - base < 1U << LMC_MAX && tables->vouched[base] == guid) ||
           lines_fail(reader->lines, "%s has LID %u here but LID %u in the topology, " OTHER_FABRIC,
                      fabric_node_of(fabric, named)->name, lid, base);
}

static bool read_entry(struct reader *reader, char *at)
{
    struct lines *lines = reader->lines;
    uint8_t *entries = reader->tables->entries;
    uint64_t lid, guid;
    unsigned port = ROUTE_NONE;
    bool lists_all = reader->style == STYLE_FDBS;
    if (reader->node == NONE)
        return !reader->expects_heading ||
               lines_fail(lines, "this entry belongs to no table: its heading is missing");
    if (!scan_hex(&at, &lid) || (lists_all && !scan_text(&at, ":")) ||
        !(scan_decimal(&at, UINT8_MAX, &port) || (lists_all && scan_text(&at, "UNREACHABLE"))) ||
        (*at ? !strchr(" \t:#", *at) : lines->unterminated && at[-1] != 'E'))
        return lines_fail_damaged(lines);
    if (lid < reader->next_lid)
        return lines_fail(lines,
                          "LID %" PRIu64 " is repeated or out of order, so the table of %s is "
                          "damaged. Dump it again",
                          lid, owner_of(reader)->name);
    if (lid > (lists_all ? LID_UNICAST_MAX : reader->top))
        return lines_fail(lines, "LID %" PRIu64 " lies beyond the end of its table", lid);
    if (lists_all && lid > GREATER(reader->next_lid, 1))
        return lines_fail(lines, "the lines before this one are missing from the table of %s",
                          owner_of(reader)->name);
    if (lid > reader->next_lid)
        memset(entries + reader->next_lid, reader->unlisted, lid - reader->next_lid);
    entries[lid] = port == ROUTE_UNKNOWN ? ROUTE_NONE : (uint8_t)port;
    reader->next_lid = (unsigned)lid + 1;
    reader->listed++;
    reader->last_line = lines->number;
    if (lists_all || !*at || !scan_past(&at, "portguid") || !scan_hex(&at, &guid) || !*at ||
        reader->tables->vouched[lid] == guid)
        return true;
    return check_destination(reader, (unsigned)lid, guid);
}

static bool read_closing_line(struct reader *reader, char *at)
{
    unsigned count;
    if (reader->node == NONE || !scan_decimal(&at, UINT32_MAX, &count) ||
        !(scan_text(&at, "valid lids dumped") || scan_text(&at, "lids dumped")))
        return true;
    if (reader->style == STYLE_IBROUTE && count != reader->listed)
        return lines_fail(reader->lines,
                          "the table of %s should have %u entries but has %u, so it is damaged",
                          owner_of(reader)->name, count, reader->listed);
    return close_table(reader, true);
}

static void read_remark(struct reader *reader, char *at)
{
    if (scan_text(&at, "routes"))
        reader->saved = reader->tables->saved = true;
    else if (scan_text(&at, "end"))
        reader->ended = true;
    else if (scan_text(&at, "unlisted"))
        reader->unlisted = ROUTE_UNKNOWN;
    else if (scan_text(&at, "node"))
        scan_decimal(&at, UINT32_MAX, &reader->named_node);
}

static void read_other_line(struct reader *reader, char *at)
{
    uint64_t guid;
    if (scan_text(&at, REMARK)) {
        read_remark(reader, at);
    } else if (scan_past(&at, "Unicast lids [")) {
        if (close_table(reader, false))
            read_heading(reader, at);
    } else if (scan_past(&at, "dump_ucast_routes:")) {
        if (!scan_text(&at, "Switch") || !scan_hex(&at, &guid) || reader->lines->unterminated)
            lines_fail_damaged(reader->lines);
        else if (close_table(reader, false))
            open_table(reader, guid, 0, STYLE_FDBS);
    } else if (scan_text(&at, "Multicast mlids")) {
        close_table(reader, false);
        reader->expects_heading = false;
    } else if (strstr(at, "SubnGet(LFT) failed")) {
        /* dump_fts goes on to print the previous block's entries in its place. */
        lines_fail(reader->lines, "dump_fts could not read part of a table, and what it printed "
                                  "instead is wrong. Dump it again");
    } else {
        read_closing_line(reader, at);
    }
}

void tables_read(struct tables *tables, struct lines *lines)
{
    struct reader reader = {.tables = tables, .lines = lines, .node = NONE, .named_node = NONE};
    while ((reader.heading_line || lines->number < PREAMBLE_LINES_MAX) && lines_next(lines)) {
        if (lines->text[0] == '0' && lines->text[1] == 'x')
            read_entry(&reader, lines->text);
        else
            read_other_line(&reader, lines->text);
    }
    if (!lines->failed && close_table(&reader, false) && reader.saved && !reader.ended)
        lines_fail(lines, "the file is cut off here");
}
