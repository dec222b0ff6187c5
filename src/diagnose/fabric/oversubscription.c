/* What a leaf's hosts can send, against what its uplinks can carry. */
#include "exam.h"

#include <math.h>
#include <stdio.h>

static double ratio_of(const struct exam *exam, const struct graph *graph,
                       const struct vertex *leaf)
{
    const struct fabric *fabric = exam->fabric;
    double down_gbps = 0, up_gbps = 0, uplinks = 0;
    bool rates_known = true;
    EACH_PORT_OF (port, fabric, leaf->node) {
        if (!exam_is_cable(exam, port))
            continue;
        uint32_t peer = fabric->ports.items[port].peer;
        uint32_t far = exam->vertex_of[fabric->ports.items[peer].node];
        double gbps = fabric_link_gbps(fabric, port);
        rates_known &= gbps > 0;
        if (fabric_is_host_port(fabric, peer)) {
            down_gbps += gbps;
        } else if (far != NONE && graph->vertices.items[far].rank < leaf->rank) {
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
static void report(struct exam *exam, const struct leaf *leaves, size_t count, size_t total)
{
    struct finding *finding = findings_add(exam->findings, "oversubscribed", SEVERITY_NOTE,
                                           "%zu of %zu leaves %s oversubscribed, by up to %g:1",
                                           count, total, count == 1 ? "is" : "are", leaves->ratio);
    size_t worst = 0;
    for (size_t i = 0; i < count; i++) {
        if (!i || leaves[i].ratio != leaves[i - 1].ratio) {
            struct evidence *evidence = ARRAY_ADD(finding->evidence);
            snprintf(evidence->key, sizeof evidence->key, "%g:1", leaves[i].ratio);
        }
        exam_append(&finding->evidence.items[finding->evidence.count - 1].text, ", ", "%s",
                    exam_name(exam, leaves[i].node));
        if (leaves[i].ratio == leaves->ratio && worst++ < PLACES_SHOWN)
            places_add(&finding->where, place_of_node(exam->fabric, leaves[i].node));
    }
    exam_detail_places(finding, "The most: ", worst);
}

void check_oversubscription(struct exam *exam, const struct graph *graph)
{
    if (graph->extent != EXTENT_WHOLE || !graph->is_tree)
        return;
    ARRAY(struct leaf) over = {0};
    size_t total = 0;
    double *worst = &exam->summary->worst_oversubscription;
    ARRAY_EACH (leaf, graph->vertices) {
        if (leaf->rank != graph->leaf_rank || !leaf->hosts)
            continue;
        double ratio = round(100 * ratio_of(exam, graph, leaf)) / 100;
        *worst = GREATER(*worst, ratio);
        total++;
        if (ratio > 1)
            *ARRAY_ADD(over) = (struct leaf){leaf->node, ratio};
    }
    ARRAY_SORT(over, compare_leaves);
    if (over.items && !exam->is_run)
        report(exam, over.items, over.count, total);
    ARRAY_FREE(over);
}
