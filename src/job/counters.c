/* Reads port counters, shared out among a few of the job's ports. */
#include "counters.h"
#include "counter_readers.h"

#include <math.h>

/* Where a fabric port's last reading came from. Readings of one port never mix MADs and sysfs,
 * whose counters may differ in width. */
enum source {
    SOURCE_NONE,
    SOURCE_MADS,
    SOURCE_GONE_SILENT,
    SOURCE_SYSFS
};

static uint8_t *sources_of(struct job *job)
{
    if (!job->counter_source)
        job->counter_source = memory_new(job->record->fabric.ports.count, 1);
    return job->counter_source;
}

bool counters_came_by_mads(const struct job *job, uint32_t port)
{
    return job->counter_source[port] == SOURCE_MADS;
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

/* Appends the readings that the order brings, and takes their ports off the wanted list. */
static void take_readings(struct job *job, struct message *order, enum counter_phase phase,
                          index_list *wanted, reading_list *readings)
{
    double sent_seconds = leader_seconds(job);
    struct message *reply = leader_exchange(job, order);
    if (!reply)
        return;
    bool by_mads = reply->action == ACTION_COUNTERS;
    if (by_mads)
        readers_learn(job, reply);
    struct map taken = {0};
    MESSAGE_EACH (const struct counters_item, item, reply) {
        struct counter_reading reading = item->counters.reading;
        reading.phase = phase;
        reading.seconds = round((reading.seconds + sent_seconds) * 1e4) / 1e4;
        if (!reading.valid && !reading.stuck)
            continue;
        *ARRAY_ADD(*readings) = reading;
        job->counter_source[reading.fabric_port] = by_mads ? SOURCE_MADS : SOURCE_SYSFS;
        map_put(&taken, reading.fabric_port, 0);
    }
    size_t kept = 0;
    ARRAY_EACH (port, *wanted)
        if (map_get(&taken, *port) == NONE)
            wanted->items[kept++] = *port;
    wanted->count = kept;
    map_free(&taken);
    free(reply);
}

static void read_by_mads(struct job *job, index_list *wanted, enum counter_phase phase,
                         reading_list *readings)
{
    for (unsigned attempt = 0; attempt < READER_ATTEMPTS && wanted->count; attempt++)
        take_readings(job, readers_order(job, wanted, attempt), phase, wanted, readings);
    ARRAY_EACH (port, *wanted)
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

    index_list wanted = {0};
    for (uint32_t port = 0; port < port_count; port++)
        if (is_read_by_mads(sources_of(job)[port], marks, port, phase))
            *ARRAY_ADD(wanted) = port;
    read_by_mads(job, &wanted, phase, &job->record->counters);
    enum source source = phase == COUNTERS_BEFORE ? SOURCE_NONE : SOURCE_SYSFS;
    take_readings(job, order_for_sysfs(job, marks, source), phase, &wanted, &job->record->counters);
    ARRAY_FREE(wanted);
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
    index_list wanted = {0};
    ARRAY_EACH (port, *ports)
        if (sources_of(job)[*port] != SOURCE_GONE_SILENT)
            *ARRAY_ADD(wanted) = *port;
    read_by_mads(job, &wanted, COUNTERS_AFTER, readings);
    ARRAY_FREE(wanted);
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
