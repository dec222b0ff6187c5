#include "physical.h"

#include "counter_readers.h"
#include "counters.h"
#include "ibmatrix/work_order.h"

#include <math.h>

/* A port of the job reads its own adapter, which needs no route and so works with a dead cable. */
static void prefer_owner(const struct job *job, uint32_t owner, struct physical_item *item)
{
    const struct roster_port *port = owner == NONE ? NULL : leader_port(job, owner);
    uint16_t same_index;
    if (!port || !port->has_mad || port->trouble)
        return;
    item->address = job->workers[owner].address;
    item->query.has_pkey_index =
        port->pkey_count && roster_common_pkey(port, port, 0, &item->query.pkey_index, &same_index);
}

static bool read_ports(struct job *job, const index_list *ports, bool modules)
{
    struct map owners = {0};
    for (uint32_t i = 0; i < job->record->roster.ports.count; i++)
        map_put(&owners, leader_port(job, i)->fabric_port, i);
    struct message *readers = readers_usual_order(job, ports);
    struct message *order = leader_order(job, ACTION_PHYSICAL, sizeof(struct physical_item));
    MESSAGE_EACH (const struct counters_item, reader, readers) {
        if (readers_have_timed_out(job, reader->counters.reading.fabric_port))
            continue;
        struct physical_item *item = MESSAGE_ADD(order, struct physical_item);
        item->address = reader->address;
        item->query =
            survey_physical_query(&job->record->fabric, reader->counters.reading.fabric_port,
                                  job->rank->config->keys, modules);
        item->query.has_pkey_index = reader->counters.has_pkey_index;
        item->query.pkey_index = reader->counters.pkey_index;
        prefer_owner(job, map_get(&owners, item->query.reading.fabric_port), item);
    }
    map_free(&owners);
    free(readers);
    double sent_seconds = leader_seconds(job);
    struct message *reply = leader_exchange(job, order);
    if (!reply)
        return false;
    MESSAGE_EACH (struct physical_item, item, reply) {
        item->query.reading.seconds =
            round((item->query.reading.seconds + sent_seconds) * 1e4) / 1e4;
        survey_physical_store(&item->query, &job->record->physical);
    }
    free(reply);
    return true;
}

bool physical_read_bit_errors(struct job *job)
{
    index_list ports = {0};
    for (uint32_t port = 0; port < job->record->fabric.ports.count; port++)
        if (counters_came_by_mads(job, port) && fabric_has_cable(&job->record->fabric, port))
            *ARRAY_ADD(ports) = port;
    bool done = !ports.count || read_ports(job, &ports, false);
    ARRAY_FREE(ports);
    return done;
}

bool physical_read_modules(struct job *job)
{
    if (!job->record->physical.readings.count)
        return true;
    index_list ports = {0};
    results_sort(&job->record->results);
    ports.items = work_order_ports(job->record, &ports.count);
    bool done = !ports.count || read_ports(job, &ports, true);
    ARRAY_FREE(ports);
    return done;
}

bool physical_send_keys(struct job *job, uint32_t port)
{
    const struct management_keys *keys = job->rank->config->keys;
    if (!keys->m.entries.count && !keys->vendor.entries.count)
        return true;
    struct message *order = leader_order(job, ACTION_KEYS, sizeof(struct key_item));
    ARRAY_EACH (entry, keys->m.entries)
        *MESSAGE_ADD(order, struct key_item) =
            (struct key_item){job->workers[port].address, *entry, false};
    ARRAY_EACH (entry, keys->vendor.entries)
        *MESSAGE_ADD(order, struct key_item) =
            (struct key_item){job->workers[port].address, *entry, true};
    struct message *reply = leader_exchange(job, order);
    bool done = reply;
    free(reply);
    return done;
}
