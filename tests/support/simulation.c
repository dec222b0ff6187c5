#include "simulation.h"

#include <math.h>

static const double host_usec = 0.8, hop_usec = 0.15, payload_share = 4096.0 / 4122;

/* What a way does to packets of one size. */
struct passage {
    double gbps, delivered, usec;
    bool corrupts;
};

static const struct fabric *wiring_of(const struct simulation *simulation)
{
    return simulation->wiring ? simulation->wiring : &simulation->record->fabric;
}

/* Any cable of a leaf to another switch; in a two-level tree all lead there. */
static unsigned random_uplink(struct simulation *simulation, const struct fabric_node *leaf)
{
    const struct fabric *fabric = wiring_of(simulation);
    for (;;) {
        unsigned number = 1 + (unsigned)random_below(&simulation->random, leaf->port_count);
        if (fabric_switch_of(fabric, leaf->first_port + number) != NONE)
            return number;
    }
}

struct way simulation_way(struct simulation *simulation, struct pair pair)
{
    const struct fabric *fabric = wiring_of(simulation);
    const struct roster *roster =
        simulation->placed ? simulation->placed : &simulation->record->roster;
    uint32_t out = roster->ports.items[pair.src].fabric_port;
    uint32_t goal = roster->ports.items[pair.dst].fabric_port;
    struct way way = {.lid = fabric->ports.items[goal].lid};
    while (way.count < PATH_HOPS_MAX && fabric->ports.items[out].peer != NONE) {
        way.links[way.count++] = out;
        uint32_t in = fabric->ports.items[out].peer;
        if (in == goal)
            return way;
        const struct fabric_node *node = fabric_node_of(fabric, in);
        if (way.lid >= node->route_count || node->routes[way.lid] > node->port_count)
            break;
        out = node->first_port + node->routes[way.lid];
        if (simulation->sprays && way.count == 1 && fabric->ports.items[out].peer != goal)
            out = node->first_port + random_uplink(simulation, node);
    }
    way.count = 0;
    return way;
}

bool fault_is_on(const struct fabric *fabric, const struct fault *fault, const struct way *way)
{
    for (unsigned i = 0; i < way->count; i++) {
        const struct fabric_port *port = &fabric->ports.items[way->links[i]];
        bool is_here = fault->site == SITE_EVERYWHERE;
        if (fault->site == SITE_LINK || fault->site == SITE_CABLE)
            is_here = way->links[i] == fault->at ||
                      (fault->site == SITE_CABLE && port->peer == fault->at);
        if (fault->site == SITE_SWITCH || fault->site == SITE_ENTRY)
            is_here =
                port->node == fault->at && (fault->site == SITE_SWITCH || way->lid == fault->lid);
        if (is_here)
            return true;
    }
    return false;
}

static struct passage pass(const struct simulation *simulation, const struct way *way,
                           uint32_t bytes)
{
    const struct fabric *fabric = wiring_of(simulation);
    struct passage passage = {INFINITY, way->count > 0, hop_usec * way->count, false};
    for (unsigned i = 0; i < way->count; i++)
        passage.gbps = fmin(passage.gbps, payload_share * fabric_link_gbps(fabric, way->links[i]));
    ARRAY_EACH (fault, simulation->faults) {
        if (simulation->round < fault->from_round || !fault_is_on(fabric, fault, way))
            continue;
        if (fault->harm == HARM_DEAD || (fault->harm == HARM_SIZE && bytes > fault->amount))
            passage.delivered = 0;
        else if (fault->harm == HARM_SLOW)
            passage.gbps = fmin(passage.gbps, fault->amount);
        else if (fault->harm == HARM_LOSSY)
            passage.delivered *= 1 - fault->amount;
        else if (fault->harm == HARM_LATE)
            passage.usec += fault->amount;
        passage.corrupts |= fault->harm == HARM_CORRUPTING && bytes > 256;
    }
    return passage;
}

static bool happens(struct simulation *simulation, double chance)
{
    return random_fraction(&simulation->random) < chance;
}

static double noisy(struct simulation *simulation, double value)
{
    double radius = sqrt(-2 * log(1 - random_fraction(&simulation->random)));
    return value *
           (1 + simulation->noise * radius * cos(2 * M_PI * random_fraction(&simulation->random)));
}

