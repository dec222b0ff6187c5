/* Where a side is a Slurm topology, all that can be compared is which hosts share a switch. */
#include "match.h"

struct seat {
    struct place host;
    const char *leaf;
    uint64_t host_key, leaf_key; /* switches of an outline are told apart by name */
};
typedef ARRAY(struct seat) seat_list;

static seat_list list_seats(const struct fabric *fabric)
{
    struct roster roster = {0};
    seat_list seats = {0};
    roster_from_fabric(&roster, fabric);
    ARRAY_EACH (port, roster.ports) {
        uint32_t node = fabric_switch_of(fabric, port->fabric_port);
        if (node == NONE)
            continue;
        const struct fabric_node *leaf = &fabric->nodes.items[node];
        *ARRAY_ADD(seats) =
            (struct seat){place_of_host(port->host), leaf->name, text_host_hash(port->host),
                          leaf->guid ? leaf->guid : text_hash(leaf->name)};
    }
    roster_free(&roster);
    return seats;
}

/* Each host's first seat. The rest of its seats follow it. */
static struct map index_hosts(const seat_list *seats)
{
    struct map index = {0};
    for (uint32_t i = (uint32_t)seats->count; i--;)
        map_put(&index, seats->items[i].host_key, i);
    return index;
}

static uint64_t joint_key(uint64_t earlier, uint64_t later)
{
    return random_next(&earlier) ^ later;
}

#define EACH_SEAT_OF(index, seats, first, key)                                                     \
    for (uint32_t(index) = map_get(first, key);                                                    \
         (index) < (seats).count && (seats).items[index].host_key == (key); (index)++)

/* The names in a topology.conf need not be the switches' own. So a host is in its place when most
 * of the hosts that share its switch on one side share it on the other too. */
void diff_outline(const struct match *match, struct comparison *comparison)
{
    seat_list before = list_seats(&match->before->fabric),
              after = list_seats(&match->after->fabric);
    struct map first_before = index_hosts(&before), first_after = index_hosts(&after);
    struct map shared = {0}, most_shared = {0};
    ARRAY_EACH (seat, before) {
        EACH_SEAT_OF(i, after, &first_after, seat->host_key)
        {
            uint64_t key = joint_key(seat->leaf_key, after.items[i].leaf_key);
            /* NONE + 1 is 0. A common name settles a tie. */
            uint32_t count = map_get(&shared, key) + 1;
            count += count || strcmp(seat->leaf, after.items[i].leaf) != 0 ? 2 : 3;
            map_put(&shared, key, count - 1);
            if (count > map_get(&most_shared, seat->leaf_key) + 1)
                map_put(&most_shared, seat->leaf_key, count - 1);
        }
    }
    bool sees_all = !diff_fabric_is(&match->after->fabric, EXTENT_PATHS);
    ARRAY_EACH (seat, before) {
        uint32_t now = map_get(&first_after, seat->host_key);
        bool in_place = seat != &before.items[map_get(&first_before, seat->host_key)];
        EACH_SEAT_OF(i, after, &first_after, seat->host_key)
        in_place |= map_get(&shared, joint_key(seat->leaf_key, after.items[i].leaf_key)) ==
                    map_get(&most_shared, seat->leaf_key);
        if (in_place || (now == NONE && !sees_all))
            continue;
        struct finding *change =
            now == NONE ? DIFF_ADD(comparison, "host-lost", true, "%s is missing from %s",
                                   seat->host.name, seat->leaf)
                        : DIFF_ADD(comparison, "host-moved", comparison->against_plan,
                                   "%s is on %s instead of with the other hosts of %s",
                                   seat->host.name, after.items[now].leaf, seat->leaf);
        places_add(&change->where, seat->host);
    }
    ARRAY_EACH (seat, after)
        if (map_get(&first_before, seat->host_key) == NONE &&
            seat == &after.items[map_get(&first_after, seat->host_key)] &&
            !diff_fabric_is(&match->before->fabric, EXTENT_PATHS))
            places_add(&DIFF_ADD(comparison, "host-added", false, "%s is new on %s",
                                 seat->host.name, seat->leaf)
                            ->where,
                       seat->host);
    ARRAY_FREE(before);
    ARRAY_FREE(after);
    map_free(&first_before);
    map_free(&first_after);
    map_free(&shared);
    map_free(&most_shared);
}
