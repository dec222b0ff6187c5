/* LIDs and GUIDs: every port needs its own. */
#include "check.h"

/* A switch's port 0, or any other node's cabled port. */
static bool is_addressed(const struct fabric_check *check, uint32_t port)
{
    const struct fabric_port *facts = &check->fabric->ports.items[port];
    return check_is_switch_port(check, port) ? !facts->number : facts->peer != NONE;
}

static bool has_lid(const struct fabric_port *port)
{
    return port->lid && port->lid <= LID_UNICAST_MAX;
}

static bool in_scope(const struct fabric_check *check, uint32_t port)
{
    if (check_is_switch_port(check, port))
        return check_node_in_scope(check, check->fabric->ports.items[port].node);
    return check->marks[port] & MARK_IN_SCOPE;
}

typedef ARRAY(uint32_t) port_list;

static port_list addressed_ports(const struct fabric_check *check, const struct graph *graph)
{
    port_list ports = {0};
    ARRAY_EACH (node, graph->nodes) {
        const struct fabric_node *facts = &check->fabric->nodes.items[*node];
        for (uint32_t port = facts->first_port; port <= facts->first_port + facts->port_count;
             port++)
            if (is_addressed(check, port))
                *ARRAY_ADD(ports) = port;
    }
    return ports;
}

struct clash {
    unsigned lid;
    uint32_t first, second;
};
typedef ARRAY(struct clash) clash_list;

static clash_list find_clashes(const struct fabric_check *check, const struct graph *graph)
{
    clash_list clashes = {0};
    struct map owners = {0};
    port_list ports = addressed_ports(check, graph);
    ARRAY_EACH (index, ports) {
        const struct fabric_port *port = &check->fabric->ports.items[*index];
        /* A port in Init may still show the LID that it had before. */
        if (!has_lid(port) || port->state == PORT_INIT)
            continue;
        for (unsigned lid = port->lid; lid < port->lid + (1U << port->lmc); lid++) {
            uint32_t owner = map_get(&owners, lid);
            if (owner != NONE) {
                *ARRAY_ADD(clashes) = (struct clash){lid, owner, *index};
                break;
            }
            map_put(&owners, lid, *index);
        }
    }
    map_free(&owners);
    ARRAY_FREE(ports);
    return clashes;
}

void mark_duplicate_lids(struct fabric_check *check, const struct graph *graph)
{
    clash_list clashes = find_clashes(check, graph);
    ARRAY_EACH (clash, clashes) {
        check->marks[clash->first] |= MARK_EXPLAINED;
        check->marks[clash->second] |= MARK_EXPLAINED;
    }
    ARRAY_FREE(clashes);
}

static void check_duplicate_lids(struct fabric_check *check, const struct graph *graph)
{
    clash_list clashes = find_clashes(check, graph);
    ARRAY_EACH (clash, clashes) {
        struct finding *finding =
            check_report(check, "duplicate-lid", SEVERITY_FAULT,
                         in_scope(check, clash->first) || in_scope(check, clash->second),
                         "%s and %s both have LID %u", check_label(check, clash->first).text,
                         check_label(check, clash->second).text, clash->lid);
        finding_advise(finding, "See that only one subnet manager is master, then have it assign "
                                "LIDs anew (opensm -r).");
        finding_number(finding, "lid", clash->lid);
        places_add(&finding->where, check_place(check, clash->first));
        places_add(&finding->where, check_place(check, clash->second));
    }
    ARRAY_FREE(clashes);
}

static void report_guid(struct fabric_check *check, uint64_t guid, uint32_t first, uint32_t second)
{
    /* The other node with this GUID may receive the job's packets, wherever it is. */
    bool own =
        first == NONE || in_scope(check, first) || (second != NONE && in_scope(check, second));
    struct finding *finding = check_report(check, "duplicate-guid", SEVERITY_FAULT, own,
                                           "Two nodes or ports have the GUID " GUID_FORMAT, guid);
    finding_advise(finding, "Give one of them a GUID of its own. A subnet manager cannot tell them "
                            "apart.");
    finding_text(finding, "guid", GUID_FORMAT, guid);
    if (first == NONE)
        return;
    places_add(&finding->where, check_place(check, first));
    if (second != NONE)
        places_add(&finding->where, check_place(check, second));
    check_detail_places(finding, second == NONE ? "One is " : "They are ", finding->where.count);
}

