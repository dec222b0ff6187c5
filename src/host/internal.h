/* What the files of this module share. */
#ifndef HOST_INTERNAL_H
#define HOST_INTERNAL_H

#include "ibmatrix/host.h"

#include <limits.h>

struct sysfs_path {
    char text[PATH_MAX];
};
struct sysfs_value {
    char text[256];
};

struct sysfs_path sysfs_join(const char *folder, const char *format, ...) PRINTF_LIKE(2, 3);
/* A file's first line; empty when it cannot be read. */
struct sysfs_value sysfs_text(const char *folder, const char *name);
long sysfs_number(const char *folder, const char *name, long missing);
/* Reads groups of hexadecimal digits between colons, as in a GUID or a GID. */
void sysfs_bytes(const char *folder, const char *name, uint8_t *bytes, size_t count);

void host_name(char name[HOST_NAME_SIZE]);
/* Where sysfs describes a device: the place that verbs names, if verbs lists it. */
struct sysfs_path host_device_folder(const char *device);
/* Where sysfs is mounted. */
struct sysfs_path host_sysfs_root(void);

/* Each fills in its part of a port. folder is the device's; context is NULL without verbs. */
void host_read_link(const char *folder, struct ibv_context *context, struct roster_port *port);
void host_read_addresses(const char *folder, struct ibv_context *context,
                         const struct settings *settings, struct roster_port *port);
void host_read_interface(const char *folder, struct roster_port *port);
void host_read_pcie(const char *folder, struct roster_port *port);
/* False when there is none, with the reason as the port's trouble. */
bool host_choose_gpu(const char *folder, struct roster_port *port);

uint16_t host_count_gpus(void);
/* The payload that a PCI device's own link could carry, or 0. */
float host_best_pcie_gbps(const char *pci_folder);
/* Whether the device only manages the host's own NVLink switches. */
bool host_is_nvlink_bridge(const char *folder);
void host_read_ip_addresses(struct roster_host *host);

#endif
