#include "unproved_paths.h"

#include "../tuning.h"

#include <math.h>

static bool is_between_switches(const struct context *context, const struct cause *cause)
{
    uint32_t links[2];
    return cause->role == CAUSE_REPORTED && cause->effect <= EFFECT_SLOW &&
           (component_links(context->paths, cause->component, links)
                ? link_is_trunk(context->paths, links[0])
                : component_port(context->paths, cause->component) == NONE);
}

static bool only_streams_show(const struct context *context, const struct cause *cause)
{
    const struct hypothesis *hypothesis = &cause->suspect->hypothesis;
    return hypothesis_gain(hypothesis, SYMPTOM_NO_PONG) +
                   hypothesis_gain(hypothesis, SYMPTOM_LOST_PINGS) +
                   hypothesis_gain(hypothesis, SYMPTOM_LATE) <
               fault_score &&
           !(direct_evidence_support(context->evidence, cause->component) > 0);
}

static bool is_one_part(const struct context *context, const struct cause *cause)
{
    return component_kind(context->paths, cause->component) <= COMPONENT_SWITCH;
}

static bool is_unproved_trunk(const struct context *context, const struct cause *cause)
{
    return is_between_switches(context, cause) && is_one_part(context, cause) &&
           only_streams_show(context, cause);
}

static bool drops_pings(const struct context *context, const struct cause *cause)
{
    return is_between_switches(context, cause) && is_one_part(context, cause) &&
           cause->effect <= EFFECT_LOSSY && !only_streams_show(context, cause);
}

static bool share_a_switch(const struct paths *paths, uint32_t a, uint32_t b)
{
    uint32_t ends[2][2];
    if (!component_links(paths, a, ends[0]) || !component_links(paths, b, ends[1]))
        return false;
    for (unsigned i = 0; i < 4; i++)
        if (fabric_switch_of(paths->fabric, ends[0][i / 2]) ==
            fabric_switch_of(paths->fabric, ends[1][i % 2]))
            return true;
    return false;
}

/* Streams passed where no ping does, or they lose packets on all uplinks where pings do not. */
static bool shows_spread(const struct context *context, const struct cause *cause)
{
    const struct hypothesis *hypothesis = &cause->suspect->hypothesis;
    if (drops_pings(context, cause))
        return cause->effect == EFFECT_DEAD && cause->good >= BAD_RETESTS_BELIEVED &&
               hypothesis->terms[SYMPTOM_NO_PONG][0].permanent &&
               reach_is_throughout(hypothesis->terms[SYMPTOM_FAILED][0].reach);
    return is_between_switches(context, cause) && !is_one_part(context, cause) &&
           only_streams_show(context, cause) && cause->effect <= EFFECT_LOSSY;
}

void unproved_shadow_spread_streams(const struct context *context, cause_list *causes)
{
    ARRAY(uint32_t) dropping = {0};
    bool spread = false;
    ARRAY_EACH (cause, *causes) {
        if (drops_pings(context, cause))
            *ARRAY_ADD(dropping) = cause->component;
        spread |= shows_spread(context, cause);
    }
    ARRAY_EACH (cause, *causes)
        ARRAY_EACH (other, dropping)
            if (is_between_switches(context, cause) && only_streams_show(context, cause) &&
                (spread || (cause->effect <= EFFECT_LOSSY &&
                            share_a_switch(context->paths, cause->component, *other))))
                cause->role = CAUSE_SPREAD;
    ARRAY_FREE(dropping);
}

void unproved_group_alike_trunks(const struct context *context, cause_list *causes)
{
    bool *grouped = memory_new(causes->count, sizeof *grouped);
    ARRAY_EACH (cause, *causes) {
        size_t alike = 0, siblings = 0;
        for (size_t i = 0; is_unproved_trunk(context, cause) && i < causes->count; i++) {
            const struct cause *other = &causes->items[i];
            if (other == cause || !is_unproved_trunk(context, other) ||
                other->effect != cause->effect ||
                fabsf(other->term->gbps - cause->term->gbps) > same_rate_width * cause->term->gbps)
                continue;
            alike++;
            siblings += share_a_switch(context->paths, cause->component, other->component);
        }
        grouped[cause - causes->items] =
            cause->effect == EFFECT_SLOW
                ? alike > 1 && siblings
                : alike > (component_kind(context->paths, cause->component) != COMPONENT_SWITCH);
    }
    for (size_t i = 0; i < causes->count; i++)
        causes->items[i].role = grouped[i] ? CAUSE_UNPLACED : causes->items[i].role;
    free(grouped);
}
