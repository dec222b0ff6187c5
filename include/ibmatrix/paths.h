/* Where a pair's traffic goes, which components it meets, and how fast it should be. The planner
 * and the diagnosis share this. Touches nothing.
 *
 * A link is one direction of a cable. Links are numbered as the fabric's ports that send on them;
 * after those come two for each roster port, which stand in where its cable is unknown. */
#ifndef IBMATRIX_PATHS_H
#define IBMATRIX_PATHS_H

#include "ibmatrix/findings.h"
#include "ibmatrix/settings.h"
#include "ibmatrix/words.h"

/* All that can be at fault. */
enum component_kind {
    COMPONENT_LINK,
    COMPONENT_CABLE, /* numbered as the lower of its two links */
    COMPONENT_SWITCH,
    COMPONENT_ADAPTER,     /* only one that has several ports; numbered as its first */
    COMPONENT_HOST,        /* only one that has several adapters; likewise */
    COMPONENT_UPLINKS_OUT, /* whichever links lead out of a leaf */
    COMPONENT_UPLINKS_IN,
    COMPONENT_UPLINKS,        /* both ways */
    COMPONENT_ROUTES_TO_PORT, /* unknown paths from other leaves to one port */
    COMPONENT_LEAF_PAIR,      /* unknown paths between two leaves */
    COMPONENT_TRUNKS,         /* all of a network's inter-switch links */
    COMPONENT_NETWORK,
    COMPONENT_KIND_COUNT
};
enum {
    PATH_COMPONENTS_MAX = 3 * PATH_HOPS_MAX + 16,
    LINK_COMPONENTS_MAX = 8
};

struct path_port {
    uint32_t send, receive;                /* its links */
    uint32_t leaf;                         /* an index into leaves, or NONE */
    uint32_t adapter, host, network, pcie; /* each named by the first roster port that shares it */
    uint16_t lid;                          /* as the fabric has it; 0 without a cable */
    bool adapter_has_others, host_has_others, pcie_has_others;
};

struct path_leaf {
    uint32_t node;
    uint32_t port_count; /* of those that are tested */
    float uplink_gbps;   /* of its fastest */
};

struct paths {
    const struct fabric *fabric;
    const struct roster *roster;
    const struct settings *settings;
    bool tables_hold; /* false under adaptive routing, or when the tables changed */
    uint32_t link_count;
    struct path_port *ports; /* by roster port */
    uint32_t *owner;         /* by link: the roster port at either end, or NONE */
    uint32_t *leaf_of;       /* by node: an index into leaves, or NONE */
    ARRAY(struct path_leaf) leaves;
    uint32_t first[COMPONENT_KIND_COUNT + 1]; /* where each kind's numbers start */
    struct link_ends *link_ends;
    struct path_tracer *tracer;
    struct pair_choice *traced; /* by link, from traced_starts[link] to the next link's start */
    uint32_t *traced_starts;    /* NULL without traced paths */
};

struct path {
    struct pair pair;
    uint32_t links[PATH_HOPS_MAX + 1]; /* the ports' own links, then those between switches */
    unsigned count;                    /* 0 within one host's memory */
    unsigned certain;                  /* the first so many are surely crossed */
    unsigned guessed;  /* the last so many of those are so only if the path is dead */
    unsigned hops;     /* as far as known */
    enum path_end end; /* by the tables */
    bool known;        /* it crosses no link but those that are certain */
    float trunk_gbps;  /* the slowest link between switches; 0 when unknown */
};

void paths_build(const struct fabric *fabric, const struct roster *roster,
                 const struct settings *settings, bool tables_hold, struct paths *paths);
void paths_free(struct paths *paths);
/* Follows the tables or the traces, or the cabling where it leaves no choice. choice is a LID
 * offset on InfiniBand, and picks the flow label on RoCE. */
void paths_trace(const struct paths *paths, struct pair pair, unsigned choice, struct path *path);

struct pair_choice {
    struct pair pair;
    uint8_t choice;
};
struct pair_choice_span {
    const struct pair_choice *items;
    size_t count;
};
/* The traced paths that are known to cross a link; none outside a traced subnet. */
struct pair_choice_span paths_traced_across(const struct paths *paths, uint32_t link);
/* Whether any of those is known from end to end. */
bool paths_cross_wholly(const struct paths *paths, uint32_t link);
/* Replaces a pair and its choice by a traced path, drawn at random from those that cross the link
 * or, for NONE, that meet the pair's own. False, with no change, where there is none. */
