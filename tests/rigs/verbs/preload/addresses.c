// A port's GID and P_Key tables.
#include "adapter.h"

#include <string.h>

// Private to rdma-core's own tools, such as ibv_devinfo.
int ibv_query_gid_type(struct ibv_context *verbs, uint8_t number, unsigned index, int *is_roce_v2);

const uint8_t *port_gid(const struct port *port, uint32_t index)
{
    static const uint8_t empty[16];
    if (index >= GID_SLOTS || !memcmp(&port->gids[16 * index], empty, sizeof empty))
        return NULL;
    return &port->gids[16 * index];
}

OVERRIDE int _ibv_query_gid_ex(struct ibv_context *verbs, uint32_t number, uint32_t index,
                               struct ibv_gid_entry *entry, uint32_t flags, size_t entry_size)
{
    const struct port *port = context_port(verbs, number);
    if (!port || index >= GID_SLOTS || flags || entry_size < sizeof *entry)
        return EINVAL;
    if (!port_gid(port, index))
        return ENODATA;
    *entry = (struct ibv_gid_entry){.gid_index = index,
                                    .port_num = number,
                                    .gid_type = port->gid_types[index],
                                    .ndev_ifindex = port->is_ethernet};
    memcpy(&entry->gid, port_gid(port, index), sizeof entry->gid);
    return 0;
}

OVERRIDE ssize_t _ibv_query_gid_table(struct ibv_context *verbs, struct ibv_gid_entry *entries,
                                      size_t capacity, uint32_t flags, size_t entry_size)
{
    size_t count = 0;
    for (uint32_t number = 1; context_port(verbs, number); number++) {
        for (uint32_t index = 0; index < GID_SLOTS; index++) {
            struct ibv_gid_entry entry;
            int error = _ibv_query_gid_ex(verbs, number, index, &entry, flags, entry_size);
            if (error == ENODATA)
                continue;
            if (error || count == capacity)
                return -EINVAL;
            entries[count++] = entry;
        }
    }
    return (ssize_t)count;
}

OVERRIDE int ibv_query_gid(struct ibv_context *verbs, uint8_t number, int index, union ibv_gid *gid)
{
    struct ibv_gid_entry entry = {0};
    if (ibv_query_gid_ex(verbs, number, index, &entry, 0) == EINVAL)
        return -1;
    *gid = entry.gid;
    return 0;
}

OVERRIDE int ibv_query_gid_type(struct ibv_context *verbs, uint8_t number, unsigned index,
                                int *is_roce_v2)
{
    struct ibv_gid_entry entry = {0};
    if (ibv_query_gid_ex(verbs, number, index, &entry, 0) == EINVAL)
        return -1;
    *is_roce_v2 = entry.gid_type == IBV_GID_TYPE_ROCE_V2;
    return 0;
}

OVERRIDE int ibv_query_pkey(struct ibv_context *verbs, uint8_t number, int index, __be16 *pkey)
{
    const struct port *port = context_port(verbs, number);
    if (!port || index < 0 || index >= PKEY_SLOTS)
        return -1;
    *pkey = htobe16(port->pkeys[index]);
    return 0;
}

OVERRIDE int ibv_get_pkey_index(struct ibv_context *verbs, uint8_t number, __be16 wanted)
{
    __be16 pkey;
    for (int index = 0; !ibv_query_pkey(verbs, number, index, &pkey); index++)
        if (pkey == wanted)
            return index;
    return -1;
}
