#include "hops.h"

struct hop_link {
    uint32_t to_switch;
    float gbps;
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
            if (in != NONE)
                hops->links[in] = (struct hop_link){count, (float)fabric_link_gbps(fabric, in)};
        }
    }
}

void hops_free(struct hops *hops)
{
    free(hops->links);
    free(hops->switches);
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
