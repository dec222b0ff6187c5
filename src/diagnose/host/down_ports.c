/* Tells a port that has lost its link from a spare that never had one. */
#include "host_checks.h"

enum {
    /* Fewer than one in this many siblings up suggests a few special hosts, not an outage. */
    FEW_SIBLINGS_UP = 4
};

/* What a port with a link can have in common with another port of its host. */
enum shared {
    SHARED_DEVICE,
    SHARED_FUNCTION,
    SHARED_CARD,
    SHARED_MODEL,
    SHARED_COUNT
};

struct link_counts {
    const struct record *record;
    struct map up_on_host, siblings;
    struct map default_routes_on_host;
    struct map siblings_up;     /* by sibling key and how many ports their own host has up */
    struct map hosts_explained; /* those with a down port whose sibling is up */
    struct map up_sharing;      /* by shared_key */
    uint32_t most_up_on_a_host;
};

static uint64_t shared_key(const struct roster_port *port, enum shared shared)
{
    char address[DEVICE_NAME_SIZE];
    TEXT_COPY(address, shared == SHARED_DEVICE || !port->pcie_hop_count ? port->device
                                                                        : port->pcie[0].address);
    if (shared == SHARED_CARD)
        address[strcspn(address, ".")] = '\0';
    uint64_t value = shared == SHARED_MODEL ? histogram_group(port_model(port), port->layer)
                                            : text_hash(address);
    return histogram_group(histogram_group(text_hash(port->host), shared), value);
}

static bool shares_with_a_link(const struct link_counts *counts, const struct roster_port *port,
                               enum shared shared)
{
    return tally_of(&counts->up_sharing, shared_key(port, shared));
}

/* A host with as many links as the others merely has its cable in another socket. */
static uint32_t siblings_up_on_better_hosts(const struct link_counts *counts,
                                            const struct roster_port *port, uint32_t up_here)
{
    uint32_t total = 0;
    for (uint32_t up = up_here + 1; up <= counts->most_up_on_a_host; up++)
        total += tally_of(&counts->siblings_up, histogram_group(port_sibling_key(port), up));
    return total;
}

/* A device that is named without a port number needs only one of its ports. */
static bool is_named_by_device(const struct link_counts *counts, const struct roster_port *port)
{
    const char *list = counts->record->settings.devices;
    for (struct device_choice choice; *list != '^' && devices_next(&list, &choice);)
        if (strcmp(choice.device, port->device) == 0 &&
            (choice.number ? choice.number == port->number
                           : !shares_with_a_link(counts, port, SHARED_DEVICE)))
            return true;
    return false;
}

static bool is_shown_cabled(const struct fabric *fabric, const struct roster_port *port)
{
    return port->fabric_port < fabric->ports.count &&
           fabric->ports.items[port->fabric_port].peer != NONE;
}

/* Why the port must have a link, or NULL. */
static const char *proof_of_use(const struct link_counts *counts, const struct roster_port *port)
{
    uint32_t up_here = tally_of(&counts->up_on_host, text_hash(port->host));
    uint32_t siblings_up = siblings_up_on_better_hosts(counts, port, up_here);
    if (siblings_up * FEW_SIBLINGS_UP >= tally_of(&counts->siblings, port_sibling_key(port)))
        return "though the same port is up on other hosts";
    if (is_named_by_device(counts, port))
        return "though --device names it";
    if (port->named)
        return "though --pairs names it";
    if (is_shown_cabled(&counts->record->fabric, port))
        return "though the topology shows it cabled";
    /* On a host with no link at all, the ports that are spare everywhere are still spare. */
    if (!up_here && (siblings_up || !tally_of(&counts->hosts_explained, text_hash(port->host))))
        return "and its host has no other link";
    return NULL;
}

/* Why the port may not be a spare, or NULL. A whole rail can be down, so siblings that are all
 * down do not settle it. */
