// Adds the host's IPoIB and RoCE interfaces to the machine's own. They carry no IP traffic.
#include "host.h"

#include <arpa/inet.h>
#include <glob.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <pthread.h>
#include <string.h>
#include <sys/ioctl.h>

enum {
    MAX_INTERFACES = 64
};

struct interface {
    struct ifaddrs entry;
    struct sockaddr_in address, netmask;
    char name[IF_NAMESIZE];
};

// Every list that is handed out ends in these.
static struct interface interfaces[MAX_INTERFACES];
static size_t interface_count;

// The launcher keeps each address in a file that real interfaces lack.
static void read_interface(const char *folder)
{
    struct interface *interface = &interfaces[interface_count];
    char text[INET_ADDRSTRLEN];
    if (!read_line(folder, "ipv4", text, sizeof text) ||
        !inet_aton(text, &interface->address.sin_addr))
        return;
    interface->address.sin_family = interface->netmask.sin_family = AF_INET;
    interface->netmask.sin_addr.s_addr = htonl(0xffff0000);
    strncpy(interface->name, basename(folder), IF_NAMESIZE - 1);
    interface->entry = (struct ifaddrs){.ifa_name = interface->name,
                                        .ifa_flags = IFF_UP,
                                        .ifa_addr = (struct sockaddr *)&interface->address,
                                        .ifa_netmask = (struct sockaddr *)&interface->netmask};
    if (interface_count++)
        interface[-1].entry.ifa_next = &interface->entry;
}

static void read_interfaces(void)
{
    glob_t folders;
    if (glob("/sys/class/infiniband/*/device/net/*", 0, NULL, &folders))
        return;
    for (size_t i = 0; i < folders.gl_pathc && interface_count < MAX_INTERFACES; i++)
        read_interface(folders.gl_pathv[i]);
    globfree(&folders);
}

// freeifaddrs frees one block without following the list, so it needs no stand-in.
OVERRIDE int getifaddrs(struct ifaddrs **list)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_interfaces);
    int result = REAL(getifaddrs)(list);
    struct ifaddrs *last = result ? NULL : *list;
    while (last && last->ifa_next)
        last = last->ifa_next;
    if (last && interface_count)
        last->ifa_next = &interfaces[0].entry;
    return result;
}

// Open MPI 5 will not use an interface between hosts if it knows it for loopback.
int interface_ioctl(int fd, unsigned long request, void *argument)
{
    int result = REAL(ioctl)(fd, request, argument);
    if (!result && request == SIOCGIFFLAGS)
        ((struct ifreq *)argument)->ifr_flags &= ~IFF_LOOPBACK;
    return result;
}
