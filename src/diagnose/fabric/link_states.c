/* Links that are up but carry no data, and links behind which nothing answered. */
#include "check.h"

static bool is_waiting(const struct fabric_port *port)
{
    return port->state == PORT_INIT || port->state == PORT_ARMED;
}

/* The state of a cable's waiting end, or PORT_UNKNOWN. */
static enum port_state waiting_state(const struct fabric_check *check, uint32_t index)
{
    const struct fabric_port *ports = check->fabric->ports.items, *port = &ports[index];
    if (port->peer == NONE)
        return PORT_UNKNOWN;
    return is_waiting(port)                 ? port->state
           : is_waiting(&ports[port->peer]) ? ports[port->peer].state
                                            : PORT_UNKNOWN;
}

void mark_inactive_ports(struct fabric_check *check)
{
    for (uint32_t port = 0; port < check->fabric->ports.count; port++)
        if (waiting_state(check, port))
            check->marks[port] |= MARK_EXPLAINED;
}

static void report_inactive(struct fabric_check *check, uint32_t port)
{
    const char *state = port_state_name(waiting_state(check, port));
    struct finding *finding =
        check_report(check, "inactive-link", SEVERITY_FAULT, check->marks[port] & MARK_IN_SCOPE,
                     "%s <-> %s is up but in state %s, not Active", check_label(check, port).text,
                     check_label(check, check->fabric->ports.items[port].peer).text, state);
    finding_detail(finding, "No subnet manager has configured it, so it carries no data.");
    finding_advise(finding, "See that a subnet manager is running, and look for this port in its "
                            "log. If the link keeps coming back in Init, reseat the cable.");
    finding_text(finding, "state", "%s", state);
    check_add_cable(check, finding, port);
}

static void check_inactive(struct fabric_check *check, const struct graph *graph)
{
    ARRAY(uint32_t) inactive = {0};
    size_t cables = 0, waiting = 0;
    ARRAY_EACH (node, graph->nodes) {
        EACH_PORT_OF (port, check->fabric, *node) {
            if (!check_is_first_end(check, port))
                continue;
            cables++;
            waiting += waiting_state(check, port) != PORT_UNKNOWN;
            if (waiting_state(check, port) && !(check->marks[port] & MARK_IN_ROSTER))
                *ARRAY_ADD(inactive) = port;
        }
    }
    if (waiting > 2 && 2 * waiting > cables && inactive.count) {
        /* In a run, the hosts say this of their own ports. */
        struct finding *finding =
            check_report(check, "inactive-link", SEVERITY_FAULT, inactive.count == waiting,
                         "%zu of %zu links are up but not Active", waiting, cables);
        finding_detail(finding, "No subnet manager has configured them, so they carry no data.");
        finding_advise(finding, "Start a subnet manager, or read its log to see why it stopped.");
        finding_number(finding, "links", (double)waiting);
    } else {
        ARRAY_EACH (port, inactive)
            report_inactive(check, *port);
    }
    ARRAY_FREE(inactive);
}

/* An empty port polls. One that trains has found a cable and a port behind it, and cannot link. */
static void check_training(struct fabric_check *check, const struct graph *graph)
{
    ARRAY_EACH (vertex, graph->vertices) {
        EACH_PORT_OF (index, check->fabric, vertex->node) {
            const struct fabric_port *port = &check->fabric->ports.items[index];
            if (port->state != PORT_DOWN || check->marks[index] & MARK_OFF_PLAN ||
                (port->physical_state != PHYSICAL_TRAINING &&
                 port->physical_state != PHYSICAL_RECOVERY))
                continue;
            struct finding *finding = check_report(
                check, "inactive-link", SEVERITY_FAULT, check->marks[index] & MARK_IN_SCOPE,
                "%s has a cable, but its link does not finish training",
                check_label(check, index).text);
            finding_advise(finding, "Check again, in case the other end was starting. Then reseat "
                                    "or replace the cable.");
            finding_text(finding, "state", "%s", port_state_name(PORT_DOWN));
            places_add(&finding->where, check_place(check, index));
        }
    }
}

static void check_silent(struct fabric_check *check, const struct graph *graph)
{
    place_list places = {0};
    size_t silent = 0;
    bool in_scope = check->own_routes_unknown;
    ARRAY_EACH (node, graph->nodes) {
        EACH_PORT_OF (port, check->fabric, *node) {
            if (!check->fabric->ports.items[port].peer_silent)
                continue;
            in_scope |= check->marks[port] & MARK_IN_SCOPE;
            if (silent++ < PLACES_SHOWN)
                places_add(&places, check_place(check, port));
        }
    }
    if (!silent && graph->extent != EXTENT_PARTIAL)
        return;
    struct finding *finding =
        silent ? check_report(check, "partial-discovery", SEVERITY_WARNING, in_scope,
                              "Discovery is partial: nothing answered behind %s whose link "
                              "is up",
                              words_counted(silent, "port", "ports").text)
               : check_report(check, "partial-discovery", SEVERITY_WARNING, true,
                              "Discovery is partial: some queries went unanswered");
    finding->where = places;
    if (silent)
        check_detail_places(finding, "Silent: ", silent);
    finding_number(finding, "silent_ports", (double)silent);
    finding_advise(finding, "What did not answer was not checked. Look for a hung node or a bad "
                            "cable there, or give --m-key if it needs a management key.");
}

void check_link_states(struct fabric_check *check, const struct graph *graph)
{
    check_inactive(check, graph);
    check_training(check, graph);
    check_silent(check, graph);
}
