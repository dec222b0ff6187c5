/* The links that a pair crosses, and the rate that they allow. */
#include "internal.h"

enum {
    CACHED_TRUNKS_MAX = 5,
    CACHE_ENTRIES_MAX = 1 << 19,
    CACHE_WAYS = 4
};

struct tree_place {
    uint32_t uplink; /* towards the root; NONE at the root */
    uint32_t root;
    uint16_t depth; /* from 1; 0 until reached */
    bool is_tree;   /* at a root: its switches have no cycle and no parallel cables */
};

/* The links between switches from one leaf to one LID. Tracing is mostly waiting for memory, and
 * the ports of a leaf share their paths, so these are cached. */
struct trunks {
    uint16_t leaf_plus_one, dst;
    uint8_t lid_offset, count, end;
    bool known;
    float gbps;
    uint32_t links[CACHED_TRUNKS_MAX];
};

struct path_tracer {
    struct tree_place *tree; /* by node */
    struct trunks *cache;
    uint32_t cache_mask;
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

struct path_tracer *path_tracer_new(const struct paths *paths)
{
    struct path_tracer *tracer = memory_new(1, sizeof *tracer);
    size_t nodes = paths->fabric->nodes.count, entries = 64;
    tracer->tree = memory_new(nodes, sizeof *tracer->tree);
    uint32_t *queue = memory_new(nodes, sizeof *queue);
    ARRAY_EACH (leaf, paths->leaves)
        if (!tracer->tree[leaf->node].depth)
            grow_tree(paths->fabric, leaf->node, tracer->tree, queue);
    free(queue);
    while (entries < LESSER(paths->leaves.count * paths->roster->ports.count, CACHE_ENTRIES_MAX))
        entries *= 2;
    tracer->cache = memory_new(entries, sizeof *tracer->cache);
    tracer->cache_mask = (uint32_t)entries - 1;
    return tracer;
}

void path_tracer_free(struct path_tracer *tracer)
{
    free(tracer->tree);
    free(tracer->cache);
    free(tracer);
}

static bool tree_joins(const struct tree_place *tree, uint32_t from, uint32_t to)
{
    const struct tree_place *a = &tree[from], *b = &tree[to];
    return from == to ||
           (a->root == b->root && tree[a->root].is_tree && a->depth + b->depth < PATH_HOPS_MAX);
}

static unsigned walk_tree(const struct paths *paths, uint32_t from, uint32_t to, uint32_t *links)
{
    const struct tree_place *tree = paths->tracer->tree;
    unsigned count = 0;
    while (from != to) {
        bool climbs = tree[from].depth >= tree[to].depth;
        uint32_t *deeper = climbs ? &from : &to, uplink = tree[*deeper].uplink;
        links[count++] = climbs ? uplink : link_opposite(paths, uplink);
        *deeper = fabric_switch_of(paths->fabric, uplink);
    }
    return count;
}

/* Writes the links to links, and all else about them to the result. */
static struct trunks find_trunks(const struct paths *paths, struct pair pair, unsigned lid_offset,
                                 uint32_t *links)
{
    const struct path_port *src = &paths->ports[pair.src], *dst = &paths->ports[pair.dst];
    const struct path_leaf *from = &paths->leaves.items[src->leaf];
    const struct path_leaf *to = &paths->leaves.items[dst->leaf];
    struct fabric_path path;
    struct trunks found = {
        .leaf_plus_one = src->leaf + 1,
        .dst = pair.dst,
        .lid_offset = lid_offset,
        .end = fabric_trace(paths->fabric, src->send, dst->send, lid_offset, &path)};
    bool arrives = found.end == PATH_ARRIVES;
    bool no_choice = (arrives || (found.end == PATH_UNKNOWN && path.count < 2)) &&
                     tree_joins(paths->tracer->tree, from->node, to->node);
    found.known = no_choice || (arrives && paths->tables_hold);
    if (no_choice && !arrives) {
        found.count = (uint8_t)walk_tree(paths, from->node, to->node, links);
    } else if (path.count) {
        found.count = (uint8_t)(path.count - 1 - arrives);
        memcpy(links, path.links + 1, found.count * sizeof *links);
    }
    if (!no_choice && !arrives)
        found.gbps = (float)lesser_known(from->uplink_gbps, to->uplink_gbps);
    for (unsigned i = 0; i < found.count; i++)
        found.gbps = (float)lesser_known(found.gbps, fabric_link_gbps(paths->fabric, links[i]));
    return found;
}

/* The entry for a path if it is cached, or else the one to replace. */
static struct trunks *find_entry(const struct path_tracer *tracer, struct trunks wanted,
                                 bool *found)
{
    /* An odd multiplier scatters the leaves, and keeps one leaf's entries together. */
    uint32_t first = wanted.leaf_plus_one * 40503U + wanted.dst;
    for (uint32_t way = 0; way < CACHE_WAYS; way++) {
        struct trunks *entry = &tracer->cache[(first + way) & tracer->cache_mask];
        *found = entry->leaf_plus_one == wanted.leaf_plus_one && entry->dst == wanted.dst &&
                 entry->lid_offset == wanted.lid_offset;
        if (*found || !entry->leaf_plus_one)
            return entry;
    }
    return &tracer->cache[first & tracer->cache_mask];
}

static void add_trunks(const struct paths *paths, uint32_t leaf, unsigned lid_offset,
                       struct path *path)
{
    bool found;
    struct trunks traced = {
        .leaf_plus_one = leaf + 1, .dst = path->pair.dst, .lid_offset = lid_offset};
    struct trunks *cached = find_entry(paths->tracer, traced, &found);
    const struct trunks *trunks = cached;
    uint32_t *links = path->links + path->count;
    if (found) {
        memcpy(links, cached->links, sizeof cached->links);
    } else {
        traced = find_trunks(paths, path->pair, lid_offset, links);
        trunks = &traced;
        if (traced.count <= CACHED_TRUNKS_MAX) {
            *cached = traced;
            memcpy(cached->links, links, traced.count * sizeof *links);
        }
    }
    path->count += trunks->count;
    path->certain += trunks->known ? trunks->count : 0;
    path->known = trunks->known;
    path->end = trunks->end;
    path->trunk_gbps = trunks->gbps;
    path->hops = trunks->known || trunks->end == PATH_ARRIVES ? path->count : 4;
}

void paths_trace(const struct paths *paths, struct pair pair, unsigned choice, struct path *path)
{
    const struct path_port *src = &paths->ports[pair.src], *dst = &paths->ports[pair.dst];
    bool back_to_back = dst->receive == src->send;
    /* MPI uses shared memory within a host, which says nothing of its links. */
    bool in_memory = src->host == dst->host && paths->settings->transport == TRANSPORT_MPI;
    path->pair = pair;
    path->links[0] = src->send;
    path->links[1] = dst->receive;
    path->count = path->certain = path->hops = in_memory ? 0 : back_to_back ? 1 : 2;
    path->known = in_memory || back_to_back;
    path->end = back_to_back ? PATH_ARRIVES : PATH_UNKNOWN;
    path->trunk_gbps = 0;
    if (in_memory || src->leaf == NONE || dst->leaf == NONE)
        return;
    if (paths->traced_starts && src->leaf != dst->leaf &&
        fabric_is_traced(paths->fabric, src->send))
        traced_add_trunks(paths, choice, path);
    else
        add_trunks(paths, src->leaf, choice, path);
}

double path_expected_gbps(const struct roster *roster, const struct settings *settings,
                          struct pair pair, double trunk_gbps, double pcie_gbps)
{
    if (settings->expect_gbps > 0 || settings->transport == TRANSPORT_MPI)
        return settings->expect_gbps;
    const struct roster_port *src = &roster->ports.items[pair.src];
    const struct roster_port *dst = &roster->ports.items[pair.dst];
    double gbps = lesser_known(trunk_gbps, lesser_known(src->link_gbps, dst->link_gbps)) *
                  roster_payload_share(src, dst, settings->mtu_bytes);
    return gbps > 0 ? lesser_known(gbps, pcie_gbps) : 0;
}
