/* PortInfo and its extensions, as the model has them. */
#include "survey.h"

enum {
    CAPABILITY_IS_SM = 0x2,
    CAPABILITY_EXTENDED_SPEEDS = 0x4000,
    CAPABILITY_HAS_MASK2 = 0x8000,
    CAPABILITY2_EXTENDED_SPEEDS2 = 0x800,
    /* The byte of LinkSpeedExt{Active,Supported,Enabled}2, which older libibmad has no field for.
     */
    SPEEDS2_BYTE = 56,
    XDR_ACTIVE = 0x20,
    XDR_SUPPORTED = 0x08,
    XDR_ENABLED = 0x01,
    VENDOR_FDR10 = 0x1
};

static uint16_t lanes_mask(unsigned width_codes)
{
    uint16_t mask = 0;
    for (unsigned code = 1; code <= width_codes; code <<= 1)
        if ((width_codes & code) && link_lanes(code))
            mask |= 1U << link_lanes(code);
    return mask;
}

static uint16_t speeds_mask(uint8_t *info, const struct port_notes *node, enum MAD_FIELDS legacy,
                            enum MAD_FIELDS extended, uint8_t xdr_bit)
{
    unsigned mask = (mad_get_field(info, 0, legacy) & 0x7) << SPEED_SDR;
    if (node->capabilities & CAPABILITY_EXTENDED_SPEEDS)
        mask |= (mad_get_field(info, 0, extended) & 0xf) << SPEED_FDR;
    if ((node->capabilities & CAPABILITY_HAS_MASK2) &&
        (node->capabilities2 & CAPABILITY2_EXTENDED_SPEEDS2) && (info[SPEEDS2_BYTE] & xdr_bit))
        mask |= 1U << SPEED_XDR;
    return (uint16_t)mask;
}

void port_info_decode(uint8_t *info, const struct port_notes *capabilities,
                      struct fabric_port *port)
{
    port->state = LESSER(mad_get_field(info, 0, IB_PORT_STATE_F), PORT_ACTIVE);
    port->physical_state = (uint8_t)mad_get_field(info, 0, IB_PORT_PHYS_STATE_F);
    if (port->state <= PORT_DOWN)
        return;
    uint16_t active = speeds_mask(info, capabilities, IB_PORT_LINK_SPEED_ACTIVE_F,
                                  IB_PORT_LINK_SPEED_EXT_ACTIVE_F, XDR_ACTIVE);
    port->speed = active ? (uint8_t)(31 - __builtin_clz(active)) : SPEED_UNKNOWN;
    port->speeds_supported = speeds_mask(info, capabilities, IB_PORT_LINK_SPEED_SUPPORTED_F,
                                         IB_PORT_LINK_SPEED_EXT_SUPPORTED_F, XDR_SUPPORTED);
    port->speeds_enabled = speeds_mask(info, capabilities, IB_PORT_LINK_SPEED_ENABLED_F,
                                       IB_PORT_LINK_SPEED_EXT_ENABLED_F, XDR_ENABLED);
    port->lanes = (uint8_t)link_lanes(mad_get_field(info, 0, IB_PORT_LINK_WIDTH_ACTIVE_F));
    port->lanes_supported = lanes_mask(mad_get_field(info, 0, IB_PORT_LINK_WIDTH_SUPPORTED_F));
    port->lanes_enabled = lanes_mask(mad_get_field(info, 0, IB_PORT_LINK_WIDTH_ENABLED_F));
    port->mtu_bytes = (uint16_t)link_mtu_bytes(mad_get_field(info, 0, IB_PORT_NEIGHBOR_MTU_F));
    static const uint8_t data_lanes[16] = {0, 1, 2, 4, 8, 15};
    port->data_lanes = data_lanes[mad_get_field(info, 0, IB_PORT_OPER_VLS_F)];
}

void port_info_decode_address(uint8_t *info, struct port_notes *notes, struct fabric_port *port)
{
    notes->capabilities = mad_get_field(info, 0, IB_PORT_CAPMASK_F);
    notes->capabilities2 = (uint16_t)mad_get_field(info, 0, IB_PORT_CAPMASK2_F);
    unsigned lid = mad_get_field(info, 0, IB_PORT_LID_F);
    port->lid = lid <= LID_UNICAST_MAX ? (uint16_t)lid : 0;
    port->lmc = (uint8_t)mad_get_field(info, 0, IB_PORT_LMC_F);
    port->sm_lid = (uint16_t)mad_get_field(info, 0, IB_PORT_SMLID_F);
    port->is_sm = notes->capabilities & CAPABILITY_IS_SM;
}

bool port_info_may_hide_fdr10(const struct fabric_node *node, const struct fabric_port *port)
{
    /* Adapters from ConnectX-3 on and switches from SwitchX on, under whichever vendor's name.
     * Older devices do not know the attribute. */
    bool knows_it = (node->device_id >= 0x1003 && node->device_id < 0x1c00) ||
                    node->device_id == 0xa2d2 || node->device_id >= 0xc738;
    return knows_it && port->speed == SPEED_QDR;
}

void port_info_decode_fdr10(uint8_t *vendor_info, struct fabric_port *port)
{
    if (mad_get_field(vendor_info, 0, IB_MLNX_EXT_PORT_LINK_SPEED_SUPPORTED_F) & VENDOR_FDR10)
        port->speeds_supported |= 1U << SPEED_FDR10;
    if (mad_get_field(vendor_info, 0, IB_MLNX_EXT_PORT_LINK_SPEED_ENABLED_F) & VENDOR_FDR10)
        port->speeds_enabled |= 1U << SPEED_FDR10;
    if (mad_get_field(vendor_info, 0, IB_MLNX_EXT_PORT_LINK_SPEED_ACTIVE_F) & VENDOR_FDR10)
        port->speed = SPEED_FDR10;
}
