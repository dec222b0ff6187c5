/* A port's state, LID and rate: from verbs, or from sysfs where verbs cannot be opened. */
#include "internal.h"

#include <infiniband/verbs.h>

/* Verbs numbers the speeds as bits, in the order of enum link_speed. */
static enum link_speed speed_of_code(unsigned code)
{
    return (enum link_speed)__builtin_ffs((int)code);
}

/* Ethernet borrows InfiniBand's speed names for its own lane rates. */
static double ethernet_gbps(enum link_speed speed, unsigned lanes)
{
    static const double lane_gbps[SPEED_COUNT] = {0, 2.5, 5, 10, 10, 14, 25, 50, 100, 200};
    return lane_gbps[speed] * lanes;
}

/* As in "100 Gb/sec (4X EDR)". Older kernels give SDR no name. */
static void read_rate(const char *port_folder, struct roster_port *port)
{
    struct sysfs_value rate = sysfs_text(port_folder, "rate");
    char *name = strchr(rate.text, '(');
    if (!name)
        return;
    port->lanes = (uint8_t)strtoul(name + 1, &name, 10);
    name += strcspn(name, " )");
    name += *name == ' ';
    name[strcspn(name, ")")] = '\0';
    port->speed = *name ? SPEED_UNKNOWN : SPEED_SDR;
    for (unsigned speed = SPEED_SDR; speed < SPEED_COUNT; speed++)
        if (strcmp(name, link_speed_name(speed)) == 0)
            port->speed = (uint8_t)speed;
}

static void read_from_sysfs(const char *port_folder, struct roster_port *port)
{
    bool ethernet = strcmp(sysfs_text(port_folder, "link_layer").text, "Ethernet") == 0;
    port->layer = ethernet ? LAYER_ETHERNET : LAYER_INFINIBAND;
    port->state = (uint8_t)sysfs_number(port_folder, "state", PORT_DOWN);
    port->physical_state = (uint8_t)sysfs_number(port_folder, "phys_state", 0);
    port->lid = (uint16_t)sysfs_number(port_folder, "lid", 0);
    port->sm_lid = (uint16_t)sysfs_number(port_folder, "sm_lid", 0);
    port->lmc = (uint8_t)sysfs_number(port_folder, "lid_mask_count", 0);
}

static bool read_from_verbs(struct ibv_context *context, struct roster_port *port)
{
    struct ibv_port_attr found = {0};
    if (!context || ibv_query_port(context, port->number, &found))
        return false;
    port->layer = found.link_layer == IBV_LINK_LAYER_ETHERNET ? LAYER_ETHERNET : LAYER_INFINIBAND;
    port->state = (uint8_t)found.state;
    port->physical_state = found.phys_state;
    port->lid = found.lid;
    port->sm_lid = found.sm_lid;
    port->lmc = found.lmc;
    port->mtu_bytes = (uint16_t)link_mtu_bytes(found.active_mtu);
    port->needs_grh = found.flags & IBV_QPF_GRH_REQUIRED;
    port->lanes = (uint8_t)link_lanes(found.active_width);
    /* The verbs field is too narrow for XDR, and shows it as NDR. */
    if (port->speed != SPEED_XDR)
        port->speed = speed_of_code(found.active_speed);
    return true;
}

void host_read_link(const char *folder, struct ibv_context *context, struct roster_port *port)
{
    struct sysfs_path port_folder = sysfs_join(folder, "ports/%u", port->number);
    read_rate(port_folder.text, port);
    if (!read_from_verbs(context, port))
        read_from_sysfs(port_folder.text, port);
    /* ActiveDefer is Active, riding out a link error. */
    port->state = LESSER(port->state, PORT_ACTIVE);
    if (port->state <= PORT_DOWN) {
        port->state = PORT_DOWN;
        port->speed = port->lanes = 0;
        port->mtu_bytes = 0;
    }
    if (port->lid > LID_UNICAST_MAX)
        port->lid = 0;
    port->link_gbps = (float)link_gbps(port->speed, port->lanes);
    if (port->layer == LAYER_ETHERNET) {
        port->link_gbps = (float)ethernet_gbps(port->speed, port->lanes);
        port->speed = SPEED_UNKNOWN;
        port->needs_grh = true;
    }
}

void host_refresh_port(struct roster_port *port)
{
    struct roster_port now = {.number = port->number};
    struct ibv_context *context = port->has_verbs ? host_open_device(port->device) : NULL;
    host_read_link(host_device_folder(port->device).text, context, &now);
    if (context)
        ibv_close_device(context);
    port->state = now.state;
    port->lid = now.lid;
}
