/* Takes the hypothesis that gains most, and repeats. Then each one is taken out in turn, to see
 * whether another, or several smaller ones, would do better. */
#include "localize.h"

#include "../tuning.h"

enum {
    /* The rivals of a suspect are sought on the paths of this many of its bad results. */
    PATHS_SAMPLED = 48,
    /* A candidate with this many times a suspect's bad results has other reasons for them. */
    RIVAL_SIZE_FACTOR = 32
};

struct ranked {
    uint32_t candidate;
    double score;
};
typedef ARRAY(struct ranked) ranked_list;

struct search {
    const struct incidence *incidence;
    struct likelihood likelihood;
    struct localization *found;
    uint32_t *listed_for; /* by candidate: the last review that listed it as a rival */
    uint32_t reviews;
    /* Of the last review: for each symptom, the rival that gains most from it. */
    struct ranked best_for[SYMPTOM_COUNT];
};

static int best_first(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;
    return a->score != b->score ? COMPARE(b->score, a->score) : COMPARE(a->candidate, b->candidate);
}

static void sift_down(ranked_list *heap)
{
    for (size_t at = 0, child; (child = 2 * at + 1) < heap->count; at = child) {
        struct ranked *items = heap->items, moved = items[at];
        child += child + 1 < heap->count && best_first(&items[child + 1], &items[child]) < 0;
        if (best_first(&moved, &items[child]) < 0)
            return;
        items[at] = items[child];
        items[child] = moved;
    }
}

static void adopt(struct search *search, const struct hypothesis *hypothesis)
{
    likelihood_add(&search->likelihood, hypothesis);
    search->found->suspect_of[hypothesis->candidate] = (uint32_t)search->found->suspects.count;
    ARRAY_ADD(search->found->suspects)->hypothesis = *hypothesis;
}

/* Adopts up to so many of these, best first, and returns their scores' sum. Each adoption can only
 * lower the others' scores, so one is fitted again only when it comes to the top. */
static double adopt_best(struct search *search, ranked_list *heap, size_t most)
{
    double sum = 0;
    ARRAY_SORT(*heap, best_first);
    while (most && heap->count && heap->items[0].score > 0) {
        struct ranked top = heap->items[0];
        struct hypothesis fitted = likelihood_fit(&search->likelihood, top.candidate);
        bool stands = fitted.score >= top.score - 1e-9;
        if (stands) {
            adopt(search, &fitted);
            sum += fitted.score;
            most--;
        }
        heap->items[0].score = fitted.score;
        if (stands || fitted.score <= 0)
            heap->items[0] = heap->items[--heap->count];
        sift_down(heap);
    }
    return sum;
}

static bool add_suspects(struct search *search)
{
    ranked_list ranked = {0};
    for (uint32_t candidate = 0; candidate < search->incidence->candidates.count; candidate++) {
        double score = search->found->suspect_of[candidate] == NONE
                           ? likelihood_fit(&search->likelihood, candidate).score
                           : 0;
        if (score > 0)
            *ARRAY_ADD(ranked) = (struct ranked){candidate, score};
    }
    bool any = adopt_best(search, &ranked, SIZE_MAX) > 0;
    ARRAY_FREE(ranked);
    return any;
}

static size_t count_crossings(const struct incidence *incidence, uint32_t candidate)
{
    size_t count = 0;
    for (enum symptom symptom = 0; symptom < SYMPTOM_COUNT; symptom++)
        count += incidence_crossings(incidence, candidate, symptom).count;
    return count;
}

static void add_rival(struct search *search, uint32_t candidate, ranked_list *rivals)
{
    struct hypothesis rival = likelihood_fit(&search->likelihood, candidate);
    *ARRAY_ADD(*rivals) = (struct ranked){candidate, rival.score};
    for (enum symptom symptom = 0; symptom < SYMPTOM_COUNT; symptom++)
        if (rival.score > 0 && hypothesis_gain(&rival, symptom) > search->best_for[symptom].score)
            search->best_for[symptom] =
                (struct ranked){candidate, hypothesis_gain(&rival, symptom)};
}

static void list_rivals_on(struct search *search, const struct observation *observation,
                           size_t most_crossings, ranked_list *rivals)
{
    for (unsigned way = 0; way < 2; way++) {
        struct path path;
        uint32_t candidates[PATH_CANDIDATES_MAX];
        baseline_trace(search->incidence->observer.baseline, observation->measurement, way, &path);
        for (unsigned i = incidence_on_path(search->incidence, &path, candidates); i--;) {
            uint32_t candidate = candidates[i];
            if (search->listed_for[candidate] != search->reviews &&
                search->found->suspect_of[candidate] == NONE &&
                count_crossings(search->incidence, candidate) <= most_crossings)
                add_rival(search, candidate, rivals);
            search->listed_for[candidate] = search->reviews;
        }
    }
}

