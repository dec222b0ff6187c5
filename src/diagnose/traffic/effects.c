#include "effects.h"

#include "../tuning.h"
#include "siblings.h"

#include <math.h>

static int by_value(const void *left, const void *right)
{
    const struct observation *a = *(const struct observation *const *)left;
    const struct observation *b = *(const struct observation *const *)right;
    int order = COMPARE(a->measurement->value, b->measurement->value);
    return order ? order : COMPARE(a, b);
}

static void gather_results(const struct context *context, uint32_t index, enum symptom symptom,
                           struct cause *cause)
{
    const struct incidence *incidence = context->incidence;
    uint32_t candidate = cause->suspect->hypothesis.candidate;
    cause->symptom = symptom;
    cause->term = &cause->suspect->hypothesis.terms[symptom][0];
    cause->results.count = 0;
    cause->bad = cause->bad_retests = 0;
    struct crossing_span crossings = incidence_crossings(incidence, candidate, symptom);
    ARRAY_EACH (crossing, crossings) {
        const struct observation *bad =
            &incidence->symptoms[symptom].bad.items[crossing->observation];
        if (context->localization->blamed[symptom][crossing->observation] != index ||
            crossing->kind == TRAFFIC_ACKS)
            continue;
        *ARRAY_ADD(cause->results) = bad;
        cause->bad += GREATER(bad->bad, 1);
        cause->bad_retests += bad->measurement->retest ? GREATER(bad->bad, 1) : 0;
    }
    ARRAY_SORT(cause->results, by_value);
    struct reach reach = reach_throughout(cause->term->reach.kinds);
    cause->good = incidence_good(incidence, candidate, symptom, reach);
    reach.first = PERIOD_RETESTS;
    cause->good_retests = incidence_good(incidence, candidate, symptom, reach);
    /* Pings serve as retests of a failure too. */
    if (symptom == SYMPTOM_FAILED && reach.kinds == KINDS_OF_DATA) {
        double pings = incidence_good(incidence, candidate, SYMPTOM_NO_PONG, reach);
        cause->good += pings;
        cause->good_retests += pings;
    }
}

bool *rounds_where_flows_may_have_met(const struct incidence *incidence)
{
    const struct baseline *baseline = incidence->observer.baseline;
    size_t rounds = baseline->record->results.rounds.count;
    uint32_t *slow_streams = memory_new(rounds, sizeof *slow_streams);
    bool *may_have_met = memory_new(rounds, sizeof *may_have_met);
    ARRAY_EACH (slow, incidence->symptoms[SYMPTOM_SLOW].bad)
        slow_streams[slow->measurement->round]++;
    ARRAY_EACH (slow, incidence->symptoms[SYMPTOM_SLOW].bad) {
        uint32_t round = slow->measurement->round;
        struct path path;
        baseline_trace(baseline, slow->measurement, false, &path);
        may_have_met[round] |= slow_streams[round] > 1 && (!path.known || path.guessed);
    }
    free(slow_streams);
    return may_have_met;
}

/* What the scan showed may have come of flows that met, wherever paths are unknown. */
static bool only_retests_count(const struct context *context, const struct cause *cause)
{
    if (component_kind(context->paths, cause->component) >= COMPONENT_TRUNKS)
        return true;
    struct path path;
    baseline_trace(context->baseline, cause_median(cause)->measurement, false, &path);
    if (cause->symptom != SYMPTOM_SLOW || cause->bad_retests > 0)
        return !path.known;
    size_t met = 0;
    ARRAY_EACH (bad, cause->results)
        met += context->flows_may_have_met[(*bad)->measurement->round];
    return met > (path.known ? cause->results.count / 2 : 0);
}

/* How much likelier its retests are with a fault than with the most noise that sound hosts give. */
static double score_of_retests(const struct cause *cause)
{
    double share = cause->bad_retests / (cause->bad_retests + cause->good_retests);
    return cause->bad_retests * log(share / most_retest_noise) +
           cause->good_retests * log((1 - share) / (1 - most_retest_noise));
}

/* On known paths, a component that was good in every retest is still at fault, unless its host was
 * short of processors. */
static bool is_cleared_by_retests(const struct context *context, const struct cause *cause)
{
    const struct measurement *witness = cause_median(cause)->measurement;
    const struct paths *paths = context->paths;
    if (!(cause->good_retests > 0))
        return false;
    if (only_retests_count(context, cause))
        return cause->bad_retests < least_presence * cause->good_retests ||
               cause->bad_retests < BAD_RETESTS_BELIEVED;
    return !(cause->bad_retests > 0) && component_port(paths, cause->component) != NONE &&
           (context->evidence->starved[paths->ports[witness->src].host] ||
            context->evidence->starved[paths->ports[witness->dst].host] ||
            (cause->symptom != SYMPTOM_LATE && !(cause->term->gbps > 0)));
}

