/* What the load test should give each flow: its max-min fair share of the links on its route. */
#include "judge.h"

/* Without known paths and rates, oversubscription may explain much, but not less than this. */
static const double unpredicted_share = 0.4;
/* Adaptive routing balances well on average, but not for each flow. */
static const double adaptive_share = 0.75;

struct load_flow {
    const struct measurement *measurement;
    uint32_t first, count; /* its resources in uses */
    double ceiling, share;
    bool fixed, predicted;
};

struct resource {
    double left, carried, predicted;
    double least_share; /* of the flows that use it */
    uint32_t sharers;
};

/* Resources are the links, then each host's PCIe links out and in. */
struct load_round {
    struct judge *judge;
    ARRAY(struct load_flow) flows;
    ARRAY(uint32_t) uses;
    struct resource *resources;
    uint32_t *pcie_of; /* by roster port: the first port behind the same PCIe link */
};

static void use(struct load_round *round, uint32_t resource, double gbps)
{
    if (!(gbps > 0))
        return;
    *ARRAY_ADD(round->uses) = resource;
    round->resources[resource] = (struct resource){.left = gbps};
}

static void add_flow(struct load_round *round, const struct measurement *measurement)
{
    const struct judge *judge = round->judge;
    const struct record *record = judge->record;
    const struct roster_port *src = &record->roster.ports.items[measurement->src];
    const struct roster_port *dst = &record->roster.ports.items[measurement->dst];
    struct route route;
    parts_route(&judge->parts, pair_of(measurement), &route);
    struct load_flow flow = {.measurement = measurement,
                             .first = (uint32_t)round->uses.count,
                             .ceiling = judge_physical_gbps(judge, &route)};
    /* --expect scales every link alike. */
    double expect = record->settings.expect_gbps, scale;
    if (expect > 0)
        scale = src->link_gbps > 0 ? expect / src->link_gbps : 0;
    else
        scale = roster_payload_share(src, dst, record->settings.mtu_bytes);
    flow.predicted = flow.ceiling > 0 && (route.known || route.nominal_count > route.count) &&
                     (!judge_series_of(judge, measurement)->size_bytes ||
                      judge_series_of(judge, measurement)->size_bytes >= STREAMING_BYTES);
    for (unsigned i = 0; i < route.nominal_count; i++) {
        uint32_t link = route.parts[i];
        if (!parts_is_cabled(&judge->parts, link))
            continue;
        double gbps = scale * fabric_link_gbps(&record->fabric, link);
        flow.predicted &= gbps > 0 || judge->parts.owner[link] != NONE;
        use(round, link, gbps);
    }
    uint32_t pcie = parts_link_count(&judge->parts);
    if (!(expect > 0)) {
        use(round, pcie + 2 * round->pcie_of[measurement->src], judge->pcie_gbps[measurement->src]);
        use(round, pcie + 2 * round->pcie_of[measurement->dst] + 1,
            judge->pcie_gbps[measurement->dst]);
    }
    flow.count = (uint32_t)round->uses.count - flow.first;
    *ARRAY_ADD(round->flows) = flow;
}

static struct resource *resource_of(struct load_round *round, const struct load_flow *flow,
                                    uint32_t index)
{
    return &round->resources[round->uses.items[flow->first + index]];
}

/* Progressive filling: the flows with the least on offer take it, and leave the rest to others. */
static void fill(struct load_round *round)
{
    ARRAY_EACH (resource, round->uses)
        round->resources[*resource].sharers++;
    for (size_t open = round->flows.count; open;) {
        double least = -1;
        ARRAY_EACH (flow, round->flows) {
            if (flow->fixed)
                continue;
            flow->share = flow->ceiling;
            for (uint32_t i = 0; i < flow->count; i++) {
                const struct resource *resource = resource_of(round, flow, i);
                flow->share = LESSER(flow->share, GREATER(resource->left, 0) / resource->sharers);
            }
            least = least < 0 ? flow->share : LESSER(least, flow->share);
        }
        ARRAY_EACH (flow, round->flows) {
            if (flow->fixed || flow->share > least * 1.001)
                continue;
            flow->fixed = true;
            open--;
            for (uint32_t i = 0; i < flow->count; i++) {
                struct resource *resource = resource_of(round, flow, i);
                resource->left -= flow->share;
                resource->sharers--;
                resource->least_share = lesser_known(resource->least_share, flow->share);
                resource->predicted += flow->share;
                resource->carried += flow->measurement->value;
            }
        }
    }
}

