// Mellanox's vendor class 0x0A: GeneralInfo, and AccessRegisterGMP for PPCNT, PDDR and PLIB.
// Fields are placed as mstflint's register tables give them: a dword's offset, the field's lowest
// bit in it, and its width.
#include "common/counters.h"
#include "daemon.h"

#include <endian.h>
#include <math.h>
#include <string.h>

enum {
    CLASS_INFO = 0x01,
    GENERAL_INFO = 0x17,
    ACCESS_REGISTER = 0x51,
    PPCNT = 0x5008,
    PLIB = 0x500a,
    PDDR = 0x5031
};
enum {
    KEY_OFFSET = 24,
    DATA_OFFSET = 32,
    REGISTER_OFFSET = 36,
    BLOCK_BYTES = 220,
    REGISTER_BYTES = 256,
    PAGE_OFFSET = 8
};
enum {
    STATUS_NO_REGISTER = 0x14
};

static uint32_t get(const uint8_t *data, size_t offset, int bit, int width)
{
    __be32 word;
    memcpy(&word, data + offset, sizeof word);
    return be32toh(word) >> bit & (uint32_t)((UINT64_C(1) << width) - 1);
}

// The field must be zero.
static void put(uint8_t *data, size_t offset, int bit, int width, uint64_t value)
{
    uint32_t field = value & ((UINT64_C(1) << width) - 1);
    __be32 word = htobe32(get(data, offset, 0, 32) | field << bit);
    memcpy(data + offset, &word, sizeof word);
}

static void put64(uint8_t *data, size_t offset, uint64_t value)
{
    put(data, offset, 0, 32, value >> 32);
    put(data, offset + 4, 0, 32, value);
}

static void put_text(uint8_t *data, size_t offset, const char *text, const char *otherwise)
{
    text = *text ? text : otherwise;
    memset(data + offset, ' ', MODULE_TEXT_BYTES);
    memcpy(data + offset, text, strnlen(text, MODULE_TEXT_BYTES));
}

// A coefficient and a negated power of ten. 15E-255 stands for no errors.
static void put_ber(uint8_t *data, size_t offset, uint64_t errors, uint64_t bits)
{
    double ber = errors && bits ? fmin((double)errors / (double)bits, 1) : 0;
    int magnitude = ber > 0 ? (int)-floor(log10(ber)) : 255;
    put(data, offset, 8, 8, magnitude);
    put(data, offset, 0, 4, ber > 0 ? (uint64_t)round(ber * pow(10, magnitude)) : 15);
}

static void put_statistics(uint8_t *page, const struct port *port, const struct phy *phy)
{
    put64(page, 0x08, phy->bits);
    put64(page, 0x10, phy->effective_errors);
    put64(page, 0x18, phy->corrected_bits);
    for (uint32_t lane = 0; lane < 8; lane++)
        put64(page, 0x20 + 8 * lane, phy_lane_share(port, lane, phy->raw_errors));
    put_ber(page, 0x60, phy->raw_errors, phy->bits);
    put_ber(page, 0x64, phy->effective_errors, phy->bits);
    put_ber(page, 0x68, phy->effective_errors, phy->bits);
    put64(page, 0x7c, phy->effective_errors);
}

static void put_physical_counters(uint8_t *page, const struct phy *phy)
{
    put64(page, 0x08, phy->bad_blocks);
    put64(page, 0x78, phy->corrected_blocks);
    put64(page, 0x80, phy->bad_blocks);
    put64(page, 0x88, phy->blocks - phy->corrected_blocks);
    put64(page, 0x98, phy->corrected_bits);
    put(page, 0xc0, 0, 32, phy->link_downs);
    put(page, 0xc4, 0, 32, phy->recoveries);
}

static int answer_ppcnt(uint8_t *contents, const struct port *port)
{
    uint8_t *page = contents + PAGE_OFFSET;
    struct phy phy = phy_read(port, true);
    uint32_t group = get(contents, 0, 0, 6);
    if (group == 0x16)
        put_statistics(page, port, &phy);
    else if (group == 0x12)
        put_physical_counters(page, &phy);
    else
        return STATUS_BAD_VALUE;
    put64(page, 0, phy.milliseconds);
    if (get(contents, 4, 31, 1))
        phy_clear(port);
    return 0;
}

