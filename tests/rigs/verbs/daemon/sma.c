// Passes SMPs on to ibsim, learns from its answers what OpenSM set, and corrects them where ibsim
// is unlike hardware.
#include "daemon.h"

#include <infiniband/mad.h>
#include <string.h>

enum {
    SPEED_QDR = 4,
    SPEED_FDR10 = 8,
    SPEED_FDR = 16,
    CAPABILITY_IS_SM = 2,
    CAPABILITY_HAS_MASK2 = 0x8000,
    CAPABILITY2_PORT_INFO_EXTENDED = 2,
    LIDS_PER_BLOCK = 64
};

static double data_bytes_per_ns(const struct port *port)
{
    static const double lane_gbps[] = {2, 4, 8, 10, 14.0625 * 64 / 66, 25, 50};
    return port->speed ? phy_lanes(port) * lane_gbps[__builtin_ctz(port->speed)] / 8 : 0;
}

static void learn_addresses(struct port *port, uint8_t *info)
{
    port->lid = mad_get_field(info, 0, IB_PORT_LID_F);
    port->lmc = mad_get_field(info, 0, IB_PORT_LMC_F);
    port->sm_lid = mad_get_field(info, 0, IB_PORT_SMLID_F);
    port->state = mad_get_field(info, 0, IB_PORT_STATE_F);
    port->phys_state = mad_get_field(info, 0, IB_PORT_PHYS_STATE_F);
}

void sma_refresh(uint32_t index)
{
    struct port *port = port_at(index);
    uint8_t info[ATTRIBUTE_BYTES] = {0};
    if (port->node > world->node_count)
        return;
    if (!node_of(port)->guid) {
        ibsim_ask(port->node, 0, METHOD_GET, IB_ATTR_NODE_INFO, 0, info);
        node_of(port)->guid = mad_get_field64(info, 0, IB_NODE_GUID_F);
        node_of(port)->device_id = mad_get_field(info, 0, IB_NODE_DEVID_F);
    }
    ibsim_ask(port->node, 0, METHOD_GET, IB_ATTR_PORT_INFO, port->number, info);
    learn_addresses(port, info);
    port->width = mad_get_field(info, 0, IB_PORT_LINK_WIDTH_ACTIVE_F);
    uint32_t extended = mad_get_field(info, 0, IB_PORT_LINK_SPEED_EXT_ACTIVE_F);
    port->speed =
        extended ? extended * SPEED_FDR : mad_get_field(info, 0, IB_PORT_LINK_SPEED_ACTIVE_F);
    if (port->speed == SPEED_QDR) {
        ibsim_ask(port->node, 0, METHOD_GET, IB_ATTR_MLNX_EXT_PORT_INFO, port->number, info);
        if (mad_get_field(info, 0, IB_MLNX_EXT_PORT_LINK_SPEED_ACTIVE_F))
            port->speed = SPEED_FDR10;
    }
    port->bytes_per_ns = data_bytes_per_ns(port);
}

static void set_supported(uint8_t *info, int supported, int enabled, uint32_t wanted)
{
    mad_set_field(info, 0, supported, wanted | mad_get_field(info, 0, enabled));
}

static void correct_port_info(const struct port *port, uint8_t *info)
{
    set_supported(info, IB_PORT_LINK_WIDTH_SUPPORTED_F, IB_PORT_LINK_WIDTH_ENABLED_F,
                  port->supported_widths);
    set_supported(info, IB_PORT_LINK_SPEED_SUPPORTED_F, IB_PORT_LINK_SPEED_ENABLED_F,
                  port->supported_speeds);
    set_supported(info, IB_PORT_LINK_SPEED_EXT_SUPPORTED_F, IB_PORT_LINK_SPEED_EXT_ENABLED_F,
                  port->supported_ext_speeds);
    mad_set_field(info, 0, IB_PORT_MTU_CAP_F, mtu_code(port->mtu_cap));
    mad_set_field(info, 0, IB_PORT_NEIGHBOR_MTU_F, mtu_code(port_mtu(port)));
    // A switch keeps its capabilities on port 0.
    if (node_of(port)->table && port->number)
        return;
    mad_set_field(info, 0, IB_PORT_CAPMASK_F,
                  mad_get_field(info, 0, IB_PORT_CAPMASK_F) | CAPABILITY_HAS_MASK2 |
                      (port->is_manager ? CAPABILITY_IS_SM : 0));
    mad_set_field(info, 0, IB_PORT_CAPMASK2_F,
                  mad_get_field(info, 0, IB_PORT_CAPMASK2_F) | CAPABILITY2_PORT_INFO_EXTENDED);
}

