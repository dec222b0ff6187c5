#include "causes.h"

#include "../tuning.h"
#include "unproved_paths.h"

bool cause_can_spoil(const struct cause *cause, enum test test, bool back)
{
    switch (cause->effect) {
    case EFFECT_SLOW:
    case EFFECT_SLOW_GPU:
        return test_kinds[test].is_stream && !back;
    case EFFECT_SIZE:
    case EFFECT_CORRUPTING:
        return test_kinds[test].is_stream
                   ? !back
                   : test == TEST_LATENCY && cause->term->reach.kinds >> TRAFFIC_SMALL & 1;
    case EFFECT_LATE:
        return test != TEST_PING;
    default:
        return true;
    }
}

/* A link that drops packets can fail a transfer or slow it. Other faults have one kind of result.
 */
static bool gives(const struct cause *cause, const struct measurement *bad)
{
    if ((bad->failure == FAILURE_CORRUPT) != (cause->effect == EFFECT_CORRUPTING))
        return false;
    if (cause->effect >= EFFECT_SLOW && cause->effect <= EFFECT_SLOW_GPU)
        return bad->status == STATUS_OK && !measurement_resends(bad);
    return bad->status != STATUS_OK || cause->effect != EFFECT_SIZE;
}

const struct cause *causes_on_paths(const struct incidence *incidence,
                                    const struct localization *localization,
                                    const cause_list *causes, const struct measurement *bad,
                                    double least_score)
{
    const struct cause *found = NULL;
    for (unsigned back = 0; back < 2 && causes->count; back++) {
        struct path path;
        uint32_t candidates[PATH_CANDIDATES_MAX];
        baseline_trace(incidence->observer.baseline, bad, back, &path);
        for (unsigned i = incidence_on_path(incidence, &path, candidates); i--;) {
            uint32_t index = localization->suspect_of[candidates[i]];
            const struct cause *cause = index == NONE ? NULL : &causes->items[index];
            if (cause && cause_is_fault(cause) &&
                cause->score > (found ? found->score : least_score) &&
                cause_can_spoil(cause, bad->test, back) && gives(cause, bad))
                found = cause;
        }
    }
    return found;
}

static enum cause_role role_of(const struct context *context, const struct cause *cause)
{
    if (cause->effect >= EFFECT_NONE || cause->effect == EFFECT_CHANGED)
        return cause->effect == EFFECT_CHANGED ? CAUSE_REPORTED : CAUSE_WEAK;
    /* Another tool's results cannot be retested, so what they show without exception must do. */
    bool all_there_is = baseline_is_imported(context->baseline) && !(cause->good > 0) &&
                        cause->effect != EFFECT_LATE;
    if (cause->score < fault_score && !all_there_is)
        return CAUSE_WEAK;
    enum component_kind kind = component_kind(context->paths, cause->component);
    if (cause->candidate->kind == CANDIDATE_PATH || kind == COMPONENT_ROUTES_TO_PORT)
        return CAUSE_UNPLACED;
    if (cause->effect > EFFECT_LATE ||
        direct_evidence_support(context->evidence, cause->component) > fault_score)
        return CAUSE_REPORTED;
    if (cause_failed_only_once(cause))
        return CAUSE_WEAK;
    /* A port is at fault only if it is bad with its nearest neighbours too: those on its leaf, or
     * where that is unknown, every peer. Otherwise a link further away would look the same. */
    bool on_known_path = false, placed = true;
    ARRAY_EACH (bad, cause->results) {
        struct path path;
        baseline_trace(context->baseline, (*bad)->measurement, false, &path);
        on_known_path |= path.known;
        placed &= path.known || path.hops > 2;
    }
    uint32_t port = component_port(context->paths, cause->component);
    bool unproven =
        kind == COMPONENT_NETWORK
            ? !placed && cause->good >
                             (cause_is_marginal(cause) ? cause->bad : least_presence * cause->bad)
            : port != NONE &&
                  (cause->good > 0 ||
                   (context->paths->ports[port].leaf != NONE &&
                    context->paths->leaves.items[context->paths->ports[port].leaf].port_count > 1));
    return unproven && !on_known_path ? CAUSE_UNPLACED : CAUSE_REPORTED;
}

/* Without a topology, hosts that are bad alike may share a switch, all the more if their names are
 * neighbours. */
static void group_unplaced_hosts(const struct context *context, cause_list *causes,
                                 enum effect effect)
{
    const struct paths *paths = context->paths;
    ARRAY(struct cause *) alike = {0};
    uint32_t hosts[2] = {0};
    ARRAY_EACH (cause, *causes) {
        uint32_t port = component_port(paths, cause->component);
        if (cause->role != CAUSE_REPORTED || cause->effect != effect || port == NONE ||
            paths->ports[port].leaf != NONE)
            continue;
        hosts[alike.count % 2] = paths->ports[port].host;
        *ARRAY_ADD(alike) = cause;
    }
    bool neighbours = true;
    for (uint32_t port = LESSER(hosts[0], hosts[1]); port < GREATER(hosts[0], hosts[1]); port++)
        neighbours &= paths->ports[port].host != port || port == LESSER(hosts[0], hosts[1]);
    for (size_t i = 0;
         i < alike.count && alike.count > (neighbours && hosts[0] != hosts[1] ? 1 : 2); i++)
        alike.items[i]->role = CAUSE_UNPLACED;
    ARRAY_FREE(alike);
}

/* Where either direction of a cable would explain the results, the cable is named. Where a switch
 * and several of its cables each would, the switch is what they have in common. */
