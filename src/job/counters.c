/* Reads port counters, shared out among a few of the job's ports. */
#include "counters.h"

#include <math.h>

/* Each switch is still asked by one reader only, a few MADs at a time. */
enum {
    MOST_READERS = 32,
    PORTS_PER_READER = 64
};

/* Where a fabric port's last reading came from. Readings of one port never mix MADs and sysfs,
 * whose counters may differ in width. */
enum source {
    SOURCE_NONE,
    SOURCE_FIRST_READER,
    SOURCE_SECOND_READER,
    SOURCE_GONE_SILENT,
    SOURCE_SYSFS
};

static uint8_t *sources_of(struct job *job)
{
    if (!job->counter_source)
        job->counter_source = memory_new(job->record->fabric.ports.count, 1);
    return job->counter_source;
}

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
    return (job->counter_source[port] == SOURCE_SECOND_READER) != attempt;
}

static struct message *order_for_mads(struct job *job, const index_list *ports, unsigned attempt)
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
            uint16_t lid = fabric->ports.items[fabric_addressed_port(fabric, *index)].lid;
            if (!used || fabric_node_of(fabric, *index)->subnet != subnet || !lid ||
                lid > LID_UNICAST_MAX)
                continue;
            size_t reader = port->node % used * readers.count / used;
            if (reader_choice(job, *index, attempt))
                reader = (reader + (readers.count + 1) / 2) % readers.count;
            struct counters_item *item = MESSAGE_ADD(order, struct counters_item);
            *item = (struct counters_item){job->workers[readers.items[reader]].address,
                                           {lid, port->number, .reading.fabric_port = *index}};
            choose_partition(job, readers.items[reader], map_get(&owners, *index), &item->counters);
        }
        ARRAY_FREE(readers);
    }
    map_free(&owners);
    return order;
}

struct message *counters_order(struct job *job, const index_list *ports)
{
    return order_for_mads(job, ports, 0);
}

bool counters_came_by_mads(const struct job *job, uint32_t port)
{
    return job->counter_source[port] == SOURCE_FIRST_READER ||
           job->counter_source[port] == SOURCE_SECOND_READER;
}

static struct message *order_for_sysfs(struct job *job, const bool *marks, enum source source)
{
    struct message *order = leader_order(job, ACTION_HCA_COUNTERS, sizeof(struct counters_item));
    for (uint32_t i = 0; i < job->record->roster.ports.count; i++) {
        uint32_t port = leader_port(job, i)->fabric_port;
        if (port != NONE && (!marks || marks[port]) && job->counter_source[port] == source &&
            leader_port(job, i)->layer != LAYER_MPI &&
            !roster_port_is_left_out(leader_port(job, i)))
            *MESSAGE_ADD(order, struct counters_item) =
                (struct counters_item){job->workers[i].address, {.reading.fabric_port = port}};
    }
    return order;
}

/* Appends the readings that the order brings, and leaves in missed the ports that gave none. */
static void take_readings(struct job *job, struct message *order, enum counter_phase phase,
                          unsigned attempt, index_list *missed, reading_list *readings)
{
    double sent_seconds = leader_seconds(job);
    struct message *reply = leader_exchange(job, order);
    missed->count = 0;
    if (!reply)
        return;
    MESSAGE_EACH (const struct counters_item, item, reply) {
        struct counter_reading reading = item->counters.reading;
        reading.phase = phase;
        reading.seconds = round((reading.seconds + sent_seconds) * 1e4) / 1e4;
        if (!reading.valid && !reading.stuck) {
            *ARRAY_ADD(*missed) = reading.fabric_port;
            continue;
        }
        *ARRAY_ADD(*readings) = reading;
        job->counter_source[reading.fabric_port] =
            reply->action == ACTION_HCA_COUNTERS
                ? SOURCE_SYSFS
                : SOURCE_FIRST_READER + reader_choice(job, reading.fabric_port, attempt);
    }
    free(reply);
}

static void read_by_mads(struct job *job, index_list *missed, enum counter_phase phase,
                         reading_list *readings)
{
    for (unsigned attempt = 0; attempt < 2 && missed->count; attempt++)
        take_readings(job, order_for_mads(job, missed, attempt), phase, attempt, missed, readings);
    ARRAY_EACH (port, *missed)
        job->counter_source[*port] = phase == COUNTERS_BEFORE ? SOURCE_NONE : SOURCE_GONE_SILENT;
}

