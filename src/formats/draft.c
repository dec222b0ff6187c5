#include "draft.h"

/* Forty times the ports of a fat tree with 11,664 hosts. */
enum {
    PORTS_MAX = 3000000
};

static uint64_t key_in(uint16_t subnet, uint64_t key)
{
    return random_next(&key) + subnet;
}

bool draft_enter_subnet(struct draft *draft, unsigned subnet)
{
    if (subnet >= SUBNETS_MAX)
        return lines_fail(draft->lines, "there are more than %d subnets", SUBNETS_MAX);
    while (draft->subnets.count <= subnet)
        ARRAY_ADD(draft->subnets);
    draft->subnet = (uint16_t)subnet;
    return true;
}

uint32_t draft_find_node(const struct draft *draft, uint64_t key)
{
    return map_get(&draft->node_by_key, key_in(draft->subnet, key));
}

uint32_t draft_add_node(struct draft *draft, uint64_t key, const struct fabric_node *facts)
{
    if (++draft->nodes_in[draft->subnet] > LID_UNICAST_MAX) {
        lines_fail(draft->lines, "more nodes than the %d that a subnet has LIDs for",
                   LID_UNICAST_MAX);
        return NONE;
    }
    draft_enter_subnet(draft, draft->subnet);
    uint32_t index = (uint32_t)draft->nodes.count;
    struct draft_node *node = ARRAY_ADD(draft->nodes);
    *node = (struct draft_node){*facts, draft->lines->number};
    node->facts.subnet = draft->subnet;
    map_put(&draft->node_by_key, key_in(draft->subnet, key), index);
    return index;
}

bool draft_add_port(struct draft *draft, struct draft_port port)
{
    if (draft->ports.count == PORTS_MAX)
        return lines_fail(draft->lines, "there are more than %d ports", PORTS_MAX);
    struct fabric_node *node = &draft->nodes.items[port.facts.node].facts;
    port.last_number = GREATER(port.last_number, port.facts.number);
    port.line = draft->lines->number;
    node->port_count = GREATER(node->port_count, port.last_number);
    *ARRAY_ADD(draft->ports) = port;
    return true;
}

bool draft_address_switch(struct draft *draft, uint32_t node, uint64_t guid, unsigned lid,
                          unsigned lmc)
{
    struct fabric_port facts = {.node = node, .guid = guid, .lid = lid, .lmc = lmc};
    return draft_add_port(draft, (struct draft_port){.facts = facts});
}

bool draft_scan_rate(char **cursor, struct fabric_port *port)
{
    unsigned lanes = 0;
    if (!scan_text(cursor, "??") && !(scan_decimal(cursor, 12, &lanes) && scan_text(cursor, "x")))
        return false;
    port->lanes = (uint8_t)lanes;
    /* In order of rate, FDR10 is tried before FDR. */
    for (unsigned speed = SPEED_SDR; speed < SPEED_COUNT; speed++) {
        if (scan_text(cursor, link_speed_name(speed))) {
            port->speed = (uint8_t)speed;
            return !**cursor || strchr(" \t", **cursor);
        }
    }
    return scan_text(cursor, "???");
}

static bool add_nodes(struct draft *draft, struct fabric *fabric)
{
    size_t first_subnet = fabric->subnets.count;
    ARRAY_EACH (subnet, draft->subnets)
        *ARRAY_ADD(fabric->subnets) = *subnet;
    ARRAY_EACH (node, draft->nodes) {
        const struct fabric_node *facts = &node->facts;
        if (fabric->ports.count > PORTS_MAX)
            return lines_fail_at(draft->lines, node->line, "there are more than %d ports",
                                 PORTS_MAX);
        uint32_t index = fabric_add_node(fabric, first_subnet + facts->subnet, facts->type,
                                         facts->guid, facts->port_count, facts->name);
        struct fabric_node *added = &fabric->nodes.items[index];
        added->system_guid = facts->system_guid;
        added->vendor_id = facts->vendor_id;
        added->device_id = facts->device_id;
        TEXT_COPY(added->firmware, facts->firmware);
        text_make_printable(added->firmware);
    }
    return true;
}

static void describe_ports(const struct draft_port *said, struct fabric *fabric, uint32_t node)
{
    for (unsigned number = said->facts.number; number <= said->last_number; number++) {
        struct fabric_port *port = &fabric->ports.items[fabric_port_of(fabric, node, number)];
        uint32_t peer = port->peer;
        *port = said->facts;
        port->node = node;
        port->number = (uint8_t)number;
        port->peer = peer;
    }
}

