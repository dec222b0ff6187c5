/* Totals over links that several outputs show. */
#include "writers.h"

size_t coverage_directions(const struct coverage *coverage)
{
    size_t count = 0;
    for (unsigned kind = LINK_NOT_MEASURED; kind < LINK_COVERAGE_COUNT; kind++)
        count += coverage->directions[kind];
    return count;
}

size_t coverage_tested(const struct report *report)
{
    const size_t *directions = report->diagnosis->coverage.directions;
    bool asked_for_rates =
        report->tally.tests[TEST_BANDWIDTH].ran || report->tally.tests[TEST_LOAD].ran;
    return directions[LINK_RATE_TESTED] + directions[LINK_FAILED] +
           (asked_for_rates ? 0 : directions[LINK_REACHED]);
}

struct trunk_loads trunk_loads_of(const struct fabric *fabric, const uint64_t *link_load)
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
