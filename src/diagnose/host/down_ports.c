/* Tells a port that has lost its link from a spare that never had one. */
#include "host_checks.h"

enum {
    /* Fewer than one in this many siblings up suggests a few special hosts, not an outage. */
    FEW_SIBLINGS_UP = 4
};

struct link_counts {
    struct map up_on_host, siblings;
    struct map siblings_up;     /* by sibling key and how many ports their own host has up */
    struct map hosts_explained; /* those with a down port whose sibling is up */
    uint32_t most_up_on_a_host;
};

/* A host with as many links as the others merely has its cable in another socket. */
static uint32_t siblings_up_on_better_hosts(const struct link_counts *counts,
                                            const struct roster_port *port, uint32_t up_here)
{
    uint32_t total = 0;
    for (uint32_t up = up_here + 1; up <= counts->most_up_on_a_host; up++)
        total += tally_of(&counts->siblings_up, vote_group(port_sibling_key(port), up));
    return total;
}

static bool judge(const struct roster_port *port, const void *context, struct complaint *complaint)
{
    const struct link_counts *counts = context;
    if (port->trouble != TROUBLE_DOWN)
        return false;
    uint32_t up_here = tally_of(&counts->up_on_host, text_hash(port->host));
    uint32_t siblings = tally_of(&counts->siblings, port_sibling_key(port));
    uint32_t siblings_up = siblings_up_on_better_hosts(counts, port, up_here);
    bool in_use_elsewhere = siblings_up * FEW_SIBLINGS_UP >= siblings;
    /* On a host with no link at all, the ports that are spare everywhere are still spare. */
    bool cut_off = !up_here && !tally_of(&counts->hosts_explained, text_hash(port->host));
    if (!siblings_up && !cut_off) {
        *complaint = (struct complaint){
            .kind = "spare-port", .severity = SEVERITY_NOTE, .text = "no link; taken as a spare"};
        return true;
    }
    bool disabled = port->physical_state == PHYSICAL_DISABLED;
    complaint->kind = "port-down";
    complaint->severity = in_use_elsewhere || !up_here ? SEVERITY_FAULT : SEVERITY_WARNING;
    COMPLAINT_WRITE(complaint->text, "%s, %s", disabled ? "disabled" : "down",
                    !siblings_up       ? "and its host has no other link"
                    : in_use_elsewhere ? "though the same port is up on other hosts"
                                       : "though the same port is up on a few other hosts");
    complaint->advice = disabled
                            ? "Enable the port (ibportstate, or ip link for Ethernet), and check "
                              "that it has a cable."
                            : "Check the cable at both ends, and that the switch port is enabled.";
    return true;
}

void host_check_down_ports(const struct record *record, struct findings *findings)
{
    struct link_counts counts = {0};
    ARRAY_EACH (port, record->roster.ports) {
        tally_add(&counts.siblings, port_sibling_key(port));
        if (port->trouble != TROUBLE_DOWN)
            tally_add(&counts.up_on_host, text_hash(port->host));
    }
    ARRAY_EACH (port, record->roster.ports) {
        uint32_t up = tally_of(&counts.up_on_host, text_hash(port->host));
        counts.most_up_on_a_host = GREATER(counts.most_up_on_a_host, up);
        if (port->trouble != TROUBLE_DOWN)
            tally_add(&counts.siblings_up, vote_group(port_sibling_key(port), up));
    }
    ARRAY_EACH (port, record->roster.ports)
        if (port->trouble == TROUBLE_DOWN && siblings_up_on_better_hosts(&counts, port, 0))
            tally_add(&counts.hosts_explained, text_hash(port->host));
    complaints_about_ports(record, judge, &counts, findings);
    map_free(&counts.up_on_host);
    map_free(&counts.siblings);
    map_free(&counts.siblings_up);
    map_free(&counts.hosts_explained);
}
