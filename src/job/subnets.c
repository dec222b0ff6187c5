/* Has one port of each subnet discover it, and places the roster on what was found. */
#include "physical.h"

#include <stdio.h>

/* Each refused discovery takes a second or more. */
enum {
    MOST_REFUSALS = 24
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

/* Two ports with one LID are on two subnets. */
static bool repeats_a_lid(const struct fabric *known, const struct fabric *view, uint32_t subnet)
{
    struct map by_lid = {0};
    for (uint32_t index = 0; index < view->ports.count; index++)
        if (view->ports.items[index].lid)
            map_put(&by_lid, view->ports.items[index].lid, index);
    bool repeats = false;
    ARRAY_EACH (port, known->ports) {
        uint32_t other = map_get(&by_lid, port->lid);
        repeats |= other != NONE && known->nodes.items[port->node].subnet == subnet &&
                   view->ports.items[other].guid != port->guid;
    }
    map_free(&by_lid);
    return repeats;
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
                                const struct roster_port *surveyor_port)
{
    const struct fabric *known = &job->record->fabric;
    enum subnet_extent extent = view->subnets.items[0].extent;
    uint32_t found = NONE;
    for (uint32_t subnet = 0; subnet < known->subnets.count; subnet++) {
        const struct roster_port *surveyor = leader_port(job, job->surveyors.items[subnet]);
        enum subnet_extent known_extent = known->subnets.items[subnet].extent;
        if (shares_a_switch(known, view, subnet))
            return subnet;
        if (surveyor->sm_lid != surveyor_port->sm_lid ||
            memcmp(surveyor->gid, surveyor_port->gid, 8) != 0 || repeats_a_lid(known, view, subnet))
            continue;
        bool both_stop_short = extent == EXTENT_PARTIAL && known_extent != EXTENT_WHOLE;
        bool one_lacks_its_sm =
            (extent != EXTENT_PATHS && !has_lid(view, 0, surveyor_port->sm_lid)) ||
            (known_extent != EXTENT_PATHS && !has_lid(known, subnet, surveyor_port->sm_lid));
        if ((both_stop_short || one_lacks_its_sm) &&
            (found == NONE || strcmp(surveyor->device, surveyor_port->device) == 0))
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

static void add_view(struct job *job, const void *packed, uint32_t surveyor_port)
{
    struct record *record = job->record;
    struct fabric view = {0};
    fabric_unpack(&view, packed);
    uint32_t subnet = subnet_cut_from(job, &view, leader_port(job, surveyor_port));
    if (subnet == NONE) {
        fabric_unpack(&record->fabric, packed);
        *ARRAY_ADD(job->surveyors) = surveyor_port;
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
            job->surveyors.items[0] = surveyor_port;
        }
    }
    fabric_free(&view);
    place(record);
}

static struct message *discover_from(struct job *job, uint32_t surveyor_port)
{
    if (!physical_send_keys(job, surveyor_port))
        return NULL;
    struct message *order = leader_order(job, ACTION_DISCOVER, sizeof(struct target_item));
    const struct roster *roster = &job->record->roster;
    ARRAY_EACH (port, roster->ports) {
        /* While there is one subnet, a better view of it may still replace it. */
        if (port->layer != LAYER_INFINIBAND || port->state != PORT_ACTIVE ||
            (port->network != NONE && job->surveyors.count > 1))
            continue;
        struct target_item *item = MESSAGE_ADD(order, struct target_item);
        *item = (struct target_item){job->workers[surveyor_port].address,
                                     {port->guid, port->lid, port->number, port->node_guid, ""},
                                     job->record->cabling.count || *job->record->settings.links};
        snprintf(item->target.name, sizeof item->target.name, "%.47s %.31s", port->host,
                 port->device);
    }
    return leader_exchange(job, order);
}

static void warn_of_refusal(struct record *record, const struct error *refusal)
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

struct refusals {
    unsigned count;
    struct error last;
};

/* When a port's discovery is refused, other hosts' ports of the same name are not tried, since they
 * are likely to be on the same subnet. The host's other HCAs are. */
static bool survey_from_one_end(struct job *job, bool backward, struct refusals *refusals)
{
    uint32_t count = (uint32_t)job->record->roster.ports.count;
    struct map refused_names = {0};
    bool done = true;
    for (uint32_t i = 0; done && i < count && refusals->count < MOST_REFUSALS; i++) {
        uint32_t surveyor_port = backward ? count - 1 - i : i;
        const struct roster_port *port = leader_port(job, surveyor_port);
        uint64_t name = text_hash(port->device) + port->number;
        if (!is_unplaced(port) || !port->has_mad || port->trouble ||
            map_get(&refused_names, name) != NONE)
            continue;
        struct message *reply = discover_from(job, surveyor_port);
        done = reply;
        const struct discover_reply *head = reply ? (const void *)reply->items : NULL;
        if (head && head->discovered) {
            add_view(job, reply->items + sizeof *head, surveyor_port);
        } else if (head) {
            map_put(&refused_names, name, 0);
            refusals->count++;
            error_set(&refusals->last, "%s: %s", port->host, head->error.text);
        }
        free(reply);
    }
    map_free(&refused_names);
    return done;
}

bool job_survey(struct job *job)
{
    struct record *record = job->record;
    if (record->fabric.nodes.count) {
        place(record);
        return true;
    }
    /* Neighbours in the roster share a leaf, which may be what is dead. */
    struct refusals refusals = {0};
    if (!survey_from_one_end(job, false, &refusals) ||
        (refusals.count && !survey_from_one_end(job, true, &refusals)))
        return false;
    warn_of_refusal(record, &refusals.last);
    return true;
}
