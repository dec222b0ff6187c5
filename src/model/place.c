#include "ibmatrix/findings.h"

#include <stdio.h>

struct place place_of_node(const struct fabric *fabric, uint32_t node)
{
    const struct fabric_node *facts = &fabric->nodes.items[node];
    struct place place = {.guid = facts->guid, .port = -1};
    if (facts->name_repeats)
        snprintf(place.name, sizeof place.name, "%.58s (" GUID_FORMAT ")", facts->name,
                 facts->guid);
    else
        TEXT_COPY(place.name, facts->name);
    return place;
}

struct place place_of_port(const struct fabric *fabric, const struct roster *roster, uint32_t port)
{
    const struct fabric_node *node = fabric_node_of(fabric, port);
    struct place place = place_of_node(fabric, fabric->ports.items[port].node);
    if (fabric->subnets.items[node->subnet].extent != EXTENT_OUTLINE &&
        !(node->type == NODE_SWITCH && fabric_is_traced(fabric, port)))
        place.port = fabric->ports.items[port].number;
    TEXT_COPY(place.address, ip_text(fabric->ports.items[port].address).text);
    if (!roster || node->type == NODE_SWITCH)
        return place;
    ARRAY_EACH (member, roster->ports) {
        if (member->fabric_port == port) {
            TEXT_COPY(place.host, member->host);
            TEXT_COPY(place.device, member->device);
            place.port = member->number ? member->number : place.port;
            break;
        }
    }
    return place;
}

struct place place_of_roster_port(const struct roster_port *port)
{
    struct place place = place_of_host(port->host);
    place.guid = port->node_guid;
    place.port = port->number ? port->number : -1;
    TEXT_COPY(place.device, port->device);
    return place;
}

struct place place_of_host(const char *host)
{
    struct place place = {.port = -1};
    TEXT_COPY(place.name, host);
    TEXT_COPY(place.host, host);
    return place;
}

void places_add(place_list *places, struct place place)
{
    *ARRAY_ADD(*places) = place;
}

void places_add_link(place_list *places, const struct fabric *fabric, const struct roster *roster,
                     uint32_t sending_port)
{
    places_add(places, place_of_port(fabric, roster, sending_port));
    uint32_t peer = fabric->ports.items[sending_port].peer;
    if (peer != NONE)
        places_add(places, place_of_port(fabric, roster, peer));
}

struct label place_label(struct place place)
{
    struct label label;
    if (*place.device && place.port >= 0)
        snprintf(label.text, sizeof label.text, "%s:%s:%d", place.host, place.device, place.port);
    else if (*place.device)
        snprintf(label.text, sizeof label.text, "%s:%s", place.host, place.device);
    else if (*place.address)
        snprintf(label.text, sizeof label.text, "%s[%s]", place.name, place.address);
    else if (place.port >= 0)
        snprintf(label.text, sizeof label.text, "%s[%d]", place.name, place.port);
    else
        TEXT_COPY(label.text, place.name);
    return label;
}
