/* Which devices and ports this host has. */
#include "internal.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <infiniband/umad.h>
#include <infiniband/verbs.h>
#include <pthread.h>
#include <stdio.h>

/* Listing asks the kernel about every device, so it is done once and kept. */
static struct ibv_device **listed_devices;

static void list_devices(void)
{
    listed_devices = ibv_get_device_list(NULL);
}

static struct ibv_device **verbs_devices(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static struct ibv_device *no_devices[1];
    pthread_once(&once, list_devices);
    return listed_devices ? listed_devices : no_devices;
}

static struct ibv_device *find_verbs_device(const char *name)
{
    struct ibv_device **device = verbs_devices();
    while (*device && strcmp((*device)->name, name) != 0)
        device++;
    return *device;
}

struct ibv_context *host_open_device(const char *device)
{
    struct ibv_device *found = find_verbs_device(device);
    if (found)
        return ibv_open_device(found);
    errno = ENODEV;
    return NULL;
}

struct sysfs_path host_sysfs_root(void)
{
    struct sysfs_path root = {"/sys"};
    const struct ibv_device *first = *verbs_devices();
    const char *end = first ? strstr(first->ibdev_path, "/class/infiniband/") : NULL;
    if (end)
        text_copy(root.text, (size_t)(end - first->ibdev_path) + 1, first->ibdev_path);
    return root;
}

struct sysfs_path host_device_folder(const char *device)
{
    const struct ibv_device *found = find_verbs_device(device);
    if (!found)
        return sysfs_join(host_sysfs_root().text, "class/infiniband/%s", device);
    struct sysfs_path folder;
    TEXT_COPY(folder.text, found->ibdev_path);
    return folder;
}

static uint64_t first_port_guid(const char *device)
{
    uint64_t gid[2];
    sysfs_bytes(host_device_folder(device).text, "ports/1/gids/0", (uint8_t *)gid, sizeof gid);
    return gid[1];
}

/* A multi-plane port has a second device with the same GUID, which carries only SMPs. */
static bool is_management_twin(const char *device)
{
    uint64_t guid = first_port_guid(device);
    for (struct ibv_device **other = verbs_devices(); guid && *other; other++)
        if (first_port_guid((*other)->name) == guid)
            return true;
    return false;
}

static void add_ports(const char *device, const char *selection, host_port_list *ports)
{
    struct sysfs_path folder = host_device_folder(device);
    struct host_port_id id = {0};
    TEXT_COPY(id.device, device);
    sysfs_bytes(folder.text, "node_guid", (uint8_t *)&id.node_guid, sizeof id.node_guid);
    id.node_guid = be64toh(id.node_guid);
    DIR *numbers = opendir(sysfs_join(folder.text, "ports").text);
    if (!numbers)
        return;
    for (const struct dirent *entry; (entry = readdir(numbers));) {
        unsigned long number = strtoul(entry->d_name, NULL, 10);
        id.number = (uint8_t)number;
        if (isdigit((unsigned char)*entry->d_name) && number == id.number &&
            devices_allow(selection, device, id.number))
            *ARRAY_ADD(*ports) = id;
    }
    closedir(numbers);
}

static int compare_ids(const void *left, const void *right)
{
    const struct host_port_id *a = left, *b = right;
    int order = strverscmp(a->device, b->device);
    return order ? order : COMPARE(a->number, b->number);
}

void host_list_ports(const char *selection, host_port_list *ports)
{
    /* iWARP and other transports cannot connect queue pairs by address alone. */
    for (struct ibv_device **device = verbs_devices(); *device; device++)
        if ((*device)->transport_type == IBV_TRANSPORT_IB)
            add_ports((*device)->name, selection, ports);
    /* Verbs leaves out a device that has no device node; umad lists all that sysfs has. */
    struct umad_device_node *in_sysfs = umad_get_ca_device_list();
    for (const struct umad_device_node *device = in_sysfs; device; device = device->next)
        if (!find_verbs_device(device->ca_name) &&
            (devices_name(selection, device->ca_name, 1) || !is_management_twin(device->ca_name)))
            add_ports(device->ca_name, selection, ports);
    umad_free_ca_device_list(in_sysfs);
    ARRAY_SORT(*ports, compare_ids);
}
