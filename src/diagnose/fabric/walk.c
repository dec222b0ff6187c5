#include "walker.h"

static enum fate fate_off_switches(const struct walker *walker, uint32_t out)
{
    const struct fabric_port *port = &walker->walk->exam->fabric->ports.items[out];
    if (port->peer != NONE)
        return port->peer == walker->target.port ? FATE_ARRIVES : FATE_WRONG_PORT;
    bool unread = port->state == PORT_UNKNOWN && walker->walk->graph->extent != EXTENT_WHOLE;
    return port->state > PORT_DOWN || unread ? FATE_UNKNOWN : FATE_DEAD_PORT;
}

static void read_entry(struct walker *walker, uint32_t vertex)
{
    const struct walk *walk = walker->walk;
    struct step *step = &walker->steps[vertex];
    uint8_t number = fabric_route(walk->exam->fabric, walk->graph->vertices.items[vertex].node,
                                  walker->target.lid);
    step->visit = walker->visit;
    step->next = step->turn_at = step->detour_at = NONE;
    step->flow = step->own_flow = 0;
    step->number = number <= step->port_count ? number : 0;
    if (number == ROUTE_UNKNOWN)
        step->fate = FATE_UNKNOWN;
    else if (number > step->port_count)
        step->fate = FATE_NO_ENTRY;
    else if (!number)
        step->fate = FATE_WRONG_PORT;
    else if ((step->next = walker->leads_to[step->first_channel + number]) != NONE)
        step->fate = FATE_PENDING;
    else
        step->fate = fate_off_switches(walker, step->first_port + number);
}

static void inherit(struct walker *walker, uint32_t vertex)
{
    struct step *steps = walker->steps, *step = &steps[vertex];
    const struct step *next = &steps[step->next];
    const uint8_t *distances = walker->distances;
    bool turns =
        next->rank > step->rank && next->next != NONE && steps[next->next].rank < next->rank;
    step->fate = next->fate;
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
    if (vertex != NONE && steps[vertex].fate == FATE_PENDING) {
        steps[walker->order[top]].fate = FATE_LOOP;
        steps[walker->order[top]].next = NONE;
    }
    for (; top < bottom; top++) {
        vertex = walker->order[top];
        if (steps[vertex].next != NONE)
            inherit(walker, vertex);
        walker->order[walker->visited++] = vertex;
    }
}

static void note_oddity(const struct walker *walker, struct oddity *oddity, const struct step *from)
{
    if (!oddity->paths || (!oddity->own_paths && from->own_flow))
        oddity->example = walker->target;
    oddity->paths += from->flow;
    oddity->own_paths += from->own_flow;
}

/* Starts the flow of a switch's own hosts. Returns whether their route is broken. */
static bool send_from(struct walker *walker, uint32_t vertex, bool to_base_lid)
{
    struct walk *walk = walker->walk;
    struct step *step = &walker->steps[vertex];
    bool at_home = vertex == walker->home, own = walk->exam->marks[walker->target.port] & MARK_OWN;
    step->flow = step->senders - at_home;
    step->own_flow = own ? step->own_senders - at_home : 0;
    if (step->fate == FATE_UNKNOWN) {
        walk->unknown_pairs += to_base_lid ? step->flow : 0;
    } else if (step->fate != FATE_ARRIVES) {
        if (step->failed_target != walker->target.port)
            walk->exam->summary->unrouted_pairs += step->flow;
        step->failed_target = walker->target.port;
        return true;
    } else {
        step->reached += to_base_lid;
        if (step->detour_at != NONE)
            note_oddity(walker, &walk->detours[step->detour_at], step);
        /* Between two hosts above the leaves there may be no other way. */
        if (step->turn_at != NONE && step->rank == walk->graph->leaf_rank &&
            walker->steps[walker->home].rank == step->rank)
            note_oddity(walker, &walk->turns[step->turn_at], step);
    }
    return false;
}

