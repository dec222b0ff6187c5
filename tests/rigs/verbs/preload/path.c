// Finds a queue pair's way to its peer, and the links that its flow needs.
#include "adapter.h"

#include <math.h>
#include <string.h>

// Working out how a flow spreads is slow, so it is done only this often.
enum {
    STEERING_NS = 2000000
};

static bool has_gid(const struct port *port, const uint8_t *gid, int type)
{
    for (uint32_t i = 0; i < GID_SLOTS; i++)
        if (port_gid(port, i) && !memcmp(port_gid(port, i), gid, 16) && port->gid_types[i] == type)
            return true;
    return false;
}

// Ethernet ports hide their LIDs, which stand in for the switches' MAC tables.
void path_find(struct route *route, const struct endpoint *from, const struct endpoint *to,
               bool is_sprayed)
{
    const struct port *own = port_at(from->port), *far = port_at(to->port);
    uint32_t lid = own->is_ethernet ? far->lid : from->peer_lid;
    if (is_sprayed)
        route_sprayed(route, from->port, lid, &from->flow);
    else
        route_to_lid(route, from->port, lid, TRAFFIC_DATA);
    uint8_t type = own->gid_types[from->gid_index];
    bool gid_fits = !from->is_global ||
                    (has_gid(far, from->peer_gid, type) && far->gid_types[to->gid_index] == type);
    if (route->end != to->port || own->is_ethernet != far->is_ethernet || !gid_fits ||
        own->is_unassigned || far->is_unassigned)
        route->end = 0;
}

bool path_is_sprayed(const struct queue_pair *qp, const struct send *send)
{
    if (world->spray == SPRAY_BUT_ONE_SL)
        return qp->attr.ah_attr.sl != world->pinned_sl;
    return world->spray == SPRAY_ALL || (world->spray && send->opcode == IBV_WR_RDMA_WRITE);
}

bool path_needs_steering(const struct queue_pair *qp, uint64_t now_ns)
{
    return !qp->shared->flow.active || now_ns >= qp->steered_ns + STEERING_NS;
}

// What the queue pair itself can send, in messages of this size.
static double queue_pair_limit(const struct queue_pair *qp, const struct send *send)
{
    const struct port *port = port_at(qp->shared->port);
    const struct node *node = node_of(port);
    bool is_capped = node->qp_share > 0 && send->length > node->qp_cap_above_bytes;
    return is_capped ? node->qp_share * port->bytes_per_ns : 1e9;
}

void path_list_links(struct flow_path *path, const struct queue_pair *qp, const struct send *send,
                     const struct route *route, float payload_share)
{
    const struct node *source = node_of(port_at(qp->shared->port));
    const struct node *target = node_of(port_at(route->end));
    uint32_t count = 0;
    path->hops[count++] = (struct hop){source->pcie_out, payload_share};
    memcpy(path->hops + count, route->hops, route->hop_count * sizeof *route->hops);
    count += route->hop_count;
    if (route->end)
        path->hops[count++] = (struct hop){target->pcie_in, payload_share};
    path->hop_count = count;
    path->most_bytes_per_ns = queue_pair_limit(qp, send);
    path->lone_bytes_per_ns = path->most_bytes_per_ns;
    for (uint32_t i = 0; i < count; i++) {
        double rate = port_capacity(port_at(path->hops[i].port)) / path->hops[i].weight;
        path->lone_bytes_per_ns = fmin(path->lone_bytes_per_ns, rate);
    }
}
