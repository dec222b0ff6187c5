/* What the job should measure and read again, within a fixed budget: first what confirms the
 * suspects and tells them from their rivals, then unexplained pairs, then untested links. */
#include "../tuning.h"
#include "pair_search.h"

#include <math.h>

struct retests {
    const struct inference *inference;
    const struct baseline *baseline;
    struct pair_search search;
    follow_up_list *list;
    size_t room;
    unsigned pass;
    bool needs_more_qps; /* the usual number is known to fall short */
    /* Symptoms for which groups of ports will be named. More proof of single pairs adds nothing. */
    unsigned of_groups;
};

static void ask(struct retests *retests, struct follow_up probe, unsigned times)
{
    for (; times && retests->room; times--, retests->room--)
        *ARRAY_ADD(*retests->list) = probe;
}

static struct follow_up with_more_qps(const struct retests *retests, struct follow_up probe)
{
    /* Ports above 400 Gb/s start with four. */
    bool has_four = retests->baseline->record->roster.ports.items[probe.pair.src].link_gbps > 400;
    probe.variant.queue_pairs = has_four ? QUEUE_PAIRS_MAX : MORE_QUEUE_PAIRS;
    return probe;
}

static struct follow_up probe_like(const struct retests *retests, const struct measurement *one)
{
    const struct results *results = &retests->baseline->record->results;
    struct follow_up probe = {
        measurement_pair(one), one->test == TEST_LOAD ? TEST_BANDWIDTH : one->test,
        results->sizes[one->size_index], results_round(results, one)->variant};
    probe.variant.queue_pairs = 0;
    probe.variant.host_memory = false;
    return retests->needs_more_qps && probe.test == TEST_BANDWIDTH ? with_more_qps(retests, probe)
                                                                   : probe;
}

static struct measurement_span results_like(const struct retests *retests, struct follow_up probe)
{
    return results_of_pair(
        results_of_test(&retests->baseline->record->results, probe.test, probe.size_bytes),
        probe.pair);
}

