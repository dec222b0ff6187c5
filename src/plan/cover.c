/* Fills one round after another with pairs that cross the links which still need crossing. A pair
 * is found from its link: on along the tables to a destination, and back against them to a source.
 * Where paths were traced, it is one of those that cross the link. */
#include "quick.h"
#include "traced_usage.h"

enum {
    CROSSINGS_WANTED = 3,
    /* How many destinations are looked at for a link, and how many pairs then compete. */
    TRIES = 256,
    CANDIDATES = 8
};

struct target {
    uint32_t link, fast_pairs;
};

struct cover {
    struct quick *quick;
    const struct fabric *fabric;
    struct link_usage *usage;
    ARRAY(struct target) targets; /* the links in use, those with least choice first */
    uint32_t *crossings;          /* by link: the chosen pairs that cross it at its best rate */
    uint32_t *roster_port;        /* by fabric port, or NONE */
    uint32_t round;
};

static uint32_t worth(const struct cover *cover, uint32_t link, float gbps)
{
    static const uint32_t by_crossings[CROSSINGS_WANTED] = {64, 4, 1};
    if (link >= cover->fabric->ports.count || cover->crossings[link] >= CROSSINGS_WANTED)
        return 0;
    return gbps > 0 && gbps >= cover->usage[link].gbps ? by_crossings[cover->crossings[link]] : 0;
}

static uint32_t flow_worth(const struct cover *cover, const struct flow *flow)
{
    uint32_t sum = 0;
    for (unsigned i = 0; i < flow->count; i++)
        sum += worth(cover, flow->resources[i], flow->proven_gbps[i]);
    return sum;
}

static void count_crossings(struct cover *cover, const struct flow *flow)
{
    for (unsigned i = 0; i < flow->count; i++)
        if (worth(cover, flow->resources[i], flow->proven_gbps[i]))
            cover->crossings[flow->resources[i]]++;
}

static bool is_open(const struct cover *cover, uint32_t link)
{
    return !timetable_is_full(&cover->quick->table, link, cover->round);
}

static uint32_t next_link(const struct cover *cover, uint32_t node, uint16_t dst)
{
    const struct network *network = cover->quick->network;
    uint16_t lid = network->paths.ports[dst].lid + network->input->variant.lid_offset;
    return fabric_port_of(cover->fabric, node, fabric_route(cover->fabric, node, lid));
}

/* dst must be one of the link's destinations, so that the walk ends. */
static bool is_open_onward(const struct cover *cover, uint32_t link, uint16_t dst)
{
    for (uint32_t last = cover->quick->network->paths.ports[dst].receive; link != last;
         link = next_link(cover, fabric_switch_of(cover->fabric, link), dst))
        if (!is_open(cover, link))
            return false;
    return true;
}

static bool try_pair(const struct cover *cover, struct pair pair, float gbps, struct flow *flow)
{
    struct quick *quick = cover->quick;
    if (!roster_pair_is_tested(quick->network->input->roster, pair.src, pair.dst) ||
        quick_has(quick, pair))
        return false;
    network_flow(quick->network, pair, flow);
    return flow->gbps >= gbps && timetable_fits(&quick->table, flow, cover->round);
}

/* Searches back from a link, through the least crossed ways in first. */
static bool find_source(struct cover *cover, uint32_t link, uint16_t dst, float gbps,
                        struct flow *flow)
{
    const struct fabric_node *node = fabric_node_of(cover->fabric, link);
    if (node->type != NODE_SWITCH)
        return try_pair(cover, (struct pair){(uint16_t)cover->roster_port[link], dst}, gbps, flow);
    uint32_t ways[UINT8_MAX], count = 0;
    for (unsigned number = 1; number <= node->port_count; number++) {
        uint32_t in = cover->fabric->ports.items[node->first_port + number].peer;
        if (in != NONE && cover->usage[in].gbps >= gbps && is_open(cover, in) &&
            (cover->roster_port[in] != NONE ||
             next_link(cover, cover->fabric->ports.items[in].node, dst) == in))
            ways[count++] = in;
    }
    uint32_t start = count ? (uint32_t)random_below(&cover->quick->random, count) : 0;
    for (uint32_t crossings = 0; crossings <= CROSSINGS_WANTED; crossings++) {
        for (uint32_t i = 0; i < count; i++) {
            uint32_t in = ways[(start + i) % count];
            if (cover->crossings[in] == crossings && find_source(cover, in, dst, gbps, flow))
                return true;
        }
    }
    return false;
}

static bool find_traced_pair(const struct cover *cover, uint32_t link, struct flow *best)
{
    const struct network *network = cover->quick->network;
    struct pair_choice_span across = paths_traced_across(&network->paths, link);
    uint32_t best_worth = 0;
    ARRAY_EACH (path, across) {
        struct flow flow;
        if (path->choice != network->input->variant.lid_offset ||
            !is_open(cover, network->paths.ports[path->pair.src].send) ||
            !is_open(cover, network->paths.ports[path->pair.dst].receive) ||
            !try_pair(cover, path->pair, cover->usage[link].gbps, &flow))
            continue;
        if (flow.knowledge == KNOWN_PATH && flow_worth(cover, &flow) > best_worth) {
            best_worth = flow_worth(cover, &flow);
            *best = flow;
        }
    }
    return best_worth;
}