static uint64_t power(double microwatts, bool in_microwatts)
{
    double dbm = microwatts > 0 ? 10 * log10(microwatts / 1000) : -40;
    return (uint64_t)lround(in_microwatts ? microwatts : dbm);
}

static void put_monitors(uint8_t *page, const struct port *port, bool in_microwatts)
{
    uint64_t row = port - world->ports;
    double celsius = port->module_celsius != 0 ? port->module_celsius : 42 + 12 * hashed(row);
    put(page, 0x4c, 16, 16, (uint64_t)lround(celsius * 256));
    put(page, 0x4c, 0, 16, 32800);
    for (uint32_t lane = 0; lane < lesser(phy_lanes(port), 8); lane++) {
        double sent = 1100 + 200 * hashed(row << 4 | lane);
        double far = 1100 + 200 * hashed((uint64_t)port->peer << 4 | lane);
        double received = port->module_rx_microwatts > 0 ? port->module_rx_microwatts : 0.8 * far;
        size_t offset = 4 * (size_t)(lane / 2);
        int bit = lane % 2 ? 0 : 16;
        put(page, 0x50 + offset, bit, 16, power(received, in_microwatts));
        put(page, 0x60 + offset, bit, 16, power(sent, in_microwatts));
        put(page, 0x70 + offset, bit, 16, 3700);
    }
    put(page, 0x80, 16, 16, UINT64_C(80) * 256);
    put(page, 0x80, 0, 16, (uint16_t)(-10 * 256));
    for (size_t offset = 0x88; offset <= 0x8c; offset += 4) {
        put(page, offset, 16, 16, power(3467, in_microwatts));
        put(page, offset, 0, 16, power(158, in_microwatts));
    }
    put(page, 0x9c, 8, 8, 0x1f);
}

static void put_module(uint8_t *page, const struct port *port, bool in_microwatts)
{
    enum {
        ACTIVE_CABLE = 1,
        COPPER = 3,
        UNPLUGGED = 4,
        QSFP28 = 0,
        OSFP = 8,
        TIMES_ONE = 1 << 6
    };
    uint32_t kind = port->module_kind ? port->module_kind : ACTIVE_CABLE;
    put(page, 0x04, 28, 4, port->peer ? kind : UNPLUGGED);
    if (!port->peer || kind == UNPLUGGED)
        return;
    // Quantum-2's cages are OSFP, whose length has a multiplier in its top bits.
    bool is_cmis = node_of(port)->device_id == QUANTUM_2;
    put(page, 0x04, 8, 8, is_cmis ? OSFP : QSFP28);
    put(page, 0x04, 16, 8,
        (port->module_metres ? port->module_metres : 10) | (is_cmis ? TIMES_ONE : 0));
    put_text(page, 0x14, port->module_vendor, "Mellanox");
    put_text(page, 0x24, port->module_part, "MFS1S00-H010V");
    put(page, 0x34, 16, 16, 'A' << 8 | '3');
    put_text(page, 0x3c, port->module_serial, "");
    if (kind != COPPER)
        put_monitors(page, port, in_microwatts);
}

static int answer_pddr(uint8_t *contents, const struct port *port)
{
    enum {
        OPERATION = 0,
        ADVICE = 1,
        MODULE = 3,
        LINK_DOWN = 6,
        RS_544_514 = 4,
        POOR_SIGNAL = 15,
        UNPLUGGED = 1024
    };
    uint8_t *page = contents + PAGE_OFFSET;
    uint32_t number = get(contents, 4, 0, 8);
    if (number == OPERATION) {
        put(page, 0x1c, 16, 16, port->peer ? RS_544_514 : 0);
    } else if (number == ADVICE) {
        bool is_poor = port_at(port->peer)->raw_ber > 1e-5;
        const char *text = is_poor ? "Bad signal integrity." : "No issue was observed.";
        text = port->peer ? text : "Cable is unplugged.";
        put(page, 0x04, 0, 32, !port->peer ? UNPLUGGED : is_poor ? POOR_SIGNAL : 0);
        memcpy(page + 0x0c, text, strlen(text) + 1);
    } else if (number == MODULE) {
        put_module(page, port,
                   get(contents, 4, 29, 2) == 1 && node_of(port)->registers != REGISTERS_OLD);
    } else if (number != LINK_DOWN) {
        return STATUS_BAD_VALUE;
    }
    return 0;
}