static void set_norms(struct load_round *round, bool is_bisection)
{
    struct judge *judge = round->judge;
    value_list rates = {0};
    double total = 0, predicted = 0, flows = (double)round->flows.count;
    bool all_predicted = true;
    ARRAY_EACH (flow, round->flows) {
        total += *ARRAY_ADD(rates) = flow->measurement->value;
        predicted += flow->share;
        all_predicted &= flow->predicted;
    }
    values_sort(&rates);
    ARRAY_EACH (flow, round->flows) {
        /* A lossless link backs up behind its most congested flow, and holds the others to it. */
        double expected = flow->share, limit = expected;
        for (uint32_t i = 0; i < flow->count; i++)
            limit = lesser_known(limit, resource_of(round, flow, i)->least_share);
        limit *= judge->threshold;
        if (!flow->predicted) {
            /* Even one cable shared by every flow would give each this much. */
            expected = GREATER(values_quantile(&rates, 0.25), flow->ceiling / flows);
            limit = expected * unpredicted_share;
        } else if (!judge->parts.tables_hold) {
            expected = LESSER(expected, predicted / flows);
            limit = LESSER(limit, expected * judge->threshold) * adaptive_share;
        }
        judge->load_norms[flow->measurement - judge->load_span.items] =
            (struct norm){(float)expected, (float)limit};
    }
    ARRAY_FREE(rates);
    predicted = all_predicted ? predicted : 0;
    judge->load.total_gbps += total;
    judge->load.total_expected_gbps += predicted;
    if (is_bisection) {
        judge->load.bisection_gbps = total;
        judge->load.bisection_expected_gbps = predicted;
    }
}

static int compare_rounds(const void *left, const void *right)
{
    const struct measurement *a = *(const struct measurement *const *)left;
    const struct measurement *b = *(const struct measurement *const *)right;
    return a->round != b->round ? COMPARE((unsigned)a->round, (unsigned)b->round) : COMPARE(a, b);
}

static uint32_t *group_by_pcie_link(const struct judge *judge)
{
    const struct roster *roster = &judge->record->roster;
    uint32_t *first_of = memory_new(roster->ports.count, sizeof *first_of);
    for (uint32_t i = 0; i < roster->ports.count; i++) {
        const char *link = roster->ports.items[i].pcie_bottleneck;
        uint32_t host = judge->parts.ports[i].host, first = *link ? host : i;
        while (judge->parts.ports[first].host != host ||
               strcmp(roster->ports.items[first].pcie_bottleneck, link) != 0)
            first++;
        first_of[i] = first;
    }
    return first_of;
}

void shares_predict(struct judge *judge)
{
    for (unsigned i = 0; i < SIZES_MAX; i++)
        if (judge->series[TEST_LOAD][i].span.count > judge->load_span.count)
            judge->load_span = judge->series[TEST_LOAD][i].span;
    struct measurement_span span = judge->load_span;
    if (!span.count)
        return;
    uint32_t links = parts_link_count(&judge->parts);
    judge->load_norms = memory_new(span.count, sizeof *judge->load_norms);
    judge->link_loads = memory_new(links, sizeof *judge->link_loads);
    ARRAY(const struct measurement *) order = {0};
    for (size_t i = 0; i < span.count; i++)
        if (span.items[i].status == STATUS_OK)
            *ARRAY_ADD(order) = &span.items[i];
    ARRAY_SORT(order, compare_rounds);
    struct load_round round = {
        .judge = judge,
        .resources =
            memory_new(links + 2 * judge->record->roster.ports.count, sizeof *round.resources),
        .pcie_of = group_by_pcie_link(judge)};
    unsigned rounds = 0;
    for (size_t i = 0; i < order.count; i++) {
        add_flow(&round, order.items[i]);
        if (i + 1 < order.count && order.items[i + 1]->round == order.items[i]->round)
            continue;
        fill(&round);
        /* The plan's first round sets one half of the ports against the other. */
        set_norms(&round, !rounds++);
        ARRAY_EACH (link, round.uses) {
            if (*link >= links)
                continue;
            struct link_load *most = &judge->link_loads[*link];
            most->carried_gbps = GREATER(most->carried_gbps, round.resources[*link].carried);
            most->predicted_gbps = GREATER(most->predicted_gbps, round.resources[*link].predicted);
        }
        round.flows.count = round.uses.count = 0;
    }
    judge->load.total_gbps /= GREATER(rounds, 1);
    judge->load.total_expected_gbps /= GREATER(rounds, 1);
    free(round.resources);
    free(round.pcie_of);
    ARRAY_FREE(round.flows);
    ARRAY_FREE(round.uses);
    ARRAY_FREE(order);
}
