/* Hears from every rank, shares each host's ports out among its ranks, and opens them. */
#include "leader.h"

#include <stdio.h>
#include <unistd.h>

typedef ARRAY(const struct hello *) hello_list;

struct claim {
    const struct hello *driver;
    struct host_port_id id;
    uint32_t worker;
};

struct sharing {
    ARRAY(struct claim) claims;
    uint32_t *ports_of_rank;
};

static bool check_versions(const struct message *hellos, struct error *error)
{
    char own[sizeof((struct hello *)0)->version];
    rank_version(own);
    struct map named = {0};
    struct error hosts = {""};
    struct hello head;
    for (size_t at = 0; at < hellos->size; at += head.size) {
        memcpy(&head, hellos->items + at, offsetof(struct hello, rank));
        if (strcmp(head.version, own) == 0 || map_get(&named, text_hash(head.host_name)) != NONE)
            continue;
        map_put(&named, text_hash(head.host_name), 0);
        if (named.count <= 5)
            error_set(&hosts, "%s%s%s has %s", hosts.text, *hosts.text ? ", " : "", head.host_name,
                      head.version);
    }
    size_t count = named.count;
    map_free(&named);
    return !count || error_set(error,
                               "every rank must run the same version, but rank 0 has %s and %zu "
                               "host%s not: %s",
                               own, count, count == 1 ? " does" : "s do", hosts.text);
}

static int compare_hellos(const void *left, const void *right)
{
    const struct hello *a = *(const struct hello *const *)left;
    const struct hello *b = *(const struct hello *const *)right;
    int order = strcmp(a->host_name, b->host_name);
    return order ? order : COMPARE(a->rank, b->rank);
}

static uint64_t port_key(const struct host_port_id *id)
{
    return text_hash(id->device) ^ (id->node_guid * 256 + id->number);
}

static bool sees(const struct hello *hello, uint64_t key)
{
    for (uint32_t i = 0; i < hello->port_count; i++)
        if (port_key(&hello->ports[i]) == key)
            return true;
    return false;
}

static void claim(struct sharing *sharing, const struct hello *driver, struct host_port_id id)
{
    *ARRAY_ADD(sharing->claims) =
        (struct claim){driver, id, sharing->ports_of_rank[driver->rank]++};
}

/* Ranks of one host may see different ports, as in containers. Each port goes to the least
 * burdened rank that sees it. */
static void share_ports(struct sharing *sharing, const struct hello *const *ranks, size_t count)
{
    struct map claimed = {0};
    for (size_t first = 0; first < count; first++) {
        for (uint32_t i = 0; i < ranks[first]->port_count; i++) {
            uint64_t key = port_key(&ranks[first]->ports[i]);
            if (map_get(&claimed, key) != NONE)
                continue;
            map_put(&claimed, key, 0);
            const struct hello *driver = ranks[first];
            for (size_t other = first + 1; other < count; other++)
                if (sharing->ports_of_rank[ranks[other]->rank] <
                        sharing->ports_of_rank[driver->rank] &&
                    sees(ranks[other], key))
                    driver = ranks[other];
            claim(sharing, driver, ranks[first]->ports[i]);
        }
    }
    map_free(&claimed);
}

/* MPI's transport is tested between hosts or, on a single host, between its ranks. */
static void claim_mpi_ports(struct sharing *sharing, const struct hello *const *ranks, size_t count,
                            bool is_only_host)
{
    for (size_t i = 0; i < (is_only_host ? count : 1); i++) {
        struct host_port_id id = {0};
        if (is_only_host)
            snprintf(id.device, sizeof id.device, "rank%u", ranks[i]->rank);
        claim(sharing, ranks[i], id);
    }
}

static void share_out(struct job *job, const hello_list *hellos, struct sharing *sharing)
{
    for (size_t first = 0, end = 0; first < hellos->count; first = end) {
        const struct hello *const *ranks = &hellos->items[first];
        while (end < hellos->count && !strcmp(hellos->items[end]->host_name, ranks[0]->host_name))
            end++;
        *ARRAY_ADD(job->record->roster.hosts) = ranks[0]->host;
        if (job->record->settings.transport == TRANSPORT_MPI)
            claim_mpi_ports(sharing, ranks, end - first, end - first == hellos->count);
        else
            share_ports(sharing, ranks, end - first);
    }
}

static void remark_on_network(struct job *job, const hello_list *hellos)
{
    ARRAY_EACH (hello, *hellos) {
        if (!(*hello)->mpi_shares_fabric)
            continue;
        struct finding *finding =
            findings_add(&job->record->remarks, "shared-control-network", SEVERITY_NOTE,
                         "MPI's own messages cross the fabric under test: %s has no other network",
                         (*hello)->host_name);
        finding_detail(finding, "A dead link could then show as a silent rank.");
        return;
    }
}

