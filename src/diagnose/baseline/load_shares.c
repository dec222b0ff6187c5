#include "load_shares.h"

#include "../tuning.h"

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
    const struct rates *rates;
    const struct series *series;
    struct load_shares *shares;
    ARRAY(struct load_flow) flows;
    ARRAY(uint32_t) uses;
    struct resource *resources;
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
    const struct rates *rates = round->rates;
    const struct paths *paths = rates->paths;
    const struct roster_port *src = &paths->roster->ports.items[measurement->src];
    const struct roster_port *dst = &paths->roster->ports.items[measurement->dst];
    struct path path;
    measurement_trace(paths, rates->results, measurement, false, &path);
    struct load_flow flow = {.measurement = measurement,
                             .first = (uint32_t)round->uses.count,
                             .ceiling = rates_of_path(rates, &path)};
    /* --expect scales every link alike. */
    double expect = paths->settings->expect_gbps, scale;
    if (expect > 0)
        scale = src->link_gbps > 0 ? expect / src->link_gbps : 0;
    else
        scale = roster_payload_share(src, dst, paths->settings->mtu_bytes);
    flow.predicted =
        flow.ceiling > 0 && (path.known || path.end == PATH_ARRIVES) && round->series->link_bound;
    for (unsigned i = 0; i < path.count; i++) {
        uint32_t link = path.links[i];
        if (!link_is_cabled(paths, link))
            continue;
        double gbps = scale * fabric_link_gbps(paths->fabric, link);
        flow.predicted &= gbps > 0 || paths->owner[link] != NONE;
        use(round, link, gbps);
    }
    use(round, paths->link_count + 2 * paths->ports[measurement->src].pcie,
        rates->pcie_gbps[measurement->src]);
    use(round, paths->link_count + 2 * paths->ports[measurement->dst].pcie + 1,
        rates->pcie_gbps[measurement->dst]);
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
    struct load_shares *shares = round->shares;
    double threshold = round->rates->threshold;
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
        limit *= threshold;
        if (!flow->predicted) {
            /* Even one cable shared by every flow would give each this much. */
            expected = GREATER(values_quantile(&rates, 0.25), flow->ceiling / flows);
            limit = expected * unpredicted_load_share;
        } else if (!round->rates->paths->tables_hold) {
            expected = LESSER(expected, predicted / flows);
            limit = LESSER(limit, expected * threshold) * adaptive_load_share;
        }
        shares->norms[flow->measurement - shares->span.items] =
            (struct norm){(float)expected, (float)limit};
    }
    ARRAY_FREE(rates);
    predicted = all_predicted ? predicted : 0;
    shares->summary.total_gbps += total;
    shares->summary.total_expected_gbps += predicted;
    if (is_bisection) {
        shares->summary.bisection_gbps = total;
        shares->summary.bisection_expected_gbps = predicted;
    }
}

static int compare_rounds(const void *left, const void *right)
{
    const struct measurement *a = *(const struct measurement *const *)left;
    const struct measurement *b = *(const struct measurement *const *)right;
    return a->round != b->round ? COMPARE((unsigned)a->round, (unsigned)b->round) : COMPARE(a, b);
}

void load_shares_predict(const struct rates *rates, const struct series *series,
                         struct load_shares *shares)
{
    struct measurement_span span = shares->span = series->span;
    uint32_t links = rates->paths->link_count;
    shares->norms = memory_new(span.count, sizeof *shares->norms);
    shares->links = memory_new(links, sizeof *shares->links);
    ARRAY(const struct measurement *) order = {0};
    for (size_t i = 0; i < span.count; i++)
        if (span.items[i].status == STATUS_OK &&
            !measurement_is_sprayed(rates->results, &span.items[i]))
            *ARRAY_ADD(order) = &span.items[i];
    ARRAY_SORT(order, compare_rounds);
    struct load_round round = {
        .rates = rates,
        .series = series,
        .shares = shares,
        .resources =
            memory_new(links + 2 * rates->paths->roster->ports.count, sizeof *round.resources)};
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
            struct link_load *most = &shares->links[*link];
            most->carried_gbps = GREATER(most->carried_gbps, round.resources[*link].carried);
            most->predicted_gbps = GREATER(most->predicted_gbps, round.resources[*link].predicted);
        }
        round.flows.count = round.uses.count = 0;
    }
    shares->summary.total_gbps /= GREATER(rounds, 1);
    shares->summary.total_expected_gbps /= GREATER(rounds, 1);
    free(round.resources);
    ARRAY_FREE(round.flows);
    ARRAY_FREE(round.uses);
    ARRAY_FREE(order);
}

void load_shares_free(struct load_shares *shares)
{
    free(shares->norms);
    free(shares->links);
}
