/* `ibmatrix node`: checks this host, and says the outcome in one line. */
#include "ibmatrix/node.h"
#include "ibmatrix/words.h"
#include "sources.h"

enum {
    /* sinfo and kubectl show the start of a reason, so more would go unread. */
    REASON_CHARACTERS = 200
};

/* Whoever reads the line knows which host it is about. */
static struct words without_host(const char *message, const char *host)
{
    struct words brief = {""};
    size_t length = strlen(host), kept = 0;
    for (const char *at = message; *at && kept + 1 < sizeof brief.text;) {
        if ((at == message || at[-1] == ' ') && strncmp(at, host, length) == 0 && at[length] == ':')
            at += length + 1 + (at[length + 1] == ' ');
        else
            brief.text[kept++] = *at++;
    }
    return brief;
}

static void print_reasons(const struct findings *findings, enum severity severity, const char *host)
{
    size_t length = 0, left_out = 0;
    ARRAY_EACH (finding, findings->all) {
        if (finding->severity != severity)
            continue;
        struct words reason = without_host(finding->message, host);
        if (length && length + strlen(reason.text) > REASON_CHARACTERS) {
            left_out++;
            continue;
        }
        text_make_printable(reason.text);
        length += (size_t)printf("%s%s", length ? "; " : "", reason.text);
    }
    if (left_out)
        printf("; and %zu more", left_out);
}

static void print_line(const struct record *record, const struct diagnosis *diagnosis)
{
    static const char *const verdicts[] = {"PASS", "FAIL", "INCOMPLETE"};
    const char *host = record->roster.hosts.items->name;
    printf("%s: ", verdicts[diagnosis->verdict]);
    if (diagnosis->verdict == VERDICT_PASS) {
        size_t ports = 0;
        double slowest = 0, fastest = 0;
        ARRAY_EACH (port, record->roster.ports) {
            if (port->trouble)
                continue;
            slowest = ports++ ? LESSER(slowest, port->link_gbps) : port->link_gbps;
            fastest = GREATER(fastest, port->link_gbps);
        }
        printf("%s up", words_counted(ports, "port", "ports").text);
        if (slowest > 0)
            printf(" at %s%s", words_rate(slowest).text, fastest > slowest ? " or more" : "");
        if (findings_count(&diagnosis->findings, SEVERITY_WARNING))
            fputs(". Warning: ", stdout);
    }
    print_reasons(&diagnosis->findings,
                  diagnosis->verdict == VERDICT_FAIL ? SEVERITY_FAULT : SEVERITY_WARNING, host);
    putchar('\n');
}

static int check(const struct options *options, struct record *record, struct run_folder *folder,
                 struct error *error)
{
    int64_t started_ns = clock_now_ns();
    node_check(record);
    record->seconds = (double)(clock_now_ns() - started_ns) / NS_PER_S;
    struct diagnosis diagnosis;
    diagnose(record, &diagnosis);
    int status = (int)diagnosis.verdict;
    if (!options->report.quiet || status != VERDICT_PASS)
        print_line(record, &diagnosis);
    if (folder)
        run_folder_finish(folder, record, &diagnosis, error);
    diagnosis_free(&diagnosis);
    return status;
}

static int run(const struct options *options, struct error *error)
{
    struct record record;
    record_start(&record, &options->settings);
    record.settings.tests = 0;
    struct report_options report = options->report;
    report.silent = true;
    struct run_folder *folder = NULL;
    int status = EXIT_USAGE;
    if (sources_read_files(options, &record, error) &&
        (!options->out || (folder = run_folder_create(options->out, &report, error))))
        status = check(options, &record, folder, error);
    run_folder_close(folder);
    record_free(&record);
    return status;
}

const struct command node_command = {
    .name = "node",
    .summary = "Check this host alone, and print one line. For a prolog or a probe.",
    .examples = "  ibmatrix node\n"
                "  ibmatrix node --device mlx5_0,mlx5_1,mlx5_2,mlx5_3 --expect 400Gb/s",
    .bit = FOR_NODE,
    .run = run,
};
