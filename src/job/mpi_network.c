/* Chooses MPI's own transport and interfaces, so that a broken fabric cannot stop the job. */
#include "ibmatrix/host.h"
#include "rank.h"

#include <arpa/inet.h>
#include <glob.h>
#include <ifaddrs.h>
#include <mpi.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <netpacket/packet.h>
#include <stdio.h>

/* From best for MPI to worst. */
enum interface_class {
    CLASS_DEFAULT_ROUTE,
    CLASS_PLAIN,
    CLASS_ROCE_DEFAULT_ROUTE,
    CLASS_ROCE,
    CLASS_IPOIB,
    CLASS_LOCAL
};

/* A parameter's value; empty where it is not set. */
struct parameter {
    char text[512];
};

static struct parameter from_file(const char *folder, const char *name, const char *parameter)
{
    struct parameter value = {""}, read;
    char *path = text_format("%s/%s", folder ? folder : "", name), line[1024], key[64];
    FILE *file = fopen(path, "re");
    free(path);
    if (!file)
        return value;
    while (fgets(line, sizeof line, file))
        if (sscanf(line, " %63[a-z_0-9] =%511[^#\r\n]", key, read.text) == 2 &&
            strcmp(key, parameter) == 0)
            TEXT_COPY(value.text, read.text + strspn(read.text, " \t\""));
    fclose(file);
    return value;
}

static struct parameter user_value(const char *parameter)
{
    char name[80];
    snprintf(name, sizeof name, "OMPI_MCA_%s", parameter);
    if (!getenv(name))
        return from_file(getenv("HOME"), ".openmpi/mca-params.conf", parameter);
    struct parameter value;
    TEXT_COPY(value.text, getenv(name));
    return value;
}

static struct parameter user_or_site_value(const char *parameter)
{
    struct parameter value = user_value(parameter);
    return *value.text ? value
                       : from_file(IBMATRIX_MPI_SYSCONFDIR, "openmpi-mca-params.conf", parameter);
}

/* A list that begins with ^ only rules components out, and leaves the choice to Open MPI. */
static bool user_chose(const char *parameter)
{
    struct parameter value = user_value(parameter);
    return *value.text && *value.text != '^';
}

static bool user_excludes(const char *parameter, const char *component)
{
    struct parameter list = user_value(parameter);
    for (char *rest = list.text, *item; (item = strtok_r(NULL, "^, \t\"", &rest));)
        if (strcmp(item, component) == 0)
            return true;
    return false;
}

static void set_parameter(const char *parameter, const char *value)
{
    char name[80];
    snprintf(name, sizeof name, "OMPI_MCA_%s", parameter);
    setenv(name, value, 1);
}

static void set_unless_user_did(const char *parameter, const char *value)
{
    if (!*user_value(parameter).text)
        set_parameter(parameter, value);
}

/* Whether RoCE uses this interface, and whether the host has an active RDMA port elsewhere. */
struct roce_use {
    bool here, elsewhere;
};

static bool first_word_is(const char *folder, const char *name, const char *word)
{
    char *path = text_format("%s/%s", folder, name), read[IF_NAMESIZE];
    FILE *file = fopen(path, "re");
    free(path);
    if (!file)
        return false;
    bool is_same = fscanf(file, "%15s", read) == 1 && strcmp(read, word) == 0;
    fclose(file);
    return is_same;
}

static struct roce_use find_roce_use(const char *name)
{
    struct roce_use use = {0};
    glob_t ports;
    if (glob("/sys/class/infiniband/*/ports/*", 0, NULL, &ports))
        return use;
    for (size_t i = 0; i < ports.gl_pathc; i++) {
        bool here = false;
        /* An interface's addresses come first in the GID table, so ten entries are enough. */
        for (char entry[] = "gid_attrs/ndevs/0", *digit = strchr(entry, '0'); *digit <= '9';
             ++*digit)
            here |= first_word_is(ports.gl_pathv[i], entry, name);
        use.here |= here;
        use.elsewhere |= !here && first_word_is(ports.gl_pathv[i], "state", "4:");
    }
    globfree(&ports);
    return use;
}

static uint32_t ipv4_of(const struct ifaddrs *interface)
{
    return ntohl(((struct sockaddr_in *)interface->ifa_addr)->sin_addr.s_addr);
}

static bool has_ipv4(const struct ifaddrs *interface)
{
    return interface->ifa_addr && interface->ifa_addr->sa_family == AF_INET;
}

/* Bridges for containers and a BMC's USB interface have the same address on every host, and MPI
 * hangs if it tries them. Overlays and VPNs need not lead to the job's other hosts. */
