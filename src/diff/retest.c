/* The checks for findings that come from reading the fabric, the counters and the hosts. */
#include "retest.h"

#include "ibmatrix/link_errors.h"

static bool is_tested(const struct record *record, uint32_t member)
{
    return member != NONE && record->roster.ports.items[member].rail != NONE;
}

void retest_check_begin(struct retest_check *check, const struct match *match,
                        const struct comparison *comparison)
{
    *check = (struct retest_check){
        .match = match,
        .before = comparison->before,
        .after = comparison->after,
        .has_every_port = true,
        .first_readings = link_errors_first_readings(match->after),
        .last_readings = link_errors_last_readings(match->after),
        .earlier_bits = physical_bit_errors(&match->before->physical, &match->before->fabric),
        .later_bits = physical_bit_errors(&match->after->physical, &match->after->fabric)};
    for (uint32_t i = 0; i < match->before->roster.ports.count; i++)
        if (is_tested(match->before, i) && !is_tested(match->after, match->roster_after[i]))
            check->has_every_port = false;
}

void retest_check_end(struct retest_check *check)
{
    ARRAY_EACH (both, check->exposures) {
        exposure_free(&both->before);
        exposure_free(&both->after);
    }
    ARRAY_FREE(check->exposures);
    free(check->first_readings);
    free(check->last_readings);
    free(check->earlier_bits);
    free(check->later_bits);
}

uint32_t retest_fabric_port(const struct retest_check *check, const struct place *place)
{
    const struct fabric *fabric = &check->match->before->fabric;
    uint8_t address[16];
    if (ip_parse(place->address, address))
        return map_get(&check->match->earlier_by_address, ip_key(address));
    uint32_t last = place->guid ? fabric_find_node(fabric, place->guid) : NONE;
    uint32_t port = fabric_port_of(fabric, last, (unsigned)GREATER(place->port, 0));
    if (port == NONE || fabric->ports.items[port].peer != NONE || place->port <= 0 ||
        fabric->nodes.items[last].type == NODE_SWITCH)
        return port;
    /* An HCA on two subnets is a node in each, and its port has a cable in only one. */
    for (uint32_t node = 0; node < last; node++)
        if (fabric->nodes.items[node].guid == place->guid)
            return fabric_port_of(fabric, node, (unsigned)place->port);
    return port;
}

bool retest_place_has(const struct place *place, const struct roster_port *port)
{
    return *place->host && strcmp(place->host, port->host) == 0 &&
           (!*place->device || (strcmp(place->device, port->device) == 0 &&
                                (place->port <= 0 || place->port == port->number)));
}

static bool was_read_live(const struct fabric *fabric)
{
    ARRAY_EACH (subnet, fabric->subnets)
        if (subnet->sm_asked)
            return true;
    return false;
}

/* A file lacks the ports' states and the subnet managers, and an outline lacks the cables too. */
static bool has_as_much_detail(const struct match *match)
{
    const struct fabric *later = &match->after->fabric;
    return later->nodes.count && was_read_live(later) >= was_read_live(&match->before->fabric) &&
           diff_fabric_is(later, EXTENT_OUTLINE) <=
               diff_fabric_is(&match->before->fabric, EXTENT_OUTLINE);
}

static bool read_all_cabling(const struct retest_check *check)
{
    const struct fabric *earlier = &check->match->before->fabric,
                        *later = &check->match->after->fabric;
    bool whole = diff_fabric_is(later, EXTENT_WHOLE) || diff_fabric_is(later, EXTENT_OUTLINE);
    bool same_paths = diff_fabric_is(earlier, EXTENT_PATHS) &&
                      diff_fabric_is(later, EXTENT_PATHS) && check->has_every_port;
    return has_as_much_detail(check->match) && (whole || same_paths);
}

static bool read_lfts(const struct retest_check *check, const struct finding *finding)
{
    const struct fabric *later = &check->match->after->fabric;
    ARRAY_EACH (place, finding->where) {
        uint32_t port = match_port_after(check->match, retest_fabric_port(check, place));
        if (port != NONE && fabric_node_of(later, port)->type == NODE_SWITCH &&
            !fabric_node_of(later, port)->routes)
            return false;
    }
    return read_all_cabling(check) && fabric_has_routes(later);
}

