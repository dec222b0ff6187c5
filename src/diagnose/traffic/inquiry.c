#include "inquiry.h"

/* Within a slow fabric, switch or host, a pair must fall this far below the others to be a matter
 * of its own. */
static const double slower_still = 0.8;

static enum effect effect_of(const struct hearing *hearing, const struct suspect *suspect)
{
    const struct judge *judge = hearing->inquiry->judge;
    size_t small_passed = 0;
    ARRAY_EACH (clue, suspect->clues)
        small_passed += hearing->clues.items[*clue].small_passed;
    struct pair first = pair_of(hearing->clues.items[suspect->clues.items[0]].measurement);
    switch (hearing->symptom) {
    case SYMPTOM_FAILED:
        return 2 * small_passed > suspect->clues.count ? EFFECT_SIZE : EFFECT_DEAD;
    case SYMPTOM_LOSS:
        return suspect->strict && clues_verbs_passed(judge, first) ? EFFECT_NO_PINGS : EFFECT_LOSSY;
    case SYMPTOM_CORRUPT:
        return EFFECT_CORRUPTING;
    case SYMPTOM_SLOW:
        return EFFECT_SLOW;
    default:
        return EFFECT_LATE;
    }
}

static int compare_by_value(const void *left, const void *right, void *clues)
{
    const struct clue *a = (const struct clue *)clues + *(const uint32_t *)left;
    const struct clue *b = (const struct clue *)clues + *(const uint32_t *)right;
    int order = COMPARE(a->measurement->value, b->measurement->value);
    return order ? order : COMPARE(a, b);
}

static void add_cause(struct hearing *hearing, struct suspect *suspect)
{
    const struct clue *clues = hearing->clues.items;
    index_list *own = &suspect->clues;
    struct cause *cause = blame_add(hearing->inquiry, effect_of(hearing, suspect), suspect->part);
    ARRAY_EACH (alternative, suspect->alternatives)
        *ARRAY_ADD(cause->alternatives) = *alternative;
    cause->series = hearing->series;
    cause->symptom = hearing->symptom;
    cause->began_midway = suspect->began_midway;
    cause->bad = suspect->bad;
    cause->good = suspect->strict && hearing->symptom != SYMPTOM_SLOW
                      ? 0
                      : hearing->tallies[suspect->part].good;
    qsort_r(own->items, own->count, sizeof *own->items, compare_by_value, hearing->clues.items);
    const struct clue *median = &clues[own->items[own->count / 2]];
    cause->value = judge_value(median->measurement);
    cause->expected = median->expected;
    cause->worst_value = clues[own->items[0]].measurement->value;
    if (suspect->strict && parts_kind(hearing->parts, cause->part) == PART_LINK)
        cause->opposite_is_good =
            hearing->tallies[parts_opposite(hearing->parts, cause->part)].proved >=
            median->needs[0];
    cause->only_target = suspect->only_target;
    cause->both_ways = suspect->both_ways;
    ARRAY_EACH (index, *own) {
        const struct clue *clue = &clues[*index];

        if (clue->bad_retests && cause->witness_count < WITNESSES_MAX)
            cause->witnesses[cause->witness_count++] = pair_of(clue->measurement);
    }
    for (size_t i = own->count / 2; i < own->count && cause->witness_count < WITNESSES_MAX; i++)
        if (!clues[own->items[i]].bad_retests)
            cause->witnesses[cause->witness_count++] = pair_of(clues[own->items[i]].measurement);
    cause->bad_retests = suspect_bad_retests(hearing, suspect);
    cause->confirmed = cause->bad_retests >= symptom_retests_needed(hearing->symptom);
}

static void free_hearing(struct hearing *hearing)
{
    ARRAY_EACH (suspect, hearing->suspects) {
        ARRAY_FREE(suspect->clues);
        ARRAY_FREE(suspect->alternatives);
    }
    ARRAY_FREE(hearing->suspects);
    ARRAY_FREE(hearing->clues);
    ARRAY_FREE(hearing->shadowed);
    ARRAY_FREE(hearing->recovered);
    free(hearing->tallies);
    free(hearing->covers);
}

static void keep_leftovers(const struct hearing *hearing)
{
    /* Unanswered pings are lost pings too, and are left over from that hearing instead. */
    bool counted_as_loss = hearing->series->test == TEST_PING && hearing->symptom == SYMPTOM_FAILED;
    for (size_t i = 0; i < hearing->clues.count; i++)
        if (!hearing->covers[i] &&
            !(counted_as_loss && hearing->clues.items[i].measurement->ping.sent))
            *ARRAY_ADD(hearing->inquiry->leftovers) = hearing->clues.items[i];
    for (size_t i = 0; i < hearing->recovered.count && !counted_as_loss; i++)
        *ARRAY_ADD(hearing->inquiry->leftovers) = hearing->recovered.items[i];
}

enum sitting {
    SITTING_FULL,
    SITTING_CLEAR_ONLY
};

