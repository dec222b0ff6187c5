#include "clos_network.h"
#include "ibmatrix/plan.h"

#include <math.h>

enum {
    LINK_GBPS = 400
};
/* Of a router's answers, after the tracer's retries. */
static const double unanswered_share = 0.002;

struct job {
    struct clos *clos;
    uint64_t random;
    struct map traced;
    uint32_t round;
    uint16_t *streams; /* by link, in this round */
    bool *crossed;
};

static struct clos_way way_of(struct job *job, struct pair pair, unsigned choice)
{
    uint64_t flow = (uint64_t)pair.src << 32 | (uint64_t)pair.dst << 16 | (0xc001 + choice);
    return clos_way(job->clos, pair.src / job->clos->hosts, pair.dst,
                    job->clos->sprays ? random_next(&job->random) : flow);
}

static bool is_cut(const struct clos *clos, const struct clos_way *way)
{
    return clos->harm >= CLOS_DEAD && clos_is_harmed(clos, way);
}

static bool has_cut_host(const struct clos *clos, struct pair pair)
{
    return clos->cuts_first_host && (!pair.src || !pair.dst);
}

static bool count_routers(void *context, struct trace *traces, size_t count)
{
    struct job *job = context;
    for (size_t i = 0; i < count; i++)
        traces[i].routers = job->clos->blocks_udp || has_cut_host(job->clos, traces[i].pair)
                                ? ROUTERS_UNKNOWN
                                : way_of(job, traces[i].pair, 0).count + 1;
    return true;
}

/* An answer has to get back too. */
static void find_hop(struct job *job, struct trace *trace, unsigned hop)
{
    const struct clos *clos = job->clos;
    struct clos_way way = way_of(job, trace->pair, trace->choice);
    way.count = hop;
    uint32_t src = trace->pair.src;
    uint32_t node = hop ? clos_receiver(clos, way.links[hop - 1]) : src / clos->hosts;
    struct clos_way back = clos_way(clos, node, src, (uint64_t)src << 32 | node);
    if (is_cut(clos, &way) || is_cut(clos, &back) ||
        clos->silent_levels >> clos_level_of(clos, node) & 1 ||
        random_fraction(&job->random) < unanswered_share)
        return;
    if (hop)
        clos_arrival_address(clos, way.links[hop - 1], trace->hops[hop]);
    else if (clos->answers_from_loopback)
        clos_address(clos, 200, node, trace->hops[hop]);
    else
        clos_address(clos, 1, clos->shares_gateway ? 1 : 4 * src + 1, trace->hops[hop]);
}

static bool find_hops(void *context, struct trace *traces, size_t count)
{
    struct job *job = context;
    for (struct trace *trace = traces; trace < traces + count; trace++) {
        uint64_t key = (uint64_t)trace->pair.src << 32 | trace->pair.dst << 8 | trace->choice;
        job->clos->repeated_traces += map_get(&job->traced, key) != NONE;
        map_put(&job->traced, key, true);
        for (unsigned hop = !trace->asks_gateway; hop < trace->routers; hop++)
            find_hop(job, trace, hop);
    }
    return true;
}

static bool has_time(void *context __attribute__((unused)))
{
    return true;
}

static void add_ports(struct clos *clos)
{
    struct roster *roster = &clos->record.roster;
    for (uint32_t i = 0; i < clos->pods * clos->leaves * clos->hosts; i++) {
        struct roster_port *port = ARRAY_ADD(roster->ports);
        *port = (struct roster_port){.device = "mlx5_0",
                                     .number = 1,
                                     .guid = 0x1000 + i,
                                     .node_guid = 0x1000 + i,
                                     .layer = LAYER_ETHERNET,
                                     .state = PORT_ACTIVE,
                                     .physical_state = PHYSICAL_LINK_UP,
                                     .mtu_bytes = 4096,
                                     .link_gbps = LINK_GBPS,
                                     .gid_network_bits = 126,
                                     .has_verbs = true,
                                     .numa_node = -1,
                                     .fabric_port = NONE};
        snprintf(port->host, sizeof port->host, "node%05u", i);
        clos_address(clos, 1, 4 * i + 2, port->gid);
        struct roster_host *host = ARRAY_ADD(roster->hosts);
        TEXT_COPY(host->name, port->host);
    }
    roster_sort_and_name(roster);
}