// A switch chip's own port numbers are not InfiniBand's. Here they run the other way.
static uint32_t ib_port(const struct node *node, uint32_t local_port)
{
    return node->table ? node->port_count + 1 - local_port : local_port;
}

static int answer_register(const struct node *node, uint32_t id, uint8_t *contents)
{
    uint32_t number = get(contents, 0, 12, 2) << 8 | get(contents, 0, 16, 8);
    uint32_t numbering = id == PLIB ? 0 : get(contents, 0, 14, 2);
    if (node->registers == REGISTERS_REFUSED || (id != PPCNT && id != PDDR && id != PLIB))
        return STATUS_NO_REGISTER;
    if (!number || number > node->port_count || numbering > (node->registers != REGISTERS_OLD))
        return STATUS_BAD_VALUE;
    number = numbering ? number : ib_port(node, number);
    if (id == PLIB) {
        contents[2] &= 0xfc;
        contents[3] = 0;
        put(contents, 0, 0, 10, number);
        return 0;
    }
    const struct port *port = port_at(node->first_port + number);
    return id == PPCNT ? answer_ppcnt(contents, port) : answer_pddr(contents, port);
}

static void put_general_info(uint8_t *data, const struct node *node)
{
    const uint32_t version[] = {node->table ? 27 : 16, node->table ? 2010 : 35,
                                node->table ? 6102 : 3006};
    memset(data, 0, MAD_BYTES - DATA_OFFSET);
    put(data, 0, 0, 16, node->device_id);
    memcpy(data + 48, "MT_0000000063", sizeof "MT_0000000063");
    for (size_t i = 0; i < 3; i++)
        put(data, 68 + 4 * i, 0, 32, version[i]);
    put(data, 128, 20, 1, node->registers != REGISTERS_NONE);
}

int vendor_answer(struct packet *packet)
{
    const struct mad_header *mad = header_of(packet);
    const struct node *node = node_of(port_at(packet->port));
    uint32_t attribute = be16toh(mad->attribute);
    uint64_t key = (uint64_t)get(packet->mad, KEY_OFFSET, 0, 32) << 32 |
                   get(packet->mad, KEY_OFFSET + 4, 0, 32);
    if ((node->vs_key && key != node->vs_key) || node->registers == REGISTERS_ALL_SILENT ||
        (node->registers == REGISTERS_SILENT && attribute == ACCESS_REGISTER))
        return NO_ANSWER;
    if (mad->method == METHOD_GET && attribute == CLASS_INFO)
        return 0;
    if (mad->method == METHOD_GET && attribute == GENERAL_INFO) {
        put_general_info(packet->mad + DATA_OFFSET, node);
        return 0;
    }
    if (mad->method != METHOD_GET || attribute != ACCESS_REGISTER ||
        node->registers == REGISTERS_NONE)
        return STATUS_UNSUPPORTED;
    uint8_t contents[2 * BLOCK_BYTES] = {0};
    size_t block = get(packet->mad, DATA_OFFSET, 16, 16);
    memcpy(contents, packet->mad + REGISTER_OFFSET, PAGE_OFFSET);
    int status = block * BLOCK_BYTES < REGISTER_BYTES
                     ? answer_register(node, be32toh(mad->modifier), contents)
                     : STATUS_BAD_VALUE;
    if (!status)
        memcpy(packet->mad + REGISTER_OFFSET, contents + block * BLOCK_BYTES, BLOCK_BYTES);
    return status;
}

void vendor_count(struct process *process, const struct packet *packet)
{
    const struct mad_header *mad = (const void *)packet->mad;
    if (mad->class != VENDOR_CLASS || be16toh(mad->attribute) != ACCESS_REGISTER)
        return;
    process->registers_asked++;
    process->clears_sent +=
        be32toh(mad->modifier) == PPCNT && get(packet->mad, REGISTER_OFFSET + 4, 31, 1);
}
