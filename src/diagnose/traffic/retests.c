/* What the job should measure and read again, within a fixed budget: first what confirms the
 * suspects and tells them from their rivals, then unexplained pairs, then untested links. */
#include "../tuning.h"
#include "cause_probes.h"

static int most_urgent_first(const void *left, const void *right)
{
    const struct leftover *a = left, *b = right;
    double a_share = a->last->measurement->value / GREATER(a->last->norm.limit, 1e-9F);
    double b_share = b->last->measurement->value / GREATER(b->last->norm.limit, 1e-9F);
    if (a->bad_retests != b->bad_retests)
        return COMPARE(b->bad_retests, a->bad_retests);
    /* High latency is the commonest noise. */
    if ((a->symptom == SYMPTOM_LATE) != (b->symptom == SYMPTOM_LATE))
        return a->symptom == SYMPTOM_LATE ? 1 : -1;
    if (a->symptom != b->symptom)
        return COMPARE(a->symptom, b->symptom);
    return a_share != b_share ? COMPARE(a_share, b_share) : COMPARE(a->last, b->last);
}

static void probe_leftovers(struct retests *retests, leftover_list *leftovers)
{
    size_t passes_left = PASSES_MAX - retests->pass;
    bool few = leftovers->count * RETESTS_OF_A_PAIR <= NOISE_PASSES * retests->room;
    bool can_finish = leftovers->count <= passes_left * retests->room;
    ARRAY_SORT(*leftovers, most_urgent_first);
    ARRAY_EACH (leftover, *leftovers) {
        bool can_wait = leftover->fate == FATE_PRESUMED || !can_finish;
        if ((!leftover->retests && retests->pass >= NOISE_PASSES && can_wait) ||
            (leftover->retests &&
             (leftover->has_suspect || symptom_is_under_load(leftover->symptom))))
            continue;
        bool doubtful = few && !leftover->has_suspect &&
                        leftover->fewest_good < GOOD_RESULTS_CLEARING &&
                        !symptom_is_under_load(leftover->symptom);
        unsigned wanted =
            (doubtful ? RETESTS_OF_A_PAIR : 1) +
            RETESTS_FOR_EACH_BAD * LESSER(leftover->bad_retests, BAD_RETESTS_BELIEVED);
        bool settled = leftover->bad_retests >= BAD_RETESTS_BELIEVED && leftover->fate <= FATE_ODD;
        /* A stream that had to resend is slow for that reason. */
        enum symptom symptom =
            measurement_resends(leftover->last->measurement) ? SYMPTOM_RESENDS : leftover->symptom;
        if (retests->of_groups & (1U << leftover->symptom | 1U << symptom))
            wanted = 1;
        if (leftover->retests < wanted && !settled)
            probe_ask(retests, probe_like(retests, leftover->last->measurement),
                      LESSER(wanted - leftover->retests,
                             2 * leftover->bad_retests < leftover->retests ? RETESTS_FOR_EACH_BAD
                                                                           : RETESTS_OF_A_PAIR));
    }
}

/* A link that was crossed only together with a bad one, or only unfairly, may hide a fault. So may
 * one whose counters rose a little. */
static void probe_links(struct retests *retests, enum test test)
{
    const struct inference *inference = retests->inference;
    const struct paths *paths = &retests->baseline->paths;
    bool *asked = memory_new(paths->link_count, sizeof *asked);
    for (uint32_t link = 0; link < paths->link_count && retests->room; link++) {
        const struct link_test *tested = &inference->tests.links[link];
        uint64_t damaged =
            test == TEST_BANDWIDTH ? counters_damaged(&retests->baseline->counters, link) : 0;
        bool wanted = (tested->tried & ~tested->passed) >> test & 1 ||
                      (damaged && damaged < damaged_packets_believed);
        if (!wanted || asked[link] || !tested->example ||
            tested->retests[test] >= RETESTS_OF_AN_UNTESTED_LINK)
            continue;
        const struct cause *fault = inference_fault_at(inference, link);
        struct pair_wish wish = {probe_like(retests, tested->example), link, NONE, NONE, true};
        wish.like.test = test;
        wish.like.size_bytes = retests->baseline->largest[test]->size_bytes;
        if (retests->needs_more_qps && test == TEST_BANDWIDTH)
            wish.like = probe_with_more_qps(retests, wish.like);
        struct follow_up probe = wish.like;
        if ((fault && !(fault->good > 0) && fault->effect != EFFECT_LATE &&
             fault->effect != EFFECT_SLOW) ||
            !pair_search(&retests->search, &wish, &probe))
            continue;
        probe_ask(retests, probe, 1);
        struct path path;
        paths_trace(paths, probe.pair, probe.variant.lid_offset, &path);
        for (unsigned i = 0; i < path.certain; i++)
            asked[path.links[i]] = true;
    }
    free(asked);
}

