#include "walker.h"

static enum route_end end_off_switches(const struct walker *walker, uint32_t out)
{
    const struct fabric_port *port = &walker->walk->check->fabric->ports.items[out];
    if (port->peer != NONE)
        return port->peer == walker->target.port ? ENDS_AT_TARGET : ENDS_WRONG_PORT;
    bool unread = port->state == PORT_UNKNOWN && walker->walk->graph->extent != EXTENT_WHOLE;
    return port->state > PORT_DOWN || unread ? ENDS_UNKNOWN : ENDS_DEAD_PORT;
}

static void read_entry(struct walker *walker, uint32_t vertex)
{
    const struct walk *walk = walker->walk;
    struct step *step = &walker->steps[vertex];
    uint8_t number = fabric_route(walk->check->fabric, walk->graph->vertices.items[vertex].node,
                                  walker->target.lid);
    step->visit = walker->visit;
    step->next = step->turn_at = step->detour_at = NONE;
    step->flow = step->own_flow = 0;
    step->number = number <= step->port_count ? number : 0;
    if (number == ROUTE_UNKNOWN)
        step->end = ENDS_UNKNOWN;
    else if (number > step->port_count)
        step->end = ENDS_NO_ENTRY;
    else if (!number)
        step->end = step->first_port == walker->target.port ? ENDS_AT_TARGET : ENDS_WRONG_PORT;
    else if ((step->next = walker->leads_to[step->first_channel + number]) != NONE)
        step->end = ENDS_PENDING;
    else
        step->end = end_off_switches(walker, step->first_port + number);
}

static void inherit(struct walker *walker, uint32_t vertex)
{
    struct step *steps = walker->steps, *step = &steps[vertex];
    const struct step *next = &steps[step->next];
    const uint8_t *distances = walker->distances;
    bool turns =
        next->depth > step->depth && next->next != NONE && steps[next->next].depth < next->depth;
    step->end = next->end;
    step->turn_at = turns ? step->next : next->turn_at;
    step->detour_at =
        distances && distances[step->next] >= distances[vertex] ? vertex : next->detour_at;
}

static void follow(struct walker *walker, uint32_t vertex)
{
    struct step *steps = walker->steps;
    /* The way so far is stacked at the far end of order, which has room for every vertex once. */
    size_t bottom = walker->walk->graph->vertices.count, top = bottom;
    for (; vertex != NONE && steps[vertex].visit != walker->visit; vertex = steps[vertex].next) {
        read_entry(walker, vertex);
        walker->order[--top] = vertex;
    }
    if (vertex != NONE && steps[vertex].end == ENDS_PENDING) {
        steps[walker->order[top]].end = ENDS_LOOP;
        steps[walker->order[top]].next = NONE;
    }
    for (; top < bottom; top++) {
        vertex = walker->order[top];
        if (steps[vertex].next != NONE)
            inherit(walker, vertex);
        walker->order[walker->visited++] = vertex;
    }
}

static void note_anomaly(const struct walker *walker, struct anomaly *anomaly,
                         const struct step *from)
{
    if (!anomaly->paths || (!anomaly->own_paths && from->own_flow))
        anomaly->example = walker->target;
    anomaly->paths += from->flow;
    anomaly->own_paths += from->own_flow;
}

/* Starts the flow of a switch's own hosts. Returns whether their route is broken. */
static bool send_from(struct walker *walker, uint32_t vertex, bool to_base_lid)
{
    struct walk *walk = walker->walk;
    struct step *step = &walker->steps[vertex];
    bool at_home = vertex == walker->home, own = walk->check->marks[walker->target.port] & MARK_OWN;
    step->flow = step->senders - at_home;
    step->own_flow = own ? step->own_senders - at_home : 0;
    if (step->end == ENDS_UNKNOWN) {
        /* Folders of 0.1.0 that hold only a job's paths have those to base LIDs alone. */
        if (step->unknown_target != walker->target.port &&
            (to_base_lid || walk->graph->extent != EXTENT_PATHS)) {
            walk->unknown_pairs += step->flow;
            walk->own_unknown_pairs += step->own_flow;
        }
        step->unknown_target = walker->target.port;
    } else if (step->end != ENDS_AT_TARGET) {
        if (step->failed_target != walker->target.port)
            walk->check->summary->unrouted_pairs += step->flow;
        step->failed_target = walker->target.port;
        return true;
    } else {
        step->reached += to_base_lid;
        if (step->detour_at != NONE)
            note_anomaly(walker, &walk->detours[step->detour_at], step);
        /* Between two hosts above the leaves there may be no other way. */
        if (step->turn_at != NONE && step->depth == walk->graph->leaf_depth &&
            walker->steps[walker->home].depth == step->depth)
            note_anomaly(walker, &walk->turns[step->turn_at], step);
    }
    return false;
}