static bool find_pair(struct cover *cover, uint32_t link, struct flow *best)
{
    if (fabric_is_traced(cover->fabric, link))
        return find_traced_pair(cover, link, best);
    const struct link_usage *usage = &cover->usage[link];
    const struct network *network = cover->quick->network;
    bool from_host = cover->roster_port[link] != NONE;
    size_t count = from_host ? network->input->roster->ports.count : usage->destinations.count;
    size_t start = random_below(&cover->quick->random, count);
    uint32_t best_worth = 0, tries = 0, candidates = 0;
    for (size_t i = 0; i < count && tries < TRIES && candidates < CANDIDATES; i++) {
        size_t at = (start + i) % count;
        uint16_t dst = from_host ? (uint16_t)at : usage->destinations.items[at];
        if (network->ports[dst].gbps < usage->gbps ||
            !is_open(cover, network->paths.ports[dst].receive))
            continue;
        /* A first crossing is owed, so its search is not cut short. */
        tries += cover->crossings[link] > 0;
        struct flow flow;
        if ((!from_host && !is_open_onward(cover, link, dst)) ||
            !find_source(cover, link, dst, usage->gbps, &flow))
            continue;
        candidates++;
        if (flow_worth(cover, &flow) > best_worth) {
            best_worth = flow_worth(cover, &flow);
            *best = flow;
        }
    }
    return best_worth;
}

static void book(struct cover *cover, const struct flow *flow)
{
    quick_book(cover->quick, flow, cover->round);
    count_crossings(cover, flow);
}

/* The way back of a chosen pair needs no new queue pair. */
static void add_way_back(struct cover *cover, size_t booking, uint32_t least_worth)
{
    struct flow flow;
    struct pair back = pair_reversed(cover->quick->table.bookings.items[booking].pair);
    if (try_pair(cover, back, 0, &flow) && flow.knowledge == KNOWN_PATH &&
        flow_worth(cover, &flow) >= least_worth)
        book(cover, &flow);
}

/* Returns how many pairs it added. */
static size_t cross_links(struct cover *cover, uint32_t crossings)
{
    size_t before = cover->quick->table.bookings.count;
    ARRAY_EACH (target, cover->targets) {
        struct flow flow;
        if (cover->crossings[target->link] != crossings || !is_open(cover, target->link) ||
            !find_pair(cover, target->link, &flow))
            continue;
        uint32_t worth_out = flow_worth(cover, &flow);
        book(cover, &flow);
        add_way_back(cover, cover->quick->table.bookings.count - 1, GREATER(worth_out / 2, 1));
    }
    return cover->quick->table.bookings.count - before;
}

static int least_choice_first(const void *left, const void *right)
{
    const struct target *a = left, *b = right;
    return a->fast_pairs != b->fast_pairs ? COMPARE(a->fast_pairs, b->fast_pairs)
                                          : COMPARE(a->link, b->link);
}

static void prepare(struct cover *cover, const bool *crossed)
{
    struct network *network = cover->quick->network;
    size_t links = cover->fabric->ports.count;
    cover->usage = usage_build(network, cover->quick->layout);
    usage_take_from_traces(network, cover->usage);
    cover->crossings = memory_new(links, sizeof *cover->crossings);
    cover->roster_port = memory_new(links, sizeof *cover->roster_port);
    memset(cover->roster_port, 0xff, links * sizeof *cover->roster_port);
    for (uint32_t i = 0; i < network->input->roster->ports.count; i++)
        if (network->paths.ports[i].leaf != NONE && cover->quick->layout->rail_size[i])
            cover->roster_port[network->paths.ports[i].send] = i;
    for (uint32_t link = 0; link < links; link++) {
        if (crossed && crossed[link])
            cover->crossings[link] = CROSSINGS_WANTED;
        else if (cover->usage[link].gbps > 0)
            *ARRAY_ADD(cover->targets) = (struct target){link, cover->usage[link].fast_pairs};
    }
    ARRAY_SORT(cover->targets, least_choice_first);
    ARRAY_EACH (booking, cover->quick->table.bookings) {
        struct flow flow;
        network_flow(network, booking->pair, &flow);
        count_crossings(cover, &flow);
    }
}

void quick_cover_links(struct quick *quick, uint32_t round_limit, const bool *crossed)
{
    struct cover cover = {.quick = quick, .fabric = quick->network->input->fabric};
    prepare(&cover, crossed);
    while (cross_links(&cover, 0) || cover.round < quick->table.rounds)
        cover.round++;
    round_limit = GREATER(round_limit, quick->table.rounds);
    for (cover.round = 0; cover.round < round_limit; cover.round++)
        for (size_t i = 0; i < quick->table.bookings.count; i++)
            add_way_back(&cover, i, 1);
    for (uint32_t crossings = 1; crossings < CROSSINGS_WANTED; crossings++)
        for (cover.round = 0; cover.round < round_limit; cover.round++)
            cross_links(&cover, crossings);
    usage_free(cover.usage, cover.fabric->ports.count);
    ARRAY_FREE(cover.targets);
    free(cover.crossings);
    free(cover.roster_port);
}
