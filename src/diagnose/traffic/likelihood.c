#include "likelihood.h"

#include "../tuning.h"

#include <math.h>

/* The chances that an outcome is no worse than the one observed, and that it is better. Their
 * difference is the chance of the one observed. As the worst cause decides, those of independent
 * causes multiply. A failure is the worst outcome, so a sure cause of it has 1 and 0. */
struct chances {
    double no_worse, better;
};

struct outcome {
    struct chances all;      /* under the noise and the hypotheses added */
    struct chances any_rate; /* under a sure cause that sets no particular rate */
    float log_gbps;
    float extra_noise; /* what the observation's own circumstances add to the noise */
};

/* With a presence p, a term multiplies an observation's likelihood by 1 + p * gain. */
struct weighted_gain {
    double gain, weight;
};

static const struct {
    const double *noise, *most_noise;
} symptoms[SYMPTOM_COUNT] = {
    [SYMPTOM_CORRUPT] = {&noise_of_corruption, &noise_of_corruption},
    [SYMPTOM_FAILED] = {&noise_of_failures, &noise_of_failures},
    [SYMPTOM_NO_PONG] = {&noise_of_no_pongs, &most_loss_noise},
    [SYMPTOM_RESENDS] = {&noise_of_loss, &most_loss_noise},
    [SYMPTOM_LOST_PINGS] = {&noise_of_loss, &most_loss_noise},
    [SYMPTOM_SLOW] = {&noise_of_rates, &most_rate_noise},
    [SYMPTOM_LATE] = {&noise_of_rates, &most_rate_noise},
    [SYMPTOM_LOSS_UNDER_LOAD] = {&noise_of_loss, &most_loss_noise},
    [SYMPTOM_SLOW_UNDER_LOAD] = {&noise_under_load, &most_rate_noise},
    [SYMPTOM_SLOW_WHEN_SMALL] = {&noise_of_rates, &most_rate_noise},
};

static double prior_cost(const struct baseline *baseline, const struct candidate *candidate)
{
    const struct paths *paths = &baseline->paths;
    bool links_can_be_named = paths->tables_hold && baseline->routing != ROUTING_UNKNOWN;
    double cost = log(2.0 + (double)paths->link_count) + fault_cost;
    if (candidate->kind != CANDIDATE_COMPONENT)
        return cost + (candidate->kind == CANDIDATE_ENTRY ? table_entry_cost : single_path_cost);
    enum component_kind kind = component_kind(paths, candidate->component);
    if (kind <= COMPONENT_CABLE)
        return cost + (kind == COMPONENT_CABLE ? cable_cost : 0);
    return cost + (kind <= COMPONENT_HOST ? device_cost
                   : kind < COMPONENT_TRUNKS
                       ? (links_can_be_named ? link_set_cost : unknown_link_cost)
                       : network_cost);
}

/* Falls smoothly from 1 to 0 around a distance of 0, with tails that forgive an outlier. */
static double step_down(double distance)
{
    double z = 3 * distance / same_rate_width;
    return 0.5 - 0.5 * z / sqrt(1 + z * z);
}

/* Under a sure cause that holds streams to this rate, or with 0 to none in particular. */
static struct chances chances_under(const struct outcome *outcome, double gbps, double log_gbps)
{
    struct chances any = outcome->any_rate;
    if (!(gbps > 0))
        return any;
    double above = outcome->log_gbps - log_gbps, stray = stray_rate_share;
    return (struct chances){(1 - stray) * step_down(above - same_rate_width) + stray * any.no_worse,
                            (1 - stray) * step_down(above + same_rate_width) + stray * any.better};
}

static void combine(struct chances *all, struct chances cause, double presence, bool removing)
{
    double no_worse = 1 - presence * (1 - cause.no_worse),
           better = 1 - presence * (1 - cause.better);
    all->no_worse *= removing ? 1 / no_worse : no_worse;
    all->better *= removing ? 1 / better : better;
}

static double chance_of(struct chances chances)
{
    return fmax(chances.no_worse - chances.better, 1e-300);
}

