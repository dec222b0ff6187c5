/* The steps of paths_build, which come after the ports are placed. */
#ifndef PATHS_INTERNAL_H
#define PATHS_INTERNAL_H

#include "ibmatrix/paths.h"

void components_number(struct paths *paths);
struct path_tracer *path_tracer_new(const struct paths *paths);
void path_tracer_free(struct path_tracer *tracer);

#endif
