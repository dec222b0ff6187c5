/* Reads one symptom off a series: each pair's results become a clue, or none. */
#include "inquiry.h"

enum {
    /* Beyond this, a sample of the clues tells as much, and each stands for several. */
    CLUES_MAX = 1 << 18,
    SHADOWED_MAX = 1 << 14,
    PING_BYTES = 256
};

/* A flow this much faster than a slow one clears their common links, even below the limit. */
static const double clearly_faster = 1.15;

unsigned symptom_retests_needed(enum symptom symptom)
{
    /* Noise makes one measurement in hundreds poor, and a scan has millions. A failure is rarer,
     * and each of its retests costs a timeout. */
    return symptom == SYMPTOM_FAILED || symptom == SYMPTOM_CORRUPT ? 2 : 3;
}

static bool shows(const struct hearing *hearing, const struct measurement *measurement,
                  struct norm norm)
{
    switch (hearing->symptom) {
    case SYMPTOM_FAILED:
        return measurement->status == STATUS_FAILED && measurement->failure <= FAILURE_UNREACHABLE;
    case SYMPTOM_CORRUPT:
        return measurement->failure == FAILURE_CORRUPT;
    case SYMPTOM_LOSS:
        return measurement->failure <= FAILURE_UNREACHABLE && judge_is_poor(measurement, norm);
    default:
        return measurement->status == STATUS_OK && judge_is_poor(measurement, norm);
    }
}

/* Whether the pair got smaller verbs messages through (1), failed with them (-1), or neither. */
static int smaller_messages(const struct judge *judge, struct pair pair, uint32_t size_bytes)
{
    int verdict = 0;
    uint32_t smallest = size_bytes;
    for (enum test test = TEST_LATENCY; test <= TEST_BANDWIDTH; test++) {
        for (unsigned i = 0; i < judge->record->results.size_count; i++) {
            const struct series *series = &judge->series[test][i];
            if (!series->size_bytes || series->size_bytes >= smallest)
                continue;
            struct measurement_span span = results_of_pair(series->span, pair);
            if (span.count && span.items[span.count - 1].status != STATUS_SKIPPED) {
                verdict = span.items[span.count - 1].status == STATUS_OK ? 1 : -1;
                smallest = series->size_bytes;
            }
        }
    }
    return verdict;
}

bool clues_pair_passed(const struct judge *judge, enum test test, struct pair pair)
{
    for (unsigned i = 0; i < judge->record->results.size_count; i++) {
        struct measurement_span span = results_of_pair(judge->series[test][i].span, pair);
        if (span.count && span.items[span.count - 1].status == STATUS_OK)
            return true;
    }
    return false;
}

bool clues_verbs_passed(const struct judge *judge, struct pair pair)
{
    return clues_pair_passed(judge, TEST_LATENCY, pair) ||
           clues_pair_passed(judge, TEST_BANDWIDTH, pair);
}

/* Returns false for unanswered pings between ports that verbs joins: that path is not dead. */
static bool locate_failure(const struct hearing *hearing, struct clue *clue)
{
    const struct judge *judge = hearing->inquiry->judge;
    const struct measurement *measurement = clue->measurement;
    struct pair pair = pair_of(measurement);
    clue->legs = LEG_BOTH;
    if (measurement->test == TEST_PING) {
        if (measurement->arrivals_known)
            clue->legs = measurement->ping.arrived ? LEG_BACK : LEG_OUT;
        return !clues_verbs_passed(judge, pair);
    }
    uint32_t size_bytes = hearing->series->size_bytes;
    if (measurement->failure != FAILURE_UNREACHABLE) {
        int smaller = smaller_messages(judge, pair, size_bytes);
        /* The job tries the smallest verbs message first, and calls a pair that fails it
         * unreachable. */
        bool tried_smallest = judge->record->rounds_planned &&
                              judge->record->settings.transport == TRANSPORT_VERBS &&
                              measurement->test != TEST_LOAD;
        clue->small_passed =
            smaller > 0 || (!smaller && size_bytes > PING_BYTES &&
                            (tried_smallest || clues_pair_passed(judge, TEST_PING, pair)));
        clue->needs[0] = PROVED_DATA;
    }
    if (clue->small_passed && !test_echoes(measurement->test))
        clue->legs = LEG_OUT;
    /* Both directions share a queue pair, so in one round either can take the other down. */
    struct measurement_span opposite = results_of_pair(hearing->series->span, pair_reversed(pair));
    ARRAY_EACH (other, opposite) {
        if (other->status == STATUS_FAILED &&
            measurement_time(other) == measurement_time(measurement)) {
            clue->legs = LEG_BOTH;
            clue->needs[1] = clue->needs[0];
        }
    }
    return true;
}

static bool is_sampled(const struct clue *clue, uint32_t one_in)
{
    uint64_t seed = (uint64_t)clue->measurement->src << 16 | clue->measurement->dst;
    return one_in == 1 || clue->retests || random_next(&seed) % one_in == 0;
}

static void thin(clue_list *clues, uint32_t *one_in)
{
    *one_in *= 2;
    size_t kept = 0;
    ARRAY_EACH (clue, *clues) {
        if (!is_sampled(clue, *one_in))
            continue;
        clue->weight *= clue->retests ? 1 : 2;
        clues->items[kept++] = *clue;
    }
    clues->count = kept;
}

