/* Ports that negotiated less than their like, where the checks of the fabric cannot see it. */
#include "host_checks.h"
#include "ibmatrix/words.h"

struct rates {
    const struct fabric *fabric;
    struct census census;
};

static uint64_t model_on_network(const struct roster_port *port)
{
    return vote_group((uint64_t)port->vendor_id << 32 | port->device_id, port->network);
}

static uint32_t link_mbps(const struct roster_port *port)
{
    return (uint32_t)(port->link_gbps * 1000);
}

static struct words rate_text(const struct roster_port *port)
{
    return port->speed ? words_link(port->speed, port->lanes) : words_rate(port->link_gbps);
}

/* A topology file may be older than the link's trouble. */
static bool fabric_shows_rate(const struct fabric *fabric, const struct roster_port *port)
{
    if (port->fabric_port >= fabric->ports.count)
        return false;
    const struct fabric_port *placed = &fabric->ports.items[port->fabric_port];
    return placed->speed && placed->speed == port->speed && placed->lanes == port->lanes;
}

static bool judge(const struct roster_port *port, const void *context, struct complaint *complaint)
{
    const struct rates *rates = context;
    const struct roster_port *usual = census_contrast(&rates->census, port);
    if (!usual || usual->link_gbps < port->link_gbps || fabric_shows_rate(rates->fabric, port))
        return false;
    /* An older switch or a split cable may be meant, but nobody cables InfiniBand at 1x. */
    bool lost_lanes = port->layer == LAYER_INFINIBAND && port->lanes == 1 && usual->lanes > 1;
    complaint->kind = "reduced-link";
    complaint->severity = lost_lanes ? SEVERITY_FAULT : SEVERITY_WARNING;
    COMPLAINT_WRITE(complaint->text, "the link runs at %s, where like adapters have %s",
                    rate_text(port).text, rate_text(usual).text);
    complaint->advice = "Reseat or replace the cable, and check the switch port's settings.";
    return true;
}

void host_check_rates(const struct record *record, struct findings *findings)
{
    struct rates rates = {&record->fabric, {.likeness = model_on_network, .value = link_mbps}};
    census_take(&rates.census, &record->roster);
    complaints_about_ports(record, judge, &rates, findings);
    census_free(&rates.census);
}
