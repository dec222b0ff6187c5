/* Reading pair results that another tool wrote, or that a spreadsheet saved. */
#ifndef IBMATRIX_REPORT_IMPORT_H
#define IBMATRIX_REPORT_IMPORT_H

#include "ibmatrix/csv.h"
#include "ibmatrix/record.h"

enum column {
    COLUMN_SRC,
    COLUMN_DST,
    COLUMN_SRC_GUID,
    COLUMN_DST_GUID,
    COLUMN_STATUS,
    COLUMN_RATE,
    COLUMN_USEC,
    COLUMN_USEC_MIN,
    COLUMN_TEST,
    COLUMN_SIZE,
    COLUMN_ROUND,
    COLUMN_RETEST,
    COLUMN_SENT,
    COLUMN_ARRIVED,
    COLUMN_ANSWERED,
    COLUMN_ERROR,
    COLUMN_UNFAIR,
    COLUMN_LID_OFFSET,
    COLUMN_QUEUE_PAIRS,
    COLUMN_RESENDS,
    COLUMN_SPRAYED,
    COLUMN_HOST_MEMORY,
    COLUMN_WITH_SIBLINGS,
    COLUMN_COUNT
};

struct layout {
    char separator;
    size_t width;
    uint32_t at[COLUMN_COUNT]; /* NONE for a column that is absent */
    double gbps_per_unit;
};

/* Reads up to and including the heading row. */
bool import_find_layout(struct csv *csv, struct layout *layout);
/* Whether a name, as in a heading that was repeated, stands for the column. */
bool import_is_heading(const char *name, enum column column);
/* 0 for text that is no unit of rate. */
double import_gbps_per_unit(const char *unit);

/* Fills all of a sample but its ports. What the row does not say keeps its value. */
bool import_read_values(struct csv *csv, const struct layout *layout,
                        const char *const cells[COLUMN_COUNT], struct sample *sample);

/* Both refuse rates that are plainly in another unit: one that is too high, or a best that is too
 * low. */
bool import_check_rate(struct csv *csv, const struct record *record, const struct sample *sample);
bool import_check_best_rate(const char *path, const struct record *record, struct error *error);

/* The ports that a file names. They enter the record's roster in order of first use. */
struct import_ports {
    struct record *record;
    struct roster of_fabric; /* empty where names alone identify */
    struct map fabric_keys;  /* every way to name one of those */
    struct map taken;        /* by identity: a roster index */
    struct map by_cells;     /* the same by the text of the cells, for speed */
};
void import_ports_begin(struct import_ports *ports, struct record *record);
/* Either text may be empty. reached: the row shows the port working. NONE after a failure. */
uint32_t import_port(struct import_ports *ports, struct csv *csv, const char *name,
                     const char *guid, bool reached);
/* Sorts and places the roster, and renumbers the results to match. */
void import_ports_finish(struct import_ports *ports);

#endif
