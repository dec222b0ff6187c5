#include "path_trials.h"
#include "counters.h"
#include "steps.h"

enum {
    MOST_PAIRS = 8,
    /* Receivers that are tried for each sender. */
    MOST_CANDIDATES = 64,
    LARGEST_BYTES = 64 * 1024
};
/* A link on the path must carry this share of the payload. Headers add a little, and adaptive
 * routing takes away much, unless the other links are slow. */
static const double least_share = 0.95;
/* Others' traffic above this share of the stream could make up for what went another way. */
static const double most_others_share = 0.1;
/* A link that carried this many times the stream and its headers had others' traffic too. */
static const double surplus_factor = 1.25;

/* Another path will do as well, so a dead one is not worth the usual wait. */
static const int64_t reach_timeout_ns = 50 * NS_PER_MS;

static bool trace(const struct job *job, struct pair pair, struct fabric_path *path)
{
    return fabric_trace(&job->record->fabric, leader_port(job, pair.src)->fabric_port,
                        leader_port(job, pair.dst)->fabric_port, 0, path) == PATH_ARRIVES;
}

/* Whether a switch that the path leaves has an inter-switch link besides those on the path. */
static bool has_choice(const struct fabric *fabric, const struct fabric_path *path)
{
    for (unsigned hop = 1; hop + 1 < path->count && 2 * hop < path->count; hop++) {
        const struct fabric_node *node = fabric_node_of(fabric, path->links[hop]);
        for (uint32_t port = node->first_port + 1; port <= node->first_port + node->port_count;
             port++)
            if (port != path->links[hop] &&
                port != fabric->ports.items[path->links[hop - 1]].peer &&
                fabric_switch_of(fabric, port) != NONE)
                return true;
    }
    return false;
}

static uint32_t leaf_of(const struct job *job, uint32_t index)
{
    const struct roster_port *port = leader_port(job, index);
    bool can_take_part = port->layer == LAYER_INFINIBAND && port->has_verbs && port->rail != NONE &&
                         port->fabric_port != NONE;
    return can_take_part ? fabric_switch_of(&job->record->fabric, port->fabric_port) : NONE;
}

pair_list path_trial_pairs(const struct job *job, unsigned index)
{
    enum {
        SENDS = 1,
        RECEIVES = 2
    };
    const struct record *record = job->record;
    uint32_t count = (uint32_t)record->roster.ports.count;
    uint8_t *roles = memory_new(record->fabric.nodes.count, 1);
    uint64_t random = index;
    pair_list pairs = {0};
    for (uint32_t i = 0, first = (uint32_t)random_below(&random, count);
         i < count && pairs.count < MOST_PAIRS; i++) {
        uint32_t src = (first + i) % count, from = leaf_of(job, src);
        for (unsigned tries = 0; from != NONE && !(roles[from] & SENDS) && tries < MOST_CANDIDATES;
             tries++) {
            struct pair pair = {(uint16_t)src, (uint16_t)random_below(&random, count)};
            uint32_t to = leaf_of(job, pair.dst);
            struct fabric_path path;
            if (to == NONE || roles[to] & RECEIVES ||
                !roster_pair_is_tested(&record->roster, src, pair.dst) ||
                !trace(job, pair, &path) || !has_choice(&record->fabric, &path))
                continue;
            roles[from] |= SENDS;
            roles[to] |= RECEIVES;
            *ARRAY_ADD(pairs) = pair;
        }
    }
    free(roles);
    return pairs;
}

/* Three readings of each port: two before the stream, and one after. */
struct readings {
    index_list ports;
    reading_list taken[3];
};

static const struct counter_reading *reading_of(const reading_list *readings, uint32_t port,
                                                enum counter counter)
{
    ARRAY_EACH (reading, *readings)
        if (reading->fabric_port == port && reading->valid >> counter & 1)
            return reading;
    return NULL;
}

struct link_bytes {
    bool known;
    double carried, others;
};

/* Both ends count a link's bytes. A counter may read short but not long, so the higher stands. */
static struct link_bytes bytes_on(const struct fabric *fabric, const struct readings *readings,
                                  uint32_t link)
{
    struct link_bytes bytes = {0};
    for (enum counter counter = COUNTER_XMIT_BYTES; counter <= COUNTER_RCV_BYTES; counter++) {
        uint32_t port = counter == COUNTER_XMIT_BYTES ? link : fabric->ports.items[link].peer;
        const struct counter_reading *first = reading_of(&readings->taken[0], port, counter),
                                     *before = reading_of(&readings->taken[1], port, counter),
                                     *after = reading_of(&readings->taken[2], port, counter);
        if (!first || !before || !after || before->values[counter] < first->values[counter] ||
            after->values[counter] < before->values[counter])
            continue;
        double idle_rate = (double)(before->values[counter] - first->values[counter]) /
                           GREATER(before->seconds - first->seconds, 1e-4);
        bytes.known = true;
        bytes.carried =
            GREATER(bytes.carried, (double)(after->values[counter] - before->values[counter]));
        /* A stream that was held up for long must not make the few MADs look like traffic. */
        if (before->values[counter] - first->values[counter] > LARGEST_BYTES)
            bytes.others = GREATER(bytes.others, idle_rate * (after->seconds - before->seconds));
    }
    return bytes;
}

