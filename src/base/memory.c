#include "ibmatrix/base.h"

#include <stdio.h>
#include <unistd.h>

static void *require(void *block)
{
    if (!block) {
        fputs("ibmatrix: out of memory\n", stderr);
        _exit(2);
    }
    return block;
}

void *memory_new(size_t count, size_t size)
{
    return require(calloc(GREATER(count, 1), size));
}

void *memory_resize(void *block, size_t count, size_t size)
{
    return require(reallocarray(block, GREATER(count, 1), size));
}

void *array_extend(void *items_address, size_t *count, size_t *capacity, size_t size, size_t n)
{
    char *items;
    memcpy(&items, items_address, sizeof items);
    if (!items || *count + n > *capacity) {
        *capacity = GREATER(*count + n, *capacity + *capacity / 2 + 4);
        items = memory_resize(items, *capacity, size);
        memcpy(items_address, &items, sizeof items);
    }
    char *added = items + *count * size;
    *count += n;
    return memset(added, 0, n * size);
}

uint32_t *indices_new(size_t count)
{
    return memset(memory_new(count, sizeof(uint32_t)), 0xff, count * sizeof(uint32_t));
}
