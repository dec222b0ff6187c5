// Finds a queue pair's way to its peer, and the links that its flow needs.
#include "adapter.h"

#include <math.h>
#include <string.h>

// Working out how a flow spreads is slow, so it is done only this often.
enum {
    STEERING_NS = 2000000
};

static const double FAR_GPU_SHARE = 0.4;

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

// Adds the way between an adapter and the GPU memory that has this key. Any GPU but the adapter's
// own is reached through the processor, far more slowly.
static void add_gpu_link(struct flow_path *path, const struct node *adapter, uint32_t row,
                         uint32_t key, float payload_share)
{
    const struct region *region = &world->regions[key % MAX_REGIONS];
    double port_rate = port_at(adapter->first_port + 1)->bytes_per_ns;
    if (region->key != key || !region->gpu_bus)
        return;
    if (region->gpu_bus == adapter->gpu_bus)
        path->hops[path->hop_count++] = (struct hop){row, payload_share};
    else
        path->most_bytes_per_ns = fmin(path->most_bytes_per_ns, FAR_GPU_SHARE * port_rate);
}

void path_list_links(struct flow_path *path, const struct queue_pair *qp, const struct send *send,
                     const struct route *route, float payload_share)
{
    const struct node *source = node_of(port_at(qp->shared->port));
    const struct node *target = node_of(port_at(route->end));
    path->hop_count = 0;
    path->most_bytes_per_ns = queue_pair_limit(qp, send);
    add_gpu_link(path, source, source->gpu_out, send->lkey, payload_share);
    path->hops[path->hop_count++] = (struct hop){source->pcie_out, payload_share};
    memcpy(path->hops + path->hop_count, route->hops, route->hop_count * sizeof *route->hops);
    path->hop_count += route->hop_count;
    if (route->end)
        path->hops[path->hop_count++] = (struct hop){target->pcie_in, payload_share};
    if (route->end && send->opcode < IBV_WR_SEND)
        add_gpu_link(path, target, target->gpu_in, send->rkey, payload_share);
    path->lone_bytes_per_ns = path->most_bytes_per_ns;
    for (uint32_t i = 0; i < path->hop_count; i++) {
        double rate = port_capacity(port_at(path->hops[i].port)) / path->hops[i].weight;
        path->lone_bytes_per_ns = fmin(path->lone_bytes_per_ns, rate);
    }
}
