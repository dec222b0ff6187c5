/* The probes that one hearing calls for: witnesses that confirm each suspect, new pairs that tell
 * it from the other links on its paths, and retests of what is left. */
#include "probing.h"

enum {
    /* A ping probe is a few packets, so it takes many to see a loss again. */
    LOSS_WITNESSES = 12,
    FAILED_RETESTS_MAX = 32,
    LATE_RETESTS_MAX = 64,
    /* Later passes only finish what the first ones began. */
    OPENING_PASSES = 4,
    SURROUNDED_MAX = 4
};

static void call_witnesses(const struct hearing *hearing, const struct suspect *suspect)
{
    unsigned needed = symptom_retests_needed(hearing->symptom),
             had = suspect_bad_retests(hearing, suspect);
    unsigned pass = hearing->inquiry->probing->pass;
    had = suspect->weak ? 0 : had;
    if (had >= needed || (hearing->symptom == SYMPTOM_CORRUPT && pass >= OPENING_PASSES))
        return;
    size_t count = hearing->symptom == SYMPTOM_LOSS ? LOSS_WITNESSES : needed - had;
    count = LESSER(count, suspect->clues.count);
    for (size_t i = 0, all = suspect->clues.count; i < count && all; i++) {
        size_t spread = (i * all / count + pass) % all;
        hearing_ask(hearing,
                    pair_of(hearing->clues.items[suspect->clues.items[spread]].measurement));
    }
}

static void recall_good_pairs(const struct hearing *hearing, const struct suspect *suspect)
{
    struct measurement_span span = hearing->series->span;
    unsigned asked = 0;
    for (const struct measurement *one = span.items; one < span.items + span.count && asked < 2;
         one++) {
        if (one->status != STATUS_OK)
            continue;
        struct route route;
        parts_route(hearing->parts, pair_of(one), &route);
        bool crosses = false;
        for (unsigned i = 0; i < route.count; i++)
            crosses |= parts_contains(hearing->parts, suspect->part, route.parts[i]);
        if (crosses && !judge_is_poor(one, clues_norm(hearing, one, &route))) {
            hearing_ask(hearing, route.pair);
            asked++;
        }
    }
}

/* A neighbour on the same leaf uses the same table entries. */
static void ask_neighbours(const struct hearing *hearing, const struct clue *clue)
{
    const struct parts *parts = hearing->parts;
    const struct roster *roster = &parts->record->roster;
    for (unsigned leg = LEG_OUT; leg <= LEG_BACK && !parts->record->settings.chosen_pairs; leg++) {
        struct pair way = pair_of_leg(pair_of(clue->measurement), leg), other = way;
        unsigned asked = 0;
        for (size_t i = 0; clue->legs & leg && i < roster->ports.count && asked < 2; i++) {
            other.src = (uint16_t)i;
            if (parts->ports[i].leaf == parts->ports[way.src].leaf &&
                roster_pair_is_tested(roster, i, way.dst) &&
                !results_of_pair(hearing->series->span, other).count) {
                hearing_ask(hearing, other);
                asked++;
            }
        }
    }
}

/* Entries tie where every failed pair uses them all, so ask pairs that use only some. */
static void split_entries(const struct hearing *hearing, const struct suspect *suspect)
{
    const struct inquiry *inquiry = hearing->inquiry;
    const struct roster *roster = &hearing->parts->record->roster;
    uint16_t target = inquiry->entries.items[parts_index(hearing->parts, suspect->part)].target;
    unsigned asked = 0;
    for (size_t src = 0; src < roster->ports.count && asked < SURROUNDED_MAX; src++) {
        struct pair pair = {(uint16_t)src, target};
        struct route route;
        uint32_t entries[ROUTE_PARTS_MAX];
        size_t used = 0;
        parts_route(hearing->parts, pair, &route);
        for (unsigned i = blame_entries(inquiry, &route, entries); i--;)
            used += entries[i] == suspect->part || indices_have(&suspect->alternatives, entries[i]);
        if (used && used <= suspect->alternatives.count &&
            roster_pair_is_tested(roster, src, target) &&
            !results_of_pair(hearing->series->span, pair).count) {
            hearing_ask(hearing, pair);
            asked++;
        }
    }
}

