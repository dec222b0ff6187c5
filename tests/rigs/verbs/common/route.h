// Follows packets through the forwarding tables, and does to them what each link does.
#pragma once

#include "world.h"

struct route {
    uint32_t end; // the port reached, or 0 if packets vanish on the way
    _Atomic uint64_t *drop_counter;
    float lost; // the share of sprayed packets that vanish on some of the paths
    uint64_t delay_ns;
    uint32_t own_flows; // 1 while the sender's own flow is among those that its links count
    uint32_t hop_count;
    struct hop hops[MAX_HOPS];
};

enum traffic {
    TRAFFIC_SMP, // passes ports that are not Active yet, and links that are dead only to data
    TRAFFIC_MAD,
    TRAFFIC_DATA,
};

void route_to_lid(struct route *route, uint32_t from, uint32_t lid, enum traffic traffic);

// Adaptive routing: spreads the flow over all shortest paths, and away from those that are full.
void route_sprayed(struct route *route, uint32_t from, uint32_t lid, const struct flow *flow);

// Adds the link that leaves by `port` and returns the port at its far end, or 0.
uint32_t route_add_link(struct route *route, uint32_t port, enum traffic traffic);

// The chance that one packet of this size does not arrive.
double route_loss(const struct route *route, uint32_t payload_bytes);

// Whether a link on the way is discarding packets for its load.
bool route_is_overloaded(const struct route *route);

// Counts the errors that these packets meet on each link.
void route_count_errors(const struct route *route, uint64_t packets);

// Adds traffic to each link's data counters.
void hops_count(const struct hop *hops, uint32_t hop_count, double packets, double bytes);
