/* The routers and links that a set of traces shows. */
#ifndef TRACE_GRAPH_H
#define TRACE_GRAPH_H

#include "ibmatrix/trace.h"

/* The bits by which the addresses of a cable's two ends differ. */
enum {
    GAP_IN_SLASH_31 = 1,
    GAP_IN_SLASH_30 = 3
};

enum {
    /* Fewer traces that end at one router may have met its limit on ICMP. */
    DEAD_END_TRACES = 3
};

/* A router answers from many addresses, so several aliases stand for it: the leaf of each roster
 * port, then for each address the router that has it and the router that sends to it. A router is
 * known by one of its aliases. */
struct routers {
    size_t port_count;
    struct map by_address;
    ARRAY(uint32_t) parent; /* by alias */
    bool *is_identified;    /* by router: it answered, or is a leaf that a neighbour showed */
    bool *has_answered;     /* by router */
    bool by_interface;      /* false where one address serves for several of a router's links */
};

/* False when the traces contradict each other. Either way, routers_free must follow. */
bool routers_identify(const trace_list *traces, size_t port_count, struct routers *routers);
/* NONE for a port whose leaf no trace showed. */
uint32_t routers_leaf_of(const struct routers *routers, uint32_t port);
/* NONE where the trace does not show it. */
uint32_t routers_at(const struct routers *routers, const struct trace *trace, unsigned hop);
/* The same, but also NONE for a router that is not identified. */
uint32_t routers_identified_at(const struct routers *routers, const struct trace *trace,
                               unsigned hop);
void routers_free(struct routers *routers);

struct graph_link {
    uint32_t from, to; /* routers; to is NONE for one that never answered */
    uint32_t opposite;
    uint32_t next;       /* the next link out of the same router, or NONE */
    uint8_t address[16]; /* at its receiving end */
    bool was_seen;       /* a router answered a packet that came over it */
    bool is_alive;       /* that, or a later router did */
};

struct graph {
    const trace_list *traces;
    struct routers routers;
    ARRAY(struct graph_link) links;
    uint32_t *first_link;                    /* by router */
    uint32_t (*link_to)[TRACED_ROUTERS_MAX]; /* by trace and hop; NONE where unknown */
    bool has_parallel_cables;
};

#define LINKS_OUT_OF(link, graph, router)                                                          \
    for (uint32_t link = (graph)->first_link[router]; (link) != NONE;                              \
         (link) = (graph)->links.items[link].next)

/* The steps of graph_build. Adding a link moves the others. */
uint32_t graph_add_link(struct graph *graph, uint32_t from, uint32_t to);
void graph_add_opposite(struct graph *graph, uint32_t link);
void graph_fill_gaps(struct graph *graph);
void graph_add_dead_cables(struct graph *graph);

/* False as for routers_identify. The traces must outlive the graph. */
bool graph_build(const trace_list *traces, size_t port_count, struct graph *graph);
void graph_free(struct graph *graph);
/* Marks, by trace, those that show too little of their path, or of its way back, to be worth
 * measuring. The caller frees the marks. */
bool *graph_mark_needless_traces(const struct graph *graph);
/* Adds a subnet. False, with nothing added, when a router has more ports than a node can hold. */
bool graph_add_to_fabric(const struct graph *graph, const struct roster *roster,
                         struct fabric *fabric);

static inline bool trace_has_hop(const struct trace *trace, unsigned hop)
{
    return ip_is_known(trace->hops[hop]);
}

/* The first hop of the silence with which a trace ends; its count of routers if the last answered.
 */
static inline unsigned trace_silent_from(const struct trace *trace)
{
    unsigned hop = trace->routers;
    while (hop > 1 && !trace_has_hop(trace, hop - 1))
        hop--;
    return hop;
}

/* No packet is known to have passed it, and not because the router beyond never answers. */
static inline bool graph_link_seems_dead(const struct graph *graph, uint32_t link)
{
    const struct graph_link *facts = &graph->links.items[link];
    return !facts->is_alive && (facts->to == NONE || graph->routers.has_answered[facts->to]);
}

#endif
