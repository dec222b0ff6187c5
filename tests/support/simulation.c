/* What one simulated measurement gives. */
#include "simulation_parts.h"

#include <math.h>

enum {
    STREAM_BYTES = 1 << 24,
    LATENCY_ROUND_TRIPS = 100,
    PING_BYTES = 256,
    ACK_BYTES = 30
};
static const double host_usec = 0.8, hop_usec = 0.15;

/* What one direction of a measurement does to packets of one size, averaged over its ways. */
struct passage {
    struct simulation *simulation;
    uint64_t present; /* a mask of the faults that are on */
    uint32_t bytes;   /* of a message */
    double packets, wire_bytes;

    double gbps, sound_gbps, delivered, usec;
    double blocked; /* the share of packets on ways that pass none */
    bool corrupts;
    unsigned damaged;   /* packets; drawn only where something counts them */
    uint64_t met, seen; /* masks of the faults that acted, and of those that the counters show */
};

void simulation_free(struct simulation *simulation)
{
    ARRAY_FREE(simulation->faults);
    ARRAY_FREE(simulation->quirks);
    ARRAY_FREE(simulation->starved);
    for (size_t i = 0; i < simulation->distance_count; i++)
        free(simulation->distances[i]);
    free(simulation->distances);
    free(simulation->counted);
    *simulation = (struct simulation){0};
}

static double draw(struct simulation *simulation)
{
    return random_fraction(&simulation->random);
}

static bool happens(struct simulation *simulation, double chance)
{
    return draw(simulation) < chance;
}

static double normal(struct simulation *simulation)
{
    double radius = sqrt(-2 * log(1 - draw(simulation)));
    return radius * cos(2 * M_PI * draw(simulation));
}

static double noisy(struct simulation *simulation, double value)
{
    return value * (1 + simulation->noise * normal(simulation));
}

static unsigned poisson(struct simulation *simulation, double mean)
{
    if (mean > 30)
        return (unsigned)fmax(0, round(mean + sqrt(mean) * normal(simulation)));
    unsigned count = 0;
    for (double left = mean; (left += log(1 - draw(simulation))) > 0;)
        count++;
    return count;
}

/* A fraction that stays the same for one key throughout a run. */
static double fixed_fraction(const struct simulation *simulation, uint64_t key)
{
    uint64_t state = random_next(&key) ^ simulation->seed;
    return random_fraction(&state);
}

static double share_of_theory(const struct simulation *simulation, uint64_t key)
{
    return simulation->most_shortfall
               ? 1 - simulation->most_shortfall * fixed_fraction(simulation, key)
               : 1;
}

double fault_presence_now(const struct simulation *simulation, const struct fault *fault)
{
    if (simulation->round < fault->from_round ||
        (fault->until_round && simulation->round > fault->until_round))
        return 0;
    if (!fault->presence || !fault->spell_rounds)
        return fault->presence ? fault->presence : 1;
    uint64_t index = (uint64_t)(fault - simulation->faults.items);
    return fixed_fraction(simulation, (index + 1) << 32 | simulation->tick / fault->spell_rounds) <
           fault->presence;
}

static uint64_t draw_present_faults(struct simulation *simulation)
{
    uint64_t present = 0;
    for (size_t i = 0; i < LESSER(simulation->faults.count, FAULTS_MAX); i++) {
        double chance = fault_presence_now(simulation, &simulation->faults.items[i]);
        if (chance == 1 || (chance > 0 && happens(simulation, chance)))
            present |= UINT64_C(1) << i;
    }
    return present;
}

static void damage(struct passage *passage, uint32_t link, double packets, uint64_t fault_bit)
{
    struct simulation *simulation = passage->simulation;
    if (!simulation->counts_resends && !simulation->counted)
        return;
    unsigned damaged = poisson(simulation, packets);
    passage->damaged += damaged;
    simulation_count_damage(simulation, link, damaged);
    if (damaged && simulation_shows_damage(simulation, link))
        passage->seen |= fault_bit;
}

