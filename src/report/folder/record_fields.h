/* What run.json saves of each plain structure. A member added to one of them needs a row here. */
#ifndef IBMATRIX_REPORT_RECORD_FIELDS_H
#define IBMATRIX_REPORT_RECORD_FIELDS_H

#include "../fields.h"

extern const struct field record_fields[], settings_fields[], host_fields[], port_fields[],
    known_fields[], change_fields[];
extern const char *const layer_names[], *const trouble_names[];
extern const char *const gpu_path_names[], *const gpu_access_names[];

#endif
