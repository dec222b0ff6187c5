/* Learns the paths of a routed RoCE fabric from its hosts. A QP's flow label sets its UDP source
 * port, which routers hash to choose among equal paths. A UDP packet with the same addresses and
 * ports and a short TTL takes the same path, and the router where it expires answers. */
#ifndef IBMATRIX_TRACE_H
#define IBMATRIX_TRACE_H

#include "ibmatrix/roster.h"

#include <stdio.h>

enum {
    ROUTERS_UNKNOWN = UINT8_MAX
};

/* Plain data, since it travels between ranks. */
struct trace {
    struct pair pair;
    uint8_t choice;
    uint8_t routers;
    bool asks_gateway; /* the first router is the same for all of a port's paths */
    /* The address from which each router answered; usually that of the interface at which the
     * packet arrived. */
    uint8_t hops[TRACED_ROUTERS_MAX][16];
};
typedef ARRAY(struct trace) trace_list;

/* What the hosts do for trace_survey. Each returns false if the job was stopped. */
struct trace_sender {
    /* Sets routers, from the TTL with which a packet of src arrives at dst. */
    bool (*count_routers)(void *context, struct trace *traces, size_t count);
    bool (*find_hops)(void *context, struct trace *traces, size_t count);
    bool (*has_time)(void *context);
    void *context;
};

struct trace_summary {
    enum trace_outcome {
        TRACE_NOT_ROUTED,
        TRACE_BLOCKED,  /* no UDP packet got from one port to another */
        TRACE_SILENT,   /* no router but the gateways answered */
        TRACE_UNSTEADY, /* one flow took two paths */
        TRACE_UNCLEAR,  /* the answers fit no fabric */
        TRACE_DONE
    } outcome;
    bool is_complete; /* a further link would very probably have shown */
    size_t traces, partial_traces, ports, most_of_a_port, links;
};

/* Whether the ports that a port is tested against may lie beyond a router. By roster port; the
 * caller frees it. */
bool *trace_mark_routed_ports(const struct roster *roster);
/* Traces until no further link is likely to show. With TRACE_DONE, it adds a subnet to the fabric,
 * or replaces one that was only an outline, and places the ports there. wants_all_pairs: also
 * trace every pair of a small rail. */
bool trace_survey(const struct trace_sender *sender, bool wants_all_pairs, struct roster *roster,
                  struct fabric *fabric, struct trace_summary *summary);
/* Whether a new trace shows a router that is not on the path. */
bool trace_leaves_path(const struct trace *trace, const struct fabric *fabric,
                       const struct traced_path *path);

/* One port's sockets. They are bound to its GID's address and send by its interface. */
struct tracer;
struct trace_target {
    uint8_t address[16];
    uint16_t udp_port; /* of the peer's tracer */
    struct trace trace;
};
/* NULL where this process cannot bind to that address. */
struct tracer *tracer_open(const struct roster_port *port, unsigned traffic_class, uint64_t job_id);
uint16_t tracer_udp_port(const struct tracer *tracer);
/* The two halves of count_routers: src calls the first, and then dst the second. */
void tracer_greet(struct tracer *tracer, const struct trace_target *targets, size_t count);
void tracer_count_routers(struct tracer *tracer, struct trace_target *targets, size_t count);
void tracer_find_hops(struct tracer *tracer, struct trace_target *targets, size_t count);
void tracer_close(struct tracer *tracer);

/* traces.csv: the fabric's traced paths. */
void formats_write_traces(FILE *stream, const struct fabric *fabric);
bool formats_read_traces(const char *path, struct fabric *fabric, struct error *error);

#endif