static void cross(void *context, const struct way *way, double share)
{
    struct passage *passage = context;
    struct simulation *simulation = passage->simulation;
    const struct fabric *fabric = simulation_wiring(simulation);
    double gbps = INFINITY, sound_gbps = INFINITY, delivered = way->count > 0;
    uint64_t met = 0;
    for (unsigned i = 0; i < way->count; i++) {
        uint32_t link = way->links[i];
        double theory = PAYLOAD_SHARE * fabric_link_gbps(fabric, link), others = 0;
        double rate = theory * share_of_theory(simulation, link);
        for (size_t index = 0; index < FAULTS_MAX && passage->present >> index; index++) {
            const struct fault *fault = &simulation->faults.items[index];
            uint64_t bit = UINT64_C(1) << index;
            if (!(passage->present & ~met & bit) || !fault_is_at(fabric, fault, link, way->lid) ||
                (fault->harm == HARM_SIZE && passage->bytes <= fault->amount))
                continue;
            met |= bit;
            if (fault->harm == HARM_DEAD || fault->harm == HARM_SIZE) {
                delivered = 0;
            } else if (fault->harm == HARM_SLOW) {
                rate = fmin(rate, fault->amount);
            } else if (fault->harm == HARM_BUSY) {
                others += fault->amount;
            } else if (fault->harm == HARM_LATE) {
                passage->usec += share * fault->amount;
            } else if (fault->harm == HARM_LOSSY) {
                damage(passage, link, passage->packets * share * delivered * fault->amount, bit);
                delivered *= 1 - fault->amount;
            }
            passage->corrupts |= fault->harm == HARM_CORRUPTING && passage->bytes > PING_BYTES;
        }
        /* Arbitration leaves a flow something even on a link that others could fill. */
        rate = fmax(rate - others, rate / 10);
        gbps =
            fmin(gbps, simulation->streams ? rate / GREATER(simulation->streams[link], 1) : rate);
        sound_gbps = fmin(sound_gbps, theory);
    }
    passage->met |= met;
    passage->gbps += share * gbps;
    passage->sound_gbps += share * sound_gbps;
    passage->delivered += share * delivered;
    passage->blocked += delivered ? 0 : share;
    passage->usec += share * hop_usec * way->count;
}

static void carry(void *context, const struct way *way, double share)
{
    const struct passage *passage = context;
    for (unsigned i = 0; i < way->count; i++)
        simulation_count_traffic(passage->simulation, way->links[i], share * passage->wire_bytes,
                                 share * passage->packets);
}

static void send_out(struct passage *out, const struct follow_up *what, const struct way *way,
                     way_visitor *visit)
{
    if (simulation_spreads(out->simulation, what->variant) && what->test >= TEST_BANDWIDTH &&
        way->count > 2)
        simulation_each_shortest_way(out->simulation, what->pair, way->lid, visit, out);
    else
        visit(out, way, 1);
}

static bool passes_smallest(const struct passage *passage, const struct way *way)
{
    struct passage smallest = {.simulation = passage->simulation, .present = passage->present};
    /* Loss lets some through, and leaving it out keeps this from drawing numbers. */
    ARRAY_EACH (fault, passage->simulation->faults)
        if (fault->harm == HARM_LOSSY && fault->amount < 1)
            smallest.present &= ~(UINT64_C(1) << (fault - passage->simulation->faults.items));
    cross(&smallest, way, 1);
    return !smallest.blocked;
}

static void ping(const struct passage *out, const struct passage *back, bool outlier,
                 struct sample *sample)
{
    struct simulation *simulation = out->simulation;
    sample->sent = (uint8_t)simulation->record->settings.ping_count;
    sample->arrivals_known = simulation->counts_arrivals;
    for (unsigned i = outlier; i < sample->sent; i++) {
        bool arrives = happens(simulation, out->delivered);
        sample->arrived += arrives && sample->arrivals_known;
        sample->answered += arrives && happens(simulation, back->delivered);
    }
    sample->usec = (float)(20 + out->usec + back->usec);
    sample->failure = sample->answered ? FAILURE_NONE : FAILURE_NO_ANSWER;
}

static void echo(const struct passage *out, const struct passage *back, bool outlier,
                 struct sample *sample)
{
    double usec = noisy(out->simulation, host_usec + (out->usec + back->usec) / 2);
    sample->usec_min = (float)(usec * (outlier ? 2 + 30 * draw(out->simulation) : 1));
    sample->usec = 1.05F * sample->usec_min;
}

/* A lost packet costs the rest of its window; a lost acknowledgement costs little. */
static double stream_gbps(const struct passage *out, const struct passage *back)
{
    return out->gbps / (1 + 30 * (1 - out->delivered)) * (1 + back->delivered) / 2;
}

static void stream(const struct passage *out, const struct passage *back, bool outlier,
                   struct sample *sample)
{
    struct simulation *simulation = out->simulation;
    const struct roster_port *ports = simulation_roster(simulation)->ports.items;
    double gbps = stream_gbps(out, back);
    uint16_t ends[] = {sample->src, sample->dst};
    for (size_t i = 0; simulation->most_shortfall && i < COUNT_OF(ends); i++)
        gbps = fmin(gbps, PAYLOAD_SHARE * ports[ends[i]].link_gbps *
                              share_of_theory(simulation, text_hash(ports[ends[i]].host)));
    gbps /= simulation->siblings_share_a_limit && sample->variant.with_siblings ? 2 : 1;
    gbps *= outlier ? 0.1 + 0.75 * draw(simulation) : 1;
    sample->gbps = (float)noisy(simulation, gbps * fmin(1, sample->size_bytes / 8192.0));
    sample->checked_bytes = sample->bytes = (uint64_t)(out->packets * PACKET_BYTES);
    sample->resends_known = simulation->counts_resends;
    if (!sample->resends_known)
        return;
    /* A later acknowledgement stands in for a lost one, so only the last one's loss counts. */
    sample->resends = out->damaged + (unsigned)(out->blocked * out->packets) +
                      happens(simulation, 1 - back->delivered);
    if (happens(simulation, simulation->stray_resend_rate))
        sample->resends += 1 + happens(simulation, 0.3);
}