/* Returns each rank's place in the tree of members. */
static uint32_t *announce_members(struct job *job, const struct sharing *sharing)
{
    struct message *members = message_like(&(struct message){.kind = MESSAGE_MEMBERS});
    uint32_t *member_of_rank = memory_new(job->rank->world_size, sizeof *member_of_rank);
    for (uint32_t rank = 0, count = 0; rank < job->rank->world_size; rank++) {
        if (rank && !sharing->ports_of_rank[rank])
            continue;
        member_of_rank[rank] = count++;
        *MESSAGE_ADD(members, uint32_t) = rank;
    }
    mailbox_put(&job->rank->inbox, members);
    return member_of_rank;
}

static void fill_roster(struct job *job, const struct message *replies)
{
    struct roster *roster = &job->record->roster;
    const struct port_reply *first = (const void *)replies->items;
    MESSAGE_EACH (const struct port_reply, reply, replies) {
        struct roster_port *port = ARRAY_ADD(roster->ports);
        *port = reply->port;
        port->rank = (uint32_t)(reply - first); /* until the ports are sorted */
        port->network = port->rail = port->fabric_port = NONE;
    }
    roster_sort_and_name(roster);
    job->drivers = memory_new(roster->ports.count, sizeof *job->drivers);
    ARRAY_EACH (port, roster->ports) {
        const struct port_reply *reply = &first[port->rank];
        job->drivers[port - roster->ports.items] =
            (struct driver){reply->seat, reply->serves_pings};
        port->rank = reply->index;
    }
}

static bool open_ports(struct job *job, const struct sharing *sharing)
{
    uint32_t *member_of_rank = announce_members(job, sharing);
    struct message *order = leader_order(job, ACTION_OPEN, sizeof(struct open_item));
    ARRAY_EACH (each, sharing->claims) {
        uint32_t rank = each->driver->rank;
        struct open_item *item = MESSAGE_ADD(order, struct open_item);
        *item = (struct open_item){.seat = {member_of_rank[rank], each->worker},
                                   .rank = rank,
                                   .port_count = (uint32_t)sharing->claims.count,
                                   .ports_in_process = (uint16_t)sharing->ports_of_rank[rank],
                                   .job_id = job->id,
                                   .id = each->id};
        TEXT_COPY(item->host, each->driver->host_name);
    }
    free(member_of_rank);
    struct message *replies = leader_exchange(job, order);
    if (!replies)
        return false;
    fill_roster(job, replies);
    free(replies);
    return true;
}

static bool check_port_count(const struct job *job, size_t count, struct error *error)
{
    const char *devices = job->rank->config->devices;
    if (count > ROSTER_PORTS_MAX)
        return error_set(error, "the job has %zu ports; the limit is %d", count, ROSTER_PORTS_MAX);
    if (!count && devices)
        return error_set(error, "no host has a port that matches --device %s", devices);
    return count || error_set(error, "no host in this job has an RDMA device. To see ibmatrix on "
                                     "a simulated fabric, run mpi_launch/demo from its source; to "
                                     "test another network, use --transport mpi");
}

static bool enrol(struct job *job, const struct message *greetings, struct error *error)
{
    hello_list hellos = {0};
    ARRAY_EXTEND(job->host_of_rank, job->rank->world_size);
    for (size_t at = 0; at < greetings->size;) {
        const struct hello *hello = (const void *)(greetings->items + at);
        *ARRAY_ADD(hellos) = hello;
        job->host_of_rank.items[hello->rank] = text_format("%s", hello->host_name);
        at += hello->size;
    }
    ARRAY_SORT(hellos, compare_hellos);
    struct sharing sharing = {.ports_of_rank = memory_new(job->rank->world_size, sizeof(uint32_t))};
    share_out(job, &hellos, &sharing);
    if (job->record->roster.hosts.count > 1)
        remark_on_network(job, &hellos);
    bool enrolled = check_port_count(job, sharing.claims.count, error) && open_ports(job, &sharing);
    free(sharing.ports_of_rank);
    ARRAY_FREE(sharing.claims);
    ARRAY_FREE(hellos);
    return enrolled;
}

bool job_gather_roster(struct job *job, struct record *record, struct error *error)
{
    job->record = record;
    job->id = (uint64_t)clock_now_ns() ^ (uint64_t)getpid() << 40;
    struct message *greetings = leader_await(job, LANE_MEASURE, LEADER_PATIENCE_NS);
    bool enrolled = !leader_is_broken(job) && greetings && check_versions(greetings, error) &&
                    enrol(job, greetings, error);
    free(greetings);
    return enrolled;
}
