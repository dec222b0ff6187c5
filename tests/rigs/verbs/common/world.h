// The state of a simulated fabric, which every process of the rig maps from one sparse file.
// Entry 0 of each table is unused, so that index 0 means none.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    MAX_NODES = 1 << 15,
    MAX_PORTS = 1 << 18,
    MAX_SWITCHES = 1 << 12,
    MAX_PROCESSES = 1 << 14,
    MAX_QPS = 1 << 15,
    MAX_REGIONS = 1 << 16,
    MAX_QUEUE_DEPTH = 1 << 13,
    MAX_HOPS = 96,
    UNICAST_LIDS = 0xc000,
    PKEY_SLOTS = 8,
    GID_SLOTS = 16,
    NO_ROUTE = 255,
};

enum {
    PORT_DOWN = 1,
    PORT_ACTIVE = 4,
    PHYS_LINK_UP = 5
};

enum {
    ALIVE,
    DEAD_TO_DATA,
    DEAD_TO_ALL
};

struct node {
    uint64_t guid;
    uint32_t first_port; // port 0, which only a switch uses
    uint32_t port_count;
    uint32_t table;             // a switch's forwarding table
    uint32_t pcie_out, pcie_in; // an adapter's PCIe link, as two extra ports
    uint64_t m_key;
    uint32_t max_qp, max_qp_wr, max_cqe, max_inline;
    uint32_t min_ack_timeout;
    uint32_t qp_command_ns;
    _Atomic uint32_t qps;
    _Atomic uint32_t doorbell, sleepers;
};

// A port, and the direction of its link that leaves it.
struct port {
    uint32_t node, number, peer;

    // Copied from ibsim's answers.
    uint32_t lid, lmc, sm_lid, state, phys_state;
    uint32_t width, speed; // as verbs codes
    double bytes_per_ns;

    uint32_t mtu_cap;
    uint32_t is_ethernet, is_virtual, is_manager;
    uint32_t supported_widths, supported_speeds, supported_ext_speeds; // 0: what is enabled
    uint16_t pkeys[PKEY_SLOTS];
    uint8_t gids[GID_SLOTS * 16];
    uint8_t gid_types[GID_SLOTS];

    uint32_t dead, max_payload, delay_ns, overload_flows;
    double slowdown, loss, overload_loss, noise, corruption;
    double busy; // the share that other jobs take
    uint64_t busy_since_ns;

    _Atomic uint64_t xmit_bytes, xmit_packets, rcv_bytes, rcv_packets, xmit_wait;
    _Atomic uint64_t symbol_errors, rcv_errors, relay_errors, xmit_discards, link_downed;
    _Atomic uint64_t link_recoveries;

    // Under flow_lock.
    uint32_t flows;
    double unsettled_weight, spare_bytes_per_ns;

    uint32_t mad_service_ns;
    uint64_t mads_served_ns;
};

struct process {
    int32_t pid;
    char host[64];
    char program[16];
    _Atomic uint64_t qps_made, qp_commands, bytes_sent, smps_sent, mads_sent, sets_sent;
};

struct hop {
    uint32_t port;
    float weight; // the share of a flow's bytes that leave by this port
};

// A queue pair's bytes on the wire: `served` of `queued` at `anchor_ns`, and rising.
struct flow {
    double queued, served, bytes_per_ns, anchor_ns;
    bool active, settled;
    uint32_t hop_count;
    struct hop hops[MAX_HOPS];
};

struct receive {
    uint64_t wr_id, address, due_ns;
    uint32_t length, lkey, status, opcode, flags, immediate;
    _Atomic uint64_t filled; // this entry's place in the queue plus one, once it has an outcome
};

// What a requester in another process must know of a queue pair.
struct endpoint {
    _Atomic int32_t pid;
    _Atomic uint32_t state;
    uint32_t number, uses, port, domain, access, pkey, mtu, rnr_timer;
    uint32_t peer_number, peer_lid, path_bits, is_global, gid_index, expected_psn;
    uint8_t peer_gid[16];
    uint32_t receive_depth;
    _Atomic uint64_t receives_posted, receives_taken;
    struct flow flow;
};

struct region {
    _Atomic int32_t pid;
    uint32_t key, uses, domain, access;
    uint64_t address, iova, length;
};

struct world {
    int32_t launcher_pid;
    uint32_t node_count, spray;
    _Atomic uint32_t process_count, domain_count;
    _Atomic uint64_t bytes_sent;

    _Atomic int32_t flow_lock;
    uint32_t flow_count;
    uint32_t flows[MAX_QPS];

    struct node nodes[MAX_NODES];
    struct port ports[MAX_PORTS];
    struct process processes[MAX_PROCESSES];
    struct endpoint endpoints[MAX_QPS];
    struct region regions[MAX_REGIONS];
    uint8_t tables[MAX_SWITCHES][UNICAST_LIDS];
    struct receive receives[MAX_QPS][MAX_QUEUE_DEPTH];
};

extern struct world *world;

// Maps the world of the fabric that $VERBS_FABRIC names, or aborts.
void world_map(void);
uint64_t clock_ns(void);
// Has the calling thread woken on time, also on a busy machine.
void wake_promptly(void);
// True with the given probability.
bool chance(double probability);
// Rounds up or down at random, so that the mean is kept.
uint64_t round_randomly(double value);

static inline struct port *port_at(uint32_t index)
{
    return &world->ports[index];
}

static inline struct node *node_of(const struct port *port)
{
    return &world->nodes[port->node];
}

static inline uint32_t lesser(uint32_t a, uint32_t b)
{
    return a < b ? a : b;
}

static inline uint32_t port_mtu(const struct port *port)
{
    return port->peer ? lesser(port->mtu_cap, port_at(port->peer)->mtu_cap) : port->mtu_cap;
}

static inline uint32_t mtu_code(uint32_t bytes)
{
    return __builtin_ctz(bytes) - 7;
}

static inline uint64_t port_guid(const struct port *port)
{
    return node_of(port)->guid + (node_of(port)->table ? 0 : port->number);
}

// What other jobs and a fault leave of the link.
static inline double port_capacity(const struct port *port)
{
    return port->bytes_per_ns * (1 - port->slowdown) * (1 - port->busy);
}

// Two limited members of a partition cannot talk.
static inline bool pkeys_match(uint32_t a, uint32_t b)
{
    return (a & 0x7fff) && (a & 0x7fff) == (b & 0x7fff) && ((a | b) & 0x8000);
}
