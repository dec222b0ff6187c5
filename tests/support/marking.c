/* Decides what a finding says of a planted fault. */
#include "trials.h"

static const char *evidence_text(const struct finding *finding, const char *key)
{
    ARRAY_EACH (evidence, finding->evidence)
        if (evidence->text && strcmp(evidence->key, key) == 0)
            return evidence->text;
    return "";
}

static bool may_be_on_way_to(const struct record *record, const struct fault *fault, size_t dst)
{
    const struct fabric *fabric = &record->fabric;
    uint16_t lid = record->roster.ports.items[dst].lid;
    if (fault->site > SITE_CABLE)
        return fault->site == SITE_SWITCH || fault->lid == lid;
    uint32_t ends[] = {fault->at, fabric->ports.items[fault->at].peer};
    for (size_t i = 0; i <= (fault->site == SITE_CABLE); i++) {
        const struct fabric_port *port = &fabric->ports.items[ends[i]];
        if (!fabric_node_of(fabric, ends[i])->routes ||
            fabric_route(fabric, port->node, lid) == port->number)
            return true;
    }
    return false;
}

/* A hash of the pairs whose results a fault at this site would change. */
static uint32_t footprint(struct trials *trials, struct fault fault)
{
    const struct record *record = trials->record;
    bool round_trip = fault.harm == HARM_DEAD || fault.harm == HARM_LATE;
    uint64_t key = (uint64_t)fault.at << 32 | (fault.site == SITE_ENTRY ? fault.lid : 0U) << 8 |
                   fault.site << 1 | round_trip;
    if (map_get(&trials->footprint_by_site, key) != NONE)
        return map_get(&trials->footprint_by_site, key);
    uint64_t sum = 0;
    for (size_t dst = 0; dst < record->roster.ports.count; dst++) {
        if (!may_be_on_way_to(record, &fault, dst))
            continue;
        /* Neighbours on a leaf share their way, but for their own cables. */
        uint32_t spared_leaf = NONE;
        for (size_t src = 0; src < record->roster.ports.count; src++) {
            uint32_t port = record->roster.ports.items[src].fabric_port;
            uint32_t leaf = fabric_switch_of(&record->fabric, port);
            bool own_cable =
                fault.site <= SITE_CABLE &&
                (port == fault.at || record->fabric.ports.items[port].peer == fault.at);
            if ((leaf == spared_leaf && !own_cable) ||
                !roster_pair_is_tested(&record->roster, src, dst))
                continue;
            struct way out = simulation_way(&trials->simulation, (struct pair){src, dst});
            if (!fault_is_on(&record->fabric, &fault, &out)) {
                spared_leaf = leaf;
                continue;
            }
            uint64_t forth = src << 16 | dst, back = dst << 16 | src;
            sum += random_next(&forth);
            struct way home = simulation_way(&trials->simulation, (struct pair){dst, src});
            if (round_trip && !fault_is_on(&record->fabric, &fault, &home))
                sum += random_next(&back);
        }
    }
    map_put(&trials->footprint_by_site, key, (uint32_t)(sum >> 33));
    return (uint32_t)(sum >> 33);
}

/* A `where` as a site like the planted fault's. False if it names no link or switch. */
static bool site_of(const struct fabric *fabric, const place_list *where, enum site link_site,
                    struct fault *site)
{
    uint32_t node = where->count ? fabric_find_node(fabric, where->items[0].guid) : NONE;
    if (node == NONE || (where->count == 2) != (where->items[0].port >= 0))
        return false;
    site->site = where->count == 2 ? link_site : SITE_SWITCH;
    site->at = where->count == 2 ? fabric_port_of(fabric, node, where->items[0].port) : node;
    return true;
}

static bool is_same_site(const struct fabric *fabric, const struct fault *named,
                         const struct fault *fault)
{
    if (named->site > SITE_CABLE || fault->site > SITE_CABLE)
        return named->site == fault->site && named->at == fault->at;
    uint32_t peer = fabric->ports.items[fault->at].peer;
    if (named->at != fault->at && named->at != peer)
        return false;
    /* Every round trip of a host crosses its cable both ways. */
    if ((fault->harm == HARM_DEAD || fault->harm == HARM_LATE) &&
        (fabric_is_host_port(fabric, fault->at) || fabric_is_host_port(fabric, peer)))
        return true;
    return named->site == fault->site && (fault->site == SITE_CABLE || named->at == fault->at);
}

static bool is_alike(struct trials *trials, const struct fault *named, const struct fault *fault)
{
    return is_same_site(&trials->record->fabric, named, fault) ||
           footprint(trials, *named) == footprint(trials, *fault);
}

static bool has_kind_for(const struct finding *finding, enum harm harm)
{
    static const char *const prefixes[] = {"dead-", "slow-",           "lossy-", "corrupting-",
                                           "late-", "size-dependent-", "slow-"};
    return strncmp(finding->kind, prefixes[harm], strlen(prefixes[harm])) == 0;
}

