/* Chooses the trials that show which ports reach each other, and collects their outcome. */
#include "networks.h"
#include "leader.h"

/* More ports than this without a partner are an outage rather than a switchless cluster. */
enum {
    LAST_TRIAL_PORTS_MAX = 64
};

uint64_t networks_family(const struct roster_port *port)
{
    uint64_t prefix;
    memcpy(&prefix, port->gid, sizeof prefix);
    if (port->layer == LAYER_INFINIBAND)
        return random_next(&prefix) + port->sm_lid;
    return port->layer * 2U + (prefix == 0);
}

static uint32_t root_of(struct networks *networks, uint32_t port)
{
    while (networks->parent[port] != port)
        port = networks->parent[port] = networks->parent[networks->parent[port]];
    return port;
}

void networks_join(struct networks *networks, struct pair pair)
{
    networks->parent[root_of(networks, pair.dst)] = root_of(networks, pair.src);
}

static port_set *set_with_key(port_set_list *sets, struct map *by_key, uint64_t key)
{
    if (map_get(by_key, key) == NONE) {
        map_put(by_key, key, (uint32_t)sets->count);
        ARRAY_ADD(*sets);
    }
    return &sets->items[map_get(by_key, key)];
}

static void free_sets(port_set_list *sets)
{
    ARRAY_EACH (set, *sets)
        ARRAY_FREE(*set);
    ARRAY_FREE(*sets);
}

/* Virtual functions share the LIDs of the physical ones, so they stay on rails of their own. */
static void add_trial(struct networks *networks, struct pair pair, pair_list *trials)
{
    const struct roster_port *a = &networks->roster->ports.items[pair.src];
    const struct roster_port *b = &networks->roster->ports.items[pair.dst];
    if ((a->network != NONE && b->network != NONE) || a->needs_grh != b->needs_grh ||
        networks_family(a) != networks_family(b))
        return;
    networks->was_tried[pair.src] = networks->was_tried[pair.dst] = true;
    *ARRAY_ADD(*trials) = pair;
}

/* Each port is tried against those of its own host and of the next two, which joins a whole rail
 * even around a dead port. It is also tried against the previous port of its IP network, however
 * far away that is in the roster, which is in order of host. */
static void list_trials(struct networks *networks, const port_set *family, pair_list *trials)
{
    const struct roster_port *ports = networks->roster->ports.items;
    struct map next_in_ip_network = {0};
    for (size_t i = family->count; i--;) {
        uint32_t port = family->items[i];
        size_t j = i + 1;
        for (size_t hosts_passed = 0; j < family->count; j++) {
            hosts_passed +=
                strcmp(ports[family->items[j]].host, ports[family->items[j - 1]].host) != 0;
            if (hosts_passed > 2)
                break;
            add_trial(networks, (struct pair){port, family->items[j]}, trials);
        }
        uint64_t ip_network = roster_ip_network(&ports[port]);
        uint32_t next = map_get(&next_in_ip_network, ip_network);
        if (ip_network && next != NONE && next >= j)
            add_trial(networks, (struct pair){port, family->items[next]}, trials);
        map_put(&next_in_ip_network, ip_network, (uint32_t)i);
    }
    map_free(&next_in_ip_network);
}

/* Where each host has one port there are no rails, and whatever fails is the fabric's fault. */
static void begin_family(struct networks *networks, const port_set *family, pair_list *trials)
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

void networks_begin(struct networks *networks, struct roster *roster, pair_list *trials)
{
    *networks = (struct networks){roster, memory_new(roster->ports.count, sizeof(uint32_t)),
                                  memory_new(roster->ports.count, sizeof(bool))};
    struct map first_of_subnet = {0}, by_family = {0};
    port_set_list families = {0};
    for (uint32_t i = 0; i < roster->ports.count; i++) {
        const struct roster_port *port = &roster->ports.items[i];
        networks->parent[i] = i;
        if (!port_is_usable(port))
            continue;
        if (port->network != NONE && map_get(&first_of_subnet, port->network) != NONE)
            networks->parent[i] = map_get(&first_of_subnet, port->network);
        else
            map_put(&first_of_subnet, port->network, i);
        port_set *family = set_with_key(&families, &by_family, networks_family(port));
        *ARRAY_ADD(*family) = i;
    }
    ARRAY_EACH (family, families)
        begin_family(networks, family, trials);
    free_sets(&families);
    map_free(&first_of_subnet);
    map_free(&by_family);
}

/* A set's first port speaks for it, so the discovered ones go in first. */
static port_set_list list_sets(struct networks *networks)
{
    const struct roster *roster = networks->roster;
    port_set_list sets = {0};
    struct map by_root = {0};
    for (int unknown = 0; unknown < 2; unknown++) {
        for (uint32_t i = 0; i < roster->ports.count; i++) {
            const struct roster_port *port = &roster->ports.items[i];
            if (!port_is_usable(port) || (port->network == NONE) != unknown)
                continue;
            port_set *set = set_with_key(&sets, &by_root, root_of(networks, i));
            *ARRAY_ADD(*set) = i;
        }
    }
    map_free(&by_root);
    return sets;
}

/* The cables of a switchless cluster join hosts in any order. */
void networks_list_last_trials(struct networks *networks, pair_list *trials)
{
    port_set_list sets = list_sets(networks);
    port_set alone = {0};
    ARRAY_EACH (set, sets)
        if (set->count == 1 && networks->was_tried[set->items[0]])
            *ARRAY_ADD(alone) = set->items[0];
    for (size_t i = 0; i < alone.count && alone.count <= LAST_TRIAL_PORTS_MAX; i++)
        for (size_t j = i + 1; j < alone.count; j++)
            add_trial(networks, (struct pair){alone.items[i], alone.items[j]}, trials);
    ARRAY_FREE(alone);
    free_sets(&sets);
}

enum rail_grounds networks_finish(struct networks *networks, uint32_t first_free)
{
    port_set_list sets = list_sets(networks);
    enum rail_grounds grounds = networks_assign(networks->roster, &sets, first_free);
    free_sets(&sets);
    free(networks->parent);
    free(networks->was_tried);
    return grounds;
}
