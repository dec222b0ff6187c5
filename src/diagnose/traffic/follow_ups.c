/* What the job should measure and read again, within a fixed budget. */
#include "probing.h"

enum {
    PASSES_MAX = 10,
    /* Probes run in parallel, so a larger fabric gets more of them in the same time. */
    PROBES_A_PASS = 256,
    PORTS_FOR_EACH_FURTHER_PROBE = 8,
    TRACES_A_PASS = 1 << 17,
    SIZE_PROBE_CAUSES = 4,
    SLOW_LINK_PING_PASSES = 4,
    SUSPECT_PAIRS_MAX = 256,
    SUSPECT_PAIRS_OF_A_KIND = 32
};

static uint64_t probe_key(struct pair pair, enum test test, uint32_t size_bytes)
{
    /* Pings have no size, and no size exceeds 2^30. */
    uint64_t what = size_bytes | (uint64_t)(test == TEST_LATENCY) << 31;
    return what << 32 | (uint64_t)pair.src << 16 | pair.dst;
}

bool probing_has_asked(const struct probing *probing, struct pair pair, enum test test,
                       uint32_t size_bytes)
{
    return map_get(&probing->asked, probe_key(pair, test, size_bytes)) != NONE;
}

void probing_ask(struct probing *probing, struct pair pair, enum test test, uint32_t size_bytes)
{
    if (!probing->room || probing_has_asked(probing, pair, test, size_bytes))
        return;
    probing->room--;
    map_put(&probing->asked, probe_key(pair, test, size_bytes), 0);
    *ARRAY_ADD(*probing->follow_ups) = (struct follow_up){pair, test, size_bytes, {0}};
}

/* A size-dependent fault depends on the packet, so the possible MTUs are the sizes to try. */
static void find_size_limits(const struct inquiry *inquiry, struct probing *probing)
{
    static const uint32_t packet_bytes[] = {256, 512, 1024, 2048};
    const struct results *results = &inquiry->judge->record->results;
    unsigned causes = 0;
    ARRAY_EACH (cause, inquiry->causes) {
        if (cause->effect != EFFECT_SIZE || !cause->confirmed || causes++ >= SIZE_PROBE_CAUSES)
            continue;
        enum test test = cause->series->test;
        /* One size a pass, upwards, since each failure costs a timeout. */
        for (size_t i = 0;
             i < COUNT_OF(packet_bytes) && packet_bytes[i] < cause->series->size_bytes; i++) {
            struct measurement_span tried = results_of_pair(
                results_of_test(results, test, packet_bytes[i]), cause->witnesses[0]);
            if (!tried.count)
                probing_ask(probing, cause->witnesses[0], test, packet_bytes[i]);
            if (!tried.count || tried.items[tried.count - 1].status != STATUS_OK)
                break;
        }
    }
}

/* A link that loses packets is slow too, and pings tell the two apart. */
static void ping_slow_parts(const struct inquiry *inquiry, struct probing *probing)
{
    if (!settings_has_test(&inquiry->judge->record->settings, TEST_PING))
        return;
    ARRAY_EACH (cause, inquiry->causes) {

        unsigned lost = loss_among_witnesses(inquiry, cause).lost;
        unsigned passes =
            lost && lost < LOST_PINGS_BELIEVED ? 2 * SLOW_LINK_PING_PASSES : SLOW_LINK_PING_PASSES;
        if (cause->effect == EFFECT_SLOW && (cause->confirmed || cause->bad > 1) &&
            probing->pass < passes)
            for (unsigned i = 0; i < cause->witness_count; i++)
                probing_ask(probing, cause->witnesses[i], TEST_PING, 0);
    }
}

void diagnose_follow_ups(const struct record *record, unsigned pass, follow_up_list *follow_ups)
{
    if (pass >= PASSES_MAX)
        return;
    struct probing probing = {.follow_ups = follow_ups,
                              .pass = pass,
                              .room = PROBES_A_PASS +
                                      record->roster.ports.count / PORTS_FOR_EACH_FURTHER_PROBE,
                              .effort = TRACES_A_PASS,
                              .random = pass};
    struct judge *judge = judge_new(record);
    struct inquiry *inquiry = inquiry_hold(judge, &probing);

    find_size_limits(inquiry, &probing);
    ping_slow_parts(inquiry, &probing);
    inquiry_free(inquiry);
    judge_free(judge);
    map_free(&probing.asked);
}

static void add_pair(pair_list *pairs, struct pair pair)
{
    ARRAY_EACH (other, *pairs)
        if (other->src == pair.src && other->dst == pair.dst)
            return;
    if (pairs->count < SUSPECT_PAIRS_MAX)
        *ARRAY_ADD(*pairs) = pair;
}

/* Missing bytes mean adaptive routing only if the tables have not changed. */
static void add_pairs_short_of_bytes(const struct judge *judge, pair_list *pairs)
{
    const struct series *series = judge_main_series(judge);
    if (!series || judge->routing != ROUTING_ADAPTIVE)
        return;
    size_t limit = LESSER(pairs->count + SUSPECT_PAIRS_OF_A_KIND, SUSPECT_PAIRS_MAX);
    uint64_t random = 0;
    for (size_t tries = LESSER(4 * series->span.count, 1 << 16); tries-- && pairs->count < limit;) {
        struct route route;
        parts_route(&judge->parts,
                    pair_of(&series->span.items[random_below(&random, series->span.count)]),
                    &route);
        for (unsigned i = route.count; i < route.nominal_count; i++)
            if (counters_fall_short(judge, route.parts[i]))
                add_pair(pairs, route.pair);
    }
}

/* Pairs that recovered count too: a reroute or another job may be why. */
static void add_leftovers(const struct inquiry *inquiry, bool recovered, pair_list *pairs)
{
    size_t count = 0, seen = 0;
    ARRAY_EACH (clue, inquiry->leftovers)
        count += clue->recovered == recovered;
    ARRAY_EACH (clue, inquiry->leftovers)
        if (clue->recovered == recovered && seen++ % (count / SUSPECT_PAIRS_OF_A_KIND + 1) == 0)
            add_pair(pairs, pair_of(clue->measurement));
}

void diagnose_suspect_pairs(const struct record *record, pair_list *pairs)
{
    struct judge *judge = judge_new(record);
    struct inquiry *inquiry = inquiry_hold(judge, NULL);
    for (unsigned i = 0; i < WITNESSES_MAX; i++)
        ARRAY_EACH (cause, inquiry->causes)
            if (i < cause->witness_count)
                add_pair(pairs, cause->witnesses[i]);
    add_leftovers(inquiry, false, pairs);
    add_leftovers(inquiry, true, pairs);
    add_pairs_short_of_bytes(judge, pairs);
    inquiry_free(inquiry);
    judge_free(judge);
}
