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
    struct map all, reduced_alike;
};

static uint64_t reduction_key(const struct roster_port *port, const struct pcie_link *link)
{
    return vote_group(vote_group(port_sibling_key(port), link->lanes),
                      (uint64_t)link->gigatransfers);
}

static bool judge(const struct roster_port *port, const void *context, struct complaint *complaint)
{
    const struct sibling_counts *counts = context;
    struct pcie_link link;
    if (port->trouble == TROUBLE_DOWN)
        return false;
    if (!find_reduced_link(port, &link)) {
        complaint->kind = "pcie-limit";
        complaint->severity = SEVERITY_NOTE;
        COMPLAINT_WRITE(complaint->text, "PCIe carries about %.0f of the link's %.0f Gb/s",
                        port->pcie_gbps, port->link_gbps);
        TEXT_COPY(complaint->detail, "That lowers the expected rate. No PCIe link runs below what "
                                     "both of its ends support.");
        return port->pcie_gbps > 0 && port->pcie_gbps < port->link_gbps;
    }
    /* A slot that is wired narrower than its bridge looks the same, and does so on every host. */
    uint32_t siblings = tally_of(&counts->all, port_sibling_key(port));
    bool all_alike =
        siblings > 1 && tally_of(&counts->reduced_alike, reduction_key(port, &link)) == siblings;
    complaint->kind = "host-setup";
    complaint->check = "pcie";
    complaint->severity = all_alike ? SEVERITY_WARNING : SEVERITY_FAULT;
    COMPLAINT_WRITE(complaint->text,
                    "the PCIe link above %s runs at %g GT/s x%u, though both ends support "
                    "%g GT/s x%u",
                    link.address, link.gigatransfers, link.lanes, link.gigatransfers_max,
                    link.lanes_max);
    complaint->advice = all_alike ? "Every host is alike, so check how the slot is wired and its "
                                    "BIOS settings."
                                  : "Reseat the card or its riser, and check the slot's BIOS "
                                    "settings. lspci -vv shows the link as LnkSta.";
    return true;
}

void host_check_pcie(const struct record *record, struct findings *findings)
{
    struct sibling_counts counts = {0};
    ARRAY_EACH (port, record->roster.ports) {
        struct pcie_link link;
        tally_add(&counts.all, port_sibling_key(port));
        if (find_reduced_link(port, &link))
            tally_add(&counts.reduced_alike, reduction_key(port, &link));
    }
    complaints_about_ports(record, judge, &counts, findings);
    map_free(&counts.all);
    map_free(&counts.reduced_alike);
}
