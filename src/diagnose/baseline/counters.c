#include "counters.h"

#include "../tuning.h"

/* The readings of one port, added up in order of time. */
struct port_totals {
    const struct counter_reading *first, *last, *last_after;
    uint64_t rose[COUNTER_COUNT];
    uint32_t known;
    float idle_gbps[2]; /* sent, received */
};

static const enum counter byte_counters[] = {COUNTER_XMIT_BYTES, COUNTER_RCV_BYTES};

static double gbps_between(const struct counter_reading *before,
                           const struct counter_reading *after, double bytes)
{
    double seconds = after->seconds - before->seconds;
    return seconds > 0 && bytes > 0 ? bytes * 8e-9 / seconds : 0;
}

static void add_reading(struct port_totals *totals, const struct counter_reading *reading)
{
    const struct counter_reading *last = totals->last;
    totals->last = reading;

    if (!last) {
        totals->first = reading;
        totals->known = reading->phase == COUNTERS_BEFORE ? reading->valid : 0;
        return;
    }
    if (reading->phase == COUNTERS_AFTER)
        totals->last_after = reading;
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) {
        /* One that fell was reset by someone. One that has just stuck rose at least so far. */
        bool usable = (last->valid & (reading->valid | reading->stuck)) >> counter & 1 &&
                      reading->values[counter] >= last->values[counter];
        uint64_t rise = usable ? reading->values[counter] - last->values[counter] : 0;
        /* Sprayed bytes are not among those that the tables routed. */
        if (reading->phase != COUNTERS_SPRAYED || counter > COUNTER_RCV_BYTES)
            totals->rose[counter] += rise;
        if (reading->phase == COUNTERS_AFTER && !(usable && reading->valid >> counter & 1))
            totals->known &= ~(1U << counter);
        for (size_t way = 0; reading->phase == COUNTERS_IDLE && way < 2; way++)
            if (counter == byte_counters[way])
                totals->idle_gbps[way] =
                    GREATER(totals->idle_gbps[way], gbps_between(last, reading, (double)rise));
    }
}

static bool is_counted_on_receipt(enum counter counter)
{
    return counter != COUNTER_XMIT_BYTES && counter != COUNTER_XMIT_PACKETS &&
           counter != COUNTER_XMIT_DISCARDS && counter != COUNTER_XMIT_WAIT;
}

static bool is_known(const struct port_totals *totals, enum counter counter)
{
    return totals->last_after && totals->known >> counter & 1;
}

/* Both ends count a link's bytes. A counter may read short but not long, so the higher stands. */
static void join_ends(const struct port_totals *const ends[2], double routed_bytes,
                      struct link_counters *link)
{
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
        link->rose[counter] = ends[is_counted_on_receipt(counter)]->rose[counter];
    /* Fewer than this could be MADs that crossed between the readings of the two ends. */
    const uint64_t least_lost = 16;
    uint64_t sent = link->rose[COUNTER_XMIT_PACKETS], received = link->rose[COUNTER_RCV_PACKETS];
    link->loses_most = is_known(ends[0], COUNTER_XMIT_PACKETS) &&
                       is_known(ends[1], COUNTER_RCV_PACKETS) &&
                       sent >= received + GREATER(received, least_lost);
    link->errors_known = is_known(ends[1], COUNTER_RCV_ERRORS);
    link->seconds = ends[1]->last ? (float)(ends[1]->last->seconds - ends[1]->first->seconds) : 0;
    link->rose[COUNTER_XMIT_BYTES] = 0;
    for (size_t way = 0; way < 2; way++) {
        const struct port_totals *end = ends[way];
        link->idle_gbps = GREATER(link->idle_gbps, end->idle_gbps[way]);
        uint64_t bytes = end->rose[byte_counters[way]];
        if (!is_known(end, byte_counters[way]) || bytes < link->rose[COUNTER_XMIT_BYTES])
            continue;
        link->bytes_known = true;
        link->rose[COUNTER_XMIT_BYTES] = bytes;
        link->excess_gbps =
            gbps_between(end->first, end->last, (double)bytes - most_carried_share * routed_bytes);
    }
}

void counters_build(const struct record *record, struct counters *counters)
{
    size_t count = record->fabric.ports.count;
    *counters = (struct counters){.record = record};
    bool any_after = false;
    ARRAY_EACH (reading, record->counters)
        any_after |= reading->phase == COUNTERS_AFTER;
    if (!any_after)
        return;
    struct port_totals *totals = memory_new(count, sizeof *totals);
    ARRAY_EACH (reading, record->counters)
        if (reading->fabric_port < count)
            add_reading(&totals[reading->fabric_port], reading);
    counters->links = memory_new(count, sizeof *counters->links);
    double payload_share = 1;
    ARRAY_EACH (port, record->roster.ports)
        payload_share =
            LESSER(payload_share, roster_payload_share(port, port, record->settings.mtu_bytes));
    for (uint32_t link = 0; link < count; link++) {
        uint32_t peer = record->fabric.ports.items[link].peer;
        if (peer != NONE)
            join_ends((const struct port_totals *[]){&totals[link], &totals[peer]},
                      record->routed_bytes ? (double)record->routed_bytes[link] / payload_share : 0,
                      &counters->links[link]);
    }
    free(totals);
}

