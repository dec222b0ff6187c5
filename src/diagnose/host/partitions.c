/* Ports of one subnet that share no partition. */
#include "host_checks.h"

/* The ports of a subnet that have the same P_Keys. */
struct membership {
    const struct roster_port *first;
    size_t port_count;
    const struct membership *unreachable; /* the largest group that it cannot talk to, if any */
};

struct memberships {
    ARRAY(struct membership) all;
    struct map by_key;
};

char *port_pkeys_text(const struct roster_port *port)
{
    char text[PKEYS_MAX * sizeof ", 0xffff"] = "none";
    int length = 0;
    for (unsigned i = 0; i < port->pkey_count; i++)
        length += snprintf(text + length, sizeof text - length, "%s0x%04x", i ? ", " : "",
                           port->pkeys[i]);
    return text_format("%s", text);
}

static uint64_t membership_key(const struct roster_port *port)
{
    uint64_t keys = 0;
    for (unsigned i = 0; i < port->pkey_count; i++)
        keys += histogram_group(port->pkeys[i], 0);
    return histogram_group(keys, port->network);
}

static bool takes_part(const struct roster_port *port)
{
    return port_is_usable(port) && port->pkey_count;
}

/* Of two groups that cannot talk, the smaller is named. A group of limited members cannot even talk
 * within itself. */
static void find_unreachable(struct membership *own, const struct memberships *memberships,
                             uint16_t wanted)
{
    ARRAY_EACH (other, memberships->all) {
        uint16_t index_a, index_b;
        bool to_blame = other == own ? own->port_count > 1
                                     : other->port_count > own->port_count ||
                                           (other->port_count == own->port_count && other < own);
        if (to_blame && other->first->network == own->first->network &&
            (!own->unreachable || other->port_count > own->unreachable->port_count) &&
            !roster_common_pkey(own->first, other->first, wanted, &index_a, &index_b))
            own->unreachable = other;
    }
}

static bool check_port(const struct roster_port *port, const void *context, struct problem *problem)
{
    const struct memberships *memberships = context;
    if (!takes_part(port))
        return false;
    const struct membership *own =
        &memberships->all.items[map_get(&memberships->by_key, membership_key(port))];
    if (!own->unreachable)
        return false;
    *problem = (struct problem){
        .kind = "host-setup",
        .check = "pkey",
        .severity = SEVERITY_FAULT,
        .advice = "Put the ports into one partition in the subnet manager's partitions.conf. One "
                  "end of each pair must be a full member, with bit 0x8000 set."};
    char *keys = port_pkeys_text(own->first), *others = port_pkeys_text(own->unreachable->first);
    if (own->unreachable == own) {
        TEXT_COPY(problem->text, "no partition in common but as limited members");
        PROBLEM_WRITE(problem->detail, "P_Keys: %s.", keys);
    } else {
        PROBLEM_WRITE(problem->text, "no partition in common with %s%s",
                      own->unreachable->first->name,
                      own->unreachable->port_count > 1 ? " and others" : "");
        PROBLEM_WRITE(problem->detail, "P_Keys here: %s. There: %s.", keys, others);
    }
    free(keys);
    free(others);
    return true;
}

void host_check_partitions(const struct record *record, struct findings *findings)
{
    struct memberships memberships = {0};
    ARRAY_EACH (port, record->roster.ports) {
        if (!takes_part(port))
            continue;
        uint32_t index = map_get(&memberships.by_key, membership_key(port));
        if (index < memberships.all.count) {
            memberships.all.items[index].port_count++;
        } else {
            map_put(&memberships.by_key, membership_key(port), (uint32_t)memberships.all.count);
            *ARRAY_ADD(memberships.all) = (struct membership){.first = port, .port_count = 1};
        }
    }
    ARRAY_EACH (membership, memberships.all)
        find_unreachable(membership, &memberships, (uint16_t)record->settings.pkey);
    problems_of_ports(record, check_port, &memberships, findings);
    ARRAY_FREE(memberships.all);
    map_free(&memberships.by_key);
}
