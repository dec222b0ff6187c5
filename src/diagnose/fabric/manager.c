/* The subnet manager: how many are master, and which routing engine OpenSM used. */
#include "check.h"

static bool has_active_port(const struct fabric_check *check, const struct graph *graph)
{
    ARRAY_EACH (node, graph->nodes)
        EACH_PORT_OF (port, check->fabric, *node)
            if (check->fabric->ports.items[port].state == PORT_ACTIVE)
                return true;
    return false;
}

static void report_masters(struct fabric_check *check, const struct fabric_subnet *subnet)
{
    struct finding *finding =
        findings_add(check->findings, "several-masters", SEVERITY_FAULT,
                     "%u subnet managers are master of one subnet", subnet->master_sms);
    for (size_t i = 0; i < LESSER(subnet->master_sms, COUNT_OF(subnet->master_sm_guids)); i++) {
        uint64_t guid = subnet->master_sm_guids[i];
        uint32_t port = fabric_find_port(check->fabric, guid);
        check_append(&finding->detail, ", ", GUID_FORMAT, guid);
        if (port == NONE)
            continue;
        check_append(&finding->detail, " ", "on %s", check_label(check, port).text);
        places_add(&finding->where,
                   place_of_node(check->fabric, check->fabric->ports.items[port].node));
    }
    finding_advise(finding, "Stop all but one. Managers that do not hand over usually differ in "
                            "their sm_key.");
}

void check_manager(struct fabric_check *check, const struct graph *graph)
{
    const struct fabric_subnet *subnet = &check->fabric->subnets.items[graph->subnet];
    if (subnet->master_sms > 1)
        report_masters(check, subnet);
    if (!subnet->sm_asked || subnet->master_sms || !has_active_port(check, graph))
        return;
    struct finding *finding =
        findings_add(check->findings, "silent-sm", SEVERITY_WARNING,
                     "No subnet manager answers as master, though ports are Active");
    if (check->fabric->subnets.count > 1)
        finding_detail(finding, "This is the subnet of %s.",
                       check_name(check, *graph->nodes.items).text);
    finding_advise(finding, "Start one. The present routes keep working, but no port that comes "
                            "up will be configured and no failure routed around.");
}

void check_routing_engine(struct fabric_check *check)
{
    const char *wanted = check->record->sm_engine_wanted, *used = check->record->sm_engine_used;
    struct finding *finding;
    if (!*used)
        return;
    if (strcmp(used, "none") == 0) {
        finding = findings_add(check->findings, "routing-fallback", SEVERITY_FAULT,
                               "OpenSM could not route with %s, and used no other engine", wanted);
    } else if (strcmp(wanted, used) != 0) {
        finding = findings_add(check->findings, "routing-fallback", SEVERITY_FAULT,
                               "OpenSM could not route with %s, and fell back to %s", wanted, used);
    } else {
        finding = findings_add(check->findings, "routing-engine", SEVERITY_NOTE,
                               "OpenSM routed with %s", used);
    }
    finding_text(finding, "wanted", "%s", wanted);
    finding_text(finding, "used", "%s", used);
    if (finding->severity == SEVERITY_FAULT)
        finding_advise(finding, "Its log says why. For ftree or updn, correct the cabling or give "
                                "it the root-guids.txt and cn-guids.txt that `ibmatrix fabric` "
                                "writes, with -a and -u.");
}
