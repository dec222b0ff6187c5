/* ibnetdiscover's own format: plain, grouped (-g) and --full. */
#include "draft.h"
#include "remarks.h"

struct reader {
    struct draft *draft;
    struct fabric_node coming; /* what the lines before a node's heading have said */
    uint64_t switch_port_guid;
    uint32_t node;       /* whose ports are being listed, or NONE */
    bool ended;          /* ibmatrix marks the end of the files that it saves */
    struct map switches; /* by GUID, across the file's dumps: the line of its heading */
};

/* "S-0002c903007b78b0". A saved fabric adds a suffix where the GUID is not enough. */
static bool scan_identity(char **cursor, uint64_t *guid, uint64_t *key)
{
    unsigned suffix = 0;
    if (!scan_text(cursor, "\"S-") && !scan_text(cursor, "\"H-") && !scan_text(cursor, "\"R-"))
        return false;
    if (!scan_hex(cursor, guid) ||
        (scan_text(cursor, "-") && !scan_decimal(cursor, UINT32_MAX, &suffix)))
        return false;
    uint64_t seed = *guid;
    *key = random_next(&seed) + suffix;
    return scan_text(cursor, "\"");
}

/* A description may itself hold quotes, so it runs to the last one. */
static bool scan_description(char **cursor, char *name, size_t size)
{
    if (!scan_text(cursor, "\""))
        return false;
    char *close = strrchr(*cursor, '"');
    if (!close)
        return false;
    text_copy(name, LESSER(size, (size_t)(close - *cursor) + 1), *cursor);
    *cursor = close + 1;
    return true;
}

/* Older versions and other tools leave out addresses and rates. A line that stops early because the
 * file does is cut off. */
static bool ends_here(const struct draft *draft, const char *at)
{
    return !*at && !draft->lines->unterminated;
}

static bool scan_address(char **cursor, struct fabric_port *port)
{
    unsigned lid = 0, lmc = 0;
    port->lid_unknown = !scan_text(cursor, "lid");
    bool read = port->lid_unknown || (scan_decimal(cursor, UINT16_MAX, &lid) &&
                                      (!scan_text(cursor, "lmc") || scan_decimal(cursor, 7, &lmc)));
    port->lid = (uint16_t)lid;
    port->lmc = (uint8_t)lmc;
    return read;
}

static bool scan_switch_address(const struct draft *draft, char *at, struct fabric_port *port)
{
    if (!scan_text(&at, "base"))
        scan_text(&at, "enhanced");
    scan_text(&at, "port 0");
    return scan_address(&at, port) && (!port->lid_unknown || ends_here(draft, at));
}

/* The type of node that the line introduces, or 0. */
static enum node_type scan_heading(char **cursor, unsigned *port_count)
{
    enum node_type type = scan_text(cursor, "Switch") ? NODE_SWITCH
                          : scan_text(cursor, "Ca")   ? NODE_ADAPTER
                          : scan_text(cursor, "Rt")   ? NODE_ROUTER
                                                      : 0;
    return type && scan_decimal(cursor, UINT32_MAX, port_count) && strchr(*cursor, '"') ? type : 0;
}

static bool read_node(struct reader *reader, char *at, enum node_type type, unsigned port_count)
{
    struct draft *draft = reader->draft;
    struct fabric_node facts = reader->coming;
    uint64_t key;
    struct draft_port own = {.facts.guid = reader->switch_port_guid};
    reader->coming = (struct fabric_node){0};
    reader->switch_port_guid = 0;
    if (port_count > NODE_PORTS_MAX)
        return lines_fail(draft->lines, "a node cannot have %u ports; the most is %d", port_count,
                          NODE_PORTS_MAX);
    if (!scan_identity(&at, &facts.guid, &key) || !scan_text(&at, "#") ||
        !scan_description(&at, facts.name, sizeof facts.name) ||
        (type == NODE_SWITCH && !scan_switch_address(draft, at, &own.facts)))
        return lines_fail_damaged(draft->lines);
    uint32_t twin = draft_find_node(draft, key);
    size_t first_line =
        twin != NONE ? draft->nodes.items[twin].line : map_get(&reader->switches, key);
    if (first_line != NONE)
        return lines_fail(draft->lines,
                          "%s (" GUID_FORMAT ") was described at line %zu already. Does the file "
                          "hold two dumps of one subnet?",
                          facts.name, facts.guid, first_line);
    facts.type = type;
    facts.port_count = (uint8_t)port_count;
    reader->node = draft_add_node(draft, key, &facts);
    if (reader->node == NONE || type != NODE_SWITCH)
        return reader->node != NONE;
    map_put(&reader->switches, key, (uint32_t)LESSER(draft->lines->number, NONE - 1));
    own.facts.node = reader->node;
    own.facts.guid = own.facts.guid ? own.facts.guid : facts.guid;
    return draft_add_port(draft, own);
}

/* [3], then the chassis' own number and the port's GUID where there are any. */
static bool scan_port(char **cursor, uint8_t *number, uint64_t *guid)
{
    unsigned value, external;
    if (!scan_text(cursor, "[") || !scan_decimal(cursor, NODE_PORTS_MAX, &value) ||
        !scan_text(cursor, "]"))
        return false;
    *number = (uint8_t)value;
    if (scan_text(cursor, "[ext") &&
        !(scan_decimal(cursor, UINT16_MAX, &external) && scan_text(cursor, "]")))
        return false;
    return !scan_text(cursor, "(") || (scan_hex(cursor, guid) && scan_text(cursor, ")"));
}

