/* pairs.csv: one row for each sample. A large run has tens of millions. */
#include "csv.h"
#include "output.h"
#include "saved.h"

#include <errno.h>

enum column {
    ROUND,
    TEST,
    SIZE,
    SRC,
    DST,
    SRC_GUID,
    DST_GUID,
    STATUS,
    GBPS,
    USEC,
    SPREAD,
    SENT,
    ARRIVED,
    ANSWERED,
    RETEST,
    ERROR,
    USEC_MIN,
    USEC_MAX,
    BYTES,
    COLUMN_COUNT
};
const char pairs_csv_head[] = "round,test,size,src,dst,src_guid,dst_guid,status,gbps,usec,spread,"
                              "sent,arrived,answered,retest,error,usec_min,usec_max,bytes";

enum {
    BUFFER_BYTES = 1 << 18,
    ROW_BYTES_MAX = 3 * CELL_TEXT_SIZE + COLUMN_COUNT * CELL_NUMBER_SIZE
};

/* A port's two cells with their commas, one after the other in `cells`. */
struct port_cells {
    uint32_t start;
    uint16_t name_length, guid_length;
};

struct pairs_writer {
    struct port_cells *ports;
    ARRAY(char) cells;
    char buffer[BUFFER_BYTES];
};

struct pairs_writer *pairs_writer_new(const struct roster *roster)
{
    struct pairs_writer *writer = memory_new(1, sizeof *writer);
    writer->ports = memory_new(roster->ports.count, sizeof *writer->ports);
    for (size_t i = 0; i < roster->ports.count; i++) {
        const struct roster_port *port = &roster->ports.items[i];
        char *name = writer->buffer, *guid = stpcpy(cell_text(name, port->name), ",");
        int guid_length =
            port->guid ? sprintf(guid, GUID_FORMAT ",", port->guid) : sprintf(guid, ",");
        writer->ports[i] = (struct port_cells){writer->cells.count, guid - name, guid_length};
        size_t length = (size_t)(guid + guid_length - name);
        memcpy(ARRAY_EXTEND(writer->cells, length), name, length);
    }
    return writer;
}

void pairs_writer_free(struct pairs_writer *writer)
{
    if (!writer)
        return;
    free(writer->ports);
    ARRAY_FREE(writer->cells);
    free(writer);
}

static char *comma(char *at)
{
    *at = ',';
    return at + 1;
}

static char *error_cell(char *at, const struct sample *sample)
{
    if (!*sample->detail)
        return stpcpy(at, failure_names[sample->failure]);
    char text[CELL_TEXT_SIZE / 2];
    snprintf(text, sizeof text, "%s: %.*s", failure_names[sample->failure],
             (int)sizeof sample->detail, sample->detail);
    return cell_text(at, text);
}

static char *format_row(const struct pairs_writer *writer, char *at, const struct sample *sample)
{
    struct port_cells src = writer->ports[sample->src], dst = writer->ports[sample->dst];
    const char *cells = writer->cells.items;
    bool is_ping = sample->test == TEST_PING && sample->sent;
    at = comma(cell_integer(at, sample->round));
    at = comma(stpcpy(at, test_names[sample->test]));
    at = comma(cell_integer(at, sample->size_bytes));
    at = mempcpy(at, cells + src.start, src.name_length);
    at = mempcpy(at, cells + dst.start, dst.name_length);
    at = mempcpy(at, cells + src.start + src.name_length, src.guid_length);
    at = mempcpy(at, cells + dst.start + dst.name_length, dst.guid_length);
    at = comma(stpcpy(at, status_names[sample->status]));
    at = comma(cell_figure(at, sample->gbps));
    at = comma(cell_figure(at, sample->usec));
    at = comma(cell_figure(at, sample->spread));
    at = comma(is_ping ? cell_integer(at, sample->sent) : at);
    at = comma(sample->arrivals_known ? cell_integer(at, sample->arrived) : at);
    at = comma(is_ping ? cell_integer(at, sample->answered) : at);
    at = comma(cell_integer(at, sample->retest));
    at = comma(error_cell(at, sample));
    at = comma(cell_figure(at, sample->usec_min));
    at = comma(cell_figure(at, sample->usec_max));
    at = sample->bytes ? cell_integer(at, sample->bytes) : at;
    *at = '\n';
    return at + 1;
}