static void clear(struct likelihood *likelihood, enum symptom symptom)
{
    for (size_t i = 0; i < likelihood->incidence->symptoms[symptom].bad.count; i++) {
        struct outcome *outcome = &likelihood->outcomes[symptom][i];
        outcome->all = (struct chances){1, 1 - outcome->extra_noise};
        combine(&outcome->all, outcome->any_rate, likelihood->noise[symptom], false);
    }
}

static struct outcome outcome_of(const struct direct_evidence *evidence, enum symptom symptom,
                                 const struct observation *observation)
{
    const struct measurement *one = observation->measurement;
    struct outcome outcome = {.any_rate = {1, 0}};
    if (symptom == SYMPTOM_SLOW) {
        double share = one->value / observation->norm.limit, width = exp(same_rate_width);
        outcome.any_rate = (struct chances){1 - pow(share / width, any_rate_exponent),
                                            1 - pow(fmin(share * width, 1), any_rate_exponent)};
        outcome.log_gbps = logf(one->value);
    }
    if (symptom_is_slowness(symptom))
        outcome.extra_noise =
            (float)(marginal_chance *
                    exp((one->value / observation->norm.limit - 1) / marginal_width));
    if ((symptom_is_slowness(symptom) || symptom == SYMPTOM_LATE) &&
        evidence->starved[evidence->baseline->paths.ports[one->src].host])
        outcome.extra_noise += (float)(starved_host_chance * chance_of(outcome.any_rate));
    return outcome;
}

void likelihood_start(const struct incidence *incidence, struct likelihood *likelihood)
{
    *likelihood = (struct likelihood){.incidence = incidence};
    for (enum symptom symptom = 0; symptom < SYMPTOM_COUNT; symptom++) {
        const struct symptom_incidence *of = &incidence->symptoms[symptom];
        likelihood->outcomes[symptom] = memory_new(of->bad.count, sizeof(struct outcome));
        for (size_t i = 0; i < of->bad.count; i++)
            likelihood->outcomes[symptom][i] =
                outcome_of(incidence->observer.evidence, symptom, &of->bad.items[i]);
        likelihood->noise[symptom] = *symptoms[symptom].noise;
        clear(likelihood, symptom);
    }
    likelihood_refit_noise(likelihood);
}

void likelihood_free(struct likelihood *likelihood)
{
    for (enum symptom symptom = 0; symptom < SYMPTOM_COUNT; symptom++)
        free(likelihood->outcomes[symptom]);
    ARRAY_FREE(likelihood->scratch);
}

/* Retests go where faults are suspected, so only the scan shows how common noise is. */
void likelihood_refit_noise(struct likelihood *likelihood)
{
    for (enum symptom symptom = 0; symptom < SYMPTOM_COUNT; symptom++) {
        const struct symptom_incidence *of = &likelihood->incidence->symptoms[symptom];
        double by_noise = noise_prior_count * *symptoms[symptom].noise;
        for (size_t i = 0; i < of->bad.count; i++) {
            const struct outcome *outcome = &likelihood->outcomes[symptom][i];
            double share =
                likelihood->noise[symptom] * chance_of(outcome->any_rate) / chance_of(outcome->all);
            by_noise +=
                of->bad.items[i].measurement->retest ? 0 : of->bad.items[i].bad * fmin(share, 1);
        }
        likelihood->noise[symptom] =
            fmin(fmax(by_noise / (noise_prior_count + of->scan_results), *symptoms[symptom].noise),
                 *symptoms[symptom].most_noise);
        clear(likelihood, symptom);
    }
}

static double gain_at(const struct likelihood *likelihood, double good, double presence)
{
    double gain = good * log1p(-presence);
    ARRAY_EACH (one, likelihood->scratch)
        gain += one->weight * log1p(presence * one->gain);
    return gain;
}

static double slope_at(const struct likelihood *likelihood, double good, double presence)
{
    double slope = -good / (1 - presence);
    ARRAY_EACH (one, likelihood->scratch)
        slope += one->weight * one->gain / (1 + presence * one->gain);
    return slope;
}

