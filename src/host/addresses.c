/* A port's GUID, the GID that it sends from, and its partitions. */
#include "internal.h"

#include <infiniband/verbs.h>
#include <netinet/in.h>
#include <stdio.h>

/* Routable before link-local, then RoCE v2 before v1, then IPv4 before IPv6. */
static int gid_merit(const struct ibv_gid_entry *entry)
{
    struct in6_addr address;
    memcpy(&address, entry->gid.raw, sizeof address);
    if (IN6_IS_ADDR_UNSPECIFIED(&address))
        return 0;
    bool ipv4 = IN6_IS_ADDR_V4MAPPED(&address);
    bool link_local = ipv4 ? address.s6_addr[12] == 169 && address.s6_addr[13] == 254
                           : IN6_IS_ADDR_LINKLOCAL(&address);
    return 1 + 4 * !link_local + 2 * (entry->gid_type == IBV_GID_TYPE_ROCE_V2) + ipv4;
}

/* The table is sparse, and its order differs from host to host. Among equals the lowest address
 * wins, so that hosts with several networks choose the same one. */
static void choose_gid(struct ibv_context *context, unsigned first, unsigned end,
                       struct roster_port *port)
{
    int best = 0;
    memset(port->gid, 0, sizeof port->gid);
    for (unsigned index = first; index < end; index++) {
        struct ibv_gid_entry entry;
        if (ibv_query_gid_ex(context, port->number, index, &entry, 0))
            continue;
        int merit = gid_merit(&entry);
        if (merit > best ||
            (merit && merit == best && memcmp(entry.gid.raw, port->gid, sizeof port->gid) < 0)) {
            best = merit;
            memcpy(port->gid, entry.gid.raw, sizeof port->gid);
            port->gid_index = (uint16_t)index;
        }
    }
}

static void add_pkey(struct roster_port *port, unsigned index, uint16_t key, unsigned wanted)
{
    if (!(key & ~PKEY_FULL_MEMBER))
        return;
    if (port->pkey_count == PKEYS_MAX) {
        if ((key ^ wanted) & ~PKEY_FULL_MEMBER)
            return;
        port->pkey_count--;
    }
    port->pkeys[port->pkey_count] = key;
    port->pkey_indices[port->pkey_count++] = (uint16_t)index;
}

static void read_from_sysfs(const char *port_folder, unsigned wanted, struct roster_port *port)
{
    sysfs_bytes(port_folder, "gids/0", port->gid, sizeof port->gid);
    for (unsigned index = 0; port->layer == LAYER_INFINIBAND; index++) {
        char name[24];
        snprintf(name, sizeof name, "pkeys/%u", index);
        long key = sysfs_number(port_folder, name, -1);
        if (key < 0)
            break;
        add_pkey(port, index, (uint16_t)key, wanted);
    }
}

static void take_guid_from_gid(struct roster_port *port)
{
    memcpy(&port->guid, port->gid + 8, sizeof port->guid);
    port->guid = be64toh(port->guid);
    /* RoCE has no port GUID. Its first GID is made from the MAC address, unless a container has
     * put an IP address there or nothing. */
    if (port->layer == LAYER_ETHERNET && (port->gid[0] != 0xfe || port->gid[1] != 0x80))
        port->guid = port->number == 1 ? port->node_guid : 0;
}

void host_read_addresses(const char *folder, struct ibv_context *context,
                         const struct settings *settings, struct roster_port *port)
{
    struct ibv_port_attr sizes = {0};
    if (!context || ibv_query_port(context, port->number, &sizes)) {
        read_from_sysfs(sysfs_join(folder, "ports/%u", port->number).text, settings->pkey, port);
        take_guid_from_gid(port);
        return;
    }
    choose_gid(context, 0, 1, port);
    take_guid_from_gid(port);
    if (port->needs_grh && settings->gid_index != NONE)
        choose_gid(context, settings->gid_index, settings->gid_index + 1, port);
    else if (port->layer == LAYER_ETHERNET)
        choose_gid(context, 0, (unsigned)sizes.gid_tbl_len, port);
    for (int index = 0; port->layer == LAYER_INFINIBAND && index < sizes.pkey_tbl_len; index++) {
        __be16 key;
        if (!ibv_query_pkey(context, port->number, index, &key))
            add_pkey(port, (unsigned)index, be16toh(key), settings->pkey);
    }
}
