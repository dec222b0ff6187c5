/* The parts that a pair crosses: from the tables, or from the cabling where it leaves no choice. */
#include "parts.h"

#include "judge.h"

enum {
    CACHED_TRUNKS_MAX = 5,
    CACHE_ENTRIES_MAX = 1 << 19
};

struct tree_place {
    uint32_t uplink; /* towards the root; NONE at the root */
    uint32_t root;
    uint16_t depth; /* from 1; 0 until reached */
    bool is_tree;   /* at a root: its switches have no cycle and no parallel cables */
};

/* Tracing is mostly waiting for memory. Every hearing goes over the same pairs, and in a full scan
 * the hosts of a leaf follow one another and share their ways. */
struct trunk_path {
    uint32_t leaf_plus_one;
    uint16_t dst;
    uint8_t count;
    bool broken : 1, known : 1;
    float gbps;
    uint32_t links[CACHED_TRUNKS_MAX];
};

static void grow_tree(const struct fabric *fabric, uint32_t root, struct tree_place *tree,
                      uint32_t *queue)
{
    uint8_t extent = fabric->subnets.items[fabric->nodes.items[root].subnet].extent;
    tree[root] =
        (struct tree_place){NONE, root, 1, extent == EXTENT_WHOLE || extent == EXTENT_OUTLINE};
    queue[0] = root;
    for (size_t head = 0, tail = 1; head < tail; head++) {
        uint32_t node = queue[head];
        for (unsigned number = 1; number <= fabric->nodes.items[node].port_count; number++) {
            uint32_t port = fabric_port_of(fabric, node, number);
            uint32_t next = fabric_switch_of(fabric, port);
            if (next == NONE || next == node || port == tree[node].uplink)
                continue;
            if (tree[next].depth) {
                tree[root].is_tree = false;
                continue;
            }
            tree[next] = (struct tree_place){fabric->ports.items[port].peer, root,
                                             tree[node].depth + 1, false};
            queue[tail++] = next;
        }
    }
}

void routes_prepare(struct parts *parts)
{
    size_t nodes = parts->fabric->nodes.count, entries = 64;
    parts->tree = memory_new(nodes, sizeof *parts->tree);
    uint32_t *queue = memory_new(nodes, sizeof *queue);
    ARRAY_EACH (leaf, parts->leaves)
        if (!parts->tree[leaf->node].depth)
            grow_tree(parts->fabric, leaf->node, parts->tree, queue);
    free(queue);
    while (entries < LESSER(parts->record->results.sorted_count * 2, CACHE_ENTRIES_MAX))
        entries *= 2;
    parts->cache = memory_new(entries, sizeof *parts->cache);
    parts->cache_mask = (uint32_t)entries - 1;
}

static bool tree_joins(const struct parts *parts, uint32_t from, uint32_t to)
{
    const struct tree_place *a = &parts->tree[from], *b = &parts->tree[to];
    return from == to || (a->root == b->root && parts->tree[a->root].is_tree &&
                          a->depth + b->depth < PATH_HOPS_MAX);
}

static unsigned walk_tree(const struct parts *parts, uint32_t from, uint32_t to, uint32_t *links)
{
    unsigned count = 0;
    while (from != to) {
        bool climbs = parts->tree[from].depth >= parts->tree[to].depth;
        uint32_t *deeper = climbs ? &from : &to, uplink = parts->tree[*deeper].uplink;
        links[count++] = climbs ? uplink : parts->fabric->ports.items[uplink].peer;
        *deeper = fabric_switch_of(parts->fabric, uplink);
    }
    return count;
}

/* Writes the trunks to links, and all else about them to the result. */
static struct trunk_path find_trunks(const struct parts *parts, struct pair pair, uint32_t *links)
{
    const struct parts_port *src = &parts->ports[pair.src], *dst = &parts->ports[pair.dst];
    const struct parts_leaf *from = &parts->leaves.items[src->leaf];
    const struct parts_leaf *to = &parts->leaves.items[dst->leaf];
    struct trunk_path found = {.leaf_plus_one = src->leaf + 1, .dst = pair.dst};
    struct fabric_path path;
    enum path_end end = fabric_trace(parts->fabric, src->send, dst->send, 0, &path);
    bool no_choice = tree_joins(parts, from->node, to->node);
    if (end == PATH_ARRIVES) {
        found.count = (uint8_t)(path.count - 2);
        memcpy(links, path.links + 1, found.count * sizeof *links);
        found.known = parts->tables_hold || no_choice;
    } else if (no_choice) {
        found.count = (uint8_t)walk_tree(parts, from->node, to->node, links);
        found.known = true;
    } else {
        found.gbps = (float)lesser_known(from->trunk_gbps, to->trunk_gbps);
    }
    found.broken = end != PATH_ARRIVES && end != PATH_UNKNOWN;
    for (unsigned i = 0; i < found.count; i++)
        found.gbps = (float)lesser_known(found.gbps, fabric_link_gbps(parts->fabric, links[i]));
    return found;
}

static void add_trunks(const struct parts *parts, struct route *route, uint32_t leaf)
{
    /* An odd multiplier scatters the leaves, and keeps one leaf's entries from colliding. */
    struct trunk_path *cached = &parts->cache[(leaf * 40503 + route->pair.dst) & parts->cache_mask];
    uint32_t *links = route->parts + route->count;
    struct trunk_path traced;
    const struct trunk_path *path = cached;
    if (cached->leaf_plus_one == leaf + 1 && cached->dst == route->pair.dst) {
        memcpy(links, cached->links, sizeof cached->links);
    } else {
        traced = find_trunks(parts, route->pair, links);
        path = &traced;
        if (traced.count <= CACHED_TRUNKS_MAX) {
            *cached = traced;
            memcpy(cached->links, links, traced.count * sizeof *links);
        }
    }
    route->nominal_count = route->count + path->count;
    if (path->known)
        route->count = route->nominal_count;
    route->known = path->known;
    route->broken = path->broken;
    route->trunk_gbps = path->gbps;
    route->hops = path->count || path->known ? path->count + 2U : 4;
}

void parts_route(const struct parts *parts, struct pair pair, struct route *route)
{
    const struct parts_port *src = &parts->ports[pair.src], *dst = &parts->ports[pair.dst];
    route->pair = pair;
    route->count = route->nominal_count = route->hops = 0;
    route->broken = false;
    route->trunk_gbps = 0;
    route->known = true;
    /* MPI uses shared memory within a host, which says nothing of its links. */
    if (src->host == dst->host && parts->record->settings.transport == TRANSPORT_MPI)
        return;
    route->parts[route->count++] = src->send;
    if (dst->receive != src->send)
        route->parts[route->count++] = dst->receive;
    route->nominal_count = route->hops = route->count;
    if (src->leaf == NONE || dst->leaf == NONE) {
        route->known = dst->receive == src->send;
        return;
    }
    if (src->leaf != dst->leaf) {
        route->parts[route->count++] = parts_id(parts, PART_LEAF_OUT, src->leaf);
        route->parts[route->count++] = parts_id(parts, PART_LEAF_IN, dst->leaf);
        uint32_t between =
            parts_id(parts, PART_LEAF_PAIR, src->leaf * (uint32_t)parts->leaves.count + dst->leaf);
        if (between < parts_basic_count(parts))
            route->parts[route->count++] = between;
    }
    add_trunks(parts, route, src->leaf);
}
