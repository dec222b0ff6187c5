/* Collects every rank's hello, assigns each host's ports to its ranks, and opens them. */
#include "leader.h"

#include <stdio.h>
#include <unistd.h>

typedef ARRAY(const struct hello *) hello_list;

struct assignment {
    const struct hello *owner;
    struct host_port_id id;
    uint32_t worker;
};

struct assignments {
    ARRAY(struct assignment) ports;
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

static void assign(struct assignments *assignments, const struct hello *owner,
                   struct host_port_id id)
{
    *ARRAY_ADD(assignments->ports) =
        (struct assignment){owner, id, assignments->ports_of_rank[owner->rank]++};
}

/* Ranks of one host may see different ports, as in containers. Of the ranks that see a port,
 * the one with the fewest ports gets it. */
static void assign_host_ports(struct assignments *assignments, const struct hello *const *ranks,
                              size_t count)
{
    struct map assigned = {0};
    for (size_t first = 0; first < count; first++) {
        for (uint32_t i = 0; i < ranks[first]->port_count; i++) {
            uint64_t key = port_key(&ranks[first]->ports[i]);
            if (map_get(&assigned, key) != NONE)
                continue;
            map_put(&assigned, key, 0);
            const struct hello *owner = ranks[first];
            for (size_t other = first + 1; other < count; other++)
                if (assignments->ports_of_rank[ranks[other]->rank] <
                        assignments->ports_of_rank[owner->rank] &&
                    sees(ranks[other], key))
                    owner = ranks[other];
            assign(assignments, owner, ranks[first]->ports[i]);
        }
    }
    map_free(&assigned);
}

/* MPI's transport is tested between hosts or, on a single host, between its ranks. */
static void assign_mpi_ports(struct assignments *assignments, const struct hello *const *ranks,
                             size_t count, bool is_only_host)
{
    for (size_t i = 0; i < (is_only_host ? count : 1); i++) {
        struct host_port_id id = {0};
        if (is_only_host)
            snprintf(id.device, sizeof id.device, "rank%u", ranks[i]->rank);
        assign(assignments, ranks[i], id);
    }
}

static void assign_all_ports(struct job *job, const hello_list *hellos,
                             struct assignments *assignments)
{
    for (size_t first = 0, end = 0; first < hellos->count; first = end) {
        const struct hello *const *ranks = &hellos->items[first];
        while (end < hellos->count && !strcmp(hellos->items[end]->host_name, ranks[0]->host_name))
            end++;
        struct roster_host *host = ARRAY_ADD(job->record->roster.hosts);
        *host = ranks[0]->host;
        if (strcmp(host->devices, job->record->settings.devices) == 0)
            *host->devices = '\0';
        else if (!*host->devices)
            TEXT_COPY(host->devices, "^");
        if (job->record->settings.transport == TRANSPORT_MPI)
            assign_mpi_ports(assignments, ranks, end - first, end - first == hellos->count);
        else
            assign_host_ports(assignments, ranks, end - first);
    }
}

static void note_shared_network(struct job *job, const hello_list *hellos)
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
static uint32_t *announce_members(struct job *job, const struct assignments *assignments)
{
    struct message *members = message_like(&(struct message){.kind = MESSAGE_MEMBERS});
    uint32_t *member_of_rank = memory_new(job->rank->world_size, sizeof *member_of_rank);
    for (uint32_t rank = 0, count = 0; rank < job->rank->world_size; rank++) {
        if (rank && !assignments->ports_of_rank[rank])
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
    job->workers = memory_new(roster->ports.count, sizeof *job->workers);
    ARRAY_EACH (port, roster->ports) {
        const struct port_reply *reply = &first[port->rank];
        job->workers[port - roster->ports.items] =
            (struct port_worker){reply->address, reply->serves_pings};
        port->rank = reply->index;
    }
    roster_leave_out_front_ends(roster, &job->record->settings);
}

static bool open_ports(struct job *job, const struct assignments *assignments)
{
    uint32_t *member_of_rank = announce_members(job, assignments);
    struct message *order = leader_order(job, ACTION_OPEN, sizeof(struct open_item));
    ARRAY_EACH (each, assignments->ports) {
        uint32_t rank = each->owner->rank;
        struct open_item *item = MESSAGE_ADD(order, struct open_item);
        *item = (struct open_item){.address = {member_of_rank[rank], each->worker},
                                   .rank = rank,
                                   .port_count = (uint32_t)assignments->ports.count,
                                   .ports_in_process = (uint16_t)assignments->ports_of_rank[rank],
                                   .job_id = job->id,
                                   .traffic_class = job->record->settings.traffic_class,
                                   .id = each->id};
        TEXT_COPY(item->host, each->owner->host_name);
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
    const char *devices = job->record->settings.devices;
    if (count > ROSTER_PORTS_MAX)
        return error_set(error, "the job has %zu ports; the limit is %d", count, ROSTER_PORTS_MAX);
    if (!count && *devices == '^')
        return error_set(error, "--device %s leaves no port on any host", devices);
    /* The diagnosis reports a named device that is missing, as a fault. */
    if (*devices)
        return true;
    return count || error_set(error, "no host in this job has an RDMA device. To see ibmatrix on "
                                     "a simulated fabric, run mpi_launch/demo from its source; to "
                                     "test another network, use --transport mpi");
}

static bool assign_and_open(struct job *job, const struct message *joined_hellos,
                            struct error *error)
{
    hello_list hellos = {0};
    ARRAY_EXTEND(job->host_of_rank, job->rank->world_size);
    for (size_t at = 0; at < joined_hellos->size;) {
        const struct hello *hello = hello_unpack(joined_hellos->items + at);
        *ARRAY_ADD(hellos) = hello;
        job->host_of_rank.items[hello->rank] = text_format("%s", hello->host_name);
        at += hello->size;
    }
    ARRAY_SORT(hellos, compare_hellos);
    struct assignments assignments = {.ports_of_rank =
                                          memory_new(job->rank->world_size, sizeof(uint32_t))};
    assign_all_ports(job, &hellos, &assignments);
    if (job->record->roster.hosts.count > 1)
        note_shared_network(job, &hellos);
    bool done =
        check_port_count(job, assignments.ports.count, error) && open_ports(job, &assignments);
    free(assignments.ports_of_rank);
    ARRAY_FREE(assignments.ports);
    ARRAY_EACH (hello, hellos)
        free((void *)*hello);
    ARRAY_FREE(hellos);
    return done;
}

bool job_gather_roster(struct job *job, struct record *record, struct error *error)
{
    job->record = record;
    job->id = (uint64_t)clock_now_ns() ^ (uint64_t)getpid() << 40;
    struct message *joined_hellos = leader_await(job, ROLE_MEASURE, ORDER_TIMEOUT_NS);
    bool done = !leader_is_broken(job) && joined_hellos && check_versions(joined_hellos, error) &&
                assign_and_open(job, joined_hellos, error);
    free(joined_hellos);
    return done;
}
