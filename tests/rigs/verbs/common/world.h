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
    HOST_HOPS = 4, // of those, the PCIe links of adapters and GPUs
    UNICAST_LIDS = 0xc000,
    PKEY_SLOTS = 8,
    GID_SLOTS = 16,
    NO_ROUTE = 255,
    MODULE_TEXT_BYTES = 16,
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

enum spray {
    SPRAY_NOTHING,
    SPRAY_PLAIN_WRITES,
    SPRAY_BUT_ONE_SL,
    SPRAY_ALL,
    SPRAY_HIDDEN_PIN, // plain writes, and the rest keeps to a path that the tables do not show
};

// Those of an adapter's hw_counters that can rise here.
enum hw_counter {
    HW_DUPLICATE_REQUEST,
    HW_IMPLIED_NAK,
    HW_ACK_TIMEOUT,
    HW_OUT_OF_BUFFER,
    HW_OUT_OF_SEQUENCE,
    HW_SEQUENCE_NAK,
    HW_REQUEST_ERROR,
    HW_REQUEST_FLUSH,
    HW_RNR_NAK,
    HW_ADAPTIVE_RESEND,
    HW_WRITES_RECEIVED,
    HW_ECN_MARKED,
    HW_CNP_SENT,
    HW_CNP_HANDLED,
    HW_COUNTERS
};

// How a node takes queries for its registers.
enum registers {
    REGISTERS_ON,
    REGISTERS_NONE,       // and GeneralInfo says so
    REGISTERS_REFUSED,    // though GeneralInfo offers them
    REGISTERS_SILENT,     // likewise
    REGISTERS_ALL_SILENT, // to GeneralInfo too
    REGISTERS_OLD,        // only by the chip's own port numbers, and with power in whole dBm
};

enum fec_counters {
    FEC_COUNTERS_ON,
    FEC_COUNTERS_REFUSED,
    FEC_COUNTERS_SILENT
};

struct link_load {
    uint32_t flows, sprayed_flows;
    double pinned_bytes_per_ns; // what the flows that cannot be steered away would like
};

struct node {
    uint64_t guid;
    uint32_t first_port; // port 0, which only a switch uses
    uint32_t port_count;
    uint32_t table;             // a switch's forwarding table
    uint32_t pcie_out, pcie_in; // an adapter's PCIe link, as two extra ports
    uint32_t gpu_out, gpu_in;   // likewise the way from and to its GPU
    uint32_t gpu_bus;
    uint64_t m_key, vs_key;
    uint32_t device_id, registers, fec_counters;
    uint32_t max_qp, max_qp_wr, max_cqe, max_inline;
    uint32_t min_ack_timeout;
    uint32_t qp_command_ns;
    uint32_t has_wide_counters;
    uint32_t qp_cap_above_bytes; // with larger messages one QP gets only qp_share of its port
    double qp_share;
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

    double shortfall;                  // by which even a sound link misses its rate
    uint32_t shown_width, shown_speed; // what verbs reports instead, unless 0
    uint32_t is_unassigned;            // a virtual function that the subnet manager has not set up

    uint32_t mtu_cap;
    uint32_t is_ethernet, is_virtual, is_manager, is_multi_plane;
    uint32_t supported_widths, supported_speeds, supported_ext_speeds; // 0: what is enabled
    uint16_t pkeys[PKEY_SLOTS];
    uint8_t gids[GID_SLOTS * 16];
    uint8_t gid_types[GID_SLOTS];

    // Read these with FAULT.
    uint32_t dead, max_payload, delay_ns, overload_flows;
    double slowdown, loss, overload_loss, noise, corruption;
    double flaky_share; // of the time slices in which they apply; 0 for always
    uint64_t flaky_seed;

    // Bit errors on the way to the peer: their rates since ber_since_ns, and their numbers before.
    double raw_ber, bad_block_share, fec_loss, raw_errors_before, bad_blocks_before;
    uint64_t ber_since_ns;

    // The plug in this port. Zeros stand for an ordinary one's values.
    char module_vendor[MODULE_TEXT_BYTES], module_part[MODULE_TEXT_BYTES];
    char module_serial[MODULE_TEXT_BYTES];
    uint32_t module_kind, module_metres;
    double module_celsius, module_rx_microwatts;

    double busy; // the share that other jobs take
    uint64_t busy_since_ns;

    _Atomic uint64_t xmit_bytes, xmit_packets, rcv_bytes, rcv_packets, xmit_wait;
    _Atomic uint64_t symbol_errors, rcv_errors, relay_errors, xmit_discards, link_downed;
    _Atomic uint64_t link_recoveries, remote_errors, integrity_errors, buffer_overruns;
    _Atomic uint64_t xmit_constraint_errors, rcv_constraint_errors, vl15_dropped;
    double uncounted; // the share of bytes that the data counters miss

    _Atomic uint64_t hw_counters[HW_COUNTERS], hw_cached[HW_COUNTERS], hw_cached_jiffies;
    uint32_t lifespan_ms;

    // Written under flow_lock.
    struct link_load load, next;
    double unsettled_weight, spare_bytes_per_ns, held_bytes_per_ns;

    uint32_t mad_service_ns;
    uint64_t mads_served_ns;
};

struct process {
    int32_t pid;
    char host[64];
    char program[16];
    _Atomic uint64_t qps_made, qp_commands, bytes_sent, smps_sent, mads_sent, sets_sent;
    _Atomic uint64_t registers_asked, clears_sent;
};

struct hop {
    uint32_t port;
    float weight; // the share of a flow's bytes that leave by this port
};

// A queue pair's bytes on the wire: `served` of `queued` at `anchor_ns`, and rising.
struct flow {
    double queued, served, bytes_per_ns, anchor_ns;
    double counted;          // of `served`, what the links' counters have been told
    double packets_per_byte; // and what those count for each byte on the wire
    double counted_per_byte;
    double most_bytes_per_ns; // the queue pair's own limit
    double lone_bytes_per_ns;
    bool active, settled, is_sprayed;
    uint32_t hop_count, bottleneck;
    struct hop hops[MAX_HOPS];   // in the order in which a pinned flow crosses them
    double capacities[MAX_HOPS]; // from which its rate was worked out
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
    uint32_t gpu_bus; // 0 for host memory
    uint64_t address, iova, length;
};

struct world {
    int32_t launcher_pid;
    uint32_t node_count; // those that ibsim has; lines may add more
    uint32_t spray, pinned_sl, back_pressure;
    uint64_t flaky_slice_ns, started_ns;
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

// A number from 0 up to 1 that looks random, and is the same for the same key.
double hashed(uint64_t key);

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

static inline bool faults_apply(const struct port *port)
{
    return port->flaky_share == 0 ||
           hashed(port->flaky_seed + clock_ns() / world->flaky_slice_ns) < port->flaky_share;
}

#define FAULT(port, name) ((port)->name && faults_apply(port) ? (port)->name : 0)

// What other jobs and a fault leave of the link.
static inline double port_capacity(const struct port *port)
{
    return port->bytes_per_ns * (1 - port->shortfall) * (1 - FAULT(port, slowdown)) *
           (1 - port->busy);
}

// Two limited members of a partition cannot talk.
static inline bool pkeys_match(uint32_t a, uint32_t b)
{
    return (a & 0x7fff) && (a & 0x7fff) == (b & 0x7fff) && ((a | b) & 0x8000);
}
