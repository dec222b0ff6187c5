/* Hosts whose ports are on each other's networks. Traffic passes, but applications that pair
 * adapters by name fail. */
#include "host_checks.h"

struct rails {
    struct majority networks;
    struct map reported_hosts;
    struct map misplaced; /* by host and network: ports that are there, unlike their siblings */
};

/* Where device names are arbitrary, no network has two thirds of a port's siblings. */
static const struct roster_port *sibling_elsewhere(const struct rails *rails,
                                                   const struct roster_port *port)
{
    const struct majority *networks = &rails->networks;
    const struct roster_port *usual = majority_unlike(networks, port);
    return usual && majority_share(networks, usual) > 0.66 ? usual : NULL;
}

static bool check_port(const struct roster_port *port, const void *context, struct problem *problem)
{
    const struct rails *rails = context;
    const struct roster_port *usual = sibling_elsewhere(rails, port);
    *problem = (struct problem){
        .kind = "miscabled",
        .severity = SEVERITY_WARNING,
        .text = "the rails are swapped, compared with the other hosts",
        .detail = "Each port was tested on the rail that it is really on.",
        .advice = "Swap the cables, or the devices' names if the cables are right."};
    return usual && !tally_of(&rails->reported_hosts, text_hash(port->host)) &&
           tally_of(&rails->misplaced, histogram_group(text_hash(port->host), usual->network));
}

void host_check_swapped_rails(const struct record *record, struct findings *findings)
{
    struct rails rails = {.networks = majority_of_siblings_networks(&record->roster),
                          .reported_hosts = hosts_in_findings(findings, "miscabled")};
    ARRAY_EACH (port, record->roster.ports)
        if (sibling_elsewhere(&rails, port))
            tally_add(&rails.misplaced, histogram_group(text_hash(port->host), port->network));
    problems_of_ports(record, check_port, &rails, findings);
    majority_free(&rails.networks);
    map_free(&rails.reported_hosts);
    map_free(&rails.misplaced);
}
