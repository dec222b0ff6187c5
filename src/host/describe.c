/* What is known of the host as a whole. */
#include "internal.h"

#include <dirent.h>
#include <unistd.h>

/* By PCI class. Plain VGA and accelerators count only from vendors of compute GPUs, since every
 * server has a VGA controller for its console. */
static bool is_gpu(const char *folder)
{
    enum {
        VGA = 0x0300,
        CONTROLLER_3D = 0x0302,
        OTHER_DISPLAY = 0x0380,
        ACCELERATOR = 0x1200,
        NVIDIA = 0x10de,
        AMD = 0x1002
    };
    long class = sysfs_number(folder, "class", 0) >> 8;
    if (class == VGA || class == ACCELERATOR)
        return sysfs_number(folder, "vendor", 0) == (class == VGA ? NVIDIA : AMD);
    return class == CONTROLLER_3D || class == OTHER_DISPLAY;
}

void host_name(char name[HOST_NAME_SIZE])
{
    memset(name, 0, HOST_NAME_SIZE);
    gethostname(name, HOST_NAME_SIZE - 1);
    text_make_printable(name);
}

void host_describe(struct roster_host *host)
{
    *host = (struct roster_host){0};
    host_name(host->name);
    host_read_ip_addresses(host);
    struct sysfs_path folder = sysfs_join(host_sysfs_root().text, "bus/pci/devices");
    DIR *devices = opendir(folder.text);
    if (!devices)
        return;
    for (const struct dirent *entry; (entry = readdir(devices));)
        host->gpu_count += is_gpu(sysfs_join(folder.text, "%s", entry->d_name).text);
    closedir(devices);
}