/* Returns the count that this path adds to. */
static unsigned *outcome_of(const struct job *job, const struct readings *readings,
                            struct pair pair, const struct sample *sample,
                            struct path_outcomes *outcomes)
{
    if (sample->failure && sample->failure != FAILURE_CORRUPT)
        return sample->failure == FAILURE_NO_ANSWER ? &outcomes->failed : &outcomes->unseen;
    struct fabric_path path;
    trace(job, pair, &path);
    unsigned trunks = path.count - 2, known = 0, short_of_bytes = 0, busy = 0;
    /* The sender's own link shows whether the counters keep up with the traffic at all. */
    struct link_bytes own = bytes_on(&job->record->fabric, readings, path.links[0]);
    if (!own.known || own.carried < (double)sample->bytes / 2)
        return &outcomes->unseen;
    double payload_share = roster_payload_share(
        leader_port(job, pair.src), leader_port(job, pair.dst), job->record->settings.mtu_bytes);
    double most_bytes = surplus_factor * (double)sample->bytes / payload_share + LARGEST_BYTES;
    for (unsigned hop = 1; hop <= trunks; hop++) {
        struct link_bytes bytes = bytes_on(&job->record->fabric, readings, path.links[hop]);
        known += bytes.known;
        short_of_bytes += bytes.known && bytes.carried < least_share * (double)sample->bytes;
        busy += bytes.others > most_others_share * (double)sample->bytes;
        /* A burst may miss the idle readings. The trial's own streams may share the trunks between
         * the first and the last, so a surplus there says nothing. */
        busy += (hop == 1 || hop == trunks) && bytes.carried > most_bytes;
    }
    /* A flow that leaves its path misses a link up and a link down. One alone may be a bad counter.
     */
    if (short_of_bytes >= LESSER(trunks, 2))
        return &outcomes->left;
    if (busy)
        return &outcomes->busy;
    return known == trunks && !short_of_bytes ? &outcomes->followed : &outcomes->unseen;
}

static index_list ports_on_paths(const struct job *job, const pair_list *pairs)
{
    const struct fabric *fabric = &job->record->fabric;
    index_list ports = {0};
    struct map listed = {0};
    ARRAY_EACH (pair, *pairs) {
        struct fabric_path path;
        trace(job, *pair, &path);
        for (unsigned end = 1; end + 2 < 2 * path.count; end++) {
            uint32_t link = path.links[end / 2],
                     port = end % 2 ? fabric->ports.items[link].peer : link;
            if (map_get(&listed, port) == NONE)
                *ARRAY_ADD(ports) = port;
            map_put(&listed, port, 0);
        }
    }
    map_free(&listed);
    return ports;
}

static bool send_streams(struct batch *batch, int64_t stream_ns, struct sample *samples)
{
    struct job *job = batch->job;
    const struct settings *settings = &job->record->settings;
    /* Whatever the tests, the ports' buffers hold a page. */
    bool has_streams =
        settings_has_test(settings, TEST_BANDWIDTH) || settings_has_test(settings, TEST_LOAD);
    uint32_t size =
        has_streams ? LESSER(settings_sizes(settings, TEST_LOAD).bytes[0], LARGEST_BYTES) : 0;
    size = GREATER(size, 4096);
    double gbps = GREATER(leader_port(job, batch->pairs[0].src)->link_gbps, 1);
    struct step step = step_begin(job, ACTION_MEASURE,
                                  (struct probe_step){.test = TEST_BANDWIDTH,
                                                      .size_bytes = size,
                                                      .only_messages = (uint32_t)GREATER(
                                                          gbps * (double)stream_ns / 8 / size, 4)});
    for (uint32_t i = 0; i < batch->pair_count; i++) {
        samples[i] = (struct sample){.src = batch->pairs[i].src,
                                     .dst = batch->pairs[i].dst,
                                     .test = TEST_BANDWIDTH,
                                     .size_bytes = size};
        if (connections_of(batch, i)->failure)
            sample_fail(&samples[i], FAILURE_UNREACHABLE, "");
        else
            step_add(&step, i, batch->pairs[i], batch->slot);
    }
    bool done = step_run(&step, samples);
    for (uint32_t i = 0; i < batch->pair_count; i++)
        connections_of(batch, i)->needs_reset |= samples[i].failure != FAILURE_NONE;
    return done;
}

bool path_trial_run(struct job *job, const pair_list *pairs, int64_t stream_ns,
                    struct path_outcomes *outcomes)
{
    struct readings readings = {.ports = ports_on_paths(job, pairs)};
    bool done = counters_peek(job, &readings.ports, &readings.taken[0]);
    struct sample *samples = memory_new(pairs->count, sizeof *samples);
    if (done && readings.taken[0].count) {
        bool keeps = connections_make_room(job, (struct variant){0}) == SIZE_MAX;
        struct batch batch = {.job = job,
                              .pairs = pairs->items,
                              .pair_count = pairs->count,
                              .ping_timeout_ns = reach_timeout_ns,
                              .slot = keeps ? PROBE_SLOT_KEPT : PROBE_SLOT_EVEN};
        job->pass++;
        connections_prepare(&batch);
        done = connections_await(&batch) && reach_again(&batch, 0) &&
               counters_peek(job, &readings.ports, &readings.taken[1]) &&
               send_streams(&batch, stream_ns, samples) &&
               counters_peek(job, &readings.ports, &readings.taken[2]);
        connections_release(&batch);
    }
    for (size_t i = 0; done && i < pairs->count; i++)
        ++*outcome_of(job, &readings, pairs->items[i], &samples[i], outcomes);
    free(samples);
    ARRAY_FREE(readings.ports);
    for (size_t i = 0; i < COUNT_OF(readings.taken); i++)
        ARRAY_FREE(readings.taken[i]);
    return done;
}