static void file_clue(struct hearing *hearing, struct clue clue)
{
    struct inquiry *inquiry = hearing->inquiry;
    struct pair pair = pair_of(clue.measurement);
    if (!is_sampled(&clue, hearing->one_in) ||
        (clue.symptom == SYMPTOM_FAILED && !locate_failure(hearing, &clue)))
        return;
    clue.weight *= clue.retests ? 1 : (float)hearing->one_in;
    enum test test = hearing->series->test;
    /* A ping that met a dead part says nothing of a slow one before it. */
    struct cause *cause = clue.symptom == SYMPTOM_LOSS
                              ? blame_find(inquiry, SYMPTOM_FAILED, test, pair, clue.legs)
                              : NULL;
    bool unrouted = !cause && clue.symptom <= SYMPTOM_LOSS &&
                    clue.measurement->status != STATUS_OK &&
                    blame_is_unrouted(inquiry, pair, clue.legs);
    if (!cause && !unrouted)
        cause = blame_find(inquiry, clue.symptom, test, pair, clue.legs);
    if (cause)
        blame_explain(cause, &clue);
    if (unrouted)
        inquiry->unrouted = true;
    if (cause || unrouted) {
        if (hearing->shadowed.count < SHADOWED_MAX)
            *ARRAY_ADD(hearing->shadowed) = clue;
    } else if (clue.recovered) {
        *ARRAY_ADD(hearing->recovered) = clue;
    } else {
        *ARRAY_ADD(hearing->clues) = clue;
        if (hearing->clues.count % CLUES_MAX == 0)
            thin(&hearing->clues, &hearing->one_in);
    }
}

unsigned clues_lost_pings(const struct measurement *ping, unsigned legs)
{
    unsigned sent = ping->ping.sent, answered = LESSER(ping->ping.answered, sent);
    unsigned arrived = LESSER(GREATER(ping->ping.arrived, answered), sent);
    if (ping->arrivals_known == (legs == LEG_BOTH))
        return 0;
    return legs == LEG_OUT ? sent - arrived : (legs == LEG_BACK ? arrived : sent) - answered;
}

/* Where the responder counted arrivals, lost requests and lost replies are separate clues. */
static void file_losses(struct hearing *hearing, struct measurement_span span, struct clue clue)
{
    unsigned lost[LEG_BOTH + 1] = {0}, bad_retests[LEG_BOTH + 1] = {0};
    for (const struct measurement *ping = span.items; ping < span.items + span.count; ping++) {
        if (!shows(hearing, ping, (struct norm){0}))
            continue;
        for (unsigned legs = LEG_OUT; legs <= LEG_BOTH; legs++) {
            lost[legs] += clues_lost_pings(ping, legs);
            bad_retests[legs] += ping->retest && clues_lost_pings(ping, legs);
        }
    }
    for (clue.legs = LEG_OUT; clue.legs <= LEG_BOTH; clue.legs++) {
        clue.weight = (float)lost[clue.legs];
        clue.bad_retests = (uint8_t)bad_retests[clue.legs];
        if (lost[clue.legs])
            file_clue(hearing, clue);
    }
}

struct norm clues_norm(const struct hearing *hearing, const struct measurement *measurement,
                       const struct route *route)
{
    struct norm norm = judge_norm(hearing->inquiry->judge, measurement, route);
    norm.limit *= (float)hearing->discount;
    return norm;
}

static void examine(struct hearing *hearing, struct measurement_span span)
{
    enum symptom symptom = hearing->symptom;
    struct norm norm = {0};
    if (symptom == SYMPTOM_SLOW || symptom == SYMPTOM_LATE) {
        if (span.count == 1 && judge_is_plainly_good(hearing->inquiry->judge, span.items))
            return;
        struct route route;
        parts_route(hearing->parts, pair_of(span.items), &route);
        norm = clues_norm(hearing, span.items, &route);
    }
    struct clue clue = {0};
    for (const struct measurement *one = span.items; one < span.items + span.count; one++) {
        if (one->status == STATUS_SKIPPED)
            continue;
        clue.retests += one->retest;
        if (!shows(hearing, one, norm)) {
            clue.was_good |= !clue.measurement && one->status == STATUS_OK;
            /* A retest supersedes, but lost pings and damaged data have happened for good. */
            clue.recovered = symptom != SYMPTOM_LOSS && symptom != SYMPTOM_CORRUPT;
            continue;
        }
        if (!clue.measurement)
            clue.time = measurement_time(one);
        clue.measurement = one;
        clue.bad_retests += one->retest;
        clue.recovered = false;
    }
    if (!clue.measurement)
        return;
    clue.symptom = symptom;
    clue.weight = 1;
    clue.expected = norm.expected;
    clue.legs = test_echoes(hearing->series->test) ? LEG_BOTH : LEG_OUT;
    clue.needs[0] = clue.needs[1] = PROVED_ACKS;
    if (symptom == SYMPTOM_SLOW)
        clue.needs[0] = LESSER(norm.limit, clue.measurement->value * clearly_faster);
    if (symptom == SYMPTOM_LOSS)
        file_losses(hearing, span, clue);
    else
        file_clue(hearing, clue);
}

void clues_gather(struct hearing *hearing)
{
    hearing->one_in = 1;
    struct measurement_span rest = hearing->series->span;
    /* A pair's load flows ran in different company, so none supersedes another. */
    if (hearing->series->test == TEST_LOAD) {
        for (size_t i = 0; i < rest.count; i++)
            examine(hearing, (struct measurement_span){rest.items + i, 1});
        return;
    }
    while (rest.count)
        examine(hearing, results_next_pair(&rest));
}
