#include "trunk_loads.h"
#include "job_shares.h"

/* Real switches balance less evenly than in theory, so a link must fall well short. */
static const double low_share = 0.8;
/* Shares of a link's rate: below these, it counts as unused and as free of others' traffic. */
static const double used_share = 0.005, idle_share = 0.05;
/* Uplinks that together carried this much more than the job sent had others' traffic too. */
static const double most_own_share = 1.15;
/* Two links whose shares of their siblings' rates are this close cannot be told apart. */
static const double tie_width = 0.1;
enum {
    /* In one round, a link may be held back by a slow one further on. */
    LEAST_LOW_ROUNDS = 2,
    LEAST_PACKETS_LOST = 4
};

/* Each pair of figures is for what the port sent, then what it received. */
struct port_counts {
    const struct counter_reading *last;
    unsigned rounds;
    double gbps[SPRAYED_TRIES_MAX][2], idle_gbps[2];
    uint64_t packets[2];
};

struct judging {
    const struct fabric *fabric;
    const uint8_t *level;
    struct port_counts *counts;
    struct trunk_load *loads;
    struct job_shares shares;
    double (*group_gbps)[SPRAYED_TRIES_MAX][2]; /* as shares.groups: what the links carried */
    unsigned rounds;
};

static bool rise_of(const struct counter_reading *before, const struct counter_reading *after,
                    enum counter counter, uint64_t *rise)
{
    *rise = after->values[counter] - before->values[counter];
    return (before->valid & after->valid) >> counter & 1 &&
           after->values[counter] >= before->values[counter];
}

static void add_reading(struct port_counts *counts, const struct counter_reading *reading)
{
    const struct counter_reading *last = counts->last;
    uint64_t bytes[2], packets[2];
    counts->last = reading;
    for (unsigned way = 0; way < 2; way++)
        if (!last || !rise_of(last, reading, COUNTER_XMIT_BYTES + way, &bytes[way]) ||
            !rise_of(last, reading, COUNTER_XMIT_PACKETS + way, &packets[way]))
            return;
    bool is_round = reading->phase == COUNTERS_SPRAYED && counts->rounds < SPRAYED_TRIES_MAX;
    for (unsigned way = 0; way < 2; way++) {
        if (reading->phase == COUNTERS_IDLE && !counts->rounds && reading->seconds > last->seconds)
            counts->idle_gbps[way] = 8e-9 * (double)bytes[way] / (reading->seconds - last->seconds);
        if (is_round) {
            counts->gbps[counts->rounds][way] = 8e-6 * (double)bytes[way] / SPRAYED_ROUND_MS;
            counts->packets[way] += packets[way];
        }
    }
    counts->rounds += is_round;
}

static uint32_t peer_of(const struct judging *judging, uint32_t port)
{
    return judging->fabric->ports.items[port].peer;
}

static bool is_counted(const struct judging *judging, uint32_t port)
{
    return judging->counts[port].rounds == judging->rounds;
}

/* Both ends count a link's bytes. A counter may read short but not long, so the higher stands. */
static double carried_gbps(const struct judging *judging, uint32_t link, unsigned round)
{
    uint32_t peer = peer_of(judging, link);
    return GREATER(is_counted(judging, link) ? judging->counts[link].gbps[round][0] : 0,
                   is_counted(judging, peer) ? judging->counts[peer].gbps[round][1] : 0);
}

/* The group of uplinks that an inter-switch link is in, and whether it leads down. */
static uint32_t group_of(const struct judging *judging, uint32_t link, bool *downward)
{
    uint32_t near = judging->fabric->ports.items[link].node,
             far = fabric_switch_of(judging->fabric, link);
    *downward = judging->level[far] < judging->level[near];
    return judging->shares.group_of[*downward ? far : near];
}

static bool is_between_levels(const struct judging *judging, uint32_t link)
{
    uint32_t near = judging->fabric->ports.items[link].node,
             far = fabric_switch_of(judging->fabric, link);
    return far != NONE && judging->level[near] && judging->level[near] != judging->level[far];
}

static void add_up_groups(struct judging *judging)
{
    judging->group_gbps = memory_new(judging->fabric->nodes.count, sizeof *judging->group_gbps);
    for (uint32_t link = 0; link < judging->fabric->ports.count; link++) {
        for (unsigned round = 0; round < judging->rounds && is_between_levels(judging, link);
             round++) {
            bool downward;
            uint32_t group = group_of(judging, link, &downward);
            judging->group_gbps[group][round][downward] += carried_gbps(judging, link, round);
        }
    }
}

