#include "series.h"

#include "../tuning.h"

static int compare_values(const void *a, const void *b)
{
    return COMPARE(*(const float *)a, *(const float *)b);
}

void values_sort(value_list *values)
{
    ARRAY_SORT(*values, compare_values);
}

double values_quantile(const value_list *values, double fraction)
{
    return values->items[(size_t)(fraction * (double)(values->count - 1) + 0.5)];
}

const struct measurement *series_sample(const struct series *series, struct series_cursor *cursor)
{
    uint64_t gap = 2 * (series->span.count / BASELINE_SAMPLES_MAX) + 1;
    while (cursor->at < series->span.count) {
        const struct measurement *one = &series->span.items[cursor->at];
        cursor->at += 1 + (gap > 1 ? random_below(&cursor->random, gap) : 0);
        if (one->status == STATUS_OK && !one->retest && !one->unfair && one->value > 0)
            return one;
    }
    return NULL;
}
