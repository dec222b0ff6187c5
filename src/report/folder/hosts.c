/* bad-hosts.txt and good-hosts.txt. A host that is neither cleared nor blamed is in neither. */
#include "../writers.h"

#include <ctype.h>

enum {
    BLAMED = 1,
    SUSPECTED = 2,
    HAS_GOOD_PORT = 4,
    HAS_UNPROVEN_PORT = 8
};

struct marking {
    struct map host_by_name;
    struct map dead_switches; /* by the hash of a place */
    uint8_t *marks;
};

static void mark(struct marking *marking, const char *host, uint8_t how)
{
    uint32_t index = map_get(&marking->host_by_name, text_hash(host));
    if (*host && index != NONE)
        marking->marks[index] |= how;
}

static uint64_t node_key(struct place place)
{
    return place.guid ? place.guid : text_hash(place.name);
}

static bool names_host(const place_list *places, const char *host)
{
    ARRAY_EACH (place, *places)
        if (strcmp(place->host, host) == 0)
            return true;
    return false;
}

static void mark_fault(struct marking *marking, const struct finding *fault)
{
    const struct finding_kind *kind = finding_kind_named(fault->kind);
    enum place_role role = kind ? kind->places : PLACES_SUFFER;
    if (role == PLACES_LOCATE)
        return;
    bool names_cause = role == PLACES_ARE_CAUSE && !fault->spares_hosts;
    ARRAY_EACH (place, fault->where) {
        bool certain = names_cause;
        ARRAY_EACH (alternative, fault->alternatives)
            certain &= names_host(alternative, place->host);
        mark(marking, place->host, certain ? BLAMED : SUSPECTED);
        if (strcmp(fault->kind, "dead-switch") == 0 && names_cause && !fault->alternatives.count)
            map_put(&marking->dead_switches, node_key(*place), 0);
    }
    ARRAY_EACH (alternative, fault->alternatives)
        ARRAY_EACH (place, *alternative)
            mark(marking, place->host, SUSPECTED);
}

uint8_t *hosts_judge(const struct report *report)
{
    const struct roster *roster = &report->record->roster;
    const struct fabric *fabric = &report->record->fabric;
    struct marking marking = {.marks = memory_new(roster->hosts.count, 1)};
    for (uint32_t i = 0; i < roster->hosts.count; i++)
        map_put(&marking.host_by_name, text_hash(roster->hosts.items[i].name), i);
    ARRAY_EACH (finding, report->diagnosis->findings.all) {
        if (finding->severity == SEVERITY_FAULT)
            mark_fault(&marking, finding);
        if (finding_leaves_untested(finding))
            ARRAY_EACH (place, finding->where)
                mark(&marking, place->host, HAS_UNPROVEN_PORT);
    }
    for (size_t i = 0; i < roster->ports.count; i++) {
        const struct roster_port *port = &roster->ports.items[i];
        uint32_t leaf = fabric_switch_of(fabric, port->fabric_port);
        if (leaf != NONE &&
            map_get(&marking.dead_switches, node_key(place_of_node(fabric, leaf))) != NONE)
            mark(&marking, port->host, BLAMED);
        if (port->rail != NONE)
            mark(&marking, port->host,
                 report->tally.port_is_good[i] ? HAS_GOOD_PORT : HAS_UNPROVEN_PORT);
    }
    for (size_t i = 0; i < roster->hosts.count; i++) {
        uint8_t marks = marking.marks[i];
        marking.marks[i] = marks & BLAMED           ? HOST_BAD
                           : marks == HAS_GOOD_PORT ? HOST_GOOD
                                                    : HOST_UNPROVEN;
    }
    map_free(&marking.host_by_name);
    map_free(&marking.dead_switches);
    return marking.marks;
}

/* The lists end up on command lines, and a name taken from a description can be any text. */
static bool is_host_name(const char *name)
{
    for (const char *at = name; *at; at++)
        if (!isalnum((unsigned char)*at) && (at == name || !strchr("-_.", *at)))
            return false;
    return *name;
}

static void write_hosts(FILE *stream, const struct report *report, enum host_health wanted)
{
    const struct roster *roster = &report->record->roster;
    uint8_t *health = hosts_judge(report);
    for (size_t i = 0; i < roster->hosts.count; i++)
        if (health[i] == wanted && is_host_name(roster->hosts.items[i].name))
            fprintf(stream, "%s\n", roster->hosts.items[i].name);
    free(health);
}

void write_bad_hosts(FILE *stream, const struct report *report)
{
    write_hosts(stream, report, HOST_BAD);
}

void write_good_hosts(FILE *stream, const struct report *report)
{
    write_hosts(stream, report, HOST_GOOD);
}