/* No link of this clue is wholly bad, so send other pairs over each, to see which is at times. */
static void surround(const struct hearing *hearing, struct targets *targets,
                     const struct clue *clue)
{
    targets_cross_again(targets, clue);
    if (clue->symptom == SYMPTOM_FAILED)
        ask_neighbours(hearing, clue);
}

/* Those that have been retested come first, to finish them; then the worst. */
static int compare_urgency(const void *left, const void *right)
{
    const struct clue *a = *(const struct clue *const *)left,
                      *b = *(const struct clue *const *)right;
    int order = COMPARE(b->bad_retests, a->bad_retests);
    if (!order && a->symptom == SYMPTOM_SLOW)
        order = COMPARE(a->measurement->value / a->expected, b->measurement->value / b->expected);
    if (!order && a->symptom == SYMPTOM_LATE)
        order = COMPARE(b->measurement->value, a->measurement->value);
    return order ? order : COMPARE(a, b);
}

static void retest_leftovers(const struct hearing *hearing, struct targets *targets)
{
    const struct probing *probing = hearing->inquiry->probing;
    ARRAY(const struct clue *) open = {0};
    for (size_t i = 0; i < hearing->clues.count; i++)
        if (!hearing->covers[i])
            *ARRAY_ADD(open) = &hearing->clues.items[i];
    ARRAY_SORT(open, compare_urgency);
    /* Later hearings need room too. */
    size_t room = probing->room * 3 / 4, surrounded = 0;
    if (hearing->symptom != SYMPTOM_SLOW)
        room =
            LESSER(room, hearing->symptom == SYMPTOM_LATE ? LATE_RETESTS_MAX : FAILED_RETESTS_MAX);
    unsigned needed = symptom_retests_needed(hearing->symptom);
    ARRAY_EACH (item, open) {
        const struct clue *clue = *item;
        bool opening = probing->pass < OPENING_PASSES;
        if (room && clue->retests < needed + (clue->symptom == SYMPTOM_LOSS) &&
            (clue->retests || opening)) {
            hearing_ask(hearing, pair_of(clue->measurement));
            room--;
        }
        /* An outlier among the probes has one bad retest; a pair that is really bad has more. */
        bool believed = clue->bad_retests >= 1U + (clue->symptom >= SYMPTOM_SLOW);
        if (believed && opening && surrounded++ < SURROUNDED_MAX)
            surround(hearing, targets, clue);
    }
    ARRAY_FREE(open);
}

void probes_for_hearing(struct hearing *hearing)
{
    /* Each lost ping costs a timeout. Loss that no slow link explains is probed on, later. */
    if (hearing->clear_only && hearing->inquiry->probing->pass >= OPENING_PASSES)
        return;
    unsigned pass = hearing->inquiry->probing->pass;
    ARRAY_EACH (suspect, hearing->suspects) {
        if (suspect->began_midway && suspect->weak)
            recall_good_pairs(hearing, suspect);
        else
            call_witnesses(hearing, suspect);
    }
    struct targets *targets = targets_clear_links(hearing);
    ARRAY_EACH (suspect, hearing->suspects) {
        bool doubtful = suspect->alternatives.count || suspect->clues.count < GROUP_CLUES_ENOUGH;
        size_t count = suspect->clues.count;
        if (suspect->strict || !doubtful ||
            (pass >= OPENING_PASSES && !suspect->alternatives.count))
            continue;
        if (parts_kind(hearing->parts, suspect->part) == PART_ENTRY &&
            !hearing->parts->record->settings.chosen_pairs)
            split_entries(hearing, suspect);
        for (size_t i = 0; i < LESSER(count, SURROUNDED_MAX); i++)
            surround(hearing, targets,
                     &hearing->clues.items[suspect->clues.items[(pass + i) % count]]);
    }
    retest_leftovers(hearing, targets);
    targets_free(targets);
}