/* Rates vary by 3% either way, and one stream in 200 is slow for no reason. */
static void measure(struct job *job, struct follow_up probe, bool retest)
{
    const struct clos *clos = job->clos;
    struct clos_way out = way_of(job, probe.pair, probe.variant.lid_offset);
    struct clos_way back = way_of(job, pair_reversed(probe.pair), probe.variant.lid_offset);
    struct sample sample = {.round = job->round,
                            .size_bytes = probe.size_bytes,
                            .src = probe.pair.src,
                            .dst = probe.pair.dst,
                            .test = probe.test,
                            .retest = retest,
                            .variant = probe.variant};
    bool loses = clos->harm == CLOS_LOSSY && clos_is_harmed(clos, &out);
    double noise = 0.94 + 0.06 * random_fraction(&job->random), share = loses ? 0.6 : 1;
    for (unsigned i = 0; i < out.count; i++) {
        bool is_slow = clos->harm == CLOS_SLOW && out.links[i] == clos->bad_link;
        share = fmin(share, (is_slow ? 0.25 : 1) / GREATER(job->streams[out.links[i]], 1));
    }
    if (probe.test == TEST_BANDWIDTH) {
        share *= random_below(&job->random, 200) ? 1 : 0.5;
        sample.gbps = (float)(LINK_GBPS * 0.98 * share * noise);
        sample.bytes = 1 << 27;
        sample.resends_known = true;
        sample.resends = loses ? 20 + (uint32_t)random_below(&job->random, 20) : 0;
    } else {
        sample.usec = sample.usec_min = (float)((2 + 0.5 * (out.count + back.count)) / noise);
        sample.sent = sample.answered = probe.test == TEST_PING ? 3 : 0;
    }
    if (is_cut(clos, &out) || is_cut(clos, &back) || has_cut_host(clos, probe.pair))
        sample_fail(&sample, FAILURE_UNREACHABLE, "");
    record_add_sample(&job->clos->record, &sample);
}

static void run_plan(struct job *job, const struct plan *plan)
{
    struct clos *clos = job->clos;
    for (size_t index = 0; index < plan->round_ends.count; index++, clos->rounds++) {
        struct plan_round round = plan_round(plan, index);
        job->round++;
        ARRAY_EACH (pair, round) {
            struct clos_way way = way_of(job, *pair, plan->variant.lid_offset);
            struct clos_way back = way_of(job, pair_reversed(*pair), plan->variant.lid_offset);
            bool flows = !is_cut(clos, &way) && !is_cut(clos, &back);
            for (unsigned i = 0; i < way.count; i++) {
                clos->links_shared += flows && job->streams[way.links[i]]++ > 0;
                job->crossed[way.links[i]] = true;
            }
        }
        for (enum test test = TEST_PING; test <= TEST_BANDWIDTH; test++)
            ARRAY_EACH (pair, round)
                measure(job,
                        (struct follow_up){*pair, test, test_kinds[test].default_bytes,
                                           .variant = plan->variant},
                        false);
        memset(job->streams, 0, clos_link_count(clos) * sizeof *job->streams);
    }
}

static void run_scan(struct job *job)
{
    struct record *record = &job->clos->record;
    struct plan_input input = {&record->fabric, &record->roster, &record->settings, {0}};
    plan_list plans = {0};
    plan_scan(&input, ARRAY_ADD(plans));
    plan_further_lids(&input, &plans);
    ARRAY_EACH (plan, plans) {
        run_plan(job, plan);
        plan_free(plan);
    }
    ARRAY_FREE(plans);
}

