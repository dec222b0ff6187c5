/* Discovery from this host alone, for the commands that run without MPI. */
#include "ibmatrix/discover.h"
#include "ibmatrix/host.h"
#include "sources.h"

static bool add_subnet(const struct roster_port *port, uint64_t m_key, struct fabric *fabric,
                       struct error *error)
{
    struct survey *survey = survey_open(port->device, port->number, m_key, error);
    if (!survey)
        return false;
    struct fabric subnet = {0};
    bool ok = survey_subnet(survey, NULL, 0, &subnet, error);
    survey_close(survey);
    if (ok && !fabric->subnets.count) {
        *fabric = subnet;
        return true;
    }
    if (ok) {
        size_t size;
        void *bytes = fabric_pack(&subnet, &size);
        fabric_unpack(fabric, bytes);
        free(bytes);
    }
    fabric_free(&subnet);
    return ok;
}

struct refusal {
    uint64_t guid;
    struct error error;
};

bool sources_discover(const struct options *options, struct record *record, struct error *error)
{
    if (options->topology)
        return true;
    host_port_list ids = {0};
    ARRAY(struct refusal) refusals = {0};
    host_list_ports(options->devices, &ids);
    ARRAY_EACH (id, ids) {
        struct roster_port port = {0};
        host_inspect_port(id, &options->settings, &port);
        struct refusal refusal = {.guid = port.guid};
        if (port.layer != LAYER_INFINIBAND || port.state == PORT_DOWN ||
            fabric_find_port(&record->fabric, port.guid) != NONE ||
            add_subnet(&port, options->m_key, &record->fabric, &refusal.error))
            continue;
        *ARRAY_ADD(refusals) = refusal;
    }
    /* A port that was refused does no harm if its subnet was read through another. */
    bool ok = true;
    ARRAY_EACH (refusal, refusals)
        if (ok && fabric_find_port(&record->fabric, refusal->guid) == NONE)
            ok = error_set(error, "%s%s", refusal->error.text,
                           record->fabric.subnets.count
                               ? " (other ports work: choose among them with --device)"
                               : "");
    if (ok && !record->fabric.subnets.count)
        ok = error_set(error,
                       "this host has no InfiniBand port%s whose link is up. Run this on a host "
                       "of the fabric, or give --topology and --routes",
                       options->devices ? " in --device" : "");
    ARRAY_FREE(ids);
    ARRAY_FREE(refusals);
    return ok && sources_name_nodes(options, &record->fabric, error);
}
