/* The probes that one hearing calls for: witnesses that confirm each suspect, new pairs that tell
 * it from the other links on its paths, and retests of what is left. */
#include "probing.h"

enum {
    /* A group, such as a switch, is believed from this many pairs on. */
    GROUP_CLUES_ENOUGH = 12,
    /* A ping probe is a few packets, so it takes many to see a loss again. */
    LOSS_WITNESSES = 12,
    FAILED_RETESTS_MAX = 32,
    LATE_RETESTS_MAX = 64,
    /* Later passes only finish what the first ones began. */
    OPENING_PASSES = 4,
    SURROUNDED_MAX = 4
};

/* A link to test, with the least doubtful of the bad pairs that cross it. */
struct target {
    struct search search;
    struct pair start;
    unsigned cost;
    bool wants_more; /* another pair is welcome even if it is no clearer */
};

struct targets {
    struct hearing *hearing;
    uint8_t *doubts;
    ARRAY(struct target) all;
    struct map by_link, suspect_by_link;
};

static void ask(const struct hearing *hearing, struct pair pair)
{
    probing_ask(hearing->inquiry->probing, pair, hearing->series->test,
                hearing->series->size_bytes);
}

static unsigned bad_retests_of(const struct hearing *hearing, const struct suspect *suspect)
{
    unsigned count = 0;
    ARRAY_EACH (clue, suspect->clues)
        count += hearing->clues.items[*clue].bad_retests;
    return count;
}

static void call_witnesses(const struct hearing *hearing, const struct suspect *suspect)
{
    unsigned needed = symptom_retests_needed(hearing->symptom),
             had = bad_retests_of(hearing, suspect);
    unsigned pass = hearing->inquiry->probing->pass;
    had = suspect->weak ? 0 : had;
    if (had >= needed || (hearing->symptom == SYMPTOM_CORRUPT && pass >= OPENING_PASSES))
        return;
    size_t count = hearing->symptom == SYMPTOM_LOSS ? LOSS_WITNESSES : needed - had;
    count = LESSER(count, suspect->clues.count);
    for (size_t i = 0; i < count; i++) {
        size_t spread = (i * suspect->clues.count / count + pass) % suspect->clues.count;
        ask(hearing, pair_of(hearing->clues.items[suspect->clues.items[spread]].measurement));
    }
}

typedef void link_visitor(struct targets *targets, const struct clue *clue, struct pair pair,
                          uint32_t link);

/* Visits each link of a clue, with the pair that crosses it on the way out. */
static void visit_links(struct targets *targets, const struct clue *clue, bool uncleared_only,
                        link_visitor *visit)
{
    const struct hearing *hearing = targets->hearing;
    for (unsigned leg = LEG_OUT; leg <= LEG_BACK; leg++) {
        struct route route;
        parts_route(hearing->parts, pair_of_leg(pair_of(clue->measurement), leg), &route);
        for (unsigned i = 0; clue->legs & leg && i < route.count; i++) {
            uint32_t link = route.parts[i];
            if (link < parts_link_count(hearing->parts) &&
                (!uncleared_only || hearing->tallies[link].proved < clue->needs[leg - 1]))
                visit(targets, clue, route.pair, link);
        }
    }
}

static void raise_doubt(struct targets *targets, const struct clue *clue, struct pair pair,
                        uint32_t link)
{
    (void)clue, (void)pair;
    const struct hearing *hearing = targets->hearing;
    if (targets->doubts[link])
        return;
    targets->doubts[link] = DOUBT_UNCLEARED;
    for (uint32_t i = 0; i < hearing->suspects.count; i++) {
        if (parts_contains(hearing->parts, hearing->suspects.items[i].part, link)) {
            targets->doubts[link] = DOUBT_BLAMED;
            map_put(&targets->suspect_by_link, link, i);
        }
    }
}

static struct search search_for(const struct targets *targets, const struct clue *clue,
                                uint32_t link)
{
    return (struct search){.hearing = targets->hearing,
                           .doubts = targets->doubts,
                           .link = link,
                           .suspect = NONE,
                           .not_to = NONE,
                           .legs = clue->legs == LEG_BOTH ? LEG_BOTH : LEG_OUT,
                           .least_gbps = clue->symptom == SYMPTOM_SLOW ? clue->needs[0] : 0};
}

static const struct suspect *suspect_at(const struct targets *targets, uint32_t link)
{
    uint32_t index = map_get(&targets->suspect_by_link, link);
    return index == NONE ? NULL : &targets->hearing->suspects.items[index];
}

/* Links into a blamed switch are as hopeless as the links out of it. */
static bool is_beyond_help(const struct targets *targets, uint32_t link)
{
    const struct hearing *hearing = targets->hearing;
    const struct inquiry *inquiry = hearing->inquiry;
    uint32_t opposite = parts_opposite(hearing->parts, link);
    const struct suspect *behind = suspect_at(targets, opposite);
    if (inquiry->blame[link].on_data & (1 << hearing->symptom | 1 << SYMPTOM_FAILED))
        return true;
    if (behind && behind != suspect_at(targets, link))
        return parts_kind(hearing->parts, behind->part) == PART_SWITCH;
    return inquiry->blame[opposite].on_acks & 1 << SYMPTOM_FAILED &&
           (hearing->parts->owner[link] != NONE ||
            parts_kind(hearing->parts,
                       inquiry->causes.items[inquiry->blame[opposite].cause].part) == PART_SWITCH);
}

