#include "ibmatrix/fabric.h"

struct trunk_loads fabric_trunk_loads(const struct fabric *fabric, const uint64_t *link_load)
{
    struct trunk_loads loads = {0};
    for (uint32_t port = 0; link_load && port < fabric->ports.count; port++) {
        if (fabric_node_of(fabric, port)->type != NODE_SWITCH ||
            fabric_switch_of(fabric, port) == NONE)
            continue;
        loads.least = loads.directions++ ? LESSER(loads.least, link_load[port]) : link_load[port];
        loads.most = GREATER(loads.most, link_load[port]);
        loads.total += link_load[port];
        loads.unused += !link_load[port];
    }
    return loads;
}
