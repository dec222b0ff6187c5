/* A guard for routing that was taken to be static and is not. Flows then meet a bad trunk at
 * random, and by chance all of an innocent one's may be bad. What gives that away is that flows
 * from the same leaf are bad on other trunks too. */
#include "inquiry.h"

/* The set of trunks of this kind that every clue of a suspect crosses, or NONE. */
static uint32_t common_trunks(const struct hearing *hearing, const struct suspect *suspect,
                              enum part_kind kind)
{
    uint32_t common = NONE;
    ARRAY_EACH (index, suspect->clues) {
        const struct measurement *measurement = hearing->clues.items[*index].measurement;
        uint32_t leaf =
            hearing->parts->ports[kind == PART_LEAF_OUT ? measurement->src : measurement->dst].leaf;
        if (common != NONE && leaf != common)
            return NONE;
        common = leaf;
    }
    return common == NONE ? NONE : parts_id(hearing->parts, kind, common);
}

static void widen_to(struct hearing *hearing, struct suspect *suspect, uint32_t trunks,
                     const index_list *strays)
{
    index_list joining = {0}, parts = {0};
    ARRAY_EACH (index, *strays) {
        parts.count = 0;
        clue_parts(hearing, &hearing->clues.items[*index], false, &parts);
        if (!hearing->covers[*index] && indices_have(&parts, trunks))
            *ARRAY_ADD(joining) = *index;
    }
    if (joining.count >= 2 && 4 * joining.count >= suspect->clues.count) {
        ARRAY_EACH (index, joining) {
            hearing->covers[*index]++;
            suspect->bad += hearing->clues.items[*index].weight;
            *ARRAY_ADD(suspect->clues) = *index;
        }
        suspect->part = trunks;
        suspect->strict = false;
        suspect->alternatives.count = 0;
    }
    ARRAY_FREE(joining);
    ARRAY_FREE(parts);
}

void spray_widen(struct hearing *hearing)
{
    const struct parts *parts = hearing->parts;
    if (hearing->symptom != SYMPTOM_SLOW || hearing->series->test == TEST_LOAD ||
        parts->record->settings.routing == ROUTING_STATIC)
        return;
    index_list strays = {0};
    for (uint32_t i = 0; i < hearing->clues.count; i++)
        if (!hearing->covers[i] &&
            (!hearing->series->retested || hearing->clues.items[i].bad_retests >= 2))
            *ARRAY_ADD(strays) = i;
    ARRAY_EACH (suspect, hearing->suspects) {
        for (enum part_kind kind = PART_LEAF_OUT; kind <= PART_LEAF_IN; kind++) {
            uint32_t links[2];
            if (!parts_links(parts, suspect->part, links) || parts->owner[links[0]] != NONE)
                continue;
            uint32_t trunks = common_trunks(hearing, suspect, kind);
            if (trunks != NONE)
                widen_to(hearing, suspect, trunks, &strays);
        }
    }
    ARRAY_FREE(strays);
}
