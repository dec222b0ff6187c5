/* Decides whether a finding names a planted fault. */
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
    const struct record *record = trials->simulation.record;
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
    return is_same_site(&trials->simulation.record->fabric, named, fault) ||
           footprint(trials, *named) == footprint(trials, *fault);
}

bool trials_finding_names(struct trials *trials, const struct finding *finding,
                          const struct fault *fault)
{
    static const char *const prefixes[] = {"dead-",       "slow-", "lossy-",
                                           "corrupting-", "late-", "size-dependent-"};
    const struct fabric *fabric = &trials->simulation.record->fabric;
    bool names_entry = strcmp(finding->kind, "bad-route") == 0;
    if (names_entry
            ? fault->harm != HARM_DEAD
            : strncmp(finding->kind, prefixes[fault->harm], strlen(prefixes[fault->harm])) != 0)
        return false;
    if (strstr(finding->kind, "-path"))
        return false;
    enum site link_site =
        strcmp(evidence_text(finding, "direction"), "one") == 0 ? SITE_LINK : SITE_CABLE;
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
        if (names_entry && named.site == SITE_SWITCH)
            named.site = SITE_ENTRY;
        if (!is_alike(trials, &named, fault))
            return false;
    }
    return includes;
}
