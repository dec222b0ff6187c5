/* Ports that had to be driven from a processor far from their adapter. */
#include "host_checks.h"

static bool check_port(const struct roster_port *port, const void *context, struct problem *problem)
{
    (void)context;
    *problem = (struct problem){
        .kind = "host-setup",
        .check = "numa",
        .severity = SEVERITY_WARNING,
        .text = "the job has no CPU on the adapter's NUMA node",
        .detail = "Traffic crosses between processors, which can lower rates and add latency.",
        .advice = "Give the job whole nodes, or a core near each adapter."};
    return port_is_usable(port) && port->bound_far;
}

void host_check_numa(const struct record *record, struct findings *findings)
{
    problems_of_ports(record, check_port, NULL, findings);
}
