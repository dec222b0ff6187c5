/* Offsets are in bytes and integers big-endian, as in mstflint's register_access_table.adb and
 * rdma-core's fields.c. */
#include "registers.h"

#include <math.h>

enum {
    /* A vendor MAD's data has the key and a block number before the register. */
    REGISTER_AT = 12,
    /* A register's index fields come before its counters or page. */
    PAGE_AT = REGISTER_AT + 8,
    LANES_MAX = 8,
    FORM_QSFP_DD = 6,
    FORM_OSFP = 8
};

static uint64_t integer_at(const uint8_t *data, size_t offset, size_t size)
{
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++)
        value = value << 8 | data[offset + i];
    return value;
}

static void ask_register(struct request *request, uint32_t id, struct register_port port)
{
    enum {
        BY_IB_NUMBER = 0x40
    };
    request->class = CLASS_MELLANOX;
    request->attribute = ATTRIBUTE_REGISTER;
    request->modifier = id;
    memset(request->register_index, 0, sizeof request->register_index);
    request->register_index[1] = (uint8_t)port.number;
    request->register_index[2] =
        (uint8_t)((port.is_local ? 0 : BY_IB_NUMBER) | (port.number >> 8 & 3) << 4);
}

/* Byte 4 stays zero: its top bit would clear the counters, even in a Get. */
void register_ask_ppcnt(struct request *request, struct register_port port)
{
    enum {
        GROUP_STATISTICS = 0x16
    };
    ask_register(request, REGISTER_PPCNT, port);
    request->register_index[3] = GROUP_STATISTICS;
}

void register_ask_module(struct request *request, struct register_port port, bool in_microwatts)
{
    enum {
        MICROWATTS = 0x20,
        PAGE_MODULE = 3
    };
    ask_register(request, REGISTER_PDDR, port);
    request->register_index[4] = in_microwatts ? MICROWATTS : 0;
    request->register_index[7] = PAGE_MODULE;
}

void register_ask_plib(struct request *request, unsigned local_port)
{
    ask_register(request, REGISTER_PLIB, (struct register_port){local_port, true});
}

bool register_access_is_offered(const uint8_t *general_info)
{
    return integer_at(general_info, 160 - IB_VENDOR_RANGE1_DATA_OFFS, 4) >> 20 & 1;
}

unsigned register_decode_plib(const uint8_t *data)
{
    return integer_at(data, REGISTER_AT + 2, 2) & 0x3ff;
}

void register_decode_ppcnt(const uint8_t *data, struct phy_reading *reading)
{
    const uint8_t *page = data + PAGE_AT;
    uint64_t by_lane = 0;
    for (size_t lane = 0; lane < LANES_MAX; lane++)
        by_lane += integer_at(page, 0x20 + 8 * lane, 8);
    reading->source = PHY_PPCNT;
    reading->valid = (1U << PHY_COUNT) - 1;
    reading->counts[PHY_BITS] = integer_at(page, 0x08, 8);
    reading->counts[PHY_SYMBOL_ERRORS] = integer_at(page, 0x10, 8);
    reading->counts[PHY_RAW_ERRORS] = GREATER(by_lane, integer_at(page, 0x18, 8));
    reading->counts[PHY_EFFECTIVE_ERRORS] = integer_at(page, 0x7c, 8);
}

uint16_t register_power_alarm(const uint8_t *data)
{
    return (uint16_t)integer_at(data, PAGE_AT + 0x88, 2);
}

static void copy_text(char target[17], const uint8_t *field)
{
    size_t length = strnlen((const char *)field, 16);
    while (length && field[length - 1] == ' ')
        length--;
    memcpy(target, field, length);
    target[length] = '\0';
    text_make_printable(target);
}