static void settle_ties(const struct context *context, struct cause *cause)
{
    const struct paths *paths = context->paths;
    uint32_t links[2], tied_switch = NONE;
    unsigned count = component_links(paths, cause->component, links), other_cables = 0;
    cause->both_ways = count == 2;
    ARRAY_EACH (rival, cause->suspect->rivals) {
        const struct candidate *other = &context->incidence->candidates.items[rival->candidate];
        if (!count || rival->behind >= tie_margin || other->kind != CANDIDATE_COMPONENT)
            continue;
        if (other->component == links[0] || other->component == links[1]) {
            cause->component = link_cable(paths, links[0]);
            cause->both_ways = false;
        }
        if (component_kind(paths, other->component) == COMPONENT_SWITCH &&
            rival->behind <= device_cost)
            tied_switch = other->component;
        other_cables += component_kind(paths, other->component) == COMPONENT_CABLE &&
                        other->component != link_cable(paths, links[0]);
    }
    if (tied_switch != NONE && other_cables && count == 2)
        cause->component = tied_switch;
}

/* The cable or the leaf's uplinks that a component is one side of, or else itself. */
static uint32_t whole_of(const struct paths *paths, uint32_t component)
{
    enum component_kind kind = component_kind(paths, component);
    uint32_t index = component_index(paths, component);
    if (kind == COMPONENT_LINK)
        return link_cable(paths, index);
    bool is_side = kind == COMPONENT_UPLINKS_OUT || kind == COMPONENT_UPLINKS_IN;
    return is_side ? component_id(paths, COMPONENT_UPLINKS, index) : component;
}

static void merge_sides(const struct paths *paths, cause_list *causes)
{
    struct map first = {0};
    ARRAY_EACH (cause, *causes) {
        if (cause->role != CAUSE_REPORTED || cause->candidate->kind != CANDIDATE_COMPONENT)
            continue;
        uint32_t whole = whole_of(paths, cause->component);
        uint64_t key = (uint64_t)whole << 8 | cause->effect;
        if (map_get(&first, key) == NONE) {
            map_put(&first, key, (uint32_t)(cause - causes->items));
            continue;
        }
        struct cause *kept = &causes->items[map_get(&first, key)];
        kept->both_ways |= kept->component != cause->component;
        kept->component = whole;
        cause->role = CAUSE_MERGED;
    }
    map_free(&first);
}

static bool crosses_a_damaged_link(const struct context *context, const struct measurement *one)
{
    for (unsigned back = 0; back < 2; back++) {
        struct path path;
        baseline_trace(context->baseline, one, back, &path);
        for (unsigned i = 0; i < path.certain; i++)
            if (direct_evidence_damaged(context->evidence, path.links[i]) >=
                damaged_packets_believed)
                return true;
    }
    return false;
}

/* The model is never exact, so a second hypothesis can gain from results that a stronger fault
 * already spoils. It is a finding only with results of its own, or if it is slower still. */
static bool is_shadowed(const struct context *context, const cause_list *causes,
                        const struct cause *cause)
{
    size_t own = 0, sampled = 0;
    if (cause->effect > EFFECT_LATE || !cause->results.count ||
        direct_evidence_damaged(context->evidence, cause->component) >= damaged_packets_believed)
        return false;
    for (size_t i = 0; i < cause->results.count;
         i += cause->results.count / BASELINE_SAMPLES_MAX + 1, sampled++) {
        const struct measurement *bad = cause->results.items[i]->measurement;
        if (cause->effect == EFFECT_LOSSY && crosses_a_damaged_link(context, bad))
            continue;
        const struct cause *other =
            causes_on_paths(context->incidence, context->localization, causes, bad, cause->score);
        own += !other ||
               (other->effect == EFFECT_SLOW &&
                bad->value < slower_still * cause_median(other)->measurement->value) ||
               (other->good > 0 && !(cause->good > 0) &&
                component_kind(context->paths, other->component) >= COMPONENT_TRUNKS);
    }
    return own < sampled &&
           (own < BAD_RETESTS_BELIEVED - 1 || (double)own < least_own_share * (double)sampled);
}

void causes_build(const struct incidence *incidence, const struct localization *localization,
                  cause_list *causes)
{
    const struct baseline *baseline = incidence->observer.baseline;
    struct context context = {incidence,        localization,
                              baseline,         incidence->observer.evidence,
                              &baseline->paths, rounds_where_flows_may_have_met(incidence)};
    for (uint32_t i = 0; i < localization->suspects.count; i++) {
        const struct suspect *suspect = &localization->suspects.items[i];
        const struct candidate *candidate =
            &incidence->candidates.items[suspect->hypothesis.candidate];
        struct cause *cause = ARRAY_ADD(*causes);
        *cause = (struct cause){.suspect = suspect,
                                .candidate = candidate,
                                .component = candidate->component,
                                .score = suspect->hypothesis.score};
        effect_find(&context, i, cause);
        settle_ties(&context, cause);

        cause->role = role_of(&context, cause);
    }
    bool unproved = baseline->routing != ROUTING_STATIC && !baseline->record->pinning.proved;
    if (unproved && context.paths->tables_hold)
        unproved_shadow_spread_streams(&context, causes);
    ARRAY_EACH (cause, *causes)
        if (cause->role != CAUSE_SPREAD && is_shadowed(&context, causes, cause))
            cause->role = CAUSE_SHADOWED;
    merge_sides(context.paths, causes);
    if (unproved)
        unproved_group_alike_trunks(&context, causes);
    for (enum effect effect = EFFECT_DEAD; effect <= EFFECT_LATE; effect++)
        group_unplaced_hosts(&context, causes, effect);
    free(context.flows_may_have_met);
}

void causes_free(cause_list *causes)
{
    ARRAY_EACH (cause, *causes)
        ARRAY_FREE(cause->results);
    ARRAY_FREE(*causes);
}
