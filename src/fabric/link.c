#include "ibmatrix/fabric.h"

/* Signalling rate times coding efficiency: 8b/10b up to QDR, 64b/66b after. */
static const struct {
    const char *name;
    double lane_gbps;
} speeds[SPEED_COUNT] = {
    [SPEED_UNKNOWN] = {"unknown", 0}, [SPEED_SDR] = {"SDR", 2},
    [SPEED_DDR] = {"DDR", 4},         [SPEED_QDR] = {"QDR", 8},
    [SPEED_FDR10] = {"FDR10", 10},    [SPEED_FDR] = {"FDR", 14.0625 * 64 / 66},
    [SPEED_EDR] = {"EDR", 25},        [SPEED_HDR] = {"HDR", 50},
    [SPEED_NDR] = {"NDR", 100},       [SPEED_XDR] = {"XDR", 200},
};

const char *link_speed_name(enum link_speed speed)
{
    return speeds[speed < SPEED_COUNT ? speed : SPEED_UNKNOWN].name;
}

const char *port_state_name(enum port_state state)
{
    static const char *const names[] = {"Unknown", "Down", "Init", "Armed", "Active"};
    return names[state < COUNT_OF(names) ? state : PORT_UNKNOWN];
}

unsigned link_lanes(unsigned width_code)
{
    static const uint8_t lanes[] = {[1] = 1, [2] = 4, [4] = 8, [8] = 12, [16] = 2};
    return width_code < COUNT_OF(lanes) ? lanes[width_code] : 0;
}

unsigned link_mtu_bytes(unsigned mtu_code)
{
    return mtu_code >= 1 && mtu_code <= 5 ? 128U << mtu_code : 0;
}

double link_gbps(enum link_speed speed, unsigned lanes)
{
    return speed < SPEED_COUNT ? speeds[speed].lane_gbps * lanes : 0;
}

double fabric_link_gbps(const struct fabric *fabric, uint32_t port)
{
    return link_gbps(fabric->ports.items[port].speed, fabric->ports.items[port].lanes);
}
