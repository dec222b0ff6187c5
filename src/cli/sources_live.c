/* Discovery from this host alone, for the commands that run without MPI. */
#include "ibmatrix/discover.h"
#include "ibmatrix/host.h"
#include "sources.h"

static bool add_subnet(const struct roster_port *port, struct live_subnets *live,
                       struct fabric *fabric, struct error *error)
{
    struct survey *survey = survey_open(port->device, port->number, error);
    if (!survey)
        return false;
    ARRAY_EACH (entry, live->keys.m.entries)
        survey_add_m_key(survey, *entry);
    survey_use_vendor_keys(survey, &live->keys.vendor);
    struct fabric subnet = {0};
    bool ok = survey_subnet(survey, NULL, 0, &subnet, error);
    if (ok)
        *ARRAY_ADD(live->surveys) = survey;
    else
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

void live_subnets_close(struct live_subnets *live)
{
    ARRAY_EACH (survey, live->surveys)
        survey_close(*survey);
    ARRAY_FREE(live->surveys);
    keys_free(&live->keys);
}

struct refusal {
    uint64_t guid;
    struct error error;
};

static void report_down(const struct roster_port *port, struct record *record)
{
    bool named = devices_name(record->settings.devices, port->device, port->number);
    struct finding *finding =
        findings_add(&record->remarks, named ? "port-down" : "spare-port",
                     named ? SEVERITY_FAULT : SEVERITY_NOTE,
                     "%s:%u of this host %s no link, so no subnet was read through it",
                     port->device, port->number, named ? "is in --device but has" : "has");
    finding_advise(finding, named ? "Check the cable and the switch port."
                                  : "If it should have one, name it in --device.");
    places_add(&finding->where, place_of_roster_port(port));
}

static void report_absent(const host_port_list *ids, struct record *record)
{
    const char *list = record->settings.devices;
    for (struct device_choice choice;
         *record->settings.devices != '^' && devices_next(&list, &choice);) {
        bool found = false;
        ARRAY_EACH (id, *ids)
            found |= !strcmp(id->device, choice.device) &&
                     (!choice.number || choice.number == id->number);
        if (found)
            continue;
        struct finding *finding =
            findings_add(&record->remarks, "host-setup", SEVERITY_FAULT,
                         "This host has no %s%s%.0u, which --device names", choice.device,
                         choice.number ? ":" : "", choice.number);
        finding_text(finding, "check", "device");
        finding_advise(finding, "Correct the name, or see that ibv_devices lists the adapter.");
    }
}

bool sources_discover(const struct options *options, struct record *record,
                      struct live_subnets *live, struct error *error)
{
    if (!keys_read(options->m_key, options->vs_key, &live->keys, error))
        return false;
    if (options->topology)
        return true;
    host_port_list ids = {0};
    ARRAY(struct refusal) refusals = {0};
    host_list_ports(options->settings.devices, &ids);
    report_absent(&ids, record);
    ARRAY_EACH (id, ids) {
        struct roster_port port = {0};
        host_inspect_port(id, &options->settings, &port);
        if (port.layer != LAYER_INFINIBAND || roster_port_is_left_out(&port))
            continue;
        if (port.state == PORT_DOWN)
            report_down(&port, record);
        struct refusal refusal = {.guid = port.guid};
        if (port.state == PORT_DOWN || fabric_find_port(&record->fabric, port.guid) != NONE ||
            add_subnet(&port, live, &record->fabric, &refusal.error))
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
    if (ok && !record->fabric.subnets.count && !findings_count(&record->remarks, SEVERITY_FAULT))
        ok = error_set(error,
                       "this host has no InfiniBand port%s whose link is up. Run this on a host "
                       "of the fabric, or give --topology and --routes",
                       *options->settings.devices ? " in --device" : "");
    ARRAY_FREE(ids);
    ARRAY_FREE(refusals);
    return ok && sources_name_nodes(options, &record->fabric, error);
}

bool sources_require_named_ports(const struct record *record, struct error *error)
{
    ARRAY_EACH (finding, record->remarks.all)
        if (finding->severity == SEVERITY_FAULT)
            return error_set(error, "%s", finding->message);
    return true;
}
