#include "network.h"

static uint32_t add_both_ways(struct network *network, float gbps)
{
    float *added = ARRAY_EXTEND(network->gbps, 2);
    added[0] = added[1] = gbps;
    return (uint32_t)network->gbps.count - 2;
}

static void add_port(struct network *network, uint32_t index, float usual_gbps)
{
    const struct roster_port *source = &network->input->roster->ports.items[index];
    const struct path_port *placed = &network->paths.ports[index];
    struct network_port *ports = network->ports, *port = &ports[index];
    float gbps = source->link_gbps > 0         ? source->link_gbps
                 : source->fabric_port != NONE ? network->gbps.items[source->fabric_port]
                                               : usual_gbps;
    port->gbps = (float)lesser_known(gbps, source->pcie_gbps);
    port->pcie = !placed->pcie_has_others ? NONE
                 : placed->pcie == index  ? add_both_ways(network, source->pcie_gbps)
                                          : ports[placed->pcie].pcie;
    port->host = placed->host == index ? add_both_ways(network, 0) : ports[placed->host].host;
    port->network =
        placed->network == index ? add_both_ways(network, 0) : ports[placed->network].network;
}

void network_build(const struct plan_input *input, struct network *network)
{
    const struct fabric *fabric = input->fabric;
    *network = (struct network){
        .input = input,
        .ports = memory_new(input->roster->ports.count, sizeof *network->ports),
        .follows_tables = input->settings->routing != ROUTING_ADAPTIVE &&
                          (fabric_has_routes(fabric) || fabric->traced.all.count),
    };
    paths_build(fabric, input->roster, input->settings, network->follows_tables, &network->paths);
    /* A link of unknown rate is taken to be as fast as the fastest port. */
    float usual_gbps = 0;
    ARRAY_EACH (port, input->roster->ports)
        usual_gbps = GREATER(usual_gbps, port->link_gbps);
    usual_gbps = usual_gbps > 0 ? usual_gbps : 1;
    for (uint32_t port = 0; port < fabric->ports.count; port++) {
        float gbps = (float)fabric_link_gbps(fabric, port);
        *ARRAY_ADD(network->gbps) = gbps > 0 ? gbps : usual_gbps;
    }
    ARRAY_EXTEND(network->gbps, network->paths.link_count - fabric->ports.count);
    for (uint32_t port = 0; port < input->roster->ports.count; port++)
        add_port(network, port, usual_gbps);
    network->first_cut = (uint32_t)network->gbps.count;
}

static void need(struct flow *flow, uint32_t resource)
{
    flow->resources[flow->count++] = resource;
}

static void need_cuts(struct network *network, uint32_t from, uint32_t to, struct flow *flow)
{
    if (!network->cuts.around) {
        cuts_build(network->input, network->gbps.items, &network->cuts);
        ARRAY_EACH (gbps, network->cuts.gbps)
            add_both_ways(network, *gbps);
    }
    for (unsigned level = 0; level < CUT_LEVELS; level++) {
        uint32_t out = network->cuts.around[from][level], in = network->cuts.around[to][level];
        if (out != in && out != NONE)
            need(flow, network->first_cut + 2 * out);
        if (out != in && in != NONE)
            need(flow, network->first_cut + 2 * in + 1);
    }
}

/* A path that ends in a hole or a loop still loads the links that lead there. Returns whether it
 * is known to arrive. */
static bool need_trunks(struct network *network, struct pair pair, struct flow *flow)
{
    const struct paths *paths = &network->paths;
    uint32_t from = paths->ports[pair.src].leaf, to = paths->ports[pair.dst].leaf;
    enum knowledge known = from == NONE || to == NONE ? KNOWN_NOTHING : KNOWN_SWITCHES;
    bool arrives = false;
    if (network->follows_tables) {
        struct path path;
        paths_trace(paths, pair, network->input->variant.lid_offset, &path);
        arrives = path.end == PATH_ARRIVES;
        for (unsigned i = 2; i < path.count; i++)
            need(flow, path.links[i]);
        known = path.end == PATH_UNKNOWN && path.count ? known : KNOWN_PATH;
    }
    flow->knowledge = GREATER(flow->knowledge, known);
    known = GREATER(known, network->least_known);
    if (known != KNOWN_PATH && from != NONE && to != NONE)
        need_cuts(network, paths->leaves.items[from].node, paths->leaves.items[to].node, flow);
    if (known == KNOWN_NOTHING && network->alone)
        need(flow, network->ports[pair.src].network);
    return arrives;
}

static void add_direction(struct network *network, struct pair pair, struct flow *flow)
{
    const struct network_port *src = &network->ports[pair.src], *dst = &network->ports[pair.dst];
    unsigned first = flow->count;
    need(flow, network->paths.ports[pair.src].send);
    need(flow, network->paths.ports[pair.dst].receive);
    if (network->alone)
        need(flow, src->host);
    if (network->alone && dst->host != src->host)
        need(flow, dst->host);
    unsigned first_shared = flow->count;
    if (src->pcie != NONE)
        need(flow, src->pcie);
    if (dst->pcie != NONE)
        need(flow, dst->pcie + 1);
    bool arrives = need_trunks(network, pair, flow);

    const float *capacity = network->gbps.items;
    float gbps = LESSER(src->gbps, dst->gbps);
    for (unsigned i = first_shared; i < flow->count; i++)
        if (flow->resources[i] < network->first_cut && capacity[flow->resources[i]] > 0)
            gbps = LESSER(gbps, capacity[flow->resources[i]]);
    flow->gbps = arrives ? gbps : 0;
    for (unsigned i = first; i < flow->count; i++) {
        flow->proven_gbps[i] = flow->gbps;
        float room = capacity[flow->resources[i]];
        bool whole = i < first_shared || network->alone || 2 * gbps > room;
        flow->shares[i] = whole ? SHARE_WHOLE : (uint16_t)GREATER(1, SHARE_WHOLE * gbps / room);
    }
}

/* Two ports of one adapter use its PCIe link twice when both send. */
static void merge_repeats(struct flow *flow)
{
    unsigned kept = 0;
    for (unsigned i = 0; i < flow->count; i++) {
        unsigned same = 0;
        while (same < kept && flow->resources[same] != flow->resources[i])
            same++;
        unsigned share = flow->shares[i] + (same < kept ? flow->shares[same] : 0);
        if (same == kept || flow->proven_gbps[i] > flow->proven_gbps[same])
            flow->proven_gbps[same] = flow->proven_gbps[i];
        kept += same == kept;
        flow->resources[same] = flow->resources[i];
        flow->shares[same] = share > SHARE_WHOLE / 2 ? SHARE_WHOLE : (uint16_t)share;
    }
    flow->count = kept;
}

void network_flow(struct network *network, struct pair pair, struct flow *flow)
{
    flow->pair = pair;
    flow->count = 0;
    flow->knowledge = KNOWN_PATH;
    /* A flow is not alone if its acknowledgements meet another flow's data. */
    bool both_ways = network->input->settings->bidirectional || network->alone;
    if (both_ways)
        add_direction(network, pair_reversed(pair), flow);
    add_direction(network, pair, flow);
    if (both_ways)
        merge_repeats(flow);
}

void network_free(struct network *network)
{
    paths_free(&network->paths);
    free(network->ports);
    ARRAY_FREE(network->gbps);
    cuts_free(&network->cuts);
}
