/* Finds nodes and cables by directed routes, which work whatever the tables say. */
#include "survey.h"

static answer_handler on_node_info, on_port_info;

bool walk_route_beyond(const struct survey *survey, uint32_t port, struct directed_route *route)
{
    const struct fabric_port *exit = &survey->fabric.ports.items[port];
    *route = port == survey->home ? (struct directed_route){0} : survey->routes.items[exit->node];
    if (route->hops + 1U >= COUNT_OF(route->ports))
        return false;
    route->ports[++route->hops] = exit->number;
    return true;
}

struct request walk_request(const struct survey *survey, uint32_t port, uint16_t attribute,
                            uint32_t modifier, answer_handler *handler)
{
    const struct fabric_port *asked = &survey->fabric.ports.items[port];
    struct request request = {.handler = handler,
                              .subject = port,
                              .class = IB_SMI_DIRECT_CLASS,
                              .attribute = attribute,
                              .modifier = modifier,
                              .key = m_key_of(survey, port)};
    if (fabric_node_of(&survey->fabric, port)->type == NODE_SWITCH)
        request.route = survey->routes.items[asked->node];
    else if (port != survey->home)
        walk_route_beyond(survey, asked->peer, &request.route);
    return request;
}

static void ask(struct survey *survey, uint32_t port, uint16_t attribute, uint32_t modifier,
                answer_handler *handler)
{
    struct request request = walk_request(survey, port, attribute, modifier, handler);
    window_ask(survey->window, &request);
}

/* A switch's other ports wait for port 0, whose capabilities say how to decode them. */
static void read_port(struct survey *survey, uint32_t port)
{
    uint32_t addressed = fabric_addressed_port(&survey->fabric, port);
    bool asked_before = survey->notes.items[port].asked;
    survey->notes.items[port].asked = true;
    if (!asked_before && (port == addressed || survey->notes.items[addressed].read))
        ask(survey, port, IB_ATTR_PORT_INFO, survey->fabric.ports.items[port].number, on_port_info);
}

static void cross_if_ready(struct survey *survey, uint32_t port)
{
    struct port_notes *notes = &survey->notes.items[port];
    const struct fabric_port *exit = &survey->fabric.ports.items[port];
    if (!notes->wants_crossing || notes->crossed || exit->state <= PORT_DOWN || exit->peer != NONE)
        return;
    notes->crossed = true;
    struct request request = {.handler = on_node_info,
                              .subject = port,
                              .class = IB_SMI_DIRECT_CLASS,
                              .attribute = IB_ATTR_NODE_INFO,
                              .key = m_key_beyond(survey, port)};
    if (walk_route_beyond(survey, port, &request.route))
        window_ask(survey->window, &request);
    else
        survey->missed = true;
}

void walk_cross(struct survey *survey, uint32_t port)
{
    survey->notes.items[port].wants_crossing = true;
    read_port(survey, port);
    cross_if_ready(survey, port);
}

static void cross_every_port(struct survey *survey, uint32_t node)
{
    const struct fabric_node *owner = &survey->fabric.nodes.items[node];
    for (unsigned number = 1; owner->type == NODE_SWITCH && number <= owner->port_count; number++)
        walk_cross(survey, owner->first_port + number);
}

void walk_everywhere(struct survey *survey)
{
    survey->whole = true;
    for (uint32_t node = 0; node < survey->fabric.nodes.count; node++)
        cross_every_port(survey, node);
}

static void on_vendor_port_info(void *context, const struct request *request, enum answer answer,
                                uint8_t *data)
{
    struct fabric_port *port = &((struct survey *)context)->fabric.ports.items[request->subject];
    if (answer == ANSWER_GIVEN)
        port_info_decode_fdr10(data, port);
}

static void on_port_info(void *context, const struct request *request, enum answer answer,
                         uint8_t *data)
{
    struct survey *survey = context;
    uint32_t index = request->subject, addressed = fabric_addressed_port(&survey->fabric, index);
    struct fabric_port *port = &survey->fabric.ports.items[index];
    const struct fabric_node *node = fabric_node_of(&survey->fabric, index);
    if (answer != ANSWER_GIVEN) {
        /* A switch refuses the numbers that it keeps for splitting its ports. */
        survey->missed |= answer == ANSWER_NONE || index == addressed;
        return;
    }
    survey->notes.items[index].read = true;
    if (index == addressed)
        port_info_decode_address(data, &survey->notes.items[index], port);
    if (index == survey->home)
        survey->fabric.subnets.items->prefix = mad_get_field64(data, 0, IB_PORT_GID_PREFIX_F);
    if (port->number == 0) {
        for (unsigned number = 1; number <= node->port_count; number++)
            if (survey->notes.items[index + number].asked)
                ask(survey, index + number, IB_ATTR_PORT_INFO, number, on_port_info);
        return;
    }
    port_info_decode(data, &survey->notes.items[addressed], port);
    if (port_info_may_hide_fdr10(node, port))
        ask(survey, index, IB_ATTR_MLNX_EXT_PORT_INFO, port->number, on_vendor_port_info);
    cross_if_ready(survey, index);
}

static void on_description(void *context, const struct request *request, enum answer answer,
                           uint8_t *data)
{
    struct survey *survey = context;
    struct fabric_node *node = fabric_node_of(&survey->fabric, request->subject);
    survey->missed |= answer == ANSWER_NONE;
    if (answer != ANSWER_GIVEN)
        return;
    /* The description need not end in a NUL. */
    memset(node->name, 0, sizeof node->name);
    memcpy(node->name, data, IB_SMP_DATA_SIZE);
    text_make_printable(node->name);
}

