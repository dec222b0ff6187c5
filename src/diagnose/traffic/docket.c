/* Indexes a hearing's clues by the parts that could explain them. */
#include "inquiry.h"

#include <math.h>

static void offer(const struct hearing *hearing, uint32_t part, float need, size_t first,
                  index_list *parts)
{
    if (hearing->tallies[part].proved >= need)
        return;
    for (size_t i = first; i < parts->count; i++)
        if (parts->items[i] == part)
            return;
    *ARRAY_ADD(*parts) = part;
}

void clue_parts(const struct hearing *hearing, const struct clue *clue, bool strict,
                index_list *parts)
{
    size_t first = parts->count;
    for (unsigned leg = LEG_OUT; leg <= LEG_BACK; leg++) {
        if (!(clue->legs & leg))
            continue;
        struct route route;
        parts_route(hearing->parts, pair_of_leg(pair_of(clue->measurement), leg), &route);
        float need = strict ? clue->needs[leg - 1] : NAN; /* which no proof reaches */
        uint32_t more[ROUTE_PARTS_MAX];
        for (unsigned i = 0; i < route.count; i++) {
            offer(hearing, route.parts[i], need, first, parts);
            for (unsigned j = parts_groups(hearing->parts, route.parts[i], more); j--;)
                offer(hearing, more[j], need, first, parts);
        }
        /* An entry that anything got through is sound, so it is always offered strictly. */
        if (!strict && hearing->entries_counted)
            for (unsigned j = blame_entries(hearing->inquiry, &route, more); j--;)
                offer(hearing, more[j], PROVED_ACKS, first, parts);
    }
}

void docket_build(const struct hearing *hearing, bool strict, const bool *included,
                  struct docket *docket)
{
    size_t clues = hearing->clues.count;
    *docket = (struct docket){.clue_starts = memory_new(clues + 1, sizeof(uint32_t))};
    for (size_t i = 0; i < clues; i++) {
        if (!included || included[i])
            clue_parts(hearing, &hearing->clues.items[i], strict, &docket->of_clue);
        docket->clue_starts[i + 1] = (uint32_t)docket->of_clue.count;
    }
    struct map place_of = {0};
    ARRAY_EACH (part, docket->of_clue) {
        uint32_t place = map_get(&place_of, *part);
        if (place == NONE) {
            map_put(&place_of, *part, place = (uint32_t)docket->parts.count);
            *ARRAY_ADD(docket->parts) = *part;
        }
        *part = place;
    }
    map_free(&place_of);
    /* Each count is kept one slot further on, where filling turns it into the next start. */
    uint32_t *starts = docket->part_starts = memory_new(docket->parts.count + 2, sizeof *starts);
    ARRAY_EACH (place, docket->of_clue)
        starts[*place + 2]++;
    for (size_t place = 0; place < docket->parts.count; place++)
        starts[place + 2] += starts[place + 1];
    docket->of_part = memory_new(docket->of_clue.count, sizeof *docket->of_part);
    for (uint32_t clue = 0; clue < clues; clue++) {
        struct index_span places = docket_places(docket, clue);
        ARRAY_EACH (place, places)
            docket->of_part[starts[*place + 1]++] = clue;
    }
}

struct index_span docket_places(const struct docket *docket, uint32_t clue)
{
    uint32_t count = docket->clue_starts[clue + 1] - docket->clue_starts[clue];
    return (struct index_span){count ? docket->of_clue.items + docket->clue_starts[clue] : NULL,
                               count};
}

struct index_span docket_clues(const struct docket *docket, uint32_t place)
{
    return (struct index_span){docket->of_part + docket->part_starts[place],
                               docket->part_starts[place + 1] - docket->part_starts[place]};
}

uint32_t docket_place_of(const struct docket *docket, uint32_t clue, uint32_t part)
{
    struct index_span places = docket_places(docket, clue);
    ARRAY_EACH (place, places)
        if (docket->parts.items[*place] == part)
            return *place;
    return NONE;
}

void docket_free(struct docket *docket)
{
    ARRAY_FREE(docket->parts);
    ARRAY_FREE(docket->of_clue);
    free(docket->clue_starts);
    free(docket->of_part);
    free(docket->part_starts);
}

void suspect_trace(const struct hearing *hearing, struct suspect *suspect)
{
    uint32_t sole_member = NONE;
    bool first = true;
    ARRAY_EACH (index, suspect->clues) {
        const struct clue *clue = &hearing->clues.items[*index];
        unsigned members = 0;
        uint32_t member = NONE;
        for (unsigned leg = LEG_OUT; leg <= LEG_BACK; leg++) {
            struct route route;
            parts_route(hearing->parts, pair_of_leg(pair_of(clue->measurement), leg), &route);
            for (unsigned i = 0; clue->legs & leg && i < route.count; i++) {
                if (!parts_contains(hearing->parts, suspect->part, route.parts[i]))
                    continue;
                suspect->only_target =
                    first || suspect->only_target == route.pair.dst ? route.pair.dst : NONE;
                first = false;
                member = route.parts[i];
                members++;
            }
        }
        if (members == 1) {
            suspect->both_ways |= sole_member != NONE && sole_member != member;
            sole_member = member;
        }
    }
    if (first)
        suspect->only_target = NONE;
}

unsigned suspect_bad_retests(const struct hearing *hearing, const struct suspect *suspect)
{
    unsigned count = 0;
    ARRAY_EACH (index, suspect->clues) {
        const struct clue *clue = &hearing->clues.items[*index];
        /* Many probes cross a suspect that is only partly bad, and some are outliers. */
        bool began_as_probe = clue->time >> ROUND_BITS && clue->bad_retests;
        count += clue->bad_retests -
                 (began_as_probe && !suspect->strict && clue->symptom >= SYMPTOM_SLOW);
    }
    return count;
}
