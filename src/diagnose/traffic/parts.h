/* Numbers everything that can be blamed, and says which of those a pair's traffic touches.
 * A route lists basic parts; the others are groups of basic parts. */
#ifndef DIAGNOSE_PARTS_H
#define DIAGNOSE_PARTS_H

#include "ibmatrix/record.h"

enum part_kind {
    PART_LINK,      /* one direction: a fabric port, then two for each port of unknown cabling */
    PART_LEAF_OUT,  /* whichever trunks lead out of a leaf */
    PART_LEAF_IN,   /* whichever trunks lead into it */
    PART_LEAF_PAIR, /* whatever lies between two leaves, one way, where the path is unknown */
    PART_CABLE,     /* the first of the groups */
    PART_LEAF_TRUNKS,
    PART_LEAF_PAIR_BOTH,
    PART_SWITCH,
    PART_ADAPTER, /* only one that has several ports */
    PART_HOST,    /* only one that has several adapters */
    PART_TRUNKS,  /* all of a network's */
    PART_NETWORK,
    PART_ENTRY, /* a switch's table entry for one port; numbered only once it is suspected */
    PART_KIND_COUNT
};
enum {
    PART_GROUPS_MAX = 5,
    ROUTE_PARTS_MAX = PATH_HOPS_MAX + 5
};

struct parts_port {
    uint32_t send, receive;          /* its links */
    uint32_t leaf;                   /* an index into leaves, or NONE */
    uint32_t adapter, host, network; /* each named by its first roster port */
};

struct parts_leaf {
    uint32_t node, network;
    float trunk_gbps; /* its fastest trunk */
};

struct parts {
    const struct record *record;
    const struct fabric *fabric;
    bool has_tables;
    bool tables_hold; /* false under adaptive routing, or when the tables changed */
    uint32_t first[PART_KIND_COUNT];
    struct parts_port *ports; /* by roster port */
    uint32_t *owner;          /* by link: the roster port at either end, or NONE */
    uint32_t *leaf_of;        /* by node: an index into leaves, or NONE */
    uint8_t *members;         /* by roster port: which of PART_ADAPTER and PART_HOST it heads */
    ARRAY(struct parts_leaf) leaves;
    struct tree_place *tree; /* by node */
    struct trunk_path *cache;
    uint32_t cache_mask;
};

struct route {
    struct pair pair;
    uint32_t parts[ROUTE_PARTS_MAX];
    unsigned count;         /* the parts that the traffic certainly crosses */
    unsigned nominal_count; /* after those come trunks that only the tables claim */
    unsigned hops;          /* links on the way, as far as known; 0 within one host's memory */
    bool broken;            /* the tables do not deliver it */
    bool known;             /* every link is among the first count parts */
    float trunk_gbps;       /* the slowest trunk; 0 when unknown */
};

void parts_build(const struct record *record, bool tables_hold, struct parts *parts);
void parts_free(struct parts *parts);
void parts_route(const struct parts *parts, struct pair pair, struct route *route);

/* The groups to which a basic part belongs. Returns how many. */
unsigned parts_groups(const struct parts *parts, uint32_t basic, uint32_t *groups);
bool parts_contains(const struct parts *parts, uint32_t part, uint32_t basic);
enum part_kind parts_kind(const struct parts *parts, uint32_t part);
/* The one or two links of a PART_LINK or PART_CABLE. Returns how many: 0 for any other part. */
unsigned parts_links(const struct parts *parts, uint32_t part, uint32_t links[2]);
/* The same link, trunks or pair of leaves in the other direction. */
uint32_t parts_opposite(const struct parts *parts, uint32_t basic);

/* For parts.c. */
void routes_prepare(struct parts *parts);

static inline uint32_t parts_id(const struct parts *parts, enum part_kind kind, uint32_t index)
{
    return parts->first[kind] + index;
}

static inline uint32_t parts_index(const struct parts *parts, uint32_t part)
{
    return part - parts->first[parts_kind(parts, part)];
}

static inline uint32_t parts_link_count(const struct parts *parts)
{
    return parts->first[PART_LINK + 1];
}

static inline uint32_t parts_basic_count(const struct parts *parts)
{
    return parts->first[PART_CABLE];
}

static inline uint32_t parts_count(const struct parts *parts)
{
    return parts->first[PART_ENTRY];
}

/* Whether a basic part is a link of the fabric, rather than a stand-in or a set of trunks. */
static inline bool parts_is_cabled(const struct parts *parts, uint32_t part)
{
    return part < parts->fabric->ports.count && parts->fabric->ports.items[part].peer != NONE;
}

static inline bool parts_paths_known(const struct parts *parts)
{
    return parts->tables_hold && parts->has_tables;
}

/* A network, switch, host or adapter: its links are alike unless one has a fault of its own. */
static inline bool parts_is_whole(const struct parts *parts, uint32_t part)
{
    enum part_kind kind = parts_kind(parts, part);
    return kind == PART_NETWORK || (kind >= PART_SWITCH && kind <= PART_HOST);
}

static inline bool route_crosses(const struct route *route, uint32_t part)
{
    for (unsigned i = 0; i < route->count; i++)
        if (route->parts[i] == part)
            return true;
    return false;
}

static inline struct pair pair_of(const struct measurement *measurement)
{
    return (struct pair){measurement->src, measurement->dst};
}

#endif
