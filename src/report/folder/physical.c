#include "physical.h"

#include "../output.h"
#include "ibmatrix/csv.h"
#include "ibmatrix/work_order.h"
#include "saved.h"

#include <math.h>

enum {
    ADDRESS_CELLS = 4,
    MODULE_TEXT_CELLS = 4,
    COLUMNS_MAX = 12
};
#define ADDRESS_COLUMNS "guid", "name", "port", "subnet"
static const char *const phy_columns[] = {
    ADDRESS_COLUMNS,    "source",        "seconds", "raw_errors",
    "effective_errors", "symbol_errors", "bits",    NULL};
static const char *const module_columns[] = {ADDRESS_COLUMNS, "kind",   "vendor",  "part",
                                             "serial",        "metres", "celsius", "rx_dbm",
                                             "tx_dbm",        NULL};

static void put_heading(FILE *stream, const char *const *names)
{
    for (; *names; names++)
        fprintf(stream, "%s%c", *names, names[1] ? ',' : '\n');
}

static void put_address(FILE *stream, const struct fabric *fabric, uint32_t port)
{
    struct port_address address = port_address_of(fabric, port);
    put_guid(stream, address.node_guid, ',');
    put_text(stream, fabric_node_of(fabric, port)->name, ',');
    fprintf(stream, "%u,%u,", address.number, address.subnet);
}

void write_phy_csv(FILE *stream, const struct report *report)
{
    put_heading(stream, phy_columns);
    ARRAY_EACH (reading, report->record->physical.readings) {
        put_address(stream, &report->record->fabric, reading->fabric_port);
        fprintf(stream, "%s,%.4f", phy_source_names[reading->source], reading->seconds);
        for (unsigned count = 0; count < PHY_COUNT; count++) {
            fputc(',', stream);
            if (reading->valid >> count & 1)
                fprintf(stream, "%" PRIu64, reading->counts[count]);
        }
        fputc('\n', stream);
    }
}

/* module may be NULL. */
static void put_module(FILE *stream, const struct module_reading *module, char after)
{
    put_text(stream, module ? module_kind_names[module->kind] : "", ',');
    put_text(stream, module ? module->vendor : "", ',');
    put_text(stream, module ? module->part : "", ',');
    put_text(stream, module ? module->serial : "", ',');
    for (size_t i = 0; i < MODULE_FIGURE_COUNT; i++) {
        if (module && !isnan(module->figures[i]))
            fprintf(stream, "%g", module->figures[i]);
        fputc(i + 1 < MODULE_FIGURE_COUNT ? ',' : after, stream);
    }
}

void write_modules_csv(FILE *stream, const struct report *report)
{
    put_heading(stream, module_columns);
    ARRAY_EACH (module, report->record->physical.modules) {
        put_address(stream, &report->record->fabric, module->fabric_port);
        put_module(stream, module, '\n');
    }
}

static void put_end(FILE *stream, const struct record *record, uint32_t port)
{
    if (port == NONE) {
        fputs(",,,,", stream);
    } else {
        const struct fabric_node *node = fabric_node_of(&record->fabric, port);
        struct place place = place_of_port(&record->fabric, &record->roster, port);
        char *name = *place.device ? text_format("%s %s", place.host, place.device)
                                   : text_format("%s", node->name);
        put_text(stream, name, ',');
        fprintf(stream, "%d,", place.port);
        put_text(stream, fabric_panel_label(node, (unsigned)place.port).text, ',');
        put_guid(stream, node->guid, ',');
        free(name);
    }
    put_module(stream, physical_module_of(&record->physical, port), ',');
}

void write_cables_csv(FILE *stream, const struct report *report)
{
    const struct findings *findings = &report->diagnosis->findings;
    fputs("severity,finding,", stream);
    for (const char *end = "ab"; *end; end++) {
        fprintf(stream, "device_%c,port_%c,panel_%c,guid_%c,", *end, *end, *end, *end);
        for (size_t i = ADDRESS_CELLS; module_columns[i]; i++)
            fprintf(stream, "%s_%c,", module_columns[i], *end);
    }
    fputs("labels,racks,problem,action\n", stream);
    work_order order = work_order_make(&report->record->fabric, findings);
    ARRAY_EACH (item, order) {
        const struct finding *finding = &findings->all.items[item->finding];
        fprintf(stream, "%s,%s,", severity_names[finding->severity], finding->kind);
        put_end(stream, report->record, item->ends[0]);
        put_end(stream, report->record, item->ends[1]);
        put_text(stream, finding_evidence_text(finding, "labels"), ',');
        put_text(stream, finding_evidence_text(finding, "racks"), ',');
        put_text(stream, finding->message, ',');
        put_text(stream, finding->advice ? finding->advice : "", '\n');
    }
    ARRAY_FREE(order);
}