/* A sound link carries at least an equal share of what the job sent through its group. */
static double job_share_gbps(const struct judging *judging, uint32_t link, unsigned round)
{
    bool downward;
    const struct uplink_group *group = &judging->shares.groups[group_of(judging, link, &downward)];
    return group->least_gbps[round][downward] / GREATER(group->links, 1);
}

/* Senders that were short of processors may not have offered a slow link more than it takes. */
static bool was_fully_loaded(const struct judging *judging, uint32_t link, unsigned round)
{
    bool downward;
    const struct uplink_group *group = &judging->shares.groups[group_of(judging, link, &downward)];
    return group->unsent_gbps[round][downward] <=
           (1 - low_share) * group->least_gbps[round][downward];
}

static bool is_busy(const struct judging *judging, uint32_t link)
{
    bool downward;
    uint32_t group = group_of(judging, link, &downward);
    double idle_gbps = idle_share * fabric_link_gbps(judging->fabric, link);
    for (unsigned round = 0; round < judging->rounds; round++)
        if (judging->group_gbps[group][round][downward] >
            most_own_share * judging->shares.groups[group].most_gbps[round][downward] + idle_gbps)
            return true;
    double gbps = GREATER(judging->counts[link].idle_gbps[0],
                          judging->counts[peer_of(judging, link)].idle_gbps[1]);
    return gbps > idle_gbps;
}

/* The rate of all the inter-switch links of the switch that a port leads to. */
static double onward_gbps(const struct judging *judging, uint32_t port)
{
    const struct fabric_node *node = fabric_node_of(judging->fabric, peer_of(judging, port));
    double gbps = 0;
    for (uint32_t other = node->first_port + 1; other <= node->first_port + node->port_count;
         other++)
        if (fabric_switch_of(judging->fabric, other) != NONE)
            gbps += fabric_link_gbps(judging->fabric, other);
    return gbps;
}

static int compare_doubles(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

/* One direction of one switch's uplinks. */
struct siblings {
    uint32_t links[UINT8_MAX];
    unsigned count;
};

static double median_of_others(const struct judging *judging, const struct siblings *siblings,
                               uint32_t link, unsigned round)
{
    double gbps[UINT8_MAX];
    unsigned count = 0;
    for (unsigned i = 0; i < siblings->count; i++)
        if (siblings->links[i] != link)
            gbps[count++] = carried_gbps(judging, siblings->links[i], round);
    qsort(gbps, count, sizeof *gbps, compare_doubles);
    return count ? gbps[count / 2] : 0;
}

static void judge_link(const struct judging *judging, const struct siblings *siblings,
                       uint32_t link)
{
    struct trunk_load *load = &judging->loads[link];
    double nominal = fabric_link_gbps(judging->fabric, link), best = 0;
    for (unsigned round = 0; round < judging->rounds; round++)
        best = GREATER(best, carried_gbps(judging, link, round));
    if (!(nominal > 0) || best < used_share * nominal)
        return;
    unsigned low_rounds = 0, full_rounds = 0;
    for (unsigned round = 0; round < judging->rounds; round++) {
        double offered = LESSER(median_of_others(judging, siblings, link, round), nominal);
        low_rounds += best < low_share * LESSER(offered, job_share_gbps(judging, link, round));
        full_rounds += was_fully_loaded(judging, link, round);
        load->sibling_gbps = (float)GREATER(load->sibling_gbps, offered);
    }
    load->gbps = (float)LESSER(best, nominal);
    if (low_rounds >= LEAST_LOW_ROUNDS)
        load->verdict = TRUNK_MAY_BE_SLOW;
    else if (full_rounds >= LEAST_LOW_ROUNDS || best >= low_share * nominal)
        load->verdict = TRUNK_FINE;
}

/* Marks in has_excuse the low links that lead to a switch with less capacity than its like. */
static void judge_uplinks(const struct judging *judging, uint32_t node, bool downward,
                          bool *has_excuse)
{
    const struct fabric_node *lower = &judging->fabric->nodes.items[node];
    struct siblings siblings = {0};
    double onward[UINT8_MAX], most_onward = 0;
    for (uint32_t port = lower->first_port + 1; port <= lower->first_port + lower->port_count;
         port++) {
        uint32_t upper = fabric_switch_of(judging->fabric, port);
        if (upper == NONE || judging->level[upper] <= judging->level[node] ||
            !(is_counted(judging, port) || is_counted(judging, peer_of(judging, port))))
            continue;
        onward[siblings.count] = onward_gbps(judging, port);
        most_onward = GREATER(most_onward, onward[siblings.count]);
        siblings.links[siblings.count] = downward ? peer_of(judging, port) : port;
        /* Others' bytes on one link would make its siblings look slow. */
        if (is_busy(judging, siblings.links[siblings.count++]))
            return;
    }
    for (unsigned i = 0; i < siblings.count; i++) {
        judge_link(judging, &siblings, siblings.links[i]);
        has_excuse[siblings.links[i]] = onward[i] < most_onward;
    }
}

static void find_planes(const struct judging *judging)
{
    const struct fabric *fabric = judging->fabric;
    uint32_t *parents = node_sets_new(fabric);
    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t link = 0; link < fabric->ports.count; link++) {
            uint32_t near = fabric->ports.items[link].node, far = fabric_switch_of(fabric, link);
            if (far == NONE)
                continue;
            uint32_t root =
                node_set_of(parents, judging->level[far] > judging->level[near] ? far : near);
            judging->loads[link].plane = root;
            if (!pass && judging->level[near] > 1 && judging->level[far] > 1)
                parents[node_set_of(parents, near)] = parents[node_set_of(parents, far)] = root;
        }
    }
    free(parents);
}