static bool is_starved(struct simulation *simulation, const struct probe *probe)
{
    const struct roster_port *ports = simulation_roster(simulation)->ports.items;
    ARRAY_EACH (host, simulation->starved)
        if ((!host->name || strcmp(host->name, ports[probe->what.pair.src].host) == 0 ||
             strcmp(host->name, ports[probe->what.pair.dst].host) == 0) &&
            happens(simulation, ldexp(host->chance, -(int)probe->halvings)))
            return true;
    return false;
}

static void note_hits(const struct passage *out, const struct passage *back,
                      const struct sample *sample)
{
    struct simulation *simulation = out->simulation;
    bool is_stream = sample->test >= TEST_BANDWIDTH;
    bool is_slow = is_stream && stream_gbps(out, back) < 0.85 * out->sound_gbps;
    bool lost = sample->failure || sample->answered < sample->sent || sample->resends;
    for (size_t i = 0; i < FAULTS_MAX && (out->met | back->met) >> i; i++) {
        struct fault *fault = &simulation->faults.items[i];
        bool slowed = is_slow && out->met >> i & 1;
        if (!((out->met | back->met) >> i & 1))
            continue;
        if (fault->harm == HARM_SLOW || fault->harm == HARM_BUSY)
            fault->hits += slowed;
        else if (fault->harm == HARM_LATE)
            fault->hits += sample->test == TEST_LATENCY;
        else if (fault->harm == HARM_CORRUPTING)
            fault->hits += sample->failure == FAILURE_CORRUPT;
        else
            fault->hits += lost || slowed || (out->seen | back->seen) >> i & 1;
    }
}

/* Sets what each direction has to carry. */
static void load(const struct probe *probe, struct passage *out, struct passage *back)
{
    const struct follow_up *what = &probe->what;
    if (what->test >= TEST_BANDWIDTH) {
        double bytes = probe->bytes ? (double)probe->bytes : STREAM_BYTES;
        out->bytes = what->size_bytes;
        out->packets = bytes / PACKET_BYTES;
        out->wire_bytes = bytes / PAYLOAD_SHARE;
        back->packets = bytes / fmax(what->size_bytes, PACKET_BYTES);
        back->wire_bytes = ACK_BYTES * back->packets;
        return;
    }
    bool pings = what->test == TEST_PING;
    out->bytes = pings ? PING_BYTES : what->size_bytes;
    out->packets = pings ? out->simulation->record->settings.ping_count : LATENCY_ROUND_TRIPS;
    out->wire_bytes = out->packets * (out->bytes + ACK_BYTES);
    *back = *out;
}

struct sample simulation_probe(struct simulation *simulation, const struct probe *probe)
{
    const struct follow_up *what = &probe->what;
    struct sample sample = {.round = simulation->round,
                            .size_bytes = what->size_bytes,
                            .src = what->pair.src,
                            .dst = what->pair.dst,
                            .test = what->test,
                            .retest = probe->retest,
                            .variant = what->variant,
                            .seconds = (float)((simulation->tick + 0.5) * TICK_SECONDS)};
    unsigned offset = what->variant.lid_offset;
    struct way there = simulation_way_to_lid(simulation, what->pair, offset);
    struct way home = simulation_way_to_lid(simulation, pair_reversed(what->pair), offset);
    struct passage out = {.simulation = simulation, .present = draw_present_faults(simulation)};
    struct passage back = out;
    load(probe, &out, &back);
    send_out(&out, what, &there, cross);
    cross(&back, &home, 1);

    bool outlier = happens(simulation, simulation->outlier_rate);
    if (what->test == TEST_PING) {
        ping(&out, &back, outlier, &sample);
    } else if (!out.delivered || !back.delivered ||
               (out.blocked && happens(simulation, out.blocked))) {
        bool connects = passes_smallest(&out, &there) && passes_smallest(&back, &home);
        sample.failure = connects ? FAILURE_NO_ANSWER : FAILURE_UNREACHABLE;
    } else if (out.corrupts || back.corrupts) {
        sample.failure = FAILURE_CORRUPT;
    } else {
        bool starved = is_starved(simulation, probe);
        (what->test == TEST_LATENCY ? echo : stream)(&out, &back, outlier || starved, &sample);
        if (starved && !happens(simulation, simulation->unflagged_share))
            sample.unfair = UNFAIR_OFF_CPU;
    }
    sample.status = sample.failure ? STATUS_FAILED : STATUS_OK;
    if (simulation->counted && (!sample.failure || sample.failure == FAILURE_CORRUPT)) {
        send_out(&out, what, &there, carry);
        carry(&back, &home, 1);
    }
    if (!probe->retest && !sample.unfair)
        note_hits(&out, &back, &sample);
    return sample;
}

struct sample simulation_measure(struct simulation *simulation, struct pair pair, enum test test,
                                 uint32_t size_bytes)
{
    return simulation_probe(
        simulation,
        &(struct probe){.what = {.pair = pair, .test = test, .size_bytes = size_bytes}});
}
