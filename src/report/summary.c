/* What the terminal shows at the end: one screen, however much is wrong. */
#include "terminal.h"
#include "writers.h"

enum {
    SWITCH_PAIRS_SHOWN = 6,
    LINK_KINDS_SHOWN = 3
};

static struct words link_of(const struct roster_port *port)
{
    if (port->layer == LAYER_INFINIBAND && port->speed)
        return words_link(port->speed, port->lanes);
    struct words words = words_rate(port->link_gbps);
    if (port->layer == LAYER_ETHERNET)
        text_copy(strchr(words.text, '\0'), sizeof " RoCE", " RoCE");
    return words;
}

/* Sets the range of the tested ports' link rates. */
static void print_heading(FILE *stream, const struct report *report, struct range *link_gbps)
{
    const struct roster *roster = &report->record->roster;
    const struct fabric_summary *fabric = &report->diagnosis->fabric;
    size_t hosts = 0, kind_count = 0;
    ARRAY_EACH (host, roster->hosts)
        hosts += !host->absent;
    fprintf(stream, "%s on %s", words_counted(roster->ports.count, "port", "ports").text,
            words_counted(hosts, "host", "hosts").text);
    if (fabric->levels == 2 && fabric->leaves + fabric->roots == fabric->switches)
        fprintf(stream, ", %s, %s", words_counted(fabric->leaves, "leaf", "leaves").text,
                words_counted(fabric->roots, "spine", "spines").text);
    else if (fabric->switches)
        fprintf(stream, ", %s", words_counted(fabric->switches, "switch", "switches").text);
    struct words kinds[LINK_KINDS_SHOWN];
    ARRAY_EACH (port, roster->ports) {
        if (port->rail == NONE || !(port->link_gbps > 0))
            continue;
        link_gbps->least =
            link_gbps->most ? LESSER(link_gbps->least, port->link_gbps) : port->link_gbps;
        link_gbps->most = GREATER(link_gbps->most, port->link_gbps);
        struct words kind = link_of(port);
        size_t at = 0;
        while (at < kind_count && strcmp(kinds[at].text, kind.text) != 0)
            at++;
        if (at == kind_count && kind_count < LINK_KINDS_SHOWN) {
            fprintf(stream, "%s%s", kind_count ? " and " : ", ", kind.text);
            kinds[kind_count++] = kind;
        }
    }
    fputs(report->record->settings.transport == TRANSPORT_MPI ? ", over MPI\n" : "\n", stream);
}

static void print_rate_range(FILE *stream, struct range range)
{
    struct words least = words_rate(range.least), most = words_rate(range.most);
    if (strcmp(least.text, most.text) != 0)
        fprintf(stream, "%s to ", least.text);
    fputs(most.text, stream);
}

static void print_figures(FILE *stream, const struct report *report, enum test test,
                          struct range link_gbps)
{
    const struct test_tally *own = &report->tally.tests[test];
    if (!(own->values.median > 0))
        return;
    if (test == TEST_PING) {
        fprintf(stream, "   %s round trip", words_time(own->values.median).text);
    } else if (test == TEST_LATENCY && own->one_switch.median > 0 && own->across.median > 0) {
        fprintf(stream, "   %s on one switch, %s across", words_time(own->one_switch.median).text,
                words_time(own->across.median).text);
    } else if (test == TEST_LATENCY) {
        fprintf(stream, "   %s", words_time(own->values.median).text);
    } else if (test == TEST_BANDWIDTH) {
        fprintf(stream, "   median %s", words_rate(own->values.median).text);
        if (report->diagnosis->judged_by_peers) {
            fputs(", judged against each other", stream);
        } else if (own->expected.most > 0) {
            fputs(", expected ", stream);
            print_rate_range(stream, own->expected);
        }
        if (link_gbps.most > 0) {
            fputs(" on links of ", stream);
            print_rate_range(stream, link_gbps);
        }
    } else {
        const struct load_summary *load = &report->diagnosis->load;
        bool halved = load->bisection_gbps > 0;
        double expected_gbps = halved ? load->bisection_expected_gbps : load->total_expected_gbps;
        fprintf(stream, "   %s %s", halved ? "bisection" : "in all",
                words_rate(halved ? load->bisection_gbps : load->total_gbps).text);
        if (expected_gbps > 0)
            fprintf(stream, ", expected %s", words_rate(expected_gbps).text);
    }
}

