/* Which symptoms the causes found so far explain. */
#include "inquiry.h"

enum {
    FAILED = 1 << SYMPTOM_FAILED,
    LOSS = 1 << SYMPTOM_LOSS,
    CORRUPT = 1 << SYMPTOM_CORRUPT,
    POOR = 1 << SYMPTOM_SLOW | 1 << SYMPTOM_LATE
};

/* A slow or size-dependent part takes the blame for lost pings, and then turns out lossy. */
static const struct {
    uint8_t on_data, on_acks;
} explains[EFFECT_COUNT] = {
    [EFFECT_DEAD] = {FAILED | LOSS, FAILED},
    [EFFECT_SIZE] = {FAILED | LOSS, FAILED},
    [EFFECT_LOSSY] = {FAILED | LOSS | POOR, FAILED | POOR},
    [EFFECT_CORRUPTING] = {CORRUPT, 0},
    [EFFECT_SLOW] = {POOR | LOSS, 0},
    [EFFECT_LATE] = {POOR, POOR},
    [EFFECT_NO_PINGS] = {LOSS, 0},
    [EFFECT_DISCARDING] = {POOR, POOR},
    [EFFECT_BUSY] = {POOR, 0},
    [EFFECT_REROUTED] = {POOR, 0},
    [EFFECT_CHANGED] = {FAILED | LOSS | POOR, FAILED},
};

struct cause *blame_add(struct inquiry *inquiry, enum effect effect, uint32_t part)
{
    struct cause *cause = ARRAY_ADD(inquiry->causes);
    *cause = (struct cause){.effect = effect, .part = part, .only_target = NONE};
    return cause;
}

static void mark(struct inquiry *inquiry, uint32_t basic, uint32_t index)
{
    struct blame *blame = &inquiry->blame[basic];
    enum effect effect = inquiry->causes.items[index].effect;
    if (!blame->on_data)
        blame->cause = index;
    blame->on_data |= explains[effect].on_data;
    blame->on_acks |= explains[effect].on_acks;
}

void blame_spread(struct inquiry *inquiry, size_t first_cause, bool wholes_too)
{
    const struct parts *parts = inquiry->parts;
    struct map cause_of_group = {0};
    for (uint32_t index = (uint32_t)first_cause; index < inquiry->causes.count; index++) {
        uint32_t part = inquiry->causes.items[index].part, links[2];
        enum part_kind kind = parts_kind(parts, part);
        if (part < parts_basic_count(parts)) {
            mark(inquiry, part, index);
        } else if (parts_links(parts, part, links)) {
            mark(inquiry, links[0], index);
            mark(inquiry, links[1], index);
        } else if (kind == PART_ENTRY) {
            map_put(&inquiry->cause_by_entry, part, index);
        } else if (wholes_too || !parts_is_whole(parts, part)) {
            map_put(&cause_of_group, part, index);
        }
    }
    for (uint32_t basic = 0; cause_of_group.count && basic < parts_basic_count(parts); basic++) {
        uint32_t groups[PART_GROUPS_MAX];
        for (unsigned i = parts_groups(parts, basic, groups); i--;)
            if (map_get(&cause_of_group, groups[i]) != NONE)
                mark(inquiry, basic, map_get(&cause_of_group, groups[i]));
    }
    map_free(&cause_of_group);
}

static uint64_t entry_key(uint32_t node, uint16_t target)
{
    return (uint64_t)node << 16 | target;
}

/* The switch that a part of a route leaves by its table, or NONE. */
static uint32_t forwarding_switch(const struct parts *parts, uint32_t part)
{
    if (!parts_is_cabled(parts, part) || !fabric_node_of(parts->fabric, part)->routes)
        return NONE;
    return parts->fabric->ports.items[part].node;
}

uint32_t blame_entry(struct inquiry *inquiry, uint32_t node, uint16_t target)
{
    if (map_get(&inquiry->entry_by_key, entry_key(node, target)) == NONE) {
        map_put(&inquiry->entry_by_key, entry_key(node, target),
                parts_id(inquiry->parts, PART_ENTRY, (uint32_t)inquiry->entries.count));
        *ARRAY_ADD(inquiry->entries) = (struct entry){node, target};
    }
    return map_get(&inquiry->entry_by_key, entry_key(node, target));
}

void blame_number_entries(struct inquiry *inquiry, const struct route *route)
{
    for (unsigned i = 0; i < route->count; i++)
        if (forwarding_switch(inquiry->parts, route->parts[i]) != NONE)
            blame_entry(inquiry, forwarding_switch(inquiry->parts, route->parts[i]),
                        route->pair.dst);
}

unsigned blame_entries(const struct inquiry *inquiry, const struct route *route, uint32_t *entries)
{
    unsigned count = 0;
    for (unsigned i = 0; inquiry->entries.count && i < route->nominal_count; i++) {
        uint32_t node = forwarding_switch(inquiry->parts, route->parts[i]);
        entries[count] = map_get(&inquiry->entry_by_key, entry_key(node, route->pair.dst));
        count += entries[count] != NONE;
    }
    return count;
}

static struct cause *find_on_route(const struct inquiry *inquiry, enum symptom symptom,
                                   const struct route *route, bool is_data)
{
    for (unsigned i = 0; i < route->nominal_count; i++) {
        const struct blame *blame = &inquiry->blame[route->parts[i]];
        if ((is_data ? blame->on_data : blame->on_acks) >> symptom & 1)
            return &inquiry->causes.items[blame->cause];
    }
    uint32_t entries[ROUTE_PARTS_MAX];
    unsigned count = inquiry->cause_by_entry.count ? blame_entries(inquiry, route, entries) : 0;
    while (count--) {
        uint32_t index = map_get(&inquiry->cause_by_entry, entries[count]);
        if (index == NONE)
            continue;
        enum effect effect = inquiry->causes.items[index].effect;
        if ((is_data ? explains[effect].on_data : explains[effect].on_acks) >> symptom & 1)
            return &inquiry->causes.items[index];
    }
    return NULL;
}

struct cause *blame_find(const struct inquiry *inquiry, enum symptom symptom, enum test test,
                         struct pair pair, unsigned legs)
{
    struct cause *cause = NULL;
    /* Whatever the clue points at, a stream also depends on its acknowledgements. */
    if (!test_echoes(test))
        legs = LEG_BOTH;
    for (unsigned leg = LEG_OUT; inquiry->causes.count && leg <= LEG_BACK && !cause; leg++) {
        if (!(legs & leg))
            continue;
        struct route route;
        parts_route(inquiry->parts, pair_of_leg(pair, leg), &route);
        cause = find_on_route(inquiry, symptom, &route, leg == LEG_OUT || test_echoes(test));
    }
    return cause;
}

bool blame_is_unrouted(const struct inquiry *inquiry, struct pair pair, unsigned legs)
{
    for (unsigned leg = LEG_OUT; leg <= LEG_BACK; leg++) {
        struct route route;
        parts_route(inquiry->parts, pair_of_leg(pair, leg), &route);
        if (legs & leg && route.broken)
            return true;
    }
    return false;
}

void blame_explain(struct cause *cause, const struct clue *clue)
{
    if (clue->recovered)
        return;
    cause->explained[clue->symptom] += clue->weight;
    cause->explains_confirmed |= clue->symptom == SYMPTOM_FAILED && clue->bad_retests;
}
