/* The square matrices, a row at a time. */
#include "../json.h"
#include "../output.h"
#include "../writers.h"

struct spelling {
    const char *not_measured, *failed, *ok_without_figure;
};
static const struct spelling in_csv = {"", "failed", "ok"};
static const struct spelling in_json = {"null", "\"failed\"", "\"ok\""};

/* Takes src's measurements off the front of rest. Every cell follows a comma. */
static char *format_row(char *at, const struct report *report, struct measurement_span *rest,
                        size_t src, const struct spelling *spelling)
{
    size_t port_count = report->record->roster.ports.count;
    for (size_t dst = 0; dst < port_count; dst++) {
        const struct measurement *m = NULL;
        if (rest->count && rest->items->src == src && rest->items->dst == dst)
            m = standing_of(report->diagnosis, &report->record->results, results_next_pair(rest));
        *at++ = ',';
        if (!m || standing_is_void(report->diagnosis, m) || m->status == STATUS_SKIPPED)
            at = stpcpy(at, spelling->not_measured);
        else if (m->status == STATUS_FAILED)
            at = stpcpy(at, spelling->failed);
        else
            at = m->value > 0 ? cell_figure(at, m->value) : stpcpy(at, spelling->ok_without_figure);
    }
    return at;
}

static struct measurement_span main_series(const struct report *report, enum test test)
{
    return results_of_test(&report->record->results, test, report->tally.tests[test].size_bytes);
}

static void write_csv(FILE *stream, const struct report *report, enum test test)
{
    const struct roster *roster = &report->record->roster;
    size_t count = roster->ports.count;
    put_text(stream, "src", count ? ',' : '\n');
    for (size_t dst = 0; dst < count; dst++)
        put_text(stream, roster->ports.items[dst].name, dst + 1 < count ? ',' : '\n');
    struct measurement_span rest = main_series(report, test);
    char *row = memory_new(CELL_TEXT_SIZE + count * CELL_NUMBER_SIZE, 1);
    for (size_t src = 0; src < count; src++) {
        char *end =
            format_row(cell_text(row, roster->ports.items[src].name), report, &rest, src, &in_csv);
        *end++ = '\n';
        fwrite(row, 1, (size_t)(end - row), stream);
    }
    free(row);
}

void write_ping_csv(FILE *stream, const struct report *report)
{
    write_csv(stream, report, TEST_PING);
}

void write_latency_csv(FILE *stream, const struct report *report)
{
    write_csv(stream, report, TEST_LATENCY);
}

void write_bandwidth_csv(FILE *stream, const struct report *report)
{
    write_csv(stream, report, TEST_BANDWIDTH);
}

void write_matrix_json(FILE *stream, const struct report *report)
{
    const struct roster *roster = &report->record->roster;
    size_t count = roster->ports.count;
    cJSON *names = cJSON_CreateArray(), *guids = cJSON_CreateArray();
    ARRAY_EACH (port, roster->ports) {
        json_append(names, json_text(port->name));
        json_append(guids, json_guid(port->guid));
    }
    fprintf(stream, "{\"format\": %d,\n\"ports\": ", REPORT_FORMAT);
    json_write(stream, names);
    fputs(",\"guids\": ", stream);
    json_write(stream, guids);
    char *row = memory_new(count + 1, CELL_NUMBER_SIZE);
    for (unsigned test = 0; test < TEST_LOAD; test++) {
        if (!report->tally.tests[test].ran)
            continue;
        fprintf(stream, ",\"%s\": {\"unit\": \"%s\", \"size\": %u, \"rows\": [", test_names[test],
                test_kinds[test].unit, report->tally.tests[test].size_bytes);
        struct measurement_span rest = main_series(report, test);
        for (size_t src = 0; src < count; src++) {
            char *end = format_row(row, report, &rest, src, &in_json);
            *row = '[';
            *end++ = ']';
            fputs(src ? ",\n" : "\n", stream);
            fwrite(row, 1, (size_t)(end - row), stream);
        }
        fputs("]}\n", stream);
    }
    fputs("}\n", stream);
    free(row);
}