static int answer_port_info_extended(const struct port *arrival, uint32_t number, uint8_t *data)
{
    enum {
        HAS_FEC_MODE = 1,
        RS_544_514 = 4
    };
    if (number > node_of(arrival)->port_count)
        return STATUS_BAD_VALUE;
    memset(data, 0, ATTRIBUTE_BYTES);
    mad_set_field(data, 0, IB_PORT_EXT_CAPMASK_F, HAS_FEC_MODE);
    mad_set_field(data, 0, IB_PORT_EXT_FEC_MODE_ACTIVE_F, RS_544_514);
    return 0;
}

static int ask(const struct port *arrival, const struct mad_header *mad, uint32_t modifier,
               uint8_t *data)
{
    uint32_t attribute = be16toh(mad->attribute);
    const struct port *neighbour = port_at(arrival->peer);
    // ibsim's clients sit on an adapter's port 1, and may set only the port that they come in by.
    if (mad->method == METHOD_SET && !node_of(arrival)->table && arrival->number > 1)
        return ibsim_ask(neighbour->node, neighbour->number, mad->method, attribute, modifier,
                         data);
    return ibsim_ask(arrival->node, 0, mad->method, attribute, modifier, data);
}

static int answer_port_info(const struct port *arrival, const struct mad_header *mad, uint8_t *data)
{
    uint32_t number = be32toh(mad->modifier) & 0x7fffffff;
    if (!number && !node_of(arrival)->table)
        number = arrival->number;
    // ibsim would retrain the link to what this end enables, whatever the other end can do.
    mad_set_field(data, 0, IB_PORT_LINK_WIDTH_ENABLED_F, 0);
    mad_set_field(data, 0, IB_PORT_LINK_SPEED_ENABLED_F, 0);
    mad_set_field(data, 0, IB_PORT_LINK_SPEED_EXT_ENABLED_F, 0);
    int status = ask(arrival, mad, number, data);
    if (status)
        return status;
    struct port *port = port_at(node_of(arrival)->first_port + number);
    learn_addresses(port, data);
    correct_port_info(port, data);
    mad_set_field(data, 0, IB_PORT_LOCAL_PORT_F, arrival->number);
    return 0;
}

int sma_answer(struct packet *packet)
{
    const struct mad_header *mad = header_of(packet);
    const struct port *arrival = port_at(packet->port);
    uint8_t *data = packet->mad + ATTRIBUTE_OFFSET;
    uint32_t attribute = be16toh(mad->attribute), modifier = be32toh(mad->modifier);
    if (attribute == IB_ATTR_PORT_INFO)
        return answer_port_info(arrival, mad, data);
    if (attribute == IB_ATTR_PORT_INFO_EXT && mad->method == METHOD_GET)
        return answer_port_info_extended(arrival, modifier, data);
    if (attribute == IB_ATTR_MLNX_EXT_PORT_INFO && !modifier && !node_of(arrival)->table)
        modifier = arrival->number;
    int status = ask(arrival, mad, modifier, data);
    if (!status && attribute == IB_ATTR_NODE_INFO) {
        mad_set_field(data, 0, IB_NODE_LOCAL_PORT_F, arrival->number);
        mad_set_field(data, 0, IB_NODE_DEVID_F, node_of(arrival)->device_id);
        mad_set_field64(data, 0, IB_NODE_PORT_GUID_F, port_guid(arrival));
    } else if (!status && attribute == IB_ATTR_LINEARFORWTBL) {
        // Tests plant holes and loops in the rig's copy, so that is the one to read.
        uint8_t *block = &world->tables[node_of(arrival)->table][modifier * LIDS_PER_BLOCK];
        if (mad->method == METHOD_SET)
            memcpy(block, data, LIDS_PER_BLOCK);
        else
            memcpy(data, block, LIDS_PER_BLOCK);
    }
    return status;
}
