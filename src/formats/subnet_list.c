/* OpenSM's opensm-subnet.lst: a line for each end of each cable, all numbers in hexadecimal. */
#include "draft.h"

struct end {
    struct fabric_node node;
    uint64_t port_guid, lid, number;
    bool is_sm;
};

static bool scan_value(char **cursor, const char *label, uint64_t most, uint64_t *value)
{
    return scan_text(cursor, label) && scan_hex(cursor, value) && *value <= most;
}

static bool scan_type(char **cursor, struct end *end)
{
    end->node.type = scan_text(cursor, "{ SW")   ? NODE_SWITCH
                     : scan_text(cursor, "{ CA") ? NODE_ADAPTER
                     : scan_text(cursor, "{ Rt") ? NODE_ROUTER
                                                 : 0;
    end->is_sm = scan_text(cursor, "-SM");
    return end->node.type;
}

static bool scan_end(char **cursor, struct end *end)
{
    struct fabric_node *node = &end->node;
    uint64_t ports, vendor, device, revision;
    if (!scan_type(cursor, end) || !scan_value(cursor, "Ports:", NODE_PORTS_MAX, &ports) ||
        !scan_value(cursor, "SystemGUID:", UINT64_MAX, &node->system_guid) ||
        !scan_value(cursor, "NodeGUID:", UINT64_MAX, &node->guid) || !node->guid ||
        !scan_value(cursor, "PortGUID:", UINT64_MAX, &end->port_guid) ||
        !scan_value(cursor, "VenID:", UINT32_MAX, &vendor) ||
        !scan_value(cursor, "DevID:", UINT32_MAX, &device) ||
        !scan_value(cursor, "Rev:", UINT32_MAX, &revision) || !scan_text(cursor, "{"))
        return false;
    node->port_count = (uint8_t)ports;
    node->vendor_id = (uint32_t)vendor;
    node->device_id = (uint32_t)device;
    char *name = *cursor, *close = strstr(name, "} LID:");
    if (!close)
        return false;
    text_copy(node->name, LESSER(sizeof node->name, (size_t)(close - name) + 1), name);
    *cursor = close + 1;
    return scan_value(cursor, "LID:", UINT16_MAX, &end->lid) &&
           scan_value(cursor, "PN:", ports, &end->number) && scan_text(cursor, "}");
}

static bool scan_link(char *at, bool is_whole_line, struct fabric_port *port)
{
    static const char *const states[] = {
        [PORT_DOWN] = "DWN", [PORT_INIT] = "INI", [PORT_ARMED] = "ARM", [PORT_ACTIVE] = "ACT"};
    static const char *const speeds[SPEED_COUNT] = {"??", "2.5", "5",  "10",  "FDR10",
                                                    "14", "25",  "50", "100", "200"};
    unsigned lanes = 0;
    if (!scan_text(&at, "PHY=") ||
        !(scan_text(&at, "??") || (scan_decimal(&at, 12, &lanes) && scan_text(&at, "x"))) ||
        !scan_text(&at, "LOG="))
        return false;
    port->lanes = (uint8_t)lanes;
    for (unsigned state = PORT_DOWN; state <= PORT_ACTIVE && !port->state; state++)
        if (scan_text(&at, states[state]))
            port->state = (uint8_t)state;
    /* Older versions give no speed. */
    if (port->state && !*at)
        return is_whole_line;
    if (!port->state || !scan_text(&at, "SPD="))
        return false;
    for (unsigned speed = 0; speed < SPEED_COUNT; speed++) {
        if (strcmp(at, speeds[speed]) == 0) {
            port->speed = (uint8_t)speed;
            return true;
        }
    }
    return false;
}

static bool read_cable_end(struct draft *draft, char *at)
{
    struct end near = {0}, far = {0};
    struct draft_port port = {0};
    if (!scan_end(&at, &near) || !scan_end(&at, &far) ||
        !scan_link(at, !draft->lines->unterminated, &port.facts))
        return lines_fail_damaged(draft->lines);
    /* "SPD=5" may be all that is left of "SPD=50". */
    if (draft->lines->unterminated)
        ARRAY_EACH (other, draft->ports)
            if (other->peer_key == near.node.guid && other->peer_number == near.number &&
                other->facts.speed != port.facts.speed)
                return lines_fail_damaged(draft->lines);
    uint32_t node = draft_find_node(draft, near.node.guid);
    if (node == NONE) {
        node = draft_add_node(draft, near.node.guid, &near.node);
        if (node == NONE || (near.node.type == NODE_SWITCH &&
                             !draft_address_switch(draft, node, near.port_guid, near.lid, 0)))
            return false;
    }
    port.facts.node = node;
    port.facts.number = (uint8_t)near.number;
    port.peer_key = far.node.guid;
    port.peer_number = (uint8_t)far.number;
    if (near.node.type != NODE_SWITCH) {
        port.facts.guid = near.port_guid;
        port.facts.lid = (uint16_t)near.lid;
        port.facts.is_sm = near.is_sm;
    }
    return draft_add_port(draft, port);
}

bool subnet_list_recognises(char *line)
{
    struct end end;
    return scan_type(&line, &end);
}

void subnet_list_read(struct draft *draft)
{
    do {
        if (subnet_list_recognises(draft->lines->text))
            read_cable_end(draft, draft->lines->text);
    } while (lines_next(draft->lines));
    /* The first two lines may be the two ends of one cable, and so look whole by themselves. */
    if (draft->nodes.count == 2 &&
        draft->nodes.items[0].facts.type != draft->nodes.items[1].facts.type)
        lines_fail(draft->lines, "the file ends after one host and one switch, so it is cut off");
}