static void add_up_flows(struct walker *walker, bool to_base_lid)
{
    struct walk *walk = walker->walk;
    struct exam *exam = walk->exam;
    for (size_t i = walker->visited; i--;) {
        const struct step *step = &walker->steps[walker->order[i]];
        uint32_t out = step->first_port + step->number;
        if (step->flow)
            exam->marks[out] |= MARK_ROUTED;
        if (step->own_flow && !(exam->marks[out] & MARK_IN_SCOPE))
            exam_mark_cable(exam, out, MARK_IN_SCOPE);
        if (step->fate == FATE_ARRIVES && to_base_lid)
            exam->summary->link_load[out] += step->flow;
        if (step->next == NONE)
            continue;
        struct step *next = &walker->steps[step->next];
        next->flow += step->flow;
        next->own_flow += step->own_flow;
        if (step->fate != FATE_ARRIVES || next->next == NONE)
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
    struct exam *exam = walker->walk->exam;
    const struct fabric_port *port = &exam->fabric->ports.items[target.port];
    bool is_host = fabric_is_host_port(exam->fabric, target.port);
    walker->home = exam->vertex_of[fabric_switch_of(exam->fabric, target.port)];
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
        if (broken && !(exam->marks[target.port] & MARK_EXPLAINED))
            walker_note_breakages(walker);
        /* A port counts among those that its switch reaches, but does not send to itself. */
        if (is_host && !offset)
            exam->summary->link_load[target.port] -=
                walker->steps[walker->home].fate == FATE_ARRIVES;
    }
}

static void lay_out_channels(struct walker *walker)
{
    struct walk *walk = walker->walk;
    const struct fabric *fabric = walk->exam->fabric;
    struct step *step = walker->steps;
    ARRAY_EACH (vertex, walk->graph->vertices) {
        const struct fabric_node *node = &fabric->nodes.items[vertex->node];
        walk->first_channel[step - walker->steps] = walk->channel_count;
        *step++ = (struct step){node->first_port, walk->channel_count, vertex->rank,
                                .failed_target = NONE, .port_count = node->port_count};
        walk->channel_count += node->port_count + 1U;
    }
    uint32_t *to = walker->leads_to = memory_new(walk->channel_count, sizeof *to);
    ARRAY_EACH (vertex, walk->graph->vertices) {
        *to++ = NONE;
        EACH_PORT_OF (port, fabric, vertex->node) {
            uint32_t peer = fabric->ports.items[port].peer;
            *to++ = peer == NONE ? NONE : walk->exam->vertex_of[fabric->ports.items[peer].node];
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
    struct exam *exam = walker->walk->exam;
    const struct graph *graph = walker->walk->graph;
    uint64_t senders = 0;
    for (uint32_t vertex = 0; vertex < graph->vertices.count; vertex++) {
        struct step *step = &walker->steps[vertex];
        size_t before = targets->count;
        EACH_PORT_OF (port, exam->fabric, graph->vertices.items[vertex].node) {
            uint32_t peer = exam->fabric->ports.items[port].peer;
            uint16_t lid = peer == NONE ? 0 : exam->fabric->ports.items[peer].lid;
            if (!lid || lid > LID_UNICAST_MAX || exam_is_switch_port(exam, peer))
                continue;
            *ARRAY_ADD(*targets) = (struct target){peer, lid};
            bool is_host = fabric_is_host_port(exam->fabric, peer);
            step->senders += is_host;
            step->own_senders += is_host && exam->marks[peer] & MARK_OWN;
        }
        senders += step->senders;
        if (targets->count > before)
            *ARRAY_ADD(*sources) = vertex;
    }
    if (graph->extent == EXTENT_WHOLE)
        exam->summary->unrouted_pairs +=
            graph->hosts * (graph->hosts - UINT64_C(1)) - senders * (senders - 1);
    /* Neighbouring LIDs share the tables' cache lines. */
    ARRAY_SORT(*targets, compare_lids);
}

void walk_tables(struct walk *walk)
{
    const struct fabric *fabric = walk->exam->fabric;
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
            walk->exam->summary->link_load[target->port] +=
                walker.steps[walk->exam->vertex_of[fabric_switch_of(fabric, target->port)]].reached;
    for (size_t vertex = 0; distances && vertex < count; vertex++)
        free(distances[vertex]);
    free(distances);
    ARRAY_FREE(targets);
    ARRAY_FREE(sources);
    map_free(&walker.breakage_by_key);
    free(walker.steps);
    free(walker.order);
    free(walker.leads_to);
}

void walk_free(struct walk *walk)
{
    ARRAY_EACH (breakage, walk->breakages)
        ARRAY_FREE(breakage->ports);
    ARRAY_FREE(walk->breakages);
    free(walk->detours);
    free(walk->turns);
    free(walk->first_channel);
    free(walk->host_onward);
    free(walk->any_onward);
}
