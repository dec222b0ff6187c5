/* The head of the summary for a run: what was tested, and a line for each test. */
#include "../writers.h"
#include "terminal.h"

enum {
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

/* The links of the tested ports. */
struct host_links {
    double most_gbps;
    struct words kinds[LINK_KINDS_SHOWN];
    size_t kind_count;
};

static struct host_links survey_links(const struct roster *roster)
{
    struct host_links links = {0};
    ARRAY_EACH (port, roster->ports) {
        if (port->rail == NONE || !(port->link_gbps > 0))
            continue;
        links.most_gbps = GREATER(links.most_gbps, port->link_gbps);
        struct words kind = link_of(port);
        size_t at = 0;
        while (at < links.kind_count && strcmp(links.kinds[at].text, kind.text) != 0)
            at++;
        if (at == links.kind_count && at < LINK_KINDS_SHOWN)
            links.kinds[links.kind_count++] = kind;
    }
    return links;
}

static void print_heading(FILE *stream, const struct report *report, const struct host_links *links)
{
    const struct roster *roster = &report->record->roster;
    const struct fabric_summary *fabric = &report->diagnosis->fabric;
    size_t hosts = 0;
    ARRAY_EACH (host, roster->hosts)
        hosts += !host->absent;
    fprintf(stream, "%s on %s", words_counted(roster->ports.count, "port", "ports").text,
            words_counted(hosts, "host", "hosts").text);
    if (fabric->levels == 2 && fabric->leaves + fabric->roots == fabric->switches)
        fprintf(stream, ", %s, %s", words_counted(fabric->leaves, "leaf", "leaves").text,
                words_counted(fabric->roots, "spine", "spines").text);
    else if (fabric->switches)
        fprintf(stream, ", %s", words_counted(fabric->switches, "switch", "switches").text);
    for (size_t i = 0; i < links->kind_count; i++)
        fprintf(stream, "%s%s", i ? " and " : ", ", links->kinds[i].text);
    if (report->record->settings.memory == MEMORY_GPU)
        fputs(", streams from GPU memory", stream);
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
                          const struct host_links *links)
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
        /* Users often take the signalling rate, or a faster generation, for the link's speed. */
        struct words link_rate = words_rate(links->most_gbps);
        if (links->kind_count == 1 && !strstr(links->kinds[0].text, link_rate.text))
            fprintf(stream, " on %s (%s)", links->kinds[0].text, link_rate.text);
        else if (links->kind_count == 1)
            fprintf(stream, " on %s", links->kinds[0].text);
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

/* Ends a test's line. */
static void print_shortfall(FILE *stream, const struct test_tally *own, enum test test)
{
    const uint64_t counts[] = {own->by_grade[GRADE_FAILED], own->by_grade[GRADE_POOR],
                               own->by_grade[GRADE_UNJUDGED], own->not_measured};
    const char *const meanings[] = {"failed",
                                    test == TEST_PING            ? "lossy"
                                    : test_kinds[test].is_stream ? "slow"
                                                                 : "with high latency",
                                    "not judged", "not measured"};
    bool opened = false;
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        if (counts[i])
            fprintf(stream, "%s%s %s", opened ? ", " : "   (", words_count(counts[i]).text,
                    meanings[i]);
        opened |= counts[i] > 0;
    }
    fputs(opened ? ")\n" : "\n", stream);
}

static void print_test(FILE *stream, const struct report *report, enum test test,
                       const struct host_links *links)
{
    const struct test_tally *own = &report->tally.tests[test];
    fprintf(stream, "%-10s %s of %s", test_names[test], words_count(own->by_grade[GRADE_GOOD]).text,
            words_counted(own->pairs, "pair", "pairs").text);
    print_figures(stream, report, test, links);
    print_shortfall(stream, own, test);
}

static void print_sprayed(FILE *stream, const struct test_tally *own)
{
    fprintf(stream, "%-10s %s of %s", "sprayed", words_count(own->by_grade[GRADE_GOOD]).text,
            words_counted(own->pairs, "flow", "flows").text);
    if (own->values.median > 0)
        fprintf(stream, "   median %s", words_rate(own->values.median).text);
    print_shortfall(stream, own, TEST_LOAD);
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

void summary_print_tests(FILE *stream, const struct report *report)
{
    struct host_links links = survey_links(&report->record->roster);
    print_heading(stream, report, &links);
    for (unsigned test = 0; test < TEST_COUNT; test++)
        if (report->tally.tests[test].ran)
            print_test(stream, report, test, &links);
    print_leaf_rates(stream, report);
    if (report->tally.sprayed.ran)
        print_sprayed(stream, &report->tally.sprayed);
}
