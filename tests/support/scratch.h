/* Files that exist only in memory, for the readers' tests and the fuzzer. */
#ifndef TESTS_SCRATCH_H
#define TESTS_SCRATCH_H

#include "ibmatrix/fabric.h"

/* The path is valid until a few more files have been made. */
const char *scratch_bytes(const void *bytes, size_t size);
const char *scratch_text(const char *text);
/* Saves the fabric as a run folder does, and reads it into an empty one. */
bool scratch_save_and_load(const struct fabric *fabric, struct fabric *loaded, struct error *error);
/* The first difference in what the diagnosis may use, or NULL. */
const char *fabrics_differ(const struct fabric *a, const struct fabric *b);

#endif
