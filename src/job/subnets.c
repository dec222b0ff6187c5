/* Has one port of each subnet discover it, and places the roster on what was found. */
#include "leader.h"

#include <stdio.h>

/* Where a few ports are refused, the rest will be too, and each try may take seconds. */
enum {
    MOST_REFUSALS = 2
};

static bool is_unplaced(const struct roster_port *port)
{
    return port->layer == LAYER_INFINIBAND && port->state == PORT_ACTIVE && port->network == NONE;
}

static void place(struct record *record)
{
    roster_place(&record->roster, &record->fabric);
    ARRAY_EACH (port, record->roster.ports) {
        if (port->fabric_port == NONE || port->network != NONE || port->layer == LAYER_MPI)
            continue;
        uint16_t subnet = fabric_node_of(&record->fabric, port->fabric_port)->subnet;
        if (record->fabric.subnets.items[subnet].extent != EXTENT_OUTLINE)
            port->network = subnet;
    }
}

static bool has_lid(const struct fabric *fabric, uint32_t subnet, uint16_t lid)
{
    ARRAY_EACH (port, fabric->ports)
        if (port->lid == lid && fabric->nodes.items[port->node].subnet == subnet)
            return true;
    return false;
}

static bool shares_a_switch(const struct fabric *known, const struct fabric *view, uint32_t subnet)
{
    ARRAY_EACH (node, view->nodes) {
        uint32_t same = fabric_find_node(known, node->guid);
        if (node->type == NODE_SWITCH && same != NONE && known->nodes.items[same].subnet == subnet)
            return true;
    }
    return false;
}

/* A view from behind a dead cable looks like a subnet of its own. Taking it for another rail would
 * leave the pairs across that cable untested. Returns the subnet that it belongs to, or NONE. */
static uint32_t subnet_cut_from(const struct job *job, const struct fabric *view,
                                const struct roster_port *viewer)
{
    const struct fabric *known = &job->record->fabric;
    enum subnet_extent extent = view->subnets.items[0].extent;
    uint32_t found = NONE;
    for (uint32_t subnet = 0; subnet < known->subnets.count; subnet++) {
        const struct roster_port *surveyor = leader_port(job, job->surveyors.items[subnet]);
        enum subnet_extent known_extent = known->subnets.items[subnet].extent;
        if (shares_a_switch(known, view, subnet))
            return subnet;
        if (surveyor->sm_lid != viewer->sm_lid || memcmp(surveyor->gid, viewer->gid, 8) != 0 ||
            has_lid(known, subnet, viewer->lid))
            continue;
        bool both_stop_short = extent == EXTENT_PARTIAL && known_extent != EXTENT_WHOLE;
        bool one_lacks_its_sm =
            (extent != EXTENT_PATHS && !has_lid(view, 0, viewer->sm_lid)) ||
            (known_extent != EXTENT_PATHS && !has_lid(known, subnet, viewer->sm_lid));
        if ((both_stop_short || one_lacks_its_sm) &&
            (found == NONE || strcmp(surveyor->device, viewer->device) == 0))
            found = subnet;
    }
    return found;
}

static size_t count_roster_ports(const struct roster *roster, const struct fabric *fabric)
{
    size_t count = 0;
    ARRAY_EACH (port, roster->ports)
        count += fabric_find_port(fabric, port->guid) != NONE;
    return count;
}

static void add_view(struct job *job, const void *packed, uint32_t viewer)
{
    struct record *record = job->record;
    struct fabric view = {0};
    fabric_unpack(&view, packed);
    uint32_t subnet = subnet_cut_from(job, &view, leader_port(job, viewer));
    if (subnet == NONE) {
        fabric_unpack(&record->fabric, packed);
        *ARRAY_ADD(job->surveyors) = viewer;
    } else {
        ARRAY_EACH (port, record->roster.ports)
            if (is_unplaced(port) && fabric_find_port(&view, port->guid) != NONE)
                port->network = subnet;
        /* The first port to look may have been the one that is cut off. */
        if (record->fabric.subnets.count == 1 &&
            count_roster_ports(&record->roster, &view) >
                count_roster_ports(&record->roster, &record->fabric)) {
            fabric_free(&record->fabric);
            fabric_unpack(&record->fabric, packed);
            job->surveyors.items[0] = viewer;
        }
    }
    fabric_free(&view);
    place(record);
}

static struct message *discover_from(struct job *job, uint32_t viewer)
{
    struct message *order = leader_order(job, ACTION_DISCOVER, sizeof(struct target_item));
    const struct roster *roster = &job->record->roster;
    ARRAY_EACH (port, roster->ports) {
        /* While there is one subnet, a better view of it may still replace it. */
        if (port->layer != LAYER_INFINIBAND || port->state != PORT_ACTIVE ||
            (port->network != NONE && job->surveyors.count > 1))
            continue;
        struct target_item *item = MESSAGE_ADD(order, struct target_item);
        *item = (struct target_item){job->drivers[viewer].seat,
                                     {port->guid, port->lid, port->number, port->node_guid, ""}};
        snprintf(item->target.name, sizeof item->target.name, "%.47s %.31s", port->host,
                 port->device);
    }
    return leader_exchange(job, order);
}

static void remark_on_refusal(struct record *record, const struct error *refusal)
{
    size_t unplaced = 0;
    ARRAY_EACH (port, record->roster.ports)
        unplaced += is_unplaced(port);
    if (!unplaced || !*refusal->text)
        return;
    struct finding *finding =
        findings_add(&record->remarks, "no-discovery", SEVERITY_WARNING,
                     "The subnet of %zu ports could not be read, so its links, routes and counters "
                     "were left out",
                     unplaced);
    finding_detail(finding, "%s.", refusal->text);
    finding_advise(finding, "Give --m-key, or --topology and --routes, to have cables named.");
}

bool job_survey(struct job *job)
{
    struct record *record = job->record;
    if (record->fabric.nodes.count) {
        place(record);
        return true;
    }
    struct error refusal = {""};
    for (uint32_t viewer = 0, refusals = 0;
         viewer < record->roster.ports.count && refusals < MOST_REFUSALS; viewer++) {
        const struct roster_port *port = leader_port(job, viewer);
        if (!is_unplaced(port) || !port->has_mad || port->trouble)
            continue;
        struct message *reply = discover_from(job, viewer);
        if (!reply)
            return false;
        const struct discover_reply *head = (const void *)reply->items;
        refusals = head->discovered ? 0 : refusals + 1;
        if (head->discovered)
            add_view(job, reply->items + sizeof *head, viewer);
        else
            error_set(&refusal, "%s: %s", port->host, head->error.text);
        free(reply);
    }
    remark_on_refusal(record, &refusal);
    return true;
}
