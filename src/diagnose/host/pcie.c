/* PCIe links above an adapter that trained below what both their ends can do. */
#include "host_checks.h"

struct pcie_link {
    const char *address; /* of its lower end */
    float gigatransfers, gigatransfers_max;
    unsigned lanes, lanes_max;
};

/* Hops pair up into links; between one pair and the next lies the inside of a PCIe switch. */
static bool find_reduced_link(const struct roster_port *port, struct pcie_link *link)
{
    for (unsigned i = 0; i + 1 < port->pcie_hop_count; i += 2) {
        const struct pcie_hop *lower = &port->pcie[i], *upper = &port->pcie[i + 1];
        *link = (struct pcie_link){lower->address, lower->gigatransfers,
                                   LESSER(lower->gigatransfers_max, upper->gigatransfers_max),
                                   lower->lanes, LESSER(lower->lanes_max, upper->lanes_max)};
        if (link->gigatransfers > 0 && link->lanes &&
            (link->gigatransfers < link->gigatransfers_max || link->lanes < link->lanes_max))
            return true;
    }
    return false;
}

struct sibling_counts {
    const struct record *record;
    struct map all, reduced_alike;
    float *best_gbps; /* by port; NULL until a port's PCIe path limits it */
};

static bool is_limited(const struct roster_port *port)
{
    return port->pcie_gbps > 0 && port->pcie_gbps < port->link_gbps;
}

static float *find_best_rates(const struct record *record)
{
    float *best = memory_new(record->roster.ports.count, sizeof *best);
    ARRAY_EACH (each, record->results.all) {
        /* A retest from host memory avoids the GPU's link, which may be the ceiling. */
        if (!test_kinds[each->test].is_stream || each->status != STATUS_OK ||
            results_round(&record->results, each)->variant.host_memory)
            continue;
        best[each->src] = GREATER(best[each->src], each->value);
        best[each->dst] = GREATER(best[each->dst], each->value);
    }
    return best;
}

/* A hypervisor may make the readings up. The estimate assumes 256-byte payloads, and no payload
 * size gains more than an eighth on that. */
static bool is_disproved(const struct sibling_counts *counts, const struct roster_port *port)
{
    return is_limited(port) &&
           counts->best_gbps[port - counts->record->roster.ports.items] > 1.125 * port->pcie_gbps;
}

static uint64_t reduction_key(const struct roster_port *port, const struct pcie_link *link)
{
    return histogram_group(histogram_group(port_sibling_key(port), link->lanes),
                           (uint64_t)link->gigatransfers);
}

static bool check_port(const struct roster_port *port, const void *context, struct problem *problem)
{
    const struct sibling_counts *counts = context;
    struct pcie_link link;
    if (!port_has_link(port) || is_disproved(counts, port))
        return false;
    if (!find_reduced_link(port, &link)) {
        problem->kind = "pcie-limit";
        problem->severity = SEVERITY_NOTE;
        PROBLEM_WRITE(problem->text, "PCIe carries about %.0f of the link's %.0f Gb/s",
                      port->pcie_gbps, port->link_gbps);
        TEXT_COPY(problem->detail, "That lowers the expected rate. No PCIe link runs below what "
                                   "both of its ends support.");
        return is_limited(port);
    }
    /* A slot that is wired narrower than its bridge looks the same, and does so on every host. That
     * is harmless only while it carries the link's rate. */
    uint32_t siblings = tally_of(&counts->all, port_sibling_key(port));
    bool all_alike =
        siblings > 1 && tally_of(&counts->reduced_alike, reduction_key(port, &link)) == siblings;
    problem->kind = "host-setup";
    problem->check = "pcie";
    problem->severity = all_alike && !is_limited(port) ? SEVERITY_WARNING : SEVERITY_FAULT;
    PROBLEM_WRITE(problem->text,
                  "the PCIe link above %s runs at %g GT/s x%u, though both ends support "
                  "%g GT/s x%u",
                  link.address, link.gigatransfers, link.lanes, link.gigatransfers_max,
                  link.lanes_max);
    problem->advice = all_alike ? "Every host is alike, so check how the slot is wired and its "
                                  "BIOS settings. Accept a narrow slot with --known."
                                : "Reseat the card or its riser, and check the slot's BIOS "
                                  "settings. lspci -vv shows the link as LnkSta.";
    return true;
}

void host_check_pcie(const struct record *record, struct findings *findings)
{
    struct sibling_counts counts = {.record = record};
    ARRAY_EACH (port, record->roster.ports) {
        struct pcie_link link;
        if (!counts.best_gbps && is_limited(port))
            counts.best_gbps = find_best_rates(record);
        tally_add(&counts.all, port_sibling_key(port));
        if (find_reduced_link(port, &link))
            tally_add(&counts.reduced_alike, reduction_key(port, &link));
    }
    problems_of_ports(record, check_port, &counts, findings);
    free(counts.best_gbps);
    map_free(&counts.all);
    map_free(&counts.reduced_alike);
}
