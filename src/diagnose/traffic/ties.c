/* Chooses what to name when several parts explain the same clues. */
#include "inquiry.h"

/* Lowest first: when everything is affected, say so; otherwise name the smallest thing. */
static const uint8_t rank_of[PART_KIND_COUNT] = {
    [PART_NETWORK] = 0,  [PART_LINK] = 1,    [PART_CABLE] = 2,          [PART_ADAPTER] = 3,
    [PART_HOST] = 4,     [PART_SWITCH] = 5,  [PART_ENTRY] = 6,          [PART_LEAF_PAIR] = 7,
    [PART_LEAF_OUT] = 9, [PART_LEAF_IN] = 9, [PART_LEAF_PAIR_BOTH] = 8, [PART_LEAF_TRUNKS] = 10,
    [PART_TRUNKS] = 11,
};

static bool link_has_hint(const struct hearing *hearing, uint32_t link)
{
    const struct judge *judge = hearing->inquiry->judge;
    if (!judge->counters || !parts_is_cabled(hearing->parts, link))
        return false;
    return counters_errors(judge, link) || judge->counters[link].rose[COUNTER_SYMBOL_ERRORS] ||
           (hearing->symptom == SYMPTOM_FAILED && counters_discards(judge, link));
}

bool ties_have_hint(const struct hearing *hearing, uint32_t part)
{
    const struct parts *parts = hearing->parts;
    uint32_t index = parts_index(parts, part);
    switch (parts_kind(parts, part)) {
    case PART_LINK:
        return link_has_hint(hearing, index);
    case PART_CABLE:
        return link_has_hint(hearing, index) &&
               link_has_hint(hearing, parts_opposite(parts, index));
    default:
        return false;
    }
}

static bool is_trunk_set(enum part_kind kind)
{
    return rank_of[kind] >= rank_of[PART_LEAF_PAIR];
}

static uint32_t both_directions(const struct parts *parts, uint32_t basic)
{
    uint32_t groups[PART_GROUPS_MAX];
    parts_groups(parts, basic, groups);
    return groups[0];
}

/* Two tied directions become the part that has both. One direction outranks that part. */
static void merge_directions(const struct parts *parts, const index_list *tied, index_list *merged)
{
    index_list outranked = {0};
    ARRAY_EACH (part, *tied) {
        if (*part >= parts_basic_count(parts))
            continue;
        uint32_t both = both_directions(parts, *part);
        bool undirected = indices_have(tied, parts_opposite(parts, *part));
        if (!indices_have(&outranked, both))
            *ARRAY_ADD(*merged) = undirected ? both : *part;
        *ARRAY_ADD(outranked) = both;
    }
    ARRAY_EACH (part, *tied)
        if (*part >= parts_basic_count(parts) && !indices_have(&outranked, *part))
            *ARRAY_ADD(*merged) = *part;
    ARRAY_FREE(outranked);
}

static bool is_silent_switch(const struct parts *parts, uint32_t part)
{
    ARRAY_EACH (change, parts->record->changes)
        if (change->kind == CHANGE_SILENT && parts_id(parts, PART_SWITCH, change->index) == part)
            return true;
    return false;
}

static unsigned rank_part(const struct hearing *hearing, uint32_t part)
{
    if (hearing->symptom == SYMPTOM_FAILED && is_silent_switch(hearing->parts, part))
        return 0;
    return 1U + rank_of[parts_kind(hearing->parts, part)];
}

void ties_settle(const struct hearing *hearing, const index_list *tied, struct suspect *suspect)
{
    const struct parts *parts = hearing->parts;
    index_list hinted = {0}, merged = {0};
    bool everywhere = false;
    ARRAY_EACH (part, *tied) {
        everywhere |= parts_kind(parts, *part) == PART_NETWORK;
        if (ties_have_hint(hearing, *part))
            *ARRAY_ADD(hinted) = *part;
    }
    merge_directions(parts, hinted.count && !everywhere ? &hinted : tied, &merged);
    suspect->part = NONE;
    ARRAY_EACH (part, merged)
        if (suspect->part == NONE || rank_part(hearing, *part) < rank_part(hearing, suspect->part))
            suspect->part = *part;
    /* A set of trunks, or a host, adds nothing to a named link that lies within it. */
    enum part_kind named = parts_kind(parts, suspect->part);
    suspect->alternatives.count = 0;
    ARRAY_EACH (part, merged) {
        enum part_kind kind = parts_kind(parts, *part);
        bool adds_nothing = kind == PART_TRUNKS || (is_trunk_set(kind) && !is_trunk_set(named)) ||
                            (kind == PART_HOST && named == PART_ADAPTER);
        if (*part != suspect->part && !adds_nothing &&
            suspect->alternatives.count < ALTERNATIVES_MAX)
            *ARRAY_ADD(suspect->alternatives) = *part;
    }
    ARRAY_FREE(hinted);
    ARRAY_FREE(merged);
}
