/* The hosts and ports of a job, with what each host found out about its own set-up. */
#ifndef IBMATRIX_ROSTER_H
#define IBMATRIX_ROSTER_H

#include "ibmatrix/fabric.h"
#include "ibmatrix/settings.h"

enum {
    ROSTER_PORTS_MAX = 65535,
    HOST_NAME_SIZE = 80,
    DEVICE_NAME_SIZE = 64
};
enum {
    PKEYS_MAX = 32,
    PCIE_HOPS_MAX = 8,
    HOST_ADDRESSES_MAX = 32,
    PKEY_FULL_MEMBER = 0x8000
};

enum link_layer {
    LAYER_INFINIBAND,
    LAYER_ETHERNET,
    LAYER_MPI
};

/* Why a port takes no part in the tests. */
enum port_trouble {
    TROUBLE_NONE,
    TROUBLE_NO_DEVICE_NODE, /* in sysfs, but it cannot be opened */
    TROUBLE_PERMISSION,
    TROUBLE_DOWN,
    TROUBLE_NOT_CONFIGURED, /* link up, but not Active */
    TROUBLE_NO_GID,
    TROUBLE_NO_PKEY,
    TROUBLE_MEMLOCK,
    TROUBLE_VERBS, /* any other failure to set up; see trouble_detail */
    /* These two are sound, but no part of the fabric. They are left out unless --device names
     * them. */
    TROUBLE_FRONT_END,
    TROUBLE_NVLINK,
    /* What --memory gpu lacks. */
    TROUBLE_NO_GPU,
    TROUBLE_NO_GPU_DRIVER,
    TROUBLE_NO_GPUDIRECT,
    TROUBLE_GPU_TOPOLOGY, /* NCCL_TOPO_FILE cannot be read */
    TROUBLE_GPU           /* the driver refused the GPU; see trouble_detail */
};

/* What lies between an adapter and its GPU. */
enum gpu_path {
    GPU_PATH_UNKNOWN,
    GPU_PATH_SWITCH, /* only PCIe switches */
    GPU_PATH_CPU,
    GPU_PATH_SOCKETS /* the link between two CPUs as well */
};

/* How the adapter was given the GPU's memory. */
enum gpu_access {
    GPU_ACCESS_NONE,
    GPU_ACCESS_DMA_BUF,
    GPU_ACCESS_PEERMEM
};

struct pcie_hop {
    char address[16];
    float gigatransfers, gigatransfers_max;
    uint8_t lanes, lanes_max;
};

/* Plain data, since it travels between ranks. Zero or empty means unknown unless noted. */
struct roster_port {
    char host[HOST_NAME_SIZE], device[DEVICE_NAME_SIZE];
    uint8_t number;
    uint64_t node_guid;

    /* Rank 0 reads what follows for every pair, so it is kept together. It works out these five. */
    uint32_t rank;
    bool named;           /* by --pairs, as a port rather than through its host */
    uint32_t network;     /* ports that can be expected to reach each other share one */
    uint32_t rail;        /* ports that are tested against each other share one; NONE: untested */
    uint32_t fabric_port; /* or NONE */

    float pcie_gbps;         /* the estimated payload ceiling of its PCIe path */
    bool has_verbs, has_mad; /* has_mad: InfiniBand, and this user can open its umad device */
    uint64_t guid;
    uint8_t layer; /* enum link_layer */
    uint8_t state, physical_state, speed, lanes, lmc;
    uint16_t lid, sm_lid, mtu_bytes;
    float link_gbps; /* data rate; an Ethernet port has this but no speed */
    uint8_t gid[16];
    uint16_t gid_index;
    uint8_t gid_network_bits; /* RoCE: how much of the GID names its IP network */
    bool needs_grh;
    uint8_t pkey_count;
    uint16_t pkeys[PKEYS_MAX], pkey_indices[PKEYS_MAX]; /* the table's valid entries */
    uint32_t vendor_id, device_id, max_queue_pairs;
    char firmware[64];

    char mad_detail[120]; /* why has_mad is false */
    uint8_t trouble;      /* enum port_trouble */
    char trouble_detail[160];
    uint64_t memlock_limit_bytes, memlock_needed_bytes; /* the limit is UINT64_MAX for none */

