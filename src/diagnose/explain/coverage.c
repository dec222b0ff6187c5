/* Which links and ports the run tested, and findings for those that it should have and did not. */
#include "explain.h"

const char *const link_coverage_names[] = {"not-a-link",   "no-route", "not-measured",
                                           "path-unknown", "busy",     "reached",
                                           "rate-tested",  "failed",   NULL};

enum {
    /* A loss of 3 in N packets shows at least once in 95% of runs. */
    LOSSES_TO_BE_SEEN = 3,
    PACKET_BYTES_MAX = 4096,
    PLACES_MAX = 1024
};

static bool is_outline(const struct fabric *fabric, uint32_t link)
{
    return fabric->subnets.items[fabric_node_of(fabric, link)->subnet].extent == EXTENT_OUTLINE;
}

/* routed is NULL until a link needs it, as it takes time in proportion to the tables. */
static enum link_coverage coverage_of(const struct explanation *explanation, uint32_t link,
                                      bool **routed)
{
    const struct paths *paths = explanation->paths;
    const struct fabric *fabric = paths->fabric;
    const struct inference *inference = explanation->inference;
    const struct link_test *tested = &inference->tests.links[link];
    if (!link_is_cabled(paths, link))
        return fabric->ports.items[link].peer_silent ? LINK_PATH_UNKNOWN : LINK_NOT_A_LINK;
    bool is_trunk = link_is_trunk(paths, link);
    if (!is_trunk && !fabric_is_host_port(fabric, link) &&
        !fabric_is_host_port(fabric, link_opposite(paths, link)))
        return LINK_NOT_A_LINK;
    const struct cause *fault = tested->rated ? NULL : inference_fault_at(inference, link);
    if (fault && (fault->effect <= EFFECT_SIZE || inference->evidence.status[link] == LINK_CHANGED))
        return LINK_FAILED;
    if (tested->rated && !(tested->passed >> TEST_BANDWIDTH) &&
        direct_evidence_others(&inference->evidence, link))
        return LINK_BUSY;
    if (tested->reached && !(is_trunk && is_outline(fabric, link)))
        return tested->rated ? LINK_RATE_TESTED : LINK_REACHED;
    if (!is_trunk)
        return paths->owner[link] == NONE ? LINK_NO_ROUTE : LINK_NOT_MEASURED;
    if (!link_has_known_routes(paths, link))
        return inference->tests.unknown_paths || tested->tried ? LINK_PATH_UNKNOWN : LINK_NO_ROUTE;
    if (!*routed) {
        *routed = memory_new(fabric->ports.count, sizeof **routed);
        paths_mark_routed_links(paths, *routed);
    }
    return (*routed)[link] ? LINK_NOT_MEASURED : LINK_NO_ROUTE;
}

void coverage_measure(const struct explanation *explanation)
{
    const struct baseline *baseline = explanation->baseline;
    const struct record *record = explanation->record;
    struct coverage *coverage = &explanation->diagnosis->coverage;
    size_t links = record->fabric.ports.count;
    if (!links)
        return;
    coverage->link = memory_new(links, sizeof *coverage->link);
    coverage->link_gbps = memory_new(links, sizeof *coverage->link_gbps);
    bool *routed = NULL;
    double fewest_packets = -1;
    for (uint32_t link = 0; link < links; link++) {
        const struct link_test *tested = &explanation->inference->tests.links[link];
        enum link_coverage state = coverage->link[link] = coverage_of(explanation, link, &routed);
        /* The far end of a cable to a silent node is no port of the fabric, but it is a link. */
        coverage->directions[state] += 1 + record->fabric.ports.items[link].peer_silent;
        coverage->link_gbps[link] = tested->best_gbps;
        if (baseline->load.links && state == LINK_RATE_TESTED)
            coverage->link_gbps[link] =
                GREATER(tested->best_gbps, baseline->load.links[link].carried_gbps);
        double packets = tested->packets;
        if (counters_of(&baseline->counters, link)->errors_known && record->routed_bytes)
            packets = GREATER(packets, (double)record->routed_bytes[link] / PACKET_BYTES_MAX);
        if ((state == LINK_REACHED || state == LINK_RATE_TESTED) &&
            (fewest_packets < 0 || packets < fewest_packets))
            fewest_packets = packets;
    }
    if (fewest_packets > LOSSES_TO_BE_SEEN)
        coverage->least_loss_rate = LOSSES_TO_BE_SEEN / fewest_packets;
    free(routed);
}

