/* Tells rails from the parts of a broken fabric. A part is put back into its network, so that the
 * pairs across the break are tested and fail. */
#include "networks.h"

/* What ports can have in common. A network counts its ports by each. */
enum trait {
    TRAIT_HOST,
    TRAIT_DEVICE,
    TRAIT_LID,
    TRAIT_IP_NETWORK,
    TRAIT_COUNT
};

/* No host has more ports than this on a network, as far as the comparisons go. */
enum {
    HOST_PORTS_MAX = 32
};

struct network {
    uint32_t number;
    const struct roster_port *first;
    bool began_alone; /* its first set was a single port */
    struct map tallies;
    uint32_t hosts_with_more_than[HOST_PORTS_MAX + 1]; /* by a number of ports */
    uint16_t lowest_lid, highest_lid;
};

/* How a set stands to a network that it cannot reach, from the furthest to the closest. */
enum relation {
    PROVEN_APART,
    ANOTHER_RAIL,
    PERHAPS_ANOTHER_RAIL,
    PART_LONE_PORT,
    PART_ON_OTHER_HOSTS,
    PART_BY_LIDS,
    PART_FILLS_GAP,
    PART_BY_ADDRESS
};

struct assignment {
    struct roster *roster;
    ARRAY(struct network) networks;
    struct map switchless; /* by family */
    uint32_t first_free;
    enum rail_grounds grounds;
};

static uint64_t trait_value(const struct roster_port *port, enum trait trait)
{
    return trait == TRAIT_HOST     ? text_hash(port->host)
           : trait == TRAIT_DEVICE ? text_hash(port->device) + port->number
           : trait == TRAIT_LID    ? port->lid
                                   : roster_ip_network(port);
}

static uint32_t tally(const struct network *network, enum trait trait, uint64_t value)
{
    uint32_t count = map_get(&network->tallies, value * TRAIT_COUNT + trait);
    return count == NONE || !value ? 0 : count;
}

static uint32_t ports_like(const struct network *network, const struct roster_port *port,
                           enum trait trait)
{
    return tally(network, trait, trait_value(port, trait));
}

static void add_set(struct network *network, struct roster *roster, const port_set *set)
{
    ARRAY_EACH (index, *set) {
        struct roster_port *port = &roster->ports.items[*index];
        port->network = network->number;
        network->lowest_lid = LESSER(network->lowest_lid, port->lid);
        network->highest_lid = GREATER(network->highest_lid, port->lid);
        network
            ->hosts_with_more_than[LESSER(ports_like(network, port, TRAIT_HOST), HOST_PORTS_MAX)]++;
        for (enum trait trait = 0; trait < TRAIT_COUNT; trait++)
            map_put(&network->tallies, trait_value(port, trait) * TRAIT_COUNT + trait,
                    ports_like(network, port, trait) + 1);
    }
}

/* Two managers that hand out LIDs from one range repeat some. Where none is repeated although
 * chance would repeat many, one manager gave them all. */
static bool lids_interleave(const struct network *network, const struct roster *roster,
                            const port_set *set)
{
    const unsigned many_repeats = 12;
    uint64_t lowest = UINT16_MAX, highest = 0, own = 0, others = 0;
    ARRAY_EACH (index, *set) {
        uint16_t lid = roster->ports.items[*index].lid;
        if (!lid || lid < network->lowest_lid || lid > network->highest_lid)
            continue;
        lowest = LESSER(lowest, lid);
        highest = GREATER(highest, lid);
        own++;
    }
    if (own < many_repeats)
        return false;
    for (uint64_t lid = lowest; lid <= highest; lid++)
        others += tally(network, TRAIT_LID, lid) > 0;
    return own * others >= many_repeats * (highest - lowest + 1);
}

/* Separate IP networks are the usual design for RoCE rails. But where several ports of a host reach
 * each other, routers join the rails, and should join one more of the same kind. */
static enum relation rail_or_doubt(const struct network *network, const struct roster_port *port)
{
    bool is_alike = port->device_id == network->first->device_id &&
                    port->link_gbps == network->first->link_gbps;
    bool is_routed = ports_like(network, port, TRAIT_HOST) > 1;
    return !roster_ip_network(port) || (is_routed && is_alike) ? PERHAPS_ANOTHER_RAIL
                                                               : ANOTHER_RAIL;
}

/* A rail holds other ports of the same hosts. A part holds ports that its hosts lack on the
 * network, compared with the network's other hosts. */
