#include "vote.h"

static uint32_t get_or_zero(const struct map *map, uint64_t key)
{
    uint32_t value = map_get(map, key);
    return value == NONE ? 0 : value;
}

uint64_t vote_group(uint64_t a, uint64_t b)
{
    return random_next(&a) + b;
}

uint32_t vote_winner(const struct vote *vote, uint64_t group)
{
    return get_or_zero(&vote->winners, group);
}

uint32_t vote_count(const struct vote *vote, uint64_t group, uint32_t value)
{
    return get_or_zero(&vote->counts, vote_group(group, value));
}

uint32_t vote_total(const struct vote *vote, uint64_t group)
{
    return get_or_zero(&vote->totals, group);
}

void vote_cast(struct vote *vote, uint64_t group, uint32_t value)
{
    uint32_t winner = vote_winner(vote, group), to_beat = vote_count(vote, group, winner);
    uint32_t count = vote_count(vote, group, value) + 1;
    map_put(&vote->counts, vote_group(group, value), count);
    map_put(&vote->totals, group, vote_total(vote, group) + 1);
    if (count > to_beat || (count == to_beat && value > winner))
        map_put(&vote->winners, group, value);
}

void vote_favour_larger(struct vote *vote, uint64_t group, uint32_t value)
{
    uint32_t count = vote_count(vote, group, value);
    if (value > vote_winner(vote, group) && count > 1 && count >= vote_total(vote, group) / 4.0)
        map_put(&vote->winners, group, value);
}

void vote_free(struct vote *vote)
{
    map_free(&vote->counts);
    map_free(&vote->totals);
    map_free(&vote->winners);
}
