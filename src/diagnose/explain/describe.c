#include "describe.h"

#include "../tuning.h"

static struct words state_size_limit(const struct baseline *baseline, const struct cause *cause,
                                     struct finding *finding)
{
    const struct results *results = &baseline->record->results;
    uint32_t passed = 0, failed = UINT32_MAX;
    ARRAY_EACH (bad, cause->results)
        failed = LESSER(failed, results->sizes[(*bad)->measurement->size_index]);
    for (size_t i = 0; i < LESSER(cause->results.count, SUSPECT_PAIRS_MAX); i++) {
        for (unsigned at = 0; at < 2 * results->size_count; at++) {
            const struct series *series = &baseline->series[TEST_LATENCY + at % 2][at / 2];
            struct measurement_span span = results_of_pair(
                series->span, measurement_pair(cause->results.items[i]->measurement));
            if (span.count && span.items->status == STATUS_OK && series->size_bytes < failed)
                passed = GREATER(passed, series->size_bytes);
        }
    }
    finding_number(finding, "largest_passed_bytes", passed);
    finding_number(finding, "smallest_failed_bytes", failed);
    return words_format("passes %s but not messages of %s",
                        passed ? words_size(passed).text : "small packets",
                        words_size(failed).text);
}

static struct words state_rate(const struct baseline *baseline, const struct cause *cause,
                               struct finding *finding)
{
    const struct observation *median = cause_median(cause);
    double gbps = median->measurement->value, expected = median->norm.expected;
    bool loaded = cause->symptom == SYMPTOM_SLOW_UNDER_LOAD;
    uint32_t links[2];
    /* What a link carried under load says more than any one flow's share. */
    if (loaded && component_links(&baseline->paths, cause->component, links) &&
        baseline->load.links[links[0]].predicted_gbps > 0) {
        gbps = baseline->load.links[links[0]].carried_gbps;
        expected = baseline->load.links[links[0]].predicted_gbps;
    }
    finding_number(finding, "gbps", gbps);
    finding_number(finding, "expected_gbps", expected);
    if (cause->symptom == SYMPTOM_SLOW_WHEN_SMALL)
        finding_append(finding, "That is for messages of %s, beside other pairs as far apart.",
                       words_size(baseline_series(baseline, median->measurement)->size_bytes).text);
    else if (baseline->by_peers)
        finding_append(finding, "That is beside the fastest pairs.");
    return words_format(
        "%s %s of %s%s", cause->effect == EFFECT_LOSSY ? "loses packets and carries" : "carries",
        words_rate(gbps).text, words_rate(expected).text, loaded ? " under load" : "");
}

/* A rough share, since one lost packet can cause several resends. */
static double loss_rate_of(const struct cause *cause)
{
    double resends = 0, bytes = 0;
    ARRAY_EACH (bad, cause->results) {
        resends += measurement_resends((*bad)->measurement);
        bytes += measurement_bytes((*bad)->measurement);
    }
    return cause->bad / (cause->bad + cause->good) * (bytes > 0 ? resends * 4096 / bytes : 1);
}

struct words describe_problem(const struct baseline *baseline, const struct cause *cause,
                              struct finding *finding)
{
    const struct observation *median = cause_median(cause);
    if (symptom_is_slowness(cause->symptom))
        return state_rate(baseline, cause, finding);
    if (cause->symptom == SYMPTOM_RESENDS || cause->symptom == SYMPTOM_LOST_PINGS)
        finding_number(finding, "loss_rate", LESSER(loss_rate_of(cause), 1));
    switch (cause->effect) {
    case EFFECT_SIZE:
        return state_size_limit(baseline, cause, finding);
    case EFFECT_LATE:
        finding_number(finding, "usec", measurement_figure(median->measurement));
        finding_number(finding, "expected_usec", median->norm.expected);
        return words_format("has high latency: %s where like pairs take %s",
                            words_time(measurement_figure(median->measurement)).text,
                            words_time(median->norm.expected).text);
    case EFFECT_LOSSY:
        return words_format("loses packets");
    case EFFECT_CORRUPTING:
        return words_format("corrupts data");
    case EFFECT_NO_PINGS:
        return words_format("carries verbs traffic but no pings");
    default:
        return words_format("%s", !(cause->good > 0) ? "passes no traffic"
                                  : cause->bad_retests > 0 && !(cause->good_retests > 0)
                                      ? "stopped passing traffic during the run"
                                      : "fails");
    }
}

static void state_times(const struct results *results, const struct cause *cause,
                        struct finding *finding)
{
    float first = 0, last = 0;
    ARRAY_EACH (bad, cause->results) {
        float seconds =
            results_round(results, (*bad)->measurement)->seconds[(*bad)->measurement->test];
        first = (float)lesser_known(first, seconds);
        last = GREATER(last, seconds);
    }
    if (!(last > 0))
        return;
    finding_append(finding, "The first was %s into the run, and the last %s.",
                   words_time(1e6 * first).text, words_time(1e6 * last).text);
    finding_number(finding, "first_seconds", first);
    finding_number(finding, "last_seconds", last);
}

void describe_results(const struct explanation *explanation, const struct cause *cause,
                      struct finding *finding)
{
    static const char *const outcomes[SYMPTOM_COUNT] = {[SYMPTOM_CORRUPT] = "got wrong data",
                                                        [SYMPTOM_FAILED] = "failed",
                                                        [SYMPTOM_NO_PONG] = "failed",
                                                        [SYMPTOM_RESENDS] = "had to resend packets",
                                                        [SYMPTOM_LOST_PINGS] = "went missing",
                                                        [SYMPTOM_LATE] = "took too long",
                                                        [SYMPTOM_LOSS_UNDER_LOAD] = "lost packets"};
    const struct measurement *witness = cause_median(cause)->measurement;
    const char *noun = cause->symptom == SYMPTOM_LOST_PINGS ? "pings" : "measurements";
    uint64_t bad = (uint64_t)cause->bad, all = (uint64_t)(cause->bad + cause->good);
    finding_append(
        finding, "%s across it %s%s.",
        all == 1 ? "The one measurement"
        : bad == all
            ? words_format("All %s %s", words_count(all).text, noun).text
            : words_format("%s of %s %s", words_count(bad).text, words_count(all).text, noun).text,
        outcomes[cause->symptom] ? outcomes[cause->symptom] : "ran slow",
        cause->bad_retests > 0    ? ", also when retested alone"
        : cause->good_retests > 0 ? ", though none of the retests"
                                  : "");
    finding_text(finding, "test", "%s", test_names[witness->test]);
    finding_number(finding, "size", baseline_series(explanation->baseline, witness)->size_bytes);
    finding_number(finding, cause->symptom == SYMPTOM_LOST_PINGS ? "lost_pings" : "measurements",
                   cause->bad);
    struct map pairs = {0};
    ARRAY_EACH (result, cause->results)
        map_put(&pairs, measurement_pair_key((*result)->measurement), 0);
    finding_number(finding, "pairs", (double)pairs.count);
    map_free(&pairs);
    finding_number(finding, "bad_retests", cause->bad_retests);
    finding_text(finding, "witness", "%s",
                 pair_name(explanation->paths, measurement_pair(witness)).text);
    if (cause->good > 0)
        state_times(&explanation->record->results, cause, finding);
}