/* The other candidates on the paths of a hypothesis' bad results, best first. */
static ranked_list list_rivals(struct search *search, const struct hypothesis *hypothesis)
{
    const struct incidence *incidence = search->incidence;
    size_t most = RIVAL_SIZE_FACTOR * (count_crossings(incidence, hypothesis->candidate) + 2);
    ranked_list rivals = {0};
    search->reviews++;
    memset(search->best_for, 0, sizeof search->best_for);
    for (enum symptom symptom = 0; symptom < SYMPTOM_COUNT; symptom++) {
        struct crossing_span crossings =
            incidence_crossings(incidence, hypothesis->candidate, symptom);
        for (size_t i = 0; hypothesis_gain(hypothesis, symptom) > 0 && i < crossings.count;
             i += crossings.count / PATHS_SAMPLED + 1)
            list_rivals_on(search,
                           &incidence->symptoms[symptom].bad.items[crossings.items[i].observation],
                           most, &rivals);
    }
    ARRAY_SORT(rivals, best_first);
    return rivals;
}

/* The good results that speak against a hypothesis, were it about this candidate. */
static double good_against(const struct incidence *incidence, const struct hypothesis *hypothesis,
                           uint32_t candidate)
{
    double good = 0;
    for (enum symptom symptom = 0; symptom < SYMPTOM_COUNT; symptom++)
        if (hypothesis_gain(hypothesis, symptom) > 0)
            good +=
                incidence_good(incidence, candidate, symptom, hypothesis->terms[symptom][0].reach);
    return good;
}

/* Two bad links of one switch look at first like a switch that is bad part of the time. They take
 * its place if they do better, and leave out most of its good results. */
static bool try_split(struct search *search, const struct hypothesis *whole,
                      const ranked_list *rivals)
{
    const struct incidence *incidence = search->incidence;
    struct localization *found = search->found;
    double good = good_against(incidence, whole, whole->candidate), good_of_parts = 0;
    double bad = 0;
    for (enum symptom symptom = 0; symptom < SYMPTOM_COUNT; symptom++)
        if (hypothesis_gain(whole, symptom) > 0)
            bad += (double)incidence_crossings(incidence, whole->candidate, symptom).count;
    if (good < (1 - most_results) / 2 * bad)
        return false;
    ranked_list parts = {0};
    ARRAY_EACH (rival, *rivals)
        if (2 * good_against(incidence, whole, rival->candidate) < good)
            *ARRAY_ADD(parts) = *rival;
    size_t before = found->suspects.count;
    bool better = adopt_best(search, &parts, SPLIT_PARTS_MAX) > whole->score;
    for (size_t i = before; i < found->suspects.count; i++)
        good_of_parts +=
            good_against(incidence, whole, found->suspects.items[i].hypothesis.candidate);
    better &= good_of_parts < most_results * good;
    while (!better && found->suspects.count > before) {
        const struct hypothesis *part = &found->suspects.items[--found->suspects.count].hypothesis;
        likelihood_remove(&search->likelihood, part);
        found->suspect_of[part->candidate] = NONE;
    }
    ARRAY_FREE(parts);
    return better;
}

/* A suspect may hold results that a rival explains better, all of them or those of one symptom.
 * Adopts such a rival, and fits the suspect to what is left. */
static bool try_rivals_first(struct search *search, struct hypothesis *own,
                             const ranked_list *rivals)
{
    for (size_t i = 0; rivals->count && i <= SYMPTOM_COUNT; i++) {
        struct ranked tried = i ? search->best_for[i - 1] : rivals->items[0];
        if (tried.score <= (i ? hypothesis_gain(own, i - 1) : 0))
            continue;
        struct hypothesis rival = likelihood_fit(&search->likelihood, tried.candidate);
        likelihood_add(&search->likelihood, &rival);
        struct hypothesis rest = likelihood_fit(&search->likelihood, own->candidate);
        likelihood_remove(&search->likelihood, &rival);
        if (rival.score + GREATER(rest.score, 0) > own->score + 1e-3) {
            adopt(search, &rival);
            *own = rest;
            return true;
        }
    }
    return false;
}

static void replace(struct search *search, struct hypothesis *held, const struct hypothesis *with)
{
    uint32_t candidate = held->candidate;
    likelihood_remove(&search->likelihood, held);
    *held = with ? *with : likelihood_fit(&search->likelihood, candidate);
    likelihood_add(&search->likelihood, held);
}

/* A wide suspect that was adopted first may hold one symptom of several narrow ones, which the
 * other symptoms name. Fits those again without it, and keeps that if it then has nothing to add.
 */
