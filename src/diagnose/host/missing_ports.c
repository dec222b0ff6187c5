/* Hosts with fewer ports than their like, as when an adapter has dropped off the bus. */
#include "host_checks.h"
#include "ibmatrix/words.h"

struct inventory {
    struct map listed, up; /* counts, by host */
    struct map has_sibling;
    struct map example;     /* a host, by its GPUs and its count of ports up */
    struct histogram usual; /* of the ports up, among hosts with as many GPUs */
    struct histogram gpus;
};

/* The GPU count of the hosts to compare this one with. A PCIe switch that fails takes GPUs and
 * adapters with it, so a host with a few GPUs less than most is compared with those. */
static uint32_t like_hosts(const struct inventory *inventory, const struct roster_host *host)
{
    uint32_t usual = histogram_majority(&inventory->gpus, 0);
    return host->gpu_count < usual && 2U * host->gpu_count > usual ? usual : host->gpu_count;
}

static void take_inventory(const struct roster *roster, struct inventory *inventory)
{
    ARRAY_EACH (port, roster->ports) {
        if (!port_was_inspected(port) || roster_port_is_left_out(port))
            continue;
        uint64_t host = text_hash(port->host);
        tally_add(&inventory->listed, host);
        tally_add(&inventory->has_sibling, histogram_group(host, port_sibling_key(port)));
        if (port->trouble != TROUBLE_DOWN)
            tally_add(&inventory->up, host);
    }
    ARRAY_EACH (host, roster->hosts)
        if (host->gpu_count)
            histogram_add(&inventory->gpus, 0, host->gpu_count);
    ARRAY_EACH (host, roster->hosts) {
        uint32_t up = tally_of(&inventory->up, text_hash(host->name));
        if (!up)
            continue;
        histogram_add(&inventory->usual, like_hosts(inventory, host), up);
        map_put(&inventory->example, histogram_group(like_hosts(inventory, host), up),
                (uint32_t)(host - roster->hosts.items));
    }
}

static void name_missing(const struct roster *roster, const struct inventory *inventory,
                         const char *host, const char *example, struct problem *problem)
{
    size_t length = 0, size = sizeof problem->detail;
    ARRAY_EACH (port, roster->ports)
        if (length < size && port_has_link(port) && strcmp(port->host, example) == 0 &&
            !tally_of(&inventory->has_sibling,
                      histogram_group(text_hash(host), port_sibling_key(port))))
            length += (size_t)snprintf(problem->detail + length, size - length, "%s%s:%u",
                                       length ? ", " : "Not there, going by the device names: ",
                                       port->device, port->number);
}

void host_check_missing_ports(const struct record *record, struct findings *findings)
{
    const struct roster *roster = &record->roster;
    struct inventory inventory = {0};
    take_inventory(roster, &inventory);
    struct map reported = hosts_in_findings(findings, "host-setup");
    struct problems problems = {.record = record};
    ARRAY_EACH (host, roster->hosts) {
        uint32_t listed = tally_of(&inventory.listed, text_hash(host->name));
        uint32_t like = like_hosts(&inventory, host);
        uint32_t usual = histogram_majority(&inventory.usual, like);
        if (listed >= usual || !listed || tally_of(&reported, text_hash(host->name)))
            continue;
        /* Without a majority, or with far fewer ports, it may well be another kind of host. */
        bool is_like = 2 * listed >= usual && 2 * histogram_count(&inventory.usual, like, usual) >
                                                  histogram_total(&inventory.usual, like);
        struct problem problem = {
            .kind = is_like ? "host-setup" : "untested",
            .check = "device",
            .severity = is_like ? SEVERITY_FAULT : SEVERITY_WARNING,
            .advice = "Look for the adapter in lspci and in the kernel log. If the hosts differ by "
                      "design, choose the ports that they share with --device, or use --known."};
        PROBLEM_WRITE(problem.text, "%s, where like hosts have %u",
                      words_counted(listed, "port", "ports").text, usual);
        uint32_t example = map_get(&inventory.example, histogram_group(like, usual));
        name_missing(roster, &inventory, host->name, roster->hosts.items[example].name, &problem);
        problems_add(&problems, &problem, place_of_host(host->name));
    }
    problems_report(&problems, findings);
    map_free(&inventory.listed);
    map_free(&inventory.up);
    map_free(&inventory.has_sibling);
    map_free(&inventory.example);
    histogram_free(&inventory.usual);
    histogram_free(&inventory.gpus);
    map_free(&reported);
}
