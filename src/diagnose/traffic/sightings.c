/* Causes that need no inference: what changed, what was busy, and what counted errors. */
#include "inquiry.h"

static void add_cable(struct inquiry *inquiry, enum effect effect, uint32_t link)
{
    uint32_t groups[PART_GROUPS_MAX];
    parts_groups(inquiry->parts, link, groups);
    blame_add(inquiry, effect, groups[0]);
}

static void add_changed_entries(struct inquiry *inquiry)
{
    const struct record *record = inquiry->parts->record;
    const struct fabric *fabric = &record->fabric;
    struct map port_by_lid = {0};
    for (uint32_t i = 0; i < record->roster.ports.count && record->changes.count; i++) {
        uint32_t port = record->roster.ports.items[i].fabric_port;
        if (port != NONE)
            map_put(&port_by_lid,
                    (uint64_t)fabric_node_of(fabric, port)->subnet << 16 |
                        fabric->ports.items[port].lid,
                    i);
    }
    ARRAY_EACH (change, record->changes) {
        if (change->kind != CHANGE_ROUTE || change->index >= fabric->nodes.count)
            continue;
        uint64_t subnet = fabric->nodes.items[change->index].subnet;
        uint32_t target = map_get(&port_by_lid, subnet << 16 | change->lid);
        if (target != NONE)
            blame_add(inquiry, EFFECT_CHANGED,
                      blame_entry(inquiry, change->index, (uint16_t)target));
    }
    map_free(&port_by_lid);
    for (uint32_t i = 0; inquiry->entries.count && i < record->roster.ports.count; i++)
        if (inquiry->parts->ports[i].network == i)
            blame_add(inquiry, EFFECT_REROUTED, parts_id(inquiry->parts, PART_TRUNKS, i));
}

static void add_changed_links(struct inquiry *inquiry)
{
    const struct parts *parts = inquiry->parts;
    const struct record *record = parts->record;
    ARRAY_EACH (change, record->changes) {
        bool of_host = change->kind == CHANGE_HOST_STATE || change->kind == CHANGE_HOST_LID;
        if (change->kind == CHANGE_LINK_STATE && parts_is_cabled(parts, change->index))
            add_cable(inquiry, EFFECT_CHANGED, change->index);
        else if (of_host && change->index < record->roster.ports.count)
            add_cable(inquiry, EFFECT_CHANGED, parts->ports[change->index].send);
    }
    /* The fabric's own checks report a link that is not Active. */
    for (uint32_t link = 0; link < record->fabric.ports.count; link++) {
        uint8_t state = record->fabric.ports.items[link].state;
        if (parts_is_cabled(parts, link) && state != PORT_UNKNOWN && state != PORT_ACTIVE)
            add_cable(inquiry, EFFECT_CHANGED, link);
    }
}

/* The job names a host whose rank fell silent. What its ports then failed is no cable's fault. */
static void add_remarked_hosts(struct inquiry *inquiry)
{
    const struct record *record = inquiry->parts->record;
    size_t first = inquiry->causes.count;
    ARRAY_EACH (remark, record->remarks.all)
        ARRAY_EACH (place, remark->where)
            for (size_t i = 0; remark->severity == SEVERITY_FAULT && i < record->roster.ports.count;
                 i++)
                if (place_names_port(place, &record->roster.ports.items[i]))
                    add_cable(inquiry, EFFECT_CHANGED, inquiry->parts->ports[i].send);
    for (size_t i = first; i < inquiry->causes.count; i++)
        inquiry->causes.items[i].is_silent_host = true;
}

/* Where paths are unknown, any flow of a leaf may have crossed one of its trunks. */
static void add_link(struct inquiry *inquiry, enum effect effect, uint32_t link)
{
    const struct parts *parts = inquiry->parts;
    blame_add(inquiry, effect, link);
    uint32_t from = fabric_switch_of(parts->fabric, parts_opposite(parts, link));
    uint32_t to = fabric_switch_of(parts->fabric, link);
    if (parts_paths_known(parts) || from == NONE || to == NONE)
        return;
    if (parts->leaf_of[from] != NONE)
        blame_add(inquiry, effect, parts_id(parts, PART_LEAF_OUT, parts->leaf_of[from]));
    if (parts->leaf_of[to] != NONE)
        blame_add(inquiry, effect, parts_id(parts, PART_LEAF_IN, parts->leaf_of[to]));
}

void sightings_before(struct inquiry *inquiry)
{
    add_changed_links(inquiry);
    add_remarked_hosts(inquiry);
    add_changed_entries(inquiry);
    for (uint32_t link = 0; inquiry->judge->counters && link < inquiry->parts->fabric->ports.count;
         link++)
        if (counters_show_busy(inquiry->judge, link))
            add_link(inquiry, EFFECT_BUSY, link);
}

void sightings_of_load(struct inquiry *inquiry)
{
    for (uint32_t link = 0;
         inquiry->judge->load_span.count && link < inquiry->parts->fabric->ports.count; link++)
        if (counters_discards(inquiry->judge, link))
            add_link(inquiry, EFFECT_DISCARDING, link);
}

/* One damaged packet must not explain a dead or slow link elsewhere, so these come last. */
void sightings_after(struct inquiry *inquiry)
{
    for (uint32_t link = 0; inquiry->judge->counters && link < inquiry->parts->fabric->ports.count;
         link++)
        if (counters_errors(inquiry->judge, link))
            add_link(inquiry, EFFECT_LOSSY, link);
}

bool place_names_port(const struct place *place, const struct roster_port *port)
{
    return *place->host && strcmp(place->host, port->host) == 0 &&
           (!*place->device || (strcmp(place->device, port->device) == 0 &&
                                (place->port < 0 || place->port == port->number)));
}