/* Prompts and the shell's job reports begin with a bracket too. */
static bool is_port_line(char *at)
{
    unsigned number;
    return scan_text(&at, "[") && scan_decimal(&at, UINT32_MAX, &number) && scan_text(&at, "]") &&
           (scan_text(&at, "\"") || scan_text(&at, "(") || scan_text(&at, "[ext"));
}

/* What follows the far port: this port's address if it has one, the far node, and the rate. */
static bool scan_port_comment(const struct draft *draft, char *at, bool has_address,
                              struct fabric_port *port)
{
    unsigned far_lid;
    char far_name[1];
    port->lid_unknown = has_address;
    if (ends_here(draft, at))
        return true;
    return scan_text(&at, "#") && (!has_address || scan_address(&at, port)) &&
           scan_description(&at, far_name, sizeof far_name) &&
           (!scan_text(&at, "lid") || scan_decimal(&at, UINT16_MAX, &far_lid)) &&
           (ends_here(draft, at) || draft_scan_rate(&at, port));
}

static bool read_port(struct reader *reader, char *at)
{
    struct draft *draft = reader->draft;
    if (reader->node == NONE)
        return lines_fail(draft->lines, "this port belongs to no node: its Switch or Ca line is "
                                        "missing or damaged");
    const struct fabric_node *node = &draft->nodes.items[reader->node].facts;
    struct draft_port port = {.facts.node = reader->node};
    uint64_t far_guid;

    if (!scan_port(&at, &port.facts.number, &port.facts.guid) ||
        !scan_identity(&at, &far_guid, &port.peer_key) ||
        !scan_port(&at, &port.peer_number, &far_guid) ||
        !scan_port_comment(draft, at + strspn(at, " \t"), node->type != NODE_SWITCH, &port.facts))
        return lines_fail_damaged(draft->lines);
    if (port.facts.number > node->port_count)
        return lines_fail(draft->lines, "%s has only %u ports", node->name, node->port_count);
    return draft_add_port(draft, port);
}

static bool read_remark(struct reader *reader, char *at)
{
    struct draft *draft = reader->draft;
    struct fabric_node *node =
        reader->node == NONE ? NULL : &draft->nodes.items[reader->node].facts;
    unsigned first, last;
    if (scan_text(&at, "fabric"))
        return draft->saved = true;
    if (scan_text(&at, "end"))
        return reader->ended = true;
    if (scan_text(&at, "subnet"))
        return scan_decimal(&at, UINT16_MAX, &first) && draft_enter_subnet(draft, first) &&
               remark_read(at, remark_subnet_fields, &draft->subnets.items[first]);
    if (node && scan_text(&at, "firmware ")) {
        TEXT_COPY(node->firmware, at);
        return true;
    }
    if (!node || !scan_text(&at, "ports") || !scan_decimal(&at, node->port_count, &first) ||
        !scan_text(&at, "-") || !scan_decimal(&at, node->port_count, &last))
        return false;
    struct draft_port port = {.facts = {.node = reader->node, .number = first},
                              .last_number = last};
    return remark_read(at, remark_port_fields, &port.facts) && draft_add_port(draft, port);
}

static void read_identifier(struct reader *reader, char *at)
{
    uint64_t value;
    if (scan_text(&at, "vendid=") && scan_hex(&at, &value)) {
        reader->coming.vendor_id = (uint32_t)value;
        reader->node = NONE;
    } else if (scan_text(&at, "devid=") && scan_hex(&at, &value)) {
        reader->coming.device_id = (uint32_t)value;
    } else if (scan_text(&at, "sysimgguid=")) {
        scan_hex(&at, &reader->coming.system_guid);
    } else if (scan_text(&at, "switchguid=") && scan_hex(&at, &value) && scan_text(&at, "(")) {
        scan_hex(&at, &reader->switch_port_guid);
    }
}

bool netdiscover_recognises(char *line)
{
    unsigned port_count;
    return scan_text(&line, REMARK "fabric") || scan_text(&line, "vendid=") || is_port_line(line) ||
           (scan_heading(&line, &port_count) && strchr(line, '#'));
}

void netdiscover_read(struct draft *draft)
{
    struct reader reader = {.draft = draft, .node = NONE};
    do {
        char *line = draft->lines->text, *at = line;
        unsigned port_count;
        enum node_type type;
        if (is_port_line(at)) {
            read_port(&reader, at);
        } else if (scan_text(&at, REMARK)) {
            if (!read_remark(&reader, at))
                lines_fail_damaged(draft->lines);
        } else if (scan_text(&at, "# Topology file:")) {
            /* The dumps of several rails, one after the other. */
            draft_enter_subnet(draft, (unsigned)draft->subnets.count);
            reader.node = NONE;
        } else if ((type = scan_heading(&at, &port_count))) {
            read_node(&reader, at, type, port_count);
        } else {
            read_identifier(&reader, line);
        }
    } while (lines_next(draft->lines));
    const struct draft_port *last =
        draft->ports.count ? &draft->ports.items[draft->ports.count - 1] : NULL;
    bool ends_with_cable = last && last->peer_key && last->facts.node == reader.node;
    if (draft->saved ? !reader.ended : !ends_with_cable)
        lines_fail(draft->lines, "the file is cut off here");
    map_free(&reader.switches);
}
