/* Ports whose MTU differs from most on their network. */
#include "host_checks.h"

static uint64_t network(const struct roster_port *port)
{
    return port->network;
}

static uint32_t mtu_bytes(const struct roster_port *port)
{
    return port->mtu_bytes;
}

static bool check_port(const struct roster_port *port, const void *context, struct problem *problem)
{
    const struct roster_port *usual = majority_unlike(context, port);
    if (!usual)
        return false;
    problem->kind = "host-setup";
    problem->check = "mtu";
    problem->severity = SEVERITY_WARNING;
    PROBLEM_WRITE(problem->text, "the MTU is %u, where others have %u", port->mtu_bytes,
                  usual->mtu_bytes);
    TEXT_COPY(problem->detail, "Each pair is tested at the smaller of its two.");
    problem->advice = port->layer == LAYER_ETHERNET
                          ? "Give the network interfaces the same MTU."
                          : "Check the MTU that the adapter's firmware and the switch port allow.";
    return true;
}

void host_check_mtu(const struct record *record, struct findings *findings)
{
    struct majority majority = {.group = network, .value = mtu_bytes};
    majority_count(&majority, &record->roster);
    problems_of_ports(record, check_port, &majority, findings);
    majority_free(&majority);
}
