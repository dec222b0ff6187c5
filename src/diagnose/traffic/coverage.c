/* Which links the run tested, up to what rate, and why not the others. */
#include "telling.h"

const char *const link_coverage_names[] = {"not-a-link",   "no-route", "not-measured",
                                           "path-unknown", "busy",     "reached",
                                           "rate-tested",  "failed",   NULL};

/* A loss rate of 3 in N packets shows at least once in 95% of runs. */
static const double losses_to_be_seen = 3;
static const double packet_bytes_max = 4096;

struct sighting {
    float pings;
    bool reached, rated, full_speed;
};

static void note_series(const struct telling *telling, const struct series *series,
                        struct sighting *seen)
{
    const struct parts *parts = telling->parts;
    bool rates = series_streams(series) || series->test == TEST_LOAD;
    for (size_t i = 0; i < series->span.count; i++) {
        const struct measurement *one = &series->span.items[i];
        bool arrived = one->test == TEST_PING && one->arrivals_known && one->ping.arrived;
        unsigned legs = one->status != STATUS_OK ? arrived : test_echoes(one->test) ? 2 : 1;
        for (unsigned leg = LEG_OUT; leg <= legs; leg++) {
            struct route route;
            parts_route(parts, pair_of_leg(pair_of(one), leg), &route);
            bool rated = rates && one->value > 0;
            bool fast = rated && telling->judge->counters &&
                        !judge_is_poor(one, judge_norm(telling->judge, one, &route));
            for (unsigned j = 0; j < route.count; j++) {
                uint32_t link = route.parts[j];
                if (link >= parts->fabric->ports.count)
                    continue;
                seen[link].reached = true;
                seen[link].rated |= rated;
                seen[link].full_speed |= fast;
                seen[link].pings += one->test == TEST_PING ? (float)one->ping.answered : 0;
                float *best = &telling->diagnosis->coverage.link_gbps[link];
                *best = rated ? GREATER(*best, one->value) : *best;
            }
        }
    }
}

/* Marks the links that some pair of tested ports is routed over, or may be. One port of each leaf
 * and rail stands for the others. */
static void mark_on_routes(const struct parts *parts, bool *on_route)
{
    const struct roster *roster = &parts->record->roster;
    const struct fabric *fabric = parts->fabric;
    struct map represented = {0};
    ARRAY(uint32_t) sources = {0};
    for (uint32_t i = 0; i < roster->ports.count; i++) {
        uint64_t key = (uint64_t)roster->ports.items[i].rail << 32 | parts->ports[i].leaf;
        if (parts->ports[i].leaf != NONE && map_get(&represented, key) == NONE) {
            map_put(&represented, key, i);
            *ARRAY_ADD(sources) = i;
        }
    }
    /* Routes to one port form a tree, so each walk stops at a switch that an earlier one left. */
    uint32_t *walked_for = memory_new(fabric->nodes.count, sizeof *walked_for);
    for (uint32_t dst = 0; dst < roster->ports.count; dst++) {
        if (parts->ports[dst].leaf == NONE)
            continue;
        uint16_t lid = fabric->ports.items[parts->ports[dst].send].lid;
        ARRAY_EACH (src, sources) {
            if (!roster_pair_is_tested(roster, *src, dst))
                continue;
            uint32_t node = parts->leaves.items[parts->ports[*src].leaf].node;
            while (node != NONE && walked_for[node] != dst + 1) {
                walked_for[node] = dst + 1;
                uint32_t link = fabric_port_of(fabric, node, fabric_route(fabric, node, lid));
                if (link != NONE)
                    on_route[link] = true;
                node = fabric_switch_of(fabric, link);
            }
        }
    }
    free(walked_for);
    map_free(&represented);
    ARRAY_FREE(sources);
}

