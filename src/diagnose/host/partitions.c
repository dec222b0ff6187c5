/* Ports of one subnet that share no partition. */
#include "host_checks.h"

/* The ports of a subnet that have the same P_Keys. */
struct membership {
    const struct roster_port *first;
    size_t port_count;
    const struct membership *stranger; /* the largest other one that it is to blame for missing */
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
        keys += vote_group(port->pkeys[i], 0);
    return vote_group(keys, port->network);
}

static bool takes_part(const struct roster_port *port)
{
    return port_is_usable(port) && port->pkey_count;
}

/* Of two that cannot talk, the one with fewer ports is named. Limited members cannot even talk to
 * their own like. */
static void find_stranger(struct membership *own, const struct memberships *memberships,
                          uint16_t wanted)
{
    ARRAY_EACH (other, memberships->all) {
        uint16_t index_a, index_b;
        bool to_blame = other == own ? own->port_count > 1
                                     : other->port_count > own->port_count ||
                                           (other->port_count == own->port_count && other < own);
        if (to_blame && other->first->network == own->first->network &&
            (!own->stranger || other->port_count > own->stranger->port_count) &&
            !roster_common_pkey(own->first, other->first, wanted, &index_a, &index_b))
            own->stranger = other;
    }
}

static bool judge(const struct roster_port *port, const void *context, struct complaint *complaint)
{
    const struct memberships *memberships = context;
    if (!takes_part(port))
        return false;
    const struct membership *own =
        &memberships->all.items[map_get(&memberships->by_key, membership_key(port))];
    if (!own->stranger)
        return false;
    *complaint = (struct complaint){
        .kind = "host-setup",
        .check = "pkey",
        .severity = SEVERITY_FAULT,
        .advice = "Put the ports into one partition in the subnet manager's partitions.conf. One "
                  "end of each pair must be a full member, with bit 0x8000 set."};
    char *keys = port_pkeys_text(own->first), *others = port_pkeys_text(own->stranger->first);
    if (own->stranger == own) {
        TEXT_COPY(complaint->text, "no partition in common but as limited members");
        COMPLAINT_WRITE(complaint->detail, "P_Keys: %s.", keys);
    } else {
        COMPLAINT_WRITE(complaint->text, "no partition in common with %s%s",
                        own->stranger->first->name,
                        own->stranger->port_count > 1 ? " and its like" : "");
        COMPLAINT_WRITE(complaint->detail, "P_Keys here: %s. There: %s.", keys, others);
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
        find_stranger(membership, &memberships, (uint16_t)record->settings.pkey);
    complaints_about_ports(record, judge, &memberships, findings);
    ARRAY_FREE(memberships.all);
    map_free(&memberships.by_key);
}
