#include "network.h"

static uint32_t add_both_ways(struct network *network, float gbps)
{
    float *added = ARRAY_EXTEND(network->gbps, 2);
    added[0] = added[1] = gbps;
    return (uint32_t)network->gbps.count - 2;
}

static void share_pcie_links(struct network *network)
{
    const struct roster *roster = network->input->roster;
    struct map first_on_link = {0};
    for (uint32_t i = 0; i < roster->ports.count; i++) {
        const struct roster_port *port = &roster->ports.items[i];
        if (!*port->pcie_bottleneck || port->pcie_gbps <= 0 || port->rail == NONE)
            continue;
        uint64_t link = text_hash(port->host) * 31 + text_hash(port->pcie_bottleneck);
        uint32_t first = map_get(&first_on_link, link);
        if (first == NONE) {
            map_put(&first_on_link, link, i);
            continue;
        }
        if (network->ports[first].pcie == NONE)
            network->ports[first].pcie = add_both_ways(network, port->pcie_gbps);
        network->ports[i].pcie = network->ports[first].pcie;
    }
    map_free(&first_on_link);
}

static void add_ports(struct network *network, float usual_gbps)
{
    const struct fabric *fabric = network->input->fabric;
    struct map networks = {0};
    struct network_port *added = network->ports;
    ARRAY_EACH (port, network->input->roster->ports) {
        uint32_t out = port->fabric_port, in = out == NONE ? NONE : fabric->ports.items[out].peer;
        float gbps = port->link_gbps > 0 ? port->link_gbps
                     : out != NONE       ? network->gbps.items[out]
                                         : usual_gbps;
        if (in == NONE) {
            out = add_both_ways(network, 0);
            in = out + 1;
        }
        if (map_get(&networks, port->network) == NONE)
            map_put(&networks, port->network, add_both_ways(network, 0));
        *added++ = (struct network_port){
            .fabric_port = port->fabric_port,
            .leaf = fabric_switch_of(fabric, port->fabric_port),
            .send = out,
            .receive = in,
            .pcie = NONE,
            .recent = {{.leaf = NONE}, {.leaf = NONE}},
            .network = map_get(&networks, port->network),
            .gbps = port->pcie_gbps > 0 ? LESSER(gbps, port->pcie_gbps) : gbps,
        };
    }
    map_free(&networks);
}

void network_build(const struct plan_input *input, struct network *network)
{
    const struct fabric *fabric = input->fabric;
    *network = (struct network){
        .input = input,
        .ports = memory_new(input->roster->ports.count, sizeof *network->ports),
        .follows_tables = input->settings->routing != ROUTING_ADAPTIVE && fabric_has_routes(fabric),
    };
    /* A link of unknown rate is taken to be as fast as the fastest port. */
    float usual_gbps = 0;
    ARRAY_EACH (port, input->roster->ports)
        usual_gbps = GREATER(usual_gbps, port->link_gbps);
    usual_gbps = usual_gbps > 0 ? usual_gbps : 1;
    for (uint32_t port = 0; port < fabric->ports.count; port++) {
        float gbps = (float)fabric_link_gbps(fabric, port);
        *ARRAY_ADD(network->gbps) = gbps > 0 ? gbps : usual_gbps;
    }
    add_ports(network, usual_gbps);
    share_pcie_links(network);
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

/* The first link may be that of another port of the same leaf. */
static void trace(const struct plan_input *input, const struct network_port *src,
                  struct network_port *dst, struct fabric_path *path)
{
    for (size_t i = 0; i < COUNT_OF(dst->recent) && src->leaf != NONE; i++) {
        if (dst->recent[i].leaf == src->leaf) {
            memcpy(path->links, dst->recent[i].links, sizeof dst->recent[i].links);
            path->count = dst->recent[i].count;
            path->end = dst->recent[i].end;
            dst->older = !i;
            return;
        }
    }
    fabric_trace(input->fabric, src->fabric_port, dst->fabric_port, input->variant.lid_offset,
                 path);
    if (path->count > RECENT_HOPS_MAX)
        return;
    struct recent_path *kept = &dst->recent[dst->older];
    *kept = (struct recent_path){.leaf = src->leaf, .count = path->count, .end = path->end};
    memcpy(kept->links, path->links, path->count * sizeof *path->links);
    dst->older = !dst->older;
}

/* A path that ends in a hole or a loop still loads the links that lead there. Returns whether it
 * is known to arrive. */
static bool need_trunks(struct network *network, const struct network_port *src,
                        struct network_port *dst, struct flow *flow)
{
    enum knowledge known = src->leaf == NONE || dst->leaf == NONE ? KNOWN_NOTHING : KNOWN_SWITCHES;
    bool arrives = false;
    if (network->follows_tables) {
        struct fabric_path path;
        trace(network->input, src, dst, &path);
        arrives = path.end == PATH_ARRIVES;
        for (unsigned i = 1; i + arrives < path.count; i++)
            need(flow, path.links[i]);
        known = path.end == PATH_UNKNOWN ? known : KNOWN_PATH;
    }
    flow->knowledge = GREATER(flow->knowledge, known);
    known = GREATER(known, network->least_known);
    if (known != KNOWN_PATH && src->leaf != NONE && dst->leaf != NONE)
        need_cuts(network, src->leaf, dst->leaf, flow);
    if (known == KNOWN_NOTHING && network->alone)
        need(flow, src->network);
    return arrives;
}

static void add_direction(struct network *network, struct pair pair, struct flow *flow)
{
    struct network_port *src = &network->ports[pair.src], *dst = &network->ports[pair.dst];
    unsigned first = flow->count;
    need(flow, src->send);
    need(flow, dst->receive);
    if (network->alone) {
        need(flow, src->receive);
        need(flow, dst->send);
    }
    unsigned first_shared = flow->count;
    if (src->pcie != NONE)
        need(flow, src->pcie);
    if (dst->pcie != NONE)
        need(flow, dst->pcie + 1);
    bool arrives = need_trunks(network, src, dst, flow);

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
    if (network->input->settings->bidirectional)
        add_direction(network, pair_reversed(pair), flow);
    add_direction(network, pair, flow);
    if (network->input->settings->bidirectional)
        merge_repeats(flow);
}

void network_free(struct network *network)
{
    free(network->ports);
    ARRAY_FREE(network->gbps);
    cuts_free(&network->cuts);
}
