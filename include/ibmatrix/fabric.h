/* Nodes, links, rates and forwarding tables of one or more subnets. Touches nothing. */
#ifndef IBMATRIX_FABRIC_H
#define IBMATRIX_FABRIC_H

#include "ibmatrix/base.h"
#include "ibmatrix/traced_paths.h"

enum {
    LID_UNICAST_MAX = 0xbfff,
    NODE_PORTS_MAX = 253,
    PATH_HOPS_MAX = 64
};
/* Table entries that name no port: the switch drops the LID, or the entry was never read. */
enum {
    ROUTE_NONE = 255,
    ROUTE_UNKNOWN = 254
};

/* In order of rate. A set of speeds is a mask of 1 << speed. */
enum link_speed {
    SPEED_UNKNOWN,
    SPEED_SDR,
    SPEED_DDR,
    SPEED_QDR,
    SPEED_FDR10,
    SPEED_FDR,
    SPEED_EDR,
    SPEED_HDR,
    SPEED_NDR,
    SPEED_XDR,
    SPEED_COUNT
};
/* Both numbered as in PortInfo. */
enum port_state {
    PORT_UNKNOWN,
    PORT_DOWN,
    PORT_INIT,
    PORT_ARMED,
    PORT_ACTIVE
};
enum physical_state {
    PHYSICAL_UNKNOWN,
    PHYSICAL_SLEEP,
    PHYSICAL_POLLING,
    PHYSICAL_DISABLED,
    PHYSICAL_TRAINING,
    PHYSICAL_LINK_UP,
    PHYSICAL_RECOVERY
};
enum node_type {
    NODE_ADAPTER = 1,
    NODE_SWITCH,
    NODE_ROUTER
};

/* A port's index also names the link direction that it sends on. Zero means unknown throughout. */
struct fabric_port {
    uint64_t guid;
    uint32_t node;
    uint32_t peer; /* the port at the cable's other end, or NONE */
    uint16_t lid;  /* a switch has its LID on port 0 only */
    uint16_t sm_lid;
    uint16_t mtu_bytes;
    uint16_t speeds_supported, speeds_enabled; /* masks of 1 << enum link_speed */
    uint16_t lanes_supported, lanes_enabled;   /* masks of 1 << lanes */
    uint8_t number, lmc, lanes;
    uint8_t speed;          /* enum link_speed */
    uint8_t state;          /* enum port_state */
    uint8_t physical_state; /* enum physical_state */
    uint8_t data_lanes;     /* operational virtual lanes */
    uint8_t address[16];    /* traced: of this interface */
    bool is_sm;
    bool lid_unknown; /* the file gives none, so a lid of 0 does not mean unassigned */
    bool peer_silent; /* the link is up, but what lies behind it did not answer */
};

struct fabric_node {
    uint64_t guid; /* 0 in a Slurm topology, where only the name identifies */
    uint64_t system_guid;
    uint32_t vendor_id, device_id;
    uint32_t first_port; /* port N is ports.items[first_port + N], from 0 to port_count */
    uint16_t subnet;
    uint8_t type; /* enum node_type */
    uint8_t port_count;
    bool name_repeats; /* another node has this name; see fabric_mark_repeated_names */
    uint32_t route_count;
    uint8_t *routes; /* a switch's out port by LID; NULL when no table was read */
    char name[80];   /* the description, or the node name map's name for it; printable */
    char firmware[24];
};

enum subnet_extent {
    EXTENT_WHOLE,
    EXTENT_PARTIAL, /* the whole was wanted, but some of it did not answer */
    EXTENT_PATHS,   /* only what lies on the paths between a job's ports */
    EXTENT_OUTLINE, /* a Slurm topology: no GUIDs, LIDs or rates, and made-up port numbers */
    EXTENT_TRACED   /* routed Ethernet from traces: no LIDs or rates; made-up numbers and GUIDs */
};

