/* Paths with gaps hold the links that no trace shows: dead ones, and those of silent routers. They
 * may meet other flows unnoticed, so they get rounds of their own. */
#include "quick.h"

enum {
    FLOWS_TO_A_DEAD_END = 2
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

static bool are_rare(const struct fabric *fabric)
{
    size_t count = 0;
    ARRAY_EACH (path, fabric->traced.all)
        count += !traced_path_is_whole(path) && !arrives(fabric, path);
    return 4 * count < fabric->traced.all.count;
}

/* Many paths may stop short at one dead link, and each costs a round. One more is tried in case
 * its link could not be told. */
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

void quick_add_paths_with_gaps(struct quick *quick)
{
    const struct paths *paths = &quick->network->paths;
    struct gaps gaps = {paths, memory_new(paths->link_count, 1), true};
    bool rare = are_rare(paths->fabric);
    for (int alone = 0; alone < 2; alone++) {
        uint32_t first_round = quick->table.rounds;
        ARRAY_EACH (path, paths->fabric->traced.all) {
            uint32_t src = paths->owner[path->from], dst = paths->owner[path->to];
            if (traced_path_is_whole(path) || src == NONE || dst == NONE ||
                path->choice != quick->network->input->variant.lid_offset ||
                alone != (rare && !arrives(paths->fabric, path)) ||
                quick_has(quick, (struct pair){src, dst}) ||
                (alone ? !is_wanted(&gaps, path) : quick->sent[src] >= PLAN_UNTRACED_FLOWS_A_PORT))
                continue;
            struct flow flow;
            network_flow(quick->network, (struct pair){src, dst}, &flow);
            uint32_t round = alone ? quick->table.rounds : first_round;
            while (!timetable_fits(&quick->table, &flow, round))
                round++;
            quick_book(quick, &flow, round);
            if (alone)
                add_known_way_back(quick, flow.pair, round);
        }
    }
    free(gaps.flows);
}
