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
    return vote_group(text_hash(port->device), port->number);
}

static bool is_counted(const struct census *census, const struct roster_port *port)
{
    return port_is_usable(port) && census->value(port);
}

void census_take(struct census *census, const struct roster *roster)
{
    census->roster = roster;
    ARRAY_EACH (port, roster->ports) {
        if (!is_counted(census, port))
            continue;
        uint64_t group = census->likeness(port), key = vote_group(group, census->value(port));
        vote_cast(&census->vote, group, census->value(port));
        if (map_get(&census->first_with_value, key) == NONE)
            map_put(&census->first_with_value, key, (uint32_t)(port - roster->ports.items));
    }
}

const struct roster_port *census_contrast(const struct census *census,
                                          const struct roster_port *port)
{
    uint64_t group = census->likeness(port);
    uint32_t usual = vote_winner(&census->vote, group);
    if (!is_counted(census, port) || census->value(port) == usual)
        return NULL;
    return &census->roster->ports
                .items[map_get(&census->first_with_value, vote_group(group, usual))];
}

void census_free(struct census *census)
{
    vote_free(&census->vote);
    map_free(&census->first_with_value);
}
