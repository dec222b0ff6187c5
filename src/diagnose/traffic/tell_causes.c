/* One finding for each cause that the measurements point to. */
#include "telling.h"

/* The second word of a finding's kind. */
enum scope {
    SCOPE_LINK,
    SCOPE_HOST,
    SCOPE_SWITCH,
    SCOPE_PATH,
    SCOPE_FABRIC,
    SCOPE_COUNT
};

static const char *const kinds[EFFECT_LATE + 1][SCOPE_COUNT] = {
    [EFFECT_DEAD] = {"dead-link", "dead-host", "dead-switch", "dead-path", "dead-fabric"},
    [EFFECT_SIZE] = {"size-dependent-link", "size-dependent-host", "size-dependent-switch",
                     "size-dependent-path", "size-dependent-fabric"},
    [EFFECT_LOSSY] = {"lossy-link", "lossy-host", "lossy-switch", "lossy-path", "lossy-fabric"},
    [EFFECT_CORRUPTING] = {"corrupting-link", "corrupting-host", "corrupting-switch",
                           "corrupting-path", "corrupting-fabric"},
    [EFFECT_SLOW] = {"slow-link", "slow-host", "slow-switch", "slow-path", "slow-fabric"},
    [EFFECT_LATE] = {"late-link", "late-host", "late-switch", "late-path", "late-fabric"},
};

static enum scope scope_of(const struct parts *parts, uint32_t part)
{
    switch (parts_kind(parts, part)) {
    case PART_LINK:
    case PART_CABLE:
        return parts_is_cabled(parts, parts_index(parts, part)) ? SCOPE_LINK : SCOPE_HOST;
    case PART_ADAPTER:
    case PART_HOST:
        return SCOPE_HOST;
    case PART_SWITCH:
    case PART_ENTRY:
        return SCOPE_SWITCH;
    case PART_TRUNKS:
    case PART_NETWORK:
        return SCOPE_FABRIC;
    default:
        return SCOPE_PATH;
    }
}

/* Below the size that fills a link, the hosts' processors set the rate. */
static bool is_slow_only_when_small(const struct cause *cause)
{
    return cause->symptom == SYMPTOM_SLOW && cause->series &&
           cause->series->test == TEST_BANDWIDTH && !series_streams(cause->series);
}

static const char *advice_for(const struct telling *telling, const struct cause *cause)
{
    enum scope scope = scope_of(telling->parts, cause->part);
    uint32_t links[2];
    bool at_host = scope == SCOPE_HOST || (parts_links(telling->parts, cause->part, links) &&
                                           telling->parts->owner[links[0]] != NONE);
    if (is_slow_only_when_small(cause))
        return "Small messages are bound by the hosts' processors, so check their load and clocks. "
               "Only sizes from 64K up test the cables.";
    if (parts_kind(telling->parts, cause->part) == PART_ENTRY)
        return "Compare the switch's table (ibroute) with the subnet manager's, and have it sweep "
               "again. Tables from a file may be out of date.";
    if (cause->effect == EFFECT_NO_PINGS)
        return "Check that management datagrams are not filtered, and that the ports share the "
               "default partition.";
    if (cause->effect == EFFECT_SIZE)
        return scope == SCOPE_FABRIC ? "This is a setting, not a cable. Compare the hosts' MTU "
                                       "with the switches' and "
                                       "the partition's; --mtu tests with a smaller one."
                                     : "Compare the MTU of the ports there. If they agree, reseat "
                                       "or replace the cable.";
    if (cause->effect == EFFECT_CORRUPTING && at_host)
        return "Links check their packets, so suspect that host's adapter, PCIe slot or memory. "
               "Drain it.";
    if (cause->effect == EFFECT_CORRUPTING)
        return "Keep jobs off this path. Replace the cable, and if that does not help, the switch.";
    if (scope == SCOPE_FABRIC && cause->effect == EFFECT_SLOW)
        return "No one cable does this. Check what all hosts share: PCIe and BIOS settings, MTU, "
               "rate limits, --qps. If this rate is right, say so with --expect.";
    if (scope == SCOPE_FABRIC)
        return "No one cable does this. Check the subnet manager, partitions and service level, "
               "or for RoCE the GIDs, routing and flow control.";
    if (scope == SCOPE_SWITCH)
        return "Check that switch's power, temperature and log, and restart or replace it.";
    if (scope == SCOPE_PATH && telling->judge->routing != ROUTING_ADAPTIVE &&
        telling->judge->routing != ROUTING_UNKNOWN)
        return "Read the error counters of the links between those switches.";
    if (scope == SCOPE_PATH)
        return "Read the error counters of the links between those switches. With static routing "
               "and its tables, ibmatrix names the cable.";
    if (at_host && (cause->effect == EFFECT_SLOW || cause->effect == EFFECT_LATE))
        return "Check that host's load, power saving and PCIe link, then reseat or replace its "
               "cable.";
    return scope == SCOPE_HOST ? "Check that host's adapter, cable and kernel log."
                               : "Reseat or replace that cable.";
}

