/* Finds the items of a list whose host might be a given one, whatever the case and domain. */
#ifndef IBMATRIX_FORMATS_NAME_INDEX_H
#define IBMATRIX_FORMATS_NAME_INDEX_H

#include "ibmatrix/base.h"

/* Empty when zeroed. Items are numbered in the order in which they were added. */
struct name_index {
    struct map latest;
    ARRAY(uint32_t) earlier;
};

void name_index_add(struct name_index *index, const char *host);
/* Each gives NONE when no candidate is left. */
uint32_t name_index_first(const struct name_index *index, const char *host);
uint32_t name_index_next(const struct name_index *index, uint32_t item);
void name_index_free(struct name_index *index);

#endif
