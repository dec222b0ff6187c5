#include "pack.h"

#include "busiest_first.h"
#include "timetable.h"

enum {
    /* A packing that is merely fair is improved only until this many pairs have been placed. */
    PLACEMENTS_MAX = 2000000,
    ATTEMPTS_MAX = 8,
    FAIR_PERCENT_OF_BOUND = 105,
    /* Shifts are judged after each so many pairs, and may waste this many rounds besides. */
    PAIRS_A_CHECK = 1 << 17,
    SPARE_ROUNDS = 64
};

static bool is_fair(const struct timetable *table, uint32_t spare_rounds)
{
    return table->rounds * UINT64_C(100) <=
           ((uint64_t)timetable_bound(table) + spare_rounds) * FAIR_PERCENT_OF_BOUND;
}

/* Returns false if it gave up, which it may do once the packing so far is not fair. */
static bool first_fit(struct network *network, const pair_list *pairs, bool may_give_up,
                      struct timetable *table)
{
    struct flow flow;
    for (size_t i = 0; i < pairs->count; i++) {
        if (may_give_up && i % PAIRS_A_CHECK == 0 && !is_fair(table, SPARE_ROUNDS))
            return false;
        network_flow(network, pairs->items[i], &flow);
        timetable_book(table, &flow, timetable_first_fit(table, &flow));
    }
    return true;
}

/* First fit on this order never needs more rounds, and often fewer. */
static void put_last_round_first(const struct timetable *table, pair_list *pairs)
{
    uint32_t *order = memory_new(table->rounds, sizeof *order);
    for (uint32_t i = 0; i < table->rounds; i++)
        order[i] = table->rounds - 1 - i;
    pairs->count = 0;
    struct plan sorted = {.pairs = *pairs};
    timetable_write(table, order, false, &sorted);
    *pairs = sorted.pairs;
    ARRAY_FREE(sorted.round_ends);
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
    size_t attempt = 1;
    /* Shifts suit regular tables. Unbalanced ones pack better with their busiest links first. */
    if (!first_fit(network, pairs, pairs->count > PLACEMENTS_MAX, &best)) {
        timetable_free(&best);
        put_busiest_first(network, true, pairs);
        first_fit(network, pairs, false, &best);
        attempt = ATTEMPTS_MAX;
    }
    for (uint32_t bound = timetable_bound(&best); attempt < ATTEMPTS_MAX && best.rounds > bound;
         attempt++) {
        bool fair = is_fair(&best, 0);
        if ((attempt + 1) * pairs->count > PLACEMENTS_MAX && (fair || attempt > 2))
            break;
        /* Shifts that are far from the bound stay so when they are only sorted. */
        attempt += attempt == 1 && !fair;
        if (attempt <= 2)
            put_busiest_first(network, attempt == 2, pairs);
        else
            put_last_round_first(&best, pairs);
        struct timetable other = {0};
        first_fit(network, pairs, false, &other);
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
