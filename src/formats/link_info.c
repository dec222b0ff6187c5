/* iblinkinfo's output, plain or with -l: a line for each port. It gives no node GUID for an
 * adapter, so each adapter port becomes a node that has the port's GUID. */
#include "draft.h"

#include <math.h>

struct end {
    uint64_t guid;
    unsigned lid, number;
    char name[sizeof((struct fabric_node *)0)->name];
};

struct reader {
    struct draft *draft;
    struct end heading;
    enum node_type type; /* of the heading; 0 with -l, which has none */
    bool awaits_port, has_adapter;
};

/* The plain form names a cable's far end only by LID and description. */
static uint64_t key_of(const struct reader *reader, const struct end *end)
{
    return reader->type ? text_hash(end->name) + end->lid + 1 : end->guid;
}

/* -l pads a description on the left. */
static void copy_name(struct end *end, const char *from, const char *to)
{
    from += strspn(from, " \t");
    text_copy(end->name, LESSER(sizeof end->name, (size_t)(GREATER(from, to) - from) + 1), from);
}

static enum node_type scan_heading(char *at, struct end *heading)
{
    enum node_type type = scan_text(&at, "Switch: 0x") || scan_text(&at, "Switch 0x") ? NODE_SWITCH
                          : scan_text(&at, "CA:")                                     ? NODE_ADAPTER
                          : scan_text(&at, "Router:")                                 ? NODE_ROUTER
                                                                                      : 0;
    if (!type || !*at || at[strlen(at) - 1] != ':' ||
        (type == NODE_SWITCH && !scan_hex(&at, &heading->guid)))
        return 0;
    copy_name(heading, at, at + strlen(at) - 1);
    return type;
}

/* "0x0002c903007b78b1", where there is one, and "6 2[  ]". */
static bool scan_address(char **cursor, struct end *end)
{
    if (scan_text(cursor, "0x") && !scan_hex(cursor, &end->guid))
        return false;
    char *close = scan_text(cursor, "\"") ? strrchr(*cursor, '"') : NULL;
    if (close) {
        copy_name(end, *cursor, close);
        *cursor = close + 1;
    }
    return scan_decimal(cursor, UINT16_MAX, &end->lid) &&
           scan_decimal(cursor, NODE_PORTS_MAX, &end->number) && end->number &&
           scan_text(cursor, "[") && scan_past(cursor, "]");
}

/* "25.78125 Gbps" is a lane's signalling rate. A speed newer than the tool reads "undefined". */
static enum link_speed scan_speed(char **cursor)
{
    static const double signalling[SPEED_COUNT] = {0,       2.5,      5,      10,     10,
                                                   14.0625, 25.78125, 53.125, 106.25, 212.5};
    double gbps = strtod(*cursor, cursor);
    if (!scan_text(cursor, "Gbps"))
        return SPEED_UNKNOWN;
    if (scan_text(cursor, "(FDR10)"))
        return SPEED_FDR10;
    for (enum link_speed speed = SPEED_SDR; speed < SPEED_COUNT; speed++)
        if (fabs(gbps - signalling[speed]) < 0.1)
            return speed;
    return SPEED_UNKNOWN;
}

static uint8_t find_word(const char *text, const char *const *words, size_t count)
{
    while (--count && !strstr(text, words[count]))
        continue;
    return (uint8_t)count;
}

/* "4X 25.78125 Gbps Active/  LinkUp)". */
static bool scan_link(char *at, struct fabric_port *port)
{
    static const char *const states[] = {"", "Down/", "Initialize/", "Armed/", "Active/"};
    static const char *const physical[] = {"",         "Sleep",  "Polling", "Disabled",
                                           "Training", "LinkUp", "Recovery"};
    unsigned lanes;
    port->state = find_word(at, states, COUNT_OF(states));
    port->physical_state = find_word(at, physical, COUNT_OF(physical));
    if (port->state > PORT_DOWN && scan_decimal(&at, 12, &lanes) && scan_text(&at, "X")) {
        port->lanes = (uint8_t)lanes;
        port->speed = (uint8_t)scan_speed(&at);
    }
    return port->state;
}

/* "(Could be 4X Could be 10.0 Gbps)" gives the best that both ends support. */
static void scan_capabilities(char *at, struct fabric_port *port)
{
    if (!strstr(at, "Could be"))
        return;
    port->lanes_supported = (uint16_t)(1U << port->lanes);
    port->speeds_supported = (uint16_t)(1U << port->speed);
    while (scan_past(&at, "Could be")) {
        char *width = at;
        unsigned lanes;
        if (scan_decimal(&width, 12, &lanes) && scan_text(&width, "X"))
            port->lanes_supported |= 1U << lanes;
        else
            port->speeds_supported |= 1U
                                      << (scan_text(&at, "FDR10") ? SPEED_FDR10 : scan_speed(&at));
    }
}

