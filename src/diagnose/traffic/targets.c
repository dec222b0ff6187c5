/* The links that a hearing leaves in doubt, and new pairs that would clear or convict each. */
#include "probing.h"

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
           !suspect_bad_retests(hearing, suspect);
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
            hearing_ask(hearing, found);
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
        hearing_ask(targets->hearing, found);
}

struct targets *targets_clear_links(struct hearing *hearing)
{
    struct targets *targets = memory_new(1, sizeof *targets);
    targets->hearing = hearing;
    targets->doubts = memory_new(parts_link_count(hearing->parts), 1);
    clear_other_links(targets);
    return targets;
}

void targets_cross_again(struct targets *targets, const struct clue *clue)
{
    visit_links(targets, clue, false, doubt_a_little);
    visit_links(targets, clue, false, cross_again);
}

void targets_free(struct targets *targets)
{
    free(targets->doubts);
    ARRAY_FREE(targets->all);
    map_free(&targets->by_link);
    map_free(&targets->suspect_by_link);
    free(targets);
}
