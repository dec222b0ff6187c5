/* IPoIB interfaces that are down or have no address. The tests need none, but applications that
 * connect by IP address do. */
#include "host_checks.h"

static const char *shortcoming(const struct roster_port *port)
{
    if (!*port->interface)
        return "no IPoIB interface";
    if (!port->interface_up)
        return "the IPoIB interface is down";
    return *port->interface_address ? NULL : "the IPoIB interface has no address";
}

static bool could_have_ipoib(const struct roster_port *port)
{
    return port_is_usable(port) && port->layer == LAYER_INFINIBAND;
}

struct working {
    struct map siblings, by_address; /* counts of the interfaces that are up with an address */
};

static uint64_t address_key(const struct roster_port *port)
{
    return histogram_group(text_hash(port->interface_address), port->network);
}

static bool check_port(const struct roster_port *port, const void *context, struct problem *problem)
{
    const struct working *working = context;
    if (!could_have_ipoib(port))
        return false;
    problem->kind = "host-setup";
    problem->check = "ipoib";
    problem->severity = SEVERITY_WARNING;
    if (!shortcoming(port)) {
        PROBLEM_WRITE(problem->text, "the same IPoIB address, %s", port->interface_address);
        problem->advice = "Give each host an address of its own.";
        /* A host's bonded ports share one. */
        return tally_of(&working->by_address, address_key(port)) >
               tally_of(&working->by_address,
                        histogram_group(address_key(port), text_hash(port->host)));
    }
    if (!tally_of(&working->siblings, port_sibling_key(port))) {
        problem->severity = SEVERITY_NOTE;
        TEXT_COPY(problem->text, shortcoming(port));
        return *port->interface;
    }
    PROBLEM_WRITE(problem->text, "%s, unlike on other hosts", shortcoming(port));
    problem->advice = "Load ib_ipoib, then bring the interface up with an address (ip address).";
    return true;
}

void host_check_ipoib(const struct record *record, struct findings *findings)
{
    struct working working = {0};
    ARRAY_EACH (port, record->roster.ports) {
        if (!could_have_ipoib(port) || shortcoming(port))
            continue;
        tally_add(&working.siblings, port_sibling_key(port));
        tally_add(&working.by_address, address_key(port));
        tally_add(&working.by_address, histogram_group(address_key(port), text_hash(port->host)));
    }
    problems_of_ports(record, check_port, &working, findings);
    map_free(&working.siblings);
    map_free(&working.by_address);
}