/* The gain is concave in the presence, which is sought on a logarithmic scale. */
static void fit_presence(const struct likelihood *likelihood, double bad, double good,
                         struct term *term)
{
    double low = 1e-4, high = permanent_presence;
    if (slope_at(likelihood, good, low) <= 0)
        return;
    term->gain = (float)gain_at(likelihood, good, high);
    term->presence = (float)high;
    term->permanent = true;
    if (slope_at(likelihood, good, high) >= 0)
        return;
    for (int step = 0; step < 10; step++) {
        double middle = sqrt(low * high);
        *(slope_at(likelihood, good, middle) > 0 ? &low : &high) = middle;
    }
    double gain = gain_at(likelihood, good, low) - presence_cost - 0.5 * log1p(bad);
    if (gain > term->gain)
        *term = (struct term){term->reach, (float)low, term->gbps, (float)gain, false};
}

static struct term fit_term(struct likelihood *likelihood, uint32_t candidate, enum symptom symptom,
                            struct reach reach, double gbps)
{
    const struct incidence *incidence = likelihood->incidence;
    struct crossing_span crossings = incidence_crossings(incidence, candidate, symptom);
    double bad = 0, log_gbps = gbps > 0 ? log(gbps) : 0;
    likelihood->scratch.count = 0;
    ARRAY_EACH (crossing, crossings) {
        if (!reach_has(reach, *crossing))
            continue;
        const struct outcome *outcome = &likelihood->outcomes[symptom][crossing->observation];
        struct chances with = outcome->all;
        combine(&with, chances_under(outcome, gbps, log_gbps), 1, false);
        double weight = incidence->symptoms[symptom].bad.items[crossing->observation].bad;
        *ARRAY_ADD(likelihood->scratch) =
            (struct weighted_gain){chance_of(with) / chance_of(outcome->all) - 1, weight};
        bad += weight;
    }
    struct term term = {.reach = reach, .gbps = (float)gbps};
    bool is_selective = reach.kinds != KINDS_OF_DATA && reach.kinds != 1 << TRAFFIC_ACKS;
    /* A flow that need not go faster than the rate says nothing against it. */
    for (unsigned kind = 0; gbps > 0 && kind < TRAFFIC_ACKS; kind++)
        if (incidence->observer.rate_limits[kind] * (1 + same_rate_width) < gbps)
            reach.kinds &= ~(1U << kind);
    if (bad > 0)
        fit_presence(likelihood, bad, incidence_good(incidence, candidate, symptom, reach), &term);
    term.gain -=
        (float)(symptom_cost + (is_selective ? selective_cost : 0) +
                (reach_is_throughout(reach) ? 0 : time_span_cost) + (gbps > 0 ? rate_cost : 0));
    return term.gain > 0 ? term : (struct term){0};
}

/* From the first bad result that is still unexplained to the last, and on to the next good ones.
 * Bad retests that are as rare as noise do not stretch it. */
static struct reach time_span(const struct likelihood *likelihood, uint32_t candidate,
                              enum symptom symptom, uint8_t kinds)
{
    const struct incidence *incidence = likelihood->incidence;
    struct crossing_span crossings = incidence_crossings(incidence, candidate, symptom);
    struct reach span = {kinds, PERIOD_COUNT, 0};
    struct reach retests = {kinds, PERIOD_RETESTS, PERIOD_COUNT - 1};
    bool by_chance = symptom > SYMPTOM_FAILED &&
                     incidence_bad(incidence, candidate, symptom, retests) <
                         least_presence * incidence_good(incidence, candidate, symptom, retests);
    ARRAY_EACH (crossing, crossings) {
        if (kinds >> crossing->kind & 1 && !(by_chance && crossing->period >= PERIOD_RETESTS) &&
            chance_of(likelihood->outcomes[symptom][crossing->observation].all) < 0.5) {
            span.first = LESSER(span.first, (uint8_t)crossing->period);
            span.last = GREATER(span.last, (uint8_t)crossing->period);
        }
    }
    if (span.first > span.last)
        return span;
    while (span.first && !incidence_good(incidence, candidate, symptom,
                                         (struct reach){kinds, span.first - 1, span.first - 1}))
        span.first--;
    while (span.last + 1 < PERIOD_COUNT &&
           !incidence_good(incidence, candidate, symptom,
                           (struct reach){kinds, span.last + 1, span.last + 1}))
        span.last++;
    return span;
}

