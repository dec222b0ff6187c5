#include "cause_probes.h"

#include "../tuning.h"
#include "siblings.h"

#include <math.h>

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
            cause_witness(&retests->inference->incidence, cause, retests->pass + i);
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
            probe_ask(retests, probe, 1);
        else if (avoid == NONE && cause->role != CAUSE_SHADOWED)
            probe_ask(retests, wish.like, 1);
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
    bool has_gone = cause_has_gone(cause);
    /* One that was seldom there takes longer to meet again. */
    if (retested >= RETESTS_OF_A_COMPONENT ||
        (has_gone &&
         retested * cause->term->presence >= GOOD_RESULTS_CLEARING * permanent_presence))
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
    /* Several bad paths of one port are each other's probes, and would be tried without end. */
    if (cause->role == CAUSE_UNPLACED &&
        (cause->candidate->kind != CANDIDATE_PATH || cause->bad_retests >= 2 * proof))
        return;
    ARRAY_EACH (rival, cause->suspect->rivals) {
        unsigned times = (probes_to_meet(cause, 1) + 1) / 2;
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
        probe_like(retests, cause_witness(&retests->inference->incidence, cause, 0));
    bool sends = paths->ports[probe.pair.src].host == paths->ports[port].host;
    for (size_t step = 1, tried = 0;
         paths->ports[port].leaf == NONE && step < ports && tried < NEIGHBOURS_TRIED; step++) {
        uint16_t peer = (uint16_t)((port + (step % 2 ? (step + 1) / 2 : ports - step / 2)) % ports);
        if (!roster_pair_is_tested(paths->roster, port, peer))
            continue;
        tried++;
        probe.pair = sends ? (struct pair){port, peer} : (struct pair){peer, port};
        probe_ask(retests, probe,
                  !probe_results(retests, probe).count &&
                      !settings_limits_retests(paths->settings));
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
        struct measurement_span tried = probe_results(retests, probe);
        probe_ask(retests, probe, !tried.count);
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
    double bad = incidence_bad(incidence, candidate, SYMPTOM_SLOW, reach);
    double good = incidence_good(incidence, candidate, SYMPTOM_SLOW, reach);
    /* One pair cannot speak for a whole network, since it may cross a slow link too. */
    unsigned at_first =
        component_kind(&retests->baseline->paths, cause->component) >= COMPONENT_TRUNKS
            ? BAD_RETESTS_BELIEVED
            : 1;
    for (unsigned i = 0; bad < good + at_first && good < PROBES_OF_A_COMPONENT_A_PASS &&
                         i < (good > 0 ? PROBES_OF_A_COMPONENT_A_PASS : at_first);
         i++) {
        struct follow_up probe = probe_like(retests, cause_witness(incidence, cause, i));
        probe.variant.host_memory = period == PERIOD_HOST_MEMORY;
        probe_ask(retests,
                  period == PERIOD_WIDE_RETESTS ? probe_with_more_qps(retests, probe) : probe, 1);
    }
}

static void probe_slowness(struct retests *retests, const struct cause *cause)
{
    const struct inference *inference = retests->inference;
    const struct settings *settings = &retests->baseline->record->settings;
    bool is_steady = cause->term->presence >= marginal_presence && !cause_has_ended(cause);
    if (is_steady && settings->transport == TRANSPORT_VERBS && !settings->queue_pairs)
        try_variant(retests, cause, PERIOD_WIDE_RETESTS);
    if (is_steady && settings->memory == MEMORY_GPU)
        try_variant(retests, cause, PERIOD_HOST_MEMORY);

    /* A link that loses packets is slow too. Where nothing counts losses, pings tell the two apart.
     */
    const struct measurement *witness = cause_witness(&retests->inference->incidence, cause, 0);
    uint32_t links[2], pings = 0;
    unsigned link_count = component_links(&retests->baseline->paths, cause->component, links);
    for (unsigned i = 0; i < link_count; i++)
        pings = GREATER(pings, inference->tests.links[links[i]].retests[TEST_PING]);
    if (settings_has_test(settings, TEST_PING) && !witness->resends_known && link_count &&
        !counters_of(&retests->baseline->counters, links[0])->errors_known &&
        pings < PING_RETESTS_OF_A_SLOW_LINK) {
        struct follow_up ping = probe_like(retests, witness);
        probe_ask(
            retests,
            (struct follow_up){ping.pair, TEST_PING, .variant.lid_offset = ping.variant.lid_offset},
            PING_RETESTS_OF_A_SLOW_LINK);
    }
}

/* What showed only under load or in small messages is tried with full-sized streams, alone. */
static void try_streams(struct retests *retests, const struct cause *cause)
{
    for (size_t i = 0; i < LESSER(cause->results.count, BAD_RETESTS_BELIEVED); i++) {
        struct follow_up probe =
            probe_like(retests, cause_witness(&retests->inference->incidence, cause, i));
        probe.size_bytes = GREATER(probe.size_bytes, streaming_bytes);
        probe_ask(retests, probe,
                  retests->pass < NOISE_PASSES && !probe_results(retests, probe).count);
    }
}

void probe_cause(struct retests *retests, const struct cause *cause)
{
    if (!cause->results.count || cause->effect == EFFECT_NONE || cause->effect == EFFECT_CHANGED ||
        cause->role == CAUSE_MERGED || cause->role == CAUSE_SPREAD ||
        (cause->role == CAUSE_WEAK && retests->of_groups >> cause->symptom & 1))
        return;
    for (unsigned i = 0; cause->needs_siblings && i < SLOW_RETESTS_OF_SIBLINGS; i++)
        siblings_add_group(retests->baseline, cause, retests->list);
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
