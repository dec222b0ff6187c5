/* Pairs that fail now, are slower beyond noise, or are mended. */
#include "ibmatrix/standing.h"
#include "match.h"

#include <math.h>

/* A stream of large messages repeats within a few percent. Small messages, latency and a path
 * that was already in trouble vary with the hosts. */
static const double steady_margin = 1 / 0.9, unsteady_margin = 1.5;
static const double latency_margin_usec = 0.2, load_margin = 1 / 0.85;

struct series_pair {
    struct measurement_span before, after; /* of one size; of before, what is left */
    uint32_t size_bytes;
    size_t next; /* in after: one past the last pair found */
};

struct counts {
    struct comparison *comparison;
    struct pair_changes *changes; /* of this test */
    /* Changes that the diagnosis does not confirm. Noise makes as many slower as quicker. */
    struct pair_changes doubtful;
    uint64_t quicker;
};

static void add_example(struct pair_changes *changes, struct pair_example example)
{
    size_t at = LESSER(changes->count, PAIR_EXAMPLES_MAX);
    for (; at && example.weight > changes->examples[at - 1].weight; at--)
        if (at < PAIR_EXAMPLES_MAX)
            changes->examples[at] = changes->examples[at - 1];
    if (at < PAIR_EXAMPLES_MAX)
        changes->examples[at] = example;
    changes->count++;
}

static bool has_failed(const struct measurement *m)
{
    return m->status == STATUS_FAILED || m->failure == FAILURE_DEAD_PORT;
}

/* How many times worse the later measurement is; 1 when that cannot be told. */
static double worsening(const struct measurement *before, const struct measurement *after)
{
    /* The time of a ping is mostly the hosts' own. */
    if (before->test == TEST_PING)
        return (1.0 + (after->ping.answered < after->ping.sent)) /
               (1 + (before->ping.answered < before->ping.sent));
    /* Under load, a flow's share depends on the others. */
    if (before->test == TEST_LOAD || !(before->value > 0 && after->value > 0))
        return 1;
    if (test_kinds[before->test].is_stream)
        return before->value / after->value;
    double was = measurement_min_usec(before), is = measurement_min_usec(after);
    return fabs(is - was) < latency_margin_usec ? 1 : is / was;
}

/* In order of precedence among the sizes of a pair. */
enum outcome {
    FAILING,
    SLOWER,
    MENDED,
    PERHAPS_SLOWER,
    QUICKER,
    SAME,
    NOT_COMPARED
};

static enum outcome classify(const struct comparison *comparison, struct pair_example *example,
                             uint32_t size_bytes)
{
    const struct measurement *before = example->before, *after = example->after;
    if (before->unfair || after->unfair ||
        (before->status == STATUS_SKIPPED && !has_failed(before)) ||
        (after->status == STATUS_SKIPPED && !has_failed(after)))
        return NOT_COMPARED;
    if (has_failed(before) || has_failed(after))
        return !has_failed(before) ? FAILING : has_failed(after) ? SAME : MENDED;
    double ratio = worsening(before, after);
    example->weight = GREATER(ratio, 1 / ratio);
    if (example->weight <= steady_margin)
        return SAME;
    enum grade was = diagnosis_grade(&comparison->before->diagnosis, before);
    enum grade is = diagnosis_grade(&comparison->after->diagnosis, after);
    if (was == GRADE_UNJUDGED || is == GRADE_UNJUDGED)
        return NOT_COMPARED;
    bool steady = before->test == TEST_BANDWIDTH && (!size_bytes || size_bytes >= STEADY_BYTES);
    if (example->weight <= unsteady_margin && !(steady && (was == GRADE_GOOD || is == GRADE_GOOD)))
        return SAME;
    /* A grade counts where it led to a finding, or where a retest or a slower link explains it. */
    const struct diff_side *worse_side = ratio > 1 ? comparison->after : comparison->before;
    bool confirmed = (ratio > 1 ? is : was) == GRADE_POOR &&
                     (steady || (ratio > 1 ? comparison->appeared : comparison->gone).all.count) &&
                     worse_side->diagnosis.verdict == VERDICT_FAIL;
    double old_expected = diagnosis_expected(&comparison->before->diagnosis, before);
    if (steady && ratio > 1 && !comparison->after->diagnosis.judged_by_peers)
        confirmed |=
            diagnosis_expected(&comparison->after->diagnosis, after) * steady_margin < old_expected;
    if (ratio > 1)
        return confirmed ? SLOWER : PERHAPS_SLOWER;
    return confirmed && is == GRADE_GOOD ? MENDED : QUICKER;
}

/* NULL once the earlier series is used up. */
static const struct measurement *next_before(const struct series_pair *series)
{
    return series->before.count ? series->before.items : NULL;
}