/* Ports and links that lack a test, for one reason. */
struct gap {
    size_t ports, links;
    unsigned tests;
    place_list where;
    struct words example;
};

/* The tests that a port or link lacks. Another tool's results had no plan, so any will do there. */
static unsigned lacking(const struct baseline *baseline, unsigned wanted, unsigned done)
{
    return baseline_is_imported(baseline) && done ? 0 : wanted & ~done;
}

static void find_ports(const struct explanation *explanation, struct gap gaps[2])
{
    const struct record *record = explanation->record;
    const struct link_tests *tests = &explanation->inference->tests;
    bool has_lone_ports = false;
    for (size_t i = 0; i < explanation->earlier_findings; i++)
        has_lone_ports |= strcmp(explanation->findings->all.items[i].kind, "lone-port") == 0;
    for (uint32_t i = 0; i < record->roster.ports.count; i++) {
        const struct path_port *port = &explanation->paths->ports[i];
        unsigned tried = tests->links[port->send].tried | tests->links[port->receive].tried;
        unsigned missing = lacking(explanation->baseline,
                                   record->settings.chosen_pairs ? tried : record->settings.tests,
                                   tests->port_fair[i]);
        if (!missing || record->roster.ports.items[i].rail == NONE ||
            (has_lone_ports && !(tried | tests->port_fair[i])) ||
            inference_fault_at(explanation->inference, port->send))
            continue;
        struct gap *gap = &gaps[(missing & tried) != 0];
        gap->example =
            gap->ports++ ? gap->example : words_format("%s", record->roster.ports.items[i].name);
        gap->tests |= missing;
        if (gap->where.count < PLACES_MAX)
            places_add(&gap->where, port_place(explanation->paths, i));
    }
}

/* A trunk that only sprayed flows can cross has had its test from the comparison of uplinks. */
static bool is_routed_trunk(const struct paths *paths, const uint8_t *coverage, uint32_t link,
                            const struct link_test *tested)
{
    return link_is_trunk(paths, link) && (coverage[link] == LINK_NOT_MEASURED ||
                                          (tested->tried && coverage[link] != LINK_PATH_UNKNOWN));
}

static void find_links(const struct explanation *explanation, struct gap gaps[2])
{
    const struct paths *paths = explanation->paths;
    const struct settings *settings = paths->settings;
    const struct link_tests *tests = &explanation->inference->tests;
    const uint8_t *coverage = explanation->diagnosis->coverage.link;
    for (uint32_t link = 0; link < paths->link_count; link++) {
        const struct link_test *tested = &tests->links[link];
        uint32_t owner = paths->owner[link];
        bool is_between =
            owner == NONE
                ? is_routed_trunk(paths, coverage, link, tested)
                : tests->port_fair[owner] && settings->transport == TRANSPORT_VERBS &&
                      (link_is_cabled(paths, link) || !baseline_is_imported(explanation->baseline));
        /* The load test spreads over the links, but does not set out to cross each. */
        unsigned wanted = settings->chosen_pairs ? tested->tried : is_between ? settings->tests : 0;
        unsigned missing =
            lacking(explanation->baseline, wanted & ~(1U << TEST_LOAD), tested->fair);
        if (!missing || inference_fault_at(explanation->inference, link) ||
            (owner != NONE && !(missing & tests->port_fair[owner])))
            continue;
        struct gap *gap = &gaps[(missing & tested->tried) != 0];
        gap->example = gap->links++ || gap->ports ? gap->example : component_name(paths, link);
        gap->tests |= missing;
        if (gap->where.count < PLACES_MAX)
            component_places(paths, link, &gap->where);
    }
}

