/* A link that loses packets often shows first as slow or failing. Lost pings or its error counters
 * then give it its proper name. */
#include "inquiry.h"

/* Less may be only a busy responder's. */

static const double least_loss_rate = 0.04;
/* Lost acknowledgements slow a stream, but not below this. */
static const double least_share_for_lost_acks = 0.5;

struct ping_count loss_among_witnesses(const struct inquiry *inquiry, const struct cause *cause)
{
    struct measurement_span pings = results_of_test(&inquiry->judge->record->results, TEST_PING, 0);
    struct ping_count count = {0};
    bool both_ways = cause->part >= parts_basic_count(inquiry->parts);
    for (unsigned i = 0; i < cause->witness_count; i++) {
        struct measurement_span span = results_of_pair(pings, cause->witnesses[i]);
        ARRAY_EACH (ping, span) {
            count.sent += ping->ping.sent;
            count.lost += clues_lost_pings(ping, LEG_OUT) + clues_lost_pings(ping, LEG_BOTH) +
                          (both_ways ? clues_lost_pings(ping, LEG_BACK) : 0);
        }
    }
    return count;
}

static bool is_really_lossy(const struct inquiry *inquiry, const struct cause *cause)
{
    uint32_t links[2];
    unsigned count = parts_links(inquiry->parts, cause->part, links);
    if (!cause->series || cause->series->test == TEST_PING)
        return false;
    while (cause->effect == EFFECT_SLOW && count--)
        if (counters_errors(inquiry->judge, links[count]))
            return true;
    if (cause->effect != EFFECT_SLOW && cause->effect > EFFECT_SIZE)
        return false;
    struct ping_count pings = loss_among_witnesses(inquiry, cause);
    /* A link that died after the pings loses only the later ones, and all of those. */
    return pings.lost >= LOST_PINGS_BELIEVED && pings.lost >= least_loss_rate * pings.sent &&
           !cause->began_midway;
}

static bool crosses_lossy_part(const struct inquiry *inquiry, struct pair pair)
{
    struct route route;
    parts_route(inquiry->parts, pair, &route);
    for (unsigned i = 0; i < route.count; i++) {
        const struct blame *blame = &inquiry->blame[route.parts[i]];
        if (blame->on_data && inquiry->causes.items[blame->cause].effect == EFFECT_LOSSY)
            return true;
    }
    return false;
}

/* Heavy loss elsewhere can silence a few pairs by chance, or slow those whose acknowledgements
 * cross it. */
static bool is_side_effect(const struct inquiry *inquiry, const struct cause *cause)
{
    bool silenced = cause->effect == EFFECT_DEAD && cause->bad <= WITNESSES_MAX;
    bool slowed = cause->effect == EFFECT_SLOW &&
                  (cause->series->test == TEST_LOAD ||
                   cause->value >= least_share_for_lost_acks * cause->expected);
    for (unsigned i = 0; i < cause->witness_count && (silenced || slowed); i++)
        if (!crosses_lossy_part(inquiry, pair_reversed(cause->witnesses[i])) &&
            !(silenced && crosses_lossy_part(inquiry, cause->witnesses[i])))
            return false;
    return silenced || slowed;
}

/* Lost acknowledgements slow the other direction too, but pings are lost in only one. */
static void narrow_to_direction(const struct inquiry *inquiry, struct cause *cause)
{
    uint32_t links[2];
    if (parts_links(inquiry->parts, cause->part, links) != 2 || cause->symptom != SYMPTOM_SLOW)
        return;
    struct measurement_span pings = results_of_test(&inquiry->judge->record->results, TEST_PING, 0);
    unsigned lost[2] = {0};
    for (unsigned i = 0; i < cause->witness_count; i++) {
        struct measurement_span span = results_of_pair(pings, cause->witnesses[i]);
        for (unsigned leg = LEG_OUT; leg <= LEG_BACK; leg++) {
            struct route route;
            parts_route(inquiry->parts, pair_of_leg(cause->witnesses[i], leg), &route);
            for (unsigned way = 0; way < 2; way++)
                ARRAY_EACH (ping, span)
                    lost[way] +=
                        route_crosses(&route, links[way]) ? clues_lost_pings(ping, leg) : 0;
        }
    }
    for (unsigned way = 0; way < 2; way++) {
        bool by_pings = lost[way] >= LOST_PINGS_BELIEVED && lost[way] > 6 * lost[!way];
        bool by_counters = counters_errors(inquiry->judge, links[way]) &&
                           !counters_errors(inquiry->judge, links[!way]);
        if ((by_pings || by_counters) && cause->part >= parts_basic_count(inquiry->parts)) {
            cause->part = links[way];
            cause->value = cause->worst_value;
        }
    }
}

void loss_recognise(struct inquiry *inquiry)
{
    ARRAY_EACH (cause, inquiry->causes) {
        if (is_really_lossy(inquiry, cause)) {
            cause->effect = EFFECT_LOSSY;
            narrow_to_direction(inquiry, cause);
        }
    }
    ARRAY_EACH (cause, inquiry->causes)
        cause->withdrawn = is_side_effect(inquiry, cause);
}
