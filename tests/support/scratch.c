#include "scratch.h"

#include "ibmatrix/formats.h"

#include <sys/mman.h>
#include <unistd.h>

const char *scratch_bytes(const void *bytes, size_t size)
{
    static struct {
        int descriptor;
        char path[32];
    } files[4];
    static size_t made;
    size_t slot = made++ % COUNT_OF(files);
    if (!*files[slot].path)
        files[slot].descriptor = memfd_create("scratch", 0);
    int descriptor = files[slot].descriptor;
    if (ftruncate(descriptor, 0) || pwrite(descriptor, bytes, size, 0) != (ssize_t)size)
        abort();
    snprintf(files[slot].path, sizeof files[slot].path, "/dev/fd/%d", descriptor);
    return files[slot].path;
}

const char *scratch_text(const char *text)
{
    return scratch_bytes(text, strlen(text));
}

static const char *save(void (*write)(FILE *, const struct fabric *), const struct fabric *fabric)
{
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    write(stream, fabric);
    fclose(stream);
    const char *path = scratch_bytes(text, size);
    free(text);
    return path;
}

bool scratch_save_and_load(const struct fabric *fabric, struct fabric *loaded, struct error *error)
{
    return formats_read_topology(save(formats_write_topology, fabric), loaded, error) &&
           formats_read_routes(save(formats_write_routes, fabric), loaded, error);
}

#define DIFFER(field)                                                                              \
    if (memcmp(&a->field, &b->field, sizeof a->field) != 0)                                        \
    return #field

static const char *subnets_differ(const struct fabric_subnet *a, const struct fabric_subnet *b)
{
    DIFFER(prefix);
    DIFFER(extent);
    DIFFER(master_sms);
    DIFFER(sm_asked);
    DIFFER(master_sm_guids);
    DIFFER(duplicate_guids);
    DIFFER(duplicate_guid_count);
    return NULL;
}

static const char *nodes_differ(const struct fabric_node *a, const struct fabric_node *b)
{
    DIFFER(guid);
    DIFFER(system_guid);
    DIFFER(vendor_id);
    DIFFER(device_id);
    DIFFER(subnet);
    DIFFER(type);
    DIFFER(port_count);
    DIFFER(route_count);
    if (strcmp(a->name, b->name) != 0 || strcmp(a->firmware, b->firmware) != 0)
        return "name or firmware";
    return a->route_count && memcmp(a->routes, b->routes, a->route_count) != 0 ? "routes" : NULL;
}

static const char *ports_differ(const struct fabric_port *a, const struct fabric_port *b)
{
    DIFFER(guid);
    DIFFER(peer);
    DIFFER(lid);
    DIFFER(sm_lid);
    DIFFER(mtu_bytes);
    DIFFER(speeds_supported);
    DIFFER(speeds_enabled);
    DIFFER(lanes_supported);
    DIFFER(lanes_enabled);
    DIFFER(lmc);
    DIFFER(lanes);
    DIFFER(speed);
    DIFFER(state);
    DIFFER(physical_state);
    DIFFER(data_lanes);
    DIFFER(is_sm);
    DIFFER(peer_silent);
    return NULL;
}

const char *fabrics_differ(const struct fabric *a, const struct fabric *b)
{
    DIFFER(subnets.count);
    DIFFER(nodes.count);
    DIFFER(ports.count);
    const char *difference = NULL;
    for (size_t i = 0; i < a->subnets.count && !difference; i++)
        difference = subnets_differ(&a->subnets.items[i], &b->subnets.items[i]);
    for (size_t i = 0; i < a->nodes.count && !difference; i++)
        difference = nodes_differ(&a->nodes.items[i], &b->nodes.items[i]);
    for (size_t i = 0; i < a->ports.count && !difference; i++)
        difference = ports_differ(&a->ports.items[i], &b->ports.items[i]);
    return difference;
}
