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

/* Returns the pair's rate, or 0 if it does not arrive. */
static float note_path(const struct network *network, struct pair pair, uint32_t sources,
                       struct link_usage *usage)
{
    const struct path_port *src = &network->paths.ports[pair.src];
    const struct path_port *dst = &network->paths.ports[pair.dst];
    struct fabric_path path;
    /* Each leaf and port is traced once here, so the cache of paths would only cost time. */
    if (pair.src == pair.dst || src->leaf == NONE || dst->leaf == NONE ||
        fabric_trace(network->input->fabric, src->send, dst->send,
                     network->input->variant.lid_offset, &path) != PATH_ARRIVES)
        return 0;
    float gbps = LESSER(network->ports[pair.src].gbps, network->ports[pair.dst].gbps);
    for (unsigned i = 1; i + 1 < path.count; i++)
        gbps = LESSER(gbps, network->gbps.items[path.links[i]]);
    for (unsigned i = 1; i < path.count; i++)
        note(&usage[path.links[i]], gbps, pair.dst, sources);
    return gbps;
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
    for (uint32_t at = 0; at < rail->count; at++) {
        for (size_t i = 0; i < rail->leaves.count; i++) {
            struct pair pair = {senders[i].port, rail->ports[at]};
            if (pair.src == pair.dst)
                pair.src = fastest_of(network, leaves[i].ports, leaves[i].count, pair.dst);
            float gbps = note_path(network, pair, leaves[i].count, usage);
            if (pair.src == senders[i].port)
                senders[i].gbps = GREATER(senders[i].gbps, gbps);
        }
    }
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
