#include "import.h"

#include "../folder/saved.h"
#include "../tally.h"

/* Blanks include the no-break space that comes with text pasted from a page. */
static size_t blank_length(const char *at)
{
    return *at == ' ' || *at == '\t' ? 1 : at[0] == '\xc2' && at[1] == '\xa0' ? 2 : 0;
}

static const char *trim(char *cell)
{
    while (blank_length(cell))
        cell += blank_length(cell);
    char *end = cell;
    for (char *at = cell; *at; at += GREATER(blank_length(at), 1))
        end = blank_length(at) ? end : at + 1;
    *end = '\0';
    return cell;
}

/* False for a row that holds no pair: blank, a comment, or the heading of a joined file. */
static bool pick_cells(struct csv *csv, const struct layout *layout,
                       const char *cells[COLUMN_COUNT])
{
    csv_split(csv, layout->separator);
    if (*csv->cells[0] == '#')
        return false;
    bool any = false;
    for (unsigned column = 0; column < COLUMN_COUNT; column++) {
        cells[column] = layout->at[column] < csv->count ? trim(csv->cells[layout->at[column]]) : "";
        any |= *cells[column];
    }
    for (size_t cell = layout->width; cell < csv->count; cell++)
        if (*trim(csv->cells[cell]))
            return csv_fail(csv, "the row has more cells than the heading. A decimal comma needs "
                                 "quotes around its number");
    enum column src = layout->at[COLUMN_SRC] != NONE ? COLUMN_SRC : COLUMN_SRC_GUID;
    enum column dst = layout->at[COLUMN_DST] != NONE ? COLUMN_DST : COLUMN_DST_GUID;
    return any && !(import_is_heading(cells[src], src) && import_is_heading(cells[dst], dst));
}

static void read_rows(struct csv *csv, const struct layout *layout, struct import_ports *ports)
{
    struct record *record = ports->record;
    const char *cells[COLUMN_COUNT];
    for (uint32_t round = 1; !csv->failed && csv_next_row(csv);) {
        /* Rows count as taken one after another. */
        struct sample sample = {.round = round, .size_bytes = record->settings.sizes.bytes[0]};
        if (!pick_cells(csv, layout, cells) || !import_read_values(csv, layout, cells, &sample))
            continue;
        bool reached = sample.status == STATUS_OK;
        uint32_t src = import_port(ports, csv, cells[COLUMN_SRC], cells[COLUMN_SRC_GUID], reached);
        uint32_t dst = src == NONE ? NONE
                                   : import_port(ports, csv, cells[COLUMN_DST],
                                                 cells[COLUMN_DST_GUID], reached);
        if (dst == NONE || src == dst)
            continue;
        sample.src = (uint16_t)src;
        sample.dst = (uint16_t)dst;
        if (import_check_rate(csv, record, &sample) && !results_add(&record->results, &sample))
            csv_fail(csv, "there are more than %d message sizes", SIZES_MAX);
        record->settings.tests |= sample.retest ? 0 : 1U << sample.test;
        round += round < ROUNDS_MAX;
    }
}

/* The file is all there is of the plan. */
static void describe_run(struct record *record)
{
    struct settings *settings = &record->settings;
    struct size_list sizes =
        tally_sizes(&record->results,
                    settings_has_test(settings, TEST_BANDWIDTH) ? TEST_BANDWIDTH : TEST_LATENCY);
    settings->sizes = sizes;
    settings->chosen_pairs = true;
    record->finished = true;
    record->routed_bytes = memory_new(record->fabric.ports.count, sizeof *record->routed_bytes);
    TEXT_COPY(record->version, ibmatrix_version);
}

bool report_import_csv(const char *path, struct record *record, struct error *error)
{
    struct csv csv;
    struct layout layout;
    struct import_ports ports;
    if (!csv_open(&csv, path, error))
        return false;
    record->settings.tests = 0;
    import_ports_begin(&ports, record);
    if (import_find_layout(&csv, &layout))
        read_rows(&csv, &layout, &ports);
    import_ports_finish(&ports);
    if (!csv_close(&csv))
        return false;
    if (!record->settings.tests)
        return error_set(error, "%s has no results for any pair of ports", path);
    bool placed = !record->fabric.nodes.count;
    ARRAY_EACH (port, record->roster.ports)
        placed |= port->fabric_port != NONE;
    if (!placed)
        return error_set(error, "the topology has none of the hosts in %s, such as '%s'", path,
                         record->roster.ports.items[0].name);
    results_sort(&record->results);
    describe_run(record);
    return import_check_best_rate(path, record, error);
}
