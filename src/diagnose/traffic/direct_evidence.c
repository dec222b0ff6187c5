#include "direct_evidence.h"

#include "../tuning.h"

bool place_names_port(const struct place *place, const struct roster_port *port)
{
    return *place->host && strcmp(place->host, port->host) == 0 &&
           (!*place->device || (strcmp(place->device, port->device) == 0 &&
                                (place->port < 0 || place->port == port->number)));
}

static void set_status(struct direct_evidence *evidence, uint32_t link, enum link_status status)
{
    evidence->status[link] = evidence->status[link_opposite(&evidence->baseline->paths, link)] =
        status;
}

static void note_changes(struct direct_evidence *evidence)
{
    const struct record *record = evidence->baseline->record;
    const struct paths *paths = &evidence->baseline->paths;
    ARRAY_EACH (change, record->changes) {
        bool of_host = change->kind == CHANGE_HOST_STATE || change->kind == CHANGE_HOST_LID;
        if (change->kind == CHANGE_LINK_STATE && link_is_cabled(paths, change->index))
            set_status(evidence, change->index, LINK_CHANGED);
        else if (of_host && change->index < record->roster.ports.count)
            set_status(evidence, paths->ports[change->index].send, LINK_CHANGED);
    }
    for (uint32_t link = 0; link < record->fabric.ports.count; link++) {
        uint8_t state = record->fabric.ports.items[link].state;
        if (link_is_cabled(paths, link) && state != PORT_UNKNOWN && state != PORT_ACTIVE)
            set_status(evidence, link, LINK_CHANGED);
    }
    ARRAY_EACH (remark, record->remarks.all)
        ARRAY_EACH (place, remark->where)
            for (size_t i = 0; remark->severity == SEVERITY_FAULT && i < record->roster.ports.count;
                 i++)
                if (place_names_port(place, &record->roster.ports.items[i]))
                    set_status(evidence, paths->ports[i].send, LINK_OF_SILENT_RANK);
}

static void note_others(struct direct_evidence *evidence, uint32_t component, uint32_t index)
{
    const struct others_traffic *known = direct_evidence_others(evidence, component);
    if (component != NONE && (!known || known->gbps < evidence->others.items[index].gbps))
        map_put(&evidence->others_by_component, component, index);
}

/* The bytes that the run sent over a link are known only if every path is, and its streams sent
 * full packets: the headers and acknowledgements of small ones can outweigh their payload. */
static bool all_bytes_are_routed(const struct baseline *baseline)
{
    for (enum test test = TEST_BANDWIDTH; test <= TEST_LOAD; test++) {
        struct size_list sizes = results_sizes(&baseline->record->results, test);
        if (sizes.count && sizes.bytes[0] < full_packets_bytes)
            return false;
    }
    ARRAY_EACH (subnet, baseline->record->fabric.subnets)
        if (subnet->extent == EXTENT_PARTIAL)
            return false;
    return baseline->paths.tables_hold &&
           (baseline->routing == ROUTING_STATIC || baseline->record->pinning.proved);
}

static void find_others_traffic(struct direct_evidence *evidence)
{
    const struct baseline *baseline = evidence->baseline;
    const struct paths *paths = &baseline->paths;
    bool all_routed = all_bytes_are_routed(baseline);
    for (uint32_t link = 0; baseline->counters.links && link < paths->fabric->ports.count; link++) {
        const struct link_counters *counted = &baseline->counters.links[link];
        float gbps = GREATER(counted->idle_gbps, all_routed ? counted->excess_gbps : 0);
        double capacity =
            lesser_known(fabric_link_gbps(paths->fabric, link), paths->settings->expect_gbps);
        if (!(capacity > 0) || gbps < busy_share * capacity)
            continue;
        uint32_t index = (uint32_t)evidence->others.count, components[LINK_COMPONENTS_MAX];
        *ARRAY_ADD(evidence->others) = (struct others_traffic){link, counted->idle_gbps, gbps};
        if (link_is_trunk(paths, link) &&
            (evidence->busiest_trunk == NONE ||
             gbps > evidence->others.items[evidence->busiest_trunk].gbps))
            evidence->busiest_trunk = index;
        for (unsigned i = link_components(paths, link, components); i--;) {
            note_others(evidence, components[i], index);
            note_others(evidence, component_spread_over(paths, components[i]), index);
        }
    }
}