struct fabric_subnet {
    uint64_t prefix;
    uint8_t extent;     /* enum subnet_extent */
    uint8_t master_sms; /* how many answered as master */
    bool sm_asked;      /* false from files, where master_sms means nothing */
    uint64_t master_sm_guids[4];
    uint64_t duplicate_guids[8]; /* GUIDs that discovery met on two different nodes or ports */
    uint8_t duplicate_guid_count;
};

/* Empty when zeroed. Adding a node moves the arrays, so keep indices rather than pointers. */
struct fabric {
    ARRAY(struct fabric_subnet) subnets;
    ARRAY(struct fabric_node) nodes;
    ARRAY(struct fabric_port) ports;
    struct map node_by_guid, port_by_guid;
    struct traced_paths traced;
};

uint32_t fabric_add_node(struct fabric *fabric, uint16_t subnet, enum node_type type, uint64_t guid,
                         unsigned port_count, const char *name);
void fabric_set_port_guid(struct fabric *fabric, uint32_t port, uint64_t guid);
void fabric_connect(struct fabric *fabric, uint32_t port, uint32_t peer);
/* Grows a switch's table to count entries; new ones hold fill. */
void fabric_size_routes(struct fabric *fabric, uint32_t node, uint32_t count, uint8_t fill);
/* Call after nodes were added or renamed. */
void fabric_mark_repeated_names(struct fabric *fabric);
void fabric_free(struct fabric *fabric);

/* For an EXTENT_OUTLINE subnet, built from the top down. A switch takes any number of children:
 * when its ports run out, it continues in another with the same name and parents. */
enum {
    OUTLINE_PARENTS_MAX = 64
};
uint32_t fabric_outline_add_switch(struct fabric *fabric, uint16_t subnet, const char *name);
void fabric_outline_hang_switch(struct fabric *fabric, uint32_t parent, uint32_t child);
/* Returns the host's port. The name must not point into the fabric. */
uint32_t fabric_outline_add_host(struct fabric *fabric, uint32_t leaf, const char *name);

/* Each gives NONE when there is no such thing. An adapter on two subnets is a node in each. */
uint32_t fabric_find_node(const struct fabric *fabric, uint64_t guid);
uint32_t fabric_find_port(const struct fabric *fabric, uint64_t port_guid);

/* The lower of two limits, where 0 stands for none. */
static inline double lesser_known(double a, double b)
{
    return a > 0 && (b <= 0 || a < b) ? a : b;
}

static inline struct fabric_node *fabric_node_of(const struct fabric *fabric, uint32_t port)
{
    return &fabric->nodes.items[fabric->ports.items[port].node];
}

/* These two give NONE likewise. */
static inline uint32_t fabric_port_of(const struct fabric *fabric, uint32_t node, unsigned number)
{
    if (node == NONE || number > fabric->nodes.items[node].port_count)
        return NONE;
    return fabric->nodes.items[node].first_port + number;
}

static inline uint32_t fabric_switch_of(const struct fabric *fabric, uint32_t host_port)
{
    uint32_t peer = host_port == NONE ? NONE : fabric->ports.items[host_port].peer;
    if (peer == NONE || fabric_node_of(fabric, peer)->type != NODE_SWITCH)
        return NONE;
    return fabric->ports.items[peer].node;
}

static inline bool fabric_is_traced(const struct fabric *fabric, uint32_t port)
{
    return port < fabric->ports.count &&
           fabric->subnets.items[fabric_node_of(fabric, port)->subnet].extent == EXTENT_TRACED;
}

/* A cabled adapter port that is not a switch's built-in aggregation node. */
bool fabric_is_host_port(const struct fabric *fabric, uint32_t port);
/* The port that has the LID, GUID and keys: a switch's port 0, or else the port itself. */
uint32_t fabric_addressed_port(const struct fabric *fabric, uint32_t port);
/* At either end of a cable. The link to an aggregation node is none. */
bool fabric_has_cable(const struct fabric *fabric, uint32_t port);
/* Seen to have no link, and not disabled on purpose. */
bool fabric_is_down_switch_port(const struct fabric *fabric, uint32_t port);
bool fabric_has_routes(const struct fabric *fabric);

