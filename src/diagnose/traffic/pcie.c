/* A PCIe ceiling is an estimate. Where all like hosts fall equally short of it, theirs stands. */
#include "judge.h"

enum {
    SAMPLES_MAX = 1 << 18
};

static const double least_share = 0.75;
/* Hosts are alike when hardly any flow beats the median by more than this. */
static const double alike_factor = 1.12;
/* A median this close above the threshold leaves part of a healthy population below it. */
static const double noise_margin = 0.05;

struct like_ports {
    uint32_t first, count;
    size_t flows;
    value_list shares; /* of the ceiling, for the flows that it limits and that reach least_share */
    double scale;
};
typedef ARRAY(struct like_ports) like_list;

static void gather_shares(const struct judge *judge, struct measurement_span span,
                          const uint32_t *kind_of, like_list *kinds)
{
    for (size_t i = 0; i < span.count; i += span.count / SAMPLES_MAX + 1) {
        const struct measurement *flow = &span.items[i];
        uint16_t port = lesser_known(judge->pcie_gbps[flow->src], judge->pcie_gbps[flow->dst]) ==
                                judge->pcie_gbps[flow->src]
                            ? flow->src
                            : flow->dst;
        float ceiling = judge->pcie_gbps[port];
        if (flow->status != STATUS_OK || flow->retest || !(ceiling > 0))
            continue;
        struct route route;
        parts_route(&judge->parts, pair_of(flow), &route);
        if (judge_physical_gbps(judge, &route) < ceiling)
            continue;
        struct like_ports *kind = &kinds->items[kind_of[port]];
        kind->flows++;
        if (flow->value >= least_share * ceiling)
            *ARRAY_ADD(kind->shares) = flow->value / ceiling;
    }
}

static void settle(struct judge *judge, struct like_ports *kind)
{
    kind->scale = 1;
    if (!kind->shares.count || kind->shares.count < kind->flows / 4)
        return;
    values_sort(&kind->shares);
    double median = values_quantile(&kind->shares, 0.5);
    if (median >= LESSER(1, judge->threshold + noise_margin) ||
        values_quantile(&kind->shares, 0.99) > median * alike_factor)
        return;
    kind->scale = median;
    if (median < judge->threshold)
        *ARRAY_ADD(judge->pcie_shortfalls) =
            (struct pcie_shortfall){kind->first, kind->count, (float)median};
}

void pcie_calibrate(struct judge *judge)
{
    const struct roster *roster = &judge->record->roster;
    judge->pcie_gbps = memory_new(roster->ports.count, sizeof *judge->pcie_gbps);
    uint32_t *kind_of = memory_new(roster->ports.count, sizeof *kind_of);
    like_list kinds = {0};
    struct map by_key = {0};
    bool any_ceiling = false;
    for (uint32_t i = 0; i < roster->ports.count; i++) {
        const struct roster_port *port = &roster->ports.items[i];
        uint64_t key = (uint64_t)port->device_id << 32 | (uint32_t)port->pcie_gbps;
        if (!kinds.count || map_get(&by_key, key) == NONE) {
            map_put(&by_key, key, (uint32_t)kinds.count);
            ARRAY_ADD(kinds)->first = i;
        }
        kind_of[i] = map_get(&by_key, key);
        kinds.items[kind_of[i]].count++;
        judge->pcie_gbps[i] = port->pcie_gbps;
        any_ceiling |= port->pcie_gbps > 0;
    }
    const struct series *series = judge_main_series(judge);
    if (any_ceiling && series && series_streams(series) &&
        !(judge->record->settings.expect_gbps > 0)) {
        gather_shares(judge, series->span, kind_of, &kinds);
        ARRAY_EACH (kind, kinds) {
            settle(judge, kind);
            ARRAY_FREE(kind->shares);
        }
        for (uint32_t i = 0; i < roster->ports.count; i++)
            judge->pcie_gbps[i] *= (float)kinds.items[kind_of[i]].scale;
    }
    free(kind_of);
    map_free(&by_key);
    ARRAY_FREE(kinds);
}
