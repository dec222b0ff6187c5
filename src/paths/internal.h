/* The steps of paths_build, which come after the ports are placed. */
#ifndef PATHS_INTERNAL_H
#define PATHS_INTERNAL_H

#include "ibmatrix/paths.h"

void components_number(struct paths *paths);
struct path_tracer *path_tracer_new(const struct paths *paths);
void path_tracer_free(struct path_tracer *tracer);
void traced_index_build(struct paths *paths);
/* Adds the links between two leaves of a traced subnet. */
void traced_add_trunks(const struct paths *paths, unsigned choice, struct path *path);

#endif