/* A switch's out port for a LID, ROUTE_NONE or ROUTE_UNKNOWN. */
static inline uint8_t fabric_route(const struct fabric *fabric, uint32_t node, uint16_t lid)
{
    const struct fabric_node *owner = &fabric->nodes.items[node];
    if (lid < owner->route_count)
        return owner->routes[lid];
    bool whole_table = owner->routes && fabric->subnets.items[owner->subnet].extent != EXTENT_PATHS;
    return whole_table ? ROUTE_NONE : ROUTE_UNKNOWN;
}

enum path_end {
    PATH_ARRIVES,
    PATH_HOLE,       /* no entry, or one that names a port without a cable */
    PATH_LOOP,       /* comes back to a switch that it has left */
    PATH_WRONG_PORT, /* delivered to a port that does not own the LID */
    PATH_UNKNOWN     /* a table, a LID or a cable on the way is not known */
};

struct fabric_path {
    uint32_t links[PATH_HOPS_MAX]; /* sending ports, the source's first */
    unsigned count;
    enum path_end end;
    uint32_t last_node; /* where it arrived or stopped */
};

/* Follows the tables from one adapter port to the base LID of another, plus lid_offset. */
enum path_end fabric_trace(const struct fabric *fabric, uint32_t from, uint32_t to,
                           unsigned lid_offset, struct fabric_path *path);

/* A switch port's label on the front panel, such as 1/19/1 for port 37 of a Quantum-2. It is empty
 * where the panel shows the port's number, or the model is not known. */
struct panel_label {
    char text[24];
};
struct panel_label fabric_panel_label(const struct fabric_node *node, unsigned number);
/* The number of the port that has a label; 0 if there is none. */
unsigned fabric_panel_port(const struct fabric_node *node, const char *label);

/* True at one end of each cable: its host's, or else the first by name. A link to an aggregation
 * node lies inside a switch, and is no cable. */
bool fabric_starts_cable(const struct fabric *fabric, uint32_t port);
/* Whether a fabric that shows no cable on a port can be believed. The port may be NONE. */
bool fabric_shows_absence(const struct fabric *fabric, uint32_t port);
/* partner gives each node's index in the other fabric, or NONE. It is NULL where both fabrics
 * have the same nodes. */
uint32_t fabric_same_port(const struct fabric *from, const struct fabric *to,
                          const uint32_t *partner, uint32_t port);

struct cable_change {
    enum cable_change_kind {
        CABLE_KEPT,
        CABLE_MOVED, /* this end stayed, and the other is elsewhere */
        CABLE_LOST,
        CABLE_UNSEEN, /* the later fabric was not read there */
        CABLE_ADDED
    } kind;
    uint32_t before, after; /* one end's port in each fabric, or NONE */
};
typedef ARRAY(struct cable_change) cable_change_list;
/* Lists every cable of either fabric once. The maps of nodes are as for fabric_same_port. */
void fabric_compare_cables(const struct fabric *before, const struct fabric *after,
                           const uint32_t *node_after, const uint32_t *node_before,
                           cable_change_list *changes);

const char *link_speed_name(enum link_speed speed);
const char *port_state_name(enum port_state state);
/* Decode the width and MTU codes that PortInfo and verbs share; 0 for a code that means nothing. */
unsigned link_lanes(unsigned width_code);
unsigned link_mtu_bytes(unsigned mtu_code);
/* Data rates, after line coding and before packet headers; 0 when unknown. */
double link_gbps(enum link_speed speed, unsigned lanes);
double fabric_link_gbps(const struct fabric *fabric, uint32_t port);

/* Over the directions of cables between switches. link_load is by port, and may be NULL. */
struct trunk_loads {
    uint64_t least, most, total;
    size_t directions, unused;
};
struct trunk_loads fabric_trunk_loads(const struct fabric *fabric, const uint64_t *link_load);

/* For sending between processes of one build. The caller frees the bytes. */
void *fabric_pack(const struct fabric *fabric, size_t *size);
/* Appends the packed subnets to those that the fabric has. */
void fabric_unpack(struct fabric *fabric, const void *bytes);

#endif
