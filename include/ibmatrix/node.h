/* The check of one host by itself, without MPI and without traffic on the fabric. */
#ifndef IBMATRIX_NODE_H
#define IBMATRIX_NODE_H

#include "ibmatrix/record.h"

enum {
    /* An HCA need not loop traffic back at its link's full rate, so only far less is a fault. */
    LOOPBACK_PERCENT = 50
};

/* What was seen of one port, beyond its entry in the roster. */
struct node_port {
    bool is_stuck;           /* a call to its adapter never returned */
    bool has_streamed;       /* else stream is empty */
    struct sample stream;    /* to itself; the last of the tries */
    bool others_were_active; /* other programs used an adapter of the host meanwhile */
    struct counter_reading before, after;
};

/* Fills the roster of a started record, and adds what node_judge finds to its remarks. */
void node_check(struct record *record);

/* Streams from a port to itself, and reads its counters around that. Trouble in setting up goes
 * into the port. Threads may call it at once: their streams take turns. */
void node_stream(const struct settings *settings, const struct roster *roster,
                 struct roster_port *port, struct node_port *seen);

/* These touch nothing. */
double node_expected_gbps(const struct settings *settings, const struct roster_port *port);
void node_judge(struct record *record, const struct node_port *seen);

#endif
