/* Counts ports, to tell the odd ones from the usual. */
#include "host_checks.h"

uint32_t tally_of(const struct map *tally, uint64_t key)
{
    uint32_t count = map_get(tally, key);
    return count == NONE ? 0 : count;
}

void tally_add(struct map *tally, uint64_t key)
{
    map_put(tally, key, tally_of(tally, key) + 1);
}

uint64_t port_sibling_key(const struct roster_port *port)
{
    return histogram_group(text_hash(port->device), port->number);
}

static bool is_counted(const struct majority *majority, const struct roster_port *port)
{
    return port_is_usable(port) && majority->value(port);
}

void majority_count(struct majority *majority, const struct roster *roster)
{
    majority->roster = roster;
    ARRAY_EACH (port, roster->ports) {
        if (!is_counted(majority, port))
            continue;
        uint64_t group = majority->group(port), key = histogram_group(group, majority->value(port));
        histogram_add(&majority->histogram, group, majority->value(port));
        if (map_get(&majority->first_with_value, key) == NONE)
            map_put(&majority->first_with_value, key, (uint32_t)(port - roster->ports.items));
    }
}

const struct roster_port *majority_unlike(const struct majority *majority,
                                          const struct roster_port *port)
{
    uint64_t group = majority->group(port);
    uint32_t usual = histogram_majority(&majority->histogram, group);
    if (!is_counted(majority, port) || majority->value(port) == usual)
        return NULL;
    return &majority->roster->ports
                .items[map_get(&majority->first_with_value, histogram_group(group, usual))];
}

double majority_share(const struct majority *majority, const struct roster_port *port)
{
    uint64_t group = majority->group(port);
    return (double)histogram_count(&majority->histogram, group, majority->value(port)) /
           histogram_total(&majority->histogram, group);
}

static uint64_t sibling_of_same_layer(const struct roster_port *port)
{
    return histogram_group(port_sibling_key(port), port->layer);
}

/* The greater value wins a tie, so the order is reversed to make the first network win. */
static uint32_t network_value(const struct roster_port *port)
{
    return port->network == NONE ? 0 : INT32_MAX - port->network;
}

struct majority majority_of_siblings_networks(const struct roster *roster)
{
    struct majority majority = {.group = sibling_of_same_layer, .value = network_value};
    majority_count(&majority, roster);
    return majority;
}

void majority_free(struct majority *majority)
{
    histogram_free(&majority->histogram);
    map_free(&majority->first_with_value);
}
