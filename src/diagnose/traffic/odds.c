/* Finds parts that some traffic crosses unharmed, but where far more goes wrong than elsewhere:
 * a lossy or flaky link, one that broke during the run, a bad trunk among several. */
#include "inquiry.h"

#include <math.h>

enum {
    SUSPECTS_MAX = 64,
    ENTRY_CLUES_MAX = 1 << 14
};

/* Scores are natural logarithms of likelihood ratios. */
static const double least_score = 7; /* about 1,000 to 1 */
static const double tie_margin = 3;  /* about 20 to 1 */
static const double least_loss_score = 11;
static const double clear_margin = 7;
static const double hint_bonus = 7;
/* A part that failed only after its last good result is one more thing assumed; so is a group. */
static const double midway_cost = 2, group_cost = 1;

struct odds {
    struct hearing *hearing;
    struct docket docket;
    bool *open; /* by clue */
    double bad, good;
};

struct standing {
    double score, bad;
    bool began_midway;
};

static double log_likelihood(double bad, double good)
{
    return (bad > 0 ? bad * log(bad / (bad + good)) : 0) +
           (good > 0 ? good * log(good / (bad + good)) : 0);
}

/* How much better two rates, one for the part and one for the rest, fit than a single rate. */
static double contrast(const struct odds *odds, double bad, double good)
{
    double other_bad = odds->bad - bad, other_good = fmax(odds->good - good, 0);
    if (bad * other_good <= other_bad * good)
        return 0;
    return log_likelihood(bad, good) + log_likelihood(other_bad, other_good) -
           log_likelihood(odds->bad, good + other_good);
}

static struct standing weigh(const struct odds *odds, uint32_t place)
{
    const struct hearing *hearing = odds->hearing;
    uint32_t part = odds->docket.parts.items[place];
    const struct tally *tally = &hearing->tallies[part];
    enum part_kind kind = parts_kind(hearing->parts, part);
    struct standing standing = {0};
    double since = 0;
    unsigned pairs = 0;
    struct index_span clues = docket_clues(&odds->docket, place);
    ARRAY_EACH (index, clues) {
        const struct clue *clue = &hearing->clues.items[*index];
        if (!odds->open[*index])
            continue;
        pairs++;
        standing.bad += clue->weight;
        since += clue->time > tally->last_good_time ? clue->weight : 0;
    }
    bool hinted = pairs && ties_have_hint(hearing, part);
    if ((pairs < 2 && !hinted) || kind == PART_NETWORK || kind == PART_TRUNKS)
        return standing;
    /* One fast flow nearly clears a cable; only a set of trunks can be slow for a few. */
    bool is_trunk_set = kind == PART_LEAF_OUT || kind == PART_LEAF_IN || kind == PART_LEAF_PAIR ||
                        kind == PART_LEAF_TRUNKS || kind == PART_LEAF_PAIR_BOTH;
    bool is_poor = hearing->symptom == SYMPTOM_SLOW || hearing->symptom == SYMPTOM_LATE;
    /* Unanswered pings on a part that answers others are a loss, which has its own hearing. */
    bool is_silence = hearing->symptom == SYMPTOM_FAILED && hearing->series->test == TEST_PING;
    if (is_silence && tally->good > 0 && !(is_trunk_set && !parts_paths_known(hearing->parts)))
        return standing;
    /* Where paths are unknown, a bad trunk would hit some pairs of a host, so most must be bad. */
    bool needs_most = is_poor || !parts_paths_known(hearing->parts);
    double bad_trips =
        hearing->symptom == SYMPTOM_LOSS
            ? 2.0 * pairs * hearing->parts->record->settings.ping_count - standing.bad
            : standing.bad;
    if (!needs_most || is_trunk_set || hinted || bad_trips >= tally->good)
        standing.score = contrast(odds, standing.bad, tally->good);
    if (since >= 3 && hearing->symptom != SYMPTOM_LOSS && hearing->series->test != TEST_LOAD &&
        contrast(odds, since, 0) - midway_cost > standing.score) {
        standing.score = contrast(odds, since, 0) - midway_cost;
        standing.began_midway = true;
    }
    standing.score += (hinted ? hint_bonus : 0) - (kind == PART_LINK ? 0 : group_cost);
    return standing;
}