void put_bit_error_rates(FILE *stream, const struct bit_errors *errors)
{
    for (unsigned count = 0; count < PHY_BITS; count++) {
        if (errors->bits > 0 && errors->errors[count] >= 0)
            fprintf(stream, "%.3g", errors->errors[count] / errors->bits);
        fputc(count + 1 < PHY_BITS ? ',' : '\n', stream);
    }
}

/* cells are those after the address. port is NONE where a fabric given in place of the saved one
 * lacks it. */
typedef bool row_reader(char **cells, uint32_t port, struct physical *physical);

static bool read_phy_row(char **cells, uint32_t port, struct physical *physical)
{
    uint32_t source = settings_find_name(phy_source_names, cells[0]);
    struct phy_reading reading = {.fabric_port = port, .source = (uint8_t)source};
    bool read = source != NONE && csv_figure(cells[1], &reading.seconds);
    for (unsigned count = 0; count < PHY_COUNT; count++) {
        reading.valid |= *cells[2 + count] ? 1U << count : 0;
        read &= csv_integer(cells[2 + count], UINT64_MAX, &reading.counts[count]);
    }
    if (read && port != NONE)
        *ARRAY_ADD(physical->readings) = reading;
    return read;
}

static bool read_module_row(char **cells, uint32_t port, struct physical *physical)
{
    uint32_t kind = settings_find_name(module_kind_names, cells[0]);
    struct module_reading module = {.fabric_port = port, .kind = (uint8_t)kind};
    char *texts[] = {module.vendor, module.part, module.serial};
    bool read = kind != NONE;
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        text_copy(texts[i], sizeof module.serial, cells[1 + i]);
        text_make_printable(texts[i]);
    }
    for (size_t i = 0; i < MODULE_FIGURE_COUNT; i++) {
        char *cell = cells[MODULE_TEXT_CELLS + i], *end = cell;
        module.figures[i] = *cell ? strtod(cell, &end) : NAN;
        read &= !*end;
    }
    if (read && port != NONE)
        *ARRAY_ADD(physical->modules) = module;
    return read;
}

static bool read_cells(struct csv *csv, const char *const *names, const uint32_t *at,
                       row_reader *read_row, struct record *record)
{
    char *cells[COLUMNS_MAX] = {0};
    uint64_t guid, number, subnet;
    csv_split(csv, ',');
    for (size_t i = 0; names[i]; i++) {
        if (at[i] >= csv->count)
            return csv_fail(csv, "the row has no '%s'", names[i]);
        cells[i] = csv->cells[at[i]];
    }
    return (csv->row_ended && json_parse_guid(cells[0], &guid) &&
            csv_integer(cells[2], UINT8_MAX, &number) &&
            csv_integer(cells[3], UINT16_MAX, &subnet) &&
            read_row(
                cells + ADDRESS_CELLS,
                port_address_find(&record->fabric, (struct port_address){guid, subnet, number}),
                &record->physical)) ||
           csv_fail(csv, "the row is damaged");
}

static bool read_rows(const char *path, const char *const *names, row_reader *read_row,
                      struct record *record, struct error *error)
{
    struct csv csv;
    uint32_t at[COLUMNS_MAX];
    if (!csv_open(&csv, path, error))
        return false;
    bool read = csv_next_row(&csv) || csv_fail(&csv, "the file is empty");
    if (read) {
        csv_split(&csv, ',');
        csv_find_columns(&csv, names, at);
    }
    while (read)
        read = csv_next_row(&csv) && read_cells(&csv, names, at, read_row, record);
    return csv_close(&csv);
}

bool phy_csv_read(const char *path, struct record *record, struct error *error)
{
    return read_rows(path, phy_columns, read_phy_row, record, error);
}

bool modules_csv_read(const char *path, struct record *record, struct error *error)
{
    return read_rows(path, module_columns, read_module_row, record, error);
}
