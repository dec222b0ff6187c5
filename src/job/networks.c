#include "networks.h"
#include "leader.h"

/* Ports of different families cannot be on one network. */
static uint64_t family_of(const struct roster_port *port)
{
    uint64_t prefix;
    memcpy(&prefix, port->gid, sizeof prefix);
    if (port->layer == LAYER_INFINIBAND)
        return random_next(&prefix) + port->sm_lid;
    return port->layer * 2U + (prefix == 0);
}

/* The same for RoCE ports of one IP network, and 0 where the address shows nothing. */
static uint64_t ip_network_of(const struct roster_port *port)
{
    if (port->layer != LAYER_ETHERNET || port->gid[0] == 0xfe)
        return 0;
    /* A host route says nothing of the network, so the commonest size is assumed. */
    bool is_known = port->gid_network_bits && port->gid_network_bits < 128;
    unsigned bits = is_known ? port->gid_network_bits : port->gid[0] ? 64 : 120;
    uint64_t key = bits;
    for (unsigned bit = 0; bit < bits; bit++) {
        uint64_t seed = key + ((port->gid[bit / 8] >> (7 - bit % 8)) & 1);
        key = random_next(&seed);
    }
    return key;
}

static uint32_t set_of(struct networks *networks, uint32_t port)
{
    while (networks->leader[port] != port)
        port = networks->leader[port] = networks->leader[networks->leader[port]];
    return port;
}

void networks_join(struct networks *networks, struct pair pair)
{
    uint32_t a = set_of(networks, pair.src), b = set_of(networks, pair.dst);
    /* A discovered port stays the leader, so that its set keeps its network. */
    bool b_leads = networks->roster->ports.items[b].network != NONE;
    networks->leader[b_leads ? a : b] = b_leads ? b : a;
}

static void join_by_key(struct networks *networks, struct map *first_with_key, uint64_t key,
                        uint32_t port)
{
    if (map_get(first_with_key, key) == NONE)
        map_put(first_with_key, key, port);
    networks_join(networks, (struct pair){map_get(first_with_key, key), port});
}

/* Virtual functions share the LIDs of the physical ones, so they stay on rails of their own. */
static bool is_worth_a_trial(const struct roster_port *a, const struct roster_port *b)
{
    return (a->network == NONE || b->network == NONE) && a->needs_grh == b->needs_grh;
}

/* Each port is tried against those of its own host and of the next two, which joins a whole rail
 * even around a dead port. The roster is in order of host. */
static void list_trials(struct networks *networks, const index_list *family, pair_list *trials)
{
    const struct roster_port *ports = networks->roster->ports.items;
    for (size_t i = 0; i < family->count; i++) {
        for (size_t j = i + 1, hosts_passed = 0; j < family->count; j++) {
            struct pair pair = {family->items[i], family->items[j]};
            hosts_passed += strcmp(ports[pair.dst].host, ports[family->items[j - 1]].host) != 0;
            if (hosts_passed > 2)
                break;
            if (is_worth_a_trial(&ports[pair.src], &ports[pair.dst]) &&
                set_of(networks, pair.src) != set_of(networks, pair.dst))
                *ARRAY_ADD(*trials) = pair;
        }
    }
}

static void begin_family(struct networks *networks, const index_list *family, pair_list *trials)
{
    const struct roster_port *ports = networks->roster->ports.items, *previous = NULL;
    bool any_discovered = false, has_rails = false, can_try = false;
    ARRAY_EACH (index, *family) {
        const struct roster_port *port = &ports[*index];
        any_discovered |= port->network != NONE;
        has_rails |= previous && strcmp(previous->host, port->host) == 0;
        can_try |= port->has_verbs;
        previous = port;
    }
    if (has_rails && can_try)
        list_trials(networks, family, trials);
    else if (!any_discovered)
        ARRAY_EACH (index, *family)
            networks_join(networks, (struct pair){family->items[0], *index});
}

typedef ARRAY(index_list) group_list;

