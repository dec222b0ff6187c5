/* What the run could not test on a host, and why. */
#include "host_checks.h"

struct access {
    struct map mad_ports; /* by network */
    bool any_verbs;
};

static bool judge_without_mads(const struct roster_port *port, const void *context,
                               struct complaint *complaint)
{
    const struct access *access = context;
    if (!port_is_usable(port) || port->has_mad)
        return false;
    const char *also_lost = tally_of(&access->mad_ports, port->network) ? ""
                            : port->fabric_port != NONE                 ? " and port counters"
                                                        : ", topology, routes and port counters";
    complaint->kind = "left-out";
    complaint->check = "umad";
    complaint->severity = SEVERITY_NOTE;
    COMPLAINT_WRITE(complaint->text, "MAD pings%s were left out, as %s", also_lost,
                    *port->mad_detail ? port->mad_detail : "umad cannot be used");
    TEXT_COPY(complaint->detail, "Reachability was tested with verbs instead.");
    if (port->fabric_port == NONE && port->layer == LAYER_ETHERNET)
        complaint->advice = "For findings by switch, give Slurm's topology.conf with --topology.";
    else if (port->fabric_port == NONE)
        complaint->advice = "For findings by cable, give the fabric with --topology and --routes.";
    return true;
}

static bool judge_without_verbs(const struct roster_port *port, const void *context,
                                struct complaint *complaint)
{
    const struct access *access = context;
    if (!port_is_usable(port) || port->has_verbs)
        return false;
    complaint->kind = access->any_verbs ? "host-setup" : "left-out";
    complaint->check = "device-node";
    complaint->severity = access->any_verbs ? SEVERITY_FAULT : SEVERITY_WARNING;
    TEXT_COPY(complaint->text, "only pinged, as its verbs device cannot be opened");
    if (*port->trouble_detail)
        COMPLAINT_WRITE(complaint->detail, "Cause: %s.", port->trouble_detail);
    complaint->advice =
        "Load ib_uverbs, install the adapter's libibverbs provider, and let the job "
        "open /dev/infiniband/uverbs*.";
    return true;
}

static void note_gpus(const struct record *record, struct findings *findings)
{
    static const struct complaint has_gpus = {
        .kind = "left-out",
        .check = "gpu",
        .severity = SEVERITY_NOTE,
        .text = "only host memory was tested, not the GPUs'",
        .advice = "To test GPUDirect RDMA, use ib_write_bw --use_cuda or nccl-tests."};
    struct complaints complaints = {.record = record};
    ARRAY_EACH (host, record->roster.hosts)
        if (host->gpu_count)
            complaints_add(&complaints, &has_gpus, place_of_host(host->name));
    complaints_report(&complaints, findings);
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
        complaints_about_ports(record, judge_without_verbs, &access, findings);
    complaints_about_ports(record, judge_without_mads, &access, findings);
    note_gpus(record, findings);
    map_free(&access.mad_ports);
}