    uint8_t pcie_hop_count;
    struct pcie_hop pcie[PCIE_HOPS_MAX]; /* the adapter first, then each bridge above it */
    char pcie_bottleneck[16];            /* ports of a host with the same one share pcie_gbps */
    int16_t numa_node;                   /* -1 when unknown */
    bool bound_far;                      /* no CPU near the adapter was allowed */
    char interface[16], interface_address[48]; /* IPoIB, or the Ethernet interface of RoCE */
    bool interface_up;
    bool has_default_route;      /* an Ethernet port that carries the host's */
    bool answers_arp_for_others; /* its interface, for the addresses of the host's other ones */

    /* Only with --memory gpu. */
    char gpu[16];       /* its PCI address; ports of a host may share one */
    uint8_t gpu_path;   /* enum gpu_path */
    uint8_t gpu_access; /* enum gpu_access */
    float gpu_gbps;     /* the estimated payload ceiling of the GPU's PCIe link at its best */

    char name[176]; /* host:device:port, unique in the roster; from rank 0 */
};

struct roster_host {
    char name[HOST_NAME_SIZE];
    bool absent; /* named by --hosts, but no rank ran there */
    uint16_t gpu_count;
    /* Its first rank's --device, if that is not rank 0's. "^", which leaves out nothing, is none.
     */
    char devices[DEVICE_LIST_SIZE];
    /* Its IP addresses, with IPv4 mapped into IPv6. They serve --hosts, and are not saved. */
    uint8_t address_count, addresses[HOST_ADDRESSES_MAX][16];
};

/* Ports that have trouble are listed too. A host may have no port. */
struct roster {
    ARRAY(struct roster_host) hosts;
    ARRAY(struct roster_port) ports;
};

/* Two indices into the roster's ports. */
struct pair {
    uint16_t src, dst;
};
typedef ARRAY(struct pair) pair_list;

static inline struct pair pair_reversed(struct pair pair)
{
    return (struct pair){pair.dst, pair.src};
}

/* The same for both directions. */
static inline uint32_t pair_connection_key(struct pair pair)
{
    return (uint32_t)LESSER(pair.src, pair.dst) << 16 | GREATER(pair.src, pair.dst);
}

static inline bool roster_pair_is_tested(const struct roster *roster, size_t src, size_t dst)
{
    const struct roster_port *ports = roster->ports.items;
    return src != dst && ports[src].rail != NONE && ports[src].rail == ports[dst].rail;
}

static inline bool roster_port_is_left_out(const struct roster_port *port)
{
    return port->trouble == TROUBLE_FRONT_END || port->trouble == TROUBLE_NVLINK;
}

/* Sets the port's trouble and its detail. Always returns false, and keeps errno. */
bool roster_port_fail(struct roster_port *port, enum port_trouble trouble, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* The same for a call that has set errno, as TROUBLE_VERBS. */
bool roster_port_fail_call(struct roster_port *port, const char *call);

/* Puts hosts and ports in natural order and gives each port its name. */
void roster_sort_and_name(struct roster *roster);
/* The index after the last port of this port's host, in a sorted roster. */
size_t roster_host_end(const struct roster *roster, size_t port);
/* The same for RoCE ports of one IP network, and 0 where the address shows nothing. */
uint64_t roster_ip_network(const struct roster_port *port);
/* Marks the ports that connect hosts to the site's network rather than to the fabric. */
void roster_leave_out_front_ends(struct roster *roster, const struct settings *settings);
/* Marks the RoCE ports that have only a link-local GID, where most of their siblings have an IP
 * address. They could reach none of those. */
void roster_find_missing_addresses(struct roster *roster);
/* Sets each fabric_port, by GUID. An outline is matched by host name instead, and gains a node
 * for each further port of a host. */
void roster_place(struct roster *roster, struct fabric *fabric);
/* Every host port of the fabric, placed, with one rail for each subnet. */
void roster_from_fabric(struct roster *roster, const struct fabric *fabric);
/* For --rails same: where hosts have several ports on a network, divides it into a rail for each.
 */
void roster_split_rails_by_device(struct roster *roster);
/* Finds a partition over which two ports can talk, and each one's index of it. wanted is a P_Key,
 * or 0 for any. */
bool roster_common_pkey(const struct roster_port *a, const struct roster_port *b, uint16_t wanted,
                        uint16_t *index_a, uint16_t *index_b);
/* How many LIDs every tested port has, by the lowest LMC among them. */
unsigned roster_lids_each(const struct roster *roster);
/* Payload as a share of the data rate between two ports; mtu_bytes lowers their MTU unless 0. */
double roster_payload_share(const struct roster_port *a, const struct roster_port *b,
                            unsigned mtu_bytes);
void roster_free(struct roster *roster);

#endif