static void ping(struct simulation *simulation, struct passage out, struct passage back,
                 bool outlier, struct sample *sample)
{
    sample->sent = (uint8_t)simulation->record->settings.ping_count;
    sample->arrivals_known = simulation->counts_arrivals;
    for (unsigned i = outlier; i < sample->sent; i++) {
        bool arrives = happens(simulation, out.delivered);
        sample->arrived += arrives && sample->arrivals_known;
        sample->answered += arrives && happens(simulation, back.delivered);
    }
    sample->usec = (float)(20 + out.usec + back.usec);
    sample->failure = sample->answered ? FAILURE_NONE : FAILURE_NO_ANSWER;
}

struct sample simulation_measure(struct simulation *simulation, struct pair pair, enum test test,
                                 uint32_t size_bytes)
{
    struct sample sample = {.round = simulation->round,
                            .size_bytes = size_bytes,
                            .src = pair.src,
                            .dst = pair.dst,
                            .test = test};
    struct way there = simulation_way(simulation, pair);
    struct way home = simulation_way(simulation, pair_reversed(pair));
    uint32_t bytes = test == TEST_PING ? 256 : size_bytes;
    struct passage out = pass(simulation, &there, bytes);
    struct passage back = pass(simulation, &home, test >= TEST_BANDWIDTH ? 0 : bytes);
    bool outlier = happens(simulation, simulation->outlier_rate);
    if (test == TEST_PING) {
        ping(simulation, out, back, outlier, &sample);
    } else if (out.delivered * back.delivered == 0) {
        bool small_passes =
            pass(simulation, &there, 0).delivered * pass(simulation, &home, 0).delivered > 0;
        sample.failure = small_passes ? FAILURE_NO_ANSWER : FAILURE_UNREACHABLE;
    } else if (out.corrupts || back.corrupts) {
        sample.failure = FAILURE_CORRUPT;
    } else if (test == TEST_LATENCY) {
        double usec = noisy(simulation, host_usec + (out.usec + back.usec) / 2);
        sample.usec_min =
            (float)(usec * (outlier ? 2 + 30 * random_fraction(&simulation->random) : 1));
        sample.usec = 1.05F * sample.usec_min;
    } else {
        /* A lost packet costs the rest of its window; a lost acknowledgement costs little. */
        double gbps = out.gbps / (1 + 30 * (1 - out.delivered)) * (1 + back.delivered) / 2;
        gbps *= outlier ? 0.1 + 0.75 * random_fraction(&simulation->random) : 1;
        sample.gbps = (float)noisy(simulation, gbps * fmin(1, size_bytes / 8192.0));
        sample.bytes = 1 << 24;
    }
    sample.status = sample.failure ? STATUS_FAILED : STATUS_OK;
    return sample;
}

static void record_one(struct simulation *simulation, struct follow_up what, bool retest)
{
    struct sample sample = simulation_measure(simulation, what.pair, what.test, what.size_bytes);
    sample.retest = retest;
    record_add_sample(simulation->record, &sample);
}

void simulation_scan(struct simulation *simulation, const struct plan *plan)
{
    struct record *record = simulation->record;
    results_free(&record->results);
    free(record->routed_bytes);
    record->routed_bytes = NULL;
    for (enum test test = TEST_PING; test <= TEST_BANDWIDTH; test++) {
        struct size_list sizes = settings_sizes(&record->settings, test);
        for (size_t i = 0; settings_has_test(&record->settings, test) && i < plan->round_ends.count;
             i++) {
            struct plan_round round = plan_round(plan, i);
            /* Pings all go before the first round. */
            simulation->round = test == TEST_PING ? 1 : (uint32_t)i + 1;
            ARRAY_EACH (pair, round)
                for (unsigned size = 0; size < sizes.count; size++)
                    record_one(simulation, (struct follow_up){*pair, test, sizes.bytes[size], {0}},
                               false);
        }
    }
    simulation->round = (uint32_t)plan->round_ends.count;
    record->pairs_planned = plan->pairs.count;
    record->rounds_planned = plan->round_ends.count;
    record->finished = true;
    results_sort(&record->results);
}

void simulation_follow_up(struct simulation *simulation)
{
    simulation->probes = 0;
    for (simulation->passes = 0;; simulation->passes++) {
        follow_up_list follow_ups = {0};
        diagnose_follow_ups(simulation->record, simulation->passes, &follow_ups);
        if (!follow_ups.count)
            return;
        simulation->round++;
        ARRAY_EACH (follow_up, follow_ups)
            record_one(simulation, *follow_up, true);
        simulation->probes += follow_ups.count;
        ARRAY_FREE(follow_ups);
        results_sort(&simulation->record->results);
    }
}
