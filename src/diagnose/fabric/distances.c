/* Breadth-first search from 64 switches at a time, one to a bit. */
#include "walk.h"

struct batch {
    uint8_t *rows[64];
    size_t count;
    uint64_t *seen, *fresh, *next; /* by vertex */
};

static void spread(const struct graph *graph, struct batch *batch)
{
    size_t count = graph->vertices.count;
    bool moved = true;
    for (unsigned distance = 0; moved && distance < PATH_HOPS_MAX; distance++) {
        moved = false;
        for (size_t vertex = 0; vertex < count; vertex++) {
            uint64_t fresh = batch->fresh[vertex] & ~batch->seen[vertex];
            if (!fresh)
                continue;
            moved = true;
            batch->seen[vertex] |= fresh;
            ARRAY_EACH (bundle, graph->vertices.items[vertex].bundles)
                batch->next[bundle->to] |= fresh;
            for (; fresh; fresh &= fresh - 1)
                batch->rows[__builtin_ctzll(fresh)][vertex] = (uint8_t)distance;
        }
        memcpy(batch->fresh, batch->next, count * sizeof *batch->next);
        memset(batch->next, 0, count * sizeof *batch->next);
    }
    memset(batch->seen, 0, count * sizeof *batch->seen);
    memset(batch->fresh, 0, count * sizeof *batch->fresh);
    batch->count = 0;
}

uint8_t **distances_to_hosts(const struct graph *graph)
{
    size_t count = graph->vertices.count;
    uint8_t **rows = memory_new(count, sizeof *rows);
    uint64_t *masks = memory_new(3 * count, sizeof *masks);
    struct batch batch = {.seen = masks, .fresh = masks + count, .next = masks + 2 * count};
    for (size_t vertex = 0; vertex < count; vertex++) {
        if (!graph->vertices.items[vertex].hosts)
            continue;
        rows[vertex] = memset(memory_new(count, 1), UINT8_MAX, count);
        batch.fresh[vertex] = UINT64_C(1) << batch.count;
        batch.rows[batch.count++] = rows[vertex];
        if (batch.count == COUNT_OF(batch.rows))
            spread(graph, &batch);
    }
    spread(graph, &batch);
    free(masks);
    return rows;
}
