/* Follows the tables to every LID of a subnet. Routes to one LID merge as they go, so each switch
 * is visited once for it, and the whole takes time in proportion to the tables. */
#ifndef DIAGNOSE_FABRIC_WALK_H
#define DIAGNOSE_FABRIC_WALK_H

#include "check.h"

enum route_end {
    ENDS_AT_TARGET,
    ENDS_UNKNOWN,
    ENDS_NO_ENTRY,
    ENDS_DEAD_PORT,  /* the entry names a port without a link */
    ENDS_WRONG_PORT, /* or one that leads to something else */
    ENDS_LOOP,
    ENDS_PENDING
};

struct target {
    uint32_t port;
    uint16_t lid;
};

/* Routes that end in the same way at the same place. */
struct broken_route {
    enum route_end end;
    /* The ports at which they end, or those of the loop. Port 0 stands for its switch. */
    ARRAY(uint32_t) ports;
    size_t port_count; /* of which only some may be listed */
    struct target targets[4];
    size_t lids;
    uint64_t pairs, own_pairs;
    uint32_t last_target, last_pairs; /* so that a pair with several LIDs counts once */
    bool in_scope, reported;
};

/* Routes that arrive, but not as they should, by the switch at which they go wrong. */
struct anomaly {
    uint64_t paths, own_paths;
    struct target example;
};

/* Which ports of the next switch the packets that leave by a port go on through. */
struct onward {
    uint64_t bits[4];
};

struct walk {
    struct fabric_check *check;
    const struct graph *graph;
    ARRAY(struct broken_route) broken_routes;
    struct anomaly *detours, *turns; /* by vertex */
    uint64_t unknown_pairs, own_unknown_pairs;
    /* By channel: the ports of the subnet's switches, numbered from each one's first_channel. */
    uint32_t *first_channel, channel_count;
    struct onward *host_onward, *any_onward; /* any: also to and from aggregation nodes */
};

/* Also fills the summary's loads and unrouted pairs, and marks the ports that routes use. */
void walk_tables(struct walk *walk);
void walk_free(struct walk *walk);

/* By destination vertex, then by vertex: switch hops. Only vertices with hosts have a row. */
uint8_t **distances_to_hosts(const struct graph *graph);

void report_dead_ports(struct walk *walk);
void report_broken_routes(struct walk *walk);
void check_credit_loops(const struct walk *walk);

#endif
