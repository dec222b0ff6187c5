#include "tally.h"

/* A median without keeping the values: counts by the leading bits of a float. */
enum {
    BUCKET_SHIFT = 12,
    BUCKET_COUNT = 1 << (31 - BUCKET_SHIFT)
};
struct histogram {
    struct {
        uint32_t count;
        float value;
    } * buckets;
    uint64_t count;
    float least, most;
};

static uint32_t bucket_of(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits >> BUCKET_SHIFT;
}

static void histogram_add(struct histogram *histogram, float value)
{
    if (!(value > 0))
        return;
    if (!histogram->count++) {
        histogram->buckets = memory_new(BUCKET_COUNT, sizeof *histogram->buckets);
        histogram->least = value;
    }
    histogram->least = LESSER(histogram->least, value);
    histogram->most = GREATER(histogram->most, value);
    histogram->buckets[bucket_of(value)].count++;
    histogram->buckets[bucket_of(value)].value = value;
}

static struct range histogram_finish(struct histogram *histogram)
{
    struct range range = {histogram->least, 0, histogram->most};
    uint32_t bucket = bucket_of(histogram->least);
    for (uint64_t seen = 0; 2 * seen < histogram->count; seen += histogram->buckets[bucket++].count)
        range.median = histogram->buckets[bucket].value;
    free(histogram->buckets);
    return range;
}

struct size_list tally_sizes(const struct results *results, enum test test)
{
    struct size_list all = results_sizes(results, test), planned = {0};
    for (unsigned i = 0; i < all.count; i++) {
        struct measurement_span span = results_of_test(results, test, all.bytes[i]);
        size_t at = 0;
        while (at < span.count &&
               (span.items[at].retest || standing_is_sprayed(results, &span.items[at])))
            at++;
        if (at < span.count)
            planned.bytes[planned.count++] = all.bytes[i];
    }
    return planned;
}

uint32_t tally_main_size(const struct results *results, enum test test)
{
    struct size_list sizes = tally_sizes(results, test);
    return sizes.bytes[!test_kinds[test].is_stream || !sizes.count ? 0 : sizes.count - 1];
}

const char *tally_switch_name(const struct fabric *fabric, uint32_t node)
{
    return node == NONE ? "" : fabric->nodes.items[node].name;
}

struct counting {
    const struct diagnosis *diagnosis;
    const struct results *results;
    struct tally *tally;
    uint32_t *switch_of; /* by roster port */
    struct map switch_pair_index;
    struct port_tests {
        uint8_t tried[2], passed[2]; /* as sender and as receiver: masks of 1 << enum test */
    } * ports;
    struct measurement_span series[TEST_COUNT * SIZES_MAX]; /* what is left of each test and size */
    bool is_main[TEST_COUNT * SIZES_MAX];
    unsigned series_count;
    struct {
        struct histogram values, one_switch, across, expected;
        uint64_t planned_pairs;
    } tests[TEST_COUNT];
};

static struct switch_pair *switch_pair_of(struct counting *counting, const struct measurement *m)
{
    uint32_t src = counting->switch_of[m->src], dst = counting->switch_of[m->dst];
    uint64_t key = (uint64_t)src << 32 | dst;
    struct tally *tally = counting->tally;
    uint32_t index = map_get(&counting->switch_pair_index, key);
    if (index == NONE) {
        map_put(&counting->switch_pair_index, key, index = (uint32_t)tally->switch_pairs.count);
        *ARRAY_ADD(tally->switch_pairs) = (struct switch_pair){.src = src, .dst = dst};
    }
    return &tally->switch_pairs.items[index];
}

static void count_figures(struct counting *counting, const struct measurement *m,
                          struct switch_pair *switches)
{
    __typeof__(counting->tests[0]) *test = &counting->tests[m->test];
    if (test_kinds[m->test].is_stream)
        histogram_add(&test->expected, (float)diagnosis_expected(counting->diagnosis, m));
    if (m->status != STATUS_OK || standing_is_void(counting->diagnosis, m) || !(m->value > 0))
        return;
    histogram_add(&test->values, m->value);
    if (switches->src != NONE && switches->dst != NONE)
        histogram_add(switches->src == switches->dst ? &test->one_switch : &test->across, m->value);
    if (m->test == TEST_BANDWIDTH) {
        switches->least_gbps =
            switches->rated++ ? LESSER(switches->least_gbps, m->value) : m->value;
        switches->most_gbps = GREATER(switches->most_gbps, m->value);
        switches->total_gbps += m->value;
    }
}

