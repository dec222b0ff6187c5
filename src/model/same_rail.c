/* Divides a network into rails for --rails same, where hosts have several ports on it. One host
 * serves as the pattern, and each port joins the rail of its counterpart there. */
#include "ibmatrix/roster.h"

/* The ports that one host has on one network. */
typedef ARRAY(struct roster_port *) port_group;
typedef ARRAY(port_group) group_list;

typedef uint64_t port_key(const struct roster_port *port);

static uint64_t name_of(const struct roster_port *port)
{
    return text_hash(port->device) + port->number;
}

static group_list list_groups(struct roster *roster)
{
    group_list groups = {0};
    struct map by_key = {0};
    ARRAY_EACH (port, roster->ports) {
        uint64_t key = text_hash(port->host) + port->rail;
        if (port->rail == NONE)
            continue;
        if (map_get(&by_key, key) == NONE) {
            map_put(&by_key, key, (uint32_t)groups.count);
            ARRAY_ADD(groups);
        }
        *ARRAY_ADD(groups.items[map_get(&by_key, key)]) = port;
    }
    map_free(&by_key);
    return groups;
}

static uint64_t layout_of(const port_group *group)
{
    uint64_t layout = group->items[0]->rail;
    ARRAY_EACH (port, *group)
        layout = random_next(&layout) + name_of(*port);
    return layout;
}

/* By network: a group with the device names that the most ports' hosts have. */
static struct map choose_patterns(const group_list *groups)
{
    struct map ports_by_layout = {0}, patterns = {0};
    ARRAY_EACH (group, *groups) {
        uint32_t network = group->items[0]->rail, best = map_get(&patterns, network);
        uint32_t ports = map_get(&ports_by_layout, layout_of(group));
        ports = (ports == NONE ? 0 : ports) + (uint32_t)group->count;
        map_put(&ports_by_layout, layout_of(group), ports);
        if (best == NONE || ports > map_get(&ports_by_layout, layout_of(&groups->items[best])))
            map_put(&patterns, network, (uint32_t)(group - groups->items));
    }
    map_free(&ports_by_layout);
    return patterns;
}

/* The place of the one port in the pattern that has this port's key, or NONE. */
static uint32_t counterpart(const port_group *pattern, const struct roster_port *port,
                            port_key *key)
{
    uint32_t found = NONE, matches = 0;
    for (uint32_t i = 0; key(port) && i < pattern->count; i++) {
        if (key(pattern->items[i]) == key(port)) {
            found = i;
            matches++;
        }
    }
    return matches == 1 ? found : NONE;
}

static bool all_have_counterparts(const port_group *pattern, const port_group *group, port_key *key)
{
    uint32_t first = counterpart(pattern, group->items[0], key);
    for (size_t i = 1; i < group->count; i++) {
        uint32_t place = counterpart(pattern, group->items[i], key);
        if (place == NONE || place == first)
            return false;
    }
    return first != NONE;
}

/* An IP network shows the rail best, then a device name. Containers have arbitrary names, which
 * leaves only the order of the ports. */
static uint32_t place_in_pattern(const port_group *pattern, const port_group *group, size_t index)
{
    static port_key *const keys[] = {roster_ip_network, name_of};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (all_have_counterparts(pattern, group, keys[i]))
            return counterpart(pattern, group->items[index], keys[i]);
    return (uint32_t)(index % pattern->count);
}

void roster_split_rails_by_device(struct roster *roster)
{
    group_list groups = list_groups(roster);
    struct map patterns = choose_patterns(&groups), rails = {0};
    ARRAY_EACH (group, groups) {
        uint32_t network = group->items[0]->rail;
        const port_group *pattern = &groups.items[map_get(&patterns, network)];
        for (size_t i = 0; i < group->count; i++) {
            uint64_t key = (uint64_t)network << 32 | place_in_pattern(pattern, group, i);
            if (map_get(&rails, key) == NONE)
                map_put(&rails, key, (uint32_t)rails.count);
            group->items[i]->rail = map_get(&rails, key);
        }
    }
    ARRAY_EACH (group, groups)
        ARRAY_FREE(*group);
    ARRAY_FREE(groups);
    map_free(&patterns);
    map_free(&rails);
}
