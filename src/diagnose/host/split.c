/* Finds hosts that no network joins to the rest, and rails that are in several parts. */
#include "host_checks.h"

struct networks {
    const struct roster *roster;
    struct map port_counts;      /* by network */
    struct majority of_siblings; /* the network that most siblings are on */
    uint32_t *component;         /* by port: ports joined by a host or a network lead to one root */
    uint32_t largest;            /* the root with the most ports */
    struct map overlaps;         /* by two networks: whether a host is on both */
    bool is_switchless;          /* every network is one cable between two ports */
};

static bool is_on_network(const struct roster_port *port)
{
    return port_is_usable(port) && port->network != NONE;
}

static uint32_t component_of(const struct networks *networks, const struct roster_port *port)
{
    uint32_t *component = networks->component,
             at = (uint32_t)(port - networks->roster->ports.items);
    while (component[at] != at)
        at = component[at] = component[component[at]];
    return at;
}

static void join_first(struct networks *networks, struct map *firsts, uint64_t key, uint32_t index)
{
    const struct roster_port *ports = networks->roster->ports.items;
    if (map_get(firsts, key) == NONE)
        map_put(firsts, key, index);
    uint32_t a = component_of(networks, &ports[index]);
    uint32_t b = component_of(networks, &ports[map_get(firsts, key)]);
    networks->component[GREATER(a, b)] = LESSER(a, b);
}

static void find_components(struct networks *networks)
{
    const struct roster *roster = networks->roster;
    struct map first_of_host = {0}, first_of_network = {0}, sizes = {0};
    for (uint32_t index = 0; index < roster->ports.count; index++) {
        const struct roster_port *port = &roster->ports.items[index];
        networks->component[index] = index;
        if (!is_on_network(port))
            continue;
        join_first(networks, &first_of_host, text_hash(port->host), index);
        join_first(networks, &first_of_network, port->network, index);
    }
    networks->largest = NONE;
    ARRAY_EACH (port, roster->ports) {
        if (!is_on_network(port))
            continue;
        uint32_t component = component_of(networks, port);
        tally_add(&sizes, component);
        if (tally_of(&sizes, component) > tally_of(&sizes, networks->largest))
            networks->largest = component;
    }
    map_free(&first_of_host);
    map_free(&first_of_network);
    map_free(&sizes);
}

/* The roster keeps a host's ports together. */
static void find_overlaps(struct networks *networks)
{
    const struct roster *roster = networks->roster;
    for (size_t first = 0, end = 0; first < roster->ports.count; first = end) {
        const struct roster_port *ports = roster->ports.items;
        end = roster_host_end(roster, first);
        for (size_t a = first; a < end; a++)
            for (size_t b = first; b < end; b++)
                if (is_on_network(&ports[a]) && is_on_network(&ports[b]))
                    tally_add(&networks->overlaps,
                              histogram_group(ports[a].network, ports[b].network));
    }
}

/* Device names may differ between hosts, so siblings on two networks prove nothing by themselves.
 * Where no host is on both networks, they are parts of one rail, or the cables of a ring. */
static const struct roster_port *unreachable_sibling(const struct networks *networks,
                                                     const struct roster_port *port)
{
    const struct roster_port *sibling = majority_unlike(&networks->of_siblings, port);
    if (!sibling || networks->is_switchless ||
        tally_of(&networks->overlaps, histogram_group(port->network, sibling->network)))
        return NULL;
    return sibling;
}

static bool check_port(const struct roster_port *port, const void *context, struct problem *problem)
{
    const struct networks *networks = context;
    if (!is_on_network(port))
        return false;
    bool alone = tally_of(&networks->port_counts, port->network) == 1;
    const struct roster_port *sibling = unreachable_sibling(networks, port);
    problem->kind = "split-fabric";
    problem->severity = SEVERITY_FAULT;
    problem->advice = port->layer == LAYER_ETHERNET
                          ? "Check the interfaces' addresses, VLANs and routes, then the links "
                            "between the switches."
                      : alone ? "Check this port's cable, and what it is plugged into."
                              : "Check the cables and switches that should join the two parts.";
    if (component_of(networks, port) != networks->largest) {
        PROBLEM_WRITE(problem->text, "cut off from %s and the hosts that it reaches",
                      networks->roster->ports.items[networks->largest].host);
        TEXT_COPY(problem->detail, "No network joins these hosts to those.");
    } else if (sibling) {
        PROBLEM_WRITE(problem->text, "cut off from the rail of %s", sibling->name);
        TEXT_COPY(problem->detail, "The hosts reach each other only over other rails.");
    } else {
        return false;
    }
    return true;
}

void host_check_split(const struct record *record, struct findings *findings)
{
    const struct roster *roster = &record->roster;
    struct networks networks = {.roster = roster,
                                .of_siblings = majority_of_siblings_networks(roster),
                                .component = memory_new(roster->ports.count, sizeof(uint32_t))};
    ARRAY_EACH (port, roster->ports)
        if (is_on_network(port))
            tally_add(&networks.port_counts, port->network);
    networks.is_switchless = true;
    ARRAY_EACH (node, record->fabric.nodes)
        networks.is_switchless &= node->type != NODE_SWITCH;
    ARRAY_EACH (port, roster->ports)
        networks.is_switchless &=
            !is_on_network(port) || tally_of(&networks.port_counts, port->network) == 2;
    find_components(&networks);
    find_overlaps(&networks);
    problems_of_ports(record, check_port, &networks, findings);
    majority_free(&networks.of_siblings);
    map_free(&networks.port_counts);
    map_free(&networks.overlaps);
    free(networks.component);
}
