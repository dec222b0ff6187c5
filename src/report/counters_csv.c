/* counters.csv: one row for each reading of a port. */
#include "csv.h"
#include "output.h"
#include "saved.h"

enum column {
    GUID,
    NAME,
    PORT,
    SUBNET,
    PHASE,
    SECONDS,
    FIRST_COUNTER
};

void counters_csv_write(FILE *stream, const struct record *record)
{
    fputs("guid,name,port,subnet,phase,seconds", stream);
    for (const char *const *name = counter_names; *name; name++)
        fprintf(stream, ",%s", *name);
    fputc('\n', stream);
    ARRAY_EACH (reading, record->counters) {
        struct port_address address = port_address_of(&record->fabric, reading->fabric_port);
        put_guid(stream, address.node_guid, ',');
        put_text(stream, fabric_node_of(&record->fabric, reading->fabric_port)->name, ',');
        fprintf(stream, "%u,%u,%s,%.9f", address.number, address.subnet,
                counter_phase_names[reading->phase], reading->seconds);
        char values[(COUNTER_COUNT + 1) * CELL_NUMBER_SIZE], *at = values;
        for (unsigned counter = 0; counter < COUNTER_COUNT; counter++) {
            *at++ = ',';
            if (reading->valid >> counter & 1)
                at = cell_integer(at, reading->values[counter]);
        }
        *at++ = '\n';
        fwrite(values, 1, (size_t)(at - values), stream);
    }
}

/* column_of gives each counter's column, or 0 where the file has none for it. */
static bool read_row(struct csv *csv, size_t columns, const size_t *column_of,
                     struct record *record)
{
    csv_split(csv, ',');
    char *const *cells = csv->cells;
    struct counter_reading reading = {0};
    uint64_t guid, number, subnet;
    bool read = csv->count == columns && columns > FIRST_COUNTER && csv->row_ended &&
                json_parse_guid(cells[GUID], &guid) &&
                csv_integer(cells[PORT], UINT8_MAX, &number) &&
                csv_integer(cells[SUBNET], UINT16_MAX, &subnet) &&
                settings_find_name(counter_phase_names, cells[PHASE]) != NONE &&
                csv_figure(cells[SECONDS], &reading.seconds);
    for (unsigned counter = 0; read && counter < COUNTER_COUNT; counter++) {
        const char *cell = column_of[counter] ? cells[column_of[counter]] : "";
        reading.valid |= *cell ? 1U << counter : 0;
        read = csv_integer(cell, UINT64_MAX, &reading.values[counter]);
    }
    if (!read)
        return csv_fail(csv, "the row is damaged");
    reading.phase = settings_find_name(counter_phase_names, cells[PHASE]);
    reading.fabric_port =
        port_address_find(&record->fabric, (struct port_address){guid, subnet, number});
    *ARRAY_ADD(record->counters) = reading;
    return true;
}

bool counters_csv_read(const char *path, struct record *record, struct error *error)
{
    struct csv csv;
    if (!csv_open(&csv, path, error))
        return false;
    size_t column_of[COUNTER_COUNT] = {0};
    if (csv_next_row(&csv))
        csv_split(&csv, ',');
    size_t columns = csv.count;
    for (size_t column = FIRST_COUNTER; column < columns; column++)
        if (settings_find_name(counter_names, csv.cells[column]) != NONE)
            column_of[settings_find_name(counter_names, csv.cells[column])] = column;
    while (csv_next_row(&csv) && read_row(&csv, columns, column_of, record))
        ;
    return csv_close(&csv);
}
