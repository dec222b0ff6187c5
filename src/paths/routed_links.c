/* Takes time in proportion to the tables, since one port of each leaf and rail stands for all. */
#include "ibmatrix/paths.h"

typedef ARRAY(uint32_t) port_list;

/* Routes to one LID form a tree, so each walk stops at a switch that an earlier one has left. */
static void mark_routes_to(const struct paths *paths, const port_list *sources, uint32_t dst,
                           uint16_t lid, uint16_t *walked_for, bool *routed)
{
    const struct fabric *fabric = paths->fabric;
    ARRAY_EACH (src, *sources) {
        uint32_t node = paths->leaves.items[paths->ports[*src].leaf].node;
        while (node != NONE && walked_for[node] != lid &&
               roster_pair_is_tested(paths->roster, *src, dst)) {
            walked_for[node] = lid;
            uint32_t link = fabric_port_of(fabric, node, fabric_route(fabric, node, lid));
            if (link != NONE)
                routed[link] = true;
            node = fabric_switch_of(fabric, link);
        }
    }
}

static int compare_lids(const void *left, const void *right, void *context)
{
    const struct paths *paths = context;
    uint16_t a = *(const uint16_t *)left, b = *(const uint16_t *)right;
    int order = COMPARE(paths->ports[a].lid, paths->ports[b].lid);
    return order ? order : COMPARE(a, b);
}

void paths_sort_by_lid(const struct paths *paths, uint16_t *ports, size_t count)
{
    qsort_r(ports, count, sizeof *ports, compare_lids, (void *)paths);
}

void paths_mark_routed_links(const struct paths *paths, bool *routed)
{
    const struct roster *roster = paths->roster;
    struct map represented = {0};
    port_list sources = {0};
    for (uint32_t i = 0; i < roster->ports.count; i++) {
        uint64_t key = (uint64_t)roster->ports.items[i].rail << 32 | paths->ports[i].leaf;
        if (paths->ports[i].leaf != NONE && map_get(&represented, key) == NONE) {
            map_put(&represented, key, i);
            *ARRAY_ADD(sources) = i;
        }
    }
    uint16_t *walked_for = memory_new(paths->fabric->nodes.count, sizeof *walked_for);
    unsigned lids = roster_lids_each(roster);
    uint16_t *by_lid = memory_new(roster->ports.count, sizeof *by_lid);
    for (size_t i = 0; i < roster->ports.count; i++)
        by_lid[i] = (uint16_t)i;
    paths_sort_by_lid(paths, by_lid, roster->ports.count);
    for (const uint16_t *dst = by_lid; dst < by_lid + roster->ports.count; dst++)
        for (unsigned offset = 0; paths->ports[*dst].leaf != NONE && offset < lids; offset++)
            mark_routes_to(paths, &sources, *dst, (uint16_t)(paths->ports[*dst].lid + offset),
                           walked_for, routed);
    free(by_lid);
    for (uint32_t link = 0; link < paths->fabric->ports.count; link++)
        routed[link] |= paths_traced_across(paths, link).count > 0;
    free(walked_for);
    map_free(&represented);
    ARRAY_FREE(sources);
}
