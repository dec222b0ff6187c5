/* The network interface of a port: IPoIB, or the Ethernet interface behind a RoCE GID. */
#include "internal.h"

#include <arpa/inet.h>
#include <dirent.h>
#include <glob.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <stdio.h>
#include <unistd.h>

/* In the form of a GID, where IPv4 is mapped into IPv6. False for other families. */
static bool as_gid(const struct sockaddr *address, struct in6_addr *gid)
{
    if (address && address->sa_family == AF_INET) {
        *gid = (struct in6_addr){.s6_addr = {[10] = 0xff, 0xff}};
        memcpy(gid->s6_addr + 12, &((const struct sockaddr_in *)address)->sin_addr, 4);
        return true;
    }
    if (address && address->sa_family == AF_INET6) {
        *gid = ((const struct sockaddr_in6 *)address)->sin6_addr;
        return true;
    }
    return false;
}

static void show_address(const struct in6_addr *address, struct roster_port *port)
{
    bool ipv4 = IN6_IS_ADDR_V4MAPPED(address);
    inet_ntop(ipv4 ? AF_INET : AF_INET6, address->s6_addr + (ipv4 ? 12 : 0),
              port->interface_address, sizeof port->interface_address);
}

/* A mask with room for two addresses or fewer says nothing of who else is on the network. */
static uint8_t network_bits(const struct sockaddr *netmask)
{
    struct in6_addr mask;
    if (!as_gid(netmask, &mask))
        return 0;
    unsigned bits = netmask->sa_family == AF_INET ? 80 : 0;
    for (size_t i = 0; i < sizeof mask.s6_addr; i++)
        bits += (unsigned)__builtin_popcount(mask.s6_addr[i]);
    return bits < 127 ? (uint8_t)bits : 0;
}

static bool belongs_to_port(const char *interface_folder, const struct roster_port *port)
{
    return sysfs_number(interface_folder, "dev_port", 0) == port->number - 1;
}

/* Whether a VLAN, bond or bridge of this name is stacked on the interface, at any depth. */
static bool lies_under(const char *interface_folder, const char *name)
{
    glob_t uppers;
    if (glob(sysfs_join(interface_folder, "upper_*").text, 0, NULL, &uppers))
        return false;
    bool found = false;
    for (size_t i = 0; i < uppers.gl_pathc && !found; i++)
        found = strcmp(basename(uppers.gl_pathv[i]) + strlen("upper_"), name) == 0 ||
                lies_under(uppers.gl_pathv[i], name);
    globfree(&uppers);
    return found;
}

/* A container's eth0 is not the eth0 that sysfs shows, so a name alone proves nothing where the
 * gateway lies outside the port's IPv4 network. */
static bool is_route_over(const struct default_route *route, const char *name,
                          const struct roster_port *port)
{
    uint32_t address;
    memcpy(&address, port->gid + 12, sizeof address);
    bool can_tell = route->gateway && port->gid_network_bits > 96 && !port->gid[0] &&
                    strcmp(name, port->interface) == 0;
    return *name && strcmp(name, route->interface) == 0 &&
           !(can_tell && ntohl(address ^ route->gateway) >> (128 - port->gid_network_bits));
}

/* By default Linux answers ARP on any interface for all of a host's addresses. */
static bool answers_arp_for_others(const char *interface)
{
    static const char folder[] = "/proc/sys/net/ipv4/conf";
    struct sysfs_path own = sysfs_join(folder, "%s", interface);
    return !sysfs_number(own.text, "arp_ignore", 1) && !sysfs_number(folder, "all/arp_ignore", 1) &&
           !sysfs_number(own.text, "arp_filter", 1) && !sysfs_number(folder, "all/arp_filter", 1);
}