const struct others_traffic *cause_others_traffic(const struct direct_evidence *evidence,
                                                  const struct cause *cause)
{
    const struct others_traffic *others = direct_evidence_others(evidence, cause->component);
    struct path path;
    baseline_trace(evidence->baseline, cause_median(cause)->measurement, false, &path);
    /* An unknown path may cross any link between switches. */
    bool anywhere =
        !path.known && evidence->busiest_trunk != NONE &&
        (cause->good > 0 || component_port(&evidence->baseline->paths, cause->component) == NONE);
    const struct others_traffic *busiest =
        anywhere ? &evidence->others.items[evidence->busiest_trunk] : NULL;
    return busiest && (!others || busiest->gbps > others->gbps) ? busiest : others;
}

bool cause_failed_only_once(const struct cause *cause)
{
    if (cause->symptom != SYMPTOM_FAILED || cause->bad_retests > 0 || !(cause->good_retests > 0))
        return false;
    uint32_t first = pair_connection_key(measurement_pair(cause->results.items[0]->measurement));
    ARRAY_EACH (bad, cause->results)
        if (pair_connection_key(measurement_pair((*bad)->measurement)) != first)
            return false;
    return true;
}

bool cause_is_marginal(const struct cause *cause)
{
    return symptom_is_slowness(cause->symptom) &&
           cause_median(cause)->measurement->value >
               marginal_share * cause_median(cause)->norm.limit;
}

/* Whether it was bad only in the scan, where other flows may have crossed it at the same time:
 * the plan puts several on a trunk that is fast enough, and cannot keep unknown paths apart. */
static bool is_bad_only_when_shared(const struct context *context, const struct cause *cause)
{
    const struct measurement *witness = cause_median(cause)->measurement;
    struct path path;
    baseline_trace(context->baseline, witness, false, &path);
    double flow_gbps = rates_of_ports(&context->baseline->rates, path.pair);
    return !(cause->bad_retests > 0) && cause->good_retests > 0 &&
           component_port(context->paths, cause->component) == NONE &&
           (!path.known || path.trunk_gbps >= 2 * flow_gbps);
}

static enum sibling_test sibling_test_of(const struct context *context, const struct cause *cause)
{
    bool only_together = !(cause->bad_retests > 0) &&
                         (cause->good_retests > 0 || cause->symptom == SYMPTOM_SLOW_UNDER_LOAD);
    return only_together && symptom_is_slowness(cause->symptom)
               ? siblings_test(context->baseline, cause)
               : SIBLINGS_UNRELATED;
}

/* Until the retests say otherwise, a shared limit is the likelier reason for whole hosts. A trunk
 * that siblings share would hold them back just as their host would. */
static bool shares_a_limit(const struct context *context, const struct cause *cause)
{
    enum component_kind kind = component_kind(context->paths, cause->component);
    bool whole_hosts =
        kind == COMPONENT_NETWORK || kind == COMPONENT_HOST || kind == COMPONENT_ADAPTER;
    enum sibling_test test = sibling_test_of(context, cause);
    if (test == SIBLINGS_SLOW)
        return whole_hosts || !is_bad_only_when_shared(context, cause);
    return whole_hosts && (test == SIBLINGS_DUE || test == SIBLINGS_UNFAIR);
}

static enum effect effect_of_slowness(const struct context *context, const struct cause *cause)
{
    const struct observation *median = cause_median(cause);
    const struct term *term = cause->term;
    double gbps = median->measurement->value;
    const struct others_traffic *others = cause_others_traffic(context->evidence, cause);
    double share = cause->bad / (cause->bad + cause->good);
    double slack = share < most_results ? passing_traffic_slack : others_traffic_slack;
    if (others && slack * others->gbps >= share * (median->norm.expected - gbps))
        return EFFECT_BUSY;
    if (cause_is_marginal(cause) && share < marginal_presence &&
        (cause_has_ended(cause) || term->reach.last == PERIOD_COUNT - 1))
        return EFFECT_NONE;
    bool of_hosts = component_port(context->paths, cause->component) != NONE ||
                    component_kind(context->paths, cause->component) == COMPONENT_NETWORK;
    if (term->reach.last == PERIOD_LAST_RETESTS && !term->reach.first &&
        term->presence >= marginal_presence && of_hosts && cause->bad_retests > 0)
        return EFFECT_FEW_QPS;
    if (term->reach.last == PERIOD_WIDE_RETESTS && of_hosts && cause->bad_retests > 0)
        return EFFECT_SLOW_GPU;
    if (shares_a_limit(context, cause))
        return EFFECT_SHARED_LIMIT;
    if (is_cleared_by_retests(context, cause))
        return EFFECT_NONE;
    return cause->symptom == SYMPTOM_SLOW_WHEN_SMALL ? EFFECT_SLOW_WHEN_SMALL : EFFECT_SLOW;
}

/* A stream that is spread over all paths then fails where small messages, on one, get through. */
static bool may_spread_over_a_dead_link(const struct context *context)
{
    return !context->paths->tables_hold &&
           context->incidence->symptoms[SYMPTOM_NO_PONG].bad.count >= BAD_RETESTS_BELIEVED;
}

