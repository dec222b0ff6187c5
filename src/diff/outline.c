/* Where a side is a Slurm topology, all that can be compared is which hosts share a switch. */
#include "match.h"

struct seat {
    struct place host;
    const char *leaf;
    uint64_t host_key, leaf_key; /* switches of an outline are told apart by name */
};

/* A seat for each host port, with a host's seats side by side. */
struct seating {
    ARRAY(struct seat) seats;
    struct map first_of_host;
};

struct seats {
    const struct seat *first, *end;
};

static struct seating list_seats(const struct fabric *fabric)
{
    struct roster roster = {0};
    struct seating seating = {0};
    roster_from_fabric(&roster, fabric);
    ARRAY_EACH (port, roster.ports) {
        uint32_t node = fabric_switch_of(fabric, port->fabric_port);
        if (node == NONE)
            continue;
        const struct fabric_node *leaf = &fabric->nodes.items[node];
        uint64_t host_key = text_host_hash(port->host);
        if (map_get(&seating.first_of_host, host_key) == NONE)
            map_put(&seating.first_of_host, host_key, (uint32_t)seating.seats.count);
        *ARRAY_ADD(seating.seats) = (struct seat){place_of_host(port->host), leaf->name, host_key,
                                                  leaf->guid ? leaf->guid : text_hash(leaf->name)};
    }
    roster_free(&roster);
    return seating;
}

static struct seats seats_of(const struct seating *seating, uint64_t host_key)
{
    uint32_t first = map_get(&seating->first_of_host, host_key), end = first;
    while (end < seating->seats.count && seating->seats.items[end].host_key == host_key)
        end++;
    return first < seating->seats.count
               ? (struct seats){&seating->seats.items[first], &seating->seats.items[end]}
               : (struct seats){0};
}

static void seating_free(struct seating *seating)
{
    ARRAY_FREE(seating->seats);
    map_free(&seating->first_of_host);
}

/* How well each earlier switch matches each later one: two points for a host, one for the name. */
struct scores {
    struct map of_pair, best_of_earlier;
};

static uint64_t pair_key(const struct seat *earlier, const struct seat *later)
{
    uint64_t seed = earlier->leaf_key;
    return random_next(&seed) ^ later->leaf_key;
}

static void add_score(struct scores *scores, const struct seat *earlier, const struct seat *later)
{
    uint32_t score = map_get(&scores->of_pair, pair_key(earlier, later));
    uint32_t best = map_get(&scores->best_of_earlier, earlier->leaf_key);
    score = 2 + (score == NONE ? strcmp(earlier->leaf, later->leaf) == 0 : score);
    map_put(&scores->of_pair, pair_key(earlier, later), score);
    map_put(&scores->best_of_earlier, earlier->leaf_key,
            best == NONE ? score : GREATER(best, score));
}

static bool is_in_place(const struct scores *scores, const struct seat *earlier, struct seats now)
{
    for (const struct seat *later = now.first; later != now.end; later++)
        if (map_get(&scores->of_pair, pair_key(earlier, later)) ==
            map_get(&scores->best_of_earlier, earlier->leaf_key))
            return true;
    return false;
}

/* The names in a topology.conf need not be the switches' own. So a host is in its place when it is
 * on the switch that has most of the hosts that it shared one with. */
void diff_outline(const struct match *match, struct comparison *comparison)
{
    struct seating before = list_seats(&match->before->fabric),
                   after = list_seats(&match->after->fabric);
    struct scores scores = {0};
    ARRAY_EACH (seat, before.seats) {
        struct seats now = seats_of(&after, seat->host_key);
        for (const struct seat *later = now.first; later != now.end; later++)
            add_score(&scores, seat, later);
    }
    ARRAY_EACH (seat, before.seats) {
        struct seats now = seats_of(&after, seat->host_key);
        struct finding *change = NULL;
        if (seat != seats_of(&before, seat->host_key).first || is_in_place(&scores, seat, now))
            continue;
        if (now.first)
            change = DIFF_ADD(comparison, "host-moved", comparison->against_plan,
                              "%s is on %s instead of with the other hosts of %s", seat->host.name,
                              now.first->leaf, seat->leaf);
        else if (!diff_fabric_is(&match->after->fabric, EXTENT_PATHS))
            change = DIFF_ADD(comparison, "host-lost", true, "%s is missing from %s",
                              seat->host.name, seat->leaf);
        if (change)
            places_add(&change->where, seat->host);
    }
    ARRAY_EACH (seat, after.seats) {
        if (seats_of(&before, seat->host_key).first ||
            seat != seats_of(&after, seat->host_key).first ||
            diff_fabric_is(&match->before->fabric, EXTENT_PATHS))
            continue;
        struct finding *change = DIFF_ADD(comparison, "host-added", false, "%s is new on %s",
                                          seat->host.name, seat->leaf);
        places_add(&change->where, seat->host);
    }
    seating_free(&before);
    seating_free(&after);
    map_free(&scores.of_pair);
    map_free(&scores.best_of_earlier);
}