static bool names_fault(struct trials *trials, const struct finding *finding,
                        const struct fault *fault)
{
    const struct fabric *fabric = &trials->record->fabric;
    bool names_entry = strcmp(finding->kind, "bad-route") == 0;
    if (names_entry ? fault->harm != HARM_DEAD : !has_kind_for(finding, fault->harm))
        return false;
    enum site link_site =
        strcmp(evidence_text(finding, "direction"), "one") == 0 ? SITE_LINK : SITE_CABLE;
    /* With this, a switch among the alternatives stands for its table entry for that LID. */
    double entry_lid = finding_evidence_number(finding, "entry_lid");
    bool includes = false;
    for (size_t i = 0; i <= finding->alternatives.count; i++) {
        struct fault named = *fault;
        if (!site_of(fabric, i ? &finding->alternatives.items[i - 1] : &finding->where, link_site,
                     &named))
            return false;
        if (names_entry && named.site == SITE_SWITCH)
            named.site = SITE_ENTRY;
        /* The cheap test comes first: most findings are about another fault. */
        uint32_t node = named.site > SITE_CABLE ? named.at : fabric->ports.items[named.at].node;
        includes |=
            fault->site > SITE_CABLE
                ? node == fault->at ||
                      (named.site <= SITE_CABLE && fabric_switch_of(fabric, named.at) == fault->at)
                : named.site <= SITE_CABLE &&
                      (named.at == fault->at || named.at == fabric->ports.items[fault->at].peer);
    }
    for (size_t i = 0; includes && i <= finding->alternatives.count; i++) {
        struct fault named = *fault;
        site_of(fabric, i ? &finding->alternatives.items[i - 1] : &finding->where, link_site,
                &named);
        if ((names_entry || entry_lid > 0) && named.site == SITE_SWITCH)
            named.site = SITE_ENTRY;
        named.lid = entry_lid > 0 ? (uint16_t)entry_lid : named.lid;
        if (!is_alike(trials, &named, fault))
            return false;
    }
    return includes;
}

/* Whether a place is this adapter port, or the adapter or host that has it. */
static bool holds_port(const struct place *place, const struct roster_port *port)
{
    return strcmp(place->host, port->host) == 0 &&
           (!*place->device || strcmp(place->device, port->device) == 0) &&
           (place->port <= 0 || place->port == port->number);
}

static bool is_on_cable_of(const struct record *record, const struct place *place,
                           const struct fault *fault)
{
    ARRAY_EACH (port, record->roster.ports)
        if (fault->site <= SITE_CABLE && holds_port(place, port) &&
            (port->fabric_port == fault->at ||
             port->fabric_port == record->fabric.ports.items[fault->at].peer))
            return true;
    return false;
}

static bool is_faulty_part(const struct record *record, const place_list *where,
                           const struct fault *fault)
{
    struct fault named = {0};
    if (site_of(&record->fabric, where, SITE_CABLE, &named) &&
        (named.site == SITE_CABLE || !*where->items[0].host))
        return named.site == SITE_SWITCH
                   ? fault->site > SITE_CABLE && fault->at == named.at
                   : fault->site <= SITE_CABLE &&
                         (fault->at == named.at ||
                          record->fabric.ports.items[fault->at].peer == named.at);
    bool holds = where->count;
    ARRAY_EACH (place, *where)
        holds &= is_on_cable_of(record, place, fault);
    return holds;
}

/* The number of cables down to the nearest adapter. */
static unsigned level_of(struct trials *trials, uint32_t node)
{
    const uint8_t *distances = simulation_distances(&trials->simulation, node);
    unsigned level = UINT8_MAX;
    ARRAY_EACH (port, trials->record->roster.ports)
        level =
            LESSER(level, distances[trials->record->fabric.ports.items[port->fabric_port].node]);
    return level;
}

/* Whether the fault lies at this switch or host, or on its way up the tree. */
static bool lies_above(struct trials *trials, const struct place *place, const struct fault *fault)
{
    const struct fabric *fabric = &trials->record->fabric;
    uint32_t node = fabric_find_node(fabric, place->guid), lower = fault->at;
    if (fault->site <= SITE_CABLE) {
        uint32_t near = fabric->ports.items[fault->at].node;
        uint32_t far = fabric->ports.items[fabric->ports.items[fault->at].peer].node;
        if (node == near || node == far)
            return true;
        lower = level_of(trials, near) < level_of(trials, far) ? near : far;
    }
    const uint8_t *distances = simulation_distances(&trials->simulation, lower);
    unsigned level = level_of(trials, lower);
    ARRAY_EACH (port, trials->record->roster.ports)
        if (holds_port(place, port) &&
            distances[fabric->ports.items[port->fabric_port].node] == level)
            return true;
    return node != NONE && distances[node] + level_of(trials, node) == level;
}

static bool ends_with(const char *text, const char *end)
{
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

enum mark trials_mark(struct trials *trials, const struct finding *finding,
                      const struct fault *fault)
{
    if (!finding->where.count || ends_with(finding->kind, "-fabric") ||
        strcmp(finding->kind, "unexplained") == 0)
        return MARK_COARSE;
    bool is_region = ends_with(finding->kind, "-path");
    if (!is_region && names_fault(trials, finding, fault))
        return MARK_NAMED;
    for (size_t i = 0; i <= finding->alternatives.count; i++) {
        const place_list *where = i ? &finding->alternatives.items[i - 1] : &finding->where;
        ARRAY_EACH (place, *where)
            if (is_region && lies_above(trials, place, fault))
                return MARK_COARSE;
        if (is_region || !is_faulty_part(trials->record, where, fault))
            continue;
        if (finding->alternatives.count)
            return MARK_COARSE;
        /* Without a topology, a host's port is as near to its cable as a finding can get. */
        bool is_nearest =
            !trials->simulation.record->fabric.nodes.count && has_kind_for(finding, fault->harm);
        return is_nearest ? MARK_NAMED : MARK_LOCATED;
    }
    return MARK_UNRELATED;
}
