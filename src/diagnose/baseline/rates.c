#include "rates.h"

#include "../tuning.h"

/* Ports of one adapter model behind the same PCIe ceiling. */
struct like_ports {
    uint32_t first, count;
    size_t flows;
    value_list shares; /* of the ceiling, for the flows that it limits and that come near it */
    bool exceeded;
    double scale;
};
typedef ARRAY(struct like_ports) like_list;

static double rate_of(const struct rates *rates, struct pair pair, double trunk_gbps)
{
    double pcie_gbps = lesser_known(rates->pcie_gbps[pair.src], rates->pcie_gbps[pair.dst]);
    return rates->disproved ? 0
                            : path_expected_gbps(rates->paths->roster, rates->paths->settings, pair,
                                                 trunk_gbps, pcie_gbps);
}

double rates_of_path(const struct rates *rates, const struct path *path)
{
    return path->count ? rate_of(rates, path->pair, path->trunk_gbps) : 0;
}

double rates_of_ports(const struct rates *rates, struct pair pair)
{
    return rate_of(rates, pair, 0);
}

static double rate_of_measurement(const struct rates *rates, const struct measurement *measurement)
{
    struct path path;
    measurement_trace(rates->paths, rates->results, measurement, false, &path);
    return rates_of_path(rates, &path);
}

double rates_usual_share(const struct rates *rates, const struct series *series)
{
    value_list shares = {0};
    struct series_cursor cursor = {0};
    for (const struct measurement *one; (one = series_sample(series, &cursor));) {
        double expected = rate_of_measurement(rates, one);
        if (expected > 0)
            *ARRAY_ADD(shares) = (float)(one->value / expected);
    }
    values_sort(&shares);
    double share = shares.count ? values_quantile(&shares, 0.8) : 0;
    ARRAY_FREE(shares);
    return share;
}

static uint32_t *group_like_ports(const struct roster *roster, like_list *kinds)
{
    uint32_t *kind_of = memory_new(roster->ports.count, sizeof *kind_of);
    struct map by_key = {0};
    for (uint32_t i = 0; i < roster->ports.count; i++) {
        const struct roster_port *port = &roster->ports.items[i];
        uint64_t key = (uint64_t)port->device_id << 32 | (uint32_t)port->pcie_gbps;
        if (!kinds->count || map_get(&by_key, key) == NONE) {
            map_put(&by_key, key, (uint32_t)kinds->count);
            *ARRAY_ADD(*kinds) = (struct like_ports){.first = i, .scale = 1};
        }
        kind_of[i] = map_get(&by_key, key);
        kinds->items[kind_of[i]].count++;
    }
    map_free(&by_key);
    return kind_of;
}

/* A virtual machine's bridges report any speed. One port that beats its ceiling disproves it for
 * its like too, since a bad link may hold those below it. */
static void drop_exceeded_ceilings(struct rates *rates, const uint32_t *kind_of, like_list *kinds)
{
    if (!kinds->count)
        return;
    ARRAY_EACH (one, rates->results->all) {
        uint16_t ends[] = {one->src, one->dst};
        for (size_t i = 0; test_kinds[one->test].is_stream && i < COUNT_OF(ends); i++)
            if (one->value > disproving_factor * rates->pcie_gbps[ends[i]] &&
                !results_round(rates->results, one)->variant.host_memory)
                kinds->items[kind_of[ends[i]]].exceeded = true;
    }
    for (size_t i = 0; i < rates->paths->roster->ports.count; i++)
        if (kinds->items[kind_of[i]].exceeded)
            rates->pcie_gbps[i] = 0;
}

static void gather_shares(const struct rates *rates, const struct series *streams,
                          const uint32_t *kind_of, like_list *kinds)
{
    struct series_cursor cursor = {0};
    for (const struct measurement *flow; (flow = series_sample(streams, &cursor));) {
        float ceiling =
            (float)lesser_known(rates->pcie_gbps[flow->src], rates->pcie_gbps[flow->dst]);
        if (!(ceiling > 0) || rate_of_measurement(rates, flow) < ceiling)
            continue;
        struct like_ports *kind =
            &kinds->items[kind_of[ceiling == rates->pcie_gbps[flow->src] ? flow->src : flow->dst]];
        kind->flows++;
        if (flow->value >= least_pcie_share * ceiling)
            *ARRAY_ADD(kind->shares) = flow->value / ceiling;
    }
}

/* Where all like hosts fall equally short of the estimate, what they reach stands. */
static void settle(struct rates *rates, struct like_ports *kind)
{
    if (!kind->shares.count || kind->shares.count < kind->flows / 4)
        return;
    values_sort(&kind->shares);
    double median = values_quantile(&kind->shares, 0.5);
    if (median >= LESSER(1, rates->threshold + threshold_margin) ||
        values_quantile(&kind->shares, 0.99) > median * alike_factor)
        return;
    kind->scale = median;
    if (median < rates->threshold)
        *ARRAY_ADD(rates->pcie_shortfalls) =
            (struct pcie_shortfall){kind->first, kind->count, (float)median};
}

void rates_build(const struct paths *paths, const struct results *results,
                 const struct series *streams, struct rates *rates)
{
    const struct roster *roster = paths->roster;
    *rates = (struct rates){.paths = paths,
                            .results = results,
                            .threshold = paths->settings->threshold_percent / 100,
                            .pcie_gbps = memory_new(roster->ports.count, sizeof(float))};
    for (size_t i = 0; i < roster->ports.count && !(paths->settings->expect_gbps > 0); i++)
        rates->pcie_gbps[i] = roster->ports.items[i].pcie_gbps;
    like_list kinds = {0};
    uint32_t *kind_of = group_like_ports(roster, &kinds);
    drop_exceeded_ceilings(rates, kind_of, &kinds);
    if (streams && streams->link_bound)
        gather_shares(rates, streams, kind_of, &kinds);
    ARRAY_EACH (kind, kinds) {
        settle(rates, kind);
        ARRAY_FREE(kind->shares);
    }
    for (size_t i = 0; i < roster->ports.count; i++)
        rates->pcie_gbps[i] *= (float)kinds.items[kind_of[i]].scale;
    free(kind_of);
    ARRAY_FREE(kinds);
    rates->usual_share = streams ? rates_usual_share(rates, streams) : 0;
    /* --expect also sets the goal at which streams stop, so their spread above it means little. */
    rates->disproved =
        rates->usual_share > disproving_factor && !(paths->settings->expect_gbps > 0);
}

void rates_free(struct rates *rates)
{
    free(rates->pcie_gbps);
    ARRAY_FREE(rates->pcie_shortfalls);
}
