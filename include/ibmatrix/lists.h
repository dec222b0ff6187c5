/* The pairs that a user chose. Errors name the file and line. */
#ifndef IBMATRIX_LISTS_H
#define IBMATRIX_LISTS_H

#include "ibmatrix/record.h"

/* Two ends a line: each a port's name, a GUID, or a host or host range, which stands for all its
 * ports. Marks the ports that are named singly. A host or port that the roster lacks becomes a
 * fault among the record's remarks. */
bool lists_read_pairs(const char *path, struct record *record, pair_list *pairs,
                      struct error *error);

#endif
