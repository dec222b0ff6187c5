/* Counts ports, to tell the odd ones from the usual. */
#include "host_checks.h"

uint64_t tally_key(uint64_t first, uint64_t second)
{
    return random_next(&first) ^ second;
}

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
    return tally_key(text_hash(port->device), port->number);
}

static bool is_counted(const struct census *census, const struct roster_port *port)
{
    return port_is_usable(port) && census->value(port);
}

static uint64_t count_key(const struct census *census, const struct roster_port *port)
{
    return tally_key(census->likeness(port), census->value(port));
}

static bool is_more_usual(const struct census *census, const struct roster_port *a,
                          const struct roster_port *b)
{
    int order = COMPARE(tally_of(&census->counts, count_key(census, a)),
                        tally_of(&census->counts, count_key(census, b)));
    return order ? order > 0 : census->value(a) > census->value(b);
}

void census_take(struct census *census, const struct roster *roster)
{
    census->roster = roster;
    ARRAY_EACH (port, roster->ports)
        if (is_counted(census, port))
            tally_add(&census->counts, count_key(census, port));
    ARRAY_EACH (port, roster->ports) {
        if (!is_counted(census, port))
            continue;
        uint32_t usual = map_get(&census->usual, census->likeness(port));
        if (usual == NONE || is_more_usual(census, port, &roster->ports.items[usual]))
            map_put(&census->usual, census->likeness(port), (uint32_t)(port - roster->ports.items));
    }
}

const struct roster_port *census_contrast(const struct census *census,
                                          const struct roster_port *port)
{
    if (!is_counted(census, port))
        return NULL;
    const struct roster_port *usual =
        &census->roster->ports.items[map_get(&census->usual, census->likeness(port))];
    return census->value(usual) == census->value(port) ? NULL : usual;
}

void census_free(struct census *census)
{
    map_free(&census->counts);
    map_free(&census->usual);
}