static void explain_gap(struct explanation *explanation, struct gap *gap, const char *kind,
                        const char *why, const char *advice)
{
    if (!gap->ports && !gap->links)
        return;
    struct words tests = {""};
    for (enum test test = 0; test < TEST_COUNT; test++)
        if (gap->tests >> test & 1)
            tests = words_format("%s%s%s", tests.text, *tests.text ? ", " : "", test_names[test]);
    struct finding *finding = findings_add(
        explanation->findings, kind, SEVERITY_WARNING, "%s%s%s went untested (%s)%s",
        gap->ports ? words_counted(gap->ports, "port", "ports").text : "",
        gap->ports && gap->links ? " and " : "",
        gap->links ? words_counted(gap->links, "link direction", "link directions").text : "",
        tests.text, why);
    finding_detail(finding, "One is %s.", gap->example.text);
    finding_advise(finding, "%s", advice);
    finding_number(finding, "ports", (double)gap->ports);
    finding_number(finding, "links", (double)gap->links);
    finding->where = gap->where;
}

/* A full scan takes every static route, known or not. A quick one, or adaptive routing, may miss a
 * link that the topology shows. */
static void explain_unknown_paths(struct explanation *explanation)
{
    const struct record *record = explanation->record;
    const struct coverage *coverage = &explanation->diagnosis->coverage;
    size_t unknown = 0;
    for (uint32_t link = 0; link < record->fabric.ports.count; link++)
        unknown += coverage->link[link] == LINK_PATH_UNKNOWN &&
                   !is_outline(&record->fabric, link) && link_is_cabled(explanation->paths, link);
    enum routing routing = explanation->baseline->routing;
    if (!explanation->inference->tests.unknown_paths || record_tables_changed(record))
        return;
    if (!unknown || record->settings.chosen_pairs ||
        (routing == ROUTING_UNKNOWN && !record->settings.quick)) {
        explanation->diagnosis->covers_pairs_only = true;
        return;
    }
    const struct roster_port *changed = record_port_newer_than_tables(record);
    struct words why = words_format("the routes are not known");
    const char *advice = routes_could_help(explanation) ? "Give --routes, or run without --quick."
                                                        : "Run again, without --quick.";
    if (routing == ROUTING_ADAPTIVE) {
        why = words_format("adaptive routing hides the paths");
        advice = record->counters.count
                     ? "Run again on an idle fabric, with a processor for each port."
                     : "Run as root, so that the switches' counters can be read.";
    } else if (changed) {
        why = words_format("the routes were saved before %s changed", changed->name);
        advice = "Save the topology and routes again.";
    }
    struct finding *finding = findings_add(
        explanation->findings, "untested", SEVERITY_WARNING, "%s may have gone untested, as %s",
        words_counted(unknown, "link direction", "link directions").text, why.text);
    finding_advise(finding, "%s", advice);
    finding_number(finding, "links", (double)unknown);
}

void explain_coverage(struct explanation *explanation)
{
    static const char *const unfair_advice =
        "Give each port a processor of its own, and stop other work on those hosts.";
    const struct record *record = explanation->record;
    const struct link_tests *tests = &explanation->inference->tests;
    if (!record->finished || !record->results.sorted_count) {
        finding_advise(findings_add(explanation->findings, "untested", SEVERITY_WARNING, "%s",
                                    record->finished ? "nothing was measured"
                                                     : "the run did not finish its rounds"),
                       "See the other findings for why, and run again.");
        return;
    }
    struct gap gaps[2] = {0};
    find_ports(explanation, gaps);
    find_links(explanation, gaps);
    explain_gap(explanation, &gaps[0], "untested", "",
                "links.csv and pairs.csv show what was measured.");
    explain_gap(explanation, &gaps[1], "unfair", " for want of processors", unfair_advice);
    explain_unknown_paths(explanation);
    if (!tests->unfair || gaps[1].ports || gaps[1].links)
        return;
    struct finding *finding =
        findings_add(explanation->findings, "unfair",
                     tests->unfair_on_unknown_paths ? SEVERITY_WARNING : SEVERITY_NOTE,
                     "hosts were short of processors for %s, which blame%s nothing",
                     words_counted(tests->unfair, "poor result", "poor results").text,
                     tests->unfair > 1 ? "" : "s");
    finding_detail(finding, "%s",
                   tests->unfair_on_unknown_paths ? "Some of those pairs never got a fair result."
                                                  : "Fair results cover the same links.");
    finding_advise(finding, "%s", unfair_advice);
    finding_number(finding, "measurements", (double)tests->unfair);
}
