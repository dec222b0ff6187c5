#include "traced_usage.h"

void usage_take_from_traces(const struct network *network, struct link_usage *usage)
{
    for (uint32_t link = 0; link < network->input->fabric->ports.count; link++) {
        if (!fabric_is_traced(network->input->fabric, link))
            continue;
        struct pair_choice_span across = paths_traced_across(&network->paths, link);
        usage[link].gbps = 0;
        usage[link].fast_pairs = 0;
        ARRAY_EACH (path, across) {
            if (path->choice != network->input->variant.lid_offset)
                continue;
            float gbps =
                LESSER(network->ports[path->pair.src].gbps, network->ports[path->pair.dst].gbps);
            usage[link].gbps = GREATER(usage[link].gbps, gbps);
            usage[link].fast_pairs++;
        }
    }
}
