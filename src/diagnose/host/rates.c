/* Ports that negotiated less than their like, where the checks of the fabric cannot see it. */
#include "host_checks.h"
#include "ibmatrix/words.h"

struct rates {
    const struct fabric *fabric;
    struct majority majority, of_siblings;
};

static uint64_t model_on_network(const struct roster_port *port)
{
    return histogram_group(port_model(port), port->network);
}

static uint64_t sibling_on_network(const struct roster_port *port)
{
    return histogram_group(model_on_network(port), port_sibling_key(port));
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

static bool check_port(const struct roster_port *port, const void *context, struct problem *problem)
{
    const struct rates *rates = context;
    const struct roster_port *usual = majority_unlike(&rates->majority, port);
    if (!usual || usual->link_gbps < port->link_gbps || fabric_shows_rate(rates->fabric, port))
        return false;
    /* An older switch or a split cable may be meant where many ports are alike, but nobody cables
     * InfiniBand at 1x. */
    const struct roster_port *sibling = majority_unlike(&rates->of_siblings, port);
    bool is_rare = sibling && sibling->link_gbps > port->link_gbps &&
                   majority_share(&rates->of_siblings, sibling) >= 0.75;
    bool lost_lanes = port->layer == LAYER_INFINIBAND && port->lanes == 1 && usual->lanes > 1;
    problem->kind = "reduced-link";
    problem->severity = lost_lanes || is_rare ? SEVERITY_FAULT : SEVERITY_WARNING;
    PROBLEM_WRITE(problem->text, "the link runs at %s, where like adapters have %s",
                  rate_text(port).text, rate_text(usual).text);
    problem->advice = "Reseat or replace the cable, and check the switch port's settings.";
    return true;
}

void host_check_rates(const struct record *record, struct findings *findings)
{
    struct rates rates = {&record->fabric,
                          {.group = model_on_network, .value = link_mbps},
                          {.group = sibling_on_network, .value = link_mbps}};
    majority_count(&rates.of_siblings, &record->roster);
    majority_count(&rates.majority, &record->roster);
    problems_of_ports(record, check_port, &rates, findings);
    majority_free(&rates.majority);
    majority_free(&rates.of_siblings);
}