static bool scan_far_end(const struct reader *reader, char *at, struct draft_port *port)
{
    struct end far = {0};
    char *open = strchr(at, '"'), *close = strrchr(at, '"');
    if (open == close || at[strlen(at) - 1] != ')')
        return false;
    if (scan_text(&at, "[") || scan_text(&at, "0x[")) {
        port->facts.peer_silent = port->facts.state > PORT_DOWN;
        return true;
    }
    *open = '\0';
    if (!scan_address(&at, &far))
        return false;
    copy_name(&far, open + 1, close);
    port->peer_key = key_of(reader, &far);
    port->peer_number = (uint8_t)far.number;
    scan_capabilities(close, &port->facts);
    return port->peer_key;
}

static bool read_port(struct reader *reader, char *at)
{
    struct draft *draft = reader->draft;
    struct end near = reader->heading;
    struct draft_port port = {0};
    char *link = strstr(at, "==("), *far = strstr(link, "==>");
    if (!far)
        return lines_fail_damaged(draft->lines);
    *link = *far = '\0';
    if (!scan_address(&at, &near) || !near.guid || !scan_link(link + 3, &port.facts) ||
        !scan_far_end(reader, far + 3, &port)) {
        *link = *far = '=';
        return lines_fail_damaged(draft->lines);
    }
    reader->awaits_port = false;
    if (reader->type != NODE_SWITCH && reader->type && port.facts.state == PORT_DOWN)
        return true;
    uint32_t node = draft_find_node(draft, key_of(reader, &near));
    if (node == NONE) {
        struct fabric_node facts = {.guid = near.guid,
                                    .type = reader->type ? reader->type : NODE_ADAPTER};
        TEXT_COPY(facts.name, near.name);
        node = draft_add_node(draft, key_of(reader, &near), &facts);
        if (node == NONE || (facts.type == NODE_SWITCH &&
                             !draft_address_switch(draft, node, near.guid, near.lid, 0)))
            return false;
    } else if (draft->nodes.items[node].facts.guid != near.guid) {
        return lines_fail(draft->lines,
                          "two nodes are called %s and have LID %u, so their cables cannot be told "
                          "apart. Give the output of iblinkinfo -l or ibnetdiscover",
                          near.name, near.lid);
    } else if (draft->nodes.items[node].facts.type != NODE_SWITCH && !reader->type) {
        /* With -l, only a switch's GUID comes twice. The line before was its first port. */
        struct fabric_port *first = &draft->ports.items[draft->ports.count - 1].facts;
        first->guid = first->lid = 0;
        draft->nodes.items[node].facts.type = NODE_SWITCH;
        if (!draft_address_switch(draft, node, near.guid, near.lid, 0))
            return false;
    }
    port.facts.node = node;
    port.facts.number = (uint8_t)near.number;
    if (draft->nodes.items[node].facts.type != NODE_SWITCH) {
        port.facts.guid = near.guid;
        port.facts.lid = (uint16_t)near.lid;
    }
    if (port.facts.peer_silent)
        draft->subnets.items[draft->subnet].extent = EXTENT_PARTIAL;
    reader->has_adapter |= reader->type != NODE_SWITCH;
    return draft_add_port(draft, port);
}

/* The first switch's host ports come before its uplinks, so a file cut there has no loose cable.
 * A whole file ends with the adapter that iblinkinfo ran on. */
static bool ends_inside_only_switch(const struct draft *draft)
{
    size_t switches = 0;
    ARRAY_EACH (node, draft->nodes)
        switches += node->facts.type == NODE_SWITCH;
    return switches == 1 && draft->nodes.items[draft->nodes.count - 1].facts.type == NODE_SWITCH;
}

bool link_info_recognises(char *line)
{
    return scan_heading(line, &(struct end){0}) || strstr(line, "==(");
}

void link_info_read(struct draft *draft)
{
    struct reader reader = {.draft = draft};
    do {
        struct end heading = {0};
        enum node_type type = scan_heading(draft->lines->text, &heading);
        if (type)
            reader = (struct reader){draft, heading, type, true, reader.has_adapter};
        else if (strstr(draft->lines->text, "==("))
            read_port(&reader, draft->lines->text);
    } while (lines_next(draft->lines));
    if (reader.awaits_port || ends_inside_only_switch(draft))
        lines_fail(draft->lines, "the file is cut off here");
    else if (!reader.has_adapter)
        lines_fail(draft->lines,
                   "the file has no adapter's lines. Run iblinkinfo without --switches-only");
}
