/* This node's ports, their PCIe path and NUMA place, and its limits. */
#ifndef IBMATRIX_HOST_H
#define IBMATRIX_HOST_H

#include "ibmatrix/roster.h"
#include "ibmatrix/settings.h"

struct host_port_id {
    char device[DEVICE_NAME_SIZE];
    uint64_t node_guid;
    uint8_t number;
};
typedef ARRAY(struct host_port_id) host_port_list;

/* Lists the ports that verbs, umad or sysfs knows, without opening a device: every rank calls it.
 * selection is --device's list, and may be NULL. */
void host_list_ports(const char *selection, host_port_list *ports);
void host_describe(struct roster_host *host);

struct default_route {
    char interface[16]; /* empty when there is no such route */
    uint32_t gateway;   /* IPv4, in network order; 0 for none */
};
/* The one with the lowest metric. */
struct default_route host_default_route(void);

/* Fills in all that is not "worked out by rank 0", but for memlock_needed_bytes and bound_far.
 * What is wrong goes into trouble. A port with umad but no verbs has none. Thread-safe. */
void host_inspect_port(const struct host_port_id *id, const struct settings *settings,
                       struct roster_port *port);
/* Reads state and lid again; a port that has vanished is down. */
void host_refresh_port(struct roster_port *port);

/* NULL with errno set on failure. */
struct ibv_context *host_open_device(const char *device);

/* A launcher gives a whole rank one core, which its threads would fight over. This frees the
 * calling thread from that; the kernel still keeps it within the cgroup. */
void host_allow_every_cpu(void);
/* Binds the calling thread, and the memory that it touches from now on, near the adapter: beyond
 * the launcher's binding, but within the cgroup. False when no near CPU is allowed. */
bool host_bind_near(const struct roster_port *port);

#endif
