/* Hosts that are missing, or have no adapter. */
#include "host_checks.h"

static const struct complaint absent = {
    .kind = "absent-host",
    .severity = SEVERITY_FAULT,
    .text = "listed in --hosts, but took no part in the run",
    .advice = "Check that the host is up and that the launcher can start a process there.",
};
static const struct complaint no_device = {
    .kind = "host-setup",
    .check = "device",
    .severity = SEVERITY_FAULT,
    .text = "no RDMA device",
    .advice = "Check that lspci shows the adapter, that its driver is loaded (ibv_devices), and "
              "that --device, if given, names it.",
};

void host_check_presence(const struct record *record, struct findings *findings)
{
    struct map ports_of_host = {0};
    ARRAY_EACH (port, record->roster.ports)
        tally_add(&ports_of_host, text_hash(port->host));
    struct complaints complaints = {.record = record};
    ARRAY_EACH (host, record->roster.hosts) {
        if (host->absent)
            complaints_add(&complaints, &absent, place_of_host(host->name));
        else if (!tally_of(&ports_of_host, text_hash(host->name)))
            complaints_add(&complaints, &no_device, place_of_host(host->name));
    }
    complaints_report(&complaints, findings);
    map_free(&ports_of_host);
}
