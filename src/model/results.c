#include "ibmatrix/results.h"

#include <math.h>

const char *const status_names[] = {"ok", "failed", "skipped", NULL};
const char *const failure_names[] = {"",           "no-answer",  "unreachable", "corrupt",
                                     "wrong-port", "completion", "setup",       "no-partition",
                                     "dead-port",  NULL};

const char *const unfairness_names[] = {"", "off-cpu", "queue-dry", NULL};

/* stream.volume holds log2(bytes) in these steps, which reach 2^63. */
static const double volume_steps_per_doubling = 4;
/* latency_floor holds log2(median / minimum) in these steps: 0.03% each, over 32 doublings. */
static const double floor_steps_per_doubling = 2048;

static float keep_five_digits(float value)
{
    if (!(value > 0) || isinf(value))
        return 0;
    double scale = 1;
    while (value * scale < 1e4)
        scale *= 10;
    while (value * scale >= 1e5)
        scale /= 10;
    return (float)((double)(uint32_t)(value * scale + 0.5) / scale);
}

void sample_round(struct sample *sample)
{
    float *figures[] = {&sample->gbps,     &sample->usec,   &sample->usec_min,
                        &sample->usec_max, &sample->spread, &sample->seconds};
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        *figures[i] = keep_five_digits(*figures[i]);
}

bool sample_fail(struct sample *sample, enum failure failure, const char *detail)
{
    sample->failure = failure;
    sample->status = failure < FAILURE_SETUP ? STATUS_FAILED : STATUS_SKIPPED;
    sample->gbps = sample->usec = sample->usec_min = sample->usec_max = sample->spread = 0;
    TEXT_COPY(sample->detail, detail);
    return false;
}

double measurement_min_usec(const struct measurement *measurement)
{
    uint16_t steps = 0;
    if (measurement->test == TEST_LATENCY)
        memcpy(&steps, measurement->latency_floor, sizeof steps);
    return measurement->value / exp2(steps / floor_steps_per_doubling);
}

unsigned measurement_resends(const struct measurement *measurement)
{
    uint16_t resends = 0;
    if (measurement->resends_known)
        memcpy(&resends, measurement->stream.resends, sizeof resends);
    return resends;
}

double measurement_bytes(const struct measurement *measurement)
{
    bool known = test_kinds[measurement->test].is_stream && measurement->stream.volume;
    return known ? exp2(measurement->stream.volume / volume_steps_per_doubling) : 0;
}

static void keep_stream_figures(const struct sample *sample, struct measurement *kept)
{
    uint16_t resends = (uint16_t)LESSER(sample->resends, UINT16_MAX);
    memcpy(kept->stream.resends, &resends, sizeof resends);
    kept->resends_known = sample->resends_known;
    double steps = sample->bytes ? volume_steps_per_doubling * log2((double)sample->bytes) : 0;
    kept->stream.volume = (uint8_t)fmin(round(steps), UINT8_MAX);
}

static void keep_round(struct results *results, const struct sample *sample)
{
    if (sample->round >= results->rounds.count)
        ARRAY_EXTEND(results->rounds, sample->round + 1 - results->rounds.count);
    struct round *round = &results->rounds.items[sample->round];
    round->variant = sample->variant;
    if (!round->seconds[sample->test])
        round->seconds[sample->test] = sample->seconds;
}

static unsigned find_size(const struct results *results, uint32_t size_bytes)
{
    unsigned index = 0;
    while (index < results->size_count && results->sizes[index] != size_bytes)
        index++;
    return index;
}

bool results_add(struct results *results, const struct sample *sample)
{
    unsigned size_index = find_size(results, sample->size_bytes);
    if (size_index == COUNT_OF(results->sizes))
        return false;
    if (size_index == results->size_count)
        results->sizes[results->size_count++] = sample->size_bytes;
    struct measurement *added = ARRAY_ADD(results->all);
    *added = (struct measurement){
        .src = sample->src,
        .dst = sample->dst,
        .value = test_kinds[sample->test].is_stream ? sample->gbps : sample->usec,
        .round = sample->round,
        .test = sample->test,
        .size_index = size_index,
        .status = sample->status,
        .retest = sample->retest,
        .failure = sample->failure,
        .arrivals_known = sample->arrivals_known,
        .unfair = sample->unfair != UNFAIR_NOT,
        .ping = {sample->sent, sample->arrived, sample->answered},
    };
    keep_round(results, sample);
    results->checked_bytes += sample->checked_bytes;
    if (test_kinds[sample->test].is_stream)
        keep_stream_figures(sample, added);
    if (sample->test == TEST_LATENCY) {
        bool has_floor = sample->usec_min > 0 && sample->usec > sample->usec_min;
        double doublings = has_floor ? log2((double)sample->usec / sample->usec_min) : 0;
        uint16_t steps = (uint16_t)fmin(round(doublings * floor_steps_per_doubling), UINT16_MAX);
        memcpy(added->latency_floor, &steps, sizeof steps);
    }
    return true;
}

