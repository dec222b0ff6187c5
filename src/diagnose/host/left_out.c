/* What the run could not test on a host, and why. */
#include "host_checks.h"

struct access {
    struct map mad_ports; /* by network */
    bool any_verbs;
};

static bool check_without_mads(const struct roster_port *port, const void *context,
                               struct problem *problem)
{
    const struct access *access = context;
    if (!port_is_usable(port) || port->has_mad)
        return false;
    const char *also_lost = tally_of(&access->mad_ports, port->network) ? ""
                            : port->fabric_port != NONE                 ? " and port counters"
                                                        : ", topology, routes and port counters";
    problem->kind = "left-out";
    problem->check = "umad";
    problem->severity = SEVERITY_NOTE;
    PROBLEM_WRITE(problem->text, "MAD pings%s were left out, as %s", also_lost,
                  *port->mad_detail ? port->mad_detail : "umad cannot be used");
    TEXT_COPY(problem->detail, "Reachability was tested with verbs instead.");
    if (port->fabric_port == NONE && port->layer == LAYER_ETHERNET)
        problem->advice = "For findings by switch, give Slurm's topology.conf with --topology.";
    else if (port->fabric_port == NONE)
        problem->advice = "For findings by cable, give the fabric with --topology and --routes.";
    return true;
}

static bool check_without_verbs(const struct roster_port *port, const void *context,
                                struct problem *problem)
{
    const struct access *access = context;
    if (!port_is_usable(port) || port->has_verbs)
        return false;
    problem->kind = access->any_verbs ? "host-setup" : "left-out";
    problem->check = "device-node";
    problem->severity = access->any_verbs ? SEVERITY_FAULT : SEVERITY_WARNING;
    TEXT_COPY(problem->text, "only pinged, as its verbs device cannot be opened");
    if (*port->trouble_detail)
        PROBLEM_WRITE(problem->detail, "Cause: %s.", port->trouble_detail);
    problem->advice = "Load ib_uverbs, install the adapter's libibverbs provider, and let the job "
                      "open /dev/infiniband/uverbs*.";
    return true;
}

static bool check_off_fabric(const struct roster_port *port, const void *context,
                             struct problem *problem)
{
    (void)context;
    bool is_front_end = port->trouble == TROUBLE_FRONT_END;
    *problem = (struct problem){.kind = "left-out",
                                .check = is_front_end ? "front-end" : "nvlink",
                                .severity = SEVERITY_NOTE,
                                .advice = "To test such a port, name it with --device."};
    PROBLEM_WRITE(problem->text, "left out as %s",
                  is_front_end ? "the front end, which carries the host's default route"
                               : "the management ports of the host's NVLink switches");
    return roster_port_is_left_out(port);
}

static void note_gpus(const struct record *record, struct findings *findings)
{
    static const struct problem has_gpus = {
        .kind = "left-out",
        .check = "gpu",
        .severity = SEVERITY_NOTE,
        .text = "only host memory was tested, not the GPUs'",
        .advice = "To test GPUDirect RDMA, run again with --memory gpu."};
    struct problems problems = {.record = record};
    ARRAY_EACH (host, record->roster.hosts)
        if (host->gpu_count && record->settings.memory == MEMORY_HOST)
            problems_add(&problems, &has_gpus, place_of_host(host->name));
    problems_report(&problems, findings);
}

void host_check_left_out(const struct record *record, struct findings *findings)
{
    struct access access = {0};
    ARRAY_EACH (port, record->roster.ports) {
        access.any_verbs |= port->has_verbs;
        if (port_is_usable(port) && port->has_mad)
            tally_add(&access.mad_ports, port->network);
    }
    if (record->settings.tests & ~(1U << TEST_PING))
        problems_of_ports(record, check_without_verbs, &access, findings);
    problems_of_ports(record, check_off_fabric, NULL, findings);
    problems_of_ports(record, check_without_mads, &access, findings);
    note_gpus(record, findings);
    map_free(&access.mad_ports);
}
