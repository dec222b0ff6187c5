// Answers for port counters. They cannot be reset, and narrow ones stick at their maximum.
#include "daemon.h"

#include <infiniband/mad.h>
#include <string.h>

enum {
    HAS_EXTENDED_WIDTH = 1 << 9,
    HAS_XMIT_WAIT = 1 << 12,
    BUSY_PACKET_BYTES = 4122
};

struct volume {
    uint64_t words, packets;
};

// Adds what other jobs have sent over the link that leaves by `sender`.
static struct volume with_other_jobs(const struct port *sender, uint64_t bytes, uint64_t packets)
{
    double busy_ns = (double)(clock_ns() - sender->busy_since_ns);
    uint64_t others = (uint64_t)(sender->busy * sender->bytes_per_ns * busy_ns);
    return (struct volume){(bytes + others) / 4, packets + others / BUSY_PACKET_BYTES};
}

static void put(uint8_t *data, int field, int bits, uint64_t value)
{
    uint64_t most = (UINT64_C(1) << bits) - 1;
    mad_set_field(data, 0, field, value < most ? value : most);
}

static void put_counters(uint8_t *data, const struct port *port, bool extended)
{
    struct volume sent = with_other_jobs(port, port->xmit_bytes, port->xmit_packets);
    struct volume got = with_other_jobs(port_at(port->peer), port->rcv_bytes, port->rcv_packets);
    if (extended) {
        mad_set_field64(data, 0, IB_PC_EXT_XMT_BYTES_F, sent.words);
        mad_set_field64(data, 0, IB_PC_EXT_RCV_BYTES_F, got.words);
        mad_set_field64(data, 0, IB_PC_EXT_XMT_PKTS_F, sent.packets);
        mad_set_field64(data, 0, IB_PC_EXT_RCV_PKTS_F, got.packets);
        mad_set_field64(data, 0, IB_PC_EXT_XMT_UPKTS_F, sent.packets);
        mad_set_field64(data, 0, IB_PC_EXT_RCV_UPKTS_F, got.packets);
        return;
    }
    put(data, IB_PC_ERR_SYM_F, 16, port->symbol_errors);
    put(data, IB_PC_LINK_RECOVERS_F, 8, port->link_recoveries);
    put(data, IB_PC_LINK_DOWNED_F, 8, port->link_downed);
    put(data, IB_PC_ERR_RCV_F, 16, port->rcv_errors);
    put(data, IB_PC_ERR_SWITCH_REL_F, 16, port->relay_errors);
    put(data, IB_PC_XMT_DISCARDS_F, 16, port->xmit_discards);
    put(data, IB_PC_XMT_BYTES_F, 32, sent.words);
    put(data, IB_PC_RCV_BYTES_F, 32, got.words);
    put(data, IB_PC_XMT_PKTS_F, 32, sent.packets);
    put(data, IB_PC_RCV_PKTS_F, 32, got.packets);
    put(data, IB_PC_XMT_WAIT_F, 32, port->xmit_wait);
}

int pma_answer(struct packet *packet)
{
    const struct mad_header *mad = header_of(packet);
    const struct node *node = node_of(port_at(packet->port));
    uint8_t *data = packet->mad + ATTRIBUTE_OFFSET;
    uint32_t attribute = be16toh(mad->attribute);
    uint32_t number = mad_get_field(data, 0, IB_PC_PORT_SELECT_F);
    if (mad->method != METHOD_GET)
        return STATUS_UNSUPPORTED;
    memset(data, 0, MAD_BYTES - ATTRIBUTE_OFFSET);
    if (attribute == CLASS_PORT_INFO) {
        mad_set_field(data, 0, IB_CPI_BASEVER_F, 1);
        mad_set_field(data, 0, IB_CPI_CLASSVER_F, 1);
        mad_set_field(data, 0, IB_CPI_CAPMASK_F, HAS_EXTENDED_WIDTH | HAS_XMIT_WAIT);
        return 0;
    }
    if (attribute != IB_GSI_PORT_COUNTERS && attribute != IB_GSI_PORT_COUNTERS_EXT)
        return STATUS_UNSUPPORTED;
    if (number > node->port_count || (!number && !node->table))
        return STATUS_BAD_VALUE;
    mad_set_field(data, 0, IB_PC_PORT_SELECT_F, number);
    put_counters(data, port_at(node->first_port + number), attribute == IB_GSI_PORT_COUNTERS_EXT);
    return 0;
}
