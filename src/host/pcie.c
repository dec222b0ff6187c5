/* The PCIe path from an adapter up to the processor, and what it can carry. */
#include "internal.h"

#include <fnmatch.h>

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

/* QEMU's bridges report 2.5 GT/s x1 whatever lies beneath them. No real bridge in a server is
 * limited to that, so those of other hypervisors are known by it. */
static bool is_emulated_bridge(const char *folder)
{
    enum {
        RED_HAT = 0x1b36,
        TEXAS_INSTRUMENTS = 0x104c,
        XIO3130_UPSTREAM = 0x8232,
        XIO3130_DOWNSTREAM = 0x8233
    };
    long vendor = sysfs_number(folder, "vendor", 0), device = sysfs_number(folder, "device", 0);
    return vendor == RED_HAT ||
           (vendor == TEXAS_INSTRUMENTS &&
            (device == XIO3130_UPSTREAM || device == XIO3130_DOWNSTREAM)) ||
           (sysfs_number(folder, "max_link_speed", 0) == 2 &&
            read_lanes(folder, "max_link_width") == 1);
}

static void read_hop(const char *folder, bool is_bridge, struct pcie_hop *hop)
{
    TEXT_COPY(hop->address, basename(folder));
    if (is_bridge && is_emulated_bridge(folder))
        return;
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
        read_hop(path, port->pcie_hop_count > 0, &port->pcie[port->pcie_hop_count]);
        port->pcie_hop_count++;
        *strrchr(path, '/') = '\0';
    }
    find_bottleneck(port);
}

/* An idle GPU slows its link down, so the current speed says nothing. */
float host_best_pcie_gbps(const char *pci_folder)
{
    char path[PATH_MAX];
    if (!realpath(pci_folder, path))
        return 0;
    struct pcie_hop device = {0}, bridge = {0};
    read_hop(path, false, &device);
    *strrchr(path, '/') = '\0';
    read_hop(path, true, &bridge);
    if (bridge.gigatransfers_max > 0 && bridge.lanes_max) {
        device.gigatransfers_max = LESSER(device.gigatransfers_max, bridge.gigatransfers_max);
        device.lanes_max = LESSER(device.lanes_max, bridge.lanes_max);
    }
    return (float)payload_gbps(device.gigatransfers_max, device.lanes_max);
}
