/* Prometheus's text format, for node_exporter's textfile collector. */
#include "../writers.h"
#include "ibmatrix/link_errors.h"

#include <time.h>

static void begin_metric(FILE *stream, const char *name, const char *help)
{
    fprintf(stream, "# HELP ibmatrix_%s %s\n# TYPE ibmatrix_%s gauge\n", name, help, name);
}

static void put_metric(FILE *stream, const char *name, const char *help, double value)
{
    begin_metric(stream, name, help);
    fprintf(stream, "ibmatrix_%s %.10g\n", name, value);
}

static void put_label_value(FILE *stream, const char *text)
{
    char *printable = text_format("%s", text);
    text_make_printable(printable);
    for (const char *at = printable; *at; at++) {
        if (*at == '"' || *at == '\\')
            fputc('\\', stream);
        fputc(*at, stream);
    }
    free(printable);
}

/* The collector refuses a file in which a series repeats, so alike findings are added up. */
static void put_findings(FILE *stream, const struct findings *findings)
{
    begin_metric(stream, "findings", "Findings by severity.");
    for (unsigned severity = 0; severity_names[severity]; severity++)
        fprintf(stream, "ibmatrix_findings{severity=\"%s\"} %zu\n", severity_names[severity],
                findings_count(findings, severity));
    begin_metric(stream, "finding", "Findings by kind and by the first place that they name.");
    struct map first_alike = {0};
    size_t *counts = memory_new(findings->all.count, sizeof *counts);
    struct label *labels = memory_new(findings->all.count, sizeof *labels);
    for (uint32_t i = 0; i < findings->all.count; i++) {
        const struct finding *finding = &findings->all.items[i];
        if (finding->where.count)
            labels[i] = place_label(finding->where.items[0]);
        uint64_t key = text_hash(finding->kind) + 3 * text_hash(labels[i].text) + finding->severity;
        if (map_get(&first_alike, key) == NONE)
            map_put(&first_alike, key, i);
        counts[map_get(&first_alike, key)]++;
    }
    for (size_t i = 0; i < findings->all.count; i++) {
        if (!counts[i])
            continue;
        fprintf(stream, "ibmatrix_finding{severity=\"%s\",kind=\"",
                severity_names[findings->all.items[i].severity]);
        put_label_value(stream, findings->all.items[i].kind);
        fputs("\",where=\"", stream);
        put_label_value(stream, labels[i].text);
        fprintf(stream, "\"} %zu\n", counts[i]);
    }
    free(labels);
    free(counts);
    map_free(&first_alike);
}

static void put_tests(FILE *stream, const struct tally *tally)
{
    static const char *const grades[] = {"good", "slow", "failed", "unjudged"};
    static const struct {
        const char *name, *help;
        double scale;
    } figures[TEST_COUNT] = {
        {"ping_seconds", "Round trip over all pairs.", 1e-6},
        {"latency_seconds", "Half the round trip over all pairs.", 1e-6},
        {"bandwidth_bytes_per_second", "Payload rate over all pairs.", 1e9 / 8},
        {"load_bytes_per_second", "Payload rate of a pair while all ports send.", 1e9 / 8},
    };
    begin_metric(stream, "pairs", "Pairs by test and result.");
    for (unsigned test = 0; test < TEST_COUNT; test++) {
        const struct test_tally *own = &tally->tests[test];
        for (unsigned grade = 0; own->ran && grade <= COUNT_OF(grades); grade++) {
            bool graded = grade < COUNT_OF(grades);
            fprintf(stream, "ibmatrix_pairs{test=\"%s\",result=\"%s\"} %" PRIu64 "\n",
                    test_names[test], graded ? grades[grade] : "not_measured",
                    graded ? own->by_grade[grade] : own->not_measured);
        }
    }
    for (unsigned test = 0; test < TEST_COUNT; test++) {
        struct range range = tally->tests[test].values;
        const char *const stats[] = {"min", "median", "max"};
        const double values[] = {range.least, range.median, range.most};
        if (range.most > 0)
            begin_metric(stream, figures[test].name, figures[test].help);
        for (size_t i = 0; range.most > 0 && i < COUNT_OF(stats); i++)
            fprintf(stream, "ibmatrix_%s{stat=\"%s\"} %.6g\n", figures[test].name, stats[i],
                    values[i] * figures[test].scale);
    }
}

