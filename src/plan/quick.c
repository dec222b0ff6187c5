#include "quick.h"

enum {
    /* With two peers each way, a bad port is told from a bad peer. */
    PEERS_EACH_WAY = 2,
    PEER_TRIES = 64,
    FAR_ROUNDS = 3,
    ROUNDS_WITH_TABLES = 7
};

void quick_book(struct quick *quick, const struct flow *flow, uint32_t round)
{
    timetable_book(&quick->table, flow, round);
    struct pair ways[] = {flow->pair, pair_reversed(flow->pair)};
    for (size_t i = 0; i <= quick->network->input->settings->bidirectional; i++) {
        map_put(&quick->chosen, pair_key(ways[i]), round);
        quick->sent[ways[i].src]++;
        quick->received[ways[i].dst]++;
    }
}

/* Books each direction in the earliest round with room, if that is before round_limit. */
static void exchange(struct quick *quick, uint16_t a, uint16_t b, uint32_t round_limit)
{
    struct pair ways[] = {{a, b}, {b, a}};
    for (size_t i = 0; i < COUNT_OF(ways) && a != b; i++) {
        if (quick_has(quick, ways[i]))
            continue;
        struct flow flow;
        network_flow(quick->network, ways[i], &flow);
        uint32_t round = timetable_first_fit(&quick->table, &flow);
        if (round < round_limit)
            quick_book(quick, &flow, round);
    }
}

/* Of count things, pairs i with its mirror image. Successive turns together link them all. */
static uint32_t mirrored(uint32_t i, uint32_t turn, uint32_t count)
{
    return (turn % count + 2 * count - 1 - i) % count;
}

static void exchange_between(struct quick *quick, const struct layout_leaf *a,
                             const struct layout_leaf *b, uint32_t turn, uint32_t round_limit)
{
    /* Each turn starts with other ports, in case the trunks have room for only the first. */
    for (uint32_t i = turn; i < turn + LESSER(a->count, b->count); i++)
        exchange(quick, a->ports[i % a->count],
                 b->ports[a == b ? mirrored(i % a->count, turn, a->count) : i % b->count],
                 round_limit);
}

static void exchange_within_leaves(struct quick *quick, const struct layout_rail *rail,
                                   uint32_t round_limit)
{
    ARRAY_EACH (leaf, rail->leaves)
        exchange_between(quick, leaf, leaf, 0, round_limit);
}

/* A link down a fat tree often serves one destination. Only short paths, which join it further
 * down, tell it from the links after it. */
static void add_short_paths(struct quick *quick, const struct layout_rail *rail)
{
    exchange_within_leaves(quick, rail, 1);
    if (rail->is_traced)
        return;
    for (size_t i = 0; i + 1 < rail->leaves.count; i += 2)
        exchange_between(quick, &rail->leaves.items[i], &rail->leaves.items[i + 1], 0, 2);
}

/* A chain through the leaves crosses every cut. Far and near pairs then fill the rounds. */
static void add_without_tables(struct quick *quick, const struct layout_rail *rail)
{
    const struct layout_leaf *leaves = rail->leaves.items;
    uint32_t count = (uint32_t)rail->leaves.count;
    for (uint32_t i = 0; i + 1 < count; i++)
        exchange(quick, leaves[i].ports[leaves[i].count - 1], leaves[i + 1].ports[0], NONE);
    for (uint32_t turn = 0; turn < FAR_ROUNDS; turn++) {
        for (uint32_t i = 0; i < count; i++) {
            uint32_t other = count == 2 ? 1 : mirrored(i, turn, count);
            if (other > i || count == 1)
                exchange_between(quick, &leaves[i], &leaves[other], turn + 1, FAR_ROUNDS);
        }
    }
    exchange_within_leaves(quick, rail, FAR_ROUNDS + 1);
}

static bool has_tables(struct quick *quick, const struct layout_rail *rail)
{
    struct flow flow;
    network_flow(quick->network, (struct pair){rail->ports[0], rail->ports[rail->count - 1]},
                 &flow);
    return flow.knowledge == KNOWN_PATH || (rail->is_traced && quick->network->follows_tables);
}

/* Gives a port one more peer in one direction: the nearby one that fits earliest, if possible
 * on a path that was traced. */
static bool add_peer(struct quick *quick, const struct layout_rail *rail, uint32_t at, bool sending)
{
    struct flow flow, best;
    uint32_t best_round = NONE;
    bool best_is_known = false;
    for (uint32_t step = 1; step < LESSER(rail->count, PEER_TRIES); step++) {
        uint32_t offset = step % 2 ? (step + 1) / 2 : rail->count - step / 2;
        struct pair pair = {rail->ports[at], rail->ports[(at + offset) % rail->count]};
        pair = sending ? pair : pair_reversed(pair);
        if (quick_has(quick, pair))
            continue;
        network_flow(quick->network, pair, &flow);
        uint32_t round = timetable_first_fit(&quick->table, &flow);
        bool is_known = rail->is_traced && flow.knowledge == KNOWN_PATH;
        if (is_known == best_is_known ? round < best_round : is_known) {
            best_is_known = is_known;
            best_round = round;
            best = flow;
        }
    }
    if (best_round != NONE)
        quick_book(quick, &best, best_round);
    return best_round != NONE;
}

static void touch_every_port(struct quick *quick)
{
    ARRAY_EACH (rail, quick->layout->rails) {
        for (uint32_t at = 0; at < rail->count; at++) {
            uint16_t port = rail->ports[at];
            while (quick->sent[port] < PEERS_EACH_WAY && add_peer(quick, rail, at, true))
                continue;
            while (quick->received[port] < PEERS_EACH_WAY && add_peer(quick, rail, at, false))
                continue;
        }
    }
}

static struct quick start(struct network *network, const struct layout *layout)
{
    size_t port_count = network->input->roster->ports.count;
    return (struct quick){.network = network,
                          .layout = layout,
                          .sent = memory_new(port_count, sizeof(uint32_t)),
                          .received = memory_new(port_count, sizeof(uint32_t)),
                          .random = 1};
}

static void finish(struct quick *quick, struct plan *plan)
{
    timetable_write(&quick->table, NULL, quick->network->input->settings->bidirectional, plan);
    timetable_free(&quick->table);
    map_free(&quick->chosen);
    free(quick->sent);
    free(quick->received);
}

void quick_plan(struct network *network, const struct layout *layout, struct plan *plan)
{
    struct quick quick = start(network, layout);
    ARRAY_EACH (rail, layout->rails)
        (has_tables(&quick, rail) ? add_short_paths : add_without_tables)(&quick, rail);
    if (network->follows_tables)
        quick_cover_links(&quick, ROUNDS_WITH_TABLES, NULL);
    touch_every_port(&quick);
    quick_add_paths_with_gaps(&quick);
    finish(&quick, plan);
}

void quick_plan_links(struct network *network, const struct layout *layout, const bool *crossed,
                      struct plan *plan)
{
    struct quick quick = start(network, layout);
    quick_cover_links(&quick, FAR_ROUNDS, crossed);
    quick_add_paths_with_gaps(&quick);
    finish(&quick, plan);
}