/* The port's own interface, which it has even without a GID. A GID may name one above it. */
static void read_ethernet(const char *folder, struct roster_port *port)
{
    struct default_route route = host_default_route();
    port->has_default_route = is_route_over(&route, port->interface, port);
    port->answers_arp_for_others = answers_arp_for_others(port->interface);
    glob_t interfaces;
    if (glob(sysfs_join(folder, "device/net/*").text, 0, NULL, &interfaces))
        return;
    for (size_t i = 0; i < interfaces.gl_pathc; i++) {
        const char *interface = interfaces.gl_pathv[i];
        if (!belongs_to_port(interface, port) && strcmp(basename(interface), port->interface) != 0)
            continue;
        port->has_default_route |= is_route_over(&route, basename(interface), port) ||
                                   lies_under(interface, route.interface);
        /* Verbs has no rate below 2.5 Gb/s, and older kernels show all above 40 Gb/s as 100. */
        long megabits = sysfs_number(interface, "speed", 0);
        if (megabits > 0 && port->state != PORT_DOWN)
            port->link_gbps = (float)megabits / 1000;
    }
    globfree(&interfaces);
}

static void read_roce(const char *folder, const struct ifaddrs *addresses, struct roster_port *port)
{
    char name[48];
    snprintf(name, sizeof name, "ports/%u/gid_attrs/ndevs/%u", port->number, port->gid_index);
    TEXT_COPY(port->interface, sysfs_text(folder, name).text);
    port->interface_up = port->state == PORT_ACTIVE;
    struct in6_addr gid, address;
    memcpy(&gid, port->gid, sizeof gid);
    if (IN6_IS_ADDR_UNSPECIFIED(&gid))
        return;
    show_address(&gid, port);
    for (; addresses; addresses = addresses->ifa_next)
        if (as_gid(addresses->ifa_addr, &address) && IN6_ARE_ADDR_EQUAL(&address, &gid))
            port->gid_network_bits = network_bits(addresses->ifa_netmask);
}

/* An interface in a bond has its address on the bond. */
static bool find_address(const char *interface_folder, const struct ifaddrs *addresses,
                         struct in6_addr *address)
{
    char master[PATH_MAX] = "";
    bool bonded =
        readlink(sysfs_join(interface_folder, "master").text, master, sizeof master - 1) > 0;
    const char *name = basename(bonded ? master : interface_folder);
    for (; addresses; addresses = addresses->ifa_next)
        if (strcmp(addresses->ifa_name, name) == 0 && as_gid(addresses->ifa_addr, address) &&
            !IN6_IS_ADDR_LINKLOCAL(address))
            return true;
    return false;
}

/* A port has an interface for each partition in use; the one in the best shape stands for all. */
static void read_ipoib(const char *folder, const struct ifaddrs *addresses,
                       struct roster_port *port)
{
    DIR *names = opendir(sysfs_join(folder, "device/net").text);
    if (!names)
        return;
    int best = -1;
    for (const struct dirent *entry; (entry = readdir(names));) {
        struct sysfs_path interface = sysfs_join(folder, "device/net/%s", entry->d_name);
        if (*entry->d_name == '.' || !belongs_to_port(interface.text, port))
            continue;
        struct in6_addr address;
        bool up = strcmp(sysfs_text(interface.text, "operstate").text, "up") == 0;
        bool has_address = find_address(interface.text, addresses, &address);
        if (2 * has_address + up <= best)
            continue;
        best = 2 * has_address + up;
        TEXT_COPY(port->interface, entry->d_name);
        port->interface_up = up;
        if (has_address)
            show_address(&address, port);
    }
    closedir(names);
}

void host_read_interface(const char *folder, struct roster_port *port)
{
    struct ifaddrs *addresses;
    if (getifaddrs(&addresses))
        addresses = NULL;
    if (port->layer == LAYER_ETHERNET) {
        read_roce(folder, addresses, port);
        read_ethernet(folder, port);
    } else {
        read_ipoib(folder, addresses, port);
    }
    text_make_printable(port->interface);
    if (addresses)
        freeifaddrs(addresses);
}

void host_read_ip_addresses(struct roster_host *host)
{
    struct ifaddrs *all;
    if (getifaddrs(&all))
        return;
    struct in6_addr address;
    for (const struct ifaddrs *each = all; each; each = each->ifa_next)
        if (host->address_count < HOST_ADDRESSES_MAX && as_gid(each->ifa_addr, &address) &&
            !IN6_IS_ADDR_LINKLOCAL(&address))
            memcpy(host->addresses[host->address_count++], &address, sizeof address);
    freeifaddrs(all);
}