static double share_of(const struct trunk_load *load)
{
    return load->gbps / load->sibling_gbps;
}

/* A slow link also starves the links before and after it, though never by more than itself. So only
 * the lowest of a plane is slow, and not even that if uneven cabling or others' traffic there may
 * be why. */
static void keep_lowest(const struct judging *judging, const bool *has_excuse)
{
    size_t count = judging->fabric->ports.count;
    struct trunk_load *loads = judging->loads;
    struct map lowest = {0}, excused = {0};
    for (uint32_t link = 0; link < count; link++) {
        uint32_t other = map_get(&lowest, loads[link].plane);
        if (loads[link].verdict == TRUNK_MAY_BE_SLOW &&
            (other == NONE || share_of(&loads[link]) < share_of(&loads[other])))
            map_put(&lowest, loads[link].plane, link);
        if (is_between_levels(judging, link) && is_busy(judging, link))
            map_put(&excused, loads[link].plane, 0);
    }
    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t link = 0; link < count; link++) {
            struct trunk_load *load = &loads[link];
            if (load->verdict != TRUNK_MAY_BE_SLOW)
                continue;
            uint32_t worst = map_get(&lowest, load->plane);
            if (share_of(load) > share_of(&loads[worst]) + tie_width ||
                (pass && map_get(&excused, load->plane) != NONE))
                load->verdict = TRUNK_FINE;
            else if (has_excuse[link])
                map_put(&excused, load->plane, 0);
            else if (pass && link == worst)
                load->verdict = TRUNK_SLOW;
        }
    }
    map_free(&lowest);
    map_free(&excused);
}

/* A counter that does not count looks the same, so some sprayed flow must have failed too. */
static void find_dead(const struct judging *judging, const struct results *results)
{
    bool any_failed = false;
    ARRAY_EACH (one, results->all)
        any_failed |= one->status == STATUS_FAILED && results_round(results, one)->variant.sprayed;
    for (uint32_t link = 0; any_failed && link < judging->fabric->ports.count; link++) {
        uint32_t peer = peer_of(judging, link);
        if (peer != NONE && is_counted(judging, link) && is_counted(judging, peer) &&
            judging->counts[link].packets[0] >= LEAST_PACKETS_LOST &&
            !judging->counts[peer].packets[1])
            judging->loads[link].verdict = TRUNK_DEAD;
    }
}

struct trunk_load *trunk_loads_judge(const struct record *record, const uint8_t *node_level)
{
    const struct fabric *fabric = &record->fabric;
    if (!record_counted_sprayed_flows(record) || !node_level)
        return NULL;
    struct judging judging = {
        fabric, node_level, .counts = memory_new(fabric->ports.count, sizeof *judging.counts),
        .loads = memory_new(fabric->ports.count, sizeof *judging.loads), .rounds = 1};
    ARRAY_EACH (reading, record->counters) {
        if (reading->fabric_port >= fabric->ports.count)
            continue;
        add_reading(&judging.counts[reading->fabric_port], reading);
        judging.rounds = GREATER(judging.rounds, judging.counts[reading->fabric_port].rounds);
    }
    job_shares_build(record, node_level, &judging.shares);
    add_up_groups(&judging);
    bool *has_excuse = memory_new(fabric->ports.count, sizeof *has_excuse);
    for (uint32_t node = 0; node < fabric->nodes.count; node++)
        for (int downward = 0; downward < 2 && fabric->nodes.items[node].type == NODE_SWITCH;
             downward++)
            judge_uplinks(&judging, node, downward, has_excuse);
    find_planes(&judging);
    keep_lowest(&judging, has_excuse);
    find_dead(&judging, &record->results);
    free(has_excuse);
    free(judging.group_gbps);
    job_shares_free(&judging.shares);
    free(judging.counts);
    return judging.loads;
}