static void run_retests(struct job *job)
{
    struct record *record = &job->clos->record;
    for (size_t pass = 0, count = 1; count; pass++) {
        follow_up_list probes = {0};
        results_sort(&record->results);
        diagnose_follow_ups(record, (unsigned)pass, &probes);
        ARRAY_EACH (probe, probes) {
            job->round++;
            measure(job, *probe, true);
        }
        job->clos->retests += count = probes.count;
        ARRAY_FREE(probes);
    }
}

void clos_run(struct clos *clos, bool quick)
{
    struct job job = {.clos = clos,
                      .random = clos->seed,
                      .streams = memory_new(clos_link_count(clos), sizeof *job.streams),
                      .crossed = memory_new(clos_link_count(clos), sizeof *job.crossed)};
    struct settings settings = settings_default();
    settings.quick = quick;
    clos->rounds = clos->retests = clos->repeated_traces = 0;
    clos->links_uncrossed = clos->links_shared = 0;
    record_start(&clos->record, &settings);
    add_ports(clos);
    trace_survey(&(struct trace_sender){count_routers, find_hops, has_time, &job}, !quick,
                 &clos->record.roster, &clos->record.fabric, &clos->traced);
    run_scan(&job);
    for (uint32_t link = 0; link < clos_link_count(clos); link++)
        clos->links_uncrossed += !job.crossed[link];
    run_retests(&job);
    clos->record.finished = true;
    diagnose(&clos->record, &clos->diagnosis);
    map_free(&job.traced);
    free(job.streams);
    free(job.crossed);
}

/* A dead link may keep both of its ends from answering. Their routers then have to do. */
static bool is_end_of(const struct clos *clos, const struct place *place, uint32_t link)
{
    uint8_t address[16];
    clos_arrival_address(clos, link, address);
    if (*place->address || clos->harm < CLOS_DEAD)
        return !strcmp(place->address, ip_text(address).text);
    const struct fabric *fabric = &clos->record.fabric;
    for (uint32_t other = 0; other < clos_link_count(clos); other++) {
        if (clos_receiver(clos, other) != clos_receiver(clos, link))
            continue;
        clos_arrival_address(clos, other, address);
        ARRAY_EACH (port, fabric->ports)
            if (!memcmp(port->address, address, 16))
                return fabric->nodes.items[port->node].guid == place->guid;
    }
    return false;
}

bool clos_is_named(const struct clos *clos)
{
    static const char *const kinds[] = {"", "slow-link", "lossy-link", "dead-link", "dead-link"};
    const struct finding *fault = clos->diagnosis.findings.all.items;
    if (findings_count(&clos->diagnosis.findings, SEVERITY_FAULT) != 1 || fault->where.count != 2 ||
        fault->alternatives.count || strcmp(fault->kind, kinds[clos->harm]) != 0)
        return false;
    for (unsigned turned = 0; turned <= (clos->harm == CLOS_DEAD_CABLE); turned++)
        if (is_end_of(clos, &fault->where.items[turned], clos->bad_link ^ 1) &&
            is_end_of(clos, &fault->where.items[!turned], clos->bad_link))
            return true;
    return false;
}

void clos_print_findings(const struct clos *clos)
{
    uint8_t address[16];
    clos_arrival_address(clos, clos->bad_link, address);
    printf("seed %" PRIu64 ", harm %u on link %u to %s: %s\n", clos->seed, clos->harm,
           clos->bad_link, ip_text(address).text, verdict_names[clos->diagnosis.verdict]);
    ARRAY_EACH (finding, clos->diagnosis.findings.all)
        printf("  %s %s: %s\n", severity_names[finding->severity], finding->kind, finding->message);
}

void clos_free(struct clos *clos)
{
    diagnosis_free(&clos->diagnosis);
    record_free(&clos->record);
}
