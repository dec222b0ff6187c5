/* Ports whose MTU differs from most on their network. */
#include "host_checks.h"

static uint64_t network(const struct roster_port *port)
{
    return port->network;
}

static uint32_t mtu_bytes(const struct roster_port *port)
{
    return port->mtu_bytes;
}

static bool judge(const struct roster_port *port, const void *context, struct complaint *complaint)
{
    const struct roster_port *usual = census_contrast(context, port);
    if (!usual)
        return false;
    complaint->kind = "host-setup";
    complaint->check = "mtu";
    complaint->severity = SEVERITY_WARNING;
    COMPLAINT_WRITE(complaint->text, "the MTU is %u, where others have %u", port->mtu_bytes,
                    usual->mtu_bytes);
    TEXT_COPY(complaint->detail, "Each pair is tested at the smaller of its two.");
    complaint->advice =
        port->layer == LAYER_ETHERNET
            ? "Give the network interfaces the same MTU."
            : "Check the MTU that the adapter's firmware and the switch port allow.";
    return true;
}

void host_check_mtu(const struct record *record, struct findings *findings)
{
    struct census census = {.likeness = network, .value = mtu_bytes};
    census_take(&census, &record->roster);
    complaints_about_ports(record, judge, &census, findings);
    census_free(&census);
}
