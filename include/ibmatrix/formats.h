/* The fabric in the stock tools' formats, and the small lists that users write. Errors name the
 * file and line. */
#ifndef IBMATRIX_FORMATS_H
#define IBMATRIX_FORMATS_H

#include "ibmatrix/cabling.h"
#include "ibmatrix/record.h"

#include <stdio.h>

/* Tells the format by content, and appends the file's subnets to the fabric. */
bool formats_read_topology(const char *path, struct fabric *fabric, struct error *error);
/* path is a file or a folder of them. */
bool formats_read_routes(const char *path, struct fabric *fabric, struct error *error);
bool formats_apply_node_names(const char *path, struct fabric *fabric, struct error *error);
/* Sets sm_engine_wanted and sm_engine_used. */
bool formats_read_sm_log(const char *path, struct record *record, struct error *error);

/* As `ibnetdiscover --full` and `ibroute` print them. What those formats cannot say goes into
 * comments, so that any fabric (several subnets, paths only, an outline) reads back the same. */
void formats_write_topology(FILE *stream, const struct fabric *fabric);
void formats_write_routes(FILE *stream, const struct fabric *fabric);

/* A CSV file, ibdiagnet's .topo or any topology. Replaces what the plan held. */
bool formats_read_cabling(const char *path, cabling_plan *plan, struct error *error);
void formats_write_cabling(FILE *stream, const cabling_plan *plan);

bool formats_read_known(const char *path, known_list *known, struct error *error);
/* Adds each host of a machinefile that the roster lacks, as absent. */
bool formats_read_hosts(const char *path, struct roster *roster, struct error *error);

#endif
