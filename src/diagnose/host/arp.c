/* RoCE interfaces of one host that share an IP network and answer ARP for each other. A peer may
 * then send one port's packets to the other, which drops them. */
#include "host_checks.h"

static uint64_t host_network(const struct roster_port *port)
{
    return histogram_group(text_hash(port->host), roster_ip_network(port));
}

/* IPv6 has no such habit. */
static bool answers_for_others(const struct roster_port *port)
{
    return port_is_usable(port) && port->answers_arp_for_others && roster_ip_network(port) &&
           !port->gid[0];
}

static bool check_port(const struct roster_port *port, const void *context, struct problem *problem)
{
    const struct map *tally = context;
    *problem = (struct problem){
        .kind = "host-setup",
        .check = "arp",
        .severity = SEVERITY_WARNING,
        .text = "interfaces of one host share an IP network, and answer ARP for each other",
        .detail = "Peers may send one port's packets to the other, so that pairs fail at random.",
        .advice = "Give each port an IP network of its own, or set net.ipv4.conf.all.arp_ignore=1 "
                  "and arp_announce=2 and route by source address."};
    /* Several devices may stand on one interface. */
    return answers_for_others(port) &&
           tally_of(tally, host_network(port)) >
               tally_of(tally, histogram_group(host_network(port), text_hash(port->interface)));
}

void host_check_arp(const struct record *record, struct findings *findings)
{
    struct map tally = {0};
    ARRAY_EACH (port, record->roster.ports) {
        if (!answers_for_others(port))
            continue;
        tally_add(&tally, host_network(port));
        tally_add(&tally, histogram_group(host_network(port), text_hash(port->interface)));
    }
    problems_of_ports(record, check_port, &tally, findings);
    map_free(&tally);
}