static void check_duplicate_guids(struct fabric_check *check, const struct graph *graph,
                                  const port_list *ports)
{
    const struct fabric *fabric = check->fabric;
    struct map owners = {0}, reported = {0};
    ARRAY_EACH (port, *ports) {
        uint64_t guid = fabric->ports.items[*port].guid;
        if (guid && map_get(&owners, guid) != NONE && map_get(&reported, guid) == NONE) {
            report_guid(check, guid, map_get(&owners, guid), *port);
            map_put(&reported, guid, 0);
            map_put(&reported, fabric_node_of(fabric, *port)->guid, 0);
        }
        map_put(&owners, guid, *port);
    }
    ARRAY_EACH (port, *ports)
        if (map_get(&owners, fabric_node_of(fabric, *port)->guid) == NONE)
            map_put(&owners, fabric_node_of(fabric, *port)->guid, *port);
    const struct fabric_subnet *subnet = &fabric->subnets.items[graph->subnet];
    for (size_t i = 0; i < LESSER(subnet->duplicate_guid_count, COUNT_OF(subnet->duplicate_guids));
         i++)
        if (map_get(&reported, subnet->duplicate_guids[i]) == NONE)
            report_guid(check, subnet->duplicate_guids[i],
                        map_get(&owners, subnet->duplicate_guids[i]), NONE);
    map_free(&owners);
    map_free(&reported);
}

static bool lacks_lid(const struct fabric_check *check, const struct graph *graph, uint32_t index)
{
    const struct fabric_port *port = &check->fabric->ports.items[index];
    if (has_lid(port) || port->lid_unknown ||
        (graph->extent != EXTENT_WHOLE && port->state == PORT_UNKNOWN))
        return false;
    if (!check_is_switch_port(check, index))
        return fabric_has_cable(check->fabric, index) && !(check->marks[index] & MARK_EXPLAINED);
    EACH_PORT_OF (other, check->fabric, port->node)
        if (check->fabric->ports.items[other].peer != NONE &&
            !(check->marks[other] & MARK_EXPLAINED))
            return true;
    return false;
}

static void check_unassigned(struct fabric_check *check, const struct graph *graph,
                             const port_list *ports, bool own)
{
    place_list places = {0};
    size_t count = 0;
    ARRAY_EACH (port, *ports)
        if (lacks_lid(check, graph, *port) && in_scope(check, *port) == own &&
            count++ < PLACES_SHOWN)
            places_add(&places, check_place(check, *port));
    if (!places.items)
        return;
    struct finding *finding = count == 1
                                  ? check_report(check, "unassigned-lid", SEVERITY_FAULT, own,
                                                 "%s has no LID", place_label(*places.items).text)
                                  : check_report(check, "unassigned-lid", SEVERITY_FAULT, own,
                                                 "%zu ports have no LID", count);
    finding->where = places;
    if (count > 1)
        check_detail_places(finding, "They are ", count);
    finding_number(finding, "ports", (double)count);
    finding_advise(finding, "Nothing can be routed to a port without a LID. See that a subnet "
                            "manager is running, and read its log.");
}

void check_addresses(struct fabric_check *check, const struct graph *graph)
{
    if (graph->extent == EXTENT_OUTLINE)
        return;
    port_list ports = addressed_ports(check, graph);
    check_duplicate_guids(check, graph, &ports);
    check_duplicate_lids(check, graph);
    check_unassigned(check, graph, &ports, true);
    check_unassigned(check, graph, &ports, false);
    size_t unknown = 0;
    ARRAY_EACH (port, ports)
        unknown += check->fabric->ports.items[*port].lid_unknown;
    if (unknown)
        findings_add(
            check->findings, "not-checked",
            check->summary->link_load ? SEVERITY_WARNING : SEVERITY_NOTE,
            "The topology gives no LID for %s, so addresses and routes were not checked there",
            words_counted(unknown, "port", "ports").text);
    ARRAY_FREE(ports);
}
