#ifndef IBMATRIX_CLI_FABRIC_PATHS_H
#define IBMATRIX_CLI_FABRIC_PATHS_H

#include "options.h"

/* Prints the path each way between --from and --to, and returns the exit status. The roster must
 * list the fabric's host ports. */
int fabric_paths_print(const struct options *options, const struct record *record,
                       struct error *error);

#endif
