/* The host's GPUs, and which of them each adapter streams from. */
#include "internal.h"
#include "pci_tree.h"

#include <dirent.h>
#include <pthread.h>

enum {
    NVIDIA = 0x10de,
    AMD = 0x1002
};

typedef ARRAY(struct pci_address) address_list;

/* Worked out once, for all adapters whatever --device says. So every rank of a host arrives at the
 * same pairs, and so does a later run that tests one adapter again. */
static struct {
    address_list gpus;
    ARRAY(struct gpu_pairing) adapters;
    struct error tree_error;
} pairs;

/* By PCI class. Plain VGA and accelerators count only from vendors of compute GPUs, since every
 * server has a VGA controller for its console. */
static bool is_gpu(const char *folder)
{
    enum {
        VGA = 0x0300,
        CONTROLLER_3D = 0x0302,
        OTHER_DISPLAY = 0x0380,
        ACCELERATOR = 0x1200
    };
    long class = sysfs_number(folder, "class", 0) >> 8;
    if (class == VGA || class == ACCELERATOR)
        return sysfs_number(folder, "vendor", 0) == (class == VGA ? NVIDIA : AMD);
    return class == CONTROLLER_3D || class == OTHER_DISPLAY;
}

static struct sysfs_path pci_folder(const char *address)
{
    return sysfs_join(host_sysfs_root().text, "bus/pci/devices/%s", address);
}

static address_list list_gpus(bool only_nvidia)
{
    address_list gpus = {0};
    DIR *devices = opendir(sysfs_join(host_sysfs_root().text, "bus/pci/devices").text);
    if (!devices)
        return gpus;
    for (const struct dirent *entry; (entry = readdir(devices));) {
        struct sysfs_path folder = pci_folder(entry->d_name);
        if (is_gpu(folder.text) &&
            (!only_nvidia || sysfs_number(folder.text, "vendor", 0) == NVIDIA))
            text_copy(ARRAY_ADD(gpus)->text, sizeof gpus.items->text, entry->d_name);
    }
    closedir(devices);
    return gpus;
}

uint16_t host_count_gpus(void)
{
    address_list gpus = list_gpus(false);
    free(gpus.items);
    return (uint16_t)gpus.count;
}

static struct pci_address address_of_adapter(const char *folder)
{
    struct pci_address address = {""};
    char path[PATH_MAX];
    if (realpath(sysfs_join(folder, "device").text, path))
        TEXT_COPY(address.text, basename(path));
    return address;
}

static struct gpu_pairing *find_adapter(struct pci_address address)
{
    ARRAY_EACH (adapter, pairs.adapters)
        if (strcmp(adapter->adapter.text, address.text) == 0)
            return adapter;
    return NULL;
}

/* The GPUs' own adapters are the fastest, and InfiniBand where storage has Ethernet. */
static void add_adapter(const struct host_port_id *id)
{
    struct sysfs_path folder = host_device_folder(id->device);
    struct pci_address address = address_of_adapter(folder.text);
    struct gpu_pairing *adapter = find_adapter(address);
    if (!adapter)
        adapter = ARRAY_ADD(pairs.adapters);
    struct sysfs_path port = sysfs_join(folder.text, "ports/%u", id->number);
    unsigned merit = 2 * (unsigned)sysfs_number(port.text, "rate", 0) +
                     (strcmp(sysfs_text(port.text, "link_layer").text, "InfiniBand") == 0);
    adapter->adapter = address;
    adapter->merit = GREATER(adapter->merit, merit);
}

static void pair_all(void)
{
    pairs.gpus = list_gpus(true);
    host_port_list ports = {0};
    host_list_ports(NULL, &ports);
    ARRAY_EACH (id, ports)
        add_adapter(id);
    ARRAY_FREE(ports);

    pci_tree tree = {0};
    const char *file = getenv("NCCL_TOPO_FILE");
    if (file && *file)
        pci_tree_from_nccl(file, &tree, &pairs.tree_error);
    else
        pci_tree_from_hwloc(&tree);
    pci_tree_pair(&tree, pairs.adapters.items, pairs.adapters.count, pairs.gpus.items,
                  pairs.gpus.count);
    ARRAY_FREE(tree);
}

static bool has_equal_claimant(const struct gpu_pairing *adapter)
{
    ARRAY_EACH (other, pairs.adapters)
        if (other != adapter && other->gpu == adapter->gpu && other->path == adapter->path)
            return true;
    return false;
}

/* Streams cross the GPU's PCIe link as well as the adapter's. Of equal links, the one that more
 * adapters share counts. */
static void allow_for_gpu_link(const struct gpu_pairing *adapter, struct roster_port *port)
{
    port->gpu_gbps = host_best_pcie_gbps(pci_folder(port->gpu).text);
    if (port->gpu_gbps <= 0 || (port->pcie_gbps > 0 && port->gpu_gbps > port->pcie_gbps) ||
        (port->gpu_gbps == port->pcie_gbps && !has_equal_claimant(adapter)))
        return;
    port->pcie_gbps = port->gpu_gbps;
    TEXT_COPY(port->pcie_bottleneck, port->gpu);
}

bool host_choose_gpu(const char *folder, struct roster_port *port)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, pair_all);
    const struct gpu_pairing *adapter = find_adapter(address_of_adapter(folder));
    if (!pairs.gpus.count)
        return roster_port_fail(port, TROUBLE_NO_GPU, "the PCI bus has no NVIDIA GPU");
    if (*pairs.tree_error.text)
        return roster_port_fail(port, TROUBLE_GPU_TOPOLOGY, "%s", pairs.tree_error.text);
    if (!adapter)
        return roster_port_fail(port, TROUBLE_NO_GPU, "the adapter has left the PCI bus");
    TEXT_COPY(port->gpu, pairs.gpus.items[adapter->gpu].text);
    port->gpu_path = adapter->path;
    allow_for_gpu_link(adapter, port);
    return true;
}