/* Up to three rates around which the slow results that are still unexplained gather. */
static unsigned likely_rates(const struct likelihood *likelihood, struct crossing_span crossings,
                             double *rates)
{
    float sample[33];
    value_list values = {sample, 0, COUNT_OF(sample)};
    const struct observation *bad = likelihood->incidence->symptoms[SYMPTOM_SLOW].bad.items;
    for (size_t i = 0; i < crossings.count; i += crossings.count / values.capacity + 1) {
        struct crossing crossing = crossings.items[i];
        if (crossing.kind != TRAFFIC_ACKS &&
            chance_of(likelihood->outcomes[SYMPTOM_SLOW][crossing.observation].all) < 0.5)
            sample[values.count++] = bad[crossing.observation].measurement->value;
    }
    values_sort(&values);
    static const double fractions[] = {0.5, 0.15, 0.85};
    unsigned count = 0;
    for (size_t i = 0; values.count > 1 && i < COUNT_OF(fractions); i++) {
        rates[count] = values_quantile(&values, fractions[i]);
        count += !i || fabs(rates[count] / rates[0] - 1) > same_rate_width / 2;
    }
    return count;
}

/* Always slow on the usual number of queue pairs, and mostly fast on more. The retests that stay
 * slow then have another cause. */
static bool is_cured_by_queue_pairs(const struct incidence *incidence, uint32_t candidate)
{
    struct reach usual = {KINDS_OF_DATA, 0, PERIOD_LAST_RETESTS};
    struct reach wide = {KINDS_OF_DATA, PERIOD_WIDE_RETESTS, PERIOD_WIDE_RETESTS};
    double good = incidence_good(incidence, candidate, SYMPTOM_SLOW, wide);
    return good > 0 && !(incidence_good(incidence, candidate, SYMPTOM_SLOW, usual) > 0) &&
           good > incidence_bad(incidence, candidate, SYMPTOM_SLOW, wide);
}

static struct term fit_symptom(struct likelihood *likelihood, uint32_t candidate,
                               enum symptom symptom)
{
    struct crossing_span crossings = incidence_crossings(likelihood->incidence, candidate, symptom);
    struct term best = {0};
    double rates[4] = {0};
    unsigned rate_count =
        1 + (symptom == SYMPTOM_SLOW ? likely_rates(likelihood, crossings, rates + 1) : 0);
    static const uint8_t kinds[] = {KINDS_OF_DATA, KINDS_FROM(TRAFFIC_LARGE),
                                    KINDS_FROM(TRAFFIC_512), KINDS_FROM(TRAFFIC_1024),
                                    KINDS_FROM(TRAFFIC_2048)};
    size_t choices = symptom == SYMPTOM_FAILED    ? COUNT_OF(kinds)
                     : symptom == SYMPTOM_CORRUPT ? 2
                                                  : 1;
    for (size_t choice = 0; crossings.count && choice < choices; choice++) {
        struct reach reaches[] = {reach_throughout(kinds[choice]),
                                  time_span(likelihood, candidate, symptom, kinds[choice])};
        unsigned reach_count =
            1 + (reaches[1].first <= reaches[1].last && !reach_is_throughout(reaches[1]));
        if (symptom == SYMPTOM_SLOW && is_cured_by_queue_pairs(likelihood->incidence, candidate)) {
            reaches[0].last = PERIOD_LAST_RETESTS;
            reach_count = 1;
        }
        for (unsigned i = 0; i < rate_count * reach_count; i++) {
            struct term term = fit_term(likelihood, candidate, symptom, reaches[i / rate_count],
                                        rates[i % rate_count]);
            best = term.gain > best.gain ? term : best;
        }
    }
    return best;
}

