/* What a verdict covers, for the outputs that say so. */
#include "writers.h"

size_t coverage_directions(const struct coverage *coverage)
{
    size_t count = 0;
    for (unsigned kind = LINK_NOT_MEASURED; kind < LINK_COVERAGE_COUNT; kind++)
        count += coverage->directions[kind];
    return count;
}

/* Pings and small messages only reach a link. Had more been asked for, a finding would say so. */
static bool asked_only_to_reach(const struct report *report)
{
    bool streamed = false, fell_short = false;
    for (unsigned test = 0; test < TEST_COUNT; test++)
        streamed |= test_kinds[test].is_stream && report->tally.tests[test].ran;
    ARRAY_EACH (finding, report->diagnosis->findings.all)
        fell_short |= finding_leaves_untested(finding);
    return !streamed || (!fell_short && !report->diagnosis->coverage.directions[LINK_RATE_TESTED]);
}

size_t coverage_tested(const struct report *report)
{
    const size_t *directions = report->diagnosis->coverage.directions;
    return directions[LINK_RATE_TESTED] + directions[LINK_FAILED] +
           (asked_only_to_reach(report) ? directions[LINK_REACHED] : 0);
}

size_t coverage_partly_loaded(const struct report *report, double *least_percent)
{
    const struct fabric *fabric = &report->record->fabric;
    const struct coverage *coverage = &report->diagnosis->coverage;
    size_t count = 0;
    *least_percent = 100;
    if (!coverage->link || !record_counted_sprayed_flows(report->record))
        return 0;
    for (uint32_t link = 0; link < fabric->ports.count; link++) {
        double percent = 100 * coverage->link_gbps[link] / fabric_link_gbps(fabric, link);
        if (coverage->link[link] == LINK_RATE_TESTED && !fabric_is_host_port(fabric, link) &&
            !fabric_is_host_port(fabric, fabric->ports.items[link].peer) &&
            percent < report->record->settings.threshold_percent) {
            count++;
            *least_percent = LESSER(*least_percent, percent);
        }
    }
    return count;
}

missed_list coverage_missed(const struct report *report)
{
    const struct record *record = report->record;
    missed_list missed = {0};
    ARRAY_EACH (finding, report->diagnosis->findings.all)
        if (finding_leaves_untested(finding))
            *ARRAY_ADD(missed) = finding->message;
    if (missed.count)
        return missed;
    if (record->settings.tests && !record->finished)
        *ARRAY_ADD(missed) = "the run ended before its last round";
    else if (report->diagnosis->verdict == VERDICT_INCOMPLETE)
        *ARRAY_ADD(missed) = record->settings.tests ? "some pairs could not be measured or judged"
                                                    : "part of the fabric could not be read";
    return missed;
}

const char *coverage_scope(const struct report *report)
{
    const struct fabric *fabric = &report->record->fabric;
    const struct settings *settings = &report->record->settings;
    if (*settings->links)
        return "This covers only the cables named";
    if (settings->watch_seconds > 0)
        return "This covers small probes only, not rates";
    if (!settings->tests && !fabric->nodes.count)
        return "This covers only the host, not the fabric";
    if (report->diagnosis->coverage.directions[LINK_REACHED] && asked_only_to_reach(report))
        return "The links were reached; their rates were not tested";
    if (settings->tests && report->diagnosis->judged_by_peers)
        return "This covers only the pairs measured, and their rates only against each other: give "
               "--expect";
    if (settings->tests && report->diagnosis->covers_pairs_only)
        return "This covers only the pairs measured, as the switches could not be seen";
    double least_percent;
    if (coverage_partly_loaded(report, &least_percent))
        return "These hosts could load some links between switches only in part";
    if (settings->tests)
        return settings->chosen_pairs ? "This covers only the pairs given" : NULL;
    if (fabric->subnets.count && fabric->subnets.items->extent == EXTENT_OUTLINE)
        return "Only names were read: links and routes not checked";
    return report->diagnosis->fabric.switches && !fabric_has_routes(fabric) ? "Routes not checked"
                                                                            : NULL;
}
