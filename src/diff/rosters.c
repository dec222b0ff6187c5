/* Ports that took part in only one of two runs, where the fabrics have not already said so. */
#include "match.h"

static uint64_t adapter_key(uint64_t node_guid, int number)
{
    return random_next(&node_guid) + (uint64_t)number;
}

static struct map index_reported(const struct findings *changes)
{
    struct map reported = {0};
    ARRAY_EACH (change, changes->all) {
        const struct place *place = change->where.items;
        if (change->where.count && strcmp(change->kind, "host-moved") != 0)
            map_put(&reported,
                    place->guid ? adapter_key(place->guid, place->port)
                                : text_host_hash(place->name),
                    0);
    }
    return reported;
}

static bool is_reported(const struct map *reported, const struct roster_port *port)
{
    return map_get(reported, adapter_key(port->node_guid, port->number)) != NONE ||
           map_get(reported, text_host_hash(port->host)) != NONE;
}

static void compare_port(const struct roster_port *was, const struct roster_port *is,
                         bool still_cabled, struct comparison *comparison)
{
    struct finding *change = NULL;
    if (!is && still_cabled)
        change = DIFF_ADD(comparison, "host-untested", false,
                          "%s is still cabled, but was not in the later run", was->name);
    else if (!is)
        change = DIFF_ADD(comparison, "host-lost", true, "%s was not in the later run", was->name);
    else if (was->link_gbps > 0 && is->link_gbps > 0 && was->link_gbps != is->link_gbps &&
             !was->trouble && !is->trouble)
        change =
            DIFF_ADD(comparison, is->link_gbps < was->link_gbps ? "link-slower" : "link-faster",
                     is->link_gbps < was->link_gbps, "%s went from %.4g to %.4g Gb/s", is->name,
                     was->link_gbps, is->link_gbps);
    if (change)
        places_add(&change->where, place_of_roster_port(was));
}

void diff_rosters(const struct match *match, struct comparison *comparison)
{
    const struct roster *before = &match->before->roster, *after = &match->after->roster;
    struct map reported = index_reported(&comparison->changes);
    for (size_t i = 0; i < before->ports.count; i++) {
        const struct roster_port *was = &before->ports.items[i];
        uint32_t now = match->roster_after[i];
        if (!is_reported(&reported, was))
            compare_port(was, now == NONE ? NULL : &after->ports.items[now],
                         fabric_find_port(&match->after->fabric, was->guid) != NONE, comparison);
    }
    for (size_t i = 0; i < after->ports.count; i++) {
        const struct roster_port *is = &after->ports.items[i];
        if (match->roster_before[i] == NONE && !is_reported(&reported, is))
            places_add(&DIFF_ADD(comparison, "host-added", false, "%s was not in the earlier run",
                                 is->name)
                            ->where,
                       place_of_roster_port(is));
    }
    map_free(&reported);
}
