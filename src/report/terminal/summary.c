/* What the terminal shows at the end: one screen, however much is wrong. */
#include "../writers.h"
#include "terminal.h"

enum {
    SWITCH_PAIRS_SHOWN = 6,
    MISSED_SHOWN = 2
};

static void print_comparison(FILE *stream, const struct report *report)
{
    double least;
    size_t partly_loaded = coverage_partly_loaded(report, &least);
    terminal_row(stream, "", "the links between switches were compared by their byte counters");
    if (partly_loaded)
        terminal_row(
            stream, "", "%s tested only in part, the least at %.0f%% of its rate",
            words_counted(partly_loaded, "link direction was", "link directions were").text, least);
}

static void print_routing(FILE *stream, const struct report *report)
{
    static const char *const meanings[] = {
        [ROUTING_STATIC] = "static",
        [ROUTING_ADAPTIVE] = "adaptive, so some links between switches are not rate-tested",
        [ROUTING_ASSUMED] = "assumed static",
        [ROUTING_UNKNOWN] =
            "unknown, so an inter-switch link is named only where it is the only path",
    };
    const char *engine = report->record->sm_engine_used;
    enum routing routing = GREATER(report->diagnosis->routing, ROUTING_STATIC);
    bool all_seen =
        routing == ROUTING_ADAPTIVE && !report->diagnosis->coverage.directions[LINK_PATH_UNKNOWN];
    terminal_row(stream, "routing", "%s%s%s",
                 report->record->fabric.traced.all.count ? "traced, for each flow label"
                 : all_seen                              ? "adaptive"
                                                         : meanings[routing],
                 *engine ? ", by " : "", engine);
    const struct pinning *pinning = &report->record->pinning;
    const char *proof = pinning->proved ? "as the byte counters show" : "assumed";
    if (pinning->method == PIN_IMMEDIATE)
        terminal_row(stream, "", "writes with immediate data kept streams on the LFTs' paths (%s)",
                     proof);
    else if (pinning->method == PIN_SERVICE_LEVEL)
        terminal_row(stream, "", "SL %u kept streams on the LFTs' paths (%s)",
                     pinning->service_level, proof);
    else if (pinning->method == PIN_NONE)
        terminal_row(stream, "", "nothing kept streams on the LFTs' paths");
    if (record_counted_sprayed_flows(report->record))
        print_comparison(stream, report);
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
        /* With --link, the other links were not meant to be measured. */
        if (!meanings[kind] || !count ||
            (kind <= LINK_NOT_MEASURED && *report->record->settings.links))
            continue;
        fputs(opened ? ", " : "coverage   link directions: ", stream);
        fprintf(stream, "%s %s", words_count(count).text, meanings[kind]);
        opened = true;
    }
    if (opened)
        fputc('\n', stream);
    if (coverage->least_loss_rate > 0)
        terminal_row(stream, opened ? "" : "coverage",
                     "this run was too short to show packet loss below %.2g%%",
                     100 * coverage->least_loss_rate);
}

static void print_validity(FILE *stream, const struct report *report)
{
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB", "PB", "EB"};
    double amount = (double)report->record->results.checked_bytes;
    unsigned unit = 0;
    for (; amount >= 999.5; unit++)
        amount /= 1000;
    if (amount > 0)
        terminal_row(stream, "payload", "%.3g %s checked for corruption", amount, units[unit]);
    if (report->tally.unfair_results)
        terminal_row(stream, "unfair", "%s taken while hosts were short of processors",
                     words_counted(report->tally.unfair_results, "result", "results").text);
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

static void print_missed(FILE *stream, const struct report *report)
{
    missed_list missed = coverage_missed(report);
    for (size_t i = 0; i < LESSER(missed.count, MISSED_SHOWN); i++) {
        char *text = text_format("%s", missed.items[i]);
        text_make_printable(text);
        fprintf(stream, "%s%s", i ? "; " : ". Missed: ", text);
        free(text);
    }
    if (missed.count > MISSED_SHOWN)
        fprintf(stream, "; and %s more", words_count(missed.count - MISSED_SHOWN).text);
    ARRAY_FREE(missed);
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
    if (diagnosis->verdict == VERDICT_INCOMPLETE)
        print_missed(stream, report);
    if (diagnosis->verdict == VERDICT_PASS && coverage_scope(report))
        fprintf(stream, ". %s", coverage_scope(report));
    terminal_row(stream, NULL, ". Report: %s/report.html", report->folder);
}

void summary_print(FILE *stream, const struct report *report, const struct report_options *options)
{
    const struct findings *findings = &report->diagnosis->findings;
    if (options->quiet) {
        /* Silence must mean a pass. */
        terminal_print_findings(stream, findings, SEVERITY_WARNING, options->color);
        if (report->diagnosis->verdict != VERDICT_PASS)
            print_verdict(stream, report, options->color);
        return;
    }
    if (report->record->settings.tests) {
        summary_print_tests(stream, report);
        print_routing(stream, report);
        print_coverage(stream, report);
        print_validity(stream, report);
        print_switch_pairs(stream, report);
    } else if (!report->record->fabric.nodes.count) {
        const struct roster *roster = &report->record->roster;
        terminal_row(
            stream, NULL, "%s on %s", words_counted(roster->ports.count, "port", "ports").text,
            roster->hosts.count == 1 ? roster->hosts.items->name
                                     : words_counted(roster->hosts.count, "host", "hosts").text);
    } else {
        summary_print_fabric(stream, report);
    }
    struct ber_bound bound = physical_ber_bound(&report->record->physical, &report->record->fabric);
    if (bound.links)
        terminal_row(stream, "bit errors", "read on %s; after FEC, a BER under %.0e may go unseen",
                     words_counted(bound.links, "link direction", "link directions").text,
                     bound.ber);
    fputc('\n', stream);
    if (terminal_print_findings(stream, findings, SEVERITY_NOTE, options->color))
        fputc('\n', stream);
    print_verdict(stream, report, options->color);
}
