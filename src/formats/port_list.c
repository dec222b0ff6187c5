/* `ibnetdiscover -p`: a line for each port. It gives no node GUID for an adapter, so each adapter
 * port becomes a node that has the port's GUID. */
#include "draft.h"

struct end {
    enum node_type type;
    unsigned lid, number;
    uint64_t guid;
};

static bool scan_type_and_lid(char **cursor, struct end *end)
{
    end->type = scan_text(cursor, "SW")   ? NODE_SWITCH
                : scan_text(cursor, "CA") ? NODE_ADAPTER
                : scan_text(cursor, "RT") ? NODE_ROUTER
                                          : 0;
    return end->type && scan_decimal(cursor, UINT16_MAX, &end->lid);
}

static bool scan_end(char **cursor, struct end *end)
{
    return scan_type_and_lid(cursor, end) && scan_decimal(cursor, NODE_PORTS_MAX, &end->number) &&
           end->number && scan_text(cursor, "0x") && scan_hex(cursor, &end->guid) && end->guid;
}

/* ( 'near' - 'far' ), or 'near' alone. */
static bool scan_near_name(char *at, bool cabled, struct fabric_node *node)
{
    if (!scan_text(&at, cabled ? "( '" : "'"))
        return false;
    char *close = cabled ? strstr(at, "' - '") : strrchr(at, '\'');
    if (!close || (cabled && at[strlen(at) - 1] != ')'))
        return false;
    text_copy(node->name, LESSER(sizeof node->name, (size_t)(close - at) + 1), at);
    return true;
}

static bool read_port(struct draft *draft, char *at)
{
    struct end near, far = {0};
    struct fabric_port rate = {0};
    struct fabric_node facts = {0};
    if (!scan_end(&at, &near) || !draft_scan_rate(&at, &rate) ||
        (scan_text(&at, "-") && !scan_end(&at, &far)) || !scan_near_name(at, far.guid, &facts))
        return lines_fail_damaged(draft->lines);
    uint32_t node = draft_find_node(draft, near.guid);
    if (node == NONE) {
        facts.type = near.type;
        facts.guid = near.guid;
        node = draft_add_node(draft, near.guid, &facts);
        if (node == NONE || (near.type == NODE_SWITCH &&
                             !draft_address_switch(draft, node, near.guid, near.lid, 0)))
            return false;
    }
    struct draft_port port = {.facts = {.node = node, .number = near.number},
                              .peer_key = far.guid,
                              .peer_number = far.number};
    /* A port without a cable shows a rate that means nothing. */
    if (far.guid) {
        port.facts.speed = rate.speed;
        port.facts.lanes = rate.lanes;
    }
    if (near.type != NODE_SWITCH) {
        port.facts.guid = near.guid;
        port.facts.lid = (uint16_t)near.lid;
    }
    return draft_add_port(draft, port);
}

bool port_list_recognises(char *line)
{
    struct end end;
    return scan_end(&line, &end);
}

/* A switch's ports come last first, down to 1. Lines may have been sorted or filtered since. */
static bool ends_inside_switch(const struct draft *draft)
{
    const struct fabric_port *last = &draft->ports.items[draft->ports.count - 1].facts;
    bool stops_short = draft->nodes.items[last->node].facts.type == NODE_SWITCH && last->number > 1;
    ARRAY_EACH (port, draft->ports)
        if (port->facts.node == last->node && port->facts.number &&
            port->facts.number < last->number)
            stops_short = false;
    return stops_short;
}

void port_list_read(struct draft *draft)
{
    do {
        struct end end;
        char *at = draft->lines->text;
        if (scan_type_and_lid(&at, &end))
            read_port(draft, draft->lines->text);
    } while (lines_next(draft->lines));
    if (!draft->lines->failed && ends_inside_switch(draft))
        lines_fail(draft->lines, "the file is cut off here, among a switch's ports");
}