bool paths_draw_traced(const struct paths *paths, uint32_t link, uint64_t *random,
                       struct pair *pair, uint8_t *choice);

/* Sorts roster ports by LID. A walk of all routes to each is several times faster in that order,
 * since neighbouring LIDs share the tables' cache lines. */
void paths_sort_by_lid(const struct paths *paths, uint16_t *ports, size_t count);
/* Marks the links that some pair of tested ports is known to be routed over, on any of its paths.
 */
void paths_mark_routed_links(const struct paths *paths, bool *routed);

/* The healthy payload rate of a stream; 0 when unknown. The two limits may be 0 for none. */
double path_expected_gbps(const struct roster *roster, const struct settings *settings,
                          struct pair pair, double trunk_gbps, double pcie_gbps);

/* Each returns how many it wrote. A path may list a component twice. */
unsigned path_components(const struct paths *paths, const struct path *path, uint32_t *components);
/* Those that a link is part of or leads into, itself included. */
unsigned link_components(const struct paths *paths, uint32_t link, uint32_t *components);
/* The one or two links of a link or a cable; none for any other component. */
unsigned component_links(const struct paths *paths, uint32_t component, uint32_t links[2]);
/* The first roster port of an adapter or host, or the one at a link or cable; else NONE. */
uint32_t component_port(const struct paths *paths, uint32_t component);
/* What unknown paths list in place of a link or cable between switches; else NONE. */
uint32_t component_spread_over(const struct paths *paths, uint32_t component);
/* COMPONENT_KIND_COUNT for a number beyond the last kind's. */
enum component_kind component_kind(const struct paths *paths, uint32_t component);

struct words component_name(const struct paths *paths, uint32_t component);
void component_places(const struct paths *paths, uint32_t component, place_list *places);
struct words pair_name(const struct paths *paths, struct pair pair);
struct place port_place(const struct paths *paths, uint32_t roster_port);

static inline uint32_t component_id(const struct paths *paths, enum component_kind kind,
                                    uint32_t index)
{
    return paths->first[kind] + index;
}

static inline uint32_t component_index(const struct paths *paths, uint32_t component)
{
    return component - paths->first[component_kind(paths, component)];
}

static inline uint32_t component_count(const struct paths *paths)
{
    return paths->first[COMPONENT_KIND_COUNT];
}

/* False for a stand-in, and for a port without a cable. */
static inline bool link_is_cabled(const struct paths *paths, uint32_t link)
{
    return link < paths->fabric->ports.count && paths->fabric->ports.items[link].peer != NONE;
}

static inline bool link_is_trunk(const struct paths *paths, uint32_t link)
{
    return link_is_cabled(paths, link) && fabric_switch_of(paths->fabric, link) != NONE &&
           fabric_node_of(paths->fabric, link)->type == NODE_SWITCH;
}

/* Whether it can be told which pairs' paths cross a link between switches. */
static inline bool link_has_known_routes(const struct paths *paths, uint32_t link)
{
    return paths->tables_hold && (fabric_is_traced(paths->fabric, link)
                                      ? paths->fabric->traced.all.count > 0
                                      : fabric_node_of(paths->fabric, link)->routes != NULL);
}

static inline uint32_t link_opposite(const struct paths *paths, uint32_t link)
{
    uint32_t cabled = (uint32_t)paths->fabric->ports.count;
    if (link >= cabled)
        return cabled + ((link - cabled) ^ 1);
    return link_is_cabled(paths, link) ? paths->fabric->ports.items[link].peer : link;
}

static inline uint32_t link_cable(const struct paths *paths, uint32_t link)
{
    return component_id(paths, COMPONENT_CABLE, LESSER(link, link_opposite(paths, link)));
}

/* Whether the tables lose it, which the fabric's checks report. */
static inline bool path_is_broken(const struct path *path)
{
    return path->end != PATH_ARRIVES && path->end != PATH_UNKNOWN;
}

/* For a path that carried traffic: its trace met no dead link, and only lost its answers. */
static inline void path_drop_guesses(struct path *path)
{
    path->count -= path->guessed;
    path->certain -= path->guessed;
    path->known &= !path->guessed;
    path->guessed = 0;
}

/* Whether it has no trace, in a subnet where other paths have. */
static inline bool path_lacks_trace(const struct paths *paths, const struct path *path)
{
    return paths->traced_starts && !path->known && path->certain <= 2 &&
           fabric_is_traced(paths->fabric, path->links[0]);
}

#endif
