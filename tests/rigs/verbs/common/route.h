// Follows packets through the forwarding tables, and does to them what each link does.
#pragma once

#include "world.h"

struct route {
    uint32_t end; // the port reached, or 0 if packets vanish on the way
    _Atomic uint64_t *drop_counter;
    uint64_t delay_ns;
    uint32_t own_flows; // 1 while the sender's own flow is among those that its links count
    uint32_t hop_count;
    struct hop hops[MAX_HOPS];
};

enum traffic {
    TRAFFIC_SMP, // passes ports that are not Active yet, and links that are dead only to data
    TRAFFIC_MAD,
    TRAFFIC_DATA, // may be sprayed
};

void route_to_lid(struct route *route, uint32_t from, uint32_t lid, enum traffic traffic);

// Adds the link that leaves by `port` and returns the port at its far end, or 0.
uint32_t route_add_link(struct route *route, uint32_t port, enum traffic traffic);

// The chance that one packet of this size does not arrive.
double route_loss(const struct route *route, uint32_t payload_bytes);

// Counts traffic, and the errors that it meets, on each link.
void route_count(const struct route *route, uint64_t packets, uint64_t wire_bytes);
