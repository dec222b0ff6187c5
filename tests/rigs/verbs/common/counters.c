#include "counters.h"

#include <infiniband/mad.h>

enum {
    BUSY_PACKET_BYTES = 4120
};

// What other jobs have sent over the link that leaves by `sender`.
static uint64_t others_bytes(const struct port *sender)
{
    double busy_ns = (double)(clock_ns() - sender->busy_since_ns);
    return (uint64_t)(sender->busy * sender->bytes_per_ns * busy_ns);
}

static uint64_t words(const struct port *port, uint64_t bytes)
{
    return (bytes - (uint64_t)((double)bytes * port->uncounted)) / 4;
}

// Blocks that FEC could not repair, whether or not they carried a packet.
static uint64_t bad_blocks(const struct port *sender)
{
    double bits = line_bits_per_ns(sender) * (double)(clock_ns() - sender->ber_since_ns);
    return (uint64_t)(sender->bad_blocks_before + bits / FEC_BLOCK_BITS * sender->bad_block_share);
}

#define COUNTER(file, bits, field, member)                                                         \
    {                                                                                              \
        file, bits, IB_PC_##field##_F, IB_PC_EXT_##field##_F, port->member                         \
    }

struct counters counters_read(const struct port *port)
{
    uint64_t sent = others_bytes(port), received = others_bytes(port_at(port->peer));
    return (struct counters){
        .xmit_words = words(port, port->xmit_bytes + sent),
        .rcv_words = words(port, port->rcv_bytes + received),
        .xmit_packets = port->xmit_packets + sent / BUSY_PACKET_BYTES,
        .rcv_packets = port->rcv_packets + received / BUSY_PACKET_BYTES,
        .errors = {
            COUNTER("symbol_error", 16, ERR_SYM, symbol_errors + bad_blocks(port_at(port->peer))),
            COUNTER("link_error_recovery", 8, LINK_RECOVERS, link_recoveries),
            COUNTER("link_downed", 8, LINK_DOWNED, link_downed),
            COUNTER("port_rcv_errors", 16, ERR_RCV, rcv_errors),
            COUNTER("port_rcv_remote_physical_errors", 16, ERR_PHYSRCV, remote_errors),
            COUNTER("port_rcv_switch_relay_errors", 16, ERR_SWITCH_REL, relay_errors),
            COUNTER("port_xmit_discards", 16, XMT_DISCARDS, xmit_discards),
            COUNTER("port_xmit_constraint_errors", 8, ERR_XMTCONSTR, xmit_constraint_errors),
            COUNTER("port_rcv_constraint_errors", 8, ERR_RCVCONSTR, rcv_constraint_errors),
            COUNTER("local_link_integrity_errors", 4, ERR_LOCALINTEG, integrity_errors),
            COUNTER("excessive_buffer_overrun_errors", 4, ERR_EXCESS_OVR, buffer_overruns),
            COUNTER("VL15_dropped", 16, VL15_DROPPED, vl15_dropped),
            COUNTER("port_xmit_wait", 32, XMT_WAIT, xmit_wait),
        }};
}