static const char *hint_of_use(const struct link_counts *counts, const struct roster_port *port)
{
    uint32_t up_here = tally_of(&counts->up_on_host, text_hash(port->host));
    if (siblings_up_on_better_hosts(counts, port, up_here))
        return "though the same port is up on a few other hosts";
    /* A port keeps its LID when it loses its link. */
    if (port->lid)
        return "though a subnet manager has configured it before";
    if (!shares_with_a_link(counts, port, SHARED_CARD) &&
        shares_with_a_link(counts, port, SHARED_MODEL))
        return "though the host's other cards of this model are in use";
    if (port->layer == LAYER_INFINIBAND && up_here &&
        up_here == tally_of(&counts->default_routes_on_host, text_hash(port->host)))
        return "and its host's only link is the one with the default route";
    return NULL;
}

/* Only a virtual function can be Down while its physical link is up. */
static void describe_virtual_function(bool is_unused, struct problem *problem)
{
    *problem = (struct problem){
        .kind = "host-setup",
        .check = "virtual-function",
        .severity = is_unused ? SEVERITY_NOTE : SEVERITY_FAULT,
        .text = "the virtual function is Down, though its physical link is up",
        .advice = "On the hypervisor, give it node and port GUIDs and the link policy Follow (ip "
                  "link set ... vf N state auto). Check that the subnet manager has virtualisation "
                  "on (virt_enabled 2)."};
}

static bool check_port(const struct roster_port *port, const void *context, struct problem *problem)
{
    const struct link_counts *counts = context;
    if (port->trouble != TROUBLE_DOWN)
        return false;
    const char *proof = proof_of_use(counts, port);
    const char *reason = proof ? proof : hint_of_use(counts, port);
    bool disabled = port->physical_state == PHYSICAL_DISABLED;
    if (port->layer == LAYER_INFINIBAND && port->physical_state == PHYSICAL_LINK_UP) {
        describe_virtual_function(!proof && shares_with_a_link(counts, port, SHARED_FUNCTION),
                                  problem);
        return true;
    }
    if (!reason) {
        *problem = (struct problem){
            .kind = "spare-port", .severity = SEVERITY_NOTE, .text = "no link; taken as a spare"};
        return true;
    }
    problem->kind = "port-down";
    problem->severity = proof ? SEVERITY_FAULT : SEVERITY_WARNING;
    PROBLEM_WRITE(problem->text, "%s, %s", disabled ? "disabled" : "down", reason);
    if (!proof)
        problem->advice = "Check the cable and the switch. If the port is a spare, leave it out "
                          "with --device ^NAME, or accept it with --known.";
    else if (disabled)
        problem->advice = "Enable the port (ibportstate, or ip link for Ethernet), and check that "
                          "it has a cable.";
    else
        problem->advice = "Check the cable at both ends, and that the switch port is enabled.";
    return true;
}

void host_check_down_ports(const struct record *record, struct findings *findings)
{
    struct link_counts counts = {.record = record};
    ARRAY_EACH (port, record->roster.ports) {
        tally_add(&counts.siblings, port_sibling_key(port));
        if (!port_has_link(port))
            continue;
        tally_add(&counts.up_on_host, text_hash(port->host));
        if (port->has_default_route)
            tally_add(&counts.default_routes_on_host, text_hash(port->host));
        for (enum shared shared = 0; shared < SHARED_COUNT; shared++)
            tally_add(&counts.up_sharing, shared_key(port, shared));
    }
    ARRAY_EACH (port, record->roster.ports) {
        uint32_t up = tally_of(&counts.up_on_host, text_hash(port->host));
        counts.most_up_on_a_host = GREATER(counts.most_up_on_a_host, up);
        if (port_has_link(port))
            tally_add(&counts.siblings_up, histogram_group(port_sibling_key(port), up));
    }
    ARRAY_EACH (port, record->roster.ports)
        if (port->trouble == TROUBLE_DOWN && siblings_up_on_better_hosts(&counts, port, 0))
            tally_add(&counts.hosts_explained, text_hash(port->host));
    problems_of_ports(record, check_port, &counts, findings);
    map_free(&counts.up_on_host);
    map_free(&counts.siblings);
    map_free(&counts.default_routes_on_host);
    map_free(&counts.siblings_up);
    map_free(&counts.hosts_explained);
    map_free(&counts.up_sharing);
}
