// The daemon plays each host's kernel MAD layer and each node's management agents.
#pragma once

#include "common/protocol.h"
#include "common/world.h"

#include <stddef.h>
#include <sys/queue.h>

enum {
    STATUS_UNSUPPORTED = 0x000c,
    STATUS_BAD_VALUE = 0x001c,
    NO_ANSWER = -1
};
enum {
    VENDOR_CLASS = 0x0a,
    QUANTUM_2 = 0xd2f2
};
enum {
    ATTRIBUTE_OFFSET = 64,
    ATTRIBUTE_BYTES = 64
};

struct packet {
    TAILQ_ENTRY(packet) link;
    uint32_t port; // where it is now
    uint32_t lid;  // where it was sent
    uint16_t pkey;
    bool from_manager;
    bool holds_slot; // admitted, and waiting for the kernel to get to it
    uint64_t due_ns;
    size_t mad_bytes;
    // From here on, what a umad descriptor carries.
    struct ib_user_mad_hdr address;
    uint8_t mad[];
};
TAILQ_HEAD(packets, packet);

struct agent {
    uint32_t tid_high; // 0 while unused
    struct ib_user_mad_reg_req2 wants;
};

struct client {
    int fd;
    uint32_t id, port, process;
    bool is_smi_twin;
    struct agent agents[MAX_AGENTS];
    struct packets unanswered, unread;
};

enum {
    MAX_CLIENTS = 4096
};
extern struct client *clients[MAX_CLIENTS];
extern size_t client_count;

static inline struct mad_header *header_of(struct packet *packet)
{
    return (struct mad_header *)packet->mad;
}

static inline bool is_smp(const struct packet *packet)
{
    return (packet->mad[1] & 0x7f) == 1;
}

// A switch keeps its LID, its P_Keys and its agents on port 0.
static inline uint32_t addressed_port(uint32_t index)
{
    const struct node *node = node_of(port_at(index));
    return node->table ? node->first_port : index;
}

// Functions that take a packet take it over, unless it is const or they fill in an answer.
struct packet *packet_new(size_t mad_bytes);
struct packet *packet_copy(const struct packet *packet);
void packets_free(struct packets *packets);

void layout_print(void);

int kernel_register(struct client *client, const struct ib_user_mad_reg_req2 *wants);
int kernel_unregister(struct client *client, uint32_t agent);
void kernel_send(struct client *client, struct packet *packet);
// Gives the packet to the agent that it is for. If there is none, the caller keeps it.
bool kernel_deliver(struct packet *packet);
// Retries or gives up on requests. Returns when it is next needed.
uint64_t kernel_expire(uint64_t now_ns);

void wire_send(struct packet *packet);
// Hands over the packets that have arrived by now. Returns when it is next needed.
uint64_t wire_advance(uint64_t now_ns);

// These turn a request's data into the answer's, and return the MAD status or NO_ANSWER.
int sma_answer(struct packet *packet);
int pma_answer(struct packet *packet);
int vendor_answer(struct packet *packet);
void sma_refresh(uint32_t port);
// Counts a register query, and one that would clear counters, against its sender.
void vendor_count(struct process *process, const struct packet *packet);

// The links had been up this long when the rig started.
#define UPTIME_AT_START_NS UINT64_C(600000000000)

struct phy {
    uint64_t milliseconds, bits, corrected_bits, raw_errors, effective_errors;
    uint64_t blocks, corrected_blocks, bad_blocks, link_downs, recoveries;
};

struct phy phy_read(const struct port *port, bool since_clear);
void phy_clear(const struct port *port);
uint32_t phy_lanes(const struct port *port);
uint64_t phy_lane_share(const struct port *port, uint32_t lane, uint64_t errors);

void ibsim_connect(void);
// Has the node's agent in ibsim handle an SMP, or with `exit_port` the neighbour's there.
int ibsim_ask(uint32_t node, uint32_t exit_port, int method, uint32_t attribute, uint32_t modifier,
              uint8_t *data);