static void add_up_flows(struct walker *walker, bool to_base_lid)
{
    struct walk *walk = walker->walk;
    struct fabric_check *check = walk->check;
    for (size_t i = walker->visited; i--;) {
        const struct step *step = &walker->steps[walker->order[i]];
        uint32_t out = step->first_port + step->number;
        if (step->flow)
            check->marks[out] |= MARK_ROUTED;
        if (step->own_flow && !(check->marks[out] & MARK_IN_SCOPE))
            check_mark_cable(check, out, MARK_IN_SCOPE);
        if (step->end == ENDS_AT_TARGET && to_base_lid)
            check->summary->link_load[out] += step->flow;
        if (step->next == NONE)
            continue;
        struct step *next = &walker->steps[step->next];
        next->flow += step->flow;
        next->own_flow += step->own_flow;
        if (step->end != ENDS_AT_TARGET || next->next == NONE)
            continue;
        uint32_t channel = step->first_channel + step->number;
        uint64_t bit = UINT64_C(1) << next->number % 64;
        walk->any_onward[channel].bits[next->number / 64] |= bit;
        if (step->flow)
            walk->host_onward[channel].bits[next->number / 64] |= bit;
    }
}

typedef ARRAY(uint32_t) vertex_list;

static void walk_to(struct walker *walker, const vertex_list *sources, struct target target,
                    uint8_t *const *distances)
{
    struct fabric_check *check = walker->walk->check;
    const struct fabric_port *port = &check->fabric->ports.items[target.port];
    bool is_host = fabric_is_host_port(check->fabric, target.port);
    walker->home = check->vertex_of[fabric_switch_of(check->fabric, target.port)];
    walker->distances = distances ? distances[walker->home] : NULL;
    for (unsigned offset = 0; offset < 1U << port->lmc && target.lid <= LID_UNICAST_MAX;
         offset++, target.lid++) {
        bool broken = false;
        walker->target = target;
        walker->visit++;
        walker->visited = 0;
        ARRAY_EACH (source, *sources) {
            follow(walker, *source);
            if (is_host && walker->steps[*source].senders)
                broken |= send_from(walker, *source, !offset);
        }
        add_up_flows(walker, !offset);
        if (broken && !(check->marks[target.port] & MARK_EXPLAINED))
            walker_note_broken_routes(walker);
        /* A port counts among those that its switch reaches, but does not send to itself. */
        if (is_host && !offset)
            check->summary->link_load[target.port] -=
                walker->steps[walker->home].end == ENDS_AT_TARGET;
    }
}

/* Management packets go to switches and aggregation nodes. Up/down routing leaves some of them
 * without a route, so a missing entry is accepted. A loop or a wrong port is never meant. */
static void walk_to_management_port(struct walker *walker, uint32_t index)
{
    struct fabric_check *check = walker->walk->check;
    const struct fabric_port *port = &check->fabric->ports.items[index];
    if (!port->lid || check->marks[index] & MARK_EXPLAINED)
        return;
    uint32_t owner = port->number ? check->fabric->ports.items[port->peer].node : port->node;
    bool in_scope = check_node_in_scope(check, owner);
    walker->distances = NULL;
    for (unsigned lid = port->lid; lid < port->lid + (1U << port->lmc) && lid <= LID_UNICAST_MAX;
         lid++) {
        walker->target = (struct target){index, (uint16_t)lid};
        walker->visit++;
        walker->visited = 0;
        for (uint32_t vertex = 0; vertex < walker->walk->graph->vertices.count; vertex++)
            follow(walker, vertex);
        walker_note_misdirected(walker, in_scope);
    }
}