static bool is_local(const struct ifaddrs *interface)
{
    static const char *const prefixes[] = {
        "docker", "virbr",   "cni",  "br-",  "lxc",    "podman", "usb",   "enx",       "tmfifo",
        "veth",   "flannel", "cali", "tunl", "cilium", "kube-",  "vxlan", "tailscale", "nodelocal"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (strncmp(interface->ifa_name, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

static enum interface_class classify(const struct ifaddrs *all, const struct ifaddrs *interface,
                                     const char *default_route)
{
    if (interface->ifa_flags & IFF_LOOPBACK || ipv4_of(interface) >> 16 == (169 << 8 | 254))
        return CLASS_LOCAL;
    char name[IF_NAMESIZE];
    text_copy(name, LESSER(sizeof name, strcspn(interface->ifa_name, ":") + 1),
              interface->ifa_name);
    for (const struct ifaddrs *link = all; link; link = link->ifa_next)
        if (link->ifa_addr && link->ifa_addr->sa_family == AF_PACKET &&
            strcmp(link->ifa_name, name) == 0 &&
            ((struct sockaddr_ll *)link->ifa_addr)->sll_hatype == ARPHRD_INFINIBAND)
            return CLASS_IPOIB;
    struct roce_use roce = find_roce_use(name);
    /* Beside other RDMA ports, a RoCE port with the default route is a front end. */
    if (strcmp(name, default_route) == 0)
        return roce.here && !roce.elsewhere ? CLASS_ROCE_DEFAULT_ROUTE : CLASS_DEFAULT_ROUTE;
    return is_local(interface) ? CLASS_LOCAL : roce.here ? CLASS_ROCE : CLASS_PLAIN;
}

/* Open MPI's lists hold names, and networks such as 10.1.0.0/16. */
static bool is_listed(struct parameter list, const struct ifaddrs *interface)
{
    for (char *rest = list.text, *item; (item = strtok_r(NULL, ", \t\"", &rest));) {
        struct in_addr network;
        char *slash = strchr(item, '/');
        unsigned long bits = slash ? strtoul(slash + 1, NULL, 10) : 0;
        item[strcspn(item, "/")] = '\0';
        if (strcmp(item, interface->ifa_name) == 0 ||
            (slash && bits <= 32 && inet_pton(AF_INET, item, &network) == 1 &&
             !((uint64_t)(ntohl(network.s_addr) ^ ipv4_of(interface)) >> (32 - bits))))
            return true;
    }
    return false;
}

static void append_name(char **list, const char *name)
{
    char *longer = text_format("%s%s%s", *list ? *list : "", *list ? "," : "", name);
    free(*list);
    *list = longer;
}

/* Leaves MPI only the interfaces of the best class that the host has, and returns that class. */
static enum interface_class choose_interfaces(void)
{
    struct ifaddrs *all;
    if (getifaddrs(&all))
        return CLASS_LOCAL;
    struct parameter excluded = user_or_site_value("btl_tcp_if_exclude");
    struct default_route route = host_default_route();
    char *names[CLASS_LOCAL + 1] = {0};
    for (const struct ifaddrs *each = all; each; each = each->ifa_next) {
        if (!has_ipv4(each))
            continue;
        bool is_usable = each->ifa_flags & IFF_RUNNING && !is_listed(excluded, each);
        append_name(&names[is_usable ? classify(all, each, route.interface) : CLASS_LOCAL],
                    each->ifa_name);
    }
    freeifaddrs(all);
    enum interface_class best = 0;
    while (best < CLASS_LOCAL && !names[best])
        best++;
    char *others = NULL;
    for (enum interface_class class = best + 1; class <= CLASS_LOCAL; class ++)
        if (names[class])
            append_name(&others, names[class]);
    /* Open MPI refuses to have both lists, so an exclusion can only be widened. */
    if (best < CLASS_LOCAL && !*excluded.text)
        set_parameter("btl_tcp_if_include", names[best]);
    else if (others)
        set_parameter("btl_tcp_if_exclude", others);
    free(others);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        free(names[i]);
    return best;
}

static bool is_on_one_host(void)
{
    const char *size = getenv("OMPI_COMM_WORLD_SIZE");
    const char *local_size = getenv("OMPI_COMM_WORLD_LOCAL_SIZE");
    return size && local_size && strcmp(size, local_size) == 0;
}

bool mpi_avoid_fabric(void)
{
    /* The transports go together: half of the user's choice and half of ours would not work. */
    if (!user_chose("pml") && !user_chose("btl") && !user_chose("mtl")) {
        bool shares_memory = !user_excludes("btl", "vader") && !user_excludes("btl", "sm");
        set_parameter("pml", "ob1");
        set_parameter("btl", !shares_memory     ? "self,tcp"
                             : is_on_one_host() ? "self,vader"
                                                : "self,vader,tcp");
    }
    set_unless_user_did("osc", "^ucx");
    set_unless_user_did("coll_hcoll_enable", "0");
    set_unless_user_did("coll_ucc_enable", "0");
    set_unless_user_did("ess_singleton_isolated", "1");
#ifndef OPEN_MPI
    /* MPICH and its offspring reach the network through one of these. */
    setenv("FI_PROVIDER", "tcp", 0);
    setenv("UCX_TLS", "tcp,self,sm", 0);
#endif
    if (is_on_one_host() || *user_or_site_value("btl_tcp_if_include").text)
        return true;
    enum interface_class best = choose_interfaces();
    return best <= CLASS_PLAIN || best == CLASS_LOCAL;
}
