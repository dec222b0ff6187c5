/* Keeps a port's worker, and its memory, near the adapter. */
#include "internal.h"

#include <hwloc.h>
#include <pthread.h>
#include <sched.h>

static hwloc_topology_t topology;

static void load_topology(void)
{
    hwloc_topology_t loaded;
    if (hwloc_topology_init(&loaded))
        return;
    /* Binding needs only processors and memory nodes, and the rest is slow to find. */
    hwloc_topology_set_all_types_filter(loaded, HWLOC_TYPE_FILTER_KEEP_NONE);
    if (hwloc_topology_load(loaded))
        hwloc_topology_destroy(loaded);
    else
        topology = loaded;
}

void host_allow_every_cpu(void)
{
    cpu_set_t every;
    memset(&every, 0xff, sizeof every);
    sched_setaffinity(0, sizeof every, &every);
}

bool host_bind_near(const struct roster_port *port)
{
    host_allow_every_cpu();
    if (port->numa_node < 0)
        return true;
    struct sysfs_value list =
        sysfs_text(host_device_folder(port->device).text, "device/local_cpulist");
    if (!*list.text)
        return true;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_topology);
    hwloc_cpuset_t near = topology ? hwloc_bitmap_alloc() : NULL;
    if (!near)
        return true;
    hwloc_bitmap_list_sscanf(near, list.text);
    hwloc_bitmap_and(near, near, hwloc_topology_get_allowed_cpuset(topology));
    bool bound =
        !hwloc_bitmap_iszero(near) && !hwloc_set_cpubind(topology, near, HWLOC_CPUBIND_THREAD);
    /* Where this is forbidden, memory still comes from the node that first touches it. */
    if (bound)
        hwloc_set_membind(topology, near, HWLOC_MEMBIND_BIND, HWLOC_MEMBIND_THREAD);
    hwloc_bitmap_free(near);
    return bound;
}
