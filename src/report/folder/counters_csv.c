/* counters.csv: one row for each reading of a port, in the order in which they were taken. */
#include "../output.h"
#include "ibmatrix/csv.h"
#include "saved.h"

enum column {
    GUID,
    PORT,
    SUBNET,
    PHASE,
    SECONDS,
    STUCK, /* the only one that format 1 lacks */
    COLUMN_COUNT
};
static const char *const column_names[] = {"guid",    "port",  "subnet", "phase",
                                           "seconds", "stuck", NULL};

struct heading {
    uint32_t at[COLUMN_COUNT], counter_at[COUNTER_COUNT]; /* NONE for a column that is absent */
    size_t width;
};

/* As in "symbol_errors=65535 rcv_errors=65535". The counters' own cells stay empty, so that
 * nobody takes a difference of them. */
static void write_stuck(FILE *stream, const struct counter_reading *reading)
{
    const char *separator = "";
    for (unsigned counter = 0; counter < COUNTER_COUNT; counter++) {
        if (!(reading->stuck >> counter & 1))
            continue;
        fprintf(stream, "%s%s=%" PRIu64, separator, counter_names[counter],
                reading->values[counter]);
        separator = " ";
    }
    fputc('\n', stream);
}

void counters_csv_write(FILE *stream, const struct record *record)
{
    fputs("guid,name,port,subnet,phase,seconds", stream);
    for (const char *const *name = counter_names; *name; name++)
        fprintf(stream, ",%s", *name);
    fputs(",stuck\n", stream);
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
        *at++ = ',';
        fwrite(values, 1, (size_t)(at - values), stream);
        write_stuck(stream, reading);
    }
}

static bool read_stuck(char *cell, struct counter_reading *reading)
{
    for (char *rest, *name = strtok_r(cell, " ", &rest); name; name = strtok_r(NULL, " ", &rest)) {
        char *value = strchr(name, '=');
        if (!value)
            return false;
        *value++ = '\0';
        uint32_t counter = settings_find_name(counter_names, name);
        if (counter == NONE)
            continue;
        reading->stuck |= 1U << counter;
        if (!csv_integer(value, UINT64_MAX, &reading->values[counter]))
            return false;
    }
    return true;
}

static bool read_row(struct csv *csv, const struct heading *heading, struct record *record)
{
    csv_split(csv, ',');
    char *const *cells = csv->cells;
    const uint32_t *at = heading->at;
    struct counter_reading reading = {0};
    uint64_t guid, number, subnet;
    bool read = csv->count == heading->width && csv->row_ended &&
                json_parse_guid(cells[at[GUID]], &guid) &&
                csv_integer(cells[at[PORT]], UINT8_MAX, &number) &&
                csv_integer(cells[at[SUBNET]], UINT16_MAX, &subnet) &&
                settings_find_name(counter_phase_names, cells[at[PHASE]]) != NONE &&
                csv_figure(cells[at[SECONDS]], &reading.seconds);
    for (unsigned counter = 0; read && counter < COUNTER_COUNT; counter++) {
        const char *cell =
            heading->counter_at[counter] == NONE ? "" : cells[heading->counter_at[counter]];
        reading.valid |= *cell ? 1U << counter : 0;
        read = csv_integer(cell, UINT64_MAX, &reading.values[counter]);
    }
    if (!read || (at[STUCK] != NONE && !read_stuck(cells[at[STUCK]], &reading)))
        return csv_fail(csv, "the row is damaged");
    reading.phase = settings_find_name(counter_phase_names, cells[at[PHASE]]);
    reading.fabric_port =
        port_address_find(&record->fabric, (struct port_address){guid, subnet, number});
    *ARRAY_ADD(record->counters) = reading;
    return true;
}

static bool read_heading(struct csv *csv, struct heading *heading)
{
    csv_split(csv, ',');
    heading->width = csv->count;
    csv_find_columns(csv, column_names, heading->at);
    csv_find_columns(csv, counter_names, heading->counter_at);
    for (unsigned column = 0; column < STUCK; column++)
        if (heading->at[column] == NONE)
            return csv_fail(csv, "the column '%s' is missing", column_names[column]);
    return true;
}

bool counters_csv_read(const char *path, struct record *record, struct error *error)
{
    struct csv csv;
    if (!csv_open(&csv, path, error))
        return false;
    struct heading heading;
    bool read = csv_next_row(&csv) && read_heading(&csv, &heading);
    while (read)
        read = csv_next_row(&csv) && read_row(&csv, &heading, record);
    return csv_close(&csv);
}
