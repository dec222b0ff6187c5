/* Reads port counters, shared out among a few of the job's ports. */
#include "counters.h"

#include <math.h>

/* Each switch is still asked by one reader only, a few MADs at a time. */
enum {
    MOST_READERS = 32,
    PORTS_PER_READER = 64
};

static index_list readers_of(const struct job *job, uint32_t subnet)
{
    index_list readers = {0};
    for (uint32_t i = 0; i < job->record->roster.ports.count; i++) {
        const struct roster_port *port = leader_port(job, i);
        if (port->has_mad && !port->trouble && port->fabric_port != NONE &&
            fabric_node_of(&job->record->fabric, port->fabric_port)->subnet == subnet)
            *ARRAY_ADD(readers) = i;
    }
    return readers;
}

static uint16_t lid_of(const struct fabric *fabric, uint32_t port)
{
    const struct fabric_node *node = fabric_node_of(fabric, port);
    return fabric->ports.items[node->type == NODE_SWITCH ? node->first_port : port].lid;
}

/* Hosts are often limited members of the default partition, where they cannot ask each other. */
static void choose_partition(const struct job *job, uint32_t reader, uint32_t owner,
                             struct survey_counters *counters)
{
    uint16_t owners_index;
    counters->has_pkey_index = owner != NONE && leader_port(job, owner)->pkey_count &&
                               roster_common_pkey(leader_port(job, reader), leader_port(job, owner),
                                                  0, &counters->pkey_index, &owners_index);
}

/* Each port has two readers, as the route from one may cross the very link that is dead. The one
 * that got through last time goes first. */
static unsigned reader_choice(const struct job *job, uint32_t port, unsigned attempt)
{
    return (map_get(&job->counter_reader, port) == 1) != attempt;
}

static struct message *make_order(struct job *job, const index_list *ports, unsigned attempt)
{
    const struct fabric *fabric = &job->record->fabric;
    struct message *order = leader_order(job, ACTION_COUNTERS, sizeof(struct counters_item));
    size_t wanted = LESSER(ports->count / PORTS_PER_READER + 1, MOST_READERS);
    struct map owners = {0};
    for (uint32_t i = 0; i < job->record->roster.ports.count; i++)
        map_put(&owners, leader_port(job, i)->fabric_port, i);
    for (uint32_t subnet = 0; subnet < fabric->subnets.count; subnet++) {
        index_list readers = readers_of(job, subnet);
        size_t used = LESSER(wanted, readers.count);
        ARRAY_EACH (index, *ports) {
            const struct fabric_port *port = &fabric->ports.items[*index];
            uint16_t lid = lid_of(fabric, *index);
            if (!used || fabric_node_of(fabric, *index)->subnet != subnet || !lid ||
                lid > LID_UNICAST_MAX)
                continue;
            size_t reader = port->node % used * readers.count / used;
            if (reader_choice(job, *index, attempt))
                reader = (reader + (readers.count + 1) / 2) % readers.count;
            struct counters_item *item = MESSAGE_ADD(order, struct counters_item);
            *item = (struct counters_item){job->drivers[readers.items[reader]].seat,
                                           {lid, port->number, .reading.fabric_port = *index}};
            choose_partition(job, readers.items[reader], map_get(&owners, *index), &item->counters);
        }
        ARRAY_FREE(readers);
    }
    map_free(&owners);
    return order;
}

bool counters_read(struct job *job, const index_list *ports, enum counter_phase phase)
{
    /* A port that gave no first reading would cost its timeouts again for nothing. */
    index_list missed = {0};
    ARRAY_EACH (port, *ports)
        if (phase == COUNTERS_BEFORE || map_get(&job->counter_reader, *port) != NONE)
            *ARRAY_ADD(missed) = *port;
    for (unsigned attempt = 0; attempt < 2; attempt++) {
        struct message *order = make_order(job, &missed, attempt);
        double sent_seconds = (double)(clock_now_ns() - job->started_ns) / NS_PER_S;
        struct message *reply = leader_exchange(job, order);
        if (!reply)
            break;
        missed.count = 0;
        MESSAGE_EACH (const struct counters_item, item, reply) {
            struct counter_reading reading = item->counters.reading;
            reading.phase = phase;
            reading.seconds = round((reading.seconds + sent_seconds) * 1e4) / 1e4;
            if (!reading.valid && !reading.stuck) {
                *ARRAY_ADD(missed) = reading.fabric_port;
                continue;
            }
            *ARRAY_ADD(job->record->counters) = reading;
            map_put(&job->counter_reader, reading.fabric_port,
                    reader_choice(job, reading.fabric_port, attempt));
        }
        free(reply);
    }
    ARRAY_FREE(missed);
    job->counted_ns = clock_now_ns();
    return !job->is_broken;
}

void counters_mark_path(const struct job *job, struct pair pair, bool *marks)
{
    const struct fabric *fabric = &job->record->fabric;
    uint32_t ends[] = {leader_port(job, pair.src)->fabric_port,
                       leader_port(job, pair.dst)->fabric_port};
    for (int from = 0; from < 2; from++) {
        struct fabric_path path;
        fabric_trace(fabric, ends[from], ends[!from], 0, &path);
        for (unsigned i = 0; i < path.count; i++)
            marks[path.links[i]] = marks[fabric->ports.items[path.links[i]].peer] = true;
    }
}

index_list counters_marked_ports(const struct job *job, const bool *marks)
{
    index_list ports = {0};
    for (uint32_t port = 0; port < job->record->fabric.ports.count; port++)
        if (marks[port])
            *ARRAY_ADD(ports) = port;
    return ports;
}

bool job_count_before(struct job *job, const struct plan *plan)
{
    const struct fabric *fabric = &job->record->fabric;
    bool *marks = memory_new(fabric->ports.count, sizeof *marks);
    size_t host_ports = 0;
    for (uint32_t port = 0; port < fabric->ports.count; port++)
        host_ports += fabric_is_host_port(fabric, port);
    /* Adaptive routing may use any link, so all are read unless the job is a small part. */
    if (4 * job->record->roster.ports.count >= host_ports) {
        for (uint32_t port = 0; port < fabric->ports.count; port++)
            marks[port] = fabric->ports.items[port].peer != NONE;
    } else {
        ARRAY_EACH (pair, plan->pairs)
            counters_mark_path(job, *pair, marks);
    }
    job->counted_ports = counters_marked_ports(job, marks);
    free(marks);
    return counters_read(job, &job->counted_ports, COUNTERS_BEFORE);
}

bool job_count_after(struct job *job)
{
    return counters_read(job, &job->counted_ports, COUNTERS_AFTER);
}
