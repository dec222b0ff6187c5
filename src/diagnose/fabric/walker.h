/* The state of a walk towards one LID, shared by walk.c and the grouping of broken routes. */
#ifndef DIAGNOSE_FABRIC_WALKER_H
#define DIAGNOSE_FABRIC_WALKER_H

#include "walk.h"

/* A switch, and the route onwards from it. */
struct step {
    uint32_t first_port, first_channel, depth;
    uint32_t senders, own_senders; /* its hosts that have a LID */
    uint32_t reached;              /* hosts to which a route from it arrives */
    uint32_t failed_target;        /* the latest to which one did not */
    uint32_t unknown_target;       /* the latest to which one was not known */
    uint8_t port_count;

    uint8_t end, number; /* of its out port */
    uint32_t visit;      /* the rest is valid when this is the walker's */
    uint32_t next;       /* NONE where the route ends, or closes a loop */
    uint32_t turn_at, detour_at;
    uint32_t flow, own_flow; /* senders whose route passes */
};

struct walker {
    struct walk *walk;
    struct step *steps; /* by vertex */
    uint32_t *leads_to; /* by channel: a vertex, or NONE */
    uint32_t *order;    /* the vertices visited, each after those that it leads to */
    size_t visited;
    uint32_t visit;
    struct target target;
    uint32_t home;            /* the target's vertex */
    const uint8_t *distances; /* to it, or NULL */
    struct map broken_route_by_key;
};

/* After the flows have been added up. */
void walker_note_broken_routes(struct walker *walker);
/* For a target that is no host: notes only loops and deliveries to the wrong port. */
void walker_note_misdirected(struct walker *walker, bool in_scope);

#endif
