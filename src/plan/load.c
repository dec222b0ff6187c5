/* Rounds in which every port sends, whatever the links can carry. */
#include "layout.h"
#include "network.h"

enum {
    /* They share --duration, so each must stay long enough to fill the buffers on its paths. */
    LOAD_ROUNDS_MAX = 8
};

struct load_round {
    struct plan *plan;
    bool both_ways;
    bool *sends, *receives; /* by roster port */
};

static void add(struct load_round *round, uint16_t src, uint16_t dst)
{
    struct pair ways[] = {{src, dst}, {dst, src}};
    for (size_t i = 0; i <= round->both_ways; i++) {
        *ARRAY_ADD(round->plan->pairs) = ways[i];
        round->sends[ways[i].src] = round->receives[ways[i].dst] = true;
    }
}

/* One half of the ports, in the order of cabling, against the other. */
static void add_bisection(struct load_round *round, const struct layout_rail *rail)
{
    uint32_t half = rail->count / 2;
    for (uint32_t i = 0; i < (round->both_ways ? half : rail->count); i++)
        add(round, rail->ports[i], rail->ports[(i + rail->count - half) % rail->count]);
}

/* Keeps to the sender's place on its leaf where it can: fat-tree routing spreads by that. */
static bool send_to_leaf(struct load_round *round, uint16_t src, const struct layout_leaf *leaf,
                         uint32_t place)
{
    for (uint32_t i = 0; i < leaf->count; i++) {
        uint16_t dst = leaf->ports[(place + i) % leaf->count];
        if (dst != src && !round->receives[dst]) {
            add(round, src, dst);
            return true;
        }
    }
    return false;
}

/* The last port may find only itself free. It then steps into the middle of another pair. */
static void splice(struct load_round *round, uint16_t port)
{
    struct pair *last = &round->plan->pairs.items[round->plan->pairs.count - 1];
    uint16_t dst = last->dst;
    last->dst = port;
    add(round, port, dst);
}

static uint32_t widest_leaf(const struct layout_rail *rail)
{
    uint32_t width = 1;
    ARRAY_EACH (leaf, rail->leaves)
        width = GREATER(width, leaf->count);
    return width;
}

/* Each port of a leaf aims at a different leaf, and each turn moves on to the next lot. */
static void add_spread(struct load_round *round, const struct layout_rail *rail, uint32_t turn)
{
    uint32_t leaves = (uint32_t)rail->leaves.count, width = widest_leaf(rail);
    for (uint32_t place = 0; place < width; place++) {
        uint32_t aim = turn * width + place;
        for (uint32_t from = 0; from < leaves; from++) {
            const struct layout_leaf *home = &rail->leaves.items[from];
            if (place >= home->count || round->sends[home->ports[place]])
                continue;
            uint16_t src = home->ports[place];
            uint32_t first = round->both_ways ? aim % leaves + leaves - from
                                              : from + 1 + aim % GREATER(leaves - 1, 1);
            bool sent = false;
            for (uint32_t to = first; to < first + leaves && !sent; to++)
                sent = to % leaves != from &&
                       send_to_leaf(round, src, &rail->leaves.items[to % leaves], place);
            if (!sent && !send_to_leaf(round, src, home, place + 1) && !round->both_ways)
                splice(round, src);
        }
    }
}

void plan_load(const struct plan_input *input, struct plan *plan)
{
    struct layout layout;
    layout_build(input, &layout);
    size_t port_count = input->roster->ports.count;
    struct load_round round = {.plan = plan,
                               .both_ways = input->settings->bidirectional,
                               .sends = memory_new(port_count, sizeof *round.sends),
                               .receives = memory_new(port_count, sizeof *round.receives)};
    uint32_t rounds = 0;
    ARRAY_EACH (rail, layout.rails) {
        uint32_t aims = (uint32_t)rail->leaves.count - !round.both_ways, width = widest_leaf(rail);
        uint32_t turns = rail->count == 2 ? 0 : GREATER(1, (aims + width - 1) / width);
        rounds = GREATER(rounds, LESSER(1 + turns, LOAD_ROUNDS_MAX));
    }
    for (uint32_t index = 0; index < rounds; index++) {
        memset(round.sends, 0, port_count * sizeof *round.sends);
        memset(round.receives, 0, port_count * sizeof *round.receives);
        ARRAY_EACH (rail, layout.rails) {
            if (index)
                add_spread(&round, rail, index - 1);
            else
                add_bisection(&round, rail);
        }
        *ARRAY_ADD(plan->round_ends) = plan->pairs.count;
    }
    free(round.sends);
    free(round.receives);
    layout_free(&layout);
}