static void lay_out_channels(struct walker *walker)
{
    struct walk *walk = walker->walk;
    const struct fabric *fabric = walk->check->fabric;
    struct step *step = walker->steps;
    ARRAY_EACH (vertex, walk->graph->vertices) {
        const struct fabric_node *node = &fabric->nodes.items[vertex->node];
        walk->first_channel[step - walker->steps] = walk->channel_count;
        *step++ = (struct step){node->first_port,       walk->channel_count,
                                vertex->depth,          .failed_target = NONE,
                                .unknown_target = NONE, .port_count = node->port_count};
        walk->channel_count += node->port_count + 1U;
    }
    uint32_t *to = walker->leads_to = memory_new(walk->channel_count, sizeof *to);
    ARRAY_EACH (vertex, walk->graph->vertices) {
        *to++ = NONE;
        EACH_PORT_OF (port, fabric, vertex->node) {
            uint32_t peer = fabric->ports.items[port].peer;
            *to++ = peer == NONE ? NONE : walk->check->vertex_of[fabric->ports.items[peer].node];
        }
    }
    walk->host_onward = memory_new(walk->channel_count, sizeof *walk->host_onward);
    walk->any_onward = memory_new(walk->channel_count, sizeof *walk->any_onward);
}

static int compare_lids(const void *left, const void *right)
{
    const struct target *a = left, *b = right;
    return a->lid != b->lid ? COMPARE(a->lid, b->lid) : COMPARE(a->port, b->port);
}

typedef ARRAY(struct target) target_list;

static void list_end_ports(struct walker *walker, target_list *targets, vertex_list *sources)
{
    struct fabric_check *check = walker->walk->check;
    const struct graph *graph = walker->walk->graph;
    uint64_t senders = 0;
    for (uint32_t vertex = 0; vertex < graph->vertices.count; vertex++) {
        struct step *step = &walker->steps[vertex];
        size_t before = targets->count;
        EACH_PORT_OF (port, check->fabric, graph->vertices.items[vertex].node) {
            uint32_t peer = check->fabric->ports.items[port].peer;
            uint16_t lid = peer == NONE ? 0 : check->fabric->ports.items[peer].lid;
            if (!lid || lid > LID_UNICAST_MAX || check_is_switch_port(check, peer))
                continue;
            *ARRAY_ADD(*targets) = (struct target){peer, lid};
            bool is_host = fabric_is_host_port(check->fabric, peer);
            step->senders += is_host;
            step->own_senders += is_host && check->marks[peer] & MARK_OWN;
        }
        senders += step->senders;
        if (targets->count > before)
            *ARRAY_ADD(*sources) = vertex;
    }
    if (graph->extent == EXTENT_WHOLE)
        check->summary->unrouted_pairs +=
            graph->hosts * (graph->hosts - UINT64_C(1)) - senders * (senders - 1);
    /* Neighbouring LIDs share the tables' cache lines. */
    ARRAY_SORT(*targets, compare_lids);
}

void walk_tables(struct walk *walk)
{
    const struct fabric *fabric = walk->check->fabric;
    size_t count = walk->graph->vertices.count;
    struct walker walker = {.walk = walk,
                            .steps = memory_new(count, sizeof *walker.steps),
                            .order = memory_new(count, sizeof *walker.order)};
    walk->first_channel = memory_new(count, sizeof *walk->first_channel);
    walk->detours = memory_new(count, sizeof *walk->detours);
    walk->turns = memory_new(count, sizeof *walk->turns);
    lay_out_channels(&walker);
    target_list targets = {0};
    vertex_list sources = {0};
    list_end_ports(&walker, &targets, &sources);
    uint8_t **distances =
        walk->graph->extent == EXTENT_WHOLE ? distances_to_hosts(walk->graph) : NULL;
    ARRAY_EACH (target, targets)
        walk_to(&walker, &sources, *target, distances);
    ARRAY_EACH (target, targets)
        if (fabric_is_host_port(fabric, target->port))
            walk->check->summary->link_load[target->port] +=
                walker.steps[walk->check->vertex_of[fabric_switch_of(fabric, target->port)]]
                    .reached;
    ARRAY_EACH (target, targets)
        if (!fabric_is_host_port(fabric, target->port))
            walk_to_management_port(&walker, target->port);
    ARRAY_EACH (vertex, walk->graph->vertices)
        walk_to_management_port(&walker, fabric->nodes.items[vertex->node].first_port);
    for (size_t vertex = 0; distances && vertex < count; vertex++)
        free(distances[vertex]);
    free(distances);
    ARRAY_FREE(targets);
    ARRAY_FREE(sources);
    map_free(&walker.broken_route_by_key);
    free(walker.steps);
    free(walker.order);
    free(walker.leads_to);
}

void walk_free(struct walk *walk)
{
    ARRAY_EACH (broken_route, walk->broken_routes)
        ARRAY_FREE(broken_route->ports);
    ARRAY_FREE(walk->broken_routes);
    free(walk->detours);
    free(walk->turns);
    free(walk->first_channel);
    free(walk->host_onward);
    free(walk->any_onward);
}