/* seen is a mask of 1 << enum grade. */
static enum grade worst_grade(unsigned seen)
{
    return seen >> GRADE_FAILED & 1     ? GRADE_FAILED
           : seen >> GRADE_POOR & 1     ? GRADE_POOR
           : seen >> GRADE_UNJUDGED & 1 ? GRADE_UNJUDGED
                                        : GRADE_GOOD;
}

/* Takes the pair of `first` off every series. */
static void count_pair(struct counting *counting, const struct measurement *first)
{
    struct switch_pair *switches = switch_pair_of(counting, first);
    unsigned seen[TEST_COUNT] = {0}, seen_in_any = 0, planned = 0;
    for (unsigned i = 0; i < counting->series_count; i++) {
        struct measurement_span *rest = &counting->series[i];
        if (!rest->count || measurement_pair_key(rest->items) != measurement_pair_key(first))
            continue;
        struct measurement_span own = results_next_pair(rest);
        const struct measurement *m = standing_of(counting->diagnosis, counting->results, own);
        if (standing_is_sprayed(counting->results, m))
            continue;
        seen[m->test] |= 1U << standing_grade(counting->diagnosis, m);
        if (counting->is_main[i]) {
            planned |= (unsigned)!own.items->retest << m->test;
            count_figures(counting, m, switches);
        }
    }
    for (unsigned test = 0; test < TEST_COUNT; test++) {
        if (!seen[test])
            continue;
        counting->tally->tests[test].pairs++;
        counting->tally->tests[test].by_grade[worst_grade(seen[test])]++;
        counting->tests[test].planned_pairs += planned >> test & 1;
        seen_in_any |= seen[test];
        for (unsigned end = 0; end < 2; end++) {
            struct port_tests *port = &counting->ports[end ? first->dst : first->src];
            port->tried[end] |= 1U << test;
            port->passed[end] |= (unsigned)(worst_grade(seen[test]) == GRADE_GOOD) << test;
        }
    }
    switches->pairs += seen_in_any != 0;
    switches->failed += worst_grade(seen_in_any) == GRADE_FAILED;
    switches->slow += worst_grade(seen_in_any) == GRADE_POOR;
    switches->skipped += worst_grade(seen_in_any) == GRADE_UNJUDGED;
}

static void count_pairs(struct counting *counting)
{
    for (;;) {
        const struct measurement *first = NULL;
        for (unsigned i = 0; i < counting->series_count; i++) {
            struct measurement_span rest = counting->series[i];
            if (rest.count &&
                (!first || measurement_pair_key(rest.items) < measurement_pair_key(first)))
                first = rest.items;
        }
        if (!first)
            return;
        count_pair(counting, first);
    }
}

static void count_load(struct counting *counting, struct measurement_span load)
{
    struct map counted = {0};
    struct tally *tally = counting->tally;
    for (size_t i = 0; i < load.count; i++) {
        const struct measurement *m = &load.items[i];
        if (m->retest || standing_is_void(counting->diagnosis, m) ||
            standing_is_sprayed(counting->results, m) || m->status == STATUS_SKIPPED)
            continue;
        struct switch_pair *switches = switch_pair_of(counting, m);
        uint64_t key = (uint64_t)(switches - tally->switch_pairs.items) << 32 | m->round;
        switches->load_rounds += map_get(&counted, key) == NONE;
        map_put(&counted, key, 0);
        switches->load_gbps += m->status == STATUS_OK ? m->value : 0;
        switches->load_expected_gbps += diagnosis_expected(counting->diagnosis, m);
    }
    ARRAY_EACH (switches, tally->switch_pairs) {
        switches->load_gbps /= GREATER(switches->load_rounds, 1);
        switches->load_expected_gbps /= GREATER(switches->load_rounds, 1);
    }
    map_free(&counted);
}

static int compare_switches(const struct fabric *fabric, uint32_t a, uint32_t b)
{
    if (a == b || a == NONE || b == NONE)
        return COMPARE(a, b);
    int order = strverscmp(fabric->nodes.items[a].name, fabric->nodes.items[b].name);
    return order ? order : COMPARE(fabric->nodes.items[a].guid, fabric->nodes.items[b].guid);
}

static int compare_switch_pairs(const void *left, const void *right, void *fabric)
{
    const struct switch_pair *a = left, *b = right;
    int order = compare_switches(fabric, a->src, b->src);
    return order ? order : compare_switches(fabric, a->dst, b->dst);
}

