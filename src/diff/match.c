#include "match.h"

enum {
    REPEATED = NONE - 1
};

/* The key of an item that may be matched in this pass, or 0. */
typedef uint64_t key_of_item(const struct record *record, uint32_t index);

static uint64_t port_guid_of_node(const struct record *record, uint32_t node)
{
    const struct fabric_node *owner = &record->fabric.nodes.items[node];
    for (unsigned number = 0; number <= owner->port_count; number++)
        if (record->fabric.ports.items[owner->first_port + number].guid)
            return record->fabric.ports.items[owner->first_port + number].guid;
    return 0;
}

static uint64_t guid_of_node(const struct record *record, uint32_t node)
{
    return record->fabric.nodes.items[node].guid;
}

static uint64_t name_of_node(const struct record *record, uint32_t node)
{
    const struct fabric_node *owner = &record->fabric.nodes.items[node];
    return *owner->name ? text_hash(owner->name) + owner->type : 0;
}

static uint64_t guid_of_member(const struct record *record, uint32_t index)
{
    return record->roster.ports.items[index].guid;
}

static uint64_t name_of_member(const struct record *record, uint32_t index)
{
    return text_hash(record->roster.ports.items[index].name);
}

struct side {
    const struct record *record;
    size_t count;
    uint32_t *partner;
};

static struct map index_unmatched(struct side side, key_of_item *key_of)
{
    struct map index = {0};
    for (uint32_t i = 0; i < side.count; i++) {
        uint64_t key = side.partner[i] == NONE ? key_of(side.record, i) : 0;
        if (key)
            map_put(&index, key, map_get(&index, key) == NONE ? i : REPEATED);
    }
    return index;
}

static void match_by(struct side before, struct side after, key_of_item *key_of)
{
    struct map earlier = index_unmatched(before, key_of), later = index_unmatched(after, key_of);
    for (uint32_t i = 0; i < before.count; i++) {
        uint64_t key = before.partner[i] == NONE ? key_of(before.record, i) : 0;
        uint32_t partner = map_get(&later, key);
        if (map_get(&earlier, key) == i && partner < REPEATED) {
            before.partner[i] = partner;
            after.partner[partner] = i;
        }
    }
    map_free(&earlier);
    map_free(&later);
}

static struct side unmatched(const struct record *record, size_t count, uint32_t **partner)
{
    *partner = memset(memory_new(count, sizeof **partner), 0xff, count * sizeof **partner);
    return (struct side){record, count, *partner};
}

static struct map index_addresses(const struct fabric *fabric)
{
    struct map index = {0};
    for (uint32_t port = 0; port < fabric->ports.count; port++)
        if (ip_is_known(fabric->ports.items[port].address))
            map_put(&index, ip_key(fabric->ports.items[port].address), port);
    return index;
}

void match_make(const struct record *before, const struct record *after, struct match *match)
{
    *match = (struct match){.before = before,
                            .after = after,
                            .earlier_by_address = index_addresses(&before->fabric),
                            .later_by_address = index_addresses(&after->fabric)};
    struct side earlier = unmatched(before, before->fabric.nodes.count, &match->node_after);
    struct side later = unmatched(after, after->fabric.nodes.count, &match->node_before);
    match_by(earlier, later, guid_of_node);
    /* An adapter on two subnets is two nodes of one GUID. */
    match_by(earlier, later, port_guid_of_node);
    if (!diff_fabric_is(&before->fabric, EXTENT_PATHS) &&
        !diff_fabric_is(&after->fabric, EXTENT_PATHS))
        match_by(earlier, later, name_of_node);
    earlier = unmatched(before, before->roster.ports.count, &match->roster_after);
    later = unmatched(after, after->roster.ports.count, &match->roster_before);
    match_by(earlier, later, guid_of_member);
    match_by(earlier, later, name_of_member);
}

void match_free(struct match *match)
{
    free(match->node_after);
    free(match->node_before);
    free(match->roster_after);
    free(match->roster_before);
    map_free(&match->earlier_by_address);
    map_free(&match->later_by_address);
}

/* A traced router's port numbers are made up, so its ports go by their address or their peer's. */
static uint32_t same_port(const struct fabric *from, const struct fabric *to,
                          const uint32_t *partner, const struct map *by_address, uint32_t port)
{
    if (port == NONE || !fabric_is_traced(from, port) || !from->ports.items[port].number)
        return fabric_same_port(from, to, partner, port);
    const struct fabric_port *own = &from->ports.items[port];
    uint32_t same = map_get(by_address, ip_key(own->address));
    uint32_t peer = own->peer == NONE
                        ? NONE
                        : map_get(by_address, ip_key(from->ports.items[own->peer].address));
    return same != NONE || peer == NONE ? same : to->ports.items[peer].peer;
}

uint32_t match_port_after(const struct match *match, uint32_t port_before)
{
    return same_port(&match->before->fabric, &match->after->fabric, match->node_after,
                     &match->later_by_address, port_before);
}

uint32_t match_port_before(const struct match *match, uint32_t port_after)
{
    return same_port(&match->after->fabric, &match->before->fabric, match->node_before,
                     &match->earlier_by_address, port_after);
}

bool diff_fabric_is(const struct fabric *fabric, enum subnet_extent extent)
{
    ARRAY_EACH (subnet, fabric->subnets)
        if (subnet->extent != extent)
            return false;
    return fabric->nodes.count;
}
