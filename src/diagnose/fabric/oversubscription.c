/* What a leaf's hosts can send, against what its uplinks can carry. */
#include "check.h"

#include <math.h>
#include <stdio.h>

static double ratio_of(const struct fabric_check *check, const struct graph *graph,
                       const struct vertex *leaf)
{
    const struct fabric *fabric = check->fabric;
    double down_gbps = 0, up_gbps = 0, uplinks = 0;
    bool rates_known = true;
    EACH_PORT_OF (port, fabric, leaf->node) {
        if (!fabric_has_cable(check->fabric, port))
            continue;
        uint32_t peer = fabric->ports.items[port].peer;
        uint32_t far = check->vertex_of[fabric->ports.items[peer].node];
        double gbps = fabric_link_gbps(fabric, port);
        rates_known &= gbps > 0;
        if (fabric_is_host_port(fabric, peer)) {
            down_gbps += gbps;
        } else if (far != NONE && graph->vertices.items[far].depth < leaf->depth) {
            up_gbps += gbps;
            uplinks++;
        }
    }
    return rates_known ? down_gbps / up_gbps : leaf->hosts / uplinks;
}

struct leaf {
    uint32_t node;
    double ratio;
};

static int compare_leaves(const void *left, const void *right)
{
    const struct leaf *a = left, *b = right;
    return a->ratio != b->ratio ? COMPARE(b->ratio, a->ratio) : COMPARE(a->node, b->node);
}

/* The leaves come worst first. The evidence lists them all, by ratio. */
static void report(struct fabric_check *check, const struct leaf *leaves, size_t count,
                   size_t total)
{
    struct finding *finding = findings_add(check->findings, "oversubscribed", SEVERITY_NOTE,
                                           "%zu of %zu leaves %s oversubscribed, by up to %g:1",
                                           count, total, count == 1 ? "is" : "are", leaves->ratio);
    size_t worst = 0;
    for (size_t i = 0; i < count; i++) {
        if (!i || leaves[i].ratio != leaves[i - 1].ratio) {
            struct evidence *evidence = ARRAY_ADD(finding->evidence);
            snprintf(evidence->key, sizeof evidence->key, "%g:1", leaves[i].ratio);
        }
        check_append(&finding->evidence.items[finding->evidence.count - 1].text, ", ", "%s",
                     check_name(check, leaves[i].node).text);
        if (leaves[i].ratio == leaves->ratio && worst++ < PLACES_SHOWN)
            places_add(&finding->where, place_of_node(check->fabric, leaves[i].node));
    }
    check_detail_places(finding, "The most: ", worst);
}

void check_oversubscription(struct fabric_check *check, const struct graph *graph)
{
    if (graph->extent != EXTENT_WHOLE || graph->shape != SHAPE_TREE)
        return;
    ARRAY(struct leaf) over = {0};
    size_t total = 0;
    double *worst = &check->summary->worst_oversubscription;
    ARRAY_EACH (leaf, graph->vertices) {
        if (leaf->depth != graph->leaf_depth || !leaf->hosts)
            continue;
        double ratio = round(100 * ratio_of(check, graph, leaf)) / 100;
        *worst = GREATER(*worst, ratio);
        total++;
        if (ratio > 1)
            *ARRAY_ADD(over) = (struct leaf){leaf->node, ratio};
    }
    ARRAY_SORT(over, compare_leaves);
    if (over.items && !check->is_run)
        report(check, over.items, over.count, total);
    ARRAY_FREE(over);
}
