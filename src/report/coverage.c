/* Totals of the coverage that several outputs show. */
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
    bool asked_for_rates = false;
    for (unsigned test = 0; test < TEST_COUNT; test++)
        asked_for_rates |= test_kinds[test].is_stream && report->tally.tests[test].ran;
    return directions[LINK_RATE_TESTED] + directions[LINK_FAILED] +
           (asked_for_rates ? 0 : directions[LINK_REACHED]);
}
