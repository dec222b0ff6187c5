// Works out each flow's rate: max-min fair shares of its links, and the back pressure that a
// lossless network puts on the links before a full one.
#include "adapter.h"

#include <math.h>

// Sets the rate that the flow would get if each link's spare rate went equally to its unsettled
// flows, and the hop that limits it. Returns whether it has all its links to itself.
static bool offer_rate(struct flow *flow)
{
    bool is_alone = true;
    flow->bytes_per_ns = flow->most_bytes_per_ns;
    flow->bottleneck = 0;
    for (uint32_t i = 0; i < flow->hop_count; i++) {
        const struct port *port = port_at(flow->hops[i].port);
        double rate = fmin(port->spare_bytes_per_ns / port->unsettled_weight,
                           port->held_bytes_per_ns / flow->hops[i].weight);
        is_alone &= port->load.flows == 1;
        if (rate < flow->bytes_per_ns) {
            flow->bytes_per_ns = fmax(rate, 1e-6);
            flow->bottleneck = i;
        }
    }
    return is_alone;
}

// A flow that is held up fills the buffers behind it. A link into a full buffer gets credits only
// as fast as that flow drains, and its other flows take turns with it, so they go no faster.
static void settle(struct flow *flow)
{
    flow->settled = true;
    for (uint32_t i = 0; i < flow->hop_count; i++) {
        struct port *port = port_at(flow->hops[i].port);
        port->spare_bytes_per_ns -= flow->bytes_per_ns * flow->hops[i].weight;
        port->unsettled_weight -= flow->hops[i].weight;
        if (world->back_pressure && !flow->is_sprayed && port->peer && i < flow->bottleneck)
            port->held_bytes_per_ns = fmin(port->held_bytes_per_ns, flow->bytes_per_ns);
    }
}

static void open_links(void)
{
    for (uint32_t i = 0; i < world->flow_count; i++) {
        struct flow *flow = active_flow(i);
        flow->settled = false;
        flow->lone_bytes_per_ns = flow->most_bytes_per_ns;
        for (uint32_t j = 0; j < flow->hop_count; j++) {
            struct port *port = port_at(flow->hops[j].port);
            port->spare_bytes_per_ns = flow->capacities[j] = port_capacity(port);
            port->held_bytes_per_ns = INFINITY;
            port->unsettled_weight = 0;
            port->next = (struct link_load){0};
            flow->lone_bytes_per_ns = fmin(flow->lone_bytes_per_ns, port->spare_bytes_per_ns);
        }
    }
    for (uint32_t i = 0; i < world->flow_count; i++) {
        const struct flow *flow = active_flow(i);
        for (uint32_t j = 0; j < flow->hop_count; j++) {
            struct port *port = port_at(flow->hops[j].port);
            port->unsettled_weight += flow->hops[j].weight;
            port->next.flows++;
            port->next.sprayed_flows += flow->is_sprayed;
            port->next.pinned_bytes_per_ns += flow->is_sprayed ? 0 : flow->lone_bytes_per_ns;
        }
    }
    // Senders read the load without the lock, so they must not see it half counted.
    for (uint32_t i = 0; i < world->flow_count; i++) {
        for (uint32_t j = 0; j < active_flow(i)->hop_count; j++) {
            struct port *port = port_at(active_flow(i)->hops[j].port);
            port->load = port->next;
        }
    }
}

// The flows that can get least get that, and the others share what is left.
void flows_share_links(void)
{
    open_links();
    for (uint32_t unsettled = world->flow_count; unsettled;) {
        double least = INFINITY;
        for (uint32_t i = 0; i < world->flow_count; i++) {
            struct flow *flow = active_flow(i);
            if (flow->settled)
                continue;
            if (offer_rate(flow))
                settle(flow);
            else
                least = fmin(least, flow->bytes_per_ns);
        }
        unsettled = 0;
        for (uint32_t i = 0; i < world->flow_count; i++) {
            struct flow *flow = active_flow(i);
            if (!flow->settled && flow->bytes_per_ns <= least * (1 + 1e-3))
                settle(flow);
            unsettled += !flow->settled;
        }
    }
}
