/* Links that are up but carry no data, and links behind which nothing answered. */
#include "exam.h"

static bool is_waiting(const struct fabric_port *port)
{
    return port->state == PORT_INIT || port->state == PORT_ARMED;
}

/* The state of a cable's waiting end, or PORT_UNKNOWN. */
static enum port_state waiting_state(const struct exam *exam, uint32_t index)
{
    const struct fabric_port *ports = exam->fabric->ports.items, *port = &ports[index];
    if (port->peer == NONE)
        return PORT_UNKNOWN;
    return is_waiting(port)                 ? port->state
           : is_waiting(&ports[port->peer]) ? ports[port->peer].state
                                            : PORT_UNKNOWN;
}

void mark_inactive_ports(struct exam *exam)
{
    for (uint32_t port = 0; port < exam->fabric->ports.count; port++)
        if (waiting_state(exam, port))
            exam->marks[port] |= MARK_EXPLAINED;
}

static void report_inactive(struct exam *exam, uint32_t port)
{
    const char *state = port_state_name(waiting_state(exam, port));
    struct finding *finding =
        exam_report(exam, "inactive-link", SEVERITY_FAULT, exam->marks[port] & MARK_IN_SCOPE,
                    "%s <-> %s is up but in state %s, not Active", exam_label(exam, port).text,
                    exam_label(exam, exam->fabric->ports.items[port].peer).text, state);
    finding_detail(finding, "No subnet manager has configured it, so it carries no data.");
    finding_advise(finding, "See that a subnet manager is running, and look for this port in its "
                            "log. If the link keeps coming back in Init, reseat the cable.");
    finding_text(finding, "state", "%s", state);
    exam_add_cable(exam, finding, port);
}

static void check_inactive(struct exam *exam, const struct graph *graph)
{
    ARRAY(uint32_t) inactive = {0};
    size_t cables = 0, waiting = 0;
    ARRAY_EACH (node, graph->nodes) {
        EACH_PORT_OF (port, exam->fabric, *node) {
            if (!exam_is_first_end(exam, port))
                continue;
            cables++;
            waiting += waiting_state(exam, port) != PORT_UNKNOWN;
            if (waiting_state(exam, port) && !(exam->marks[port] & MARK_IN_ROSTER))
                *ARRAY_ADD(inactive) = port;
        }
    }
    if (waiting > 2 && 2 * waiting > cables && inactive.count) {
        /* In a run, the hosts say this of their own ports. */
        struct finding *finding =
            exam_report(exam, "inactive-link", SEVERITY_FAULT, inactive.count == waiting,
                        "%zu of %zu links are up but not Active", waiting, cables);
        finding_detail(finding, "No subnet manager has configured them, so they carry no data.");
        finding_advise(finding, "Start a subnet manager, or read its log to see why it stopped.");
        finding_number(finding, "links", (double)waiting);
    } else {
        ARRAY_EACH (port, inactive)
            report_inactive(exam, *port);
    }
    ARRAY_FREE(inactive);
}

static void check_silent(struct exam *exam, const struct graph *graph)
{
    place_list places = {0};
    size_t silent = 0;
    bool in_scope = false;
    ARRAY_EACH (node, graph->nodes) {
        EACH_PORT_OF (port, exam->fabric, *node) {
            if (!exam->fabric->ports.items[port].peer_silent)
                continue;
            in_scope |= exam->marks[port] & MARK_IN_SCOPE;
            if (silent++ < PLACES_SHOWN)
                places_add(&places, exam_place(exam, port));
        }
    }
    if (!silent && graph->extent != EXTENT_PARTIAL)
        return;
    struct finding *finding =
        silent ? exam_report(exam, "partial-discovery", SEVERITY_WARNING, in_scope,
                             "Discovery is partial: nothing answered behind %s whose link "
                             "is up",
                             words_counted(silent, "port", "ports").text)
               : exam_report(exam, "partial-discovery", SEVERITY_WARNING, true,
                             "Discovery is partial: some queries went unanswered");
    finding->where = places;
    if (silent)
        exam_detail_places(finding, "Silent: ", silent);
    finding_number(finding, "silent_ports", (double)silent);
    finding_advise(finding, "What did not answer was not checked. Look for a hung node or a bad "
                            "cable there, or give --m-key if it needs a management key.");
}

void check_link_states(struct exam *exam, const struct graph *graph)
{
    check_inactive(exam, graph);
    check_silent(exam, graph);
}