static void hear(struct inquiry *inquiry, struct series *series, enum symptom symptom,
                 double discount, enum sitting sitting)
{
    struct hearing hearing = {.inquiry = inquiry,
                              .parts = inquiry->parts,
                              .series = series,
                              .symptom = symptom,
                              .discount = discount,
                              .clear_only = sitting == SITTING_CLEAR_ONLY};
    clues_gather(&hearing);
    bool probes = inquiry->probing && series->test != TEST_LOAD;
    if (hearing.clues.count || (probes && hearing.shadowed.count)) {
        hearing.covers = memory_new(hearing.clues.count, sizeof *hearing.covers);
        tallies_count(&hearing);
        cover_strict(&hearing);
        spray_widen(&hearing);
        cover_reopen_for_entries(&hearing);
        odds_weigh(&hearing);
        ARRAY_EACH (suspect, hearing.suspects)
            suspect_trace(&hearing, suspect);
        if (probes)
            probes_for_hearing(&hearing);
    }
    ARRAY_EACH (suspect, hearing.suspects) {
        uint32_t links[2];
        if (suspect->weak) {
            ARRAY_EACH (clue, suspect->clues)
                hearing.covers[*clue]--;
        } else if (discount < 1 && parts_is_whole(inquiry->parts, suspect->part)) {
            continue;
        } else if (sitting == SITTING_FULL || (!suspect->alternatives.count &&
                                               parts_links(inquiry->parts, suspect->part, links))) {
            add_cause(&hearing, suspect);
        }
    }
    if (sitting == SITTING_FULL && discount == 1)
        keep_leftovers(&hearing);
    free_hearing(&hearing);
}

static void hear_series(struct inquiry *inquiry, struct series *series, enum symptom symptom,
                        enum sitting sitting)
{
    size_t first = inquiry->causes.count;
    hear(inquiry, series, symptom, 1, sitting);
    double share = 1;
    for (size_t i = first; i < inquiry->causes.count; i++) {
        const struct cause *cause = &inquiry->causes.items[i];
        if (cause->effect == EFFECT_SLOW && parts_is_whole(inquiry->parts, cause->part))
            share = LESSER(share, cause->value / cause->expected);
    }
    if (share < 1 && series->test != TEST_LOAD) {
        blame_spread(inquiry, first, false);
        hear(inquiry, series, symptom, share * slower_still, sitting);
    }
    blame_spread(inquiry, first, true);
}

/* Failures are traced from the smallest size up, and rates from the largest down. */
static void hear_test(struct inquiry *inquiry, enum test test, enum symptom symptom,
                      enum sitting sitting)
{
    struct judge *judge = inquiry->judge;
    struct size_list sizes = results_sizes(&judge->record->results, test);
    for (unsigned i = 0; i < sizes.count; i++) {
        uint32_t size_bytes = sizes.bytes[symptom == SYMPTOM_SLOW ? sizes.count - 1 - i : i];
        for (struct series *series = judge->series[test]; series < judge->series[test] + SIZES_MAX;
             series++)
            if (series->planned && series->size_bytes == size_bytes)
                hear_series(inquiry, series, symptom, sitting);
    }
}

static void drop_explained_leftovers(struct inquiry *inquiry)
{
    size_t kept = 0;
    ARRAY_EACH (clue, inquiry->leftovers) {
        struct cause *cause = blame_find(inquiry, clue->symptom, clue->measurement->test,
                                         pair_of(clue->measurement), clue->legs);
        if (cause && cause->effect != EFFECT_DISCARDING)
            blame_explain(cause, clue);
        else
            inquiry->leftovers.items[kept++] = *clue;
    }
    inquiry->leftovers.count = kept;
}

static bool has_any(const struct judge *judge, enum test test)
{
    return results_sizes(&judge->record->results, test).count > 0;
}

struct inquiry *inquiry_hold(struct judge *judge, struct probing *probing)
{
    struct inquiry *inquiry = memory_new(1, sizeof *inquiry);
    *inquiry = (struct inquiry){
        .judge = judge,
        .parts = &judge->parts,
        .probing = probing,
        .blame = memory_new(parts_basic_count(&judge->parts), sizeof *inquiry->blame)};
    sightings_before(inquiry);
    blame_spread(inquiry, 0, true);
    hear_test(inquiry, TEST_PING, SYMPTOM_FAILED, SITTING_FULL);
    hear_test(inquiry, TEST_PING, SYMPTOM_LOSS, SITTING_CLEAR_ONLY);
    /* Streams go before echoes, since only they tell the direction. */
    for (enum test test = TEST_BANDWIDTH; test >= TEST_LATENCY; test--) {
        hear_test(inquiry, test, SYMPTOM_FAILED, SITTING_FULL);
        hear_test(inquiry, test, SYMPTOM_CORRUPT, SITTING_FULL);
    }
    hear_test(inquiry, TEST_BANDWIDTH, SYMPTOM_SLOW, SITTING_FULL);
    hear_test(inquiry, TEST_PING, SYMPTOM_LOSS, SITTING_FULL);
    hear_test(inquiry, TEST_LATENCY, SYMPTOM_LATE, SITTING_FULL);
    if (!probing) {
        /* Failing only in company is no cable's fault, and is reported apart. */
        if (!has_any(judge, TEST_BANDWIDTH))
            hear_test(inquiry, TEST_LOAD, SYMPTOM_FAILED, SITTING_FULL);
        hear_test(inquiry, TEST_LOAD, SYMPTOM_CORRUPT, SITTING_FULL);
        size_t first = inquiry->causes.count;
        sightings_of_load(inquiry);
        blame_spread(inquiry, first, true);
        hear_test(inquiry, TEST_LOAD, SYMPTOM_SLOW, SITTING_FULL);
    }
    loss_recognise(inquiry);
    sightings_after(inquiry);
    blame_spread(inquiry, 0, true);
    drop_explained_leftovers(inquiry);
    return inquiry;
}

void inquiry_free(struct inquiry *inquiry)
{
    ARRAY_EACH (cause, inquiry->causes)
        ARRAY_FREE(cause->alternatives);
    ARRAY_FREE(inquiry->causes);
    ARRAY_FREE(inquiry->entries);
    ARRAY_FREE(inquiry->leftovers);
    map_free(&inquiry->entry_by_key);
    map_free(&inquiry->cause_by_entry);
    free(inquiry->blame);
    free(inquiry);
}
