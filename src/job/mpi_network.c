/* Chooses MPI's own transport and interfaces, so that a broken fabric cannot stop the job. */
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
    CLASS_PLAIN,
    CLASS_ROCE,
    CLASS_IPOIB,
    CLASS_LOCAL
};

static bool is_used_by_roce(const char *name)
{
    /* An interface's addresses come first in the GID table, so ten entries are enough. */
    glob_t paths;
    bool found = false;
    if (glob("/sys/class/infiniband/*/ports/*/gid_attrs/ndevs/?", 0, NULL, &paths))
        return false;
    for (size_t i = 0; i < paths.gl_pathc && !found; i++) {
        char listed[IF_NAMESIZE];
        FILE *file = fopen(paths.gl_pathv[i], "re");
        if (!file)
            continue;
        found = fscanf(file, "%15s", listed) == 1 && strcmp(listed, name) == 0;
        fclose(file);
    }
    globfree(&paths);
    return found;
}

static enum interface_class classify(const struct ifaddrs *all, const struct ifaddrs *interface)
{
    /* These have the same address on every host, and MPI hangs if it tries them. */
    static const char *const local[] = {"docker", "virbr",  "cni", "br-",
                                        "lxc",    "podman", "usb", "tmfifo"};
    for (size_t i = 0; i < COUNT_OF(local); i++)
        if (strncmp(interface->ifa_name, local[i], strlen(local[i])) == 0)
            return CLASS_LOCAL;
    uint32_t address = ntohl(((struct sockaddr_in *)interface->ifa_addr)->sin_addr.s_addr);
    if (interface->ifa_flags & IFF_LOOPBACK || address >> 16 == (169 << 8 | 254))
        return CLASS_LOCAL;
    char name[IF_NAMESIZE];
    text_copy(name, LESSER(sizeof name, strcspn(interface->ifa_name, ":") + 1),
              interface->ifa_name);
    for (const struct ifaddrs *link = all; link; link = link->ifa_next)
        if (link->ifa_addr && link->ifa_addr->sa_family == AF_PACKET &&
            strcmp(link->ifa_name, name) == 0 &&
            ((struct sockaddr_ll *)link->ifa_addr)->sll_hatype == ARPHRD_INFINIBAND)
            return CLASS_IPOIB;
    return is_used_by_roce(name) ? CLASS_ROCE : CLASS_PLAIN;
}

/* The names of the interfaces of the best class that there is, with commas. */
static char *best_interfaces(enum interface_class *best)
{
    struct ifaddrs *all;
    char *names = NULL;
    *best = CLASS_LOCAL;
    if (getifaddrs(&all))
        return NULL;
    for (const struct ifaddrs *each = all; each; each = each->ifa_next) {
        if (!each->ifa_addr || each->ifa_addr->sa_family != AF_INET ||
            !(each->ifa_flags & IFF_RUNNING))
            continue;
        enum interface_class class = classify(all, each);
        if (class > *best || class == CLASS_LOCAL)
            continue;
        char *more = class == *best ? text_format("%s,%s", names, each->ifa_name)
                                    : text_format("%s", each->ifa_name);
        free(names);
        names = more;
        *best = class;
    }
    freeifaddrs(all);
    return names;
}

static bool file_sets(const char *folder, const char *name, const char *parameter)
{
    char *path = text_format("%s/%s", folder ? folder : "", name), line[256], key[64];
    FILE *file = fopen(path, "re");
    free(path);
    if (!file)
        return false;
    bool found = false;
    while (!found && fgets(line, sizeof line, file))
        found = sscanf(line, " %63[a-z_0-9]", key) == 1 && strcmp(key, parameter) == 0;
    fclose(file);
    return found;
}

static const char *from_environment(const char *parameter)
{
    char name[80];
    snprintf(name, sizeof name, "OMPI_MCA_%s", parameter);
    return getenv(name);
}

static bool user_set(const char *parameter)
{
    return from_environment(parameter) ||
           file_sets(getenv("HOME"), ".openmpi/mca-params.conf", parameter);
}

static bool anyone_set(const char *parameter)
{
    return user_set(parameter) ||
           file_sets(IBMATRIX_MPI_SYSCONFDIR, "openmpi-mca-params.conf", parameter);
}

static void set_unless_user_did(const char *parameter, const char *value)
{
    char name[80];
    snprintf(name, sizeof name, "OMPI_MCA_%s", parameter);
    if (!user_set(parameter))
        setenv(name, value, 1);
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
    if (!user_set("pml") && !user_set("btl") && !user_set("mtl")) {
        set_unless_user_did("pml", "ob1");
        set_unless_user_did("btl", is_on_one_host() ? "self,vader" : "self,vader,tcp");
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
    /* Open MPI refuses to have both of these. */
    if (is_on_one_host() || anyone_set("btl_tcp_if_include") || anyone_set("btl_tcp_if_exclude"))
        return true;
    enum interface_class best;
    char *names = best_interfaces(&best);
    if (names)
        set_unless_user_did("btl_tcp_if_include", names);
    free(names);
    return best == CLASS_PLAIN || best == CLASS_LOCAL;
}
