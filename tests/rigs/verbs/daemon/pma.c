// Answers for port counters. They cannot be reset, and narrow ones stick at their maximum.
#include "common/counters.h"
#include "daemon.h"

#include <infiniband/mad.h>
#include <string.h>

enum {
    HAS_EXTENDED_WIDTH = 1 << 9,
    HAS_XMIT_WAIT = 1 << 12,
    HAS_RS_FEC_COUNTERS = 1 << 14,
    HAS_WIDE_ERRORS = 1 << 1 // in CapabilityMask2
};

static void put(uint8_t *data, int field, int bits, uint64_t value)
{
    mad_set_field(data, 0, field, saturated(value, bits));
}

static void put_counters(uint8_t *data, const struct port *port)
{
    struct counters counters = counters_read(port);
    for (int i = 0; i < ERROR_COUNTERS; i++)
        put(data, counters.errors[i].field, counters.errors[i].bits, counters.errors[i].value);
    put(data, IB_PC_XMT_BYTES_F, 32, counters.xmit_words);
    put(data, IB_PC_RCV_BYTES_F, 32, counters.rcv_words);
    put(data, IB_PC_XMT_PKTS_F, 32, counters.xmit_packets);
    put(data, IB_PC_RCV_PKTS_F, 32, counters.rcv_packets);
}

static void put_extended_counters(uint8_t *data, const struct port *port)
{
    struct counters counters = counters_read(port);
    mad_set_field64(data, 0, IB_PC_EXT_XMT_BYTES_F, counters.xmit_words);
    mad_set_field64(data, 0, IB_PC_EXT_RCV_BYTES_F, counters.rcv_words);
    mad_set_field64(data, 0, IB_PC_EXT_XMT_PKTS_F, counters.xmit_packets);
    mad_set_field64(data, 0, IB_PC_EXT_RCV_PKTS_F, counters.rcv_packets);
    mad_set_field64(data, 0, IB_PC_EXT_XMT_UPKTS_F, counters.xmit_packets);
    mad_set_field64(data, 0, IB_PC_EXT_RCV_UPKTS_F, counters.rcv_packets);
    for (int i = 0; node_of(port)->has_wide_counters && i < ERROR_COUNTERS; i++)
        mad_set_field64(data, 0, counters.errors[i].wide_field, counters.errors[i].value);
}

static void put_fec_counters(uint8_t *data, const struct port *port)
{
    struct phy phy = phy_read(port, false);
    for (uint32_t lane = 0; lane < 8; lane++)
        put(data, IB_PESC_RSFEC_FEC_CORR_SYMBOL_CTR_LANE0_F + (int)lane, 32,
            phy_lane_share(port, lane, phy.corrected_bits));
    put(data, IB_PESC_PORT_FEC_CORR_BLOCK_CTR_F, 32, phy.corrected_blocks);
    put(data, IB_PESC_PORT_FEC_UNCORR_BLOCK_CTR_F, 32, phy.bad_blocks);
    put(data, IB_PESC_PORT_FEC_CORR_SYMBOL_CTR_F, 32, phy.corrected_bits);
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
        mad_set_field(data, 0, IB_CPI_CAPMASK_F,
                      HAS_EXTENDED_WIDTH | HAS_XMIT_WAIT | HAS_RS_FEC_COUNTERS);
        mad_set_field(data, 0, IB_CPI_CAPMASK2_F, node->has_wide_counters ? HAS_WIDE_ERRORS : 0);
        return 0;
    }
    bool wants_fec = attribute == IB_GSI_PORT_EXT_SPEEDS_COUNTERS;
    if (wants_fec && node->fec_counters != FEC_COUNTERS_ON)
        return node->fec_counters == FEC_COUNTERS_SILENT ? NO_ANSWER : STATUS_UNSUPPORTED;
    if (!wants_fec && attribute != IB_GSI_PORT_COUNTERS && attribute != IB_GSI_PORT_COUNTERS_EXT)
        return STATUS_UNSUPPORTED;
    if (number > node->port_count || (!number && !node->table))
        return STATUS_BAD_VALUE;
    mad_set_field(data, 0, IB_PC_PORT_SELECT_F, number);
    const struct port *port = port_at(node->first_port + number);
    if (wants_fec)
        put_fec_counters(data, port);
    else if (attribute == IB_GSI_PORT_COUNTERS)
        put_counters(data, port);
    else
        put_extended_counters(data, port);
    return 0;
}