/* Sets one end only; the other end's own line must do the rest. */
static bool point_at_peer(struct draft *draft, const struct draft_port *said, struct fabric *fabric,
                          uint32_t first_node)
{
    const struct fabric_node *node = &fabric->nodes.items[first_node + said->facts.node];
    uint16_t subnet = draft->nodes.items[said->facts.node].facts.subnet;
    uint32_t far_node = map_get(&draft->node_by_key, key_in(subnet, said->peer_key));
    uint32_t port = node->first_port + said->facts.number;
    uint32_t peer =
        far_node == NONE ? NONE : fabric_port_of(fabric, first_node + far_node, said->peer_number);
    if (peer == NONE || peer == port || !said->peer_number || !said->facts.number)
        return lines_fail_at(draft->lines, said->line,
                             "%s[%u] leads to a %s that the file does not describe, so the file "
                             "is cut off or damaged",
                             node->name, said->facts.number, far_node == NONE ? "node" : "port");
    if (fabric->ports.items[port].peer != NONE)
        return lines_fail_at(draft->lines, said->line,
                             "%s[%u] is listed a second time. Does the file hold two dumps?",
                             node->name, said->facts.number);
    fabric->ports.items[port].peer = peer;
    return true;
}

static bool check_both_ends(struct draft *draft, const struct draft_port *said,
                            const struct fabric *fabric, uint32_t first_node)
{
    const struct fabric_port *ports = fabric->ports.items;
    uint32_t port = fabric_port_of(fabric, first_node + said->facts.node, said->facts.number);
    uint32_t peer = ports[port].peer;
    if (ports[peer].peer == port)
        return true;
    return lines_fail_at(draft->lines, said->line, "%s[%u] leads to %s[%u], but %s",
                         fabric_node_of(fabric, port)->name, ports[port].number,
                         fabric_node_of(fabric, peer)->name, ports[peer].number,
                         ports[peer].peer == NONE
                             ? "that port's own line is missing, so the file is cut off or damaged"
                             : "that port leads elsewhere. The file is damaged, or two nodes "
                               "share a GUID, which `ibmatrix fabric` can tell on the live subnet");
}

/* The ports of a switch share its GUID and LID, as an adapter's never do. */
static bool check_node_types(struct draft *draft)
{

    struct map port_by_node = {0};
    ARRAY_EACH (said, draft->ports) {
        const struct fabric_node *node = &draft->nodes.items[said->facts.node].facts;
        if (draft->saved || node->type == NODE_SWITCH || !said->facts.guid)
            continue;
        uint32_t index = map_get(&port_by_node, said->facts.node);
        const struct draft_port *previous = index == NONE ? NULL : &draft->ports.items[index];
        if (previous && previous->facts.number != said->facts.number &&
            previous->facts.guid == said->facts.guid && previous->facts.lid == said->facts.lid)
            lines_fail_at(draft->lines, said->line,
                          "%s is listed as an adapter, but its ports share one GUID and LID as a "
                          "switch's do. The file has the wrong node types",
                          node->name);
        map_put(&port_by_node, said->facts.node, (uint32_t)(said - draft->ports.items));
    }
    map_free(&port_by_node);
    return !draft->lines->failed;
}

bool draft_build(struct draft *draft, struct fabric *fabric)
{
    uint32_t first_node = (uint32_t)fabric->nodes.count, first_port = (uint32_t)fabric->ports.count;
    if (!check_node_types(draft) || !add_nodes(draft, fabric))
        return false;
    ARRAY_EACH (said, draft->ports) {
        describe_ports(said, fabric, first_node + said->facts.node);
        if (said->peer_key && !point_at_peer(draft, said, fabric, first_node))
            return false;
    }
    ARRAY_EACH (said, draft->ports)
        if (said->peer_key && !check_both_ends(draft, said, fabric, first_node))
            return false;
    for (uint32_t port = first_port; port < fabric->ports.count; port++)
        fabric_set_port_guid(fabric, port, fabric->ports.items[port].guid);
    fabric_mark_repeated_names(fabric);
    return true;
}

void draft_free(struct draft *draft)
{
    ARRAY_FREE(draft->subnets);
    ARRAY_FREE(draft->nodes);
    ARRAY_FREE(draft->ports);
    map_free(&draft->node_by_key);
}
