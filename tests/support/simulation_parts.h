/* What the files of the simulation share. */
#ifndef TESTS_SIMULATION_PARTS_H
#define TESTS_SIMULATION_PARTS_H

#include "simulation.h"

#define TICK_SECONDS 0.02
#define PACKET_BYTES 4096.0
#define PAYLOAD_SHARE (4096.0 / 4122)

/* simulation_ways.c */
bool fault_is_at(const struct fabric *fabric, const struct fault *fault, uint32_t link,
                 uint16_t lid);
bool simulation_spreads(const struct simulation *simulation, struct variant variant);
typedef void way_visitor(void *context, const struct way *way, double share);
/* Every shortest way, with the share of the packets that take it if each switch splits evenly. */
void simulation_each_shortest_way(struct simulation *simulation, struct pair pair, uint16_t lid,
                                  way_visitor *visit, void *context);

/* simulation.c */
/* Whether a fault that comes and goes in spells is on now. For one that is drawn for each
 * measurement, the chance of that. */
double fault_presence_now(const struct simulation *simulation, const struct fault *fault);
struct probe {
    struct follow_up what;
    bool retest;
    unsigned halvings; /* of a starved host's chance to spoil it */
    uint64_t bytes;    /* of a stream; 0 for the usual */
};
struct sample simulation_probe(struct simulation *simulation, const struct probe *probe);

/* simulation_counters.c */
void simulation_count_traffic(struct simulation *simulation, uint32_t link, double wire_bytes,
                              double packets);
void simulation_count_damage(struct simulation *simulation, uint32_t link, unsigned packets);
/* Whether the job would see a packet that is damaged on this link in the counters. */
bool simulation_shows_damage(const struct simulation *simulation, uint32_t link);
/* Moves the clock on by one tick, during which others' traffic is counted. */
void simulation_tick(struct simulation *simulation);
/* Reads both ends of each link on the tables' paths between these pairs, both ways. */
void simulation_read_paths(struct simulation *simulation, const follow_up_list *paths,
                           enum counter_phase phase);

#endif
