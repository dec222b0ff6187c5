/* The files from which a record is restored: run.json, pairs.csv and counters.csv. */
#ifndef IBMATRIX_REPORT_SAVED_H
#define IBMATRIX_REPORT_SAVED_H

#include "../json.h"
#include "ibmatrix/report.h"

enum {
    ROUNDS_MAX = (1 << 22) - 1, /* what struct measurement holds */
    UNFAIR_UNSTATED = UINT8_MAX /* for sample.unfair: a measurement does not keep the reason */
};

/* Names a port in a way that outlasts the fabric's indices. */
struct port_address {
    uint64_t node_guid;
    uint16_t subnet;
    uint8_t number;
};
struct port_address port_address_of(const struct fabric *fabric, uint32_t port);
/* NONE when the fabric has no such port. */
uint32_t port_address_find(const struct fabric *fabric, struct port_address address);

/* What the other files held when run.json was written, so that a loss is noticed. */
struct folder_contents {
    bool has_topology, has_routes, has_traces, has_cabling;
    uint64_t measurements, counter_readings;
    bool has_physical;
};

void run_json_write(FILE *stream, const struct record *record, struct folder_contents contents);
bool run_json_read_contents(const cJSON *run, struct folder_contents *contents,
                            struct error *error);
/* The record must have its fabric. */
bool run_json_read(const cJSON *run, struct record *record, struct error *error);

/* Sets errno when it fails. */
bool pairs_csv_write_heading(int descriptor);
struct pairs_writer;
struct pairs_writer *pairs_writer_new(const struct roster *roster);
/* Sets errno when it fails. */
bool pairs_writer_append(struct pairs_writer *writer, int descriptor, const struct sample *samples,
                         size_t count);
void pairs_writer_free(struct pairs_writer *writer);
/* Replaces what the descriptor holds. Copies only that many rows, since a run that is still going
 * may have added more. Columns that the source lacks are added, empty. */
bool pairs_csv_copy(const char *path, size_t rows, int descriptor, const char *target_path,
                    struct error *error);
/* As much of the sample as the measurement kept. */
struct sample pairs_sample_of(const struct results *results, const struct measurement *measurement);
/* A last line without its end is from a run that was killed, and is left out. */
bool pairs_csv_read(const char *path, struct record *record, struct error *error);

void counters_csv_write(FILE *stream, const struct record *record);
bool counters_csv_read(const char *path, struct record *record, struct error *error);

#endif
