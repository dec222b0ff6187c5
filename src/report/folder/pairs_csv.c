/* Writes pairs.csv: one row for each sample. A large run has tens of millions. */
#include "../output.h"
#include "ibmatrix/traced_paths.h"
#include "pairs_columns.h"
#include "saved.h"

const char *const pairs_column_names[] = {
    "round",         "test",     "size",        "src",        "dst",           "src_guid",
    "dst_guid",      "status",   "gbps",        "usec",       "spread",        "sent",
    "arrived",       "answered", "retest",      "error",      "usec_min",      "usec_max",
    "bytes",         "unfair",   "seconds",     "lid_offset", "queue_pairs",   "resends",
    "checked_bytes", "sprayed",  "host_memory", "flow_label", "with_siblings", NULL};

enum {
    BUFFER_BYTES = 1 << 18,
    ROW_BYTES_MAX = 3 * CELL_TEXT_SIZE + COLUMN_COUNT * CELL_NUMBER_SIZE
};

/* A port's two cells with their commas, one after the other in `cells`. */
struct port_cells {
    uint32_t start;
    uint16_t name_length, guid_length;
    bool is_ethernet;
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
        writer->ports[i] = (struct port_cells){writer->cells.count, guid - name, guid_length,
                                               port->layer == LAYER_ETHERNET};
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
    at = comma(sample->bytes ? cell_integer(at, sample->bytes) : at);
    at = comma(
        stpcpy(at, sample->unfair == UNFAIR_UNSTATED ? "yes" : unfairness_names[sample->unfair]));
    at = comma(cell_figure(at, sample->seconds));
    at = comma(cell_integer(at, src.is_ethernet ? 0 : sample->variant.lid_offset));
    at = comma(sample->variant.queue_pairs ? cell_integer(at, sample->variant.queue_pairs) : at);
    at = comma(sample->resends_known ? cell_integer(at, sample->resends) : at);
    at = comma(sample->checked_bytes ? cell_integer(at, sample->checked_bytes) : at);
    at = comma(cell_integer(at, sample->variant.sprayed));
    at = comma(cell_integer(at, sample->variant.host_memory));
    at = comma(src.is_ethernet ? cell_integer(at, flow_label_of(sample->variant.lid_offset)) : at);
    at = cell_integer(at, sample->variant.with_siblings);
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

bool pairs_csv_write_heading(int descriptor)
{
    char heading[COLUMN_COUNT * CELL_NUMBER_SIZE], *end = heading;
    for (const char *const *name = pairs_column_names; *name; name++)
        end = comma(stpcpy(end, *name));
    end[-1] = '\n';
    return output_write_all(descriptor, heading, (size_t)(end - heading));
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
                            .arrivals_known = measurement->arrivals_known,
                            .unfair = measurement->unfair ? UNFAIR_UNSTATED : UNFAIR_NOT,
                            .variant = results_round(results, measurement)->variant,
                            .resends_known = measurement->resends_known,
                            .resends = measurement_resends(measurement)};
    *(test_kinds[sample.test].is_stream ? &sample.gbps : &sample.usec) = measurement->value;
    if (sample.test == TEST_LATENCY)
        sample.usec_min = (float)measurement_min_usec(measurement);
    if (sample.test == TEST_PING) {
        sample.sent = measurement->ping.sent;
        sample.arrived = measurement->ping.arrived;
        sample.answered = measurement->ping.answered;
    }
    return sample;
}
