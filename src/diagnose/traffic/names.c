/* Parts as people know them. */
#include "telling.h"

#include <stdio.h>

static struct part_name name_format(const char *format, ...) PRINTF_LIKE(1, 2);
static struct part_name name_format(const char *format, ...)
{
    struct part_name name;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name.text, sizeof name.text, format, arguments);
    va_end(arguments);
    return name;
}

void detail_append(struct finding *finding, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *sentence = text_vformat(format, arguments);
    va_end(arguments);
    const char *before = finding->detail ? finding->detail : "";
    finding_detail(finding, "%s%s%s", before, *before ? " " : "", sentence);
    free(sentence);
}

struct place port_place(const struct parts *parts, uint32_t roster_port)
{
    const struct roster_port *port = &parts->record->roster.ports.items[roster_port];
    if (port->fabric_port == NONE)
        return place_of_roster_port(port);
    return place_of_port(parts->fabric, &parts->record->roster, port->fabric_port);
}

struct part_name pair_name(const struct parts *parts, struct pair pair)
{
    const struct roster_port *ports = parts->record->roster.ports.items;
    return name_format("%s -> %s", ports[pair.src].name, ports[pair.dst].name);
}

static struct place leaf_place(const struct parts *parts, uint32_t leaf)
{
    return place_of_node(parts->fabric, parts->leaves.items[leaf].node);
}

void part_places(const struct inquiry *inquiry, uint32_t part, place_list *places)
{
    const struct parts *parts = inquiry->parts;
    uint32_t index = parts_index(parts, part), leaves = (uint32_t)parts->leaves.count;
    enum part_kind kind = parts_kind(parts, part);
    if (kind == PART_LINK || kind == PART_CABLE) {
        /* A cable has no direction, so a host's end goes first. */
        if (kind == PART_CABLE && parts->owner[index] != NONE)
            index = parts->ports[parts->owner[index]].send;
        if (parts_is_cabled(parts, index))
            places_add_link(places, parts->fabric, &parts->record->roster, index);
        else
            places_add(places, port_place(parts, parts->owner[index]));
    } else if (kind == PART_LEAF_OUT || kind == PART_LEAF_IN || kind == PART_LEAF_TRUNKS) {
        places_add(places, leaf_place(parts, index));
    } else if (kind == PART_LEAF_PAIR || kind == PART_LEAF_PAIR_BOTH) {
        places_add(places, leaf_place(parts, index / leaves));
        places_add(places, leaf_place(parts, index % leaves));
    } else if (kind == PART_SWITCH) {
        places_add(places, place_of_node(parts->fabric, index));
    } else if (kind == PART_ENTRY) {
        places_add(places, place_of_node(parts->fabric, inquiry->entries.items[index].node));
    } else if (kind == PART_ADAPTER) {
        struct place place = port_place(parts, index);
        place.port = -1;
        places_add(places, place);
    } else if (kind == PART_HOST) {
        places_add(places, place_of_host(parts->record->roster.ports.items[index].host));
    }
}

static struct part_name network_name(const struct parts *parts, uint32_t first_port)
{
    for (size_t i = 0; i < parts->record->roster.ports.count; i++)
        if (parts->ports[i].network != first_port &&
            parts->record->roster.ports.items[i].rail != NONE)
            return name_format("the network of %s",
                               parts->record->roster.ports.items[first_port].name);
    return name_format("the fabric");
}

static struct part_name name_of_places(const struct inquiry *inquiry, uint32_t part,
                                       const char *first, const char *second)
{
    const struct parts *parts = inquiry->parts;
    uint32_t index = parts_index(parts, part);
    switch (parts_kind(parts, part)) {
    case PART_LINK:
        if (*second)
            return name_format("%s -> %s", first, second);
        return name_format("the link %s %s",
                           parts->ports[parts->owner[index]].send == index ? "from" : "to", first);
    case PART_CABLE:
        return *second ? name_format("%s <-> %s", first, second)
                       : name_format("the link of %s", first);
    case PART_LEAF_OUT:
        return name_format("the way out of %s", first);
    case PART_LEAF_IN:
        return name_format("the way into %s", first);
    case PART_LEAF_TRUNKS:
        return name_format("the way between %s and the other switches", first);
    case PART_LEAF_PAIR:
        return name_format("the way from %s to %s", first, second);
    case PART_LEAF_PAIR_BOTH:
        return name_format("the way between %s and %s", first, second);
    case PART_SWITCH:
        return name_format("switch %s", first);
    case PART_ADAPTER:
        return name_format("adapter %s", first);
    case PART_HOST:
        return name_format("host %s", first);
    case PART_ENTRY:
        return name_format(
            "the entry of %s for %s", first,
            parts->record->roster.ports.items[inquiry->entries.items[index].target].name);
    case PART_TRUNKS:
        return name_format("every way between switches in %s", network_name(parts, index).text);
    default:
        return network_name(parts, index);
    }
}

struct part_name part_name(const struct inquiry *inquiry, uint32_t part)
{
    place_list places = {0};
    part_places(inquiry, part, &places);
    struct label labels[2] = {0};
    for (size_t i = 0; i < LESSER(places.count, COUNT_OF(labels)); i++)
        labels[i] = place_label(places.items[i]);
    ARRAY_FREE(places);
    return name_of_places(inquiry, part, labels[0].text, labels[1].text);
}

bool telling_link_is_named(const struct telling *telling, uint32_t link, const char *kind)
{
    const struct fabric *fabric = &telling->record->fabric;
    if (!parts_is_cabled(telling->parts, link))
        return false;
    uint32_t ends[] = {link, fabric->ports.items[link].peer};
    for (size_t i = 0; i < telling->earlier_findings; i++) {
        const struct finding *finding = &telling->findings->all.items[i];
        if (finding->severity != SEVERITY_FAULT || strcmp(finding->kind, kind) != 0)
            continue;
        ARRAY_EACH (place, finding->where)
            for (size_t end = 0; end < COUNT_OF(ends); end++)
                if (place->guid && place->guid == fabric_node_of(fabric, ends[end])->guid &&
                    place->port == fabric->ports.items[ends[end]].number)
                    return true;
    }
    return false;
}