void counters_free(struct counters *counters)
{
    free(counters->links);
}

const struct link_counters *counters_of(const struct counters *counters, uint32_t link)
{
    static const struct link_counters none;
    bool counted = counters->links && link < counters->record->fabric.ports.count;
    return counted ? &counters->links[link] : &none;
}

uint64_t counters_damaged(const struct counters *counters, uint32_t link)
{
    const uint64_t *rose = counters_of(counters, link)->rose;
    return rose[COUNTER_RCV_ERRORS] + rose[COUNTER_INTEGRITY_ERRORS] +
           rose[COUNTER_BUFFER_OVERRUNS];
}

uint64_t counters_flaps(const struct counters *counters, uint32_t link)
{
    const uint64_t *rose = counters_of(counters, link)->rose;
    return rose[COUNTER_LINK_RECOVERIES] + rose[COUNTER_LINK_DOWNED];
}

/* Carried less routed; 0 when unknown. */
static double surplus_bytes(const struct counters *counters, uint32_t link)
{
    const struct link_counters *counted = counters_of(counters, link);
    const uint64_t *routed = counters->record->routed_bytes;
    return counted->bytes_known && routed
               ? (double)counted->rose[COUNTER_XMIT_BYTES] - (double)routed[link]
               : 0;
}

bool counters_fall_short(const struct counters *counters, uint32_t link)
{
    double missing = -surplus_bytes(counters, link);
    double routed = missing > 0 ? (double)counters->record->routed_bytes[link] : 0;
    return routed >= least_routed_bytes && missing > (1 - least_carried_share) * routed;
}

bool record_tables_changed(const struct record *record)
{
    ARRAY_EACH (change, record->changes)
        if (change->kind == CHANGE_ROUTE)
            return true;
    return false;
}

const struct roster_port *record_port_newer_than_tables(const struct record *record)
{
    ARRAY_EACH (port, record->roster.ports) {
        if (port->fabric_port >= record->fabric.ports.count)
            continue;
        const struct fabric_port *saved = &record->fabric.ports.items[port->fabric_port];
        if (port->trouble == TROUBLE_DOWN ? saved->peer != NONE
                                          : port->lid && saved->lid && port->lid != saved->lid)
            return fabric_has_routes(&record->fabric) ? port : NULL;
    }
    return NULL;
}

/* Bytes that took another way show on the switch's other links, which a wrong counter's do not. */
static bool bytes_went_elsewhere(const struct counters *counters, uint32_t link)
{
    const struct fabric *fabric = &counters->record->fabric;
    const struct fabric_node *node = fabric_node_of(fabric, link);
    double elsewhere = 0;
    for (uint32_t other = node->first_port + 1; other <= node->first_port + node->port_count;
         other++)
        if (fabric_switch_of(fabric, other) != NONE)
            elsewhere += GREATER(surplus_bytes(counters, other), 0);
    return 2 * elsewhere >= -surplus_bytes(counters, link);
}

/* What the bytes on the links between switches show: static, adaptive, or else assumed. */
static enum routing routing_by_bytes(const struct counters *counters)
{
    const struct record *record = counters->record;
    const struct fabric *fabric = &record->fabric;
    if (!counters->links || !record->routed_bytes || record_tables_changed(record))
        return ROUTING_ASSUMED;
    size_t routed = 0, counted = 0, fell_short = 0, diverted = 0;
    for (uint32_t link = 0; link < fabric->ports.count; link++) {
        if (!record->routed_bytes[link] || fabric_node_of(fabric, link)->type != NODE_SWITCH ||
            fabric_switch_of(fabric, link) == NONE)
            continue;
        routed++;
        counted += counters->links[link].bytes_known;
        fell_short += counters_fall_short(counters, link);
        diverted += counters_fall_short(counters, link) && bytes_went_elsewhere(counters, link);
    }
    /* A flow that leaves its path misses at least two of its links: one up and one down. */
    if (diverted && fell_short >= 2)
        return ROUTING_ADAPTIVE;
    return counted || !routed ? ROUTING_STATIC : ROUTING_ASSUMED;
}

enum routing counters_routing(const struct counters *counters, bool *tables_hold)
{
    const struct record *record = counters->record;
    enum routing asked = record->settings.routing;
    enum routing shown = asked == ROUTING_STATIC ? asked : routing_by_bytes(counters);
    *tables_hold = record_follows_tables(record) && shown != ROUTING_ADAPTIVE &&
                   !record_tables_changed(record) &&
                   (record->pinning.proved || !record_port_newer_than_tables(record));
    if (asked == ROUTING_ADAPTIVE ||
        (record->pinning.proved && record->pinning.method != PIN_NOT_NEEDED))
        return ROUTING_ADAPTIVE;
    if (!fabric_has_routes(&record->fabric))
        return record->fabric.traced.all.count ? ROUTING_STATIC : ROUTING_UNKNOWN;
    /* Pinned streams follow the tables on an adaptive fabric too. */
    return shown == ROUTING_STATIC && asked != ROUTING_STATIC &&
                   record->pinning.method == PIN_IMMEDIATE
               ? ROUTING_ASSUMED
               : shown;
}
