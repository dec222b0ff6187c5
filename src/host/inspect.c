/* Gathers what is known of a port, and decides whether it can take part. */
#include "internal.h"

#include <errno.h>
#include <infiniband/umad.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

static void read_adapter(const char *folder, struct ibv_context *context, struct roster_port *port)
{
    struct ibv_device_attr device;
    if (context && !ibv_query_device(context, &device)) {
        port->vendor_id = device.vendor_id;
        port->device_id = device.vendor_part_id;
        port->max_queue_pairs = (uint32_t)device.max_qp;
        TEXT_COPY(port->firmware, device.fw_ver);
    } else {
        TEXT_COPY(port->firmware, sysfs_text(folder, "fw_ver").text);
    }
    text_make_printable(port->firmware);
    port->numa_node = (int16_t)sysfs_number(folder, "device/numa_node", -1);
}

/* Any process may raise its soft limit to the hard one, which spares the user doing so. */
static uint64_t raise_memlock_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_MEMLOCK, &limit))
        return UINT64_MAX;
    if (!setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){limit.rlim_max, limit.rlim_max}))
        limit.rlim_cur = limit.rlim_max;
    return limit.rlim_cur == RLIM_INFINITY ? UINT64_MAX : limit.rlim_cur;
}

static const char *why_no_mads(const char *folder, const struct roster_port *port)
{
    if (port->layer == LAYER_ETHERNET)
        return "the port is Ethernet";
    /* A MAD sent to the LID of a virtual function reaches the physical one. */
    if (port->needs_grh || access(sysfs_join(folder, "device/physfn").text, F_OK) == 0)
        return "the port is a virtual function";
    /* libibumad would say so itself, on the standard error of every rank. */
    if (!*sysfs_text(host_sysfs_root().text, "class/infiniband_mad/abi_version").text)
        return "the ib_umad module is not loaded";
    errno = 0;
    int descriptor = umad_open_port(port->device, port->number);
    if (descriptor >= 0) {
        umad_close_port(descriptor);
        return NULL;
    }
    /* The result says only EIO of a refused open, but errno still has the cause. */
    if (descriptor == -EIO && errno == ENOENT)
        return "/dev/infiniband has no umad device node";
    if (descriptor == -EIO || descriptor == -EACCES)
        return "this user may not open /dev/infiniband/umad*";
    return "the kernel offers no umad device for the port";
}

static enum port_trouble explain_no_verbs(int open_errno, struct roster_port *port)
{
    if (open_errno == EACCES || open_errno == EPERM) {
        TEXT_COPY(port->trouble_detail, "this user may not open /dev/infiniband/uverbs*");
        return TROUBLE_PERMISSION;
    }
    if (open_errno == ENODEV || open_errno == ENOENT) {
        TEXT_COPY(port->trouble_detail, "libibverbs finds no device node or no driver for it");
        return TROUBLE_NO_DEVICE_NODE;
    }
    snprintf(port->trouble_detail, sizeof port->trouble_detail, "ibv_open_device: %s",
             strerror(open_errno));
    return TROUBLE_VERBS;
}

static bool is_in_partition(const struct roster_port *port, unsigned wanted)
{
    for (unsigned i = 0; i < port->pkey_count; i++)
        if (!wanted || !((port->pkeys[i] ^ wanted) & ~PKEY_FULL_MEMBER))
            return true;
    return false;
}

static enum port_trouble find_trouble(struct roster_port *port, const struct settings *settings,
                                      int open_errno)
{
    static const uint8_t no_gid[sizeof port->gid];
    bool infiniband = port->layer == LAYER_INFINIBAND;
    if (infiniband && !devices_name(settings->devices, port->device, port->number) &&
        host_is_nvlink_bridge(host_device_folder(port->device).text))
        return TROUBLE_NVLINK;
    if (port->state == PORT_DOWN)
        return TROUBLE_DOWN;
    if (port->state != PORT_ACTIVE || (infiniband && !port->lid))
        return TROUBLE_NOT_CONFIGURED;
    if (!port->has_verbs) {
        enum port_trouble trouble = explain_no_verbs(open_errno, port);
        if (!port->has_mad)
            return trouble;
    }
    if (port->needs_grh && memcmp(port->gid, no_gid, sizeof no_gid) == 0)
        return TROUBLE_NO_GID;
    if (infiniband && !is_in_partition(port, settings->pkey))
        return TROUBLE_NO_PKEY;
    return TROUBLE_NONE;
}

void host_inspect_port(const struct host_port_id *id, const struct settings *settings,
                       struct roster_port *port)
{
    *port = (struct roster_port){
        .number = id->number, .node_guid = id->node_guid, .rail = NONE, .fabric_port = NONE};
    host_name(port->host);
    TEXT_COPY(port->device, id->device);
    port->memlock_limit_bytes = raise_memlock_limit();

    struct sysfs_path folder = host_device_folder(id->device);
    struct ibv_context *context = host_open_device(id->device);
    int open_errno = errno;
    port->has_verbs = context;
    read_adapter(folder.text, context, port);
    host_read_link(folder.text, context, port);
    host_read_addresses(folder.text, context, settings, port);
    if (context)
        ibv_close_device(context);
    host_read_interface(folder.text, port);
    host_read_pcie(folder.text, port);

    const char *no_mads = why_no_mads(folder.text, port);
    port->has_mad = !no_mads;
    TEXT_COPY(port->mad_detail, no_mads ? no_mads : "");
    port->trouble = find_trouble(port, settings, open_errno);
    if (settings->memory == MEMORY_GPU && port->has_verbs && !port->trouble)
        host_choose_gpu(folder.text, port);
}
