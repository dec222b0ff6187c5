#include "incidence.h"

#include "../baseline/pair_walk.h"
#include "../tuning.h"

enum {
    SPREAD_LINKS_MAX = 4
};

struct listed_crossing {
    uint32_t candidate;
    struct crossing crossing;
};
typedef ARRAY(struct listed_crossing) crossing_list;

static const struct paths *paths_of(const struct incidence *incidence)
{
    return &incidence->observer.baseline->paths;
}

static uint32_t add_candidate(struct incidence *incidence, enum candidate_kind kind,
                              uint32_t component, struct pair pair)
{
    *ARRAY_ADD(incidence->candidates) = (struct candidate){kind, component, pair, NONE, 0};
    return (uint32_t)incidence->candidates.count - 1;
}

static uint32_t add_component(struct incidence *incidence, uint32_t component)
{
    if (incidence->of_component[component] == NONE)
        incidence->of_component[component] =
            add_candidate(incidence, CANDIDATE_COMPONENT, component, (struct pair){0});
    return incidence->of_component[component];
}

/* at is an entry's switch, or NONE for the path itself. */
static uint64_t key_of(uint32_t at, struct pair pair)
{
    return (uint64_t)at << 32 | (at == NONE ? (uint32_t)pair.src << 16 : 0) | pair.dst;
}

static uint32_t switch_before(const struct paths *paths, uint32_t link)
{
    return component_id(paths, COMPONENT_SWITCH, paths->fabric->ports.items[link].node);
}

static void add_keyed(struct incidence *incidence, uint32_t at, struct pair pair)
{
    if (map_get(&incidence->of_key, key_of(at, pair)) == NONE)
        map_put(&incidence->of_key, key_of(at, pair),
                add_candidate(incidence, at == NONE ? CANDIDATE_PATH : CANDIDATE_ENTRY, at, pair));
    incidence->has_keys[pair.dst] = true;
}

static void add_path(struct incidence *incidence, const struct path *path, enum symptom symptom)
{
    uint32_t components[PATH_COMPONENTS_MAX];
    unsigned count = path_components(paths_of(incidence), path, components);
    for (unsigned i = 0; i < count; i++)
        add_component(incidence, components[i]);
    add_keyed(incidence, NONE, path->pair);
    for (unsigned i = 2;
         symptom_is_failure(symptom) && path->end == PATH_ARRIVES && i < path->certain; i++)
        add_keyed(incidence, switch_before(paths_of(incidence), path->links[i]), path->pair);
}

static uint32_t *list_if_known(uint32_t *at, uint32_t candidate)
{
    *at = candidate;
    return at + (candidate != NONE);
}

static unsigned list_candidates(const struct incidence *incidence, const struct path *path,
                                bool with_entries, uint32_t *candidates)
{
    uint32_t components[PATH_COMPONENTS_MAX], *at = candidates;
    unsigned count = path_components(paths_of(incidence), path, components);
    for (unsigned i = 0; i < count; i++)
        at = list_if_known(at, incidence->of_component[components[i]]);
    for (unsigned i = 0; !path->known && incidence->spread.count && i < count; i++) {
        uint32_t link = map_get(&incidence->spread, components[i]);
        for (unsigned n = 0; link != NONE && n < SPREAD_LINKS_MAX; n++) {
            *at++ = link;
            link = incidence->candidates.items[link].next_spread;
        }
    }
    if (!incidence->has_keys[path->pair.dst])
        return (unsigned)(at - candidates);
    at = list_if_known(at, map_get(&incidence->of_key, key_of(NONE, path->pair)));
    for (unsigned i = 2; with_entries && i < path->certain; i++)
        at = list_if_known(
            at, map_get(&incidence->of_key,
                        key_of(switch_before(paths_of(incidence), path->links[i]), path->pair)));
    return (unsigned)(at - candidates);
}

unsigned incidence_on_path(const struct incidence *incidence, const struct path *path,
                           uint32_t *candidates)
{
    return list_candidates(incidence, path, true, candidates);
}

static void add_supported(struct incidence *incidence)
{
    const struct direct_evidence *evidence = incidence->observer.evidence;
    ARRAY_EACH (component, evidence->supported) {
        uint32_t candidate = add_component(incidence, *component);
        uint32_t set = component_spread_over(paths_of(incidence), *component);
        if (set == NONE || direct_evidence_support(evidence, *component) <
                               damaged_packets_believed * damaged_packet_support)
            continue;
        incidence->candidates.items[candidate].next_spread = map_get(&incidence->spread, set);
        map_put(&incidence->spread, set, candidate);
    }
}

/* Sampling by pair keeps the share of bad results on each component. */
static bool is_sampled(const struct measurement *measurement, uint32_t one_in)
{
    uint64_t seed = measurement_pair_key(measurement);
    return one_in == 1 || measurement->retest || random_next(&seed) % one_in == 0;
}

