// A port's counters, as its performance agent and the kernel's sysfs files both show them.
#pragma once

#include "world.h"

struct error_counter {
    const char *file; // in sysfs
    int bits;         // in PortCounters, where it sticks at its maximum
    int field, wide_field;
    uint64_t value;
};

enum {
    ERROR_COUNTERS = 13, // the first counts symbol errors
    FEC_BLOCK_BITS = 5440
};

struct counters {
    uint64_t xmit_words, rcv_words, xmit_packets, rcv_packets;
    struct error_counter errors[ERROR_COUNTERS];
};

struct counters counters_read(const struct port *port);

static inline double line_bits_per_ns(const struct port *port)
{
    return port->bytes_per_ns * 8 * 544 / 514;
}

static inline uint64_t saturated(uint64_t value, int bits)
{
    uint64_t most = (UINT64_C(1) << bits) - 1;
    return value < most ? value : most;
}