/* mlxlink shows no light at all as -40 dBm. */
static double weakest_dbm(const uint8_t *powers, unsigned lanes, bool in_microwatts)
{
    double weakest = INFINITY;
    for (size_t lane = 0; lane < LESSER(lanes, LANES_MAX); lane++) {
        uint16_t power = (uint16_t)integer_at(powers, 2 * lane, 2);
        weakest = fmin(weakest, !in_microwatts ? (int16_t)power
                                : power        ? 10 * log10(power / 1000.0)
                                               : -40);
    }
    return weakest;
}

void register_decode_module(const uint8_t *data, uint16_t plain_alarm, unsigned lanes,
                            bool is_switch, struct module_reading *module)
{
    static const double cmis_metres[] = {0.1, 1, 10, 100};
    const uint8_t *page = data + PAGE_AT;
    unsigned kind = page[4] >> 4, length = page[5], form = page[6];
    bool is_cmis = (form >= 5 && form <= 8) || form == 10;
    bool is_optical = kind == MODULE_ACTIVE_CABLE || kind == MODULE_TRANSCEIVER;
    bool in_microwatts = register_power_alarm(data) != plain_alarm;
    /* An active copper cable has no light to measure, and no alarm level for it. */
    bool has_light = is_optical && register_power_alarm(data);
    /* The levels are listed by the module's lanes. Where a switch's ports share a module, only PMLP
     * says which lanes are whose, and another port's light would mislead. */
    lanes = lanes ? lanes : 4;
    unsigned module_lanes = form == FORM_QSFP_DD || form == FORM_OSFP ? 8 : 4;
    has_light &= !is_switch || lanes >= module_lanes;
    int16_t temperature = (int16_t)integer_at(page, 0x4c, 2);
    module->kind = kind < MODULE_KIND_COUNT ? kind : MODULE_UNKNOWN;
    copy_text(module->vendor, page + 0x14);
    copy_text(module->part, page + 0x24);
    copy_text(module->serial, page + 0x3c);
    double metres = is_cmis ? (length & 0x3f) * cmis_metres[length >> 6] : length;
    module->figures[MODULE_METRES] = metres > 0 ? metres : NAN;
    module->figures[MODULE_CELSIUS] = temperature ? temperature / 256.0 : NAN;
    module->figures[MODULE_RX_DBM] =
        has_light ? weakest_dbm(page + 0x50, lanes, in_microwatts) : NAN;
    module->figures[MODULE_TX_DBM] =
        has_light && page[0x9e] & 4 ? weakest_dbm(page + 0x60, lanes, in_microwatts) : NAN;
    for (size_t i = 0; i < MODULE_FIGURE_COUNT; i++)
        module->figures[i] = round(100 * module->figures[i]) / 100;
}

bool register_fec_is_reed_solomon(uint8_t *port_info_extended)
{
    unsigned mode = mad_get_field(port_info_extended, 0, IB_PORT_EXT_FEC_MODE_ACTIVE_F);
    return mad_get_field(port_info_extended, 0, IB_PORT_EXT_CAPMASK_F) & 1 && mode >= 2 &&
           mode <= 4;
}

static void add_counters(const uint8_t *first, size_t count, enum phy_count which,
                         struct phy_reading *reading)
{
    reading->valid |= 1U << which;
    for (size_t i = 0; i < count; i++) {
        reading->counts[which] += integer_at(first, 4 * i, 4);
        if (integer_at(first, 4 * i, 4) == UINT32_MAX)
            reading->valid &= ~(1U << which);
    }
}

/* A corrected symbol or block stands for one raw error, which is near enough while they are rare.
 * The lanes' counters take longer to fill than the port's total. */
void register_decode_fec_counters(const uint8_t *data, bool reed_solomon,
                                  struct phy_reading *reading)
{
    enum {
        LANES = 12
    };
    reading->source = PHY_FEC_COUNTERS;
    add_counters(data + 44, LANES, PHY_RAW_ERRORS, reading);
    add_counters(data + (reed_solomon ? 144 : 92), reed_solomon ? 1 : LANES, PHY_EFFECTIVE_ERRORS,
                 reading);
}