/* Takes the pair of `first` off every earlier series, and counts it once. */
static void compare_pair(struct counts *counts, const struct match *match,
                         struct series_pair *series, unsigned count,
                         const struct measurement *first)
{
    uint32_t src = match->roster_after[first->src], dst = match->roster_after[first->dst];
    enum outcome outcome = NOT_COMPARED;
    struct pair_example chosen = {0};
    for (struct series_pair *one = series; one < series + count; one++) {
        const struct measurement *head = next_before(one);
        if (!head || measurement_pair_key(head) != measurement_pair_key(first))
            continue;
        struct pair_example example = {.before = standing_of(&counts->comparison->before->diagnosis,
                                                             &match->before->results,
                                                             results_next_pair(&one->before))};
        if (src == NONE || dst == NONE)
            continue;
        /* Usually both runs list the pairs in one order, and no search is needed. */
        const struct measurement *next = one->after.items + one->next;
        struct measurement_span own = {next, one->after.count - one->next};
        own = own.count && next->src == src && next->dst == dst
                  ? results_next_pair(&own)
                  : results_of_pair(one->after, (struct pair){src, dst});
        if (!own.count)
            continue;
        one->next = (size_t)(own.items + own.count - one->after.items);
        example.after =
            standing_of(&counts->comparison->after->diagnosis, &match->after->results, own);
        enum outcome at_size = classify(counts->comparison, &example, one->size_bytes);
        if (at_size <= outcome) {
            outcome = at_size;
            chosen = example;
        }
    }
    counts->comparison->pairs_compared[first->test] += outcome != NOT_COMPARED;
    counts->quicker += outcome == QUICKER;
    if (outcome <= PERHAPS_SLOWER)
        add_example(outcome == PERHAPS_SLOWER ? &counts->doubtful : &counts->changes[outcome],
                    chosen);
}

static void weigh_doubtful(struct counts *counts, enum test test, uint64_t compared)
{
    /* A sign test at five standard deviations. With a handful of pairs, all must agree. Latency
     * varies so much with the hosts that it takes several. */
    const uint64_t fewest_latencies = 6;
    double slower = (double)counts->doubtful.count, quicker = (double)counts->quicker;
    struct pair_changes *changes = &counts->changes[PAIRS_SLOWER];
    if (slower - quicker <= 5 * sqrt(slower + quicker) &&
        counts->doubtful.count + changes->count <
            GREATER(compared, test == TEST_LATENCY ? fewest_latencies : 0))
        return;
    uint64_t total = changes->count + counts->doubtful.count;
    for (size_t i = 0; i < LESSER(counts->doubtful.count, PAIR_EXAMPLES_MAX); i++)
        add_example(changes, counts->doubtful.examples[i]);
    changes->count = total;
}

static void compare_test(const struct match *match, struct comparison *comparison, enum test test)
{
    struct series_pair series[SIZES_MAX];
    struct size_list sizes = results_sizes(&match->before->results, test);
    unsigned count = 0;
    for (unsigned i = 0; i < sizes.count; i++) {
        series[count] = (struct series_pair){
            results_of_test(&match->before->results, test, sizes.bytes[i]),
            results_of_test(&match->after->results, test, sizes.bytes[i]), sizes.bytes[i], 0};
        count += series[count].after.count > 0;
    }
    struct counts counts = {.comparison = comparison, .changes = comparison->pairs[test]};
    for (;;) {
        const struct measurement *first = NULL;
        for (unsigned i = 0; i < count; i++) {
            const struct measurement *next = next_before(&series[i]);
            if (next && (!first || measurement_pair_key(next) < measurement_pair_key(first)))
                first = next;
        }
        if (!first)
            break;
        compare_pair(&counts, match, series, count, first);
    }
    weigh_doubtful(&counts, test, comparison->pairs_compared[test]);
}

static void compare_load(struct comparison *comparison)
{
    double was = comparison->before->diagnosis.load.total_gbps,
           is = comparison->after->diagnosis.load.total_gbps;
    if (!(was > 0 && is > 0) ||
        comparison->before->record.roster.ports.count !=
            comparison->after->record.roster.ports.count ||
        GREATER(was / is, is / was) <= load_margin)
        return;
    struct finding *change =
        DIFF_ADD(comparison, "load-changed", is < was,
                 "under load, all ports together send %.4g Gb/s; it was %.4g", is, was);
    finding_number(change, "old_gbps", was);
    finding_number(change, "new_gbps", is);
}

void diff_pairs(const struct match *match, struct comparison *comparison)
{
    bool same_memory = match->before->settings.memory == match->after->settings.memory;
    for (unsigned test = 0; test < TEST_COUNT; test++)
        if (settings_has_test(&match->before->settings, test) &&
            settings_has_test(&match->after->settings, test) &&
            (same_memory || !test_kinds[test].is_stream))
            compare_test(match, comparison, test);
    if (same_memory)
        compare_load(comparison);
    else
        *ARRAY_ADD(comparison->not_compared) = "rates: only one run streamed from GPU memory";
}
