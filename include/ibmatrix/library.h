/* Shared libraries that are loaded only when a run needs them, so that a build does not. */
#ifndef IBMATRIX_LIBRARY_H
#define IBMATRIX_LIBRARY_H

#include "ibmatrix/base.h"

struct library_function {
    const char *name;
    void *pointer;    /* the address of a function pointer */
    bool is_optional; /* the pointer becomes NULL if the library lacks it */
};

/* The library is never unloaded. */
bool library_load(const char *file, const struct library_function *functions, size_t count,
                  struct error *error);

#endif