static bool is_covered_by_others(struct search *search, uint32_t candidate)
{
    const struct incidence *incidence = search->incidence;
    struct localization *found = search->found;
    if (component_kind(&incidence->observer.baseline->paths,
                       incidence->candidates.items[candidate].component) <= COMPONENT_CABLE)
        return false;
    ARRAY(struct hypothesis) before = {0};
    for (size_t i = 0; i < found->suspects.count; i++) {
        struct hypothesis *other = &found->suspects.items[i].hypothesis;
        if (other->candidate == candidate || found->suspect_of[other->candidate] != i ||
            search->listed_for[other->candidate] != search->reviews)
            continue;
        *ARRAY_ADD(before) = *other;
        replace(search, other, NULL);
    }
    bool is_covered = before.count && likelihood_fit(&search->likelihood, candidate).score <= 0;
    for (size_t i = 0; !is_covered && i < before.count; i++)
        replace(search,
                &found->suspects.items[found->suspect_of[before.items[i].candidate]].hypothesis,
                &before.items[i]);
    ARRAY_FREE(before);
    return is_covered;
}

/* Returns whether the suspect stays. What replaces it is adopted. */
static bool review(struct search *search, size_t index, bool may_replace)
{
    struct suspect *suspect = &search->found->suspects.items[index];
    likelihood_remove(&search->likelihood, &suspect->hypothesis);
    struct hypothesis own = likelihood_fit(&search->likelihood, suspect->hypothesis.candidate);
    if (own.score <= 0)
        return false;
    ranked_list rivals = list_rivals(search, &own);
    bool stays = !(may_replace && (is_covered_by_others(search, own.candidate) ||
                                   try_split(search, &own, &rivals)));
    if (stays && may_replace && try_rivals_first(search, &own, &rivals))
        stays = own.score > 0;
    suspect = &search->found->suspects.items[index];
    suspect->rivals.count = 0;
    ARRAY_EACH (rival, rivals)
        if (stays && own.score - rival->score < lead_margin && suspect->rivals.count < RIVALS_MAX)
            *ARRAY_ADD(suspect->rivals) =
                (struct rival){rival->candidate, own.score - rival->score};
    ARRAY_FREE(rivals);
    suspect->hypothesis = own;
    if (stays)
        likelihood_add(&search->likelihood, &own);
    return stays;
}

/* Returns whether any suspect was dropped or added. */
static bool review_all(struct search *search, bool may_replace)
{
    struct localization *found = search->found;
    size_t reviewed = found->suspects.count, kept = 0;
    for (size_t i = 0; i < found->suspects.count; i++) {
        bool stays = i >= reviewed || review(search, i, may_replace);
        struct suspect suspect = found->suspects.items[i];
        found->suspect_of[suspect.hypothesis.candidate] = stays ? (uint32_t)kept : NONE;
        if (stays)
            found->suspects.items[kept++] = suspect;
        else
            ARRAY_FREE(suspect.rivals);
    }
    bool changed = kept < found->suspects.count || kept > reviewed;
    found->suspects.count = kept;
    return changed;
}

static void assign_blame(struct search *search, enum symptom symptom)
{
    size_t count = search->incidence->symptoms[symptom].bad.count;
    uint32_t *blamed = search->found->blamed[symptom] = indices_new(count);
    float *best = memory_new(count, sizeof *best);
    for (uint32_t i = 0; i < search->found->suspects.count; i++) {
        const struct hypothesis *hypothesis = &search->found->suspects.items[i].hypothesis;
        struct crossing_span crossings =
            incidence_crossings(search->incidence, hypothesis->candidate, symptom);
        ARRAY_EACH (crossing, crossings) {
            float odds =
                (float)likelihood_beside_noise(&search->likelihood, hypothesis, symptom, *crossing);
            if (odds > GREATER(best[crossing->observation], 1)) {
                best[crossing->observation] = odds;
                blamed[crossing->observation] = i;
            }
        }
    }
    free(best);
}

void localize(const struct incidence *incidence, struct localization *localization)
{
    size_t candidates = incidence->candidates.count;
    *localization = (struct localization){.suspect_of = indices_new(candidates)};
    struct search search = {.incidence = incidence,
                            .found = localization,
                            .listed_for = memory_new(candidates, sizeof(uint32_t))};
    likelihood_start(incidence, &search.likelihood);
    bool changed = add_suspects(&search);
    for (unsigned sweep = 1; changed; sweep++) {
        likelihood_refit_noise(&search.likelihood);
        ARRAY_EACH (suspect, localization->suspects)
            likelihood_add(&search.likelihood, &suspect->hypothesis);
        bool may_change = sweep < SWEEPS_MAX;
        changed = review_all(&search, may_change);
        changed = may_change && (add_suspects(&search) || changed);
    }
    for (enum symptom symptom = 0; symptom < SYMPTOM_COUNT; symptom++)
        assign_blame(&search, symptom);
    likelihood_free(&search.likelihood);
    free(search.listed_for);
}

void localization_free(struct localization *localization)
{
    ARRAY_EACH (suspect, localization->suspects)
        ARRAY_FREE(suspect->rivals);
    ARRAY_FREE(localization->suspects);
    free(localization->suspect_of);
    for (enum symptom symptom = 0; symptom < SYMPTOM_COUNT; symptom++)
        free(localization->blamed[symptom]);
}
