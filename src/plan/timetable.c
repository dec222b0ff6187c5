#include "timetable.h"

enum {
    LOOK_BACK_WORDS = 6
};

static void *grown(void *block, size_t old_count, size_t count, size_t size)
{
    if (!block)
        return NULL;
    char *bytes = memory_resize(block, count, size);
    memset(bytes + old_count * size, 0, (count - old_count) * size);
    return bytes;
}

/* Keeps room for one round more than are in use, so that a search always ends. */
static void make_room(struct timetable *table)
{
    size_t old = table->words, words = table->rounds / 64 + 1;
    if (words <= old)
        return;
    words += words / 4;
    ARRAY_EACH (row, table->rows) {
        row->taken = grown(row->taken, old, words, sizeof *row->taken);
        row->full = grown(row->full, old, words, sizeof *row->full);
        row->shares = grown(row->shares, old * 64, words * 64, sizeof *row->shares);
    }
    table->words = (uint32_t)words;
}

static void add_row(struct timetable *table, uint32_t resource)
{
    if (resource >= table->rows.count)
        ARRAY_EXTEND(table->rows, resource + 1 - table->rows.count);
    make_room(table);
    table->rows.items[resource].taken = memory_new(table->words, sizeof(uint64_t));
}

static inline struct timetable_row *row_of(struct timetable *table, uint32_t resource)
{
    if (resource >= table->rows.count || !table->rows.items[resource].taken)
        add_row(table, resource);
    return &table->rows.items[resource];
}

static unsigned booked_share(const struct timetable *table, uint32_t resource, uint32_t round)
{
    if (resource >= table->rows.count || round >= table->rounds)
        return 0;
    const struct timetable_row *row = &table->rows.items[resource];
    if (!row->taken || !timetable_bit(row->taken, round))
        return 0;
    return !row->full || timetable_bit(row->full, round) ? SHARE_WHOLE : row->shares[round];
}

bool timetable_is_full(const struct timetable *table, uint32_t resource, uint32_t round)
{
    return booked_share(table, resource, round) == SHARE_WHOLE;
}

bool timetable_fits(const struct timetable *table, const struct flow *flow, uint32_t round)
{
    for (unsigned i = 0; i < flow->count; i++)
        if (booked_share(table, flow->resources[i], round) + flow->shares[i] > SHARE_WHOLE)
            return false;
    return true;
}

uint32_t timetable_first_fit(struct timetable *table, const struct flow *flow)
{
    const uint64_t *barred[FLOW_NEEDS_MAX];
    uint32_t word = 0;
    bool any_shared = false;
    uint32_t busiest = flow->resources[0];
    for (unsigned i = 0; i < flow->count; i++) {
        const struct timetable_row *row = row_of(table, flow->resources[i]);
        bool shared = row->full && flow->shares[i] != SHARE_WHOLE;
        barred[i] = shared ? row->full : row->taken;
        word = GREATER(word, shared ? row->first_open : row->first_free);
        any_shared |= shared;
        if (row->booked > table->rows.items[busiest].booked)
            busiest = flow->resources[i];
    }
    uint32_t *last_fit = &table->rows.items[busiest].last_fit;
    if (*last_fit > word + LOOK_BACK_WORDS)
        word = *last_fit - LOOK_BACK_WORDS;
    for (;; word++) {
        uint64_t closed = 0;
        for (unsigned i = 0; i < flow->count; i++)
            closed |= barred[i][word];
        for (uint64_t open = ~closed; open; open &= open - 1) {
            uint32_t round = word * 64 + (uint32_t)__builtin_ctzll(open);
            if (!any_shared || timetable_fits(table, flow, round)) {
                *last_fit = word;
                return round;
            }
        }
    }
}

static void set_bit(uint64_t *bits, uint32_t round, uint32_t *first_word, uint32_t words)
{
    bits[round / 64] |= UINT64_C(1) << round % 64;
    if (round / 64 == *first_word)
        while (*first_word + 1 < words && bits[*first_word] == UINT64_MAX)
            ++*first_word;
}

void timetable_book(struct timetable *table, const struct flow *flow, uint32_t round)
{
    *ARRAY_ADD(table->bookings) = (struct booking){flow->pair, round};
    if (round >= table->rounds) {
        table->rounds = round + 1;
        make_room(table);
    }
    for (unsigned i = 0; i < flow->count; i++) {
        struct timetable_row *row = row_of(table, flow->resources[i]);
        unsigned share = flow->shares[i];
        if (share != SHARE_WHOLE && !row->full) {
            row->full = memory_new(table->words, sizeof *row->full);
            memcpy(row->full, row->taken, table->words * sizeof *row->full);
            row->shares = memory_new((size_t)table->words * 64, sizeof *row->shares);
        }
        row->booked += share;
        set_bit(row->taken, round, &row->first_free, table->words);
        /* Full means that another flow like this one would not fit. */
        if (row->full &&
            (share == SHARE_WHOLE || (row->shares[round] += share) + share > SHARE_WHOLE))
            set_bit(row->full, round, &row->first_open, table->words);
    }
}

uint32_t timetable_bound(const struct timetable *table)
{
    uint64_t most = 0;
    ARRAY_EACH (row, table->rows)
        most = GREATER(most, row->booked);
    return (uint32_t)((most + SHARE_WHOLE - 1) / SHARE_WHOLE);
}

void timetable_write(const struct timetable *table, const uint32_t *order, bool both_ways,
                     struct plan *plan)
{
    size_t *next = memory_new(table->rounds, sizeof *next), end = plan->pairs.count;
    ARRAY_EACH (booking, table->bookings)
        next[booking->round] += 1 + both_ways;
    for (uint32_t i = 0; i < table->rounds; i++) {
        size_t *start = &next[order ? order[i] : i], count = *start;
        *start = end;
        end += count;
        if (count)
            *ARRAY_ADD(plan->round_ends) = end;
    }
    if (end > plan->pairs.count)
        ARRAY_EXTEND(plan->pairs, end - plan->pairs.count);
    ARRAY_EACH (booking, table->bookings) {
        plan->pairs.items[next[booking->round]++] = booking->pair;
        if (both_ways)
            plan->pairs.items[next[booking->round]++] = pair_reversed(booking->pair);
    }
    free(next);
}

void timetable_free(struct timetable *table)
{
    ARRAY_EACH (row, table->rows) {
        free(row->taken);
        free(row->full);
        free(row->shares);
    }
    ARRAY_FREE(table->rows);
    ARRAY_FREE(table->bookings);
    *table = (struct timetable){0};
}
