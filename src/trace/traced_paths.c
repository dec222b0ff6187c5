#include "ibmatrix/traced_paths.h"

static uint64_t key_of(uint32_t from, uint32_t to, unsigned choice)
{
    return (uint64_t)from << 36 | (uint64_t)to << 8 | choice;
}

void traced_paths_add(struct traced_paths *paths, struct traced_path path)
{
    map_put(&paths->by_ends, key_of(path.from, path.to, path.choice), (uint32_t)paths->all.count);
    *ARRAY_ADD(paths->all) = path;
}

const struct traced_path *traced_paths_find(const struct traced_paths *paths, uint32_t from,
                                            uint32_t to, unsigned choice)
{
    uint32_t index = map_get(&paths->by_ends, key_of(from, to, choice));
    return index == NONE ? NULL : &paths->all.items[index];
}

void traced_paths_free(struct traced_paths *paths)
{
    ARRAY_FREE(paths->all);
    map_free(&paths->by_ends);
}