static void print_test(FILE *stream, const struct report *report, enum test test,
                       struct range link_gbps)
{
    const struct test_tally *own = &report->tally.tests[test];
    fprintf(stream, "%-10s %s of %s", test_names[test], words_count(own->by_grade[GRADE_GOOD]).text,
            words_counted(own->pairs, "pair", "pairs").text);
    print_figures(stream, report, test, link_gbps);
    const uint64_t counts[] = {own->by_grade[GRADE_FAILED], own->by_grade[GRADE_POOR],
                               own->by_grade[GRADE_UNJUDGED], own->not_measured};
    const char *const meanings[] = {"failed", test == TEST_PING ? "lossy" : "slow", "not judged",
                                    "not measured"};
    bool opened = false;
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        if (counts[i])
            fprintf(stream, "%s%s %s", opened ? ", " : "   (", words_count(counts[i]).text,
                    meanings[i]);
        opened |= counts[i] > 0;
    }
    fputs(opened ? ")\n" : "\n", stream);
}

static void print_leaf_rates(FILE *stream, const struct report *report)
{
    const struct fabric *fabric = &report->record->fabric;
    const struct switch_pair *slowest = NULL;
    struct range range = {0};
    ARRAY_EACH (pair, report->tally.switch_pairs) {
        if (!pair->load_rounds || pair->src == pair->dst || pair->src == NONE || pair->dst == NONE)
            continue;
        if (!slowest || pair->load_gbps < slowest->load_gbps)
            slowest = pair;
        range = (struct range){slowest->load_gbps, 0, GREATER(range.most, pair->load_gbps)};
    }
    if (!slowest)
        return;
    fprintf(stream, "%-10s leaf to leaf ", "");
    print_rate_range(stream, range);
    fprintf(stream, ", least %s -> %s", tally_switch_name(fabric, slowest->src),
            tally_switch_name(fabric, slowest->dst));
    if (slowest->load_expected_gbps > 0)
        fprintf(stream, " (expected %s)", words_rate(slowest->load_expected_gbps).text);
    fputc('\n', stream);
}

static void print_routing(FILE *stream, const struct report *report)
{
    static const char *const meanings[] = {
        [ROUTING_STATIC] = "static",
        [ROUTING_ADAPTIVE] = "adaptive, so the links between switches are not rate-tested",
        [ROUTING_ASSUMED] = "assumed static",
        [ROUTING_UNKNOWN] = "unknown, so findings stop at the host or the pair of switches",
    };
    const char *engine = report->record->sm_engine_used;
    terminal_row(stream, "routing", "%s%s%s",
                 meanings[GREATER(report->diagnosis->routing, ROUTING_STATIC)],
                 *engine ? ", by " : "", engine);
}

static void print_coverage(FILE *stream, const struct report *report)
{
    static const char *const meanings[LINK_COVERAGE_COUNT] = {
        [LINK_NO_ROUTE] = "on no route between these ports",
        [LINK_NOT_MEASURED] = "not measured",
        [LINK_PATH_UNKNOWN] = "hidden by the routing",
        [LINK_BUSY] = "busy with other traffic",
        [LINK_REACHED] = "reached but not rate-tested",
        [LINK_FAILED] = "failed",
    };
    const struct coverage *coverage = &report->diagnosis->coverage;
    bool opened = false;
    for (unsigned kind = 0; kind < LINK_COVERAGE_COUNT; kind++) {
        size_t count = coverage->directions[kind];
        if (!meanings[kind] || !count)
            continue;
        fputs(opened ? ", " : "coverage   link directions: ", stream);
        fprintf(stream, "%s %s", words_count(count).text, meanings[kind]);
        opened = true;
    }
    if (opened)
        fputc('\n', stream);
    if (coverage->least_loss_rate > 0)
        terminal_row(stream, opened ? "" : "coverage",
                     "a loss of under 1 packet in %s may go unseen",
                     words_count((uint64_t)(1 / coverage->least_loss_rate + 0.5)).text);
}

