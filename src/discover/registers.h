/* The layouts of what tells of the physical layer: Mellanox's registers, as AccessRegisterGMP
 * carries them, and the standard PortExtendedSpeedsCounters. */
#ifndef DISCOVER_REGISTERS_H
#define DISCOVER_REGISTERS_H

#include "ibmatrix/physical.h"
#include "window.h"

enum {
    VENDOR_MELLANOX = 0x2c9,
    CLASS_MELLANOX = 0x0a,
    ATTRIBUTE_GENERAL_INFO = 0x17,
    ATTRIBUTE_REGISTER = 0x51,
    REGISTER_PPCNT = 0x5008,
    REGISTER_PLIB = 0x500a,
    REGISTER_PDDR = 0x5031
};

/* A port as a register names it: by its InfiniBand number, or by the chip's own. */
struct register_port {
    unsigned number;
    bool is_local;
};

/* Each makes a request that has its address and key into a Get of that register. */
void register_ask_ppcnt(struct request *request, struct register_port port);
void register_ask_module(struct request *request, struct register_port port, bool in_microwatts);
void register_ask_plib(struct request *request, unsigned local_port);

/* data is as a handler gets it. */
bool register_access_is_offered(const uint8_t *general_info);
unsigned register_decode_plib(const uint8_t *data);
void register_decode_ppcnt(const uint8_t *data, struct phy_reading *reading);
/* Old firmware gives whole dBm whatever is asked, which shows in an alarm level that is the same
 * both ways. plain_alarm is register_power_alarm of the answer without in_microwatts. */
uint16_t register_power_alarm(const uint8_t *data);
void register_decode_module(const uint8_t *data, uint16_t plain_alarm, unsigned lanes,
                            bool is_switch, struct module_reading *module);
bool register_fec_is_reed_solomon(uint8_t *port_info_extended);
void register_decode_fec_counters(const uint8_t *data, bool reed_solomon,
                                  struct phy_reading *reading);

#endif
