/* Reads pairs.csv by the names of its columns. One that the file lacks counts as empty. */
#include "../output.h"
#include "ibmatrix/csv.h"
#include "ibmatrix/traced_paths.h"
#include "pairs_columns.h"
#include "saved.h"

#include <unistd.h>

enum {
    COPY_BATCH_BYTES = 1 << 18
};

struct heading {
    uint32_t at[COLUMN_COUNT]; /* NONE for a column that is absent */
    size_t width;
};

/* Takes the row that the reader is at. */
static bool read_heading(struct csv *csv, struct heading *heading)
{
    csv_split(csv, ',');
    heading->width = csv->count;
    csv_find_columns(csv, pairs_column_names, heading->at);
    for (unsigned column = 0; column < REQUIRED_COLUMNS; column++)
        if (heading->at[column] == NONE)
            return csv_fail(csv,
                            "these are not the columns that ibmatrix wrote: '%s' is missing. To "
                            "read an edited file, name it instead of its folder",
                            pairs_column_names[column]);
    return true;
}

static bool read_byte(const char *cell, uint8_t *byte)
{
    uint64_t value = 0;
    bool read = !*cell || csv_integer(cell, UINT8_MAX, &value);
    *byte = (uint8_t)value;
    return read;
}

static bool read_float(const char *cell, float *figure)
{
    double value = 0;
    bool read = !*cell || csv_figure(cell, &value);
    *figure = (float)value;
    return read;
}

static bool read_numbers(const char *const *cells, struct sample *sample)
{
    uint64_t round, size, retest, resends, sprayed, host_memory, flow_label, with_siblings;
    if (!csv_integer(cells[ROUND], ROUNDS_MAX, &round) ||
        !csv_integer(cells[SIZE], UINT32_MAX, &size) || !csv_integer(cells[RETEST], 1, &retest) ||
        !csv_integer(cells[SPRAYED], 1, &sprayed) ||
        !csv_integer(cells[HOST_MEMORY], 1, &host_memory) ||
        !csv_integer(cells[WITH_SIBLINGS], 1, &with_siblings) ||
        !csv_integer(cells[FLOW_LABEL], flow_label_of(UINT8_MAX), &flow_label) ||
        !csv_integer(cells[RESENDS], UINT32_MAX, &resends))
        return false;
    *sample =
        (struct sample){.round = round,
                        .size_bytes = size,
                        .retest = retest,
                        .variant = {.sprayed = sprayed,
                                    .host_memory = host_memory,
                                    .with_siblings = with_siblings,
                                    .lid_offset = flow_label ? flow_label - flow_label_of(0) : 0},
                        .arrivals_known = *cells[ARRIVED],
                        .resends_known = *cells[RESENDS],
                        .resends = resends};
    return read_byte(cells[SENT], &sample->sent) && read_byte(cells[ARRIVED], &sample->arrived) &&
           read_byte(cells[ANSWERED], &sample->answered) &&
           (flow_label || read_byte(cells[LID_OFFSET], &sample->variant.lid_offset)) &&
           read_byte(cells[QUEUE_PAIRS], &sample->variant.queue_pairs) &&
           csv_integer(cells[BYTES], UINT64_MAX, &sample->bytes) &&
           csv_integer(cells[CHECKED_BYTES], UINT64_MAX, &sample->checked_bytes) &&
           read_float(cells[GBPS], &sample->gbps) && read_float(cells[USEC], &sample->usec) &&
           read_float(cells[SPREAD], &sample->spread) &&
           read_float(cells[USEC_MIN], &sample->usec_min) &&
           read_float(cells[USEC_MAX], &sample->usec_max) &&
           read_float(cells[SECONDS], &sample->seconds);
}