enum {
    PAIR_SHIFT = 23,
    SERIES_SHIFT = PAIR_SHIFT + 32
};

static uint64_t sort_key(const struct measurement *m)
{
    return (uint64_t)(m->test << 5 | m->size_index) << SERIES_SHIFT |
           ((uint64_t)m->src << 16 | m->dst) << PAIR_SHIFT | (uint64_t)m->round << 1 | m->retest;
}

static void insertion_sort(struct measurement *items, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        struct measurement moved = items[i];
        size_t at = i;
        for (; at && sort_key(&items[at - 1]) > sort_key(&moved); at--)
            items[at] = items[at - 1];
        items[at] = moved;
    }
}

/* In place, a byte of the key at a time: qsort would double rank 0's largest array. */
static void radix_sort(struct measurement *items, size_t count, int shift)
{
    if (count < 48) {
        insertion_sort(items, count);
        return;
    }
    size_t ends[256] = {0}, next[256], total = 0;
    for (size_t i = 0; i < count; i++)
        ends[(uint8_t)(sort_key(&items[i]) >> shift)]++;
    for (unsigned digit = 0; digit < 256; digit++) {
        next[digit] = total;
        ends[digit] = total += ends[digit];
    }
    for (unsigned digit = 0; digit < 256; digit++) {
        while (next[digit] < ends[digit]) {
            size_t at = next[digit];
            struct measurement moved = items[at];
            size_t home = next[(uint8_t)(sort_key(&moved) >> shift)]++;
            items[at] = items[home];
            items[home] = moved;
        }
    }
    for (size_t digit = 0, start = 0; shift && digit < 256; start = ends[digit++])
        radix_sort(items + start, ends[digit] - start, GREATER(shift - 8, 0));
}

/* Follow-ups add a few to very many, so those are merged in from the back. */
static void merge_tail(struct measurement *items, size_t sorted, size_t added)
{
    struct measurement *tail = memory_new(added, sizeof *tail);
    memcpy(tail, items + sorted, added * sizeof *tail);
    while (added) {
        size_t at = sorted + added - 1;
        if (sorted && sort_key(&items[sorted - 1]) > sort_key(&tail[added - 1]))
            items[at] = items[--sorted];
        else
            items[at] = tail[--added];
    }
    free(tail);
}

void results_sort(struct results *results)
{
    size_t added = results->all.count - results->sorted_count;
    if (!added)
        return;
    size_t kept = added < results->sorted_count / 16 ? results->sorted_count : 0;
    radix_sort(results->all.items + kept, results->all.count - kept, SERIES_SHIFT);
    if (kept)
        merge_tail(results->all.items, kept, added);
    results->sorted_count = results->all.count;
}

static size_t first_at_least(struct measurement_span span, uint64_t prefix, int shift)
{
    size_t low = 0, high = span.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (sort_key(&span.items[middle]) >> shift < prefix)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct measurement_span narrow(struct measurement_span span, const struct measurement *like,
                                      int shift)
{
    uint64_t prefix = sort_key(like) >> shift;
    size_t start = first_at_least(span, prefix, shift);
    size_t end = first_at_least(span, prefix + 1, shift);
    return (struct measurement_span){end > start ? span.items + start : NULL, end - start};
}

struct measurement_span results_of_test(const struct results *results, enum test test,
                                        uint32_t size_bytes)
{
    unsigned size_index = find_size(results, size_bytes);
    if (size_index == results->size_count)
        return (struct measurement_span){0};
    struct measurement_span all = {results->all.items, results->sorted_count};
    return narrow(all, &(struct measurement){.test = test, .size_index = size_index}, SERIES_SHIFT);
}

struct measurement_span results_of_pair(struct measurement_span of_test, struct pair pair)
{
    if (!of_test.count)
        return of_test;
    struct measurement like = of_test.items[0];
    like.src = pair.src;
    like.dst = pair.dst;
    return narrow(of_test, &like, PAIR_SHIFT);
}

struct measurement_span results_next_pair(struct measurement_span *rest)
{
    struct measurement_span taken = {rest->items, 0};
    while (taken.count < rest->count &&
           sort_key(&taken.items[taken.count]) >> PAIR_SHIFT == sort_key(taken.items) >> PAIR_SHIFT)
        taken.count++;
    if (taken.count)
        *rest = (struct measurement_span){rest->items + taken.count, rest->count - taken.count};
    return taken;
}

static int compare_sizes(const void *a, const void *b)
{
    return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

struct size_list results_sizes(const struct results *results, enum test test)
{
    struct size_list sizes = {0};
    for (unsigned i = 0; i < results->size_count; i++)
        if (results_of_test(results, test, results->sizes[i]).count)
            sizes.bytes[sizes.count++] = results->sizes[i];
    qsort(sizes.bytes, sizes.count, sizeof *sizes.bytes, compare_sizes);
    return sizes;
}

void results_free(struct results *results)
{
    ARRAY_FREE(results->all);
    ARRAY_FREE(results->rounds);
    *results = (struct results){0};
}
