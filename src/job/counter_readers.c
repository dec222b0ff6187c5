#include "counter_readers.h"

/* Each switch is still asked by one reader only, a few MADs at a time. */
enum {
    MOST_READERS = 32,
    PORTS_PER_READER = 64
};

/* Of a switch, or of an adapter's port: whatever has a LID of its own. */
struct node_reader {
    bool has_answered, has_timed_out;
    struct address address; /* of the reader that it last answered */
};

/* The ports that can read one subnet. */
struct readers {
    index_list all;                /* roster indices */
    size_t sharing;                /* how many of them share a first attempt */
    struct map by_address;         /* roster indices */
    struct map by_port, by_switch; /* the reader that is a fabric port; one cabled to a switch */
};

static uint64_t address_key(struct address address)
{
    return (uint64_t)address.member << 32 | address.worker;
}

static struct node_reader *node_reader_of(const struct job *job, uint32_t port)
{
    return &job->node_readers[fabric_addressed_port(&job->record->fabric, port)];
}

static struct readers readers_of(const struct job *job, uint32_t subnet, size_t port_count)
{
    const struct fabric *fabric = &job->record->fabric;
    struct readers readers = {0};
    for (uint32_t i = 0; i < job->record->roster.ports.count; i++) {
        const struct roster_port *port = leader_port(job, i);
        if (!port->has_mad || port->trouble || port->fabric_port == NONE ||
            fabric_node_of(fabric, port->fabric_port)->subnet != subnet)
            continue;
        *ARRAY_ADD(readers.all) = i;
        map_put(&readers.by_address, address_key(job->workers[i].address), i);
        map_put(&readers.by_port, port->fabric_port, i);
        if (fabric_switch_of(fabric, port->fabric_port) != NONE)
            map_put(&readers.by_switch, fabric_switch_of(fabric, port->fabric_port), i);
    }
    readers.sharing =
        LESSER(LESSER(port_count / PORTS_PER_READER + 1, MOST_READERS), readers.all.count);
    return readers;
}

/* The reader whose route to the port has the fewest links that could be dead, or NONE. */
static uint32_t nearest_reader(const struct job *job, const struct readers *readers, uint32_t port)
{
    const struct fabric *fabric = &job->record->fabric;
    if (fabric_node_of(fabric, port)->type == NODE_SWITCH)
        return map_get(&readers->by_switch, fabric->ports.items[port].node);
    uint32_t itself = map_get(&readers->by_port, port);
    return itself != NONE ? itself : map_get(&readers->by_switch, fabric_switch_of(fabric, port));
}

static uint32_t choose_reader(const struct job *job, const struct readers *readers, uint32_t port,
                              unsigned attempt)
{
    /* Neighbours in the roster share a leaf, and so its routes. */
    static const unsigned quarters_round_the_roster[READER_ATTEMPTS] = {0, 2, 1, 3, 0};
    const struct node_reader *last = node_reader_of(job, port);
    if (!attempt && last->has_answered)
        return map_get(&readers->by_address, address_key(last->address));
    uint32_t nearest = nearest_reader(job, readers, port);
    if (nearest != NONE && (attempt == 1 || attempt + 1 == READER_ATTEMPTS))
        return nearest;
    size_t count = readers->all.count;
    size_t first =
        job->record->fabric.ports.items[port].node % readers->sharing * count / readers->sharing;
    return readers->all
        .items[(first + (quarters_round_the_roster[attempt] * count + 3) / 4) % count];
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

struct message *readers_order(struct job *job, const index_list *ports, unsigned attempt)
{
    const struct fabric *fabric = &job->record->fabric;
    if (!job->node_readers)
        job->node_readers = memory_new(fabric->ports.count, sizeof *job->node_readers);
    struct message *order = leader_order(job, ACTION_COUNTERS, sizeof(struct counters_item));
    bool is_last = attempt + 1 == READER_ATTEMPTS;
    struct map owners = {0};
    for (uint32_t i = 0; i < job->record->roster.ports.count; i++)
        map_put(&owners, leader_port(job, i)->fabric_port, i);
    for (uint32_t subnet = 0; subnet < fabric->subnets.count; subnet++) {
        struct readers readers = readers_of(job, subnet, ports->count);
        ARRAY_EACH (port, *ports) {
            uint16_t lid = fabric->ports.items[fabric_addressed_port(fabric, *port)].lid;
            if (!readers.sharing || fabric_node_of(fabric, *port)->subnet != subnet || !lid ||
                lid > LID_UNICAST_MAX || (is_last && readers_have_timed_out(job, *port)))
                continue;
            uint32_t reader = choose_reader(job, &readers, *port, attempt);
            struct counters_item *item = MESSAGE_ADD(order, struct counters_item);
            *item = (struct counters_item){job->workers[reader].address,
                                           {lid, fabric->ports.items[*port].number,
                                            .reading.fabric_port = *port, .is_brief = !is_last}};
            choose_partition(job, reader, map_get(&owners, *port), &item->counters);
        }
        ARRAY_FREE(readers.all);
        map_free(&readers.by_address);
        map_free(&readers.by_port);
        map_free(&readers.by_switch);
    }
    map_free(&owners);
    return order;
}

struct message *readers_usual_order(struct job *job, const index_list *ports)
{
    struct message *order = readers_order(job, ports, 0);
    MESSAGE_EACH (struct counters_item, item, order)
        item->counters.is_brief = false;
    return order;
}

void readers_learn(struct job *job, const struct message *reply)
{
    MESSAGE_EACH (const struct counters_item, item, reply)
        if (!item->counters.is_brief)
            node_reader_of(job, item->counters.reading.fabric_port)->has_timed_out = true;
    MESSAGE_EACH (const struct counters_item, item, reply)
        if (item->counters.reading.valid || item->counters.reading.stuck)
            *node_reader_of(job, item->counters.reading.fabric_port) =
                (struct node_reader){.has_answered = true, .address = item->address};
}

bool readers_have_timed_out(const struct job *job, uint32_t port)
{
    return job->node_readers && node_reader_of(job, port)->has_timed_out;
}
