/* Components as people know them. */
#include "ibmatrix/paths.h"

struct place port_place(const struct paths *paths, uint32_t roster_port)
{
    const struct roster_port *port = &paths->roster->ports.items[roster_port];
    if (port->fabric_port == NONE)
        return place_of_roster_port(port);
    return place_of_port(paths->fabric, paths->roster, port->fabric_port);
}

struct words pair_name(const struct paths *paths, struct pair pair)
{
    const struct roster_port *ports = paths->roster->ports.items;
    return words_format("%s -> %s", ports[pair.src].name, ports[pair.dst].name);
}

static struct place leaf_place(const struct paths *paths, uint32_t leaf)
{
    return place_of_node(paths->fabric, paths->leaves.items[leaf].node);
}

void component_places(const struct paths *paths, uint32_t component, place_list *places)
{
    uint32_t index = component_index(paths, component), leaves = (uint32_t)paths->leaves.count;
    enum component_kind kind = component_kind(paths, component);
    if (kind <= COMPONENT_CABLE) {
        /* A cable has no direction, so a host's end goes first. */
        if (kind == COMPONENT_CABLE && paths->owner[index] != NONE)
            index = paths->ports[paths->owner[index]].send;
        if (link_is_cabled(paths, index))
            places_add_link(places, paths->fabric, paths->roster, index);
        else
            places_add(places, port_place(paths, paths->owner[index]));
    } else if (kind == COMPONENT_SWITCH) {
        places_add(places, place_of_node(paths->fabric, index));
    } else if (kind == COMPONENT_ADAPTER) {
        struct place place = port_place(paths, index);
        place.port = -1;
        places_add(places, place);
    } else if (kind == COMPONENT_HOST) {
        places_add(places, place_of_host(paths->roster->ports.items[index].host));
    } else if (kind <= COMPONENT_UPLINKS) {
        places_add(places, leaf_place(paths, index));
    } else if (kind == COMPONENT_LEAF_PAIR) {
        places_add(places, leaf_place(paths, index / leaves));
        places_add(places, leaf_place(paths, index % leaves));
    }
}

static struct words network_name(const struct paths *paths, uint32_t first_port)
{
    for (size_t i = 0; i < paths->roster->ports.count; i++)
        if (paths->ports[i].network != first_port && paths->roster->ports.items[i].rail != NONE)
            return words_format("the network of %s", paths->roster->ports.items[first_port].name);
    return words_format("the fabric");
}

struct words component_name(const struct paths *paths, uint32_t component)
{
    place_list places = {0};
    component_places(paths, component, &places);
    struct label labels[2] = {0};
    for (size_t i = 0; i < LESSER(places.count, COUNT_OF(labels)); i++)
        labels[i] = place_label(places.items[i]);
    ARRAY_FREE(places);
    const char *first = labels[0].text, *second = labels[1].text;
    uint32_t index = component_index(paths, component);
    switch (component_kind(paths, component)) {
    case COMPONENT_LINK:
        if (*second)
            return words_format("%s -> %s", first, second);
        return words_format("the link %s %s",
                            paths->ports[paths->owner[index]].send == index ? "from" : "to", first);
    case COMPONENT_CABLE:
        return *second ? words_format("%s <-> %s", first, second)
                       : words_format("the cable or adapter of %s", first);
    case COMPONENT_SWITCH:
        return words_format("switch %s", first);
    case COMPONENT_ADAPTER:
        return words_format("adapter %s", first);
    case COMPONENT_HOST:
        return words_format("host %s", first);
    case COMPONENT_UPLINKS_OUT:
        return words_format("traffic out over %s's uplinks", first);
    case COMPONENT_UPLINKS_IN:
        return words_format("traffic in over %s's uplinks", first);
    case COMPONENT_UPLINKS:
        return words_format("traffic over %s's uplinks", first);
    case COMPONENT_ROUTES_TO_PORT:
        return words_format("the routes to %s", paths->roster->ports.items[index].name);
    case COMPONENT_LEAF_PAIR:
        return words_format("a link between %s and %s", first, second);
    case COMPONENT_TRUNKS:
        return words_format("every path between switches in %s", network_name(paths, index).text);
    default:
        return network_name(paths, index);
    }
}