static void add_to_group(group_list *groups, struct map *by_key, uint64_t key, uint32_t port)
{
    if (map_get(by_key, key) == NONE) {
        map_put(by_key, key, (uint32_t)groups->count);
        ARRAY_ADD(*groups);
    }
    *ARRAY_ADD(groups->items[map_get(by_key, key)]) = port;
}

static void free_groups(group_list *groups)
{
    ARRAY_EACH (group, *groups)
        ARRAY_FREE(*group);
    ARRAY_FREE(*groups);
}

void networks_begin(struct networks *networks, struct roster *roster, pair_list *trials)
{
    *networks = (struct networks){roster, memory_new(roster->ports.count, sizeof(uint32_t))};
    struct map by_network = {0}, by_address = {0}, by_family = {0};
    group_list families = {0};
    for (uint32_t i = 0; i < roster->ports.count; i++) {
        const struct roster_port *port = &roster->ports.items[i];
        networks->leader[i] = i;
        if (!port_is_usable(port))
            continue;
        if (port->network != NONE)
            join_by_key(networks, &by_network, port->network, i);
        else if (ip_network_of(port))
            join_by_key(networks, &by_address, ip_network_of(port), i);
        add_to_group(&families, &by_family, family_of(port), i);
    }
    ARRAY_EACH (family, families)
        begin_family(networks, family, trials);
    free_groups(&families);
    map_free(&by_network);
    map_free(&by_address);
    map_free(&by_family);
}

/* A set that has become a network, with tallies of its hosts, device names and LIDs. */
struct settled {
    uint32_t network;
    uint64_t family;
    struct map tallies;
    uint16_t lowest_lid, highest_lid;
};

enum trait {
    TRAIT_HOST,
    TRAIT_DEVICE,
    TRAIT_LID,
    TRAIT_COUNT
};

static uint64_t trait_key(const struct roster_port *port, enum trait trait)
{
    uint64_t value = trait == TRAIT_HOST     ? text_hash(port->host)
                     : trait == TRAIT_DEVICE ? text_hash(port->device) + port->number
                                             : port->lid;
    return value * TRAIT_COUNT + trait;
}

static uint32_t tally(const struct settled *settled, const struct roster_port *port,
                      enum trait trait)
{
    uint32_t count = map_get(&settled->tallies, trait_key(port, trait));
    return count == NONE || (trait == TRAIT_LID && !port->lid) ? 0 : count;
}

static void settle_in(struct settled *settled, struct roster *roster, const index_list *set)
{
    ARRAY_EACH (index, *set) {
        struct roster_port *port = &roster->ports.items[*index];
        port->network = settled->network;
        settled->lowest_lid = LESSER(settled->lowest_lid, port->lid);
        settled->highest_lid = GREATER(settled->highest_lid, port->lid);
        for (enum trait trait = 0; trait < TRAIT_COUNT; trait++)
            map_put(&settled->tallies, trait_key(port, trait), tally(settled, port, trait) + 1);
    }
}

enum kinship {
    KIN_PROVEN_APART,
    KIN_ANOTHER_RAIL,
    KIN_LONE_PORT,
    KIN_OTHER_HOSTS,
    KIN_ONE_MANAGER,
    KIN_SAME_NAMES
};

/* Two managers that hand out LIDs from one range repeat some. Where none is repeated although
 * chance would repeat many, one manager gave them all. */
static bool lids_interleave(const struct settled *settled, const struct roster *roster,
                            const index_list *set)
{
    const unsigned many_repeats = 12;
    uint64_t lowest = UINT16_MAX, highest = 0, own = 0, others = 0;
    ARRAY_EACH (index, *set) {
        uint16_t lid = roster->ports.items[*index].lid;
        if (!lid || lid < settled->lowest_lid || lid > settled->highest_lid)
            continue;
        lowest = LESSER(lowest, lid);
        highest = GREATER(highest, lid);
        own++;
    }
    if (own < many_repeats)
        return false;
    for (uint64_t lid = lowest; lid <= highest; lid++)
        others += map_get(&settled->tallies, lid * TRAIT_COUNT + TRAIT_LID) != NONE;
    return own * others >= many_repeats * (highest - lowest + 1);
}

/* A set that cannot reach a network is still a broken-off part of it, to be tested against it and
 * fail, unless it looks like another rail: other adapters of the same hosts. */