static void put_bad_hosts(FILE *stream, const struct report *report)
{
    const struct roster *roster = &report->record->roster;
    uint8_t *health = hosts_judge(report);
    begin_metric(stream, "host_bad", "1 for each host that a fault blames.");
    for (size_t i = 0; i < roster->hosts.count; i++) {
        if (health[i] != HOST_BAD)
            continue;
        fputs("ibmatrix_host_bad{host=\"", stream);
        put_label_value(stream, roster->hosts.items[i].name);
        fputs("\"} 1\n", stream);
    }
    free(health);
}

static bool has_errors(const struct counter_reading *reading)
{
    for (unsigned counter = 0; reading && counter < COUNTER_COUNT; counter++)
        if (link_errors_has(reading, counter) && reading->values[counter])
            return true;
    return false;
}

/* A port with any error gives all its counters, so that a graph of another one starts from 0. */
static void put_link_errors(FILE *stream, const struct record *record)
{
    const struct fabric *fabric = &record->fabric;
    const struct counter_reading **readings = link_errors_last_readings(record);
    begin_metric(stream, "link_errors", "Error counters as last read, of each port that has any.");
    for (uint32_t port = 0; port < fabric->ports.count; port++) {
        if (!has_errors(readings[port]))
            continue;
        uint32_t peer = fabric->ports.items[port].peer;
        struct place own = place_of_port(fabric, NULL, port);
        for (unsigned counter = 0; counter < COUNTER_COUNT; counter++) {
            if (!link_errors_has(readings[port], counter))
                continue;
            fprintf(stream, "ibmatrix_link_errors{guid=\"" GUID_FORMAT "\",port=\"", own.guid);
            put_label_value(stream, place_label(own).text);
            fputs("\",peer=\"", stream);
            put_label_value(
                stream, peer == NONE ? "" : place_label(place_of_port(fabric, NULL, peer)).text);
            fprintf(stream, "\",counter=\"%s\"} %" PRIu64 "\n", counter_names[counter],
                    readings[port]->values[counter]);
        }
    }
    free(readings);
}

void write_metrics(FILE *stream, const struct report *report)
{
    const struct record *record = report->record;
    const struct diagnosis *diagnosis = report->diagnosis;
    begin_metric(stream, "verdict", "1 for the verdict of the last run, 0 for the others.");
    for (unsigned verdict = 0; verdict_names[verdict]; verdict++)
        fprintf(stream, "ibmatrix_verdict{verdict=\"%s\"} %d\n", verdict_names[verdict],
                verdict == diagnosis->verdict);
    struct tm started = {0};
    if (strptime(record->started, "%Y-%m-%dT%H:%M:%S", &started))
        put_metric(stream, "start_time_seconds", "When the run began.", (double)timegm(&started));
    put_metric(stream, "duration_seconds", "How long it took.", record->seconds);
    put_metric(stream, "ports", "Host ports in the run.", (double)record->roster.ports.count);
    put_metric(stream, "switches", "Switches read.", (double)diagnosis->fabric.switches);
    put_metric(stream, "cables", "Cables read.", (double)diagnosis->fabric.cables);
    put_metric(stream, "unrouted_pairs", "Pairs of host ports that the tables do not join.",
               (double)diagnosis->fabric.unrouted_pairs);
    put_findings(stream, &diagnosis->findings);
    put_bad_hosts(stream, report);
    put_link_errors(stream, record);
    if (!record->settings.tests)
        return;
    put_metric(stream, "link_directions", "Link directions between the run's ports.",
               (double)coverage_directions(&diagnosis->coverage));
    put_metric(stream, "link_directions_tested", "Those that were tested.",
               (double)coverage_tested(report));
    put_tests(stream, &report->tally);
    if (diagnosis->load.bisection_gbps > 0)
        put_metric(stream, "bisection_bytes_per_second",
                   "Between two halves of the leaves, both ways added.",
                   diagnosis->load.bisection_gbps * 1e9 / 8);
}
