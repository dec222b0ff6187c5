/* The PCIe path from an adapter up to the processor, and what it can carry. */
#include "internal.h"

#include <fnmatch.h>
#include <stdio.h>
#include <unistd.h>

static double payload_gbps(double gigatransfers, unsigned lanes)
{
    /* What is left of the data rate with 256-byte payloads, after headers and acknowledgements. */
    const double payload_share = 0.896;
    double coding = gigatransfers < 8 ? 8.0 / 10 : gigatransfers < 64 ? 128.0 / 130 : 242.0 / 256;
    return gigatransfers * lanes * coding * payload_share;
}

/* A link that is down or emulated reports a width of 0, 63 or 255. */
static uint8_t read_lanes(const char *folder, const char *name)
{
    long lanes = sysfs_number(folder, name, 0);
    return lanes <= 32 ? (uint8_t)lanes : 0;
}

static void read_hop(const char *folder, struct pcie_hop *hop)
{
    TEXT_COPY(hop->address, basename(folder));
    hop->gigatransfers = strtof(sysfs_text(folder, "current_link_speed").text, NULL);
    hop->gigatransfers_max = strtof(sysfs_text(folder, "max_link_speed").text, NULL);
    hop->lanes = read_lanes(folder, "current_link_width");
    hop->lanes_max = read_lanes(folder, "max_link_width");
}

/* Hops pair up into links: the adapter with the port above it, then a switch's upstream port with
 * the port above that. The lower end speaks for a link, as a hypervisor makes up the upper one. */
static void find_bottleneck(struct roster_port *port)
{
    for (unsigned i = 0; i < port->pcie_hop_count; i += 2) {
        const struct pcie_hop *hop = &port->pcie[i];
        float gbps = (float)payload_gbps(hop->gigatransfers, hop->lanes);
        /* Of equal links the highest counts, since the most adapters share it. */
        if (gbps <= 0 || (port->pcie_gbps > 0 && gbps > port->pcie_gbps))
            continue;
        port->pcie_gbps = gbps;
        TEXT_COPY(port->pcie_bottleneck, hop->address);
        /* The functions of one card share its link. */
        port->pcie_bottleneck[strcspn(port->pcie_bottleneck, ".")] = '\0';
    }
}

void host_read_pcie(const char *folder, struct roster_port *port)
{
    char path[PATH_MAX];
    /* A virtual function has no link of its own. */
    if (!realpath(sysfs_join(folder, "device/physfn").text, path) &&
        !realpath(sysfs_join(folder, "device").text, path))
        return;
    while (port->pcie_hop_count < PCIE_HOPS_MAX && fnmatch("*:??:??.?", basename(path), 0) == 0) {
        read_hop(path, &port->pcie[port->pcie_hop_count++]);
        *strrchr(path, '/') = '\0';
    }
    find_bottleneck(port);
}

static bool is_marked_as_bridge(const char *function_folder)
{
    static const char mark[] = "SMDL=SW_MNG";
    char data[1024];
    FILE *file = fopen(sysfs_join(function_folder, "vpd").text, "re");
    if (!file)
        return false;
    size_t size = fread(data, 1, sizeof data, file);
    fclose(file);
    return memmem(data, size, mark, strlen(mark));
}

/* Such a card has four physical functions, of which some carry a mark in their product data.
 * That is slow to read, so other cards are ruled out first. */
bool host_is_nvlink_bridge(const char *folder)
{
    char path[PATH_MAX];
    if (!realpath(sysfs_join(folder, "device").text, path))
        return false;
    char *function = path + strlen(path) - 1;
    *function = '3';
    if (access(path, F_OK) || !access(sysfs_join(path, "physfn").text, F_OK))
        return false;
    for (*function = '0'; *function <= '3'; ++*function)
        if (is_marked_as_bridge(path))
            return true;
    return false;
}
