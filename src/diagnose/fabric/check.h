/* What the checks of a fabric's links, subnet, shape and routes share. */
#ifndef DIAGNOSE_FABRIC_CHECK_H
#define DIAGNOSE_FABRIC_CHECK_H

#include "ibmatrix/diagnose.h"
#include "ibmatrix/words.h"

/* A finding about many parts names this many of them. */
enum {
    PLACES_SHOWN = 16
};

enum port_mark {
    MARK_OWN = 1,        /* a host port that the verdict covers */
    MARK_IN_SCOPE = 2,   /* its cable is an own port's, or on a path between two of them */
    MARK_IN_ROSTER = 4,  /* its host has checked it, and reports its state, MTU and firmware */
    MARK_ROUTED = 8,     /* some route between hosts leaves by it */
    MARK_EXPLAINED = 16, /* a finding already says why nothing reaches it */
    MARK_PLANNED = 32,   /* --cabling gives it a cable */
    MARK_OFF_PLAN = 64   /* a finding says that this cable is not as planned */
};

struct fabric_check {
    const struct record *record;
    const struct fabric *fabric;
    struct findings *findings;
    struct fabric_summary *summary;
    bool is_run;             /* so the verdict covers only the roster's ports and their paths */
    bool own_routes_unknown; /* a route between own ports could not be followed to its end */
    uint8_t *marks;          /* by port: a mask of enum port_mark */
    uint32_t *vertex_of;     /* by node: a switch's index in its subnet's graph */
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
    uint32_t depth; /* the distance from a root, which OpenSM calls the rank */
    struct {
        struct bundle *items;
        size_t count;
    } bundles;
};

enum shape {
    SHAPE_OTHER,
    SHAPE_TREE,     /* near enough to one that up and down mean something */
    SHAPE_UNDECIDED /* it may be a tree, but too few hosts are up to show which way up */
};

/* One subnet's switches. A cable from a switch to itself is left out. */
struct graph {
    uint16_t subnet;
    enum subnet_extent extent;
    ARRAY(uint32_t) nodes;
    ARRAY(struct vertex) vertices;
    ARRAY(struct bundle) bundles;
    uint32_t hosts;
    uint32_t leaf_depth; /* 0 where no switch stands above the hosts' */
    enum shape shape;
};

/* One for each subnet. */
struct graph *graphs_build(struct fabric_check *check);
void graphs_free(struct graph *graphs, size_t count);
/* Fills distances, by vertex, from those that hold 0; the others must hold NONE. order, if not
 * NULL, gets the vertices as they were reached. Returns how many those are. */
size_t graph_distances(const struct graph *graph, uint32_t *distances, uint32_t *order);

/* From port 1 up. */
#define EACH_PORT_OF(port, fabric, node)                                                           \
    for (uint32_t(port) = (fabric)->nodes.items[node].first_port + 1,                              \
        last_##port = (port)-1 + (fabric)->nodes.items[node].port_count;                           \
         (port) <= last_##port; (port)++)

bool check_is_switch_port(const struct fabric_check *check, uint32_t port);
bool check_is_inter_switch(const struct fabric_check *check, uint32_t port);
/* True at one end of each cable: the lower one, which a finding names first. */
bool check_is_first_end(const struct fabric_check *check, uint32_t port);
bool check_node_in_scope(const struct fabric_check *check, uint32_t node);
void check_mark_cable(struct fabric_check *check, uint32_t port, enum port_mark mark);
struct label check_name(const struct fabric_check *check, uint32_t node);
/* A switch's port 0 stands for the switch. */
struct place check_place(const struct fabric_check *check, uint32_t port);
struct label check_label(const struct fabric_check *check, uint32_t port);
/* What lies outside a run's scope becomes a note, and says so. */
struct finding *check_report(struct fabric_check *check, const char *kind, enum severity severity,
                             bool in_scope, const char *format, ...) PRINTF_LIKE(5, 6);
void check_add_cable(const struct fabric_check *check, struct finding *finding, uint32_t port);
/* Joins the labels of a finding's places, and says how many of total are left out. */
void check_detail_places(struct finding *finding, const char *lead, size_t total);
/* Appends to a text that may be NULL, after the separator unless it is. */
void check_append(char **text, const char *separator, const char *format, ...) PRINTF_LIKE(3, 4);

/* The checks, in the order in which they run. */
void assign_levels(struct fabric_check *check, struct graph *graph);
void mark_own_ports(struct fabric_check *check);
void mark_possible_paths(struct fabric_check *check, const struct graph *graph);
void check_cabling_plan(struct fabric_check *check);
void check_routes(struct fabric_check *check, const struct graph *graph);
void check_link_states(struct fabric_check *check, const struct graph *graph);
void check_addresses(struct fabric_check *check, const struct graph *graph);
void check_manager(struct fabric_check *check, const struct graph *graph);
void check_routing_engine(struct fabric_check *check);
void check_link_rates(struct fabric_check *check);
void check_rails(struct fabric_check *check);
void check_uniformity(struct fabric_check *check);
/* Returns whether the subnet keeps every rule of a fat tree. */
bool check_shape(struct fabric_check *check, const struct graph *graph);
void check_oversubscription(struct fabric_check *check, const struct graph *graph);

/* Marks the ports that cannot be reached for a reason other than the tables. */
void mark_inactive_ports(struct fabric_check *check);
void mark_duplicate_lids(struct fabric_check *check, const struct graph *graph);

#endif
