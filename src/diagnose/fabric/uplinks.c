#include "uplinks.h"

static uint32_t cables_to(const struct vertex *from, uint32_t to)
{
    ARRAY_EACH (bundle, from->bundles)
        if (bundle->to == to)
            return bundle->cables;
    return 0;
}

static uint32_t far_vertex(const struct fabric_check *check, uint32_t port)
{
    const struct fabric_port *ports = check->fabric->ports.items;
    return check_is_inter_switch(check, port) ? check->vertex_of[ports[ports[port].peer].node]
                                              : NONE;
}

typedef ARRAY(uint32_t) vertex_list;

/* Those that share at least half as many upper neighbours as the closest one does. */
static vertex_list find_siblings(const struct graph *graph, const struct vertex *vertex)
{
    struct histogram shared = {0};
    vertex_list siblings = {0};
    ARRAY_EACH (up, vertex->bundles) {
        if (profile_direction(graph, vertex, up) != DIRECTION_UP)
            continue;
        ARRAY_EACH (down, graph->vertices.items[up->to].bundles) {
            const struct vertex *other = &graph->vertices.items[down->to];
            if (other == vertex || other->depth != vertex->depth)
                continue;
            if (!histogram_count(&shared, 0, down->to))
                *ARRAY_ADD(siblings) = down->to;
            histogram_add(&shared, 0, down->to);
        }
    }
    uint32_t most = histogram_count(&shared, 0, histogram_majority(&shared, 0));
    size_t kept = 0;
    ARRAY_EACH (sibling, siblings)
        if (2 * histogram_count(&shared, 0, *sibling) > most)
            siblings.items[kept++] = *sibling;
    siblings.count = kept;
    histogram_free(&shared);
    return siblings;
}

/* Racks are cabled alike, so the siblings' port numbers say where a cable belongs. */
static bool siblings_use_port(const struct fabric_check *check, const struct graph *graph,
                              const vertex_list *siblings, uint32_t port, uint32_t to)
{
    size_t alike = 0;
    ARRAY_EACH (sibling, *siblings) {
        uint32_t theirs = fabric_port_of(check->fabric, graph->vertices.items[*sibling].node,
                                         check->fabric->ports.items[port].number);
        alike += theirs != NONE && far_vertex(check, theirs) == to;
    }
    return alike && 2 * alike >= siblings->count;
}

static uint32_t vacant_port(const struct fabric_check *check, const struct graph *graph,
                            const struct vertex *vertex, const vertex_list *siblings, uint32_t to)
{
    EACH_PORT_OF (port, check->fabric, vertex->node)
        if (check->fabric->ports.items[port].peer == NONE &&
            siblings_use_port(check, graph, siblings, port, to))
            return port;
    return NONE;
}

static uint32_t odd_port(const struct fabric_check *check, const struct graph *graph,
                         const struct vertex *vertex, const vertex_list *siblings,
                         const struct bundle *bundle)
{
    EACH_PORT_OF (port, check->fabric, vertex->node)
        if (far_vertex(check, port) == bundle->to &&
            !siblings_use_port(check, graph, siblings, port, bundle->to))
            return port;
    return bundle->port;
}

/* Where the switch has as many upper neighbours as usual, one of them may still be in the wrong
 * pod. That shows from above: this gives -1 for an upper switch with too few below it, 1 for too
 * many. */
static int downlink_excess(const struct graph *graph, const struct histogram *levels,
                           uint32_t vertex)
{
    const struct vertex *upper = &graph->vertices.items[vertex];
    return COMPARE(profile_of(graph, upper, DIRECTION_DOWN).neighbours,
                   profile_usual(levels, upper->depth, DIRECTION_DOWN).neighbours);
}

bool uplinks_is_suspect(const struct graph *graph, const struct vertex *vertex,
                        const struct histogram *levels)
{
    ARRAY_EACH (up, vertex->bundles)
        if (profile_direction(graph, vertex, up) == DIRECTION_UP &&
            downlink_excess(graph, levels, up->to) > 0)
            return true;
    return !profile_is_usual(graph, levels, vertex, DIRECTION_UP);
}

struct uplinks uplinks_compare(const struct fabric_check *check, const struct graph *graph,
                               const struct vertex *vertex, const struct histogram *levels)
{
    struct profile usual = profile_usual(levels, vertex->depth, DIRECTION_UP);
    struct uplinks uplinks = {0};
    vertex_list siblings = find_siblings(graph, vertex), uppers = {0};
    struct histogram users = {0};
    ARRAY_EACH (sibling, siblings) {
        const struct vertex *other = &graph->vertices.items[*sibling];
        ARRAY_EACH (up, other->bundles) {
            if (profile_direction(graph, other, up) != DIRECTION_UP)
                continue;
            if (!histogram_total(&users, up->to))
                *ARRAY_ADD(uppers) = up->to;
            histogram_add(&users, up->to, 1);
        }
    }
    struct profile own = profile_of(graph, vertex, DIRECTION_UP);
    ARRAY_EACH (upper, uppers) {
        uint32_t has = cables_to(vertex, *upper);
        bool too_few =
            own.neighbours < usual.neighbours ||
            (own.neighbours == usual.neighbours && downlink_excess(graph, levels, *upper) < 0);
        bool expected =
            has || (too_few && 2 * (size_t)histogram_total(&users, *upper) >= siblings.count);
        if (expected && has < usual.bundle_cables)
            *ARRAY_ADD(uplinks.missing) =
                (struct cable_gap){*upper, usual.bundle_cables - has,
                                   vacant_port(check, graph, vertex, &siblings, *upper)};
    }
    ARRAY_EACH (up, vertex->bundles) {
        if (profile_direction(graph, vertex, up) != DIRECTION_UP)
            continue;
        bool too_many =
            own.neighbours > usual.neighbours ||
            (own.neighbours == usual.neighbours && downlink_excess(graph, levels, up->to) > 0);
        bool misplaced = too_many && 2 * (size_t)histogram_total(&users, up->to) < siblings.count;
        uint32_t due = misplaced ? 0 : usual.bundle_cables;
        if (up->cables > due && siblings.count)
            *ARRAY_ADD(uplinks.surplus) = (struct cable_gap){
                up->to, up->cables - due, odd_port(check, graph, vertex, &siblings, up)};
    }
    /* A switch of the usual profile has moved a cable, or nothing is wrong with it. */
    if (profile_is_usual(graph, levels, vertex, DIRECTION_UP) &&
        uplinks.missing.count != uplinks.surplus.count)
        uplinks_free(&uplinks);
    histogram_free(&users);
    ARRAY_FREE(siblings);
    ARRAY_FREE(uppers);
    return uplinks;
}

void uplinks_free(struct uplinks *uplinks)
{
    ARRAY_FREE(uplinks->missing);
    ARRAY_FREE(uplinks->surplus);
}
