/* Forwarding tables from one file: ibroute, dump_fts, opensm-lfts.dump or opensm.fdbs. */
#ifndef IBMATRIX_FORMATS_TABLES_H
#define IBMATRIX_FORMATS_TABLES_H

#include "ibmatrix/fabric.h"
#include "lines.h"

enum {
    LMC_MAX = 7
};

/* What the files of one reading share. */
struct tables {
    struct fabric *fabric;
    bool saved; /* by ibmatrix, which leaves out the tables that it could not read */
    size_t count;
    uint16_t *highest_lid;                 /* by subnet */
    struct map owners;                     /* by subnet << 16 | base LID: a port */
    uint64_t vouched[LID_UNICAST_MAX + 1]; /* by LID: a port GUID that agreed with the topology */
    uint8_t entries[LID_UNICAST_MAX + 1];
};

/* Fails through lines. A file without tables adds none. */
void tables_read(struct tables *tables, struct lines *lines);

#endif
