// What a port's receiver has seen of its link's bit errors. Every link has RS(544,514) FEC.
#include "common/counters.h"
#include "daemon.h"

#include <math.h>

enum {
    BITS_PER_BAD_BLOCK = 16 // one more than the code can correct
};

// The totals at each port's last clear.
static struct phy cleared[MAX_PORTS];

static struct phy phy_totals(const struct port *port)
{
    const struct port *sender = port_at(port->peer);
    struct counters counters = counters_read(port);
    uint64_t now_ns = clock_ns();
    double up_ns = port->peer ? (double)(now_ns - world->started_ns + UPTIME_AT_START_NS) : 0;
    double bits = line_bits_per_ns(port) * up_ns;
    double recent_bits = line_bits_per_ns(port) * (double)(now_ns - sender->ber_since_ns);
    uint64_t bad_blocks = counters.errors[0].value;
    uint64_t repairable = (uint64_t)(sender->raw_errors_before + recent_bits * sender->raw_ber);
    return (struct phy){
        .milliseconds = (uint64_t)(up_ns / 1e6),
        .bits = (uint64_t)bits,
        .corrected_bits = repairable,
        .bad_blocks = bad_blocks,
        .link_downs = port->link_downed,
        .recoveries = port->link_recoveries,
    };
}

struct phy phy_read(const struct port *port, bool since_clear)
{
    struct phy phy = phy_totals(port);
    const struct phy *base = since_clear ? &cleared[port - world->ports] : &cleared[0];
    phy.milliseconds -= base->milliseconds;
    phy.bits -= base->bits;
    phy.corrected_bits -= base->corrected_bits;
    phy.bad_blocks -= base->bad_blocks;
    phy.link_downs -= base->link_downs;
    phy.recoveries -= base->recoveries;
    phy.effective_errors = phy.bad_blocks * BITS_PER_BAD_BLOCK;
    phy.raw_errors = phy.corrected_bits + phy.effective_errors;
    phy.blocks = phy.bits / FEC_BLOCK_BITS;
    if (phy.blocks) {
        double errors_per_block = (double)phy.corrected_bits / (double)phy.blocks;
        phy.corrected_blocks = (uint64_t)round((double)phy.blocks * -expm1(-errors_per_block));
    }
    return phy;
}

void phy_clear(const struct port *port)
{
    cleared[port - world->ports] = phy_totals(port);
}

uint32_t phy_lanes(const struct port *port)
{
    static const uint32_t lanes[] = {1, 4, 8, 12, 2};
    return port->width ? lanes[__builtin_ctz(port->width)] : 0;
}

uint64_t phy_lane_share(const struct port *port, uint32_t lane, uint64_t errors)
{
    // Errors gather on one lane. Each of the others has a sixteenth.
    uint32_t lanes = lesser(phy_lanes(port), 8);
    if (lane >= lanes)
        return 0;
    return lane == port->number % lanes ? errors - (lanes - 1) * (errors / 16) : errors / 16;
}