void diagnose_follow_ups(const struct record *record, unsigned pass, follow_up_list *follow_ups)
{
    if (pass >= PASSES_MAX)
        return;
    struct inference *inference = inference_new(record);
    size_t room = PROBES_A_PASS + record->roster.ports.count / PORTS_FOR_EACH_FURTHER_PROBE;
    struct retests retests = {inference,
                              inference->baseline,
                              {inference, pass, room * PAIR_SEARCH_TRIES},
                              follow_ups,
                              room,
                              pass,
                              false,
                              0};
    ARRAY_EACH (cause, inference->causes) {
        retests.needs_more_qps |= cause->effect == EFFECT_FEW_QPS && cause->role == CAUSE_REPORTED;
        if (cause->role == CAUSE_UNPLACED && cause->bad_retests > 0)
            retests.of_groups |= 1U << cause->symptom;
    }
    ARRAY_EACH (cause, inference->causes)
        probe_cause(&retests, cause);
    /* Pairs that failed while the tables changed must work on the new ones. */
    ARRAY_EACH (failed, inference->incidence.symptoms[SYMPTOM_FAILED].excused)
        if (!pass && failed->excuse == EXCUSE_REROUTED && 2 * retests.room > room)
            probe_ask(&retests, probe_like(&retests, failed->measurement), 1);
    probe_leftovers(&retests, &inference->leftovers);
    for (enum test test = TEST_BANDWIDTH + 1; test--;)
        if (inference->baseline->largest[test])
            probe_links(&retests, test);
    inference_free(inference);
}

static void add_pair(pair_list *pairs, const struct measurement *measurement)
{
    ARRAY_EACH (other, *pairs)
        if (other->src == measurement->src && other->dst == measurement->dst)
            return;
    if (pairs->count < SUSPECT_PAIRS_MAX)
        *ARRAY_ADD(*pairs) = measurement_pair(measurement);
}

/* Missing bytes mean adaptive routing only if the tables have not changed. */
static void add_pairs_short_of_bytes(const struct baseline *baseline, pair_list *pairs)
{
    struct series_cursor cursor = {0};
    const struct series *streams = baseline->largest[TEST_BANDWIDTH];
    const struct measurement *one;
    while (streams && pairs->count < SUSPECT_PAIRS_MAX / 8 &&
           (one = series_sample(streams, &cursor))) {
        struct path path;
        baseline_trace(baseline, one, false, &path);
        for (unsigned i = path.certain; i < path.count; i++)
            if (counters_fall_short(&baseline->counters, path.links[i]))
                add_pair(pairs, one);
    }
}

void diagnose_suspect_pairs(const struct record *record, pair_list *pairs)
{
    struct inference *inference = inference_new(record);
    if (!inference->baseline->paths.tables_hold)
        add_pairs_short_of_bytes(inference->baseline, pairs);
    for (size_t turn = 0; turn < BAD_RETESTS_BELIEVED; turn++)
        ARRAY_EACH (cause, inference->causes)
            if (cause->results.count)
                add_pair(pairs, cause_witness(&inference->incidence, cause, turn));
    ARRAY_SORT(inference->leftovers, most_urgent_first);
    ARRAY_EACH (leftover, inference->leftovers)
        if (leftover->symptom != SYMPTOM_LATE)
            add_pair(pairs, leftover->last->measurement);
    inference_free(inference);
}
