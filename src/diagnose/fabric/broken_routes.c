/* Routing holes and loops, one finding for each cause. */
#include "histogram.h"
#include "walker.h"

/* Past this many causes the tables are wrong as a whole. */
enum {
    BROKEN_ROUTES_SHOWN = 32,
    BROKEN_ROUTES_KEPT = 4096
};

struct route_failure {
    enum route_end end;
    uint32_t ports[PLACES_SHOWN];
    size_t port_count;
    uint64_t key; /* the same for the same ports in any order */
    uint32_t flow, own_flow;
    bool in_scope;
};

static void add_port(struct route_failure *failure, const struct step *step)
{
    uint32_t port = step->first_port + step->number;
    if (failure->port_count < COUNT_OF(failure->ports))
        failure->ports[failure->port_count] = port;
    failure->port_count++;
    failure->key += histogram_group(port, failure->end);
}

static void add_failure(struct walker *walker, const struct route_failure *failure)
{
    struct walk *walk = walker->walk;
    uint32_t index = map_get(&walker->broken_route_by_key, failure->key);
    if (index == NONE) {
        /* Random tables have as many causes as entries, so the list is capped. The cap is higher
         * for those on the job's own paths. */
        if (walk->broken_routes.count >= (size_t)BROKEN_ROUTES_KEPT * (failure->in_scope ? 2 : 1))
            return;
        index = (uint32_t)walk->broken_routes.count;
        map_put(&walker->broken_route_by_key, failure->key, index);
        struct broken_route *added = ARRAY_ADD(walk->broken_routes);
        *added = (struct broken_route){
            .end = failure->end, .port_count = failure->port_count, .last_target = NONE};
        size_t listed = LESSER(failure->port_count, COUNT_OF(failure->ports));
        memcpy(ARRAY_EXTEND(added->ports, listed), failure->ports, listed * sizeof(uint32_t));
    }
    struct broken_route *broken_route = &walk->broken_routes.items[index];
    if (broken_route->lids < COUNT_OF(broken_route->targets))
        broken_route->targets[broken_route->lids] = walker->target;
    broken_route->lids++;
    uint32_t counted =
        broken_route->last_target == walker->target.port ? broken_route->last_pairs : 0;
    broken_route->last_target = walker->target.port;
    broken_route->last_pairs = GREATER(counted, failure->flow);
    broken_route->pairs += broken_route->last_pairs - counted;
    broken_route->own_pairs += failure->own_flow;
    broken_route->in_scope |= failure->in_scope;
}

/* Adds the port at which a route ends, or all the ports of its loop. */
static void add_last_ports(const struct walker *walker, struct route_failure *failure,
                           const struct step *step)
{
    const struct step *member = step;
    do {
        if (step->end == ENDS_LOOP)
            member = &walker->steps[walker->leads_to[member->first_channel + member->number]];
        add_port(failure, member);
    } while (member != step);
}

void walker_note_misdirected(struct walker *walker, bool in_scope)
{
    for (size_t i = 0; i < walker->visited; i++) {
        const struct step *step = &walker->steps[walker->order[i]];
        if (step->next != NONE || (step->end != ENDS_LOOP && step->end != ENDS_WRONG_PORT))
            continue;
        struct route_failure failure = {.end = step->end, .in_scope = in_scope};
        add_last_ports(walker, &failure, step);
        add_failure(walker, &failure);
    }
}

void walker_note_broken_routes(struct walker *walker)
{
    /* A LID that many switches lack is one cause, and so is a switch that lacks many. */
    struct route_failure unlisted = {.end = ENDS_NO_ENTRY};
    for (size_t i = 0; i < walker->visited; i++) {
        const struct step *step = &walker->steps[walker->order[i]];
        if (step->next != NONE || !step->flow || step->end <= ENDS_UNKNOWN)
            continue;
        struct route_failure single = {.end = step->end};
        struct route_failure *failure = step->end == ENDS_NO_ENTRY ? &unlisted : &single;
        failure->flow += step->flow;
        failure->own_flow += step->own_flow;
        failure->in_scope |= step->own_flow > 0;
        add_last_ports(walker, failure, step);
        if (failure == &single)
            add_failure(walker, failure);
    }
    if (unlisted.port_count)
        add_failure(walker, &unlisted);
}