static void thin(struct symptom_incidence *of)
{
    of->one_in *= 2;
    size_t kept = 0;
    ARRAY_EACH (observation, of->bad)
        if (is_sampled(observation->measurement, of->one_in))
            of->bad.items[kept++] = *observation;
    of->bad.count = kept;
}

static void trace_both_ways(const struct incidence *incidence,
                            const struct measurement *measurement, struct path paths[2])
{
    baseline_trace(incidence->observer.baseline, measurement, false, &paths[0]);
    baseline_trace(incidence->observer.baseline, measurement, true, &paths[1]);
}

static void gather_bad(struct incidence *incidence, enum symptom symptom,
                       const struct series *series)
{
    struct symptom_incidence *of = &incidence->symptoms[symptom];
    ARRAY_EACH (one, series->span) {
        if (!measurement_may_show(incidence->observer.baseline, one, symptom) ||
            !is_sampled(one, of->one_in))
            continue;
        struct path paths[2];
        struct observation seen[OBSERVATIONS_MAX];
        trace_both_ways(incidence, one, paths);
        for (unsigned i = observe(&incidence->observer, one, symptom, paths, seen); i--;) {
            if (seen[i].bad > 0 && !seen[i].excuse)
                *ARRAY_ADD(of->bad) = seen[i];
            else if (seen[i].bad > 0 && of->excused.count < BAD_RESULTS_MAX)
                *ARRAY_ADD(of->excused) = seen[i];
        }
        if (of->bad.count >= BAD_RESULTS_MAX && of->one_in < BAD_RESULTS_MAX)
            thin(of);
    }
}

/* Lists each candidate that an observation crosses once, with its kind on the way out if it lies
 * on both ways. */
static void list_crossings(struct incidence *incidence, enum symptom symptom,
                           const struct observation *observation, const struct path paths[2],
                           uint32_t index, crossing_list *list)
{
    incidence->serial++;
    for (unsigned way = 0; way < 2; way++) {
        uint32_t candidates[PATH_CANDIDATES_MAX];
        if (observation->kinds[way] == TRAFFIC_NONE)
            continue;
        for (unsigned i =
                 list_candidates(incidence, &paths[way], symptom_is_failure(symptom), candidates);
             i--;) {
            struct candidate *candidate = &incidence->candidates.items[candidates[i]];
            if (candidate->seen_in != incidence->serial)
                *ARRAY_ADD(*list) = (struct listed_crossing){
                    candidates[i], {index, observation->kinds[way], observation->period}};
            candidate->seen_in = incidence->serial;
        }
    }
}

static void index_bad(struct incidence *incidence, enum symptom symptom)
{
    struct symptom_incidence *of = &incidence->symptoms[symptom];
    crossing_list list = {0};
    for (uint32_t i = 0; i < of->bad.count; i++) {
        struct path paths[2];
        trace_both_ways(incidence, of->bad.items[i].measurement, paths);
        list_crossings(incidence, symptom, &of->bad.items[i], paths, i, &list);
    }
    size_t count = incidence->candidates.count;
    of->starts = memory_new(count + 2, sizeof *of->starts);
    of->crossings = memory_new(list.count, sizeof *of->crossings);
    ARRAY_EACH (listed, list)
        of->starts[listed->candidate + 2]++;
    for (size_t i = 2; i < count + 2; i++)
        of->starts[i] += of->starts[i - 1];
    ARRAY_EACH (listed, list)
        of->crossings[of->starts[listed->candidate + 1]++] = listed->crossing;
    ARRAY_FREE(list);
    of->good_row = indices_new(count);
    uint32_t rows = 0;
    for (size_t i = 0; i < count; i++)
        if (of->starts[i + 1] > of->starts[i])
            of->good_row[i] = rows++;
    of->good = memory_new(rows, sizeof *of->good);
}

static void count_good(struct incidence *incidence, enum symptom symptom, struct pair_walk *walk,
                       const struct measurement *one, crossing_list *list)
{
    struct symptom_incidence *of = &incidence->symptoms[symptom];
    const struct series *series = baseline_series(walk->baseline, one);
    uint32_t more = (uint32_t)(series->span.count / GOOD_RESULTS_MAX) / of->one_in + 1;
    if (!is_sampled(one, of->one_in * more))
        return;
    const struct path *paths = pair_walk_paths(walk, one);
    struct path unguessed[2];
    if (symptom_is_failure(symptom) && (paths[0].guessed || paths[1].guessed)) {
        paths = memcpy(unguessed, paths, sizeof unguessed);
        path_drop_guesses(&unguessed[0]);
        path_drop_guesses(&unguessed[1]);
    }
    struct observation seen[OBSERVATIONS_MAX];
    float weight = one->retest ? 1 : (float)more;
    for (unsigned i = observe(&incidence->observer, one, symptom, paths, seen); i--;) {
        of->scan_results += one->retest ? 0 : weight * (seen[i].good + seen[i].bad);
        list->count = 0;
        if (seen[i].good > 0)
            list_crossings(incidence, symptom, &seen[i], paths, 0, list);
        ARRAY_EACH (listed, *list)
            if (of->good_row[listed->candidate] != NONE)
                of->good[of->good_row[listed->candidate]][seen[i].period][listed->crossing.kind] +=
                    weight * seen[i].good;
    }
}