/* Whether a link between switches may lie on the way that a set of trunks stands for. */
static bool may_lie_on(const struct parts *parts, uint32_t trunks, uint32_t link)
{
    uint32_t ends[] = {fabric_switch_of(parts->fabric, link),
                       fabric_switch_of(parts->fabric, parts_opposite(parts, link))};
    if (ends[0] == NONE || ends[1] == NONE)
        return false;
    uint32_t index = parts_index(parts, trunks), count = (uint32_t)parts->leaves.count;
    enum part_kind kind = parts_kind(parts, trunks);
    bool is_pair = kind == PART_LEAF_PAIR || kind == PART_LEAF_PAIR_BOTH;
    uint32_t a = is_pair ? index / count : index, b = is_pair ? index % count : index;
    uint32_t near = parts->leaf_of[ends[0]], far = parts->leaf_of[ends[1]];
    return kind == PART_TRUNKS || (near == NONE && far == NONE) || near == a || near == b ||
           far == a || far == b;
}

/* Counters, a link's state or its negotiated rate may already name what the pairs only hint at. */
static bool is_told_elsewhere(const struct telling *telling, const struct cause *cause)
{
    const struct parts *parts = telling->parts;
    uint32_t links[2];
    if (parts_kind(parts, cause->part) == PART_SWITCH)
        return telling->switch_told[parts_index(parts, cause->part)];
    if (cause->effect == EFFECT_SLOW && parts_links(parts, cause->part, links))
        return telling_link_is_named(telling, links[0], "reduced-link") &&
               cause->value >=
                   telling->judge->threshold * 0.9 * fabric_link_gbps(parts->fabric, links[0]);
    if (scope_of(parts, cause->part) != SCOPE_PATH && parts_kind(parts, cause->part) != PART_TRUNKS)
        return false;
    ARRAY_EACH (seen, telling->inquiry->causes)
        if (!seen->series && (seen->effect == EFFECT_LOSSY || seen->effect == EFFECT_CHANGED) &&
            parts_links(parts, seen->part, links) && parts_is_cabled(parts, links[0]) &&
            parts->fabric->ports.items[links[0]].state != PORT_INIT &&
            parts->fabric->ports.items[links[0]].state != PORT_ARMED &&
            may_lie_on(parts, cause->part, links[0]))
            return true;
    return false;
}

static enum severity severity_of(const struct telling *telling, const struct cause *cause)
{
    if (cause->effect == EFFECT_NO_PINGS || is_slow_only_when_small(cause))
        return SEVERITY_WARNING;
    if (cause->confirmed || cause->symptom == SYMPTOM_FAILED || cause->symptom == SYMPTOM_CORRUPT ||
        cause->series->test == TEST_LOAD)
        return SEVERITY_FAULT;
    uint32_t links[2];
    for (unsigned i = parts_links(telling->parts, cause->part, links); i--;)
        if (counters_errors(telling->judge, links[i]))
            return SEVERITY_FAULT;
    if (cause->symptom != SYMPTOM_SLOW || !series_streams(cause->series))
        return SEVERITY_WARNING;
    /* Other tools' results cannot be retested; a run that ended early might have cleared it. */
    if (!cause->series->retested && telling->record->finished)
        return SEVERITY_FAULT;
    bool well_supported = cause->bad >= 3 && cause->good == 0;
    return well_supported && (cause->bad_retests || telling->judge->routing != ROUTING_UNKNOWN)
               ? SEVERITY_FAULT
               : SEVERITY_WARNING;
}

static void mark_links_told(struct telling *telling, const struct cause *cause)
{
    const struct parts *parts = telling->parts;
    uint32_t links[2];
    if (parts_links(parts, cause->part, links)) {
        telling->link_told[links[0]] = telling->link_told[links[1]] = true;
        return;
    }
    bool everywhere = scope_of(parts, cause->part) == SCOPE_FABRIC && cause->effect <= EFFECT_SIZE;
    for (uint32_t link = 0; telling->judge->counters && link < parts_link_count(parts); link++)
        if (everywhere || (scope_of(parts, cause->part) <= SCOPE_SWITCH &&
                           (parts_contains(parts, cause->part, link) ||
                            parts_contains(parts, cause->part, parts_opposite(parts, link)))))
            telling->link_told[link] = true;
}

static void tell_cause(struct telling *telling, const struct cause *cause)
{
    const struct parts *parts = telling->parts;
    const char *kind = cause->effect == EFFECT_NO_PINGS ? "no-pings"
                       : parts_kind(parts, cause->part) == PART_ENTRY
                           ? "bad-route"
                           : kinds[cause->effect][scope_of(parts, cause->part)];
    enum severity severity = severity_of(telling, cause);
    struct finding *finding = findings_add(telling->findings, kind, severity, "%s", "");
    describe_cause(telling, cause, finding);
    finding_advise(finding, "%s",
                   severity == SEVERITY_FAULT || cause->effect == EFFECT_NO_PINGS ||
                           is_slow_only_when_small(cause)
                       ? advice_for(telling, cause)
                       : "Retests did not confirm this. Run again to settle it.");
    part_places(telling->inquiry, cause->part, &finding->where);
    if (severity == SEVERITY_FAULT)
        mark_links_told(telling, cause);
    telling->any_failure_told |= cause->effect <= EFFECT_LOSSY;
    telling->inconclusive |= severity == SEVERITY_WARNING && cause->symptom == SYMPTOM_SLOW &&
                             series_streams(cause->series);
}

void tell_causes(struct telling *telling)
{
    ARRAY_EACH (cause, telling->inquiry->causes) {
        /* Hosts are noisy: without retests, a few late or small results mean nothing. */
        bool needs_retests = cause->symptom == SYMPTOM_LATE || is_slow_only_when_small(cause);
        if (cause->series && !cause->withdrawn && !is_told_elsewhere(telling, cause) &&
            (!needs_retests || cause->confirmed || cause->bad >= 3))
            tell_cause(telling, cause);
    }
}