static bool is_dead(const struct telling *telling, uint32_t link)
{
    const struct blame *blame = &telling->inquiry->blame[link];
    if (!blame->on_data || telling->inquiry->causes.items[blame->cause].is_silent_host)
        return false;
    enum effect effect = telling->inquiry->causes.items[blame->cause].effect;
    return effect == EFFECT_DEAD || effect == EFFECT_SIZE || effect == EFFECT_CHANGED;
}

static enum link_coverage coverage_of(const struct telling *telling, uint32_t link,
                                      const struct sighting *seen, const bool *on_route)
{
    const struct parts *parts = telling->parts;
    const struct fabric *fabric = parts->fabric;
    if (!parts_is_cabled(parts, link))
        return LINK_NOT_A_LINK;
    uint32_t peer = fabric->ports.items[link].peer, owner = parts->owner[link];
    bool is_trunk =
        fabric_switch_of(fabric, link) != NONE && fabric_switch_of(fabric, peer) != NONE;
    if (!is_trunk && !fabric_is_host_port(fabric, link) && !fabric_is_host_port(fabric, peer))
        return LINK_NOT_A_LINK;
    const struct fabric_node *node = fabric_node_of(fabric, link);
    bool is_outline = fabric->subnets.items[node->subnet].extent == EXTENT_OUTLINE;
    if (!seen[link].rated && is_dead(telling, link))
        return LINK_FAILED;
    if (!seen[link].full_speed && seen[link].rated && counters_show_busy(telling->judge, link))
        return LINK_BUSY;
    if (seen[link].reached && !(is_trunk && is_outline))
        return seen[link].rated ? LINK_RATE_TESTED : LINK_REACHED;
    if (!is_trunk)
        return owner == NONE ? LINK_NO_ROUTE : LINK_NOT_MEASURED;
    if (!parts->tables_hold || !node->routes)
        return LINK_PATH_UNKNOWN;
    return on_route[link] ? LINK_NOT_MEASURED : LINK_NO_ROUTE;
}

/* Reliable connections resend in silence, so streams reveal a loss only through the counters. */
static double packets_watched(const struct telling *telling, uint32_t link, double pings)
{
    const struct link_counters *counters = telling->judge->counters;
    if (!counters || !counters[link].errors_known || !telling->record->routed_bytes)
        return pings;
    return pings + (double)telling->record->routed_bytes[link] / packet_bytes_max;
}

void tell_coverage(struct telling *telling)
{
    struct coverage *coverage = &telling->diagnosis->coverage;
    size_t links = telling->record->fabric.ports.count;
    if (!links)
        return;
    coverage->link = memory_new(links, sizeof *coverage->link);
    coverage->link_gbps = memory_new(links, sizeof *coverage->link_gbps);
    struct sighting *seen = memory_new(links, sizeof *seen);
    for (enum test test = 0; test < TEST_COUNT; test++)
        for (unsigned i = 0; i < SIZES_MAX; i++)
            note_series(telling, &telling->judge->series[test][i], seen);
    bool *on_route = memory_new(links, sizeof *on_route), routes_marked = false;
    double fewest_packets = -1;
    for (uint32_t link = 0; link < links; link++) {
        enum link_coverage state = coverage_of(telling, link, seen, on_route);
        if (state == LINK_NO_ROUTE && !routes_marked) {
            mark_on_routes(telling->parts, on_route);
            routes_marked = true;
            state = coverage_of(telling, link, seen, on_route);
        }
        if (telling->judge->link_loads && state == LINK_RATE_TESTED)
            coverage->link_gbps[link] =
                GREATER(coverage->link_gbps[link], telling->judge->link_loads[link].carried_gbps);
        coverage->link[link] = state;
        coverage->directions[state]++;
        double packets = packets_watched(telling, link, seen[link].pings);
        if ((state == LINK_REACHED || state == LINK_RATE_TESTED) &&
            (fewest_packets < 0 || packets < fewest_packets))
            fewest_packets = packets;
    }
    if (fewest_packets > 0)
        coverage->least_loss_rate = LESSER(1, losses_to_be_seen / fewest_packets);
    free(seen);
    free(on_route);
}
