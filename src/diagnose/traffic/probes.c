#include "probes.h"

#include "../tuning.h"

void probe_ask(struct retests *retests, struct follow_up probe, unsigned times)
{
    for (; times && retests->room; times--, retests->room--)
        *ARRAY_ADD(*retests->list) = probe;
}

struct follow_up probe_with_more_qps(const struct retests *retests, struct follow_up probe)
{
    /* Ports above 400 Gb/s start with four. */
    bool has_four = retests->baseline->record->roster.ports.items[probe.pair.src].link_gbps > 400;
    probe.variant.queue_pairs = has_four ? QUEUE_PAIRS_MAX : MORE_QUEUE_PAIRS;
    return probe;
}

struct follow_up probe_like(const struct retests *retests, const struct measurement *one)
{
    const struct results *results = &retests->baseline->record->results;
    struct follow_up probe = {
        measurement_pair(one), one->test == TEST_LOAD ? TEST_BANDWIDTH : one->test,
        results->sizes[one->size_index], .variant = results_round(results, one)->variant};
    probe.variant.queue_pairs = 0;
    probe.variant.host_memory = probe.variant.with_siblings = false;
    return retests->needs_more_qps && probe.test == TEST_BANDWIDTH
               ? probe_with_more_qps(retests, probe)
               : probe;
}

struct measurement_span probe_results(const struct retests *retests, struct follow_up probe)
{
    return results_of_pair(
        results_of_test(&retests->baseline->record->results, probe.test, probe.size_bytes),
        probe.pair);
}

const struct measurement *cause_witness(const struct incidence *incidence,
                                        const struct cause *cause, size_t turn)
{
    const struct hypothesis *hypothesis = &cause->suspect->hypothesis;
    struct crossing_span pings =
        incidence_crossings(incidence, hypothesis->candidate, SYMPTOM_NO_PONG);
    if (cause->effect == EFFECT_DEAD && hypothesis_gain(hypothesis, SYMPTOM_NO_PONG) > 0) {
        const struct measurement *ping = incidence->symptoms[SYMPTOM_NO_PONG]
                                             .bad.items[pings.items[turn % pings.count].observation]
                                             .measurement;
        if (ping->arrivals_known && (cause->bad_retests > 0 || turn % 2))
            return ping;
    }
    return cause->results.items[(cause->results.count / 2 + turn) % cause->results.count]
        ->measurement;
}