static bool is_worse(const struct switch_pair *a, const struct switch_pair *b)
{
    return a->failed != b->failed ? a->failed > b->failed : a->slow > b->slow;
}

static void print_switch_pairs(FILE *stream, const struct report *report)
{
    const struct switch_pair *worst[SWITCH_PAIRS_SHOWN + 1];
    size_t bad = 0;
    ARRAY_EACH (pair, report->tally.switch_pairs) {
        if (!(pair->failed || pair->slow) || pair->src == NONE || pair->dst == NONE)
            continue;
        size_t at = LESSER(bad, SWITCH_PAIRS_SHOWN);
        for (; at && is_worse(pair, worst[at - 1]); at--)
            worst[at] = worst[at - 1];
        worst[at] = pair;
        bad++;
    }
    for (size_t i = 0; i < LESSER(bad, SWITCH_PAIRS_SHOWN); i++) {
        const struct switch_pair *pair = worst[i];
        struct words slow = words_counted(pair->slow, "slow", "slow");
        bool both = pair->failed && pair->slow;
        terminal_row(stream, i ? "" : "switches", "%s -> %s: %s of %s %s%s%s",
                     tally_switch_name(&report->record->fabric, pair->src),
                     tally_switch_name(&report->record->fabric, pair->dst),
                     words_count(pair->failed ? pair->failed : pair->slow).text,
                     words_counted(pair->pairs, "pair", "pairs").text,
                     pair->failed ? "failed" : "slow", both ? ", " : "", both ? slow.text : "");
    }
    if (bad > SWITCH_PAIRS_SHOWN)
        terminal_row(stream, "", "and %s more in switch-pairs.csv",
                     words_count(bad - SWITCH_PAIRS_SHOWN).text);
}

static void print_measurements(FILE *stream, const struct report *report)
{
    struct range link_gbps = {0};
    print_heading(stream, report, &link_gbps);
    for (unsigned test = 0; test < TEST_COUNT; test++)
        if (report->tally.tests[test].ran)
            print_test(stream, report, test, link_gbps);
    print_leaf_rates(stream, report);
    print_routing(stream, report);
    print_coverage(stream, report);
    print_switch_pairs(stream, report);
}

static void print_verdict(FILE *stream, const struct report *report, bool color)
{
    const struct diagnosis *diagnosis = report->diagnosis;
    size_t faults = findings_count(&diagnosis->findings, SEVERITY_FAULT);
    size_t warnings = findings_count(&diagnosis->findings, SEVERITY_WARNING);
    terminal_print_verdict(stream, diagnosis->verdict, color);
    fputs(faults                               ? words_counted(faults, "fault", "faults").text
          : diagnosis->verdict == VERDICT_PASS ? "no faults"
                                               : "no faults in what was checked",
          stream);
    if (warnings)
        fprintf(stream, ", %s", words_counted(warnings, "warning", "warnings").text);
    size_t directions = coverage_directions(&diagnosis->coverage);
    if (report->record->settings.tests && directions)
        fprintf(stream, ". %s of %s link directions tested",
                words_count(coverage_tested(report)).text, words_count(directions).text);
    terminal_row(stream, NULL, ". Report: %s/report.html", report->folder);
}

void summary_print(FILE *stream, const struct report *report, const struct report_options *options)
{
    const struct findings *findings = &report->diagnosis->findings;
    if (options->quiet) {
        /* Silence must mean a pass. */
        if (!terminal_print_findings(stream, findings, SEVERITY_WARNING, options->color) &&
            report->diagnosis->verdict != VERDICT_PASS)
            print_verdict(stream, report, options->color);
        return;
    }
    if (report->record->settings.tests)
        print_measurements(stream, report);
    else
        summary_print_fabric(stream, report);
    fputc('\n', stream);
    if (terminal_print_findings(stream, findings, SEVERITY_NOTE, options->color))
        fputc('\n', stream);
    print_verdict(stream, report, options->color);
}
