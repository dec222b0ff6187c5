/* Tells a host's front-end port, which carries production traffic and often no RDMA, from its
 * ports on the fabric. */
#include "ibmatrix/roster.h"

struct host_ports {
    struct roster_port *items;
    size_t count;
};

static struct host_ports host_at(struct roster *roster, size_t first)
{
    return (struct host_ports){&roster->ports.items[first], roster_host_end(roster, first) - first};
}

static bool has_other_link(struct host_ports host)
{
    ARRAY_EACH (port, host)
        if (!port->has_default_route && port->trouble != TROUBLE_DOWN &&
            !roster_port_is_left_out(port))
            return true;
    return false;
}

/* A port in one IP network with another port of its host is on the fabric, whatever else it
 * carries. */
static bool may_be_front_end(struct host_ports host, const struct roster_port *port,
                             const struct settings *settings)
{
    if (!port->has_default_route || devices_name(settings->devices, port->device, port->number))
        return false;
    uint64_t network = roster_ip_network(port);
    ARRAY_EACH (other, host)
        if (network && !other->has_default_route && roster_ip_network(other) == network)
            return false;
    return true;
}

static void leave_out(struct roster_port *port)
{
    port->trouble = TROUBLE_FRONT_END;
    *port->trouble_detail = '\0';
}

void roster_leave_out_front_ends(struct roster *roster, const struct settings *settings)
{
    struct map networks = {0}, names = {0};
    for (size_t first = 0; first < roster->ports.count; first = roster_host_end(roster, first)) {
        struct host_ports host = host_at(roster, first);
        ARRAY_EACH (port, host) {
            if (!may_be_front_end(host, port, settings) || !has_other_link(host))
                continue;
            leave_out(port);
            map_put(&names, text_hash(port->device), 0);
            if (roster_ip_network(port))
                map_put(&networks, roster_ip_network(port), 0);
        }
    }
    /* A host's only link is tested, unless other hosts show it to be a front end. Its ports on the
     * fabric are then down or missing, which is a fault of its own. */
    for (size_t first = 0; first < roster->ports.count; first = roster_host_end(roster, first)) {
        struct host_ports host = host_at(roster, first);
        ARRAY_EACH (port, host) {
            uint64_t network = roster_ip_network(port);
            bool name_counts = host.count > 1 || !network;
            if (may_be_front_end(host, port, settings) &&
                (map_get(&networks, network) != NONE ||
                 (name_counts && map_get(&names, text_hash(port->device)) != NONE)))
                leave_out(port);
        }
    }
    map_free(&networks);
    map_free(&names);
}
