/* The links that a pair crosses, and the rate that they allow. */
#include "ibmatrix/hops.h"
#include "internal.h"

struct tree_place {
    uint32_t uplink; /* towards the root; NONE at the root */
    uint32_t root;
    uint16_t depth; /* from 1; 0 until reached */
    bool is_tree;   /* at a root: its switches have no cycle and no parallel cables */
};

struct path_tracer {
    struct tree_place *tree; /* by node */
    struct hops hops;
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
    size_t nodes = paths->fabric->nodes.count;
    tracer->tree = memory_new(nodes, sizeof *tracer->tree);
    uint32_t *queue = memory_new(nodes, sizeof *queue);
    ARRAY_EACH (leaf, paths->leaves)
        if (!tracer->tree[leaf->node].depth)
            grow_tree(paths->fabric, leaf->node, tracer->tree, queue);
    free(queue);
    hops_build(paths->fabric, &tracer->hops);
    return tracer;
}

void path_tracer_free(struct path_tracer *tracer)
{
    free(tracer->tree);
    hops_free(&tracer->hops);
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

static bool add_arriving_trunks(const struct paths *paths, unsigned lid_offset, struct path *path)
{
    const struct path_port *src = &paths->ports[path->pair.src],
                           *dst = &paths->ports[path->pair.dst];
    uint16_t lid = dst->lid;
    uint32_t count = lid && lid <= LID_UNICAST_MAX
                         ? hops_follow(&paths->tracer->hops, src->send, dst->receive,
                                       (uint16_t)(lid + lid_offset), path->links + path->count,
                                       &path->trunk_gbps)
                         : NONE;
    if (count == NONE)
        return false;
    path->end = PATH_ARRIVES;
    path->count += count;
    path->known =
        paths->tables_hold || tree_joins(paths->tracer->tree, paths->leaves.items[src->leaf].node,
                                         paths->leaves.items[dst->leaf].node);
    return true;
}

/* Where the tables lose the path or are missing, or within a traced leaf. */
static void add_other_trunks(const struct paths *paths, unsigned lid_offset, struct path *path)
{
    const struct path_port *src = &paths->ports[path->pair.src],
                           *dst = &paths->ports[path->pair.dst];
    const struct path_leaf *from = &paths->leaves.items[src->leaf];
    const struct path_leaf *to = &paths->leaves.items[dst->leaf];
    struct fabric_path found;
    path->end = fabric_trace(paths->fabric, src->send, dst->send, lid_offset, &found);
    bool arrives = path->end == PATH_ARRIVES;
    bool no_choice = (arrives || (path->end == PATH_UNKNOWN && found.count < 2)) &&
                     tree_joins(paths->tracer->tree, from->node, to->node);
    path->known = no_choice || (arrives && paths->tables_hold);
    uint32_t *links = path->links + path->count;
    unsigned count = 0;
    if (no_choice && !arrives) {
        count = walk_tree(paths, from->node, to->node, links);
    } else if (found.count) {
        count = found.count - 1 - arrives;
        memcpy(links, found.links + 1, count * sizeof *links);
    }
    path->count += count;
    double gbps = no_choice || arrives ? 0 : lesser_known(from->uplink_gbps, to->uplink_gbps);
    for (unsigned i = 0; i < count; i++)
        gbps = lesser_known(gbps, fabric_link_gbps(paths->fabric, links[i]));
    path->trunk_gbps = (float)gbps;
}

static void add_trunks(const struct paths *paths, unsigned lid_offset, struct path *path)
{
    if (!add_arriving_trunks(paths, lid_offset, path))
        add_other_trunks(paths, lid_offset, path);
    path->certain = path->known ? path->count : path->certain;
    path->hops = path->known || path->end == PATH_ARRIVES ? path->count : 4;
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
    path->guessed = 0;
    if (in_memory || src->leaf == NONE || dst->leaf == NONE)
        return;
    if (paths->traced_starts && src->leaf != dst->leaf &&
        fabric_is_traced(paths->fabric, src->send))
        traced_add_trunks(paths, choice, path);
    else
        add_trunks(paths, choice, path);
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
