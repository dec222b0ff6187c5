/* What a hearing's good measurements prove of each part. */
#include "inquiry.h"

#include <math.h>

/* A fabric this close to the threshold has pairs on both sides of it, by noise alone. */
static const double one_population_gap = 0.1;

static void credit(struct tally *tally, struct tally more)
{
    tally->proved = GREATER(tally->proved, more.proved);
    tally->good += more.good;
    tally->last_good_time = GREATER(tally->last_good_time, more.last_good_time);
}

/* By leg. A zero proves nothing. */
static void read_proof(struct hearing *hearing, const struct measurement *measurement,
                       const struct route *out, struct tally proof[2])
{
    struct tally good = {PROVED_DATA, 1, measurement_time(measurement), false};
    proof[0] = proof[1] = (struct tally){0};
    if (measurement->test == TEST_PING && measurement->arrivals_known && measurement->ping.arrived)
        proof[0] = good;
    if (measurement->status == STATUS_OK) {
        proof[0] = good;
        if (test_echoes(measurement->test))
            proof[1] = good;
        else if (hearing->symptom == SYMPTOM_FAILED)
            proof[1].proved = PROVED_ACKS;
    }
    if (hearing->symptom == SYMPTOM_LOSS) {
        proof[0].good =
            measurement->arrivals_known ? measurement->ping.arrived : measurement->ping.answered;
        proof[1].good = measurement->ping.answered;
    }
    if (hearing->symptom != SYMPTOM_SLOW && hearing->symptom != SYMPTOM_LATE)
        return;
    struct norm norm = clues_norm(hearing, measurement, out);
    if (!(measurement->value > 0) || judge_is_poor(measurement, norm))
        proof[0] = proof[1] = (struct tally){0};
    else if (hearing->symptom == SYMPTOM_SLOW && proof[0].proved > 0)
        proof[0].proved = measurement->value;
    if (proof[0].proved > 0 && norm.expected > 0)
        hearing->good_share_sum += measurement->value / norm.expected;
}

/* A RoCE adapter may turn traffic between its host's ports around inside. */
static bool may_stay_inside(const struct parts *parts, struct pair pair)
{
    return parts->ports[pair.src].adapter == parts->ports[pair.dst].adapter &&
           parts->record->roster.ports.items[pair.src].layer == LAYER_ETHERNET;
}

static void count_basic_parts(struct hearing *hearing)
{
    struct measurement_span span = hearing->series->span;
    for (const struct measurement *one = span.items; one < span.items + span.count; one++) {
        struct route route;
        struct tally proof[2];
        parts_route(hearing->parts, pair_of(one), &route);
        read_proof(hearing, one, &route, proof);
        for (unsigned leg = 0; leg < 2 && proof[leg].proved > 0; leg++) {
            if (leg)
                parts_route(hearing->parts, pair_reversed(route.pair), &route);
            if (route.hops <= 2 && may_stay_inside(hearing->parts, route.pair))
                continue;
            for (unsigned i = 0; i < route.count; i++)
                credit(&hearing->tallies[route.parts[i]], proof[leg]);
            hearing->good += proof[leg].good;
        }
    }
}

/* Under load a link is shared, so it is cleared by the sum that it carried, or by one flow alone
 * that was as fast as that sum should be. */
static void prove_by_load(struct hearing *hearing)
{
    const struct judge *judge = hearing->inquiry->judge;
    for (uint32_t link = 0; link < parts_link_count(hearing->parts); link++) {
        const struct link_load *load = &judge->link_loads[link];
        if (load->predicted_gbps > 0 && hearing->parts->tables_hold)
            hearing->tallies[link].proved =
                load->carried_gbps >= judge->threshold * load->predicted_gbps ? INFINITY : 0;
    }
    const struct series *alone = judge_main_series(judge);
    for (size_t i = 0; alone && i < alone->span.count; i++) {
        const struct measurement *flow = &alone->span.items[i];
        struct route route;
        parts_route(hearing->parts, pair_of(flow), &route);
        for (unsigned j = 0; j < route.count && flow->status == STATUS_OK; j++) {
            uint32_t link = route.parts[j];
            if (link < parts_link_count(hearing->parts) &&
                flow->value >= judge->threshold * judge->link_loads[link].predicted_gbps)
                hearing->tallies[link].cleared_alone = true;
        }
    }
}

