/* The simulated ports' counters: what they count, and what a reading of them shows. */
#include "simulation_parts.h"

enum {
    IDLE_TICKS = 5,
    MAD_BYTES = 288
};

void simulation_count_traffic(struct simulation *simulation, uint32_t link, double wire_bytes,
                              double packets)
{
    if (!simulation->counted)
        return;
    uint32_t peer = simulation_wiring(simulation)->ports.items[link].peer;
    simulation->counted[link][COUNTER_XMIT_BYTES] += (uint64_t)wire_bytes;
    simulation->counted[link][COUNTER_XMIT_PACKETS] += (uint64_t)packets;
    simulation->counted[peer][COUNTER_RCV_BYTES] += (uint64_t)wire_bytes;
    simulation->counted[peer][COUNTER_RCV_PACKETS] += (uint64_t)packets;
}

void simulation_count_damage(struct simulation *simulation, uint32_t link, unsigned packets)
{
    if (!simulation->counted)
        return;
    uint32_t peer = simulation_wiring(simulation)->ports.items[link].peer;
    simulation->counted[peer][COUNTER_SYMBOL_ERRORS] += packets;
    simulation->counted[peer][COUNTER_RCV_ERRORS] += packets;
}

bool simulation_shows_damage(const struct simulation *simulation, uint32_t link)
{
    uint32_t peer = simulation_wiring(simulation)->ports.items[link].peer;
    ARRAY_EACH (quirk, simulation->quirks)
        if (quirk->quirk == QUIRK_STUCK && quirk->port == peer &&
            quirk->counter == COUNTER_RCV_ERRORS)
            return false;
    return simulation->counted;
}

void simulation_tick(struct simulation *simulation)
{
    ARRAY_EACH (fault, simulation->faults) {
        if (fault->harm != HARM_BUSY)
            continue;
        double bytes =
            fault_presence_now(simulation, fault) * fault->amount * 1e9 / 8 * TICK_SECONDS;
        uint32_t ends[] = {fault->at, simulation_wiring(simulation)->ports.items[fault->at].peer};
        for (size_t i = 0; i <= (fault->site == SITE_CABLE); i++)
            simulation_count_traffic(simulation, ends[i], bytes / PAYLOAD_SHARE,
                                     bytes / PACKET_BYTES);
    }
    simulation->tick++;
}

static bool answers(const struct simulation *simulation, uint32_t port)
{
    const struct fabric_port *ports = simulation_wiring(simulation)->ports.items;
    ARRAY_EACH (fault, simulation->faults)
        if (fault->harm == HARM_DEAD && fault->site == SITE_SWITCH &&
            fault->at == ports[port].node && fault_presence_now(simulation, fault) == 1)
            return false;
    return ports[port].peer != NONE;
}

static void read_port(struct simulation *simulation, uint32_t port, enum counter_phase phase)
{
    if (!answers(simulation, port))
        return;
    /* The queries are traffic too. */
    simulation_count_traffic(simulation, port, MAD_BYTES, 1);
    struct counter_reading *reading = ARRAY_ADD(simulation->record->counters);
    *reading = (struct counter_reading){.fabric_port = port,
                                        .phase = phase,
                                        .valid = (1U << COUNTER_COUNT) - 1,
                                        .seconds = 1000 + simulation->tick * TICK_SECONDS};
    for (size_t i = 0; simulation->counted && i < COUNTER_COUNT; i++)
        reading->values[i] = simulation->counted[port][i];
    ARRAY_EACH (quirk, simulation->quirks) {
        uint64_t *value = &reading->values[quirk->counter];
        if (quirk->port != port)
            continue;
        if (quirk->quirk == QUIRK_STRAY && phase != COUNTERS_BEFORE)
            *value += (uint64_t)quirk->amount;
        if (quirk->quirk == QUIRK_SHORT)
            *value = (uint64_t)((double)*value * (1 - quirk->amount));
        if (quirk->quirk == QUIRK_STUCK) {
            *value = quirk->counter <= COUNTER_RCV_PACKETS ? UINT32_MAX : UINT16_MAX;
            reading->valid &= ~(1U << quirk->counter);
        }
    }
}

static void begin_reading(struct simulation *simulation, enum counter_phase phase)
{
    if (phase == COUNTERS_BEFORE || !simulation->counted) {
        free(simulation->counted);
        simulation->counted =
            memory_new(simulation_wiring(simulation)->ports.count, sizeof *simulation->counted);
    }
    for (unsigned i = 0; i < (phase == COUNTERS_IDLE ? IDLE_TICKS : 1); i++)
        simulation_tick(simulation);
}

void simulation_read_counters(struct simulation *simulation, enum counter_phase phase)
{
    begin_reading(simulation, phase);
    for (uint32_t port = 0; port < simulation->record->fabric.ports.count; port++)
        read_port(simulation, port, phase);
}

void simulation_read_paths(struct simulation *simulation, const follow_up_list *paths,
                           enum counter_phase phase)
{
    /* The job can only follow the tables that it has read. */
    const struct fabric *fabric = &simulation->record->fabric;
    const struct roster_port *ports = simulation->record->roster.ports.items;
    bool *wanted = memory_new(fabric->ports.count, sizeof *wanted);
    ARRAY_EACH (probe, *paths) {
        uint32_t ends[] = {ports[probe->pair.src].fabric_port, ports[probe->pair.dst].fabric_port};
        for (size_t from = 0; from < COUNT_OF(ends); from++) {
            struct fabric_path path;
            fabric_trace(fabric, ends[from], ends[!from], probe->variant.lid_offset, &path);
            for (unsigned i = 0; i < path.count; i++)
                wanted[path.links[i]] = wanted[fabric->ports.items[path.links[i]].peer] = true;
        }
    }
    begin_reading(simulation, phase);
    for (uint32_t port = 0; port < fabric->ports.count; port++)
        if (wanted[port])
            read_port(simulation, port, phase);
    free(wanted);
}
