/* Covers the clues with few parts that no good measurement crossed. */
#include "inquiry.h"

struct cover {
    struct hearing *hearing;
    struct docket docket;
    double *open; /* by place: the weight of its clues that nothing covers yet */
};

static void take(struct cover *cover, uint32_t place)
{
    struct index_span clues = docket_clues(&cover->docket, place);
    ARRAY_EACH (clue, clues) {
        if (cover->hearing->covers[*clue]++)
            continue;
        struct index_span places = docket_places(&cover->docket, *clue);
        ARRAY_EACH (other, places)
            cover->open[*other] -= cover->hearing->clues.items[*clue].weight;
    }
}

static void choose_greedily(struct cover *cover, index_list *chosen)
{
    size_t places = cover->docket.parts.count;
    for (uint32_t place = 0; place < places; place++) {
        struct index_span clues = docket_clues(&cover->docket, place);
        ARRAY_EACH (clue, clues)
            cover->open[place] += cover->hearing->clues.items[*clue].weight;
    }
    for (;;) {
        double most = 0;
        for (uint32_t place = 0; place < places; place++)
            most = GREATER(most, cover->open[place]);
        if (most <= 0)
            return;
        for (uint32_t place = 0; place < places; place++) {
            if (cover->open[place] >= most) {
                take(cover, place);
                *ARRAY_ADD(*chosen) = place;
            }
        }
    }
}

static void find_tied(const struct docket *docket, const index_list *clues, index_list *tied)
{
    struct index_span places = docket_places(docket, clues->items[0]);
    ARRAY_EACH (place, places) {
        uint32_t part = docket->parts.items[*place];
        bool covers_all = docket_clues(docket, *place).count >= clues->count;
        for (size_t i = 1; i < clues->count && covers_all; i++)
            covers_all = docket_place_of(docket, clues->items[i], part) != NONE;
        if (covers_all)
            *ARRAY_ADD(*tied) = part;
    }
}

/* A choice stands only for the clues that no other explains, and whatever else explains those
 * is as good. */
static void review(struct cover *cover, uint32_t place)
{
    struct hearing *hearing = cover->hearing;
    struct suspect suspect = {.strict = true};
    struct index_span clues = docket_clues(&cover->docket, place);
    ARRAY_EACH (clue, clues)
        if (!--hearing->covers[*clue])
            *ARRAY_ADD(suspect.clues) = *clue;
    if (!suspect.clues.count)
        return;
    index_list tied = {0};
    find_tied(&cover->docket, &suspect.clues, &tied);
    ties_settle(hearing, &tied, &suspect);
    ARRAY_FREE(tied);
    uint32_t settled = docket_place_of(&cover->docket, suspect.clues.items[0], suspect.part);
    clues = docket_clues(&cover->docket, settled == NONE ? place : settled);
    ARRAY_EACH (clue, clues) {
        hearing->covers[*clue]++;
        suspect.bad += hearing->clues.items[*clue].weight;
    }
    *ARRAY_ADD(hearing->suspects) = suspect;
}

void cover_strict(struct hearing *hearing)
{
    struct cover cover = {.hearing = hearing};
    docket_build(hearing, true, NULL, &cover.docket);
    cover.open = memory_new(cover.docket.parts.count, sizeof *cover.open);
    index_list chosen = {0};
    choose_greedily(&cover, &chosen);
    for (size_t i = chosen.count; i--;)
        review(&cover, chosen.items[i]);
    /* The largest cause first, as it was chosen. */
    for (size_t i = 0, j = hearing->suspects.count; i + 1 < j; i++, j--) {
        struct suspect first = hearing->suspects.items[i];
        hearing->suspects.items[i] = hearing->suspects.items[j - 1];
        hearing->suspects.items[j - 1] = first;
    }
    ARRAY_FREE(chosen);
    free(cover.open);
    docket_free(&cover.docket);
}

void cover_reopen_for_entries(struct hearing *hearing)
{
    if (hearing->symptom != SYMPTOM_FAILED || !parts_paths_known(hearing->parts))
        return;
    uint32_t *claims = memory_new(hearing->parts->record->roster.ports.count, sizeof *claims);
    ARRAY_EACH (suspect, hearing->suspects) {
        uint32_t links[2];
        suspect_trace(hearing, suspect);
        if (!parts_links(hearing->parts, suspect->part, links) ||
            hearing->parts->owner[links[0]] != NONE)
            suspect->only_target = NONE;
        if (suspect->only_target != NONE)
            claims[suspect->only_target]++;
    }
    for (size_t i = 0; i < hearing->clues.count; i++) {
        const struct clue *clue = &hearing->clues.items[i];
        claims[clue->measurement->dst] += !hearing->covers[i] && clue->legs & LEG_OUT;
        claims[clue->measurement->src] += !hearing->covers[i] && clue->legs & LEG_BACK;
    }
    size_t kept = 0;
    ARRAY_EACH (suspect, hearing->suspects) {
        if (suspect->only_target == NONE || claims[suspect->only_target] < 2) {
            hearing->suspects.items[kept++] = *suspect;
            continue;
        }
        ARRAY_EACH (clue, suspect->clues)
            hearing->covers[*clue] = 0;
        ARRAY_FREE(suspect->clues);
        ARRAY_FREE(suspect->alternatives);
    }
    hearing->suspects.count = kept;
    free(claims);
}
