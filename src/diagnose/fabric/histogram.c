#include "histogram.h"

static uint32_t get_or_zero(const struct map *map, uint64_t key)
{
    uint32_t value = map_get(map, key);
    return value == NONE ? 0 : value;
}

uint64_t histogram_group(uint64_t a, uint64_t b)
{
    return random_next(&a) + b;
}

uint32_t histogram_majority(const struct histogram *histogram, uint64_t group)
{
    return get_or_zero(&histogram->commonest, group);
}

uint32_t histogram_count(const struct histogram *histogram, uint64_t group, uint32_t value)
{
    return get_or_zero(&histogram->counts, histogram_group(group, value));
}

uint32_t histogram_total(const struct histogram *histogram, uint64_t group)
{
    return get_or_zero(&histogram->totals, group);
}

void histogram_add(struct histogram *histogram, uint64_t group, uint32_t value)
{
    uint32_t commonest = histogram_majority(histogram, group),
             most = histogram_count(histogram, group, commonest);
    uint32_t count = histogram_count(histogram, group, value) + 1;
    map_put(&histogram->counts, histogram_group(group, value), count);
    map_put(&histogram->totals, group, histogram_total(histogram, group) + 1);
    if (count > most || (count == most && value > commonest))
        map_put(&histogram->commonest, group, value);
}

void histogram_prefer_larger(struct histogram *histogram, uint64_t group, uint32_t value)
{
    uint32_t count = histogram_count(histogram, group, value);
    if (value > histogram_majority(histogram, group) && count > 1 &&
        count >= histogram_total(histogram, group) / 4.0)
        map_put(&histogram->commonest, group, value);
}

void histogram_free(struct histogram *histogram)
{
    map_free(&histogram->counts);
    map_free(&histogram->totals);
    map_free(&histogram->commonest);
}
