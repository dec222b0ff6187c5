/* Paths through a subnet that was traced. */
#include "internal.h"

void traced_add_trunks(const struct paths *paths, unsigned choice, struct path *path)
{
    const struct traced_path *traced =
        traced_paths_find(&paths->fabric->traced, paths->ports[path->pair.src].send,
                          paths->ports[path->pair.dst].send, choice);
    path->hops = traced ? traced->routers + 1U : 4;
    if (!traced || !paths->tables_hold)
        return;
    memcpy(path->links + path->count, traced->links, traced->count * sizeof *path->links);
    path->certain = path->count += traced->count;
    path->guessed = traced->guessed;
    path->known = traced_path_is_whole(traced);
    path->end = path->known ? PATH_ARRIVES : PATH_UNKNOWN;
}

/* Returns how many it wrote: none unless both ends are tested. */
static unsigned links_of(const struct paths *paths, const struct traced_path *traced,
                         uint32_t links[TRACED_ROUTERS_MAX + 1])
{
    uint32_t src = paths->owner[traced->from], dst = paths->owner[traced->to];
    if (src == NONE || dst == NONE || !roster_pair_is_tested(paths->roster, src, dst))
        return 0;
    links[0] = traced->from;
    links[1] = link_opposite(paths, traced->to);
    memcpy(links + 2, traced->links, traced->count * sizeof *links);
    return traced->count + 2U;
}

void traced_index_build(struct paths *paths)
{
    if (!paths->fabric->traced.all.count)
        return;
    uint32_t *starts = paths->traced_starts = memory_new(paths->link_count + 1, sizeof *starts);
    uint32_t links[TRACED_ROUTERS_MAX + 1];
    ARRAY_EACH (traced, paths->fabric->traced.all)
        for (unsigned i = links_of(paths, traced, links); i--;)
            starts[links[i]]++;
    for (uint32_t link = 1; link <= paths->link_count; link++)
        starts[link] += starts[link - 1];
    paths->traced = memory_new(starts[paths->link_count], sizeof *paths->traced);
    ARRAY_EACH (traced, paths->fabric->traced.all)
        for (unsigned i = links_of(paths, traced, links); i--;)
            paths->traced[--starts[links[i]]] = (struct pair_choice){
                {paths->owner[traced->from], paths->owner[traced->to]}, traced->choice};
}

struct pair_choice_span paths_traced_across(const struct paths *paths, uint32_t link)
{
    if (!paths->traced_starts || !paths->tables_hold || link >= paths->link_count)
        return (struct pair_choice_span){0};
    const uint32_t *start = &paths->traced_starts[link];
    return (struct pair_choice_span){paths->traced + start[0], start[1] - start[0]};
}

/* A link of the pair's own path, or another at one of its nodes. */
static uint32_t draw_link_near(const struct paths *paths, struct pair pair, unsigned choice,
                               uint64_t *random)
{
    struct path path;
    paths_trace(paths, pair, choice, &path);
    uint32_t link = path.links[random_below(random, GREATER(path.certain, 1))];
    if (random_below(random, 2))
        return link;
    const struct fabric_node *node = fabric_node_of(paths->fabric, link_opposite(paths, link));
    link = node->first_port + 1 + (uint32_t)random_below(random, node->port_count);
    return random_below(random, 2) ? link : link_opposite(paths, link);
}

bool paths_draw_traced(const struct paths *paths, uint32_t link, uint64_t *random,
                       struct pair *pair, uint8_t *choice)
{
    if (!fabric_is_traced(paths->fabric, paths->ports[pair->src].send) ||
        !fabric_is_traced(paths->fabric, paths->ports[pair->dst].send))
        return false;
    link = link == NONE ? draw_link_near(paths, *pair, *choice, random) : link;
    struct pair_choice_span across = paths_traced_across(paths, link);
    /* Paths within a leaf need no trace, so the caller's own search gets turns at a host's link. */
    if (!across.count || (!link_is_trunk(paths, link) && random_below(random, 2)))
        return false;
    struct pair_choice drawn = across.items[random_below(random, across.count)];
    *pair = drawn.pair;
    *choice = drawn.choice;
    return true;
}

bool paths_cross_wholly(const struct paths *paths, uint32_t link)
{
    struct pair_choice_span across = paths_traced_across(paths, link);
    ARRAY_EACH (one, across) {
        struct path path;
        paths_trace(paths, one->pair, one->choice, &path);
        if (path.known)
            return true;
    }
    return false;
}