/* Pings with counted arrivals tell a failure's direction; otherwise typical results serve. */
static const struct measurement *witness_of(const struct incidence *incidence,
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

/* Asks for pairs that cross one candidate and not the other, which may be NONE. */
static void ask_across(struct retests *retests, const struct cause *cause, uint32_t cross,
                       uint32_t avoid, unsigned times)
{
    uint32_t links[2];
    unsigned link_count =
        component_links(&retests->baseline->paths,
                        retests->inference->incidence.candidates.items[cross].component, links);
    for (unsigned i = 0; i < times; i++) {
        const struct measurement *witness =
            witness_of(&retests->inference->incidence, cause, retests->pass + i);
        struct pair_wish wish = {
            probe_like(retests, witness),
            link_count ? links[(retests->pass + i) % link_count] : NONE, cross, avoid,
            !witness->arrivals_known &&
                (cause->symptom == SYMPTOM_FAILED || !test_kinds[witness->test].is_stream)};
        /* An echo test checks many more messages than a stream, so it finds rare corruption best.
         */
        if (cause->symptom == SYMPTOM_CORRUPT && !cause->term->permanent && i % 2) {
            wish.like.test = TEST_LATENCY;
            wish.like.size_bytes = test_kinds[TEST_LATENCY].default_bytes;
            wish.way_back_counts = true;
        }
        struct follow_up probe = wish.like;
        if (pair_search(&retests->search, &wish, &probe))
            ask(retests, probe, 1);
        else if (avoid == NONE && cause->role != CAUSE_SHADOWED)
            ask(retests, wish.like, 1);
        else if (i >= link_count)
            return;
    }
}

/* The probes that it takes to meet a fault so many times. */
static unsigned probes_to_meet(const struct cause *cause, double times)
{
    return (unsigned)fmin(ceil(times / cause->term->presence - 0.1), PROBES_OF_A_COMPONENT_A_PASS);
}

static void confirm_and_separate(struct retests *retests, const struct cause *cause)
{
    uint32_t candidate = cause->suspect->hypothesis.candidate;
    double retested = cause->bad_retests + cause->good_retests;
    bool has_gone = cause->term->reach.last < PERIOD_RETESTS;
    if (retested >= (has_gone ? GOOD_RESULTS_CLEARING : RETESTS_OF_A_COMPONENT))
        return;
    /* Each failure costs a timeout, and is rare enough by chance to need less proof. */
    double proof = cause->symptom <= SYMPTOM_NO_PONG ? 1 : BAD_RETESTS_BELIEVED;
    if (has_gone)
        ask_across(retests, cause, candidate, NONE, PROBES_OF_A_COMPONENT_A_PASS);
    else if (cause->role == CAUSE_SHADOWED || cause->score < fault_score + spare_score ||
             cause->bad_retests < proof)
        ask_across(retests, cause, candidate, NONE, probes_to_meet(cause, proof));
    if (has_gone || cause->role == CAUSE_SHADOWED)
        return;
    /* A port that is so far bad only with other leaves is tried within its own. */
    const struct paths *paths = &retests->baseline->paths;
    uint32_t port = component_port(paths, cause->component);
    if (cause->role == CAUSE_UNPLACED && port != NONE && paths->ports[port].leaf != NONE &&
        retested < 2 * GOOD_RESULTS_CLEARING)
        ask_across(
            retests, cause, candidate,
            retests->inference->incidence
                .of_component[component_id(paths, COMPONENT_UPLINKS, paths->ports[port].leaf)],
            probes_to_meet(cause, proof));
    ARRAY_EACH (rival, cause->suspect->rivals) {
        unsigned times = cause->role == CAUSE_UNPLACED && cause->candidate->kind != CANDIDATE_PATH
                             ? 0
                             : (probes_to_meet(cause, 1) + 1) / 2;
        ask_across(retests, cause, candidate, rival->candidate, times);
        ask_across(retests, cause, rival->candidate, candidate, times);
    }
}

/* Without a topology, a port is tried with the peers nearest to it by name. */
static void try_neighbours(struct retests *retests, const struct cause *cause)
{
    const struct paths *paths = &retests->baseline->paths;
    uint32_t port = component_port(paths, cause->component);
    size_t ports = paths->roster->ports.count;
    struct follow_up probe =
        probe_like(retests, witness_of(&retests->inference->incidence, cause, 0));
    bool sends = paths->ports[probe.pair.src].host == paths->ports[port].host;
    for (size_t step = 1, tried = 0;
         paths->ports[port].leaf == NONE && step < ports && tried < NEIGHBOURS_TRIED; step++) {
        uint16_t peer = (uint16_t)((port + (step % 2 ? (step + 1) / 2 : ports - step / 2)) % ports);
        if (!roster_pair_is_tested(paths->roster, port, peer))
            continue;
        tried++;
        probe.pair = sends ? (struct pair){port, peer} : (struct pair){peer, port};
        ask(retests, probe,
            !results_like(retests, probe).count && !settings_limits_retests(paths->settings));
    }
}

/* A size-dependent fault depends on the packet, so the possible MTUs are the sizes to try: one a
 * pass, upwards, since each failure costs a timeout. */
static void find_size_limit(struct retests *retests, const struct cause *cause)
{
    const struct observation *first = cause->results.items[0];
    ARRAY_EACH (bad, cause->results)
        first = (*bad)->measurement->retest || (!first->measurement->retest && first < *bad) ? first
                                                                                             : *bad;
    struct follow_up probe = probe_like(retests, first->measurement);
    for (uint32_t failed = probe.size_bytes, size = 256; size < LESSER(failed, 4096); size *= 2) {
        probe.size_bytes = size;
        struct measurement_span tried = results_like(retests, probe);
        ask(retests, probe, !tried.count);
        if (!tried.count || tried.items[tried.count - 1].status != STATUS_OK)
            return;
    }
}

/* Tries slow pairs under other conditions, once at first, and thoroughly if that helps. */
static void try_variant(struct retests *retests, const struct cause *cause, enum period period)
{
    const struct incidence *incidence = &retests->inference->incidence;
    uint32_t candidate = cause->suspect->hypothesis.candidate;
    struct reach reach = {KINDS_OF_DATA, period, period};
    struct crossing_span crossings = incidence_crossings(incidence, candidate, SYMPTOM_SLOW);
    double bad = 0, good = incidence_good(incidence, candidate, SYMPTOM_SLOW, reach);
    ARRAY_EACH (crossing, crossings)
        bad += reach_has(reach, *crossing);
    for (unsigned i = 0; bad <= good && good < PROBES_OF_A_COMPONENT_A_PASS &&
                         i < (good > 0 ? PROBES_OF_A_COMPONENT_A_PASS : 1);
         i++) {
        struct follow_up probe = probe_like(retests, witness_of(incidence, cause, i));
        probe.variant.host_memory = period == PERIOD_HOST_MEMORY;
        ask(retests, period == PERIOD_WIDE_RETESTS ? with_more_qps(retests, probe) : probe, 1);
    }
}

static void probe_slowness(struct retests *retests, const struct cause *cause)
{
    const struct inference *inference = retests->inference;
    const struct settings *settings = &retests->baseline->record->settings;
    bool is_steady =
        cause->term->presence >= marginal_presence && cause->term->reach.last >= PERIOD_RETESTS;
    if (is_steady && settings->transport == TRANSPORT_VERBS && !settings->queue_pairs)
        try_variant(retests, cause, PERIOD_WIDE_RETESTS);
    if (is_steady && settings->memory == MEMORY_GPU)
        try_variant(retests, cause, PERIOD_HOST_MEMORY);

    /* A link that loses packets is slow too. Where nothing counts losses, pings tell the two apart.
     */
    const struct measurement *witness = witness_of(&retests->inference->incidence, cause, 0);
    uint32_t links[2];
    if (settings_has_test(settings, TEST_PING) && !witness->resends_known &&
        component_links(&retests->baseline->paths, cause->component, links) &&
        !counters_of(&retests->baseline->counters, links[0])->errors_known &&
        inference->tests.links[links[0]].retests[TEST_PING] < PING_RETESTS_OF_A_SLOW_LINK) {
        struct follow_up ping = probe_like(retests, witness);
        ask(retests,
            (struct follow_up){ping.pair, TEST_PING, 0, {.lid_offset = ping.variant.lid_offset}},
            PING_RETESTS_OF_A_SLOW_LINK);
    }
}

/* What showed only under load or in small messages is tried with full-sized streams, alone. */
static void try_streams(struct retests *retests, const struct cause *cause)
{
    for (size_t i = 0; i < LESSER(cause->results.count, BAD_RETESTS_BELIEVED); i++) {
        struct follow_up probe =
            probe_like(retests, witness_of(&retests->inference->incidence, cause, i));
        probe.size_bytes = GREATER(probe.size_bytes, streaming_bytes);
        ask(retests, probe, retests->pass < NOISE_PASSES && !results_like(retests, probe).count);
    }
}

static void probe_cause(struct retests *retests, const struct cause *cause)
{
    if (!cause->results.count || cause->effect == EFFECT_NONE || cause->effect == EFFECT_CHANGED ||
        cause->role == CAUSE_MERGED ||
        (cause->role == CAUSE_WEAK && retests->of_groups >> cause->symptom & 1))
        return;
    if (cause->symptom >= SYMPTOM_LOSS_UNDER_LOAD)
        try_streams(retests, cause);
    if (symptom_is_under_load(cause->symptom) || cause->effect == EFFECT_BUSY)
        return;
    if (cause->effect != EFFECT_FEW_QPS && cause->effect != EFFECT_SLOW_GPU)
        confirm_and_separate(retests, cause);
    if (cause->role == CAUSE_WEAK || cause->role == CAUSE_SHADOWED)
        return;
    if (cause->role == CAUSE_REPORTED &&
        component_port(&retests->baseline->paths, cause->component) != NONE)
        try_neighbours(retests, cause);
    if (cause->effect == EFFECT_SIZE)
        find_size_limit(retests, cause);
    if (cause->symptom == SYMPTOM_SLOW)
        probe_slowness(retests, cause);
}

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
        if (retests->of_groups >> leftover->symptom & 1)
            wanted = 1;
        if (leftover->retests < wanted && !settled)
            ask(retests, probe_like(retests, leftover->last->measurement),
                LESSER(wanted - leftover->retests, RETESTS_OF_A_PAIR));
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
            wish.like = with_more_qps(retests, wish.like);
        struct follow_up probe = wish.like;
        if ((fault && !(fault->good > 0) && fault->effect != EFFECT_LATE &&
             fault->effect != EFFECT_SLOW) ||
            !pair_search(&retests->search, &wish, &probe))
            continue;
        ask(retests, probe, 1);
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
            ask(&retests, probe_like(&retests, failed->measurement), 1);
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
                add_pair(pairs, witness_of(&inference->incidence, cause, turn));
    ARRAY_SORT(inference->leftovers, most_urgent_first);
    ARRAY_EACH (leftover, inference->leftovers)
        if (leftover->symptom != SYMPTOM_LATE)
            add_pair(pairs, leftover->last->measurement);
    inference_free(inference);
}
