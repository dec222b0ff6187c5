/* What the readers of cabling plans share. */
#ifndef IBMATRIX_FORMATS_CABLING_H
#define IBMATRIX_FORMATS_CABLING_H

#include "ibmatrix/cabling.h"
#include "ibmatrix/csv.h"
#include "lines.h"

enum {
    PLANNED_CABLES_MAX = 500000
};

/* Returns whether it found a heading. Failures after that are in csv. */
bool cabling_csv_read(struct csv *csv, cabling_plan *plan);

/* ibdiagnet's .topo. The reader starts at a cable's line, and is given the line before it. */
bool ibdm_recognises(const char *line);
void ibdm_read(struct lines *lines, char *heading, cabling_plan *plan);

/* The data rate of 200G, 200000, HDR100, 4x EDR or 4x-10G; 0 for anything else. */
double cabling_gbps(const char *text);

#endif