/* "LID 7 (node02[1])", or "LIDs 7, 8, 9, 12 and 30 more". */
static char *describe_targets(const struct fabric_check *check,
                              const struct broken_route *broken_route)
{
    if (broken_route->lids == 1)
        return text_format("LID %u (%s)", broken_route->targets->lid,
                           check_label(check, broken_route->targets->port).text);
    char *text = NULL;
    for (size_t i = 0; i < LESSER(broken_route->lids, COUNT_OF(broken_route->targets)); i++)
        check_append(&text, ", ", "%s%u", i ? "" : "LIDs ", broken_route->targets[i].lid);
    if (broken_route->lids > COUNT_OF(broken_route->targets))
        check_append(&text, " ", "and %zu more",
                     broken_route->lids - COUNT_OF(broken_route->targets));
    return text;
}

static char *describe(const struct fabric_check *check, const struct broken_route *broken_route,
                      const char *targets)
{
    const struct fabric_port *port = &check->fabric->ports.items[*broken_route->ports.items];
    struct label name = check_name(check, port->node);
    char *text = NULL;
    switch (broken_route->end) {
    case ENDS_NO_ENTRY:
        if (broken_route->port_count == 1)
            return text_format("%s has no route to %s", name.text, targets);
        return text_format(
            "%s and %s have no route to %s", name.text,
            words_counted(broken_route->port_count - 1, "more switch", "more switches").text,
            targets);
    case ENDS_DEAD_PORT:
        return text_format("%s routes %s to port %u, which has no link", name.text, targets,
                           port->number);
    case ENDS_WRONG_PORT:
        if (!port->number)
            return text_format("%s routes %s to itself", name.text, targets);
        return text_format("%s routes %s to port %u, which leads to %s", name.text, targets,
                           port->number, check_label(check, port->peer).text);
    default:
        check_append(&text, "", "Packets for %s circle:", targets);
        ARRAY_EACH (member, broken_route->ports)
            check_append(&text, " ", "%s ->", check_label(check, *member).text);
        check_append(&text, " ", "%s",
                     broken_route->ports.count < broken_route->port_count ? "..." : name.text);
        return text;
    }
}

static const char *advice_for(const struct broken_route *broken_route)
{
    if (broken_route->end == ENDS_DEAD_PORT)
        return "If a cable belongs in that port, reseat or replace it. Then see why the subnet "
               "manager has not rerouted.";
    return "Have the subnet manager route again (kill -HUP). If this stays, read its log, and look "
           "for a no-up-down-path finding.";
}

static void report(struct walk *walk, const struct broken_route *broken_route)
{
    struct fabric_check *check = walk->check;
    char *targets = describe_targets(check, broken_route),
         *message = describe(check, broken_route, targets);
    struct finding *finding =
        check_report(check, broken_route->end == ENDS_LOOP ? "routing-loop" : "routing-hole",
                     SEVERITY_FAULT, broken_route->in_scope, "%s", message);
    if (!broken_route->pairs)
        finding_detail(finding, "Management packets, such as queries of counters, do not arrive.");
    else
        finding_detail(finding, "The tables leave %s of host ports without a path.",
                       words_counted(broken_route->pairs, "pair", "pairs").text);
    finding_advise(finding, "%s", advice_for(broken_route));
    finding_number(finding, "lid", broken_route->targets->lid);
    finding_number(finding, "lids", (double)broken_route->lids);
    finding_number(finding, "pairs", (double)broken_route->pairs);
    finding_text(finding, "destination", "%s",
                 check_label(check, broken_route->targets->port).text);
    ARRAY_EACH (port, broken_route->ports)
        places_add(&finding->where, check_place(check, *port));
    free(targets);
    free(message);
}

static int compare_pairs_lost(const void *left, const void *right)
{
    const struct broken_route *a = left, *b = right;
    if (a->own_pairs != b->own_pairs)
        return COMPARE(b->own_pairs, a->own_pairs);
    if (a->pairs != b->pairs)
        return COMPARE(b->pairs, a->pairs);
    if (a->targets->lid != b->targets->lid)
        return COMPARE(a->targets->lid, b->targets->lid);
    return COMPARE(*a->ports.items, *b->ports.items);
}

void report_broken_routes(struct walk *walk)
{
    size_t shown = 0, rest = 0;
    bool in_scope = false;
    ARRAY_SORT(walk->broken_routes, compare_pairs_lost);
    ARRAY_EACH (broken_route, walk->broken_routes) {
        if (broken_route->reported)
            continue;
        if (shown++ < BROKEN_ROUTES_SHOWN) {
            report(walk, broken_route);
        } else {
            rest++;
            in_scope |= broken_route->in_scope;
        }
    }
    if (rest)
        finding_advise(check_report(walk->check, "routing-hole", SEVERITY_FAULT, in_scope,
                                    "Routes break in at least %zu more places", rest),
                       "Have the subnet manager route again, and check once more.");
}
