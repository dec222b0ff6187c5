#include "usage.h"

static uint16_t fastest_of(const struct network *network, const uint16_t *ports, uint32_t count,
                           uint32_t except)
{
    uint32_t best = NONE;
    for (uint32_t i = 0; i < count; i++)
        if (ports[i] != except &&
            (best == NONE || network->ports[ports[i]].gbps > network->ports[best].gbps))
            best = ports[i];
    return (uint16_t)(best == NONE ? except : best);
}

static void note(struct link_usage *link, float gbps, uint16_t dst, uint32_t sources)
{
    if (gbps < link->gbps)
        return;
    if (gbps > link->gbps)
        link->destinations.count = link->fast_pairs = 0;
    link->gbps = gbps;
    link->fast_pairs += sources;
    size_t count = link->destinations.count;
    if (!count || link->destinations.items[count - 1] != dst)
        *ARRAY_ADD(link->destinations) = dst;
}

/* A switch's part in the routes to one destination. */
struct hop {
    uint32_t visit, link, next; /* next: the switch that it leads to; NONE at the last */
    float onward_gbps;          /* the slowest link from here on; 0 if the route does not arrive */
    float gbps;                 /* of the fastest flow that comes through */
    uint32_t sources;           /* of those flows */
};

/* The routes to one destination form a tree, so each switch is looked at once for it. */
struct route_tree {
    const struct network *network;
    struct hop *hops;      /* by node */
    ARRAY(uint32_t) order; /* each switch after the one that it leads to */
    uint32_t visit;
    uint16_t dst, lid;
};

static float follow(struct route_tree *tree, uint32_t node)
{
    const struct network *network = tree->network;
    const struct fabric *fabric = network->input->fabric;
    struct hop *hop = &tree->hops[node];
    if (hop->visit == tree->visit)
        return hop->onward_gbps;
    /* A loop comes back to this switch while its rate is still 0. */
    uint32_t link = fabric_port_of(fabric, node, fabric_route(fabric, node, tree->lid));
    *hop = (struct hop){.visit = tree->visit, .link = link, .next = fabric_switch_of(fabric, link)};
    if (link == network->paths.ports[tree->dst].receive) {
        hop->onward_gbps = network->ports[tree->dst].gbps;
    } else if (hop->next != NONE) {
        float onward_gbps = follow(tree, hop->next);
        hop->onward_gbps = LESSER(onward_gbps, network->gbps.items[link]);
    }
    *ARRAY_ADD(tree->order) = node;
    return hop->onward_gbps;
}

static void join(struct hop *hop, float gbps, uint32_t sources)
{
    hop->sources = (gbps > hop->gbps ? 0 : hop->sources) + (gbps < hop->gbps ? 0 : sources);
    hop->gbps = GREATER(hop->gbps, gbps);
}

static void note_tree(struct route_tree *tree, struct link_usage *usage)
{
    while (tree->order.count) {
        const struct hop *hop = &tree->hops[tree->order.items[--tree->order.count]];
        if (!(hop->gbps > 0))
            continue;
        note(&usage[hop->link], hop->gbps, tree->dst, hop->sources);
        if (hop->next != NONE)
            join(&tree->hops[hop->next], hop->gbps, hop->sources);
    }
}

static void note_rail(const struct network *network, const struct layout_rail *rail,
                      struct link_usage *usage)
{
    struct sender {
        uint16_t port;
        float gbps;
    } *senders = memory_new(rail->leaves.count, sizeof *senders);
    const struct layout_leaf *leaves = rail->leaves.items;
    for (size_t i = 0; i < rail->leaves.count; i++)
        senders[i].port = fastest_of(network, leaves[i].ports, leaves[i].count, NONE);
    const struct fabric *fabric = network->input->fabric;
    struct route_tree tree = {.network = network,
                              .hops = memory_new(fabric->nodes.count, sizeof *tree.hops)};
    uint16_t *by_lid = memory_new(rail->count, sizeof *by_lid);
    memcpy(by_lid, rail->ports, rail->count * sizeof *by_lid);
    paths_sort_by_lid(&network->paths, by_lid, rail->count);
    for (uint32_t at = 0; at < rail->count; at++) {
        const struct path_port *dst = &network->paths.ports[tree.dst = by_lid[at]];
        uint16_t lid = dst->leaf == NONE ? 0 : dst->lid;
        tree.lid = lid + network->input->variant.lid_offset;
        tree.visit++;
        for (size_t i = 0; lid && lid <= LID_UNICAST_MAX && i < rail->leaves.count; i++) {
            uint16_t src = senders[i].port;
            if (src == tree.dst)
                src = fastest_of(network, leaves[i].ports, leaves[i].count, tree.dst);
            if (src == tree.dst || leaves[i].node == NONE)
                continue;
            float onward_gbps = follow(&tree, leaves[i].node);
            float gbps = LESSER(network->ports[src].gbps, onward_gbps);
            join(&tree.hops[leaves[i].node], gbps, leaves[i].count);
            if (src == senders[i].port)
                senders[i].gbps = GREATER(senders[i].gbps, gbps);
        }
        note_tree(&tree, usage);
    }
    free(by_lid);
    free(tree.hops);
    ARRAY_FREE(tree.order);
    for (size_t i = 0; i < rail->leaves.count; i++) {
        for (uint32_t at = 0; at < leaves[i].count && leaves[i].node != NONE; at++) {
            uint16_t port = leaves[i].ports[at];
            struct link_usage *send = &usage[network->paths.ports[port].send];
            send->gbps = LESSER(network->ports[port].gbps, senders[i].gbps);
            send->fast_pairs = rail->count;
        }
    }
    free(senders);
}

struct link_usage *usage_build(struct network *network, const struct layout *layout)
{
    struct link_usage *usage = memory_new(network->input->fabric->ports.count, sizeof *usage);
    ARRAY_EACH (rail, layout->rails)
        note_rail(network, rail, usage);
    return usage;
}

void usage_free(struct link_usage *usage, size_t link_count)
{
    for (size_t i = 0; i < link_count; i++)
        free(usage[i].destinations.items);
    free(usage);
}