/* Rivals score nearly as well on mostly the same clues. */
static void find_rivals(const struct odds *odds, const struct standing *standings, uint32_t best,
                        index_list *tied)
{
    struct index_span clues = docket_clues(&odds->docket, best);
    double margin = odds->hearing->clear_only ? clear_margin : tie_margin;
    for (uint32_t place = 0; place < odds->docket.parts.count; place++) {
        if (standings[place].score < standings[best].score - margin)
            continue;
        double shared = 0;
        uint32_t part = odds->docket.parts.items[place];
        ARRAY_EACH (clue, clues)
            if (odds->open[*clue] && docket_place_of(&odds->docket, *clue, part) != NONE)
                shared += odds->hearing->clues.items[*clue].weight;
        if (shared > 0.6 * standings[best].bad) {
            *ARRAY_ADD(*tied) = part;
            /* The best comes first, so that it leads among parts of its kind. */
            if (place == best) {
                tied->items[tied->count - 1] = tied->items[0];
                tied->items[0] = part;
            }
        }
    }
}

static bool add_suspect(struct odds *odds, struct standing *standings)
{
    struct hearing *hearing = odds->hearing;
    uint32_t best = 0;
    for (uint32_t place = 0; place < odds->docket.parts.count; place++) {
        standings[place] = weigh(odds, place);
        best = standings[place].score > standings[best].score ? place : best;
    }
    if (standings[best].score < least_score)
        return false;
    struct suspect suspect = {.bad = standings[best].bad,
                              .began_midway = standings[best].began_midway};
    /* Among many links, one will lose a few pings by chance. Other symptoms repeat exactly. */
    double links = 4.0 * (double)hearing->parts->record->roster.ports.count;
    suspect.weak =
        hearing->symptom == SYMPTOM_LOSS && standings[best].score < least_loss_score + log(links);
    bool turned_bad = false;
    index_list tied = {0};
    find_rivals(odds, standings, best, &tied);
    ties_settle(hearing, &tied, &suspect);
    ARRAY_FREE(tied);
    struct index_span clues = docket_clues(&odds->docket, best);
    ARRAY_EACH (clue, clues) {
        if (!odds->open[*clue])
            continue;
        odds->open[*clue] = false;
        odds->bad -= hearing->clues.items[*clue].weight;
        hearing->covers[*clue]++;
        turned_bad |= hearing->clues.items[*clue].was_good;
        *ARRAY_ADD(suspect.clues) = *clue;
    }
    /* Its bad pairs may merely have come last, until one that passed earlier turns bad too. */
    suspect.weak |= suspect.began_midway && !turned_bad;
    *ARRAY_ADD(hearing->suspects) = suspect;
    return true;
}

/* Where most retests come out well, a clue that was not retested is probably noise. */
static bool trust_only_retested(const struct hearing *hearing)
{
    size_t persisted = 0;
    for (size_t i = 0; i < hearing->clues.count; i++)
        persisted += !hearing->covers[i] && hearing->clues.items[i].bad_retests;
    return hearing->recovered.count > persisted;
}

void odds_weigh(struct hearing *hearing)
{
    struct odds odds = {.hearing = hearing,
                        .open = memory_new(hearing->clues.count, sizeof *odds.open),
                        .good = hearing->good};
    bool retested_only = trust_only_retested(hearing);
    size_t open = 0;
    for (size_t i = 0; i < hearing->clues.count; i++) {
        const struct clue *clue = &hearing->clues.items[i];
        odds.open[i] = !hearing->covers[i] && (clue->bad_retests || !retested_only);
        odds.bad += odds.open[i] ? clue->weight : 0;
        open += odds.open[i];
    }
    if (open > 1 && open < ENTRY_CLUES_MAX && hearing->symptom == SYMPTOM_FAILED &&
        hearing->parts->tables_hold)
        tallies_count_entries(hearing, odds.open);
    docket_build(hearing, false, odds.open, &odds.docket);
    struct standing *standings = memory_new(odds.docket.parts.count, sizeof *standings);
    for (unsigned i = 0; i < SUSPECTS_MAX && add_suspect(&odds, standings); i++)
        continue;
    free(standings);
    free(odds.open);
    docket_free(&odds.docket);
}