static enum relation relate(const struct assignment *assignment, const struct network *network,
                            const port_set *set)
{
    const struct roster *roster = assignment->roster;
    const struct roster_port *first = &roster->ports.items[set->items[0]];
    size_t on_shared_hosts = 0, in_gaps = 0, in_ip_network = 0;
    if (networks_family(first) != networks_family(network->first))
        return PROVEN_APART;
    ARRAY_EACH (index, *set) {
        const struct roster_port *port = &roster->ports.items[*index];
        if (ports_like(network, port, TRAIT_LID))
            return PROVEN_APART;
        uint32_t on_host = ports_like(network, port, TRAIT_HOST);
        on_shared_hosts += on_host > 0;
        in_gaps +=
            on_host < HOST_PORTS_MAX && 2 * network->hosts_with_more_than[on_host] >= set->count;
        in_ip_network += ports_like(network, port, TRAIT_IP_NETWORK) > 0;
    }
    /* Without switches, the ports that reach nobody are the ends of dead cables. */
    bool is_switchless = map_get(&assignment->switchless, networks_family(first)) == true;
    if (is_switchless && set->count == 1)
        return network->began_alone ? PART_LONE_PORT : PROVEN_APART;
    if (is_switchless)
        return first->layer == LAYER_ETHERNET ? ANOTHER_RAIL : PERHAPS_ANOTHER_RAIL;
    if (in_ip_network)
        return PART_BY_ADDRESS;
    if (!on_shared_hosts)
        return PART_ON_OTHER_HOSTS;
    if (2 * in_gaps > set->count)
        return PART_FILLS_GAP;
    if (lids_interleave(network, roster, set))
        return PART_BY_LIDS;
    return set->count == 1 ? PART_LONE_PORT : rail_or_doubt(network, first);
}

/* Adds a set to the closest network, or makes it one. Device names only break ties. False when the
 * set waits instead, since one on other hosts may belong to a rail that is yet to come. */
static bool assign(struct assignment *assignment, const port_set *set, bool may_wait)
{
    const struct roster_port *first = &assignment->roster->ports.items[set->items[0]];
    struct network *closest = NULL;
    enum relation best = PROVEN_APART;
    ARRAY_EACH (network, assignment->networks) {
        enum relation each =
            first->network == NONE ? relate(assignment, network, set) : PROVEN_APART;
        if (each > best ||
            (closest && each == best &&
             ports_like(network, first, TRAIT_DEVICE) > ports_like(closest, first, TRAIT_DEVICE)))
            closest = network;
        best = GREATER(best, each);
    }
    if (may_wait && best == PART_ON_OTHER_HOSTS)
        return false;
    if (best <= PERHAPS_ANOTHER_RAIL) {
        enum rail_grounds grounds = best == PROVEN_APART   ? RAILS_PROVEN
                                    : best == ANOTHER_RAIL ? RAILS_PLAUSIBLE
                                                           : RAILS_DOUBTFUL;
        assignment->grounds = GREATER(assignment->grounds, grounds);
        closest = ARRAY_ADD(assignment->networks);
        closest->number = first->network == NONE ? assignment->first_free++ : first->network;
        closest->first = first;
        closest->began_alone = set->count == 1;
        closest->lowest_lid = UINT16_MAX;
    }
    add_set(closest, assignment->roster, set);
    return true;
}

/* In a switchless cluster, each port reaches at most one other, on another host. */
static void find_switchless(struct assignment *assignment, const port_set_list *sets)
{
    const struct roster_port *ports = assignment->roster->ports.items;
    ARRAY_EACH (set, *sets) {
        const struct roster_port *first = &ports[set->items[0]];
        bool is_cable = set->count == 1 ||
                        (set->count == 2 && strcmp(first->host, ports[set->items[1]].host) != 0);
        uint64_t family = networks_family(first);
        map_put(&assignment->switchless, family,
                is_cable && map_get(&assignment->switchless, family));
    }
}

/* Discovered sets first, then the larger. */
static int compare_sets(const void *left, const void *right, void *roster)
{
    const port_set *a = left, *b = right;
    const struct roster_port *ports = ((const struct roster *)roster)->ports.items;
    int order = COMPARE(ports[a->items[0]].network == NONE, ports[b->items[0]].network == NONE);
    if (!order)
        order = COMPARE(b->count, a->count);
    return order ? order : COMPARE(a->items[0], b->items[0]);
}

enum rail_grounds networks_assign(struct roster *roster, port_set_list *sets, uint32_t first_free)
{
    struct assignment assignment = {.roster = roster, .first_free = first_free};
    if (sets->count)
        qsort_r(sets->items, sets->count, sizeof *sets->items, compare_sets, roster);
    find_switchless(&assignment, sets);
    ARRAY(const port_set *) waiting = {0};
    ARRAY_EACH (set, *sets)
        if (!assign(&assignment, set, true))
            *ARRAY_ADD(waiting) = set;
    ARRAY_EACH (set, waiting)
        assign(&assignment, *set, false);
    ARRAY_FREE(waiting);
    ARRAY_EACH (network, assignment.networks)
        map_free(&network->tallies);
    ARRAY_FREE(assignment.networks);
    map_free(&assignment.switchless);
    return assignment.grounds;
}
