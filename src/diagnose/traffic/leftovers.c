#include "leftovers.h"

#include "../tuning.h"

static void count_good(const struct baseline *baseline, const struct link_tests *tests,
                       struct leftover *leftover)
{
    const struct measurement *last = leftover->last->measurement;
    /* A flow of the load test is retested alone, as a stream of the same size. */
    enum test test = last->test == TEST_LOAD ? TEST_BANDWIDTH : last->test;
    struct measurement_span span =
        results_of_pair(baseline->series[test][last->size_index].span, measurement_pair(last));
    ARRAY_EACH (one, span)
        leftover->retests += one->retest && !one->unfair && one->status != STATUS_SKIPPED &&
                             !results_round(&baseline->record->results, one)->variant.with_siblings;
    struct path path;
    baseline_trace(baseline, last, false, &path);
    leftover->fewest_good = path.known ? UINT32_MAX : 0;
    for (unsigned i = 0; i < path.certain; i++)
        leftover->fewest_good =
            LESSER(leftover->fewest_good, tests->links[path.links[i]].good_results[test]);
}

/* Several clearly bad results on one part leave a doubt, however well it retests later. What
 * excuses a host does not excuse a trunk that would hold them to the same rate. */
static bool leaves_doubt(const struct incidence *incidence, const struct cause *cause)
{
    const struct paths *paths = &incidence->observer.baseline->paths;
    bool several = cause->bad >= BAD_RETESTS_BELIEVED && !cause_is_marginal(cause);
    if (cause->effect != EFFECT_NONE)
        return several || cause->score >= doubt_score;
    ARRAY_EACH (rival, cause->suspect->rivals) {
        const struct candidate *other = &incidence->candidates.items[rival->candidate];
        uint32_t links[2];
        if (several && cause->term->gbps > 0 && rival->behind < tie_margin &&
            other->kind == CANDIDATE_COMPONENT && component_links(paths, other->component, links) &&
            link_is_trunk(paths, links[0]))
            return true;
    }
    return false;
}

/* cause is the likeliest of those that explain its results, or NULL. */
static enum fate fate_of(const struct incidence *incidence, const struct leftover *leftover,
                         const struct cause *cause)
{
    const struct baseline *baseline = incidence->observer.baseline;
    const struct symptom_incidence *of = &incidence->symptoms[leftover->symptom];
    const struct measurement *last = leftover->last->measurement;
    /* A sound pair near the threshold dips below it often, so it takes more to call it slow. */
    bool marginal = symptom_is_slowness(leftover->symptom) &&
                    last->value > marginal_share * leftover->last->norm.limit;
    bool recurs = leftover->bad_retests >= (marginal ? RETESTS_FOR_EACH_BAD : BAD_RETESTS_BELIEVED);
    bool mostly_bad =
        leftover->bad_retests > (marginal ? marginal_presence : 0.5) * leftover->retests;
    bool cleared =
        symptom_is_slowness(leftover->symptom) && leftover->retests && !leftover->bad_retests;
    bool bad = (cause && cause->role == CAUSE_UNPLACED && !cleared &&
                (!marginal || cause->candidate->kind != CANDIDATE_PATH)) ||
               (recurs && mostly_bad);
    switch (leftover->symptom) {
    case SYMPTOM_CORRUPT:
        return FATE_PERSISTENT;
    case SYMPTOM_FAILED:
    case SYMPTOM_NO_PONG:
        if (last->test == TEST_PING && baseline_verbs_passed(baseline, measurement_pair(last)))
            return FATE_INTERMITTENT;
        if (bad || recurs || mostly_bad || !leftover->retests)
            return FATE_PERSISTENT;
        /* A few datagrams may get lost, but a transfer fails only after a second of silence. */
        return last->test == TEST_PING ? FATE_INTERMITTENT : FATE_UNSETTLED;
    case SYMPTOM_LOST_PINGS:
        return bad ? FATE_PERSISTENT : FATE_INTERMITTENT;
    case SYMPTOM_LOSS_UNDER_LOAD:
        return last->status != STATUS_OK || measurement_is_poor(last, leftover->last->norm)
                   ? FATE_UNDER_LOAD
                   : FATE_PRESUMED;
    case SYMPTOM_SLOW_UNDER_LOAD:
        return last->value < least_load_share * leftover->last->norm.expected ? FATE_PERSISTENT
                                                                              : FATE_ODD;
    case SYMPTOM_LATE:
    case SYMPTOM_SLOW_WHEN_SMALL:
        if (leftover->symptom == SYMPTOM_LATE && cause && cause->role == CAUSE_UNPLACED &&
            cause->candidate->kind != CANDIDATE_PATH)
            return FATE_PERSISTENT;
        return bad ? FATE_ODD : leftover->retests ? FATE_RECOVERED : FATE_PRESUMED;
    default:
        break;
    }
    if (bad || baseline_is_imported(baseline))
        return FATE_PERSISTENT;
    if (cause && leaves_doubt(incidence, cause))
        return FATE_UNSETTLED;
    if (leftover->retests)
        return mostly_bad ? FATE_UNSETTLED : FATE_RECOVERED;
    bool rare = (double)of->bad.count <= most_loss_noise * of->scan_results;
    return baseline->any_retests && (leftover->fewest_good || rare) ? FATE_PRESUMED
                                                                    : FATE_UNSETTLED;
}

static bool is_same_pair(const struct measurement *a, const struct measurement *b)
{
    return measurement_pair_key(a) == measurement_pair_key(b) && a->test == b->test &&
           a->size_index == b->size_index && a->test != TEST_LOAD;
}

void leftovers_find(const struct incidence *incidence, const struct localization *localization,
                    const cause_list *causes, const struct link_tests *tests,
                    leftover_list *leftovers)
{
    for (enum symptom symptom = 0; symptom < SYMPTOM_COUNT; symptom++) {
        const struct observation *bad = incidence->symptoms[symptom].bad.items;
        size_t count = incidence->symptoms[symptom].bad.count;
        for (size_t first = 0, end = 0; first < count; first = end) {
            struct leftover leftover = {.symptom = symptom};
            const struct cause *likeliest = NULL;
            for (; end < count &&
                   (end == first || is_same_pair(bad[first].measurement, bad[end].measurement));
                 end++) {
                uint32_t blamed = localization->blamed[symptom][end];
                const struct cause *cause = blamed == NONE ? NULL : &causes->items[blamed];
                const struct cause *fault =
                    causes_on_paths(incidence, localization, causes, bad[end].measurement, 0);
                if ((cause && cause->role != CAUSE_WEAK && cause->role != CAUSE_UNPLACED) ||
                    (fault && component_kind(&incidence->observer.baseline->paths,
                                             fault->component) < COMPONENT_TRUNKS))
                    continue;
                if (cause && (!likeliest || cause->score > likeliest->score))
                    likeliest = cause;
                bool is_new = !leftover.last || leftover.last->measurement != bad[end].measurement;
                leftover.bad_retests += is_new && bad[end].measurement->retest;
                leftover.bad += GREATER(bad[end].bad, 1);
                leftover.last = &bad[end];
            }
            if (!leftover.last)
                continue;
            leftover.has_suspect = likeliest && likeliest->effect != EFFECT_NONE;
            count_good(incidence->observer.baseline, tests, &leftover);
            leftover.fate = fate_of(incidence, &leftover, likeliest);
            *ARRAY_ADD(*leftovers) = leftover;
        }
    }
}
