/* A comparison on one screen. */
#include "../writers.h"
#include "terminal.h"

enum {
    CHANGE_LINES_MAX = 12,
    FINDING_LINES_MAX = 4
};

static void print_line(FILE *stream, bool color, enum ink ink, const char *tag, const char *text)
{
    terminal_paint(stream, color, ink, tag);
    terminal_row(stream, NULL, "%*s%s", GREATER(7 - (int)strlen(tag), 1), "", text);
}

static void print_list(FILE *stream, const struct findings *findings, size_t lines, bool color,
                       enum ink ink, const char *fault_tag, const char *other_tag)
{
    struct selection selection = selection_make(findings, SEVERITY_NOTE, lines, 0);
    ARRAY_EACH (shown, selection.shown) {
        bool is_fault = (*shown)->severity == SEVERITY_FAULT;
        print_line(stream, color, is_fault ? ink : INK_PLAIN, is_fault ? fault_tag : other_tag,
                   (*shown)->message);
    }
    selection_finish(stream, &selection, "with --json");
}

static struct words result_of(const struct measurement *m)
{
    if (m->status != STATUS_OK)
        return (struct words){"failed"};
    if (m->test == TEST_PING)
        return words_counted(m->ping.answered, "answer", "answers");
    return test_kinds[m->test].is_stream ? words_rate(m->value)
                                         : words_time(measurement_min_usec(m));
}

static void print_pairs(FILE *stream, const struct comparison *comparison, enum test test,
                        enum pair_change change, bool color)
{
    static const char *const verbs[] = {"newly failing", "slower", "mended"};
    const struct pair_changes *changes = &comparison->pairs[test][change];
    if (!changes->count)
        return;
    const struct pair_example *example = changes->examples;
    const struct roster_port *ports = comparison->after->record.roster.ports.items;
    char *text =
        text_format("%s: %s of %s %s, as %s -> %s (%s before, now %s)", test_names[test],
                    words_count(changes->count).text,
                    words_counted(comparison->pairs_compared[test], "pair", "pairs").text,
                    test == TEST_PING && change == PAIRS_SLOWER ? "newly lossy" : verbs[change],
                    ports[example->after->src].name, ports[example->after->dst].name,
                    result_of(example->before).text, result_of(example->after).text);
    bool better = change == PAIRS_MENDED;
    print_line(stream, color, better ? INK_GREEN : INK_RED, better ? "BETTER" : "WORSE", text);
    free(text);
}

static void print_side(FILE *stream, const char *tag, const struct diff_side *side)
{
    const char *started = side->record.started;
    terminal_row(stream, NULL, "%-6s %s: %s%s%s", tag, side->path,
                 side->cabling_only ? "the fabric only" : verdict_names[side->diagnosis.verdict],
                 *started ? ", " : "", started);
}

static void print_verdict(FILE *stream, const struct comparison *comparison, bool color)
{
    terminal_print_verdict(stream, comparison->verdict, color);
    struct words differences =
        words_counted(comparison->difference_count, "difference", "differences");
    if (!comparison->difference_count)
        fputs("no differences.", stream);
    else if (!comparison->regression_count)
        fprintf(stream, "no regression in %s.", differences.text);
    else
        fprintf(stream, "%s in %s.",
                words_counted(comparison->regression_count, "regression", "regressions").text,
                differences.text);
    size_t not_retested = findings_count(&comparison->not_retested, SEVERITY_FAULT);
    if (not_retested)
        fprintf(stream, " %s not retested.",
                words_counted(not_retested, "fault was", "faults were").text);
    if (comparison->remaining_faults)
        fprintf(stream, " %s still there.",
                words_counted(comparison->remaining_faults, "fault is", "faults are").text);
    if (comparison->missed && comparison->verdict == VERDICT_INCOMPLETE)
        fprintf(stream, " But %s.", comparison->missed);
    fputc('\n', stream);
}

void report_comparison(FILE *stream, const struct comparison *comparison,
                       const struct report_options *options)
{
    if (options->json) {
        comparison_write_json(stream, comparison);
        return;
    }
    bool color = options->color;
    print_side(stream, "from", comparison->before);
    print_side(stream, "to", comparison->after);
    fputc('\n', stream);
    print_list(stream, &comparison->changes, CHANGE_LINES_MAX, color, INK_RED, "WORSE", "OTHER");
    for (unsigned change = 0; change < PAIR_CHANGE_COUNT; change++)
        for (unsigned test = 0; test < TEST_COUNT; test++)
            print_pairs(stream, comparison, test, change, color);
    print_list(stream, &comparison->appeared, FINDING_LINES_MAX, color, INK_RED, "NEW", "NEW");
    print_list(stream, &comparison->gone, FINDING_LINES_MAX, color, INK_GREEN, "GONE", "GONE");
    print_list(stream, &comparison->not_retested, FINDING_LINES_MAX, color, INK_YELLOW,
               "NOT RETESTED", "NOT RETESTED");
    ARRAY_EACH (gap, comparison->not_compared)
        fprintf(stream, "Not compared: %s.\n", *gap);
    if (comparison->difference_count || comparison->not_compared.count ||
        comparison->not_retested.all.count)
        fputc('\n', stream);
    print_verdict(stream, comparison, color);
}