struct hypothesis likelihood_fit(struct likelihood *likelihood, uint32_t candidate)
{
    const struct direct_evidence *evidence = likelihood->incidence->observer.evidence;
    const struct candidate *fitted = &likelihood->incidence->candidates.items[candidate];
    struct hypothesis hypothesis = {.candidate = candidate};
    for (enum symptom symptom = 0; symptom < SYMPTOM_COUNT; symptom++)
        hypothesis.terms[symptom][0] = fit_symptom(likelihood, candidate, symptom);
    double loss = hypothesis_gain(&hypothesis, SYMPTOM_RESENDS) +
                  hypothesis_gain(&hypothesis, SYMPTOM_LOST_PINGS);
    double support = direct_evidence_support(evidence, fitted->component);
    /* Acknowledgements that are lost or late slow the streams whose way back this is. */
    bool harms_acks = loss + support + hypothesis_gain(&hypothesis, SYMPTOM_FAILED) +
                          hypothesis_gain(&hypothesis, SYMPTOM_NO_PONG) +
                          hypothesis_gain(&hypothesis, SYMPTOM_LATE) >
                      naming_gain;
    hypothesis.score = support - prior_cost(evidence->baseline, fitted);
    for (enum symptom symptom = 0; symptom < SYMPTOM_COUNT; symptom++) {
        if (harms_acks)
            hypothesis.terms[symptom][1] =
                fit_term(likelihood, candidate, symptom, reach_throughout(1 << TRAFFIC_ACKS), 0);
        hypothesis.score += hypothesis.terms[symptom][0].gain + hypothesis.terms[symptom][1].gain;
    }
    if (direct_evidence_is_clean(evidence, fitted->component))
        hypothesis.score -= fmin(loss, clean_counters_cost);
    if (hypothesis_gain(&hypothesis, SYMPTOM_SLOW) > 0 && fitted->kind == CANDIDATE_COMPONENT &&
        component_kind(&evidence->baseline->paths, fitted->component) == COMPONENT_LINK &&
        direct_evidence_others(evidence, fitted->component))
        hypothesis.score += busy_support;
    return hypothesis;
}

/* NULL unless the hypothesis acts on that kind of traffic at that time. */
static const struct term *term_for(const struct hypothesis *hypothesis, enum symptom symptom,
                                   struct crossing crossing)
{
    const struct term *term = &hypothesis->terms[symptom][crossing.kind == TRAFFIC_ACKS];
    return term->gain > 0 && reach_has(term->reach, crossing) ? term : NULL;
}

static struct chances term_chances(const struct term *term, const struct outcome *outcome)
{
    return chances_under(outcome, term->gbps, term->gbps > 0 ? logf(term->gbps) : 0);
}

static void apply(struct likelihood *likelihood, const struct hypothesis *hypothesis, bool removing)
{
    for (enum symptom symptom = 0; symptom < SYMPTOM_COUNT; symptom++) {
        struct crossing_span crossings =
            incidence_crossings(likelihood->incidence, hypothesis->candidate, symptom);
        ARRAY_EACH (crossing, crossings) {
            struct outcome *outcome = &likelihood->outcomes[symptom][crossing->observation];
            const struct term *term = term_for(hypothesis, symptom, *crossing);
            if (term)
                combine(&outcome->all, term_chances(term, outcome), term->presence, removing);
        }
    }
}

void likelihood_add(struct likelihood *likelihood, const struct hypothesis *hypothesis)
{
    apply(likelihood, hypothesis, false);
}

void likelihood_remove(struct likelihood *likelihood, const struct hypothesis *hypothesis)
{
    apply(likelihood, hypothesis, true);
}

double likelihood_beside_noise(const struct likelihood *likelihood,
                               const struct hypothesis *hypothesis, enum symptom symptom,
                               struct crossing crossing)
{
    const struct outcome *outcome = &likelihood->outcomes[symptom][crossing.observation];
    const struct term *term = term_for(hypothesis, symptom, crossing);
    if (!term)
        return 0;
    return term->presence * chance_of(term_chances(term, outcome)) /
           (likelihood->noise[symptom] * chance_of(outcome->any_rate) + outcome->extra_noise);
}