/* shown is by series: a mask of the symptoms that it can show and that have bad results. */
static void count_all_good(struct incidence *incidence, unsigned shown[TEST_COUNT][SIZES_MAX])
{
    crossing_list list = {0};
    struct pair_walk walk;
    pair_walk_start(incidence->observer.baseline, &walk);
    for (struct measurement_span of_pair; (of_pair = pair_walk_next(&walk)).count;)
        ARRAY_EACH (one, of_pair)
            for (unsigned left = shown[one->test][one->size_index]; left; left &= left - 1)
                count_good(incidence, __builtin_ctz(left), &walk, one, &list);
    ARRAY_FREE(list);
}

/* Lists the bad results of a symptom and their candidates, and marks the series to count. */
static void add_symptom(struct incidence *incidence, enum symptom symptom,
                        unsigned shown[TEST_COUNT][SIZES_MAX])
{
    const struct baseline *baseline = incidence->observer.baseline;
    struct symptom_incidence *of = &incidence->symptoms[symptom];
    of->one_in = 1;
    for (enum test test = 0; test < TEST_COUNT; test++)
        for (unsigned i = 0; i < baseline->record->results.size_count; i++)
            if (series_can_show(baseline, &baseline->series[test][i], symptom))
                gather_bad(incidence, symptom, &baseline->series[test][i]);
    for (enum test test = 0; of->bad.count && test < TEST_COUNT; test++)
        for (unsigned i = 0; i < baseline->record->results.size_count; i++)
            shown[test][i] |= series_can_show(baseline, &baseline->series[test][i], symptom)
                              << symptom;
    ARRAY_EACH (observation, of->bad) {
        struct path paths[2];
        trace_both_ways(incidence, observation->measurement, paths);
        for (unsigned way = 0; way < 2; way++)
            if (observation->kinds[way] < TRAFFIC_ACKS)
                add_path(incidence, &paths[way], symptom);
    }
}

void incidence_build(const struct direct_evidence *evidence, struct incidence *incidence)
{
    const struct baseline *baseline = evidence->baseline;
    *incidence = (struct incidence){
        .of_component = indices_new(component_count(&baseline->paths)),
        .has_keys = memory_new(baseline->record->roster.ports.count, sizeof(bool))};
    observer_start(evidence, &incidence->observer);
    add_supported(incidence);
    unsigned shown[TEST_COUNT][SIZES_MAX] = {0};
    for (enum symptom symptom = 0; symptom < SYMPTOM_COUNT; symptom++)
        add_symptom(incidence, symptom, shown);
    for (enum symptom symptom = 0; symptom < SYMPTOM_COUNT; symptom++)
        if (incidence->symptoms[symptom].bad.count)
            index_bad(incidence, symptom);
    if (incidence->candidates.count)
        count_all_good(incidence, shown);
}

void incidence_free(struct incidence *incidence)
{
    for (struct symptom_incidence *of = incidence->symptoms;
         of < incidence->symptoms + SYMPTOM_COUNT; of++) {
        ARRAY_FREE(of->bad);
        ARRAY_FREE(of->excused);
        free(of->crossings);
        free(of->starts);
        free(of->good_row);
        free(of->good);
    }
    observer_free(&incidence->observer);
    ARRAY_FREE(incidence->candidates);
    free(incidence->of_component);
    free(incidence->has_keys);
    map_free(&incidence->of_key);
    map_free(&incidence->spread);
}

struct crossing_span incidence_crossings(const struct incidence *incidence, uint32_t candidate,
                                         enum symptom symptom)
{
    const struct symptom_incidence *of = &incidence->symptoms[symptom];
    if (!of->starts)
        return (struct crossing_span){0};
    return (struct crossing_span){of->crossings + of->starts[candidate],
                                  of->starts[candidate + 1] - of->starts[candidate]};
}

unsigned incidence_bad(const struct incidence *incidence, uint32_t candidate, enum symptom symptom,
                       struct reach reach)
{
    struct crossing_span crossings = incidence_crossings(incidence, candidate, symptom);
    unsigned bad = 0;
    ARRAY_EACH (crossing, crossings)
        bad += reach_has(reach, *crossing);
    return bad;
}

double incidence_good(const struct incidence *incidence, uint32_t candidate, enum symptom symptom,
                      struct reach reach)
{
    const struct symptom_incidence *of = &incidence->symptoms[symptom];
    double good = 0;
    for (unsigned period = reach.first;
         of->good && of->good_row[candidate] != NONE && period <= reach.last; period++)
        for (unsigned kinds = reach.kinds; kinds; kinds &= kinds - 1)
            good += of->good[of->good_row[candidate]][period][__builtin_ctz(kinds)];
    return good;
}