static enum kinship kinship(const struct settled *settled, const struct roster *roster,
                            const index_list *set)
{
    const struct roster_port *first = &roster->ports.items[set->items[0]];
    size_t shared_hosts = 0, namesakes = 0;
    if (family_of(first) != settled->family)
        return KIN_PROVEN_APART;
    ARRAY_EACH (index, *set) {
        const struct roster_port *port = &roster->ports.items[*index];
        if (tally(settled, port, TRAIT_LID))
            return KIN_PROVEN_APART;
        shared_hosts += tally(settled, port, TRAIT_HOST) > 0;
        namesakes += 2 * tally(settled, port, TRAIT_DEVICE) >= set->count;
    }
    if (2 * namesakes > set->count)
        return KIN_SAME_NAMES;
    if (!shared_hosts)
        return KIN_OTHER_HOSTS;
    if (lids_interleave(settled, roster, set))
        return KIN_ONE_MANAGER;
    return set->count == 1 ? KIN_LONE_PORT : KIN_ANOTHER_RAIL;
}

static int compare_sets(const void *left, const void *right, void *roster)
{
    const index_list *a = left, *b = right;
    const struct roster_port *ports = ((const struct roster *)roster)->ports.items;
    int order = COMPARE(ports[a->items[0]].network == NONE, ports[b->items[0]].network == NONE);
    if (!order)
        order = COMPARE(b->count, a->count);
    return order ? order : COMPARE(a->items[0], b->items[0]);
}

struct settling {
    struct roster *roster;
    ARRAY(struct settled) all;
    uint32_t first_free;
    bool assumed;
};

/* Adds a set to its closest kin, or makes it a network. False when it waits instead. */
static bool settle(struct settling *settling, const index_list *set, bool may_wait)
{
    struct roster *roster = settling->roster;
    const struct roster_port *first = &roster->ports.items[set->items[0]];
    struct settled *closest = NULL;
    enum kinship best = KIN_PROVEN_APART;
    ARRAY_EACH (settled, settling->all) {
        enum kinship each = first->network == NONE ? kinship(settled, roster, set) : best;
        closest = each > best ? settled : closest;
        best = GREATER(best, each);
    }
    if (may_wait && best == KIN_OTHER_HOSTS)
        return false;
    settling->assumed |= best == KIN_ANOTHER_RAIL;
    if (best <= KIN_ANOTHER_RAIL) {
        closest = ARRAY_ADD(settling->all);
        closest->network = first->network == NONE ? settling->first_free++ : first->network;
        closest->family = family_of(first);
        closest->lowest_lid = UINT16_MAX;
    }
    settle_in(closest, roster, set);
    return true;
}

bool networks_finish(struct networks *networks, uint32_t first_free)
{
    struct roster *roster = networks->roster;
    group_list sets = {0};
    struct map by_leader = {0};
    /* A set's first port speaks for it, so the discovered ones go in first. */
    for (int unknown = 0; unknown < 2; unknown++)
        for (uint32_t i = 0; i < roster->ports.count; i++)
            if (port_is_usable(&roster->ports.items[i]) &&
                (roster->ports.items[i].network == NONE) == unknown)
                add_to_group(&sets, &by_leader, set_of(networks, i), i);
    if (sets.count)
        qsort_r(sets.items, sets.count, sizeof *sets.items, compare_sets, roster);

    struct settling settling = {.roster = roster, .first_free = first_free};
    /* A set on other hosts may belong to a rail that has yet to settle, so it waits. */
    index_list waiting = {0};
    for (uint32_t i = 0; i < sets.count; i++)
        if (!settle(&settling, &sets.items[i], true))
            *ARRAY_ADD(waiting) = i;
    ARRAY_EACH (index, waiting)
        settle(&settling, &sets.items[*index], false);
    ARRAY_FREE(waiting);
    ARRAY_EACH (settled, settling.all)
        map_free(&settled->tallies);
    ARRAY_FREE(settling.all);
    free_groups(&sets);
    map_free(&by_leader);
    free(networks->leader);
    return settling.assumed;
}
