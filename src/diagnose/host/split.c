/* Networks that share hosts are rails. Hosts, or parts of one rail, that share none are a split. */
#include "host_checks.h"

struct networks {
    const struct roster *roster;
    struct map port_counts;    /* by network */
    struct census of_siblings; /* the network that most siblings are on */
    uint32_t *island;          /* by port: ports joined by a host or a network lead to one root */
    uint32_t mainland;         /* the root with the most ports */
    struct map left_behind;    /* by network: whether others are cut off from it */
    struct map overlaps;       /* by two networks: whether a host is on both */
};

static bool is_on_network(const struct roster_port *port)
{
    return port_is_usable(port) && port->network != NONE;
}

static uint64_t sibling_of_same_layer(const struct roster_port *port)
{
    return vote_group(port_sibling_key(port), port->layer);
}

/* Reversed, so that of two equal halves the first is the usual one. */
static uint32_t network_value(const struct roster_port *port)
{
    return port->network == NONE ? 0 : INT32_MAX - port->network;
}

static uint32_t island_of(const struct networks *networks, const struct roster_port *port)
{
    uint32_t *island = networks->island, at = (uint32_t)(port - networks->roster->ports.items);
    while (island[at] != at)
        at = island[at] = island[island[at]];
    return at;
}

static void join_first(struct networks *networks, struct map *firsts, uint64_t key, uint32_t index)
{
    const struct roster_port *ports = networks->roster->ports.items;
    if (map_get(firsts, key) == NONE)
        map_put(firsts, key, index);
    uint32_t a = island_of(networks, &ports[index]);
    uint32_t b = island_of(networks, &ports[map_get(firsts, key)]);
    networks->island[GREATER(a, b)] = LESSER(a, b);
}

static void find_islands(struct networks *networks)
{
    const struct roster *roster = networks->roster;
    struct map first_of_host = {0}, first_of_network = {0}, sizes = {0};
    for (uint32_t index = 0; index < roster->ports.count; index++) {
        const struct roster_port *port = &roster->ports.items[index];
        networks->island[index] = index;
        if (!is_on_network(port))
            continue;
        join_first(networks, &first_of_host, text_hash(port->host), index);
        join_first(networks, &first_of_network, port->network, index);
    }
    networks->mainland = NONE;
    ARRAY_EACH (port, roster->ports) {
        if (!is_on_network(port))
            continue;
        uint32_t island = island_of(networks, port);
        tally_add(&sizes, island);
        if (tally_of(&sizes, island) > tally_of(&sizes, networks->mainland))
            networks->mainland = island;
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
        while (end < roster->ports.count && strcmp(ports[end].host, ports[first].host) == 0)
            end++;
        for (size_t a = first; a < end; a++)
            for (size_t b = first; b < end; b++)
                if (is_on_network(&ports[a]) && is_on_network(&ports[b]))
                    tally_add(&networks->overlaps, vote_group(ports[a].network, ports[b].network));
    }
}

/* Device names may differ between hosts, so siblings on two networks prove nothing by themselves.
 * Where no host is on both networks, they are parts of one rail. */
static const struct roster_port *unreachable_sibling(const struct networks *networks,
                                                     const struct roster_port *port)
{
    const struct roster_port *sibling = census_contrast(&networks->of_siblings, port);
    if (sibling && tally_of(&networks->overlaps, vote_group(port->network, sibling->network)))
        return NULL;
    return sibling;
}

/* With one usable port there is nothing to test, and where siblings are each alone the first of
 * them stands for the rail that the others are cut off from. */
static bool is_only_lone_one(const struct networks *networks, const struct roster_port *port)
{
    return networks->port_counts.count > 1 && !tally_of(&networks->left_behind, port->network);
}

static bool judge(const struct roster_port *port, const void *context, struct complaint *complaint)
{
    const struct networks *networks = context;
    if (!is_on_network(port))
        return false;
    bool alone = tally_of(&networks->port_counts, port->network) == 1;
    const struct roster_port *sibling = unreachable_sibling(networks, port);
    complaint->kind = "split-fabric";
    complaint->severity = SEVERITY_FAULT;
    complaint->advice = port->layer == LAYER_ETHERNET
                            ? "Check the interfaces' addresses, VLANs and routes, then the links "
                              "between the switches."
                        : alone ? "Check this port's cable, and what it is plugged into."
                                : "Check the cables and switches that should join the two parts.";
    if (island_of(networks, port) != networks->mainland) {
        COMPLAINT_WRITE(complaint->text, "cut off from %s and the hosts that it reaches",
                        networks->roster->ports.items[networks->mainland].host);
        TEXT_COPY(complaint->detail, "No network joins these hosts to those.");
    } else if (sibling) {
        COMPLAINT_WRITE(complaint->text, "cut off from the rail of %s", sibling->name);
        TEXT_COPY(complaint->detail, "The hosts reach each other only over other rails.");
    } else if (alone && is_only_lone_one(networks, port)) {
        *complaint = (struct complaint){
            .kind = "lone-port",
            .severity = SEVERITY_WARNING,
            .text = "not tested, as no other port of the job is on the same network",
            .advice = "Add a host on that network, or leave the port out with --device."};
    } else {
        return false;
    }
    return true;
}

void host_check_split(const struct record *record, struct findings *findings)
{
    const struct roster *roster = &record->roster;
    struct networks networks = {
        .roster = roster,
        .of_siblings = {.likeness = sibling_of_same_layer, .value = network_value},
        .island = memory_new(roster->ports.count, sizeof(uint32_t))};
    ARRAY_EACH (port, roster->ports)
        if (is_on_network(port))
            tally_add(&networks.port_counts, port->network);
    census_take(&networks.of_siblings, roster);
    find_islands(&networks);
    find_overlaps(&networks);
    ARRAY_EACH (port, roster->ports) {
        const struct roster_port *sibling = unreachable_sibling(&networks, port);
        if (sibling)
            tally_add(&networks.left_behind, sibling->network);
    }
    complaints_about_ports(record, judge, &networks, findings);
    census_free(&networks.of_siblings);
    map_free(&networks.port_counts);
    map_free(&networks.overlaps);
    map_free(&networks.left_behind);
    free(networks.island);
}