static bool is_read_by_mads(enum source source, const bool *marks, uint32_t port,
                            enum counter_phase phase)
{
    if (source == SOURCE_GONE_SILENT && phase != COUNTERS_BEFORE)
        return !marks;
    return (!marks || marks[port]) && source != SOURCE_SYSFS &&
           (source != SOURCE_NONE || phase == COUNTERS_BEFORE);
}

bool counters_read(struct job *job, const bool *marks, enum counter_phase phase)
{
    size_t port_count = job->record->fabric.ports.count;

    index_list missed = {0};
    for (uint32_t port = 0; port < port_count; port++)
        if (is_read_by_mads(sources_of(job)[port], marks, port, phase))
            *ARRAY_ADD(missed) = port;
    read_by_mads(job, &missed, phase, &job->record->counters);
    enum source source = phase == COUNTERS_BEFORE ? SOURCE_NONE : SOURCE_SYSFS;
    take_readings(job, order_for_sysfs(job, marks, source), phase, 0, &missed,
                  &job->record->counters);
    ARRAY_FREE(missed);
    return !job->is_broken;
}

bool counters_read_idle(struct job *job, const bool *marks)
{
    /* Long enough for others' traffic to show in the counters. */
    const int64_t idle_ns = 100 * NS_PER_MS;
    if (!counters_read(job, marks, COUNTERS_AFTER))
        return false;
    clock_sleep_ns(idle_ns);
    return counters_read(job, marks, COUNTERS_IDLE);
}

bool counters_peek(struct job *job, const index_list *ports, reading_list *readings)
{
    index_list missed = {0};
    ARRAY_EACH (port, *ports)
        if (sources_of(job)[*port] != SOURCE_GONE_SILENT)
            *ARRAY_ADD(missed) = *port;
    read_by_mads(job, &missed, COUNTERS_AFTER, readings);
    ARRAY_FREE(missed);
    return !job->is_broken;
}

bool counters_include_switches(const struct job *job)
{
    const struct fabric *fabric = &job->record->fabric;
    for (uint32_t port = 0; port < fabric->ports.count; port++)
        if (job->counter_source[port] && fabric_node_of(fabric, port)->type == NODE_SWITCH)
            return true;
    return false;
}

void counters_mark_path(const struct job *job, struct pair pair, unsigned lid_offset, bool *marks)
{
    const struct fabric *fabric = &job->record->fabric;
    uint32_t ends[] = {leader_port(job, pair.src)->fabric_port,
                       leader_port(job, pair.dst)->fabric_port};
    for (int from = 0; from < 2; from++) {
        struct fabric_path path;
        fabric_trace(fabric, ends[from], ends[!from], lid_offset, &path);
        if (ends[from] != NONE)
            marks[ends[from]] = true;
        for (unsigned i = 0; i < path.count; i++)
            marks[path.links[i]] = marks[fabric->ports.items[path.links[i]].peer] = true;
    }
}

bool counters_follow_paths(const struct job *job)
{
    const struct fabric *fabric = &job->record->fabric;
    size_t host_ports = 0;
    for (uint32_t port = 0; port < fabric->ports.count; port++)
        host_ports += fabric_is_host_port(fabric, port);
    return 4 * job->record->roster.ports.count < host_ports;
}

void counters_mark_plan(const struct job *job, const struct plan *plan, bool *marks)
{

    ARRAY_EACH (pair, plan->pairs)
        counters_mark_path(job, *pair, plan->variant.lid_offset, marks);
}

bool *counters_new_marks(const struct job *job)
{
    const struct fabric *fabric = &job->record->fabric;
    bool *marks = memory_new(fabric->ports.count, sizeof *marks),
         is_small = counters_follow_paths(job);
    for (uint32_t port = 0; port < fabric->ports.count; port++)
        marks[port] = !is_small && (fabric->ports.items[port].peer != NONE ||
                                    fabric_is_down_switch_port(fabric, port));
    return marks;
}