/* The later run's tested port at a place, or NULL. Imported results check nothing on a host. */
static const struct roster_port *inspected_port(const struct retest_check *check,
                                                const struct place *place)
{
    const struct record *later = check->match->after;
    if (!*place->host || !later->rounds_planned ||
        later->settings.memory < check->match->before->settings.memory ||
        later->settings.transport != check->match->before->settings.transport)
        return NULL;
    ARRAY_EACH (port, later->roster.ports)
        if (port->rail != NONE && retest_place_has(place, port))
            return port;
    return NULL;
}

/* A rate that is still as low is not mended, even where the later run cannot tell that it is low.
 */
static bool is_faster(const struct retest_check *check, const struct place *place)
{
    const struct match *match = check->match;
    uint32_t was = retest_fabric_port(check, place), is = match_port_after(match, was);
    if (is != NONE &&
        fabric_link_gbps(&match->after->fabric, is) > fabric_link_gbps(&match->before->fabric, was))
        return true;
    const struct roster_port *later = inspected_port(check, place);
    ARRAY_EACH (earlier, match->before->roster.ports)
        if (later && retest_place_has(place, earlier))
            return later->link_gbps > earlier->link_gbps;
    return false;
}

static bool looked_at(const struct retest_check *check, const struct place *place,
                      enum finding_source source)
{
    uint32_t port = match_port_after(check->match, retest_fabric_port(check, place));
    const struct fabric_port *later =
        port == NONE ? NULL : &check->match->after->fabric.ports.items[port];
    switch (source) {
    case FROM_COUNTER_RISE:
        return later && check->first_readings[port] != check->last_readings[port] &&
               !check->last_readings[port]->stuck;
    case FROM_COUNTERS:
        return later && check->last_readings[port];
    case FROM_BIT_ERRORS:
        /* The time between two readings varies from run to run. */
        return later && 2 * check->later_bits[port].bits >=
                            check->earlier_bits[retest_fabric_port(check, place)].bits;
    case FROM_LINK_UP:
        return later && later->peer != NONE && (!later->state || later->state == PORT_ACTIVE);
    case FROM_LINK_RATE:
        return is_faster(check, place);
    case FROM_PORTS:
        if (retest_fabric_port(check, place) == NONE && *place->host)
            return inspected_port(check, place);
        return (has_as_much_detail(check->match) &&
                diff_fabric_is(&check->match->after->fabric, EXTENT_WHOLE)) ||
               (later && has_as_much_detail(check->match) &&
                (place->port <= 0 || later->peer != NONE));
    default:
        return !*place->host || inspected_port(check, place);
    }
}

static bool looked_at_all(const struct retest_check *check, const struct finding *finding,
                          enum finding_source source)
{
    ARRAY_EACH (place, finding->where)
        if (!looked_at(check, place, source))
            return false;
    return finding->where.count ||
           (source == FROM_PORTS ? read_all_cabling(check) : check->has_every_port);
}

bool retest_check_finding(struct retest_check *check, const struct finding *finding)
{
    const struct record *earlier = check->match->before, *later = check->match->after;
    const struct finding_kind *kind = finding_kind_named(finding->kind);
    enum finding_source source = kind ? kind->source : FROM_RUN;
    switch (source) {
    case FROM_TRAFFIC:
    case FROM_RATES:
    case FROM_LATENCY:
    case FROM_LOSS:
    case FROM_PAYLOAD:
    case FROM_LOAD:
        /* Without traffic, a dead link or switch is one that the LFTs still route over. */
        return earlier->settings.tests ? retest_check_traffic(check, finding, source)
                                       : read_lfts(check, finding);
    case FROM_COUNTER_RISE:
        return looked_at_all(check, finding, source) &&
               retest_check_traffic(check, finding, source);
    case FROM_COUNTERS:
    case FROM_BIT_ERRORS:
    case FROM_LINK_RATE:
    case FROM_LINK_UP:
    case FROM_PORTS:
        return looked_at_all(check, finding, source);
    case FROM_HOSTS:
        return later->rounds_planned && looked_at_all(check, finding, source);
    case FROM_CABLING:
        return read_all_cabling(check);
    case FROM_PLAN:
        return read_all_cabling(check) && (later->cabling.count || !earlier->cabling.count);
    case FROM_LFTS:
        return read_lfts(check, finding);
    case FROM_SM_LOG:
        return *later->sm_engine_used;
    case FROM_RUN:
        break;
    }
    return check->has_every_port && !(earlier->settings.tests & ~later->settings.tests);
}
