#include "layout.h"

struct seat {
    uint32_t rail, leaf_rank, leaf, switch_port;
    uint16_t port;
};

/* Numbers the switches from 1, each followed by those two cables away: in a tree, its pod. */
static uint32_t *rank_switches(const struct fabric *fabric, const bool *is_leaf)
{
    uint32_t *rank = memory_new(fabric->nodes.count, sizeof *rank), last = 0;
    for (uint32_t first = 0; first < fabric->nodes.count; first++) {
        if (!is_leaf[first] || rank[first])
            continue;
        uint32_t before = last;
        for (unsigned up = 1; up <= fabric->nodes.items[first].port_count; up++) {
            uint32_t spine = layout_neighbour(fabric, first, up);
            if (spine == NONE)
                continue;
            for (unsigned down = 1; down <= fabric->nodes.items[spine].port_count; down++) {
                uint32_t leaf = layout_neighbour(fabric, spine, down);
                if (leaf != NONE && is_leaf[leaf] && !rank[leaf])
                    rank[leaf] = ++last;
            }
        }
        if (last == before)
            rank[first] = ++last;
    }
    return rank;
}

static int compare_seats(const void *left, const void *right)
{
    const struct seat *a = left, *b = right;
    if (a->rail != b->rail)
        return COMPARE(a->rail, b->rail);
    if (a->leaf_rank != b->leaf_rank)
        return COMPARE(a->leaf_rank, b->leaf_rank);
    if (a->switch_port != b->switch_port)
        return COMPARE(a->switch_port, b->switch_port);
    return COMPARE(a->port, b->port);
}

static struct seat *sorted_seats(const struct plan_input *input)
{
    const struct fabric *fabric = input->fabric;
    size_t count = input->roster->ports.count;
    struct seat *seats = memory_new(count, sizeof *seats);
    bool *is_leaf = memory_new(fabric->nodes.count, sizeof *is_leaf);
    for (size_t i = 0; i < count; i++) {
        const struct roster_port *port = &input->roster->ports.items[i];
        uint32_t leaf = fabric_switch_of(fabric, port->fabric_port);
        seats[i] = (struct seat){.rail = port->rail, .leaf = leaf, .port = (uint16_t)i};
        if (leaf != NONE) {
            is_leaf[leaf] = true;
            seats[i].switch_port = fabric->ports.items[port->fabric_port].peer;
        }
    }
    uint32_t *rank = rank_switches(fabric, is_leaf);
    for (size_t i = 0; i < count; i++)
        seats[i].leaf_rank = seats[i].leaf == NONE ? NONE : rank[seats[i].leaf];
    qsort(seats, count, sizeof *seats, compare_seats);
    free(rank);
    free(is_leaf);
    return seats;
}

static void add_rail(struct layout *layout, const struct seat *seats, size_t start, size_t end)
{
    struct layout_rail *rail = ARRAY_ADD(layout->rails);
    rail->ports = layout->ports + start;
    rail->count = (uint32_t)(end - start);
    for (size_t i = start; i < end; i++) {
        layout->ports[i] = seats[i].port;
        layout->position[seats[i].port] = (uint32_t)(i - start);
        layout->rail_size[seats[i].port] = rail->count;
        if (i == start || seats[i].leaf != seats[i - 1].leaf)
            *ARRAY_ADD(rail->leaves) = (struct layout_leaf){layout->ports + i, 0, seats[i].leaf};
        rail->leaves.items[rail->leaves.count - 1].count++;
    }
}

void layout_build(const struct plan_input *input, struct layout *layout)
{
    size_t count = input->roster->ports.count;
    *layout = (struct layout){.ports = memory_new(count, sizeof *layout->ports),
                              .position = memory_new(count, sizeof *layout->position),
                              .rail_size = memory_new(count, sizeof *layout->rail_size)};
    struct seat *seats = sorted_seats(input);
    for (size_t start = 0, end = 0; start < count && seats[start].rail != NONE; start = end) {
        while (end < count && seats[end].rail == seats[start].rail)
            end++;
        if (end - start > 1)
            add_rail(layout, seats, start, end);
    }
    free(seats);
    ARRAY_EACH (rail, layout->rails)
        for (uint32_t i = 0; input->fabric->traced.all.count && i < rail->count; i++)
            rail->is_traced |= fabric_is_traced(
                input->fabric, input->roster->ports.items[rail->ports[i]].fabric_port);
}

void layout_free(struct layout *layout)
{
    ARRAY_EACH (rail, layout->rails)
        ARRAY_FREE(rail->leaves);
    ARRAY_FREE(layout->rails);
    free(layout->ports);
    free(layout->position);
    free(layout->rail_size);
}

void layout_add_shift(const struct layout_rail *rail, uint32_t turn, pair_list *pairs)
{
    if (turn + 1 >= rail->count)
        return;
    uint32_t step = turn % 2 ? rail->count - 1 - turn / 2 : 1 + turn / 2;
    struct pair *added = ARRAY_EXTEND(*pairs, rail->count);
    for (uint32_t i = 0; i < rail->count; i++)
        added[i] = (struct pair){rail->ports[i], rail->ports[(i + step) % rail->count]};
}
