#include "ibmatrix/hops.h"

struct hop_link {
    uint32_t to_switch;
    float gbps;
};

/* A host's port that has a LID, and a cable to a switch. */
struct hop_end {
    uint32_t node, in;
    uint16_t lid;
    float in_gbps;
};

struct hop_switch {
    const uint8_t *routes;
    uint32_t first_port;
    uint16_t route_count;
    uint8_t port_count;
};

void hops_build(const struct fabric *fabric, struct hops *hops)
{
    hops->links = memory_new(fabric->ports.count, sizeof *hops->links);
    hops->switches = memory_new(fabric->nodes.count + 1, sizeof *hops->switches);
    hops->ends = memory_new(fabric->ports.count, sizeof *hops->ends);
    hops->least_gbps = 0;
    for (uint32_t link = 0; link < fabric->ports.count; link++)
        if (fabric->ports.items[link].peer != NONE)
            hops->least_gbps =
                (float)lesser_known(hops->least_gbps, fabric_link_gbps(fabric, link));
    uint32_t count = 0;
    ARRAY_EACH (node, fabric->nodes) {
        if (node->type != NODE_SWITCH || !node->routes)
            continue;
        hops->switches[++count] =
            (struct hop_switch){node->routes, node->first_port,
                                (uint16_t)LESSER(node->route_count, UINT16_MAX), node->port_count};
        for (uint32_t port = node->first_port; port <= node->first_port + node->port_count;
             port++) {
            uint32_t in = fabric->ports.items[port].peer;
            if (in == NONE)
                continue;
            hops->links[in] = (struct hop_link){count, (float)fabric_link_gbps(fabric, in)};
            const struct fabric_port *end = &fabric->ports.items[in];
            if (fabric_node_of(fabric, in)->type != NODE_SWITCH && end->lid <= LID_UNICAST_MAX)
                hops->ends[in] = (struct hop_end){end->node, port, end->lid,
                                                  (float)fabric_link_gbps(fabric, port)};
        }
    }
}

void hops_free(struct hops *hops)
{
    free(hops->links);
    free(hops->ends);
    free(hops->switches);
    *hops = (struct hops){0};
}

uint32_t hops_follow(const struct hops *hops, uint32_t first, uint32_t last, uint16_t lid,
                     uint32_t *links, float *gbps)
{
    float slowest = 0;
    for (uint32_t link = first, count = 0; count + 2 <= PATH_HOPS_MAX; count++) {
        const struct hop_switch *at = &hops->switches[hops->links[link].to_switch];
        uint8_t number = lid < at->route_count ? at->routes[lid] : 0;
        if (!number || number > at->port_count)
            break;
        link = at->first_port + number;
        if (link == last) {
            *gbps = slowest;
            return count;
        }
        links[count] = link;
        slowest = (float)lesser_known(slowest, hops->links[link].gbps);
    }
    return NONE;
}

double hops_trace(const struct hops *hops, const struct fabric *fabric, uint32_t from, uint32_t to,
                  unsigned lid_offset, struct fabric_path *path)
{
    const struct hop_end *end = hops->ends && from != NONE && to != NONE ? &hops->ends[to] : NULL;
    float trunk_gbps;
    uint32_t trunks = end && end->lid
                          ? hops_follow(hops, from, end->in, (uint16_t)(end->lid + lid_offset),
                                        path->links + 1, &trunk_gbps)
                          : NONE;
    if (trunks == NONE) {
        fabric_trace(fabric, from, to, lid_offset, path);
        double gbps = 0;
        for (unsigned i = 0; i < path->count; i++)
            gbps = lesser_known(gbps, fabric_link_gbps(fabric, path->links[i]));
        return gbps;
    }
    path->links[0] = from;
    path->links[trunks + 1] = end->in;
    path->count = trunks + 2;
    path->end = PATH_ARRIVES;
    path->last_node = end->node;
    return lesser_known(trunk_gbps, lesser_known(hops->links[from].gbps, end->in_gbps));
}