static void note_duplicate(struct survey *survey, uint64_t guid)
{
    struct fabric_subnet *subnet = survey->fabric.subnets.items;
    for (unsigned i = 0; i < subnet->duplicate_guid_count; i++)
        if (subnet->duplicate_guids[i] == guid)
            return;
    if (subnet->duplicate_guid_count < COUNT_OF(subnet->duplicate_guids))
        subnet->duplicate_guids[subnet->duplicate_guid_count++] = guid;
}

struct node_info {
    uint64_t guid, port_guid;
    unsigned type, port_count, entry_number;
};

/* Whether the node that answered can be this known one, given the cable that led to it. */
static bool is_same_node(const struct survey *survey, uint32_t node, const struct node_info *info,
                         uint32_t exit)
{
    const struct fabric_node *known = &survey->fabric.nodes.items[node];
    if (known->type != info->type || known->port_count != info->port_count)
        return false;
    uint32_t entry = known->first_port + info->entry_number;
    uint32_t peer = survey->fabric.ports.items[entry].peer;
    return entry != exit && (peer == NONE || peer == exit);
}

static uint32_t add_node(struct survey *survey, const struct node_info *info, uint8_t *data,
                         const struct directed_route *route)
{
    char *name = text_format(GUID_FORMAT, info->guid);
    uint32_t index =
        fabric_add_node(&survey->fabric, 0, info->type, info->guid, info->port_count, name);
    free(name);
    struct fabric_node *node = &survey->fabric.nodes.items[index];
    node->system_guid = mad_get_field64(data, 0, IB_NODE_SYSTEM_GUID_F);
    node->vendor_id = mad_get_field(data, 0, IB_NODE_VENDORID_F);
    node->device_id = mad_get_field(data, 0, IB_NODE_DEVID_F);
    *ARRAY_ADD(survey->routes) = *route;
    ARRAY_EXTEND(survey->notes, info->port_count + 1);
    return index;
}

static void enter_node(struct survey *survey, uint32_t node, bool is_new,
                       const struct node_info *info, uint32_t exit)
{
    struct fabric *fabric = &survey->fabric;
    uint32_t entry = fabric_port_of(fabric, node, info->entry_number);
    uint32_t addressed = fabric_addressed_port(fabric, entry);
    if (exit == NONE)
        survey->home = entry;
    else
        fabric_connect(fabric, exit, entry);
    if (!fabric->ports.items[addressed].guid) {
        if (fabric_find_port(fabric, info->port_guid) != NONE &&
            fabric_node_of(fabric, fabric_find_port(fabric, info->port_guid))->guid != info->guid)
            note_duplicate(survey, info->port_guid);
        fabric_set_port_guid(fabric, addressed, info->port_guid);
    }
    read_port(survey, addressed);
    read_port(survey, entry);
    if (is_new)
        ask(survey, entry, IB_ATTR_NODE_DESC, 0, on_description);
    if (is_new && survey->whole)
        cross_every_port(survey, node);
    if (exit == NONE && info->type != NODE_SWITCH)
        walk_cross(survey, entry);
}

static bool decode_node_info(uint8_t *data, bool is_local, struct node_info *info)
{
    *info = (struct node_info){.guid = mad_get_field64(data, 0, IB_NODE_GUID_F),
                               .port_guid = mad_get_field64(data, 0, IB_NODE_PORT_GUID_F),
                               .type = mad_get_field(data, 0, IB_NODE_TYPE_F),
                               .port_count = mad_get_field(data, 0, IB_NODE_NPORTS_F),
                               .entry_number = mad_get_field(data, 0, IB_NODE_LOCAL_PORT_F)};
    return info->guid && info->type >= NODE_ADAPTER && info->type <= NODE_ROUTER &&
           info->port_count <= NODE_PORTS_MAX && info->entry_number <= info->port_count &&
           (info->entry_number || (is_local && info->type == NODE_SWITCH));
}

static void on_node_info(void *context, const struct request *request, enum answer answer,
                         uint8_t *data)
{
    struct survey *survey = context;
    uint32_t exit = request->subject;
    /* The cable may have been crossed from its other end meanwhile. */
    if (exit != NONE && survey->fabric.ports.items[exit].peer != NONE)
        return;
    struct node_info info;
    if (answer != ANSWER_GIVEN || !decode_node_info(data, exit == NONE, &info)) {
        if (exit != NONE)
            survey->fabric.ports.items[exit].peer_silent = true;
        if (exit != NONE && answer == ANSWER_NONE && !request->is_guess)
            m_keys_try_others(survey, request);
        return;
    }
    if (exit != NONE)
        survey->fabric.ports.items[exit].peer_silent = false;
    uint32_t node = fabric_find_node(&survey->fabric, info.guid);
    if (node != NONE && !is_same_node(survey, node, &info, exit)) {
        note_duplicate(survey, info.guid);
        node = NONE;
        /* Switches with one GUID cannot be told apart, and a walk through both would never end. */
        if (info.type == NODE_SWITCH) {
            survey->missed = true;
            return;
        }
    }
    bool is_new = node == NONE;
    if (is_new)
        node = add_node(survey, &info, data, &request->route);
    survey->fabric.ports.items[fabric_port_of(&survey->fabric, node, info.entry_number)]
        .peer_silent = false;
    enter_node(survey, node, is_new, &info, exit);
}

void walk_start(struct survey *survey)
{
    window_ask(survey->window, &(struct request){.handler = on_node_info,
                                                 .subject = NONE,
                                                 .class = IB_SMI_DIRECT_CLASS,
                                                 .attribute = IB_ATTR_NODE_INFO,
                                                 .key = m_key_of(survey, NONE)});
}