void direct_evidence_build(const struct baseline *baseline, struct direct_evidence *evidence)
{
    const struct paths *paths = &baseline->paths;
    *evidence =
        (struct direct_evidence){.baseline = baseline,
                                 .busiest_trunk = NONE,
                                 .status = memory_new(paths->link_count, 1),
                                 .starved = memory_new(paths->roster->ports.count, sizeof(bool))};
    note_changes(evidence);
    find_others_traffic(evidence);
    ARRAY_EACH (one, baseline->record->results.all)
        evidence->any_failed |= one->status == STATUS_FAILED;
    ARRAY_EACH (one, baseline->record->results.all)
        if (one->unfair)
            evidence->starved[paths->ports[one->src].host] = true;
    for (uint32_t link = 0; link < paths->link_count; link++) {
        uint32_t cable = link_cable(paths, link);
        if (direct_evidence_support(evidence, link) > 0)
            *ARRAY_ADD(evidence->supported) = link;
        if (link < link_opposite(paths, link) && direct_evidence_support(evidence, cable) > 0)
            *ARRAY_ADD(evidence->supported) = cable;
    }
}

void direct_evidence_free(struct direct_evidence *evidence)
{
    free(evidence->status);
    free(evidence->starved);
    map_free(&evidence->others_by_component);
    ARRAY_FREE(evidence->others);
    ARRAY_FREE(evidence->supported);
}

/* Packets that vanish on a link count as the least damage that is believed. That settles a tie
 * between links in a row. If transfers got across the link, its counter is merely wrong. */
static double damage_support(const struct direct_evidence *evidence, uint32_t link)
{
    const struct counters *counters = &evidence->baseline->counters;
    double damaged = (double)counters_damaged(counters, link);
    const uint64_t *delivered = counters->record->routed_bytes;
    if (evidence->any_failed && counters_of(counters, link)->loses_most &&
        !(delivered && delivered[link]))
        damaged = GREATER(damaged, damaged_packets_believed);
    return LESSER(damaged_packet_support * damaged, certain_support / 2);
}

double direct_evidence_support(const struct direct_evidence *evidence, uint32_t component)
{
    const struct counters *counters = &evidence->baseline->counters;
    uint32_t links[2];
    unsigned count = component_links(&evidence->baseline->paths, component, links);
    if (count < 2)
        return count ? damage_support(evidence, links[0]) : 0;
    if (evidence->status[links[0]] || counters_flaps(counters, links[0]) ||
        counters_flaps(counters, links[1]))
        return certain_support;
    /* Errors in one direction speak for that link, and not for the whole cable. */
    return 2 * LESSER(damage_support(evidence, links[0]), damage_support(evidence, links[1]));
}

uint64_t direct_evidence_damaged(const struct direct_evidence *evidence, uint32_t component)
{
    uint32_t links[2];
    uint64_t damaged = 0;
    for (unsigned i = component_links(&evidence->baseline->paths, component, links); i--;)
        damaged += counters_damaged(&evidence->baseline->counters, links[i]);
    return damaged;
}

bool direct_evidence_is_clean(const struct direct_evidence *evidence, uint32_t component)
{
    uint32_t links[2];
    unsigned count = component_links(&evidence->baseline->paths, component, links);
    for (unsigned i = 0; i < count; i++)
        if (!counters_of(&evidence->baseline->counters, links[i])->errors_known)
            return false;
    return count && !direct_evidence_damaged(evidence, component);
}

const struct others_traffic *direct_evidence_others(const struct direct_evidence *evidence,
                                                    uint32_t component)
{
    uint32_t index = map_get(&evidence->others_by_component, component);
    return index == NONE ? NULL : &evidence->others.items[index];
}
