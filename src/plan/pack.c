#include "pack.h"

#include "timetable.h"

enum {
    /* A packing that is merely fair is improved only until this many pairs have been placed. */
    PLACEMENTS_MAX = 2000000,
    ATTEMPTS_MAX = 8,
    FAIR_PERCENT_OF_BOUND = 105,
    PRESSURE_STEPS = 1024
};

static void first_fit(struct network *network, const pair_list *pairs, struct timetable *table)
{
    struct flow flow;
    ARRAY_EACH (pair, *pairs) {
        network_flow(network, *pair, &flow);
        timetable_book(table, &flow, timetable_first_fit(table, &flow));
    }
}

static void shuffle(pair_list *pairs)
{
    uint64_t random = 1;
    for (size_t i = pairs->count; i > 1; i--) {
        struct pair *other = &pairs->items[random_below(&random, i)], last = pairs->items[i - 1];
        pairs->items[i - 1] = *other;
        *other = last;
    }
}

static void list_by_round(const struct timetable *table, const uint32_t *order, pair_list *pairs)
{
    pairs->count = 0;
    struct plan sorted = {.pairs = *pairs};
    timetable_write(table, order, false, &sorted);
    *pairs = sorted.pairs;
    ARRAY_FREE(sorted.round_ends);
}

/* Keeps the order of pairs that are under equal pressure. */
static void put_busiest_first(struct network *network, const struct timetable *table,
                              pair_list *pairs)
{
    uint64_t most = (uint64_t)timetable_bound(table) * SHARE_WHOLE;
    struct timetable by_pressure = {.rounds = PRESSURE_STEPS + 1};
    ARRAY_EACH (pair, *pairs) {
        struct flow flow;
        network_flow(network, *pair, &flow);
        uint64_t booked = 0;
        for (unsigned i = 0; i < flow.count; i++)
            booked = GREATER(booked, table->rows.items[flow.resources[i]].booked);
        uint32_t step = (uint32_t)((most - booked) * PRESSURE_STEPS / most);
        *ARRAY_ADD(by_pressure.bookings) = (struct booking){*pair, step};
    }
    list_by_round(&by_pressure, NULL, pairs);
    timetable_free(&by_pressure);
}

/* First fit on this order never needs more rounds, and often fewer. */
static void put_last_round_first(const struct timetable *table, pair_list *pairs)
{
    uint32_t *order = memory_new(table->rounds, sizeof *order);
    for (uint32_t i = 0; i < table->rounds; i++)
        order[i] = table->rounds - 1 - i;
    list_by_round(table, order, pairs);
    free(order);
}

static void tally_rounds(const struct timetable *table, const uint64_t *taken, int change,
                         int *uncovered)
{
    for (uint32_t word = 0; word < table->words; word++)
        for (uint64_t bits = taken[word]; bits; bits &= bits - 1)
            uncovered[word * 64 + __builtin_ctzll(bits)] += change;
}

/* Takes the round that uses the most resources not yet used, until none is left. A run that is cut
 * short has then seen every link. */
static uint32_t *covering_order(const struct timetable *table)
{
    uint32_t *order = memory_new(table->rounds, sizeof *order), placed = 0;
    int *uncovered = memory_new(table->rounds + 1, sizeof *uncovered);
    ARRAY(const uint64_t *) left = {0};
    ARRAY_EACH (row, table->rows) {
        if (row->taken) {
            *ARRAY_ADD(left) = row->taken;
            tally_rounds(table, row->taken, 1, uncovered);
        }
    }
    while (left.count) {
        uint32_t best = 0;
        for (uint32_t round = 1; round < table->rounds; round++)
            best = uncovered[round] > uncovered[best] ? round : best;
        order[placed++] = best;
        for (size_t i = left.count; i--;) {
            if (timetable_bit(left.items[i], best)) {
                tally_rounds(table, left.items[i], -1, uncovered);
                left.items[i] = left.items[--left.count];
            }
        }
        uncovered[best] = -1;
    }
    for (uint32_t round = 0; round < table->rounds; round++)
        if (uncovered[round] == 0)
            order[placed++] = round;
    ARRAY_FREE(left);
    free(uncovered);
    return order;
}

void pack_pairs(struct network *network, pair_list *pairs, struct plan *plan)
{
    struct timetable best = {0};
    first_fit(network, pairs, &best);
    uint64_t bound = timetable_bound(&best);
    /* Shifts suit regular tables. Unbalanced ones pack better with their busiest links first. */
    for (size_t attempt = 1; attempt < ATTEMPTS_MAX && best.rounds > bound; attempt++) {
        bool fair = best.rounds * UINT64_C(100) <= bound * FAIR_PERCENT_OF_BOUND;
        if ((attempt + 1) * pairs->count > PLACEMENTS_MAX && (fair || attempt > 2))
            break;
        /* Shifts that are far from the bound stay so when they are only sorted. */
        attempt += attempt == 1 && !fair;
        if (attempt == 2)
            shuffle(pairs);
        if (attempt <= 2)
            put_busiest_first(network, &best, pairs);
        else
            put_last_round_first(&best, pairs);
        struct timetable other = {0};
        first_fit(network, pairs, &other);
        /* Among equals the first stays, as its shifts let rounds share queue pairs. */
        struct timetable worse = other.rounds < best.rounds ? best : other;
        best = other.rounds < best.rounds ? other : best;
        timetable_free(&worse);
    }
    uint32_t *order = covering_order(&best);
    timetable_write(&best, order, network->input->settings->bidirectional, plan);
    free(order);
    timetable_free(&best);
}