/* An outline's switch may be several nodes of one name, which count as one. */
static uint32_t *find_switches(const struct record *record)
{
    uint32_t *switch_of = memory_new(record->roster.ports.count, sizeof *switch_of);
    struct map first_of_name = {0};
    for (size_t i = 0; i < record->roster.ports.count; i++) {
        uint32_t node =
            fabric_switch_of(&record->fabric, record->roster.ports.items[i].fabric_port);
        if (node != NONE && !record->fabric.nodes.items[node].guid) {
            uint64_t name = text_hash(record->fabric.nodes.items[node].name);
            if (map_get(&first_of_name, name) == NONE)
                map_put(&first_of_name, name, node);
            node = map_get(&first_of_name, name);
        }
        switch_of[i] = node;
    }
    map_free(&first_of_name);
    return switch_of;
}

static void count_rows(const struct counting *counting)
{
    struct tally *tally = counting->tally;
    struct histogram rates = {0};
    ARRAY_EACH (m, counting->results->all) {
        tally->unfair_results += m->unfair;
        if (!standing_is_sprayed(counting->results, m))
            continue;
        tally->sprayed.ran = true;
        tally->sprayed.size_bytes = counting->results->sizes[m->size_index];
        tally->sprayed.pairs++;
        tally->sprayed.by_grade[standing_grade(counting->diagnosis, m)]++;
        histogram_add(&rates, standing_is_void(counting->diagnosis, m) ? 0 : m->value);
    }
    tally->sprayed.values = histogram_finish(&rates);
}

/* The load test has few pairs for a port, so it counts only where it is the one test of rates. */
static void find_good_ports(const struct counting *counting, size_t port_count)
{
    struct tally *tally = counting->tally;
    unsigned ignored = tally->tests[TEST_BANDWIDTH].ran ? 1U << TEST_LOAD : 0, streams = 0;
    for (unsigned test = 0; test < TEST_COUNT; test++)
        streams |= (unsigned)(test_kinds[test].is_stream && tally->tests[test].ran) << test;
    for (size_t i = 0; i < port_count; i++) {
        struct port_tests port = counting->ports[i];
        unsigned passed = port.passed[0] | port.passed[1];
        unsigned unproven = (port.tried[0] & ~port.passed[0]) | (port.tried[1] & ~port.passed[1]);
        tally->port_is_good[i] = (streams ? passed & streams : passed) && !(unproven & ~ignored);
    }
}

void tally_make(const struct record *record, const struct diagnosis *diagnosis, struct tally *tally)
{
    const struct results *results = &record->results;
    size_t port_count = record->roster.ports.count;
    *tally = (struct tally){.port_is_good = memory_new(port_count, sizeof(bool))};
    struct counting counting = {.diagnosis = diagnosis,
                                .results = results,
                                .tally = tally,
                                .switch_of = find_switches(record),
                                .ports = memory_new(port_count, sizeof *counting.ports)};
    for (unsigned test = 0; test < TEST_COUNT; test++) {
        struct size_list sizes = tally_sizes(results, test);
        tally->tests[test].ran = sizes.count || settings_has_test(&record->settings, test);
        tally->tests[test].size_bytes = tally_main_size(results, test);
        for (unsigned i = 0; i < sizes.count; i++) {
            counting.is_main[counting.series_count] =
                sizes.bytes[i] == tally->tests[test].size_bytes;
            counting.series[counting.series_count++] =
                results_of_test(results, test, sizes.bytes[i]);
        }
    }
    count_pairs(&counting);
    find_good_ports(&counting, port_count);
    count_rows(&counting);
    count_load(&counting, results_of_test(results, TEST_LOAD, tally->tests[TEST_LOAD].size_bytes));
    for (unsigned test = 0; test < TEST_COUNT; test++) {
        struct test_tally *own = &tally->tests[test];
        uint64_t measured = counting.tests[test].planned_pairs;
        if (own->ran && test != TEST_LOAD && record->pairs_planned > measured)
            own->pairs += own->not_measured = record->pairs_planned - measured;
        own->values = histogram_finish(&counting.tests[test].values);
        own->one_switch = histogram_finish(&counting.tests[test].one_switch);
        own->across = histogram_finish(&counting.tests[test].across);
        own->expected = histogram_finish(&counting.tests[test].expected);
    }
    if (tally->switch_pairs.count)
        qsort_r(tally->switch_pairs.items, tally->switch_pairs.count, sizeof(struct switch_pair),
                compare_switch_pairs, (void *)&record->fabric);
    free(counting.ports);
    free(counting.switch_of);
    map_free(&counting.switch_pair_index);
}

void tally_free(struct tally *tally)
{
    ARRAY_FREE(tally->switch_pairs);
    free(tally->port_is_good);
}
