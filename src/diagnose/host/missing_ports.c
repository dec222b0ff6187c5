/* Hosts with fewer ports than their like, as when an adapter has dropped off the bus. */
#include "host_checks.h"
#include "ibmatrix/words.h"

struct inventory {
    struct map listed, up; /* counts, by host */
    struct map has_sibling;
    struct map example; /* a host, by its GPUs and its count of ports up */
    struct vote usual;  /* of the ports up, among hosts with as many GPUs */
};

static void take_inventory(const struct roster *roster, struct inventory *inventory)
{
    ARRAY_EACH (port, roster->ports) {
        if (!port_was_inspected(port))
            continue;
        uint64_t host = text_hash(port->host);
        tally_add(&inventory->listed, host);
        tally_add(&inventory->has_sibling, vote_group(host, port_sibling_key(port)));
        if (port->trouble != TROUBLE_DOWN)
            tally_add(&inventory->up, host);
    }
    ARRAY_EACH (host, roster->hosts) {
        uint32_t up = tally_of(&inventory->up, text_hash(host->name));
        if (!up)
            continue;
        vote_cast(&inventory->usual, host->gpu_count, up);
        map_put(&inventory->example, vote_group(host->gpu_count, up),
                (uint32_t)(host - roster->hosts.items));
    }
}

static void name_missing(const struct roster *roster, const struct inventory *inventory,
                         const char *host, const char *example, struct complaint *complaint)
{
    size_t length = 0, size = sizeof complaint->detail;
    ARRAY_EACH (port, roster->ports)
        if (length < size && port->trouble != TROUBLE_DOWN && strcmp(port->host, example) == 0 &&
            !tally_of(&inventory->has_sibling, vote_group(text_hash(host), port_sibling_key(port))))
            length += (size_t)snprintf(complaint->detail + length, size - length, "%s%s:%u",
                                       length ? ", " : "Not there, going by the device names: ",
                                       port->device, port->number);
}

void host_check_missing_ports(const struct record *record, struct findings *findings)
{
    const struct roster *roster = &record->roster;
    struct inventory inventory = {0};
    take_inventory(roster, &inventory);
    struct complaints complaints = {.record = record};
    ARRAY_EACH (host, roster->hosts) {
        uint32_t listed = tally_of(&inventory.listed, text_hash(host->name));
        uint32_t usual = vote_winner(&inventory.usual, host->gpu_count);
        if (!listed || listed >= usual)
            continue;
        /* Without a majority, or with far fewer ports, it may well be another kind of host. */
        bool is_like =
            2 * listed >= usual && 2 * vote_count(&inventory.usual, host->gpu_count, usual) >
                                       vote_total(&inventory.usual, host->gpu_count);
        struct complaint complaint = {
            .kind = "host-setup",
            .check = "device",
            .severity = is_like ? SEVERITY_FAULT : SEVERITY_WARNING,
            .advice = "Look for the adapter in lspci and in the kernel log. If the hosts differ by "
                      "design, choose the ports that they share with --device."};
        COMPLAINT_WRITE(complaint.text, "%s, where like hosts have %u",
                        words_counted(listed, "port", "ports").text, usual);
        uint32_t example = map_get(&inventory.example, vote_group(host->gpu_count, usual));
        name_missing(roster, &inventory, host->name, roster->hosts.items[example].name, &complaint);
        complaints_add(&complaints, &complaint, place_of_host(host->name));
    }
    complaints_report(&complaints, findings);
    map_free(&inventory.listed);
    map_free(&inventory.up);
    map_free(&inventory.has_sibling);
    map_free(&inventory.example);
    vote_free(&inventory.usual);
}