static bool read_row(struct csv *csv, const struct heading *heading, const struct map *port_by_name,
                     struct record *record)
{
    csv_split(csv, ',');
    if (csv->count != heading->width)
        return csv_fail(csv, "the row is damaged");
    *strchrnul(csv->cells[heading->at[ERROR]], ':') = '\0';
    const char *cells[COLUMN_COUNT];
    for (unsigned column = 0; column < COLUMN_COUNT; column++)
        cells[column] = heading->at[column] == NONE ? "" : csv->cells[heading->at[column]];
    struct sample sample;
    if (!read_numbers(cells, &sample))
        return csv_fail(csv, "the row is damaged");
    uint32_t src = map_get(port_by_name, csv_hash(cells[SRC]));
    uint32_t dst = map_get(port_by_name, csv_hash(cells[DST]));
    uint32_t test = settings_find_name(test_names, cells[TEST]);
    uint32_t status = settings_find_name(status_names, cells[STATUS]);
    uint32_t failure = settings_find_name(failure_names, cells[ERROR]);
    if (src == NONE || dst == NONE)
        return csv_fail(csv, "run.json has no port '%s'", cells[src == NONE ? SRC : DST]);
    if (test == NONE || status == NONE || failure == NONE)
        return csv_fail(csv, "the row has an unknown test, status or error");
    sample.src = src;
    sample.dst = dst;
    sample.test = test;
    /* A stream whose rate was lost proves nothing, as in an imported file. */
    bool lacks_rate = status == STATUS_OK && test_kinds[test].is_stream && !(sample.gbps > 0);
    sample.status = lacks_rate ? STATUS_SKIPPED : status;
    sample.failure = failure;
    sample.unfair = *cells[UNFAIR] ? UNFAIR_UNSTATED : UNFAIR_NOT;
    return record_add_sample(record, &sample) ||
           csv_fail(csv, "there are more than %d message sizes", SIZES_MAX);
}

bool pairs_csv_read(const char *path, struct record *record, struct error *error)
{
    struct csv csv;
    if (!csv_open(&csv, path, error))
        return false;
    struct map port_by_name = {0};
    for (uint32_t i = 0; i < record->roster.ports.count; i++)
        map_put(&port_by_name, csv_hash(record->roster.ports.items[i].name), i);
    struct heading heading;
    bool read = csv_next_row(&csv) && read_heading(&csv, &heading);
    hops_build(&record->fabric, &record->hops);
    while (read)
        read =
            csv_next_row(&csv) && csv.row_ended && read_row(&csv, &heading, &port_by_name, record);
    hops_free(&record->hops);
    map_free(&port_by_name);
    return csv_close(&csv);
}

typedef ARRAY(char) text_buffer;

static void append(text_buffer *buffer, const char *text)
{
    size_t length = strlen(text);
    if (length)
        memcpy(ARRAY_EXTEND(*buffer, length), text, length);
}

/* Appends the heading with the names that it lacks, and a comma to `padding` for each of them. */
static bool complete_heading(struct csv *csv, text_buffer *batch, char *padding)
{
    struct heading heading;
    append(batch, csv->row);
    if (!read_heading(csv, &heading))
        return false;
    for (unsigned column = 0; column < COLUMN_COUNT; column++) {
        if (heading.at[column] != NONE)
            continue;
        append(batch, ",");
        append(batch, pairs_column_names[column]);
        *padding++ = ',';
    }
    append(batch, "\n");
    *padding = '\n';
    return true;
}

bool pairs_csv_copy(const char *path, size_t rows, int descriptor, const char *target_path,
                    struct error *error)
{
    struct csv csv;
    if (!csv_open(&csv, path, error))
        return false;
    text_buffer batch = {0};
    char padding[COLUMN_COUNT + 2] = "";
    bool written = ftruncate(descriptor, 0) == 0 && lseek(descriptor, 0, SEEK_SET) == 0;
    bool headed = written && csv_next_row(&csv) && complete_heading(&csv, &batch, padding);
    while (headed && written && rows && csv_next_row(&csv)) {
        append(&batch, csv.row);
        append(&batch, padding);
        if (--rows == 0 || batch.count >= COPY_BATCH_BYTES) {
            written = output_write_all(descriptor, batch.items, batch.count);
            batch.count = 0;
        }
    }
    if (!written)
        output_failed(target_path, error);
    else if (rows && !csv.failed)
        csv_fail(&csv, "it was cut off while it was being read");
    ARRAY_FREE(batch);
    return csv_close(&csv) && written;
}