static enum effect effect_of(const struct context *context, const struct cause *cause)
{
    const struct hypothesis *hypothesis = &cause->suspect->hypothesis;
    const struct term *term = cause->term;
    bool damages =
        direct_evidence_damaged(context->evidence, cause->component) >= damaged_packets_believed;
    bool loses =
        damages || hypothesis_gain(hypothesis, SYMPTOM_LOST_PINGS) > naming_gain ||
        hypothesis_gain(hypothesis, SYMPTOM_RESENDS) > hypothesis_gain(hypothesis, SYMPTOM_FAILED);
    switch (cause->symptom) {
    case SYMPTOM_CORRUPT:
        return EFFECT_CORRUPTING;
    case SYMPTOM_FAILED:
        if (loses && cause->good > 0)
            return EFFECT_LOSSY;
        return term->reach.kinds == KINDS_OF_DATA || may_spread_over_a_dead_link(context)
                   ? EFFECT_DEAD
                   : EFFECT_SIZE;
    case SYMPTOM_NO_PONG:
        if (cause->good > 0)
            return term->permanent && !loses ? EFFECT_DEAD : EFFECT_LOSSY;
        return baseline_verbs_passed(context->baseline,
                                     measurement_pair(cause_median(cause)->measurement))
                   ? EFFECT_NO_PINGS
                   : EFFECT_DEAD;
    case SYMPTOM_RESENDS:
        return !damages && is_bad_only_when_shared(context, cause) ? EFFECT_LOSS_UNDER_LOAD
                                                                   : EFFECT_LOSSY;
    case SYMPTOM_LOST_PINGS:
        return EFFECT_LOSSY;
    case SYMPTOM_LATE:
        if (cause_others_traffic(context->evidence, cause))
            return EFFECT_BUSY;
        return is_cleared_by_retests(context, cause) ? EFFECT_NONE : EFFECT_LATE;
    case SYMPTOM_LOSS_UNDER_LOAD:
        return damages ? EFFECT_LOSSY : EFFECT_LOSS_UNDER_LOAD;
    default:
        return damages ? EFFECT_LOSSY : effect_of_slowness(context, cause);
    }
}

/* The most telling symptom names the effect, unless its evidence is slight or it is harmless. What
 * is harmless does not count towards the score. */
void effect_find(const struct context *context, uint32_t index, struct cause *cause)
{
    const struct hypothesis *hypothesis = &cause->suspect->hypothesis;
    enum symptom named = SYMPTOM_COUNT, strongest = SYMPTOM_CORRUPT;
    double gain_to_rename = 0; /* what a less telling symptom needs, to name it instead */
    for (enum symptom symptom = 0; symptom < SYMPTOM_COUNT; symptom++) {
        double gain = hypothesis_gain(hypothesis, symptom);
        strongest = gain > hypothesis_gain(hypothesis, strongest) ? symptom : strongest;
        if (!(gain > 0))
            continue;
        gather_results(context, index, symptom, cause);
        /* A large message takes long on a slow link, which is then the plainer name for it. */
        if (symptom == SYMPTOM_LATE && hypothesis_gain(hypothesis, SYMPTOM_SLOW) > 0 &&
            cause->results.count &&
            baseline_series(context->baseline, cause_median(cause)->measurement)->size_bytes >
                largest_delay_bytes)
            continue;
        if (cause->results.count && effect_of(context, cause) == EFFECT_NONE) {
            cause->score -= gain;
        } else if (cause->results.count && gain > gain_to_rename) {
            named = symptom;
            gain_to_rename = gain < naming_gain              ? gain
                             : cause_failed_only_once(cause) ? fault_score
                                                             : INFINITY;
        }
    }
    gather_results(context, index, named == SYMPTOM_COUNT ? strongest : named, cause);
    cause->when_shared = named == SYMPTOM_SLOW && is_bad_only_when_shared(context, cause);
    /* The load test then tells what the link can carry. */
    if (cause->when_shared && hypothesis_gain(hypothesis, SYMPTOM_SLOW_UNDER_LOAD) > naming_gain) {
        gather_results(context, index, SYMPTOM_SLOW_UNDER_LOAD, cause);
        if (!cause->results.count)
            gather_results(context, index, SYMPTOM_SLOW, cause);
    }
    cause->effect = named == SYMPTOM_COUNT ? EFFECT_NONE : effect_of(context, cause);
    cause->needs_siblings = cause->results.count && cause->bad >= BAD_RETESTS_BELIEVED - 1 &&
                            sibling_test_of(context, cause) == SIBLINGS_DUE;
    if (cause->effect == EFFECT_SLOW && cause->good_retests > 0 &&
        only_retests_count(context, cause))
        cause->score = LESSER(cause->score, score_of_retests(cause));
    uint32_t links[2];
    if (component_links(context->paths, cause->component, links) &&
        context->evidence->status[links[0]])
        cause->effect = EFFECT_CHANGED;
}
