#include "local_port.h"

#include <endian.h>
#include <errno.h>
#include <infiniband/umad.h>

enum {
    CAPABILITY_NO_SMPS = 0x400
};

/* Switches' agents answer in the default partition, which need not be first in the table. */
static int default_pkey_index(const umad_port_t *port)
{
    unsigned best = 0;
    for (unsigned i = 0; i < port->pkeys_size; i++)
        if ((port->pkeys[i] & 0x7fff) == 0x7fff &&
            ((port->pkeys[best] & 0x7fff) != 0x7fff || port->pkeys[i] > port->pkeys[best]))
            best = i;
    return (int)best;
}

/* The SMI device has the same port GUID, and may send SMPs. */
static void find_smi_device(struct local_port *local)
{
    struct umad_device_node *devices = umad_get_ca_device_list();
    for (const struct umad_device_node *device = devices; device; device = device->next) {
        umad_port_t port;
        if (umad_get_port(device->ca_name, 1, &port) < 0)
            continue;
        if (be64toh(port.port_guid) == local->guid && !(be32toh(port.capmask) & CAPABILITY_NO_SMPS))
            TEXT_COPY(local->smi_device, device->ca_name);
        umad_release_port(&port);
    }
    umad_free_ca_device_list(devices);
}

struct local_port local_port_describe(const char *device, unsigned number)
{
    struct local_port local = {0};
    umad_port_t port;
    if (umad_get_port(device, (int)number, &port) < 0)
        return local;
    local.guid = be64toh(port.port_guid);
    local.default_pkey_index = default_pkey_index(&port);
    if (be32toh(port.capmask) & CAPABILITY_NO_SMPS)
        find_smi_device(&local);
    umad_release_port(&port);
    return local;
}

int local_port_open(const char *device, unsigned number, struct error *error)
{
    errno = 0;
    int descriptor = umad_open_port(device, (int)number);
    if (descriptor < 0)
        error_set(error, "cannot open the umad device of %s:%u: %s", device, number,
                  strerror(descriptor == -EIO && errno ? errno : -descriptor));
    return descriptor;
}
