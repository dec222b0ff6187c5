/* Hosts that are missing, or lack an adapter that must be there. */
#include "host_checks.h"

static const struct problem absent = {
    .kind = "absent-host",
    .severity = SEVERITY_FAULT,
    .text = "listed in --hosts, but took no part in the run",
    .advice = "Check that the host is up and that the launcher can start a process there.",
};

struct inventory {
    const struct settings *settings;
    struct map ports, left_out; /* counts, by host */
    struct map devices;         /* by device_key, with the port's number and with 0 */
    struct map cabled;          /* by host: the ports that a topology file shows */
};

static uint64_t device_key(const char *host, const char *device, unsigned number)
{
    return histogram_group(text_hash(host), histogram_group(text_hash(device), number));
}

/* A live subnet also shows the adapters that a container or a batch job was not given, so only a
 * file counts. Its names need not be the host's own, so ports are counted and not matched. */
static void count_cabled(const struct record *record, struct inventory *inventory)
{
    const struct fabric *fabric = &record->fabric;
    if (*record->settings.devices || !fabric->subnets.count || fabric->subnets.items->sm_asked ||
        fabric->subnets.items->extent != EXTENT_WHOLE)
        return;
    struct roster shown = {0};
    roster_from_fabric(&shown, fabric);
    ARRAY_EACH (port, shown.ports)
        tally_add(&inventory->cabled, text_host_hash(port->host));
    roster_free(&shown);
}

static void list_missing_devices(const struct inventory *inventory, const char *host,
                                 const char *list, struct problem *problem)
{
    size_t length = 0, size = sizeof problem->text;
    for (struct device_choice choice; *list != '^' && devices_next(&list, &choice);)
        if (length < size &&
            !tally_of(&inventory->devices, device_key(host, choice.device, choice.number)))
            length += (size_t)snprintf(problem->text + length, size - length, "%s%s%s%.0u",
                                       length ? ", " : "no ", choice.device,
                                       choice.number ? ":" : "", choice.number);
    if (length && length < size)
        snprintf(problem->text + length, size - length, ", which --device names");
}

static bool lacks_an_adapter(const struct inventory *inventory, const struct roster_host *of,
                             struct problem *problem)
{
    const char *host = of->name;
    const char *devices = *of->devices ? of->devices : inventory->settings->devices;
    *problem = (struct problem){.kind = "host-setup",
                                .check = "device",
                                .severity = SEVERITY_FAULT,
                                .advice = "Check that lspci shows the adapter, and that "
                                          "ibv_devices lists it under the name that you expect."};
    list_missing_devices(inventory, host, devices, problem);
    if (*problem->text)
        return true;
    uint32_t ports = tally_of(&inventory->ports, text_hash(host));
    uint32_t cabled = tally_of(&inventory->cabled, text_host_hash(host));
    if (!ports && tally_of(&inventory->left_out, text_hash(host)))
        TEXT_COPY(problem->text, "no RDMA device on the fabric, only ones that are left out");
    else if (!ports)
        PROBLEM_WRITE(problem->text, "no RDMA device%s",
                      strlen(devices) > 1 ? " but those that --device leaves out" : "");
    else if (ports < cabled)
        PROBLEM_WRITE(problem->text, "only %u of the %u ports that the topology shows cabled",
                      ports, cabled);
    return *problem->text;
}

void host_check_presence(const struct record *record, struct findings *findings)
{
    struct inventory inventory = {.settings = &record->settings};
    bool hosts_were_inspected = !record->roster.ports.count;
    ARRAY_EACH (port, record->roster.ports) {
        hosts_were_inspected |= port_was_inspected(port);
        tally_add(roster_port_is_left_out(port) ? &inventory.left_out : &inventory.ports,
                  text_hash(port->host));
        tally_add(&inventory.devices, device_key(port->host, port->device, port->number));
        tally_add(&inventory.devices, device_key(port->host, port->device, 0));
    }
    if (hosts_were_inspected)
        count_cabled(record, &inventory);
    struct problems problems = {.record = record};
    ARRAY_EACH (host, record->roster.hosts) {
        struct problem problem;
        if (host->absent)
            problems_add(&problems, &absent, place_of_host(host->name));
        else if (hosts_were_inspected && lacks_an_adapter(&inventory, host, &problem))
            problems_add(&problems, &problem, place_of_host(host->name));
    }
    problems_report(&problems, findings);
    map_free(&inventory.ports);
    map_free(&inventory.left_out);
    map_free(&inventory.devices);
    map_free(&inventory.cabled);
}