/* Whether most pairs are slow and the others barely faster. */
static bool is_uniformly_slow(const struct hearing *hearing)
{
    double bad = 0;
    value_list shares = {0};
    ARRAY_EACH (clue, hearing->clues) {
        bad += clue->weight;
        *ARRAY_ADD(shares) = clue->measurement->value / clue->expected;
    }
    values_sort(&shares);
    bool uniform = bad > hearing->good && hearing->good > 0 &&
                   hearing->good_share_sum / hearing->good - values_quantile(&shares, 0.5) <
                       one_population_gap;
    ARRAY_FREE(shares);
    return uniform;
}

void tallies_count(struct hearing *hearing)
{
    const struct parts *parts = hearing->parts;
    hearing->tallies =
        memory_new(parts_count(parts) + hearing->inquiry->entries.count, sizeof(struct tally));
    count_basic_parts(hearing);
    if (hearing->series->test == TEST_LOAD && hearing->symptom == SYMPTOM_SLOW)
        prove_by_load(hearing);
    for (uint32_t basic = 0; basic < parts_basic_count(parts); basic++) {
        struct tally *tally = &hearing->tallies[basic];
        uint32_t groups[PART_GROUPS_MAX];
        if (tally->proved > 0 || tally->good > 0)
            for (unsigned i = parts_groups(parts, basic, groups); i--;)
                credit(&hearing->tallies[groups[i]], *tally);
        /* Passing alone clears the link and its cable, but not its switch or network. */
        if (tally->cleared_alone) {
            parts_groups(parts, basic, groups);
            tally->proved = hearing->tallies[groups[0]].proved = INFINITY;
        }
    }
    if (hearing->symptom == SYMPTOM_SLOW && is_uniformly_slow(hearing))
        for (uint32_t part = parts->first[PART_NETWORK]; part < parts_count(parts); part++)
            hearing->tallies[part].proved = 0;
}

void tallies_count_entries(struct hearing *hearing, const bool *included)
{
    struct inquiry *inquiry = hearing->inquiry;
    bool *is_target = memory_new(hearing->parts->record->roster.ports.count, sizeof *is_target);
    struct route route;
    for (size_t i = 0; i < hearing->clues.count; i++) {
        const struct clue *clue = &hearing->clues.items[i];
        for (unsigned leg = LEG_OUT; included[i] && leg <= LEG_BACK; leg++) {
            parts_route(hearing->parts, pair_of_leg(pair_of(clue->measurement), leg), &route);
            if (clue->legs & leg)
                blame_number_entries(inquiry, &route);
        }
    }
    ARRAY_EACH (entry, inquiry->entries)
        is_target[entry->target] = true;
    size_t first = parts_count(hearing->parts), count = inquiry->entries.count;
    hearing->tallies = memory_resize(hearing->tallies, first + count, sizeof(struct tally));
    memset(hearing->tallies + first, 0, count * sizeof(struct tally));
    struct measurement_span span = hearing->series->span;
    for (const struct measurement *one = span.items; one < span.items + span.count; one++) {
        struct tally proof[2];
        read_proof(hearing, one, NULL, proof);
        for (unsigned leg = LEG_OUT; leg <= LEG_BACK; leg++) {
            struct pair pair = pair_of_leg(pair_of(one), leg);
            if (!is_target[pair.dst])
                continue;
            uint32_t entries[ROUTE_PARTS_MAX];
            parts_route(hearing->parts, pair, &route);
            for (unsigned i = blame_entries(inquiry, &route, entries); i--;)
                credit(&hearing->tallies[entries[i]], proof[leg - 1]);
        }
    }
    hearing->entries_counted = true;
    free(is_target);
}
