#include "name_index.h"

void name_index_add(struct name_index *index, const char *host)
{
    uint32_t earlier = name_index_first(index, host);
    map_put(&index->latest, text_host_hash(host), (uint32_t)index->earlier.count);
    *ARRAY_ADD(index->earlier) = earlier;
}

uint32_t name_index_first(const struct name_index *index, const char *host)
{
    return map_get(&index->latest, text_host_hash(host));
}

uint32_t name_index_next(const struct name_index *index, uint32_t item)
{
    return index->earlier.items[item];
}

void name_index_free(struct name_index *index)
{
    map_free(&index->latest);
    ARRAY_FREE(index->earlier);
}
