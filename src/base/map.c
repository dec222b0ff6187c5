#include "ibmatrix/base.h"

struct map_slot {
    uint64_t key;
    uint32_t value_plus_one; /* so that a zeroed slot is free, and reads as NONE */
};

static struct map_slot *find_slot(const struct map *map, uint64_t key)
{
    uint64_t seed = key;
    size_t at = random_next(&seed) & (map->capacity - 1);
    while (map->slots[at].value_plus_one && map->slots[at].key != key)
        at = (at + 1) & (map->capacity - 1);
    return &map->slots[at];
}

static void grow(struct map *map)
{
    struct map old = *map;
    map->capacity = old.capacity ? old.capacity * 2 : 16;
    map->slots = memory_new(map->capacity, sizeof *map->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].value_plus_one)
            *find_slot(map, old.slots[i].key) = old.slots[i];
    free(old.slots);
}

uint32_t map_get(const struct map *map, uint64_t key)
{
    return map->count ? find_slot(map, key)->value_plus_one - 1 : NONE;
}

void map_put(struct map *map, uint64_t key, uint32_t value)
{
    if (2 * (map->count + 1) > map->capacity)
        grow(map);
    struct map_slot *slot = find_slot(map, key);
    map->count += !slot->value_plus_one;
    *slot = (struct map_slot){key, value + 1};
}

void map_free(struct map *map)
{
    free(map->slots);
    *map = (struct map){0};
}
