/* LIDs and GUIDs: every port needs its own. */
#include "exam.h"

/* A switch's port 0, or any other node's cabled port. */
static bool is_addressed(const struct exam *exam, uint32_t port)
{
    const struct fabric_port *facts = &exam->fabric->ports.items[port];
    return exam_is_switch_port(exam, port) ? !facts->number : facts->peer != NONE;
}

static bool has_lid(const struct fabric_port *port)
{
    return port->lid && port->lid <= LID_UNICAST_MAX;
}

static bool in_scope(const struct exam *exam, uint32_t port)
{
    if (exam_is_switch_port(exam, port))
        return exam_node_in_scope(exam, exam->fabric->ports.items[port].node);
    return exam->marks[port] & MARK_IN_SCOPE;
}

typedef ARRAY(uint32_t) port_list;

static port_list addressed_ports(const struct exam *exam, const struct graph *graph)
{
    port_list ports = {0};
    ARRAY_EACH (node, graph->nodes) {
        const struct fabric_node *facts = &exam->fabric->nodes.items[*node];
        for (uint32_t port = facts->first_port; port <= facts->first_port + facts->port_count;
             port++)
            if (is_addressed(exam, port))
                *ARRAY_ADD(ports) = port;
    }
    return ports;
}

struct clash {
    unsigned lid;
    uint32_t first, second;
};
typedef ARRAY(struct clash) clash_list;

static clash_list find_clashes(const struct exam *exam, const struct graph *graph)
{
    clash_list clashes = {0};
    struct map owners = {0};
    port_list ports = addressed_ports(exam, graph);
    ARRAY_EACH (index, ports) {
        const struct fabric_port *port = &exam->fabric->ports.items[*index];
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

void mark_duplicate_lids(struct exam *exam, const struct graph *graph)
{
    clash_list clashes = find_clashes(exam, graph);
    ARRAY_EACH (clash, clashes) {
        exam->marks[clash->first] |= MARK_EXPLAINED;
        exam->marks[clash->second] |= MARK_EXPLAINED;
    }
    ARRAY_FREE(clashes);
}

static void check_duplicate_lids(struct exam *exam, const struct graph *graph)
{
    clash_list clashes = find_clashes(exam, graph);
    ARRAY_EACH (clash, clashes) {
        struct finding *finding =
            exam_report(exam, "duplicate-lid", SEVERITY_FAULT,
                        in_scope(exam, clash->first) || in_scope(exam, clash->second),
                        "%s and %s both have LID %u", exam_label(exam, clash->first).text,
                        exam_label(exam, clash->second).text, clash->lid);
        finding_advise(finding, "See that only one subnet manager is master, then have it assign "
                                "LIDs anew (opensm -r).");
        finding_number(finding, "lid", clash->lid);
        places_add(&finding->where, exam_place(exam, clash->first));
        places_add(&finding->where, exam_place(exam, clash->second));
    }
    ARRAY_FREE(clashes);
}

static void report_guid(struct exam *exam, uint64_t guid, uint32_t first, uint32_t second)
{
    /* Its twin may be what an own port's packets are delivered to, wherever it is. */
    bool own = first == NONE || in_scope(exam, first) || (second != NONE && in_scope(exam, second));
    struct finding *finding = exam_report(exam, "duplicate-guid", SEVERITY_FAULT, own,
                                          "Two nodes or ports have the GUID " GUID_FORMAT, guid);
    finding_advise(finding, "Give one of them a GUID of its own. A subnet manager cannot tell them "
                            "apart.");
    finding_text(finding, "guid", GUID_FORMAT, guid);
    if (first == NONE)
        return;
    places_add(&finding->where, exam_place(exam, first));
    if (second != NONE)
        places_add(&finding->where, exam_place(exam, second));
    exam_detail_places(finding, second == NONE ? "One is " : "They are ", finding->where.count);
}

static void check_duplicate_guids(struct exam *exam, const struct graph *graph,
                                  const port_list *ports)
{
    const struct fabric *fabric = exam->fabric;
    struct map owners = {0}, reported = {0};
    ARRAY_EACH (port, *ports) {
        uint64_t guid = fabric->ports.items[*port].guid;
        if (guid && map_get(&owners, guid) != NONE && map_get(&reported, guid) == NONE) {
            report_guid(exam, guid, map_get(&owners, guid), *port);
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
            report_guid(exam, subnet->duplicate_guids[i],
                        map_get(&owners, subnet->duplicate_guids[i]), NONE);
    map_free(&owners);
    map_free(&reported);
}

static bool lacks_lid(const struct exam *exam, const struct graph *graph, uint32_t index)
{
    const struct fabric_port *port = &exam->fabric->ports.items[index];
    if (has_lid(port) || (graph->extent != EXTENT_WHOLE && port->state == PORT_UNKNOWN))
        return false;
    if (!exam_is_switch_port(exam, index))
        return exam_is_cable(exam, index) && !(exam->marks[index] & MARK_EXPLAINED);
    EACH_PORT_OF (other, exam->fabric, port->node)
        if (exam->fabric->ports.items[other].peer != NONE && !(exam->marks[other] & MARK_EXPLAINED))
            return true;
    return false;
}

static void check_unassigned(struct exam *exam, const struct graph *graph, const port_list *ports,
                             bool own)
{
    place_list places = {0};
    size_t count = 0;
    ARRAY_EACH (port, *ports)
        if (lacks_lid(exam, graph, *port) && in_scope(exam, *port) == own && count++ < PLACES_SHOWN)
            places_add(&places, exam_place(exam, *port));
    if (!places.items)
        return;
    struct finding *finding = count == 1
                                  ? exam_report(exam, "unassigned-lid", SEVERITY_FAULT, own,
                                                "%s has no LID", place_label(*places.items).text)
                                  : exam_report(exam, "unassigned-lid", SEVERITY_FAULT, own,
                                                "%zu ports have no LID", count);
    finding->where = places;
    if (count > 1)
        exam_detail_places(finding, "They are ", count);
    finding_number(finding, "ports", (double)count);
    finding_advise(finding, "Nothing can be routed to a port without a LID. See that a subnet "
                            "manager is running, and read its log.");
}

void check_addresses(struct exam *exam, const struct graph *graph)
{
    if (graph->extent == EXTENT_OUTLINE)
        return;
    port_list ports = addressed_ports(exam, graph);
    check_duplicate_guids(exam, graph, &ports);
    check_duplicate_lids(exam, graph);
    check_unassigned(exam, graph, &ports, true);
    check_unassigned(exam, graph, &ports, false);
    ARRAY_FREE(ports);
}
