/* The columns of pairs.csv, for its writer and its reader. New ones go at the end. */
#ifndef IBMATRIX_REPORT_PAIRS_COLUMNS_H
#define IBMATRIX_REPORT_PAIRS_COLUMNS_H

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
    UNFAIR,
    SECONDS,
    LID_OFFSET,
    QUEUE_PAIRS,
    RESENDS,
    CHECKED_BYTES,
    SPRAYED,
    HOST_MEMORY,
    FLOW_LABEL,
    WITH_SIBLINGS,
    COLUMN_COUNT,
    REQUIRED_COLUMNS = UNFAIR /* those of format 1 */
};
/* Indexed by the enumeration, and ended by NULL. */
extern const char *const pairs_column_names[];

#endif
