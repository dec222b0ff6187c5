/* What the checks of a fabric's links, subnet, shape and routes share. */
#ifndef DIAGNOSE_FABRIC_EXAM_H
#define DIAGNOSE_FABRIC_EXAM_H

#include "ibmatrix/diagnose.h"
#include "ibmatrix/words.h"

/* A finding about many parts names this many of them. */
enum {
    PLACES_SHOWN = 16
};

enum port_mark {
    MARK_OWN = 1,       /* a host port that the verdict covers */
    MARK_IN_SCOPE = 2,  /* its cable is an own port's, or on a path between two of them */
    MARK_IN_ROSTER = 4, /* its host has checked it, and reports its state, MTU and firmware */
    MARK_ROUTED = 8,    /* some route between hosts leaves by it */
    MARK_EXPLAINED = 16 /* a finding already says why nothing reaches it */
};

struct exam {
    const struct record *record;
    const struct fabric *fabric;
    struct findings *findings;
    struct fabric_summary *summary;
    bool is_run;         /* so the verdict covers only the roster's ports and their paths */
    uint8_t *marks;      /* by port: a mask of enum port_mark */
    uint32_t *vertex_of; /* by node: a switch's index in its subnet's graph */
};

/* All the cables from one switch to another. */
struct bundle {
    uint32_t to; /* a vertex */
    uint32_t cables;
    uint32_t port; /* of the first */
};

struct vertex {
    uint32_t node;
    uint32_t hosts;
    uint32_t rank; /* the distance from a root, as OpenSM counts */
    struct {
        struct bundle *items;
        size_t count;
    } bundles;
};

/* One subnet's switches. A cable from a switch to itself is left out. */
struct graph {
    uint16_t subnet;
    enum subnet_extent extent;
    ARRAY(uint32_t) nodes;
    ARRAY(struct vertex) vertices;
    ARRAY(struct bundle) bundles;
    uint32_t hosts;
    uint32_t leaf_rank; /* 0 where no switch stands above the hosts' */
    bool is_tree;       /* near enough to one that up and down mean something */
};

/* One for each subnet. */
struct graph *graphs_build(struct exam *exam);
void graphs_free(struct graph *graphs, size_t count);
/* Fills distances, by vertex, from those that hold 0; the others must hold NONE. order, if not
 * NULL, gets the vertices as they were reached. Returns how many those are. */
size_t graph_spread(const struct graph *graph, uint32_t *distances, uint32_t *order);

/* From port 1 up. */
#define EACH_PORT_OF(port, fabric, node)                                                           \
    for (uint32_t(port) = (fabric)->nodes.items[node].first_port + 1,                              \
        last_##port = (port)-1 + (fabric)->nodes.items[node].port_count;                           \
         (port) <= last_##port; (port)++)

bool exam_is_switch_port(const struct exam *exam, uint32_t port);
/* Between hosts, switches or routers: not the link inside a switch to its aggregation node. */
bool exam_is_cable(const struct exam *exam, uint32_t port);
bool exam_is_trunk(const struct exam *exam, uint32_t port);
/* True at one end of each cable: the lower one, which a finding names first. */
bool exam_is_first_end(const struct exam *exam, uint32_t port);
bool exam_node_in_scope(const struct exam *exam, uint32_t node);
void exam_mark_cable(struct exam *exam, uint32_t port, enum port_mark mark);
const char *exam_name(const struct exam *exam, uint32_t node);
/* A switch's port 0 stands for the switch. */
struct place exam_place(const struct exam *exam, uint32_t port);
struct label exam_label(const struct exam *exam, uint32_t port);
/* What lies outside a run's scope becomes a note, and says so. */
struct finding *exam_report(struct exam *exam, const char *kind, enum severity severity,
                            bool in_scope, const char *format, ...) PRINTF_LIKE(5, 6);
void exam_add_cable(const struct exam *exam, struct finding *finding, uint32_t port);
/* Joins the labels of a finding's places, and says how many of total are left out. */
void exam_detail_places(struct finding *finding, const char *lead, size_t total);
/* Appends to a text that may be NULL, after the separator unless it is. */
void exam_append(char **text, const char *separator, const char *format, ...) PRINTF_LIKE(3, 4);

/* The checks, in the order in which they run. */
void rank_switches(struct exam *exam, struct graph *graph);
void mark_own_ports(struct exam *exam);
void mark_possible_paths(struct exam *exam, const struct graph *graph);
void check_routes(struct exam *exam, const struct graph *graph);
void check_link_states(struct exam *exam, const struct graph *graph);
void check_addresses(struct exam *exam, const struct graph *graph);
void check_manager(struct exam *exam, const struct graph *graph);
void check_routing_engine(struct exam *exam);
void check_link_rates(struct exam *exam);
void check_uniformity(struct exam *exam);
/* Returns whether the subnet keeps every rule of a fat tree. */
bool check_shape(struct exam *exam, const struct graph *graph);
void check_oversubscription(struct exam *exam, const struct graph *graph);

/* Marks the ports that cannot be reached for a reason other than the tables. */
void mark_inactive_ports(struct exam *exam);
void mark_duplicate_lids(struct exam *exam, const struct graph *graph);

#endif
