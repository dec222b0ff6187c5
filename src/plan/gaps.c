/* Paths with gaps hold the links that no trace shows: dead ones, and those of silent routers. They
 * may meet other flows unnoticed, so they get rounds of their own. */
#include "quick.h"

enum {
    FLOWS_TO_A_DEAD_END = 2,
    ROUTERS_BY_ONE_SPINE = 3
};

struct gaps {
    const struct paths *paths;
    uint8_t *flows; /* by link */
    bool has_spare_flow;
};

static bool arrives(const struct fabric *fabric, const struct traced_path *path)
{
    return path->count && fabric_switch_of(fabric, path->links[path->count - 1]) ==
                              fabric_switch_of(fabric, path->to);
}

static bool is_plain(const struct traced_path *path)
{
    return path && traced_path_is_whole(path) && !path->guessed;
}

/* False unless this plan could still take the path. */
static bool find_unplanned_pair(const struct quick *quick, const struct traced_path *path,
                                struct pair *pair)
{
    const struct network *network = quick->network;
    uint32_t src = network->paths.owner[path->from], dst = network->paths.owner[path->to];
    *pair = (struct pair){(uint16_t)src, (uint16_t)dst};
    return src != NONE && dst != NONE && path->choice == network->input->variant.lid_offset &&
           !quick_has(quick, *pair);
}

static bool are_rare(const struct fabric *fabric)
{
    size_t count = 0;
    ARRAY_EACH (path, fabric->traced.all)
        count += !traced_path_is_whole(path) && !arrives(fabric, path);
    return 4 * count < fabric->traced.all.count;
}

/* Many paths may stop short at one dead link, and each of those costs a round. One more is tried in
 * case its link could not be told. */
static bool is_wanted(struct gaps *gaps, const struct traced_path *path)
{
    bool has_dead_end = false, wanted = false;
    for (unsigned i = 0; i < path->count; i++) {
        if (paths_cross_wholly(gaps->paths, path->links[i]))
            continue;
        has_dead_end = true;
        if (gaps->flows[path->links[i]] < FLOWS_TO_A_DEAD_END) {
            gaps->flows[path->links[i]]++;
            wanted = true;
        }
    }
    if (has_dead_end || !gaps->has_spare_flow)
        return wanted;
    gaps->has_spare_flow = false;
    return true;
}

/* Its failure tells a dead link from a fault of all the paths that have gaps. */
static void add_known_way_back(struct quick *quick, struct pair pair, uint32_t round)
{
    struct flow flow;
    network_flow(quick->network, pair_reversed(pair), &flow);
    if (flow.knowledge == KNOWN_PATH && !quick_has(quick, flow.pair) &&
        timetable_fits(&quick->table, &flow, round))
        quick_book(quick, &flow, round);
}

/* Marks the leaves at both ends of the flows in a round. The caller frees the marks. */
static bool *mark_leaves(const struct quick *quick, uint32_t round)
{
    const struct paths *paths = &quick->network->paths;
    bool *marks = memory_new(paths->leaves.count, sizeof *marks);
    ARRAY_EACH (booking, quick->table.bookings)
        if (booking->round == round)
            marks[paths->ports[booking->pair.src].leaf] =
                marks[paths->ports[booking->pair.dst].leaf] = true;
    return marks;
}

/* A round in which everything fails looks like an outage of the whole fabric. So it gets a flow
 * that should pass: between two other leaves of one spine, where it can meet none of the rest. */
static void add_control(struct quick *quick, uint32_t round)
{
    const struct paths *paths = &quick->network->paths;
    unsigned choice = quick->network->input->variant.lid_offset;
    bool *is_taken = mark_leaves(quick, round);
    ARRAY_EACH (path, paths->fabric->traced.all) {
        struct pair pair;
        if (path->routers > ROUTERS_BY_ONE_SPINE || !is_plain(path) ||
            !find_unplanned_pair(quick, path, &pair) || is_taken[paths->ports[pair.src].leaf] ||
            is_taken[paths->ports[pair.dst].leaf] ||
            !is_plain(traced_paths_find(&paths->fabric->traced, path->to, path->from, choice)))
            continue;
        struct flow flow;
        network_flow(quick->network, pair, &flow);
        if (timetable_fits(&quick->table, &flow, round)) {
            quick_book(quick, &flow, round);
            break;
        }
    }
    free(is_taken);
}

static uint32_t book_from(struct quick *quick, struct pair pair, uint32_t round)
{
    struct flow flow;
    network_flow(quick->network, pair, &flow);
    while (!timetable_fits(&quick->table, &flow, round))
        round++;
    quick_book(quick, &flow, round);
    return round;
}

static void add_paths_by_silent_routers(struct quick *quick, bool with_those_cut_short)
{
    const struct fabric *fabric = quick->network->paths.fabric;
    uint32_t first_round = quick->table.rounds;
    ARRAY_EACH (path, fabric->traced.all) {
        struct pair pair;
        if (!traced_path_is_whole(path) && find_unplanned_pair(quick, path, &pair) &&
            (with_those_cut_short || arrives(fabric, path)) &&
            quick->sent[pair.src] < PLAN_UNTRACED_FLOWS_A_PORT)
            book_from(quick, pair, first_round);
    }
}

static void add_paths_cut_short(struct quick *quick)
{
    const struct paths *paths = &quick->network->paths;
    struct gaps gaps = {paths, memory_new(paths->link_count, 1), true};
    uint32_t first_round = quick->table.rounds;
    ARRAY_EACH (path, paths->fabric->traced.all) {
        struct pair pair;
        if (!traced_path_is_whole(path) && find_unplanned_pair(quick, path, &pair) &&
            !arrives(paths->fabric, path) && is_wanted(&gaps, path))
            add_known_way_back(quick, pair, book_from(quick, pair, first_round));
    }
    for (uint32_t round = first_round; round < quick->table.rounds; round++)
        add_control(quick, round);
    free(gaps.flows);
}

void quick_add_paths_with_gaps(struct quick *quick)
{
    bool rare = are_rare(quick->network->paths.fabric);
    add_paths_by_silent_routers(quick, !rare);
    if (rare)
        add_paths_cut_short(quick);
}