static void note_target(struct targets *targets, const struct clue *clue, struct pair pair,
                        uint32_t link)
{
    const struct suspect *suspect = suspect_at(targets, link);
    uint32_t links[2];
    bool in_group = suspect && !parts_links(targets->hearing->parts, suspect->part, links);
    if (is_beyond_help(targets, link) ||
        (in_group && suspect->clues.count >= GROUP_CLUES_ENOUGH && !suspect->alternatives.count))
        return;
    struct target target = {.search = search_for(targets, clue, link), .start = pair};
    target.search.suspect = suspect ? suspect->part : NONE;
    /* While all its failures head for one port, a table entry may be at fault instead. */
    if (suspect && !in_group && clue->symptom == SYMPTOM_FAILED &&
        targets->hearing->parts->owner[link] == NONE)
        target.search.not_to = suspect->only_target;
    target.cost = search_cost(&target.search, pair);
    target.wants_more = in_group && suspect->clues.count < GROUP_CLUES_ENOUGH;
    uint32_t index = map_get(&targets->by_link, link);
    if (index == NONE) {
        map_put(&targets->by_link, link, (uint32_t)targets->all.count);
        *ARRAY_ADD(targets->all) = target;
    } else if (target.cost < targets->all.items[index].cost) {
        targets->all.items[index] = target;
    }
}

/* A lone poor result is most often noise, which its own retest settles. */
static bool awaits_first_retest(const struct hearing *hearing, const struct suspect *suspect)
{
    return hearing->symptom >= SYMPTOM_SLOW && suspect->clues.count == 1 &&
           !bad_retests_of(hearing, suspect);
}

static void clear_other_links(struct targets *targets)
{
    struct hearing *hearing = targets->hearing;
    bool *waits = memory_new(hearing->clues.count, sizeof *waits);
    ARRAY_EACH (suspect, hearing->suspects)
        waits[suspect->clues.items[0]] = awaits_first_retest(hearing, suspect);
    ARRAY_EACH (clue, hearing->clues)
        visit_links(targets, clue, true, raise_doubt);
    for (size_t i = 0; i < hearing->clues.count; i++)
        if (!waits[i])
            visit_links(targets, &hearing->clues.items[i], true, note_target);
    /* Only the largest streams rate links, so only there does a shadowed link need a test. */
    if (hearing->series->test != TEST_BANDWIDTH ||
        hearing->series == judge_main_series(hearing->inquiry->judge))
        ARRAY_EACH (clue, hearing->shadowed)
            visit_links(targets, clue, true, note_target);
    ARRAY_EACH (target, targets->all) {
        struct pair found;
        unsigned limit = target->cost + target->wants_more;
        if (limit && search_pair(&target->search, target->start, limit, &found))
            ask(hearing, found);
    }
    free(waits);
}

static void doubt_a_little(struct targets *targets, const struct clue *clue, struct pair pair,
                           uint32_t link)
{
    (void)clue, (void)pair;
    targets->doubts[link] = GREATER(targets->doubts[link], DOUBT_UNCLEARED);
}

static void cross_again(struct targets *targets, const struct clue *clue, struct pair pair,
                        uint32_t link)
{
    struct search search = search_for(targets, clue, link);
    struct pair found;
    if (search_pair(&search, pair, SEARCH_USELESS, &found))
        ask(targets->hearing, found);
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
                ask(hearing, other);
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
            ask(hearing, pair);
            asked++;
        }
    }
}

/* No link of this clue is wholly bad, so send other pairs over each, to see which is at times. */
static void surround(struct targets *targets, const struct clue *clue)
{
    visit_links(targets, clue, false, doubt_a_little);
    visit_links(targets, clue, false, cross_again);
    if (clue->symptom == SYMPTOM_FAILED)
        ask_neighbours(targets->hearing, clue);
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

static void retest_leftovers(struct targets *targets)
{
    const struct hearing *hearing = targets->hearing;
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
            ask(hearing, pair_of(clue->measurement));
            room--;
        }
        /* An outlier among the probes has one bad retest; a pair that is really bad has more. */
        bool believed = clue->bad_retests >= 1U + (clue->symptom >= SYMPTOM_SLOW);
        if (believed && opening && surrounded++ < SURROUNDED_MAX)
            surround(targets, clue);
    }
    ARRAY_FREE(open);
}

void probes_for_hearing(struct hearing *hearing)
{
    struct targets targets = {.hearing = hearing,
                              .doubts = memory_new(parts_link_count(hearing->parts), 1)};
    unsigned pass = hearing->inquiry->probing->pass;
    ARRAY_EACH (suspect, hearing->suspects)
        call_witnesses(hearing, suspect);
    clear_other_links(&targets);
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
            surround(&targets, &hearing->clues.items[suspect->clues.items[(pass + i) % count]]);
    }
    retest_leftovers(&targets);
    free(targets.doubts);
    ARRAY_FREE(targets.all);
    map_free(&targets.by_link);
    map_free(&targets.suspect_by_link);
}