bool pairs_writer_append(struct pairs_writer *writer, int descriptor, const struct sample *samples,
                         size_t count)
{
    for (size_t i = 0; i < count;) {
        char *end = writer->buffer;
        while (i < count && end < writer->buffer + BUFFER_BYTES - ROW_BYTES_MAX)
            end = format_row(writer, end, &samples[i++]);
        if (!output_write_all(descriptor, writer->buffer, (size_t)(end - writer->buffer)))
            return false;
    }
    return true;
}

bool pairs_csv_copy(const char *path, size_t rows, int descriptor)
{
    FILE *source = fopen(path, "re");
    if (!source)
        return false;
    char *buffer = memory_new(BUFFER_BYTES, 1);
    bool copied = fgets(buffer, BUFFER_BYTES, source);
    while (copied && rows) {
        errno = ENODATA;
        char *end = buffer + fread(buffer, 1, BUFFER_BYTES, source), *at = buffer;
        for (; rows && (at = memchr(at, '\n', (size_t)(end - at))); rows--)
            at++;
        copied = end > buffer &&
                 output_write_all(descriptor, buffer, (size_t)((rows ? end : at) - buffer));
    }
    free(buffer);
    fclose(source);
    return copied;
}

struct sample pairs_sample_of(const struct results *results, const struct measurement *measurement)
{
    struct sample sample = {.round = measurement->round,
                            .size_bytes = results->sizes[measurement->size_index],
                            .src = measurement->src,
                            .dst = measurement->dst,
                            .test = measurement->test,
                            .status = measurement->status,
                            .failure = measurement->failure,
                            .retest = measurement->retest,
                            .arrivals_known = measurement->arrivals_known};
    *(sample.test >= TEST_BANDWIDTH ? &sample.gbps : &sample.usec) = measurement->value;
    if (sample.test == TEST_LATENCY)
        sample.usec_min = (float)measurement_min_usec(measurement);
    if (sample.test == TEST_PING) {
        sample.sent = measurement->ping.sent;
        sample.arrived = measurement->ping.arrived;
        sample.answered = measurement->ping.answered;
    }
    return sample;
}

static bool read_numbers(char *const *cells, struct sample *sample)
{
    uint64_t round, size, sent, arrived, answered, retest;
    double gbps, usec, spread, usec_min, usec_max;
    if (!csv_integer(cells[ROUND], ROUNDS_MAX, &round) ||
        !csv_integer(cells[SIZE], UINT32_MAX, &size) ||
        !csv_integer(cells[SENT], UINT8_MAX, &sent) ||
        !csv_integer(cells[ARRIVED], UINT8_MAX, &arrived) ||
        !csv_integer(cells[ANSWERED], UINT8_MAX, &answered) ||
        !csv_integer(cells[RETEST], 1, &retest) ||
        !csv_integer(cells[BYTES], UINT64_MAX, &sample->bytes) || !csv_figure(cells[GBPS], &gbps) ||
        !csv_figure(cells[USEC], &usec) || !csv_figure(cells[SPREAD], &spread) ||
        !csv_figure(cells[USEC_MIN], &usec_min) || !csv_figure(cells[USEC_MAX], &usec_max))
        return false;
    *sample = (struct sample){.round = round,
                              .size_bytes = size,
                              .retest = retest,
                              .sent = sent,
                              .arrived = arrived,
                              .answered = answered,
                              .arrivals_known = *cells[ARRIVED],
                              .gbps = gbps,
                              .usec = usec,
                              .usec_min = usec_min,
                              .usec_max = usec_max,
                              .spread = spread,
                              .bytes = sample->bytes};
    return true;
}

static bool read_row(struct csv *csv, const struct map *port_by_name, struct record *record)
{
    csv_split(csv, ',');
    char *const *cells = csv->cells;
    struct sample sample;
    if (csv->count < COLUMN_COUNT || !read_numbers(cells, &sample))
        return csv_fail(csv, "the row is damaged");
    *strchrnul(cells[ERROR], ':') = '\0';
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
    sample.status = status;
    sample.failure = failure;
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
    if (csv_next_row(&csv) && strncmp(csv.row, pairs_csv_head, strlen(pairs_csv_head)) != 0)
        csv_fail(&csv, "these are not the columns that ibmatrix wrote. To read an edited file, "
                       "name it instead of its folder");
    while (csv_next_row(&csv) && csv.row_ended && read_row(&csv, &port_by_name, record))
        ;
    map_free(&port_by_name);
    return csv_close(&csv);
}
